"""What a benchmark gives, and its two forms: a Markdown table and a JSON file."""

import dataclasses
import json
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

FORMAT_VERSION = 1

Verdict = Literal["met", "missed", "no target", "skipped", "FAILED"]


@dataclass(frozen=True)
class Row:
    name: str
    verdict: Verdict
    unit: str = ""
    ours: float | None = None
    peer: str = ""
    theirs: float | None = None
    ratio: float | None = None  # The peer's cost over ours, so more is better.
    at_least: float | None = None  # A target for `ratio`.
    at_most: float | None = None  # A target for `ours`.
    note: str = ""
    samples: dict[str, list[float]] = field(default_factory=dict)  # Each contestant's, in `unit`.


def judged(row: Row) -> Row:
    """The row with its ratio and verdict filled in."""
    ratio = row.theirs / row.ours if row.theirs is not None and row.ours else None
    checks = []
    if row.at_least is not None and ratio is not None:
        checks.append(ratio >= row.at_least)
    if row.at_most is not None and row.ours is not None:
        checks.append(row.ours <= row.at_most)
    verdict: Verdict = "met" if checks else "no target"
    if not all(checks):
        verdict = "missed"
    elif row.at_least is not None and ratio is None:
        verdict = "skipped"
    return dataclasses.replace(row, ratio=ratio, verdict=verdict)


class Unavailable(Exception):
    """A device, a peer, a tool or a data file is absent."""


@dataclass(frozen=True)
class Case:
    name: str  # Words between slashes, the suite first.
    run: Callable[[], Iterable[Row]]
    size: int = 0  # Elements.
    quick: bool = False


HEADER = "| Case | lanesort | Peer | Peer's | Unit | Ratio | Target | Result | Notes |\n|-|-:|-|-:|-|-:|-|-|-|"


def number(value: float | None) -> str:
    if value is None:
        return ""
    return f"{value:.0f}" if value >= 100 else f"{value:.3g}"


def markdown(row: Row) -> str:
    targets = []
    if row.at_least is not None:
        targets.append(f"ratio ≥ {number(row.at_least)}")
    if row.at_most is not None:
        targets.append(f"≤ {number(row.at_most)}")
    note = " ".join(row.note.replace("|", "\\|").split())
    measured = [number(row.ours), row.peer, number(row.theirs), row.unit, number(row.ratio)]
    return "| " + " | ".join([row.name, *measured, ", ".join(targets), row.verdict, note]) + " |"


def write_json(path: Path, environment: dict[str, str], rows: list[Row]) -> None:
    report = {"format_version": FORMAT_VERSION, "environment": environment, "rows": list(map(dataclasses.asdict, rows))}
    draft = path.with_name(path.name + ".tmp")
    draft.write_text(json.dumps(report, indent=1) + "\n")
    draft.replace(path)
