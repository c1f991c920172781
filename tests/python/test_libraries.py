"""PyTorch, CuPy and JAX, where they are installed, on the CPU and on any GPU that they have."""

from types import SimpleNamespace

import numpy as np
import pytest
from reference import assert_same

import lanesort as ls


@pytest.fixture
def torch():
    return pytest.importorskip("torch")


@pytest.fixture
def jax():
    return pytest.importorskip("jax")


@pytest.fixture(params=["cpu", "cuda"])
def torch_device(request, torch):
    if request.param == "cuda" and not torch.cuda.is_available():
        pytest.skip("PyTorch has no GPU")
    return request.param


@pytest.fixture(params=["torch-cpu", "torch-cuda", "cupy", "jax-cpu", "jax-gpu"])
def library(request):
    name, _, where = request.param.partition("-")
    module = pytest.importorskip(name)
    try:
        if name == "torch":
            calls = {"make": lambda x: module.tensor(x, device=where), "read": lambda x: x.cpu().numpy()}
        elif name == "cupy":
            calls = {"make": module.asarray, "read": module.asnumpy}
        else:
            calls = {"make": lambda x: module.device_put(x, module.devices(where)[0]), "read": np.asarray}
        calls["make"](np.zeros(1, "i4"))
    except (RuntimeError, AssertionError) as error:
        pytest.skip(f"{request.param}: {error}")
    return SimpleNamespace(**calls, integer="i4" if name == "jax" else "i8")


@pytest.mark.parametrize("shape", [(0,), (100,), (300_001,), (70, 33)], ids=str)
def test_results_are_of_the_library_and_device(library, shape):
    host = np.random.default_rng(1).integers(-99, 99, shape).astype("i2")
    x, order = library.make(host), np.argsort(host, kind="stable")
    k = min(shape[-1], 5)

    def check(result, expected):
        assert (type(result), result.device) == (type(x), x.device)
        assert_same(library.read(result), expected)

    check(ls.sort(x.swapaxes(0, -1), axis=0), np.sort(host.T, axis=0))
    check(ls.sort(x, device="cpu"), np.sort(host))
    check(ls.sort(x, device=x.device), np.sort(host))
    check(ls.argsort(x), order.astype(library.integer))
    check(ls.sort_by_key(x, x * 2)[1], np.sort(host) * 2)
    check(ls.top_k(x, k, mode="smallest").indices, order[..., :k].astype(library.integer))
    check(ls.lexsort([x, x % 3]), np.lexsort([host, host % 3]).astype(library.integer))
    options = {"axis": 0, "include_initial": True}
    check(ls.cumulative_sum(x, **options), np.cumulative_sum(host, dtype=library.integer, **options))
    assert_same(ls.asarray(x), host)


def test_searches_and_segments(library):
    host, needles = np.array([5, 1, 3, 3], "i4"), np.array([3, 3.5, -1e30, np.nan], "f4")
    x = library.make(host)
    for x2 in [needles, needles.tolist(), library.make(needles)]:
        for found in [ls.searchsorted(ls.sort(x), x2), ls.searchsorted(x, x2, sorter=ls.argsort(x))]:
            assert (type(found), found.device) == (type(x), x.device)
            assert_same(library.read(found), np.array([1, 3, 0, 4], library.integer))
    for offsets in [[0, 3, 4], library.make(np.array([0, 3, 4], "i4"))]:
        assert_same(library.read(ls.sort(x, segments=offsets)), host[[1, 2, 0, 3]])


@pytest.mark.parametrize("dtype", ["bool", "uint8", "int64", "float16", "bfloat16", "float32", "float64"])
@pytest.mark.parametrize("descending", [False, True])
def test_the_order_of_torch(torch, torch_device, dtype, descending):
    x = (torch.rand(40, 300, generator=torch.manual_seed(1)) * 50).floor().to(getattr(torch, dtype))
    if x.is_floating_point():
        x[x > 45] = float("nan")
    for view in [x, x.T, x[::3, 1::2], x[:1].expand(5, -1)]:
        expected = torch.sort(view, stable=True, descending=descending)
        there = view.to(torch_device)
        values, indices = (call(there, descending=descending, nans="largest") for call in [ls.sort, ls.argsort])
        torch.testing.assert_close(indices.cpu(), expected.indices, rtol=0, atol=0)
        torch.testing.assert_close(values.cpu(), expected.values, rtol=0, atol=0, equal_nan=True)
        assert values.is_contiguous() and values.data_ptr() % 64 == 0


def test_torch_options(torch, torch_device):
    x = torch.tensor([200, 100, 3], dtype=torch.uint8, device=torch_device)
    torch.testing.assert_close(ls.cumulative_sum(x), torch.cumsum(x, 0))
    assert ls.cumulative_sum(x, dtype=torch.bfloat16).tolist() == [200, 300, 304]
    assert ls.argsort(x, index_dtype=torch.int32, device=x.device).dtype == torch.int32
    assert ls.sort(x, out=x) is x and x.tolist() == [3, 100, 200]
    assert ls.sort(torch.nn.Parameter(x, requires_grad=False)).tolist() == [3, 100, 200]
    negated = torch.tensor([1j, 2j], device=torch_device).conj().imag
    assert ls.sort(negated).tolist() == [-2, -1]


