"""What the calls take and give, and what they refuse."""

import doctest

import numpy as np
import pytest
from reference import KEY_TYPES, assert_same

import lanesort as ls

X = np.array([3, 1, 2, 1])
CALLS = {
    "sort": ls.sort,
    "argsort": ls.argsort,
    "sort_by_key": lambda x, **options: ls.sort_by_key(x, x, **options)[1],
    "top_k": lambda x, **options: ls.top_k(x, 1, **options).values,
    "lexsort": lambda x, **options: ls.lexsort([x], **options),
    "searchsorted": lambda x, **options: ls.searchsorted(x, x, **options),
    "cumulative_sum": ls.cumulative_sum,
}
each_call = pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)


def unaligned(x):
    copy = np.zeros(x.nbytes + 1, "u1")[1:].view(x.dtype)
    copy[...] = x
    return copy


def test_docstring_examples():
    failed, attempted = doctest.testmod(ls, extraglobs={"np": np})
    assert (failed, attempted > 10) == (0, True)


@each_call
def test_results_are_fresh_contiguous_and_aligned(call):
    for size in [1, 5, 1000]:
        x = np.arange(size)
        result = call(x)
        assert type(result) is np.ndarray
        assert result.flags.c_contiguous and result.flags.writeable and result.ctypes.data % 64 == 0
        assert not np.shares_memory(result, x)
    assert ls.sort(np.zeros((3, 4), order="F")).flags.c_contiguous


@each_call
def test_other_host_objects(call):
    records = np.zeros(4, [("pad", "u1"), ("key", "i8")])
    records["key"] = X
    for x in [X.tolist(), tuple(X), memoryview(X), unaligned(X), records["key"], X.view(np.recarray), X.astype(">i8")]:
        result = call(x)
        assert type(result) is np.ndarray
        assert_same(result.astype("i8"), call(X))


def test_pandas_columns():
    pandas = pytest.importorskip("pandas")
    frame = pandas.DataFrame({"a": [2.0, None, 1.0], "t": pandas.to_datetime(["2021", None, "2020"])})
    for name in frame:
        assert_same(ls.sort(frame[name]), np.sort(frame[name]))
    assert_same(ls.searchsorted(np.array([1, 2], "M8[ns]"), pandas.Timestamp(2)), 1)
    assert_same(ls.searchsorted(np.array([0, 1], "m8[us]"), [pandas.Timedelta(1)]), [1])


def test_numpy_bfloat16():
    bfloat16 = pytest.importorskip("ml_dtypes").bfloat16
    x = np.array([3, np.nan, -1, 2], bfloat16)
    assert_same(ls.sort(x), x[[2, 3, 0, 1]])
    assert_same(ls.cumulative_sum(x[2:]), np.array([-1, 1], bfloat16))
    assert_same(ls.searchsorted(ls.sort(x), [2.001, 1.999, 2]), [2, 1, 1])
    assert_same(ls.searchsorted([0, 2, 4], x), [2, 3, 0, 1])


@pytest.mark.parametrize("dtype", [">i2", ">f8", ">M8[s]"])
def test_the_other_byte_order_is_kept(dtype):
    x = np.array([256, 1, -3]).astype(dtype)
    expected = np.sort(x)
    assert_same(ls.sort(x), expected)
    assert_same(ls.sort(x, out=np.zeros(3, dtype[1:])), expected.astype(dtype[1:]))
    assert ls.sort(x, out=x) is x
    assert_same(x, expected)


def test_nat_goes_last():
    x = np.array(["NaT", 5, -(2**63) + 1, 2**63 - 1], "m8[s]")
    assert_same(ls.sort(x), np.sort(x))
    assert_same(ls.sort(x, descending=True), x[[3, 1, 2, 0]])
    durations = np.array([1, 2, "NaT", 3], "m8[s]")
    assert_same(ls.cumulative_sum(durations), np.cumsum(durations))
    assert_same(ls.cumulative_sum(durations, out=np.zeros(4, "m8[s]")), np.cumsum(durations))
    with pytest.raises(TypeError, match="dates cannot be added"):
        ls.cumulative_sum(x.view("M8[s]"))


