"""Small likenesses of PyTorch, CuPy, JAX and an unknown DLPack producer, on the stand-in CUDA driver.

That driver runs only the work that a wait is owed, so work on the wrong stream gives a wrong result every time.
"""

import contextlib
import ctypes
import weakref
from ctypes import byref, c_size_t, c_void_p
from dataclasses import dataclass
from types import SimpleNamespace

import numpy as np

NON_BLOCKING = 1
DLPACK_CUDA = 2

capsule_pointer = ctypes.PYFUNCTYPE(c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


SPARE = []  # Blocks that are allocated ahead, since a capture allows none. What one test leaves, the next one takes.


class Card:
    def __init__(self):
        self.driver = ctypes.CDLL("libcuda.so.1")
        self.call("cuInit", 0)
        self.call("cuCtxSetCurrent", self.create("cuDevicePrimaryCtxRetain", 0))
        self.stream = self.new_stream()  # The current one.
        self.spare = SPARE
        self.spare += [self.create("cuMemAlloc_v2", c_size_t(2**20)) for _ in range(64 - len(self.spare))]
        self.allocated = []
        self.uploads = []  # The driver reads them only when the copy runs.

    def call(self, name, *arguments):
        status = getattr(self.driver, name)(*arguments)
        assert status == 0, f"{name} gave {status}"

    def create(self, name, *arguments):
        handle = c_void_p()
        self.call(name, byref(handle), *arguments)
        return handle

    def new_stream(self):
        return self.create("cuStreamCreate", NON_BLOCKING)

    def is_idle(self, stream):
        return self.driver.cuStreamQuery(stream) == 0

    def order(self, earlier, later):
        event = self.create("cuEventCreate", 0)
        self.call("cuEventRecord", event, earlier)
        self.call("cuStreamWaitEvent", later, event, 0)

    def download(self, address, shape, dtype, stream):
        host = np.empty(shape, dtype)
        self.call("cuMemcpyDtoHAsync_v2", c_void_p(host.ctypes.data), address, c_size_t(host.nbytes), stream)
        self.call("cuStreamSynchronize", stream)
        return host

    @contextlib.contextmanager
    def capture(self, stream=None):
        """Gives a function that replays what was captured."""
        graph, runnable, stream = c_void_p(), [], stream or self.stream
        self.call("cuStreamBeginCapture_v2", stream, 0)
        try:
            yield lambda: self.call("cuGraphLaunch", runnable[0], stream)
        finally:
            self.call("cuStreamEndCapture", stream, byref(graph))
        runnable.append(self.create("cuGraphInstantiateWithFlags", graph, ctypes.c_ulonglong(0)))


class Memory:
    """An array on the card. Its own work goes on `stream`, which is the card's current one unless it is set."""

    def __init__(self, card, shape, dtype, stream=None):
        self.card, self.shape, self.dtype, self.stream = card, shape, dtype, stream or card.stream
        self.address = card.spare.pop()
        self.exports = []
        card.allocated.append((shape, dtype))

    def fill(self, host):
        self.card.uploads.append(host)
        self.card.call(
            "cuMemcpyHtoDAsync_v2", self.address, c_void_p(host.ctypes.data), c_size_t(host.nbytes), self.stream
        )
        return self

    def read(self):
        return self.card.download(self.address, self.shape, self.dtype, self.stream)

    def capsule(self):
        """NumPy's capsule for the address, which it never reads, with the device changed."""
        view = np.ndarray(self.shape, self.dtype, (ctypes.c_char * 2**20).from_address(self.address.value))
        self.exports.append(weakref.ref(view))
        capsule = view.__dlpack__()
        ctypes.c_int32.from_address(capsule_pointer(capsule, b"dltensor") + 8).value = DLPACK_CUDA
        return capsule


class Tensor(Memory):
    requires_grad = is_cpu = is_nested = is_quantized = is_meta = False
    layout = "strided"
    device = "cuda:0"
    __torch_dispatch__ = None

    def is_neg(self):
        return False

    is_conj = is_neg

    def data_ptr(self):
        return self.address.value


@dataclass
class TorchDevice:
    type: str
    index: int | None = None

    def __str__(self):
        return self.type if self.index is None else f"{self.type}:{self.index}"


def torch_module(card, hip=None, current_device=0):
    """A build for ROCm has a version of `hip`, and still calls its devices "cuda"."""
    return SimpleNamespace(
        **{name: name for name in ["uint8", "int32", "int64"]},
        __version__="2.0",  # Too old for operators.
        Tensor=Tensor,
        strided=Tensor.layout,
        empty=lambda size, dtype, device: Tensor(card, size, dtype),
        device=TorchDevice,
        version=SimpleNamespace(hip=hip),
        cuda=SimpleNamespace(
            current_stream=lambda device: SimpleNamespace(cuda_stream=card.stream.value),
            current_device=lambda: current_device,
        ),
        utils=SimpleNamespace(dlpack=SimpleNamespace(to_dlpack=Tensor.capsule)),
        autograd=SimpleNamespace(
            graph=SimpleNamespace(increment_version=lambda tensor: None),
            forward_ad=SimpleNamespace(_current_level=-1),
        ),
        _C=SimpleNamespace(
            _len_torch_dispatch_stack=lambda: 0,
            _is_torch_function_mode_enabled=lambda: False,
            _is_tracing=lambda: False,
            _are_functorch_transforms_active=lambda: False,
        ),
    )


class CupyDevice(contextlib.nullcontext):
    def __init__(self, number):
        super().__init__()
        self.id = number

    def __repr__(self):
        return f"<CUDA Device {self.id}>"


class CupyArray(Memory):
    device = CupyDevice(0)

    def __del__(self):
        """The pool gives the memory to the next array, even if a graph has its address."""
        self.card.spare.append(self.address)

    def __dlpack__(self, stream):
        assert stream == -1
        return self.capsule()


def cupy_module(card, stream, is_hip=False):
    return SimpleNamespace(
        ndarray=CupyArray,
        empty=lambda shape, dtype: CupyArray(card, shape, dtype, stream),
        cuda=SimpleNamespace(
            get_current_stream=lambda: SimpleNamespace(ptr=stream.value),
            Device=CupyDevice,
            runtime=SimpleNamespace(is_hip=is_hip),
        ),
    )


class Producer(Memory):
    def __dlpack_device__(self):
        return DLPACK_CUDA, 0

    def __dlpack__(self, stream, max_version=None):
        self.card.order(self.stream, c_void_p(stream))
        return self.capsule()


class JaxArray(Producer):
    def devices(self):
        return {JaxDevice(2, "cuda 13000")}

    def donate(self, result):
        """As `jax.jit(step, donate_argnums=0)`, which writes its result over its argument, on its own stream."""
        if any(export() is not None for export in self.exports):
            raise RuntimeError("Donation requested for buffer with external reference")
        self.fill(result).read()


class JaxDevice:
    """A card of one of several processes, which have two each. This is process 1."""

    platform = "gpu"

    def __init__(self, number, platform_version):
        self.id = number
        self.process_index, self.local_hardware_id = divmod(number, 2)
        self.client = SimpleNamespace(platform_version=platform_version, process_index=lambda: 1)

    def __str__(self):
        return f"{self.client.platform_version.split()[-2]}:{self.id}"


def jax_module():
    return SimpleNamespace(
        __version__="0.4",  # Too old for primitives, so its arrays go by DLPack.
        Array=JaxArray,
        Device=JaxDevice,
        core=SimpleNamespace(Tracer=type("Tracer", (), {})),
        config=SimpleNamespace(jax_enable_x64=False),
        dtypes=SimpleNamespace(canonicalize_dtype=lambda dtype: dtype),
        numpy=SimpleNamespace(from_dlpack=lambda array: array),
    )


def consume(card, array, stream):
    """Reads a `lanesort.Array` as a DLPack consumer that works on `stream` would."""
    capsule = array.__dlpack__(stream=stream.value)
    address = c_void_p.from_address(capsule_pointer(capsule, b"dltensor"))
    return card.download(address, array.shape, array.dtype, stream)
