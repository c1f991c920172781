"""What a wheel of `./dev wheel` promises beyond test_wheel.py. LANESORT_WHEELS is the wheels' folder."""

import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from reference import assert_same

import lanesort as ls

MODULE = Path(ls._core.__file__)

pytestmark = pytest.mark.skipif("LANESORT_WHEELS" not in os.environ, reason="LANESORT_WHEELS is not set")


def output_of(*command: str | Path) -> str:
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout


def test_the_wheels_are_under_15_mb() -> None:
    assert max(wheel.stat().st_size for wheel in Path(os.environ["LANESORT_WHEELS"]).glob("*.whl")) < 15_000_000


def test_it_has_the_stable_abi_from_python_3_12() -> None:
    assert (".abi3" in MODULE.suffixes) == (sys.version_info >= (3, 12))


def test_it_needs_only_glibc_and_libgcc() -> None:
    """A conda Python has a run path to its own libstdc++, so a successful import would not show this."""
    section = output_of("readelf", "--dynamic", MODULE)
    needed = re.findall(r"\(NEEDED\).*\[(.+?)\.so", section)
    assert needed and all(re.fullmatch("lib(c|m|dl|rt|pthread|gcc_s)|ld-linux.*", name) for name in needed), needed
    assert "RPATH" not in section and "RUNPATH" not in section


def test_it_exports_only_its_entry_point() -> None:
    assert output_of("nm", "--dynamic", "--defined-only", MODULE).split()[2::3] == ["PyInit__core"]


def test_it_has_the_notice_of_each_library_inside() -> None:
    names = "cli11 cxx_runtime fmt glslang highway json minizip nanobind robin_map vulkan_headers xxhash zlib"
    assert {file.stem for file in MODULE.with_name("notices").iterdir()} == set(names.split())


@pytest.mark.parametrize("device", ["cpu", "sim", "opencl", "vulkan", "webgpu"])
def test_it_sorts_and_raises(device: str) -> None:
    """The drivers load the system's libstdc++, beside the module's own."""
    x = np.random.default_rng(1).integers(0, 99, 1000, dtype=np.int32)
    assert_same(ls.sort(x, device=device), np.sort(x))
    with pytest.raises(ValueError, match="segment"):
        ls.sort(x, segments=[0, 2000], device=device)


@pytest.mark.parametrize("device", ["cuda:99", "hip:99"])
def test_it_has_the_back_ends_that_need_a_card(device: str) -> None:
    with pytest.raises(NotImplementedError) as refusal:
        ls.sort([1], device=device)
    assert "built without" not in str(refusal.value)
