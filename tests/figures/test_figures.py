"""The kernels' traces still hold what the figures of docs/algorithms.md are drawn from."""

import os
import re
from pathlib import Path
from xml.etree import ElementTree

import pytest
from figures.__main__ import FIGURES
from figures.trace import Request, TraceError, Tracer

DOCS = Path(__file__).resolve().parents[2] / "docs"
TRACER = Tracer(Path(os.environ["LANESORT_FIGURE_TRACER"]))


@pytest.mark.parametrize("name", FIGURES)
def test_draws(name, tmp_path):
    """Each figure checks its own trace. If this fails, the kernel has changed, and the page may need to as well."""
    FIGURES[name](TRACER).save(tmp_path / "figure.svg")
    labels = [text.text for text in ElementTree.parse(tmp_path / "figure.svg").iterfind(".//{*}text")]
    assert sum(label.isdigit() for label in labels) >= 16


def test_a_figure_has_the_same_bytes_each_time(tmp_path):
    for name in "ab":
        FIGURES["look-back"](TRACER).save(tmp_path / name)
    assert (tmp_path / "a").read_bytes() == (tmp_path / "b").read_bytes()


class FaultyTracer(Tracer):
    """Values in memory are off by two, which leaves the flags of statuses alone."""

    def run(self, request):
        return [e._replace(value=e.value ^ 2) if "store" in e.action else e for e in super().run(request)]


@pytest.mark.parametrize("name", FIGURES)
def test_a_wrong_trace_is_not_drawn(name):
    with pytest.raises(TraceError, match="the trace does not show"):
        FIGURES[name](FaultyTracer(TRACER.program))


def test_the_tracer_passes_on_the_librarys_error():
    with pytest.raises(TraceError, match="block_size is 3"):
        TRACER.run(Request("bitonic", [2, 1], threads=3, lanes=1, items=1))


def test_the_page_shows_every_figure_and_its_links_lead_somewhere():
    page = (DOCS / "algorithms.md").read_text()
    assert sorted(re.findall(r"!\[[^]]+\]\(figures/(.+?)\.svg\)", page)) == sorted(FIGURES)
    assert [link for link in re.findall(r"\]\(([^#)]+)", page) if not (DOCS / link).exists()] == []
