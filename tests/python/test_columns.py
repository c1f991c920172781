"""Columns of pandas, Polars and Arrow, against Python's own sort of their elements."""

import datetime as dt
import decimal
import random
import subprocess
import sys
import textwrap
import zoneinfo

import numpy as np
import pytest
from reference import assert_same

import lanesort as ls

pd, pl, pa = (pytest.importorskip(name) for name in ["pandas", "polars", "pyarrow"])

B = 2**53
PARIS = zoneinfo.ZoneInfo("Europe/Paris")

# The distinct values of each kind, in their order.
INTEGERS = [-(2**63), -1, 0, B, B + 1, 2**63 - 1]
UNSIGNED = [0, 7, 2**63, 2**63 + 1, 2**64 - 1]
FLOATS = [-np.inf, -1.5, 0.0, 2.25, np.inf]
BOOLS = [False, True]
NAIVE = [dt.datetime(1960, 1, 1), dt.datetime(2024, 3, 1), dt.datetime(2024, 3, 1, 0, 0, 0, 1)]
# The clocks go back between the first two, so their local times are in the other order.
ZONED = [dt.datetime(2024, 10, 27, 0, 45, tzinfo=dt.UTC) + dt.timedelta(minutes=30 * step) for step in range(3)]
DATES = [dt.date(1900, 1, 1), dt.date(2024, 2, 29), dt.date(2999, 1, 1)]
DURATIONS = [dt.timedelta(days=-1), dt.timedelta(0), dt.timedelta(microseconds=1)]
CLOCK = [dt.time(0), dt.time(9, 30), dt.time(23, 59, 59, 999999)]
MONTHS = list(pd.period_range("2023-11", periods=3, freq="M"))
GRADES = [10, 1, 4]
SIZES = ["small", "medium", "large"]
WORDS = ["Zulu", "alpha", "bravo", "école"]


def pandas(dtype):
    return lambda values: pd.Series(values, index=range(len(values), 0, -1), dtype=dtype)


def polars(dtype):
    return lambda values: pl.concat([pl.Series("x", part, dtype) for part in [values[:3], values[3:]]], rechunk=False)


def arrow(dtype):
    return lambda values: pa.array([None, *values], dtype)[1:]


def chunked(dtype):
    return lambda values: pa.chunked_array([values[:3], [], values[3:]], dtype)


def ordered_dictionary(values):
    codes = pa.array([None if each is None else SIZES.index(each) for each in values], pa.int8())
    return pa.DictionaryArray.from_arrays(codes, SIZES, ordered=True)


def encoded_chunks(values):
    parts = [values[:3], values[3:]]
    return pa.chunked_array([pa.array(part, pa.string()).dictionary_encode("encode") for part in parts])


