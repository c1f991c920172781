"""Runs the command that LANESORT_COMMAND names, in a folder of each test's own."""

import functools
import json
import os
import subprocess
from pathlib import Path

import numpy as np
import pytest

COMMAND = Path(os.environ.get("LANESORT_COMMAND", Path(__file__).parents[2] / "build/release/lanesort")).resolve()
WORDS = [*os.environ.get("LANESORT_EMULATOR", "").split(), COMMAND]
ON_WINDOWS = COMMAND.suffix == ".exe"


def posix(*parameters):
    return [pytest.param(each, marks=pytest.mark.posix) for each in parameters]


class Command:
    def run(self, *arguments, **settings):
        settings.setdefault("stdout", subprocess.PIPE)
        return subprocess.run([*WORDS, *map(str, arguments)], stderr=subprocess.PIPE, timeout=600, **settings)

    def output(self, *arguments):
        result = self.run(*arguments)
        assert result.returncode == 0, result.stderr.decode()
        return result.stdout.decode()

    def apply(self, operation, source, *options, device="cpu"):
        """The result for a file or an array."""
        if not isinstance(source, str | Path):
            np.save("in.npy", source)
            source = "in.npy"
        assert self.output(operation, source, "-o", "out.npy", "--device", device, *options) == ""
        return np.load("out.npy")

    def refusal(self, *arguments, status=1, **settings):
        """The message of a run that must fail, and leave the folder as it was."""

        def snapshot():
            return {path: path.is_file() and path.read_bytes() for path in Path().rglob("*")}

        Path("out.npy").write_bytes(b"precious")
        before = snapshot()
        result = self.run(*arguments, **settings)
        assert result.returncode == status, result.stderr.decode()
        assert snapshot() == before
        return result.stderr.decode()


@pytest.fixture
def lanesort(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("LANESORT_DEVICE", raising=False)
    return Command()


@pytest.fixture
def data():
    if "LANESORT_TEST_DATA" not in os.environ:
        pytest.skip("LANESORT_TEST_DATA is not set")
    return Path(os.environ["LANESORT_TEST_DATA"])


@pytest.fixture
def assert_same_bits():
    def check(actual, expected):
        expected = expected.astype(expected.dtype.newbyteorder("="))
        assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
        np.testing.assert_array_equal(actual.view(f"u{actual.itemsize}"), expected.view(f"u{actual.itemsize}"))

    return check


@functools.cache
def devices_under_test():
    if chosen := os.environ.get("LANESORT_TEST_DEVICES"):
        return chosen.split(",")
    return [device["name"] for device in json.loads(Command().output("devices", "--json"))]


def pytest_configure(config):
    config.addinivalue_line("markers", "posix: it needs what Windows lacks, such as /dev/fd, modes or limits")


def pytest_runtest_setup(item):
    if ON_WINDOWS and item.get_closest_marker("posix"):
        pytest.skip("the command is built for Windows")


def pytest_generate_tests(metafunc):
    if "device" in metafunc.fixturenames:
        metafunc.parametrize("device", devices_under_test())
