"""Quantiles, partitions, merges and the options of `sort` and `top_k` that go with them, against NumPy."""

import warnings

import hypothesis.extra.numpy as hnp
import hypothesis.strategies as st
import numpy as np
import pytest
from reference import KEY_TYPES, assert_same, stable_order, take
from strategies import arrays, axes, for_examples, orders

import lanesort as ls

METHODS = ["linear", "lower", "higher", "nearest", "midpoint"]
filled_shapes = hnp.array_shapes(min_dims=1, max_dims=3, min_side=1, max_side=7)
shares = st.floats(0, 1) | st.sampled_from([0.0, 0.25, 0.5, 1.0])


def by_numpy(call, *arguments, **options):
    """With the quiet NaN for every NaN."""
    with warnings.catch_warnings(action="ignore"):
        result = np.asarray(call(*arguments, **options))
    return np.where(np.isnan(result), np.array(np.nan, result.dtype), result) if result.dtype.kind == "f" else result


def tame(x):
    """NumPy's own result depends on where its partition leaves each zero, and wraps a large signed difference."""
    if x.dtype.kind == "f":
        return np.where(x == 0, x.dtype.type(0), x)
    return (x.view(f"i{x.itemsize}") >> 2).view(x.dtype) if x.dtype.kind == "i" else x


def test_quantile_matches_numpy(quick_device):
    def check(draw):
        x = tame(draw(arrays(KEY_TYPES[1:], filled_shapes)))
        several = st.lists(shares, min_size=1, max_size=5)
        q = draw(shares | several | several.map(np.float32) | shares.map(np.float64) | st.integers(0, 1))
        axis = draw(axes(x) | hnp.valid_tuple_axes(x.ndim, min_size=1))
        options = {"axis": axis, "method": draw(st.sampled_from(METHODS)), "keepdims": draw(st.booleans())}
        assert_same(ls.quantile(x, q, device=quick_device, **options), by_numpy(np.quantile, x, q, **options))

    for_examples(quick_device, check)


def test_median_matches_numpy(quick_device):
    def check(draw):
        x = draw(arrays(KEY_TYPES, filled_shapes))
        options = {"axis": draw(axes(x)), "keepdims": draw(st.booleans())}
        assert_same(ls.median(x, device=quick_device, **options), by_numpy(np.median, x, **options))

    for_examples(quick_device, check)


def test_skipping_nans_in_segments(quick_device):
    def check(draw):
        x = tame(draw(arrays(["f4", "f8"], st.integers(0, 30))))
        x[draw(hnp.arrays(bool, x.shape))] = np.nan
        offsets = sorted(draw(st.lists(st.integers(0, len(x)), min_size=1, max_size=6)))
        q, method, skip = draw(shares), draw(st.sampled_from(METHODS)), draw(st.booleans())
        parts = [each[~np.isnan(each)] if skip else each for each in np.split(x, offsets)[1:-1]]
        expected = [by_numpy(np.quantile, each, q, method=method) if len(each) else np.nan for each in parts]
        for segments in [offsets, (offsets[:-1], offsets[1:])]:
            found = ls.quantile(x, q, method=method, skip_nan=skip, segments=segments, device=quick_device)
            assert_same(found, np.array(expected, x.dtype))

    for_examples(quick_device, check)


@pytest.mark.parametrize("where", ["cpu", "sim", "sim:apple", "sim:minimal"])
@pytest.mark.parametrize("dtype", ["f2", "f4", "f8", "u8"])
def test_interpolation_has_the_same_bits_without_doubles(where, dtype):
    """Any bits, close neighbours, and the subnormals at the bottom."""
    random, bits = np.random.default_rng(3), np.dtype(f"u{np.dtype(dtype).itemsize}")
    pairs = random.integers(0, np.iinfo(bits).max, (600, 2), bits, endpoint=True)
    pairs[:200, 1] = pairs[:200, 0] ^ (pairs[:200, 1] >> 5)
    pairs[200:300] >>= 9
    x = pairs.view(dtype)
    for q in [0.3, 0.9, 1e-310, [0.7]]:
        assert_same(ls.quantile(x, q, axis=1, device=where), by_numpy(np.quantile, x, q, axis=1))
    assert_same(ls.median(x, axis=1, device=where), by_numpy(np.median, x, axis=1))


