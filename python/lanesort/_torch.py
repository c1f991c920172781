"""PyTorch's operators, `torch.ops.lanesort`: one for each primitive. Importing this registers them."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
import torch
from torch._functorch.utils import enable_single_level_autograd_function

import lanesort
from lanesort._framework import PRIMITIVES, Array, Call, Framework, Primitive, broadcast, with_length
from lanesort._libraries import TORCH, device_name
from lanesort._primitives import batch

# Any other option is a `str`.
OPTION_TYPES = {
    "axis": "int",
    "descending": "bool",
    "device": "str?",
    "invert": "bool",
    "k": "SymInt",
    "kth": "int[]",
    "memory": "str?",
    "q": "float[]",
    "signed_zeros": "bool",
    "size": "SymInt?",
    "skip_nan": "bool",
    "sorted": "bool",
    "stable": "bool",
}


class Torch(Framework):
    xp = torch
    library = TORCH

    def bind(self, call: Call) -> Sequence[Array]:
        primitive = call.primitive
        arrays = [list(call.arrays)] if primitive.variadic else call.arrays
        segments = [list(call.segments)] if primitive.segmented else []
        results = OPERATORS[primitive.name](*arrays, *segments, *(call.options[name] for name in primitive.options))
        return results if primitive.result_count > 1 else [results]

    def adopt(self, x: Any, name: str, like: Array) -> Array:
        if not isinstance(x, torch.Tensor):
            return torch.tensor(x.copy(), device=like.device)  # The copy has no negative stride.
        TORCH.refuse_subclass(type(x), name)
        if x.layout is not torch.strided or x.is_nested or x.is_quantized:
            raise TypeError(f"{name} is a sparse, nested or quantized tensor; pass an ordinary dense one")
        return x

    def placement(self, device: object, memory: object) -> dict[str, Any]:
        return {
            "device": device if device is None or isinstance(device, str) else device_name(device),
            "memory": None if memory is None else str(memory),
        }

    def comparable(self, x1: Array, x2: Array) -> tuple[Array, Array]:
        return x1, x2  # An operator runs the public call, which takes any two types.

    def store(self, result: Array, out: Any) -> None:
        out.copy_(result)

    def type_of(self, x: Array) -> str:
        return str(x.dtype).removeprefix("torch.")

    def astype(self, x: Array, dtype: str) -> Array:
        return x.to(getattr(torch, dtype))

    def arange(self, n: Any, like: Array) -> Array:
        return torch.arange(n, device=like.device)

    def detach(self, x: Array) -> Array:
        return x.detach()

    def gather(self, x: Array, indices: Array, axis: int) -> Array:
        # `gather` saves its input only for the shape, but would refuse to go backward once the caller had changed it.
        x, indices = x.clone() if x.requires_grad else x, indices.to(torch.int64)
        if with_length(x.shape, axis) != with_length(indices.shape, axis):
            outer = broadcast(x.shape, indices.shape)
            x, indices = (each.expand(with_length(outer, axis, each.shape[axis])) for each in (x, indices))
        return x.gather(axis, indices)

    def scatter_add(self, x: Array, indices: Array, length: Any) -> Array:
        return x.new_zeros(length).scatter_add(0, indices, x)

    def encode(self, positions: Array) -> Array:
        return positions.to(torch.float64)

    def decode(self, codes: Array) -> Array:
        return codes.to(torch.int64)

    def count_distinct(self, x: Any) -> None:
        return None

    def unknown_length(self) -> Any:
        return torch.library.get_ctx().new_dynamic_size()

    def loop(self, body: Callable[[Sequence[Array]], Sequence[Array]], arrays: Sequence[Array]) -> Sequence[Array]:
        if arrays[0].shape[0] == 0:  # One run on zeros gives the results' shapes.
            return [each[None][:0] for each in body([x.new_zeros(x.shape[1:]) for x in arrays])]
        runs = [body([x[i] for x in arrays]) for i in range(arrays[0].shape[0])]
        return [torch.stack(each) for each in zip(*runs, strict=True)]


FRAMEWORK = Torch()


class Linear(torch.autograd.function._SingleLevelFunction):  # type: ignore[misc]
    """Gives a result, which comes in a list to hide it from autograd, the derivative of a linear function of `x`.

    `torch.library.register_autograd` has no forward mode, and does not work under `torch.func`. This does what a
    built-in operator's kernel for autograd does: it serves one level of `torch.func`, and the result has been through
    the others.
    """

    @staticmethod
    def forward(ctx: Any, x: Array, result: list[Array], function: Any, transpose: Any) -> Any:
        ctx.function, ctx.transpose = function, transpose
        return result[0]

    @staticmethod
    def jvp(ctx: Any, tangent: Array, *_: None) -> Any:
        with torch.autograd.forward_ad._set_fwd_grad_enabled(True):  # Or an outer `jvp` would see a constant.
            return ctx.function(tangent)

    @staticmethod
    def backward(ctx: Any, cotangent: Array) -> Any:
        return ctx.transpose(cotangent), None, None, None


def with_derivative(result: Array, x: Array, function: Any = torch.clone, transpose: Any = lambda x: x) -> Array:
    with enable_single_level_autograd_function():
        return Linear.apply(x, [result], function, transpose)


def schema(primitive: Primitive) -> str:
    types = OPTION_TYPES | ({"descending": "bool[]"} if primitive.variadic else {})
    arguments = [f"{'Tensor[]' if primitive.variadic else 'Tensor'} {name}" for name in primitive.arrays]
    arguments += ["Tensor[] segments"] if primitive.segmented else []
    arguments += [f"{types.get(name, 'str')} {name}" for name in primitive.options]
    return f"{primitive.name}({', '.join(arguments)}) -> ({', '.join(['Tensor'] * primitive.result_count)})"


def parse(primitive: Primitive, arguments: Sequence[Any]) -> Call:
    """The reverse of `Torch.bind`."""
    count = len(primitive.arrays)
    arrays = arguments[0] if primitive.variadic else arguments[:count]
    segments = arguments[count] if primitive.segmented else ()
    options = dict(zip(primitive.options, arguments[count + primitive.segmented :], strict=True))
    return Call(FRAMEWORK, primitive, arrays, segments, options)


def returned(results: Sequence[Array]) -> Any:
    return tuple(results) if len(results) > 1 else results[0]


def run_kernel(primitive: Primitive, *arguments: Any) -> Any:
    """The public call, on tensors that are now plain."""
    call = parse(primitive, arguments)
    name, options, arrays = primitive.name, call.options, [x.detach() for x in call.arrays]
    if call.segments:
        options["segments"] = tuple(call.segments) if len(call.segments) == 2 else call.segments[0]
    if name in ("quantile", "median"):
        options["axis"] = -1
        del options["dtype"]
        if (q_type := options.pop("q_type", "python")) != "python":
            options["q"] = np.array(options["q"], q_type)
    elif name == "reduce_by_key":
        del options["size"]
    elif name == "merge_with_indices":
        name, options["return_indices"] = "merge", True
    numbers = [options.pop(key) for key in ("k", "kth", "q") if key in options]
    results = getattr(lanesort, name)(*([arrays] if primitive.variadic else arrays), *numbers, **options)
    return tuple(results) if isinstance(results, tuple) else results


def fake_kernel(primitive: Primitive, *arguments: Any) -> Any:
    call = parse(primitive, arguments)
    first = call.arrays[0]
    return returned([first.new_empty(shape, dtype=getattr(torch, dtype)) for shape, dtype in primitive.results(call)])


def vmap_kernel(primitive: Primitive, info: Any, dimensions: Sequence[Any], *arguments: Any) -> Any:
    call, mapped = parse(primitive, arguments), parse(primitive, dimensions)
    results = batch(call, [*mapped.arrays, *(mapped.segments or [None] * len(call.segments))])
    return returned(results), returned([0] * len(results))


def has_derivative(x: Array) -> bool:
    """There is one level of dual tensors. A compiled graph enters it without telling `torch.autograd.forward_ad`."""
    if x.requires_grad and torch.is_grad_enabled():
        return True
    return FRAMEWORK.is_inexact(x) and not x.is_inference() and torch._unpack_dual(x, 0)[1] is not None


def autograd_kernel(primitive: Primitive, keys: Any, *arguments: Any) -> Any:
    call = parse(primitive, arguments)
    is_needed = primitive.is_differentiable(call) and any(map(has_derivative, call.arrays))
    if is_needed and primitive.twin:
        return returned(primitive.twin(call))
    with torch._C._AutoDispatchBelowAutograd():
        value = OPERATORS[primitive.name].redispatch(keys & torch._C._after_autograd_keyset, *arguments)
    if not is_needed:
        return value
    if primitive.transpose:
        # The graph keeps no input alive, and the bounds are copied in case they change before the backward pass.
        rest = Call(FRAMEWORK, primitive, (), [each.clone() for each in call.segments], call.options)
        return with_derivative(value, call.arrays[0], lambda x: rest.on(x).run()[0], partial(primitive.transpose, rest))
    assert primitive.surrogate
    results = value if primitive.result_count > 1 else [value]
    pairs = zip(results, primitive.surrogate(call, [each.detach() for each in results]), strict=True)
    return returned([with_derivative(x, like.to(x.dtype)) if has_derivative(like) else x for x, like in pairs])


LIBRARY = torch.library.Library("lanesort", "DEF")  # The operators last as long as it does.


def register(primitive: Primitive) -> Any:
    LIBRARY.define(schema(primitive), tags=[torch.Tag.pt2_compliant_tag])
    operator = getattr(torch.ops.lanesort, primitive.name).default
    LIBRARY.impl(operator, partial(run_kernel, primitive), "CompositeExplicitAutograd")
    LIBRARY.impl(operator, partial(autograd_kernel, primitive), "Autograd", with_keyset=True)
    torch.library.register_fake(operator, partial(fake_kernel, primitive), lib=LIBRARY)
    torch.library.register_vmap(operator, partial(vmap_kernel, primitive), lib=LIBRARY)
    return operator


OPERATORS = {name: register(primitive) for name, primitive in PRIMITIVES.items()}