NEEDLES = [0.7, 0.1, 0.9, np.float64(0.7), 1.001, 2**24 + 1, 2049, 257, 1e300, -1e300, 1e-60, -1e-60, True]
HAYSTACK = [-np.inf, 0, 0.1, 0.7, 0.9, 1, 256, 2048, 2**24, np.inf]


@pytest.mark.parametrize("side", ["left", "right"])
@pytest.mark.parametrize("dtype", ["float16", "bfloat16", "float32", "float64"])
def test_a_python_needle_takes_the_type_of_a_torch_tensor(torch, torch_device, dtype, side):
    x = torch.tensor(HAYSTACK, dtype=torch.float64, device=torch_device).to(getattr(torch, dtype))
    expected = [torch.searchsorted(x, needle, side=side).item() for needle in NEEDLES]
    assert [ls.searchsorted(x, needle, side=side).item() for needle in NEEDLES] == expected
    assert ls.searchsorted(x, [float(each) for each in NEEDLES], side=side).tolist() == expected
    assert ls.searchsorted(x.flip(0), 0.7, side=side, sorter=ls.argsort(x.flip(0))).item() == expected[0]


def test_a_typed_needle_stays_exact_beside_a_torch_tensor(torch):
    x = torch.tensor([0.1, 0.7, 0.9])
    assert ls.searchsorted(x, 0.7).item() == 1
    assert ls.searchsorted(x.numpy(), 0.7).item() == np.searchsorted(x.numpy(), 0.7) == 2
    assert ls.searchsorted(x, torch.tensor([0.7], dtype=torch.float64)).tolist() == [2]
    assert ls.searchsorted(torch.tensor([2**24, 2**24 + 1]), float(2**24 + 1)).item() == 1


@pytest.mark.filterwarnings("ignore:overflow encountered")
@pytest.mark.parametrize("dtype", ["bfloat16", "float32"])
def test_a_python_needle_takes_the_type_of_a_jax_array(jax, dtype):
    x, needles = jax.numpy.array(HAYSTACK, dtype), [each for each in NEEDLES if type(each) is float]
    needles.remove(1e-60), needles.remove(-1e-60)
    expected = [int(jax.numpy.searchsorted(x, needle)) for needle in needles]
    assert [int(ls.searchsorted(x, needle)) for needle in needles] == expected


def test_a_torch_tensor_beside_lists_and_out(torch):
    with pytest.raises(TypeError, match="detach"):
        ls.sort([torch.ones(2, requires_grad=True)])
    with pytest.raises(TypeError, match="rounds"):
        ls.sort([torch.tensor([2**53 + 1]), torch.tensor([0.5])])
    with pytest.raises(TypeError, match="change the terms"):
        ls.cumulative_sum(torch.full((4,), 0.5), out=torch.zeros(4, dtype=torch.int64))
    assert ls.cumulative_sum(torch.tensor([1, 2]), out=torch.zeros(2, dtype=torch.int32)).tolist() == [1, 3]


def test_torch_refusals(torch):
    for x in [torch.eye(2).to_sparse(), torch.ones(2, dtype=torch.complex64)]:
        with pytest.raises(TypeError, match=r"dense|complex"):
            ls.sort(x)
    with pytest.raises(TypeError, match="as_subclass"):
        ls.sort(torch.ones(2).as_subclass(type("Metres", (torch.Tensor,), {})))
    with pytest.raises(TypeError, match="float32"):
        ls.sort(torch.ones(2).to(torch.float8_e5m2))
    with pytest.raises(ValueError, match="overlaps itself"):
        ls.sort(torch.ones(3), out=torch.ones(1).expand(3))


def test_torch_autograd_notices_a_sort_in_place(torch):
    x = torch.tensor([2.0, 1.0])
    loss = (torch.ones(2, requires_grad=True) * x).sum()
    ls.sort(x, out=x)
    with pytest.raises(RuntimeError, match="inplace"):
        loss.backward()


@pytest.mark.parametrize("size", [1000, 1_000_003])
def test_capture_in_a_torch_graph(torch, size):
    if not torch.cuda.is_available():
        pytest.skip("PyTorch has no GPU")
    x = torch.zeros(size, dtype=torch.int32, device="cuda")

    def calls():
        return ls.argsort(x), ls.sort_by_key(x, x)[1], ls.cumulative_sum(x, include_initial=True)

    calls()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        order, values, sums = calls()
    for _ in range(2):
        x.random_(1000)
        graph.replay()
        expected = torch.sort(x, stable=True)
        assert torch.equal(order, expected.indices) and torch.equal(values, expected.values)
        assert torch.equal(sums[1:], torch.cumsum(x, 0)) and sums[0] == 0


def test_jax_rules(jax):
    x = jax.numpy.array([2, 1], "bfloat16")
    assert ls.sort(x).dtype == x.dtype
    with pytest.raises(TypeError, match="JAX"):
        ls.sort(x, out=x)
    with pytest.raises(TypeError, match="x64"):
        ls.argsort(x, index_dtype="int64")
    jax.config.update("jax_enable_x64", True)
    try:
        assert ls.argsort(x).dtype == "int64"
    finally:
        jax.config.update("jax_enable_x64", False)
