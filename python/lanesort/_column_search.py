"""`searchsorted` where the sorted array or the needles are a column of pandas, Polars or Arrow."""

import dataclasses
import sys
from contextlib import suppress
from typing import Any

import numpy as np

from lanesort import _core
from lanesort._columns import CATEGORIES, NUMBERS, TIMES, Column, Keys, Mask, column_of
from lanesort._host import Host, is_missing, is_scalar_type, leaves_of
from lanesort._libraries import as_array, is_a
from lanesort._search import Search, are_arrow_scalars, are_python_numbers, as_needles, facts, gather, narrow
from lanesort._times import as_times, is_a_count


def search_columns(search: Search, x2: Any, sorter: Any) -> Any:
    """Only the elements that are present are searched. A missing needle goes before or after the missing elements."""
    x2, shape = without_arrow_scalars(x2)
    if column := column_of(search.x1):
        keys = present_part(column.keys("x1"), sorter)
        haystack, sorter = keys.times("x1") if keys.unit else keys.numbers, None
        needles, missing = needles_for(column, keys, x2)
        end = len(column.data) if search.side == "right" else len(haystack)
    else:
        haystack = as_array(search.x1, "x1")
        has_times = isinstance(haystack, np.ndarray) and haystack.dtype.kind in "mM"
        needles, missing = times_of(x2, haystack.dtype, TIMES) if has_times else numbers_of(x2)
        if has_times:
            missing = None  # They are NaT, as in the haystack.
        end = (facts(haystack, "x1").shape or (0,))[-1]
    if shape is not None:
        needles, missing = needles.reshape(shape), None if missing is None else missing.reshape(shape)

    search = dataclasses.replace(search, x1=haystack)
    if missing is None or not missing.any():
        return search.run(needles, sorter)
    found = _core.to_numpy(search.without_out().run(needles, sorter))
    if end > np.iinfo(found.dtype).max:
        raise ValueError(f"x1 has {end} elements, whose positions do not fit {found.dtype}")
    return _core.deliver(np.where(missing, end, found), haystack, search.out)


def without_arrow_scalars(x2: Any) -> tuple[Any, tuple[()] | None]:
    """Arrow's scalars as a column, and the empty shape if there was only one. Anything else stays as it is."""
    if is_a(x2, "pyarrow", "Scalar"):
        return sys.modules["pyarrow"].repeat(x2, 1), ()
    if not are_arrow_scalars(x2):
        return x2, None
    if len({each.type for each in x2}) > 1:
        raise TypeError("x2 has Arrow scalars of several types; pass an array of one type")
    return sys.modules["pyarrow"].chunked_array([sys.modules["pyarrow"].repeat(each, 1) for each in x2]), None


def present_part(keys: Keys, sorter: Any) -> Keys:
    numbers, missing = keys.numbers, keys.missing
    if sorter is not None:
        sorter = as_array(sorter, "sorter")
        numbers, missing = gather(numbers, sorter), None if missing is None else gather(missing, sorter)
    if missing is not None:
        count = len(missing) - np.count_nonzero(missing)
        if missing[:count].any():
            raise ValueError("x1 has a missing value before one that is present; sort it with the missing values last")
        numbers = numbers[:count]
    return dataclasses.replace(keys, numbers=numbers, missing=None)


def needles_for(column: Column, keys: Keys, x2: Any) -> tuple[Any, Mask | None]:
    """The needles in the same encoding as the keys, and which are missing."""
    if keys.meaning == CATEGORIES:
        return codes_of(x2, keys.labels())
    if keys.unit:
        return times_of(x2, np.dtype(keys.unit), keys.meaning)
    if keys.meaning == NUMBERS:
        needles, missing = numbers_of(x2)
        if column.narrows_numbers and are_python_numbers(x2, or_none=True) and not isinstance(x2, np.float64):
            needles = narrow(needles, keys.numbers.dtype.name)
        return needles, missing
    return periods_of(x2, keys.meaning)


def periods_of(x2: Any, meaning: str) -> tuple[Host, Mask | None]:
    if (keys := keys_of(x2)) and keys.meaning == meaning:
        return keys.numbers, keys.missing
    pd, needles = sys.modules["pandas"], objects_of(x2)
    missing = where_missing(needles)
    periods = needles[~missing]
    if not all(isinstance(each, pd.Period) and str(pd.PeriodDtype(each.freq)) == meaning for each in periods):
        raise TypeError(f"x1 holds {meaning}, and x2 must hold the same")
    ordinals = np.zeros(needles.shape, np.int64)
    ordinals[~missing] = [each.ordinal for each in periods]
    return ordinals, missing


