"""Tests and times lanesort on an NVIDIA GPU, unattended and with no network. It goes on past a failure."""

import argparse
import contextlib
import importlib.util
import json
import os
import shlex
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, Literal

import numpy as np

ROOT = Path(__file__).resolve().parent.parent
BUNDLED = ROOT / "bundled"  # Only an unpacked bundle has it.
HAS_NANOBIND = importlib.util.find_spec("nanobind") is not None
CONTAINER_DRIVER = Path("/usr/local/nvidia/share")  # Where a container is given NVIDIA's driver.

# Each stage's programs: the calls; every operation of the IR, and the back ends' own tests.
TEST_PROGRAMS = {
    "tests": ["calls_test", "opencl_and_cuda_test"],
    "graphs": ["opencl_and_cuda_test"],
    "vulkan": ["calls_test", "opencl_and_cuda_test", "vulkan_test", "vulkan_real_data_test"],
    "opencl": ["calls_test", "opencl_and_cuda_test"],
    "large-31": ["large_test"],
    "large-32": ["large_test"],
}
OTHER_BACK_ENDS = ["vulkan", "opencl"]

BENCHMARKS = {
    "bench-large": ["gpu/large"],
    "bench-small": ["gpu/small", "gpu/other", "instructions"],
    "bench-slices": ["gpu/slices", "gpu/segments"],
    "bench-python": ["gpu/python", "python"],
    **{f"bench-{kind}": [f"gpu/{kind}"] for kind in OTHER_BACK_ENDS},
}

Status = Literal["passed", "FAILED", "skipped"]
Verdict = tuple[Status, str]


@dataclass(frozen=True)
class Command:
    words: Sequence[str | Path]
    environment: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Outcome:
    stage: str
    status: Status
    seconds: float
    detail: str


def tally(passed: list[bool], what: str) -> Verdict:
    return "passed" if all(passed) else "FAILED", f"{sum(passed)} of {len(passed)} {what}"


def nvidia_driver_variables(work: Path) -> dict[str, str]:
    """A container often has the driver's libraries, without the files by which the loaders find them."""
    files = {
        "VK_DRIVER_FILES": CONTAINER_DRIVER / "vulkan/icd.d/nvidia_icd.json",
        "__EGL_VENDOR_LIBRARY_FILENAMES": CONTAINER_DRIVER / "glvnd/egl_vendor.d/10_nvidia.json",
    }
    (work / "vendors").mkdir()
    (work / "vendors/nvidia.icd").write_text("libnvidia-opencl.so.1\n")
    found = {name: str(path) for name, path in files.items() if path.exists()}
    return found | {"OCL_ICD_VENDORS": str(work / "vendors")}


