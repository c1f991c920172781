"""top-k, unique and quantile, against NumPy."""

import json

import numpy as np
import pytest


def test_top_k(lanesort, assert_same_bits, device):
    x = np.random.default_rng(1).integers(0, 9, (40, 300)).astype(np.float32)
    x[x == 4] = np.nan
    order = np.argsort(-x, kind="stable")[:, :7]
    assert_same_bits(
        lanesort.apply("top-k", x, "-k", 7, "--indices", "i.npy", device=device), np.take_along_axis(x, order, 1)
    )
    assert_same_bits(np.load("i.npy"), order)


def test_top_k_options(lanesort, assert_same_bits):
    x = np.random.default_rng(2).permutation(60000).reshape(200, 300)
    for options in [(), ("--memory", "64KiB")]:
        assert_same_bits(lanesort.apply("top-k", x, "-k", 3, "--smallest", "--axis", 0, *options), np.sort(x, 0)[:3])
        assert lanesort.apply("top-k", x, "-k", 2, "--axis", "all", *options).tolist() == [59999, 59998]
    assert_same_bits(lanesort.apply("top-k", x, "-k", 100, "--unsorted", "--axis", "all"), x[x >= 59900])
    assert lanesort.apply("top-k", x, "-k", 0).shape == (200, 0)
    assert "k is 301" in lanesort.refusal("top-k", "in.npy", "-k", 301, "-o", "out.npy")
    np.save("offsets.npy", [0, 3, 3, 4])
    found = lanesort.apply("top-k", np.array([5, 7, 6, 9]), "-k", 2, "--segments", "offsets.npy", "--indices", "i.npy")
    assert (found.tolist(), np.load("i.npy").tolist()) == ([[7, 6], [0, 0], [9, 0]], [[1, 2], [-1, -1], [3, -1]])


@pytest.mark.parametrize(
    "x",
    [
        np.array([[2.5, np.nan], [-0.0, 2.5], [np.nan, 0.0]], ">f4", order="F"),
        np.array([3, "NaT", 1, 3, "NaT"], "M8[D]"),
        np.array([True, False, True]),
        np.zeros((0, 3), np.int8),
        np.array(7),
    ],
)
def test_unique(lanesort, assert_same_bits, x):
    values, counts = np.unique(x, return_counts=True, return_index=True, equal_nan=False)[::2]
    assert_same_bits(lanesort.apply("unique", x, "--counts", "counts.npy"), values)
    assert_same_bits(np.load("counts.npy"), counts)


@pytest.mark.parametrize("method", ["linear", "lower", "higher", "nearest", "midpoint"])
@pytest.mark.parametrize("dtype", ["i2", "f8", "m8[s]"])
def test_quantile(lanesort, assert_same_bits, method, dtype):
    x = np.random.default_rng(3).integers(-999, 999, (6, 50, 3)).astype(dtype)
    options = ("--method", method)
    assert_same_bits(lanesort.apply("quantile", x, "-q", 0.3, *options), np.asarray(np.quantile(x, 0.3, method=method)))
    expected = np.quantile(x, [0, 0.77], axis=1, method=method)
    assert_same_bits(lanesort.apply("quantile", x, "-q", "0,0.77", "--axis", 1, *options), expected)


def test_quantiles_of_segments(lanesort):
    np.save("offsets.npy", [0, 3, 3, 5])
    found = lanesort.apply("quantile", np.array([5, 7, 6, 9, 2]), "-q", 0.5, "--segments", "offsets.npy")
    np.testing.assert_array_equal(found, [6, np.nan, 5.5])


def test_real_data(lanesort, assert_same_bits, data, device):
    found = lanesort.apply("quantile", data / "weather.npy", "-q", "0.1,0.5", "--axis", 0, "--skip-nan", device=device)
    assert_same_bits(found, np.nanquantile(np.load(data / "weather.npy"), [0.1, 0.5], axis=0))
    values, counts = np.unique(np.load(data / "flight_delay.npy"), return_counts=True)
    assert_same_bits(
        lanesort.apply("unique", data / "flight_delay.npy", "--counts", "counts.npy", device=device), values
    )
    assert_same_bits(np.load("counts.npy"), counts)


@pytest.mark.parametrize("command", [("top-k", "-k", 5), ("unique",), ("quantile", "-q", 0.5)])
def test_stats(lanesort, command):
    np.save("in.npy", np.arange(20000))
    stats = json.loads(lanesort.output(*command, "in.npy", "-o", "out.npy", "--device", "sim", "--stats"))
    assert stats["launches"] > 0
    assert stats["global_bytes"] >= 8 * 20000


@pytest.mark.parametrize(
    ("arguments", "status", "cause"),
    [
        (("quantile", "-q", "0.5,1.5"), 2, "'1.5' is not a number from 0 to 1"),
        (("quantile", "-q", "nan"), 2, "'nan' is not a number"),
        (("quantile", "-q", 0.5, "--axis", 2), 1, "axis 2"),
        (("quantile", "-q", 0.5, "--axis", 1), 1, "no elements"),
        (("unique", "--counts", "./out.npy"), 2, "a file of its own"),
        (("unique", "--counts", "counts.csv"), 2, "counts.npy"),
        (("top-k",), 2, "-k"),
    ],
)
def test_refusals(lanesort, arguments, status, cause):
    np.save("in.npy", np.zeros((3, 0)))
    assert cause in lanesort.refusal(*arguments, "in.npy", "-o", "out.npy", status=status)


@pytest.mark.parametrize("command", ["sort", "argsort", "scan", "top-k", "unique", "quantile", "explain", "bench"])
def test_help_has_examples(lanesort, command):
    assert f"Examples:\n  lanesort {command} " in lanesort.output(command, "--help")