KINDS = {
    "pandas Int64": (INTEGERS, pandas("Int64")),
    "pandas UInt64": (UNSIGNED, lambda values: pd.array(values, "UInt64")),
    "pandas Float32": (FLOATS, pandas("Float32")),
    "pandas boolean": (BOOLS, pandas("boolean")),
    "pandas index": (INTEGERS, lambda values: pd.Index(pd.array(values, "Int64"))),
    "pandas zoned": (ZONED, pandas(pd.DatetimeTZDtype("us", PARIS))),
    "pandas period": (MONTHS, pandas("period[M]")),
    "pandas ordered": (GRADES, pandas(pd.CategoricalDtype(GRADES, ordered=True))),
    "pandas categorical": (SIZES, pandas(pd.CategoricalDtype(SIZES))),
    "pandas on Arrow": (INTEGERS, lambda values: pd.arrays.ArrowExtensionArray(pa.array(values, pa.int64()))),
    "pandas on Arrow, dates": (DATES, pandas(pd.ArrowDtype(pa.date32()))),
    "polars Int64": (INTEGERS, polars(pl.Int64)),
    "polars UInt64": (UNSIGNED, polars(pl.UInt64)),
    "polars Float32": (FLOATS, polars(pl.Float32)),
    "polars Boolean": (BOOLS, polars(pl.Boolean)),
    "polars naive": (NAIVE, polars(pl.Datetime("ns"))),
    "polars zoned": (ZONED, lambda values: polars(pl.Datetime("ms", "UTC"))(values).dt.convert_time_zone(PARIS.key)),
    "polars Date": (DATES, polars(pl.Date)),
    "polars Duration": (DURATIONS, polars(pl.Duration("us"))),
    "polars Time": (CLOCK, polars(pl.Time)),
    "polars Enum": (SIZES, polars(pl.Enum(SIZES))),
    "polars Categorical": (WORDS, polars(pl.Categorical)),
    "arrow int64": (INTEGERS, arrow(pa.int64())),
    "arrow uint64": (UNSIGNED, chunked(pa.uint64())),
    "arrow float16": (FLOATS, lambda values: arrow(pa.float32())(values).cast(pa.float16())),
    "arrow float64": (FLOATS, chunked(pa.float64())),
    "arrow bool": (BOOLS, arrow(pa.bool_())),
    "arrow naive": (NAIVE, arrow(pa.timestamp("us"))),
    "arrow zoned": (ZONED, chunked(pa.timestamp("s", PARIS.key))),
    "arrow date32": (DATES, arrow(pa.date32())),
    "arrow date64": (DATES, arrow(pa.date64())),
    "arrow duration": (DURATIONS, chunked(pa.duration("us"))),
    "arrow time": (CLOCK, arrow(pa.time64("us"))),
    "arrow time in seconds": (CLOCK[:2], arrow(pa.time32("s"))),
    "arrow time in nanoseconds": (CLOCK, chunked(pa.time64("ns"))),
    "arrow chunks with encoded nulls": (WORDS, encoded_chunks),
    "pandas chunks with encoded nulls": (WORDS, lambda values: pd.arrays.ArrowExtensionArray(encoded_chunks(values))),
    "arrow ordered": (SIZES, ordered_dictionary),
    "arrow encoded numbers": (INTEGERS, lambda values: arrow(pa.int64())(values).dictionary_encode("encode")),
    "arrow encoded text": (WORDS, lambda values: arrow(pa.string())(values).dictionary_encode("encode")),
    "arrow chunks of text": (WORDS, chunked(pa.dictionary(pa.int8(), pa.string()))),
    "arrow from Polars": (SIZES, lambda values: polars(pl.Enum(SIZES))(values).to_arrow(compat_level=NEWEST)),
}
NEWEST = pl.CompatLevel.newest()
each_kind = pytest.mark.parametrize(("distinct", "make"), KINDS.values(), ids=KINDS)


def listed(column):
    for method in ["to_pylist", "to_list", "tolist"]:
        if hasattr(column, method):
            values = getattr(column, method)()
            break
    values = [None if pd.isna(each) else each for each in values]
    return [each.astimezone(dt.UTC) if getattr(each, "tzinfo", None) else each for each in values]


def assert_column(result, like, values):
    assert type(result) is type(like.array if isinstance(like, (pd.Series, pd.Index)) else like)
    assert getattr(result, "dtype", None) == getattr(like, "dtype", None)
    assert getattr(result, "type", None) == getattr(like, "type", None)
    assert listed(result) == values


def rank(distinct, value, descending=False):
    return len(distinct) if value is None else distinct.index(value) * (-1 if descending else 1)


def samples(distinct):
    generator = random.Random(1)
    mixed = generator.sample([*distinct, None] * 3, 3 * len(distinct) + 3)
    return [mixed, [each for each in mixed if each is not None], [None] * 4, []]


