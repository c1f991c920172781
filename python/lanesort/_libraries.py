"""What the extension needs to know about other array libraries. None is imported before its arrays are seen."""

import contextvars
import functools
import importlib
import os
import re
import sys
from collections.abc import Iterator
from typing import Any

from lanesort import _core, _IsColumn


def more_than_numbers(name: str, kind: type, conversion: str) -> TypeError:
    return TypeError(
        f"{name} is a {kind.__module__}.{kind.__qualname__}, which may have a unit, a mask or an order that lanesort "
        f"would lose; if its bare numbers will do, convert it with {conversion}"
    )


class Untraceable(TypeError):
    """A call that can only run at once. It does, unless one of its arrays is traced."""


class Library:
    """Any producer of DLPack. The work goes on our stream, and its results are `lanesort.Array`s."""

    allocates = False  # Whether it has `empty`, `capsule` and `stream`.
    donates = False  # Whether it reuses an array's memory for results, which fails while we hold a capsule of it.
    narrows_numbers = False  # Whether a Python number takes an array's float type when the two are compared.
    unsigned_sums = True
    why_no_graphs: str | None = None
    module = ""  # Of one that traces. `lanesort._MODULE` has its `Framework`, which works from this version on:
    oldest_traced = (0, 0)
    registered: Any = None

    def is_traced(self, array: Any) -> bool:
        """Whether a call on the array cannot run at once."""
        return False

    def prefers_tracing(self, array: Any) -> bool:
        return self.is_traced(array)

    def framework(self) -> Any:
        """None if the library is too old. The first use registers its primitives."""
        if self.registered is None:
            version = tuple(map(int, re.findall(r"\d+", sys.modules[self.module].__version__)[:2]))
            if version >= self.oldest_traced:
                self.registered = importlib.import_module(f"lanesort._{self.module}").FRAMEWORK
        return self.registered

    def refusal(self, fault: str) -> TypeError:
        """For a traced array that has come to be read as an ordinary one."""
        if not self.framework():
            return TypeError(f"{fault}, which needs {self.module} {'.'.join(map(str, self.oldest_traced))} or later")
        return TypeError(
            f"{fault}, and nothing would record this use of it; pass it whole, not in a list, to a call other than "
            "asarray or explain, or detach it outside any trace"
        )

    def export(self, array: Any, name: str, writing: bool) -> Any:
        """The array's DLPack capsule. A subclass first refuses what cannot be read exactly."""
        stream = _core.own_stream(*map(int, array.__dlpack_device__()))
        try:
            return array.__dlpack__(stream=stream, max_version=(1, 0))
        except TypeError:  # It is from before DLPack 1.
            return array.__dlpack__(stream=stream)

    def adopt(self, result: _core.Array) -> Any:
        return result

    def integer_bits(self) -> int:
        return 64


