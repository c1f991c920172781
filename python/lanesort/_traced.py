"""The public calls on arrays that PyTorch or JAX traces, differentiates or maps.

Each checks its arguments as the extension would, reading only shapes and types, and hands them to a primitive.
"""

import operator
import sys
from collections.abc import Sequence
from typing import Any

import numpy as np

import lanesort
from lanesort import _core
from lanesort._host import exact_array
from lanesort._libraries import (
    Untraceable,
    advice_for,
    declined,
    dtype_name,
    foreign_arrays,
    is_a,
    is_column,
    library_of,
    segment_arrays,
    tracing_library,
)
from lanesort._primitives import PRIMITIVES, Array, Call, Framework, size_of, with_length
from lanesort._search import are_python_numbers, as_needles, common_type, narrow, numbers_on_host

INDEX_TYPES = ("int32", "uint32", "int64", "uint64")
INTEGER_TYPES = ("int8", "uint8", "int16", "uint16", *INDEX_TYPES)
KEY_TYPES = ("bool", *INTEGER_TYPES, "float16", "bfloat16", "float32", "float64")
TYPES = (*KEY_TYPES, "complex64", "complex128")
WORDS = {
    "algorithm": ("auto", "bitonic", "merge", "radix"),
    "mode": ("largest", "smallest"),
    "nans": ("last", "largest", "by_sign"),
    "side": ("left", "right"),
}
FLAGS = ("descending", "include_initial", "signed_zeros", "stable")


def parse_flag(value: Any, name: str) -> bool:
    if not isinstance(value, (int, np.bool)):
        raise TypeError(f"{name} is {value!r}, and must be True or False")
    return bool(value)


def parse_integer(value: Any, name: str) -> Any:
    """A symbolic length stays one."""
    if is_a(value, "torch", "SymInt") or ("jax" in sys.modules and sys.modules["jax"].export.is_symbolic_dim(value)):
        return value
    if (library := library_of(value)) and library.is_traced(value):
        raise TypeError(f"{name} is being traced, but it decides a shape; pass a Python integer")
    if not hasattr(value, "__index__"):
        raise TypeError(f"{name} is {value!r}, and must be an integer")
    return operator.index(value)


def parse_axis(axis: Any, x: Array) -> int:
    """Counted from the end."""
    number = int(parse_integer(axis, "axis"))
    if not -x.ndim <= number < x.ndim:
        raise ValueError(f"axis {number} is out of range for an array of {x.ndim} dimensions")
    return int(number % x.ndim - x.ndim)


def concrete(value: Any) -> Any:
    """With PyTorch's symbolic numbers as Python's. It then compiles again if they change."""
    if isinstance(value, (list, tuple)):
        return type(value)(map(concrete, value))
    return int(value) if is_a(value, "torch", "SymInt") else float(value) if is_a(value, "torch", "SymFloat") else value


def flat(x: Array) -> Array:
    return x.reshape((size_of(x.shape),))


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
            return Tracer(library.framework(), name, arguments).run()
        except Untraceable:
            if any(library.is_traced(array) for library, array in foreign_arrays(arguments.values())):
                raise
    # Dynamo may have compiled the public call into one that always comes back here.
    call = getattr(sys.modules.get("lanesort._dynamo"), "between_graphs", call_public)
    token = declined.set(True)
    try:
        return call(name, arguments)
    finally:
        declined.reset(token)


