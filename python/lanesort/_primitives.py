"""The table from which PyTorch's operators and JAX's primitives are made: each call's shapes, derivative and batching.

A primitive is a public call whose arguments `_traced.py` has checked. It takes arrays, then `segments`, which is a list
of none, the offsets, or the begins and the ends, and then options that are no arrays. Its `axis` is negative, so a
leading dimension for a batch changes no option.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import lanesort

Array = Any  # Of the framework.
Result = tuple[Sequence[Any], str]  # A shape, which may be symbolic, and the name of a type.


def is_inexact(dtype: str) -> bool:
    """Whether the type can have a derivative."""
    return "float" in dtype or "complex" in dtype


class Framework(ABC):
    """What PyTorch and JAX spell differently."""

    xp: Any  # `torch` or `jax.numpy`, for the functions that they spell alike.
    library: Any  # Its `_libraries.Library`.

    @abstractmethod
    def bind(self, call: "Call") -> Sequence[Array]:
        """Applies the primitive."""

    @abstractmethod
    def adopt(self, x: Any, name: str, like: Array) -> Array:
        """One of the framework's arrays, or a NumPy array, as an operand beside `like`."""

    @abstractmethod
    def placement(self, device: object, memory: object) -> dict[str, Any]:
        """The options that stand for `device=` and `memory=`."""

    @abstractmethod
    def comparable(self, x1: Array, x2: Array) -> tuple[Array, Array]:
        """In types that the framework's primitives compare exactly."""

    @abstractmethod
    def store(self, result: Array, out: Any) -> None: ...

    @abstractmethod
    def type_of(self, x: Array) -> str: ...

    @abstractmethod
    def astype(self, x: Array, dtype: str) -> Array: ...

    @abstractmethod
    def arange(self, n: Any, like: Array) -> Array: ...

    @abstractmethod
    def detach(self, x: Array) -> Array: ...

    @abstractmethod
    def gather(self, x: Array, indices: Array, axis: int) -> Array:
        """The framework's own `take_along_axis`, for indices that are in range and not negative."""

    @abstractmethod
    def loop(self, body: Callable[[Sequence[Array]], Sequence[Array]], arrays: Sequence[Array]) -> Sequence[Array]:
        """Runs `body` on each item of the arrays' first dimension, and stacks its results."""

    @property
    def integer(self) -> str:
        return f"int{self.library.integer_bits()}"

    def is_inexact(self, x: Array) -> bool:
        return is_inexact(self.type_of(x))


@dataclass
class Call:
    framework: Framework
    primitive: "Primitive"
    arrays: Sequence[Array]
    segments: Sequence[Array]
    options: dict[str, Any]

    def run(self) -> Sequence[Array]:
        return self.framework.bind(self)

    def on(self, *arrays: Array) -> "Call":
        return replace(self, arrays=arrays)

    def another(self, name: str, *arrays: Array, **changes: Any) -> Sequence[Array]:
        """Runs another primitive, with those of these segments and options that it takes."""
        primitive = PRIMITIVES[name]
        given = {"index_dtype": self.framework.integer, **self.options, **changes}
        options = {key: given.get(key) for key in primitive.options}
        return Call(self.framework, primitive, arrays, self.segments if primitive.segmented else (), options).run()

    def like(self, i: int = 0) -> Result:
        return self.arrays[i].shape, self.framework.type_of(self.arrays[i])


def batch_alike(call: Call, mapped: Sequence[bool], size: Any) -> Sequence[Array]:
    xp = call.framework.xp
    pairs = zip(call.arrays, mapped, strict=True)
    return call.on(*(x if has else xp.broadcast_to(x, (size, *x.shape)) for x, has in pairs)).run()


def batch_by_loop(call: Call, mapped: Sequence[bool], size: Any) -> Sequence[Array]:
    """`mapped` covers the segments too."""
    operands, count = [*call.arrays, *call.segments], len(call.arrays)

    def body(items: Sequence[Array]) -> Sequence[Array]:
        rest = iter(items)
        merged = [next(rest) if has else x for x, has in zip(operands, mapped, strict=True)]
        return replace(call, arrays=merged[:count], segments=merged[count:]).run()

    return call.framework.loop(body, [x for x, has in zip(operands, mapped, strict=True) if has])


