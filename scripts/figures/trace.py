"""Runs figure_tracer, and picks things out of its traces."""

import json
import random
import subprocess
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from itertools import accumulate
from pathlib import Path
from typing import NamedTuple


class TraceError(Exception):
    """A trace is wrong, or lacks something that a figure shows."""


def require(condition: bool, expectation: str) -> None:
    if not condition:
        raise TraceError(f"the trace does not show that {expectation}")


@dataclass(frozen=True)
class Request:
    """A call on u32 values, and the simulated device that makes it."""

    call: str  # exclusive_scan, wide_inclusive_scan (into u64), or a sort: bitonic, merge or radix.
    values: list[int]
    threads: int  # In a group.
    lanes: int  # In a subgroup.
    items: int = 0  # For each thread of a sort. Scans have no such setting.
    digit_bits: int = 0
    forward_progress: bool = True
    seed: int | None = None  # Of an unfair schedule.
    inside_groups: bool = True  # Otherwise only global memory is watched.

    def answer(self) -> list[int]:
        if self.call == "exclusive_scan":
            return list(accumulate(self.values[:-1], initial=0))
        return list(accumulate(self.values)) if self.call == "wide_inclusive_scan" else sorted(self.values)


class Event(NamedTuple):
    kernel: str
    group: int
    thread: int
    action: str  # load, store, atomic_load, atomic_store, atomic_add, shuffle or other.
    space: str  # global, local or registers.
    memory: int  # Which buffer, which first local word, or which register array.
    place: int  # The element; or in a shuffle, the thread that the value came from.
    value: int  # Afterwards.
    sent: int  # To a shuffle.


@dataclass(frozen=True)
class Tracer:
    program: Path

    def run(self, request: Request) -> list[Event]:
        """The call's events in the order that they happened, once its result has been checked."""
        done = subprocess.run([self.program], input=json.dumps(asdict(request)), capture_output=True, text=True)
        if done.returncode != 0:
            raise TraceError(done.stderr.strip() or f"{self.program} ended with status {done.returncode}")
        trace = json.loads(done.stdout)
        require(trace["result"] == request.answer(), f"{request.call} gives the right answer")
        return [Event(*fields) for fields in trace["events"]]


def shuffled(values: Iterable[int], seed: int) -> list[int]:
    """Unlike `random.shuffle`, it gives the same order in every version of Python."""
    generator = random.Random(seed)
    return sorted(values, key=lambda _: generator.random())


def only(events: Iterable[Event], **fields: str | int) -> list[Event]:
    return [event for event in events if all(getattr(event, name) == value for name, value in fields.items())]


def array_accesses(events: list[Event], action: str, values: list[int]) -> list[Event]:
    """The loads or stores of the buffer that then holds `values`, by position. Each element must have just one."""
    buffers = defaultdict(list)
    for event in only(events, space="global", action=action):
        buffers[event.memory].append(event)
    for accesses in buffers.values():
        accesses.sort(key=lambda event: event.place)
        if [(event.place, event.value) for event in accesses] == list(enumerate(values)):
            return accesses
    raise TraceError(f"the trace does not show one {action} of each of {values}")


def local_word(event: Event) -> int:
    return event.memory + event.place


class Round(NamedTuple):
    """One thread's part in one step of a tile sort."""

    keys: list[int]  # In its registers afterwards.
    events: list[Event]


def sort_rounds(events: list[Event], request: Request) -> list[list[Round]]:
    """By step and then by thread, starting with the step that loads the keys, which must be distinct.

    A tile is sorted in one register array, and each step rewrites all of it.
    """
    stores = [event for event in only(events, space="registers", action="store") if event.value in request.values]
    require(bool(stores), "keys are held in registers")
    array = Counter(event.memory for event in stores).most_common(1)[0][0]
    threads: list[list[Round]] = [[] for _ in range(request.threads)]
    for thread, rounds in enumerate(threads):
        held: dict[int, int] = {}
        seen: list[Event] = []
        for event in only(events, thread=thread):
            seen.append(event)
            if (event.space, event.action, event.memory) == ("registers", "store", array):
                held[event.place] = event.value
            if len(held) == request.items:
                rounds.append(Round([held[item] for item in sorted(held)], seen))
                held, seen = {}, []
    require(len({len(rounds) for rounds in threads}) == 1, "all threads take the same steps")
    steps = [list(step) for step in zip(*threads, strict=True)]
    require(all(sorted(keys_after(step)) == request.answer() for step in steps), "each step keeps every key")
    require(keys_after(steps[-1]) == request.answer(), "the last step leaves the keys in order")
    return steps


def keys_after(step: list[Round]) -> list[int]:
    return [key for part in step for key in part.keys]