@pytest.mark.parametrize("where", ["cpu", "sim:minimal"])
def test_quantiles_of_times(where):
    ticks = np.random.default_rng(4).integers(-(10**12), 10**12, (20, 6))
    for dtype in ["M8[s]", "m8[ns]"]:
        x = ticks.astype(dtype)
        x[3, 1] = x[5, :] = "NaT"
        for method in METHODS:
            options = {"q": [0.1, 0.5, 0.83], "axis": 1, "method": method}
            expected, q = np.quantile(x, **options), options.pop("q")
            assert_same(ls.quantile(x, q, device=where, **options), expected)
            expected[:, 3] = np.quantile(np.delete(x[3], 1), q, method=method)
            assert_same(ls.quantile(x, q, skip_nan=True, device=where, **options), expected)
    assert_same(ls.median(x, axis=1, device=where), np.median(x, axis=1))


@pytest.mark.parametrize("where", ["cpu", "sim"])
def test_quantiles_at_the_edges(where):
    assert_same(ls.quantile(np.array([-100, 100], "i1"), 0.25, device=where), -50.0)  # NumPy's difference wraps.
    assert_same(ls.quantile([True, False], 0.25, device=where), 0.25)
    assert_same(ls.median([1, 2, 3, 4], method="lower", device=where), 2)
    assert_same(ls.median(np.empty((0, 2)), axis=0, device=where), [np.nan, np.nan])
    assert_same(ls.median(np.empty((0, 2)), axis=1, device=where), np.empty(0))
    assert_same(ls.median(np.array(7), device=where), 7.0)
    assert_same(ls.quantile([1, 2], [], device=where), np.empty(0))
    assert_same(
        ls.quantile([5, 6], [[0.0], [1.0]], segments=[0, 0, 2], method="lower", device=where), [[[0, 5]], [[0, 6]]]
    )
    q = np.linspace(0, 1, 21)
    assert_same(ls.quantile(np.arange(50.0)[::-1], q, device=where), np.quantile(np.arange(50.0), q))
    for zeros in [np.full(1, -0.0), np.full(4, -0.0)]:
        assert_same(ls.median(zeros, device=where), np.median(zeros))
        for q in [0.0, 0.4, 0.5, 1.0]:
            assert_same(ls.quantile(zeros, q, device=where), np.quantile(zeros, q))
    assert type(ls.median([1.0], device=where)) is np.float64


def partition_order(x, ranks, axis):
    place = np.argsort(stable_order(x, axis), axis=axis)
    ranks = np.unique(ranks)
    return np.argsort(np.searchsorted(ranks, place, "left") + np.searchsorted(ranks, place, "right"), axis, "stable")


def test_each_part_keeps_its_input_order(quick_device):
    def check(draw):
        x = draw(arrays(shape=filled_shapes))
        axis = draw(axes(x))
        length = x.size if axis is None else x.shape[axis]
        rank = st.integers(-length, length - 1)
        kth = draw(rank | st.lists(rank, min_size=1, max_size=7))
        expected = partition_order(x, np.array(kth) % length, axis)
        assert_same(ls.argpartition(x, kth, axis=axis, device=quick_device), expected)
        assert_same(ls.partition(x, kth, axis=axis, device=quick_device), take(x, expected, axis))

    for_examples(quick_device, check)


