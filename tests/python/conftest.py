import os
from pathlib import Path

import pytest

import lanesort


def devices_under_test():
    chosen = os.environ.get("LANESORT_TEST_DEVICES")
    return chosen.split(",") if chosen else [name for name in lanesort.devices() if "webgpu" not in name]


def pytest_generate_tests(metafunc):
    """`back_end` is each device but for the simulator's later profiles.

    `quick_device` is each that needs no compiler, since a driver takes seconds for each new type or layout. Devices
    that are asked for by name all count.
    """
    if not {"back_end", "quick_device"} & set(metafunc.fixturenames):
        return
    names = devices_under_test()
    if "back_end" in metafunc.fixturenames:
        later_profiles = [name for name in names if name.startswith("sim")][1:]
        metafunc.parametrize("back_end", [name for name in names if name not in later_profiles])
    else:
        named = os.environ.get("LANESORT_TEST_DEVICES")
        metafunc.parametrize("quick_device", [name for name in names if named or name.startswith(("cpu", "sim"))])


@pytest.fixture
def data():
    if "LANESORT_TEST_DATA" not in os.environ:
        pytest.skip("LANESORT_TEST_DATA is not set")
    return Path(os.environ["LANESORT_TEST_DATA"])
