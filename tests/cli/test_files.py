"""What does not depend on the device: reading, writing, usage and errors."""

import json
import os
import resource
import stat
import struct
import tempfile
from pathlib import Path

import numpy as np
import pytest
from conftest import posix

DTYPES = ["?", "i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "f2", "f4", "f8"]
SORT = ("sort", "in.npy", "-o", "out.npy", "--device", "cpu")


def sample(dtype, *shape):
    """Small whole numbers, so that every sum is exact."""
    values = np.random.default_rng(1).integers(-9, 10, shape)
    return (values > 0 if dtype == "?" else values).astype(dtype)


def write_with_header(text, data=b""):
    Path("in.npy").write_bytes(b"\x93NUMPY\x01\x00" + struct.pack("<H", len(text)) + text.encode() + data)


@pytest.mark.parametrize("dtype", DTYPES)
def test_every_dtype_gives_numpys_result(lanesort, assert_same_bits, dtype):
    keys = sample(dtype, 300)
    assert_same_bits(lanesort.apply("sort", keys), np.sort(keys))
    assert_same_bits(lanesort.apply("argsort", keys), np.argsort(keys, kind="stable"))
    assert_same_bits(lanesort.apply("scan", keys), np.cumsum(keys))


@pytest.mark.parametrize("dtype", [">i2", ">u4", ">f2", ">f8"])
def test_big_endian(lanesort, assert_same_bits, dtype):
    keys = sample(dtype, 300)
    assert_same_bits(lanesort.apply("sort", keys), np.sort(keys))


@pytest.mark.parametrize("version", [(1, 0), (2, 0), (3, 0)])
def test_header_versions(lanesort, version):
    with Path("in.npy").open("wb") as file:
        np.lib.format.write_array(file, np.array([3, 1, 2]), version)
    assert lanesort.apply("sort", "in.npy").tolist() == [1, 2, 3]


def test_header_of_another_writer(lanesort):
    write_with_header('{"shape":(3L,),"fortran_order":False,"descr":"u1"}', bytes([3, 1, 2]))
    assert lanesort.apply("sort", "in.npy").tolist() == [1, 2, 3]


@pytest.mark.parametrize("order", ["C", "F"])
@pytest.mark.parametrize("shape", [(5, 4, 7), (3, 2, 1, 2, 4, 2, 2, 1, 2, 2, 3)])
@pytest.mark.parametrize("axis", [0, 1, -1, -3, None])
def test_axes_in_either_memory_order(lanesort, assert_same_bits, order, shape, axis):
    keys = np.asarray(sample("i4", *shape), order=order)
    option = ("--axis", "all" if axis is None else axis)
    assert_same_bits(lanesort.apply("sort", keys, *option), np.sort(keys, axis))
    assert_same_bits(lanesort.apply("argsort", keys, *option), np.argsort(keys, axis, kind="stable"))
    assert_same_bits(lanesort.apply("scan", keys, *option), np.cumsum(keys, axis))


def test_the_last_axis_is_the_default(lanesort):
    assert lanesort.apply("sort", np.array([[4, 3], [2, 1]])).tolist() == [[3, 4], [1, 2]]


def test_a_0d_array_has_no_axis_but_can_be_flattened(lanesort):
    assert lanesort.apply("sort", np.array(7), "--axis", "all").tolist() == [7]
    assert "axis -1" in lanesort.refusal(*SORT)


@pytest.mark.parametrize("rank", [2, 9])
def test_axis_out_of_range(lanesort, rank):
    np.save("in.npy", np.zeros((2,) * rank))
    for axis in [rank, -rank - 1]:
        assert f"axis {axis}" in lanesort.refusal(*SORT, "--axis", axis)


def test_a_file_cut_anywhere_is_truncated(lanesort):
    np.save("in.npy", sample("f4", 10))
    whole = Path("in.npy").read_bytes()
    for length in [3, 6, 7, 9, 10, 60, 128, len(whole) - 1]:
        Path("in.npy").write_bytes(whole[:length])
        assert "in.npy: the file is truncated" in lanesort.refusal(*SORT)
    assert "needs 40 bytes, and has 39" in lanesort.refusal("sort", "-", "-o", "out.npy", input=whole[:-1])


@pytest.mark.parametrize(
    ("contents", "cause"),
    [
        (b"", "empty"),
        (b"3,1,2\n4,5,6\n", "not a .npy file"),
        (b"\xff\xfe\x00\x01binary", "not a .npy file"),
        (b"\x93NUMPY\x04\x00\x00\x00", "version 4.0"),
        (b"\x93NUMPY\x02\x00\xff\xff\xff\xff", "header claims 4294967295 bytes"),
    ],
)
def test_other_formats(lanesort, contents, cause):
    Path("in.npy").write_bytes(contents)
    assert cause in lanesort.refusal(*SORT)


@pytest.mark.parametrize(
    ("dtype", "cause"),
    [
        ("c8", "complex"),
        ("U3", "string"),
        ("O", "object"),
        ("V2", "void"),
        ("i4,f4", "structured"),
    ],
)
def test_other_dtypes(lanesort, dtype, cause):
    np.save("in.npy", np.zeros(3, dtype))
    assert f"unsupported dtype: {cause}" in lanesort.refusal(*SORT)


@pytest.mark.parametrize(
    ("shape", "cause"),
    [
        (f"({2**50},)", f"needs {2**52} bytes, and has 8"),
        (f"({2**32}, {2**32})", "too large"),
        (f"(0, {2**62}, {2**62})", "too large"),
        (f"({2**64},)", "a size from 0 to 2^63 - 1"),
        ("(-2,)", "a size from 0 to 2^63 - 1"),
        ("(" + "1," * 65 + ")", "65 dimensions"),
    ],
)
def test_impossible_shapes(lanesort, shape, cause):
    write_with_header(f"{{'descr': '<f4', 'fortran_order': False, 'shape': {shape}}}", bytes(8))
    assert cause in lanesort.refusal(*SORT)


@pytest.mark.parametrize(
    "text", ["", "{", "{'descr", "{'descr': '<f4'}", "{'colour': 1}", "{'fortran_order': 0}", "{'shape': (1 2)}"]
)
def test_malformed_headers(lanesort, text):
    write_with_header(text)
    assert "malformed .npy header" in lanesort.refusal(*SORT)


def test_paths_that_cannot_be_used(lanesort):
    assert "cannot read in.npy: No such file" in lanesort.refusal(*SORT)
    np.save("in.npy", np.arange(3))
    Path("folder").mkdir()
    assert "cannot read folder: Is a directory" in lanesort.refusal("sort", "folder", "-o", "out.npy")
    assert "cannot write folder: Is a directory" in lanesort.refusal("sort", "in.npy", "-o", "folder")
    assert "cannot write absent/out.npy: No such file" in lanesort.refusal("sort", "in.npy", "-o", "absent/out.npy")


@pytest.mark.posix
def test_links_and_descriptors_that_cannot_be_written(lanesort):
    np.save("in.npy", np.arange(3))
    Path("loop").symlink_to("loop")
    assert "cannot write loop: Too many levels" in lanesort.refusal("sort", "in.npy", "-o", "loop")
    with Path("in.npy").open("rb") as source:
        for path in ["/dev/stdin", "/dev/fd/99"]:
            assert f"cannot write {path}: Bad file" in lanesort.refusal("sort", "in.npy", "-o", path, stdin=source)


@pytest.mark.posix
def test_a_failed_write_leaves_the_old_output(lanesort):
    np.save("in.npy", np.arange(10_000))
    message = lanesort.refusal(*SORT, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096)))
    assert "cannot write out.npy: File too large" in message


