"""The methods of `lanesort.Array` that are written in Python: indexing, printing and pickling."""

import operator
from collections.abc import Iterator
from typing import Any

import numpy as np
import numpy.typing as npt

from lanesort import _core
from lanesort._core import Array
from lanesort._libraries import as_array
from lanesort._search import facts

Host = npt.NDArray[Any]


def is_basic(item: Any) -> bool:
    return item is None or item is ... or type(item) in (int, slice)


def parse_index(item: Any) -> Any:
    """None, `...`, a slice, an int, or else an array of integers."""
    if is_basic(item):
        return item
    if not isinstance(item, (bool, np.bool)) and not hasattr(item, "__len__") and hasattr(item, "__index__"):
        return operator.index(item)
    array = as_array(item, "the index")
    dtype = facts(array, "the index").type or str(array.dtype)
    if dtype == "bool":
        raise TypeError("a lanesort.Array takes no boolean mask as an index; give it numpy.flatnonzero(mask)")
    if isinstance(item, (list, tuple, range)) and array.size == 0:  # NumPy gives an empty list a float type.
        return array.astype(np.int64)
    if not dtype.startswith(("int", "uint")):
        raise IndexError(f"an index holds {dtype}, and must be an integer, a slice, ..., None or an array of integers")
    return array


def check_index(index: int, axis: int, length: int) -> None:
    if not -length <= index < length:
        raise IndexError(f"index {index} is out of range for axis {axis}, whose size is {length}")


def check_host_indices(indices: Any, axis: int, length: int) -> None:
    """Those in device memory are checked there, by `take`."""
    if facts(indices, "the index").device == "cpu" and (host := _core.to_numpy(indices)).size:
        check_index(int(host.min()), axis, length)
        check_index(int(host.max()), axis, length)


def getitem(x: Array, key: Any) -> Array:
    items = [parse_index(item) for item in (key if isinstance(key, tuple) else [key])]
    shape = x.shape
    ellipses = sum(item is ... for item in items)
    indexed = sum(item is not None for item in items) - ellipses
    if ellipses > 1:
        raise IndexError("an index may have only one ...")
    if indexed > len(shape):
        raise IndexError(f"the index is for {indexed} axes, but the array has shape {shape}")
    if sum(not is_basic(item) for item in items) > 1:
        raise TypeError("a lanesort.Array takes only one index array; index it in steps, or use take_along_axis")

    cuts: list[tuple[int, int, int] | int | None] = []  # As `_core.cut` takes them.
    axis, indices, taken_axis = 0, None, 0
    for item in items if ellipses else [*items, ...]:
        if item is None:
            cuts.append(None)
            continue
        for each in [slice(None)] * (len(shape) - indexed) if item is ... else [item]:
            length = shape[axis]
            if type(each) is int:
                check_index(each, axis, length)
                cuts.append(each % length)
            elif type(each) is slice:
                cuts.append(bounds_of(each, length))
            else:
                check_host_indices(each, axis, length)
                indices, taken_axis = each, sum(type(cut) is not int for cut in cuts)
                cuts.append((0, length, 1))
            axis += 1
    view = _core.cut(x, cuts)
    if indices is None:
        return view

    # As in NumPy, the axes of the index array come first if a slice, `...` or None parts it from an integer.
    taken: Array = _core.take(view, indices, taken_axis, None)
    places = [i for i, item in enumerate(items) if type(item) is int or item is indices]
    if places[-1] - places[0] < len(places):
        return taken
    end = taken_axis + taken.ndim - view.ndim + 1
    return taken.transpose(*range(taken_axis, end), *range(taken_axis), *range(end, taken.ndim))


def bounds_of(item: slice, length: int) -> tuple[int, int, int]:
    """The begin, the end and the step, as `View::slice` takes them."""
    positions = range(length)[item]
    if len(positions) > 1:
        return positions.start, positions.stop, positions.step
    return (positions.start, positions.start + 1, 1) if positions else (0, 0, 1)


def iterate(x: Array) -> Iterator[Array]:
    return map(x.__getitem__, range(len(x)))


def as_bits(x: Array) -> Array:
    """NumPy may have no bfloat16, so that travels as uint16."""
    return _core.reinterpret(x, "uint16") if facts(x, "x").type == "bfloat16" else x


def values_of(x: Array) -> Host:
    """On the host, with bfloat16 as float32."""
    bits = as_bits(x)
    host = _core.to_numpy(bits)
    return host if bits is x else np.asarray(host.astype(np.uint32) << 16).view(np.float32)


def tolist(x: Array) -> Any:
    return values_of(x).tolist()


def scalar_of(x: Array) -> Any:
    if x.ndim != 0:
        raise TypeError(f"only a 0-d array is a number, and this one has shape {x.shape}")
    return tolist(x)


def corners(x: Array, edge: int) -> Host:
    """Each long axis is cut down to `edge` items at either end, with a filler between them.

    It reads pieces of rows, which in a row-major array needs no kernel.
    """
    if all(length <= 2 * edge + 1 for length in x.shape):
        return values_of(x)
    if x.ndim == 1:
        return np.concatenate([values_of(x[: edge + 1]), values_of(x[-edge:])])
    rows = range(len(x)) if len(x) <= 2 * edge + 1 else [*range(edge + 1), *range(-edge, 0)]
    return np.stack([corners(x[row], edge) for row in rows])


def is_summarized(x: Array) -> bool:
    return x.size > np.get_printoptions()["threshold"]


def format_values(x: Array, **options: Any) -> str:
    if not is_summarized(x):
        return np.array2string(values_of(x), **options)
    return np.array2string(corners(x, max(np.get_printoptions()["edgeitems"], 1)), threshold=0, **options)


def to_str(x: Array) -> str:
    return format_values(x) if x.ndim else str(values_of(x)[()])


def to_format(x: Array, spec: str) -> str:
    return format(scalar_of(x), spec) if spec else to_str(x)


def to_repr(x: Array) -> str:
    prefix = "lanesort.Array("
    values = prefix + format_values(x, separator=", ", prefix=prefix, suffix=",")
    hides_shape = is_summarized(x) or (x.size == 0 and x.ndim > 1)
    rest = f"{f'shape={x.shape}, ' if hides_shape else ''}dtype={facts(x, 'x').type}, device={x.device!r})"
    fits = len(f"{values.splitlines()[-1]}, {rest}") <= np.get_printoptions()["linewidth"]
    return f"{values}, {rest}" if fits else f"{values},\n{' ' * len(prefix)}{rest}"


def reduce(x: Array) -> tuple[Any, ...]:
    return unpickle, (_core.to_numpy(as_bits(x)), facts(x, "x").type, x.device)


def unpickle(bits: Host, dtype: str, device: str) -> Array:
    """Stored pickles name this function and its arguments."""
    try:
        _core.empty(0, dtype, device)
    except (NotImplementedError, ValueError) as error:
        raise NotImplementedError(
            f"the array was pickled on {device}, which cannot be opened here ({error}); pickle numpy.asarray(x) to "
            "load it anywhere"
        ) from None
    return _core.reinterpret(_core.asarray(bits, device), dtype)
