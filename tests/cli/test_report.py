"""The benchmarks' files, and the plots and tables that `./dev report` makes of them. The figures here are made up."""

import dataclasses
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest

ROOT = Path(__file__).parents[2]
SAMPLES = Path(__file__).parent / "results"
sys.path.insert(0, str(ROOT))

from bench import calls, cpu, gpu, programs  # noqa: E402
from bench.native import Build  # noqa: E402
from bench.race import Match  # noqa: E402
from bench.report import curves, tables, targets  # noqa: E402
from bench.results import BadResults, Results, Row, judged, read_json, write_json  # noqa: E402


def timed(name, ours, theirs, at_least=None, peer="NumPy", elements=0):
    samples = {"lanesort": [ours], peer: [theirs]}
    return judged(
        Row(name, "no target", "ns an element", ours, peer, theirs, None, at_least, None, "", samples, elements)
    )


def results_of(*rows):
    return Results(["./dev", "bench"], "2030-01-02", {"cpu": "A chip"}, {"lanesort": "1.0"}, list(rows))


def part(name, *runs):
    return "\n".join((tables.performance_parts(list(runs), {}) | tables.counted_parts(list(runs)))[name])


def test_a_file_reads_back_and_the_command_reads_it_too(lanesort):
    results = results_of(timed("cpu/a", 2.0, 3.0, 0.9, elements=5), Row("cpu/b", "skipped", note="no µ"))
    write_json(Path("run.json"), results)
    assert read_json(Path("run.json")) == results
    assert "1 compared" in lanesort.output("bench", "--compare", "run.json", "run.json")


@pytest.mark.parametrize("sample", sorted(SAMPLES.iterdir()), ids=lambda path: path.name)
def test_stored_files_open_also_with_a_bom_and_crlf(sample, tmp_path):
    (tmp_path / "saved.json").write_bytes(b"\xef\xbb\xbf" + sample.read_bytes().replace(b"\n", b"\r\n"))
    assert read_json(tmp_path / "saved.json") == read_json(sample)
    assert curves.figures_of(read_json(sample).rows)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{"format": "lanesort-bench", ', "is damaged"),
        ("[]", "is not a file of benchmark results"),
        ('{"format": "lanesort-bench", "format_version": 2}', "version 2, which is newer"),
        ('{"format": "lanesort-bench", "format_version": 1}', "'hardware' is missing"),
        ('{"format": "lanesort-bench", "format_version": 1, "hardware": 3}', "is damaged"),
    ],
)
def test_a_bad_file_is_refused_with_the_cause(tmp_path, text, cause):
    (tmp_path / "bad.json").write_text(text)
    with pytest.raises(BadResults, match=rf"bad\.json .*{cause}"):
        read_json(tmp_path / "bad.json")


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"samples": {"lanesort": [float("nan")]}}, "nan is not a finite number"),
        ({"ratio": float("inf")}, "inf is not a finite number"),
        ({"at_least": "2"}, "'2' is not a finite number"),
        ({"elements": 10**400}, "0 is not a finite number"),
        ({"verdict": ["met"]}, "is not a verdict"),
    ],
)
def test_a_bad_case_is_refused_with_the_cause(tmp_path, change, cause):
    write_json(tmp_path / "bad.json", results_of(dataclasses.replace(timed("a", 1, 2), **change)))
    with pytest.raises(BadResults, match=rf"bad\.json is damaged: .*{cause}"):
        read_json(tmp_path / "bad.json")


def test_all_text_from_a_file_is_printable(tmp_path):
    def filled_with(text):
        row = dataclasses.replace(timed(text, 1, 2, peer=text), unit=text, note=text)
        return Results([text], text, {text: text}, {text: text}, [row])

    write_json(tmp_path / "odd.json", filled_with("é\0\x1b[2J\x9b\u202e\ud800\ufffe\n日"))
    assert read_json(tmp_path / "odd.json") == filled_with("é??[2J???? 日")