@pytest.mark.parametrize("where", ["cpu", "sim"])
@pytest.mark.parametrize("dtype", ["c16", "U3", "S5", "M8[D]", ">i4", "g", [("a", "u1"), ("b", ">f4")]], ids=str)
def test_values_of_any_plain_type(dtype, where):
    values = np.arange(8).astype(dtype)[::2]
    moved = ls.sort_by_key(X, values, device=where)[1]
    assert moved.dtype == values.dtype
    np.testing.assert_array_equal(moved, values[[1, 3, 2, 0]])


@pytest.mark.parametrize("dtype", KEY_TYPES)
def test_the_type_of_a_sum(dtype):
    assert_same(ls.cumulative_sum(X.astype(dtype)), np.cumulative_sum(X.astype(dtype)))


def test_no_dimensions():
    for name in ["sort", "argsort", "sort_by_key", "top_k", "lexsort", "searchsorted"]:
        with pytest.raises(ValueError, match="axis"):
            CALLS[name](np.array(7))
    assert_same(ls.sort(np.array(7), axis=None), [7])
    assert_same(ls.cumulative_sum(np.array(7), include_initial=True), [0, 7])


@pytest.mark.parametrize("where", [None, "sim"])
def test_out(where):
    x, values = X.copy(), np.arange(4.0)
    assert ls.sort(x, out=x, device=where) is x
    assert_same(x, [1, 1, 2, 3])
    assert ls.cumulative_sum(x, out=x, device=where) is x
    assert_same(x, [1, 2, 4, 7])

    x = X.copy()
    keys, moved = ls.sort_by_key(x, values, out=(x, values), device=where)
    assert keys is x and moved is values
    assert_same(values, [1.0, 3.0, 2.0, 0.0])

    spaced = np.zeros(8, "u4")
    ls.argsort(X, out=spaced[::-2], device=where)
    assert_same(spaced, np.array([0, 0, 0, 2, 0, 3, 0, 1], "u4"))
    assert_same(ls.sort(X, out=unaligned(X), device=where), [1, 1, 2, 3])
    square = X.reshape(2, 2).copy().T
    assert_same(ls.sort(square, axis=None, out=square, device=where), [[1, 1], [2, 3]])
    out = (np.zeros(2, "i8"), np.zeros(2, "i4"))
    assert ls.top_k(X, 2, out=out, device=where).indices is out[1]
    assert_same(out[1], np.array([0, 2], "i4"))
    assert ls.argsort(X, index_dtype=np.uint32, device=where).dtype == "u4"


def test_a_refused_call_changes_nothing():
    memory = np.arange(12, 0, -1)
    a, b, c = memory[:4], memory[4:8], memory[8:]
    for attempt in [
        lambda: ls.sort(a, out=memory[1:5]),
        lambda: ls.argsort(a, out=a),
        lambda: ls.sort_by_key(a, b, out=(b, a)),
        lambda: ls.sort_by_key(a, b, out=(c, memory[5:9])),
        lambda: ls.sort_by_key(X, b, out=(a, memory[5:9])),
        lambda: ls.sort_by_key(X, X, out=(a, a), device="sim"),
        lambda: ls.sort_by_key(X, X, out=(a, b), segments=[0, 5]),
        lambda: ls.cumulative_sum(memory[:3], out=a, include_initial=True),
    ]:
        with pytest.raises(ValueError, match=r"overlap|out of range"):
            attempt()
        assert_same(memory, np.arange(12, 0, -1))


@each_call
@pytest.mark.parametrize(
    ("x", "advice"),
    [
        (np.array(["a"]), "numpy.sort"),
        (np.array(["a"], "T"), "numpy.sort"),
        (np.array([1.0], "g"), "astype"),
        (np.array([{}]), "astype"),
        (np.zeros(1, [("a", "i4")]), "fields"),
        (np.ma.array([1, 2], mask=[0, 1]), "filled"),
        (None, "object"),
    ],
)
def test_other_types_are_refused_with_advice(call, x, advice):
    with pytest.raises(TypeError, match=advice):
        call(x)


def test_complex_numbers_are_no_keys():
    for call in [ls.sort, ls.argsort, ls.median]:
        with pytest.raises(TypeError, match="lexsort"):
            call(np.array([1j]))


