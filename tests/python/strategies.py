"""Seeded arrays and options for property tests."""

import os

import hypothesis
import hypothesis.extra.numpy as hnp
import hypothesis.strategies as st
import numpy as np
from reference import KEY_TYPES

SEEDED = hypothesis.settings(
    derandomize=True, database=None, deadline=None, suppress_health_check=list(hypothesis.HealthCheck)
)

orders = st.fixed_dictionaries(
    {
        "descending": st.booleans(),
        "nans": st.sampled_from(["last", "largest", "by_sign"]),
        "signed_zeros": st.booleans(),
    }
)
shapes = hnp.array_shapes(min_dims=1, max_dims=3, min_side=0, max_side=9)
LAYOUTS = [
    lambda x: x,
    np.asfortranarray,
    lambda x: np.flip(np.flip(x).copy()),
    lambda x: np.repeat(x, 2, axis=-1)[..., ::2],
    lambda x: np.broadcast_to(x[:1], x.shape),
]


@st.composite
def arrays(draw, dtypes=(*KEY_TYPES, "M8[s]", "m8[ns]"), shape=shapes):
    x = draw(hnp.arrays(st.sampled_from(dtypes).map(np.dtype), shape))
    return draw(st.sampled_from(LAYOUTS))(x)


def axes(x):
    return st.none() | st.integers(-x.ndim, x.ndim - 1)


def for_examples(device, check):
    """Calls `check(draw)` with many examples on the CPU, and a few elsewhere."""
    count = (100 if device == "cpu" else 10) * int(os.environ.get("LANESORT_TEST_EXAMPLES", 1))

    @hypothesis.settings(SEEDED, max_examples=count)
    @hypothesis.given(st.data())
    def run(data):
        check(data.draw)

    run()
