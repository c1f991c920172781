"""Importing, threads, forks and memory."""

import subprocess
import sys
import textwrap
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from reference import assert_same

import lanesort as ls

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")


def run_python(program):
    subprocess.run([sys.executable, "-B", "-c", textwrap.dedent(program)], check=True, timeout=300)


@on_linux
def test_import_loads_no_array_library_and_no_driver():
    run_python("""
        import os, re, sys
        import lanesort
        assert not {"numpy", "torch", "cupy", "jax"} & set(sys.modules)
        assert not re.search("libcuda|nvrtc|libOpenCL|libvulkan|amdhip", open("/proc/self/maps").read())
        assert len(os.listdir("/proc/self/task")) == 1
        assert lanesort.sort([2, 1]).tolist() == [1, 2]
    """)


def test_a_child_of_fork_can_sort():
    run_python("""
        import os, warnings
        import lanesort, numpy as np
        warnings.simplefilter("ignore", DeprecationWarning)
        lanesort.set_threads(4)
        x = np.random.default_rng(1).permutation(1_000_000)
        right = lambda: np.array_equal(lanesort.sort(x), np.arange(x.size))
        assert right()
        if (child := os.fork()) == 0:
            os._exit(0 if right() else 1)
        assert os.waitpid(child, 0)[1] == 0
    """)


def test_python_may_end_during_a_daemon_threads_call():
    run_python("""
        import sys, threading, time
        import lanesort, numpy as np
        x, working = np.arange(1000), threading.Event()
        def work():
            while True:
                lanesort.sort(x)
                working.set()
        class SlowEnding:
            def __del__(self, sleep=time.sleep):
                sleep(0.2)
        sys.modules["slow_ending"] = SlowEnding()
        threading.Thread(target=work, daemon=True).start()
        working.wait()
    """)


def test_auto_follows_the_environment(monkeypatch):
    for name in ["sim:amd", "cpu"]:
        monkeypatch.setenv("LANESORT_DEVICE", name)
        assert ls.asarray([1], device="auto").device == name


def test_the_gil_is_released():
    """With so long a switch interval, the other thread can run only if the call lets it."""
    x = np.random.default_rng(1).random(1_000_000)
    go, ran = threading.Event(), []
    thread = threading.Thread(target=lambda: ran.append(go.wait()))
    ls.argsort(x)
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)
    try:
        thread.start()
        go.set()
        assert any(ls.argsort(x) is not None and ran for _ in range(100))
    finally:
        sys.setswitchinterval(interval)
        thread.join()


def test_calls_from_several_threads(back_end):
    def work(seed):
        x = np.random.default_rng(seed).integers(0, 99, 100_000 if back_end == "cpu" else 100).astype("i4")
        for _ in range(3):
            assert_same(ls.argsort(x, device=back_end), np.argsort(x, kind="stable"))

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, range(8)))


@on_linux
def test_memory_stays_flat():
    x, swapped, times = np.arange(8.0), np.arange(8).astype(">i4"), np.arange(8).astype("M8[s]")
    own = ls.asarray(x)

    def ten_calls():
        ls.sort(x), ls.argsort(times), ls.sort_by_key(x, swapped), ls.top_k(x, 2), ls.lexsort([x, x])
        ls.searchsorted(x, 1.0), ls.cumulative_sum(x, segments=[0, 8]), np.from_dlpack(ls.sort(own))
        np.asarray(ls.asarray(x, device="sim"))
        try:
            ls.sort(x, out=swapped)
        except TypeError:
            own.__dlpack__()

    def use_after(rounds):
        for _ in range(rounds):
            ten_calls()
        references = [sys.getrefcount(each) for each in [x, x.dtype, swapped.dtype, times.dtype, own]]
        return int(Path("/proc/self/statm").read_text().split()[1]), references

    (pages_before, references_before), (pages, references) = use_after(1000), use_after(10_000)
    assert references == references_before
    assert pages - pages_before < 32  # A leak of 16 bytes in any one call would take 39.


@on_linux
def test_large_results_ask_for_huge_pages():
    if not Path("/sys/kernel/mm/transparent_hugepage").exists():
        pytest.skip("the kernel has no transparent huge pages")
    result = ls.sort(np.zeros(2**20))
    middle, inside = result[2**19 :].ctypes.data, False
    for line in Path("/proc/self/smaps").read_text().splitlines():
        first, *rest = line.split()
        if not first.endswith(":"):
            inside = middle in range(*(int(end, 16) for end in first.split("-")))
        elif inside and first == "VmFlags:":
            flags = rest
    assert "hg" in flags


def test_the_tuning_file_is_read_when_a_device_opens():
    run_python(f"""
        import os
        import lanesort, numpy as np, pytest
        x = np.zeros(500, np.uint32)
        os.environ["LANESORT_TUNING"] = "absent.json"
        with pytest.raises(ValueError, match="absent.json"):
            lanesort.sort(x, device="sim")
        os.environ["LANESORT_TUNING"] = {str(Path(__file__).parents[1] / "tuning/version1.json")!r}
        assert "version1.json" in lanesort.explain("sort", x, device="sim")
    """)
