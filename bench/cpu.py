"""The CPU beside other libraries. One thread, unless a case's name says otherwise."""

import dataclasses
import itertools
import math
from collections.abc import Iterator
from functools import partial

import numpy as np

from bench import jobs
from bench.jobs import Job, Operation, graph_job, power
from bench.native import Array, Build
from bench.python_peers import numpy_peer, polars_peer, torch_peer
from bench.race import Contestant, Match, count_once, lanesort, module_peer, time_once
from bench.results import Case, Row, judged

DISTRIBUTIONS = ["uniform", "normal", "few-distinct", "zipf", "sorted", "reversed", "nearly-sorted"]
CLIFFS = ["few-distinct", "all-equal", "organ-pipe", "median-killer", "sawtooth"]
SIZES = {"1e3": 10**3, "1e6": 10**6, "1.6e7": 16 * 10**6}
SCALING_SIZES = ["1e3", "4e3", "1.6e4", "6.4e4", "2.5e5", "1e6", "4e6", "1.6e7"]
SORT_TARGETS = {"uint32": 0.9, "float32": 0.9, "int64": 1.0, "float64": 1.0, "uint8": 2, "int16": 2, "float16": 5}
ELSEWHERE = 0.9  # The target against the best peer for small and for patterned input.
ROW_SHAPES = [(131_072, 8), (32_768, 32), (4096, 256)]
WORDS: dict[Operation, str] = {"sort": "sort", "argsort": "argsort", "sort_by_key": "pairs", "sort_less": "comparator"}

OURS = lanesort()
OURS_ON_TWO = lanesort(threads=2)
NUMPY = numpy_peer()
NUMPY_STABLE = numpy_peer("stable")
TORCH = torch_peer("cpu")
VQSORT = module_peer("vqsort", "vqsort")
IPS4O = module_peer("IPS4o", "ips4o")
POLARS = polars_peer()
STD_SORT = module_peer("std::sort", "standard", "sort")
STD_STABLE_SORT = module_peer("std::stable_sort", "standard", "stable_sort")


