// Traces a kernel again, with each buffer as a part of a binding: an array of words that may hold several of them.
#include <algorithm>

#include "kernel/passes.hpp"
#include "kernel/tracer.hpp"

namespace lanesort::ir {
namespace {

std::vector<Access> access_to_bindings(const Kernel& kernel, std::span<const BufferPlace> places) {
  std::vector<Access> bindings;
  for (const BufferPlace& place : places) bindings.resize(std::max<std::size_t>(bindings.size(), place.binding + 1));
  std::vector<Access> allocations(places.size());
  for (const Instruction& i : kernel.code) {
    if (!is_access(i.op) || kernel.memories[i.memory].space != Space::global) continue;
    const BufferPlace& place = places[kernel.memories[i.memory].place];
    bindings[place.binding] = Access::read;
    // Atomic words must be writable, even to be loaded.
    Access& access = allocations[place.allocation];
    access = std::max(access, i.op == Op::load ? Access::read : Access::write);
  }
  for (const BufferPlace& place : places) {
    if (bindings[place.binding] != Access::none) bindings[place.binding] = allocations[place.allocation];
  }
  return bindings;
}

}  // namespace

Kernel bind_buffers(const Kernel& kernel, std::span<const BufferPlace> places) {
  Tracer tracer(kernel.name, kernel.group_shape, kernel.subgroup_width);
  std::vector<U32> offsets(kernel.memories.size());
  for (Memory memory : kernel.memories) {
    if (memory.space == Space::global) {
      offsets[tracer.kernel().memories.size()] = tracer.scalar(kernel.scalar_count + memory.place);
      memory = {.space = Space::global, .type = Type::u32, .place = places[memory.place].binding};
    }
    tracer.declare(memory);
  }

  std::vector<Id> values;
  for (Instruction i : kernel.code) {
    for (Id* operand : {&i.a, &i.b, &i.c, &i.d}) {
      if (*operand != no_id) *operand = values[*operand];
    }
    if (!is_access(i.op) || kernel.memories[i.memory].space != Space::global) {
      values.push_back(emit(i));
      continue;
    }
    i.a = add_indices(i.a, offsets[i.memory].id());
    if (i.op == Op::store) i.c = operation(Op::bit_cast, Type::u32, i.c);
    const Type type = i.type;
    if (type != Type::none) i.type = Type::u32;
    const Id word = emit(i);
    values.push_back(type == Type::none ? word : operation(Op::bit_cast, type, word));
  }

  Kernel traced = tracer.finish();
  Kernel result = kernel;
  result.memories = std::move(traced.memories);
  result.code = std::move(traced.code);
  result.bindings = access_to_bindings(kernel, places);
  result.buffer_count = static_cast<std::uint32_t>(result.bindings.size());
  result.scalar_count += static_cast<std::uint32_t>(places.size());
  return result;
}

}  // namespace lanesort::ir