@pytest.mark.parametrize(
    ("attempt", "error", "words"),
    [
        (lambda: ls.sort(X, 0), TypeError, "positional"),
        (lambda: ls.sort(X, axis=1), ValueError, "axis"),
        (lambda: ls.sort(X, axis=-(2**31)), ValueError, "axis"),
        (lambda: ls.sort(X, axis=2**70), ValueError, "axis"),
        (lambda: ls.sort(X, axis=0.0), TypeError, "axis is 0.0"),
        (lambda: ls.sort(X, descending="no"), TypeError, "descending is 'no'"),
        (lambda: ls.sort(X, nans="first"), ValueError, "nans is 'first'"),
        (lambda: ls.sort(X, algorithm=None), ValueError, "algorithm is None"),
        (lambda: ls.sort(X, device="abacus"), ValueError, "abacus"),
        (lambda: ls.sort(X, device="cuda:99"), NotImplementedError, "(?i)cuda"),
        (lambda: ls.sort(np.zeros((1,) * 9)), ValueError, "limit is 8"),
        (lambda: ls.sort(np.broadcast_to(X, (2**50, 4))), MemoryError, "allocate"),
        (lambda: ls.sort(X, out=np.broadcast_to(X, (4,))), TypeError, "read-only"),
        (lambda: ls.sort(X, out=[0] * 4), TypeError, "list"),
        (lambda: ls.sort(X, out=np.zeros(4)), TypeError, "out holds float64"),
        (lambda: ls.sort(X, out=np.zeros(4, "M8[s]")), TypeError, "out holds datetime64"),
        (lambda: ls.sort(X, out=X[:3].copy()), ValueError, r"out has shape \(3"),
        (lambda: ls.sort(X, segments=[0.0, 2.0]), TypeError, "segments holds float64"),
        (lambda: ls.sort(X.reshape(2, 2), segments=[0, 2]), ValueError, "1-D"),
        (lambda: ls.argsort(X, index_dtype="i2"), TypeError, "index_dtype is int16"),
        (lambda: ls.sort_by_key(X, X[:3]), ValueError, "values has shape"),
        (lambda: ls.sort_by_key(X, X.astype(object)), TypeError, "argsort"),
        (lambda: ls.sort_by_key(X, X, out=X.copy()), TypeError, "tuple"),
        (lambda: ls.top_k(X, 5), ValueError, "k is 5"),
        (lambda: ls.top_k(X, -1), ValueError, "k is -1"),
        (lambda: ls.top_k(X, 1, mode="max"), ValueError, "mode"),
        (lambda: ls.lexsort([]), ValueError, "no columns"),
        (lambda: ls.lexsort(X), ValueError, "sequence of columns"),
        (lambda: ls.lexsort([X, X[:3]]), ValueError, "shape"),
        (lambda: ls.lexsort([X, X], descending=[True]), ValueError, "descending has 1"),
        (lambda: ls.searchsorted(X, 0.5, side="middle"), ValueError, "side"),
        (lambda: ls.cumulative_sum(X.reshape(2, 2)), ValueError, "axis must be given"),
        (lambda: ls.cumulative_sum(X, dtype="M8[s]"), TypeError, "dtype is datetime64"),
        (lambda: ls.cumulative_sum(X, include_initial=True, segments=[0, 4]), ValueError, "together"),
        (lambda: ls.set_threads(-1), ValueError, "n is -1"),
        (lambda: ls.explain("shuffle", X), ValueError, "shuffle"),
    ],
)
def test_bad_arguments(attempt, error, words):
    with pytest.raises(error, match=words):
        attempt()


@pytest.mark.parametrize("where", ["cpu", "sim:amd"])
def test_explain_does_no_work(where):
    huge, out = np.broadcast_to(np.int32(1), (4, 2**26)), np.zeros(4, "i8")
    seconds = {"sort_by_key": {"values": huge}, "top_k": {"k": 3}, "searchsorted": {"x2": huge}}
    for name in CALLS:
        options = seconds.get(name, {"axis": 0})
        assert f" on {where}\nalgorithm: " in ls.explain(name, huge, device=where, **options)
    assert ls.explain(ls.sort, X, out=out, device=where)
    assert not out.any()