class Torch(Library):
    allocates = True
    narrows_numbers = True
    unsigned_sums = False
    module, oldest_traced = "torch", (2, 6)
    modes_that_do_not_trace = ("torch.utils.checkpoint", "torch.utils.flop_counter")

    def __init__(self) -> None:
        self.met = False

    def jit_watcher(self) -> Any:
        """Gives something true under `torch.jit.trace`, which PyTorch is removing."""
        return getattr(sys.modules["torch"]._C, "_is_tracing", bool)

    def meet(self) -> None:
        """On the first tensor: registers the operators, and opens the extension's fast path."""
        torch = sys.modules["torch"]
        core = torch._C
        self.met = True
        self.framework()
        watchers = (
            core._len_torch_dispatch_stack,
            core._is_torch_function_mode_enabled,
            self.jit_watcher(),
            core._are_functorch_transforms_active,
        )
        _core.bind_torch(self, torch, watchers)

    def is_traced(self, array: Any) -> bool:
        """Whether PyTorch must see the call. A tracer would otherwise see the result allocated and never written."""
        torch = sys.modules["torch"]
        core = torch._C
        if (array.requires_grad and torch.is_grad_enabled()) or array.is_meta or self.jit_watcher()():
            return True
        if type(array).__torch_dispatch__ is not torch.Tensor.__torch_dispatch__:
            return True
        if core._are_functorch_transforms_active() and any(
            map(core._functorch.is_functorch_wrapped_tensor, [array, torch.empty(0)])
        ):
            return True
        if core._len_torch_dispatch_stack() or core._is_torch_function_mode_enabled():
            included, excluded = (
                core._dispatch_tls_is_dispatch_key_included,
                core._dispatch_tls_is_dispatch_key_excluded,
            )
            if included(core.DispatchKey.PreDispatch) and not excluded(core.DispatchKey.PreDispatch):
                return True
            modes = torch.utils._python_dispatch._get_current_dispatch_mode_stack()
            if not excluded(core.DispatchKey.Python) and any(
                type(mode).__module__ not in self.modes_that_do_not_trace for mode in modes
            ):
                return True
        forward = torch.autograd.forward_ad
        return bool(forward._current_level >= 0 and forward.unpack_dual(array).tangent is not None)

    def export(self, array: Any, name: str, writing: bool) -> Any:
        torch = sys.modules["torch"]
        if not self.met:
            self.meet()
        if self.is_traced(array):
            raise self.refusal(f"{name} requires gradients, has no elements of its own or is being traced")
        self.refuse_subclass(type(array), name)
        if array.layout is not torch.strided or array.is_nested or array.is_quantized:
            raise TypeError(f"{name} is a sparse, nested or quantized tensor; pass an ordinary dense one")
        if array.is_neg() or array.is_conj():
            if writing:
                raise TypeError(f"{name} is a lazily negated or conjugated view; pass an ordinary tensor")
            array = array.resolve_neg().resolve_conj()
        if writing:  # So that autograd notices if it has saved the old elements.
            torch.autograd.graph.increment_version(array)
        return torch.utils.dlpack.to_dlpack(array.detach() if array.requires_grad else array)

    def refuse_subclass(self, kind: Any, name: str) -> None:
        """One that has its own `__torch_dispatch__` gets the operator, and decides for itself."""
        torch = sys.modules["torch"]
        is_ordinary = kind is torch.Tensor or issubclass(kind, torch.nn.Parameter)
        if not is_ordinary and kind.__torch_dispatch__ is torch.Tensor.__torch_dispatch__:
            raise more_than_numbers(name, kind, "as_subclass(torch.Tensor)")

    def capsule(self, array: Any) -> Any:
        return sys.modules["torch"].utils.dlpack.to_dlpack(array)

    def empty(self, like: Any, shape: tuple[int, ...], dtype: str) -> Any:
        torch = sys.modules["torch"]
        return torch.empty(size=shape, dtype=getattr(torch, dtype), device=like.device)

    def stream(self, array: Any) -> int:
        return int(sys.modules["torch"].cuda.current_stream(array.device).cuda_stream)


class CuPy(Library):
    allocates = True
    why_no_graphs = (
        "CuPy would give the call's scratch memory to other arrays, which each replay would overwrite; call lanesort "
        "outside the capture, or on PyTorch tensors under torch.cuda.graph"
    )

    def export(self, array: Any, name: str, writing: bool) -> Any:
        if type(array) is not sys.modules["cupy"].ndarray:
            raise more_than_numbers(name, type(array), "view(type=cupy.ndarray)")
        return self.capsule(array)

    def capsule(self, array: Any) -> Any:
        with array.device:
            return array.__dlpack__(stream=-1)  # No ordering is needed: the work goes on CuPy's own stream.

    def empty(self, like: Any, shape: tuple[int, ...], dtype: str) -> Any:
        with like.device:
            return sys.modules["cupy"].empty(shape, dtype)

    def stream(self, array: Any) -> int:
        with array.device:
            return int(sys.modules["cupy"].cuda.get_current_stream().ptr)


class Jax(Library):
    donates = True
    narrows_numbers = True
    module, oldest_traced = "jax", (0, 7)

    def is_traced(self, array: Any) -> bool:
        return isinstance(array, sys.modules["jax"].core.Tracer)

    def prefers_tracing(self, array: Any) -> bool:
        """Through XLA a call needs no memory or stream of its own, and its results go where the input is.

        Only on the first CPU does that gain nothing, so there a call saves the time to compile.
        """
        return self.is_traced(array) or [(each.platform, each.id) for each in array.devices()] != [("cpu", 0)]

    def export(self, array: Any, name: str, writing: bool) -> Any:
        if self.is_traced(array):
            raise self.refusal(f"{name} is being traced")
        if writing:
            raise TypeError(f"{name} is a JAX array, which cannot change; use the call's result")
        return super().export(array, name, writing)

    def adopt(self, result: _core.Array) -> Any:
        jax = sys.modules["jax"]
        if jax.dtypes.canonicalize_dtype(result.dtype) != result.dtype:
            raise TypeError(f"JAX would narrow a result of {result.dtype}; enable jax_enable_x64")
        return jax.numpy.from_dlpack(result)

    def integer_bits(self) -> int:
        return 64 if sys.modules["jax"].config.jax_enable_x64 else 32


