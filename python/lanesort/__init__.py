"""Sorts and scans arrays where they live: NumPy, PyTorch, CuPy or JAX, on any GPU or on the CPU.

A sort is stable, also when descending. NaNs go last in both directions, and -0.0 equals +0.0. Its result has the same
bits on every device. A result is a new C-contiguous array, of the input's library and on the input's device.
Columns of pandas, Polars and Arrow put their missing values last. An input is read exactly, or refused.

>>> import lanesort, numpy as np
>>> lanesort.sort(np.array([2.0, np.nan, -1.0]))
array([-1.,  2., nan])
"""

from __future__ import annotations

from collections import namedtuple

from lanesort import _core
from lanesort._core import Array
from lanesort._hooks import is_traced as _is_traced
from lanesort._hooks import show_to_dynamo as _show_to_dynamo
from lanesort._hooks import trace as _trace

__all__ = [
    "Array",
    "Sorted",
    "TopK",
    "UniqueAll",
    "UniqueCounts",
    "UniqueInverse",
    "argpartition",
    "argsort",
    "asarray",
    "cumulative_prod",
    "cumulative_sum",
    "devices",
    "empty",
    "explain",
    "isin",
    "lexsort",
    "median",
    "merge",
    "partition",
    "quantile",
    "reduce_by_key",
    "release_memory",
    "searchsorted",
    "set_threads",
    "sort",
    "sort_by_key",
    "take",
    "take_along_axis",
    "top_k",
    "unique_all",
    "unique_counts",
    "unique_inverse",
    "unique_values",
]
__version__: str = _core.version

TYPE_CHECKING = False  # Importing `typing` would double the time that importing lanesort takes.
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence
    from typing import Any, Literal, NamedTuple, SupportsIndex

    _Nans = Literal["last", "largest", "by_sign"]
    _Algorithm = Literal["auto", "bitonic", "merge", "radix"]
    _Method = Literal["linear", "lower", "higher", "nearest", "midpoint"]

    class TopK(NamedTuple):
        values: Any
        indices: Any

    class Sorted(NamedTuple):
        values: Any
        indices: Any

    class UniqueAll(NamedTuple):
        values: Any
        indices: Any
        inverse_indices: Any
        counts: Any

    class UniqueCounts(NamedTuple):
        values: Any
        counts: Any

    class UniqueInverse(NamedTuple):
        values: Any
        inverse_indices: Any
else:
    TopK = namedtuple("TopK", ["values", "indices"])
    Sorted = namedtuple("Sorted", ["values", "indices"])
    UniqueAll = namedtuple("UniqueAll", ["values", "indices", "inverse_indices", "counts"])
    UniqueCounts = namedtuple("UniqueCounts", ["values", "counts"])
    UniqueInverse = namedtuple("UniqueInverse", ["values", "inverse_indices"])


class _IsColumn(Exception):
    """Raised by the extension, before any work, for a column or a table. Calls on plain arrays then need no check."""


def _named(results: Any, has_indices: bool) -> Any:
    return Sorted(*results) if has_indices else results


def _on_columns(call: str, arguments: dict[str, Any]) -> Any:
    from lanesort._column_calls import CALLS

    return CALLS[call](**arguments)


