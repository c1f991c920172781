"""Each call against NumPy, over types, shapes, strides and options."""

import hypothesis.extra.numpy as hnp
import hypothesis.strategies as st
import numpy as np
from reference import KEY_TYPES, assert_same, ranks, stable_order, take
from strategies import arrays, axes, for_examples, orders

import lanesort as ls


def test_sorts_match_numpy(quick_device):
    def check(draw):
        x = draw(arrays())
        axis, order = draw(axes(x)), draw(orders)
        before, values = x.copy(), np.arange(x.size, dtype="f4").reshape(x.shape)
        expected = stable_order(x, axis, **order)
        options = {"axis": axis, "device": quick_device, **order}

        assert_same(ls.argsort(x, **options), expected)
        assert_same(ls.sort(x, **options), take(x, expected, axis))
        keys, moved = ls.sort_by_key(x, values, **options)
        assert_same(keys, take(x, expected, axis))
        assert_same(moved, take(values, expected, axis))
        assert_same(x, before)

    for_examples(quick_device, check)


def test_top_k_is_the_start_of_the_stable_sort(quick_device):
    def check(draw):
        x = draw(arrays())
        axis, order = draw(axes(x)), draw(orders)
        k = draw(st.integers(0, x.size if axis is None else x.shape[axis]))
        expected = stable_order(x, axis, **order).take(np.arange(k), axis)
        mode = "largest" if order.pop("descending") else "smallest"

        result = ls.top_k(x, k, axis=axis, mode=mode, device=quick_device, **order)

        assert_same(result.indices, expected)
        assert_same(result.values, take(x, expected, axis))

    for_examples(quick_device, check)


def test_lexsort_matches_numpy(quick_device):
    def check(draw):
        first = draw(arrays())
        columns = [first, *draw(st.lists(arrays(shape=first.shape), max_size=2))]
        directions = [draw(st.booleans()) for _ in columns]
        axis = draw(st.integers(-first.ndim, first.ndim - 1))
        expected = np.lexsort([ranks(*pair) for pair in zip(columns, directions, strict=True)], axis=axis)
        assert_same(ls.lexsort(columns, axis=axis, descending=directions, device=quick_device), expected)

    for_examples(quick_device, check)


def test_cumulative_sum_matches_numpy(quick_device):
    def check(draw):
        x = draw(arrays(KEY_TYPES[:9]))
        options = {"axis": draw(st.integers(-x.ndim, x.ndim - 1)), "include_initial": draw(st.booleans())}
        options["dtype"] = draw(st.sampled_from([None, "i4", "u1", "f4"]))
        if options["dtype"] == "f4":
            x = (x % 100).astype("f4")  # So that no sum is rounded.
        assert_same(ls.cumulative_sum(x, device=quick_device, **options), np.cumulative_sum(x, **options))

    for_examples(quick_device, check)


def test_searchsorted_in_any_order(quick_device):
    def check(draw):
        x = draw(arrays(shape=st.integers(0, 40)))
        needles = draw(hnp.arrays(x.dtype, hnp.array_shapes(min_dims=0, max_dims=2, min_side=0)))
        order, side = draw(orders), draw(st.sampled_from(["left", "right"]))
        x = x[stable_order(x, **order)]
        both = ranks(np.concatenate([x, needles.ravel()]), **order)
        expected = np.searchsorted(both[: x.size], both[x.size :], side).reshape(needles.shape)
        assert_same(ls.searchsorted(x, needles, side=side, device=quick_device, **order), expected)

    for_examples(quick_device, check)


def test_one_type_on_each_back_end(back_end):
    def check(draw):
        x = draw(hnp.arrays("i4", st.integers(65, 128)))
        assert_same(ls.argsort(x, device=back_end), np.argsort(x, kind="stable"))

    for_examples(back_end, check)
