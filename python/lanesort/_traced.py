"""The public calls on arrays that PyTorch or JAX traces, differentiates or maps.

Each function here that has a call's name takes that call's positional arguments, and hands them to primitives.
"""

import sys
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

import lanesort
from lanesort import _core
from lanesort._derivatives import INTERPOLATING, quantile_of_traced
from lanesort._framework import Array, Framework, flat, is_inexact, size_of, with_length
from lanesort._groups import bytes_of, held_by
from lanesort._host import is_missing
from lanesort._libraries import Untraceable, declined, dtype_name, is_a, library_of, tracing_library
from lanesort._primitives import segment_count
from lanesort._search import are_python_numbers, as_needles, common_type, narrow, numbers_on_host
from lanesort._selection import read_quantiles, read_ranks
from lanesort._tracer import (
    INDEX_TYPES,
    INTEGER_TYPES,
    TYPES,
    Tracer,
    concrete,
    is_traced,
    parse_axis,
    parse_flag,
    parse_integer,
)


def parameters(name: str) -> tuple[Sequence[str], Sequence[str]]:
    """A public call's positional ones, and its keywords."""
    code = getattr(lanesort, name).__code__
    count = code.co_argcount
    return code.co_varnames[:count], code.co_varnames[count : count + code.co_kwonlyargcount]


def call_public(name: str, arguments: dict[str, Any]) -> Any:
    positional, keywords = parameters(name)
    return getattr(lanesort, name)(*(arguments[key] for key in positional), **{key: arguments[key] for key in keywords})


def trace(name: str, arguments: dict[str, Any]) -> Any:
    """Runs a call through the framework of its arrays, or else in the ordinary way if none of them is traced."""
    library = tracing_library(*arguments.values())
    if library and not isinstance(arguments["device"], _core.Explaining):
        try:
            return run(library.framework(), name, arguments)
        except Untraceable:
            if any(map(is_traced, arguments.values())):
                raise
    # Dynamo may have compiled the public call into one that always comes back here.
    call = getattr(sys.modules.get("lanesort._dynamo"), "between_graphs", call_public)
    token = declined.set(True)
    try:
        return call(name, arguments)
    finally:
        declined.reset(token)


def run(framework: Framework, name: str, given: dict[str, Any]) -> Any:
    positional, keywords = parameters(name)
    arguments = [given[key] for key in positional]
    tracer = Tracer(framework, name, arguments, {key: given[key] for key in keywords})
    results = (partial(unique, name) if name.startswith("unique_") else globals()[name])(tracer, *arguments)
    return results if given.get("out") is None else tracer.store(results, given["out"])


def sort(tracer: Tracer, x: Any) -> Any:
    x, options = tracer.keys(x), tracer.options
    if not options["return_indices"]:
        return tracer.along_axis("sort", x)
    order = tracer.along_axis("argsort", x)
    x, axis = (flat(x), -1) if options["axis"] is None else (x, parse_axis(options["axis"], x))
    return tracer.bind("take_along_axis", x, order, axis=axis), order


def argsort(tracer: Tracer, x: Any) -> Any:
    return tracer.along_axis("argsort", tracer.keys(x))


def sort_by_key(tracer: Tracer, keys: Any, values: Any) -> Any:
    keys, values = tracer.keys(keys, "keys"), tracer.array(values, "values")
    if values.shape != keys.shape:
        raise ValueError(f"values has shape {tuple(values.shape)}, but keys has shape {tuple(keys.shape)}")
    return tracer.along_axis("sort_by_key", keys, values)


def top_k(tracer: Tracer, x: Any, k: Any) -> Any:
    x, k, axis = tracer.keys(x), parse_integer(k, "k"), tracer.options["axis"]
    length = size_of(x.shape) if axis is None else x.shape[parse_axis(axis, x)]
    if k < 0 or (tracer.options["segments"] is None and k > length):
        raise ValueError(f"k is {k}, and must be from 0 to the axis's length, {length}")
    return tracer.along_axis("top_k", x, k=k)


def lexsort(tracer: Tracer, keys: Any) -> Any:
    if not isinstance(keys, (list, tuple)):
        keys = tracer.keys(keys, "keys")
        if keys.ndim < 2:
            raise ValueError(f"keys has shape {tuple(keys.shape)}, and must have a column in each row")
    columns = [tracer.keys(each, "a column of keys") for each in keys]
    if not columns:
        raise ValueError("keys has no columns")
    if any(each.shape != columns[0].shape for each in columns):
        raise ValueError(f"the columns of keys have shapes {[tuple(each.shape) for each in columns]}, which differ")
    descending = tracer.options["descending"]
    directions = descending if isinstance(descending, (list, tuple, np.ndarray)) else [descending] * len(columns)
    if len(directions) != len(columns):
        raise ValueError(f"descending has {len(directions)} items, but keys has {len(columns)} columns")
    return tracer.along_axis("lexsort", *columns, descending=tuple(parse_flag(d, "descending") for d in directions))


