"""Steps that run the benchmarks.

A timing has the machine to itself. The kernels of a stage's timings are compiled before them, on all cores.
"""

import sys
from collections import Counter
from collections.abc import Mapping, Sequence
from functools import partial

from bench.results import is_named, read_json
from gpu_check.check import Check
from gpu_check.command_steps import first_sort
from gpu_check.step import Step, Variables, Verdict

SECONDS_A_CASE = 90
SECONDS_A_RACE = 0.3
WARM_UP_SIZE = 2**24  # Longer arrays take the same kernels.

# Each group of cases is timed by one process, and each of its patterns is compiled by one.
Groups = Mapping[str, Sequence[str]]

LARGE = [
    "large/sort/uint32",
    "large/pairs/uint32",
    "large/sort/uint64",
    "large/sort/float32",
    "large/below-2^16/uint32",
]
LARGE.append("other/scan/int32")
AROUND_SORT = ["copy_if", "unique", "run_length_encode", "reduce_by_key", "reduce", "merge"]
HEADLINES: Groups = {
    "2^24": [f"{work}/2^24" for work in LARGE],
    "small": ["small/pairs"],
    "slices": ["other/argsort", "slices/rows/float32", "slices/rows/bfloat16", "slices/columns"],
    "top_k": ["top_k/50", "top_k/2048", "top_k/8"],
    "segments": ["segments/graph", "segments/pairs"],
    "comparator": ["other/comparator"],
    "around": [f"around/{call}" for call in AROUND_SORT],
    "2^28": [f"{work}/2^28" for work in LARGE],
}
OTHERS: Groups = {"sizes": ["small/sort", "large/*/*/2^26"], "segments": ["segments/keys"], "grid": ["grid"]}
PYTHON: Groups = {
    library: [f"python/{library}/{call}" for call in calls]
    for library, calls in [("torch", ["sort", "argsort", "top_k", "rows"]), ("cupy", ["sort", "argsort", "rows"])]
}
BESIDE_CUDA = ["sort/uint32", "sort/uint64", "pairs", "scan", "rows", "segments"]


def tally(check: Check, patterns: Sequence[str], _output: str) -> Verdict:
    rows = [row for row in read_json(check.results).rows if is_named(row.name, *patterns)]
    counts = Counter(row.verdict for row in rows)
    detail = ", ".join(f"{count} {verdict}" for verdict, count in counts.items())
    if any(row.ours is not None for row in rows):
        return Verdict(detail=detail)
    return Verdict("skipped", rows[0].note if rows else "no case is that small")


def timings(
    check: Check,
    stage: str,
    groups: Groups,
    needs: Sequence[Step],
    variables: Variables | None = None,
    options: Sequence[str] = (),
    warm_up: bool = True,
) -> list[Step]:
    bench = [sys.executable, "-m", "bench", "--build", str(check.programs.folder), "--gpu", check.machine.device]
    bench += ["--on-behalf-of", "./dev gpu-check", *options]
    step = partial(Step, silence=SECONDS_A_CASE, environment=variables or {}, lacks="".join(n.lacks for n in needs))

    def compile_step(pattern: str) -> Step:
        words = [*bench, "--warm-up", "--max-size", str(min(check.max_size, WARM_UP_SIZE)), f"gpu/{pattern}"]
        return step(f"{stage}/compile/{pattern}", words, needs=needs)

    steps = []
    for group, patterns in groups.items():
        names = [f"gpu/{pattern}" for pattern in patterns]
        words = [*bench, "--json", str(check.results), "--resume", "--seconds", str(SECONDS_A_RACE)]
        words += ["--max-size", str(check.max_size), *names]
        compiled = [compile_step(p) for p in patterns if warm_up and not p.endswith(("2^26", "2^28"))]
        judge = partial(tally, check, names)
        steps.append(step(f"{stage}/{group}", words, judge=judge, needs=[*needs, *compiled], alone=True))
    return steps


def floor(check: Check) -> list[Step]:
    """A copy and an empty launch. Every other timing needs them to work, and the first sort to be right."""
    return timings(check, "floor", {"copy-and-launch": ["floor"]}, [first_sort(check)], warm_up=False)


def headlines(check: Check) -> list[Step]:
    return timings(check, "headlines", HEADLINES, floor(check))


def others(check: Check) -> list[Step]:
    return timings(check, "bench-others", OTHERS, floor(check))


def python(check: Check) -> list[Step]:
    build, variables = check.programs.python_package()
    return timings(check, "bench-python", PYTHON, [first_sort(check), build], variables)


def back_end(kind: str, check: Check) -> list[Step]:
    def beside_cuda(device: str) -> list[Step]:
        groups = {"beside-cuda": [f"{kind}/{work}" for work in BESIDE_CUDA]}
        variables = check.machine.driver_variables(kind)
        return timings(check, f"bench-{kind}", groups, [first_sort(check)], variables, [f"--{kind}", device])

    return check.through_back_end(f"bench-{kind}", kind, beside_cuda)
