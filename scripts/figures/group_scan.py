"""A scan over the threads of one group."""

from dataclasses import dataclass
from itertools import accumulate

from .canvas import BLUE, GREEN, GREY, MARGIN, ORANGE, PLAIN, Canvas, Colour, Point
from .trace import Event, Request, Tracer, array_accesses, only, require, shuffled

THREADS, LANES = 16, 4
STEPS = 2  # Of a scan over the lanes, and of one over the subgroups.
ITEMS = 16  # The tuned number for each thread.


@dataclass
class GroupScan:
    """Each list of events is a shuffle, with one for each thread."""

    lane_steps: list[list[Event]]
    earlier_lanes: list[Event]
    total_steps: list[list[Event]]
    earlier_subgroups: list[Event]
    results: list[int]


def observe(tracer: Tracer) -> GroupScan:
    request = Request("exclusive_scan", shuffled([1] * 60 + [0] * (THREADS * ITEMS - 60), 6), THREADS, LANES)
    events = tracer.run(request)
    by_thread = [only(events, action="shuffle", thread=thread) for thread in range(THREADS)]
    shuffles = [list(shuffle) for shuffle in zip(*by_thread, strict=True)]
    require(len(shuffles) >= 2 * STEPS + 2, "lanes and then subgroups are scanned by shuffles")
    results = [store.value for store in array_accesses(events, "store", request.answer())[::ITEMS]]
    scan = GroupScan(
        shuffles[:STEPS], shuffles[STEPS], shuffles[STEPS + 1 : 2 * STEPS + 1], shuffles[2 * STEPS + 1], results
    )

    sums = [sum(request.values[thread * ITEMS :][:ITEMS]) for thread in range(THREADS)]
    require([event.sent for event in shuffles[0]] == sums, "each thread starts with the sum of its elements")
    totals = [event.sent for event in scan.earlier_lanes[LANES - 1 :: LANES]]
    require([event.sent for event in scan.total_steps[0]] == totals * LANES, "each subgroup scans all the totals")
    require([event.sent for event in scan.earlier_subgroups[:LANES]] == list(accumulate(totals)), "totals add up")
    for thread, result in enumerate(results):
        within = scan.earlier_lanes[thread].value if thread % LANES else 0
        before = scan.earlier_subgroups[thread].value if thread >= LANES else 0
        require(within + before == result, "a result is the sum of the earlier lanes and subgroups")
    return scan


def column(thread: int) -> float:
    return 208 + 32 * thread + 12 * (thread // LANES)


def draw_steps(canvas: Canvas, shuffles: list[list[Event]], xs: list[float], top: float, colour: Colour) -> None:
    """A row for what each shuffle sent, and arrows into it for the shuffle before."""
    for step, shuffle in enumerate(shuffles):
        y = top + 48 * step
        for x, event in zip(xs, shuffle, strict=False):
            canvas.cell((x, y), event.sent, colour)
            if step + 1 == len(shuffles):
                continue
            canvas.line((x, y + 11), (x, y + 37))
            if event.place != event.thread:
                canvas.arrow((xs[event.place] + 4, y + 11), (x - 5, y + 37), colour=colour.ink)


def draw(scan: GroupScan) -> Canvas:
    canvas = Canvas(530, "Group scan", f"{THREADS} threads in subgroups of {LANES}. A slanted arrow is a shuffle.")

    def label(y: float, words: str) -> None:
        canvas.text((MARGIN, y), words, align="left")

    def middle(subgroup: int, y: float) -> Point:
        return column(subgroup * LANES) + 16 * (LANES - 1), y

    subgroups = range(THREADS // LANES)
    for subgroup in subgroups:
        canvas.box(middle(subgroup, 146), 132, 152, GREY, edge=False)
        canvas.box(middle(subgroup, 458), 132, 112, GREY, edge=False)
        canvas.text(middle(subgroup, 84), f"subgroup {subgroup}", colour=GREY.ink)
    draw_steps(canvas, [*scan.lane_steps, scan.earlier_lanes], [column(t) for t in range(THREADS)], 108, BLUE)
    lasts = [column(subgroup * LANES + LANES - 1) for subgroup in subgroups]
    for x in lasts:
        canvas.arrow((x, 215), (x, 251), colour=ORANGE.ink)
    draw_steps(canvas, [*scan.total_steps, scan.earlier_subgroups], lasts, 262, ORANGE)

    label(108, "Each thread's value")
    label(262, "Subgroups' totals,\nthrough local memory")
    for top, steps in ((108, scan.lane_steps), (262, scan.total_steps)):
        for step, shuffle in enumerate(steps, 1):
            label(top + 48 * step, f"Add from {shuffle[-1].thread - shuffle[-1].place} to the left")
    label(422, "Earlier subgroups")
    label(454, "+ earlier lanes")
    label(494, "= all earlier threads")
    for thread, result in enumerate(scan.results):
        x, before = column(thread), scan.earlier_subgroups[thread]
        if thread >= LANES:
            source = lasts[before.place % LANES]
            fork = (column(thread - thread % LANES), 392)
            canvas.arrow((source + 4, 369), fork, (x, 392), (x, 411), colour=ORANGE.ink)
            canvas.cell((x, 422), before.value, ORANGE)
        if thread % LANES:
            canvas.cell((x, 454), scan.earlier_lanes[thread].value, BLUE)
        canvas.line((x - 14, 474), (x + 14, 474), colour=PLAIN.ink)
        canvas.cell((x, 494), result, GREEN)
    return canvas