def searchsorted(tracer: Tracer, x1: Any, x2: Any) -> Any:
    haystack = tracer.keys(x1, "x1")
    if haystack.ndim == 0:
        raise ValueError("x1 has shape (), and must have an axis to search")
    if tracer.options["sorter"] is not None:
        sorter = tracer.array(tracer.options["sorter"], "sorter", INTEGER_TYPES)
        if sorter.shape != haystack.shape:
            raise ValueError(f"sorter has shape {tuple(sorter.shape)} and x1 has {tuple(haystack.shape)}, which differ")
        haystack = tracer.bind(
            "take_along_axis", tracer.framework.detach(haystack), read_indices(tracer, sorter), axis=-1
        )
    if is_a(x2, "torch", "SymInt", "SymFloat"):  # One graph serves every value of it.
        xp = tracer.framework.xp
        own = xp.int64 if is_a(x2, "torch", "SymInt") else xp.float64
        x2 = xp.scalar_tensor(x2, dtype=own, device=haystack.device)
        x2 = x2.to(haystack.dtype) if tracer.framework.is_inexact(haystack) else x2
    if library_of(x2):
        return search(tracer, *tracer.framework.comparable(haystack, tracer.keys(x2, "x2")), tracer.options["side"])

    # Numbers on the host are searched for by their neighbours in the sorted array's type, as `_search.py` does.
    dtype, options, x2 = tracer.framework.type_of(haystack), tracer.options, concrete(x2)
    needles = narrow(as_needles(x2), dtype) if are_python_numbers(x2) else as_needles(x2)
    near, right = _core.neighbours(
        numbers_on_host(needles), dtype, options["side"], options["descending"], options["nans"]
    )
    near = tracer.from_host(near, dtype)
    if right.all() or not right.any():
        return search(tracer, haystack, near, "right" if right.any() else "left")
    sides = [search(tracer, haystack, near, side) for side in ("right", "left")]
    return tracer.framework.xp.where(tracer.array(right, "x2"), *sides)


def search(tracer: Tracer, haystack: Array, needles: Array, side: str) -> Array:
    if haystack.ndim > 1 and needles.ndim == 0:  # It is looked for in every row.
        needles = tracer.framework.xp.broadcast_to(needles, with_length(haystack.shape, -1, 1))
        return search(tracer, haystack, needles, side).reshape(haystack.shape[:-1])
    if haystack.ndim > 1 and needles.shape[:-1] != haystack.shape[:-1]:
        raise ValueError(f"x1 has shape {tuple(haystack.shape)} and x2 has {tuple(needles.shape)}, whose rows differ")
    return tracer.bind("searchsorted", haystack, needles, side=side)


def cumulative_sum(tracer: Tracer, x: Any, name: str = "cumulative_sum", initial: int = 0) -> Any:
    x, framework, options = tracer.array(x, "x"), tracer.framework, tracer.options
    x = flat(x) if x.ndim == 0 else x
    if options["include_initial"] and options["segments"] is not None:
        raise ValueError("include_initial and segments cannot be given together")
    axis, have, dtype = tracer.needed_axis(x), framework.type_of(x), sum_type(tracer, x)
    if "complex" in have and "complex" not in dtype:
        raise TypeError(f"x holds {have}, and {dtype} would drop its imaginary parts; pass x.real")
    results = tracer.bind(name, framework.astype(x, dtype) if "complex" in dtype else x, axis=axis, dtype=dtype)
    if not options["include_initial"]:
        return results
    first = framework.xp.broadcast_to(framework.constant(initial, dtype, x), with_length(x.shape, axis, 1))
    return framework.xp.concatenate([first, results], axis=axis)


def cumulative_prod(tracer: Tracer, x: Any) -> Any:
    return cumulative_sum(tracer, x, "cumulative_prod", initial=1)


def sum_type(tracer: Tracer, x: Array) -> str:
    have, asked, out = tracer.framework.type_of(x), tracer.options.get("dtype"), tracer.options.get("out")
    if asked is not None:
        if dtype_name(asked) not in TYPES:
            raise TypeError(f"dtype is {dtype_name(asked)}, and must be bool, or a number of up to 64 bits")
        return dtype_name(asked)
    if library_of(out) is tracer.framework.library:
        want = tracer.framework.type_of(out)
        if common_type(have, want) != want:
            raise TypeError(
                f"x holds {have} and out holds {want}, which would change the terms before they are added; "
                "pass an out that holds them, or ask for the conversion with dtype="
            )
        return want
    return tracer.framework.sum_type(have)


