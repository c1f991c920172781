"""A step of the check is one command, and a function that reads its result."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

# A step is finished with one of the first three. A later run takes up those with any other.
Status = Literal["passed", "FAILED", "skipped", "left", "running", "stopped", "blocked"]
FINISHED = ("passed", "FAILED", "skipped")

Variables = Mapping[str, str | None]  # None unsets one.


@dataclass(frozen=True)
class Verdict:
    status: Status = "passed"
    detail: str = ""
    steps: Sequence["Step"] = ()  # What a listing found. They take its place in the order.


@dataclass(frozen=True, eq=False)
class Step:
    name: str  # Unique, and the same in every run. What stands before the first slash is its stage.
    words: Sequence[str | Path]
    silence: float  # It has hung if it prints nothing for this many seconds.
    judge: Callable[[str], Verdict] = lambda output: Verdict()  # Called only after a status in `good_exits`.
    environment: Variables = field(default_factory=dict)  # Beside the runner's.
    needs: Sequence["Step"] = ()  # They run first, even if an earlier run passed them: it may have been elsewhere.
    alone: bool = False  # Nothing runs beside it.
    is_listing: bool = False  # Its verdict brings more steps, so every run repeats it and later steps wait for it.
    lacks: str = ""  # Why it cannot run on this machine, if so.
    good_exits: Sequence[int] = (0,)
