"""The suites that a C++ program times by itself: the grids of `parallel_for`, `Plan::run`, strings and MPI."""

import collections
import math
import os
import subprocess
from collections.abc import Iterator
from functools import partial

from bench.native import Build
from bench.results import Case, Row, Unavailable, compared

GRID_ROUNDS = 30
MPI_ROUNDS = 9
STRING_ROUNDS = 5
NOISE = 1.1
# Unbound ranks that wake together may share one core for some milliseconds.
BOUND = {"OMPI_MCA_hwloc_base_binding_policy": "core:overload-allowed"}


def samples_from(scale: float, *words: object) -> dict[str, list[float]]:
    """Runs a program that prints a name and seconds on each line. Gives each name's seconds, times `scale`."""
    result = subprocess.run(list(map(str, words)), env=os.environ | BOUND, capture_output=True, text=True, check=False)
    if result.returncode != 0:
        raise RuntimeError(result.stderr or f"the program ended with status {result.returncode}")
    samples = collections.defaultdict(list)
    for who, _, seconds in (line.rpartition(" ") for line in result.stdout.splitlines()):
        samples[who].append(scale * float(seconds))
    return samples


def copies(build: Build, device: str, shape: tuple[int, ...], layout: str, name: str) -> Iterator[Row]:
    """On the tuned grid, beside the faster of a flat grid and an N-dimensional one."""
    build.require_device(device)
    samples = samples_from(1e6, build.program("grid"), device, *shape, layout, GRID_ROUNDS)
    notes = [f"the least of {GRID_ROUNDS} runs"]
    yield compared(name, "µs a call", samples, ["flat", "N-d"], 1 / NOISE, notes=notes, figure_of=min)


def grid_cases(build: Build, suite: str, device: str) -> Iterator[Case]:
    for shape in [(256, 256, 256), (255, 257, 129)]:
        for layout in ["dense", "padded"]:
            name = f"{suite}/grid/{'x'.join(map(str, shape))}/{layout}"
            yield Case(name, partial(copies, build, device, shape, layout), math.prod(shape))


def plan_runs(build: Build, name: str) -> Iterator[Row]:
    for label, some in samples_from(1e6, build.program("plan_cost")).items():
        size, launches = label.split(", ")
        yield compared(f"{name}/pairs/{size}", "µs a launch", {"lanesort": some}, [], None, 2, notes=[launches])


def strings(build: Build, count: int, threads: int, at_least: float, name: str) -> Iterator[Row]:
    samples = samples_from(1e9 / count, build.program("strings"), count, threads, STRING_ROUNDS)
    yield compared(name, "ns an element", samples, ["std::stable_sort"], at_least, elements=count)


def ranks(build: Build, log_size: int, at_least: float | None, name: str) -> Iterator[Row]:
    """Two local ranks of one thread each, beside a sort of all the keys on one thread."""
    launcher = (build.folder / "bench" / "launcher.txt").read_text().splitlines()
    if not launcher:
        raise Unavailable("lanesort::mpi is not built")
    samples = samples_from(1e9 / 2**log_size, *launcher, 2, build.program("mpi_ranks"), log_size, MPI_ROUNDS)
    yield compared(name, "ns an element", samples, ["one rank"], at_least, elements=2**log_size)


def cases(build: Build) -> Iterator[Case]:
    yield Case("plan", partial(plan_runs, build), quick=True)
    for threads, at_least in [(1, 1.0), (2, 1.6)]:
        yield Case(f"calls/strings/{threads}", partial(strings, build, 10**6, threads, at_least), 10**6)
    for log_size, floor in [(16, None), (20, None), (25, 1.15)]:
        run = partial(ranks, build, log_size, floor)
        yield Case(f"mpi/sort/uint32/2^{log_size}", run, 2**log_size, reported=floor is not None)