def read_indices(tracer: Tracer, indices: Any) -> Array:
    indices = tracer.array(indices, "indices", INTEGER_TYPES)
    return indices if tracer.framework.type_of(indices) in INDEX_TYPES else tracer.framework.astype(indices, "int32")


def take(tracer: Tracer, x: Any, indices: Any) -> Any:
    x = tracer.array(x, "x")
    x = flat(x) if x.ndim == 0 else x
    return tracer.bind("take", x, read_indices(tracer, indices), axis=tracer.needed_axis(x))


def take_along_axis(tracer: Tracer, x: Any, indices: Any) -> Any:
    x, indices, axis = tracer.array(x, "x"), read_indices(tracer, indices), tracer.options["axis"]
    x, axis = (flat(x), -1) if axis is None else (x, parse_axis(axis, x))
    if indices.ndim != x.ndim or any(
        a != b and a != 1 and b != 1
        for a, b in zip(with_length(x.shape, axis), with_length(indices.shape, axis), strict=True)
    ):
        raise ValueError(f"x has shape {tuple(x.shape)} and indices has {tuple(indices.shape)}, which do not broadcast")
    return tracer.bind("take_along_axis", x, indices, axis=axis)


def merge(tracer: Tracer, x1: Any, x2: Any) -> Any:
    a, b, framework = tracer.keys(x1, "x1"), tracer.keys(x2, "x2"), tracer.framework
    have = framework.type_of(a), framework.type_of(b)
    if (dtype := common_type(*have)) is None:
        raise TypeError(f"x1 holds {have[0]} and x2 holds {have[1]}, and no type holds both exactly; convert one")
    if a.ndim == 0 or b.ndim == 0 or a.shape[:-1] != b.shape[:-1]:
        raise ValueError(f"x1 has shape {tuple(a.shape)} and x2 has {tuple(b.shape)}, which cannot be joined in rows")
    if "bfloat16" in have and {*have} - {"bfloat16"} <= {"bool", "int8", "uint8"}:
        dtype = "bfloat16"
    name = "merge_with_indices" if tracer.options["return_indices"] else "merge"
    return tracer.bind(name, framework.astype(a, dtype), framework.astype(b, dtype))


def partition(tracer: Tracer, x: Any, kth: Any, name: str = "partition") -> Any:
    x, axis = tracer.keys(x), tracer.options["axis"]
    if is_traced(kth):
        raise TypeError("kth is being traced, but must be known beforehand; pass Python integers")
    ranks = [int(parse_integer(each, "kth")) for each in read_ranks(concrete(kth))]
    length = size_of(x.shape) if axis is None else x.shape[parse_axis(axis, x)]
    for rank in ranks:
        if size_of(x.shape) != 0 and not -length <= rank < length:
            raise ValueError(f"kth is {rank}, and must be from {-length} to {length - 1}")
    return tracer.along_axis(name, x, kth=tuple(ranks))


def argpartition(tracer: Tracer, x: Any, kth: Any) -> Any:
    return partition(tracer, x, kth, "argpartition")


def reduced_last(tracer: Tracer, x: Array) -> tuple[Array, list[Any]]:
    """`x` with the axes of a quantile joined at the end, and the shape of the result for one quantile."""
    axis, keeps = tracer.options["axis"], tracer.options["keepdims"]
    named = range(x.ndim) if axis is None else axis if isinstance(axis, (list, tuple)) else [axis]
    axes = sorted(x.ndim + parse_axis(each, x) for each in named)
    if len(set(axes)) != len(axes):
        raise ValueError(f"axis is {axis}, which names an axis twice")
    if tracer.options["segments"] is not None:
        return x, [segment_count(tracer.call("median", x)), *[1] * keeps]
    kept = [length for d, length in enumerate(x.shape) if d not in axes]
    shape = [1 if d in axes else length for d, length in enumerate(x.shape)] if keeps else kept
    moved = tracer.framework.xp.moveaxis(x, tuple(axes), tuple(range(len(kept), x.ndim))) if axes else x
    return moved.reshape((*kept, size_of([x.shape[d] for d in axes]))), shape


def quantile_type(tracer: Tracer, x: Array, q_type: str) -> str:
    """As in the binding. The type of `q` is "python" if it takes no part."""
    dtype = tracer.framework.type_of(x)
    if tracer.options["method"] not in INTERPOLATING:
        if x.shape[-1] == 0 and tracer.options["segments"] is None and not is_inexact(dtype):
            raise ValueError(f"x has no element to pick, and {dtype} has no NaN")
        return dtype
    if q_type == "python" and is_inexact(dtype):
        return dtype
    return "float32" if q_type == common_type("float32", dtype) == "float32" else tracer.framework.real


