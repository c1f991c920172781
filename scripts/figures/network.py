"""The bitonic network on one tile."""

from dataclasses import dataclass, replace
from itertools import pairwise

from .canvas import BLUE, GREEN, GREY, MARGIN, ORANGE, Canvas, Colour
from .trace import Request, Round, Tracer, keys_after, only, require, shuffled, sort_rounds

THREADS, ITEMS, LANES = 8, 2, 4
SLOTS = THREADS * ITEMS
ROUTES = {"within a thread": GREEN, "by a shuffle": BLUE, "through local memory": ORANGE}


@dataclass
class Stage:
    pairs: list[tuple[int, int]]  # Of slots.
    route: str
    before: list[int]
    after: list[int]


def route_of(step: list[Round]) -> str:
    if only(step[0].events, action="shuffle"):
        return "by a shuffle"
    return "through local memory" if only(step[0].events, space="local") else "within a thread"


def observe(tracer: Tracer) -> list[Stage]:
    request = Request("bitonic", shuffled(range(10, 100), 3)[:SLOTS], THREADS, LANES, ITEMS)
    steps = sort_rounds(tracer.run(request), request)

    # A comparison that exchanges nothing leaves no mark. But the network is the same for all inputs, and on a falling
    # one every comparison exchanges.
    falling = replace(request, values=sorted(request.values, reverse=True))
    states = [keys_after(step) for step in sort_rounds(tracer.run(falling), falling)]
    stages = []
    for (last, step), (before, after) in zip(pairwise(steps), pairwise(states), strict=True):
        pairs = [(slot, after.index(key)) for slot, key in enumerate(before) if slot < after.index(key)]
        stages.append(Stage(pairs, route_of(step), keys_after(last), keys_after(step)))
    for stage in stages:
        require(sorted(slot for pair in stage.pairs for slot in pair) == list(range(SLOTS)), "stages pair all slots")
        for low, high in stage.pairs:
            ordered = sorted((stage.before[low], stage.before[high]))
            require([stage.after[low], stage.after[high]] == ordered, "each comparison puts the lesser key first")
    return stages


def spread(pairs: list[tuple[int, int]]) -> list[list[tuple[int, int]]]:
    """Into columns, in which no two overlap."""
    columns: list[list[tuple[int, int]]] = []
    for pair in pairs:
        if free := [column for column in columns if column[-1][1] < pair[0]]:
            free[0].append(pair)
        else:
            columns.append([pair])
    return columns


def draw(stages: list[Stage]) -> Canvas:
    subtitle = f"{THREADS} threads of {ITEMS} keys, in subgroups of {LANES}. A bar sends the lesser of two keys up."
    canvas = Canvas(568, "Bitonic network", subtitle)
    for start, (words, colour) in zip((MARGIN, 156, 276), ROUTES.items(), strict=True):
        canvas.line((start, 76), (start + 16, 76), colour=colour.ink, width=2.5)
        canvas.text((start + 23, 76), words, size=11, align="left")
    canvas.text((740, 76), "Solid bars exchanged their keys. Dotted ones did not.", size=11, align="right")

    def row(slot: float) -> float:
        return 128 + 25 * slot + 14 * (slot // (LANES * ITEMS))

    def keys(x: float, values: list[int], run: int) -> None:
        for first in range(0, SLOTS, run):
            top, bottom = row(first), row(first + run - 1)
            canvas.box((x, (top + bottom) / 2), 24, bottom - top + 19, Colour(GREY.ink, "white"))
        for slot, key in enumerate(values):
            canvas.text((x, row(slot)), key)

    # A level ends with the stage that compares neighbours.
    ends = [stage.pairs[0] == (0, 1) for stage in stages]
    left, right, gap, key_width = 96, 728, 16, 30
    bars = sum(len(spread(stage.pairs)) for stage in stages)
    pitch = (right - left - key_width * sum(ends) - gap * len(stages)) / bars
    for thread in range(THREADS):
        y = row(thread * ITEMS + (ITEMS - 1) / 2)
        canvas.box((380, y), 736, 25 * ITEMS - 4, GREY, edge=False)
        canvas.text((MARGIN, y), f"thread {thread}", colour=GREY.ink, align="left")
    for slot in range(SLOTS):
        canvas.line((left, row(slot)), (right, row(slot)), width=0.8)
    keys(left, stages[0].before, 1)
    canvas.text((left, 104), "input", size=11, colour=GREY.ink)
    x, run = left + key_width / 2, 1
    canvas.text((MARGIN, 548), "stage", colour=GREY.ink, align="left")
    for number, (stage, ends_level) in enumerate(zip(stages, ends, strict=True), 1):
        ink, width = ROUTES[stage.route].ink, pitch * len(spread(stage.pairs))
        canvas.cell((x + (gap + width) / 2, 548), number, ROUTES[stage.route], width + 9)
        for column in spread(stage.pairs):
            at = x + (gap + pitch) / 2
            for low, high in column:
                moved = stage.before[low] != stage.after[low]
                canvas.line((at, row(low)), (at, row(high)), colour=ink, width=2 if moved else 1.3, dotted=not moved)
                for slot in (low, high):
                    canvas.box((at, row(slot)), 5, 5, Colour(ink, ink), edge=False)
            x += pitch
        x += gap
        if ends_level:
            run *= 2
            keys(x + key_width / 2, stage.after, run)
            canvas.text(
                (x + key_width / 2, 104), "sorted" if run == SLOTS else f"runs of {run}", size=11, colour=GREY.ink
            )
            x += key_width
    return canvas