@dataclass(frozen=True, eq=False)
class Primitive:
    """With neither `twin` nor `transpose`, its results are indices or flags, which have no derivative."""

    name: str
    arrays: tuple[str, ...]  # Their names.
    options: tuple[str, ...]
    results: Callable[[Call], Sequence[Result]]
    result_count: int = 1
    segmented: bool = False
    variadic: bool = False  # Its one name is that of any number of arrays.
    twin: Callable[[Call], Sequence[Array]] | None = (
        None  # The same function, in steps that the framework can differentiate.
    )
    twin_rounds: bool = False  # The twin's last bits may differ, so only its derivative is used.
    transpose: Callable[[Call, Array], Array] | None = None  # Of one that is linear in its only array.
    batch: Callable[[Call, Sequence[bool], Any], Sequence[Array]] = batch_alike

    def is_differentiable(self, call: Call) -> bool:
        """Whether any result of the call has a derivative."""
        return bool(self.twin or self.transpose) and any(is_inexact(dtype) for _, dtype in self.results(call))

    def run_eagerly(self, call: Call) -> Sequence[Array]:
        """On plain arrays."""
        options = dict(call.options)
        arrays = [list(call.arrays)] if self.variadic else list(call.arrays)
        if "k" in options:
            arrays.append(options.pop("k"))
        if call.segments:
            options["segments"] = tuple(call.segments) if len(call.segments) == 2 else call.segments[0]
        if (memory := options.pop("memory", None)) is not None:
            options["memory"] = memory
        results = getattr(lanesort, self.name)(*arrays, **options)
        return results if isinstance(results, tuple) else [results]


def batch(call: Call, dimensions: Sequence[int | None]) -> Sequence[Array]:
    """The rule for `vmap`. It is given each operand's dimension of the batch, and the results have theirs first."""
    xp, count = call.framework.xp, len(call.arrays)
    mapped = [d is not None for d in dimensions]
    pairs = zip([*call.arrays, *call.segments], dimensions, strict=True)
    operands = [x if d is None else xp.moveaxis(x, d, 0) for x, d in pairs]
    call = replace(call, arrays=operands[:count], segments=operands[count:])
    rule = batch_by_loop if call.segments else call.primitive.batch  # Only a 1-D array has segments.
    return rule(call, mapped, operands[mapped.index(True)].shape[0])


def with_length(shape: Sequence[Any], axis: int, *lengths: Any) -> tuple[Any, ...]:
    """The shape with `lengths` in the place of the axis."""
    at = len(shape) + axis
    return (*shape[:at], *lengths, *shape[at + 1 :])


def broadcast(a: Sequence[Any], b: Sequence[Any]) -> list[Any]:
    """Of two shapes of one rank that are known to agree."""
    return [second if first == 1 else first for first, second in zip(a, b, strict=True)]


def size_of(shape: Sequence[Any]) -> Any:
    size = 1
    for length in shape:
        size = size * length
    return size


def pick(call: Call, x: Array, indices: Array) -> Array:
    """A gather along the call's axis. The frameworks cannot gather every integer type, so those go through ours."""
    if call.framework.is_inexact(x):
        return call.framework.gather(x, indices, call.options["axis"])
    return call.another("take_along_axis", x, indices)[0]


def indices_of(call: Call) -> Sequence[Result]:
    return [(call.arrays[-1].shape, call.options["index_dtype"])]


def sort_twin(call: Call) -> Sequence[Array]:
    (order,) = call.another("argsort", call.framework.detach(call.arrays[0]))
    return [pick(call, x, order) for x in call.arrays]


def top_k_results(call: Call) -> Sequence[Result]:
    shape, dtype = call.like()
    shape = with_length(shape, call.options["axis"], call.options["k"])
    return [(shape, dtype), (shape, call.options["index_dtype"])]


def top_k_twin(call: Call) -> Sequence[Array]:
    (x,) = call.arrays
    _, indices = call.on(call.framework.detach(x)).run()
    return [pick(call, x, indices), indices]


def searchsorted_batch(call: Call, mapped: Sequence[bool], size: Any) -> Sequence[Array]:
    haystack, needles = call.arrays
    if haystack.ndim == 1:  # It is shared, and takes needles of any shape.
        return call.run()
    if haystack.ndim > 2 or not mapped[0]:
        return batch_alike(call, mapped, size)
    shape = needles.shape[1:] if mapped[1] else needles.shape
    rows = needles.reshape((size, size_of(shape)) if mapped[1] else (size_of(shape),))
    return [batch_alike(call.on(haystack, rows), mapped, size)[0].reshape((size, *shape))]