def quantile(tracer: Tracer, x: Any, q: Any) -> Any:
    (x, shape), framework, options = reduced_last(tracer, tracer.keys(x)), tracer.framework, tracer.options
    if is_traced(q):
        q = tracer.keys(q, "q")
        q_shape, q_type, is_python = q.shape, framework.type_of(q), framework.is_number(q)
    else:
        values, q_shape, q_type, is_python = read_quantiles(concrete(q))
        if wrong := [each for each in values if not 0 <= each <= 1]:
            raise ValueError(f"q is {wrong[0]}, and must be from 0 to 1")
    if not is_inexact(q_type) and options["method"] == "linear":
        options["method"] = "lower"
    q_type = "python" if is_python else "float32" if is_inexact(q_type) and q_type != "float64" else "float64"
    dtype = quantile_type(tracer, x, q_type)
    if not is_traced(q):
        return tracer.bind("quantile", x, q=tuple(values), q_type=q_type, dtype=dtype).reshape((*q_shape, *shape))
    if x.shape[-1] == 0:
        raise ValueError("x has no elements to take quantiles of, so q cannot be traced")
    q = framework.astype(flat(q), "float32" if q_type == "float32" else framework.real)
    return quantile_of_traced(tracer.call("quantile", x, axis=-1, dtype=dtype), q).reshape((*q_shape, *shape))


def median(tracer: Tracer, x: Any) -> Any:
    x, shape = reduced_last(tracer, tracer.keys(x))
    return tracer.bind("median", x, dtype=quantile_type(tracer, x, "python")).reshape(shape)


def isin(tracer: Tracer, x1: Any, x2: Any) -> Any:
    framework = tracer.framework
    x1, x2 = concrete(x1), concrete(list(x2) if isinstance(x2, (set, frozenset)) else x2)
    if not library_of(x2):  # Only those that the type of `x1` holds can be equal to any of it.
        keys = tracer.array(x1, "x1")
        dtype = framework.type_of(keys)
        x2 = [each for each in x2 if not is_missing(each)] if isinstance(x2, (list, tuple)) else x2
        members = narrow(as_needles(x2), dtype) if are_python_numbers(x2) else as_needles(x2)
        if "complex" in dtype and np.iscomplexobj(members):
            rounded = members.astype(dtype)
            return tracer.bind("isin", keys, tracer.array(rounded[rounded == members], "x2"))
        return tracer.bind("isin", keys, tracer.from_host(held_by(members, dtype, "x2"), dtype))
    members = tracer.array(x2, "x2")
    if isinstance(x1, (int, float)) and "float" in (dtype := framework.type_of(members)):
        x1 = tracer.from_host(narrow(as_needles(x1), dtype), dtype)
    return tracer.bind("isin", *framework.comparable(tracer.array(x1, "x1"), members))


def unique(name: str, tracer: Tracer, x: Any) -> Any:
    size, fill, framework = tracer.options["size"], tracer.options["fill_value"], tracer.framework
    keys = tracer.array(x, "x")
    if size is None and fill is not None:
        raise ValueError("fill_value is given, so size must be too")
    size = framework.count_distinct(x) if size is None else parse_integer(size, "size")
    if size is not None and size < 0:
        raise ValueError(f"size is {size}, and must not be negative")
    if fill is None:
        return tracer.bind(name, keys, size=size)

    # The padding is where the counts are zero.
    dtype = framework.type_of(keys)
    if is_traced(fill):
        fill = tracer.array(fill, "fill_value").reshape(())
        have = framework.type_of(fill)
        if (is_inexact(have) and not is_inexact(dtype)) or ("complex" in have and "complex" not in dtype):
            raise TypeError(f"fill_value is a traced {have}, which {dtype} may not hold; convert it first")
        fill = framework.astype(fill, dtype)
    else:
        element = (b"\0\0" if dtype == "bfloat16" else b"") + bytes_of(concrete(fill), dtype)
        fill = framework.constant(np.frombuffer(element, dtype.replace("bfloat16", "float32"))[0], dtype, keys)
    values, *rest = tracer.bind(
        "unique_counts" if name in ("unique_values", "unique_counts") else "unique_all", keys, size=size
    )
    values = framework.xp.where(rest[-1] > 0, values, fill)
    return values if name == "unique_values" else (values, rest[1]) if name == "unique_inverse" else (values, *rest)


def reduce_by_key(tracer: Tracer, keys: Any, values: Any) -> Any:
    labels = tracer.keys(keys, "keys")
    terms = tracer.array(values, "values") if tracer.options["op"] == "sum" else tracer.keys(values, "values")
    if terms.shape != labels.shape:
        raise ValueError(f"values has shape {tuple(terms.shape)}, but keys has shape {tuple(labels.shape)}")
    return tracer.bind("reduce_by_key", flat(labels), flat(terms), size=tracer.framework.count_distinct(keys))
