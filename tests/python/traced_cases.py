"""Calls that the tests of PyTorch and of JAX trace, map and differentiate. On NumPy's arrays they give the answers."""

import re
from pathlib import Path

import numpy as np
import pytest
from reference import assert_same

import lanesort as ls


def floats(*shape):
    """Far enough apart for finite differences."""
    return lambda rng: (rng.permutation(np.prod(shape, dtype=int)).reshape(shape) / 4 - 1) + rng.random(shape) / 8


def integers(low, high, *shape, dtype="i4"):
    return lambda rng: rng.integers(low, high, shape).astype(dtype)


def ascending(make):
    return lambda rng: np.sort(make(rng))


def with_nans(make):
    def some_replaced(rng):
        x = make(rng)
        return np.where(x > 1.2, np.nan, x)

    return some_replaced


def complexes(*shape):
    return lambda rng: floats(*shape)(rng) + 1j * floats(*shape)(rng)


OFFSETS = ascending(integers(0, 8, 4))
BOUNDS = ([5, 0], [7, 3])

# A function, and what makes each of its arguments.
CASES = {
    "sort": (lambda x: ls.sort(x, axis=0, descending=True), floats(3, 4)),
    "sort_flat": (lambda x: ls.sort(x, axis=None), floats(2, 3)),
    "sort_empty": (lambda x: ls.sort(x), floats(2, 0)),
    "sort_segments": (lambda x, at: ls.sort(x, segments=at), floats(7), OFFSETS),
    "argsort": (lambda x: ls.argsort(x, index_dtype="int32", descending=True), floats(2, 4)),
    "sort_by_key": (lambda k, v: ls.sort_by_key(k, v, axis=0), floats(3, 2), floats(3, 2)),
    "sort_by_integer_key": (
        lambda k, v: ls.sort_by_key(k, v),
        integers(
            0,
            3,
            5,
        ),
        complexes(5),
    ),
    "top_k": (lambda x: ls.top_k(x, 2), floats(2, 5)),
    "top_k_smallest": (lambda x: ls.top_k(x, 3, axis=0, mode="smallest"), floats(4, 2)),
    "lexsort": (lambda a, b: ls.lexsort([a, b], descending=[True, False]), floats(2, 5), integers(0, 2, 2, 5)),
    "searchsorted": (lambda a, b: ls.searchsorted(a, b, side="right"), ascending(floats(5)), floats(2, 3)),
    "searchsorted_rows": (lambda a, b: ls.searchsorted(a, b), ascending(floats(2, 5)), floats(2, 3)),
    "searchsorted_sorter": (lambda a, b: ls.searchsorted(a, b, sorter=ls.argsort(a)), floats(5), integers(-1, 2)),
    "searchsorted_numbers": (lambda a: ls.searchsorted(a, [1.5, 2, -1e30]), ascending(integers(0, 4, 6))),
    "cumulative_sum": (lambda x: ls.cumulative_sum(x, axis=0, include_initial=True), floats(4, 2)),
    "cumulative_sum_integers": (lambda x: ls.cumulative_sum(x), integers(-99, 99, 5, dtype="i1")),
    "cumulative_sum_offsets": (lambda x, at: ls.cumulative_sum(x, segments=at), floats(7), OFFSETS),
    "cumulative_sum_bounds": (lambda x: ls.cumulative_sum(x, segments=BOUNDS), floats(8)),
    "take": (lambda x, at: ls.take(x, at, axis=1), floats(2, 3, 2), integers(-3, 3, 2, 2, dtype="i2")),
    "take_along_axis": (lambda x, at: ls.take_along_axis(x, at, axis=1), floats(1, 3, 2), integers(-3, 3, 2, 4, 1)),
    "sort_with_indices": (lambda x: ls.sort(x, axis=0, return_indices=True), floats(3, 2)),
    "top_k_unsorted": (lambda x: ls.top_k(x, 3, sorted=False), floats(2, 5)),
    "top_k_segments": (lambda x, at: ls.top_k(x, 3, segments=at), floats(7), OFFSETS),
    "searchsorted_scalar": (lambda a: ls.searchsorted(a, 0.3), ascending(floats(2, 4))),
    "merge": (lambda a, b: ls.merge(a, b), ascending(floats(2, 3)), ascending(integers(0, 3, 2, 2))),
    "merge_with_indices": (
        lambda a, b: ls.merge(-a, -b, descending=True, return_indices=True),
        *[ascending(floats(3))] * 2,
    ),
    "partition": (lambda x: ls.partition(x, [-2, 1], axis=0), floats(6, 2)),
    "argpartition": (lambda x: ls.argpartition(x, 2, axis=None), floats(2, 3)),
    "quantile": (lambda x: ls.quantile(x, [[0.3], [1]], axis=(0, 2), keepdims=True), floats(2, 2, 3)),
    "quantile_lower": (lambda x: ls.quantile(x, [0.58, 0.1], method="lower"), floats(51)),  # 0.58 * 50 is below 29.
    "quantile_segments": (lambda x: ls.quantile(x, [0.2, 0.9], segments=BOUNDS), floats(8)),
    "quantile_skip_nan": (lambda x: ls.quantile(x, 0.4, axis=1, skip_nan=True), with_nans(floats(2, 6))),
    "median": (lambda x: ls.median(x, axis=0), floats(4, 2)),
    "median_integers": (lambda x: ls.median(x, method="higher"), integers(0, 99, 2, 3)),
    "cumulative_sum_complex": (lambda x: ls.cumulative_sum(x), complexes(4)),
    "cumulative_prod": (lambda x: ls.cumulative_prod(x, axis=0, include_initial=True), floats(4, 2)),
    "cumulative_prod_segments": (lambda x, at: ls.cumulative_prod(x, segments=at), floats(7), OFFSETS),
    "isin": (lambda a, b: ls.isin(a, b, invert=True), integers(0, 6, 2, 3), integers(0, 6, 3, dtype="i2")),
    "isin_numbers": (lambda a: ls.isin(a, [1, 2.5, 3.0]), integers(0, 4, 6)),
    "unique_values": (lambda x: ls.unique_values(x, size=8, fill_value=-9), floats(2, 3)),
    "unique_counts": (lambda x: ls.unique_counts(x, size=3), integers(0, 5, 7)),
    "unique_inverse": (lambda x: ls.unique_inverse(x, size=6), floats(2, 2)),
    "unique_all": (lambda x: ls.unique_all(x, size=5, fill_value=-1), integers(0, 3, 2, 3)),
}
each_case = pytest.mark.parametrize("case", CASES)


