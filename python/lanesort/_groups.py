"""The cases of the `unique` family, `isin` and `reduce_by_key` that the extension leaves to Python.

Columns and times are reduced to plain numbers. Each missing value and each NaT stands alone, as a NaN does.
"""

import math
import numbers
import operator
from collections.abc import Set
from typing import Any

import numpy as np

from lanesort import _core
from lanesort._column_search import codes_of, needles_for, numbers_of, times_of, without_arrow_scalars
from lanesort._columns import CATEGORIES, NUMBERS, TIMES, Column, Host, Keys, Mask, Times, column_of, mask_if_any
from lanesort._host import is_missing
from lanesort._libraries import as_array, is_column, library_of
from lanesort._search import are_python_numbers, as_needles, facts, narrow, numbers_on_host
from lanesort._times import in_one_unit


def column_or_array(x: Any, name: str) -> Any:
    """A `Column` for a column or for NumPy's times, and otherwise an array that the extension reads as it is."""
    if column := column_of(x):
        return column
    array = as_array(x, name)
    return Times(array) if isinstance(array, np.ndarray) and array.dtype.kind in "mM" else array


def bytes_of(fill_value: Any, dtype: str) -> bytes:
    """One element of `dtype`. A float type rounds the value, and any other must hold it."""
    value = _core.to_numpy(as_needles(fill_value))
    number = value.item() if value.shape == () and value.dtype.kind in "biufcO" else None
    if not isinstance(number, numbers.Complex if "complex" in dtype else numbers.Real):
        raise TypeError(f"fill_value is {fill_value!r}, and must be one number that {dtype} can hold")
    if "complex" in dtype:
        return np.array(number, dtype).tobytes()
    near, is_exact = neighbours(np.array([number], object), dtype)
    if "float" not in dtype and not is_exact[0]:
        raise ValueError(f"fill_value is {fill_value!r}, which {dtype} cannot hold")
    if dtype == "bfloat16":  # The upper half of a float32.
        return _core.to_numpy(_core.convert(near, "float32")).tobytes()[2:]
    return _core.to_numpy(near).tobytes()


def resized(array: Host, size: int, padding: Any) -> Host:
    return np.concatenate([array[:size], np.full(max(size - len(array), 0), padding, array.dtype)])


def unique(x: Any, wanted: str, size: Any, fill_value: Any, device: object) -> list[Any]:
    """`wanted` is as in the extension's `unique`."""
    column = column_or_array(x, "x")
    if not isinstance(column, Column):
        return list(_core.unique(column, wanted, size, fill_value, device))
    if fill_value is not None and not isinstance(column, Times):
        raise TypeError("fill_value does not apply to a column; leave it out, and the least value is the padding")
    if size is not None or fill_value is not None:
        _core.unique([0], "", size, None if fill_value is None else 0, None)  # Checks the size.
    keys = column.keys("x")
    if keys.missing is None and keys.is_rebuilt and size is None:
        values, *rest = _core.unique(keys.numbers, wanted, None, None, device)
        return [column.from_numbers(values, None, True), *rest]

    missing = np.zeros(keys.numbers.shape, bool) if keys.missing is None else keys.missing
    present, absent = np.flatnonzero(~missing), np.flatnonzero(missing)
    _, first, groups, counts = _core.unique(keys.numbers.ravel()[present], "ivc", None, None, device)
    inverse = np.empty(missing.size, groups.dtype)
    inverse[present], inverse[absent] = groups, np.arange(len(first), len(first) + len(absent))
    first, counts = np.concatenate([present[first], absent]), np.concatenate([counts, np.ones_like(absent)])
    total = len(first)
    if size is not None:
        size = operator.index(size)
        if size and not total and not isinstance(column, Times):
            raise ValueError(f"x is an empty column, so it has no value to give size={size} of")
        first, counts = resized(first, size, first[0] if total else 0), resized(counts, size, 0)
    values = np.zeros(len(first), column.data.dtype) if len(first) and not total else column.take(first)
    if fill_value is not None:
        values[total:] = exact_time(fill_value, values.dtype)
    results = {"i": first, "v": inverse.reshape(missing.shape), "c": counts}
    return [values, *(results[each] for each in wanted)]


def exact_time(fill_value: Any, dtype: np.dtype[Any]) -> Host:
    time = times_of(fill_value, dtype, TIMES)[0]
    if time.shape != () or not np.array_equal(time.astype(dtype), time, equal_nan=True):
        raise ValueError(f"fill_value is {fill_value!r}, and must be one time that {dtype} can hold")
    return time


