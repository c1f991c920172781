"""PyTorch's operators: gradients, transforms, tracers and the compiler."""

import io
import subprocess
import sys

import numpy as np
import pytest
from traced_cases import (
    ANY_ARRAY,
    CASES,
    assert_all_same,
    batches,
    case_of,
    documented,
    each_case,
    each_differentiable_case,
    model_data,
    model_loss,
    outcome,
)

import lanesort as ls

torch = pytest.importorskip("torch")
pytestmark = pytest.mark.filterwarnings("ignore")


@pytest.fixture(params=["cpu", "cuda"] if torch.cuda.is_available() else ["cpu"])
def device(request):
    return request.param


@pytest.fixture(autouse=True)
def fresh_compiler():
    if "torch._dynamo" in sys.modules:
        torch.compiler.reset()


def tensors(arrays, device="cpu", grad=False):
    return [torch.tensor(x, device=device, requires_grad=grad and x.dtype.kind in "fc") for x in arrays]


def arrays(results):
    return [each.detach().cpu().numpy() for each in results]


def loss_of(function):
    def loss(*inputs):
        inexact = [each.reshape(-1) for each in function(*inputs) if each.is_floating_point() or each.is_complex()]
        return sum((each.abs() ** 2 * (torch.arange(len(each)).to(each.device) + 1)).sum() for each in inexact)

    return loss


@each_case
def test_results_are_the_same_with_gradients(case, device):
    function, inputs = case_of(case)
    results = function(*tensors(inputs, device, grad=True))
    assert_all_same(arrays(results), function(*inputs))
    assert all(each.is_contiguous() and each.device.type == device for each in results)


@each_differentiable_case
def test_gradients(case, device):
    function, inputs = case_of(case)
    inputs = tensors(inputs, device, grad=True)
    options = {"fast_mode": True, "nondet_tol": 1e-12}
    assert torch.autograd.gradcheck(function, inputs, check_forward_ad=True, **options)
    assert torch.autograd.gradgradcheck(function, inputs, check_fwd_over_rev=True, **options)


@each_case
def test_vmap(case, device):
    for axes, inputs, expected in batches(case):
        mapped, inputs = torch.vmap(case_of(case)[0], axes), tensors(inputs, device)
        assert_all_same(arrays(mapped(*inputs)), expected)
        nested = torch.vmap(mapped)(*(torch.stack([x, x]) for x in inputs))
        assert_all_same(arrays(nested), [np.stack([each, each]) for each in expected])


@each_differentiable_case
def test_transforms_nest(case):
    function, inputs = case_of(case)
    inputs, loss, func = tensors(inputs), loss_of(function), torch.func
    at = next(i for i, x in enumerate(inputs) if x.is_floating_point() or x.is_complex())

    def of_one(x):
        return loss(*inputs[:at], (x + x.nan_to_num() ** 3 / 9).to(inputs[at].dtype), *inputs[at + 1 :])

    x = inputs[at].real.clone()
    gradient = torch.autograd.functional.jacobian(of_one, x)
    hessian = torch.autograd.functional.hessian(of_one, x)
    torch.testing.assert_close(func.grad(of_one)(x), gradient)
    torch.testing.assert_close(func.vmap(func.grad(of_one))(x[None])[0], gradient)
    torch.testing.assert_close(func.jacfwd(of_one)(x), gradient)
    torch.testing.assert_close(func.hessian(of_one)(x), hessian)
    torch.testing.assert_close(func.jacrev(func.jacrev(of_one))(x), hessian)
    torch.testing.assert_close(func.jacfwd(func.jacfwd(of_one))(x), hessian)
    torch.testing.assert_close(func.functionalize(of_one)(x), of_one(x))


class Recorder(torch.utils._python_dispatch.TorchDispatchMode):
    def __init__(self):
        super().__init__()
        self.calls = {}

    def __torch_dispatch__(self, operator, types, arguments, options=None):
        if operator.namespace == "lanesort":
            self.calls[operator] = arguments
        return operator(*arguments, **(options or {}))