class Tracer:
    """One call. The method with the call's name takes its positional arguments, and its keywords are in `options`."""

    def __init__(self, framework: Framework, name: str, arguments: dict[str, Any]) -> None:
        positional, keywords = parameters(name)
        self.framework, self.name = framework, name
        self.arguments = [arguments[key] for key in positional]
        self.options = {key: arguments[key] for key in keywords}
        arrays = foreign_arrays([*self.arguments, *self.options.values()])
        self.like = next(array for library, array in arrays if library is framework.library)  # Constants go beside it.

    def run(self) -> Any:
        self.parse_options(self.name)
        results = getattr(self, self.name)(*self.arguments)
        return results if self.options.get("out") is None else self.store(results, self.options["out"])

    def parse_options(self, call: str) -> None:
        options = self.options
        options |= self.framework.placement(options.pop("device"), options.pop("memory", None))
        for name, value in options.items():
            if name in FLAGS and (call, name) != ("lexsort", "descending"):
                options[name] = parse_flag(value, name)
            elif name in WORDS and not (isinstance(value, str) and value in WORDS[name]):
                raise ValueError(f"{name} is {value!r}, and must be one of {', '.join(map(repr, WORDS[name]))}")
        if "index_dtype" in options:
            options["index_dtype"] = self.index_type()

    def index_type(self) -> str:
        asked, out = self.options.get("index_dtype"), self.options.get("out")
        if asked is None:
            out = out[-1] if isinstance(out, tuple) and out else out
            has_type = library_of(out) is self.framework.library and self.framework.type_of(out) in INDEX_TYPES
            return self.framework.type_of(out) if has_type else self.framework.integer
        if dtype_name(asked) not in INDEX_TYPES:
            raise TypeError(f"index_dtype is {dtype_name(asked)}, and must be a 32- or 64-bit integer")
        return dtype_name(asked)

    def store(self, results: Any, out: Any) -> Any:
        if not isinstance(results, tuple):
            return self.store_one(results, out)
        if not isinstance(out, tuple) or len(out) != 2:
            raise TypeError("the call has two results, so out must be a tuple of two arrays")
        return tuple(map(self.store_one, results, out))

    def store_one(self, result: Array, out: Any) -> Any:
        if out is None:
            return result
        if library_of(out) is not self.framework.library:
            raise Untraceable(f"out is a {type(out).__name__}, which a traced call cannot write; use the call's result")
        have, want = self.framework.type_of(out), self.framework.type_of(result)
        if have != want:
            raise TypeError(f"out holds {have}, but the result holds {want}")
        if self.options.get("axis", 0) is None and size_of(out.shape) == size_of(result.shape):
            result = result.reshape(out.shape)
        if out.shape != result.shape:
            raise ValueError(f"out has shape {tuple(out.shape)}, but the result has shape {tuple(result.shape)}")
        self.framework.store(result, out)
        return out

    def bind(self, name: str, *arrays: Array, **changes: Any) -> Any:
        """Runs a primitive with those of the call's options that it takes."""
        segments = self.segments(arrays[0]) if PRIMITIVES[name].segmented else ()
        results = Call(self.framework, PRIMITIVES[name], arrays, segments, self.options).another(
            name, *arrays, **changes
        )
        return tuple(results) if len(results) > 1 else results[0]

    def array(self, x: Any, name: str, types: Sequence[str] = TYPES) -> Array:
        """An argument as an operand. What is on the host becomes a constant."""
        library = library_of(x)
        if library is not self.framework.library:
            if library or is_column(x):
                raise Untraceable(f"{name} is a {type(x).__name__}, but the call is traced; use arrays of one library")
            x = exact_array(concrete(x), name)
            if x.size == 0 and "float64" not in types:  # NumPy gives an empty list a float type.
                x = x.astype(np.int64)
            if x.dtype.name not in TYPES:
                raise Untraceable(f"{name} holds {x.dtype}, which a traced call cannot hold; index it with an argsort")
            x = x.astype(x.dtype.newbyteorder("="), copy=False)
        x = self.framework.adopt(x, name, self.like)
        if (dtype := self.framework.type_of(x)) in types:
            return x
        if "float32" not in types:
            raise TypeError(f"{name} holds {dtype}, and must hold {'32- or 64-bit ' * (types is INDEX_TYPES)}integers")
        advice = advice_for(None) if "complex" in dtype else "convert it to one such as float32"
        raise TypeError(
            f"{name} holds {dtype}, and lanesort takes bools, integers and floats of 16 to 64 bits; {advice}"
        )

    def keys(self, x: Any, name: str = "x") -> Array:
        return self.array(x, name, KEY_TYPES)

    def segments(self, x: Array) -> list[Array]:
        if self.options.get("segments") is None:
            return []
        bounds = [
            self.array(each, "segments", INDEX_TYPES) for each in segment_arrays(concrete(self.options["segments"]))
        ]
        if x.ndim != 1:
            raise ValueError(f"segments takes a 1-D array, not one of shape {tuple(x.shape)}")
        if any(each.ndim != 1 or each.shape != bounds[0].shape for each in bounds):
            raise ValueError("segments must be 1-D offsets, or 1-D begins and ends of one length")
        return bounds

    def along_axis(self, name: str, *arrays: Array, **changes: Any) -> Any:
        """`bind`, for a call to which `axis=None` means flat."""
        if self.options["axis"] is None:
            return self.bind(name, *map(flat, arrays), axis=-1, **changes)
        return self.bind(name, *arrays, axis=parse_axis(self.options["axis"], arrays[0]), **changes)

    def needed_axis(self, x: Array) -> int:
        """For a call that takes `axis=None` only with a 1-D array."""
        if self.options["axis"] is None and x.ndim != 1:
            raise ValueError(f"x has shape {tuple(x.shape)}, so axis must be given")
        return -1 if self.options["axis"] is None else parse_axis(self.options["axis"], x)

    # The calls.

    def sort(self, x: Any) -> Any:
        return self.along_axis("sort", self.keys(x))

    def argsort(self, x: Any) -> Any:
        return self.along_axis("argsort", self.keys(x))

    def sort_by_key(self, keys: Any, values: Any) -> Any:
        keys, values = self.keys(keys, "keys"), self.array(values, "values")
        if values.shape != keys.shape:
            raise ValueError(f"values has shape {tuple(values.shape)}, but keys has shape {tuple(keys.shape)}")
        return self.along_axis("sort_by_key", keys, values)

    def top_k(self, x: Any, k: Any) -> Any:
        x, k, axis = self.keys(x), parse_integer(k, "k"), self.options["axis"]
        length = size_of(x.shape) if axis is None else x.shape[parse_axis(axis, x)]
        if k < 0 or k > length:
            raise ValueError(f"k is {k}, and must be from 0 to the axis's length, {length}")
        return self.along_axis("top_k", x, k=k)

    def lexsort(self, keys: Any) -> Any:
        if not isinstance(keys, (list, tuple)):
            keys = self.keys(keys, "keys")
            if keys.ndim < 2:
                raise ValueError(f"keys has shape {tuple(keys.shape)}, and must have a column in each row")
        columns = [self.keys(each, "a column of keys") for each in keys]
        if not columns:
            raise ValueError("keys has no columns")
        if any(each.shape != columns[0].shape for each in columns):
            raise ValueError(f"the columns of keys have shapes {[tuple(each.shape) for each in columns]}, which differ")
        descending = self.options["descending"]
        directions = descending if isinstance(descending, (list, tuple, np.ndarray)) else [descending] * len(columns)
        if len(directions) != len(columns):
            raise ValueError(f"descending has {len(directions)} items, but keys has {len(columns)} columns")
        return self.along_axis("lexsort", *columns, descending=tuple(parse_flag(d, "descending") for d in directions))

    def searchsorted(self, x1: Any, x2: Any) -> Any:
        haystack = self.keys(x1, "x1")
        if haystack.ndim == 0:
            raise ValueError("x1 has shape (), and must have an axis to search")
        if self.options["sorter"] is not None:
            sorter = self.array(self.options["sorter"], "sorter", INTEGER_TYPES)
            if sorter.shape != haystack.shape:
                raise ValueError(
                    f"sorter has shape {tuple(sorter.shape)} and x1 has {tuple(haystack.shape)}, which differ"
                )
            haystack = self.bind("take_along_axis", self.framework.detach(haystack), self.indices(sorter), axis=-1)
        if is_a(x2, "torch", "SymInt", "SymFloat"):  # One graph serves every value of it.
            xp = self.framework.xp
            own = xp.int64 if is_a(x2, "torch", "SymInt") else xp.float64
            x2 = xp.scalar_tensor(x2, dtype=own, device=haystack.device)
            x2 = x2.to(haystack.dtype) if self.framework.is_inexact(haystack) else x2
        if library_of(x2):
            return self.search(*self.framework.comparable(haystack, self.keys(x2, "x2")), self.options["side"])

        # Numbers on the host are searched for by their neighbours in the sorted array's type, as `_search.py` does.
        dtype, options, x2 = self.framework.type_of(haystack), self.options, concrete(x2)
        needles = narrow(as_needles(x2), dtype) if are_python_numbers(x2) else as_needles(x2)
        near, right = _core.neighbours(
            numbers_on_host(needles), dtype, options["side"], options["descending"], options["nans"]
        )
        wide = _core.to_numpy(_core.convert(near, "float32") if dtype == "bfloat16" else near)
        near = self.framework.astype(self.keys(wide, "x2"), dtype)
        if right.all() or not right.any():
            return self.search(haystack, near, "right" if right.any() else "left")
        sides = [self.search(haystack, near, side) for side in ("right", "left")]
        return self.framework.xp.where(self.array(right, "x2"), *sides)

    def search(self, haystack: Array, needles: Array, side: str) -> Array:
        if haystack.ndim > 1 and needles.shape[:-1] != haystack.shape[:-1]:
            raise ValueError(
                f"x1 has shape {tuple(haystack.shape)} and x2 has {tuple(needles.shape)}, whose rows differ"
            )
        return self.bind("searchsorted", haystack, needles, side=side)

    def cumulative_sum(self, x: Any) -> Any:
        x, options = self.keys(x), self.options
        x = flat(x) if x.ndim == 0 else x
        if options["include_initial"] and options["segments"] is not None:
            raise ValueError("include_initial and segments cannot be given together")
        axis = self.needed_axis(x)
        sums = self.bind("cumulative_sum", x, axis=axis, dtype=self.sum_type(x))
        if not options["include_initial"]:
            return sums
        xp = self.framework.xp
        zero = self.framework.astype(self.array(np.zeros((), "i4"), "x"), self.framework.type_of(sums))
        return xp.concatenate([xp.broadcast_to(zero, with_length(sums.shape, axis, 1)), sums], axis=axis)

    def sum_type(self, x: Array) -> str:
        """As `default_sum_type` in the binding."""
        have, asked, out = self.framework.type_of(x), self.options.get("dtype"), self.options.get("out")
        if asked is not None:
            if dtype_name(asked) not in KEY_TYPES:
                raise TypeError(
                    f"dtype is {dtype_name(asked)}, and must be bool, or an integer or a float of up to 64 bits"
                )
            return dtype_name(asked)
        if library_of(out) is self.framework.library:
            want = self.framework.type_of(out)
            if common_type(have, want) != want:
                raise TypeError(
                    f"x holds {have} and out holds {want}, which would change the terms before they are added; "
                    "pass an out that holds them, or ask for the conversion with dtype="
                )
            return want
        if self.framework.is_inexact(x) or have.endswith("64"):
            return have
        return "u" * (have.startswith("u") and self.framework.library.unsigned_sums) + self.framework.integer

    def indices(self, indices: Any) -> Array:
        indices = self.array(indices, "indices", INTEGER_TYPES)
        return indices if self.framework.type_of(indices) in INDEX_TYPES else self.framework.astype(indices, "int32")

    def take(self, x: Any, indices: Any) -> Any:
        x = self.array(x, "x")
        x = flat(x) if x.ndim == 0 else x
        return self.bind("take", x, self.indices(indices), axis=self.needed_axis(x))

    def take_along_axis(self, x: Any, indices: Any) -> Any:
        x, indices, axis = self.array(x, "x"), self.indices(indices), self.options["axis"]
        x, axis = (flat(x), -1) if axis is None else (x, parse_axis(axis, x))
        if indices.ndim != x.ndim or any(
            a != b and a != 1 and b != 1
            for a, b in zip(with_length(x.shape, axis), with_length(indices.shape, axis), strict=True)
        ):
            raise ValueError(
                f"x has shape {tuple(x.shape)} and indices has {tuple(indices.shape)}, which do not broadcast"
            )
        return self.bind("take_along_axis", x, indices, axis=axis)