def test_the_reported_cases_cover_every_target_and_each_counts_for_one(monkeypatch):
    """So that a renamed case or a changed target cannot drop out of the tables."""

    def unmeasured(match, name, _job):
        return Row(name, "met", ours=1, ratio=1, at_least=match.at_least, at_most=match.at_most)

    monkeypatch.setattr(Match, "row", unmeasured)
    monkeypatch.setattr(programs, "samples_from", lambda *_: {"lanesort": [1], "std::stable_sort": [1]})
    monkeypatch.setattr(Build, "program", lambda *_: None)
    build = Build(Path())
    strings = [case for case in programs.cases(build) if case.name.startswith("calls/")]
    for suite, cases, some in [
        ("cpu", cpu.cases(build), targets.CPU),
        ("calls", [*calls.cases(build), *strings], targets.CALLS),
        ("avx2", cpu.cases(build, "avx2"), targets.CPU),
        ("gpu", [*gpu.cases(build, "cuda"), *gpu.cases_beside_cuda(build, "vulkan", "vulkan", "cuda")], targets.GPU),
    ]:
        rows = [row for case in cases if case.reported and "/scratch/" not in case.name for row in case.run(case.name)]
        rows = [row for row in rows if row.at_least or row.at_most]
        shares = targets.share_out(some, suite, rows)
        assert sum(map(len, shares)) == len(rows)
        assert {target.cases for target, share in zip(some, shares, strict=True) if not share} <= {"scratch"}


def test_a_target_shows_its_worst_and_typical_case_and_every_miss_is_listed():
    run = results_of(
        timed("cpu/sort/int64/uniform/1e6", 1, 2, 1),
        timed("cpu/sort/int64/normal/1e6", 1, 3, 1),
        timed("cpu/sort/float64/uniform/1.6e7", 2, 1, 1),
        timed("avx2/sort/int64/uniform/1e6", 1, 4, 1),
        timed("cpu/sort/int64/zipf/1e3", 4, 1, 0.9),
        timed("cpu/sort/int64/zipf/1e6", 1, 5, 0.9),
        timed("cpu/cliff/sort/int64/sawtooth/1e6", 1, 7, 0.5),
        judged(Row("counted/scan/int32/bytes", "no target", "bytes a key", 17, at_most=8.5)),
        Row("cpu/scan/int32/1e6", "FAILED", note="a wrong result"),
    )
    assert "| 64-bit keys | NumPy | 1 | 1.3 | **0.5** ✗ | 2 | 4 |  |" in part("cpu", run)
    assert "| Rows of 8 | NumPy | 5 | 8 | not measured |  | not measured |  |" in part("cpu", run)
    assert "| `sort/int64` |  | **0.25** ✗ |  |  |  |  |  |  | 7 |" in part("cpu", run)
    assert "|  | ≤ 8.5 | **17** ✗ |" in part("counted", run)
    assert part("gpu", run).count("not measured") == len(targets.GPU)
    assert "Nothing has been timed on a GPU" in part("run", run)
    assert part("misses", run).splitlines() == [
        "Of 9 measured cases with a target, 4 miss it.",
        "| Cases | Target | Each miss |",
        "|-|-|-|",
        "| `cpu/sort` | 1 | `float64/uniform/1.6e7` 0.5 |",
        "| `cpu/sort` | 0.9 | `int64/zipf/1e3` 0.25 |",
        "| `counted/scan` | ≤ 8.5 bytes a key | `int32/bytes` 17 |",
        "- **Failed:** `cpu/scan/int32/1e6`: a wrong result",
    ]


def test_a_stored_case_of_a_suite_that_is_gone_still_opens_and_its_miss_is_listed(tmp_path):
    write_json(tmp_path / "old.json", results_of(timed("instructions/uint32", 80, 70, 0.9, "CUB")))
    assert "| `instructions/uint32` | 0.9 | 0.875 |" in part("misses", read_json(tmp_path / "old.json"))