def sort(
    x: Any,
    /,
    *,
    axis: SupportsIndex | None = -1,
    descending: bool = False,
    stable: bool = True,
    nans: _Nans = "last",
    signed_zeros: bool = False,
    segments: Any = None,
    out: Any = None,
    device: object = None,
    algorithm: _Algorithm = "auto",
    return_indices: bool = False,
    memory: int | str | None = None,
) -> Any:
    """Returns `x` sorted along an axis.

    Args:
        x: Bools, integers, floats (float16 and bfloat16 too), or NumPy's times, with any strides. Or a column of
            pandas, Polars or Arrow, which may also be categorical, have a time zone, or have missing values.
        axis: Each slice along it is sorted. None sorts the array flat.
        descending: Largest first. Equal keys still keep their input order.
        stable: If false, equal keys may come in any order.
        nans: "last" in both directions; "largest", as in PyTorch; or "by_sign", as in CUB. NaT goes where a NaN with
            its sign bit set would.
        signed_zeros: If true, -0.0 is below +0.0.
        segments: Ranges of a 1-D array that are sorted apart: an array of offsets, or a tuple `(begins, ends)`.
            An element in no segment stays where it is.
        out: The array to fill and return. `out=x` sorts in place.
        device: Where to do the work, if not where `x` is. The data is copied there and back.
        algorithm: A GPU algorithm. It never changes a stable result, and the CPU chooses for itself.
        return_indices: If true, the result is `(values, indices)`, with the positions that `argsort` gives. `out` is
            then a tuple of two arrays.
        memory: For a host array, the most memory that the call may use besides `x` and the result: bytes, or a size
            such as "2GiB". The rest goes through temporary files. With `numpy.memmap`s as `x` and `out`, the data may
            be larger than memory.

    >>> sort([[3, 1, 2], [0, 5, 4]], descending=True)
    array([[3, 2, 1],
           [5, 4, 0]])
    >>> sort([4, 3, 9, 2, 1], segments=[0, 2, 5])
    array([3, 4, 1, 2, 9])
    """
    if _is_traced(x, segments, out):
        return _named(_trace("sort", locals()), return_indices)
    try:
        if return_indices is not False and _core.flag(return_indices, "return_indices"):
            return tuple.__new__(
                Sorted,
                _core.sort_with_indices(
                    x, axis, descending, stable, nans, signed_zeros, segments, out, device, algorithm, memory
                ),
            )
        return _core.sort(x, axis, descending, stable, nans, signed_zeros, segments, out, device, algorithm, memory)
    except _IsColumn:
        pass
    return _on_columns("sort", locals())


def argsort(
    x: Any,
    /,
    *,
    axis: SupportsIndex | None = -1,
    descending: bool = False,
    stable: bool = True,
    nans: _Nans = "last",
    signed_zeros: bool = False,
    segments: Any = None,
    out: Any = None,
    device: object = None,
    algorithm: _Algorithm = "auto",
    index_dtype: Any = None,
    memory: int | str | None = None,
) -> Any:
    """Returns the positions along the axis that would sort `x`. The options are those of `sort`.

    `index_dtype` is a 32- or 64-bit integer type; by default that of `out`, or else the library's default integer type.
    With `segments`, positions count from the start of the whole array.

    >>> argsort([1, 2, 1, 2], descending=True)
    array([1, 3, 0, 2])
    """
    if _is_traced(x, segments, out):
        return _trace("argsort", locals())
    try:
        return _core.argsort(
            x, axis, descending, stable, nans, signed_zeros, segments, out, device, algorithm, index_dtype, memory
        )
    except _IsColumn:
        pass
    return _on_columns("argsort", locals())


def sort_by_key(
    keys: Any,
    values: Any,
    /,
    *,
    axis: SupportsIndex | None = -1,
    descending: bool = False,
    stable: bool = True,
    nans: _Nans = "last",
    signed_zeros: bool = False,
    segments: Any = None,
    out: tuple[Any, Any] | None = None,
    device: object = None,
    algorithm: _Algorithm = "auto",
) -> tuple[Any, Any]:
    """Returns `(keys, values)` in the order that sorts `keys`. The options are those of `sort`, but `memory`.

    `values` has the shape of `keys`, and may also hold complex numbers, or NumPy's records and fixed-width strings.
    It may be a column of any type. `out=(keys, values)` sorts in place.

    >>> sort_by_key([2, 0, 1], ["c", "a", "b"])
    (array([0, 1, 2]), array(['a', 'b', 'c'], dtype='<U1'))
    """
    if _is_traced(keys, values, segments, out):
        return _trace("sort_by_key", locals())  # type: ignore[no-any-return]
    try:
        return _core.sort_by_key(
            keys, values, axis, descending, stable, nans, signed_zeros, segments, out, device, algorithm
        )
    except _IsColumn:
        pass
    return _on_columns("sort_by_key", locals())  # type: ignore[no-any-return]


