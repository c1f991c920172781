"""The primitives' derivatives, written once for both frameworks.

Most calls only move elements, so their twin finds the indices and gathers with the framework's own operation. The
framework then supplies both modes of differentiation, to any order.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from lanesort._framework import Array, Call, flat, size_of, with_length

ASCENDING = {
    "axis": -1,
    "descending": False,
    "stable": True,
    "nans": "last",
    "signed_zeros": False,
    "algorithm": "auto",
}
INTERPOLATING = ("linear", "midpoint")


def pick(call: Call, x: Array, indices: Array, axis: int = -1) -> Array:
    """A gather along the call's axis. The frameworks cannot gather every integer type, so those go through ours."""
    axis = call.options.get("axis", axis)
    if call.framework.is_inexact(x):
        return call.framework.gather(x, indices, axis)
    return call.another("take_along_axis", x, indices, axis=axis)[0]


def detached(call: Call) -> list[Array]:
    return [call.framework.detach(x) for x in call.arrays]


def sort_twin(call: Call) -> Sequence[Array]:
    (order,) = call.another("argsort", detached(call)[0])
    return [pick(call, x, order) for x in call.arrays]


def top_k_twin(call: Call) -> Sequence[Array]:
    (x,), framework = call.arrays, call.framework
    values, indices = call.on(*detached(call)).run()
    if not call.segments:
        return [pick(call, x, indices), indices]
    # A short segment's row ends in the index -1, which is made to pick a zero.
    padded = framework.xp.concatenate([framework.constant([0], framework.type_of(x), x), x])
    signed = framework.astype(indices, framework.type_of(indices).removeprefix("u"))
    return [pick(call, padded, flat(signed + 1)).reshape(values.shape), indices]


def merge_twin(call: Call) -> Sequence[Array]:
    _, indices = call.another("merge_with_indices", *detached(call))
    merged = pick(call, call.framework.xp.concatenate(list(call.arrays), axis=-1), indices)
    return [merged, indices][: call.primitive.result_count]


def partition_twin(call: Call) -> Sequence[Array]:
    return [pick(call, call.arrays[0], call.another("argpartition", *detached(call))[0])]


def positions(call: Call) -> Array:
    """The indices of a take, checked and counted from the start."""
    x, indices = call.arrays
    return call.another("take", call.framework.arange(x.shape[call.options["axis"]], x), indices, axis=-1)[0]


def take_twin(call: Call) -> Sequence[Array]:
    (x, indices), axis = call.arrays, call.options["axis"]
    along = positions(call).reshape(with_length([1] * x.ndim, axis, size_of(indices.shape)))
    return [pick(call, x, along).reshape(with_length(x.shape, axis, *indices.shape))]


def take_along_axis_twin(call: Call) -> Sequence[Array]:
    return [pick(call, call.arrays[0], positions(call))]


def unique_twin(call: Call) -> Sequence[Array]:
    """A group's first element stands for it, and gets its gradient."""
    (x,) = call.arrays
    if size_of(x.shape) == 0:  # Adding the empty sum keeps the values in the graph.
        values, *rest = call.on(*detached(call)).run()
        return [values + x.sum(), *rest]
    _, first, inverse, counts = call.another("unique_all", *detached(call))
    others = {"unique_values": [], "unique_counts": [counts], "unique_inverse": [inverse]}
    return [pick(call, flat(x), first), *others.get(call.primitive.name, [first, inverse, counts])]


def sum_transpose(call: Call, cotangent: Array) -> Array:
    """The sums from the other end."""
    xp, axes = call.framework.xp, (call.options["axis"],)
    length = cotangent.shape[-1]
    wide = [call.framework.astype(each, call.framework.integer) for each in call.segments]
    mirrored = [length - xp.flip(each, (0,)) for each in reversed(wide)]
    (sums,) = replace(call, arrays=[xp.flip(cotangent, axes)], segments=mirrored).run()
    return xp.flip(sums, axes)


def widened(call: Call, x: Array, dtype: str) -> Array:
    """In the type in which results of `dtype` are computed."""
    return call.framework.astype(x, "float32" if dtype.endswith("float16") else dtype)


def product_surrogate(call: Call, results: Sequence[Array]) -> Sequence[Array]:
    framework, xp = call.framework, call.framework.xp
    products = widened(call, call.arrays[0], call.options["dtype"])
    if not call.segments:
        return [xp.cumprod(products, call.options["axis"])]
    ones = xp.ones_like(framework.arange(products.shape[0], products))
    (place,) = call.another("cumulative_sum", ones, dtype=framework.integer)
    step = 1
    while step < products.shape[0]:  # Hillis and Steele's scan, which divides by nothing.
        products = products * xp.where(place > step, xp.roll(products, step), 1)
        step *= 2
    return [products]


