"""`searchsorted` with a sorter, or with needles of another type than the sorted array's."""

import math
import numbers
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import numpy.typing as npt

from lanesort import _core
from lanesort._host import RoundedError, leaves_of
from lanesort._libraries import as_array, is_a, is_column, library_of
from lanesort._times import in_one_unit

Host = npt.NDArray[Any]

# Searching costs about as much for one needle as converting this many sorted elements does.
ELEMENTS_A_NEEDLE = 16

# Few needles are looked for in samples, each of this many elements for each needle, to save a pass over the array.
SAMPLE_SIZE = 256
ELEMENTS_A_SAMPLED_NEEDLE = 8 * SAMPLE_SIZE


class Facts(NamedTuple):
    type: str  # Empty if NumPy alone has it.
    device: str
    shape: tuple[int, ...]
    index_type: str


def facts(array: Any, name: str) -> Facts:
    return Facts(*_core.describe(array, name))


def as_needles(needles: Any) -> Any:
    try:
        return as_array(needles, "x2")
    except RoundedError:  # Objects are compared exactly.
        return np.asarray(needles, dtype=object)


def are_python_numbers(needles: Any, or_none: bool = False) -> bool:
    """Whether they are a Python number or lists of them, and so have no dtype."""
    if isinstance(needles, (list, tuple)):
        return leaves_of(needles)[1] <= {bool, int, float, type(None) if or_none else int}
    return isinstance(needles, (int, float))


def are_arrow_scalars(needles: Any) -> bool:
    """One, or a list of them."""
    items = needles if isinstance(needles, (list, tuple)) and needles else [needles]
    return all(is_a(each, "pyarrow", "Scalar") for each in items)


def has_times(array: Any) -> bool:
    return isinstance(array, np.ndarray) and array.dtype.kind in "mM"


def narrow(needles: Host, dtype: str) -> Any:
    """Rounds Python's numbers to `dtype` if it is a float type, as PyTorch, JAX and Polars do before they compare."""
    return _core.neighbours(numbers_on_host(needles), dtype, "left", False, "last")[0] if "float" in dtype else needles


def convert(array: Any, dtype: str) -> Any:
    """To a type that holds each of its values."""
    now = facts(array, "x")
    if now.type == dtype:
        return array
    if now.device == "cpu" and now.type != "bfloat16":
        return _core.to_numpy(array).astype(dtype)
    return _core.convert(array, dtype)


def common_type(a: str, b: str) -> str | None:
    """The narrowest type that holds every value of both, if there is one."""
    if a == b:
        return a
    if not a or not b:
        return None
    types = [np.dtype("float32" if name == "bfloat16" else name) for name in (a, b)]
    common = np.result_type(*types)
    rounds = common.kind == "f" and any(each.kind in "iu" and each.itemsize == 8 for each in types)
    return None if rounds else str(common.name)


def check_sorter(array: Any, sorter: Any) -> None:
    """All but its values."""
    data, order = facts(array, "x1"), facts(sorter, "sorter")
    if "int" not in order.type:
        raise TypeError("sorter must hold integers")
    if order.shape != data.shape or not data.shape:
        raise ValueError(f"sorter has shape {order.shape} and x1 has {data.shape}; they must have the same axes")
    if order.device not in (data.device, "cpu"):
        raise ValueError(f"sorter is on {order.device}, but x1 is on {data.device}")


def check_positions(positions: Host, length: int) -> None:
    """Of a whole sorter, or of a sample of a 1-D one."""
    if positions.size and not 0 <= positions.min() <= positions.max() < length:
        raise ValueError(f"sorter has a position outside 0 to {length - 1}")
    if positions.shape[-1] < length:
        repeats = not np.diff(np.sort(positions)).all()
    else:
        seen = np.zeros(positions.shape, bool)
        np.put_along_axis(seen, positions.astype(np.intp, copy=False), True, -1)
        repeats = not seen.all()
    if repeats:
        raise ValueError("sorter repeats a position, so it is not an argsort of x1")


def gather(array: Any, sorter: Any) -> Any:
    """`array` in the order of `sorter` along the last axis, on its device."""
    check_sorter(array, sorter)
    if facts(sorter, "sorter").device == "cpu":
        check_positions(_core.to_numpy(sorter), facts(array, "x1").shape[-1])
    else:
        _core.check_sorter(sorter)
    return _core.take_along_axis(array, sorter, -1, None)


def numbers_on_host(needles: Any) -> Host:
    """As `_core.neighbours` takes them: row-major, and 64 bits wide or else Python's own numbers."""
    host = _core.to_numpy(convert(needles, "float32") if facts(needles, "x2").type == "bfloat16" else needles)
    if host.dtype != object:
        return host.astype({"f": "f8", "u": "u8"}.get(host.dtype.kind, "i8"), order="C")
    for each in host.flat:
        is_number = isinstance(each, (numbers.Integral, np.bool, float, np.float32, np.float16))
        if not is_number or isinstance(each, np.timedelta64):  # To NumPy, a duration is an integer.
            raise TypeError(f"x2 holds objects other than integers and floats, such as {each!r}")
    plain = [int(each) if isinstance(each, numbers.Integral) else float(each) for each in host.flat]
    return np.array(plain, object).reshape(host.shape)


