"""`searchsorted`, against Python's own exact comparisons."""

import datetime
import itertools

import numpy as np
import pytest
from reference import KEY_TYPES, assert_same

import lanesort as ls


def exact_positions(haystack, needles, side, descending=False, nans="last"):
    def key(value):
        if value != value:
            return (-1 if nans == "largest" and descending else 1, 0)
        return (0, -value if descending else value)

    keys = [key(value) for value in haystack.tolist()]
    before = (lambda a, b: a < b) if side == "left" else (lambda a, b: a <= b)
    return np.array([sum(before(each, key(needle)) for each in keys) for needle in needles], np.int64)


def edges(dtype):
    """Values at and around the limits of every type, as far as this type has them."""
    integers = [
        sign * 2**bits + step for bits in [0, 7, 8, 11, 24, 31, 53, 63, 64] for sign in [1, -1] for step in [-1, 0, 1]
    ]
    dtype = np.dtype(dtype)
    if dtype.kind == "f":
        with np.errstate(over="ignore"):
            return np.array([*map(float, integers), 0.1, -0.5, 1e-60, 1e300, np.inf, -np.inf, np.nan]).astype(dtype)
    low, high = (0, 1) if dtype.kind == "b" else (np.iinfo(dtype).min, np.iinfo(dtype).max)
    return np.array([each for each in integers if low <= each <= high], dtype)


@pytest.mark.parametrize("dtype", KEY_TYPES)
def test_mixed_types_compare_by_value(dtype):
    for other, side, descending in itertools.product(KEY_TYPES, ["left", "right"], [False, True]):
        order = {"descending": descending, "nans": "largest" if side == "right" else "last"}
        haystack, needles = ls.sort(edges(dtype), **order), edges(other)
        expected = exact_positions(haystack, needles.tolist(), side, **order)
        assert_same(ls.searchsorted(haystack, needles, side=side, **order), expected)
        # Beside so many elements the needles are few, and are brought to the haystack's type.
        assert_same(ls.searchsorted(haystack.repeat(300), needles, side=side, **order), 300 * expected)


@pytest.mark.parametrize(("dtype", "other"), [("f4", "f8"), ("f8", "f2"), ("i8", "f8"), ("u8", "i8"), ("u1", "i4")])
def test_mixed_types_on_a_device(dtype, other):
    haystack, needles = ls.sort(edges(dtype)), edges(other)
    expected = exact_positions(haystack, needles.tolist(), "left")
    for x2 in [needles, ls.asarray(needles, device="sim")]:
        found = ls.searchsorted(ls.asarray(haystack, device="sim"), x2)
        assert found.device == "sim:nvidia"
        assert_same(found, expected)


def test_conversion_on_a_device_keeps_signs():
    haystack = np.array([-np.nan, -0.0, 0.0, np.nan])
    x1, x2 = (ls.asarray(each, device="sim") for each in [haystack, haystack.astype("f4")])
    assert_same(ls.searchsorted(x1, x2, nans="by_sign", signed_zeros=True), [0, 1, 2, 3])


def test_conversion_of_bfloat16_on_the_cpu_keeps_signs():
    bfloat16 = pytest.importorskip("ml_dtypes").bfloat16
    haystack = np.array([-np.nan, -0.0, 0.0, np.nan], "f4")
    needles = np.tile(haystack.astype(bfloat16), (3, 1001))[:, ::-3]
    expected = np.tile(np.arange(4), (3, 1001))[:, ::-3]
    assert_same(ls.searchsorted(haystack, needles, nans="by_sign", signed_zeros=True), expected)


@pytest.mark.parametrize("dtype", KEY_TYPES)
def test_python_numbers_are_not_narrowed(dtype):
    needles = [300, -1, 0.5, 2**53 + 1, 2**63, 2**63 - 1, 2**64 + 1, -(10**400), 10**400, float("nan"), True]
    needles += [0.1, -0.5, 1e300, 2**24 + 1, 127, 128, -128, -129, 255, 255.5, 256, -(2**63)]
    for side, descending in itertools.product(["left", "right"], [False, True]):
        options = {"side": side, "descending": descending}
        haystack = ls.sort(edges(dtype), descending=descending)
        expected = exact_positions(haystack, needles, **options)
        assert_same(ls.searchsorted(haystack, needles, **options), expected)
        assert_same(ls.searchsorted(haystack, needles[:6], **options), expected[:6])
        for needle, position in zip(needles, expected, strict=True):
            assert_same(ls.searchsorted(haystack, needle, **options), position)


