"""Reads the arguments of a traced call. It checks them as the extension would, from shapes and types alone."""

import operator
import sys
from collections.abc import Sequence
from typing import Any

import numpy as np

from lanesort import _core
from lanesort._framework import PRIMITIVES, Array, Call, Framework, flat, size_of
from lanesort._host import exact_array
from lanesort._libraries import (
    Untraceable,
    advice_for,
    dtype_name,
    foreign_arrays,
    is_a,
    is_column,
    library_of,
    segment_arrays,
)

INDEX_TYPES = ("int32", "uint32", "int64", "uint64")
INTEGER_TYPES = ("int8", "uint8", "int16", "uint16", *INDEX_TYPES)
KEY_TYPES = ("bool", *INTEGER_TYPES, "float16", "bfloat16", "float32", "float64")
TYPES = (*KEY_TYPES, "complex64", "complex128")
WORDS = {
    "algorithm": ("auto", "bitonic", "merge", "radix"),
    "method": ("linear", "lower", "higher", "nearest", "midpoint"),
    "mode": ("largest", "smallest"),
    "nans": ("last", "largest", "by_sign"),
    "op": ("sum", "min", "max"),
    "side": ("left", "right"),
}
FLAGS = (
    "descending",
    "include_initial",
    "invert",
    "keepdims",
    "return_indices",
    "signed_zeros",
    "skip_nan",
    "sorted",
    "stable",
)


def is_traced(value: Any) -> bool:
    return any(library.is_traced(array) for library, array in foreign_arrays([value]))


def parse_flag(value: Any, name: str) -> bool:
    if not isinstance(value, (int, np.bool)):
        raise TypeError(f"{name} is {value!r}, and must be True or False")
    return bool(value)


def parse_integer(value: Any, name: str) -> Any:
    """A symbolic length stays one."""
    if type(value) is int:
        return value
    if is_a(value, "torch", "SymInt") or (
        "jax.export" in sys.modules and sys.modules["jax.export"].is_symbolic_dim(value)
    ):
        return value
    if is_traced(value):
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


class Tracer:
    """One call's keywords, and the means to read its arrays and to run primitives on them."""

    def __init__(self, framework: Framework, call: str, arguments: Sequence[Any], options: dict[str, Any]) -> None:
        self.framework, self.options = framework, options
        arrays = foreign_arrays([*arguments, *options.values()])
        self.like = next(array for library, array in arrays if library is framework.library)  # Constants go beside it.
        options |= self.framework.placement(options.pop("device"), options.pop("memory", None))
        for name, value in options.items():
            if name in FLAGS and (call, name) != ("lexsort", "descending"):
                options[name] = parse_flag(value, name)
            elif name in WORDS and not (isinstance(value, str) and value in WORDS[name]):
                raise ValueError(f"{name} is {value!r}, and must be one of {', '.join(map(repr, WORDS[name]))}")
        if "index_dtype" in options or options.get("return_indices"):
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
        return tuple.__new__(type(results), map(self.store_one, results, out))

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

    def call(self, name: str, *arrays: Array, **changes: Any) -> Call:
        segments = self.segments(arrays[0]) if PRIMITIVES[name].segmented else ()
        return Call(self.framework, PRIMITIVES[name], arrays, segments, self.options | changes)

    def bind(self, name: str, *arrays: Array, **changes: Any) -> Any:
        """Runs a primitive with those of the call's options that it takes."""
        results = self.call(name, *arrays).another(name, *arrays, **changes)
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

    def from_host(self, x: Any, dtype: str) -> Array:
        """A host array of `dtype` that the extension has made. NumPy may lack bfloat16."""
        wide = _core.convert(x, "float32") if dtype == "bfloat16" else x
        return self.framework.constant(_core.to_numpy(wide), dtype, self.like)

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
