"""The machine that the check runs on: its card, its drivers, and the variables that every step gets."""

import os
import shutil
import subprocess
import sysconfig
from dataclasses import dataclass
from pathlib import Path

from bench.avx2 import numpy_without_avx512
from gpu_check.sources import BUNDLED, ROOT
from gpu_check.step import Variables

CONTAINER_DRIVER = Path("/usr/local/nvidia/share")  # Where a container is given NVIDIA's driver.
WGPU_LIBRARY = "libwgpu_native-release.so"
VULKAN_FILES = {
    "VK_DRIVER_FILES": "vulkan/icd.d/nvidia_icd.json",
    "__EGL_VENDOR_LIBRARY_FILENAMES": "glvnd/egl_vendor.d/10_nvidia.json",
}


@dataclass(frozen=True)
class Machine:
    device: str
    jobs: int
    work: Path  # A temporary folder.

    @property
    def kind(self) -> str:
        return self.device.partition(":")[0]

    def environment(self) -> Variables:
        variables = {
            "CMAKE_BUILD_PARALLEL_LEVEL": str(self.jobs),
            "LANESORT_CACHE_DIR": str(ROOT / "build/gpu-check/kernels"),
            "LANESORT_TEST_ALL_KERNELS": "1",
            "LANESORT_TEST_DEVICES": self.device,
            "LANESORT_TUNING": "",
            "OPENBLAS_NUM_THREADS": "1",  # Or each import of NumPy starts a thread for every core.
            "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
            "PYTHONDONTWRITEBYTECODE": "1",
            "PYTHONUNBUFFERED": "1",
            **numpy_without_avx512(),  # It sorts the references. On AMD's Zen 4 it is six times as fast with AVX2.
        }
        if (BUNDLED / "data").is_dir():
            variables["LANESORT_TEST_DATA"] = str(BUNDLED / "data")
        if BUNDLED.is_dir():  # The bundle's libraries need one another, and a run path serves only direct needs.
            for variable in ["LD_LIBRARY_PATH", "LIBRARY_PATH"]:  # glslang's package links two by their names alone.
                folders = [*map(str, (BUNDLED / "usr/lib").glob("*-linux-gnu")), os.environ.get(variable)]
                variables[variable] = os.pathsep.join(filter(None, folders))
        return {**cuda_home(), **os.environ, **variables, **self.driver_variables(self.kind)}

    def driver_variables(self, kind: str) -> Variables:
        """They show the loaders no driver but this kind's, so that a broken one spoils only its own stages."""
        nothing, nvidia = self.work / "no-vendors", self.work / "nvidia-vendor"
        for folder in [nothing, nvidia]:
            folder.mkdir(exist_ok=True)
        (nvidia / "nvidia.icd").write_text("libnvidia-opencl.so.1\n")

        def shown(name: str, path: Path) -> str | None:
            """A container often has NVIDIA's libraries, without the files by which the loaders find them."""
            return os.environ.get(name, str(path) if self.kind == "cuda" and path.exists() else None)

        variables: dict[str, str | None] = {"VK_DRIVER_FILES": "none", "OCL_ICD_VENDORS": str(nothing)}
        if "webgpu" in {kind, self.kind}:
            variables["WGPU_LIB_PATH"] = os.environ.get("WGPU_LIB_PATH", str(wgpu_library()))
            variables["XDG_RUNTIME_DIR"] = os.environ.get("XDG_RUNTIME_DIR", str(self.work))  # Or Mesa complains.
        if {"vulkan", "webgpu"} & {kind, self.kind}:  # wgpu-native runs on Vulkan.
            variables |= {name: shown(name, CONTAINER_DRIVER / file) for name, file in VULKAN_FILES.items()}
        if "opencl" in {kind, self.kind}:
            variables["OCL_ICD_VENDORS"] = shown("OCL_ICD_VENDORS", nvidia)
        return variables

    def architectures(self) -> set[str]:
        """Of the cards, such as sm_90. It is empty if they cannot be asked."""
        question = ["nvidia-smi", "--query-gpu=compute_cap", "--format=csv,noheader"]
        try:
            answer = subprocess.run(question, capture_output=True, text=True, timeout=15, check=True).stdout
        except (OSError, subprocess.SubprocessError):
            return set()
        return {f"sm_{capability.replace('.', '')}" for capability in answer.split()}


def wgpu_library() -> Path:
    """The bundle's, or else that of PyPI's wgpu. If there is none, the WebGPU stages are skipped."""
    installed = Path(sysconfig.get_path("platlib"), "wgpu/resources", WGPU_LIBRARY)
    return BUNDLED / WGPU_LIBRARY if (BUNDLED / WGPU_LIBRARY).exists() else installed


def cuda_home() -> dict[str, str]:
    """Where the C++ programs find NVRTC: beside nvcc, or in the wheel that PyTorch brings."""
    homes = [
        Path(shutil.which("nvcc") or "/").resolve().parent.parent,
        Path(sysconfig.get_path("purelib"), "nvidia/cu13"),
    ]
    return next(({"CUDA_HOME": str(home)} for home in homes if any(home.glob("lib*/libnvrtc.so.*"))), {})
