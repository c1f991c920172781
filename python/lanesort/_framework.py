"""What `_torch.py` and `_jax.py` have in common: the framework's own operations, and the form of a primitive.

A primitive is a public call whose arguments have been checked. It takes arrays, then `segments`, which is a list of
none, the offsets, or the begins and the ends, and then options that are no arrays. Its `axis` is negative, so a leading
dimension for a batch changes no option.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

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

    def is_number(self, x: Array) -> bool:
        """Whether the tracer made `x` from a real Python number, which has no type of its own."""
        return False

    @abstractmethod
    def store(self, result: Array, out: Any) -> None: ...

    @abstractmethod
    def type_of(self, x: Array) -> str: ...

    @abstractmethod
    def astype(self, x: Array, dtype: str) -> Array: ...

    def constant(self, values: Any, dtype: str, like: Array) -> Array:
        """Numbers on the host, rounded to `dtype`."""
        return self.astype(self.adopt(np.asarray(values, dtype.replace("bfloat16", "float32")), "x", like), dtype)

    def move_axis(self, x: Array, source: int, destination: int) -> Array:
        return self.xp.moveaxis(x, (source,), (destination,))  # PyTorch cannot map the form that takes integers.

    @abstractmethod
    def arange(self, n: Any, like: Array) -> Array: ...

    @abstractmethod
    def detach(self, x: Array) -> Array: ...

    @abstractmethod
    def gather(self, x: Array, indices: Array, axis: int) -> Array:
        """The framework's own `take_along_axis`, for indices that are in range and not negative."""

    @abstractmethod
    def scatter_add(self, x: Array, indices: Array, length: Any) -> Array:
        """The sum of the elements of the 1-D `x` that have each index."""

    @abstractmethod
    def encode(self, positions: Array) -> Array:
        """Floats of the type `real` that rise with the positions, and from which `decode` gets them back exactly."""

    @abstractmethod
    def decode(self, codes: Array) -> Array: ...

    @abstractmethod
    def count_distinct(self, x: Any) -> int | None:
        """None if the framework lets a result's length depend on the data. It then has `unknown_length`."""

    def unknown_length(self) -> Any:
        raise NotImplementedError

    @abstractmethod
    def loop(self, body: Callable[[Sequence[Array]], Sequence[Array]], arrays: Sequence[Array]) -> Sequence[Array]:
        """Runs `body` on each item of the arrays' first dimension, and stacks its results."""

    @property
    def integer(self) -> str:
        """The widest that it has."""
        return f"int{self.library.integer_bits()}"

    @property
    def real(self) -> str:
        return f"float{self.library.integer_bits()}"

    def sum_type(self, dtype: str) -> str:
        """As `default_sum_type` in the binding."""
        if is_inexact(dtype) or dtype.endswith("64"):
            return dtype
        return f"u{self.integer}" if dtype.startswith("u") and self.library.unsigned_sums else self.integer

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


@dataclass(frozen=True, eq=False)
class Primitive:
    """It has at most one of `twin`, `surrogate` and `transpose`. With none, its results have no derivative."""

    name: str
    arrays: tuple[str, ...]  # Their names.
    options: tuple[str, ...]
    results: Callable[[Call], Sequence[Result]]
    # Takes which arrays have a first dimension for the batch, and its size. The results all have it first.
    batch: Callable[[Call, Sequence[bool], Any], Sequence[Array]]
    result_count: int = 1
    segmented: bool = False
    variadic: bool = False  # Its one name is that of any number of arrays.
    # The same function, bit for bit, in steps that the framework can differentiate.
    twin: Callable[[Call], Sequence[Array]] | None = None
    # The same but for rounding, so that only its derivative is used. It is also given the true results.
    surrogate: Callable[[Call, Sequence[Array]], Sequence[Array]] | None = None
    # Of one that is linear in its only array.
    transpose: Callable[[Call, Array], Array] | None = None

    def is_differentiable(self, call: Call) -> bool:
        """A scan may turn floats into integers."""
        has_rule = self.twin or self.surrogate or self.transpose
        return bool(has_rule) and is_inexact(call.options.get("dtype", "float"))


PRIMITIVES: dict[str, Primitive] = {}  # `_primitives.py` fills it.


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


def flat(x: Array) -> Array:
    return x.reshape((size_of(x.shape),))
