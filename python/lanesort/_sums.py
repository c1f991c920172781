"""The cases of `cumulative_sum` and `cumulative_prod` that the extension leaves to Python."""

from dataclasses import replace
from typing import Any

import numpy as np

from lanesort import _core
from lanesort._columns import NUMBERS, TIMES, Column, Keys, column_of
from lanesort._libraries import as_array
from lanesort._search import facts

SIGNIFICANT_BITS = {"bfloat16": 8, "float16": 11, "float32": 24, "float64": 53, "complex64": 24, "complex128": 53}


def sum_others(
    x: Any, axis: Any, dtype: Any, initial: bool, segments: Any, out: Any, device: object, memory: Any
) -> Any:
    if out is None and (column := column_of(x)):
        return sum_column(column, axis, dtype, initial, segments, device, memory)
    terms = as_array(x, "x")
    if isinstance(terms, np.ndarray) and terms.dtype.kind in "mM":
        return sum_durations(terms, axis, dtype, initial, segments, out, device, memory)
    sums = _core.cumulative_sum(terms, axis, dtype, initial, segments, out, device, memory)
    if sums is None:
        sums = _core.cumulative_sum(terms, axis, type_of_out(terms, out), initial, segments, out, device, memory)
    return sums


def sum_column(column: Column, axis: Any, dtype: Any, initial: bool, segments: Any, device: object, memory: Any) -> Any:
    """Every sum from a missing term on is missing, as it is from a NaN on."""
    keys = column.keys("x")
    keys.require_complete(memory)
    keys.require_addable("x")
    are_durations = keys.meaning == TIMES
    terms = replace(keys, numbers=keys.filled(), missing=None).plain("x")
    sums = sum_others(terms, axis, dtype, initial, segments, None, device, memory)
    missing = missing_from_first(keys, sums, axis, initial, segments, device)
    return column.from_numbers(sums.view(np.int64) if are_durations else sums, missing, are_durations)


def missing_from_first(keys: Keys, results: Any, axis: Any, initial: bool, segments: Any, device: object) -> Any:
    """Which running results of a column are missing. It refuses results that no column can hold."""
    if results.dtype.name == "bfloat16" or results.dtype.kind == "c":
        raise TypeError(f"dtype is {results.dtype.name}, which a column cannot hold; use float32 or float64")
    if keys.missing is None:
        return None
    return _core.cumulative_sum(keys.missing, axis, bool, initial, segments, None, device, None)


def multiply_others(x: Any, axis: Any, dtype: Any, initial: bool, segments: Any, out: Any, device: object) -> Any:
    if out is None and (column := column_of(x)):
        keys = column.keys("x")
        if keys.meaning != NUMBERS:
            raise TypeError(f"x holds {keys.meaning}, which cannot be multiplied; convert it to numbers first")
        products = _core.cumulative_prod(keys.filled(), axis, dtype, initial, segments, None, device)
        return column.from_numbers(products, missing_from_first(keys, products, axis, initial, segments, device), False)
    terms = as_array(x, "x")
    if isinstance(terms, np.ndarray) and terms.dtype.kind in "mM":
        raise TypeError(f"x holds {terms.dtype}, and times cannot be multiplied; convert it to numbers first")
    products = _core.cumulative_prod(terms, axis, dtype, initial, segments, out, device)
    if products is None:
        products = _core.cumulative_prod(terms, axis, type_of_out(terms, out), initial, segments, out, device)
    return products


def type_of_out(terms: Any, out: Any) -> str:
    """For an `out` that cannot hold every value of the terms' type: its type, if the terms are integers that fit it."""
    have, want = facts(terms, "x"), facts(out, "out").type
    if have.device == "cpu" and "int" in have.type and want not in ("", "bool"):
        bits = SIGNIFICANT_BITS.get(want)
        low, high = (-(2**bits), 2**bits) if bits else (np.iinfo(want).min, np.iinfo(want).max)
        values = _core.to_numpy(terms)
        if low <= int(values.min(initial=0)) and int(values.max(initial=0)) <= high:
            return want
    raise TypeError(
        f"x holds {have.type} and out holds {want or out.dtype}, which would change the terms before they are used; "
        "pass an out that holds them, or ask for the conversion with dtype="
    )


def sum_durations(
    terms: Any, axis: Any, dtype: Any, initial: bool, segments: Any, out: Any, device: object, memory: Any
) -> Any:
    """`cumulative_sum` of timedelta64, in which every sum from a NaT on is NaT."""
    if terms.dtype.kind != "m":
        raise TypeError(f"x holds {terms.dtype}, and dates cannot be added; subtract a date from them first")
    native = terms.dtype.newbyteorder("=")
    if dtype is not None and np.dtype(dtype) != native:
        raise TypeError(f"dtype is {np.dtype(dtype)}, but x holds {terms.dtype}; convert x with astype first")
    if memory is not None:
        raise NotImplementedError("memory does not apply to sums of durations; sum x.view('int64') instead")
    ticks = terms.astype(native, copy=False).view(np.int64)
    sums = _core.cumulative_sum(ticks, axis, None, initial, segments, None, device, None).view(native)
    if (missing := np.isnat(terms)).any():
        sums[_core.cumulative_sum(missing, axis, bool, initial, segments, None, device, None)] = native.type("NaT", "s")
    return sums if out is None else _core.deliver(sums, sums, out)