@pytest.mark.parametrize("dtype", ["u1", "f2", "i4", "f8"])
def test_long_partitions(dtype):
    random = np.random.default_rng(5)
    for shape, axis in [((70_001,), 0), ((3, 5000), 1), ((2500, 3), 0)]:
        for most in [3, 250]:
            x, length = random.integers(0, most, shape).astype(dtype), shape[axis]
            for kth in [0, length // 3, length - 1, [1023, 1024, 2048], np.arange(0, length, length // 40)]:
                expected = partition_order(x, kth, axis)
                assert_same(ls.argpartition(x, kth, axis=axis), expected)
                assert_same(ls.partition(x, kth, axis=axis), take(x, expected, axis))


def test_partitions_of_short_rows():
    random = np.random.default_rng(5)
    for length in [15, 16, 17, 65]:
        x = random.integers(0, 9, (20, length)).astype("f4")[::-1]
        for kth in [0, [3, length - 1], range(0, length, 2)]:
            assert_same(ls.argpartition(x, kth), partition_order(x, kth, -1))
            assert_same(ls.partition(x, kth), take(x, partition_order(x, kth, -1)))


def test_merge_is_the_stable_sort_of_both(quick_device):
    def check(draw):
        both, descending = draw(arrays()), draw(st.booleans())
        cut = draw(st.integers(0, both.shape[-1]))
        a, b = (take(each, stable_order(each, descending=descending)) for each in np.split(both, [cut], -1))
        both = np.concatenate([a, b], -1)
        order, options = stable_order(both, descending=descending), {"descending": descending, "device": quick_device}
        assert_same(ls.merge(a, b, **options), take(both, order))
        values, indices = ls.merge(a, b, return_indices=True, **options)
        assert_same(values, take(both, order))
        assert_same(indices, order)

    for_examples(quick_device, check)


def test_merge_of_two_types():
    assert_same(ls.merge([], [1]), [1])
    assert_same(ls.merge([1], []), [1])
    assert_same(ls.merge(np.array([-1, 7], "i1"), np.array([200], "u1")), np.array([-1, 7, 200], "i2"))
    assert_same(ls.merge(np.array([1], "M8[m]"), np.array([59, "NaT"], "M8[s]")), np.array([59, 60, "NaT"], "M8[s]"))


def test_sort_returns_indices(quick_device):
    def check(draw):
        x = draw(arrays())
        axis, order = draw(axes(x)), draw(orders)
        expected = stable_order(x, axis, **order)
        result = ls.sort(x, axis=axis, return_indices=True, device=quick_device, **order)
        assert_same(result.indices, expected)
        assert_same(result.values, take(x, expected, axis))

    for_examples(quick_device, check)


@pytest.mark.parametrize("where", ["cpu", "sim"])
def test_indices_with_segments_and_in_place(where):
    x, indices = np.array([9, 3, 1, 8, 5]), np.empty(5, "i4")
    values, order = ls.sort(x, segments=[1, 3, 5], return_indices=True, device=where)
    assert (values.tolist(), order.tolist()) == ([9, 1, 3, 5, 8], [0, 2, 1, 4, 3])
    result = ls.sort(x, out=(x, indices), return_indices=True, device=where)
    assert result.values is x and result.indices is indices
    assert (x.tolist(), indices.tolist()) == ([1, 3, 5, 8, 9], [2, 1, 4, 3, 0])


@pytest.mark.parametrize("where", ["cpu", "sim"])
def test_top_k_unsorted_and_in_segments(where):
    x = np.array([4, 9, 1, 7, 8, 2])
    assert_same(ls.top_k(x, 3, sorted=False, device=where), ([9, 7, 8], [1, 3, 4]))
    expected = [[9, 7], [0, 0], [8, 0]], [[1, 3], [-1, -1], [4, -1]]
    assert_same(ls.top_k(x, 2, segments=[0, 4, 4, 5], device=where), expected)
    times = ls.top_k(np.array(["NaT", 5], "M8[s]"), 3, mode="smallest", segments=[0, 2], device=where).values
    assert_same(times, np.array([[5, "NaT", 0]], "M8[s]"))


@pytest.mark.parametrize("where", ["cpu", "sim"])
def test_a_scalar_is_searched_for_in_every_row(where):
    rows = np.sort(np.random.default_rng(6).integers(0, 9, (2, 3, 8)))
    for array in [rows, ls.asarray(rows, device=where)]:
        for needle in [4, 4.5, np.int8(4), np.array(2.5), 2**70]:
            assert_same(ls.searchsorted(array, needle, device=where), (rows < needle).sum(-1))
            assert_same(ls.searchsorted(array, needle, side="right", device=where), (rows <= needle).sum(-1))


X = np.arange(6.0)


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (lambda: ls.quantile(X, 1.5), ValueError, "1.5"),
        (lambda: ls.quantile(X, [0.5, np.nan]), ValueError, "nan"),
        (lambda: ls.quantile(X, "half"), TypeError, "half"),
        (lambda: ls.quantile(X, None), TypeError, "q is None"),
        (lambda: ls.quantile(X, 0.5, method="hazen"), ValueError, "hazen"),
        (lambda: ls.quantile(np.empty(0, int), 0.5, method="lower"), ValueError, "no element"),
        (lambda: ls.median(X, axis=1), ValueError, "axis"),
        (lambda: ls.median(X, axis=(0, -1)), ValueError, "twice"),
        (lambda: ls.median(X + 1j), TypeError, "complex"),
        (lambda: ls.median(X, segments=[0, 7]), ValueError, "out of range"),
        (lambda: ls.median(X, segments=([0, 3], [2])), ValueError, "ends"),
        (lambda: ls.median(X.reshape(2, 3), segments=[0, 2]), ValueError, "1-D"),
        (lambda: ls.partition(X, 6), ValueError, "kth is 6"),
        (lambda: ls.argpartition(X, [0, -7]), ValueError, "kth is -7"),
        (lambda: ls.partition(X, 1.0), TypeError, "integers"),
        (lambda: ls.partition(X, []), ValueError, "one or more"),
        (lambda: ls.partition(np.array(1), 0), ValueError, "axis"),
        (lambda: ls.merge(X, np.arange(3)), TypeError, "exactly"),
        (lambda: ls.merge(X, X.reshape(2, 3)), ValueError, r"\(2, 3\)"),
        (lambda: ls.merge(np.array(1), np.array(2)), ValueError, "axis"),
        (lambda: ls.sort(X, return_indices="yes"), TypeError, "yes"),
        (lambda: ls.sort(X, return_indices=True, out=X.copy()), TypeError, "two arrays"),
        (lambda: ls.top_k(X, -1, segments=[0, 6]), ValueError, "negative"),
    ],
)
def test_bad_arguments(call, error, words):
    with pytest.raises(error, match=words):
        call()


