"""JAX's primitives, which lower to the foreign call in `binding/xla.cpp`. Importing this registers them."""

import functools
import struct
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import jax
import jax.extend.core
import jax.numpy as jnp
import numpy as np
from jax.interpreters import ad, batching, mlir

import lanesort
from lanesort import _core
from lanesort._framework import PRIMITIVES, Array, Call, Framework, Primitive
from lanesort._jax_convert import convert
from lanesort._libraries import JAX, Untraceable
from lanesort._primitives import batch
from lanesort._search import common_type

TARGET = "lanesort"


def varying_axes(x: Array) -> frozenset[Any]:
    """The axes of a `shard_map` along which `x` differs."""
    kind: Any = jax.typeof(x)
    return frozenset(kind.manual_axis_type.varying if hasattr(kind, "manual_axis_type") else kind.vma)


def vary_alike(operands: Sequence[Array]) -> list[Array]:
    """Under `shard_map` a result varies as all its operands do, and its gradient is summed accordingly."""
    every = frozenset().union(*map(varying_axes, operands))
    lax: Any = jax.lax
    vary = functools.partial(lax.pcast, to="varying") if hasattr(lax, "pcast") else lax.pvary
    return [vary(x, tuple(every - varying_axes(x))) if varying_axes(x) != every else x for x in operands]


def replicate(x: Array) -> Array:
    """An array whose type is sharded is gathered whole. XLA does the same for any other sharded operand."""
    sharding = jax.typeof(x).sharding
    return jax.sharding.reshard(x, sharding.update(spec=jax.P())) if any(sharding.spec) else x


def require_type(dtype: str) -> None:
    if jax.dtypes.canonicalize_dtype(dtype) != jnp.dtype(dtype):
        raise Untraceable(f"JAX would narrow the {dtype} that the call needs; enable jax_enable_x64")


class Jax(Framework):
    xp = jnp
    library = JAX

    def bind(self, call: Call) -> Sequence[Array]:
        for _, dtype in call.primitive.results(call):
            require_type(dtype)
        operands = vary_alike([replicate(x) for x in [*call.arrays, *call.segments]])
        options = {name: value for name, value in call.options.items() if value is not None}
        results: Sequence[Array] = BOUND[call.primitive.name].bind(*operands, segments=len(call.segments), **options)
        return results

    def adopt(self, x: Any, name: str, like: Array) -> Array:
        if isinstance(x, jax.Array):
            return replicate(x)
        with np.errstate(over="ignore"):
            narrow = x.astype(jax.dtypes.canonicalize_dtype(x.dtype))
        if not np.array_equal(narrow, x, equal_nan=True):
            raise Untraceable(
                f"JAX would change {name} to make it {narrow.dtype}; convert it, or enable jax_enable_x64"
            )
        return jnp.asarray(narrow)

    def placement(self, device: object, memory: object) -> dict[str, Any]:
        if device is not None or memory is not None:
            raise Untraceable("device and memory cannot be traced by JAX, since XLA places and allocates the work")
        return {}

    def comparable(self, x1: Array, x2: Array) -> tuple[Array, Array]:
        have, want = self.type_of(x1), self.type_of(x2)
        common = common_type(have, want)
        if self.is_number(x2) and self.is_inexact(x1) and not self.is_number(x1):
            common = have
        elif self.is_number(x1) and self.is_inexact(x2):
            common = want
        if common is None or jax.dtypes.canonicalize_dtype(common) != jnp.dtype(common):
            raise Untraceable(
                f"x1 holds {have} and x2 holds {want}, and JAX has no type for both; convert one with astype"
            )
        return convert(x1, common), convert(x2, common)

    def is_number(self, x: Array) -> bool:
        is_weak = isinstance(x, jax.core.Tracer) and jax.typeof(x).weak_type
        return is_weak and x.ndim == 0 and "complex" not in self.type_of(x)

    def store(self, result: Array, out: Any) -> None:
        raise TypeError("out is a JAX array, which cannot change; use the call's result")

    def type_of(self, x: Array) -> str:
        return str(x.dtype)

    def astype(self, x: Array, dtype: str) -> Array:
        require_type(dtype)
        return convert(x, dtype)

    def arange(self, n: Any, like: Array) -> Array:
        return jnp.arange(n)

    def detach(self, x: Array) -> Array:
        return jax.lax.stop_gradient(x)

    def gather(self, x: Array, indices: Array, axis: int) -> Array:
        return jnp.take_along_axis(x, indices, axis, mode="clip")

    def scatter_add(self, x: Array, indices: Array, length: Any) -> Array:
        return jax.ops.segment_sum(x, indices, length)

    def encode(self, positions: Array) -> Array:
        """The bits count up from the least normal number, since float32 holds only 2^24 integers."""
        return jax.lax.bitcast_convert_type(positions + (1 << np.finfo(self.real).nmant), self.real)

    def decode(self, codes: Array) -> Array:
        return jax.lax.bitcast_convert_type(codes, self.integer) - (1 << np.finfo(self.real).nmant)

    def count_distinct(self, x: Any) -> int:
        if not isinstance(x, jax.Array):
            return len(lanesort.unique_values(x))
        known = x.to_concrete_value() if isinstance(x, jax.core.Tracer) else x  # Under `jax.grad` alone, it is.
        if known is None:
            raise TypeError(
                "the result's length depends on keys that are being traced, as under jax.jit or jax.vmap; give size to "
                "unique_values and its like, or in place of reduce_by_key use unique_inverse and jax.ops.segment_sum"
            )
        with jax.ensure_compile_time_eval():
            return int(jnp.count_nonzero(lanesort.unique_counts(known, size=x.size).counts))

    def loop(self, body: Callable[[Sequence[Array]], Sequence[Array]], arrays: Sequence[Array]) -> Sequence[Array]:
        results: Sequence[Array] = jax.lax.map(body, arrays)
        return results