def test_every_operator_passes_opcheck(device):
    with Recorder() as recorder:
        for case in reversed(CASES):
            function, inputs = case_of(case)
            function(*tensors(inputs, device))
        x = torch.tensor([2.0, 1.0, 2.5], device=device)
        ls.unique_values(x), ls.unique_inverse(x), ls.reduce_by_key(x.floor(), x)
    assert {each.name() for each in recorder.calls} >= {f"lanesort::{call.__name__}" for call in ls._CALLS}

    def with_gradient(x):
        return x.clone().requires_grad_(x.is_floating_point())

    for operator, arguments in recorder.calls.items():
        torch.library.opcheck(operator, torch.utils._pytree.tree_map_only(torch.Tensor, with_gradient, arguments))


def make_fx(function, inputs, **options):
    from torch.fx.experimental.proxy_tensor import make_fx

    return make_fx(lambda inputs: function(*inputs), **options)(inputs)


def export(function, inputs, **options):
    module = type("Module", (torch.nn.Module,), {"forward": lambda self, inputs: function(*inputs)})
    return torch.export.export(module(), (inputs,), **options)


TRACERS = {
    "make_fx": make_fx,
    "symbolic": lambda *arguments: make_fx(*arguments, tracing_mode="symbolic"),
    "pre_dispatch": lambda *arguments: make_fx(*arguments, pre_dispatch=True),
    "export": lambda *arguments: export(*arguments, strict=False).module(),
    "strict_export": lambda *arguments: export(*arguments, strict=True).module(),
    "compile": lambda function, _: torch.compile(lambda x: function(*x), backend="aot_eager", fullgraph=True),
}


def all_cases(seed):
    """As one function, since a tracer takes long to start."""
    cases = [case_of(name, seed) for name in CASES]

    def function(*groups):
        return [each for (call, _), group in zip(cases, groups, strict=True) for each in call(*group)]

    return function, [inputs for _, inputs in cases]


@pytest.mark.parametrize("tracer", TRACERS)
def test_a_trace_replays_on_other_data_and_has_gradients(tracer, device):
    """It is traced with no gradients, so its operators must supply them."""
    function, first = all_cases(seed=0)
    traced = TRACERS[tracer](function, [tensors(group, device) for group in first])
    _, other = all_cases(seed=1)
    groups = [tensors(group, device, grad=True) for group in other]
    assert_all_same(arrays(traced(groups)), function(*other))

    leaves = [x for group in groups for x in group if x.requires_grad]
    ours, eager = (
        torch.autograd.grad(loss_of(each)(*groups), leaves, allow_unused=True, materialize_grads=True)
        for each in [lambda *groups: traced(list(groups)), function]
    )
    torch.testing.assert_close(ours, eager)