TORCH, JAX = Torch(), Jax()
KNOWN = [("torch", "Tensor", TORCH), ("cupy", "ndarray", CuPy()), ("jax", "Array", JAX)]
UNKNOWN = Library()


def is_a(value: object, module: str, *classes: str) -> bool:
    """`isinstance`, for classes of a module that may not have been imported."""
    loaded = sys.modules.get(module)
    if loaded is not None:
        for name in classes:
            if isinstance(value, getattr(loaded, name, ())):
                return True
    return False


def is_column(x: object) -> bool:
    return (
        is_a(x, "pandas", "Series", "Index")
        or is_a(x, "pandas.api.extensions", "ExtensionArray")
        or is_a(x, "polars", "Series")
        or is_a(x, "pyarrow", "Array", "ChunkedArray")
    )


def is_column_of_objects(x: Any) -> bool:
    return is_a(x, "pandas", "Series", "Index") and x.dtype == object


def is_table(x: object) -> bool:
    return (
        is_a(x, "pandas", "DataFrame") or is_a(x, "polars", "DataFrame") or is_a(x, "pyarrow", "Table", "RecordBatch")
    )


def device_name(device: Any) -> str:
    """Our name for another library's device. What they print will not do: to PyTorch, an AMD card is "cuda:0"."""
    if is_a(device, "torch", "device"):
        torch = sys.modules["torch"]
        if device.type == "cpu":
            return "cpu"
        if device.type == "cuda":
            number = torch.cuda.current_device() if device.index is None else device.index
            return f"{'hip' if torch.version.hip else 'cuda'}:{number}"
    elif is_a(device, "cupy.cuda", "Device"):
        return f"{'hip' if sys.modules['cupy.cuda'].runtime.is_hip else 'cuda'}:{device.id}"
    elif is_a(device, "jax", "Device"):
        if device.process_index != device.client.process_index():
            raise ValueError(f"device is {device!r}, which belongs to another process; use one of jax.local_devices()")
        if device.platform == "cpu":
            return "cpu"
        for theirs, ours in [("cuda", "cuda"), ("rocm", "hip")]:
            if theirs in device.client.platform_version:
                return f"{ours}:{device.local_hardware_id}"  # Its `id` counts the cards of all processes.
    else:
        raise TypeError(f"device is {device!r}, and must be a name or a device of PyTorch, CuPy or JAX")
    raise NotImplementedError(f"device is {device!r}, which lanesort cannot use; name one of lanesort.devices()")


hidden_from_dynamo = False


def hide_from_dynamo() -> None:
    """Keeps `torch.compile` out of our modules, where it would replace NumPy's operations with its own."""
    import pkgutil

    global hidden_from_dynamo
    if skip := getattr(sys.modules["torch._dynamo.trace_rules"], "add", None):
        for module in pkgutil.iter_modules(sys.modules["lanesort"].__path__):
            if module.name != "_hooks":
                skip(f"lanesort.{module.name}")
        hidden_from_dynamo = True


def library_of(array: object) -> Library | None:
    """None for what is read as a NumPy array, or as a column. A call that needs any Python code asks this first."""
    if not hidden_from_dynamo and "torch._dynamo.trace_rules" in sys.modules:
        hide_from_dynamo()
    for module, array_type, library in KNOWN:
        if isinstance(array, getattr(sys.modules.get(module), array_type, ())):
            return library
    if not hasattr(type(array), "__dlpack__") or is_a(array, "numpy", "ndarray", "generic"):
        return None
    return None if is_column(array) or is_table(array) else UNKNOWN


def foreign_arrays(arguments: Any) -> Iterator[tuple[Library, Any]]:
    """Among a call's arguments, and in those that are sequences of arrays."""
    for argument in arguments:
        is_sequence = isinstance(argument, (list, tuple)) and argument and not isinstance(argument[0], (int, float))
        for each in argument if is_sequence else [argument]:
            if each is not None and type(each) not in (bool, int, float, str) and (library := library_of(each)):
                yield library, each