def scan_results(call: Call) -> Sequence[Result]:
    return [(call.arrays[0].shape, call.options["dtype"])]


def sum_transpose(call: Call, cotangent: Array) -> Array:
    """The sums from the other end."""
    xp, axes = call.framework.xp, (call.options["axis"],)
    length = cotangent.shape[-1]
    wide = [call.framework.astype(each, call.framework.integer) for each in call.segments]
    mirrored = [length - xp.flip(each, (0,)) for each in reversed(wide)]
    (sums,) = replace(call, arrays=[xp.flip(cotangent, axes)], segments=mirrored).run()
    return xp.flip(sums, axes)


def positions(call: Call) -> Array:
    """The indices of a take, checked and counted from the start."""
    x, indices = call.arrays
    return call.another("take", call.framework.arange(x.shape[call.options["axis"]], x), indices, axis=-1)[0]


def take_results(call: Call) -> Sequence[Result]:
    shape, dtype = call.like()
    return [(with_length(shape, call.options["axis"], *call.arrays[1].shape), dtype)]


def take_twin(call: Call) -> Sequence[Array]:
    x, indices = call.arrays
    along = positions(call).reshape(with_length([1] * x.ndim, call.options["axis"], size_of(indices.shape)))
    return [pick(call, x, along).reshape(take_results(call)[0][0])]


def take_batch(call: Call, mapped: Sequence[bool], size: Any) -> Sequence[Array]:
    (x, indices), axis = call.arrays, call.options["axis"]
    if not mapped[1]:
        return call.run()
    if not mapped[0]:
        return [call.framework.xp.moveaxis(call.run()[0], x.ndim + axis, 0)]
    along = indices.reshape(with_length([size] + [1] * (x.ndim - 1), axis, size_of(indices.shape[1:])))
    return [call.another("take_along_axis", x, along)[0].reshape(with_length(x.shape, axis, *indices.shape[1:]))]


def take_along_axis_results(call: Call) -> Sequence[Result]:
    (shape, dtype), indices, axis = call.like(), call.arrays[1], call.options["axis"]
    return [(with_length(broadcast(shape, indices.shape), axis, indices.shape[axis]), dtype)]


def take_along_axis_batch(call: Call, mapped: Sequence[bool], size: Any) -> Sequence[Array]:
    return call.on(*(x if has else x[None] for x, has in zip(call.arrays, mapped, strict=True))).run()


ORDER = ("axis", "descending", "stable", "nans", "signed_zeros", "algorithm")

PRIMITIVES = {
    each.name: each
    for each in [
        Primitive(
            "sort", ("x",), (*ORDER, "device", "memory"), lambda call: [call.like()], segmented=True, twin=sort_twin
        ),
        Primitive("argsort", ("x",), (*ORDER, "index_dtype", "device", "memory"), indices_of, segmented=True),
        Primitive(
            "sort_by_key",
            ("keys", "values"),
            (*ORDER, "device"),
            lambda call: [call.like(0), call.like(1)],
            result_count=2,
            segmented=True,
            twin=sort_twin,
        ),
        Primitive(
            "top_k",
            ("x",),
            ("k", "axis", "mode", "stable", "nans", "signed_zeros", "algorithm", "index_dtype", "device"),
            top_k_results,
            result_count=2,
            twin=top_k_twin,
        ),
        Primitive("lexsort", ("keys",), (*ORDER, "index_dtype", "device"), indices_of, segmented=True, variadic=True),
        Primitive(
            "searchsorted",
            ("x1", "x2"),
            ("side", "descending", "nans", "signed_zeros", "index_dtype", "device"),
            indices_of,
            batch=searchsorted_batch,
        ),
        Primitive(
            "cumulative_sum",
            ("x",),
            ("axis", "dtype", "device", "memory"),
            scan_results,
            segmented=True,
            transpose=sum_transpose,
        ),
        Primitive("take", ("x", "indices"), ("axis", "device"), take_results, twin=take_twin, batch=take_batch),
        Primitive(
            "take_along_axis",
            ("x", "indices"),
            ("axis", "device"),
            take_along_axis_results,
            twin=lambda call: [pick(call, call.arrays[0], positions(call))],
            batch=take_along_axis_batch,
        ),
    ]
}
