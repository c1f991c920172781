"""`lanesort.Array` on the stand-in CUDA driver, which runs no work until something waits for it."""

import os

import fake_cuda
import numpy as np
import pytest
from reference import assert_same

import lanesort as ls

pytestmark = pytest.mark.skipif("LANESORT_STAND_IN" not in os.environ, reason="ctest gives it the stand-in driver")


def test_a_pipeline_never_touches_the_host():
    """A read-back at any step would wait for the upload of the first input."""
    card, host = fake_cuda.Card(), np.random.default_rng(1).integers(0, 99, (20, 6), "i4")
    source = fake_cuda.Producer(card, host.shape, "int32", card.stream).fill(host)

    # Each array keeps a name, since freeing one waits.
    x = ls.sort(source)
    order = ls.argsort(x[:, 0])
    ranked = x[order[::-1], 1:]
    copied = ranked[None, ..., :4].mT.reshape(4, 20, copy=True)
    folded = ranked.T.reshape(5, 4, 5)
    result = ls.empty((4, 20), "int32", device="cuda")
    ls.sort(copied, out=result[::-1])
    assert not card.is_idle(card.stream)

    expected = np.sort(host)[np.argsort(host.min(1), kind="stable")[::-1], 1:]
    assert_same(fake_cuda.consume(card, result[3], card.new_stream()), np.sort(expected[:, 0]))
    assert card.is_idle(card.stream)
    assert_same(folded, expected.T.reshape(5, 4, 5))
