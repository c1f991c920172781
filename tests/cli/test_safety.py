"""What the command does so that its defaults lose nothing, mislead nobody and survive tight limits."""

import io
import json
import os
import resource
import struct
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from conftest import COMMAND, ON_WINDOWS

on_plain_linux = pytest.mark.skipif(
    sys.platform != "linux" or ON_WINDOWS or "sanitize" in COMMAND.parent.name,
    reason="it needs Linux's loader and address space",
)
as_root = pytest.mark.skipif(sys.platform != "linux" or os.geteuid() != 0, reason="only root makes others' files")


def limit_address_space(mebibytes):
    return lambda: resource.setrlimit(resource.RLIMIT_AS, (mebibytes << 20, mebibytes << 20))


def header(dtype, *shape):
    file = io.BytesIO()
    np.lib.format.write_array_header_1_0(file, {"descr": dtype, "fortran_order": False, "shape": shape})
    return file.getvalue()


def saved(*arrays):
    file = io.BytesIO()
    for array in arrays:
        np.save(file, np.asarray(array))
    return file.getvalue()


@on_plain_linux
@pytest.mark.parametrize(
    ("operation", "size", "options", "limit", "looks"),
    [
        ("sort", 2**26 - 1, (), None, False),
        ("sort", 2**26, (), None, True),
        ("argsort", 2**24, (), None, False),
        ("argsort", 2**25, (), None, True),
        ("scan", 2**30, (), None, False),
        ("sort", 2**30, (), limit_address_space(350), False),
        ("sort", 9, ("--device", "auto"), None, True),
    ],
)
def test_drivers_are_loaded_only_where_a_gpu_may_pay(lanesort, operation, size, options, limit, looks):
    # The header alone decides, so the data need not come.
    settings = {"input": header("<f4", size), "env": os.environ | {"LD_DEBUG": "files"}, "preexec_fn": limit}
    report = lanesort.refusal(operation, "-", "-o", "out.npy", *options, **settings)
    assert "the file is truncated" in report
    assert ("libcuda.so" in report) == looks
    assert looks or not any(name in report for name in ["libamdhip", "libOpenCL", "libvulkan"])


@on_plain_linux
def test_a_small_job_under_a_limit_on_address_space(lanesort, assert_same_bits):
    keys = np.random.default_rng(1).random(512)
    np.save("in.npy", keys)
    result = lanesort.run("sort", "in.npy", "-o", "out.npy", "--stats", preexec_fn=limit_address_space(350))
    assert json.loads(result.stdout)["device"] == "cpu"
    assert_same_bits(np.load("out.npy"), np.sort(keys))


@on_plain_linux
def test_a_failed_allocation_suggests_memory(lanesort):
    with Path("in.npy").open("wb") as file:
        file.truncate(file.write(header("<f4", 2**28)) + 2**30)
    for options, advice in [((), "such as --memory"), (("--memory", "900MiB"), "a smaller --memory")]:
        result = lanesort.run("sort", "in.npy", "-o", "out.npy", *options, preexec_fn=limit_address_space(350))
        assert result.returncode == 1
        assert advice in result.stderr.decode()
    assert not Path("out.npy").exists()


def test_a_pipes_shape_is_not_believed_before_its_data_comes(lanesort):
    message = lanesort.refusal(
        "sort", "-", "-o", "out.npy", "--device", "cpu", input=header("<f4", 2**50) + bytes(10**6)
    )
    assert f"needs {2**52} bytes, and has 1000000" in message
    np.save("in.npy", np.arange(3))
    message = lanesort.refusal("sort", "in.npy", "-o", "out.npy", "--segments", "-", input=header("<i8", 2**50))
    assert "the file is truncated" in message


@pytest.mark.parametrize(("dtype", "shape"), [(">i4", (300_001,)), ("u1", (700, 401)), ("f8", (0,))])
def test_a_long_pipe_is_read_whole(lanesort, dtype, shape):
    keys = np.asfortranarray(np.random.default_rng(1).integers(0, 10**6, shape).astype(dtype))
    result = lanesort.run("sort", "-", "-o", "-", input=saved(keys))
    np.testing.assert_array_equal(np.load(io.BytesIO(result.stdout)), np.sort(keys))


@pytest.mark.parametrize("options", [(), ("--memory", "64KiB")])
def test_a_second_array_is_not_lost_by_sorting_in_place(lanesort, options):
    first, second = saved([3, 1, 2]), saved([9, 8])
    Path("two.npy").write_bytes(first + second)
    Path("soft.npy").symlink_to("two.npy")
    os.link("two.npy", "hard.npy")
    for name in ["two.npy", "./two.npy", "soft.npy", "hard.npy"]:
        assert f"{len(second)} bytes besides the array" in lanesort.refusal("sort", "two.npy", "-o", name, *options)
    with Path("two.npy").open("rb", buffering=0) as source:
        source.seek(len(first))
        assert f"{len(first)} bytes besides" in lanesort.refusal("sort", "-", "-o", "two.npy", *options, stdin=source)
    assert lanesort.apply("sort", "two.npy", *options).tolist() == [1, 2, 3]