def reduce_by_key_surrogate(call: Call, results: Sequence[Array]) -> Sequence[Array]:
    """Values that tie for the least or the greatest share its gradient, as in both frameworks."""
    (keys, values), framework = call.arrays, call.framework
    length = results[0].shape[0]
    _, first, groups, _ = call.another("unique_all", framework.detach(keys), size=length)
    distinct = pick(call, keys, first)
    if not framework.is_inexact(values):
        return [distinct, results[1]]
    terms = widened(call, values, framework.type_of(values))
    if call.options["op"] == "sum":
        return [distinct, framework.scatter_add(terms, groups, length)]
    chosen = framework.detach(values) == framework.gather(results[1], groups, -1)
    ties = framework.scatter_add(framework.astype(chosen, framework.type_of(terms)), groups, length)
    return [distinct, framework.scatter_add(framework.xp.where(chosen, terms, 0), groups, length) / ties.clip(1)]


class Ordered:
    """The sorted slices or segments of a quantile's array. Ranks and results have the quantiles as their last axis."""

    def __init__(self, call: Call) -> None:
        framework, xp = call.framework, call.framework.xp
        self.call = call
        self.elements = pick(call, call.arrays[0], call.another("argsort", *detached(call), **ASCENDING)[0])
        # Their positions, but for NaNs. The quantiles of these are ranks, rounded exactly as the call's own are.
        codes = framework.encode(framework.arange(self.elements.shape[-1], self.elements))
        self.codes = xp.where(xp.isnan(framework.detach(self.elements)), float("nan"), codes)

    def ranks(self, q: Sequence[float], method: str) -> tuple[Array, Array]:
        """And where there is one, which is where the result is no NaN."""
        framework, xp = self.call.framework, self.call.framework.xp
        options = {"q": tuple(map(float, q)), "q_type": self.call.options.get("q_type", "python"), "method": method}
        (codes,) = self.call.another("quantile", self.codes, dtype=framework.real, **options)
        codes = framework.move_axis(codes, 0, -1)
        exists = ~xp.isnan(codes)
        return xp.where(exists, framework.decode(codes), 0), exists

    def at(self, ranks: Array, dtype: str) -> Array:
        indices = flat(ranks) if self.call.segments else ranks
        return self.call.framework.astype(pick(self.call, self.elements, indices).reshape(ranks.shape), dtype)

    def between(self, lower: Array, upper: Array, weight: Any) -> Array:
        framework, dtype = self.call.framework, self.call.options["dtype"]
        dtype = "float32" if dtype.endswith("float16") else dtype
        a, b, weight = self.at(lower, dtype), self.at(upper, dtype), framework.astype(weight, dtype)
        return framework.xp.where(weight < 0.5, a + (b - a) * weight, b - (b - a) * (1 - weight))


def quantile_surrogate(call: Call, results: Sequence[Array]) -> Sequence[Array]:
    """It serves the median too. A result that is NaN has no derivative."""
    (x,), framework, xp, method = call.arrays, call.framework, call.framework.xp, call.options["method"]
    if x.shape[-1] == 0:  # Adding the empty sum keeps the results in the graph.
        return [results[0] + x.sum()]
    ordered, q = Ordered(call), call.options.get("q", (0.5,))
    lower, exists = ordered.ranks(q, "lower" if method in INTERPOLATING else method)
    if method not in INTERPOLATING:
        found = ordered.at(lower, call.options["dtype"])
    else:
        weight: Any = framework.constant(0.5, framework.real, x)
        if method == "linear" and not call.segments and not call.options["skip_nan"] and isinstance(x.shape[-1], int):
            weight = framework.constant(np.multiply(q, x.shape[-1] - 1) % 1, framework.real, x)
        elif method == "linear":
            ends = ordered.ranks([0, 1], "lower")[0]
            first, last = ends[..., :1], ends[..., 1:]
            weight = (framework.constant(q, framework.real, x) * (last - first) - (lower - first)).clip(0, 1)
        found = ordered.between(lower, ordered.ranks(q, "higher")[0], weight)
    return [framework.move_axis(xp.where(exists, found, 0), -1, 0).reshape(results[0].shape)]


def quantile_of_traced(call: Call, q: Array) -> Array:
    """For a 1-D `q` that is itself traced, and may be differentiated. One that is not from 0 to 1 gives NaN or zero."""
    framework, xp, method, dtype = call.framework, call.framework.xp, call.options["method"], call.options["dtype"]
    ordered = Ordered(call)
    ends, exists = ordered.ranks([0, 1], "lower")
    first, last, exists = ends[..., :1], ends[..., 1:], exists[..., :1] & (q >= 0) & (q <= 1)
    place = xp.where(exists, q, 0) * (last - first)
    roundings = {"lower": xp.floor, "higher": xp.ceil, "nearest": xp.round}

    def rank(method: str) -> Array:
        return xp.minimum(first + framework.astype(roundings[method](framework.detach(place)), framework.integer), last)

    if method == "linear":
        found = ordered.between(rank("lower"), rank("higher"), place - (rank("lower") - first))
    elif method == "midpoint":
        found = ordered.between(rank("lower"), rank("higher"), xp.full_like(place, 0.5))
    else:
        found = ordered.at(rank(method), dtype)
    nothing = framework.constant(np.nan if "float" in dtype else 0, dtype, q)
    return framework.move_axis(xp.where(exists, framework.astype(found, dtype), nothing), -1, 0)