FRAMEWORK = Jax()


def parse(primitive: Primitive, operands: Sequence[Any], segments: int, **options: Any) -> Call:
    """The reverse of `Jax.bind`."""
    count = len(operands) - segments
    return Call(FRAMEWORK, primitive, operands[:count], operands[count:], options)


@functools.lru_cache(maxsize=1024)
def compiled(name: str, **parameters: Any) -> Any:
    return jax.jit(functools.partial(BOUND[name].bind, **parameters))


def run_rule(primitive: Primitive, *operands: Array, **parameters: Any) -> Any:
    with jax.disable_jit(False):
        return compiled(primitive.name, **parameters)(*operands)


def shape_rule(primitive: Primitive, *operands: Any, **parameters: Any) -> list[Any]:
    first = operands[0]
    whole = first.sharding.update(spec=jax.P())
    return [
        first.update(shape=tuple(shape), dtype=jnp.dtype(dtype), weak_type=False, sharding=whole)
        for shape, dtype in primitive.results(parse(primitive, operands, **parameters))
    ]


def as_attribute(value: Any) -> str:
    """A word, or integers with commas between them. A float is its bits."""
    if isinstance(value, tuple):
        return ",".join(map(as_attribute, value))
    if isinstance(value, float):
        return str(struct.unpack("q", struct.pack("d", value))[0])
    return str(int(value) if isinstance(value, bool) else value)


def lowering_rule(primitive: Primitive, context: Any, *operands: Any, **parameters: Any) -> Any:
    attributes = {name: as_attribute(value) for name, value in parameters.items()}
    return jax.ffi.ffi_lowering(TARGET)(context, *operands, call=primitive.name, **attributes)


def vmap_rule(primitive: Primitive, operands: Any, dimensions: Any, **parameters: Any) -> Any:
    results = batch(parse(primitive, operands, **parameters), dimensions)
    return list(results), [0] * len(results)


def jvp_rule(primitive: Primitive, operands: Any, tangents: Any, **parameters: Any) -> Any:
    call = parse(primitive, operands, **parameters)
    moving = [i for i, x in enumerate(call.arrays) if FRAMEWORK.is_inexact(x) and type(tangents[i]) is not ad.Zero]

    def zero(result: Array) -> Any:
        return ad.Zero(jax.typeof(result).to_tangent_aval())

    def through(function: Callable[[Call], Sequence[Array]]) -> Any:
        def of_moving(*changed: Array) -> Sequence[Array]:
            given = dict(zip(moving, changed, strict=True))
            return function(call.on(*(given.get(i, x) for i, x in enumerate(call.arrays))))

        return jax.jvp(of_moving, [operands[i] for i in moving], [tangents[i] for i in moving])

    if not moving or not primitive.is_differentiable(call):
        results = call.run()
        return results, [zero(each) for each in results]
    if primitive.transpose:
        return call.run(), call.on(tangents[0]).run()
    if primitive.twin:
        results, changes = through(primitive.twin)
    else:
        surrogate, results = primitive.surrogate, call.run()
        assert surrogate
        _, changes = through(lambda call: surrogate(call, [FRAMEWORK.detach(each) for each in results]))
    pairs = zip(results, changes, strict=True)
    return results, [change.astype(x.dtype) if FRAMEWORK.is_inexact(x) else zero(x) for x, change in pairs]


def transpose_rule(primitive: Primitive, cotangents: Any, *operands: Any, **parameters: Any) -> list[Any]:
    assert primitive.transpose
    call = replace(parse(primitive, operands, **parameters), arrays=())
    cotangent = primitive.transpose(call, ad.instantiate_zeros(cotangents[0]))
    return [cotangent.astype(operands[0].aval.dtype), *[None] * len(call.segments)]


def register(primitive: Primitive, platforms: Sequence[str]) -> Any:
    bound = jax.extend.core.Primitive(f"lanesort_{primitive.name}")
    bound.multiple_results = True
    bound.def_impl(functools.partial(run_rule, primitive))
    bound.def_abstract_eval(functools.partial(shape_rule, primitive))
    for platform in platforms:
        mlir.register_lowering(bound, functools.partial(lowering_rule, primitive), platform=platform)
    batching.primitive_batchers[bound] = functools.partial(vmap_rule, primitive)
    ad.primitive_jvps[bound] = functools.partial(jvp_rule, primitive)
    if primitive.transpose:
        ad.primitive_transposes[bound] = functools.partial(transpose_rule, primitive)
    return bound


HANDLERS = _core.xla_handlers()
for platform, handler in HANDLERS.items():
    jax.ffi.register_ffi_target(TARGET, handler, platform=platform if platform == "cpu" else platform.upper())
BOUND = {name: register(primitive, list(HANDLERS)) for name, primitive in PRIMITIVES.items()}
