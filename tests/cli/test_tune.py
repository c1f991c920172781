"""`lanesort tune`, and the tuning file as the command meets it."""

import json
import os
import signal
import subprocess
from pathlib import Path

import pytest
from conftest import WORDS, devices_under_test

SAMPLE = Path(__file__).parents[1] / "tuning/version1.json"
EXPLAIN = ["explain", "--dtype", "uint32", "--shape", "500", "--device"]
NO_TIME = ["--minutes", "1e-9"]


@pytest.fixture(autouse=True)
def own_home(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.delenv("XDG_CONFIG_HOME", raising=False)
    monkeypatch.delenv("LANESORT_TUNING", raising=False)
    monkeypatch.setenv("POCL_CACHE_DIR", os.environ.get("POCL_CACHE_DIR", str(tmp_path.parent / "pocl")))
    monkeypatch.setenv("LANESORT_CACHE_DIR", "")


@pytest.fixture
def gpu():
    names = [name for name in devices_under_test() if not name.startswith(("cpu", "sim"))]
    return names[0] if names else pytest.skip("no driver's device is under test")


def test_a_bad_file_stops_the_device_that_is_asked_for_and_hides_none(lanesort, monkeypatch):
    listing = lanesort.output("devices")
    monkeypatch.setenv("LANESORT_TUNING", "absent.json")
    assert "absent.json" in lanesort.refusal(*EXPLAIN, "sim")
    assert lanesort.output("devices") == listing
    assert lanesort.run(*EXPLAIN, "cpu").stderr == b""
    monkeypatch.setenv("LANESORT_DEVICE", "sim")
    assert "absent.json" in lanesort.refusal(*EXPLAIN, "auto")


def test_a_name_in_the_file_cannot_steer_the_terminal(lanesort, monkeypatch):
    entry = {"backend": "cuda", "product": "é\x1b[2J\x9b2J\x7f\u202e", "subgroup_width": 32}
    Path("other.json").write_text(json.dumps({"format_version": 1, "devices": [entry]}))
    monkeypatch.setenv("LANESORT_TUNING", "other.json")
    result = lanesort.run(*EXPLAIN, "sim")
    for text in [result.stdout, result.stderr]:
        assert r'it is for "é\x1b[2J\x9b2J\x7f\u202e" on "cuda"' in text.decode()


def test_what_cannot_be_tuned_is_refused(lanesort):
    assert "nothing to tune" in lanesort.refusal("tune", "--device", "cpu")
    assert "simulator" in lanesort.refusal("tune", "--device", "sim")
    for minutes in ["0", "-1", "nan", "1e9", "five"]:
        assert "--minutes" in lanesort.refusal("tune", "--minutes", minutes, status=2)


def test_no_file_is_lost(lanesort, gpu, monkeypatch):
    Path("newer.json").write_text('{"format_version": 2}')
    assert "format_version is 2" in lanesort.refusal("tune", "--device", gpu, "-o", "newer.json")
    Path("notes.json").write_text("precious")
    assert "not valid JSON" in lanesort.refusal("tune", "--device", gpu, "-o", "notes.json")
    assert "absent" in lanesort.refusal("tune", "--device", gpu, "-o", "absent/tuning.json")
    assert "not a regular file" in lanesort.refusal("tune", "--device", gpu, "-o", "-")
    monkeypatch.setenv("LANESORT_TUNING", "")
    assert "-o" in lanesort.refusal("tune", "--device", gpu)


def test_it_writes_where_the_library_reads(lanesort, gpu, monkeypatch):
    for named in [None, "new.json"]:
        if named:
            monkeypatch.setenv("LANESORT_TUNING", named)
        assert "LANESORT_TUNING" not in lanesort.output("tune", "--device", gpu, *NO_TIME)
        assert "no row for this call" in lanesort.output(*EXPLAIN, gpu)
    assert len(list(Path().rglob("lanesort/tuning.json"))) == 1


def test_an_interrupted_run_keeps_all_that_was_stored(lanesort, gpu, monkeypatch):
    path = Path("tuning.json")
    path.write_bytes(SAMPLE.read_bytes())
    assert "set LANESORT_TUNING" in lanesort.output("tune", "--device", gpu, "-o", path, *NO_TIME)
    stored = json.loads(path.read_text())
    assert stored["devices"][:2] == json.loads(SAMPLE.read_text())["devices"]
    stored["devices"][2]["tiles"] = [{"max_length": 500, "block_size": 128, "items_per_thread": 4}]
    path.write_text(json.dumps(stored))

    with subprocess.Popen([*WORDS, "tune", "--device", gpu, "-o", path], stderr=subprocess.PIPE, text=True) as tuner:
        assert any(line.startswith("tune: ") for line in tuner.stderr)
        tuner.send_signal(signal.SIGKILL)
    lanesort.output("tune", "--device", gpu, "-o", path, *NO_TIME)
    assert [entry.get("tiles") for entry in json.loads(path.read_text())["devices"]] == [
        entry.get("tiles") for entry in stored["devices"]
    ]
    monkeypatch.setenv("LANESORT_TUNING", str(path))
    explanation = lanesort.output(*EXPLAIN, gpu)
    assert 'tuning file: "tuning.json"' in explanation
    assert "1 x 128 threads" in explanation
