"""Tests and times lanesort on an NVIDIA GPU, unattended, in order of value. Run it again to go on where it stopped."""

import argparse
import contextlib
import os
import signal
import sys
import tempfile
import time
from pathlib import Path

from bench.results import BadResults
from gpu_check.check import Check
from gpu_check.machine import Machine
from gpu_check.programs import Programs
from gpu_check.report import FAILURES_SHOWN, BadReport, Report
from gpu_check.runner import Runner
from gpu_check.sources import ROOT, digest_of_all
from gpu_check.stages import STAGES

FAILED_STATUS = 1
UNFINISHED_STATUS = 3


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="./dev gpu-check", description=__doc__)
    parser.add_argument("stages", nargs="*", metavar="STAGE", help=f"of {', '.join(STAGES)}; all by default")
    parser.add_argument("--report", type=Path, default=ROOT / "build/gpu-report", metavar="FOLDER")
    parser.add_argument("--seconds", type=float, default=540, metavar="S", help="the deadline of the whole run")
    parser.add_argument("--retry", action="store_true", help="also run the steps that have failed")
    parser.add_argument("--restart", action="store_true", help="set the folder's results aside, and start again")
    parser.add_argument("--device", default="cuda:0", help="another kind makes a rehearsal")
    parser.add_argument("--jobs", type=int, default=os.cpu_count(), metavar="N", help="steps at a time")
    parser.add_argument("--max-size", type=int, default=2**28, metavar="N", help="the most elements in a benchmark")
    parser.add_argument("--patience", type=float, default=1, metavar="X", help="wait X times as long for a hung step")
    parser.add_argument("--build", type=Path, default=ROOT / "build/release", metavar="FOLDER", help="where to build")
    arguments = parser.parse_args()
    if unknown := set(arguments.stages) - set(STAGES):
        parser.error(f"unknown stage {', '.join(sorted(unknown))}; the stages are {', '.join(STAGES)}")
    for name in ["seconds", "jobs", "max_size", "patience"]:
        if not getattr(arguments, name) > 0:
            parser.error(f"--{name.replace('_', '-')} must be above 0")
    return arguments


def run(arguments: argparse.Namespace, report: Report, work: Path) -> None:
    start = time.monotonic()
    machine = Machine(arguments.device, arguments.jobs, work)
    programs = Programs(machine, arguments.build.resolve())
    choice = f"Building, since {programs.why_built}." if programs.why_built else "Using the prebuilt programs."
    report.log("", choice)
    print(choice, flush=True)
    check = Check(machine, programs, report.results, arguments.max_size)
    stages = [STAGES[name](check) for name in dict.fromkeys(arguments.stages or STAGES)]
    runner = Runner(report, ROOT, machine.environment(), arguments.jobs, arguments.patience)
    runner.run(stages, arguments.seconds - (time.monotonic() - start))


def conclude(report: Report) -> int:
    """Prints the results, with what matters most last, and gives the exit status."""
    failed, left = report.names_with("FAILED"), report.names_with("left", "stopped", "blocked")
    failures = "\n".join(
        f"FAILED {name}: {report.outcomes[name].detail.splitlines()[0]}" for name in failed[:FAILURES_SHOWN]
    )
    print("", *filter(None, [report.timings(), report.tuned_rows(), report.stage_table(), failures]), sep="\n\n")
    print(f"\nSteps that failed: {len(failed)}. Steps left: {len(left)}. The report is in {report.folder}")
    if report.names_with("left", "stopped"):
        print("To go on, run the check again with that folder as --report.")
    return FAILED_STATUS if failed else UNFINISHED_STATUS if left else 0


def main() -> int:
    arguments = parse_arguments()
    for number in [signal.SIGTERM, signal.SIGHUP]:
        signal.signal(number, signal.default_int_handler)
    subject = (
        f"{arguments.device}, with sources {digest_of_all()} and benchmarks of up to {arguments.max_size} elements"
    )
    try:
        with contextlib.closing(Report(arguments.report.resolve(), subject, arguments.restart)) as report:
            if arguments.retry:
                report.forget_failures()
            with contextlib.suppress(KeyboardInterrupt), tempfile.TemporaryDirectory(prefix="gpu-check-") as work:
                run(arguments, report, Path(work))
            return conclude(report)
    except (BadReport, BadResults, OSError) as error:
        sys.exit(f"gpu-check: {error}")


if __name__ == "__main__":
    sys.exit(main())
