import os
from pathlib import Path

import pytest

import lanesort


def devices_under_test():
    chosen = os.environ.get("LANESORT_TEST_DEVICES")
    return chosen.split(",") if chosen else lanesort.devices()


def pytest_generate_tests(metafunc):
    """`device` is each one in turn. `back_end` is each but for the simulator's later profiles."""
    if "device" in metafunc.fixturenames:
        metafunc.parametrize("device", devices_under_test())
    if "back_end" in metafunc.fixturenames:
        names = devices_under_test()
        later_profiles = [name for name in names if name.startswith("sim")][1:]
        metafunc.parametrize("back_end", [name for name in names if name not in later_profiles])


@pytest.fixture
def data():
    if "LANESORT_TEST_DATA" not in os.environ:
        pytest.skip("LANESORT_TEST_DATA is not set")
    return Path(os.environ["LANESORT_TEST_DATA"])
