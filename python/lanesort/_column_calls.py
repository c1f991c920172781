"""The sorts and gathers of columns of pandas, Polars and Arrow. Missing values sort last, after NaNs.

Each function takes the arguments of the public call of its name, and makes that call again on NumPy arrays.
"""

import operator
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

import lanesort
from lanesort import _core
from lanesort._columns import Keys, column_of, columns_of_table
from lanesort._host import exact_array
from lanesort._libraries import as_array, is_column, is_column_of_objects, is_table
from lanesort._search import facts
from lanesort._times import in_one_unit


def order_of(keys: Keys, descending: bool, memory: Any = None, **options: Any) -> Any:
    keys.require_complete(memory)
    if keys.missing is None:
        return lanesort.argsort(keys.numbers, descending=descending, memory=memory, **options)
    return lanesort.lexsort((keys.filled(), keys.missing), descending=(descending, False), **options)


def plain_keys(x: Any, name: str, options: dict[str, Any]) -> Any:
    """Missing times become NaT, which must stay last. They have no NaNs, so `nans` is changed to keep it there."""
    array = as_array(x, name)
    has_times = isinstance(array, np.ndarray) and array.dtype.kind in "mM"
    columns = columns_of_table(x) if has_times and is_table(x) else [x]
    if has_times and options["nans"] in ("largest", "by_sign") and any(map(column_of, columns)):
        options["nans"] = "last"
    return array


def sort(x: Any, **options: Any) -> Any:
    column = column_of(x)
    if column is None or options["out"] is not None:
        return lanesort.sort(plain_keys(x, "x", options), **options)
    keys = column.keys("x")
    keys.require_complete(options["memory"])
    if options.pop("return_indices"):
        order = order_of(keys, **options)
        return lanesort.Sorted(column.take(order), order)
    if not keys.is_rebuilt:
        return column.take(order_of(keys, **options))
    if keys.missing is None:
        return column.from_numbers(lanesort.sort(keys.numbers, **options), None, True)
    if options["segments"] is not None or keys.missing.all():
        return column.take(order_of(keys, **options))
    present, numbers = keys.numbers[~keys.missing], np.zeros_like(keys.numbers)
    options["out"] = numbers[: len(present)]
    lanesort.sort(present, **options)
    missing = np.zeros(len(numbers), bool)
    missing[len(present) :] = True
    return column.from_numbers(numbers, missing, True)


def argsort(x: Any, **options: Any) -> Any:
    column = column_of(x)
    if column is None:
        return lanesort.argsort(plain_keys(x, "x", options), **options)
    return order_of(column.keys("x"), **options)


def sort_by_key(keys: Any, values: Any, **options: Any) -> tuple[Any, Any]:
    key_column, value_column = column_of(keys), column_of(values)
    if not (key_column or value_column or is_column_of_objects(values)) or options["out"] is not None:
        return lanesort.sort_by_key(plain_keys(keys, "keys", options), as_array(values, "values"), **options)
    if not key_column:
        keys = plain_keys(keys, "keys", options)
    if not value_column:
        values = as_array(values, "values")
    key_shape = (len(keys),) if key_column else facts(keys, "keys").shape
    value_shape = (len(values),) if value_column else facts(values, "values").shape
    if value_shape != key_shape:
        raise ValueError(f"values has shape {value_shape}, but keys has shape {key_shape}")

    if key_column is None:
        keys, order = lanesort.sort_by_key(keys, np.arange(len(values)), **options)
    else:
        order = order_of(key_column.keys("keys"), **options)
        keys = key_column.take(order)
    if value_column:
        return keys, value_column.take(order)
    if isinstance(values, np.ndarray):
        return keys, values[order]
    return keys, lanesort.take(values, order, device=options["device"])


def top_k(x: Any, k: Any, **options: Any) -> lanesort.TopK:
    column = column_of(x)
    if column is None or options["out"] is not None or options["segments"] is not None:
        return lanesort.top_k(plain_keys(x, "x", options), k, **options)
    keys = column.keys("x")
    if keys.missing is None or not hasattr(k, "__index__") or not 0 <= operator.index(k) <= len(x):
        indices = lanesort.top_k(keys.numbers, k, **options).indices  # It also refuses a bad `k`.
    else:
        k, present = operator.index(k), np.flatnonzero(~keys.missing)
        best = lanesort.top_k(keys.numbers[present], min(k, len(present)), **options).indices
        if len(x) - 1 > np.iinfo(best.dtype).max:
            raise ValueError(f"x has {len(x)} elements, whose positions do not fit {best.dtype}")
        indices = np.concatenate([present[best], np.flatnonzero(keys.missing)[: k - len(best)]]).astype(best.dtype)
        if not options["sorted"]:
            indices.sort()
    return lanesort.TopK(column.take(indices), indices)