# Is set while a call that could not be traced runs in the ordinary way.
declined = contextvars.ContextVar("declined", default=False)


def tracing_library(*arguments: Any) -> Library | None:
    """The library through whose framework a call with these arguments goes."""
    if declined.get() or ("torch" not in sys.modules and "jax" not in sys.modules):
        return None
    arrays = foreign_arrays(arguments)
    return next((library for library, array in arrays if library.prefers_tracing(array) and library.framework()), None)


@functools.cache
def host() -> Any:
    """`lanesort._host`, imported late because it imports NumPy and this module."""
    from lanesort import _host

    return _host


def as_array(array: Any, name: str) -> Any:
    """An array that the extension reads as it is."""
    return array if library_of(array) else host().exact_array(array, name)


def as_numpy(array: object, name: str, writing: bool) -> Any:
    """For the extension: an operand that has no `Library`."""
    if writing and not is_a(array, "numpy", "ndarray"):
        raise TypeError(f"{name} is a {type(array).__name__}, and must be a writable array")
    if type(array) is not list and (host().column_of(array) or is_table(array) or is_column_of_objects(array)):
        raise _IsColumn
    exact = host().exact_array(array, name)
    return array if writing else exact


def segment_arrays(segments: Any) -> list[Any]:
    """The offsets, or the begins and the ends."""
    import numpy as np

    def bounds(each: Any) -> Any:
        if type(each) is np.ndarray:
            return each
        return np.empty(0, np.int64) if isinstance(each, (list, tuple)) and not each else as_array(each, "segments")

    is_pair = isinstance(segments, tuple) and len(segments) == 2 and not isinstance(segments[0], (int, np.integer))
    return [bounds(each) for each in (segments if is_pair else [segments])]


def refuse_large_copies(limit: int, x: Any, out: Any) -> None:
    """The extension would copy an unaligned or byte-swapped array whole."""
    for name, array in [("x", x), ("out", out)]:
        if (
            is_a(array, "numpy", "ndarray")
            and array.nbytes > limit
            and not (array.flags.aligned and array.dtype.isnative)
        ):
            raise MemoryError(
                f"{name} is unaligned or byte-swapped, and a copy of it would pass memory={limit}; convert it first"
            )


def has_nat(times: Any, limit: int) -> bool:
    """It allocates nothing. Putting NaT last takes up to three copies of the times, which must fit the limit."""
    import numpy as np

    found = times.size != 0 and bool(np.isnat(times.min()))
    if found and 3 * times.nbytes > limit:
        raise MemoryError(
            f"x holds NaT, and the copies that put it last would pass memory={limit}; nans='by_sign' needs none, and "
            "takes NaT as the least time"
        )
    return found


def advice_for(dtype: Any) -> str:
    """What to do with a type that is no key. `dtype` is None for complex numbers from DLPack."""
    kind = "c" if dtype is None else dtype.kind
    if kind == "c":
        return "order complex numbers with lanesort.lexsort((x.imag, x.real))"
    if kind == "V" and dtype.names:
        return "order records with lanesort.lexsort over their fields"
    if kind in "STU":
        return "text is no key, so use numpy.sort, or make it a categorical column"
    if kind == "O":
        return "convert it with astype: to numbers, or if it is a pandas column of text, to 'category'"
    return "convert it with astype, or use numpy.sort"


def dtype_name(dtype: Any) -> str:
    import numpy as np

    if isinstance(dtype, getattr(sys.modules.get("torch"), "dtype", ())):
        return str(dtype).removeprefix("torch.")
    return "bfloat16" if isinstance(dtype, str) and dtype == "bfloat16" else str(np.dtype(dtype).name)


def numpy_dtype(name: str) -> Any:
    import numpy as np

    if name == "bfloat16" and "ml_dtypes" not in sys.modules:
        raise TypeError("NumPy has no bfloat16 until ml_dtypes is imported")
    return np.dtype(name)


def public_dtype(name: str) -> Any:
    return name if name == "bfloat16" and "ml_dtypes" not in sys.modules else numpy_dtype(name)


def search_folders() -> list[bytes]:
    """The folders under which wheels may have put NVRTC."""
    return [os.fsencode(entry) for entry in sys.path if isinstance(entry, str)]
