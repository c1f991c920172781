"""The views of `lanesort.Array`, and its indexing, printing and pickling, beside NumPy's."""

import copy
import gc
import math
import operator
import pickle
import random
import subprocess
import sys

import numpy as np
import pytest
from reference import KEY_TYPES, assert_same

import lanesort as ls

TYPES = [*KEY_TYPES, "c8", "c16"]


def numbers(shape, dtype="i4", seed=0):
    return np.random.default_rng(seed).integers(0, 2 if dtype == "?" else 100, shape).astype(dtype)


def random_array(rng, least=0):
    shape = [rng.choice([least, 1, 2, 3, 4, 5, 6, 7]) for _ in range(rng.randint(least, 4))]
    return numbers(shape, rng.choice(TYPES), rng.getrandbits(32))


def random_slice(rng):
    bounds = [rng.choice([None, None, None, rng.randint(-8, 8), rng.choice([-(2**70), 2**70])]) for _ in range(2)]
    return slice(*bounds, rng.choice([None, None, 1, -1, -1, 2, -2, 3, 2**70, -(2**70)]))


def random_key(rng, shape, index_array=False):
    items = [rng.randrange(-n, n) if n and rng.random() < 0.35 else random_slice(rng) for n in shape]
    if index_array and items:
        axis = rng.randrange(len(shape))
        sizes = [rng.randint(0, 3) for _ in range(rng.randint(0, 2))] if shape[axis] else [0]
        values = [rng.randrange(-shape[axis], shape[axis]) for _ in range(math.prod(sizes))]
        items[axis] = np.array(values, rng.choice(["i1", "i4", "i8"])).reshape(sizes)
    begin = rng.randint(0, len(items))
    if rng.random() < 0.5:
        items[begin : begin + rng.randint(0, 2)] = [...]
    elif rng.random() < 0.5:
        del items[begin:]
    if len(shape) < 5 and rng.random() < 0.4:
        items.insert(rng.randint(0, len(items)), None)
    return tuple(items)


def random_view(rng, shape):
    """A function that does the same to either library's array of that shape."""
    kind = rng.choice(["index", "index", "transpose", "reshape"])
    if kind == "index":
        key = random_key(rng, shape)
        return operator.itemgetter(key if any(item is ... for item in key) else (*key, ...))
    if kind == "transpose":
        axes = [axis - rng.choice([0, len(shape)]) for axis in rng.sample(range(len(shape)), len(shape))]
        choices = [lambda x: x.T, lambda x: x.transpose(), lambda x: x.transpose(axes), lambda x: x.transpose(*axes)]
        return rng.choice(choices + [lambda x: x.mT] * (len(shape) > 1))
    sizes, left = [], math.prod(shape)
    for _ in range(rng.randint(0, 3)):
        sizes.append(rng.choice([n for n in range(1, 8) if left % n == 0]))
        left //= sizes[-1]
    sizes.append(rng.choice([left, -1]))
    rng.shuffle(sizes)
    return rng.choice([lambda x: x.reshape(sizes), lambda x: x.reshape(*sizes)])


def test_chains_of_views_are_numpys(quick_device):
    rng = random.Random(1)
    for _ in range(300 if quick_device == "cpu" else 40):
        host = whole_host = random_array(rng)
        x = whole = ls.asarray(host, device=quick_device)
        for _ in range(3):
            step = random_view(rng, host.shape)
            host, x = step(host), step(x)
            assert (type(x), x.device) == (ls.Array, whole.device)
            assert_same(x, host)
            if quick_device == "cpu":
                assert_same(np.from_dlpack(x), host)
                assert np.shares_memory(x, whole) == np.shares_memory(host, whole_host)


def test_an_index_array_is_numpys(quick_device):
    rng = random.Random(2)
    for _ in range(1000 if quick_device == "cpu" else 50):
        host = random_array(rng)
        key = random_key(rng, host.shape, index_array=True)
        convert = rng.choice([np.asarray, lambda each: ls.asarray(each, device=quick_device)])
        ours = tuple(convert(each) if isinstance(each, np.ndarray) else each for each in key)
        assert_same(ls.asarray(host, device=quick_device)[ours], host[key])


def test_calls_read_and_write_only_a_views_elements(quick_device):
    rng = random.Random(3)
    calls = [ls.sort, lambda x, out=None: ls.cumulative_sum(x, axis=0, dtype=x.dtype, out=out)]
    for _ in range(100 if quick_device == "cpu" else 15):
        host = numbers([rng.randint(3, 9) for _ in range(3)], rng.choice(["i1", "u2", "i4", "i8"]), rng.getrandbits(32))
        x = ls.asarray(host, device=quick_device)
        key, axes = (random_slice(rng), random_slice(rng)), rng.sample(range(2), 2)
        call, source, target = rng.choice(calls), rng.randrange(3), rng.randrange(3)
        for array in [host, x]:
            out = array[..., target][key].transpose(axes)
            assert call(array[..., source][key].transpose(axes), out=out) is out
        assert_same(x, host)


