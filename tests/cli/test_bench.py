"""`lanesort bench`, in tiny runs and on made-up results. No time is asserted."""

import json
import statistics
from pathlib import Path

import pytest

SAMPLES = Path(__file__).parent / "results"
CALLS = [
    *["sort", "sort_copy", "argsort", "sort_by_key", "top_k", "lexsort", "searchsorted", "scan", "exclusive_scan"],
    *["take", "take_along_axis", "kth", "merge", "merge_by_key"],
    *["copy_if", "unique", "run_length_encode", "reduce_by_key", "reduce"],
]


def run(lanesort, options):
    lanesort.output("bench", "--repeats", 1, "--json", "run.json", *options.split())
    return json.loads(Path("run.json").read_text())


def names(lanesort, options):
    return lanesort.output("bench", "--list", *options.split()).split()


def test_the_file_has_the_run_and_all_its_samples(lanesort):
    words = ["bench", "--device", "cpu", "sim", "--size", "300", "--op", "argsort", "--repeats", "4", "-o", "run.json"]
    table = lanesort.output(*words)
    results = json.loads(Path("run.json").read_text())
    assert (results["format"], results["format_version"], results["command"][1:]) == ("lanesort-bench", 1, words)
    assert lanesort.output("--version").split()[1] == results["software"]["lanesort"]
    assert set(results["hardware"]) == {"system", "cpu", "sim:nvidia"}
    for case, extra in zip(results["cases"], ["copy_share", "compile_seconds"], strict=True):
        (ours,) = case["contestants"]
        assert case["name"] in table
        assert len(ours["samples"]) == 4
        assert ours["median"] == pytest.approx(statistics.median(ours["samples"]))
        assert ours["keys_per_second"] == pytest.approx(300 / ours["median"])
        assert {"spread", "scratch_bytes", extra} <= set(ours)
    assert "2 compared" in lanesort.output("bench", "--compare", "run.json", "run.json")
    assert [path.name for path in Path().iterdir()] == ["run.json"]


@pytest.mark.parametrize(
    ("options", "count"),
    [
        ("--dtype all --shape 2,9,3 --axis 1 -k 4", 19 * 15),
        ("--dtype i8,bf16 --size 1,40 --distribution all --descending", 19 * 2 * 2 * 9),
        ("--dtype u64 --shape 9,120 --axis 0,all -k 3", 14 * 2 + 5),
        ("--dtype f64 --size 40001 --segment-length 70,1000,1e6 --threads 1,2", (10 * 3 + 9) * 2),
    ],
)
def test_every_call_agrees_with_the_reference(lanesort, options, count):
    cases = run(lanesort, f"--device cpu --op all {options}")["cases"]
    assert [case["verdict"] for case in cases] == ["no target"] * count
    assert list(dict.fromkeys(case["parameters"]["op"] for case in cases)) == CALLS


@pytest.mark.parametrize("where", ["--device cpu --shape 5000", "--device sim --shape 300,40 --axis 0"])
@pytest.mark.parametrize("call", CALLS)
def test_every_call_is_explained(lanesort, call, where):
    text = lanesort.output("explain", "--op", call, "--dtype", "float32", *where.split())
    assert call in text.split()[0]  # Along one of several axes, `take` runs as `take_along_axis`.
    assert f" on {where.split()[1]}" in text


@pytest.mark.parametrize("words", ["-o -", "-o /dev/stdout", "--json", "--json --seed 2"])
def test_json_on_standard_output_is_alone_there(lanesort, words):
    result = lanesort.run("bench", "--device", "cpu", "--size", 9, "--repeats", 1, *words.split())
    (case,) = json.loads(result.stdout)["cases"]
    assert case["name"] in result.stderr.decode()
    assert list(Path().iterdir()) == []


def test_it_runs_on_every_device(lanesort, device):
    (case,) = run(lanesort, f"--device {device} --op sort_by_key --dtype u32 --size 500")["cases"]
    assert case["verdict"] == "no target"


def test_the_default_suite(lanesort):
    suite = names(lanesort, "--device sim")
    wanted = [
        f"sort/{dtype}/uniform/2^{power}" for dtype in ["float32", "int32", "int64"] for power in range(18, 27, 2)
    ]
    wanted += [f"sort_by_key/uint32/uniform/2^{power}" for power in range(10, 19)]
    shapes = ["100x100", "1024x1024", "8192x128", "128x8192"]
    wanted += [f"sort/float32/uniform/{shape}{axis}" for axis in ["", "/axis-0"] for shape in shapes]
    assert suite == [f"sim:nvidia/{name}" for name in wanted]