class Check:
    def __init__(self, arguments: argparse.Namespace, work: Path) -> None:
        self.device: str = arguments.device
        self.jobs: int = arguments.jobs
        self.max_size: int = arguments.max_size
        self.stage_seconds: int = arguments.stage_seconds
        self.build: Path = arguments.build.resolve()
        self.report: Path = arguments.report.resolve()
        self.work = work
        self.command = self.build / "lanesort"
        self.deadline = 0.0
        self.environment = os.environ | {
            "CMAKE_BUILD_PARALLEL_LEVEL": str(self.jobs),
            "LANESORT_CACHE_DIR": str(self.build / "kernel-cache"),
            "LANESORT_COMMAND": str(self.command),
            "LANESORT_TEST_ALL_KERNELS": "1",
            "LANESORT_TEST_DEVICES": self.device,
            "LANESORT_TUNING": "",
        }
        if self.device.startswith("cuda"):
            self.environment = nvidia_driver_variables(work) | self.environment
        if (BUNDLED / "data").is_dir():
            self.environment["LANESORT_TEST_DATA"] = str(BUNDLED / "data")
        if BUNDLED.is_dir():  # The bundle's libraries need one another, and a run path serves only direct needs.
            for variable in ["LD_LIBRARY_PATH", "LIBRARY_PATH"]:  # glslang's package links two by their names alone.
                folders = [*map(str, (BUNDLED / "usr/lib").glob("*-linux-gnu")), os.environ.get(variable)]
                self.environment[variable] = os.pathsep.join(filter(None, folders))

    def log(self, text: str) -> None:
        with (self.report / "log.txt").open("a") as file:
            file.write(text)

    def add_to_report(self, section: str) -> None:
        with (self.report / "report.md").open("a") as file:
            file.write(section + "\n\n")

    def capture(self, command: Command) -> tuple[bool, str]:
        """Whether the command succeeds before the stage's deadline, and its output, which is also logged."""
        words = list(map(str, command.words))
        if shutil.which(words[0]) is None:
            self.log(f"$ {shlex.join(words)}\nthere is no such program\n")
            return False, ""
        with tempfile.TemporaryFile("w+", errors="replace") as file:
            environment = self.environment | command.environment
            process = subprocess.Popen(
                words, cwd=ROOT, env=environment, stdin=subprocess.DEVNULL, stdout=file, stderr=file, process_group=0
            )
            try:
                ending = f"exit status {process.wait(self.deadline - time.monotonic())}"
            except subprocess.TimeoutExpired:
                ending = "out of time"
            finally:
                with contextlib.suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)
            file.seek(0)
            output = file.read()
        self.log(f"$ {shlex.join(words)}\n{output}[{ending}]\n\n")
        return process.wait() == 0, output

    def run_all(self, commands: Sequence[Command]) -> list[bool]:
        with ThreadPoolExecutor(self.jobs) as pool:
            return [passed for passed, _ in pool.map(self.capture, commands)]

    def compile(self, targets: Sequence[str]) -> Verdict:
        self.run_all([Command(["nvidia-smi"]), Command(["nvcc", "--version"]), Command(["c++", "--version"])])
        configure: list[str | Path] = ["cmake", "--preset", "release", "-B", self.build]
        configure.append(f"-DPython_EXECUTABLE={sys.executable}")
        configure.append(f"-DLANESORT_BUILD_PYTHON={'ON' if HAS_NANOBIND else 'OFF'}")
        configure.append("-DLANESORT_BUILD_MPI=OFF")
        if BUNDLED.is_dir():
            configure.append(f"-DCMAKE_PREFIX_PATH={BUNDLED / 'usr'}")
        if not (self.build / "build.ninja").exists() and not self.capture(Command(configure))[0]:
            return "FAILED", "CMake could not configure"
        if "LANESORT_HAS_VULKAN:INTERNAL=ON" not in (self.build / "CMakeCache.txt").read_text():
            targets = [target for target in targets if not target.startswith("vulkan")]
        build = Command(["cmake", "--build", self.build, "--target", *targets, "--", "-k", "0"])
        return "passed" if self.capture(build)[0] else "FAILED", ", ".join(targets)

    def find_device(self) -> Verdict:
        found, text = self.capture(
            Command([self.command, "explain", "--dtype", "uint32", "--shape", "1", "--device", self.device])
        )
        self.capture(Command([self.command, "devices"]))
        return "passed" if found else "FAILED", text.partition("\n")[0].removeprefix("sort on ")

    def same_card(self, kind: str) -> str | None:
        """The card's name in another back end. A rehearsal takes that back end's first device."""
        listed, text = self.capture(Command([self.command, "devices", "--json"]))
        if not listed:
            raise ValueError("the devices cannot be listed")
        devices, _ = json.JSONDecoder().raw_decode(text, text.index("[\n"))  # Drivers may write messages around it.
        products: dict[str, str] = {device["name"]: device["description"] for device in devices}
        names = [name for name in products if name.startswith(kind)]
        if self.device.startswith("cuda"):
            card = next(product for name, product in products.items() if name.startswith(self.device))
            names = [name for name in names if products[name] == card]
        return names[0] if names else None

    def run_tests(self, stage: str, device: str, patterns: str, may_skip: bool = True, alone: bool = False) -> Verdict:
        """In shards unless `alone`, since compiling kernels takes more time than running them."""
        jobs = 1 if alone else self.jobs
        programs = [next(self.build.rglob(name), self.build / name) for name in TEST_PROGRAMS[stage]]
        results = self.work / stage
        shards = [
            Command(
                [program, f"--gtest_filter={patterns}", f"--gtest_output=json:{results}/{program.name}-{shard}.json"],
                {
                    "GTEST_TOTAL_SHARDS": str(jobs),
                    "GTEST_SHARD_INDEX": str(shard),
                    "LANESORT_TEST_DEVICES": device,
                },
            )
            for program in programs
            for shard in range(jobs)
        ]
        passed = self.run_all(shards)
        suites = [suite for path in results.glob("*.json") for suite in json.loads(path.read_text())["testsuites"]]
        tests = [test for suite in suites for test in suite["testsuite"]]
        counts = Counter("failed" if "failures" in test else test["result"].lower() for test in tests)
        status, shard_text = tally(passed, "shards")
        detail = f"{counts['completed']} passed, {counts['failed']} failed, {counts['skipped']} skipped; {shard_text}"
        return status if counts["completed"] and (may_skip or not counts["skipped"]) else "FAILED", detail

    def test_suite(self) -> Verdict:
        return self.run_tests("tests", self.device, f"*/{self.device.partition(':')[0]}*-*Captur*")

    def test_large(self, bits: int) -> Verdict:
        """One test at a time, as each may fill the card. A rehearsal takes the tests with lowered limits."""
        patterns = f"Real/*_{bits}" if self.device.startswith("cuda") else "Lowered/*"
        return self.run_tests(f"large-{bits}", self.device, patterns, alone=True)

    def test_graphs(self) -> Verdict:
        if not self.device.startswith("cuda"):
            return "skipped", f"{self.device} has no graphs"
        return self.run_tests("graphs", self.device, "Streams.*Captur*/cuda", may_skip=False)

    def test_back_end(self, kind: str) -> Verdict:
        device = self.same_card(kind)
        if device is None:
            return "skipped", f"no {kind} driver offers the card"
        own = {"vulkan": "Adopted*:EachWidth.*:OwnDevice.*:RealData.*", "opencl": "Opencl.*"}[kind]
        status, detail = self.run_tests(kind, device, f"*/{kind}_*:{own}")
        return status, f"{device}: {detail}"

    def test_command(self) -> Verdict:
        pytest = [sys.executable, "-B", "-m", "pytest", "-q", "-p", "no:cacheprovider", "tests/cli/test_devices.py"]
        passed, text = self.capture(Command(pytest, {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}))
        return "passed" if passed else "FAILED", text.strip().rpartition("\n")[2]

    def test_python(self) -> Verdict:
        """With PyTorch's, CuPy's and JAX's arrays, and in a graph. It needs no Hypothesis."""
        if not HAS_NANOBIND:
            return "skipped", "there is no nanobind"
        pytest = [sys.executable, "-B", "-m", "pytest", "-q", "-rs", "-p", "no:cacheprovider"]
        pytest += [f"tests/python/test_{topic}.py" for topic in ["libraries", "calls", "array"]]
        environment = {
            "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
            "PYTHONPATH": str(self.build / "python"),
            "XLA_PYTHON_CLIENT_PREALLOCATE": "false",  # Or JAX takes most of the card.
        }
        passed, text = self.capture(Command(pytest, environment))
        return "passed" if passed else "FAILED", text.strip().rpartition("\n")[2]

    def sample_calls(self) -> list[list[str | Path]]:
        """Arguments of the command that between them reach each kind of kernel, with full and partial tiles."""
        random = np.random.default_rng(1)
        arrays: dict[str, Any] = {
            "short": random.standard_normal(3001).astype("f4"),
            "long": random.integers(0, 2**32, 100_003).astype("u4"),
            "wide": random.standard_normal(300_003),
            "narrow": random.integers(-999, 999, 100_003).astype("i2"),
            "table": random.standard_normal((301, 130)).astype("f4"),
            "tall": random.standard_normal((20_001, 3)).astype("f4"),
            "offsets": np.cumsum([1, 0, *range(1, 200), 3000, 70_000]),
        }
        path = {name: self.work / f"{name}.npy" for name in arrays}
        for name, array in arrays.items():
            np.save(path[name], array)
        calls: list[list[str | Path]] = [["sort", path["short"]], ["scan", path["long"]], ["scan", path["wide"]]]
        calls += [["argsort", path["long"], "--algorithm", name] for name in ["bitonic", "merge", "radix"]]
        calls += [["sort", path[name], "--algorithm", "radix"] for name in ["long", "wide", "narrow"]]
        for operation in ["sort", "scan"]:
            calls += [[operation, path[name], "--axis", axis] for name in ["table", "tall"] for axis in "01"]
            calls.append([operation, path["long"], "--segments", path["offsets"]])
        return calls

    def sanitize(self) -> Verdict:
        """On another device than CUDA's the calls run bare, as a rehearsal."""
        prefixes: list[list[str]] = [[]]
        if self.device.startswith("cuda"):
            if shutil.which("compute-sanitizer") is None:
                return "skipped", "there is no compute-sanitizer"
            tools = ["memcheck", "racecheck", "synccheck"]
            prefixes = [["compute-sanitizer", "--error-exitcode", "1", "--tool", tool] for tool in tools]
        ending: list[str | Path] = ["--device", self.device, "-o", self.work / "out.npy"]
        calls = self.sample_calls()
        commands = [Command([*prefix, self.command, *call, *ending]) for prefix in prefixes for call in calls]
        return tally(self.run_all(commands), "runs were clean" if prefixes[0] else "runs, with no sanitizer")

    def benchmark(self, stage: str) -> Verdict:
        results = self.report / f"{stage}.json"
        results.unlink(missing_ok=True)  # An earlier run's, whose table stays in the report.
        words: list[str | Path] = [sys.executable, "-B", "-m", "bench", "--build", self.build, "--json", results]
        words += ["--gpu", self.device, "--max-size", str(self.max_size), *BENCHMARKS[stage]]
        if (kind := stage.removeprefix("bench-")) in OTHER_BACK_ENDS:
            device = self.same_card(kind)
            if device is None:
                return "skipped", f"no {kind} driver offers the card"
            words += [f"--{kind}", device]
        passed, text = self.capture(Command(words))
        table = "\n".join(line for line in text.splitlines() if line.startswith("|"))
        self.add_to_report(f"## {stage}\n\n{table}")
        rows = json.loads(results.read_text())["cases"] if results.exists() else []
        if passed and not rows:
            return "skipped", "no case is that small"
        counts = Counter(row["verdict"] for row in rows)
        return "passed" if passed else "FAILED", ", ".join(f"{n} {verdict}" for verdict, n in counts.items())

    def run_stage(self, name: str, work: Callable[[], Verdict]) -> Outcome:
        print(f"== {name}", flush=True)
        self.log(f"== {name}\n")
        start = time.monotonic()
        self.deadline = start + self.stage_seconds
        try:
            status, detail = work()
        except (OSError, ValueError, KeyError) as error:  # Such as a result file that a crash cut short.
            status, detail = "FAILED", repr(error)
        if time.monotonic() >= self.deadline:
            status, detail = "FAILED", f"out of time; {detail}"
        print(f"{status}: {detail}", flush=True)
        return Outcome(name, status, time.monotonic() - start, detail)