def case_of(name, seed=0):
    """The function, which now gives a tuple, and its arguments."""
    call, *makers = CASES[name]

    def function(*arrays):
        results = call(*arrays)
        return tuple(results) if isinstance(results, tuple) else (results,)

    rng = np.random.default_rng(seed)
    return function, [np.asarray(make(rng)) for make in makers]


def has_gradient(case):
    function, inputs = case_of(case)
    return any(each.dtype.kind in "fc" and each.size for each in function(*inputs))


each_differentiable_case = pytest.mark.parametrize("case", [*filter(has_gradient, CASES)])


def assert_all_same(actual, expected):
    for ours, theirs in zip(actual, expected, strict=True):
        assert_same(ours, theirs)


def batches(name, size=3):
    """Each way to map some of the arguments, along their last axes: the axes, the arguments and the results."""
    function, first = case_of(name)
    for mask in range(1, 2 ** len(first)):
        axes = tuple(x.ndim if mask >> i & 1 else None for i, x in enumerate(first))
        runs = [
            [
                shared if axis is None else own
                for shared, own, axis in zip(first, case_of(name, seed)[1], axes, strict=True)
            ]
            for seed in range(size)
        ]
        arrays = [
            x[0] if axis is None else np.stack(x, axis) for x, axis in zip(zip(*runs, strict=True), axes, strict=True)
        ]
        yield axes, arrays, [np.stack(each) for each in zip(*(function(*run) for run in runs), strict=True)]


# Calls on one array, which may have any type and shape.
ANY_ARRAY = {
    "sort": lambda x: ls.sort(x, return_indices=True),
    "sort_by_key": lambda x: ls.sort_by_key(x, x),
    "top_k": lambda x: ls.top_k(x, min(x.shape[-1:], default=0) // 2),
    "lexsort": lambda x: ls.lexsort([x]),
    "searchsorted": lambda x: ls.searchsorted(ls.sort(x), 1),
    "merge": lambda x: ls.merge(ls.sort(x), ls.sort(x > 0)),
    "partition": lambda x: ls.partition(x, 0),
    "quantile": lambda x: ls.quantile(x, [0.3], axis=-1),
    "quantile_float32": lambda x: ls.quantile(x, np.float32(0.3)),
    "quantile_integer": lambda x: ls.quantile(x, 1),
    "median": lambda x: ls.median(x),
    "cumulative_sum": lambda x: ls.cumulative_sum(x, axis=-1, include_initial=True),
    "cumulative_prod": lambda x: ls.cumulative_prod(x, axis=-1),
    "take": lambda x: ls.take(x, [], axis=0),
    "isin": lambda x: ls.isin(x, {1, 0.5}),
    "unique": lambda x: ls.unique_all(x, size=2, fill_value=1),
}


def outcome(function, *arguments):
    """A list of results, or the type of the error."""
    try:
        results = function(*arguments)
    except (TypeError, ValueError) as error:
        return type(error)
    return list(results) if isinstance(results, tuple) else [results]


def documented(name):
    """A function of the examples in docs/frameworks.md."""
    page = (Path(__file__).parents[2] / "docs/frameworks.md").read_text()
    (code,) = [block for block in re.findall(r"```python\n(.*?)```", page, re.DOTALL) if f"def {name}(" in block]
    scope = {"__name__": __name__}
    exec(code, scope)
    return scope[name]


def model_data():
    """Tokens, their targets, and the weights of a router and of four experts."""
    rng = np.random.default_rng(5)
    shapes = [(32, 6), (32, 6), (6, 4), (4, 6, 6)]
    return [rng.normal(size=shape).astype("f4") / scale for shape, scale in zip(shapes, [1, 1, 2, 3], strict=True)]


def model_loss(xp, top_k, argsort, sort, weights, tokens, targets):
    """Routes each token to two experts, groups the work by expert, and compares the outputs' distribution."""
    router, experts = weights
    scores, chosen = top_k(tokens @ router, 2)
    gates = xp.exp(scores) / xp.exp(scores).sum(-1)[:, None]
    order = argsort(chosen.reshape(-1))
    outputs = xp.einsum("ti,tij->tj", tokens[order // 2], experts[chosen.reshape(-1)[order]])
    mixed = (outputs[argsort(order)].reshape(32, 2, 6) * gates[..., None]).sum(1)
    return ((sort(mixed.T) - sort(targets.T)) ** 2).mean()
