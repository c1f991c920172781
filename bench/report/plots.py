"""Draws a figure. The same figure gives the same bytes."""

import io
import itertools
import math
from typing import Any

import matplotlib
import matplotlib.figure
import matplotlib.ticker

from bench.report.curves import Figure, Panel

INK, GRID = "#24292f", "#e4e7eb"
SETTINGS: Any = {
    "svg.fonttype": "none",  # Text stays text, which also keeps the file small.
    "svg.hashsalt": "lanesort",
    "text.parse_math": False,
    "font.family": "sans-serif",
    "font.sans-serif": ["DejaVu Sans", "Verdana"],
    "font.size": 9,
    "figure.constrained_layout.w_pad": 0.14,
    "figure.constrained_layout.h_pad": 0.1,
    "axes.edgecolor": "#8c959f",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.spines.left": False,
    **dict.fromkeys(["text.color", "axes.labelcolor", "xtick.labelcolor", "ytick.labelcolor"], INK),
}

# The colours stay apart for colour-blind readers, and the markers in grey.
STYLES: dict[str, dict[str, Any]] = {
    "lanesort": {"color": "#0072b2", "marker": "o", "linewidth": 2.4, "zorder": 4},
    "lanesort, 2 threads": {"color": "#56b4e9", "marker": "o", "linewidth": 1.8, "linestyle": "--", "zorder": 3},
    "NumPy": {"color": "#e69f00", "marker": "s"},
    "vqsort": {"color": "#009e73", "marker": "^"},
    "PyTorch": {"color": "#b0457f", "marker": "x", "linestyle": ":", "markersize": 6},
    "std::sort": {"color": "#6e7781", "marker": "v"},
}
SPARE_STYLES: list[dict[str, Any]] = [
    {"color": color, "marker": marker, "linestyle": dashes}
    for dashes in ["-", "--", ":"]
    for color, marker in zip(["#0072b2", "#e69f00", "#009e73", "#b0457f", "#56b4e9", "#6e7781"], "os^DPv", strict=True)
]


def size_label(size: float, _position: int) -> str:
    return "10" + str(round(math.log10(size))).translate(str.maketrans("0123456789", "⁰¹²³⁴⁵⁶⁷⁸⁹"))


def draw_panel(axes: Any, title: str, panel: Panel, styles: dict[str, dict[str, Any]]) -> dict[str, Any]:
    """Gives each contestant's line."""
    lines = {}
    for who, curve in panel.items():
        sizes, rates = zip(*curve, strict=True)
        style = {"linewidth": 1.4, "markersize": 4, "clip_on": False} | styles[who]
        (lines[who],) = axes.plot(sizes, [rate / 1e6 for rate in rates], **style)
    axes.set_title(title, loc="left", fontweight="bold", fontsize=10)
    axes.set_xscale("log")
    every_size = [size for curve in panel.values() for size, _ in curve]
    if max(every_size) < 20 * min(every_size):  # Keep two powers of ten in sight.
        axes.set_xlim(min(every_size) / 10, max(every_size) * 10)
    axes.xaxis.set_major_formatter(matplotlib.ticker.FuncFormatter(size_label))
    axes.xaxis.set_minor_locator(matplotlib.ticker.NullLocator())
    axes.set_xlabel("keys")
    axes.set_ylabel("million keys a second")
    axes.set_ylim(bottom=0)
    axes.tick_params(axis="y", length=0)
    axes.grid(axis="y", color=GRID)
    return lines


def draw(figure: Figure, kind: str = "svg") -> bytes:
    """On a white ground of its own, so that it reads the same on a dark page."""
    present = dict.fromkeys(who for panel in figure.panels.values() for who in panel)
    styles = {who: style for who, style in STYLES.items() if who in present}
    styles |= dict(zip((who for who in present if who not in STYLES), itertools.cycle(SPARE_STYLES)))
    columns = min(2, len(figure.panels))
    rows = math.ceil(len(figure.panels) / columns)
    legend_columns = 3 * columns if styles.keys() <= STYLES.keys() else columns
    height = 3.1 * rows + 0.25 * math.ceil(len(styles) / legend_columns)

    with matplotlib.rc_context():
        matplotlib.rcdefaults()  # A user's own settings must not change the file.
        matplotlib.rcParams.update(SETTINGS)
        canvas = matplotlib.figure.Figure((4.4 * columns, height), facecolor="white", layout="constrained")
        lines: dict[str, Any] = {}
        for place, (title, panel) in enumerate(figure.panels.items(), 1):
            lines |= draw_panel(canvas.add_subplot(rows, columns, place), title, panel, styles)
        handles = [lines[who] for who in styles]
        canvas.legend(handles, list(styles), loc="outside lower center", ncols=legend_columns, frameon=False)
        file = io.BytesIO()
        canvas.savefig(file, format=kind, dpi=150, metadata={"Date": None, "Creator": None} if kind == "svg" else None)
    return file.getvalue()
