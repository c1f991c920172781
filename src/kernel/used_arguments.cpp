#include "kernel/used_arguments.hpp"

#include <algorithm>

namespace lanesort::ir {

UsedArguments drop_unused_arguments(Kernel& kernel, UsedArguments kept) {
  const auto renumber = [](std::vector<std::uint32_t>& used, std::uint64_t number) {
    const auto place = static_cast<std::uint32_t>(std::ranges::find(used, number) - used.begin());
    if (place == used.size()) used.push_back(static_cast<std::uint32_t>(number));
    return place;
  };
  for (Memory& memory : kernel.memories) {
    if (memory.space == Space::global) memory.place = renumber(kept.buffers, memory.place);
  }
  for (Instruction& i : kernel.code) {
    if (i.op == Op::parameter) i.immediate = renumber(kept.scalars, i.immediate);
  }
  kernel.buffer_count = static_cast<std::uint32_t>(kept.buffers.size());
  kernel.scalar_count = static_cast<std::uint32_t>(kept.scalars.size());
  return kept;
}

}  // namespace lanesort::ir