def test_bad_segments_on_a_device_are_reported():
    x, offsets = ls.asarray(X, device="sim"), ls.asarray([0, 5, 2, 99], device="sim")
    with pytest.raises(ValueError, match="segment"):
        np.asarray(ls.median(x, skip_nan=True, segments=offsets))


def test_quantiles_of_the_weather(data, back_end):
    weather, q = np.load(data / "weather.npy"), [0.05, 0.5, 0.95]
    there = ls.asarray(weather, device=back_end)
    assert_same(ls.quantile(there, q, axis=0, skip_nan=True), np.nanquantile(weather, q, axis=0))
    assert_same(ls.quantile(there, q, axis=0), np.quantile(weather, q, axis=0))


def test_the_three_largest_neighbours(data, back_end):
    neighbours, offsets = np.load(data / "graph_neighbours.npy"), np.load(data / "graph_offsets.npy")
    order = np.lexsort((-neighbours, np.repeat(np.arange(len(offsets) - 1), np.diff(offsets))))
    places = offsets[:-1, None] + np.arange(3)
    expected = np.where(places < offsets[1:, None], order[np.minimum(places, len(order) - 1)], -1)
    values, indices = ls.top_k(neighbours, 3, segments=offsets, device=back_end)
    assert_same(indices, expected)
    assert_same(values, np.where(expected < 0, 0, neighbours[expected]))
