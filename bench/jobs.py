"""A piece of work for the contestants. Its input and its expected result come from the harness in cli/measure."""

import ctypes
import functools
import math
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, get_args

import numpy as np

from bench.native import Array, Build, Reply, Request, describe
from bench.results import Unavailable

AroundSort = Literal["copy_if", "unique", "run_length_encode", "reduce_by_key", "reduce", "merge"]
# `sort_less` sorts with a comparator, and `sort_span` goes through the typed call on a range.
Operation = Literal["sort", "sort_less", "sort_span", "argsort", "sort_by_key", "top_k", "lexsort", "scan", AroundSort]

AXIS_SHAPES = [(100, 100), (1024, 1024), (8192, 128), (128, 8192)]
LOGIT_ROWS = [1, 4, 16, 64, 256]
VOCABULARY = 131_072
SEGMENT_LENGTHS = [2**5, 2**7, 2**9, 2**12, 2**15, 2**18]


@dataclass(frozen=True)
class Job:
    """It holds no data. Each of its arrays has a leading axis over the `calls`, which are timed together."""

    build: Build
    operation: Operation
    dtype: str  # Empty for a file's own. NumPy lacks bfloat16, so arrays hold its bits.
    shape: tuple[int, ...]  # Of one call's keys. The rows of `lexsort`'s are its columns, and of `merge`'s its inputs.
    distribution: str = "uniform"
    axis: int = -1  # -1 or -2.
    calls: int = 1
    k: int = 0
    segment_length: int = 0
    count: int = -1  # None if negative.
    file: str = ""  # Real keys, flattened if `shape` is 1-D. Otherwise they keep the file's own shape.
    offsets_file: str = ""

    @property
    def size(self) -> int:
        """The elements of one call, without loading any."""
        return self.shape[-1] if self.operation == "lexsort" else math.prod(self.shape)

    @property
    def elements(self) -> int:
        """Of all the calls."""
        return self.keys.size if self.file else self.calls * self.size

    @property
    def keys(self) -> Array:
        return keys_of(self)

    def fresh_arrays(self) -> list[Array]:
        """An unsorted copy of the input, then the call's other arrays. Their pages have been touched."""
        keys = self.keys.copy()
        total = np.zeros((self.calls, 1), np.uint32)
        match self.operation:
            case "argsort":
                return [keys, np.full(keys.shape, -1, np.int64)]
            case "sort_by_key":  # The values are positions, as wide as the keys.
                return [keys, np.tile(np.arange(keys.shape[-1], dtype=f"u{keys.itemsize}"), (self.calls, 1))]
            case "top_k":
                shape = (*keys.shape[:-1], self.k)
                return [keys, np.ones(shape, keys.dtype), np.full(shape, -1, np.int64)]
            case "lexsort":
                return [keys, np.full((self.calls, self.size), -1, np.int64)]
            case "scan":
                return [keys, np.ones_like(keys)]
            case "reduce":
                return [keys, np.ones((self.calls, 1), keys.dtype)]
            case "merge":
                return [keys[:, 0].copy(), keys[:, 1].copy(), np.ones((self.calls, self.size), keys.dtype)]
            case "copy_if":
                return [keys, keys % 2 == 0, np.ones_like(keys), total]
            case "unique":
                return [keys, np.ones_like(keys), total]
            case "run_length_encode":
                return [keys, np.ones_like(keys), np.ones((self.calls, self.size + 1), np.uint32), total]
            case "reduce_by_key":
                return [keys, keys[:, ::-1].copy(), np.ones_like(keys), np.ones_like(keys), total]
        return [keys]

    def results_among(self, arrays: list[Array]) -> list[Array]:
        return arrays if self.operation.startswith("sort") else arrays[1:]

    def run(
        self, module: str, algorithm: str = "auto", device: str = "cpu", threads: int = 1, by_events: bool = True
    ) -> tuple[Reply, list[Array]]:
        """Has a C++ module do the job on fresh arrays."""
        description = self.build.require_device(device)
        on_cuda = device.startswith("cuda")
        if module == "cub" and not on_cuda:
            raise Unavailable(f"CUB does not run on {device}")

        arrays = self.fresh_arrays()
        target = description if module == "boost_compute" else device  # It finds the device by its product name.
        request = Request(self.operation.encode(), algorithm.encode(), target.encode(), self.calls, self.axis, threads)
        request.count = self.count
        for index, array in enumerate(arrays):
            request.arrays[index] = describe(array, self.dtype if index == 0 else "")
        if self.offsets_file:
            offsets = real_data(self.offsets_file).astype(np.int64)
            request.offsets = describe(offsets[None])
        elif self.segment_length or algorithm == "segmented":  # CUB's segmented sort takes rows as segments.
            offsets = np.arange(0, self.size + 1, self.segment_length or self.shape[-1], dtype=np.int64)
            request.offsets = describe(offsets[None])
        if on_cuda and by_events:
            request.event_timer = ctypes.cast(self.build.module("cub").time_on_stream, ctypes.c_void_p)
        return self.build.call(module, request), self.results_among(arrays)

    def is_exact(self, results: list[Array]) -> bool:
        """Bit for bit, as lanesort promises."""
        pairs = zip(results, expected_of(self), strict=True)
        return all(a.dtype == b.dtype and np.array_equal(bits(a), bits(b)) for a, b in pairs)

    def is_right(self, results: list[Array]) -> bool:
        """Allows what a peer may do: put ties or a top-k in any order, and change the bits of zeros and NaNs."""
        if self.is_exact(results):
            return True
        if self.operation in {"argsort", "lexsort", "scan", *get_args(AroundSort)}:
            return False
        if self.operation == "top_k":
            order = np.argsort(-results[0])
            results = [np.take_along_axis(result, order, -1) for result in results]
        got, wanted = results[0], expected_of(self)[0]
        if self.dtype == "bfloat16":
            got, wanted = ((half.astype(np.uint32) << 16).view(np.float32) for half in [got, wanted])
        if not np.array_equal(got, wanted, equal_nan=True):
            return False
        if len(results) == 1:
            return True
        positions = results[1].astype(np.int64)
        distinct = bool(np.all(np.diff(np.sort(positions)) > 0))
        return distinct and np.array_equal(np.take_along_axis(self.keys, positions, -1), results[0], equal_nan=True)