def top_k(
    x: Any,
    k: SupportsIndex,
    /,
    *,
    axis: SupportsIndex | None = -1,
    mode: Literal["largest", "smallest"] = "largest",
    stable: bool = True,
    nans: _Nans = "last",
    signed_zeros: bool = False,
    out: tuple[Any, Any] | None = None,
    device: object = None,
    algorithm: _Algorithm = "auto",
    index_dtype: Any = None,
    sorted: bool = True,
    segments: Any = None,
) -> TopK:
    """Returns the first `k` elements of each slice's stable sort, and their positions.

    `k` is from 0 to the length of the axis. Ties go to the earlier element, and NaNs are chosen last unless `nans` says
    otherwise. With `sorted=False` the same elements come in input order, which is faster. With `segments`, each has a
    row of `k` results, for any `k`, and a short segment's row ends in zeros with the index -1. The other options are as
    in `argsort`.

    >>> top_k([4, 9, 9, 1, 9], 2)
    TopK(values=array([9, 9]), indices=array([1, 2]))
    >>> top_k([4, 9, 7, 1], 2, segments=[0, 3, 4]).indices
    array([[ 1,  2],
           [ 3, -1]])
    """
    if _is_traced(x, out, segments):
        return TopK(*_trace("top_k", locals()))
    try:
        return tuple.__new__(
            TopK,
            _core.top_k(
                x, k, axis, mode, stable, nans, signed_zeros, out, device, algorithm, index_dtype, sorted, segments
            ),
        )
    except _IsColumn:
        pass
    return _on_columns("top_k", locals())  # type: ignore[no-any-return]


def lexsort(
    keys: Any,
    /,
    *,
    axis: SupportsIndex | None = -1,
    descending: bool | Sequence[bool] = False,
    stable: bool = True,
    nans: _Nans = "last",
    signed_zeros: bool = False,
    segments: Any = None,
    out: Any = None,
    device: object = None,
    algorithm: _Algorithm = "auto",
    index_dtype: Any = None,
) -> Any:
    """Returns the positions that sort by several columns, of which the last is the primary one, as in NumPy.

    `keys` is a list or tuple of arrays of one shape and any key types, or one array with a column in each row.
    `descending` is one bool, or one for each column. The other options are as in `argsort`.

    >>> lexsort(([5, 9, 2, 3], [1, 0, 1, 0]), descending=[False, True])
    array([2, 0, 3, 1])
    """
    if _is_traced(keys, segments, out):
        return _trace("lexsort", locals())
    try:
        return _core.lexsort(
            keys, axis, descending, stable, nans, signed_zeros, segments, out, device, algorithm, index_dtype
        )
    except _IsColumn:
        pass
    return _on_columns("lexsort", locals())


def searchsorted(
    x1: Any,
    x2: Any,
    /,
    *,
    side: Literal["left", "right"] = "left",
    sorter: Any = None,
    descending: bool = False,
    nans: _Nans = "last",
    signed_zeros: bool = False,
    out: Any = None,
    device: object = None,
    index_dtype: Any = None,
) -> Any:
    """Returns where each element of `x2` would go in the sorted `x1`, before its equals or, on the "right", after them.

    `descending`, `nans` and `signed_zeros` describe the order that `x1` is in, or that `sorter`, its argsort, puts it
    in. If `x1` has several dimensions, each row of `x2` is looked for in the same row of `x1`, and a scalar in every
    row. Different types are compared by their exact values, except that a Python number takes the float type of an `x1`
    from PyTorch, JAX or Polars, as it does in those libraries.

    >>> searchsorted([1, 2, 2, 3], [2, 2.5])
    array([1, 3])
    >>> searchsorted([2**53, 2**53 + 1], [float(2**53)], side="right")
    array([1])
    """
    if _is_traced(x1, x2, sorter, out):
        return _trace("searchsorted", locals())
    if sorter is None and not isinstance(x2, (list, tuple)):
        try:
            found = _core.searchsorted(x1, x2, x1, side, descending, nans, signed_zeros, out, device, index_dtype)
            if found is not None:
                return found
        except _IsColumn:
            pass
    from lanesort._search import Search

    return Search(x1, side, descending, nans, signed_zeros, out, device, index_dtype).run(x2, sorter)


