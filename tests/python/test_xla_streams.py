"""The handler of XLA's foreign calls, on the stand-in CUDA driver. The test plays XLA's part."""

import os
import struct
from ctypes import CFUNCTYPE, addressof, c_char_p, c_int, c_size_t, c_void_p, create_string_buffer

import fake_cuda
import numpy as np
import pytest
from reference import assert_same

import lanesort as ls

pytestmark = pytest.mark.skipif("LANESORT_STAND_IN" not in os.environ, reason="ctest gives it the stand-in driver")

Function = CFUNCTYPE(c_void_p, c_void_p)
TYPES = {"int32": 4, "float32": 11}
STRING = 4
LONG = np.random.default_rng(2).integers(0, 99, 20_000).astype("i4")  # It needs scratch.


class Xla:
    """Its structs are lists of 64-bit words, laid out as in xla/ffi/api/c_api.h."""

    def __init__(self, ordinal=0, has_memory=True):
        self.card, self.ordinal, self.has_memory = fake_cuda.Card(), ordinal, has_memory
        self.kept, self.errors, self.lent, self.freed = [], [], [], []
        functions = [self.create_error, self.get_message, self.destroy_error, None, self.get_stream]
        functions += [None] * 4 + [self.allocate, self.free] + [None] * 6 + [self.get_device]
        self.functions = [each and Function(each) for each in functions]
        addresses = [c_void_p.from_buffer(each).value if each else 0 for each in self.functions]
        self.api = self.words(0, 0, 24, 0, 3 << 32, 0, *addresses)

    def bytes(self, data):
        self.kept.append(create_string_buffer(data))
        return addressof(self.kept[-1])

    def words(self, *words):
        return self.bytes(struct.pack(f"{len(words)}q", *words))

    def text(self, text):
        return self.words(self.bytes(text.encode()), len(text))

    def create_error(self, at):
        self.errors.append((c_int.from_address(at + 24).value, c_char_p.from_address(at + 16).value.decode()))
        return 1

    def get_message(self, at):
        c_void_p.from_address(at + 24).value = self.bytes(b"the pool is empty")

    def destroy_error(self, at):
        pass

    def get_stream(self, at):
        c_void_p.from_address(at + 24).value = self.card.stream.value

    def get_device(self, at):
        c_int.from_address(at + 24).value = self.ordinal

    def allocate(self, at):
        if not self.has_memory:
            return 1
        self.lent.append((c_size_t.from_address(at + 24).value, self.card.spare.pop().value))
        c_void_p.from_address(at + 40).value = self.lent[-1][1]

    def free(self, at):
        self.freed.append((c_size_t.from_address(at + 24).value, c_void_p.from_address(at + 32).value))

    def buffers(self, arrays):
        items = [self.words(48, 0, TYPES[x.dtype], x.address.value, len(x.shape), self.words(*x.shape)) for x in arrays]
        return [40, 0, len(items), 0, self.words(*items)]

    def call(self, name, inputs, results, **attributes):
        """`results` are their shapes and types."""
        inputs = [fake_cuda.Memory(self.card, x.shape, x.dtype.name).fill(x) for x in inputs]
        results = [fake_cuda.Memory(self.card, *each) for each in results]
        attributes["call"] = name
        kinds = self.bytes(struct.pack(f"{len(attributes)}i", *[STRING] * len(attributes)))
        names, values = (self.words(*map(self.text, each)) for each in [attributes, attributes.values()])
        frame = [0, 0, self.api, 0, 3, *self.buffers(inputs), *self.buffers(results)]
        handler = fake_cuda.capsule_pointer(ls._core.xla_handlers()["cuda"], None)
        Function(handler)(self.words(*frame, 48, 0, len(attributes), kinds, names, values))
        return results


def test_the_stream_and_the_scratch_are_xlas():
    xla = Xla()
    keys, values = xla.call("sort_by_key", [LONG, -LONG], [(LONG.shape, "int32")] * 2, descending="1")

    assert not xla.errors and not xla.card.is_idle(xla.card.stream), "the call waited"
    plan = ls.explain("sort_by_key", ls.asarray(LONG, device="cuda"), ls.asarray(LONG, device="cuda"), descending=True)
    assert xla.freed == xla.lent and f"scratch: {xla.lent[0][0]} bytes" in plan
    assert_same(keys.read(), -np.sort(-LONG))
    assert_same(values.read(), np.sort(-LONG))


def test_segments_follow_the_stream():
    xla = Xla()
    (sums,) = xla.call(
        "cumulative_sum", [np.ones(5, "f4"), np.array([0, 2, 5], "i4")], [((5,), "float32")], segments="1"
    )
    assert not xla.errors and sums.read().tolist() == [1, 2, 1, 2, 3]


def test_a_composed_call_borrows_its_temporaries_and_does_not_wait():
    xla = Xla()
    values, counts = xla.call("unique_counts", [np.array([7, 2, 7], "i4")], [((3,), "int32")] * 2)
    assert not xla.errors and not xla.card.is_idle(xla.card.stream), "the call waited"
    assert len(xla.lent) > 1 and sorted(xla.freed) == sorted(xla.lent)
    assert (values.read().tolist(), counts.read().tolist()) == ([2, 7, 2], [1, 2, 0])


@pytest.mark.parametrize(
    ("xla", "code", "message"),
    [({"has_memory": False}, 8, "lanesort.sort: the pool is empty"), ({"ordinal": 7}, 12, "cuda:7")],
)
def test_failures_become_xlas_errors(xla, code, message):
    xla = Xla(**xla)
    xla.call("sort", [LONG], [(LONG.shape, "int32")])
    ((found, text),) = xla.errors
    assert found == code and message in text and not xla.freed
