"""The generated parts of docs/performance.md, docs/benchmarks.md and README.md, in Markdown."""

import collections
import re
import shlex
import statistics
from collections.abc import Iterable

from bench.report import targets
from bench.report.targets import Target, share_out
from bench.results import Results, Row, is_named, number

NOT_MEASURED = "not measured"
MISS = "\N{BALLOT X}"
TIMES = "\N{MULTIPLICATION SIGN}"
PATTERNS = ["few-distinct", "zipf", "sorted", "reversed", "nearly-sorted"]
CLIFFS = ["all-equal", "organ-pipe", "median-killer", "sawtooth"]
WHOLE_ARRAYS = ["sort", "argsort", "pairs", "comparator", "top_k", "lexsort"]

CPU_NOTE = """\
Unless a line says otherwise, one thread works on uniform and normal keys, 1e6 or more. In the last two columns lanesort
and the peers are all limited to AVX2, on fewer cases. lanesort's sorts are stable, and vqsort's pairs are not."""
PATTERNS_NOTE = """\
Each cell is the worst of the sizes that ran. The first five columns are ratios to the fastest peer (to NumPy's default
sort for 1e6 sorted or reversed keys). The last four are ratios to lanesort's own time on uniform keys."""


def plain(text: str) -> str:
    """Text from a file, on one line and with nothing that Markdown would act on."""
    return re.sub(r"[\\`*_\[\]<>|&~$]", r"\\\g<0>", " ".join(text.split()))


def code(text: str) -> str:
    return "`" + " ".join(text.split()).replace("`", "'").replace("|", "\\|") + "`"


def table(heading: list[str], text_columns: int, lines: Iterable[list[str]]) -> str:
    rule = "|-" * text_columns + "|-:" * (len(heading) - text_columns) + "|"
    first, *others = ("| " + " | ".join(cells) + " |" for cells in [heading, *lines])
    return "\n".join([first, rule, *others])


def marked(value: float | None, missed: bool) -> str:
    return f"**{number(value)}** {MISS}" if missed else number(value)


def any_missed(rows: list[Row]) -> bool:
    return any(row.verdict == "missed" for row in rows)


def worst_and_typical(target: Target, rows: list[Row]) -> list[str]:
    """Ratios, or lanesort's own figures if the target is a limit on them."""
    limited = target.at_most is not None
    values = [value for row in rows if (value := row.ours if limited else row.ratio) is not None]
    if not values:
        return [NOT_MEASURED, ""]
    worst, typical = max(values) if limited else min(values), statistics.median(values)
    short = typical > target.at_most if target.at_most is not None else typical < (target.at_least or 0)
    return [marked(worst, any_missed(rows)), marked(typical, short) if len(values) > 1 else ""]


def requirement(target: Target) -> str:
    return number(target.at_least) if target.at_most is None else f"≤ {number(target.at_most)}"


def peers_of(target: Target, rows: list[Row]) -> str:
    """Those that set the ratios, since a peer may have been absent."""
    names = sorted({row.peer for row in rows if row.peer})
    return plain(", ".join(names)) if target.peer and 0 < len(names) <= 2 else target.peer


def target_lines(some: list[Target], suites: list[str], rows: list[Row]) -> list[list[str]]:
    lines = []
    for target, *shares in zip(some, *(share_out(some, suite, rows) for suite in suites), strict=True):
        figures = [cell for share in shares for cell in worst_and_typical(target, share)]
        peers = peers_of(target, [row for share in shares for row in share])
        lines.append([target.work, peers, requirement(target), target.goal, *figures])
    return lines


HEADING = ["Work", "Peer", "Target", "Goal", "Worst", "Typical"]


