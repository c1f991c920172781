"""NumPy's times, where they are more than integers."""

from typing import Any

import numpy as np
import numpy.typing as npt

from lanesort import _core

Host = npt.NDArray[Any]


def sum_durations(x: Any, axis: Any, dtype: Any, initial: bool, segments: Any, out: Any, device: object) -> Any:
    """`cumulative_sum` of timedelta64, in which every sum from a NaT on is NaT."""
    terms = np.asarray(x)
    if terms.dtype.kind != "m":
        raise TypeError(f"x holds {terms.dtype}, and dates cannot be added; subtract a date from them first")
    native = terms.dtype.newbyteorder("=")
    if dtype is not None and np.dtype(dtype) != native:
        raise TypeError(f"dtype is {np.dtype(dtype)}, but x holds {terms.dtype}; convert x with astype first")
    ticks = terms.astype(native, copy=False).view(np.int64)
    sums = _core.cumulative_sum(ticks, axis, None, initial, segments, None, device).view(native)
    if (missing := np.isnat(terms)).any():
        sums[_core.cumulative_sum(missing, axis, bool, initial, segments, None, device)] = native.type("NaT", "s")
    return sums if out is None else _core.deliver(sums, sums, out)


def in_one_unit(haystack: Host, needles: Any) -> tuple[Host, Host]:
    """Both in the finer of their units. The needles may be whatever NumPy makes a time of, such as strings."""
    kind = haystack.dtype.kind
    needles = np.asarray(needles)
    if needles.dtype == object:  # NumPy would drop the nanoseconds of pandas' times.
        exact = [each.to_numpy() if hasattr(each, "to_numpy") else each for each in needles.flat]
        needles = np.array(exact, object).reshape(needles.shape)
    if needles.dtype.kind in "OSU" or needles.size == 0 or (kind == "m" and needles.dtype.kind == "i"):
        needles = needles.astype(haystack.dtype if needles.dtype.kind in "if" else f"{kind}8")
    if needles.dtype.kind != kind:
        raise TypeError(f"x1 holds {haystack.dtype} and x2 holds {needles.dtype}, which cannot be compared")
    common = np.result_type(haystack, needles)

    def converted(times: Host, name: str) -> Host:
        result = times.astype(common, copy=False)
        has_unit = np.datetime_data(times.dtype)[0] != "generic"
        if result is not times and has_unit and not np.array_equal(result.astype(times.dtype), times, equal_nan=True):
            raise ValueError(f"{name} has times that do not fit {common}; give both arrays one unit with astype")
        return result

    return converted(haystack, "x1"), converted(needles, "x2")