@pytest.mark.posix
def test_the_output_may_be_the_input_and_keeps_its_link_and_mode(lanesort):
    np.save("real.npy", np.array([3, 1, 2]))
    Path("real.npy").chmod(0o600)
    Path("out.npy").symlink_to("real.npy")
    assert lanesort.apply("sort", "out.npy").tolist() == [1, 2, 3]
    assert Path("out.npy").is_symlink()
    assert stat.S_IMODE(Path("real.npy").stat().st_mode) == 0o600
    assert sorted(path.name for path in Path().iterdir()) == ["out.npy", "real.npy"]


@pytest.mark.posix
def test_pipes_are_read_and_written_with_numpys_own_bytes(lanesort):
    np.save("in.npy", np.array([3, 1, 2]))
    np.save("sorted.npy", np.array([1, 2, 3]))
    os.mkfifo("pipe")
    reader = os.open("pipe", os.O_RDONLY | os.O_NONBLOCK)
    result = lanesort.run("sort", "/dev/stdin", "-o", "pipe", "--device", "cpu", input=Path("in.npy").read_bytes())
    assert result.returncode == 0
    assert os.read(reader, 4096) == Path("sorted.npy").read_bytes()
    os.close(reader)


@pytest.mark.parametrize("name", ["-", *posix("/dev/stdout", "/dev/fd/1")])
@pytest.mark.parametrize("options", [[], ["--memory", "64KiB"]])
def test_a_file_that_is_standard_output_is_written_and_not_replaced(lanesort, assert_same_bits, name, options):
    keys = np.random.default_rng(1).random((200, 100))
    np.save("in.npy", keys)
    with Path("log").open("a+b", buffering=0) as log, tempfile.TemporaryFile(buffering=0) as unnamed:
        for file in [log, unnamed]:
            file.write(b"earlier")
            words = ["sort", "-", "-o", name, "--device", "cpu", "--axis", 0, *options]
            assert lanesort.run(*words, input=Path("in.npy").read_bytes(), stdout=file).returncode == 0
            file.seek(0)
            assert file.read(7) == b"earlier"
            assert_same_bits(np.load(file), np.sort(keys, 0))
    assert sorted(path.name for path in Path().iterdir()) == ["in.npy", "log"]


