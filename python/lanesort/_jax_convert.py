"""Conversions between float types that keep subnormals, which XLA's own flush to zero on the CPU."""

import jax
import jax.numpy as jnp
from jax import lax

from lanesort._framework import Array

WITH_FLOAT32_RANGE = {"float32": jnp.uint32, "bfloat16": jnp.uint16}  # Each with the type of its bits.


def least_of(dtype: str) -> float:
    return float(2.0 ** (jnp.finfo(dtype).minexp - jnp.finfo(dtype).nmant))


def convert_bits(x: Array, dtype: str) -> Array:
    """A subnormal's bits, apart from its sign, are its magnitude in units of the least float."""
    have = str(x.dtype)
    if "complex" in dtype:
        part = str(jnp.finfo(dtype).dtype)
        real, imaginary = (lax.real(x), lax.imag(x)) if "complex" in have else (x, jnp.zeros_like(x))
        return lax.complex(convert_bits(real, part), convert_bits(imaginary, part))
    if (have, dtype) == ("bfloat16", "float32"):
        return lax.bitcast_convert_type(lax.bitcast_convert_type(x, jnp.uint16).astype(jnp.uint32) << 16, dtype)
    if have in WITH_FLOAT32_RANGE and dtype == "float64":
        bits = lax.bitcast_convert_type(x, WITH_FLOAT32_RANGE[have])
        units = bits << 1 >> 1
        subnormal = units.astype(dtype) * jnp.where(bits == units, least_of(have), -least_of(have))
        return jnp.where(units >> jnp.finfo(have).nmant == 0, subnormal, x.astype(dtype))
    if have == "float64" and dtype in WITH_FLOAT32_RANGE:
        word = WITH_FLOAT32_RANGE[dtype]
        bits = (
            jnp.round(abs(x) / least_of(dtype)).astype(word) | jnp.signbit(x).astype(word) << jnp.iinfo(word).bits - 1
        )
        is_subnormal = abs(x) < float(jnp.finfo(dtype).tiny)
        ordinary = lax.bitcast_convert_type(x.astype(dtype), word)
        return lax.bitcast_convert_type(jnp.where(is_subnormal, bits, ordinary), dtype)
    return x.astype(dtype)


def convert_tangents(dtype: str, primals: tuple[Array], tangents: tuple[Array]) -> tuple[Array, Array]:
    return convert_floats(primals[0], dtype), tangents[0].astype(dtype)


convert_floats = jax.custom_jvp(convert_bits, nondiff_argnums=(1,))
convert_floats.defjvp(convert_tangents)


def convert(x: Array, dtype: str) -> Array:
    is_changed_float = x.dtype != dtype and all(jnp.issubdtype(jnp.dtype(t), jnp.inexact) for t in (x.dtype, dtype))
    return convert_floats(x, dtype) if is_changed_float else x.astype(dtype)
