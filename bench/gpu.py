"""A CUDA device beside CUB and PyTorch, timed by CUDA events with the data already on the device."""

import dataclasses
import statistics
from collections.abc import Iterator
from functools import partial

from bench import jobs
from bench.jobs import Job, Operation, graph_job, power
from bench.native import Build
from bench.python_peers import torch_peer
from bench.race import Contestant, Match, lanesort, module_peer
from bench.results import Case, Row, number

MICROSECONDS = "µs a call"
FLOOR_ROUNDS = 9
TOP_K_ROWS = [64, 1024, 4096]  # Their lengths, which CUB's module is compiled for.
# Each call with its keys and its target.
AROUND_SORT: list[tuple[Operation, str, float | None]] = [
    ("copy_if", "uniform", 0.95),
    ("unique", "runs", 0.95),
    ("reduce_by_key", "runs", 0.95),
    ("run_length_encode", "runs", None),
    ("reduce", "uniform", None),
    ("merge", "sorted", None),
]


def floor_rows(yardstick: Contestant, job: Job, name: str) -> Iterator[Row]:
    """The card's own cost, with no part of lanesort in it."""
    samples = [1e6 * yardstick.run(job)[0] for _ in range(FLOOR_ROUNDS)]
    median = statistics.median(samples)
    speed = f", {number(2 * job.keys.nbytes / median / 1e3)} GB/s read and written" if job.size > 1 else ""
    yield Row(name, "no target", MICROSECONDS, median, note=yardstick.name + speed, samples={yardstick.name: samples})


def cases(build: Build, device: str) -> Iterator[Case]:
    torch = torch_peer(device)
    radix = module_peer("CUB radix sort", "cub", "radix", device)
    merge = module_peer("CUB merge sort", "cub", "merge_sort", device)
    segmented = module_peer("CUB segmented sort", "cub", "segmented", device)
    scan = module_peer("CUB scan", "cub", "scan", device)
    top_k = module_peer("CUB top-k", "cub", "top_k", device)
    copy = module_peer("a device copy", "cub", "copy", device, checked=False)
    launch = module_peer("an empty launch", "cub", "launch", device, checked=False)
    against = partial(Match, lanesort(device), unit=MICROSECONDS)

    def whole(match: Match, name: str, operation: Operation, dtype: str, size: int, keys: str = "uniform") -> Case:
        job = Job(build, operation, dtype, (size,), keys)
        return match.case(f"gpu/{name}/{dtype}/{power(size)}", job, quick=size in {2**12, 2**16, 2**24})

    for label, yardstick, size in [("launch", launch, 1), ("copy/2^16", copy, 2**16), ("copy/2^26", copy, 2**26)]:
        job = Job(build, "sort", "uint32", (size,))
        yield Case(f"gpu/floor/{label}", partial(floor_rows, yardstick, job), size, quick=True, reported=False)
    for size in [2**24, 2**26, 2**28]:
        yield whole(against([radix], 0.95), "large/sort", "sort", "uint32", size)
        yield whole(against([radix], 0.95), "large/sort", "sort", "float32", size)
        yield whole(against([radix], 0.95), "large/pairs", "sort_by_key", "uint32", size)
        yield whole(against([radix], 1.3), "large/sort", "sort", "uint64", size)
        yield whole(against([radix], 1.3), "large/below-2^16", "sort", "uint32", size, "below-2^16")
    for size in (2**exponent for exponent in range(10, 19)):
        match = against([launch], 1 / 4, [radix]) if size <= 2**12 else against([radix], 1.5, at_most=50)
        yield whole(match, "small/pairs", "sort_by_key", "uint32", size)
    for size in [2**20, 2**22]:
        yield whole(against([radix]), "small/sort", "sort", "uint32", size)
    for size in [2**20, 2**24]:
        yield whole(against([torch], 1.2), "other/argsort", "argsort", "float32", size)
        yield whole(against([merge], 1.0), "other/comparator", "sort_less", "float32", size)
    for size in [2**24, 2**28]:
        yield whole(against([scan], 0.95, [copy]), "other/scan", "scan", "int32", size)
    for size in [2**24, 2**26]:
        for operation, keys, target in AROUND_SORT:
            match = against([module_peer(f"CUB {operation}", "cub", operation, device)], target)
            job = Job(build, operation, "uint32", (2, size // 2) if operation == "merge" else (size,), keys)
            yield match.case(f"gpu/around/{operation}/uint32/{power(size)}", job, quick=size == 2**24)

    along_rows = against([torch], 1.5, [segmented])
    for rows, columns in jobs.AXIS_SHAPES:
        for label, axis, match in [("rows", -1, along_rows), ("columns", -2, against([torch], 2))]:
            job = Job(build, "sort", "float32", (rows, columns), axis=axis)
            yield match.case(f"gpu/slices/{label}/float32/{rows}x{columns}", job, rows == 1024)
    for rows in jobs.LOGIT_ROWS:
        name = f"gpu/slices/rows/bfloat16/{rows}x{jobs.VOCABULARY}"
        yield along_rows.case(name, Job(build, "sort", "bfloat16", (rows, jobs.VOCABULARY), "normal"))

    match = against([top_k, torch], 1.2)
    selections = [(50, rows, jobs.VOCABULARY) for rows in jobs.LOGIT_ROWS] + [(2048, 1, jobs.VOCABULARY)]
    for k, rows, columns in selections + [(8, 2**22 // columns, columns) for columns in TOP_K_ROWS]:
        job = Job(build, "top_k", "float32", (rows, columns), "normal", k=k)
        yield match.case(f"gpu/top_k/{k}/{rows}x{columns}", job, quick=rows == 1)

    match = against([segmented], 1.5)
    yield match.case("gpu/segments/graph", graph_job(build), quick=True)
    for length in jobs.SEGMENT_LENGTHS:
        segments = partial(Job, build, dtype="uint32", shape=(2**24,), segment_length=length)
        yield match.case(f"gpu/segments/keys/{power(length)}", segments("sort"))
        yield match.case(f"gpu/segments/pairs/{power(length)}", segments("sort_by_key"))


def cases_beside_cuda(build: Build, kind: str, device: str, cuda: str) -> Iterator[Case]:
    """Another back end on the same card. It has no CUDA events, so both are timed on the host."""
    ours = dataclasses.replace(lanesort(cuda, by_events=False), name=f"lanesort on {cuda}")
    match = Match(lanesort(device), [ours], 0.7, unit=MICROSECONDS)
    calls: list[tuple[str, Operation, str]] = [
        ("sort", "sort", "uint32"),
        ("sort", "sort", "uint64"),
        ("pairs", "sort_by_key", "uint32"),
        ("scan", "scan", "int32"),
    ]
    for size in [2**14, 2**20, 2**24]:
        for label, operation, dtype in calls:
            job = Job(build, operation, dtype, (size,))
            yield match.case(f"gpu/{kind}/{label}/{dtype}/{power(size)}", job)
    yield match.case(f"gpu/{kind}/sort/uint32/2^26", Job(build, "sort", "uint32", (2**26,)))
    yield match.case(f"gpu/{kind}/rows/float32/1024x1024", Job(build, "sort", "float32", (1024, 1024)))
    yield match.case(f"gpu/{kind}/segments/graph", graph_job(build))