def cumulative_sum(
    x: Any,
    /,
    *,
    axis: SupportsIndex | None = None,
    dtype: Any = None,
    include_initial: bool = False,
    segments: Any = None,
    out: Any = None,
    device: object = None,
    memory: int | str | None = None,
) -> Any:
    """Returns the running sums along an axis, which must be given unless `x` is 1-D.

    Terms are converted to `dtype` and added in it, or in float32 for float16 and bfloat16. By default it is the type of
    `out`, which must hold the terms exactly, or else that of `x` with bools and integers widened to the library's
    default width. Integers wrap. Float and complex sums have the same bits on every device. In a column, every sum from
    a missing term on is missing. `include_initial` puts a zero first. With `segments`, each starts a new sum. `out`,
    `device` and `memory` are as in `sort`.

    >>> cumulative_sum([1, 2, 3], include_initial=True)
    array([0, 1, 3, 6])
    """
    if _is_traced(x, segments, out):
        return _trace("cumulative_sum", locals())
    try:
        sums = _core.cumulative_sum(x, axis, dtype, include_initial, segments, out, device, memory)
        if sums is not None:
            return sums
    except _IsColumn:
        pass
    from lanesort._sums import sum_others

    return sum_others(x, axis, dtype, include_initial, segments, out, device, memory)


def cumulative_prod(
    x: Any,
    /,
    *,
    axis: SupportsIndex | None = None,
    dtype: Any = None,
    include_initial: bool = False,
    segments: Any = None,
    out: Any = None,
    device: object = None,
) -> Any:
    """Returns the running products along an axis. The types and the options are those of `cumulative_sum`.

    `include_initial` puts a one first. Float and complex products have the same bits on every device. A result
    overflows or underflows only if its own value does, whatever happened to the results before it.

    >>> cumulative_prod([2, 3, 4], include_initial=True)
    array([ 1,  2,  6, 24])
    """
    if _is_traced(x, segments, out):
        return _trace("cumulative_prod", locals())
    try:
        products = _core.cumulative_prod(x, axis, dtype, include_initial, segments, out, device)
        if products is not None:
            return products
    except _IsColumn:
        pass
    from lanesort._sums import multiply_others

    return multiply_others(x, axis, dtype, include_initial, segments, out, device)


def merge(x1: Any, x2: Any, /, *, descending: bool = False, return_indices: bool = False, device: object = None) -> Any:
    """Returns the elements of two sorted arrays in one sorted array. Of equal keys, those of `x1` come first.

    Both are sorted along their last axis, in the direction that `descending` says, and their other axes agree. Two
    types give one that holds both exactly. With `return_indices` the result is `(values, indices)`, where the indices
    are positions in `x1` followed by `x2`.

    >>> merge([1, 4], [1, 2], return_indices=True)
    Sorted(values=array([1, 1, 2, 4]), indices=array([0, 2, 3, 1]))
    """
    if _is_traced(x1, x2):
        return _named(_trace("merge", locals()), return_indices)
    try:
        if (merged := _core.merge(x1, x2, descending, return_indices, device)) is not None:
            return tuple.__new__(Sorted, merged) if return_indices else merged
    except _IsColumn:
        pass
    from lanesort._column_calls import merge

    return merge(x1, x2, descending, return_indices, device)


def partition(x: Any, kth: Any, /, *, axis: SupportsIndex | None = -1, device: object = None) -> Any:
    """Returns `x` with the element that a stable sort would put at `kth` there, and each other one on its side of it.

    `kth` is one position along the axis, or a sequence of them, and a negative one counts from the end. Each part keeps
    its input order, so the result is the same on every device. `axis=None` takes `x` flat.

    >>> partition([7, 1, 9, 0, 5, 8], 2)
    array([1, 0, 5, 7, 9, 8])
    """
    if _is_traced(x):
        return _trace("partition", locals())
    try:
        return _core.partition(x, kth, axis, device, False)
    except _IsColumn:
        pass
    from lanesort._selection import partition

    return partition(x, kth, axis, device, False)


