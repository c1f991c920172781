"""Running products, and complex sums."""

import hypothesis.extra.numpy as hnp
import hypothesis.strategies as st
import numpy as np
import pytest
from reference import KEY_TYPES, assert_same
from strategies import arrays, for_examples

import lanesort as ls


def tree_scan(x, op):
    """Sklansky's."""
    x, half = x.copy(), 1
    while half < len(x):
        for middle in range(half, len(x), 2 * half):
            x[middle : middle + half] = op(x[middle - 1], x[middle : middle + half])
        half *= 2
    return x


def multiply_parts(a, b):
    """NumPy's own product may fuse a multiplication and an addition."""
    return (a.real * b.real - a.imag * b.imag) + 1j * (a.real * b.imag + a.imag * b.real)


def test_integer_products_match_numpy(quick_device):
    def check(draw):
        x = draw(arrays(KEY_TYPES[:9]))
        options = {"axis": draw(st.integers(-x.ndim, x.ndim - 1)), "include_initial": draw(st.booleans())}
        options["dtype"] = draw(st.sampled_from([None, "?", "i1", "u2", "i4"]))
        assert_same(ls.cumulative_prod(x, device=quick_device, **options), np.cumulative_prod(x, **options))

    for_examples(quick_device, check)


def test_complex_sums_match_numpy(quick_device):
    def check(draw):
        real = draw(arrays(["i1"]))
        x = draw(st.sampled_from([real, (real + 1j * draw(hnp.arrays("i1", real.shape))).astype("c8").T]))
        options = {"axis": draw(st.integers(-x.ndim, x.ndim - 1)), "include_initial": draw(st.booleans())}
        options["dtype"] = draw(st.sampled_from([None, "c8"]))
        assert_same(ls.cumulative_sum(x, device=quick_device, **options), np.cumulative_sum(x, **options))

    for_examples(quick_device, check)


def test_float_products_follow_the_tree(back_end):
    random = np.random.default_rng(9)
    x = np.exp(random.normal(0, 0.1, 3000)).astype("f4")
    z = (x * np.exp(1j * random.random(3000))).astype("c8")
    assert_same(ls.cumulative_prod(x, device=back_end), tree_scan(x, np.multiply))
    assert_same(ls.cumulative_prod(z, device=back_end), tree_scan(z, multiply_parts))


@pytest.mark.parametrize("where", ["cpu", "sim"])
@pytest.mark.parametrize("dtype", ["f2", "f4", "f8", "c16"])
def test_only_a_result_overflows(where, dtype):
    limits = np.finfo(dtype)
    large, small = 2.0 ** (limits.maxexp - 1), limits.smallest_subnormal
    cases = [np.arange(300), [small, 1, large, large / 4], [small, 3, 1 / 4, 1], [-2, 3], [], [7]]
    if dtype != "c16":
        cases += [[-0.0, 5, -1], [2, np.inf, -3], [large, large], [np.nan, 1]]
        assert_same(ls.cumulative_prod(np.array([0, np.inf], dtype), device=where), np.array([0, np.nan], dtype))
    for terms in cases:
        x = np.array(terms, dtype)
        with np.errstate(all="ignore"):
            assert_same(ls.cumulative_prod(x, device=where), np.cumulative_prod(x))


@pytest.mark.parametrize("where", ["cpu", "sim"])
def test_segments_and_out(where):
    z = np.array([1 + 1j, 2, 3j, 1j])
    assert_same(ls.cumulative_sum(z, segments=[0, 2, 4], device=where), [1 + 1j, 3 + 1j, 3j, 4j])
    assert_same(ls.cumulative_prod(z, segments=[0, 2, 4], device=where), [1 + 1j, 2 + 2j, 3j, -3 + 0j])
    assert_same(ls.cumulative_prod([2, 3], dtype="c8", include_initial=True, device=where), np.array([1, 2, 6], "c8"))
    assert_same(ls.cumulative_sum(z.astype("c8"), dtype="c16", device=where), np.cumsum(z))
    assert_same(ls.cumulative_sum([1, 2], out=np.ones(2, "c8"), device=where), np.array([1, 3], "c8"))
    for x in [np.array([2, 3, 4]), np.array([2.0, 9, 3, 9, 4])[::2]]:
        assert ls.cumulative_prod(x, out=x, device=where) is x
        assert x.tolist() == [2, 6, 24]
    assert ls.cumulative_sum(z, out=z, device=where).tolist() == [1 + 1j, 3 + 1j, 3 + 4j, 3 + 5j]


X = np.arange(6.0)


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (lambda: ls.cumulative_prod(X.reshape(2, 3)), ValueError, "axis"),
        (lambda: ls.cumulative_prod(X.astype("m8[s]")), TypeError, "multiplied"),
        (lambda: ls.cumulative_prod(X, out=np.empty(6, int)), TypeError, "dtype="),
        (lambda: ls.cumulative_prod(X[1:], out=X[:-1]), ValueError, "overlaps"),
        (lambda: ls.cumulative_prod(X, segments=[0, 9]), ValueError, "out of range"),
        (lambda: ls.cumulative_prod(X, device="sim:apple"), NotImplementedError, "float64"),
        (lambda: ls.cumulative_prod(X + 1j, dtype=float), TypeError, "imaginary"),
        (lambda: ls.cumulative_sum(X + 1j, out=X.copy()), TypeError, "imaginary"),
        (lambda: ls.cumulative_sum(X + 1j, out=np.empty(6, "c8")), TypeError, "dtype="),
    ],
)
def test_bad_arguments(call, error, words):
    with pytest.raises(error, match=words):
        call()
