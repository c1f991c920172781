"""GPU work as the simulator counts it, which does not depend on the machine. Fills and copies count as launches."""

import dataclasses
from collections.abc import Callable, Iterator
from functools import partial

from bench import inputs
from bench.inputs import random_job
from bench.jobs import Job, Operation
from bench.native import Build, Reply
from bench.race import WrongResult
from bench.results import Case, Row, judged

N = 2**20


def simulate(build: Build, job: Job) -> Reply:
    reply, results = build.call("lanesort", job, "auto", "sim:nvidia")
    if not job.is_exact(results):
        raise WrongResult("lanesort gave a wrong result")
    return reply


def count(build: Build, name: str, make_job: Callable[[], Job], limits: dict[str, float | None]) -> Iterator[Row]:
    job = make_job()
    reply = simulate(build, job)
    figures = {
        "launches": ("launches", reply.launches),
        "bytes": ("bytes a key", reply.global_bytes / job.elements),
        "sectors": ("bytes a key, in whole sectors", reply.sector_bytes / job.elements),
        "scratch": ("bytes", reply.scratch_bytes),
    }
    for figure, limit in limits.items():
        yield judged(Row(f"{name}/{figure}", "no target", *figures[figure], at_most=limit))


def short_count(build: Build, name: str) -> Iterator[Row]:
    full = random_job("sort", "uint32", "uniform", 2**22)
    ours, theirs = (simulate(build, job).global_bytes for job in [dataclasses.replace(full, count=2**12), full])
    yield judged(Row(name, "no target", "bytes", ours, "the full sort", theirs, at_least=20))


def cases(build: Build) -> Iterator[Case]:
    def case(label: str, size: int, job: Callable[[], Job], quick: bool = False, **limits: float | None) -> Case:
        return Case(f"counted/{label}", partial(count, build, f"counted/{label}", job, limits), size, quick)

    def keys(operation: Operation, dtype: str, distribution: str, *shape: int, axis: int = -1) -> Callable[[], Job]:
        return partial(random_job, operation, dtype, distribution, *shape, axis=axis)

    yield case("sort/uint32/2^12", 2**12, keys("sort", "uint32", "uniform", 2**12), True, launches=1)
    yield case("pairs/uint32/2^12", 2**12, keys("sort_by_key", "uint32", "uniform", 2**12), True, launches=1)
    yield case("pairs/uint32/2^16", 2**16, keys("sort_by_key", "uint32", "uniform", 2**16), True, launches=6)
    yield case("sort/uint32/2^20", N, keys("sort", "uint32", "uniform", N), True, launches=6, bytes=42)
    yield case("pairs/uint32/2^20", N, keys("sort_by_key", "uint32", "uniform", N), launches=6, bytes=74)
    yield case("sort/uint32/below-2^16", N, keys("sort", "uint32", "below-2^16", N), True, bytes=24)
    yield case("sort/uint64/uniform", N, keys("sort", "uint64", "uniform", N), launches=None, bytes=80)
    yield case("sort/uint64/clustered", N, keys("sort", "uint64", "clustered", N), bytes=170)
    yield case("sort/uint64/zipf", N, keys("sort", "uint64", "zipf", N), bytes=170)
    for distribution in ["uniform", "normal"]:
        yield case(f"sort/float64/{distribution}", N, keys("sort", "float64", distribution, N), bytes=96)

    for label, shape, axis in [("rows", (8192, 128), -1), ("rows", (256, 4096), -1), ("columns", (1024, 1024), -2)]:
        job = keys("sort", "float32", "uniform", *shape, axis=axis)
        yield case(f"{label}/float32/{shape[0]}x{shape[1]}", N, job, launches=1, sectors=8.5, scratch=0)
    job = keys("sort", "float32", "uniform", 4096, 256, axis=-2)
    yield case("columns/float32/4096x256", N, job, launches=3, bytes=25)
    yield case("segments/graph", 578_006, inputs.graph_job, launches=12, bytes=None)
    yield Case("counted/count/2^12-in-2^22", partial(short_count, build, "counted/count/2^12-in-2^22"), 2**22)
    yield case("top_k/float32", N, lambda: Job("top_k", inputs.generate("uniform", "float32", (1, N)), k=100), bytes=14)
    yield case("scan/int32", N, keys("scan", "int32", "uniform", N), True, bytes=8.5)