def argpartition(x: Any, kth: Any, /, *, axis: SupportsIndex | None = -1, device: object = None) -> Any:
    """Returns the positions along the axis of the elements that `partition` gives.

    >>> argpartition([7, 1, 9, 0, 5, 8], 2)
    array([1, 3, 4, 0, 2, 5])
    """
    if _is_traced(x):
        return _trace("argpartition", locals())
    try:
        return _core.partition(x, kth, axis, device, True)
    except _IsColumn:
        pass
    from lanesort._selection import partition

    return partition(x, kth, axis, device, True)


def quantile(
    x: Any,
    q: Any,
    /,
    *,
    axis: SupportsIndex | Sequence[SupportsIndex] | None = None,
    method: _Method = "linear",
    skip_nan: bool = False,
    keepdims: bool = False,
    segments: Any = None,
    device: object = None,
) -> Any:
    """Returns the quantiles that `numpy.quantile` does, with the same type and bits, and without sorting.

    Args:
        x: Bools, integers, floats or times, or a column of them.
        q: A number from 0 to 1, or an array of them, whose axes come first in the result.
        axis: The axis or axes that are reduced. None is all of them.
        method: What lies between two elements: a "linear" interpolation, the "lower", "higher" or "nearest" element, or
            their "midpoint".
        skip_nan: If true, NaNs, NaTs and missing values are left out, as in `numpy.nanquantile`. Otherwise one of them
            makes the result one too. So does having no elements.
        keepdims: If true, the reduced axes stay, with a length of 1.
        segments: Ranges of a 1-D array, as in `sort`. Each has its own result.
        device: As in `sort`.

    >>> quantile([4, 1, 3, 2], [0.25, 1])
    array([1.75, 4.  ])
    >>> quantile([4, 1, 3, 2, 9], 0.5, method="lower", segments=[0, 2, 5])
    array([1, 3])
    """
    if _is_traced(x, q, segments):
        return _trace("quantile", locals())
    if q is ...:
        raise TypeError("q is Ellipsis, and must hold numbers from 0 to 1")
    return _quantile(x, q, axis, method, skip_nan, keepdims, segments, device)


def median(
    x: Any,
    /,
    *,
    axis: SupportsIndex | Sequence[SupportsIndex] | None = None,
    method: _Method = "linear",
    skip_nan: bool = False,
    keepdims: bool = False,
    segments: Any = None,
    device: object = None,
) -> Any:
    """Returns the median that `numpy.median` does: the middle element, or the mean of the middle two.

    The options are those of `quantile`. `method="lower"` gives the lower of the two, as PyTorch's `median` does.

    >>> median([[1, 9], [2, np.nan], [6, 4]], axis=0, skip_nan=True)
    array([2. , 6.5])
    """
    if _is_traced(x, segments):
        return _trace("median", locals())
    return _quantile(x, ..., axis, method, skip_nan, keepdims, segments, device)


def _quantile(*arguments: Any) -> Any:
    try:
        return _core.quantile(*arguments)
    except _IsColumn:
        pass
    from lanesort._selection import quantile

    return quantile(*arguments)


def unique_values(
    x: Any, /, *, size: SupportsIndex | None = None, fill_value: Any = None, device: object = None
) -> Any:
    """Returns the distinct elements of `x`, taken flat, in ascending order.

    Each NaN, NaT and missing value is distinct, and they come last. -0.0 equals +0.0, and whichever comes first in `x`
    stands for both. Complex numbers are ordered by their real parts, and then by their imaginary ones.

    The call waits for the device to learn the result's size, unless `size` gives it. The result is then cut short, or
    padded with `fill_value` or else with its least value, as in JAX.

    >>> unique_values([3, 1, 3, 2])
    array([1, 2, 3])
    >>> unique_values([3, 1, 3, 2], size=5, fill_value=-1)
    array([ 1,  2,  3, -1, -1])
    """
    if _is_traced(x, fill_value):
        return _trace("unique_values", locals())
    return _unique(x, "", size, fill_value, device)[0]


def unique_counts(
    x: Any, /, *, size: SupportsIndex | None = None, fill_value: Any = None, device: object = None
) -> UniqueCounts:
    """Returns the result of `unique_values`, and how often each value occurs. Padding has a count of zero.

    >>> unique_counts([3, 1, 3, 2])
    UniqueCounts(values=array([1, 2, 3]), counts=array([1, 1, 2]))
    """
    if _is_traced(x, fill_value):
        return UniqueCounts(*_trace("unique_counts", locals()))
    return tuple.__new__(UniqueCounts, _unique(x, "c", size, fill_value, device))