def test_a_case_has_one_name_however_it_is_spelt(lanesort):
    listed = names(lanesort, "--device cpu --dtype f32,float32 --size 1e3,1000,10^3,2^10..2^11,1024 --threads 1")
    assert listed == [f"cpu/sort/float32/uniform/{size}/threads-1" for size in ["1000", "2^10", "2^11"]]
    listed = names(lanesort, "--device sim --op top-k,scan --shape 4,5 4x5 --axis 0,-2 --algorithm radix")
    assert listed == [
        "sim:nvidia/top_k/float32/uniform/4x5/axis-0/k-4/radix",
        "sim:nvidia/scan/float32/uniform/4x5/axis-0",
    ]


def test_a_case_that_does_not_fit_is_skipped_with_the_reason(lanesort):
    cases = run(lanesort, "--device cpu,sim --size 2^50,10")["cases"]
    assert [case["verdict"] for case in cases] == ["skipped", "skipped", "no target", "no target"]
    assert "the host has" in cases[0]["note"]
    assert "4 PiB of memory, and sim:nvidia has" in cases[1]["note"]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        *((f"--size {size}", f"'{size}'") for size in ["0", "1.5", "ten", "2^64", "2^", "nan", "inf", "1e400", "9..3"]),
        ("--size=-2^2", "'-2^2'"),
        ("--shape 1,1,1,1,1,1,1,1,1", "more than 8 dimensions"),
        ("--shape 2^40,2^40", "more than 2^53 elements"),
        ("--shape 4,4 --axis 2", "axis 2 is out of range"),
        ("--dtype f31", "float32"),
        ("--op shuffle", "'shuffle'"),
        ("--distribution random", "organ-pipe"),
        ("--op scan --algorithm radix", "--algorithm"),
        ("--op scan --descending", "no direction"),
        ("--shape 4,4 --segment-length 2", "1-D"),
        ("-k 5", "top_k"),
        ("--device sim --threads 2", "--device cpu"),
        ("--threads=-1", "'-1'"),
        ("--repeats 0", "--repeats"),
        ("--seconds nan", "--seconds"),
        ("--op all --dtype all --distribution all --size 1..2^53 3..2^53", "100,000 cases"),
        ("--compare a.json", "--compare"),
        ("--compare a.json b.json --size 5", "--size"),
    ],
)
def test_wrong_usage_is_named(lanesort, options, cause):
    assert cause in lanesort.refusal("bench", *options.split(), status=2)


def test_an_output_that_cannot_be_written_is_refused_first(lanesort):
    result = lanesort.run("bench", "-o", "absent/run.json")
    assert (result.returncode, result.stdout) == (1, b"")
    assert b"absent/run.json" in result.stderr


def made_up(cases, unit="s a call", cpu="one"):
    def entry(name, samples):
        if isinstance(samples, str):
            return {"name": name, "verdict": samples, "note": "the reason", "unit": unit, "contestants": []}
        return {"name": name, "verdict": "no target", "unit": unit, "contestants": [{"name": "x", "samples": samples}]}

    cases = [entry(*case) for case in cases.items()]
    return {"format": "lanesort-bench", "format_version": 1, "hardware": {"cpu": cpu}, "cases": cases}


def compare(lanesort, old, new, *options):
    for path, content in [("old.json", old), ("new.json", new)]:
        Path(path).write_bytes(content if isinstance(content, bytes) else json.dumps(content).encode())
    result = lanesort.run("bench", "--compare", "old.json", "new.json", *options)
    return result.returncode, result.stdout.decode(), result.stderr.decode(errors="replace")


STEADY = [0.99, 1, 1.01]


