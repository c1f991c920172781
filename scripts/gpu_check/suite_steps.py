"""Steps that run the project's tests on the card.

Each GoogleTest test is a process of its own. So a fault, after which CUDA refuses the whole process, fails one test;
the cores stay busy compiling; and a later run repeats nothing. The processes share one kernel cache.
"""

import json
import sys
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from xml.etree import ElementTree

from gpu_check.check import SECONDS_TO_OPEN, Check
from gpu_check.step import Step, Variables, Verdict

SECONDS_BETWEEN_KERNELS = 120  # With LANESORT_LOG, a test prints a line for each new kernel.
SECONDS_A_PYTHON_TEST = 180
SECONDS_A_LARGE_TEST = 300

# These suites compile the most kernels. They start first, so that the stage does not end with one core at work.
LONGEST_SUITES = ["EveryDevice/Sorts.", "EveryDevice/Scans.", "EveryDevice/Callables."]

# The arguments of pytest for each process.
LIBRARIES = ["tests/python/test_libraries.py", "tests/python/test_composed_libraries.py"]
PYTHON_TESTS = {
    "torch": [*LIBRARIES, "-k", "not cupy and not jax"],
    "torch-operators": ["tests/python/test_torch.py", "-k", "cuda"],
    "cupy": [*LIBRARIES, "-k", "cupy"],
    "jax": [*LIBRARIES, "tests/python/test_jax.py", "-k", "jax and not cpu"],
    "calls": ["tests/python/test_calls.py"],
    "array": ["tests/python/test_array.py"],
}

# The tests of each program for the other back ends.
BACK_END_TESTS = {
    "vulkan": {
        "opencl_and_cuda_test": "*/vulkan_*",
        "vulkan_real_data_test": "RealData.*",
        "vulkan_test": "Adopted*:EachWidth.*:OwnDevice.*",
        "calls_test": "*/vulkan_*",
    },
    "opencl": {"opencl_and_cuda_test": "*/opencl_*:Opencl.*", "calls_test": "*/opencl_*"},
    "webgpu": {"opencl_and_cuda_test": "*Conformance*/webgpu_*", "calls_test": "*/webgpu_*"},
}


def read_junit(path: Path, _output: str, may_skip: bool = True) -> Verdict:
    """After a run with no failure. GoogleTest and pytest both write this format."""
    tests = list(ElementTree.parse(path).iter("testcase"))
    skips = [skip.get("message", "").strip() for test in tests for skip in test.iter("skipped")]
    reasons = "; ".join(dict.fromkeys(skip.rpartition("\n")[2] for skip in skips))
    if not tests:
        return Verdict("FAILED", "no test ran")
    if len(skips) == len(tests):
        return Verdict("skipped", reasons) if may_skip else Verdict("FAILED", f"it was skipped: {reasons}")
    return Verdict(detail=f"{len(skips)} of {len(tests)} skipped: {reasons}" if skips else "")


def google_test(check: Check, name: str, program: str, test: str, variables: Variables, alone: bool = False) -> Step:
    result = check.file_of(name, ".xml")
    words = [str(check.programs[program]), "--gtest_brief=1", f"--gtest_filter={test}", f"--gtest_output=xml:{result}"]
    judge = partial(read_junit, result, may_skip="Captur" not in test)  # Every card can capture a graph.
    silence = SECONDS_A_LARGE_TEST if alone else SECONDS_BETWEEN_KERNELS
    return Step(name, words, silence, judge, {**variables, "LANESORT_LOG": "1"}, [check.device_opens], alone)


def each_test(check: Check, stage: str, program: str, patterns: str, variables: Variables, alone: bool = False) -> Step:
    """A listing, which brings a step for each of the program's tests that fits `patterns`."""
    name = f"{stage}/list/{program}"
    listing = check.file_of(name, ".json")

    def expand(_output: str) -> Verdict:
        suites = json.loads(listing.read_text())["testsuites"]
        tests = [f"{suite['name']}.{test['name']}" for suite in suites for test in suite["testsuite"]]
        tests.sort(key=lambda test: [not test.startswith(suite) for suite in LONGEST_SUITES])
        steps = [google_test(check, f"{stage}/{test}", program, test, variables, alone) for test in tests]
        return Verdict(steps=steps) if steps else Verdict("FAILED", f"no test fits {patterns}")

    words = [str(check.programs[program]), "--gtest_list_tests", f"--gtest_filter={patterns}"]
    words.append(f"--gtest_output=json:{listing}")
    needs = [check.device_opens, *(check.programs.built_for_vulkan if "vulkan" in program else [])]
    return Step(name, words, SECONDS_TO_OPEN, expand, variables, needs, is_listing=True)


def pytest(check: Check, name: str, arguments: Sequence[str], variables: Variables, needs: Sequence[Step] = ()) -> Step:
    result = check.file_of(name, ".xml")
    words = [sys.executable, "-m", "pytest", "-v", "--tb=short", "-p", "no:cacheprovider", f"--junitxml={result}"]
    words += [f"--basetemp={check.file_of(name, '')}", *arguments]
    lacks = "".join(need.lacks for need in needs)
    judge = partial(read_junit, result)
    step = Step(name, words, SECONDS_A_PYTHON_TEST, judge, variables, [check.device_opens, *needs], lacks=lacks)
    return replace(step, good_exits=(0, 5))  # pytest gives 5 when a whole file skips, as for an absent package.


def driver(check: Check) -> list[Step]:
    return [each_test(check, "driver", "opencl_and_cuda_test", f"*/{check.machine.kind}*", {})]


def calls(check: Check) -> list[Step]:
    return [each_test(check, "calls", "calls_test", f"*/{check.machine.kind}*", {})]


def fuzz(stage: str, processes: range, seconds: int, check: Check) -> list[Step]:
    """Each process has seeds of its own, and runs for `seconds` of processor time."""
    settings = {i: {"LANESORT_FUZZ_SEED": str(i * 10**6), "LANESORT_FUZZ_SECONDS": str(seconds)} for i in processes}
    return [google_test(check, f"{stage}/{i}", "fuzz_test", "Calls.*", settings[i]) for i in processes]


def command(check: Check) -> list[Step]:
    return [pytest(check, "command/devices", ["tests/cli/test_devices.py"], {"LANESORT_COMMAND": str(check.command)})]


def python(check: Check) -> list[Step]:
    build, variables = check.programs.python_package()
    steps = [pytest(check, f"python/{name}", words, variables, [build]) for name, words in PYTHON_TESTS.items()]
    # JAX reserves most of the card when it starts, as it does for its users.
    return [replace(step, alone=step.name == "python/jax") for step in steps]


def back_end(kind: str, check: Check) -> list[Step]:
    """The same tests through another back end, and its own."""

    def listings(device: str) -> list[Step]:
        variables = {**check.machine.driver_variables(kind), "LANESORT_TEST_DEVICES": device}
        return [each_test(check, kind, *tests, variables) for tests in BACK_END_TESTS[kind].items()]

    return check.through_back_end(kind, kind, listings)


def large(bits: int, check: Check) -> list[Step]:
    """One test at a time, as each may fill the card. A rehearsal takes the tests with lowered limits."""
    is_real = check.machine.kind == "cuda" and check.max_size >= 2**28
    return [each_test(check, f"large-{bits}", "large_test", f"Real/*_{bits}" if is_real else "Lowered/*", {}, True)]
