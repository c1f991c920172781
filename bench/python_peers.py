"""NumPy, PyTorch and Polars as contestants. Each takes a job's calls as one batch, to leave out Python's own cost."""

import importlib
import os
from collections.abc import Callable
from typing import Any, Literal

import numpy as np

from bench.jobs import Job
from bench.native import Array
from bench.race import Contestant, timed
from bench.results import Unavailable


def import_peer(module: str, name: str) -> Any:
    try:
        return importlib.import_module(module)
    except (ImportError, OSError):
        raise Unavailable(f"no {name}") from None


def import_torch() -> Any:
    """With one thread on the CPU."""
    torch = import_peer("torch", "PyTorch")
    torch.set_num_threads(1)
    return torch


def import_polars() -> Any:
    """With one thread, which can be set only before the import."""
    os.environ["POLARS_MAX_THREADS"] = "1"
    return import_peer("polars", "Polars")


def numpy_results(job: Job, arrays: list[Array], kind: Literal["stable"] | None) -> list[Array]:
    keys = arrays[0]
    match job.operation:
        case "argsort":
            return [np.argsort(keys, axis=job.axis, kind="stable")]
        case "top_k":
            chosen = np.argpartition(keys[0], -job.k)[-job.k :]
            chosen = chosen[np.argsort(-keys[0][chosen])]
            return [keys[:, chosen], chosen[None]]
        case "lexsort":
            return [np.lexsort(keys[0])[None]]
        case "scan":
            return [np.cumsum(keys, axis=job.axis, dtype=keys.dtype, out=arrays[1])]
    keys.sort(axis=job.axis, kind=kind)
    return [keys]


def numpy_peer(kind: Literal["stable"] | None = None) -> Contestant:
    def run(job: Job) -> tuple[float, list[Array]]:
        arrays = job.fresh_arrays()
        return timed(lambda: numpy_results(job, arrays, kind))

    return Contestant(f"NumPy {kind}" if kind else "NumPy", run, essential=False)


def polars_peer() -> Contestant:
    """For `sort` and `argsort` of one whole array. Its sorts allocate their results."""

    def run(job: Job) -> tuple[float, list[Array]]:
        column = import_polars().Series(job.keys[0].copy())
        seconds, result = timed(column.sort if job.operation == "sort" else column.arg_sort)
        return seconds, [result.to_numpy().astype(job.keys.dtype if job.operation == "sort" else np.int64)[None]]

    return Contestant("Polars", run, essential=False)


def torch_peer(device: str) -> Contestant:
    """For `sort`, `argsort` and `top_k`, on one CPU thread or on a CUDA device."""

    def run(job: Job) -> tuple[float, list[Array]]:
        torch = import_torch()
        if device != "cpu" and not (device.startswith("cuda") and torch.cuda.is_available()):
            raise Unavailable(f"PyTorch does not run on {device}")

        def seconds_of(work: Callable[[], None]) -> float:
            if device == "cpu":
                return timed(work)[0]
            events = [torch.cuda.Event(enable_timing=True) for _ in range(2)]
            work()  # Wakes the clocks, as for the other contestants.
            torch.cuda.synchronize()
            events[0].record()
            work()
            events[1].record()
            events[1].synchronize()
            return float(events[0].elapsed_time(events[1])) / 1e3

        host = job.keys.copy()
        bfloat16 = job.dtype == "bfloat16"
        keys = torch.from_numpy(host.view(np.int16)).view(torch.bfloat16) if bfloat16 else torch.from_numpy(host)
        keys = keys.squeeze(0).to(device)  # Its radix sort on the CPU takes only 1-D tensors.
        values = torch.zeros_like(keys[..., : job.k] if job.operation == "top_k" else keys).contiguous()
        indices = torch.zeros_like(values, dtype=torch.int64)

        def work() -> None:
            if job.operation == "top_k":
                torch.topk(keys, job.k, out=(values, indices))
            else:
                torch.sort(keys, stable=True, dim=job.axis, out=(values, indices))

        seconds = seconds_of(work)
        shape, results = (*host.shape[:-1], values.shape[-1]), []
        if job.operation != "argsort":
            results.append(values.cpu().view(torch.uint8).numpy().view(host.dtype).reshape(shape))
        if job.operation != "sort":
            results.append(indices.cpu().numpy().reshape(shape))
        return seconds, results

    return Contestant("PyTorch", run, essential=device != "cpu")
