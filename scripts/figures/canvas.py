"""Boxes, arrows and text, placed in points from the top left."""

import math
import re
from io import StringIO
from pathlib import Path
from typing import Literal, NamedTuple

import matplotlib
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Circle, Polygon, Rectangle

Point = tuple[float, float]


class Colour(NamedTuple):
    ink: str
    fill: str


# These stay apart under the common kinds of colour blindness, and no figure relies on colour alone.
BLUE = Colour("#0b62a4", "#d3e7f7")
ORANGE = Colour("#b35400", "#fde2c2")
GREEN = Colour("#087a5a", "#cfeee1")
PURPLE = Colour("#96408c", "#f1daee")
GREY = Colour("#667080", "#f0f2f5")
PLAIN = Colour("#a9b1bc", "#ffffff")
TEXT = "#1c2128"
SERIES = (BLUE, ORANGE, GREEN, PURPLE)

WIDTH = 760
MARGIN = 20


class Canvas:
    """Later marks cover earlier ones. All lie on a white card, so that the page's own colour does not matter."""

    def __init__(self, height: float, title: str, subtitle: str) -> None:
        self._figure = Figure(figsize=(WIDTH / 72, height / 72), dpi=72, facecolor="white")
        self._axes = self._figure.add_axes((0, 0, 1, 1), xlim=(0, WIDTH), ylim=(height, 0))
        self._axes.set_axis_off()
        self.text((MARGIN, 26), title, size=16, bold=True, align="left")
        self.text((MARGIN, 47), subtitle, colour=GREY.ink, align="left")

    def text(
        self,
        at: Point,
        words: object,
        *,
        size: float = 12,
        colour: str = TEXT,
        bold: bool = False,
        align: Literal["left", "center", "right"] = "center",
    ) -> None:
        """`at` is level with the middle of the text."""
        lines = str(words).split("\n")
        for number, line in enumerate(lines):
            y = at[1] + size * (0.36 + 1.25 * (number - (len(lines) - 1) / 2))
            weight = "bold" if bold else "normal"
            self._axes.text(at[0], y, line, size=size, color=colour, weight=weight, ha=align, zorder=1)

    def box(self, centre: Point, width: float, height: float, colour: Colour, *, edge: bool = True) -> None:
        corner = (centre[0] - width / 2, centre[1] - height / 2)
        outline = colour.ink if edge else "none"
        self._axes.add_patch(Rectangle(corner, width, height, fc=colour.fill, ec=outline, lw=0.8, clip_on=False))

    def cell(self, centre: Point, words: object, colour: Colour, width: float = 28, size: float = 12) -> None:
        self.box(centre, width, 20, colour)
        self.text(centre, words, size=size)

    def disc(self, centre: Point, radius: float, colour: Colour) -> None:
        self._axes.add_patch(Circle(centre, radius, fc=colour.fill, ec=colour.ink, lw=1.2, clip_on=False))

    def line(self, *points: Point, colour: str = PLAIN.ink, width: float = 1, dotted: bool = False) -> None:
        xs, ys = zip(*points, strict=True)
        style: Literal[":", "-"] = ":" if dotted else "-"
        self._axes.add_line(Line2D(xs, ys, color=colour, lw=width, ls=style, zorder=1, clip_on=False))

    def arrow(self, *points: Point, colour: str = GREY.ink, width: float = 1.2) -> None:
        (x0, y0), (x, y) = points[-2:]
        length = math.hypot(x - x0, y - y0)
        dx, dy = 6 * (x - x0) / length, 6 * (y - y0) / length
        self.line(*points[:-1], (x - dx, y - dy), colour=colour, width=width)
        head = [(x, y), (x - dx - dy / 2, y - dy + dx / 2), (x - dx + dy / 2, y - dy - dx / 2)]
        self._axes.add_patch(Polygon(head, fc=colour, ec="none", clip_on=False))

    def save(self, path: Path) -> None:
        """The same drawing gives the same bytes. Text stays text, and numbers are cut to tenths, to keep them few."""
        svg = StringIO()
        with matplotlib.rc_context({"svg.fonttype": "none", "font.sans-serif": ["Arial", "DejaVu Sans"]}):
            self._figure.savefig(svg, format="svg", metadata=dict.fromkeys(("Creator", "Date", "Format", "Type")))
        text = re.sub(r'(\.\d)\d+| id="\w+"', r"\1", svg.getvalue())
        path.write_text(" ".join(text.split()).replace("> <", "><").replace("<g>", "\n<g>") + "\n", encoding="utf-8")