def patterns(rows: list[Row]) -> str:
    """A line for each call and type, and in each cell the worst of the sizes."""
    cells: dict[str, dict[str, list[Row]]] = collections.defaultdict(lambda: collections.defaultdict(list))
    for row in rows:
        suite, *words = row.name.split("/")
        is_cliff = words[:1] == ["cliff"]
        words = words[is_cliff:]
        if suite not in {"cpu", "avx2"} or len(words) != 4 or words[0] not in WHOLE_ARRAYS or row.ratio is None:
            continue
        if words[2] in (CLIFFS if is_cliff else PATTERNS):
            cells[code(f"{words[0]}/{words[1]}") + (", AVX2" if suite == "avx2" else "")][words[2]].append(row)
    if not cells:
        return f"Patterned input was {NOT_MEASURED}."

    def cell(some: list[Row]) -> str:
        return marked(min(row.ratio or 0 for row in some), any_missed(some)) if some else ""

    works = [label.removesuffix(", AVX2") for label in cells]
    labels = sorted(cells, key=lambda label: works.index(label.removesuffix(", AVX2")))
    lines = [[label, *(cell(cells[label][keys]) for keys in PATTERNS + CLIFFS)] for label in labels]
    return PATTERNS_NOTE + "\n\n" + table(["Case", *PATTERNS, *CLIFFS], 1, lines)


def image(figures: dict[str, str], name: str, folder: str) -> list[str]:
    return [f"![{plain(figures[name])}]({folder}/{name}.svg)"] if name in figures else []


def cpu(rows: list[Row], figures: dict[str, str]) -> list[str]:
    lines = target_lines(targets.CPU, ["cpu", "avx2"], rows)
    lines += [[*line, NOT_MEASURED, ""] for line in target_lines(targets.PYTHON, ["python"], rows)]
    return [
        *(picture for name in figures for picture in image(figures, name, "figures")),
        CPU_NOTE,
        table([*HEADING, "AVX2 worst", "AVX2 typical"], 2, lines),
        "### Patterned input",
        patterns(rows),
    ]


def worst_only(lines: list[list[str]], heading: str) -> str:
    """For targets that have no goal, and few cases each."""
    return table(["Work", "Peer", "Target", heading], 2, ([*line[:3], line[4]] for line in lines))


def misses(rows: list[Row]) -> list[str]:
    """Every one, with a line for those whose names start alike and that have the same target."""
    groups: dict[tuple[str, str], list[str]] = collections.defaultdict(list)
    for row in rows:
        if row.verdict == "missed":
            words = row.name.split("/")
            by_ratio = row.at_least is not None and (row.ratio or 0) < row.at_least
            wanted = number(row.at_least) if by_ratio else f"≤ {number(row.at_most)} {plain(row.unit)}"
            rest = code("/".join(words[2:])) + " " if words[2:] else ""
            groups["/".join(words[:2]), wanted].append(rest + number(row.ratio if by_ratio else row.ours))
    lines = [[code(start), wanted, ", ".join(cases)] for (start, wanted), cases in groups.items()]
    parts = [tally(rows), *([table(["Cases", "Target", "Each miss"], 3, lines)] if lines else [])]

    failed = [f"- **Failed:** {code(row.name)}: {plain(row.note)}" for row in rows if row.verdict == "FAILED"]
    reasons = collections.Counter(row.note for row in rows if row.verdict == "skipped")
    skipped = [f"- Skipped ({count}): {plain(reason)}" for reason, count in reasons.items()]
    wrong = [code(row.name) for row in rows if row.verdict != "FAILED" and "gave a wrong result" in row.note]
    left_out = [f"- A peer gave a wrong result, and was left out, in {', '.join(wrong)}."] if wrong else []
    return parts + (["\n".join(notes)] if (notes := failed + skipped + left_out) else [])


def tally(rows: list[Row]) -> str:
    verdicts = collections.Counter(row.verdict for row in rows)
    short = verdicts["missed"] + verdicts["FAILED"]
    return f"Of {verdicts['met'] + short} measured cases with a target, {short} miss{'es' if short == 1 else ''} it."


def headers(runs: list[Results]) -> list[str]:
    """The commands, and the devices that they used. Runs of one day, machine and software share a header."""
    commands: dict[tuple[str, str, str], list[str]] = collections.defaultdict(list)
    for results in runs:
        suites = {row.name.split("/")[0].split(":")[0] for row in results.rows if row.ours is not None}
        used = {"system", "cpu"} | suites | ({"cuda"} if "gpu" in suites else set())
        hardware = "; ".join(f"{part}: {text}" for part, text in results.hardware.items() if part.split(":")[0] in used)
        software = ", ".join(f"{part} {version}" for part, version in results.software.items())
        command = shlex.join(word.rpartition("/")[2] if word.startswith("/") else word for word in results.command)
        commands[results.date, hardware, software].append(code(command))
    return [
        f"- **Command{'s' if len(some) > 1 else ''}:** {' and '.join(some)}, on {plain(date)}\n"
        f"- **Hardware:** {plain(hardware)}\n"
        f"- **Software:** {plain(software)}"
        for (date, hardware, software), some in commands.items()
    ]


