"""The table from which PyTorch's operators and JAX's primitives are made, with the rules for shapes and for `vmap`."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from lanesort import _derivatives as derivatives
from lanesort._framework import PRIMITIVES, Array, Call, Primitive, Result, broadcast, size_of, with_length

# Shapes and types.


def like_arrays(call: Call) -> Sequence[Result]:
    return [call.like(i) for i in range(len(call.arrays))]


def index_results(call: Call) -> Sequence[Result]:
    return [(call.arrays[-1].shape, call.options.get("index_dtype", call.framework.integer))]


def segment_count(call: Call) -> Any:
    length = call.segments[0].shape[0]
    return length if len(call.segments) == 2 or length == 0 else length - 1


def top_k_results(call: Call) -> Sequence[Result]:
    (shape, dtype), k = call.like(), call.options["k"]
    shape = (segment_count(call), k) if call.segments else with_length(shape, call.options["axis"], k)
    return [(shape, dtype), (shape, call.options["index_dtype"])]


def merge_results(call: Call) -> Sequence[Result]:
    shape, dtype = call.like()
    shape = with_length(shape, -1, shape[-1] + call.arrays[1].shape[-1])
    return [(shape, dtype), (shape, call.framework.integer)][: call.primitive.result_count]


def quantile_results(call: Call) -> Sequence[Result]:
    """They are along the last axis."""
    each_q = [len(call.options["q"])] if "q" in call.options else []
    return [
        ((*each_q, *([segment_count(call)] if call.segments else call.arrays[0].shape[:-1])), call.options["dtype"])
    ]


def group_count(call: Call) -> Any:
    size = call.options.get("size")
    return call.framework.unknown_length() if size is None else size


def unique_results(call: Call) -> Sequence[Result]:
    (shape, dtype), groups, integer = call.like(), (group_count(call),), call.framework.integer
    others: dict[str, list[Any]] = {"unique_values": [], "unique_counts": [groups], "unique_inverse": [shape]}
    return [(groups, dtype), *((each, integer) for each in others.get(call.primitive.name, [groups, shape, groups]))]


def reduce_by_key_results(call: Call) -> Sequence[Result]:
    groups, (_, keys), (_, values) = (group_count(call),), call.like(0), call.like(1)
    return [(groups, keys), (groups, call.framework.sum_type(values) if call.options["op"] == "sum" else values)]


def scan_results(call: Call) -> Sequence[Result]:
    return [(call.arrays[0].shape, call.options["dtype"])]


def take_results(call: Call) -> Sequence[Result]:
    shape, dtype = call.like()
    return [(with_length(shape, call.options["axis"], *call.arrays[1].shape), dtype)]


def take_along_axis_results(call: Call) -> Sequence[Result]:
    (shape, dtype), indices, axis = call.like(), call.arrays[1], call.options["axis"]
    return [(with_length(broadcast(shape, indices.shape), axis, indices.shape[axis]), dtype)]


# Batching.


def batch(call: Call, dimensions: Sequence[int | None]) -> Sequence[Array]:
    """The rule for `vmap`. It is given each operand's dimension of the batch, and the results have theirs first."""
    count = len(call.arrays)
    mapped = [d is not None for d in dimensions]
    pairs = zip([*call.arrays, *call.segments], dimensions, strict=True)
    operands = [x if d is None else call.framework.move_axis(x, d, 0) for x, d in pairs]
    call = replace(call, arrays=operands[:count], segments=operands[count:])
    rule = batch_by_loop if call.segments else call.primitive.batch  # Only a 1-D array has segments.
    return rule(call, mapped, operands[mapped.index(True)].shape[0])


def batch_alike(call: Call, mapped: Sequence[bool], size: Any) -> Sequence[Array]:
    xp = call.framework.xp
    pairs = zip(call.arrays, mapped, strict=True)
    return call.on(*(x if has else xp.broadcast_to(x, (size, *x.shape)) for x, has in pairs)).run()


def batch_by_loop(call: Call, mapped: Sequence[bool], size: Any) -> Sequence[Array]:
    """`mapped` covers the segments too."""
    operands, count = [*call.arrays, *call.segments], len(call.arrays)

    def body(items: Sequence[Array]) -> Sequence[Array]:
        rest = iter(items)
        merged = [next(rest) if has else x for x, has in zip(operands, mapped, strict=True)]
        return replace(call, arrays=merged[:count], segments=merged[count:]).run()

    return call.framework.loop(body, [x for x, has in zip(operands, mapped, strict=True) if has])