@pytest.mark.parametrize("name", ["-", *posix("/dev/stdin")])
@pytest.mark.parametrize("options", [[], ["--memory", "64KiB"]])
def test_a_file_that_is_standard_input_is_read_from_where_it_stands(lanesort, assert_same_bits, name, options):
    arrays = np.random.default_rng(1).random((2, 20_000))
    with Path("both").open("w+b", buffering=0) as file:
        for keys in arrays:
            np.save(file, keys)
        file.seek(0)
        for keys in arrays:
            assert lanesort.run("sort", name, *SORT[2:], *options, stdin=file).returncode == 0
            assert_same_bits(np.load("out.npy"), np.sort(keys))


@pytest.mark.parametrize("closed", [[2], [1, 2], [0, 2], [0, 1, 2]])
@pytest.mark.posix
def test_closed_descriptors_bring_no_text_into_the_data(lanesort, assert_same_bits, closed):
    keys = np.random.default_rng(1).random(50_000)
    np.save("in.npy", keys)
    source = "in.npy" if 0 in closed else "-"
    settings = {"input": Path("in.npy").read_bytes(), "preexec_fn": lambda: [os.close(each) for each in closed]}
    assert lanesort.run("sort", source, *SORT[2:], "--memory", "64KiB", **settings).returncode == 0
    assert_same_bits(np.load("out.npy"), np.sort(keys))


@pytest.mark.posix
def test_closed_input_and_output_are_errors(lanesort):
    np.save("in.npy", np.arange(3))
    assert "cannot read -" in lanesort.refusal("sort", "-", *SORT[2:], preexec_fn=lambda: os.close(0))
    assert "cannot write -" in lanesort.refusal("sort", "in.npy", "-o", "-", preexec_fn=lambda: os.close(1))


def test_stats_do_not_share_standard_output_with_the_array(lanesort):
    np.save("in.npy", np.arange(3))
    assert "--stats" in lanesort.refusal("sort", "in.npy", "-o", "-", "--stats", status=2)


@pytest.mark.parametrize(
    ("offsets", "cause"),
    [
        (np.array([0, 4, 2, 6]), "offsets[2] = 2 comes after 4"),
        (np.array([0, 7], "i4"), "offsets[1] = 7 is out of range for 6"),
        (np.array([-1, 3]), "offsets[0] = -1 is out of range"),
        (np.array([0, 2**64 - 1], "u8"), f"offsets[1] = {2**64 - 1} is out of range"),
        (np.array([0.0, 6.0]), "not float64"),
        (np.array([[0, 6]]), "(1, 2)"),
        (np.array([], "i8"), "not empty"),
    ],
)
@pytest.mark.parametrize("where", ["cpu", "sim"])
def test_bad_segments(lanesort, offsets, cause, where):
    np.save("in.npy", np.arange(6))
    np.save("offsets.npy", offsets)
    assert cause in lanesort.refusal("sort", "in.npy", "-o", "out.npy", "--segments", "offsets.npy", "--device", where)


