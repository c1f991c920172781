"""`python -m bench.frameworks jax|torch`: the timings of docs/frameworks.md, on one thread of the CPU."""

import argparse
import os
import time
import timeit
from collections.abc import Callable, Iterator

import numpy as np

import lanesort

Case = tuple[str, Callable[[], object], Callable[[], object]]  # Its name, our call and the framework's.
KEYS = np.random.default_rng(0).random(10**6, np.float32)


def jax_cases() -> Iterator[Case]:
    import jax

    def jitted(function: Callable[..., object]) -> Callable[[], object]:
        compiled, x = jax.jit(function), jax.numpy.asarray(KEYS)
        return lambda: compiled(x).block_until_ready()

    def gradient(sort: Callable[..., jax.Array]) -> Callable[[], object]:
        return jitted(jax.grad(lambda x: (sort(x) * KEYS).sum()))

    yield "argsort of 10^6 under jit", jitted(lanesort.argsort), jitted(jax.numpy.argsort)
    yield "gradient of a sort of 10^6 under jit", gradient(lanesort.sort), gradient(jax.numpy.sort)


def torch_cases() -> Iterator[Case]:
    import torch

    torch.set_num_threads(1)
    x, weights, row = torch.tensor(KEYS, requires_grad=True), torch.tensor(KEYS), torch.tensor(KEYS[None, :64])
    yield (
        "sort of 10^6 and its backward pass",
        lambda: torch.autograd.grad(lanesort.sort(x), x, weights),
        lambda: torch.autograd.grad(torch.sort(x).values, x, weights),
    )
    yield "top_k, 5 of 1x64", lambda: lanesort.top_k(row, 5), lambda: torch.topk(row, 5)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("framework", choices=["jax", "torch"])
    cases = jax_cases if parser.parse_args().framework == "jax" else torch_cases
    os.environ["JAX_PLATFORMS"] = "cpu"
    lanesort.set_threads(1)
    for name, *calls in cases():
        timers = [timeit.Timer(call, timer=time.process_time) for call in calls]
        number = max(1, int(0.01 / max(min(timers[0].repeat(3, 1)), 1e-6)))
        ours, theirs = np.min([[timer.timeit(number) / number for timer in timers] for _ in range(7)], axis=0)
        print(f"{name}: {ours * 1e6:,.1f} us beside {theirs * 1e6:,.1f} us, {theirs / ours:.2f} times the speed")


if __name__ == "__main__":
    main()