def searchsorted_batch(call: Call, mapped: Sequence[bool], size: Any) -> Sequence[Array]:
    haystack, needles = call.arrays
    if haystack.ndim == 1:  # It is shared, and takes needles of any shape.
        return call.run()
    if haystack.ndim > 2 or not mapped[0]:
        return batch_alike(call, mapped, size)
    shape = needles.shape[1:] if mapped[1] else needles.shape
    rows = needles.reshape((size, size_of(shape)) if mapped[1] else (size_of(shape),))
    return [batch_alike(call.on(haystack, rows), mapped, size)[0].reshape((size, *shape))]


def take_batch(call: Call, mapped: Sequence[bool], size: Any) -> Sequence[Array]:
    (x, indices), axis = call.arrays, call.options["axis"]
    if not mapped[1]:
        return call.run()
    if not mapped[0]:
        return [call.framework.move_axis(call.run()[0], x.ndim + axis, 0)]
    along = indices.reshape(with_length([size] + [1] * (x.ndim - 1), axis, size_of(indices.shape[1:])))
    return [call.another("take_along_axis", x, along)[0].reshape(with_length(x.shape, axis, *indices.shape[1:]))]


def take_along_axis_batch(call: Call, mapped: Sequence[bool], size: Any) -> Sequence[Array]:
    return call.on(*(x if has else x[None] for x, has in zip(call.arrays, mapped, strict=True))).run()


def quantile_batch(call: Call, mapped: Sequence[bool], size: Any) -> Sequence[Array]:
    return [call.framework.move_axis(call.run()[0], 1, 0)]


def isin_batch(call: Call, mapped: Sequence[bool], size: Any) -> Sequence[Array]:
    return batch_by_loop(call, mapped, size) if mapped[1] else call.run()


def groups_batch(call: Call, mapped: Sequence[bool], size: Any) -> Sequence[Array]:
    if mapped[0] and call.options.get("size") is None:
        advice = "give size" if call.primitive.name.startswith("unique") else "map only the values"
        raise TypeError(
            f"{call.primitive.name} cannot be mapped, since its result's length depends on the data; {advice}"
        )
    return batch_by_loop(call, mapped, size)


# The table.


def define(name: str, arrays: str, options: str, results: Any, batch: Any = batch_alike, **rest: Any) -> None:
    PRIMITIVES[name] = Primitive(name, tuple(arrays.split()), (*options.split(), "device"), results, batch, **rest)


def define_all() -> None:
    order = "axis descending stable nans signed_zeros algorithm"
    segmented: dict[str, Any] = {"segmented": True}
    sorts = {**segmented, "twin": derivatives.sort_twin}
    define("sort", "x", f"{order} memory", like_arrays, **sorts)
    define("sort_by_key", "keys values", order, like_arrays, result_count=2, **sorts)
    define("argsort", "x", f"{order} index_dtype memory", index_results, **segmented)
    define("lexsort", "keys", f"{order} index_dtype", index_results, variadic=True, **segmented)
    define("merge", "x1 x2", "descending", merge_results, twin=derivatives.merge_twin)
    define("merge_with_indices", "x1 x2", "descending", merge_results, result_count=2, twin=derivatives.merge_twin)

    best = "k axis mode sorted stable nans signed_zeros algorithm index_dtype"
    define("top_k", "x", best, top_k_results, result_count=2, twin=derivatives.top_k_twin, **segmented)
    define("partition", "x", "kth axis", like_arrays, twin=derivatives.partition_twin)
    define("argpartition", "x", "kth axis", index_results)
    quantiles = {**segmented, "surrogate": derivatives.quantile_surrogate}
    define("quantile", "x", "q q_type method skip_nan dtype", quantile_results, quantile_batch, **quantiles)
    define("median", "x", "method skip_nan dtype", quantile_results, **quantiles)

    define("searchsorted", "x1 x2", "side descending nans signed_zeros index_dtype", index_results, searchsorted_batch)
    define("isin", "x1 x2", "invert", lambda call: [(call.arrays[0].shape, "bool")], isin_batch)
    define("take", "x indices", "axis", take_results, take_batch, twin=derivatives.take_twin)
    along = (take_along_axis_results, take_along_axis_batch)
    define("take_along_axis", "x indices", "axis", *along, twin=derivatives.take_along_axis_twin)

    define("cumulative_sum", "x", "axis dtype memory", scan_results, transpose=derivatives.sum_transpose, **segmented)
    define("cumulative_prod", "x", "axis dtype", scan_results, surrogate=derivatives.product_surrogate, **segmented)

    for name, count in [("unique_values", 1), ("unique_counts", 2), ("unique_inverse", 2), ("unique_all", 4)]:
        define(name, "x", "size", unique_results, groups_batch, result_count=count, twin=derivatives.unique_twin)
    reductions = {"result_count": 2, "surrogate": derivatives.reduce_by_key_surrogate}
    define("reduce_by_key", "keys values", "op size", reduce_by_key_results, groups_batch, **reductions)


define_all()