@functools.lru_cache(maxsize=3)
def keys_of(job: Job) -> Array:
    if job.file:
        keys = real_data(job.file)
        return keys.reshape(1, -1) if len(job.shape) == 1 else keys[None]
    if job.size > 2**25:  # Three jobs of this size might not fit in memory.
        keys_of.cache_clear()
        expected_of.cache_clear()
    keys = np.empty((job.calls, *job.shape), "uint16" if job.dtype == "bfloat16" else job.dtype)
    request = Request(b"generate", job.distribution.encode(), b"cpu", job.calls)
    request.arrays[0] = describe(keys, job.dtype)
    job.build.call("lanesort", request)
    return keys


@functools.lru_cache(maxsize=3)  # The reference can cost more than the race, and several cases share some jobs.
def expected_of(job: Job) -> list[Array]:
    return job.run("lanesort", "reference")[1]


def real_data(name: str) -> Array:
    path = Path(os.environ.get("LANESORT_TEST_DATA", "")) / f"{name}.npy"
    if not path.is_file():
        raise Unavailable(f"LANESORT_TEST_DATA names no folder with {path.name}")
    return np.ascontiguousarray(np.load(path))


def graph_job(build: Build) -> Job:
    return Job(build, "sort", "", (578_006,), file="graph_neighbours", offsets_file="graph_offsets")


def bits(array: Array) -> Array:
    return array.view(f"u{array.itemsize}")


def power(size: int) -> str:
    return f"2^{size.bit_length() - 1}"
