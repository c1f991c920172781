"""The `unique` family, `isin` and `reduce_by_key`, against plain loops over NumPy's stable sort."""

import hypothesis.extra.numpy as hnp
import hypothesis.strategies as st
import numpy as np
import pytest
from reference import KEY_TYPES, assert_same
from strategies import arrays, for_examples

import lanesort as ls

ALL_TYPES = (*KEY_TYPES, "c8", "c16", "M8[s]", "m8[ns]")
any_shapes = hnp.array_shapes(min_dims=0, max_dims=3, min_side=0, max_side=6)


def groups_of(x):
    """What `unique_all` gives."""
    flat = x.ravel()
    order = np.argsort(flat, kind="stable")
    heads = np.ones(x.size, bool)
    heads[1:] = flat[order][1:] != flat[order][:-1]
    inverse = np.empty(x.size, np.int64)
    inverse[order] = np.cumsum(heads) - 1
    return flat[order[heads]], order[heads], inverse.reshape(x.shape), np.diff(np.flatnonzero(heads), append=x.size)


def assert_all_same(actual, expected):
    for each, wanted in zip(actual, expected, strict=True):
        assert_same(each, wanted)


def test_the_unique_family(quick_device):
    def check(draw):
        x = draw(arrays(ALL_TYPES) | hnp.arrays("f4", ()))
        values, indices, inverse, counts = groups_of(x)
        assert_all_same(ls.unique_all(x, device=quick_device), (values, indices, inverse, counts))
        assert_all_same(ls.unique_inverse(x, device=quick_device), (values, inverse))
        assert_all_same(ls.unique_counts(x, device=quick_device), (values, counts))
        assert_same(ls.unique_values(x, device=quick_device), values)

    for_examples(quick_device, check)


def test_a_size_cuts_or_pads(quick_device):
    def check(draw):
        x, size = draw(arrays(ALL_TYPES)), draw(st.integers(0, 12))
        fill = draw(st.none() | st.just(np.ones((), x.dtype)[()]))
        values, indices, inverse, counts = groups_of(x)

        def padded(array, padding):
            return np.concatenate([array, np.full(size, padding, array.dtype)])[:size]

        least, first = (values[0], indices[0]) if x.size else (np.zeros((), x.dtype), 0)
        expected = padded(values, least if fill is None else fill), padded(indices, first), inverse, padded(counts, 0)
        assert_all_same(ls.unique_all(x, size=size, fill_value=fill, device=quick_device), expected)

    for_examples(quick_device, check)


@pytest.mark.parametrize("distinct", [3, 100_000, 10**9])
def test_a_long_inverse(distinct):
    x = np.random.default_rng(1).integers(0, distinct, 600_000)
    assert_all_same(ls.unique_all(x), np.unique_all(x))


@pytest.mark.parametrize(
    ("dtype", "length", "where"),
    [("?", 200, "cpu"), ("?", 200, "sim"), ("i1", 17_000, "sim"), ("u1", 17_000, "cpu"), ("i2", 2**22, "cpu")],
)
def test_a_type_with_few_values(dtype, length, where):
    random = np.random.default_rng(2)
    for low, high in [(-(2**15), 2**15), (3, 9), (0, 1)]:
        x = random.integers(low, high, length, "i2").astype(dtype)
        assert_all_same(ls.unique_counts(x, device=where), np.unique_counts(x))
        if length < 2**22:
            assert_all_same(ls.unique_all(x, device=where), np.unique_all(x))
    assert_all_same(ls.unique_counts(x, size=2, fill_value=1, device=where), (np.array([0, 1], dtype), [length, 0]))


@pytest.mark.parametrize("where", ["cpu", "sim"])
def test_a_nan_in_either_part_goes_last(where):
    x = np.array([complex(np.nan, np.nan), complex(np.nan, 0), complex(1, np.nan), 2, complex(1, np.nan), 2])
    assert_all_same(ls.unique_all(x, device=where), groups_of(x))


def test_results_have_the_standard_fields():
    assert ls.unique_all([1])._fields == np.unique_all([1])._fields
    assert ls.unique_counts([1])._fields == np.unique_counts([1])._fields
    assert ls.unique_inverse([1])._fields == np.unique_inverse([1])._fields
    assert_same(ls.unique_counts(np.array([2, 0, 1, 255], "u1").view(bool)).counts, [1, 3])


def test_isin_compares_with_every_member(quick_device):
    def check(draw):
        x = draw(arrays(ALL_TYPES))
        others = draw(hnp.arrays(x.dtype, any_shapes))
        members = np.concatenate([others.ravel(), x.ravel()[:: draw(st.integers(1, 9))]]) if x.size % 3 else others
        expected, invert = (x[..., None] == members.ravel()).any(-1), draw(st.booleans())
        assert_same(ls.isin(x, members, invert=invert, device=quick_device), expected ^ invert)

    for_examples(quick_device, check)


@pytest.mark.parametrize("dtype", ["i2", "u4", "i8", "f4", "f8"])
def test_isin_with_many_members(dtype):
    random = np.random.default_rng(7)
    for spread in [1000, 2**15] if dtype == "i2" else [1000, 2**20, 2**31]:
        pool = random.integers(0, spread, 60_000).astype(dtype)
        pool[::50] = np.nan if dtype[0] == "f" else np.iinfo(dtype).max if spread > 2**20 else 0
        x = random.choice(pool, 150_000)
        for count in [1, 3, 9, 200, 700, 30_000]:
            assert_same(ls.isin(x, pool[:count]), np.isin(x, pool[:count]))