def test_segments_need_a_1d_array(lanesort):
    np.save("in.npy", np.zeros((2, 3)))
    np.save("offsets.npy", np.array([0, 3]))
    assert "1-D" in lanesort.refusal(*SORT, "--segments", "offsets.npy")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ((), "Usage"),
        (("srot", "in.npy"), 'unknown subcommand "srot"'),
        (("sort", "in.npy"), "--output"),
        ((*SORT, "--fast"), "--fast"),
        ((*SORT, "--axis", "first"), "first"),
        ((*SORT, "--axis", "99999999999"), "99999999999"),
        ((*SORT, "--algorithm", "bubble"), "bubble"),
        (("scan", *SORT[1:], "--descending"), "--descending"),
        (("scan", *SORT[1:], "--algorithm", "radix"), "--algorithm"),
        (("explain", "--dtype", "complex64", "--shape", "4"), "complex64"),
        (("explain", "--dtype", "int8", "--shape", "4x4"), "4x4"),
        (("explain", "--dtype", "int8", "--shape", "4,-1"), "4,-1"),
        (("explain", "--dtype", "int8", "--shape", "4", "--emit", "cuda"), "--output"),
    ],
)
def test_wrong_usage(lanesort, arguments, cause):
    np.save("in.npy", np.arange(3))
    assert cause in lanesort.refusal(*arguments, status=2)


def test_help_and_version(lanesort):
    assert "argsort" in lanesort.output("--help")
    assert "--segments" in lanesort.output("sort", "--help")
    assert lanesort.output("--version").startswith("lanesort 0.")


@pytest.mark.parametrize("name", ["abacus", "cuda:99", "sim:abacus"])
def test_absent_devices(lanesort, name):
    np.save("in.npy", np.arange(3))
    assert name.removesuffix(":99") in lanesort.refusal("sort", "in.npy", "-o", "out.npy", "--device", name)


def test_the_variable_names_the_device_for_any_size(lanesort, monkeypatch):
    np.save("in.npy", np.arange(3))
    monkeypatch.setenv("LANESORT_DEVICE", "sim:intel")
    assert json.loads(lanesort.output("sort", "in.npy", "-o", "out.npy", "--stats"))["device"] == "sim:intel"


def test_explain_needs_no_memory(lanesort):
    text = lanesort.output("explain", "--dtype", "uint64", "--shape", 2**36, "--op", "argsort", "--device", "cpu")
    assert "argsort on cpu" in text


@pytest.mark.parametrize(
    ("language", "marker"), [("cuda", "__global__"), ("hip", "__global__"), ("opencl", "kernel"), ("glsl", "void main")]
)
def test_emit_writes_each_kernel(lanesort, language, marker):
    text = lanesort.output("explain", "--dtype", "float32", "--shape", 2**22, "--emit", language, "-o", "new/folder")
    sources = list(Path("new/folder").glob("[0-9]*"))
    assert len(sources) > 1
    for source in sources:
        assert f"wrote {source}" in text
        assert marker in source.read_text()
        assert f"lanesort_{source.stem[3:]}" in source.read_text()


def test_the_cpu_has_nothing_to_emit(lanesort):
    arguments = ("explain", "--dtype", "int8", "--shape", 9, "--device", "cpu", "--emit", "cuda", "-o", "folder")
    assert "no kernels" in lanesort.refusal(*arguments)


def test_offsets_from_a_pipe(lanesort):
    np.save("in.npy", np.array([9, 3, 1, 8, 5, 4]))
    np.save("offsets.npy", np.array([1, 3, 6]))
    result = lanesort.run(*SORT, "--segments", "-", input=Path("offsets.npy").read_bytes())
    assert result.returncode == 0, result.stderr
    assert np.load("out.npy").tolist() == [9, 1, 3, 4, 5, 8]


@pytest.mark.parametrize("options", [(), ("--memory", "64KiB")])
def test_names_outside_ascii(lanesort, assert_same_bits, options):
    folder = Path("données 数据 🎲")
    folder.mkdir()
    x = np.random.default_rng(1).random(20_000)
    np.savez(folder / "ключи.npz", **{"é": x})
    np.save(folder / "τέλη.npy", [0, len(x)])
    arguments = (folder / "ключи.npz:é", "-o", folder / "結果.npy", "--segments", folder / "τέλη.npy")
    lanesort.output("sort", *arguments, "--device", "cpu", *options)
    assert_same_bits(np.load(folder / "結果.npy"), np.sort(x))
    assert {path.name for path in folder.iterdir()} == {"ключи.npz", "τέλη.npy", "結果.npy"}
    assert "なし.npy" in lanesort.refusal("sort", folder / "なし.npy", "-o", "out.npy")
