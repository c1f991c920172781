"""Arrays inside .npz files, and arrays of times."""

import zipfile
from pathlib import Path

import numpy as np
import pytest

NAT = np.iinfo(np.int64).min


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
@pytest.mark.parametrize("options", [(), ("--memory", "64KiB")])
def test_an_array_in_an_archive(lanesort, assert_same_bits, save, options):
    rng = np.random.default_rng(1)
    x = np.asfortranarray(rng.integers(0, 99, (300, 200)).astype(">i4"))
    save("in.npz", **{"other": np.arange(3), "a: é": x, "flat": x.ravel(), "ends": np.array([5, 900, 50000])})
    assert_same_bits(lanesort.apply("sort", "in.npz:a: é", *options), np.sort(x))
    expected = x.ravel()
    expected[5:900].sort(), expected[900:50000].sort()
    assert_same_bits(lanesort.apply("sort", "in.npz:flat.npy", "--segments", "in.npz:ends", *options), expected)


def test_the_only_array_needs_no_name(lanesort):
    np.savez("in.npz", [3, 1, 2])
    assert lanesort.apply("argsort", "in.npz").tolist() == [1, 2, 0]
    np.savez("in.npz", np.zeros((0, 2)))
    assert lanesort.apply("sort", "in.npz").shape == (0, 2)


def test_a_file_whose_name_has_a_colon_comes_first(lanesort):
    np.savez("in.npz", **{"x.npy": [2, 1]})
    np.save("in.npz:x.npy", [9, 8])
    assert lanesort.apply("sort", "in.npz:x.npy").tolist() == [8, 9]


def test_refused_archives(lanesort):
    def refusal(source, output="out.npy", **settings):
        return lanesort.refusal("sort", source, "-o", output, **settings)

    np.savez("in.npz", x=np.arange(1000), y=np.arange(3))
    np.save("plain.npy", np.arange(3))
    assert '2 arrays, "x", "y"; name one as in.npz:NAME' in refusal("in.npz")
    assert 'no array named "z", only "x", "y"' in refusal("in.npz:z")
    assert "no .npz file" in refusal("plain.npy:x")
    assert "archive that holds the input" in refusal("in.npz:x", "in.npz")
    whole = Path("in.npz").read_bytes()
    assert "from a pipe" in refusal("-", input=whole)
    Path("cut.npz").write_bytes(whole[:5000])
    assert "damaged or truncated" in refusal("cut.npz:x")
    Path("flipped.npz").write_bytes(whole[:4000] + b"\xff" + whole[4001:])
    assert "flipped.npz: the zip archive is damaged" in refusal("flipped.npz:x")
    with zipfile.ZipFile("text.zip", "w") as archive:
        archive.writestr("notes.txt", "3, 1, 2")
    assert "no .npy file in it" in refusal("text.zip")
    np.savez("empty.npz")
    assert "no .npy file in it" in refusal("empty.npz")
    with zipfile.ZipFile("short.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("x.npy", Path("plain.npy").read_bytes()[:-1])
    assert "needs 24 bytes, and has 23" in refusal("short.zip")
    with zipfile.ZipFile("lzma.zip", "w", zipfile.ZIP_LZMA) as archive:
        archive.write("plain.npy")
    assert "unzip it first" in refusal("lzma.zip")


@pytest.mark.parametrize("dtype", ["M8[s]", ">M8[ns]", "m8[25us]"])
@pytest.mark.parametrize("options", [(), ("--memory", "64KiB"), ("--device", "sim")])
def test_times_keep_their_unit_and_nat_goes_last(lanesort, assert_same_bits, dtype, options):
    counts = np.random.default_rng(2).choice([NAT, NAT + 1, -5, 0, 7, -NAT - 1], 20000)
    x = counts.view(np.dtype(dtype).newbyteorder("=")).astype(dtype)
    options, device = ((), "sim") if "sim" in options else (options, "cpu")
    assert_same_bits(lanesort.apply("sort", x, *options, device=device), np.sort(x))
    assert_same_bits(lanesort.apply("argsort", x, *options, device=device), np.argsort(x, kind="stable"))
    latest_first = np.argsort(~counts, kind="stable")
    assert_same_bits(lanesort.apply("sort", x, "--descending", *options, device=device), x[latest_first])
    assert_same_bits(lanesort.apply("top-k", x, "-k", 9000, "--smallest", *options, device=device), np.sort(x)[:9000])


def test_only_durations_are_summed(lanesort, assert_same_bits):
    x = np.array([3, -1, 60], "m8[m]")
    assert_same_bits(lanesort.apply("scan", x), np.cumsum(x))
    for array, cause in [(np.array([1, "NaT"], "m8[s]"), "has a NaT"), (np.array([1, 2], "M8[D]"), "dates cannot")]:
        np.save("in.npy", array)
        assert cause in lanesort.refusal("scan", "in.npy", "-o", "out.npy")


def test_a_unit_that_numpy_lacks_is_refused(lanesort):
    np.save("in.npy", np.array([1], "M8[ns]"))
    Path("in.npy").write_bytes(Path("in.npy").read_bytes().replace(b"[ns]", b'[n"]'))
    assert "unsupported dtype: datetime" in lanesort.refusal("sort", "in.npy", "-o", "out.npy")