def lexsort(keys: Any, descending: Any, **options: Any) -> Any:
    if is_table(keys) or is_column(keys):  # Of a table's columns, NumPy would put the last first, and pandas the first.
        raise TypeError(
            f"keys is a {type(keys).__name__}, and must be a sequence of columns of which the last is the primary one, "
            "such as (table['minor'], table['major'])"
        )
    is_one_flag = isinstance(descending, str) or not hasattr(descending, "__len__")
    directions = [descending] * len(keys) if is_one_flag else list(descending)
    if len(directions) != len(keys):
        raise ValueError(f"descending has {len(directions)} items, but keys has {len(keys)} columns")
    columns: list[tuple[Any, bool]] = []
    for each, direction in zip(keys, directions, strict=True):
        if column := column_of(each):
            read = column.keys("a column of keys")
            columns.append((read.filled(), direction))
            if read.missing is not None:
                columns.append((read.missing, False))
        else:
            columns.append((as_array(each, "a column of keys"), direction))
    arrays, flags = zip(*columns, strict=True)
    return lanesort.lexsort(arrays, descending=flags, **options)


def merge(x1: Any, x2: Any, descending: bool, return_indices: bool, device: object) -> Any:
    """Also of NumPy's times in different units. Missing values come last, those of `x1` first."""
    first, second = column_of(x1), column_of(x2)
    if not (first and second):
        arrays = as_array(x1, "x1"), as_array(x2, "x2")
        if all(isinstance(each, np.ndarray) and each.dtype.kind in "mM" for each in arrays):
            arrays = in_one_unit(*arrays)
        return lanesort.merge(*arrays, descending=descending, return_indices=return_indices, device=device)
    if type(first) is not type(second) or first.dtype != second.dtype:
        raise TypeError(
            f"x1 holds {first.dtype} and x2 holds {second.dtype}; make them columns of one library and type"
        )
    both = type(first)(first.joined(second.data))
    keys, split = both.keys("x1"), len(first.data)
    if keys.missing is None and keys.is_rebuilt and not _core.flag(return_indices, "return_indices"):
        return both.from_numbers(
            _core.merge(keys.numbers[:split], keys.numbers[split:], descending, False, device), None, True
        )
    missing = np.zeros(len(keys.numbers), bool) if keys.missing is None else keys.missing
    present = np.flatnonzero(~missing)
    numbers, split = keys.numbers[present], split - int(np.count_nonzero(missing[:split]))
    order = _core.merge(numbers[:split], numbers[split:], descending, True, device)[1]
    order = np.concatenate([present[order], np.flatnonzero(missing)])
    return (
        lanesort.Sorted(both.take(order), order) if _core.flag(return_indices, "return_indices") else both.take(order)
    )


def gather(call: Callable[..., Any], x: Any, indices: Any, **options: Any) -> Any:
    """`take` or `take_along_axis`. A column is gathered by its own library, which keeps its type."""
    column = column_of(x)
    indices = as_array(indices, "indices") if is_column(indices) or is_table(indices) else indices
    if column is None and not is_column_of_objects(x):
        return call(as_array(x, "x"), indices, **options)
    shape = call(np.broadcast_to(False, len(x)), indices, **options).shape  # Checks the indices and the options.
    if len(shape) != 1:
        raise ValueError(f"x is a column, so indices must be 1-D, and has shape {shape}")
    positions = _core.to_numpy(indices).astype(np.int64)
    positions[positions < 0] += len(x)
    return column.take(positions) if column else np.asarray(x)[positions]


def asarray(x: Any, device: object) -> lanesort.Array:
    return lanesort.asarray(exact_array(x, "x"), device=device)


CALLS: dict[str, Callable[..., Any]] = {
    **{call.__name__: call for call in (sort, argsort, sort_by_key, top_k, lexsort, asarray)},
    "take": partial(gather, lanesort.take),
    "take_along_axis": partial(gather, lanesort.take_along_axis),
}
