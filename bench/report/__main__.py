"""Draws the plots of docs/figures, and rewrites the marked parts of docs/performance.md and README.md.

The pages are left as they are if no case has a target, as in a file from `lanesort bench`.
"""

import argparse
import sys
from pathlib import Path

from bench.report import plots, tables
from bench.report.curves import figures_of
from bench.results import BadResults, Results, read_json, replace_file

ROOT = Path(__file__).resolve().parents[2]


def files_for(runs: list[Results]) -> dict[str, bytes]:
    rows = tables.latest_rows(runs)
    figures = figures_of(rows)
    files = {f"docs/figures/{figure.name}.svg": plots.draw(figure) for figure in figures}
    if any(row.verdict in {"met", "missed"} for row in rows):
        descriptions = {figure.name: figure.description for figure in figures}
        for name, parts_of in [("docs/performance.md", tables.performance_parts), ("README.md", tables.readme_parts)]:
            parts = parts_of(runs, descriptions)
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
