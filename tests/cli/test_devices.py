"""The command on each device that is present, or on those in LANESORT_TEST_DEVICES."""

import json
from pathlib import Path

import numpy as np
import pytest

# For options that the command only passes on. A real driver would spend seconds compiling for each.
on_one_gpu = pytest.mark.parametrize("where", ["cpu", "sim:nvidia"])


def test_flight_delays(lanesort, assert_same_bits, data, device):
    path = data / "flight_delay.npy"
    assert_same_bits(lanesort.apply("sort", path, device=device), np.sort(np.load(path), kind="stable"))
    assert_same_bits(lanesort.apply("argsort", path, device=device), np.argsort(np.load(path), kind="stable"))


@pytest.mark.parametrize("axis", [None, 0, 1])
def test_weather_with_its_nans(lanesort, assert_same_bits, data, device, axis):
    weather = np.load(data / "weather.npy")
    option = ("--axis", "all" if axis is None else axis)
    actual = lanesort.apply("sort", data / "weather.npy", *option, device=device)
    assert_same_bits(actual, np.sort(weather, axis, kind="stable"))


def test_argsort_of_all_the_weather(lanesort, assert_same_bits, data, device):
    actual = lanesort.apply("argsort", data / "weather.npy", "--axis", "all", device=device)
    assert_same_bits(actual, np.argsort(np.load(data / "weather.npy"), None, kind="stable"))


def test_graph_segments(lanesort, assert_same_bits, data, device):
    neighbours, offsets = np.load(data / "graph_neighbours.npy"), np.load(data / "graph_offsets.npy")
    order = np.lexsort((neighbours, np.repeat(np.arange(len(offsets) - 1), np.diff(offsets))))
    option = ("--segments", data / "graph_offsets.npy")
    assert_same_bits(lanesort.apply("sort", data / "graph_neighbours.npy", *option, device=device), neighbours[order])


@on_one_gpu
def test_elements_outside_segments_stand_alone(lanesort, where):
    keys = np.array([9, 3, 1, 8, 5, 4, 7], "i4")
    np.save("offsets.npy", np.array([1, 3, 3, 6], "u4"))
    option = ("--segments", "offsets.npy")
    assert lanesort.apply("sort", keys, *option, device=where).tolist() == [9, 1, 3, 4, 5, 8, 7]
    assert lanesort.apply("argsort", keys, *option, device=where).tolist() == [0, 2, 1, 5, 4, 3, 6]
    assert lanesort.apply("scan", keys, *option, device=where).tolist() == [9, 3, 4, 8, 13, 17, 7]


@on_one_gpu
@pytest.mark.parametrize("algorithm", ["bitonic", "merge", "radix"])
def test_descending_with_each_algorithm(lanesort, where, algorithm):
    np.save("in.npy", np.array([1, np.nan, 2, 1, 2], "f4"))
    options = ("--descending", "--algorithm", algorithm)
    assert lanesort.apply("argsort", "in.npy", *options, device=where).tolist() == [2, 4, 0, 3, 1]
    if where != "cpu":
        text = lanesort.output("explain", "--dtype", "float32", "--shape", 10**6, "--device", where, *options)
        assert algorithm in text


@pytest.mark.parametrize("shape", [(0,), (2, 0), (0, 3)])
def test_empty_arrays(lanesort, assert_same_bits, device, shape):
    keys = np.zeros(shape, "i2")
    assert_same_bits(lanesort.apply("sort", keys, device=device), keys)
    assert_same_bits(lanesort.apply("argsort", keys, "--axis", 0, device=device), np.argsort(keys, 0))
    assert_same_bits(lanesort.apply("scan", keys, device=device), np.cumsum(keys, -1))


def test_stats_describe_one_call(lanesort, assert_same_bits, device):
    keys = np.random.default_rng(1).integers(0, 2**32, 100).astype("u4")
    np.save("in.npy", keys)
    stats = json.loads(lanesort.output("sort", "in.npy", "-o", "out.npy", "--device", device, "--stats"))
    assert_same_bits(np.load("out.npy"), np.sort(keys))
    assert stats["device"].startswith(device)
    assert stats["seconds"] > 0
    assert (stats["launches"] == 0) == (device == "cpu")
    if device.startswith("sim"):
        assert stats["global_bytes"] == 2 * keys.nbytes  # One read and one write: no transfers, and no warm-up.
    else:
        assert "global_bytes" not in stats

    text = lanesort.output("explain", "--dtype", "uint32", "--shape", 100, "--device", device)
    assert f"algorithm: {stats['algorithm']}" in text
    assert f"scratch: {stats['scratch_bytes']} bytes" in text


def test_the_list_of_devices(lanesort):
    names = [device["name"] for device in json.loads(lanesort.output("devices", "--json"))]
    assert names[0] == "cpu"
    assert names[-6:] == [f"sim:{profile}" for profile in ["nvidia", "amd", "intel", "apple", "minimal", "webgpu"]]
    assert [line.split()[0] for line in lanesort.output("devices").splitlines()] == names


@on_one_gpu
def test_the_self_test(lanesort, where):
    [device] = json.loads(lanesort.output("devices", "--json", "--check", "--device", where))
    assert [path["check"] for path in device["paths"]] + [device["check"]] == ["ok"] * 9
    assert all(path["algorithm"] and path["seconds"] > 0 for path in device["paths"])
    report = lanesort.output("devices", "--check", "--device", "sim:minimal")
    assert report.startswith("lanesort 0.")
    assert "128 MiB a buffer" in report
    assert report.count(": ok\n") == 8
    assert list(Path().iterdir()) == []
