"""The arguments and the cases of `top_k`, the partitions and the quantiles that the extension leaves to Python."""

from typing import Any

import numpy as np

from lanesort import _core
from lanesort._column_calls import order_of
from lanesort._columns import CATEGORIES, NAT, NUMBERS, Host, Keys, column_of, mask_if_any
from lanesort._libraries import as_array, segment_arrays
from lanesort._search import are_python_numbers, convert, facts


def read_ranks(kth: Any) -> list[Any]:
    ranks = _core.to_numpy(as_array(kth, "kth"))
    if ranks.size == 0 or ranks.ndim > 1:
        raise ValueError(f"kth has shape {ranks.shape}, and must be one integer or a sequence of one or more")
    if ranks.dtype.kind not in "iuO":
        raise TypeError(f"kth holds {ranks.dtype}, and must hold integers")
    return list(ranks.ravel())


def read_quantiles(q: Any) -> tuple[list[float], tuple[int, ...], str, bool]:
    """The values, their shape and type, and whether they are Python's own numbers."""
    array = as_array(q, "q")
    dtype = facts(array, "q").type
    if not dtype or "complex" in dtype:
        raise TypeError(f"q is {q!r}, and must hold numbers from 0 to 1")
    if dtype in ("float16", "bfloat16"):
        array, dtype = convert(array, "float32"), "float32"
    values = _core.to_numpy(array)
    is_plain = are_python_numbers(q) and not isinstance(q, np.generic)
    return values.astype(float).ravel().tolist(), values.shape, dtype, is_plain


def clear_padding(times: Host, indices: Host) -> None:
    """Undoes the shift of the zeros that end a short segment's row."""
    times[~indices == 0] = np.zeros((), times.dtype)


def partition(x: Any, kth: Any, axis: Any, device: object, as_positions: bool) -> Any:
    column = column_of(x)
    if column is None:
        return _core.partition(as_array(x, "x"), kth, axis, device, as_positions)
    keys = column.keys("x")
    numbers = keys.numbers
    if keys.missing is not None:  # Each element's place in the sorted order stands for it.
        numbers = np.empty(len(numbers), np.int64)
        numbers[order_of(keys, False, device=device)] = np.arange(len(numbers))
    elif keys.is_rebuilt and not as_positions:
        return column.from_numbers(_core.partition(numbers, kth, axis, device, False), None, True)
    positions = _core.partition(numbers, kth, axis, device, True)
    return positions if as_positions else column.take(positions)


def quantile(
    x: Any, q: Any, axis: Any, method: str, skip_nan: bool, keepdims: bool, segments: Any, device: object
) -> Any:
    """A missing value counts as a NaN does. The result is a column, or one of its elements if there is one result."""
    column = column_of(x)
    if column is None:
        return _core.quantile(as_array(x, "x"), q, axis, method, skip_nan, keepdims, segments, device)
    keys = column.keys("x")
    if keys.meaning == CATEGORIES:
        raise TypeError("x holds categories, which have no quantiles; use their codes, or convert them to numbers")
    numbers = keys.numbers if keys.meaning == NUMBERS else keys.numbers.astype(np.int64, copy=False).view("m8[s]")
    if keys.meaning != NUMBERS and (keys.filled() == NAT).any():
        raise ValueError("x has the least int64 as a time, which NumPy takes for NaT; cast it to int64")
    if segments is None and isinstance(axis, (tuple, list)) and not axis:  # Each element is reduced alone.
        segments, keepdims = np.arange(len(numbers) + 1), False
    numbers, segments, is_empty, has_missing = without_missing(numbers, keys, segments)
    if is_empty.all() and segments is None:
        numbers = np.zeros(1, numbers.dtype)
    results = np.asarray(_core.quantile(numbers, q, axis, method, skip_nan, keepdims, segments, device))
    missing = is_empty if skip_nan else is_empty | has_missing
    missing = np.broadcast_to(missing[:, None] if keepdims and segments is not None else missing, results.shape)
    if keys.meaning != NUMBERS:
        results = results.view(np.int64).astype(keys.numbers.dtype)
    if results.ndim > 1:
        plain = Keys(results, mask_if_any(missing), keys.meaning, keys.unit)
        is_float = results.dtype.kind == "f"
        return np.where(missing, np.nan, results) if is_float else plain.plain("the result, which has several axes,")
    same_type = results.dtype == keys.numbers.dtype
    result = column.from_numbers(results.ravel(), mask_if_any(missing.ravel()), same_type)
    return result if results.ndim else column.only_element(result)


def without_missing(numbers: Host, keys: Keys, segments: Any) -> tuple[Host, Any, Any, Any]:
    """The numbers that are present and their segments, then for each segment whether it has none, and has others."""
    missing = keys.missing
    present = numbers if missing is None else numbers[~missing]
    if segments is None:
        return present, None, np.bool(not len(present)), np.bool(missing is not None)
    is_present = np.ones(len(numbers), bool) if missing is None else ~missing
    _core.cumulative_sum(is_present, 0, bool, False, segments, None, None, None)  # Checks the segments.
    bounds = [_core.to_numpy(each) for each in segment_arrays(segments)]
    begins, ends = bounds if len(bounds) == 2 else (bounds[0][:-1], bounds[0][1:])
    before = np.cumulative_sum(is_present, include_initial=True)
    lengths = before[ends] - before[begins]
    return present, (before[begins], before[ends]), lengths == 0, lengths != ends - begins
