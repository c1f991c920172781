"""Runs steps in their order, several at a time, until they are done or the deadline comes."""

import re
import shlex
import time
from collections.abc import Iterable, Sequence
from pathlib import Path

from gpu_check.process import Process
from gpu_check.report import Report
from gpu_check.step import Status, Step, Variables, Verdict

TICK_SECONDS = 0.02
TAIL_LINES = 40
# Lines of LANESORT_LOG, which would crowd out the cause of a failure. The last one stays, as it places a hang.
ROUTINE_LINE = re.compile(r"lanesort: (looking for|opened|\S+ compiled|\S+ found) ")
# A step that takes this share of a run and does not end has failed. Otherwise every later run would stop at it.
HOPELESS_SHARE = 0.75


class Runner:
    def __init__(self, report: Report, folder: Path, environment: Variables, jobs: int, patience: float = 1) -> None:
        self._report = report
        self._folder = folder
        self._environment = environment
        self._jobs = jobs
        self._patience = patience
        self._queue: list[Step] = []  # The running ones too.
        self._running: dict[str, Process] = {}
        self._statuses: dict[str, Status] = {}  # Of the steps of this run.

    def run(self, stages: Iterable[Sequence[Step]], seconds: float) -> None:
        deadline = time.monotonic() + seconds
        try:
            for stage in stages:
                self._admit(stage, len(self._queue))
            while self._queue and time.monotonic() < deadline:
                self._start_steps()
                self._report.save()
                time.sleep(TICK_SECONDS)
                for process in list(self._running.values()):
                    self._watch(process)
        finally:
            self._stop_all(HOPELESS_SHARE * seconds if time.monotonic() >= deadline else float("inf"))
            self._report.save()

    def _admit(self, steps: Sequence[Step], place: int) -> None:
        """Queues the unfinished ones after all that they need, so a stage is set up before its first timing."""
        wanted = [step for step in steps if step.is_listing or not self._report.is_finished(step.name)]
        queue = {step.name: step for step in self._queue[:place]}

        def add(step: Step) -> None:
            if step.name not in queue and self._statuses.setdefault(step.name, "left") == "left":
                for need in step.needs:
                    add(need)
                self._report.expect(step.name)
                queue[step.name] = step

        needs = [need for step in wanted for need in step.needs]
        for step in [*needs, *wanted]:
            add(step)
        self._queue = [*queue.values(), *(step for step in self._queue[place:] if step.name not in queue)]

    def _start_steps(self) -> None:
        for step in list(self._queue):
            if step.name not in self._running:
                needs = {self._statuses[need.name]: need.name for need in step.needs}
                if cause := needs.get("FAILED") or needs.get("blocked"):
                    self._settle(step, Verdict("blocked", f"it needs {cause}"))
                    continue
                if step.lacks:
                    self._settle(step, Verdict("skipped", step.lacks))
                    continue
                has_room = step is self._queue[0] if step.alone else len(self._running) < self._jobs
                if has_room and not needs.keys() & {"left", "running"}:
                    self._start(step)
            if step.alone or step.is_listing:
                return

    def _start(self, step: Step) -> None:
        settings = [f"{name}={value}" for name, value in step.environment.items() if value is not None]
        self._report.log(step.name, f"$ {shlex.join([*settings, *map(str, step.words)])}")
        self._running[step.name] = Process(step, self._folder, self._environment)
        self._statuses[step.name] = "running"
        self._report.record(step.name, "running")

    def _watch(self, process: Process) -> None:
        step, status = process.step, process.exit_status()
        self._report.log_output(step.name, process.read_lines())
        silence = step.silence * self._patience
        if status is None and time.monotonic() < process.heard + silence:
            return
        self._close(process)
        if status in step.good_exits:
            try:
                verdict = step.judge(process.output)
            except Exception as error:  # Such as from a result file that is cut short. The other steps go on.
                verdict = Verdict("FAILED", f"its result cannot be read: {error!r}")
        elif status is None:
            verdict = failure(f"it hung: no output for {silence:g} s", process)
        else:
            verdict = failure(f"exit status {status}" if status > 0 else f"killed by signal {-status}", process)
        self._settle(step, verdict, time.monotonic() - process.started)

    def _close(self, process: Process) -> None:
        self._report.log_output(process.step.name, process.close())
        del self._running[process.step.name]

    def _settle(self, step: Step, verdict: Verdict, seconds: float = 0) -> None:
        self._statuses[step.name] = verdict.status
        self._report.record(step.name, verdict.status, verdict.detail, seconds)
        place = self._queue.index(step)
        del self._queue[place]
        self._admit(verdict.steps, place)

    def _stop_all(self, hopeless_seconds: float) -> None:
        processes = list(self._running.values())
        for process in processes:
            process.kill()
        now = time.monotonic()
        for process in processes:
            self._close(process)
            seconds = now - process.started
            verdict = Verdict("stopped", "the run ended first")
            if seconds > hopeless_seconds:
                verdict = failure(f"it had not ended after {seconds:.0f} s, which was most of the run", process)
            self._settle(process.step, verdict, seconds)


def failure(cause: str, process: Process) -> Verdict:
    lines = process.output.splitlines()
    lines = [line for line in lines[:-1] if not ROUTINE_LINE.match(line)] + lines[-1:]
    return Verdict("FAILED", "\n".join([cause, *(line[:400] for line in lines[-TAIL_LINES:])]))