def test_rows_and_out():
    rows, out = np.array([[1, 3, 5], [2, 4, 6]]), np.zeros((2, 2), "i4")
    assert_same(ls.searchsorted(rows, [[3, 6], [3, 6]]), [[1, 3], [1, 2]])
    assert ls.searchsorted(rows, [[3.5, 3.0], [-9.5, 6.5]], out=out) is out
    assert_same(out, np.array([[2, 1], [0, 3]], "i4"))


@pytest.mark.parametrize("where", ["cpu", "sim"])
def test_sorter(where):
    x = np.random.default_rng(3).integers(0, 30, 100)
    sorter, needles = np.argsort(x), np.arange(-1, 32)
    for given in [sorter, ls.asarray(sorter, device=where)]:
        found = ls.searchsorted(ls.asarray(x, device=where), needles, sorter=given)
        assert isinstance(found, ls.Array)
        assert_same(found, np.searchsorted(x, needles, sorter=sorter))
    for bad, error in [
        (sorter[1:], ValueError),
        (sorter + 1, ValueError),
        (sorter - 1, ValueError),
        (sorter // 2, ValueError),
        (x * 1.0, TypeError),
    ]:
        with pytest.raises(error, match="sorter"):
            ls.searchsorted(ls.asarray(x, device=where), needles, sorter=bad)


@pytest.mark.parametrize("length", [2047, 2048, 256**2, 256**2 + 1, 100_003])
def test_few_needles_with_a_sorter(length):
    x = np.random.default_rng(length).integers(0, length // 3, length)
    sorter = np.argsort(x)
    for side, needles in itertools.product(["left", "right"], [-1, 0, 7.5, x.max(), 10**9, x[:30].reshape(5, 6), []]):
        expected = np.searchsorted(x, needles, side, sorter)
        assert_same(ls.searchsorted(x, needles, side=side, sorter=sorter), expected)
        opposite = {"side": "left" if side == "right" else "right", "descending": True}
        assert_same(ls.searchsorted(x, needles, sorter=sorter[::-1].astype("u4"), **opposite), length - expected)
    out = np.zeros(1, "i4")
    assert ls.searchsorted(x, [99], sorter=sorter, out=out) is out
    assert out[0] == np.count_nonzero(x < 99)
    for bad in [sorter[1:], sorter + length, sorter - length, sorter * 0]:
        with pytest.raises(ValueError, match="sorter"):
            ls.searchsorted(x, 99, sorter=bad)


@pytest.mark.parametrize("missing", [0, 1, 9000, 20_000])
def test_few_needles_in_times(missing):
    x = np.arange(-5000, 15_000).astype("M8[s]")
    x[len(x) - missing :] = "NaT"
    for side, unit in itertools.product(["left", "right"], ["s", "ms", "m"]):
        needles = np.array([-(10**9), -7, 0, 2500, 10**9, "NaT"], f"M8[{unit}]")
        for some in [needles, needles[:-1], needles[-2::-2], *needles]:
            expected = np.searchsorted(x, some, side)
            assert_same(ls.searchsorted(x, some, side=side), expected)
            assert_same(ls.searchsorted(x.repeat(2)[::2], some, side=side, nans="largest"), expected)
            opposite = {"side": "left" if side == "right" else "right", "descending": True, "nans": "largest"}
            assert_same(ls.searchsorted(x[::-1], some, **opposite), len(x) - expected)


def test_times():
    days = np.array(["2020-01-01", "2020-01-03", "NaT"], "M8[D]")
    assert_same(ls.searchsorted(days, np.array(["2020-01-01T01", "NaT"], "M8[h]")), [1, 2])
    assert_same(ls.searchsorted(days, ["2020-01-01T01"]), [1])
    assert_same(ls.searchsorted(days, datetime.date(2020, 1, 3), side="right"), 2)
    with pytest.raises((ValueError, OverflowError)):
        ls.searchsorted(days.astype("M8[ns]"), np.datetime64("3000-01-01"))
    for x1, x2 in [(days, [1.5]), ([1, 2], days), ([1, 2], [1j]), ([1, 2], ["a"]), ([1, 2], None)]:
        with pytest.raises(TypeError, match="x2 holds"):
            ls.searchsorted(x1, x2)