def unique_inverse(
    x: Any, /, *, size: SupportsIndex | None = None, fill_value: Any = None, device: object = None
) -> UniqueInverse:
    """Returns the result of `unique_values`, and in the shape of `x` the position of each element's value there.

    >>> unique_inverse([3, 1, 3, 2])
    UniqueInverse(values=array([1, 2, 3]), inverse_indices=array([2, 0, 2, 1]))
    """
    if _is_traced(x, fill_value):
        return UniqueInverse(*_trace("unique_inverse", locals()))
    return tuple.__new__(UniqueInverse, _unique(x, "v", size, fill_value, device))


def unique_all(
    x: Any, /, *, size: SupportsIndex | None = None, fill_value: Any = None, device: object = None
) -> UniqueAll:
    """Returns all that `unique_counts` and `unique_inverse` do, and where each value first occurs in the flat `x`.

    >>> unique_all([3, 1, 3, 2]).indices
    array([1, 3, 0])
    """
    if _is_traced(x, fill_value):
        return UniqueAll(*_trace("unique_all", locals()))
    return tuple.__new__(UniqueAll, _unique(x, "ivc", size, fill_value, device))


def _unique(*arguments: Any) -> Any:
    try:
        if (results := _core.unique(*arguments)) is not None:
            return results
    except _IsColumn:
        pass
    from lanesort._groups import unique

    return unique(*arguments)


def isin(x1: Any, x2: Any, /, *, invert: bool = False, device: object = None) -> Any:
    """Returns whether each element of `x1` equals any of `x2`, or with `invert`, none.

    Either may be a scalar, and `x2` may have any shape, or be a set. A NaN, a NaT or a missing value equals nothing.
    Different types are compared by their exact values, as in `searchsorted`.

    >>> isin([[0, 1], [2, 3]], [3.0, 0.5, 1.0])
    array([[False,  True],
           [False,  True]])
    """
    if _is_traced(x1, x2):
        return _trace("isin", locals())
    try:
        if (found := _core.isin(x1, x2, None, invert, device)) is not None:
            return found
    except (_IsColumn, TypeError):  # Python takes more kinds of `x2`, and raises again for the rest.
        pass
    from lanesort._groups import isin

    return isin(x1, x2, invert, device)


def reduce_by_key(
    keys: Any, values: Any, /, *, op: Literal["sum", "min", "max"] = "sum", device: object = None
) -> tuple[Any, Any]:
    """Returns `(keys, results)`: the result of `unique_values(keys)`, and the sum, least or greatest value of each.

    The keys may be in any order, and `values` has their shape. Sums have the type that `cumulative_sum` gives, and the
    same bits on every device. A NaN, a NaT or a missing value among a key's values makes its result one too. The call
    waits for the device.

    >>> reduce_by_key([2, 1, 2], [10, 20, 30])
    (array([1, 2]), array([20, 40]))
    """
    if _is_traced(keys, values):
        return _trace("reduce_by_key", locals())  # type: ignore[no-any-return]
    try:
        if (reduced := _core.reduce_by_key(keys, values, op, device)) is not None:
            return reduced  # type: ignore[no-any-return]
    except _IsColumn:
        pass
    from lanesort._groups import reduce_by_key

    return reduce_by_key(keys, values, op, device)


def take(x: Any, indices: Any, /, *, axis: SupportsIndex | None = None, device: object = None) -> Any:
    """Returns the elements of `x` at `indices` along an axis, which must be given unless `x` is 1-D.

    `x` may hold whatever the values of `sort_by_key` may. `indices` holds integers, and a negative one counts from the
    end. Its shape takes the place of the axis. An index that is out of range raises `ValueError`: if `x` stays on a
    GPU, from the next read-back or call there.

    >>> take([[1, 2], [3, 4], [5, 6]], [2, -3], axis=0)
    array([[5, 6],
           [1, 2]])
    """
    if _is_traced(x, indices):
        return _trace("take", locals())
    try:
        return _core.take(x, indices, axis, device)
    except _IsColumn:
        pass
    return _on_columns("take", locals())


