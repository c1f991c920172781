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
    "TopK",
    "argsort",
    "asarray",
    "cumulative_sum",
    "devices",
    "explain",
    "lexsort",
    "release_memory",
    "searchsorted",
    "set_threads",
    "sort",
    "sort_by_key",
    "take",
    "take_along_axis",
    "top_k",
]
__version__: str = _core.version

TYPE_CHECKING = False  # Importing `typing` would double the time that importing lanesort takes.
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence
    from typing import Any, Literal, NamedTuple, SupportsIndex

    _Nans = Literal["last", "largest", "by_sign"]
    _Algorithm = Literal["auto", "bitonic", "merge", "radix"]

    class TopK(NamedTuple):
        values: Any
        indices: Any
else:
    TopK = namedtuple("TopK", ["values", "indices"])


class _IsColumn(Exception):
    """Raised by the extension, before any work, for a column or a table. Calls on plain arrays then need no check."""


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
        return _trace("sort", locals())
    try:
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
) -> TopK:
    """Returns the first `k` elements of each slice's stable sort, and their positions.

    `k` is from 0 to the length of the axis. Ties go to the earlier element, and NaNs are chosen last unless `nans` says
    otherwise. The other options are as in `argsort`.

    >>> top_k([4, 9, 9, 1, 9], 2)
    TopK(values=array([9, 9]), indices=array([1, 2]))
    """
    if _is_traced(x, out):
        return TopK(*_trace("top_k", locals()))
    try:
        return tuple.__new__(
            TopK, _core.top_k(x, k, axis, mode, stable, nans, signed_zeros, out, device, algorithm, index_dtype)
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
    in. If `x1` has several dimensions, each row of `x2` is looked for in the same row of `x1`. Different types are
    compared by their exact values, except that a Python number takes the float type of an `x1` from PyTorch, JAX or
    Polars, as it does in those libraries.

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
    default width. Integers wrap. Float sums have the same bits on every device. In a column, every sum from a missing
    term on is missing. `include_initial` puts a zero first. With `segments`, each starts a new sum. `out`, `device`
    and `memory` are as in `sort`.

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
    lanesort.Array(shape=(3,), dtype=int64, device='sim:nvidia')
    >>> np.asarray(sort(x))
    array([1, 2, 3])
    """
    try:
        return _core.asarray(x, device)
    except _IsColumn:
        pass
    return _on_columns("asarray", locals())  # type: ignore[no-any-return]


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


_CALLS = (sort, argsort, sort_by_key, top_k, lexsort, searchsorted, cumulative_sum, take, take_along_axis)
for _call in _CALLS:
    _show_to_dynamo(_call)


def explain(op: str | Callable[..., Any], x: Any, /, *others: Any, **options: Any) -> str:
    """Returns what `op(x, *others, **options)` would do: its algorithm and why, its scratch memory and its launches.

    `op` is one of the calls, or its name. A second argument may also be given as `k=`, `values=`, `x2=` or `indices=`.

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
