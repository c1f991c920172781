"""Prints a table of benchmarks beside other libraries. A wrong result fails the run; a missed target does not."""

import argparse
import collections
import datetime
import importlib.metadata
import itertools
import platform
import sys
import time
from pathlib import Path

from bench import avx2, binding, calls, counted, cpu, files, gpu, opencl, programs
from bench.native import Build
from bench.race import pace, rows_of
from bench.results import HEADER, BadResults, Results, is_named, markdown, read_json, resumed, write_json

# What `--report` runs: the cases that have a target in docs/performance.md, and those of its plots.
REPORTED = ["cpu", "calls", "avx2", "opencl/sort", "opencl/grid", "counted", "plan", "python/short", "file", "mpi"]
REPORTED += [f"gpu/{part}" for part in ["large", "small", "other", "slices", "top_k", "segments", "vulkan", "opencl"]]
PYTHON_PEERS = {"numpy", "torch", "polars"}
SECONDS_A_REPORTED_RACE = 0.2
SECONDS_BETWEEN_SAVES = 5


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__)
    parser.add_argument(
        "names",
        nargs="*",
        metavar="NAME",
        help="the start of the cases' names, with * for any text: cpu, cpu/sort/uint32, 'cpu/*/zipf'; the suites are "
        "cpu, calls, avx2, opencl, counted, plan, file, mpi, gpu and python. With no name, the quick set runs",
    )
    parser.add_argument("--quick", action="store_true", help="of the named cases, only those in the quick set")
    parser.add_argument("--all", action="store_true", help="every case")
    parser.add_argument("--report", action="store_true", help="only the cases that ./dev report needs, in short races")
    parser.add_argument("--seconds", type=float, metavar="S", help=f"the length of a race; {pace.seconds} by default")
    parser.add_argument("--list", action="store_true", help="print the names, and run nothing")
    parser.add_argument("--json", type=Path, metavar="FILE", help="also write the results here, as they come")
    parser.add_argument("--resume", action="store_true", help="keep what the --json file has measured, and add to it")
    parser.add_argument("--warm-up", action="store_true", help="only compile the cases' kernels, into the disk cache")
    parser.add_argument("--max-size", type=int, default=sys.maxsize, metavar="N", help="skip cases of more elements")
    parser.add_argument("--opencl", default="opencl", metavar="DEVICE", help="the device of opencl and gpu/opencl")
    parser.add_argument("--vulkan", default="vulkan", metavar="DEVICE", help="the device of gpu/vulkan")
    parser.add_argument("--gpu", default="cuda", metavar="DEVICE", help="the device of the gpu suite")
    parser.add_argument("--build", type=Path, required=True, help=argparse.SUPPRESS)
    # For ./dev gpu-check: the build is finished, and the results name this command.
    parser.add_argument("--on-behalf-of", help=argparse.SUPPRESS)
    return parser


def command_line(words: list[str]) -> list[str]:
    """As the user typed it, which is without the `--build FOLDER` that ./dev puts first."""
    return ["./dev", "bench", *(words[2:] if words[0] == "--build" else words)]


def main() -> int:
    parser = make_parser()
    arguments = parser.parse_args()
    build = Build(arguments.build, finished=bool(arguments.on_behalf_of))
    cases = [
        *cpu.cases(build),
        *calls.cases(build),
        *opencl.cases(build, arguments.opencl, arguments.max_size),
        *programs.grid_cases(build, "opencl", arguments.opencl),
        *counted.cases(build),
        *programs.cases(build),
        *files.cases(build),
        *gpu.cases(build, arguments.gpu),
        *gpu.cases_beside_cuda(build, "vulkan", arguments.vulkan, arguments.gpu),
        *gpu.cases_beside_cuda(build, "opencl", arguments.opencl, arguments.gpu),
        *binding.cases(build, arguments.gpu),
        *programs.grid_cases(build, "gpu", arguments.gpu),
        *cpu.cases(build, "avx2"),
    ]
    for name in arguments.names:
        if not any(is_named(case.name, name) for case in cases):
            parser.error(f"no case is named '{name}'; --all --list shows the names")
    if arguments.json and not arguments.json.parent.is_dir():
        parser.error(f"there is no folder {arguments.json.parent}")
    if arguments.resume and not arguments.json:
        parser.error("--resume needs --json")
    if arguments.names:
        cases = [case for case in cases if is_named(case.name, *arguments.names)]
    if arguments.report:
        cases = [case for case in cases if case.reported and is_named(case.name, *REPORTED)]
        pace.seconds = SECONDS_A_REPORTED_RACE
    if arguments.seconds is not None:
        pace.seconds = arguments.seconds
    only_quick = arguments.quick or not (arguments.names or arguments.all or arguments.report)
    cases = [case for case in cases if case.size <= arguments.max_size and (case.quick or not only_quick)]
    if arguments.list:
        print(*(case.name for case in cases), sep="\n")
        return 0
    if arguments.warm_up:
        for case in cases:
            print(case.name, flush=True)
            case.warm_up()
        return 0

    devices = {name: text for name, text in build.devices.items() if not name.startswith("sim")}
    if not arguments.names and not any(name.startswith(arguments.gpu) for name in devices):
        cases = [case for case in cases if not is_named(case.name, "gpu")]
    today = datetime.datetime.now(datetime.UTC).date().isoformat()
    hardware = {"system": f"{platform.system()} {platform.machine()}", **devices}
    software = build.versions()
    software |= {p.name: p.version for p in importlib.metadata.distributions() if p.name in PYTHON_PEERS}
    command = arguments.on_behalf_of.split() if arguments.on_behalf_of else command_line(sys.argv[1:])
    results = Results(command, today, hardware, software, [])
    if arguments.resume and arguments.json.exists():
        try:
            results = resumed(read_json(arguments.json), results, [case.name for case in cases])
        except BadResults as error:
            sys.exit(str(error))
        cases = [case for case in cases if not any(row.name == case.name for row in results.rows)]
    kept = len(results.rows)
    about = {"date": today, **hardware, **software}
    print(*(f"- {key}: {value}" for key, value in about.items()), "", HEADER, sep="\n", flush=True)

    with_avx2 = [case for case in cases if is_named(case.name, "avx2")]
    here = (row for case in cases if not is_named(case.name, "avx2") for row in rows_of(case))
    saved = time.monotonic()
    try:
        for row in itertools.chain(here, avx2.run_apart(build, with_avx2) if with_avx2 else []):
            results.rows.append(row)
            print(markdown(row), flush=True)
            if arguments.resume or (arguments.json and time.monotonic() > saved + SECONDS_BETWEEN_SAVES):
                write_json(arguments.json, results)
                saved = time.monotonic()
    finally:
        if arguments.json:
            write_json(arguments.json, results)
    verdicts = collections.Counter(row.verdict for row in results.rows[kept:])
    print("\n" + ", ".join(f"{number} {verdict}" for verdict, number in verdicts.items()))
    return 1 if verdicts["FAILED"] else 0


if __name__ == "__main__":
    sys.exit(main())