def test_the_offsets_are_not_overwritten(lanesort):
    np.save("in.npy", np.arange(3))
    np.save("offsets.npy", np.array([0, 3]))
    assert "offsets, which" in lanesort.refusal("sort", "in.npy", "-o", "offsets.npy", "--segments", "offsets.npy")


def test_a_descriptor_on_the_input_may_only_append(lanesort):
    np.save("in.npy", np.array([3, 1, 2]))
    with Path("in.npy").open("r+b") as file:
        assert "it is the input" in lanesort.refusal("argsort", "in.npy", "-o", "-", stdout=file)
    with Path("in.npy").open("ab") as file:
        assert lanesort.run("sort", "in.npy", "-o", "-", stdout=file).returncode == 0
    assert Path("in.npy").read_bytes() == saved([3, 1, 2], [1, 2, 3])


def test_other_hard_links_keep_the_old_contents(lanesort):
    np.save("out.npy", np.array([3, 1, 2]))
    os.link("out.npy", "snapshot.npy")
    assert lanesort.apply("sort", "out.npy").tolist() == [1, 2, 3]
    assert np.load("snapshot.npy").tolist() == [3, 1, 2]


@as_root
@pytest.mark.parametrize("options", [(), ("--memory", "64KiB")])
@pytest.mark.posix
def test_the_owner_and_group_are_kept(lanesort, options):
    np.save("out.npy", np.arange(20_000)[::-1])
    os.chown("out.npy", 1234, 5678)
    Path("out.npy").chmod(0o2750)
    assert lanesort.apply("sort", "out.npy", *options).tolist() == list(range(20_000))
    status = Path("out.npy").stat()
    assert (status.st_uid, status.st_gid, status.st_mode & 0o7777) == (1234, 5678, 0o2750)


@as_root
@pytest.mark.posix
def test_an_owner_that_cannot_be_kept_is_not_replaced(lanesort):
    np.save("theirs.npy", np.array([3, 1, 2]))
    os.chown("theirs.npy", 1234, 5678)
    without_chown = ["setpriv", "--bounding-set=-chown", "--inh-caps=-chown"]
    result = subprocess.run([*without_chown, COMMAND, "sort", "theirs.npy", "-o", "theirs.npy"], capture_output=True)
    if result.stderr.startswith(b"setpriv"):
        pytest.skip(result.stderr.decode())
    assert (result.returncode, b"keep its owner and group" in result.stderr) == (1, True)
    assert np.load("theirs.npy").tolist() == [3, 1, 2]
    assert [path.name for path in Path().iterdir()] == ["theirs.npy"]


@pytest.mark.skipif(sys.platform != "linux", reason="the list is set in Linux's own format")
@pytest.mark.posix
def test_an_access_control_list_is_kept(lanesort):
    np.save("out.npy", np.array([3, 1, 2]))
    # The owner and one named user may write, and the group may not, though the mask gives the mode its group bits.
    entries = [(0x01, 6, -1), (0x02, 6, os.getuid()), (0x04, 0, -1), (0x10, 6, -1), (0x20, 0, -1)]
    access = struct.pack("<I", 2) + b"".join(struct.pack("<HHi", *entry) for entry in entries)
    try:
        os.setxattr("out.npy", "system.posix_acl_access", access)
    except OSError:
        pytest.skip("this file system has no access control lists")
    assert lanesort.apply("sort", "out.npy").tolist() == [1, 2, 3]
    assert os.getxattr("out.npy", "system.posix_acl_access") == access


@pytest.mark.parametrize("name", ["out.csv", "OUT.TXT", "out.npz", "out.npy.gz", "out.7z", "tmp.csv", "o.safetensors"])
def test_a_name_that_promises_another_format_is_refused(lanesort, name):
    np.save("in.npy", np.arange(3))
    assert "only .npy files" in lanesort.refusal("sort", "in.npy", "-o", name, status=2)


@pytest.mark.parametrize("command", ["bench", "tune"])
def test_json_is_not_written_under_another_formats_name(lanesort, command):
    assert "only .json files" in lanesort.refusal(command, "-o", "out.npy", status=2)


@pytest.mark.parametrize(
    "name", ["OUT.NPY", "sorted", ".hidden", "out.npy.tmp", "part.003", "tmp.Xy3kQ9zLpA", "in.dat"]
)
def test_a_name_that_promises_nothing_else_is_written(lanesort, name):
    Path("in.dat").write_bytes(saved([3, 1, 2]))
    lanesort.output("sort", "in.dat", "-o", name)
    assert Path(name).read_bytes() == saved([1, 2, 3])
