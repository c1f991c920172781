"""The CPU beside NumPy, vqsort, PyTorch and the standard library. One thread, unless a case's name says otherwise."""

import itertools
from collections.abc import Iterator
from functools import partial

import numpy as np

from bench import inputs
from bench.inputs import DISTRIBUTIONS, power, random_job
from bench.jobs import Job, Operation
from bench.native import Build
from bench.python_peers import numpy_peer, torch_peer
from bench.race import Contestant, Match
from bench.results import Case

SIZES = {"1e3": 10**3, "1e6": 10**6, "1.6e7": 16 * 10**6}
ELSEWHERE = 0.9  # The target against the best peer for small and for patterned input.


def sized_job(operation: Operation, dtype: str, distribution: str, *shape: int, axis: int = -1) -> Job:
    """Short inputs come many at a time, all different, so that the clock can tell and branches cannot be learnt."""
    calls = max(1, 200_000 // int(np.prod(shape)))
    return random_job(operation, dtype, distribution, *shape, axis=axis, calls=calls)


def is_headline(distribution: str, size: int) -> bool:
    return distribution in {"uniform", "normal"} and size >= 10**6


class Suite:
    def __init__(self, build: Build) -> None:
        self.ours = build.lanesort()
        self.ours_on_two = build.lanesort(threads=2)
        self.numpy = numpy_peer()
        self.numpy_stable = numpy_peer("stable")
        self.torch = torch_peer("cpu")
        self.vqsort = build.peer("vqsort", "vqsort")
        self.std_sort = build.peer("std::sort", "standard", "sort")
        self.std_stable_sort = build.peer("std::stable_sort", "standard", "stable_sort")

    def sort_peers(self, dtype: str) -> list[Contestant]:
        if dtype == "float16":
            return [self.numpy, self.numpy_stable]
        if dtype == "uint8":
            return [self.numpy, self.numpy_stable, self.std_sort]
        return [self.numpy, self.numpy_stable, self.vqsort, self.std_sort]

    def sorts(self) -> Iterator[Case]:
        targets = {"uint32": 0.9, "float32": 0.9, "int64": 1.0, "float64": 1.0, "uint8": 2, "int16": 2, "float16": 5}
        for dtype, distribution, (label, size) in itertools.product(targets, DISTRIBUTIONS, SIZES.items()):
            peers, width = self.sort_peers(dtype), np.dtype(dtype).itemsize
            if is_headline(distribution, size) and width < 4:
                match = Match(self.ours, peers[:2], targets[dtype], peers[2:])
            elif is_headline(distribution, size):
                match = Match(self.ours, [self.numpy, self.vqsort], targets[dtype], [self.std_sort])
            elif distribution in {"sorted", "reversed"} and label == "1e6":
                match = Match(self.ours, [self.numpy], 2.5, peers[1:])
            else:
                match = Match(self.ours, peers, ELSEWHERE)
            quick = label == "1e6" and (distribution == "uniform" or dtype == "uint32")
            job = partial(sized_job, "sort", dtype, distribution, size)
            yield match.case(f"cpu/sort/{dtype}/{distribution}/{label}", size, job, quick)

        match, size = Match(self.ours_on_two, [self.numpy], 1.4), SIZES["1.6e7"]
        for dtype, distribution in itertools.product(["uint32", "float32"], ["uniform", "normal"]):
            job = partial(sized_job, "sort", dtype, distribution, size)
            quick = (dtype, distribution) == ("uint32", "uniform")
            yield match.case(f"cpu/2-threads/{dtype}/{distribution}/1.6e7", size, job, quick)

        match = Match(self.ours, [self.std_sort], unit="ns a call", at_most=100)
        yield match.case("cpu/call/float32/8", 8, partial(sized_job, "sort_span", "float32", "uniform", 8), True)

    def sorts_with_positions(self) -> Iterator[Case]:
        for distribution, (label, size) in itertools.product(DISTRIBUTIONS, SIZES.items()):
            headline, quick = is_headline(distribution, size), (distribution, label) == ("uniform", "1e6")
            for dtype in ["float32", "float64", "int32", "int64"]:
                match = Match(self.ours, [self.numpy, self.torch], ELSEWHERE)
                if headline and "float" in dtype:
                    match = Match(self.ours, [self.numpy], 12)
                elif headline:
                    match = Match(self.ours, [self.torch], 1.5, [self.numpy])
                job = partial(sized_job, "argsort", dtype, distribution, size)
                yield match.case(f"cpu/argsort/{dtype}/{distribution}/{label}", size, job, quick)
            for dtype, target in [("uint32", 0.9), ("uint64", 1.1)]:
                match = Match(self.ours, [self.vqsort], target if headline else ELSEWHERE)
                job = partial(sized_job, "sort_by_key", dtype, distribution, size)
                yield match.case(f"cpu/pairs/{dtype}/{distribution}/{label}", size, job, quick)

    def slices(self) -> Iterator[Case]:
        for rows, columns in [(131_072, 8), (32_768, 32), *inputs.AXIS_SHAPES]:
            shape, size = f"{rows}x{columns}", rows * columns
            variants: list[tuple[str, Operation, int, float]] = [
                ("rows", "sort", -1, {8: 5, 32: 2}.get(columns, 1.1)),
                ("argsort-rows", "argsort", -1, 3),
            ]
            if (rows, columns) in inputs.AXIS_SHAPES:
                variants += [("columns", "sort", -2, 3), ("argsort-columns", "argsort", -2, 3)]
            for label, operation, axis, target in variants:
                match = Match(self.ours, [self.numpy], target if size >= 10**6 else ELSEWHERE)
                job = partial(sized_job, operation, "float32", "uniform", rows, columns, axis=axis)
                quick = shape == "1024x1024" or (label == "rows" and columns in {8, 32, 128})
                yield match.case(f"cpu/{label}/float32/{shape}", size, job, quick)

        for rows in inputs.LOGIT_ROWS:
            name, size = f"cpu/rows/bfloat16/{rows}x{inputs.VOCABULARY}", rows * inputs.VOCABULARY
            yield Match(self.ours, [self.std_sort, self.torch], ELSEWHERE).case(
                name, size, partial(inputs.logits_job, rows)
            )

    def segments(self) -> Iterator[Case]:
        yield Match(self.ours, [self.std_sort], 3).case("cpu/segments/graph", 578_006, inputs.graph_job, True)
        for length in inputs.SEGMENT_LENGTHS:
            keys = partial(inputs.fixed_segments_job, "sort", length, 2**20)
            pairs = partial(inputs.fixed_segments_job, "sort_by_key", length, 2**20)
            match = Match(self.ours, [self.vqsort, self.std_sort], ELSEWHERE)
            yield match.case(f"cpu/segments/keys/{power(length)}", 2**20, keys)
            match = Match(self.ours, [self.vqsort], ELSEWHERE)
            yield match.case(f"cpu/segments/pairs/{power(length)}", 2**20, pairs)

    def other_calls(self) -> Iterator[Case]:
        def top_k(distribution: str) -> Job:
            return Job("top_k", inputs.generate(distribution, "float32", (1, 10**7)), k=100)

        def lexsort(distribution: str) -> Job:
            return random_job("lexsort", "int32", distribution, 3, 10**6)

        for distribution in DISTRIBUTIONS:
            headline, quick = is_headline(distribution, 10**6), distribution == "uniform"
            match = Match(self.ours, [self.numpy], 3 if headline else ELSEWHERE)
            yield match.case(f"cpu/top_k/float32/{distribution}/1e7", 10**7, partial(top_k, distribution), quick)
            match = Match(self.ours, [self.numpy], 5 if headline else ELSEWHERE)
            yield match.case(f"cpu/lexsort/int32/{distribution}/1e6", 10**6, partial(lexsort, distribution), quick)
            for label, size in SIZES.items():
                job = partial(sized_job, "sort_less", "float32", distribution, size)
                name = f"float32/{distribution}/{label}"
                match = Match(self.ours, [self.std_stable_sort], 1.2 if is_headline(distribution, size) else ELSEWHERE)
                yield match.case(f"cpu/comparator/{name}", size, job, quick and label == "1e6")
                if is_headline(distribution, size):
                    match = Match(self.ours_on_two, [self.std_stable_sort], 2)
                    yield match.case(f"cpu/comparator-2-threads/{name}", size, job, quick and label == "1e6")

        for label, size in SIZES.items():
            match = Match(self.ours, [self.numpy], 2 if label == "1e6" else ELSEWHERE)
            job = partial(sized_job, "scan", "int32", "uniform", size)
            yield match.case(f"cpu/scan/int32/{label}", size, job, label == "1e6")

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
            yield match.case(f"cpu/data/sort/{label}", 0, partial(job, "sort", file, axis), axis is None)
            match = Match(self.ours, [self.numpy], ELSEWHERE)
            yield match.case(f"cpu/data/argsort/{label}", 0, partial(job, "argsort", file, axis))


def cases(build: Build) -> Iterator[Case]:
    suite = Suite(build)
    for part in [suite.sorts, suite.sorts_with_positions, suite.slices, suite.segments, suite.other_calls]:
        yield from part()
    yield from suite.real_data()