def test_a_pipeline(back_end):
    host = numbers((50, 6))
    x = ls.asarray(host, device=back_end)
    ranked = x[ls.argsort(x[:, 0])[::-1]]
    result = ls.empty((2, 15), "int32", device=back_end)
    ls.sort(ranked[:5].T.reshape(2, -1), out=result[::-1])
    expected = np.sort(host[np.argsort(host[:, 0], kind="stable")[::-1]][:5].T.reshape(2, -1))[::-1]
    assert (result.device, result.tolist()) == (x.device, expected.tolist())
    assert ls.asarray(numbers(9, "i1"), device=back_end)[3:6].tolist() == numbers(9)[3:6].tolist()


def test_a_view_outlives_its_array(quick_device):
    host = numbers((100, 100))
    view = ls.asarray(host, device=quick_device)[10:].T[::-1].reshape(10, 10, 90)
    gc.collect()
    others = [ls.asarray(host * 0, device=quick_device) for _ in range(3)]
    assert_same(view, host[10:].T[::-1].reshape(10, 10, 90))
    assert_same(others[0], host * 0)


def test_a_reversed_view_is_exported_as_a_copy():
    x = ls.asarray(numbers((3, 4)))
    assert np.from_dlpack(x[::-1]).strides == (16, 4)
    assert np.shares_memory(np.from_dlpack(x[1:, ::2].T), x) and np.shares_memory(np.from_dlpack(x[::-1][:1]), x)
    with pytest.raises(BufferError, match="negative step"):
        np.from_dlpack(x[::-1], copy=False)


def test_other_forms_of_index():
    host = numbers((4, 5))
    x = ls.asarray(host, device="sim")
    for key in [[], [[1], [-1]], range(3), ((1, 2), 0), np.uint8(2), np.array([3], "u8"), (), (slice(np.int8(1)), 2)]:
        assert_same(x[key], host[key])
    order = ls.argsort(x[:, 0])
    assert_same(x[order[0]], host[host[:, 0].argmin()])
    assert_same(x[: ls.asarray(2, device="sim")], host[:2])
    assert [row.tolist() for row in x] == host.tolist()
    assert [row.tolist() for row in reversed(x)] == host[::-1].tolist()


@pytest.mark.parametrize(
    ("attempt", "error", "words"),
    [
        (lambda x: x[2], IndexError, "index 2 is out of range for axis 0, whose size is 2"),
        (lambda x: x[..., -4], IndexError, "index -4 .* axis 1"),
        (lambda x: x[2**70], IndexError, "out of range"),
        (lambda x: x[None, :, [0, 3]], IndexError, "index 3 .* axis 1"),
        (lambda x: x[0, 0, 0], IndexError, "3 axes"),
        (lambda x: x[..., ...], IndexError, "only one"),
        (lambda x: x[1.0], IndexError, "float64"),
        (lambda x: x["a"], IndexError, "U1"),
        (lambda x: x[np.timedelta64(1)], IndexError, "timedelta64"),
        (lambda x: x[::0], ValueError, "step"),
        (lambda x: x[:0.5], TypeError, "slice"),
        (lambda x: x[(None,) * 7], ValueError, "limit is 8"),
        (lambda x: x[True], TypeError, "boolean mask"),
        (lambda x: x[[True, False]], TypeError, "boolean mask"),
        (lambda x: x[ls.isin(x, x)], TypeError, "boolean mask"),
        (lambda x: x[[0], [1]], TypeError, "only one index array"),
        (lambda x: x[ls.asarray([0], device="sim:amd")], ValueError, "sim:amd"),
        (lambda x: x[ls.asarray([2], device="sim")].tolist(), ValueError, "ind"),
        (lambda x: operator.setitem(x, 0, 1), TypeError, "assignment"),
        (lambda x: x.reshape(4), ValueError, "sizes differ"),
        (lambda x: x.reshape(-1, -1), ValueError, "negative"),
        (lambda x: x[:0].reshape(0, -1), ValueError, "any size"),
        (lambda x: x.reshape(6.0), TypeError, "integer"),
        (lambda x: x.reshape(), TypeError, "shape"),
        (lambda x: x.T.reshape(6, copy=False), ValueError, "without a copy"),
        (lambda x: x.transpose(0, 0), ValueError, "once"),
        (lambda x: x.transpose(0, 1, 2), ValueError, "axis"),
        (lambda x: x[0].mT, ValueError, "two axes"),
        (lambda x: iter(x[0, 0]), TypeError, "0-d"),
        (lambda x: float(x[0]), TypeError, "0-d"),
        (lambda x: operator.index(ls.asarray(True)), TypeError, "bool"),
        (lambda x: ls.sort(x[:, :2], out=x[:, 1:]), ValueError, "overlap"),
        (lambda x: ls.empty(-1), ValueError, "negative"),
        (lambda x: ls.empty((2**40, 2**40)), ValueError, "limit"),
        (lambda x: ls.empty(2**40, device="sim"), MemoryError, "sim"),
        (lambda x: ls.empty(None), TypeError, "integer"),
        (lambda x: ls.empty(1, "M8[s]"), TypeError, "datetime64"),
    ],
)
def test_refusals(attempt, error, words):
    with pytest.raises(error, match=words):
        attempt(ls.asarray(numbers((2, 3)), device="sim"))