def take_along_axis(x: Any, indices: Any, /, *, axis: SupportsIndex | None = -1, device: object = None) -> Any:
    """Returns each slice's elements at its own `indices`, such as those of `argsort`. Otherwise it is as `take`.

    `indices` has as many dimensions as `x`, and the two broadcast apart from the axis. `axis=None` takes `x` flat.

    >>> take_along_axis([[30, 10, 20], [5, 6, 4]], [[1], [2]])
    array([[10],
           [ 4]])
    """
    if _is_traced(x, indices):
        return _trace("take_along_axis", locals())
    try:
        return _core.take_along_axis(x, indices, axis, device)
    except _IsColumn:
        pass
    return _on_columns("take_along_axis", locals())


def asarray(x: Any, /, *, device: object = None) -> Array:
    """Returns a `lanesort.Array` with the elements of `x`, on `device` or else where `x` is.

    It is a copy, unless `x` is already such an array. Calls on it work on that device and leave their results there.

    >>> x = asarray([3, 1, 2], device="sim")
    >>> sort(x)
    lanesort.Array([1, 2, 3], dtype=int64, device='sim:nvidia')
    >>> np.asarray(sort(x))
    array([1, 2, 3])
    """
    try:
        return _core.asarray(x, device)
    except _IsColumn:
        pass
    return _on_columns("asarray", locals())  # type: ignore[no-any-return]


def empty(shape: SupportsIndex | Sequence[SupportsIndex], dtype: Any = None, *, device: object = None) -> Array:
    """Returns a `lanesort.Array` whose elements are not yet set, for use as `out`. By default: float64, on the CPU.

    >>> both = empty((2, 3), "int64", device="sim")
    >>> _ = sort(asarray([30, 10, 20], device="sim"), return_indices=True, out=(both[0], both[1]))
    >>> both.T.tolist()
    [[10, 1], [20, 2], [30, 0]]
    """
    return _core.empty(shape, dtype, device)


def devices() -> list[str]:
    """Returns the names of the devices that are present. It opens their drivers.

    >>> devices()[0]
    'cpu'
    """
    return _core.devices()


def set_threads(n: SupportsIndex, /) -> None:
    """Sets how many threads a call on the CPU may use. 0 goes back to `LANESORT_THREADS`, or else to all.

    >>> set_threads(0)
    """
    _core.set_threads(n)


def release_memory() -> None:
    """Frees the scratch memory that the CPU and every device keep between calls.

    >>> release_memory()
    """
    _core.release_memory()


_CALLS: tuple[Any, ...] = (
    sort,
    argsort,
    sort_by_key,
    top_k,
    lexsort,
    searchsorted,
    cumulative_sum,
    take,
    take_along_axis,
)
_CALLS += (cumulative_prod, merge, partition, argpartition, quantile, median, isin, reduce_by_key)
_CALLS += (unique_values, unique_counts, unique_inverse, unique_all)
for _call in _CALLS:
    _show_to_dynamo(_call)


def explain(op: str | Callable[..., Any], x: Any, /, *others: Any, **options: Any) -> str:
    """Returns what `op(x, *others, **options)` would do: its algorithm and why, its scratch memory and its launches.

    `op` is one of the calls, or its name. A second argument may also be given by its name, such as `k=`.

    >>> print(explain("top_k", np.zeros(1000), k=5, device="sim:amd"))  # doctest: +ELLIPSIS
    top_k on sim:amd
    algorithm: ...
    """
    call: Any = next((each for each in _CALLS if op is each or (isinstance(op, str) and op == each.__name__)), None)
    if call is None:
        raise ValueError(f"op is {op!r}, and must be one of {', '.join(each.__name__ for each in _CALLS)}")
    positional = call.__code__.co_varnames[1 : call.__code__.co_argcount]
    others = (*others, *(options.pop(name) for name in positional if name in options))
    try:
        call(x, *others, device=_core.Explaining(options.pop("device", None)), **options)
    except _core.Explained as explained:
        return str(explained)
    raise AssertionError("the call ran")
