"""The step that tunes the card, and keeps its rows in the form that the shipped tables take."""

from functools import partial
from pathlib import Path

from bench.results import replace_file
from gpu_check.check import Check
from gpu_check.command_steps import first_sort
from gpu_check.report import TUNED_ROWS, TUNING
from gpu_check.step import Step, Verdict

MINUTES_TO_TUNE = 2
SECONDS_OF_SILENCE = 90


def keep_rows(path: Path, output: str) -> Verdict:
    lines = output.splitlines()
    tally = [line for line in lines if line.startswith("tried ")]
    if not tally:
        return Verdict("FAILED", "it did not say what it tried")
    replace_file(path, "".join(f"{line}\n" for line in lines if line.startswith("    {")).encode())
    return Verdict(detail=tally[0])


def tune(check: Check) -> list[Step]:
    """The file is in the report's folder, so a run that is cut short keeps its gains for the next."""
    folder = check.results.parent
    words: list[str | Path] = [check.command, "tune", "--device", check.machine.device, "-o", folder / TUNING]
    words += ["--minutes", str(MINUTES_TO_TUNE), "--print-rows"]
    judge = partial(keep_rows, folder / TUNED_ROWS)
    lacks = f"{check.machine.kind} cannot be tuned" if check.machine.kind in {"cpu", "sim"} else ""
    return [Step("tune/all", words, SECONDS_OF_SILENCE, judge, needs=[first_sort(check)], alone=True, lacks=lacks)]