def parse_arguments() -> argparse.Namespace:
    stages = ["build", *TEST_PROGRAMS, "command", "python", "sanitizer", *BENCHMARKS]
    parser = argparse.ArgumentParser(prog="./dev gpu-check", description=__doc__)
    parser.add_argument("stages", nargs="*", metavar="STAGE", help=f"of {', '.join(stages)}; all by default")
    parser.add_argument("--report", type=Path, default=ROOT / "build/gpu-report", metavar="FOLDER")
    parser.add_argument("--build", type=Path, default=ROOT / "build/release", metavar="FOLDER")
    parser.add_argument("--device", default="cuda:0", help="another one makes a rehearsal")
    parser.add_argument("--jobs", type=int, default=os.cpu_count(), metavar="N")
    parser.add_argument("--max-size", type=int, default=2**28, metavar="N", help="the most elements in a benchmark")
    parser.add_argument("--stage-seconds", type=int, default=460, metavar="N", help="when a stage is stopped")
    arguments = parser.parse_args()
    if unknown := set(arguments.stages) - set(stages):
        parser.error(f"unknown stage {', '.join(sorted(unknown))}; the stages are {', '.join(stages)}")
    arguments.stages = [stage for stage in stages if stage in (arguments.stages or stages)]
    return arguments


def targets_for(stages: list[str], device: str) -> list[str]:
    everything = stages == ["build"]
    targets = ["lanesort_main"]
    for stage, programs in TEST_PROGRAMS.items():
        if everything or stage in stages:
            targets += [program for program in programs if program not in targets]
    if HAS_NANOBIND and (everything or {"python", "bench-python"} & set(stages)):
        targets.append("lanesort_python")
    if everything or set(stages) & set(BENCHMARKS):
        targets.append("bench_lanesort")
        if device.startswith("cuda") and shutil.which("nvcc"):
            targets.append("bench_cub")
    return targets


