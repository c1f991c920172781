"""The check's real steps: what they name exists, and they cannot pass on a wrong result. None of them runs here."""

import json
from pathlib import Path

import numpy as np
import pytest
from gpu_check import bench_steps, command_steps, programs, sources, suite_steps, tune_steps
from gpu_check.check import Check
from gpu_check.machine import Machine
from gpu_check.report import Report
from gpu_check.stages import STAGES

from bench import binding, gpu
from bench.native import Build
from bench.programs import grid_cases
from bench.results import is_named


@pytest.fixture
def check(tmp_path):
    machine = Machine("cuda:0", 1, tmp_path)
    return Check(machine, programs.Programs(machine, tmp_path / "build"), tmp_path / "results.json", 2**28)


def with_needs(steps):
    return [each for step in steps for each in [*with_needs(step.needs), step]]


def test_a_name_means_one_command_and_its_test_files_exist(check):
    commands = {}
    for step in with_needs([step for stage in STAGES.values() for step in stage(check)]):
        assert commands.setdefault(step.name, step.words) == step.words
    files = [word for words in commands.values() for word in words if str(word).startswith("tests/")]
    assert files
    assert all((sources.ROOT / file).is_file() for file in files)


def test_every_gpu_benchmark_is_in_one_group_and_every_pattern_has_a_case():
    build = Build(Path())
    cases = [*gpu.cases(build, "cuda"), *binding.cases(build, "cuda"), *grid_cases(build, "gpu", "cuda")]
    cases += gpu.cases_beside_cuda(build, "vulkan", "vulkan", "cuda")
    names = [case.name.removeprefix("gpu/") for case in cases if is_named(case.name, "gpu")]
    groups = [*bench_steps.HEADLINES.values(), *bench_steps.OTHERS.values(), *bench_steps.PYTHON.values()]
    patterns = ["floor", *(f"vulkan/{work}" for work in bench_steps.BESIDE_CUDA), *(p for g in groups for p in g)]
    assert sorted(name for pattern in patterns for name in names if is_named(name, pattern)) == sorted(names)
    assert all(any(is_named(name, pattern) for name in names) for pattern in patterns)


@pytest.mark.parametrize(
    ("operation", "axis", "offsets", "right", "wrong"),
    [
        ("sort", "all", None, [0.0, -0.0, 1, np.nan], [-0.0, 0.0, 1, np.nan]),
        ("argsort", "all", None, [1, 2, 3, 0], [2, 1, 3, 0]),
        ("argsort", "0", None, [[1, 0], [0, 1]], [[1, 0], [0, 1.0]]),
        ("argsort", "1", None, [[1, 0], [0, 1]], [1, 0, 0, 1]),
        ("argsort", "all", [0, 2, 2, 4], [1, 0, 2, 3], [1, 0, 0, 1]),
    ],
)
def test_only_numpys_stable_bits_pass(tmp_path, operation, axis, offsets, right, wrong):
    source, bounds, result = (tmp_path / f"{name}.npy" for name in ["in", "offsets", "out"])
    np.save(source, [[np.nan, 0.0], [-0.0, 1]])
    np.save(bounds, offsets or [])
    for given, status in [(right, "passed"), (wrong, "FAILED")]:
        np.save(result, given)
        assert command_steps.compare(operation, source, axis, offsets and bounds, result, "").status == status


def test_the_tuners_rows_reach_the_summary_until_the_check_starts_again(check, tmp_path):
    row = '    {tiles, hopper, {.length = up_to(64)}, {64, 4}, "timed on A Card"},'
    [step] = tune_steps.tune(check)
    assert step.judge("tuning cuda:0\n").status == "FAILED"
    report = Report(tmp_path, "a card")
    assert step.judge(f"tuning cuda:0\ntried 9 settings\nwrote tuning.json\n{row}\n").detail == "tried 9 settings"
    assert report.summary().endswith(f"shipped.cpp:\n\n{row}\n")
    report.close()
    report = Report(tmp_path, "another card")
    assert row not in report.summary()
    report.close()


SKIPPED = '<testcase><skipped message="file.cpp:1&#x0A;no room"/></testcase>'


@pytest.mark.parametrize(
    ("tests", "may_skip", "status", "detail"),
    [
        ("<testcase/>", False, "passed", ""),
        ("<testcase/>" + SKIPPED, True, "passed", "1 of 2 skipped: no room"),
        (SKIPPED, True, "skipped", "no room"),
        (SKIPPED, False, "FAILED", "it was skipped: no room"),
        ("", True, "FAILED", "no test ran"),
    ],
)
def test_a_test_that_did_not_run_has_not_passed(tmp_path, tests, may_skip, status, detail):
    (tmp_path / "junit.xml").write_text(f"<testsuites><testsuite>{tests}</testsuite></testsuites>")
    verdict = suite_steps.read_junit(tmp_path / "junit.xml", "", may_skip)
    assert (verdict.status, verdict.detail) == (status, detail)


def test_prebuilt_programs_serve_until_an_edit_or_another_card(check, tmp_path, monkeypatch):
    monkeypatch.setattr(sources, "ROOT", tmp_path)
    monkeypatch.setattr(programs, "PREBUILT", tmp_path)
    monkeypatch.setattr(Machine, "architectures", lambda _: {"sm_90"})
    (tmp_path / "src").mkdir()
    (tmp_path / "src/sort.cpp").write_text("before")
    stamp = {"sources": sources.digest_of_programs(), "architecture": "sm_90"}
    (tmp_path / programs.STAMP).write_text(json.dumps(stamp))
    (tmp_path / "src/notes.md").write_text("not compiled")
    prebuilt = programs.Programs(check.machine, tmp_path / "build")
    assert (prebuilt.folder, prebuilt.built) == (tmp_path, [])

    monkeypatch.setattr(Machine, "architectures", lambda _: {"sm_120"})
    assert "the card is sm_120" in programs.why_to_build(check.machine)
    (tmp_path / "src/sort.cpp").write_text("after")
    edited = programs.Programs(check.machine, tmp_path / "build")
    assert (edited.folder, edited.why_built) == (tmp_path / "build", "the sources have been edited")
    assert [step.name for step in with_needs(edited.built)] == ["build/configure", "build/programs"]
