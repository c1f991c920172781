"""JAX's primitives: jit, gradients, vmap and sharding. The file needs a process of its own, for its CPU devices."""

import os
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from reference import KEY_TYPES, assert_same
from traced_cases import (
    ANY_ARRAY,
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

jax = pytest.importorskip("jax")
pytest.importorskip("jax.export")
jnp, P = jax.numpy, jax.P
jax.config.update("jax_num_cpu_devices", 2)
jax.config.update("jax_disable_most_optimizations", jax.default_backend() == "cpu")  # It halves the time to compile.


@pytest.fixture(params=sorted({"cpu", jax.default_backend()}))
def device(request):
    device = jax.devices(request.param)[0]
    with jax.default_device(device):
        yield device


@pytest.fixture
def x64():
    jax.config.update("jax_enable_x64", True)
    yield
    jax.config.update("jax_enable_x64", False)


@each_case
def test_jit_and_vmap(case, device, x64):
    function, inputs = case_of(case)
    axes, mapped, expected = zip(*batches(case), strict=True)

    @jax.jit
    def every_way(inputs, mapped):
        return function(*inputs), [jax.vmap(function, a)(*arrays) for a, arrays in zip(axes, mapped, strict=True)]

    plain, batched = every_way(inputs, mapped)
    assert_all_same(plain, function(*inputs))
    assert all(each.devices() == {device} for each in plain)
    for ours, theirs in zip(batched, expected, strict=True):
        assert_all_same(ours, theirs)


@each_differentiable_case
def test_gradients(case, device, x64):
    """Both modes and the second order, in one direction, against finite differences of the calls on NumPy's arrays."""
    function, inputs = case_of(case)
    rng = np.random.default_rng(1)
    directions = [rng.random(x.shape) if x.dtype.kind in "fc" else None for x in inputs]

    def loss(t):
        moved = [x if d is None else x + (t + t * t) * d for x, d in zip(inputs, directions, strict=True)]
        inexact = [each.reshape(-1) for each in function(*moved) if each.dtype.kind in "fc"]
        return sum(((abs(each) ** 2 * (np.arange(len(each)) + 1)).sum() for each in inexact), 0 * t)

    step = 1e-4
    below, at, above = (loss(t) for t in [-step, 0.0, step])
    first, second = (above - below) / (2 * step), (above - 2 * at + below) / step**2
    modes = [jax.grad(loss), jax.jacfwd(loss), jax.grad(jax.grad(loss)), jax.jacfwd(jax.grad(loss))]
    found = jax.jit(lambda t: [mode(t) for mode in modes])(0.0)
    np.testing.assert_allclose(found, [first, first, second, second], rtol=1e-4, atol=1e-4)


def test_gradients_without_jit(device):
    x = jnp.array([1.0, np.nan, 1.0, -0.0, 0.0], "bfloat16")
    assert jax.vjp(lambda x: ls.sort(x, descending=True), x)[1](jnp.arange(5, dtype=x.dtype))[0].tolist() == [
        0,
        4,
        1,
        2,
        3,
    ]
    assert jax.grad(lambda x: ls.cumulative_sum(x, dtype="float32").sum())(x).tolist() == [5, 4, 3, 2, 1]
    assert jax.grad(lambda x: x[ls.argsort(x)[0]] + ls.searchsorted(x[3:], x[0]))(x).tolist() == [0, 0, 0, 1, 0]
    with jax.disable_jit():
        assert jax.vmap(ls.argsort)(x[None]).tolist() == [[3, 4, 0, 2, 1]]


def test_lengths_that_depend_on_the_data(device):
    keys, values = jnp.array([5, 0, 5, 5, 0]), jnp.array([1.0, 2.0, 1.0, 4.0, -3.0])
    assert jax.grad(lambda x: ls.unique_values(x) @ jnp.arange(1.0, 5.0))(values).tolist() == [2, 3, 0, 4, 1]
    for op, own in [("sum", jax.ops.segment_sum), ("min", jax.ops.segment_min)]:

        def ours(values, op=op):
            return ls.reduce_by_key(keys, values, op=op)[1]

        assert_same(jax.jit(ours)(values), own(values, keys // 5, 2))
        assert_same(jax.jit(jax.jacrev(ours))(values), jax.jacrev(own)(values, keys // 5, 2))
    for function in [jax.jit(ls.unique_counts), jax.vmap(ls.unique_values), jax.jit(lambda x: ls.reduce_by_key(x, x))]:
        with pytest.raises(TypeError, match="depends on keys that are being traced"):
            function(keys)


def test_unique_pads_as_jax_does(device):
    x = jnp.array([3, 1, 3, 2])
    for size in [2, 5]:
        for fill in [None, -7]:
            ours = jax.jit(lambda x, fill, size=size: ls.unique_all(x, size=size, fill_value=fill))(x, fill)
            assert_all_same(ours, jnp.unique_all(x, size=size, fill_value=fill))


def test_quantiles_without_x64(device):
    """In float32, 0.58 * 50 would be 29."""
    x = jnp.arange(51.0)
    for skip_nan in [False, True]:
        gradient = jax.jit(jax.grad(lambda x, skip=skip_nan: ls.quantile(x, 0.58, method="lower", skip_nan=skip)))(x)
        assert gradient.tolist() == (x == 28).tolist()
    assert jax.jit(jax.value_and_grad(ls.quantile, 1))(2 * x, 0.25) == (25, 100)
    assert jax.jit(ls.median)(jnp.array([1, 2])).dtype == "float32"


def test_every_type_and_option(device, x64):
    numbers = np.array([3, -0.0, np.nan, 0.0, 7, 1, -np.nan, 3, 2])
    keys = [(numbers if "f" in t else np.nan_to_num(numbers)).astype(t) for t in [*KEY_TYPES, "bfloat16"]]
    orders = [
        {},
        {"nans": "largest", "descending": True},
        {"nans": "by_sign", "signed_zeros": True, "algorithm": "merge"},
    ]

    def function(keys):
        return [ls.sort(x) for x in keys] + [ls.argsort(keys[-2], **order) for order in orders]

    assert_all_same(jax.jit(function)(keys), function(keys))


@pytest.mark.parametrize(
    ("shape", "dtype"), [((), "f4"), ((2, 0), "f4"), ((0, 2), "i2"), ((5,), "bfloat16"), ((5,), "u1")]
)
def test_small_arrays_give_what_they_do_without_jit(shape, dtype):
    x = jax.device_put(np.random.default_rng(1).integers(0, 3, shape).astype(dtype), jax.devices("cpu")[0])
    plain = {name: outcome(call, x) for name, call in ANY_ARRAY.items()}
    errors = {name: each for name, each in plain.items() if isinstance(each, type)}
    assert {name: outcome(jax.jit(ANY_ARRAY[name]), x) for name in errors} == errors
    traced = jax.jit(lambda x: {name: outcome(call, x) for name, call in ANY_ARRAY.items() if name not in errors})(x)
    for name, results in traced.items():
        assert_all_same(results, plain[name])


def test_long_arrays(device):
    x = np.random.default_rng(1).random(300_001, "f4")

    def function(x):
        return ls.argsort(x, index_dtype="int32"), *ls.sort_by_key(x, -x), ls.cumulative_sum(x)

    assert_all_same(jax.jit(function)(x), function(x))


def test_subnormals_are_kept(device):
    """XLA's threads flush them."""
    x = np.array([3, 0, 1, 2], "u4").view("f4")
    assert_same(jax.jit(ls.cumulative_sum)(x).view("u4"), np.array([3, 3, 4, 6], "u4"))
    assert jax.jit(ls.argsort)(x).tolist() == [1, 2, 3, 0]


def test_types_without_x64(device):
    x = jnp.array([200, 100], "uint8")
    assert [jax.jit(call)(x).dtype for call in [ls.argsort, ls.cumulative_sum]] == ["int32", "uint32"]
    assert jax.jit(ls.searchsorted)(jnp.array([0.1, 0.7, 0.9], "bfloat16"), 0.7) == 1
    assert jax.jit(lambda x: ls.searchsorted(x, 0.7))(jnp.array([0.1, 0.7, 0.9], "bfloat16")) == 1
    assert jax.jit(lambda at: ls.take([10, 20], at))(-1) == 20
    for function, message in [
        (lambda x: ls.argsort(x, index_dtype="int64"), "jax_enable_x64"),
        (lambda x: ls.take([0.1, 0.2], x), "jax_enable_x64"),
        (lambda x: ls.searchsorted(x.astype("int32"), x.astype("float32")), "astype"),
    ]:
        with pytest.raises(TypeError, match=message):
            jax.jit(function)(x)


@pytest.mark.parametrize(
    ("function", "argument"),
    [
        (ls.quantile, 0.5),
        (lambda x, number: ls.isin(number, x), 0.7),
        (ls.isin, 0.7),
        (ls.isin, 1 + 1j),
        (lambda x, _: ls.isin(x, [1, None]), 0),
        (lambda x, _: ls.isin([np.float32(0.7).item()], x), 0),
        (lambda x, _: ls.searchsorted(x, jnp.full(2, 0.7)), 0),  # Its type is weak, as a traced number's is.
    ],
)
def test_python_numbers_mean_the_same_under_jit(function, argument):
    x = jax.device_put(np.array([0.1, 0.7, 1], "bfloat16"), jax.devices("cpu")[0])
    assert_same(jax.jit(function)(x, argument), function(x, argument))


def test_what_cannot_be_traced_is_refused():
    for function, message in [
        (lambda x: ls.top_k(x, x[0]), "k is being traced"),
        (lambda x: ls.sort(x, out=x), "cannot change"),
        (lambda x: ls.sort(x, device="sim"), "cannot be traced"),
        (lambda x: ls.sort([x, x]), "being traced"),
        (ls.asarray, "being traced"),
        (lambda x: ls.unique_values(x, size=3, fill_value=x.mean()), "may not hold"),
    ]:
        with pytest.raises(TypeError, match=message):
            jax.jit(function)(jnp.array([2, 1]))


def test_bad_data_is_reported():
    with jax.default_device(jax.devices("cpu")[0]):
        for function in [ls.take, jax.grad(lambda x, at: ls.take(x, at).sum()), lambda x, at: ls.sort(x, segments=at)]:
            with pytest.raises(Exception, match="INVALID_ARGUMENT: lanesort"):
                jax.block_until_ready(jax.jit(function)(jnp.ones(3), jnp.array([0, 4])))


def test_donation(device):
    step = jax.jit(lambda x: ls.sort(x * -2), donate_argnums=0)
    x = jnp.array([1, 3, 2])
    order = ls.argsort(x)
    assert (step(step(x)).tolist(), order.tolist(), x.is_deleted()) == ([4, 8, 12], [0, 2, 1], True)


def test_results_stay_on_the_inputs_device():
    for device in {jax.devices("cpu")[1], jax.devices()[-1]}:
        x = jax.device_put(np.array([2, 0, 1], "i4"), device)
        results = [*ls.top_k(x, 2), ls.searchsorted(ls.sort(x), [0.5]), ls.cumulative_sum(x, include_initial=True)]
        assert [each.tolist() for each in results] == [[2, 1], [0, 2], [1], [0, 2, 2, 3]]
        results += [*ls.unique_counts(x), *ls.reduce_by_key(x, x), ls.median(x)]
        assert all(each.devices() == {device} for each in results)
        assert ls.sort(x, device="sim").tolist() == [0, 1, 2]


def mesh_of(kind):
    return jax.make_mesh((2,), ("i",), (getattr(jax.sharding.AxisType, kind),), devices=jax.devices("cpu"))


@pytest.mark.parametrize("kind", ["Auto", "Explicit"])
@pytest.mark.parametrize("spec", [P("i"), P(None, "i")], ids=["across", "along"])
def test_a_sharded_input(kind, spec):
    host = np.random.default_rng(1).random((4, 6), "f4")
    x = jax.device_put(host, jax.NamedSharding(mesh_of(kind), spec))
    for call in [ls.sort, jax.jit(ls.sort)]:
        assert_same(call(x), np.sort(host))
        assert call(x).devices() == x.devices()
    use_mesh = getattr(jax.sharding, "use_mesh", jax.sharding.set_mesh)  # It has been renamed.
    with use_mesh(mesh_of(kind)) if kind == "Explicit" else jax.default_device(None):
        gradient = jax.jit(jax.grad(lambda x: ls.top_k(x, 1).values.sum()))(x)
        rows = jax.jit(jax.vmap(ls.sort))(x)
    assert_same(gradient, (host == host.max(-1, keepdims=True)).astype("f4"))
    assert_same(rows, np.sort(host))


def test_shard_map_sums_the_gradient_of_a_shared_operand():
    def local(table, at):
        return ls.cumulative_sum(ls.take(table, at))

    function = jax.shard_map(local, mesh=mesh_of("Auto"), in_specs=(P(), P("i")), out_specs=P("i"))
    table, at = np.array([1, 10, 100], "f4"), np.array([0, 1, 2, 1], "i4")
    assert jax.jit(function)(table, at).tolist() == [1, 11, 100, 110]
    assert jax.jit(jax.grad(lambda table: function(table, at).sum()))(table).tolist() == [2, 2, 2]


@pytest.mark.parametrize("platform", ["cuda", "rocm"])
def test_it_lowers_for_gpus(platform):
    lowered = jax.jit(ls.argsort).trace(jnp.ones(3)).lower(lowering_platforms=(platform,))
    assert "custom_call @lanesort" in lowered.as_text()


def test_an_exported_program_takes_any_length():
    function = jax.jit(lambda x: ls.top_k(ls.cumulative_sum(ls.sort(x)), x.shape[0] - 1).values)
    check = jax.export.DisabledSafetyCheck.custom_call("lanesort")
    x = jax.ShapeDtypeStruct(jax.export.symbolic_shape("n"), "float32")
    exported = jax.export.export(function, disabled_checks=[check])(x)
    assert exported.call(jnp.array([3.0, 1.0, 2.0])).tolist() == [6, 3]


def test_the_declarations_match_xlas_header():
    compiler = shutil.which(os.environ.get("CXX", "c++")) or pytest.skip("there is no C++ compiler")
    here = Path(__file__).parent
    folders = [f"-I{each}" for each in [jax.ffi.include_dir(), here.parents[1] / "python/binding"]]
    subprocess.run([compiler, "-std=c++20", "-fsyntax-only", "-w", *folders, here / "xla_declarations.cpp"], check=True)


def test_the_documented_loss(device):
    loss = jax.jit(jax.value_and_grad(documented("sorted_distance")))
    value, gradient = loss(jnp.array([[3.0], [0.0]]), jnp.array([[1.0], [5.0]]), jnp.ones((1, 1)))
    assert (value, gradient.tolist()) == (2.5, [[-2], [-1]])


def test_a_compiled_model_trains_as_with_jaxs_own_calls(device):
    def train(*calls):
        tokens, targets, *weights = map(jnp.asarray, model_data())

        def step(weights):
            loss, gradients = jax.value_and_grad(lambda w: model_loss(jnp, *calls, w, tokens, targets))(weights)
            return [w - 0.5 * gradient for w, gradient in zip(weights, gradients, strict=True)], loss

        step, losses = jax.jit(step, donate_argnums=0), []
        for _ in range(20):
            weights, loss = step(weights)
            losses.append(loss)
        return np.array(losses)

    ours = train(ls.top_k, ls.argsort, ls.sort)
    np.testing.assert_allclose(ours, train(jax.lax.top_k, jnp.argsort, jnp.sort), rtol=1e-5)
    assert ours[-1] < ours[0] / 2


@pytest.mark.parametrize(("narrow", "wide"), [("float32", "float64"), ("bfloat16", "float64"), ("bfloat16", "float32")])
def test_mixed_types_keep_subnormals(x64, narrow, wide):
    exact = np.array([-1, -(2.0**-130), -0.0, 2.0**-133, 3 * 2.0**-133, 2.0**-126, np.inf])
    a, b = exact.astype(jnp.dtype(narrow)), exact.astype(wide)
    assert jax.jit(ls.searchsorted)(a, b).tolist() == list(range(7))
    assert jax.jit(ls.isin)(a, b[::2]).tolist() == [True, False] * 3 + [True]
    assert np.asarray(jax.jit(ls.merge)(a, b)).tobytes() == np.repeat(b, 2).tobytes()
    assert [jax.jit(ls.searchsorted)(a, float(needle)) for needle in exact] == list(range(7))
    assert jax.grad(lambda a: ls.merge(a, jnp.asarray(b))[2])(jnp.asarray(a)).tolist() == [0, 1, 0, 0, 0, 0, 0]
    sums = jax.jit(lambda a: ls.cumulative_sum(a, dtype="complex128"))(a[3:5])
    assert np.asarray(sums).tolist() == [2.0**-133, 2.0**-131]
