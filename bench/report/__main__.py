"""Draws the plots of docs/figures, and rewrites the marked parts of README.md and of the pages in docs.

The pages are left as they are if no case has a target, as in a file from `lanesort bench`. The table of the
`calls` suite and the other parts are each rewritten only if the files have such cases.
"""

import argparse
import dataclasses
import sys
from pathlib import Path

from bench.report import plots, tables
from bench.report.curves import figures_of
from bench.results import BadResults, Results, is_named, read_json, replace_file

ROOT = Path(__file__).resolve().parents[2]
PERFORMANCE = "docs/performance.md"


def part_of(runs: list[Results], of_calls: bool) -> list[Results]:
    """The runs that have cases of the `calls` suite, or of the others, with only those."""
    parts = ([row for row in run.rows if is_named(row.name, "calls") == of_calls] for run in runs)
    return [dataclasses.replace(run, rows=rows) for run, rows in zip(runs, parts, strict=True) if rows]


def has_targets(runs: list[Results]) -> bool:
    return any(row.verdict in {"met", "missed"} for row in tables.latest_rows(runs))


def files_for(runs: list[Results]) -> dict[str, bytes]:
    figures = figures_of(tables.latest_rows(runs))
    files = {f"docs/figures/{figure.name}.svg": plots.draw(figure) for figure in figures}
    pages: dict[str, dict[str, list[str]]] = {}
    if has_targets(others := part_of(runs, of_calls=False)):
        descriptions = {figure.name: figure.description for figure in figures}
        pages[PERFORMANCE] = tables.performance_parts(others, descriptions)
        pages["docs/benchmarks.md"] = tables.counted_parts(others)
        pages["README.md"] = tables.readme_parts(others, descriptions)
    if has_targets(calls := part_of(runs, of_calls=True)):
        pages[PERFORMANCE] = pages.get(PERFORMANCE, {}) | tables.calls_parts(calls)
    for name, parts in pages.items():
        try:
            files[name] = tables.with_parts((ROOT / name).read_text("utf-8"), parts).encode(errors="replace")
        except LookupError as error:
            raise BadResults(f"cannot rewrite {name}: {error}") from error
    if not files:
        raise BadResults("there is nothing to report: no measured case has a target, or is a 1-D one to plot")
    return files


def main() -> int:
    parser = argparse.ArgumentParser(prog="./dev report", description=__doc__)
    parser.add_argument("results", nargs="+", type=Path, metavar="RESULTS.json", help="later files take precedence")
    parser.add_argument("-o", "--output", type=Path, default=ROOT, metavar="FOLDER", help="write there instead")
    arguments = parser.parse_args()
    try:
        files = files_for([read_json(path) for path in arguments.results])  # All first, so a refusal changes nothing.
        for name, content in files.items():
            path = arguments.output / name
            path.parent.mkdir(parents=True, exist_ok=True)
            replace_file(path, content)
            print(f"wrote {path}")
    except (BadResults, OSError) as error:
        print(f"{parser.prog}: {error}", file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