def batch(build: Build, operation: Operation, dtype: str, distribution: str, *shape: int, axis: int = -1) -> Job:
    """Short inputs come many at a time, all different, so that they can be timed and branches cannot be learnt."""
    return Job(build, operation, dtype, shape, distribution, axis, calls=max(1, 200_000 // math.prod(shape)))


def is_headline(distribution: str, size: int) -> bool:
    return distribution in {"uniform", "normal"} and size >= 10**6


def sort_peers(dtype: str, distribution: str = "", size: int = 0) -> list[Contestant]:
    """At the largest size, scalar comparison sorts run only where they have a chance, since each takes seconds."""
    longest, width = size > 10**7, np.dtype(dtype).itemsize
    peers = [NUMPY]
    if not longest or "sorted" in distribution or distribution == "reversed" or (width < 4 and "int" in dtype):
        peers.append(NUMPY_STABLE)
    if dtype not in {"float16", "uint8"}:
        peers.append(VQSORT)
    if width >= 4 and size >= 10**6:
        peers += [IPS4O, POLARS]
    return peers if longest or dtype == "float16" else [*peers, STD_SORT]


def sorts(build: Build, suite: str) -> Iterator[Case]:
    for dtype, (label, size), distribution in itertools.product(SORT_TARGETS, SIZES.items(), DISTRIBUTIONS):
        peers, headline = sort_peers(dtype, distribution, size), is_headline(distribution, size)
        judges, target = peers, SORT_TARGETS[dtype] if headline else ELSEWHERE
        if headline and np.dtype(dtype).itemsize < 4:
            judges = [peer for peer in peers if peer.name.startswith("NumPy")]
        elif distribution in {"sorted", "reversed"} and label == "1e6":
            judges, target = [NUMPY], 2.5
        match = Match(OURS, judges, target, [peer for peer in peers if peer not in judges])
        quick = label == "1e6" and (distribution == "uniform" or dtype == "uint32")
        job = batch(build, "sort", dtype, distribution, size)
        yield match.case(f"{suite}/sort/{dtype}/{distribution}/{label}", job, quick)

    match, size = Match(OURS_ON_TWO, [NUMPY], 1.4), SIZES["1.6e7"]
    for dtype, distribution in itertools.product(["uint32", "float32"], ["uniform", "normal"]):
        job = batch(build, "sort", dtype, distribution, size)
        quick = (dtype, distribution) == ("uint32", "uniform")
        yield match.case(f"{suite}/2-threads/{dtype}/{distribution}/1.6e7", job, quick)

    match = Match(OURS, [STD_SORT], unit="ns a call", at_most=100)
    yield match.case(f"{suite}/call/float32/8", batch(build, "sort_span", "float32", "uniform", 8), True)


def sorts_with_positions(build: Build, suite: str) -> Iterator[Case]:
    for distribution, (label, size) in itertools.product(DISTRIBUTIONS, SIZES.items()):
        headline, quick = is_headline(distribution, size), (distribution, label) == ("uniform", "1e6")
        reported = size < 10**7 or distribution == "uniform"
        for dtype in ["float32", "float64", "int32", "int64"]:
            match = Match(OURS, [NUMPY, TORCH, *([POLARS] if size >= 10**6 else [])], ELSEWHERE)
            if headline and "float" in dtype:
                match = Match(OURS, [NUMPY], 12)
            elif headline:
                match = Match(OURS, [TORCH], 1.5, [NUMPY] if size < 10**7 else [])
            job = batch(build, "argsort", dtype, distribution, size)
            yield match.case(f"{suite}/argsort/{dtype}/{distribution}/{label}", job, quick, reported)
        for dtype, target in [("uint32", 0.9), ("uint64", 1.1)]:
            match = Match(OURS, [VQSORT], target if headline else ELSEWHERE)
            job = batch(build, "sort_by_key", dtype, distribution, size)
            yield match.case(f"{suite}/pairs/{dtype}/{distribution}/{label}", job, quick, reported)


def cliffs(build: Build, suite: str) -> Iterator[Case]:
    """No pattern may take more than twice the time of uniform keys."""

    def on_uniform_keys(job: Job) -> tuple[float, list[Array]]:
        return time_once(OURS, dataclasses.replace(job, distribution="uniform")), []

    uniform = Contestant("uniform keys", on_uniform_keys, checked=False)
    works: list[tuple[Operation, str]] = [("sort", dtype) for dtype in SORT_TARGETS]
    works += [("argsort", "float32"), ("argsort", "int64"), ("sort_by_key", "uint32"), ("sort_less", "float32")]
    for (operation, dtype), (label, size), distribution in itertools.product(works, SIZES.items(), CLIFFS):
        wide_sort = operation == "sort" and np.dtype(dtype).itemsize >= 4
        match = Match(OURS, [uniform], 0.5, [NUMPY, VQSORT] if wide_sort and size < 10**7 else [])
        reported = size < 10**7 or (operation, dtype) == ("sort", "uint32")
        job = batch(build, operation, dtype, distribution, size)
        name = f"{suite}/cliff/{WORDS[operation]}/{dtype}/{distribution}/{label}"
        yield match.case(name, job, reported=reported)


def slices(build: Build, suite: str) -> Iterator[Case]:
    for dtype, (rows, columns) in itertools.product(["float32", "float64"], ROW_SHAPES + jobs.AXIS_SHAPES):
        shape, size = f"{rows}x{columns}", rows * columns
        variants: list[tuple[str, Operation, int, float]] = [
            ("rows", "sort", -1, {8: 5, 32: 2}.get(columns, 1.1)),
            ("argsort-rows", "argsort", -1, 3),
        ]
        if (rows, columns) in jobs.AXIS_SHAPES:
            variants += [("columns", "sort", -2, 3), ("argsort-columns", "argsort", -2, 3)]
        for label, operation, axis, target in variants:
            match = Match(OURS, [NUMPY], target if size >= 10**6 else ELSEWHERE)
            job = batch(build, operation, dtype, "uniform", rows, columns, axis=axis)
            quick = dtype == "float32" and (shape == "1024x1024" or (label == "rows" and columns in {8, 32, 128}))
            yield match.case(f"{suite}/{label}/{dtype}/{shape}", job, quick)

    match = Match(OURS, [STD_SORT, TORCH], ELSEWHERE)
    for rows in jobs.LOGIT_ROWS:
        job = Job(build, "sort", "bfloat16", (rows, jobs.VOCABULARY), "normal")
        yield match.case(f"{suite}/rows/bfloat16/{rows}x{jobs.VOCABULARY}", job, reported=rows <= 4)


def segments(build: Build, suite: str) -> Iterator[Case]:
    yield Match(OURS, [STD_SORT], 3).case(f"{suite}/segments/graph", graph_job(build), True)
    for length in jobs.SEGMENT_LENGTHS:
        job = partial(Job, build, dtype="uint32", shape=(2**20,), segment_length=length)
        match = Match(OURS, [VQSORT, STD_SORT], ELSEWHERE)
        yield match.case(f"{suite}/segments/keys/{power(length)}", job("sort"))
        yield Match(OURS, [VQSORT], ELSEWHERE).case(f"{suite}/segments/pairs/{power(length)}", job("sort_by_key"))


def other_calls(build: Build, suite: str) -> Iterator[Case]:
    for distribution in DISTRIBUTIONS:
        headline, quick = is_headline(distribution, 10**6), distribution == "uniform"
        match = Match(OURS, [NUMPY], 3 if headline else ELSEWHERE)
        job = Job(build, "top_k", "float32", (10**7,), distribution, k=100)
        yield match.case(f"{suite}/top_k/float32/{distribution}/1e7", job, quick)
        match = Match(OURS, [NUMPY], 5 if headline else ELSEWHERE)
        job = Job(build, "lexsort", "int32", (3, 10**6), distribution)
        yield match.case(f"{suite}/lexsort/int32/{distribution}/1e6", job, quick)
        for label, size in SIZES.items():
            job = batch(build, "sort_less", "float32", distribution, size)
            name, sets = f"float32/{distribution}/{label}", (quick and label == "1e6", quick or size < 10**7)
            match = Match(OURS, [STD_STABLE_SORT], 1.2 if is_headline(distribution, size) else ELSEWHERE)
            yield match.case(f"{suite}/comparator/{name}", job, *sets)
            if is_headline(distribution, size):
                match = Match(OURS_ON_TWO, [STD_STABLE_SORT], 2)
                yield match.case(f"{suite}/comparator-2-threads/{name}", job, *sets)

    for label, size in SIZES.items():
        match = Match(OURS, [NUMPY], 2 if label == "1e6" else ELSEWHERE)
        job = batch(build, "scan", "int32", "uniform", size)
        yield match.case(f"{suite}/scan/int32/{label}", job, label == "1e6")


def scratch(build: Build, suite: str) -> Iterator[Case]:
    def measure(job: Job, limit: float, name: str) -> Iterator[Row]:
        copies = count_once(job, "cpu").scratch_bytes / sum(array.nbytes for array in job.fresh_arrays())
        yield judged(Row(name, "no target", "copies of the data", copies, at_most=limit))

    works: list[tuple[Operation, str]] = [("sort", dtype) for dtype in SORT_TARGETS]
    works += [("argsort", "float32"), ("argsort", "int64"), ("sort_by_key", "uint32"), ("sort_by_key", "uint64")]
    for operation, dtype in works:
        needs_none = operation == "sort" and dtype in {"uint32", "int64"}
        run = partial(measure, Job(build, operation, dtype, (10**6,)), 0 if needs_none else 1.05)
        yield Case(f"{suite}/scratch/{WORDS[operation]}/{dtype}/1e6", run, 10**6)


def real_data(build: Build, suite: str) -> Iterator[Case]:
    numpy = [NUMPY, NUMPY_STABLE]
    for label, file, axis, peers in [
        ("flight_delay", "flight_delay", None, sort_peers("int16")),
        ("bunny_points", "bunny_points", None, sort_peers("float32")),
        ("weather", "weather", None, [*numpy, VQSORT]),  # NaNs are outside std::sort's contract.
        ("weather-rows", "weather", -1, numpy),
        ("weather-columns", "weather", -2, numpy),
    ]:
        job = partial(Job, build, dtype="", shape=(0, 0) if axis else (0,), axis=axis or -1, file=file)
        match = Match(OURS, peers, ELSEWHERE)
        yield match.case(f"{suite}/data/sort/{label}", job("sort"), axis is None)
        match = Match(OURS, [NUMPY], ELSEWHERE)
        yield match.case(f"{suite}/data/argsort/{label}", job("argsort"))


def scaling(build: Build, suite: str) -> Iterator[Case]:
    """For the plots of throughput against size."""
    on_two = dataclasses.replace(OURS_ON_TWO, name="lanesort, 2 threads")
    works: list[tuple[Operation, str, list[Contestant]]] = [
        ("sort", "float32", [NUMPY, VQSORT, STD_SORT]),
        ("sort", "int64", [NUMPY, VQSORT, STD_SORT]),
        ("argsort", "float32", [NUMPY, TORCH]),
        ("sort_by_key", "uint32", [VQSORT, STD_SORT]),
    ]
    for (operation, dtype, peers), label in itertools.product(works, SCALING_SIZES):
        size, match = int(float(label)), Match(OURS, peers, others=[on_two], plotted=True)
        job = batch(build, operation, dtype, "uniform", size)
        yield match.case(f"{suite}/scaling/{WORDS[operation]}/{dtype}/{label}", job)


def is_reported_with_avx2(case: Case) -> bool:
    """Each target's own row at its usual size, and the patterns for the types that the vector quicksort takes."""
    _, kind, *words = case.name.split("/")
    if not case.reported or kind == "scaling" or "1e3" in words:
        return False
    if "1.6e7" in words:
        return kind == "2-threads" and "uniform" in words
    if kind == "cliff":
        kind, *words = words
    patterned = any(word in DISTRIBUTIONS[1:] + CLIFFS for word in words)
    return not patterned or (kind == "sort" and np.dtype(words[0]).itemsize >= 4)


def cases(build: Build, suite: str = "cpu") -> Iterator[Case]:
    """`suite` is `cpu`, or `avx2` for the cases that avx2.py runs."""
    for part in [sorts, sorts_with_positions, cliffs, slices, segments, other_calls, scratch, real_data, scaling]:
        for case in part(build, suite):
            yield (
                case if suite == "cpu" else dataclasses.replace(case, quick=False, reported=is_reported_with_avx2(case))
            )