@dataclass
class Search:
    x1: Any
    side: str
    descending: bool
    nans: str
    signed_zeros: bool
    out: Any
    device: object
    index_dtype: Any

    def run(self, x2: Any, sorter: Any) -> Any:
        if is_column(self.x1) or is_column(x2) or are_arrow_scalars(x2):
            from lanesort._column_search import search_columns

            return search_columns(self, x2, sorter)
        haystack = self.x1 = as_array(self.x1, "x1")
        needles = as_needles(x2)
        if (library := library_of(haystack)) and library.narrows_numbers and are_python_numbers(x2):
            needles = narrow(needles, facts(haystack, "x1").type)
        if sorter is not None:
            sorter = as_array(sorter, "sorter")
        if (sorter is not None or has_times(haystack)) and self.has_few(needles):
            return self.search_samples(needles, sorter)
        return self.search_any_type(haystack if sorter is None else gather(haystack, sorter), needles)

    def has_few(self, needles: Any) -> bool:
        have, want = facts(self.x1, "x1"), facts(needles, "x2")
        on_host = have.device == want.device == "cpu" and self.device is None
        return (
            on_host and len(have.shape) == 1 and 0 < math.prod(want.shape) <= have.shape[0] // ELEMENTS_A_SAMPLED_NEEDLE
        )

    def search_samples(self, needles: Any, sorter: Any) -> Any:
        """Each round finds the block that holds each answer, among the last elements of ever shorter blocks."""
        (length,) = facts(self.x1, "x1").shape
        if sorter is not None:
            check_sorter(self.x1, sorter)
            sorter = _core.to_numpy(sorter)
        inner, starts, block = self.without_out(), np.zeros((), np.int64), length
        while block > 1:
            step = -(-block // SAMPLE_SIZE)
            ends = np.unique(starts[..., None] + np.arange(step, block + 1, step))
            ends = ends[ends <= length]
            positions = ends - 1
            if sorter is not None:
                check_positions(positions := sorter[positions], length)
            sample = _core.take_along_axis(self.x1, positions, -1, None)
            found = _core.to_numpy(inner.search_any_type(sample, needles))
            starts, block = np.maximum(starts, np.append(0, ends)[found]), step
        if length > np.iinfo(found.dtype).max:
            raise ValueError(f"x1 has {length} elements, whose positions do not fit {found.dtype}")
        return _core.deliver(np.asarray(starts, found.dtype), self.x1, self.out)

    def search_any_type(self, haystack: Any, needles: Any) -> Any:
        if has_times(haystack):
            haystack, needles = in_one_unit(haystack, _core.to_numpy(needles))
        if (found := self.search(haystack, needles, self.side, self.out)) is not None:
            return found

        have, want = facts(haystack, "x1"), facts(needles, "x2")
        holds_objects = isinstance(needles, np.ndarray) and needles.dtype == object
        if (not want.type and not holds_objects) or want.type.startswith("complex"):
            raise TypeError(f"x1 holds {have.type} and x2 holds {want.type or needles.dtype}, which cannot be compared")
        if want.device not in (have.device, "cpu") and self.device is None:
            raise ValueError(f"x2 is on {want.device}, but x1 is on {have.device}; move one, or give device=")
        common = common_type(have.type, want.type)
        many = math.prod(want.shape) * ELEMENTS_A_NEEDLE >= math.prod(have.shape)
        if common and (common == have.type or want.device != "cpu" or (many and have.device == "cpu")):
            return self.search(convert(haystack, common), convert(needles, common), self.side, self.out)
        return self.search_neighbours(haystack, numbers_on_host(needles))

    def without_out(self) -> "Search":
        """The same search into a new array of the type of `out`, for a result that is still to be changed."""
        if self.index_dtype is not None or self.out is None:
            return replace(self, out=None)
        return replace(self, out=None, index_dtype=facts(self.out, "out").type or None)

    def search(self, haystack: Any, needles: Any, side: str, out: Any) -> Any:
        order = (side, self.descending, self.nans, self.signed_zeros)
        return _core.searchsorted(haystack, needles, self.x1, *order, out, self.device, self.index_dtype)

    def search_neighbours(self, haystack: Any, needles: Host) -> Any:
        """Searches for each needle's neighbour in the sorted array's type, as `binding/needle.hpp` explains."""
        dtype = facts(haystack, "x1").type
        near, right = _core.neighbours(needles, dtype, self.side, self.descending, self.nans)
        if right.all() or not right.any():
            return self.search(haystack, near, "right" if right.any() else "left", self.out)

        sides = [_core.to_numpy(self.without_out().search(haystack, near, side, None)) for side in ("right", "left")]
        return _core.deliver(np.where(right, sides[0], sides[1]), self.x1, self.out)
