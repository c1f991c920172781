"""Seeded inputs, and the real data that LANESORT_TEST_DATA names."""

import os
from pathlib import Path

import numpy as np

from bench.jobs import Array, Job, Operation
from bench.results import Unavailable

DISTRIBUTIONS = ["uniform", "normal", "few-distinct", "zipf", "sorted", "reversed", "nearly-sorted"]
AXIS_SHAPES = [(100, 100), (1024, 1024), (8192, 128), (128, 8192)]
LOGIT_ROWS = [1, 4, 16, 64, 256]
VOCABULARY = 131_072
SEGMENT_LENGTHS = [2**5, 2**7, 2**9, 2**12, 2**15, 2**18]


def uniform(random: np.random.Generator, dtype: str, shape: tuple[int, ...]) -> Array:
    if np.dtype(dtype).kind == "f":
        return random.uniform(-1, 1, shape).astype(dtype)
    limits = np.iinfo(np.dtype(dtype))
    return random.integers(limits.min, limits.max, shape, np.dtype(dtype), endpoint=True)


def normal(random: np.random.Generator, dtype: str, shape: tuple[int, ...]) -> Array:
    values = random.standard_normal(shape)
    if np.dtype(dtype).kind == "f":
        return values.astype(dtype)
    limits = np.iinfo(np.dtype(dtype))
    return (np.clip(values, -7, 7) * ((limits.max - limits.min) / 16) + (limits.max + limits.min) / 2).astype(dtype)


def generate(distribution: str, dtype: str, shape: tuple[int, ...]) -> Array:
    """Orders such as `sorted` run along the last axis."""
    random = np.random.default_rng(1)
    match distribution:
        case "uniform":
            return uniform(random, dtype, shape)
        case "normal":
            return normal(random, dtype, shape)
        case "few-distinct":
            return uniform(random, dtype, (16,))[random.integers(0, 16, shape)]
        case "zipf":
            return uniform(random, dtype, (2**16,))[random.zipf(1.3, shape) % 2**16]
        case "below-2^16":
            return random.integers(0, 2**16, shape).astype(dtype)
        case "clustered":  # Each byte is 0 or 1, so no digit is constant and none splits the keys well.
            keys = uniform(random, dtype, shape)
            return (keys.view(np.uint8) & 1).view(dtype)

    ordered = np.sort(
        uniform(random, dtype, shape).astype(np.promote_types(dtype, "f4") if "float" in dtype else dtype)
    )
    if distribution == "reversed":
        ordered = ordered[..., ::-1]
    elif distribution == "nearly-sorted":  # One key in a hundred is out of place.
        strays = random.choice(shape[-1], shape[-1] // 100, replace=False)
        ordered[..., strays] = ordered[..., random.permutation(strays)]
    elif distribution != "sorted":
        raise ValueError(f"unknown distribution {distribution}")
    return np.ascontiguousarray(ordered, dtype)


def random_job(operation: Operation, dtype: str, distribution: str, *shape: int, axis: int = -1, calls: int = 1) -> Job:
    return Job(operation, generate(distribution, dtype, (calls, *shape)), axis)


def logits_job(rows: int) -> Job:
    singles = generate("normal", "float32", (1, rows, VOCABULARY))
    return Job("sort", (singles.view(np.uint32) >> 16).astype(np.uint16), bfloat16=True)


def fixed_segments_job(operation: Operation, length: int, total: int) -> Job:
    return Job(operation, generate("uniform", "uint32", (1, total)), offsets=np.arange(0, total + 1, length))


def real(name: str) -> Array:
    path = Path(os.environ.get("LANESORT_TEST_DATA", "")) / f"{name}.npy"
    if not path.is_file():
        raise Unavailable(f"LANESORT_TEST_DATA names no folder with {path.name}")
    return np.ascontiguousarray(np.load(path))


def graph_job() -> Job:
    return Job("sort", real("graph_neighbours")[None], offsets=real("graph_offsets"))


def power(size: int) -> str:
    return f"2^{size.bit_length() - 1}"