@pytest.mark.parametrize("op", ["sum", "min", "max"])
def test_reduce_by_key_has_the_gradients_of_scatter_reduce(op, device):
    keys = torch.tensor([5, 0, 5, 5, 0, 9], device=device)
    values = torch.tensor([1.0, 2.0, 1.0, 4.0, -3.0, 7.0], device=device)

    def own(values):
        how = {"sum": "sum", "min": "amin", "max": "amax"}[op]
        return values.new_zeros(3).scatter_reduce(0, keys // 4, values, how, include_self=False)

    for mode in [torch.func.jacrev, torch.func.jacfwd]:
        found = mode(lambda values: ls.reduce_by_key(keys, values, op=op)[1])(values)
        assert torch.equal(found, torch.func.jacrev(own)(values))


@pytest.mark.parametrize("whole", [False, True])
def test_lengths_that_depend_on_the_data_are_compiled(whole):
    def function(x):
        values, counts = ls.unique_counts(x)
        keys, sums = ls.reduce_by_key(x.floor(), x * x)
        return (values * counts).sum() + (keys * sums).sum()

    with torch._dynamo.config.patch(capture_dynamic_output_shape_ops=whole):
        compiled = torch.compile(function, backend="aot_eager", fullgraph=whole)
        for numbers, total, gradient in [([2.5, 1, 2.5], 32, [12, 3, 10]), ([1.0, 2, 3], 42, [3, 9, 19])]:
            x = torch.tensor(numbers, requires_grad=True)
            result = compiled(x)
            assert (result.item(), torch.autograd.grad(result, x)[0].tolist()) == (total, gradient)
    with pytest.raises(TypeError, match="give size"):
        torch.vmap(ls.unique_values)(torch.ones(2, 2))


@pytest.mark.parametrize("method", ["linear", "lower", "higher", "nearest", "midpoint"])
def test_a_quantile_has_the_gradients_of_pytorchs(method, device):
    """With `q` traced, and known beforehand."""
    x = torch.tensor([[3.0, 1.0, float("nan"), 7.0, 4.0], [5.0, 0.0, 2.0, 9.0, 8.5]], device=device)
    q = torch.tensor([0.1, 0.55, 1.0], device=device)

    def found(quantile, *arguments):
        return quantile(*arguments), torch.func.jacrev(quantile, tuple(range(len(arguments))))(*arguments)

    own, own_jacobians = found(lambda x, q: torch.nanquantile(x, q, 1, interpolation=method), x, q)
    options = {"axis": 1, "method": method, "skip_nan": True}
    torch.testing.assert_close(found(lambda x: ls.quantile(x, [0.1, 0.55, 1], **options), x), (own, own_jacobians[:1]))
    torch.testing.assert_close(found(lambda x, q: ls.quantile(x, q, **options), x, q), (own, own_jacobians))


def test_a_quantile_with_a_mapped_q():
    x = torch.tensor([[4.0, 0.0, 2.0], [1.0, 9.0, 5.0]])
    assert torch.vmap(ls.quantile)(x, torch.tensor([0.25, 1.0])).tolist() == [1, 9]


def test_an_input_may_change_before_the_backward_pass():
    x = torch.tensor([3.0, 1.0, 2.0], requires_grad=True)
    y = x * 1
    best = ls.top_k(y, 1).values
    ls.sort(y, out=y)
    (100 * best.sum() + y @ torch.tensor([1.0, 2.0, 3.0])).backward()
    assert x.grad.tolist() == [103, 1, 2]


@pytest.mark.parametrize("call", [ls.median, ls.unique_values])
def test_an_empty_input_stays_in_the_graph(call):
    x = torch.ones(2, requires_grad=True)
    call(x[x > 1]).sum().backward()
    assert x.grad.tolist() == [0, 0]


def test_a_product_with_zeros_has_a_gradient():
    x = torch.tensor([2.0, 0.0, 3.0, 0.0, 5.0], requires_grad=True)
    for segments, expected in [(None, [1, 8, 0, 0, 0]), ([0, 2, 5], [1, 2, 1, 18, 0])]:
        assert torch.autograd.grad(ls.cumulative_prod(x, segments=segments).sum(), x)[0].tolist() == expected


@pytest.mark.skipif(not hasattr(torch.jit, "trace"), reason="this PyTorch has no TorchScript")
def test_jit_trace():
    traced = torch.jit.trace(lambda x: ls.cumulative_sum(ls.sort(x)) + ls.top_k(x, 1).values, torch.ones(3))
    assert traced(torch.tensor([9.0, 8.0, 7.0])).tolist() == [16, 24, 33]


def test_lengths_stay_symbolic():
    def function(x):
        return ls.top_k(ls.cumulative_sum(ls.sort(x), axis=0), x.shape[1] // 2).values

    graphs = []
    compiled = torch.compile(function, backend=lambda graph, _: graphs.append(graph) or graph, dynamic=True)
    for shape in [(3, 8), (5, 12)]:
        x = torch.rand(shape)
        assert torch.equal(compiled(x), function(x))
    assert len(graphs) == 1

    lengths = {0: torch.export.Dim("rows"), 1: torch.export.Dim("columns", min=2)}
    saved = io.BytesIO()
    torch.export.save(export(ls.argsort, [torch.rand(3, 8)], dynamic_shapes=([lengths],)), saved)
    saved.seek(0)
    assert torch.equal(torch.export.load(saved).module()([x]), ls.argsort(x))


def test_the_first_call_of_a_process_may_be_compiled():
    program = """
import lanesort, torch
compiled = torch.compile(lambda x: lanesort.top_k(x, 1).indices, backend="eager", fullgraph=True)
assert compiled(torch.tensor([1.0, 3.0])).tolist() == [1]
"""
    subprocess.run([sys.executable, "-B", "-W", "ignore", "-c", program], check=True)


def test_a_call_itself_can_be_compiled():
    compiled = torch.compile(ls.top_k, backend="aot_eager", fullgraph=torch.__version__ >= "2.13")
    assert compiled(torch.tensor([1.0, 3.0]), 1, mode="smallest").values.tolist() == [1]


def test_a_python_needle_may_change_between_compiled_calls():
    compiled = torch.compile(lambda x, needle: ls.searchsorted(x, needle), backend="aot_eager", fullgraph=True)
    x = torch.tensor([0.1, 0.7, 0.9])
    assert [compiled(x, needle).item() for needle in [0.7, 0.8, 0.0, 1, 0]] == [1, 2, 0, 3, 0]


def test_calls_on_other_arrays_run_between_graphs():
    big = np.array([2**53, 2**53 + 1, 2**63], "u8")

    def function(x):
        exact = ls.searchsorted(big, [float(2**53), 2**63 + 1, -1], side="right")
        letters = ls.sort_by_key(x, np.array(["a", "b", "c"]))[1]
        return ls.sort(x * 2, segments=np.array([0, 2])) + 1, ls.top_k([1, 5], 1).indices, exact, letters

    compiled = torch.compile(function, backend="aot_eager")
    compiled(torch.tensor([3.0, 1.0, 2.0]))
    results = [each.tolist() for each in compiled(torch.tensor([9.0, 8.0, 7.0]))]
    assert results == [[17, 19, 15], [1], [1, 3, 0], ["c", "b", "a"]]


def test_out_and_device_are_traced():
    def function(x):
        ls.sort(x, out=x, device="sim")
        return ls.argsort(-x, out=torch.empty(3, dtype=torch.int32), memory="1MiB")

    x = torch.tensor([3.0, 1.0, 2.0])
    order = torch.compile(function, backend="aot_eager", fullgraph=True)(x)
    assert (x.tolist(), order.tolist(), order.dtype) == ([1, 2, 3], [2, 1, 0], torch.int32)

    leaf = torch.tensor([3.0, 1.0, 2.0], requires_grad=True)
    out = ls.sort(leaf, out=torch.empty(3))
    (out * x).sum().backward()
    assert leaf.grad.tolist() == [3, 1, 2]
    with pytest.raises(RuntimeError, match="leaf"):
        ls.sort(leaf, out=leaf)


def test_a_tangent_passes_through_a_compiled_graph():
    forward = torch.autograd.forward_ad

    def function(x, tangent):
        with forward.dual_level():
            return forward.unpack_dual(ls.cumulative_sum(ls.sort(forward.make_dual(x, tangent)))).tangent

    compiled = torch.compile(function, backend="eager", fullgraph=True)
    assert compiled(torch.tensor([3.0, 1.0, 2.0]), torch.tensor([30.0, 10.0, 20.0])).tolist() == [10, 30, 60]


def test_gradients_follow_the_stable_order(device):
    x = torch.tensor([1.0, float("nan"), 1.0, -0.0, 0.0], dtype=torch.bfloat16, device=device, requires_grad=True)
    ls.sort(x, descending=True).backward(torch.arange(5, device=device).to(x))
    assert x.grad.tolist() == [0, 4, 1, 2, 3]
    x.grad = None
    ls.cumulative_sum(x, dtype=torch.float64).backward(torch.ones(5, dtype=torch.float64, device=device))
    assert x.grad.tolist() == [5, 4, 3, 2, 1]
    assert not ls.cumulative_sum(x, dtype=torch.int32).requires_grad


@pytest.mark.parametrize("call", ANY_ARRAY.values(), ids=ANY_ARRAY)
def test_traced_shapes_and_types_are_the_plain_calls(call):
    def facts(x):
        results = outcome(call, x)
        return results if isinstance(results, type) else [(each.shape, each.dtype) for each in results]

    for dtype in [torch.bool, torch.uint8, torch.int16, torch.int64, torch.bfloat16, torch.float32, torch.float64]:
        for shape in [(), (0,), (2, 0), (0, 2), (2, 3)]:
            x = torch.ones(shape, dtype=dtype)
            assert facts(x.to("meta")) == facts(x), (dtype, shape)
            assert facts(x.clone().requires_grad_(x.is_floating_point())) == facts(x), (dtype, shape)


def test_fake_and_meta_tensors():
    with torch._subclasses.FakeTensorMode():
        values, indices = ls.top_k(torch.empty(4, 9), 2)
    assert (values.shape, indices.dtype, type(indices).__name__) == ((4, 2), torch.int64, "FakeTensor")
    assert ls.sort(torch.empty(2, 3, device="meta"), axis=None).shape == (6,)


def test_tensors_without_memory_are_refused():
    freed = torch.ones(3)
    freed.untyped_storage().resize_(0)
    for x in [freed, torch._to_functional_tensor(torch.ones(3)), torch._efficientzerotensor(3)]:
        with pytest.raises((TypeError, RuntimeError), match=r"ordinary|storage of size 0"):
            ls.sort(x)


def test_what_no_operator_covers_is_refused():
    for function in [
        lambda x: ls.sort([x]),
        lambda x: ls.asarray(x),
        lambda x: ls.sort(x, out=np.ones(3, "f4")),
        lambda x: ls.sort_by_key(x, ["a", "b", "c"]),
        lambda x: ls.sort_by_key(ls.asarray([1, 2, 3]), x),
    ]:
        with pytest.raises(TypeError, match="traced"):
            make_fx(function, [torch.ones(3)])
        with pytest.raises(TypeError, match="traced"):
            function(torch.ones(3, requires_grad=True))


@pytest.mark.parametrize(
    "call",
    [
        lambda x: ls.sort(x, axis=2),
        lambda x: ls.sort(x, nans="first"),
        lambda x: ls.sort(x, descending="yes"),
        lambda x: ls.sort(x * 1j),
        lambda x: ls.sort(x, segments=[0, 1]),
        lambda x: ls.sort(x[0], segments=[0.5]),
        lambda x: ls.sort(x[0], segments=[2, 1]),
        lambda x: ls.sort(x, out=torch.empty(3)),
        lambda x: ls.argsort(x, index_dtype="int8"),
        lambda x: ls.sort_by_key(x, x[0]),
        lambda x: ls.top_k(x, 4),
        lambda x: ls.top_k(x, 1.0),
        lambda x: ls.lexsort([x, x[0]]),
        lambda x: ls.lexsort([x], descending=[True, False]),
        lambda x: ls.searchsorted(x, x.T),
        lambda x: ls.cumulative_sum(x),
        lambda x: ls.cumulative_sum(x, axis=0, out=torch.empty(2, 3, dtype=torch.int64)),
        lambda x: ls.merge(x, x[0]),
        lambda x: ls.merge(x, x.long()),
        lambda x: ls.partition(x, 3),
        lambda x: ls.quantile(x, 1.5),
        lambda x: ls.median(x, axis=(0, -2)),
        lambda x: ls.unique_values(x, size=-1),
        lambda x: ls.unique_values(x, fill_value=0),
        lambda x: ls.reduce_by_key(x, x, op="mean"),
        lambda x: ls.take(x, [2], axis=0),
        lambda x: ls.take(x, [True], axis=0),
        lambda x: ls.take_along_axis(x, [[0], [0], [0]]),
    ],
)
def test_bad_arguments_raise_as_they_do_without_gradients(call):
    with pytest.raises((TypeError, ValueError)) as plain:
        call(torch.ones(2, 3))
    with pytest.raises(plain.type):
        call(torch.ones(2, 3, requires_grad=True))


def test_modes_that_do_not_trace():
    from torch.utils import checkpoint, flop_counter

    x = torch.tensor([3.0, 1.0, 2.0], requires_grad=True)
    modes = [torch.device("meta"), torch.no_grad(), torch.inference_mode(), flop_counter.FlopCounterMode(display=False)]
    for mode in modes:
        with mode:
            assert ls.sort(x).tolist() == ls.sort(x.detach()).tolist() == [1, 2, 3]

    def loss(x):
        return (ls.sort(x) ** 2 * torch.tensor([1.0, 10.0, 100.0])).sum()

    def contexts():
        return checkpoint.create_selective_checkpoint_contexts([torch.ops.aten.mul.Tensor])

    checkpoint.checkpoint(loss, x, use_reentrant=False, context_fn=contexts).backward()
    assert x.grad.tolist() == [600, 2, 40]


@pytest.mark.parametrize("tracer", ["make_fx", "export"])
def test_a_call_inside_a_custom_op(tracer):
    @torch.library.custom_op("lanesort_test::sort", mutates_args=())
    def sort(x: torch.Tensor) -> torch.Tensor:
        return ls.sort(x)

    sort.register_fake(torch.empty_like)
    traced = TRACERS[tracer](lambda x: sort(x) + 1, [torch.tensor([3.0, 1.0, 2.0])])
    assert traced([torch.tensor([9.0, 8.0, 7.0])]).tolist() == [8, 9, 10]


def test_the_documented_sampling_step(device):
    sample = torch.compile(documented("sample"), backend="aot_eager", fullgraph=True)
    logits = torch.tensor([0.05, 0.5, 0.15, 0.3], device=device).log().expand(100, 4)
    draws = (torch.arange(100, device=device) + 0.5) / 100
    assert sample(logits, draws, k=3, p=0.8).bincount(minlength=4).tolist() in ([0, 62, 0, 38], [0, 63, 0, 37])


def test_the_documented_loss(device):
    a = torch.tensor([[3.0], [0.0]], device=device, requires_grad=True)
    loss = documented("sorted_distance")(a, torch.tensor([[1.0], [5.0]], device=device), torch.ones(1, 1).to(a))
    loss.backward()
    assert (loss.item(), a.grad.tolist()) == (2.5, [[-2], [-1]])


def test_a_compiled_model_trains_as_with_pytorchs_own_calls(device):
    """The one test that runs Inductor."""

    def train(backend, *calls):
        tokens, targets, *weights = tensors(model_data(), device)
        optimiser = torch.optim.SGD([each.requires_grad_() for each in weights], lr=0.5)
        loss = torch.compile(
            lambda: model_loss(torch, *calls, weights, tokens, targets), backend=backend, fullgraph=True
        )
        losses = []
        for _ in range(20):
            optimiser.zero_grad()
            losses.append(loss())
            losses[-1].backward()
            optimiser.step()
        return torch.stack(losses).detach()

    ours = train("inductor", ls.top_k, ls.argsort, ls.sort)
    own = train("aot_eager", torch.topk, lambda x: torch.argsort(x, stable=True), lambda x: torch.sort(x).values)
    torch.testing.assert_close(ours, own, rtol=1e-4, atol=0)
    assert ours[-1] < ours[0] / 2
