"""The last merge of one tile."""

from dataclasses import dataclass

from .canvas import GREY, MARGIN, PLAIN, SERIES, Canvas, Colour, Point
from .trace import Request, Tracer, keys_after, only, require, shuffled, sort_rounds

THREADS, ITEMS = 4, 8
RUN = THREADS * ITEMS // 2


@dataclass
class Merge:
    a: list[int]
    b: list[int]
    probes: list[list[tuple[int, int]]]  # For each thread, the positions in `a` and `b` that its search compared.
    shares: list[list[int]]  # For each thread, the keys that it took.


def observe(tracer: Tracer) -> Merge:
    request = Request("merge", shuffled(range(10, 100), 5)[: 2 * RUN], THREADS, THREADS, ITEMS)
    *_, before, last = sort_rounds(tracer.run(request), request)
    a, b = keys_after(before)[:RUN], keys_after(before)[RUN:]
    require(a == sorted(a) and b == sorted(b), "the last step merges two runs")

    merge = Merge(a, b, [], [part.keys for part in last])
    for thread, part in enumerate(last):
        # The runs are stored, and then read: in pairs on the thread's diagonal, until the merge itself begins.
        accesses = only(part.events, space="local")
        stored = max(i for i, event in enumerate(accesses) if event.action == "store")
        loads = [event.value for event in accesses[stored + 1 :]]
        probes = []
        for pair in zip(loads[::2], loads[1::2], strict=False):
            x, y = pair if pair[0] in a else pair[::-1]
            if x not in a or y not in b or a.index(x) + b.index(y) != thread * ITEMS - 1:
                break
            probes.append((a.index(x), b.index(y)))
        require((thread > 0) <= len(probes) <= RUN.bit_length(), "each thread searches its diagonal by halving")
        merge.probes.append(probes)
    return merge


def draw(merge: Merge) -> Canvas:
    subtitle = f"Two runs of {RUN} keys, and {THREADS} threads that take {ITEMS} each. Circles are their probes."
    canvas = Canvas(596, "Merge path", subtitle)
    side, left, top = 24, 78, 116

    def corner(from_a: float, from_b: float) -> Point:
        return left + side * from_a, top + side * from_b

    colours = {key: SERIES[thread] for thread, share in enumerate(merge.shares) for key in share}
    canvas.text(corner(RUN / 2, -1.7), "run A", bold=True)
    canvas.text(corner(-1.9, RUN / 2), "run\nB", bold=True)
    for i, (a, b) in enumerate(zip(merge.a, merge.b, strict=True)):
        canvas.cell(corner(i + 0.5, -0.7), a, colours[a], side - 2)
        canvas.cell(corner(-0.7, i + 0.5), b, colours[b], side - 2)
        if (overtaking := sum(key < a for key in merge.b)) > 0:
            canvas.box(corner(i + 0.5, overtaking / 2), side, side * overtaking, GREY, edge=False)
    for i in range(RUN + 1):
        canvas.line(corner(i, 0), corner(i, RUN), colour="#d8dce2", width=0.6)
        canvas.line(corner(0, i), corner(RUN, i), colour="#d8dce2", width=0.6)

    from_a = from_b = 0
    y = 116
    for thread, (share, probes) in enumerate(zip(merge.shares, merge.probes, strict=True)):
        colour, diagonal = SERIES[thread], from_a + from_b
        canvas.text((494, y), f"thread {thread}", bold=True, colour=colour.ink, align="left")
        canvas.text(
            (494, y + 17 * (len(probes) + 1) + 2), f"Starts after {from_a} of A and {from_b} of B", align="left"
        )
        if probes:
            near, far = max(0, diagonal - RUN), min(diagonal, RUN)
            canvas.line(corner(near, far), corner(far, near), colour=colour.ink, dotted=True, width=1.3)
        path = [corner(from_a, from_b)]
        for key in share:
            from_a, from_b = (from_a + 1, from_b) if key in merge.a else (from_a, from_b + 1)
            path.append(corner(from_a, from_b))
        canvas.line(*path, colour=colour.ink, width=3.5)
        canvas.disc(path[0], 5, Colour("white", colour.ink))
        for number, (i, j) in enumerate(probes, 1):
            a, b = merge.a[i], merge.b[j]
            for at in (corner(i + 0.5, j + 0.5), (502, y + 1 + 17 * number)):
                canvas.disc(at, 7.5, colour)
                canvas.text(at, number, size=11)
            verdict = f"A's {a} > B's {b}: go down and left" if b < a else f"A's {a} < B's {b}: go up and right"
            canvas.text((516, y + 1 + 17 * number), verdict, size=11, align="left")
        y += 17 * len(probes) + 48

        for i, key in enumerate(share):
            canvas.cell((MARGIN + 11 + 22 * (thread * ITEMS + i) + 5 * thread, 568), key, colour, 22)
    canvas.text((MARGIN, 544), "merged", bold=True, align="left")
    note = "A step right takes a key of A, and a step down one of B. In a grey square, B's key is the lesser."
    canvas.text((left, 514), note, size=11, colour=GREY.ink, align="left")
    canvas.line((478, 108), (478, 500), colour=PLAIN.ink, width=0.6)
    return canvas
