"""Each call against NumPy, on each device."""

import importlib.util
import os
import subprocess
import sys

import numpy as np
import pytest
from reference import (
    assert_same,
    segment_order,
)

import lanesort as ls


def test_each_call_on_a_plain_input(back_end):
    x = np.random.default_rng(1).integers(-20, 20, 100).astype("i4")
    order = np.argsort(x, kind="stable")
    assert_same(ls.argsort(x, device=back_end), order)
    assert_same(ls.sort_by_key(x, -x, device=back_end)[1], -x[order])
    assert_same(ls.top_k(x, 7, mode="smallest", device=back_end).indices, order[:7])
    assert_same(ls.lexsort(np.stack([x, x % 3]), device=back_end), np.lexsort((x, x % 3)))
    assert_same(ls.searchsorted(x[order], x, device=back_end), np.searchsorted(x[order], x))
    initial = {"include_initial": True}
    assert_same(ls.cumulative_sum(x, device=back_end, **initial), np.cumulative_sum(x, **initial))


@pytest.mark.parametrize("where", ["cpu", "sim"])
def test_segments(where):
    x = np.array([9, 3, 1, 8, 5, 4, 7])
    for segments in [([1, 4], [3, 6]), (np.array([4, 1], "i4"), np.array([6, 3], "i4")), [1, 3, 4, 6], (1, 3, 4, 6)]:
        options = {"segments": segments, "device": where}
        assert_same(ls.sort(x, **options), [9, 1, 3, 8, 4, 5, 7])
        assert_same(ls.argsort(x, **options), [0, 2, 1, 3, 5, 4, 6])
        assert_same(ls.lexsort([x], **options), [0, 2, 1, 3, 5, 4, 6])
        assert_same(ls.sort_by_key(x, -x, **options)[1], [-9, -1, -3, -8, -4, -5, -7])
        assert_same(ls.cumulative_sum(x, **options), [9, 3, 4, 8, 5, 9, 7])
    assert_same(ls.sort(x, segments=(1, 3), device=where), [9, 1, 3, 8, 5, 4, 7])
    for none in [[], [3], ([], [])]:
        assert_same(ls.sort(x, segments=none, device=where), x)
        assert_same(ls.cumulative_sum(x, segments=none, device=where), x)
    for bad, words in [([0, 8], "out of range"), ([3, 1], "backwards"), (([0, 2], [3, 4]), "overlaps")]:
        with pytest.raises(ValueError, match=words):
            ls.sort(x, segments=bad, device=where)


@pytest.mark.parametrize("algorithm", ["bitonic", "merge", "radix"])
def test_the_algorithm_is_passed_on(algorithm):
    x = np.random.default_rng(2).integers(0, 9, 5000).astype("u1")
    assert_same(ls.argsort(x, device="sim", algorithm=algorithm), np.argsort(x, kind="stable"))
    plans = {name: ls.explain("argsort", x, device="sim", algorithm=name) for name in ["bitonic", "merge", "radix"]}
    assert list(plans.values()).count(plans[algorithm]) == 1


def test_real_data(data, back_end):
    delay, weather, bunny, neighbours, offsets = (
        np.load(data / f"{name}.npy")
        for name in ["flight_delay", "weather", "bunny_points", "graph_neighbours", "graph_offsets"]
    )
    assert_same(ls.argsort(delay, device=back_end), np.argsort(delay, kind="stable"))
    assert_same(ls.sort(bunny, device=back_end), np.sort(bunny, kind="stable"))
    assert_same(ls.sort(weather, axis=0, device=back_end), np.sort(weather, axis=0, kind="stable"))
    assert_same(ls.sort(neighbours, segments=offsets, device=back_end), neighbours[segment_order(neighbours, offsets)])


@pytest.mark.skipif(not importlib.util.find_spec("wgpu"), reason="the package wgpu is not installed")
def test_webgpu_is_found_in_its_wheel():
    program = "import lanesort; print(lanesort.sort([3, 1, 2], device='webgpu'))"
    environment = {name: value for name, value in os.environ.items() if name != "WGPU_LIB_PATH"}
    run = subprocess.run([sys.executable, "-c", program], env=environment, capture_output=True, text=True, check=False)
    if "adapter" in run.stderr and "NotImplementedError" in run.stderr:
        pytest.skip("WebGPU has no adapter")
    assert run.stdout == "[1 2 3]\n", run.stderr
