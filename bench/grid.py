"""A copy by parallel_for on the tuned grid, beside the faster of a flat grid and an N-dimensional one."""

import ctypes
import math
from collections.abc import Iterator
from functools import partial

from bench.native import Build
from bench.results import Case, Row, Unavailable, judged, number

ROUNDS = 30
NOISE = 1.1


def copy_rows(build: Build, device: str, name: str, shape: tuple[int, int, int], padded: bool) -> Iterator[Row]:
    if not any(present == device or present.startswith(device + ":") for present in build.devices()):
        raise Unavailable(f"there is no {device} device")
    time_copies = build.module("grid").bench_grid
    time_copies.restype = ctypes.c_char_p
    seconds = (ctypes.c_double * (3 * ROUNDS))()
    if error := time_copies(device.encode(), (ctypes.c_int64 * 3)(*shape), ctypes.c_bool(padded), ROUNDS, seconds):
        raise RuntimeError(error.decode(errors="replace"))

    samples = {
        grid: [1e6 * sample for sample in seconds[i * ROUNDS : (i + 1) * ROUNDS]]
        for i, grid in enumerate(["lanesort", "flat", "N-d"])
    }
    least = {grid: min(times) for grid, times in samples.items()}
    best, other = sorted(["flat", "N-d"], key=least.__getitem__)
    note = f"{other} {number(least[other])}; the least of {ROUNDS} runs"
    row = Row(
        name, "no target", "µs a call", least["lanesort"], best, least[best], None, 1 / NOISE, None, note, samples
    )
    yield judged(row)


def cases(build: Build, suite: str, device: str) -> Iterator[Case]:
    for shape in [(256, 256, 256), (255, 257, 129)]:
        for layout in ["dense", "padded"]:
            name = f"{suite}/grid/{'x'.join(map(str, shape))}/{layout}"
            yield Case(name, partial(copy_rows, build, device, name, shape, layout == "padded"), math.prod(shape))
