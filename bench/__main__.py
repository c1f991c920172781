"""Prints a table of benchmarks beside other libraries. A wrong result fails the run; a missed target does not."""

import argparse
import collections
import datetime
import fnmatch
import importlib.metadata
import platform
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from bench import binding, counted, cpu, gpu, grid, instructions, opencl, planning
from bench.native import Build
from bench.race import WrongResult
from bench.results import HEADER, Case, Row, Unavailable, markdown, write_json


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__)
    parser.add_argument(
        "names",
        nargs="*",
        metavar="NAME",
        help="the start of the cases' names, with * for any text: cpu, cpu/sort/uint32, 'cpu/*/zipf'; the suites are "
        "cpu, opencl, counted, instructions, plan, gpu and python. With no name, the quick set runs",
    )
    parser.add_argument("--quick", action="store_true", help="of the named cases, only those in the quick set")
    parser.add_argument("--all", action="store_true", help="every case")
    parser.add_argument("--list", action="store_true", help="print the names, and run nothing")
    parser.add_argument("--json", type=Path, metavar="FILE", help="also write the results here, as they come")
    parser.add_argument("--max-size", type=int, default=sys.maxsize, metavar="N", help="skip cases of more elements")
    parser.add_argument("--opencl", default="opencl", metavar="DEVICE", help="the device of the opencl suite")
    parser.add_argument("--gpu", default="cuda", metavar="DEVICE", help="the device of the gpu suite")
    parser.add_argument("--build", type=Path, required=True, help=argparse.SUPPRESS)
    return parser


def is_named(case: Case, name: str) -> bool:
    return fnmatch.fnmatchcase(case.name + "/", name.rstrip("/") + "/*")


def rows_of(case: Case) -> Iterator[Row]:
    try:
        yield from case.run()
    except Unavailable as reason:
        yield Row(case.name, "skipped", note=str(reason))
    except (WrongResult, RuntimeError, subprocess.CalledProcessError) as error:
        yield Row(case.name, "FAILED", note=str(error))


def main() -> int:
    parser = make_parser()
    arguments = parser.parse_args()
    build = Build(arguments.build)
    cases = [
        *cpu.cases(build),
        *opencl.cases(build, arguments.opencl, arguments.max_size),
        *grid.cases(build, "opencl", arguments.opencl),
        *counted.cases(build),
        *instructions.cases(build),
        *planning.cases(build),
        *gpu.cases(build, arguments.gpu),
        *binding.cases(build, arguments.gpu),
        *grid.cases(build, "gpu", arguments.gpu),
    ]
    for name in arguments.names:
        if not any(is_named(case, name) for case in cases):
            parser.error(f"no case is named '{name}'; --all --list shows the names")
    if arguments.json and not arguments.json.parent.is_dir():
        parser.error(f"there is no folder {arguments.json.parent}")
    if arguments.names:
        cases = [case for case in cases if any(is_named(case, name) for name in arguments.names)]
    only_quick = arguments.quick or not (arguments.names or arguments.all)
    cases = [case for case in cases if case.size <= arguments.max_size and (case.quick or not only_quick)]
    if arguments.list:
        print(*(case.name for case in cases), sep="\n")
        return 0

    devices = {name: text for name, text in build.devices().items() if not name.startswith("sim")}
    if not arguments.names and not any(name.startswith(arguments.gpu) for name in devices):
        cases = [case for case in cases if not is_named(case, "gpu")]
    today = datetime.datetime.now(datetime.UTC).date().isoformat()
    environment = {"date": today, "system": f"{platform.system()} {platform.machine()}", **devices, **build.versions()}
    environment |= {p.name: p.version for p in importlib.metadata.distributions() if p.name in {"numpy", "torch"}}
    print(*(f"- {key}: {value}" for key, value in environment.items()), "", HEADER, sep="\n", flush=True)

    rows = []
    for case in cases:
        for row in rows_of(case):
            rows.append(row)
            print(markdown(row), flush=True)
            if arguments.json:
                write_json(arguments.json, environment, rows)
    verdicts = collections.Counter(row.verdict for row in rows)
    print("\n" + ", ".join(f"{number} {verdict}" for verdict, number in verdicts.items()))
    return 1 if verdicts["FAILED"] else 0


if __name__ == "__main__":
    sys.exit(main())
