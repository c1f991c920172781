"""Times lanesort beside its peers: in turn, on fresh input, with every result checked."""

import contextlib
import itertools
import random
import subprocess
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Protocol, TypeVar

from bench.jobs import Job
from bench.native import Array, Reply
from bench.results import Case, Row, Unavailable, compared

T = TypeVar("T")

MIN_ROUNDS = 3
MIN_PLOTTED_ROUNDS = 7
MAX_ROUNDS = 25
OUTCLASSED = 3  # A peer that takes this many times as long as the fastest one cannot decide the ratio.
SECONDS_A_PEER = 1.0  # A peer on the CPU runs no more once it has been timed for this long.


@dataclass
class Pace:
    seconds: float = 1.5  # A race goes on for this long, or for its fewest rounds.


pace = Pace()


class Work(Protocol):
    """What a race needs of a job. `Job` says what each means."""

    @property
    def size(self) -> int: ...
    @property
    def elements(self) -> int: ...
    @property
    def calls(self) -> int: ...
    def is_exact(self, results: list[Array]) -> bool: ...
    def is_right(self, results: list[Array]) -> bool: ...


@dataclass(frozen=True)
class Contestant:
    name: str
    run: Callable[[Any], tuple[float, list[Array]]]  # Takes its kind of `Work`, and gives the seconds and the results.
    exact: bool = False  # Its results must be the reference's bits, and a wrong one fails the benchmark.
    checked: bool = True  # Not so for a yardstick that does other work, such as a copy.
    essential: bool = True  # If not, it is a peer with nothing to compile, and may sit out rounds when it is slow.


def module_peer(name: str, module: str, algorithm: str = "", device: str = "cpu", checked: bool = True) -> Contestant:
    def run(job: Job) -> tuple[float, list[Array]]:
        reply, results = job.run(module, algorithm, device)
        return reply.seconds, results

    return Contestant(name, run, checked=checked, essential=device != "cpu")


def lanesort(device: str = "cpu", threads: int = 1, algorithm: str = "auto", by_events: bool = True) -> Contestant:
    def run(job: Job) -> tuple[float, list[Array]]:
        reply, results = job.run("lanesort", algorithm, device, threads, by_events)
        return reply.seconds, results

    return Contestant("lanesort" if algorithm == "auto" else algorithm, run, exact=True)


def timed(work: Callable[[], T]) -> tuple[float, T]:
    """For the contestants that are called from Python."""
    start = time.perf_counter()
    result = work()
    return time.perf_counter() - start, result


class WrongResult(Exception):
    pass


FAULTS = (WrongResult, RuntimeError, MemoryError, OSError, subprocess.CalledProcessError)


def time_once(contestant: Contestant, job: Work) -> float:
    seconds, results = contestant.run(job)
    if contestant.checked and not (job.is_exact if contestant.exact else job.is_right)(results):
        raise WrongResult(f"{contestant.name} gave a wrong result")
    return seconds


def count_once(job: Job, device: str) -> Reply:
    """lanesort's scratch, and on the simulator its work, from a checked run."""
    reply, results = job.run("lanesort", device=device)
    if not job.is_exact(results):
        raise WrongResult("lanesort gave a wrong result")
    return reply


def shuffled(runners: list[Contestant], last: Contestant, shuffler: random.Random) -> list[Contestant]:
    """Keeps runs of the same code apart, since the second finds the branch predictor trained and gains a tenth."""

    def repeats(order: list[Contestant]) -> int:
        libraries = [who.name.partition(",")[0] for who in [last, *order]]  # As in "lanesort, 2 threads".
        return sum(a == b for a, b in itertools.pairwise(libraries))

    return min((shuffler.sample(runners, len(runners)) for _ in range(20)), key=repeats)


def race(job: Work, contestants: Sequence[Contestant], plotted: bool) -> tuple[dict[str, list[float]], list[str]]:
    """Each contestant's seconds, and why any peer is left out."""
    first, notes = {}, []
    for contestant in contestants:  # In this round kernels compile and pools grow, so it counts only for slow peers.
        try:
            first[contestant] = time_once(contestant, job)
        except (Unavailable, WrongResult) as reason:
            if contestant.exact or (isinstance(reason, WrongResult) and not contestant.checked):
                raise
            notes.append(str(reason))

    fastest_peer = min((taken for who, taken in first.items() if not who.essential), default=0)
    slow = {who for who, taken in first.items() if not who.essential and taken > SECONDS_A_PEER / 20}
    outclassed = set() if plotted else {who for who in slow if first[who] > OUTCLASSED * fastest_peer}
    seconds = {who: [taken] if who in slow else [] for who, taken in first.items()}

    def runs_in(round_number: int, who: Contestant) -> bool:
        rests = who in slow and (who in outclassed or sum(seconds[who]) > SECONDS_A_PEER)
        return not rests and len(seconds[who]) <= round_number

    deadline, shuffler, last = time.monotonic() + pace.seconds, random.Random(1), next(reversed(first))
    for finished in range(MAX_ROUNDS):
        if finished >= (MIN_PLOTTED_ROUNDS if plotted else MIN_ROUNDS) and time.monotonic() > deadline:
            break
        order = shuffled([who for who in first if runs_in(finished, who)], last, shuffler)
        for who in order:
            seconds[who].append(time_once(who, job))
        last = order[-1]
    return {who.name: times for who, times in seconds.items()}, notes


def rows_of(case: Case) -> Iterator[Row]:
    try:
        yield from case.run(case.name)
    except Unavailable as reason:
        yield Row(case.name, "skipped", note=str(reason))
    except FAULTS as error:
        yield Row(case.name, "FAILED", note=str(error))


@dataclass(frozen=True)
class Match:
    """lanesort is judged against the fastest of `peers`. `others` run too, for the notes."""

    ours: Contestant
    peers: Sequence[Contestant]
    at_least: float | None = None
    others: Sequence[Contestant] = ()
    unit: str = "ns an element"  # Or "ns a call", or "µs a call".
    at_most: float | None = None
    plotted: bool = False  # Every contestant's own time is wanted, so outclassed peers keep running.

    def row(self, name: str, job: Work) -> Row:
        seconds, notes = race(job, [self.ours, *self.peers, *self.others], self.plotted)
        calls = job.calls
        scale = {"ns an element": 1e9 / job.elements, "ns a call": 1e9 / calls, "µs a call": 1e6 / calls}[self.unit]
        samples = {who: [scale * sample for sample in times] for who, times in seconds.items()}
        peers = [peer.name for peer in self.peers]
        return compared(name, self.unit, samples, peers, self.at_least, self.at_most, job.elements // calls, notes)

    def case(self, name: str, job: Work, quick: bool = False, reported: bool = True) -> Case:
        return Case(name, lambda _: [self.row(name, job)], job.size, quick, reported, lambda: self._warm_up(job))

    def _warm_up(self, job: Work) -> None:
        """Errors are left for the race, which gives them a row."""
        for contestant in [self.ours, *self.peers]:
            with contextlib.suppress(Unavailable, *FAULTS):
                contestant.run(job)