def test_empty():
    for shape, dtype in [(3, None), ((), "c8"), ([2, 0], bool), (np.array([1, 2]), np.float16), (np.array(4), int)]:
        x, expected = ls.empty(shape, dtype), np.empty(shape, dtype)
        assert (x.shape, x.dtype, x.device) == (expected.shape, expected.dtype, "cpu")
    assert "shape=(100, 100)" in repr(ls.empty((100, 100), device="sim"))


def test_copies_are_apart(quick_device):
    host = numbers((3, 4))
    x = ls.asarray(host, device=quick_device)
    copies = [copy.copy(x), copy.deepcopy(x), x.reshape(3, 4, copy=True), x[[0, 1, 2]]]
    ls.sort(x, out=x)
    for each in copies:
        assert each.device == x.device
        assert_same(each, host)


def test_a_0d_array_is_a_number():
    x = ls.asarray([2.5, -1], device="sim")
    assert (float(x[0]), int(x[0]), complex(x[1]), x[1].tolist()) == (2.5, 2, -1 + 0j, -1.0)
    assert f"{x[0]:.2f} {x[1]} {x}" == "2.50 -1.0 [ 2.5 -1. ]"
    assert operator.index(ls.asarray([2**64 - 1], device="sim")[0]) == 2**64 - 1


@pytest.mark.parametrize("options", [{}, {"threshold": 5, "edgeitems": 1, "precision": 2}, {"threshold": 0}])
@pytest.mark.parametrize("shape", [(), (0,), (2, 0), (7,), (1000,), (1001,), (200, 6), (7, 8, 30), (2, 600, 1)])
def test_it_prints_as_numpy_does(shape, options):
    for dtype in ["?", "i2", "f4", "c16"]:
        host = np.asarray(np.random.default_rng(1).normal(0, 100, shape)).astype(dtype)
        x = ls.asarray(host, device="sim")
        with np.printoptions(**options):
            assert (str(x), str(x.T)) == (str(host), str(host.T))
        assert x.tolist() == host.tolist()


def test_repr():
    assert repr(ls.asarray(1.5)) == "lanesort.Array(1.5, dtype=float64, device='cpu')"
    assert repr(ls.empty((2, 0), "i1")) == "lanesort.Array([], shape=(2, 0), dtype=int8, device='cpu')"
    assert repr(ls.asarray(np.arange(2000).reshape(2, -1), device="sim")).splitlines() == [
        "lanesort.Array([[   0,    1,    2, ...,  997,  998,  999],",
        "                [1000, 1001, 1002, ..., 1997, 1998, 1999]],",
        "               shape=(2, 1000), dtype=int64, device='sim:nvidia')",
    ]


def test_only_corners_are_read_back(monkeypatch):
    x, sizes, read = ls.empty((1000, 1000), device="sim"), [], ls._core.to_numpy
    monkeypatch.setattr(ls._core, "to_numpy", lambda array: sizes.append(array.size) or read(array))
    repr(x)
    assert 36 <= sum(sizes) <= 49


@pytest.mark.parametrize("protocol", [2, pickle.HIGHEST_PROTOCOL])
def test_a_pickle_comes_back_on_its_device(quick_device, protocol):
    for dtype in TYPES:
        bits = np.random.default_rng(1).bytes(24 * np.dtype(dtype).itemsize)
        host = np.frombuffer(bits, dtype).reshape(4, 6) if dtype != "?" else numbers((4, 6), "?")
        x = ls.asarray(host, device=quick_device)
        for key in [np.s_[::-2, 1:], np.s_[1, 2, ...], np.s_[:0]]:
            loaded = pickle.loads(pickle.dumps(x[key], protocol))
            assert ls.asarray(loaded, device=quick_device) is loaded
            assert_same(loaded, host[key])


@pytest.mark.parametrize("absent", [b"opencl:999", b"unheard:00"])
def test_a_pickle_names_its_absent_device(absent):
    stored = pickle.dumps(ls.asarray([1], device="sim:nvidia")).replace(b"sim:nvidia", absent)
    with pytest.raises(NotImplementedError, match=f"pickled on {absent.decode()}"):
        pickle.loads(stored)


def test_bfloat16_needs_no_numpy_type():
    program = """
import lanesort, pickle, sys
x = lanesort.cumulative_sum(lanesort.asarray([1.5, -4], device="sim"), dtype="bfloat16")
x = pickle.loads(pickle.dumps(x[::-1]))
print(repr(x), x.tolist(), x[0], "ml_dtypes" in sys.modules)
"""
    printed = subprocess.run(
        [sys.executable, "-B", "-c", program], check=True, stdout=subprocess.PIPE, text=True
    ).stdout
    assert printed == "lanesort.Array([-2.5,  1.5], dtype=bfloat16, device='sim:nvidia') [-2.5, 1.5] -2.5 False\n"
