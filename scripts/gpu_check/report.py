"""The report's folder. It is complete at every moment, and it is all that a later run needs to go on."""

import json
import time
from collections import Counter
from dataclasses import asdict, dataclass
from pathlib import Path

from bench.results import HEADER, markdown, read_json, replace_file
from gpu_check.step import FINISHED, Status

FORMAT = "lanesort-gpu-check 1"
# A step's output may fill a share of the room that is left in the log, so that a flood spares the later steps.
LOG_BYTES = 12 * 2**20
STEPS_TO_FILL_THE_LOG = 32
FAILURES_SHOWN = 20
TUNING = "tuning.json"
TUNED_ROWS = "tuned-rows.txt"


class BadReport(Exception):
    """The folder holds a state that cannot be used. The message names the file and the cause."""


@dataclass(frozen=True)
class Outcome:
    status: Status = "left"
    detail: str = ""
    seconds: float = 0


class Report:
    def __init__(self, folder: Path, subject: str, restart: bool = False) -> None:
        """`subject` says what is checked. The folder's results are set aside if they are of any other."""
        self.folder = folder
        self.results = folder / "results.json"
        self.outcomes: dict[str, Outcome] = {}
        self._subject = ""
        self._runs: list[str] = []
        self._started = time.monotonic()
        self._changed = True
        self._log_room: dict[str, int] = {}

        folder.mkdir(parents=True, exist_ok=True)
        self._load()
        self._log = (folder / "log.txt").open("ab", buffering=0)
        if restart or self._subject != subject:
            self._set_aside()
        self._subject = subject
        self._runs.append(now())
        self.log("", f"==== {subject}, {now()}")

    def _load(self) -> None:
        path = self.folder / "state.json"
        if not path.exists():
            return
        try:
            state = json.loads(path.read_bytes())
            if state["format"] != FORMAT:
                raise ValueError(f"its format is {state['format']!r}")
            self._runs = list(state["runs"])
            self.outcomes = {name: Outcome(**fields) for name, fields in state["steps"].items()}
            self._subject = str(state["subject"])
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            raise BadReport(f"{path} cannot be read ({error!r}): remove it, or name another folder") from error
        for name, outcome in self.outcomes.items():
            if outcome.status == "running":
                self.outcomes[name] = Outcome("stopped", "the run was killed")

    def _set_aside(self) -> None:
        """The log keeps the earlier summary, and the earlier timings and tuning stay for a comparison."""
        if self.outcomes:
            self._log.write(b"\n==== Starting again. The summary so far:\n\n" + self.summary().encode())
        for path in [self.results, self.folder / TUNING, self.folder / TUNED_ROWS]:
            if path.exists():
                path.replace(path.with_stem(f"{path.stem}-earlier"))
        self.outcomes, self._runs = {}, []

    def forget_failures(self) -> None:
        self.outcomes |= {name: Outcome() for name in self.names_with("FAILED")}

    def names_with(self, *statuses: Status) -> list[str]:
        return [name for name, outcome in self.outcomes.items() if outcome.status in statuses]

    def is_finished(self, name: str) -> bool:
        return self.outcomes.get(name, Outcome()).status in FINISHED

    def expect(self, name: str) -> None:
        self.outcomes.setdefault(name, Outcome())
        self._changed = True

    def record(self, name: str, status: Status, detail: str = "", seconds: float = 0) -> None:
        self.outcomes[name] = Outcome(status, detail, round(seconds, 1))
        self._changed = True
        if status != "running":
            line = f"{status} in {seconds:.1f} s" + (f": {detail.splitlines()[0]}" if detail else "")
            self.log(name, line)
            print(f"{time.monotonic() - self._started:5.0f} s  {name}: {line}", flush=True)

    def log(self, name: str, line: str) -> None:
        self._log.write(self._log_line(name, line.encode(errors="replace")))

    def log_output(self, name: str, lines: list[bytes]) -> None:
        room = self._log_room.setdefault(name, (LOG_BYTES - self._log.tell()) // STEPS_TO_FILL_THE_LOG)
        if lines and room > 0:
            text = b"".join(self._log_line(name, line) for line in lines)
            self._log.write(text if len(text) < room else text[:room] + b"\n(The rest of its output is left out.)\n")
            self._log_room[name] -= len(text)

    def _log_line(self, name: str, line: bytes) -> bytes:
        return f"{time.monotonic() - self._started:5.1f} [{name}] ".encode() + line + b"\n"

    def save(self) -> None:
        if self._changed:
            steps = {name: asdict(outcome) for name, outcome in self.outcomes.items()}
            state = {"format": FORMAT, "subject": self._subject, "runs": self._runs, "steps": steps}
            replace_file(self.folder / "state.json", json.dumps(state, indent=1).encode() + b"\n")
            replace_file(self.folder / "summary.md", self.summary().encode())
            self._changed = False

    def close(self) -> None:
        self._log.close()

    def stage_table(self) -> str:
        stages: dict[str, list[Outcome]] = {}
        for name, outcome in self.outcomes.items():
            stages.setdefault(name.partition("/")[0], []).append(outcome)
        lines = ["| Stage | Passed | Failed | Skipped | Left | Steps' seconds |", "|-|-:|-:|-:|-:|-:|"]
        for stage, outcomes in stages.items():
            counts = Counter[str](outcome.status if outcome.status in FINISHED else "left" for outcome in outcomes)
            cells = " | ".join(str(counts[status] or "") for status in (*FINISHED, "left"))
            lines.append(f"| {stage} | {cells} | {sum(outcome.seconds for outcome in outcomes):.0f} |")
        return "\n".join(lines)

    def timings(self) -> str:
        if not self.results.exists():
            return ""
        results = read_json(self.results)
        about = "; ".join(f"{name}: {text}" for name, text in (results.hardware | results.software).items())
        return "\n".join([about, "", HEADER, *map(markdown, results.rows)])

    def tuned_rows(self) -> str:
        path = self.folder / TUNED_ROWS
        rows = path.read_text() if path.exists() else ""
        return f"To paste at the top of the rows in src/tuning/shipped.cpp:\n\n{rows.rstrip()}" if rows else ""

    def summary(self) -> str:
        def listed(names: list[str]) -> str:
            return "\n".join(
                f"- `{name}`: {self.outcomes[name].detail or self.outcomes[name].status}" for name in names
            )

        def excerpt(number: int, name: str) -> str:
            cause, *tail = self.outcomes[name].detail.split("\n")
            shown = ["", *(f"      {line}" for line in tail), ""] if tail and number < FAILURES_SHOWN else []
            return "\n".join([f"- `{name}`: {cause}", *shown])

        sections = {
            "Stages": self.stage_table(),
            "Failed": "\n".join(excerpt(*failed) for failed in enumerate(self.names_with("FAILED"))),
            "Timings": self.timings(),
            "Tuned rows": self.tuned_rows(),
            "Begun and not ended": listed(self.names_with("running", "stopped")),
            "Skipped": listed(self.names_with("skipped")),
            "Blocked by a failure": listed(self.names_with("blocked")),
            "Notes of steps that passed": listed([n for n in self.names_with("passed") if self.outcomes[n].detail]),
        }
        head = f"# lanesort on {self._subject}\n\nRuns: {', '.join(self._runs)}.\n"
        return head + "".join(f"\n## {title}\n\n{text}\n" for title, text in sections.items() if text)


def now() -> str:
    return time.strftime("%Y-%m-%d %H:%M UTC", time.gmtime())
