"""OpenCL beside Boost.Compute on the same device, and Auto beside each algorithm that it could have chosen."""

import statistics
from collections.abc import Iterator
from functools import partial

from bench.inputs import power, random_job
from bench.native import Build
from bench.race import Match
from bench.results import Case, Row, judged


def auto_sweep(build: Build, device: str, max_size: int) -> Iterator[Row]:
    explicit = [build.lanesort(device, algorithm=algorithm) for algorithm in ["bitonic", "merge", "radix"]]
    match = Match(build.lanesort(device), explicit, 1 / 1.3, unit="µs a call")
    rows = []
    for size in (2**exponent for exponent in range(6, 25) if 2**exponent <= max_size):
        rows.append(match.row(f"opencl/auto/{power(size)}", random_job("sort", "uint32", "uniform", size)))
        yield rows[-1]
    ours = statistics.geometric_mean(row.ours for row in rows if row.ours)
    theirs = statistics.geometric_mean(row.theirs for row in rows if row.theirs)
    yield judged(Row("opencl/auto/geometric-mean", "no target", match.unit, ours, "the best", theirs, at_least=1 / 1.1))


def cases(build: Build, device: str, max_size: int) -> Iterator[Case]:
    match = Match(build.lanesort(device), [build.peer("Boost.Compute", "boost_compute", device=device)], 5)
    for size in [2**20, 2**24]:
        job = partial(random_job, "sort", "uint32", "uniform", size)
        yield match.case(f"opencl/sort/uint32/{power(size)}", size, job, quick=size == 2**20)
    yield Case("opencl/auto", partial(auto_sweep, build, device, max_size), 2**6)