def neighbours(values: Any, dtype: str) -> tuple[Any, Mask]:
    """The nearest values of `dtype`, flat, and which of them are exact."""
    host = numbers_on_host(values).ravel()
    near, is_above = _core.neighbours(host, dtype, "left", False, "last")
    return near, ~is_above & _core.neighbours(host, dtype, "right", False, "last")[1]


def held_by(values: Any, dtype: str, name: str) -> Any:
    """Those of the numbers that `dtype` holds, in that type. They are on the host."""
    have = facts(values, name).type
    if not have and values.dtype != object:
        raise TypeError(f"{name} holds {values.dtype}, which cannot be compared with {dtype}")
    if "complex" in dtype:
        return held_by(values, "float32" if dtype == "complex64" else "float64", name)
    if "complex" in have:
        host = _core.to_numpy(values)
        values = host.real[host.imag == 0]
    near, is_exact = neighbours(values, dtype)
    return _core.take(near, np.flatnonzero(is_exact), 0, None)


def isin(x1: Any, x2: Any, invert: bool, device: object) -> Any:
    x2 = list(x2) if isinstance(x2, Set) else without_arrow_scalars(x2)[0]
    column = column_or_array(x1, "x1")
    if isinstance(column, Column):
        return isin_column(column, x2, invert, device)
    keys = like = column
    if isinstance(x2, (list, tuple)):
        x2 = [each for each in x2 if not is_missing(each)]
    if is_column(x2):
        members, missing = numbers_of(x2)
        members = members if missing is None else members[~missing]
    else:
        members = as_needles(x2)
    if library_of(members) and isinstance(x1, (numbers.Number, np.generic)):
        like = members
    if (library := library_of(like)) and library.narrows_numbers:
        if like is keys and are_python_numbers(x2):
            members = narrow(members, facts(keys, "x1").type)
        elif like is members and are_python_numbers(x1):
            keys = narrow(keys, facts(members, "x2").type)
    return isin_numbers(keys, members, like, invert, device)


def isin_numbers(keys: Any, members: Any, like: Any, invert: bool, device: object) -> Any:
    have, want = facts(keys, "x1"), facts(members, "x2")
    if not have.type:
        _core.isin(keys, keys, like, invert, device)  # Refuses them.
    # Converting the members on the host spares converting the keys, to a type that a GPU may lack.
    spares = have.device != "cpu" or device is not None or 16 * math.prod(want.shape) < math.prod(have.shape)
    promotes = want.type and (want.type == have.type or want.device != "cpu" or "complex" in have.type or not spares)
    if promotes and (found := _core.isin(keys, members, like, invert, device)) is not None:
        return found
    return _core.isin(keys, held_by(members, have.type, "x2"), like, invert, device)


def isin_column(column: Column, x2: Any, invert: bool, device: object) -> Host:
    keys = column.keys("x1")
    absent: Mask | None
    if keys.meaning == CATEGORIES:
        members, absent = codes_of(x2, keys.labels(), others_are_missing=True)
    else:
        members, absent = needles_for(column, keys, x2)
    if absent is not None:
        members = _core.to_numpy(members)[~absent]
    values = keys.numbers
    if keys.unit:
        times, members = in_one_unit(keys.times("x1"), members)
        values, members = times.view(np.int64), members.astype(times.dtype).view(np.int64)
    found: Host = isin_numbers(values, members, values, invert, device)
    if keys.missing is not None:
        found[keys.missing] = invert
    return found


def reduce_by_key(keys: Any, values: Any, op: str, device: object) -> tuple[Any, Any]:
    """A group's result is missing if any of its values is."""
    key_column, value_column = column_or_array(keys, "keys"), column_or_array(values, "values")
    labels, distinct = key_column, None
    if isinstance(key_column, Column):
        read = key_column.keys("keys")
        labels = read.numbers
        if read.missing is not None or not read.is_rebuilt:
            distinct, labels = unique(keys, "v", None, None, device)

    def reduce(terms: Any, op: str) -> Any:
        return _core.reduce_by_key(labels, terms, op, device)

    if isinstance(value_column, Column):
        terms = value_column.keys("values")
        require_reducible(terms, op)
        groups, results = reduce(terms.filled(), op)
        missing = None if terms.missing is None else mask_if_any(reduce(terms.missing, "max")[1])
        results = value_column.from_numbers(results, missing, op != "sum" or terms.meaning != NUMBERS)
    else:
        groups, results = reduce(value_column, op)
    if distinct is None:
        distinct = key_column.from_numbers(groups, None, True) if isinstance(key_column, Column) else groups
    return distinct, results


def require_reducible(terms: Keys, op: str) -> None:
    if terms.meaning == CATEGORIES:
        raise TypeError("values holds categories; reduce their codes, or convert them to numbers first")
    if op == "sum":
        terms.require_addable("values")
