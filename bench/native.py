"""The contestants written in C++. Each is a module, built when first needed, with the interface of request.hpp."""

import ctypes
import functools
import importlib
import json
import os
import subprocess
import sys
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy.typing as npt

from bench.results import Unavailable

Array = npt.NDArray[Any]

# Why a module may be absent.
NEEDS = {
    "vqsort": "Highway 1.2 or later",
    "ips4o": "IPS4o's headers",
    "boost_compute": "Boost and OpenCL's development files",
    "cub": "nvcc and CCCL 3.5",
}


class HostArray(ctypes.Structure):
    _fields_ = (
        ("data", ctypes.c_void_p),
        ("dtype", ctypes.c_char_p),
        ("rank", ctypes.c_int64),
        ("shape", ctypes.c_int64 * 2),
    )


class Request(ctypes.Structure):
    _fields_ = (
        ("operation", ctypes.c_char_p),
        ("algorithm", ctypes.c_char_p),
        ("device", ctypes.c_char_p),
        ("calls", ctypes.c_int64),
        ("axis", ctypes.c_int64),
        ("threads", ctypes.c_int64),
        ("count", ctypes.c_int64),
        ("arrays", HostArray * 5),
        ("offsets", HostArray),
        ("event_timer", ctypes.c_void_p),
    )


class Reply(ctypes.Structure):
    _fields_ = (
        ("seconds", ctypes.c_double),
        ("launches", ctypes.c_uint64),
        ("scratch_bytes", ctypes.c_uint64),
        ("global_bytes", ctypes.c_uint64),
        ("sector_bytes", ctypes.c_uint64),
        ("error", ctypes.c_char * 1024),
    )


def describe(batch: Array, dtype: str = "") -> HostArray:
    assert batch.flags.c_contiguous
    return HostArray(batch.ctypes.data, (dtype or batch.dtype.name).encode(), batch.ndim - 1, batch.shape[1:])


def load_apart(path: Path) -> ctypes.CDLL:
    """In a namespace of its own, since the peer's Highway has the same library name as the one lanesort uses."""
    new_namespace = -1
    dlmopen = ctypes.CDLL(None).dlmopen
    dlmopen.argtypes = (ctypes.c_long, ctypes.c_char_p, ctypes.c_int)
    dlmopen.restype = ctypes.c_void_p
    handle = dlmopen(new_namespace, bytes(path), os.RTLD_NOW)
    if not handle:
        raise Unavailable(f"{path.name} does not load")
    return ctypes.CDLL(str(path), handle=handle)


class Build:
    """A configured build folder. If it is `finished`, nothing is built, and the Python package is on the path."""

    def __init__(self, folder: Path, only_avx2: bool = False, finished: bool = False) -> None:
        self.folder = folder.resolve()
        self._finished = finished
        self._only_avx2 = only_avx2
        self._made: set[str] = set()
        self._modules: dict[str, ctypes.CDLL] = {}

    def _make(self, target: str) -> None:
        if not self._finished and target not in self._made:
            jobs = os.environ.get("CMAKE_BUILD_PARALLEL_LEVEL", str(os.cpu_count()))
            command = ["cmake", "--build", str(self.folder), "--parallel", jobs, "--target", target, "--", "--quiet"]
            result = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=False)
            if result.returncode != 0:
                raise SystemExit(f"{result.stdout}{target} does not build")
            self._made.add(target)

    def command(self) -> Path:
        self._make("lanesort_main")
        return self.folder / "lanesort"

    def program(self, name: str) -> Path:
        self._make(f"bench_{name}")
        return self.folder / "bench" / name

    def package(self) -> ModuleType:
        if not self._finished and "lanesort_python" not in self._made:
            if not (self.folder / "python").is_dir():
                raise Unavailable("the build has no Python package, which needs nanobind")
            self._make("lanesort_python")
            sys.path.insert(0, str(self.folder / "python"))
        return importlib.import_module("lanesort")

    @functools.cached_property
    def devices(self) -> dict[str, str]:
        listing = subprocess.check_output([self.command(), "devices", "--json"])
        return {device["name"]: device["description"] for device in json.loads(listing)}

    def require_device(self, device: str) -> str:
        """Its description. `device` may leave out the number."""
        for name, description in self.devices.items():
            if name == device or name.startswith(device + ":"):
                return description
        raise Unavailable(f"there is no {device} device")

    def versions(self) -> dict[str, str]:
        """Of lanesort, the compiler and the peers."""
        return dict(line.split("=") for line in (self.folder / "bench" / "versions.txt").read_text().splitlines())

    def module(self, name: str) -> ctypes.CDLL:
        if name not in self._modules:
            if name not in (self.folder / "bench" / "modules.txt").read_text().split():
                raise Unavailable(f"no {name}, which needs {NEEDS[name]}")
            self._make(f"bench_{name}")
            path = self.folder / "bench" / f"{name}.so"
            module = load_apart(path) if name == "vqsort" else ctypes.CDLL(str(path))
            if self._only_avx2 and name in {"lanesort", "vqsort"} and not module.bench_limit_to_avx2():
                raise RuntimeError(f"{name} could not be held to AVX2")
            self._modules[name] = module
        return self._modules[name]

    def call(self, module: str, request: Request) -> Reply:
        reply = Reply()
        self.module(module).bench_run(ctypes.byref(request), ctypes.byref(reply))
        if reply.error:
            raise RuntimeError(f"{module}: {reply.error.decode(errors='replace')}")
        return reply
