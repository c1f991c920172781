"""Top-p (nucleus) sampling of a batch of tokens. Nothing is read back until the tokens are known.

python top_p_sampling.py          on NumPy's arrays
python top_p_sampling.py torch    on PyTorch's, on a GPU if it has one
"""

import sys
from typing import Any

import numpy as np

import lanesort


def sample_top_p(probabilities: Any, p: Any, uniform: Any) -> Any:
    """For each row, draws from the fewest likeliest tokens whose probabilities add up to `p`.

    `p` is a 0-d array, and `uniform` is a column of numbers from 0 to 1. All three are on one device.
    """
    ordered, tokens = lanesort.sort(probabilities, descending=True, return_indices=True)
    # These sums never fall and a zero never moves them, so a token of no probability is never drawn.
    sums = lanesort.cumulative_sum(ordered, axis=-1)
    # The last token of the nucleus. Leaving out the last sum keeps it in range if rounding leaves the total below p.
    last = lanesort.searchsorted(sums[:, :-1], p)
    mass = lanesort.take_along_axis(sums, last[:, None])
    return lanesort.take_along_axis(tokens, lanesort.searchsorted(sums, uniform * mass))[:, 0]


def by_numpy(row: Any, p: Any, uniform: Any) -> int:
    tokens = np.argsort(-row, kind="stable")
    sums = np.cumsum(row[tokens])
    nucleus = sums[: np.searchsorted(sums, p) + 1]
    return int(tokens[np.searchsorted(nucleus, uniform[0] * nucleus[-1])])


def main() -> None:
    random = np.random.default_rng(0)
    weights = np.exp(3 * random.standard_normal((8, 32_000)))
    arrays = [weights / weights.sum(axis=1, keepdims=True), np.array(0.9), random.random((8, 1))]
    expected = [by_numpy(row, arrays[1], uniform) for row, uniform in zip(arrays[0], arrays[2], strict=True)]
    if sys.argv[1:] == ["torch"]:
        import torch

        arrays = [torch.tensor(each, device="cuda" if torch.cuda.is_available() else "cpu") for each in arrays]

    tokens = sample_top_p(*arrays).tolist()

    if tokens != expected:
        sys.exit(f"drew {tokens}, but NumPy drew {expected}")
    print(f"drew {tokens}: the same tokens as NumPy")


if __name__ == "__main__":
    main()
