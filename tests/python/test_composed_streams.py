"""The composed calls on the stand-in CUDA driver: only those whose result's size depends on the data wait."""

from ctypes import c_void_p

import fake_cuda
import numpy as np
import pytest
from reference import assert_same
from test_streams import card, on_card, pytestmark  # noqa: F401

import lanesort as ls

SHORT = np.sort(np.random.default_rng(1).integers(1, 99, 100)).astype("i4")
CALLS = {
    "quantile": lambda x: ls.quantile(x, [0.1, 0.7], method="lower"),
    "partition": lambda x: ls.partition(x, 30),
    "unique": lambda x: ls.unique_counts(x, size=99),
    "merge": lambda x: ls.merge(x, x, return_indices=True),
    "product": ls.cumulative_prod,
}


def last(results):
    return results[-1] if isinstance(results, tuple) else results


@pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)
def test_a_graph_can_be_replayed(card, call):  # noqa: F811
    x = on_card(fake_cuda.Tensor, card, SHORT)
    call(x)
    with card.capture() as replay:
        result = call(x)
    x.fill(SHORT - 50)
    replay()
    assert_same(last(result).read(), last(call(SHORT - 50)))


def test_a_size_that_depends_on_the_data_is_waited_for(card):  # noqa: F811
    x = on_card(fake_cuda.Tensor, card, SHORT)
    assert_same(ls.unique_counts(x).counts.read(), np.unique_counts(SHORT).counts)
    with card.capture():
        for call in [ls.unique_values, lambda x: ls.reduce_by_key(x, x)]:
            with pytest.raises(ValueError, match="depends on the data"):
                call(x)


@pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)
def test_temporaries_of_our_own_are_kept_and_not_waited_for(card, call):  # noqa: F811
    x = ls.asarray(SHORT, device="cuda")
    results = [call(x), call(x)]
    assert not card.is_idle(c_void_p(ls._core.own_stream(fake_cuda.DLPACK_CUDA, 0))), "the call waited"
    ls.release_memory()
    for each in results:
        assert_same(last(each), last(call(SHORT)))