def latest_rows(runs: list[Results]) -> list[Row]:
    """A case that was run again counts as it is in the later file, unless it was skipped there."""
    rows: dict[str, Row] = {}
    for row in (row for results in runs for row in results.rows):
        if row.verdict != "skipped" or row.name not in rows:
            rows[row.name] = row
    return list(rows.values())


def performance_parts(runs: list[Results], figures: dict[str, str]) -> dict[str, list[str]]:
    """The paragraphs of each part. `figures` has each plot's description by its name."""
    rows = latest_rows(runs)
    timed_on_gpu = any(is_named(row.name, "gpu") and row.ours is not None for row in rows)
    large = target_lines(targets.FILES, ["file"], rows) + target_lines(targets.MPI, ["mpi"], rows)
    warning = "**Nothing has been timed on a GPU.**"
    return {
        "run": [*([] if timed_on_gpu else [warning]), *headers(runs)],
        "cpu": cpu(rows, figures),
        "plan": [worst_only(target_lines(targets.PLAN, ["plan"], rows), "Worst")],
        "opencl": [worst_only(target_lines(targets.OPENCL, ["opencl"], rows), "Ratio")],
        "large": [table(HEADING, 2, large)],
        "gpu": [table(HEADING, 2, target_lines(targets.GPU, ["gpu"], rows))],
        "misses": misses(rows),
    }


def counted_parts(runs: list[Results]) -> dict[str, list[str]]:
    return {"counted": [worst_only(target_lines(targets.COUNTED, ["counted"], latest_rows(runs)), "Worst")]}


def calls_parts(runs: list[Results]) -> dict[str, list[str]]:
    """The `calls` suite has its own header, so that it can be measured apart from the others."""
    rows = latest_rows(runs)
    return {"calls": [*headers(runs), table(HEADING, 2, target_lines(targets.CALLS, ["calls"], rows)), *misses(rows)]}


def readme_parts(runs: list[Results], figures: dict[str, str]) -> dict[str, list[str]]:
    rows = {row.name: row for row in latest_rows(runs)}
    lines = []
    for work, name in targets.HEADLINES.items():
        row = rows.get(name)
        if row is None or row.ratio is None:
            lines.append([work, "", "", NOT_MEASURED])
        else:
            speed_up = number(row.ratio) + TIMES + (f" {MISS}" if row.verdict == "missed" else "")
            lines.append([work, number(row.ours), f"{plain(row.peer)}, {number(row.theirs)}", speed_up])
    on_cpu = (results for results in reversed(runs) if any(is_named(row.name, "cpu") for row in results.rows))
    machine = next(on_cpu, runs[0]).hardware.get("cpu", "an unknown CPU")
    return {
        "speed": [
            *image(figures, "headline", "docs/figures"),
            f"Measured on {plain(machine)}. One thread works unless stated:",
            table(["Work", "ns an element", "Peer", "Speed-up"], 1, lines),
            tally(list(rows.values())) + " [All figures](docs/performance.md), misses included.",
        ]
    }


def with_parts(page: str, parts: dict[str, list[str]]) -> str:
    """Replaces what lies between `<!-- report: NAME -->` and the next `<!-- end -->`, each on a line of its own."""
    for name, paragraphs in parts.items():
        found = re.search(rf"^<!-- report: {name} -->\n(.*?)^<!-- end -->$", page, re.MULTILINE | re.DOTALL)
        if found is None or "\n<!-- report: " in "\n" + found[1]:
            raise LookupError(f"it lacks the line '<!-- report: {name} -->', or the '<!-- end -->' after that")
        page = page[: found.start(1)] + "".join(f"\n{text}\n" for text in paragraphs) + "\n" + page[found.end(1) :]
    return page
