"""--memory: a file that does not fit gives the same bytes, within the limit, and a failure loses nothing."""

import json
import os
import resource
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from conftest import COMMAND

DTYPES = ["?", "i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "f2", "f4", "f8"]
OPERATIONS = ["sort", "argsort", "scan"]
SMALL = ("--memory", "64KiB")
SORT = ("sort", "in.npy", "-o", "out.npy", "--device", "cpu")


def keys(dtype, *shape):
    """Many ties, some of which show: zeros of both signs, NaNs with payloads, and bools other than 0 and 1."""
    random = np.random.default_rng(1)
    dtype = np.dtype(dtype)
    x = random.integers(0, 256, (*shape, dtype.itemsize), "u1").view(dtype)[..., 0]
    if dtype.kind == "b":
        return (x.view("u1") % 3).view("?")
    common = np.array([0.0, -0.0, np.nan, -np.nan, np.inf, 1] if dtype.kind == "f" else [0, 1, 127]).astype(dtype)
    return np.where(random.random(shape) < 0.3, random.choice(common, shape), x).astype(dtype)


def terms(dtype, *shape):
    """Floats whose sums stay finite, and round differently in any other order."""
    if np.dtype(dtype).kind != "f":
        return keys(dtype, *shape)
    return np.random.default_rng(1).normal(size=shape).astype(dtype)


def data_for(operation, dtype, *shape):
    return (terms if operation == "scan" else keys)(dtype, *shape)


def assert_same_file(lanesort, operation, x, *options, device="cpu", memory="64KiB"):
    """Returns what the run by way of the disk printed."""
    np.save("in.npy", x)
    lanesort.output(operation, "in.npy", "-o", "expected.npy", "--device", "cpu", *options)
    result = lanesort.run(operation, "in.npy", "-o", "out.npy", "--device", device, "--memory", memory, *options)
    assert result.returncode == 0, result.stderr.decode()
    assert b"100%" in result.stderr, "it fitted in memory"
    np.testing.assert_array_equal(np.fromfile("out.npy", "u1"), np.fromfile("expected.npy", "u1"))
    assert {path.name for path in Path().iterdir()} <= {"in.npy", "offsets.npy", "expected.npy", "out.npy"}
    return result


@pytest.mark.parametrize("dtype", [*DTYPES, ">i2", ">f8"])
def test_every_dtype_in_several_passes(lanesort, dtype):
    size = 300_001 // np.dtype(dtype).itemsize
    for operation in OPERATIONS:
        assert_same_file(lanesort, operation, data_for(operation, dtype, size))
    for operation in ["sort", "argsort"]:
        assert_same_file(lanesort, operation, keys(dtype, size), "--descending")


def test_the_result_is_numpys(lanesort, assert_same_bits):
    x = keys("f4", 3, 50_000)
    assert_same_bits(lanesort.apply("sort", x, *SMALL), np.sort(x, kind="stable"))
    assert_same_bits(lanesort.apply("argsort", x, *SMALL, "--axis", 0), np.argsort(x, 0, kind="stable"))


@pytest.mark.parametrize("dtype", ["i1", "u1", ">i2", "u2"])
def test_narrow_integers_are_counted_and_need_no_runs(lanesort, dtype):
    x = keys(dtype, 2, 1_200_001)
    for options in [(), ("--descending",)]:
        result = assert_same_file(lanesort, "sort", x, *options, memory="1MiB")
        assert b"runs" not in result.stderr


@pytest.mark.parametrize("pattern", ["rising", "falling", "equal"])
def test_runs_that_do_not_interleave_merged_many_at_once(lanesort, pattern):
    x = np.arange(600_000, dtype="i4") // 7 * {"rising": 1, "falling": -1, "equal": 0}[pattern]
    assert_same_file(lanesort, "argsort", x, memory="500KB")


@pytest.mark.parametrize("order", ["C", "F"])
@pytest.mark.parametrize(
    "shape", [(3, 20_001), (20_001, 3), (251, 1, 263), (4001, 5, 3), (9, 9000), (3, 2, 5, 2, 3, 2, 2, 7, 2, 3, 2)]
)
def test_every_axis(lanesort, order, shape):
    for axis in [0, 1, "all"] + [-1] * (len(shape) > 2):
        for operation in OPERATIONS:
            x = np.asarray(data_for(operation, "f4", *shape), order=order)
            assert_same_file(lanesort, operation, x, "--axis", axis)


@pytest.mark.parametrize(("shape", "axis"), [((61, 1009), 0), ((3, 50, 1, 701), 1), ((211, 13, 2, 17), 1)])
@pytest.mark.parametrize("dtype", [">i2", "f8"])
def test_panels_of_columns_take_one_pass(lanesort, dtype, shape, axis):
    for operation in OPERATIONS if dtype == ">i2" else ["sort", "argsort"]:
        result = assert_same_file(lanesort, operation, keys(dtype, *shape), "--axis", axis)
        assert b"transposing" not in result.stderr


@pytest.mark.parametrize("dtype", ["f2", "f4", "f8"])
def test_sums_in_which_different_nans_meet(lanesort, dtype):
    for axis in [0, 1]:
        assert_same_file(lanesort, "scan", keys(dtype, 1001, 37), "--axis", axis)
    late = terms(dtype, 600_000)  # Long enough for threads to share, if it is all in memory.
    late[300_000:] = keys(dtype, 300_000)
    assert_same_file(lanesort, "scan", late, memory="1MiB")


@pytest.mark.parametrize(
    "offsets",
    [
        np.cumsum([20_000, 3, 0, 0, 30_000, 1, 9000, *[7] * 3000, 0]).astype(">i4"),
        np.sort(np.random.default_rng(1).integers(0, 100_001, 150_000)),
        np.array([0, 100_000], "u8"),
        np.array([50_000], "u4"),
    ],
    ids=["gaps and long ones", "more than the keys", "one", "none"],
)
def test_segments(lanesort, offsets):
    np.save("offsets.npy", offsets)
    for operation, dtype in [("sort", "f4"), ("argsort", "u1"), ("scan", "i2"), ("scan", "f2"), ("scan", "f8")]:
        assert_same_file(lanesort, operation, data_for(operation, dtype, 100_000), "--segments", "offsets.npy")


def test_bad_segments_are_refused_before_the_work(lanesort):
    np.save("in.npy", keys("i4", 50_000))
    np.save("offsets.npy", [*range(8192), 5])
    message = lanesort.refusal(*SORT, *SMALL, "--segments", "offsets.npy")
    assert "offsets[8192] = 5 comes after 8191" in message
    assert "%" not in message


def test_panels_that_are_evened_out_may_be_narrow(lanesort):
    result = assert_same_file(lanesort, "sort", keys("i4", 1600, 150), "--axis", 0, memory="700KiB")
    assert b"transposing" not in result.stderr


def test_panels_on_another_device(lanesort):
    result = assert_same_file(lanesort, "argsort", keys("i4", 41, 203), "--axis", 0, device="sim:nvidia")
    assert b"transposing" not in result.stderr


@pytest.mark.parametrize("operation", OPERATIONS)
def test_another_device_and_its_stats(lanesort, operation):
    result = assert_same_file(lanesort, operation, keys("i4", 9000), "--stats", device="sim:nvidia")
    stats = json.loads(result.stdout)
    assert stats["device"] == "sim:nvidia"
    assert stats["launches"] >= stats["pieces"] > 1
    assert stats["global_bytes"] >= 2 * 4 * 9000


@pytest.mark.parametrize("dtype", ["f2", "f4"])
def test_a_float_scan_on_a_gpu_keeps_its_bits(lanesort, dtype):
    assert_same_file(lanesort, "scan", terms(dtype, 20_000), device="sim")


@pytest.mark.parametrize("shape", [(0, 2**40), (1000,)])
def test_what_fits_is_done_in_memory(lanesort, assert_same_bits, shape):
    x = np.ones(shape, "i4")
    np.save("in.npy", x)
    result = lanesort.run(*SORT, *SMALL, "--stats")
    assert (result.stderr, "pieces" in json.loads(result.stdout)) == (b"", False)
    assert_same_bits(np.load("out.npy"), x)


@pytest.mark.parametrize("axis", [0, 1])
def test_pipes_and_an_output_that_is_the_input(lanesort, assert_same_bits, axis):
    x = keys("i4", 300, 301)
    np.save("out.npy", x)
    options = ("--device", "cpu", "--axis", axis, *SMALL)
    piped = lanesort.run("sort", "-", "-o", "-", *options, input=Path("out.npy").read_bytes())
    assert_same_bits(lanesort.apply("sort", "out.npy", *options[2:]), np.sort(x, axis))
    assert piped.stdout == Path("out.npy").read_bytes()


def test_a_truncated_or_boastful_input(lanesort):
    with Path("in.npy").open("wb") as file:
        np.lib.format.write_array_header_2_0(file, {"descr": "<f4", "fortran_order": False, "shape": (2**50,)})
        file.write(bytes(100_000))
    cause = f"needs {2**52} bytes, and has 100000"
    assert cause in lanesort.refusal(*SORT, *SMALL)
    assert cause in lanesort.refusal("sort", "-", *SORT[2:], *SMALL, input=Path("in.npy").read_bytes())


@pytest.mark.parametrize(("limit", "victim"), [(200_000, "a temporary file in"), (400_000, "out.npy")])
@pytest.mark.posix
def test_a_full_disk_loses_nothing(lanesort, limit, victim):
    np.save("in.npy", keys("i4", 100_000))
    message = lanesort.refusal(
        *SORT, *SMALL, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit))
    )
    assert f"cannot write {victim}" in message
    assert "File too large" in message