def objects_of(x2: Any) -> Host:
    """Python's objects stay as they are, since text may stand beside a NaN or a number."""
    if column := column_of(x2):
        return np.fromiter(column.objects(), object)
    if isinstance(x2, (list, tuple)) and all(map(is_scalar_type, leaves_of(x2)[1])):
        return np.array(x2, object)
    return _core.to_numpy(as_needles(x2))


def where_missing(objects: Host) -> Mask:
    return np.array([is_missing(each) for each in objects.flat], bool).reshape(objects.shape)


def keys_of(x2: Any) -> Keys | None:
    """None unless the needles are a column, of something other than categories."""
    column = column_of(x2)
    keys = column.keys("x2") if column else None
    return keys if keys and keys.meaning != CATEGORIES else None


def labels_of(x2: Any) -> Any:
    """The needles as they are, or if they are categories, each one's label, with None where it is missing."""
    column = column_of(x2)
    if column is None:
        return as_needles(x2)
    keys = column.keys("x2")
    labels = np.fromiter([*keys.labels(), None], object)
    return labels[keys.numbers if keys.missing is None else np.where(keys.missing, -1, keys.numbers.astype(np.int64))]


def numbers_of(x2: Any) -> tuple[Any, Mask | None]:
    if keys := keys_of(x2):
        if keys.meaning != NUMBERS:
            raise TypeError(f"x1 holds numbers and x2 holds {keys.meaning}, which cannot be compared")
        return keys.numbers, keys.missing
    needles = labels_of(x2)
    if not isinstance(needles, np.ndarray) or needles.dtype != object:
        return needles, None
    missing = where_missing(needles)
    return np.where(missing, 0, needles), missing


def times_of(x2: Any, dtype: np.dtype[Any], meaning: str) -> tuple[Host, Mask]:
    if (keys := keys_of(x2)) is None:
        needles = _core.to_numpy(labels_of(x2))
        if dtype.kind == "m" and meaning == TIMES and needles.dtype.kind != "m" and any(map(is_a_count, needles.flat)):
            raise TypeError("x1 holds durations, and x2 has a number or a string, with no unit; pass a timedelta")
        times = as_times(needles, dtype, meaning)
    elif keys.meaning == meaning:
        times = keys.times("x2")
    else:
        raise TypeError(f"x1 holds {meaning} and x2 holds {keys.meaning}, which cannot be compared")
    return times, np.isnat(times)


def as_label(time: Any, labels: list[Any]) -> Any:
    """One of NumPy's times as pandas' own if the labels are those, since the two can be equal and differ in hash."""
    kind = "Timedelta" if isinstance(time, np.timedelta64) else "Timestamp"
    if not labels or not is_a(labels[0], "pandas", kind):
        return time
    with suppress(ValueError):  # pandas has no such unit or time.
        if (label := type(labels[0])(time)).to_numpy() == time:
            return label
    return time


def codes_of(x2: Any, labels: list[Any], others_are_missing: bool = False) -> tuple[Host, Mask]:
    needles = objects_of(x2)
    code_of = {label: code for code, label in enumerate(labels)}
    if len(code_of) < len(labels):
        raise TypeError("x1 has categories that are equal as Python's objects; search its codes instead")
    code_of_nan = next((code for code, label in enumerate(labels) if label != label), -1)  # Or else it is missing.
    codes = np.full(needles.size, -1)
    for at, each in enumerate(needles.flat if needles.dtype.kind in "mM" else needles.ravel().tolist()):
        if is_missing(each):
            continue
        if each != each:
            codes[at] = code_of_nan
            continue
        if isinstance(each, (np.datetime64, np.timedelta64)):
            each = as_label(each, labels)
        if each not in code_of and not others_are_missing:
            raise ValueError(
                f"x2 has {each!r}, which is not among the categories of x1, so it has no place in their order"
            )
        codes[at] = code_of.get(each, -1)
    return codes.reshape(needles.shape), (codes < 0).reshape(needles.shape)
