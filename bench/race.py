"""Times lanesort beside its peers: in turn, on fresh input, with every result checked."""

import functools
import statistics
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from bench.jobs import Array, Job
from bench.results import Case, Row, Unavailable, judged, number

MIN_ROUNDS = 3
MAX_ROUNDS = 25
SECONDS_A_RACE = 1.5


@dataclass(frozen=True)
class Contestant:
    name: str
    run: Callable[[Job], tuple[float, list[Array]]]  # Gives the seconds and the results, from `job.fresh_arrays()`.
    exact: bool = False  # Its results must be the reference's bits, and a wrong one fails the benchmark.
    checked: bool = True  # Not so for a yardstick that does other work, such as a copy.


class WrongResult(Exception):
    pass


def time_once(contestant: Contestant, job: Job) -> float:
    seconds, results = contestant.run(job)
    if contestant.checked and not (job.is_exact if contestant.exact else job.is_right)(results):
        raise WrongResult(f"{contestant.name} gave a wrong result")
    return seconds


def race(job: Job, contestants: Sequence[Contestant]) -> tuple[dict[str, list[float]], list[str]]:
    """Each contestant's seconds, and why any peer is left out."""
    entered, notes = [], []
    for contestant in contestants:  # An untimed round, in which kernels compile and pools grow.
        try:
            time_once(contestant, job)
            entered.append(contestant)
        except (Unavailable, WrongResult) as reason:
            if contestant.exact:
                raise
            notes.append(str(reason))

    seconds: dict[str, list[float]] = {contestant.name: [] for contestant in entered}
    deadline = time.monotonic() + SECONDS_A_RACE
    for finished in range(MAX_ROUNDS):
        if finished >= MIN_ROUNDS and time.monotonic() > deadline:
            break
        for contestant in entered if finished % 2 else reversed(entered):
            seconds[contestant.name].append(time_once(contestant, job))
    return seconds, notes


@dataclass(frozen=True)
class Match:
    """lanesort is judged against the fastest of `peers`. `others` run too, for the notes."""

    ours: Contestant
    peers: Sequence[Contestant]
    at_least: float | None = None
    others: Sequence[Contestant] = ()
    unit: str = "ns an element"  # Or "ns a call", or "µs a call".
    at_most: float | None = None

    def row(self, name: str, job: Job) -> Row:
        seconds, notes = race(job, [self.ours, *self.peers, *self.others])
        calls = len(job.keys)
        scale = {"ns an element": 1e9 / job.elements, "ns a call": 1e9 / calls, "µs a call": 1e6 / calls}[self.unit]
        samples = {who: [scale * sample for sample in times] for who, times in seconds.items()}
        medians = {who: statistics.median(times) for who, times in samples.items()}
        ours = medians.pop(self.ours.name)
        best = min((peer.name for peer in self.peers if peer.name in medians), key=medians.__getitem__, default="")
        theirs = medians.pop(best, None)
        note = "; ".join([*(f"{who} {number(median)}" for who, median in medians.items()), *dict.fromkeys(notes)])
        row = Row(name, "no target", self.unit, ours, best, theirs, None, self.at_least, self.at_most, note, samples)
        return judged(row)

    def case(self, name: str, size: int, make_job: Callable[[], Job], quick: bool = False) -> Case:
        return Case(name, functools.partial(self._rows, name, make_job), size, quick)

    def _rows(self, name: str, make_job: Callable[[], Job]) -> list[Row]:
        return [self.row(name, make_job())]