def count_nameless_files(pid):
    try:
        return sum(path.readlink().name.endswith("(deleted)") for path in Path(f"/proc/{pid}/fd").glob("[3-9]"))
    except FileNotFoundError:  # One was closed meanwhile.
        return 0


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux has files that are born without a name")
@pytest.mark.posix
def test_a_kill_leaves_no_trace(lanesort):
    np.save("in.npy", keys("i4", 1_000_000))
    Path("out.npy").write_bytes(b"precious")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    # Nobody reads this full pipe, so the command stops at its first line of progress, with its files open.
    reader, writer = os.pipe2(os.O_NONBLOCK)
    os.write(writer, bytes(1 << 20))
    os.set_blocking(writer, True)
    with subprocess.Popen([COMMAND, *SORT, *SMALL], stderr=writer) as process:
        try:
            while process.poll() is None and count_nameless_files(process.pid) < 2:
                pass
        finally:
            process.kill()
    os.close(reader)
    os.close(writer)
    assert process.returncode == -9
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


@pytest.mark.parametrize("size", ["lots", "", "-1", "0", "65535", "1.5.2G", "3 parsecs", "99999999999EiB", "9" * 30])
def test_sizes_that_are_refused(lanesort, size):
    np.save("in.npy", np.arange(3))
    assert "from 64KiB to 1EiB" in lanesort.refusal(*SORT, f"--memory={size}" if size else "--memory= ", status=2)