def main() -> int:
    arguments = parse_arguments()
    arguments.report.mkdir(parents=True, exist_ok=True)
    outcomes: list[Outcome] = []
    with tempfile.TemporaryDirectory() as work:
        check = Check(arguments, Path(work))
        check.add_to_report(f"# lanesort on {check.device}, {time.strftime('%Y-%m-%d %H:%M %Z')}")
        stages: dict[str, Callable[[], Verdict]] = {
            "build": partial(check.compile, targets_for(arguments.stages, check.device)),
            "device": check.find_device,
            "tests": check.test_suite,
            "graphs": check.test_graphs,
            **{kind: partial(check.test_back_end, kind) for kind in OTHER_BACK_ENDS},
            **{f"large-{bits}": partial(check.test_large, bits) for bits in (31, 32)},
            "command": check.test_command,
            "python": check.test_python,
            "sanitizer": check.sanitize,
            **{stage: partial(check.benchmark, stage) for stage in BENCHMARKS},
        }
        for name in dict.fromkeys(["build", "device", *arguments.stages]):  # The others need those two.
            if any(outcome.stage == "device" and outcome.status == "FAILED" for outcome in outcomes):
                outcomes.append(Outcome(name, "skipped", 0, f"{check.device} does not open"))
            else:
                outcomes.append(check.run_stage(name, stages[name]))

    lines = [f"| {o.stage:<12} | {o.status:<7} | {o.seconds:7.0f} | {o.detail} |" for o in outcomes]
    table = "\n".join(["| Stage        | Result  | Seconds | Detail |", "|-|-|-:|-|", *lines])
    check.add_to_report(f"## Summary\n\n{table}")
    print(f"\nThe report is in {check.report}\n\n{table}")
    return 1 if any(outcome.status == "FAILED" for outcome in outcomes) else 0


if __name__ == "__main__":
    sys.exit(main())
