"""The composed calls on the stand-in CUDA driver: only those whose result's size depends on the data wait."""

import fake_cuda
import numpy as np
import pytest
from reference import assert_same
from test_streams import SHORT, card, on_card, pytestmark  # noqa: F401

import lanesort as ls

CALLS = {
    "quantile": lambda x: ls.quantile(x, [0.1, 0.7], method="lower"),
    "partition": lambda x: ls.partition(x, 30),
    "unique": lambda x: ls.unique_counts(x, size=99).counts,
    "merge": lambda x: ls.merge(ls.sort(x), ls.sort(x), return_indices=True).indices,
    "product": ls.cumulative_prod,
}


@pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)
def test_a_graph_can_be_replayed(card, call):  # noqa: F811
    x = on_card(fake_cuda.Tensor, card, SHORT)
    call(x)
    with card.capture() as replay:
        result = call(x)
    x.fill(-SHORT)
    replay()
    assert_same(result.read(), call(-SHORT))


def test_a_size_that_depends_on_the_data_is_waited_for(card):  # noqa: F811
    x = on_card(fake_cuda.Tensor, card, SHORT)
    assert_same(ls.unique_counts(x).counts.read(), np.unique_counts(SHORT).counts)
    with card.capture():
        for call in [ls.unique_values, lambda x: ls.reduce_by_key(x, x)]:
            with pytest.raises(ValueError, match="depends on the data"):
                call(x)