@pytest.mark.parametrize(
    ("size", "fits"),
    [("1MiB", True), ("1MB", False), ("1M", False), ("1000000", False), ("2GiB", True), ("01048576", True)],
)
def test_units(lanesort, size, fits):
    np.save("in.npy", np.zeros(1 << 20, "u1"))
    assert ("pieces" not in json.loads(lanesort.output(*SORT, "--memory", size, "--stats"))) == fits


@pytest.mark.skipif(sys.platform != "linux" or "sanitize" in COMMAND.parent.name, reason="memory is counted otherwise")
@pytest.mark.parametrize(
    ("operation", "options"),
    [("sort", ("--axis", "all")), ("argsort", ("--axis", 0, "--device", "cpu")), ("scan", ("--axis", "all"))],
)
@pytest.mark.posix
def test_peak_memory_on_a_file_of_eight_times_the_limit(lanesort, operation, options):
    np.save("in.npy", np.random.default_rng(1).integers(0, 2**63, (6 << 20, 2)))
    # A child's peak starts at its parent's, so a small one stands between.
    measure = "import resource as r, subprocess as s, sys; s.check_call(sys.argv[1:]); print(r.getrusage(-1).ru_maxrss)"
    arguments = [COMMAND, operation, "in.npy", "-o", "/dev/null", "--memory", "12MiB", *options]
    peak_kib = int(subprocess.check_output([sys.executable, "-S", "-c", measure, *map(str, arguments)]))
    Path("in.npy").unlink()
    assert peak_kib <= (12 + 64) << 10
