"""Host arrays that go to a device with too little memory."""

import ctypes
import os

import fake_cuda
import numpy as np
import pytest
from reference import assert_same, stable_order

import lanesort as ls

X = np.random.default_rng(1).choice(np.array([0.0, -0.0, np.nan, -np.nan, *range(50)], "f4"), 20_000)


@pytest.fixture(scope="module")
def crowded_card():
    """The stand-in, with less free memory than X takes. It runs a stream's work only when a wait is owed it."""
    if "LANESORT_STAND_IN" not in os.environ:
        pytest.skip("ctest gives it the stand-in driver")
    card = fake_cuda.Card()
    while card.spare:
        card.call("cuMemFree_v2", card.spare.pop())
    hog = card.create("cuMemAlloc_v2", ctypes.c_size_t(2**31 - 60_000))
    yield "cuda"
    card.call("cuMemFree_v2", hog)


def test_pairs_and_rows(crowded_card):
    order = stable_order(X, descending=True)
    keys, values = ls.sort_by_key(X, np.arange(X.size), descending=True, device=crowded_card)
    assert_same(keys, X[order])
    assert_same(values, order)

    rows = X.reshape(100, 200).copy()
    expected = np.sort(rows, 0, kind="stable")
    assert ls.sort(rows, axis=0, out=rows, device=crowded_card) is rows
    assert_same(rows, expected)


def test_a_float_sum_keeps_its_bits(crowded_card):
    terms = np.random.default_rng(1).random(X.size, "f4")
    assert_same(ls.cumulative_sum(terms, device=crowded_card), ls.cumulative_sum(terms))


def test_explain_says_so():
    huge = np.broadcast_to(np.float32(1), 2**31)
    assert "pieces" not in ls.explain("argsort", X, device="sim")
    assert "host data goes in pieces" in ls.explain("argsort", huge, device="sim")
    assert "host data goes in pieces" in ls.explain("cumulative_sum", huge, device="sim")
