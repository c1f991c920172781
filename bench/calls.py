"""The `calls` suite: the calls around a sort, and the inputs that most favour a peer, on one thread of the CPU.

Most cases time a whole call from Python, with the allocation of its result, and take NumPy's answer as the reference.
"""

import functools
import itertools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from bench import cpu
from bench.jobs import Job, bits
from bench.native import Array, Build
from bench.python_peers import import_polars, import_torch
from bench.race import Contestant, Match, module_peer, timed
from bench.results import Case

SIZE = 4 * 10**6
SIZES = {"1e6": 10**6, "4e6": SIZE}
GROUPS = 10**5
QUANTILES = [0.01, 0.25, 0.5, 0.75, 0.99]
SHORT_CALLS = 500

# Takes a library and the inputs. For PyTorch they are tensors.
Call = Callable[..., Any]


def as_arrays(result: Any) -> list[Array]:
    return [np.asarray(each) for each in (result if isinstance(result, tuple | list) else [result])]


def same_bits(results: list[Array], expected: list[Array]) -> bool:
    pairs = zip(results, expected, strict=True)
    return all(a.dtype == b.dtype and np.array_equal(bits(a), bits(b)) for a, b in pairs)


def same_values(results: list[Array], expected: list[Array], *_inputs: Array) -> bool:
    return all(np.array_equal(a, b) for a, b in zip(results, expected, strict=True))


@dataclass(frozen=True)
class PythonJob:
    make_inputs: Callable[[], Sequence[Any]]
    reference: Call  # Gives lanesort's results bit for bit, with NumPy.
    size: int
    accepts: Callable[..., bool] = same_values  # Takes a peer's results, the reference's, and the inputs.
    calls: int = 1

    @property
    def elements(self) -> int:
        return self.size * self.calls

    def is_exact(self, results: list[Array]) -> bool:
        return same_bits(results, data_of(self)[1])

    def is_right(self, results: list[Array]) -> bool:
        inputs, expected = data_of(self)
        return self.accepts(results, expected, *inputs)


@functools.lru_cache(maxsize=1)
def data_of(job: PythonJob) -> tuple[Sequence[Any], list[Array]]:
    """The inputs, which no contestant changes, and the expected results."""
    inputs = job.make_inputs()
    return inputs, as_arrays(job.reference(np, *inputs))


def contestant(name: str, load: Callable[[], Any], call: Call, tensors: bool = False) -> Contestant:
    def run(job: PythonJob) -> tuple[float, list[Array]]:
        library, inputs = load(), data_of(job)[0]
        if tensors:
            inputs = [import_torch().from_numpy(each) for each in inputs]

        def repeat() -> Any:
            for _ in range(job.calls - 1):
                call(library, *inputs)
            return call(library, *inputs)

        seconds, result = timed(repeat)
        return seconds, as_arrays(result)

    return Contestant(name, run, exact=name == "lanesort", essential=name == "lanesort")


def ours(build: Build, call: Call, tensors: bool = False) -> Contestant:
    def on_one_thread() -> Any:
        package = build.package()
        package.set_threads(1)
        return package

    return contestant("lanesort", on_one_thread, call, tensors)


def numpy(call: Call, name: str = "NumPy") -> Contestant:
    return contestant(name, lambda: np, call)


def torch(call: Call) -> Contestant:
    return contestant("PyTorch", import_torch, call, tensors=True)


def polars(call: Call) -> Contestant:
    return contestant("Polars", import_polars, call)


def named(function: str, **options: Any) -> Call:
    """For a function that has one name in several libraries."""
    return lambda library, *inputs: getattr(library, function)(*inputs, **options)


def normal(dtype: str, *shape: int, seed: int = 1) -> Array:
    return np.random.default_rng(seed).standard_normal(shape).astype(dtype)


def uniform(size: int, distinct: int = 2**62, seed: int = 1) -> Array:
    """Drawn from so many int64 values, which spread over the type's range."""
    return np.random.default_rng(seed).integers(distinct, size=size) * 0x5851F42D4C957F2D


def keys(kind: str, size: int, seed: int = 1) -> Array:
    return normal("float32", size, seed=seed) if kind == "float32/normal" else uniform(size, size, seed)