def test_runs_on_one_machine_share_one_header():
    first = results_of(timed("cpu/a", 1, 2))
    second = dataclasses.replace(first, command=["./dev", "bench", "cpu"])
    elsewhere = dataclasses.replace(first, hardware={"cpu": "Another chip"})
    header = part("run", first, second, elsewhere)
    assert "**Commands:** `./dev bench` and `./dev bench cpu`, on 2030-01-02" in header
    assert (header.count("A chip"), header.count("Another chip")) == (1, 1)


def test_a_later_file_takes_precedence_unless_it_skipped_the_case():
    first, second = timed("a", 1, 2), timed("a", 1, 3)
    assert tables.latest_rows([results_of(first), results_of(second), results_of(Row("a", "skipped"))]) == [second]


def test_only_the_marked_parts_change_and_a_file_cannot_forge_a_mark():
    run = dataclasses.replace(results_of(), hardware={"cpu": "x\n<!-- end -->\n<b>|\\1"})
    parts = {"run": tables.performance_parts([run], {})["run"]}
    page = tables.with_parts("before\n<!-- report: run -->\nold\n<!-- end -->\nafter\n", parts)
    assert page.startswith("before\n")
    assert page.endswith("\n<!-- end -->\nafter\n")
    assert "old" not in page
    assert r"x \<!-- end --\> \<b\>\|\\1" in page
    assert tables.with_parts(page, parts) == page
    with pytest.raises(LookupError, match="report: run"):
        tables.with_parts("<!-- report: run -->\n<!-- report: cpu -->\n<!-- end -->\n", parts)


def test_curves_are_keys_a_second_in_order_of_size():
    rows = [timed(f"cpu/scaling/sort/float32/{size}", 2, 4, elements=size) for size in [1000, 10]]
    for name in ["2^10/radix", "2^10/descending", "32x32"]:
        samples = {"lanesort": [1, 2, 9]}
        rows.append(Row(f"cuda:0/sort/int8/zipf/{name}", "no target", "s a call", samples=samples, elements=1024))
    assert {figure.name: figure.panels for figure in curves.figures_of(rows)} == {
        "headline": {"Sort float32": {"lanesort": [(10, 5e8), (1000, 5e8)], "NumPy": [(10, 2.5e8), (1000, 2.5e8)]}},
        "bench-1": {
            "sort, int8, zipf": {"lanesort on cuda:0, radix": [(1024, 512)]},
            "sort, int8, zipf, descending": {"lanesort on cuda:0": [(1024, 512)]},
        },
    }


def test_the_calls_suite_rewrites_only_its_own_table():
    pytest.importorskip("matplotlib")
    from bench.report.__main__ import files_for

    page = (ROOT / "docs/performance.md").read_text("utf-8")
    files = files_for([results_of(timed("calls/median/float32/normal/1e6", 1, 2, 3))])
    assert list(files) == ["docs/performance.md"]
    rewritten = files["docs/performance.md"].decode()
    assert "| `median` | NumPy | 3 | 10 | **2** ✗ |  |" in rewritten
    assert tables.with_parts(rewritten, {"calls": []}) == tables.with_parts(page, {"calls": []})


def test_the_report_is_the_same_each_time_and_text_stays_text():
    pytest.importorskip("matplotlib")
    from bench.report.__main__ import files_for

    odd = r"_$\frac$ <script>&"
    rows = [timed("cpu/scaling/sort/float32/1e3", 2, 4, peer=odd, elements=1000)]
    assert list(files_for([results_of(*rows)])) == ["docs/figures/headline.svg"]

    run = results_of(*rows, timed("cpu/sort/uint32/uniform/1e6", 2, 4, 0.9))
    files = files_for([run])
    assert files == files_for([run])
    assert odd in ElementTree.fromstring(files["docs/figures/headline.svg"]).itertext()
    assert b"(docs/figures/headline.svg)" in files["README.md"]
    assert "| Sort 10^6 uint32 | 2 | NumPy, 4 | 2\N{MULTIPLICATION SIGN} |" in files["README.md"].decode()
    assert b"`./dev bench`, on 2030-01-02" in files["docs/performance.md"]
