// Kernels that try a compiler, beside those of the library's calls.
#pragma once

#include "kernel/passes.hpp"
#include "kernel/tracer.hpp"

namespace lanesort::test {

/// Uses every operation, at each type that the IR allows it and the device has.
inline ir::Kernel trace_every_operation(std::uint32_t width, bool doubles = true) {
  using ir::Op;
  using ir::Type;
  const Type last = doubles ? Type::f64 : Type::f32;
  ir::Tracer tracer("every_operation", {64, 2, 1}, width);
  const Group g = tracer.group();
  const U32 thread = g.thread();
  std::uint32_t slot = 0;
  const auto keep = [&](ir::Id value) {
    const ir::Place place{tracer.declare_buffer(1, tracer.kernel().code[value].type), thread.id(),
                          U32(128 * slot++).id()};
    place.access(Op::store, Type::none, value);
  };
  const auto next = [](auto value) { return static_cast<decltype(value)>(static_cast<int>(value) + 1); };

  for (Type type = Type::i8; type <= last; type = next(type)) {
    const ir::Id a = ir::Place{tracer.declare_buffer(0, type), thread.id()}.access(Op::load, type);
    const ir::Id b = ir::constant(type, 0x75);
    const ir::Id test = ir::operation(Op::cast, Type::boolean, a);
    keep(ir::operation(Op::select, type, test, a, b));
    for (Type to = Type::i8; to <= last; to = next(to)) {
      keep(ir::operation(Op::cast, to, a));
      if (ir::bit_width(to) == ir::bit_width(type)) keep(ir::operation(Op::bit_cast, to, a));
    }
    if (ir::bit_width(type) < 32) continue;
    for (Op op = Op::add; op <= (ir::is_float(type) ? Op::div : Op::max); op = next(op)) {
      keep(ir::operation(op, type, a, op == Op::shl || op == Op::shr ? U32(3).id() : b));
    }
    for (Op op = Op::equal; op <= Op::less_equal; op = next(op)) {
      keep(cast<std::uint32_t>(Bool::from_id(ir::operation(op, Type::boolean, a, b)) && !Bool::from_id(test)).id());
    }
    if (ir::is_float(type)) keep(ir::operation(Op::floor, type, ir::operation(Op::sqrt, type, a)));
  }

  for (const Span<std::uint32_t> memory : {tracer.buffer<std::uint32_t>(0), g.local(128)}) {
    const Atomic word = memory.atomic(thread);
    word.store(tracer.scalar(0));
    g.device_fence();
    g.global_barrier();
    ir::marker(Op::fence, {}, static_cast<std::uint64_t>(ir::Scope::group));
    for (const U32 old : {word.load(), word.add(1), word.min(2), word.max(3), word.bit_and(4), word.bit_or(5),
                          word.exchange(6), word.compare_exchange(7, 8)}) {
      keep(old.id());
    }
  }
  const ir::Place bytes{tracer.declare_buffer(0, Type::u8), (thread * vector_bytes).id()};
  VectorRef(bytes).store({misalignment(bytes), VectorRef(bytes).load()[3], thread, 1});

  const Subgroup lanes = g.subgroup();
  const U32 x = tracer.buffer<std::uint32_t>(0)[thread];
  lanes.barrier();
  for (const U32 seen : {lanes.shuffle(x, 1), lanes.shuffle_xor(x, 1), lanes.shuffle_up(x, 1), lanes.tally(x < 5).last,
                         lanes.match(x, 0).below, lanes.match(x, 8).below}) {
    keep(seen.id());
  }
  ir::Kernel kernel = tracer.finish();
  ir::verify(kernel);
  return kernel;
}

/// Holds more values at once than any GPU has registers for, in a group of this size.
inline ir::Kernel trace_spilling_kernel() {
  constexpr std::uint32_t count = 300;
  ir::Tracer tracer("spills", {512, 1, 1}, 1);
  const Group g = tracer.group();
  const auto data = tracer.buffer<std::uint32_t>(0).from(g.thread());
  std::vector<U32> held;
  for (std::uint32_t i = 0; i < count; ++i) held.push_back(data.atomic(i * g.size()).load());
  for (std::uint32_t i = 0; i < count; ++i) data.atomic(i * g.size()).store(held[count - 1 - i]);
  return tracer.finish();
}

}  // namespace lanesort::test