@pytest.mark.parametrize("where", ["cpu", "sim:apple"])
def test_isin_compares_exact_values(where):
    big = 2**53
    for x1, x2, expected in [
        (np.array([big, big + 1]), np.array([float(big), 0.5, np.nan]), [True, False]),
        (np.array([float(big)]), [big + 1], [False]),
        (np.array([2**64 - 1, 1], "u8"), np.array([-1, 1]), [False, True]),
        (np.array([1, -1], "i1"), [255, 257, 2**80, -1.0], [False, True]),
        (np.array([0.5, 0.7], "f4"), [0.5, 0.7], [True, False]),
        (np.array([True, False]), {2, 0}, [False, True]),
        (np.array([1, 2]), [big + 1, 0.5, 2], [False, True]),
        (np.array([1, 2]), [None, 2], [False, True]),
        (np.array([1, 2]), np.array([1 + 1j, 2], "c8"), [False, True]),
        (np.array([1, 2j], "c8"), np.array([1, 2]), [True, False]),
        (np.array([60, 61, "NaT"], "M8[s]"), np.array([1, "NaT"], "M8[m]"), [True, False, False]),
        (np.array([1j, 0]), [None, 1j], [True, False]),
        (np.array([1, 2]), {2: 1}.keys(), [False, True]),
        (np.array([1, 2]), [], [False, False]),
        (np.array([1, 2]), 2, [False, True]),
        (2, np.array([1.0, 2.0]), True),
    ]:
        assert_same(ls.isin(x1, x2, device=where), expected)
    there = ls.asarray(np.array([1, 2], "i2"), device=where)
    assert_same(ls.isin(there, ls.asarray(np.array([2], "u1"), device=where)), [False, True])
    assert ls.isin(2, there).device == there.device


def test_reduce_by_key_matches_a_loop(quick_device):
    def check(draw):
        keys, op = draw(arrays()), draw(st.sampled_from(["sum", "min", "max"]))
        dtype = draw(st.sampled_from([*KEY_TYPES[:-1], "m8[s]", "c8" if op == "sum" else "M8[s]"]))
        values = draw(hnp.arrays("i1", keys.shape)).astype(dtype)  # No sum is rounded, but for float16's at the end.
        if values.dtype.kind in "fmM":
            values[draw(hnp.arrays("i1", keys.shape)) == 1] = np.nan if dtype[0] == "f" else "NaT"
        distinct, _, inverse, _ = groups_of(keys)
        reduce = getattr(np, op)
        wide = values.astype("f4") if dtype == "f2" else values
        expected = [reduce(wide[inverse == group]) for group in range(len(distinct))]
        expected = np.array(expected, reduce(np.zeros(1, dtype)).dtype)
        assert_all_same(ls.reduce_by_key(keys, values, op=op, device=quick_device), (distinct, expected))

    for_examples(quick_device, check)


def test_float_sums_by_key_have_the_same_bits(back_end):
    random = np.random.default_rng(8)
    keys, values = random.integers(0, 9, 3000, "i4"), random.random(3000, "f4")
    sums = ls.reduce_by_key(keys, values, device=back_end)[1]
    assert_same(sums, ls.reduce_by_key(keys, values)[1])
    np.testing.assert_allclose(sums, np.bincount(keys, values), 1e-6)


X = np.arange(6)


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (lambda: ls.unique_values(["a"]), TypeError, "text"),
        (lambda: ls.unique_values(X, size=-1), ValueError, "size is -1"),
        (lambda: ls.unique_values(X.astype("M8[s]"), size=1.5), TypeError, "size is 1.5"),
        (lambda: ls.unique_values(X, fill_value=0), ValueError, "size"),
        (lambda: ls.unique_values(X, size=9, fill_value=0.5), ValueError, "0.5"),
        (lambda: ls.unique_values(X, size=9, fill_value=[1, 2]), TypeError, "one number"),
        (lambda: ls.unique_all(np.ma.array(X)), TypeError, "masked"),
        (lambda: ls.isin(X, ["a"]), TypeError, "compared"),
        (lambda: ls.isin(["a"], X), TypeError, "text"),
        (lambda: ls.isin(X, X.astype("M8[s]")), TypeError, "compared"),
        (lambda: ls.isin(X, X, invert="no"), TypeError, "invert"),
        (lambda: ls.isin(X, ls.asarray(X, device="sim")), ValueError, "x2 is on sim"),
        (lambda: ls.reduce_by_key(X, X[1:]), ValueError, r"\(5,\)"),
        (lambda: ls.reduce_by_key(X, X, op="mean"), ValueError, "mean"),
        (lambda: ls.reduce_by_key(X, X + 1j, op="min"), TypeError, "sum"),
        (lambda: ls.reduce_by_key(X, X.astype("M8[s]")), TypeError, "dates"),
    ],
)
def test_bad_arguments(call, error, words):
    with pytest.raises(error, match=words):
        call()


@pytest.mark.parametrize("where", ["cpu", "sim:amd"])
def test_explain_lists_the_steps(where):
    huge = np.broadcast_to(np.float32(0), 10**9)
    calls = {"unique_all": (), "isin": (huge,), "reduce_by_key": (huge,), "merge": (huge,), "median": ()}
    for name, others in {**calls, "quantile": (0.1,), "argpartition": (3,), "cumulative_prod": ()}.items():
        text = ls.explain(name, huge, *others, device=where)
        assert f" on {where}\nalgorithm: " in text and "\nstep: " in text


def test_the_distinct_delays(data, back_end):
    delay = np.load(data / "flight_delay.npy")
    assert_all_same(ls.unique_counts(ls.asarray(delay, device=back_end)), np.unique_counts(delay))
