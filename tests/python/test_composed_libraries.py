"""The composed calls on the arrays of PyTorch, CuPy and JAX, and the example that uses them."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from reference import assert_same
from test_libraries import library  # noqa: F401

import lanesort as ls


def test_results_are_of_the_library(library):  # noqa: F811
    host = np.random.default_rng(1).integers(-9, 9, (6, 10)).astype("f4")
    x, integer = library.make(host), library.integer

    def check(result, expected, dtype=None):
        assert (type(result), result.device) == (type(x), x.device)
        assert_same(library.read(result), np.asarray(expected, dtype))

    for result, expected, dtype in zip(ls.unique_all(x), np.unique_all(host), ["f4", *[integer] * 3], strict=True):
        check(result, expected, dtype)
    check(ls.unique_values(x, size=20, fill_value=0.5), [*np.unique(host), *[0.5] * 20][:20], "f4")
    check(ls.isin(x, x[0]), np.isin(host, host[0]))
    check(ls.isin(x, [1, 2.5, -3]), np.isin(host, [1, -3]))
    check(ls.isin(float(host[0, 0]), x), True)
    check(ls.reduce_by_key(x, x)[1], ls.reduce_by_key(host, host)[1])
    check(ls.partition(x, 3), ls.partition(host, 3))
    check(ls.argpartition(x, [2, 4], axis=0), ls.argpartition(host, [2, 4], axis=0), integer)
    check(ls.median(x), np.median(host))
    check(ls.quantile(x, library.make(np.float32([0.3])), axis=0), np.quantile(host, np.float32([0.3]), axis=0))
    check(ls.quantile(x, 0.3, axis=1, device="sim"), np.quantile(host, 0.3, axis=1))
    values, indices = ls.sort(x, return_indices=True)
    check(indices, np.argsort(host, kind="stable"), integer)
    check(ls.merge(values, values), np.repeat(np.sort(host), 2, -1))
    check(ls.searchsorted(values, 0.5), (host < 0.5).sum(-1), integer)
    check(ls.cumulative_prod(x, axis=0), np.cumulative_prod(host, axis=0))
    check(ls.cumulative_sum(library.make(host + 1j), axis=1), np.cumulative_sum(host + 1j, axis=1))
    check(ls.median(library.make(np.int32([1, 2]))), 1.5, "f4" if integer == "i4" else "f8")


@pytest.mark.parametrize("name", ["torch", "jax"])
def test_python_numbers_take_the_librarys_float_type(name):
    module = pytest.importorskip(name)
    make, bfloat16 = (
        (module.tensor, module.bfloat16) if name == "torch" else (module.numpy.array, module.numpy.bfloat16)
    )
    x = make([0.1, 0.7])
    assert ls.isin(x, 0.7).tolist() == [False, True] and ls.isin(0.7, x).tolist() is True
    assert ls.quantile(x, [0.5]).dtype == x.dtype
    half = make([3.0, 1.0, 1.0, 2.0], dtype=bfloat16)
    assert ls.unique_values(half, size=4, fill_value=-2.5).tolist() == [1, 2, 3, -2.5]
    assert ls.median(half).tolist() == 1.5 and ls.quantile(half, 0.75).tolist() == 2.25
    assert ls.cumulative_prod(half).tolist() == [3, 3, 3, 6]


def test_a_size_pads_as_in_jax():
    jnp = pytest.importorskip("jax.numpy")
    x = jnp.array([5, 3, 5, 9])
    for options in [{"size": 2}, {"size": 6}, {"size": 6, "fill_value": -1}]:
        for result, expected in zip(ls.unique_all(x, **options), jnp.unique_all(x, **options), strict=True):
            assert_same(result, expected)


@pytest.mark.parametrize("name", ["numpy", "torch"])
def test_the_example_of_top_p_sampling(name):
    pytest.importorskip(name)
    example = Path(__file__).parents[2] / "examples" / "top_p_sampling.py"
    run = subprocess.run([sys.executable, example, name], capture_output=True, text=True, check=True)
    assert "the same tokens as NumPy" in run.stdout