@pytest.mark.parametrize(
    ("unit", "old", "new", "ending"),
    [
        ("s a call", [0.96, 1, 1.04], [2, 2, 2], "2.00 s ± 0% 1.00 s ± 2% 2.00 REGRESSION"),
        ("s a call", STEADY, [0.5, 0.5, 0.5], "0.50 improved"),
        ("s a call", STEADY, [1.09, 1.09, 1.09], "1.09"),
        ("s a call", [0.6, 1, 1.4], [0.9, 1.4, 1.9], "1.40"),
        ("s a call", STEADY, [1, 1, 1, 1, 50], "1.00"),
        ("s a call", [1], [1.4], "1.40"),
        ("s a call", [1], [2], "2.00 REGRESSION"),
        ("µs a launch", [6], [7], "1.17 (µs a launch)"),
        ("launches", [6], [7], "1.17 REGRESSION (launches)"),
        ("bytes", [0], [0], "1.00 (bytes)"),
        ("bytes", [0], [4], "inf REGRESSION (bytes)"),
        ("s a call", STEADY, "FAILED", "REGRESSION: the reason"),
        ("s a call", STEADY, "skipped", "not compared: the reason"),
    ],
)
def test_only_changes_beyond_the_noise_are_marked(lanesort, unit, old, new, ending):
    status, table, _ = compare(lanesort, made_up({"a": old, "b": [1]}, unit), made_up({"a": new, "b": [1]}, unit))
    assert " ".join(table.splitlines()[1].split()).endswith(ending)
    assert status == ("REGRESSION" in ending)


def test_the_tolerance(lanesort):
    runs = made_up({"a": STEADY}), made_up({"a": [1.07] * 3})
    assert [compare(lanesort, *runs, "--tolerance", percent)[0] for percent in [5, 8]] == [1, 0]


def test_lone_cases_and_other_hardware_are_told(lanesort):
    old, new = made_up({"a": STEADY, "gone": STEADY}), made_up({"new {}\x1b": STEADY, "a": STEADY}, cpu="two")
    status, table, _ = compare(lanesort, old, new)
    assert status == 0
    assert "Only in old.json:\n  gone\n" in table
    assert "Only in new.json:\n  new {}?\n" in table
    assert "cpu was 'one' and is 'two'" in table
    assert "hardware" not in compare(lanesort, old, old)[1]


GOOD = made_up({"a": STEADY})


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "new.json is empty"),
        (json.dumps(GOOD).encode()[:-9], "new.json is damaged"),
        (b"\x93NUMPY", "new.json is damaged, or is not JSON"),
        (b"[" * 10**5, "nested"),
        ([1, 2], "new.json is not a file of benchmark results"),
        ({"format_version": 1, "cases": []}, "new.json is not a file of benchmark results"),
        (GOOD | {"format_version": 2, "cases": "anything"}, "new.json has format version 2, which is newer"),
        (GOOD | {"format_version": "1"}, "'format_version' is not a whole number"),
        (GOOD | {"cases": [3]}, "in case 1, 'name' is missing"),
        (GOOD | {"cases": GOOD["cases"] * 2}, "an earlier case"),
        (made_up({"a": []}), "in case 'a', 'samples' is empty"),
        (made_up({"a": [1, "2"]}), "in case 'a', a sample is not a number"),
        (made_up({"a": [-1]}), "in case 'a', a sample is not a number of 0 or more"),
        (made_up({"\x1b[2J\0\n": []}), "in case '?[2J??', 'samples' is empty"),
        (made_up({'\x9b2J\u202e\u2028é日"\\': []}), "in case '?2J??é日\"\\', 'samples' is empty"),
        (b'{"a\x9b', "last read: '\"a?'"),
        (made_up({"b": STEADY}), "no case in common: old.json starts with 'a', and new.json starts with 'b'"),
        (made_up({}), "new.json has no cases"),
        (made_up({"a": "skipped"}), "no case was measured in both"),
        (made_up({"a": STEADY}, "launches"), "no case was measured in both"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_file_that_cannot_be_compared_is_refused_with_the_cause(lanesort, content, cause):
    status, _, message = compare(lanesort, GOOD, content)
    assert status == 1
    assert cause in message


@pytest.mark.parametrize(("path", "cause"), [("absent.json", "No such file"), (".", "Is a directory")])
def test_a_file_that_cannot_be_read_is_named(lanesort, path, cause):
    assert f"cannot read {path}: {cause}" in lanesort.refusal("bench", "--compare", path, path)


@pytest.mark.parametrize("sample", sorted(SAMPLES.iterdir()), ids=lambda path: path.name)
def test_stored_files_open_also_with_a_bom_crlf_or_new_fields(lanesort, sample):
    text = sample.read_bytes()
    status, table, _ = expected = compare(lanesort, text, text)
    assert status == 0
    assert all(case["name"] in table for case in json.loads(text)["cases"])
    assert compare(lanesort, text, b"\xef\xbb\xbf" + text.replace(b"\n", b"\r\n")) == expected
    assert compare(lanesort, text, text.replace(b'"name":', b'"later": [{}], "name":')) == expected
