"""The CPU beside NumPy, vqsort, PyTorch and the standard library. One thread, unless a case's name says otherwise."""

import dataclasses
import functools
import itertools
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from bench import inputs
from bench.inputs import CLIFFS, DISTRIBUTIONS, power, random_job
from bench.jobs import Array, Job, Operation
from bench.native import Build
from bench.python_peers import numpy_peer, torch_peer
from bench.race import Contestant, Match, WrongResult, time_once
from bench.results import Case, Row, judged

SIZES = {"1e3": 10**3, "1e6": 10**6, "1.6e7": 16 * 10**6}
SCALING_SIZES = ["1e3", "4e3", "1.6e4", "6.4e4", "2.5e5", "1e6", "4e6", "1.6e7"]
SORT_TARGETS = {"uint32": 0.9, "float32": 0.9, "int64": 1.0, "float64": 1.0, "uint8": 2, "int16": 2, "float16": 5}
ELSEWHERE = 0.9  # The target against the best peer for small and for patterned input.
ROW_SHAPES = [(131_072, 8), (32_768, 32), (4096, 256)]
WORDS: dict[Operation, str] = {"sort": "sort", "argsort": "argsort", "sort_by_key": "pairs", "sort_less": "comparator"}


@functools.lru_cache(maxsize=3)  # A job keeps its reference, which can cost more than the race.
def sized_job(operation: Operation, dtype: str, distribution: str, *shape: int, axis: int = -1) -> Job:
    """Short inputs come many at a time, all different, so that the clock can tell and branches cannot be learnt."""
    calls = max(1, 200_000 // int(np.prod(shape)))
    return random_job(operation, dtype, distribution, *shape, axis=axis, calls=calls)


def is_headline(distribution: str, size: int) -> bool:
    return distribution in {"uniform", "normal"} and size >= 10**6


class Suite:
    def __init__(self, build: Build, name: str) -> None:
        self.build = build
        self.name = name
        self.ours = build.lanesort()
        self.ours_on_two = build.lanesort(threads=2)
        self.numpy = numpy_peer()
        self.numpy_stable = numpy_peer("stable")
        self.torch = torch_peer("cpu")
        self.vqsort = build.peer("vqsort", "vqsort")
        self.std_sort = build.peer("std::sort", "standard", "sort")
        self.std_stable_sort = build.peer("std::stable_sort", "standard", "stable_sort")

    def case(
        self, match: Match, name: str, size: int, job: Callable[[], Job], quick: bool = False, reported: bool = True
    ) -> Case:
        return dataclasses.replace(match.case(f"{self.name}/{name}", size, job, quick), reported=reported)

    def sort_peers(self, dtype: str, distribution: str = "", size: int = 0) -> list[Contestant]:
        """At the largest size, scalar comparison sorts run only where they have a chance, since each takes seconds."""
        longest, width = size > 10**7, np.dtype(dtype).itemsize
        peers = [self.numpy]
        if not longest or "sorted" in distribution or distribution == "reversed" or (width < 4 and "int" in dtype):
            peers.append(self.numpy_stable)
        if dtype not in {"float16", "uint8"}:
            peers.append(self.vqsort)
        return peers if longest or dtype == "float16" else [*peers, self.std_sort]

    def sorts(self) -> Iterator[Case]:
        for dtype, (label, size), distribution in itertools.product(SORT_TARGETS, SIZES.items(), DISTRIBUTIONS):
            peers, headline = self.sort_peers(dtype, distribution, size), is_headline(distribution, size)
            judges, target = peers, SORT_TARGETS[dtype] if headline else ELSEWHERE
            if headline and np.dtype(dtype).itemsize < 4:
                judges = [peer for peer in peers if peer.name.startswith("NumPy")]
            elif distribution in {"sorted", "reversed"} and label == "1e6":
                judges, target = [self.numpy], 2.5
            match = Match(self.ours, judges, target, [peer for peer in peers if peer not in judges])
            quick = label == "1e6" and (distribution == "uniform" or dtype == "uint32")
            job = partial(sized_job, "sort", dtype, distribution, size)
            yield self.case(match, f"sort/{dtype}/{distribution}/{label}", size, job, quick)

        match, size = Match(self.ours_on_two, [self.numpy], 1.4), SIZES["1.6e7"]
        for dtype, distribution in itertools.product(["uint32", "float32"], ["uniform", "normal"]):
            job = partial(sized_job, "sort", dtype, distribution, size)
            quick = (dtype, distribution) == ("uint32", "uniform")
            yield self.case(match, f"2-threads/{dtype}/{distribution}/1.6e7", size, job, quick)

        match = Match(self.ours, [self.std_sort], unit="ns a call", at_most=100)
        yield self.case(match, "call/float32/8", 8, partial(sized_job, "sort_span", "float32", "uniform", 8), True)

    def sorts_with_positions(self) -> Iterator[Case]:
        for distribution, (label, size) in itertools.product(DISTRIBUTIONS, SIZES.items()):
            headline, quick = is_headline(distribution, size), (distribution, label) == ("uniform", "1e6")
            reported = size < 10**7 or distribution == "uniform"
            for dtype in ["float32", "float64", "int32", "int64"]:
                match = Match(self.ours, [self.numpy, self.torch], ELSEWHERE)
                if headline and "float" in dtype:
                    match = Match(self.ours, [self.numpy], 12)
                elif headline:
                    match = Match(self.ours, [self.torch], 1.5, [self.numpy] if size < 10**7 else [])
                job = partial(sized_job, "argsort", dtype, distribution, size)
                yield self.case(match, f"argsort/{dtype}/{distribution}/{label}", size, job, quick, reported)
            for dtype, target in [("uint32", 0.9), ("uint64", 1.1)]:
                match = Match(self.ours, [self.vqsort], target if headline else ELSEWHERE)
                job = partial(sized_job, "sort_by_key", dtype, distribution, size)
                yield self.case(match, f"pairs/{dtype}/{distribution}/{label}", size, job, quick, reported)

    def cliffs(self) -> Iterator[Case]:
        """No pattern may take more than twice the time of uniform keys."""

        def on_uniform_keys(job: Job) -> tuple[float, list[Array]]:
            return time_once(self.ours, sized_job(job.operation, job.keys.dtype.name, "uniform", job.keys.shape[1])), []

        uniform = Contestant("uniform keys", on_uniform_keys, checked=False)
        works: list[tuple[Operation, str]] = [("sort", dtype) for dtype in SORT_TARGETS]
        works += [("argsort", "float32"), ("argsort", "int64"), ("sort_by_key", "uint32"), ("sort_less", "float32")]
        for (operation, dtype), (label, size), distribution in itertools.product(works, SIZES.items(), CLIFFS):
            wide_sort = operation == "sort" and np.dtype(dtype).itemsize >= 4
            match = Match(self.ours, [uniform], 0.5, [self.numpy, self.vqsort] if wide_sort and size < 10**7 else [])
            reported = size < 10**7 or (operation, dtype) == ("sort", "uint32")
            job = partial(sized_job, operation, dtype, distribution, size)
            name = f"cliff/{WORDS[operation]}/{dtype}/{distribution}/{label}"
            yield self.case(match, name, size, job, reported=reported)

    def slices(self) -> Iterator[Case]:
        for dtype, (rows, columns) in itertools.product(["float32", "float64"], ROW_SHAPES + inputs.AXIS_SHAPES):
            shape, size = f"{rows}x{columns}", rows * columns
            variants: list[tuple[str, Operation, int, float]] = [
                ("rows", "sort", -1, {8: 5, 32: 2}.get(columns, 1.1)),
                ("argsort-rows", "argsort", -1, 3),
            ]
            if (rows, columns) in inputs.AXIS_SHAPES:
                variants += [("columns", "sort", -2, 3), ("argsort-columns", "argsort", -2, 3)]
            for label, operation, axis, target in variants:
                match = Match(self.ours, [self.numpy], target if size >= 10**6 else ELSEWHERE)
                job = partial(sized_job, operation, dtype, "uniform", rows, columns, axis=axis)
                quick = dtype == "float32" and (shape == "1024x1024" or (label == "rows" and columns in {8, 32, 128}))
                yield self.case(match, f"{label}/{dtype}/{shape}", size, job, quick)

        match = Match(self.ours, [self.std_sort, self.torch], ELSEWHERE)
        for rows in inputs.LOGIT_ROWS:
            name, size = f"rows/bfloat16/{rows}x{inputs.VOCABULARY}", rows * inputs.VOCABULARY
            yield self.case(match, name, size, partial(inputs.logits_job, rows), reported=rows <= 4)

    def segments(self) -> Iterator[Case]:
        yield self.case(Match(self.ours, [self.std_sort], 3), "segments/graph", 578_006, inputs.graph_job, True)
        for length in inputs.SEGMENT_LENGTHS:
            keys = partial(inputs.fixed_segments_job, "sort", length, 2**20)
            pairs = partial(inputs.fixed_segments_job, "sort_by_key", length, 2**20)
            match = Match(self.ours, [self.vqsort, self.std_sort], ELSEWHERE)
            yield self.case(match, f"segments/keys/{power(length)}", 2**20, keys)
            yield self.case(Match(self.ours, [self.vqsort], ELSEWHERE), f"segments/pairs/{power(length)}", 2**20, pairs)

    def other_calls(self) -> Iterator[Case]:
        def top_k(distribution: str) -> Job:
            return Job("top_k", inputs.generate(distribution, "float32", (1, 10**7)), k=100)

        def lexsort(distribution: str) -> Job:
            return random_job("lexsort", "int32", distribution, 3, 10**6)

        for distribution in DISTRIBUTIONS:
            headline, quick = is_headline(distribution, 10**6), distribution == "uniform"
            match = Match(self.ours, [self.numpy], 3 if headline else ELSEWHERE)
            yield self.case(match, f"top_k/float32/{distribution}/1e7", 10**7, partial(top_k, distribution), quick)
            match = Match(self.ours, [self.numpy], 5 if headline else ELSEWHERE)
            yield self.case(match, f"lexsort/int32/{distribution}/1e6", 10**6, partial(lexsort, distribution), quick)
            for label, size in SIZES.items():
                job = partial(sized_job, "sort_less", "float32", distribution, size)
                name, sets = f"float32/{distribution}/{label}", (quick and label == "1e6", quick or size < 10**7)
                match = Match(self.ours, [self.std_stable_sort], 1.2 if is_headline(distribution, size) else ELSEWHERE)
                yield self.case(match, f"comparator/{name}", size, job, *sets)
                if is_headline(distribution, size):
                    match = Match(self.ours_on_two, [self.std_stable_sort], 2)
                    yield self.case(match, f"comparator-2-threads/{name}", size, job, *sets)

        for label, size in SIZES.items():
            match = Match(self.ours, [self.numpy], 2 if label == "1e6" else ELSEWHERE)
            job = partial(sized_job, "scan", "int32", "uniform", size)
            yield self.case(match, f"scan/int32/{label}", size, job, label == "1e6")

    def scratch(self) -> Iterator[Case]:
        def measure(name: str, operation: Operation, dtype: str, limit: float) -> Iterator[Row]:
            job = sized_job(operation, dtype, "uniform", 10**6)
            reply, results = self.build.call("lanesort", job, "auto", "cpu")
            if not job.is_exact(results):
                raise WrongResult("lanesort gave a wrong result")
            moved = sum(array.nbytes for array in job.fresh_arrays())
            yield judged(Row(name, "no target", "copies of the data", reply.scratch_bytes / moved, at_most=limit))

        works: list[tuple[Operation, str]] = [("sort", dtype) for dtype in SORT_TARGETS]
        works += [("argsort", "float32"), ("argsort", "int64"), ("sort_by_key", "uint32"), ("sort_by_key", "uint64")]
        for operation, dtype in works:
            needs_none = operation == "sort" and dtype in {"uint32", "int64"}
            name = f"{self.name}/scratch/{WORDS[operation]}/{dtype}/1e6"
            yield Case(name, partial(measure, name, operation, dtype, 0 if needs_none else 1.05), 10**6)

    def real_data(self) -> Iterator[Case]:
        def job(operation: Operation, file: str, axis: int | None) -> Job:
            data = inputs.real(file)
            return Job(operation, data.reshape(1, -1) if axis is None else data[None], axis or -1)

        numpy = [self.numpy, self.numpy_stable]
        for label, file, axis, peers in [
            ("flight_delay", "flight_delay", None, self.sort_peers("int16")),
            ("bunny_points", "bunny_points", None, self.sort_peers("float32")),
            ("weather", "weather", None, [*numpy, self.vqsort]),  # NaNs are outside std::sort's contract.
            ("weather-rows", "weather", -1, numpy),
            ("weather-columns", "weather", -2, numpy),
        ]:
            match = Match(self.ours, peers, ELSEWHERE)
            yield self.case(match, f"data/sort/{label}", 0, partial(job, "sort", file, axis), axis is None)
            match = Match(self.ours, [self.numpy], ELSEWHERE)
            yield self.case(match, f"data/argsort/{label}", 0, partial(job, "argsort", file, axis))

    def scaling(self) -> Iterator[Case]:
        """For the plots of throughput against size."""
        on_two = dataclasses.replace(self.ours_on_two, name="lanesort, 2 threads")
        works: list[tuple[Operation, str, list[Contestant]]] = [
            ("sort", "float32", [self.numpy, self.vqsort, self.std_sort]),
            ("sort", "int64", [self.numpy, self.vqsort, self.std_sort]),
            ("argsort", "float32", [self.numpy, self.torch]),
            ("sort_by_key", "uint32", [self.vqsort, self.std_sort]),
        ]
        for (operation, dtype, peers), label in itertools.product(works, SCALING_SIZES):
            size, match = int(float(label)), Match(self.ours, peers, others=[on_two], plotted=True)
            job = partial(sized_job, operation, dtype, "uniform", size)
            yield self.case(match, f"scaling/{WORDS[operation]}/{dtype}/{label}", size, job)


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


def cases(build: Build, name: str = "cpu") -> Iterator[Case]:
    """`name` is `cpu`, or `avx2` for the cases that avx2.py runs."""
    suite = Suite(build, name)
    parts = [suite.sorts, suite.sorts_with_positions, suite.cliffs, suite.slices, suite.segments, suite.other_calls]
    for part in [*parts, suite.scratch, suite.real_data, suite.scaling]:
        for case in part():
            yield (
                case if name == "cpu" else dataclasses.replace(case, quick=False, reported=is_reported_with_avx2(case))
            )
