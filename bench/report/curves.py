"""What the plots show: keys a second against the number of keys, for each kind of work and each contestant."""

import collections
import re
import statistics
from dataclasses import dataclass

from bench.results import Row

Curve = list[tuple[int, float]]
Panel = dict[str, Curve]  # By contestant.

PANELS_A_FIGURE = 6
TITLES = {
    "sort/float32": "Sort float32",
    "argsort/float32": "Stable argsort of float32",
    "sort/int64": "Sort int64",
    "pairs/uint32": "Sort 32-bit keys with values",
}
FIGURES = {"headline": ["sort/float32", "argsort/float32"], "throughput": ["sort/int64", "pairs/uint32"]}

SCALING_CASE = re.compile(r"cpu/scaling/(?P<work>.+)/[^/]+")
# A 1-D case of `lanesort bench`. The device, algorithm and threads tell the curves of one panel apart.
COMMAND_CASE = re.compile(
    r"(?P<device>[^/]+)/(?P<work>[^/]+/[^/]+/[^/]+)/(?:2\^)?\d+(?P<options>(?:/segments-\d+|/k-\d+|/descending)*)"
    r"(?P<way>(?:/[^/]+)*)"
)


@dataclass(frozen=True)
class Figure:
    name: str  # Of its file.
    panels: dict[str, Panel]  # By title.

    @property
    def description(self) -> str:
        return "Keys a second against size: " + "; ".join(self.panels)


def figures_of(rows: list[Row]) -> list[Figure]:
    """Those of `cpu/scaling`, then those of `lanesort bench`."""
    scaling: dict[str, Panel] = collections.defaultdict(dict)
    others: dict[str, Panel] = collections.defaultdict(dict)
    for row in sorted(rows, key=lambda row: row.elements):
        costs = {who: median for who, samples in row.samples.items() if (median := statistics.median(samples)) > 0}
        if row.elements <= 0:
            continue
        if row.unit == "ns an element" and (match := SCALING_CASE.fullmatch(row.name)):
            for who, nanoseconds in costs.items():
                scaling[match["work"]].setdefault(who, []).append((row.elements, 1e9 / nanoseconds))
        elif row.unit == "s a call" and (match := COMMAND_CASE.fullmatch(row.name)):
            title, way = match["work"] + match["options"], match["device"] + match["way"]
            for who, seconds in costs.items():
                curve = others[title.replace("/", ", ")].setdefault(f"{who} on {way.replace('/', ', ')}", [])
                curve.append((row.elements, row.elements / seconds))

    figures = [
        Figure(name, {TITLES[work]: scaling[work] for work in works if work in scaling})
        for name, works in FIGURES.items()
    ]
    panels = sorted(others.items())
    for number, first in enumerate(range(0, len(panels), PANELS_A_FIGURE), 1):
        figures.append(Figure(f"bench-{number}", dict(panels[first : first + PANELS_A_FIGURE])))
    return [figure for figure in figures if figure.panels]