def sorts(build: Build) -> Iterator[Case]:
    def appended(dtype: str) -> list[Array]:
        x = normal(dtype, SIZE)
        x[: SIZE - SIZE // 100].sort()
        return [x]

    for function, dtype in itertools.product(["sort", "argsort"], ["float32", "float64"]):
        stable = named(function, kind="stable")
        match = Match(ours(build, named(function)), [numpy(stable, "NumPy stable")], 1)
        job = PythonJob(functools.partial(appended, dtype), stable, SIZE)
        yield match.case(f"calls/appended/{function}/{dtype}", job)

    def rounded(deviation: int) -> list[Array]:
        return [np.round(deviation * normal("float32", SIZE))]

    for deviation in [1, 10]:
        job = PythonJob(functools.partial(rounded, deviation), named("sort", kind="stable"), SIZE)
        match = Match(ours(build, named("sort")), [numpy(named("sort"))], 0.9)
        yield match.case(f"calls/both-zeros/deviation-{deviation}", job)

    match = Match(cpu.OURS, [cpu.VQSORT], 0.9, [cpu.IPS4O])
    yield match.case("calls/zipf-pairs/uint32", Job(build, "sort_by_key", "uint32", (10**6,), "zipf"))

    by_member = Contestant("lanesort", module_peer("lanesort", "lanesort", "structs").run, exact=True)
    match = Match(by_member, [cpu.STD_STABLE_SORT], 0.8, unit="ns a call")
    yield match.case("calls/structs/8", cpu.batch(build, "sort_by_key", "uint32", "uniform", 8))

    for peer, dtype in itertools.product([cpu.IPS4O, cpu.POLARS], ["uint32", "float64"]):
        name = f"calls/beside-{peer.name.lower()}/{dtype}"
        yield Match(cpu.OURS, [peer], cpu.ELSEWHERE).case(name, Job(build, "sort", dtype, (SIZE,)))


def searches(build: Build) -> Iterator[Case]:
    search = named("searchsorted")

    def with_sorted_needles(length: int) -> list[Array]:
        return [np.sort(normal("float64", length)), np.sort(normal("float64", SIZE, seed=2))]

    for label, length in [("1e4", 10**4), ("4e6", SIZE)]:
        job = PythonJob(functools.partial(with_sorted_needles, length), search, SIZE)
        yield Match(ours(build, search), [numpy(search)], 2).case(f"calls/sorted-needles/{label}", job)

    job = PythonJob(lambda: [np.sort(normal("float32", 256)), normal("float32", SIZE, seed=2)], search, SIZE)
    yield Match(ours(build, search), [torch(search)], 5).case("calls/edges/256", job)

    def one_needle(make_inputs: Callable[[], Sequence[Any]], call: Call) -> PythonJob:
        return PythonJob(make_inputs, call, SIZE, calls=SHORT_CALLS)

    match = Match(ours(build, search), [numpy(search)], 0.7, unit="µs a call")
    yield match.case("calls/one-needle/float64", one_needle(lambda: [np.sort(normal("float64", SIZE)), 0.3], search))

    def through_sorter(library: Any, x: Array, sorter: Array) -> Any:
        return library.searchsorted(x, 0.3, sorter=sorter)

    def times() -> Sequence[Any]:
        return [np.arange(SIZE).astype("M8[s]"), np.datetime64(SIZE // 3, "s")]

    def unsorted() -> Sequence[Any]:
        return [x := normal("float64", SIZE), np.argsort(x)]

    for label, call, make_inputs in [("datetime64", search, times), ("sorter", through_sorter, unsorted)]:
        match = Match(ours(build, call), [numpy(call)], unit="µs a call", at_most=1000)
        yield match.case(f"calls/no-pass/{label}", one_needle(make_inputs, call))


def sums(build: Build) -> Iterator[Case]:
    def whole_numbers(dtype: str) -> list[Array]:
        """Their sums are exact in any association."""
        return [np.random.default_rng(1).integers(8, size=(SIZE // 4, 4)).astype(dtype)]

    for axis, dtype in itertools.product([0, 1], ["float32", "float64"]):
        call = named("cumulative_sum", axis=axis)
        match = Match(ours(build, call), [numpy(call), torch(named("cumsum", dim=axis))], 1.2)
        job = PythonJob(functools.partial(whole_numbers, dtype), call, SIZE)
        yield match.case(f"calls/sums/axis-{axis}/{dtype}", job)


def top_ks(build: Build) -> Iterator[Case]:
    def case(name: str, shape: tuple[int, ...], k: int, peer: Contestant, at_least: float, calls: int = 1) -> Case:
        in_order = peer.name == "PyTorch"

        def reference(_np: Any, x: Array) -> tuple[Array, Array]:
            chosen = np.argsort(-x, kind="stable")[..., :k]
            chosen = chosen if in_order else np.sort(chosen)
            return np.take_along_axis(x, chosen, -1), chosen

        def has_the_values(results: list[Array], expected: list[Array], x: Array) -> bool:
            return np.array_equal(np.sort(np.take_along_axis(x, results[-1], -1)), np.sort(expected[0]))

        job = PythonJob(lambda: [normal("float32", *shape)], reference, int(np.prod(shape)), has_the_values, calls)
        select = ours(build, lambda ls, x: ls.top_k(x, k) if in_order else ls.top_k(x, k, sorted=False), in_order)
        return Match(select, [peer], at_least, unit="µs a call" if calls > 1 else "ns an element").case(name, job)

    topk, tenth = torch(lambda library, x: library.topk(x, 5)), SIZE // 10
    yield case("calls/top_k/rows", (SIZE // 1000, 1000), 5, topk, 3)
    yield case("calls/top_k/tenth", (SIZE,), tenth, numpy(lambda _, x: np.argpartition(x, -tenth)[-tenth:]), 1)
    yield case("calls/top_k/tensor", (1, 64), 5, topk, 0.7, SHORT_CALLS)


def stable_partition(x: Array) -> Array:
    """The positions of the lesser half, of the middle element and of the greater half, each in their input order."""
    order, middle = np.argsort(x, kind="stable"), len(x) // 2
    return np.concatenate([np.sort(order[:middle]), order[middle : middle + 1], np.sort(order[middle + 1 :])])


def is_partition(results: list[Array], expected: list[Array], x: Array) -> bool:
    """Of values, or of positions if the reference's are."""
    got, middle = results[0], len(x) // 2
    if not np.array_equal(np.sort(got), np.sort(expected[0])):
        return False
    values = got if np.array_equal(np.sort(got), np.sort(x)) else x[got]
    return bool(values[:middle].max() <= values[middle] <= values[middle + 1 :].min())


def ascending_unique(*returned: str) -> Call:
    """NumPy's `unique_*` functions promise no order, so the reference is `unique`."""
    return named("unique", **{f"return_{each}": True for each in returned})


def on_keys(build: Build, kind: str, label: str) -> Iterator[Case]:
    size = SIZES[label]

    def case(function: str, at_least: float | None, call: Call, job: PythonJob, peer: Call | None = None) -> Case:
        match = Match(ours(build, call), [numpy(peer or call)], at_least)
        return match.case(f"calls/{function}/{kind}/{label}", job)

    def on_one_array(reference: Call, accepts: Callable[..., bool] = same_values) -> PythonJob:
        return PythonJob(lambda: [keys(kind, size)], reference, size, accepts)

    def quantiles(library: Any, x: Array) -> Any:
        return library.quantile(x, QUANTILES)

    def halves(function: str) -> Call:
        return lambda library, x: getattr(library, function)(x, size // 2)

    yield case("median", 3, named("median"), on_one_array(named("median")))
    yield case("quantile", 3, quantiles, on_one_array(quantiles))
    yield case("partition", 1, halves("partition"), on_one_array(lambda _, x: x[stable_partition(x)], is_partition))
    yield case("argpartition", 1, halves("argpartition"), on_one_array(lambda _, x: stable_partition(x), is_partition))

    job = on_one_array(ascending_unique(), lambda results, expected, _: same_values([np.sort(results[0])], expected))
    yield case("unique_values", cpu.ELSEWHERE, named("unique_values"), job)
    for function, at_least, returned in [
        ("unique_counts", 1.2, ["counts"]),
        ("unique_inverse", 4, ["inverse"]),
        ("unique_all", 4, ["index", "inverse", "counts"]),
    ]:
        yield case(function, at_least, named(function), on_one_array(ascending_unique(*returned)))
    yield case(
        "isin", 4, named("isin"), PythonJob(lambda: [keys(kind, size), keys(kind, size // 4, 2)], named("isin"), size)
    )

    def sort_both(_np: Any, a: Array, b: Array) -> Array:
        both = np.concatenate([a, b])
        both.sort(kind="stable")
        return both

    job = PythonJob(lambda: [np.sort(keys(kind, size // 2, seed)) for seed in [1, 2]], sort_both, size)
    yield case("merge", 2, named("merge"), job, sort_both)


def reductions(build: Build) -> Iterator[Case]:
    def make_inputs(size: int) -> list[Array]:
        """The values are whole numbers, so their sums are exact in any association."""
        return [uniform(size, GROUPS), np.round(100 * normal("float64", size)) + 0.0]

    def reference(_np: Any, labels: Array, values: Array) -> tuple[Array, Array]:
        groups, inverse = np.unique(labels, return_inverse=True)
        return groups, np.bincount(inverse, values)

    def group_by(pl: Any, labels: Array, values: Array) -> Any:
        return pl.DataFrame({"key": labels, "value": values}).group_by("key").sum().sort("key").get_columns()

    match = Match(ours(build, named("reduce_by_key")), [polars(group_by)], 1)
    for label, size in SIZES.items():
        job = PythonJob(functools.partial(make_inputs, size), reference, size)
        yield match.case(f"calls/reduce_by_key/int64/{label}", job)


def cases(build: Build) -> Iterator[Case]:
    for part in [sorts, searches, sums, top_ks]:
        yield from part(build)
    for kind, label in itertools.product(["float32/normal", "int64/uniform"], SIZES):
        yield from on_keys(build, kind, label)
    yield from reductions(build)