@each_kind
@pytest.mark.parametrize("descending", [False, True])
def test_sorts(distinct, make, descending):
    for values in samples(distinct):
        x, n = make(values), len(values)
        ranks = [rank(distinct, each, descending) for each in values]
        order = np.array(sorted(range(n), key=ranks.__getitem__), np.int64)
        in_order = [values[at] for at in order]

        found = ls.argsort(x, descending=descending)
        assert type(found) is np.ndarray
        assert_same(found, order)
        assert_column(ls.sort(x, descending=descending), x, in_order)

        keys, moved = ls.sort_by_key(x, np.arange(n), descending=descending)
        assert_column(keys, x, in_order)
        assert_same(moved, order)
        assert_column(ls.sort_by_key(np.array(ranks, int), x)[1], x, in_order)

        for k in {0, n // 2, n}:
            best = ls.top_k(x, k, mode="largest" if descending else "smallest", index_dtype="u4")
            assert_column(best.values, x, in_order[:k])
            assert_same(best.indices, order[:k].astype("u4"))

        other = np.arange(n) % 3
        directions = [False, descending]
        assert_same(ls.lexsort([other, x], descending=directions), np.lexsort((other, ranks)))
        assert_same(ls.lexsort([x, other], descending=directions[::-1]), np.lexsort((ranks, other)))
        halves = np.lexsort((ranks, np.arange(n) >= n // 2))
        assert_column(ls.sort(x, segments=[0, n // 2, n], descending=descending), x, [values[at] for at in halves])
        assert listed(x) == values


@each_kind
def test_groups(distinct, make):
    for values in samples(distinct):
        x, n = make(values), len(values)
        labels = [(rank(distinct, each), at if each is None else 0) for at, each in enumerate(values)]
        groups = sorted(set(labels))  # Each missing value stands alone.
        first, inverse = [labels.index(each) for each in groups], [groups.index(each) for each in labels]
        in_order, counts = [values[at] for at in first], [labels.count(each) for each in groups]

        found = ls.unique_all(x)
        assert_column(found.values, x, in_order)
        assert [each.tolist() for each in found[1:]] == [first, inverse, counts]
        assert_column(ls.unique_values(x, size=min(n, 2)), x, (in_order * 2)[: min(n, 2)])
        keys, sums = ls.reduce_by_key(x, np.ones(n, int))
        assert_column(keys, x, in_order)
        assert sums.tolist() == counts
        for members in [make([distinct[-1], None]), [distinct[-1], None]]:
            assert ls.isin(x, members, invert=True).tolist() == [each != distinct[-1] for each in values]


@each_kind
def test_partitions_and_merges(distinct, make):
    for values in samples(distinct)[:3]:
        x, n = make(values), len(values)
        ranks = np.array([rank(distinct, each) for each in values])
        order = ls.argpartition(ranks, n // 2)
        assert_same(ls.argpartition(x, n // 2), order)
        assert_column(ls.partition(x, n // 2), x, [values[at] for at in order])

        ordered, order = ls.sort(x, return_indices=True)
        assert_same(order, np.argsort(ranks, kind="stable"))
        merged, order = ls.merge(ordered, ordered, return_indices=True)
        assert_same(order, np.argsort(np.tile(np.sort(ranks), 2), kind="stable"))
        assert listed(merged) == listed(ls.merge(ordered, ordered)) == [(listed(ordered) * 2)[at] for at in order]
        assert_same(ls.top_k(x, n - 1, sorted=False).indices, np.sort(ls.top_k(x, n - 1).indices))


@each_kind
def test_quantiles_and_extremes(distinct, make):
    values = [distinct[-1], None, distinct[1], distinct[-1]]
    x = make(values)
    if distinct in (GRADES, SIZES, WORDS):
        with pytest.raises(TypeError, match="categories"):
            ls.median(x)
        return
    assert listed(ls.quantile(x, [0.0, 1.0], method="lower", skip_nan=True)) == [distinct[1], distinct[-1]]
    assert listed(ls.median(x, method="higher", segments=[0, 1, 3, 3, 4])) == [distinct[-1], None, None, distinct[-1]]
    assert listed(ls.reduce_by_key([0, 1, 0, 1], x, op="min")[1]) == [distinct[1], None]


@pytest.mark.parametrize("make", [pandas("Int32"), polars(pl.Int32), chunked(pa.int32())])
def test_arithmetic_with_missing_values(make):
    x = make([4, 1, None, 2, 8])
    assert ls.median(x, skip_nan=True) == 3.0 and pd.isna(ls.median(x)) and pd.isna(ls.median(x[:0]))
    assert listed(ls.quantile(x, [0.25], skip_nan=True)) == [1.75]
    assert_same(ls.quantile(x, [0.5], segments=[0, 2, 5]), [[2.5, np.nan]])
    assert listed(ls.cumulative_prod(x, segments=[0, 4, 5])) == [4, 4, None, None, 8]
    assert listed(ls.reduce_by_key([1, 1, 0, 0, 1], x)[1]) == [None, 13]
    assert_same(ls.isin(np.array([2, 0]), x), [True, False])
    assert_same(ls.isin([2, 0], [pd.NA, 2]), [True, False])
    assert listed(ls.median(x, axis=())) == [4, 1, None, 2, 8]


def test_a_numpy_time_is_found_among_categories():
    for unit in ["m8", "M8"]:
        times = np.array([1, 1000, 2500], f"{unit}[ns]")
        x = pd.Categorical(times, ordered=True)
        assert_same(ls.searchsorted(x, times), [0, 1, 2])
        assert ls.searchsorted(x, times[1]) == ls.searchsorted(x, times[1].astype(f"{unit}[us]")) == 1


@each_kind
@pytest.mark.parametrize(("side", "descending"), [("left", False), ("right", False), ("left", True)])
def test_searches(distinct, make, side, descending):
    options = {"side": side, "descending": descending}
    needles = [*distinct, None]
    for values in samples(distinct)[:2]:
        ranks = sorted(rank(distinct, each, descending) for each in values)
        expected = np.searchsorted(ranks, [rank(distinct, each, descending) for each in needles], side)
        x = make(values)
        haystack = ls.sort(x, descending=descending)
        for x2 in [needles, make(needles), list(make(needles))]:
            assert_same(ls.searchsorted(haystack, x2, **options), expected)
        for at in [1, -1]:
            assert_same(ls.searchsorted(haystack, needles[at], **options), expected[at])
        assert_same(ls.searchsorted(haystack, [], **options), expected[:0])
        assert_same(ls.searchsorted(x, needles, sorter=ls.argsort(x, descending=descending), **options), expected)


def test_the_reported_inputs():
    x = pd.Series([B + 1, None, B], dtype="Int64")
    assert_same(ls.argsort(x), [2, 0, 1])
    assert ls.sort(x).tolist() == [B, B + 1, pd.NA]
    assert_same(ls.argsort(pd.Categorical([1, 10, 4], [10, 1, 4], ordered=True)), [1, 0, 2])
    floats = pa.array([3.0, None, 1.0])
    assert floats.take(ls.argsort(floats)).to_pylist() == [1.0, 3.0, None]
    assert_same(ls.argsort(pd.Series(pd.to_datetime(["2024-03-03", "2024-03-01", "2024-03-02"], utc=True))), [1, 2, 0])


def test_a_sorted_pandas_column_is_assigned_by_position():
    frame = pd.DataFrame({"a": pd.array([3, None, 1], "Int64"), "b": [3.0, np.nan, 1.0]}, index=[2, 0, 1])
    for name in frame:
        frame[name] = ls.sort(frame[name])
        assert listed(frame[name]) == [1, 3, None]
    for plain in [frame["b"], frame["b"].array, pd.Index(frame["b"]), frame["b"].astype("Sparse")]:
        assert type(ls.sort(plain)) is np.ndarray
        assert_same(ls.sort(plain), [1, 3, np.nan])


@pytest.mark.parametrize("make", [arrow(pa.float64()), polars(pl.Float64)], ids=["arrow", "polars"])
@pytest.mark.parametrize("where", [None, "sim"])
def test_nulls_follow_nans(make, where):
    x = make([None, np.nan, 1.0, None, -0.0, 0.0])
    assert_same(ls.argsort(x, device=where), [4, 5, 2, 1, 0, 3])
    assert_same(ls.argsort(x, descending=True, device=where), [2, 4, 5, 1, 0, 3])
    assert_same(ls.argsort(x, descending=True, nans="largest", signed_zeros=True, device=where), [1, 2, 5, 4, 0, 3])
    result = pa.array(ls.sort(x, device=where))
    assert result.is_null().to_pylist() == [False] * 4 + [True] * 2
    assert_same(result[:4].to_numpy(), [-0.0, 0.0, 1.0, np.nan])
    assert " on sim:amd" in ls.explain("sort", x, device="sim:amd")


def test_what_lies_under_a_null_does_not_order_it():
    x = pa.array(np.array([9, 5, 7, 1]), mask=np.array([True, False, True, True]))
    assert_same(ls.argsort(x), [1, 0, 2, 3])
    assert_same(ls.lexsort([[2, 0, 1, 3], x]), [1, 2, 0, 3])


def test_a_column_of_nulls():
    for x in [pa.nulls(2), pl.Series([None, None])]:
        assert_same(ls.argsort(x), [0, 1])
        assert_column(ls.sort(x), x, [None, None])
        assert_column(ls.sort(x[:0]), x, [])
    assert_column(ls.sort(pa.chunked_array([], pa.int8())), pa.chunked_array([], pa.int8()), [])


def test_the_least_time_is_not_missing():
    x = pa.array([0, -(2**63)], pa.timestamp("ns"))
    assert ls.sort(x).cast(pa.int64()).to_pylist() == [-(2**63), 0]
    with pytest.raises(ValueError, match="NaT"):
        ls.searchsorted(ls.sort(x), x)


def test_needles_of_another_library_and_type():
    needles = [B + 1, None, B]
    for x2 in [pd.Series(needles, dtype="Int64"), pl.Series(needles), pa.array(needles), pd.Categorical(needles[::2])]:
        expected = [1, 2, 0] if len(x2) == 3 else [1, 0]
        for x1 in [
            [B, B + 1],
            np.array([B, B + 2], "f8"),
            pa.array([B, B + 1, None]),
            ls.asarray([B, B + 1], device="sim"),
        ]:
            assert_same(ls.searchsorted(x1, x2), expected)
            if not isinstance(x1, ls.Array):
                out = np.zeros(len(x2), "i4")
                assert ls.searchsorted(x1, x2, out=out) is out and out.tolist() == expected
    x = pa.array([B, B + 1, None])
    assert [ls.searchsorted(x, each).tolist() for each in [*x, pd.NA]] == [0, 1, 2, 2]
    days = np.array(["2020-01-01", "2020-01-03", "NaT"], "M8[D]")
    assert_same(ls.searchsorted(days, pl.Series([dt.datetime(2020, 1, 1, 1), None])), [1, 2])
    utc = pd.Series(pd.to_datetime([0, 1, 2], utc=True))
    assert_same(ls.searchsorted(utc, pd.Timestamp(1, tz="Asia/Tokyo")), 1)
    assert_same(ls.searchsorted(utc, pa.array([2], pa.timestamp("ns", "Asia/Tokyo"))), [2])


def test_a_python_needle_is_as_wide_as_the_library_makes_it():
    for x in [pl.Series([0.1, 0.7, 0.9], dtype=pl.Float32), pd.array([0.1, 0.7, 0.9], "Float32")]:
        own = x.search_sorted(0.7, "left") if isinstance(x, pl.Series) else x.searchsorted(0.7)
        assert ls.searchsorted(x, 0.7) == ls.searchsorted(x, [0.7, None])[0] == own
        assert ls.searchsorted(x, np.float64(0.7)) == 2


def test_needles_that_are_objects():
    assert_same(ls.searchsorted(pl.Series([False, True]), [np.True_, None]), [1, 2])
    assert_same(ls.searchsorted(pd.Categorical(["1", 2, None], ["1", 2]), [2, "1", np.nan]), [1, 0, 2])
    assert_same(ls.searchsorted(pl.Series(CLOCK), pa.array(CLOCK[:2], pa.time32("s"))), [0, 1])
    with_nan = pa.DictionaryArray.from_arrays([0, 1, 2], [1.0, np.nan, 0.0], ordered=True)
    assert_same(ls.searchsorted(with_nan, [np.nan, None]), [1, 3])
    never = dt.datetime.max.replace(tzinfo=dt.timezone(dt.timedelta(hours=-5)))
    assert_same(ls.searchsorted(pl.Series(ZONED), never), 3)


@pytest.mark.parametrize("nans", ["largest", "by_sign"])
@pytest.mark.parametrize("descending", [False, True])
def test_missing_times_stay_last_in_a_plain_array(nans, descending):
    x, options = pl.Series("x", [None, DATES[1]]), {"nans": nans, "descending": descending}
    days, positions, expected = np.zeros(2, "M8[D]"), np.zeros(2, "i8"), [DATES[1], None]
    assert ls.sort(x, out=days, **options).tolist() == expected
    assert_same(ls.sort_by_key(x, [0, 1], out=(days, positions), **options)[1], [1, 0])
    mode = "largest" if descending else "smallest"
    assert_same(ls.top_k(x, 2, out=(days, positions), nans=nans, mode=mode).indices, [1, 0])
    assert_same(ls.argsort(x.to_frame(), axis=0, **options), [[1], [0]])


@pytest.mark.parametrize("make", [pandas("Int64"), polars(pl.Int64), arrow(pa.int64()), chunked(pa.int64())])
def test_sums(make):
    x = make([B, 1, None, 5, 7])
    assert_column(ls.cumulative_sum(x), x, [B, B + 1, None, None, None])
    assert_column(ls.cumulative_sum(x, segments=[0, 3, 5]), x, [B, B + 1, None, 5, 12])
    assert_column(ls.cumulative_sum(x, include_initial=True), x, [0, B, B + 1, None, None, None])
    assert listed(ls.cumulative_sum(make([1, 2]), dtype="f4")) == [1.0, 3.0]


def test_sums_of_bools_and_durations():
    assert ls.cumulative_sum(pa.array([True, False, True])).to_pylist() == [1, 1, 2]
    for x in [pl.Series([*DURATIONS, None]), pa.array([*DURATIONS, None])]:
        assert_column(ls.cumulative_sum(x), x, [DURATIONS[0], DURATIONS[0], DURATIONS[0] + DURATIONS[2], None])


def test_a_column_stands_for_a_plain_array_where_nothing_is_lost():
    x, out = np.array([3, 1, 2]), np.zeros(3, "i8")
    for make in [pandas("Int64"), pandas("int64"), polars(pl.Int64), arrow(pa.int64())]:
        assert_same(ls.sort(x, segments=make([0, 2])), [1, 3, 2])
        assert_same(ls.searchsorted(x, 2, sorter=make([1, 2, 0])), 1)
        assert_same(ls.asarray(make([3, 1, 2])), x)
        assert_same(ls.sort(make([3, 1, 2]), out=out), [1, 2, 3])
        assert_same(ls.sort([make([3, 1, 2])]), [[1, 2, 3]])
    assert_same(ls.argsort(pa.array([3, None, 1]), out=out), [2, 0, 1])
    assert_same(ls.sort_by_key(pa.array([3, None, 1]), ls.asarray(x))[1], [2, 3, 1])


def test_values_may_be_any_column():
    views = arrow(pa.string_view())
    assert ls.sort_by_key([0], views(["a"]))[1].type == pa.string_view()
    for make in [pd.Series, pandas(object), pl.Series, pa.array, views]:
        assert listed(ls.sort_by_key([2, 0, 1], make(["c", None, "b"]))[1]) == [None, "b", "c"]


@pytest.mark.parametrize("make", [pd.DataFrame, pl.DataFrame, pa.table, pa.record_batch])
def test_tables(make):
    table = make({"a": [2, 1, 1], "b": [0, 5, 4]})
    with pytest.raises(TypeError, match="sequence of columns"):
        ls.lexsort(table)
    assert_same(ls.lexsort((table["b"], table["a"])), [2, 1, 0])
    assert_same(ls.sort(table, axis=0), [[1, 0], [1, 4], [2, 5]])
    assert_same(ls.sort(make({"a": [2, 1], "b": [0.5, 5]})), [[0.5, 2], [1, 5]])
    ids = ls.sort(make({"a": np.array([2**63 + 1, 1], "u8"), "b": [5, 4]}))
    assert_same(ids, np.array([[5, 2**63 + 1], [1, 4]], "u8"))
    with pytest.raises(TypeError, match="rounds"):
        ls.argsort(make({"a": [B + 1, B], "b": [0.5, 5]}), axis=0)


NULLABLE = pd.Series([B + 1, None, B], dtype="Int64")
ORDERED = pd.Series(pd.Categorical(GRADES, GRADES, ordered=True))
UTC = pd.Series(ZONED)
NANOSECONDS = pa.DictionaryArray.from_arrays([0, 1], pa.array([1, 2], pa.time64("ns")), ordered=True)
SPARSE = pd.SparseDtype(int, np.nan)


@pytest.mark.parametrize(
    ("attempt", "error", "words"),
    [
        (lambda: ls.sort(pd.Series(WORDS, dtype="string")), TypeError, r"text.*astype\('category'\)"),
        (lambda: ls.sort(pd.Series(WORDS, dtype=pd.ArrowDtype(pa.string()))), TypeError, "text.*astype"),
        (lambda: ls.sort(pd.Series(WORDS, dtype=object)), TypeError, "text.*category"),
        (lambda: ls.sort(pl.Series(WORDS)), TypeError, r"text.*polars\.Categorical"),
        (lambda: ls.sort(pa.chunked_array([WORDS])), TypeError, "text.*dictionary_encode"),
        (lambda: ls.sort(pa.array([decimal.Decimal(1)])), TypeError, "decimal"),
        (lambda: ls.sort(pl.Series([decimal.Decimal(1)])), TypeError, "Decimal"),
        (lambda: ls.sort(pl.Series([1], dtype=pl.Int128)), TypeError, "Int128"),
        (lambda: ls.sort(pl.Series([[1]])), TypeError, "List"),
        (lambda: ls.sort(pd.interval_range(0, 2)), TypeError, "interval"),
        (lambda: ls.sort(pd.arrays.SparseArray(np.array([B + 1, np.nan], object), dtype=SPARSE)), TypeError, "Sparse"),
        (lambda: ls.sort(pd.DataFrame({"a": NULLABLE}), axis=0), TypeError, "missing values"),
        (lambda: ls.sort(pd.DataFrame({"a": ORDERED}), axis=0), TypeError, "categories"),
        (lambda: ls.sort([NULLABLE]), TypeError, "missing values"),
        (lambda: ls.sort(NULLABLE, out=np.zeros(3, "i8")), TypeError, "missing values"),
        (lambda: ls.sort(UTC, out=np.zeros(3, "M8[us]")), TypeError, "zone"),
        (lambda: ls.sort([1, 2, 3], out=NULLABLE), TypeError, "writable array"),
        (lambda: ls.sort([1, 2, 3], segments=pa.array([0, None])), TypeError, "missing values"),
        (lambda: ls.sort(NULLABLE, axis=1), ValueError, "axis"),
        (lambda: ls.asarray(ORDERED), TypeError, "categories"),
        (lambda: ls.top_k(NULLABLE, 4), ValueError, "k is 4"),
        (lambda: ls.sort_by_key([1, 2], NULLABLE), ValueError, "values has shape"),
        (lambda: ls.lexsort([NULLABLE], descending=[True, True]), ValueError, "descending has 2"),
        (lambda: ls.cumulative_sum(ORDERED), TypeError, "cannot be added"),
        (lambda: ls.cumulative_sum(pa.array(DATES)), TypeError, "cannot be added"),
        (lambda: ls.searchsorted(pl.Series([1, None]).sort(), 1), ValueError, "missing values last"),
        (lambda: ls.searchsorted(ORDERED, 5), ValueError, "not among the categories"),
        (lambda: ls.searchsorted(UTC, NAIVE), TypeError, "zone"),
        (lambda: ls.searchsorted(UTC, np.datetime64("2024")), TypeError, "zone"),
        (lambda: ls.searchsorted(UTC, pa.array(NAIVE)), TypeError, "zone"),
        (lambda: ls.searchsorted(UTC, "2024-01-01"), TypeError, "zone"),
        (lambda: ls.searchsorted(pd.Series(NAIVE), UTC), TypeError, "zone"),
        (lambda: ls.searchsorted(pd.Series(NAIVE), UTC[0]), TypeError, "zone"),
        (lambda: ls.searchsorted([1, 2], pa.array(DATES)), TypeError, "cannot be compared"),
        (lambda: ls.searchsorted(pa.array(DATES), pa.array(DURATIONS)), TypeError, "cannot be compared"),
        (lambda: ls.searchsorted(pd.array(MONTHS), pd.Period("2024", "Y")), TypeError, r"period\[M\]"),
        (lambda: ls.searchsorted(pd.array(MONTHS), "2024-01"), TypeError, r"period\[M\]"),
        (lambda: ls.searchsorted(pd.Series(NAIVE), MONTHS[0]), TypeError, "cannot be compared"),
        (lambda: ls.searchsorted(pd.Series(NAIVE, dtype="M8[s]"), "20240301"), ValueError, "for a year"),
        (lambda: ls.searchsorted(pd.Series(DURATIONS), 2), TypeError, "no unit"),
        (lambda: ls.searchsorted(pl.Series(DURATIONS), ["2", None]), TypeError, "no unit"),
        (lambda: ls.searchsorted(pl.Series(CLOCK), dt.time(9, tzinfo=dt.UTC)), TypeError, "zone"),
        (lambda: ls.searchsorted(pa.array(CLOCK), [CLOCK[0], 5]), TypeError, "cannot be compared"),
        (lambda: ls.searchsorted(pa.array(CLOCK), np.timedelta64(1, "s")), TypeError, "cannot be compared"),
        (lambda: ls.searchsorted(pa.array(CLOCK), pa.array(DURATIONS)), TypeError, "cannot be compared"),
        (lambda: ls.searchsorted(NULLABLE[::2], [np.timedelta64(2, "ns"), None]), TypeError, "other than integers"),
        (lambda: ls.searchsorted(NANOSECONDS, NANOSECONDS), TypeError, "equal as Python's objects"),
        (lambda: ls.cumulative_sum(pl.Series([1]), dtype="bfloat16"), TypeError, "bfloat16"),
    ],
)
def test_refusals(attempt, error, words):
    with pytest.raises(error, match=words):
        attempt()


def test_ordered_chunks_must_agree():
    chunks = [pa.DictionaryArray.from_arrays([0, 1], labels, ordered=True) for labels in [["a", "b"], ["b", "a"]]]
    with pytest.raises(TypeError, match="different ordered dictionaries"):
        ls.sort(pa.chunked_array(chunks))
    with pytest.raises(TypeError, match="different ordered dictionaries"):
        ls.sort_by_key([3, 2, 1, 0], pa.chunked_array(chunks))


def test_chunks_whose_dictionaries_outgrow_their_indices():
    codes = pa.array(range(100), pa.int8())
    x = pa.chunked_array([pa.DictionaryArray.from_arrays(codes, [f"{c}{i}" for i in range(100)]) for c in "ba"])
    assert ls.sort(x).to_pylist() == sorted(x.to_pylist())


def test_no_library_is_imported_that_the_caller_has_not():
    """pyarrow itself imports pandas for many of its conversions."""
    program = """
        import sys
        import lanesort as ls, numpy as np

        def use(x):
            ls.sort(x), ls.top_k(x, 1), ls.sort_by_key(x, x), ls.lexsort([x]), ls.searchsorted(ls.sort(x), x)
            return {"pandas", "polars", "pyarrow", "torch", "jax"} & set(sys.modules)

        assert use([1, 2]) == set()
        import polars as pl
        for value, dtype in [(True, pl.Boolean), ("a", pl.Categorical), (1, pl.Date)]:
            assert use(pl.Series([value, None], dtype=dtype)) == {"polars"}
        import pyarrow as pa
        x = pa.Array.from_buffers(pa.int64(), 2, [pa.py_buffer(b"\\1"), pa.py_buffer(np.arange(2))])
        for each in [x, x.cast(pa.bool_()), x.cast(pa.string()).dictionary_encode(), x.view(pa.timestamp("ns", "UTC"))]:
            assert use(each) == {"polars", "pyarrow"}
    """
    subprocess.run([sys.executable, "-B", "-c", textwrap.dedent(program)], check=True)
