#include "backends/loop_check.hpp"

#include <algorithm>

#include <fmt/format.h>

#include <lanesort/error.hpp>

namespace lanesort::backends {

void add_loop_check(ir::Kernel& kernel) {
  using enum ir::Op;
  using enum ir::Type;
  const auto loops = [](const ir::Instruction& i) { return i.op == for_begin || i.op == loop_begin; };
  if (std::ranges::none_of(kernel.code, loops)) return;

  const auto check = static_cast<ir::Id>(kernel.memories.size());
  const ir::Id last_turn = check + 1;
  kernel.memories.push_back({ir::Space::global, u32, kernel.buffer_count++});
  kernel.memories.push_back({ir::Space::registers, u32, 0, 1});
  const auto append = [&](const ir::Instruction& instruction) {
    kernel.code.push_back(instruction);
    return static_cast<ir::Id>(kernel.code.size() - 1);
  };
  const ir::Id zero = append({.op = constant, .type = u32, .immediate = 0});
  const ir::Id one = append({.op = constant, .type = u32, .immediate = 1});
  const ir::Id iterations = append({.op = load, .type = u32, .a = one, .memory = check});
  append({.op = store, .c = zero, .memory = last_turn});
  const ir::Id turn = append({.op = for_begin, .type = u32, .a = zero, .b = iterations, .c = one});
  append({.op = store, .c = turn, .memory = last_turn});
  append({.op = end});
  const ir::Id reached = append({.op = load, .type = u32, .memory = last_turn});
  append({.op = if_begin, .a = append({.op = equal, .type = boolean, .a = reached, .b = zero})});
  append({.op = store, .c = one, .memory = check});
  append({.op = end});
}

void throw_loop_failure(std::string_view device) {
  throw DeviceError(fmt::format(
      "a kernel's results on {} are wrong: one of its threads passed the driver's limit of 65535 loop iterations. "
      "Use larger groups, or a newer lavapipe",
      device));
}

}  // namespace lanesort::backends
