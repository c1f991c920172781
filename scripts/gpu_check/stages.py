"""The stages, in order of value."""

from collections.abc import Callable
from functools import partial

from gpu_check import bench_steps, command_steps, suite_steps, tune_steps
from gpu_check.check import Check
from gpu_check.step import Step

STAGES: dict[str, Callable[[Check], list[Step]]] = {
    "first": command_steps.first,
    "floor": bench_steps.floor,
    "headlines": bench_steps.headlines,
    "tune": tune_steps.tune,
    # The test suite. Its short stages lead, since the longest tests of `calls` hold their cores for minutes.
    "real-data": command_steps.real_data,
    "python": suite_steps.python,
    "driver": suite_steps.driver,
    "command": suite_steps.command,
    "fuzz": partial(suite_steps.fuzz, "fuzz", range(8), 20),
    "calls": suite_steps.calls,
    # The rest. Its first stages take the cores that the end of `calls` leaves idle.
    "sanitizer": command_steps.sanitizer,
    "more-fuzz": partial(suite_steps.fuzz, "more-fuzz", range(8, 24), 60),
    "bench-python": bench_steps.python,
    "bench-vulkan": partial(bench_steps.back_end, "vulkan"),
    "bench-opencl": partial(bench_steps.back_end, "opencl"),
    "bench-others": bench_steps.others,
    "vulkan": partial(suite_steps.back_end, "vulkan"),
    "opencl": partial(suite_steps.back_end, "opencl"),
    "webgpu": partial(suite_steps.back_end, "webgpu"),
    "large-31": partial(suite_steps.large, 31),
    "large-32": partial(suite_steps.large, 32),
}
