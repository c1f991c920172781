#include "backends/sim/binding_rules.hpp"

#include <fmt/format.h>

#include <lanesort/error.hpp>

#include "kernel/fit.hpp"

namespace lanesort::backends::sim {

void check_kernel_with_bindings(const ir::Kernel& kernel, const DeviceFacts& facts) {
  const auto refuse = [&](const std::string& what) {
    throw Unsupported(fmt::format("kernel '{}' has {}, which {} does not allow", kernel.name, what, facts.name));
  };
  if (kernel.bindings.size() != kernel.buffer_count) refuse("addresses in place of bindings");
  const auto used = ir::used_bindings(kernel);
  if (used > facts.max_bindings) refuse(fmt::format("{} bindings", used));
  for (ir::Id id = 0; id < kernel.code.size(); ++id) {
    const ir::Op op = kernel.code[id].op;
    if (op == ir::Op::fence) refuse("a fence " + ir::locate(kernel, id));
    if (op == ir::Op::subgroup_barrier && !facts.subgroup_barriers)
      refuse("a subgroup barrier " + ir::locate(kernel, id));
  }
  if (const auto barrier = ir::find_unprovable_barrier(kernel)) {
    refuse("a barrier that is not provably uniform " + ir::locate(kernel, *barrier));
  }
}

void check_bound_ranges(const ir::Kernel& kernel, std::span<const Buffer> ranges, const DeviceFacts& facts) {
  const auto is_bound = [&](std::size_t i) { return kernel.bindings[i] != ir::Access::none && ranges[i].bytes > 0; };
  for (std::size_t i = 0; i < kernel.bindings.size(); ++i) {
    if (!is_bound(i)) continue;
    const Buffer& range = ranges[i];
    const auto refuse = [&](const std::string& what) {
      throw DeviceError(fmt::format("{}: binding {} of kernel '{}' {}", facts.name, i, kernel.name, what));
    };
    if (range.offset % 256 != 0 || range.bytes % 4 != 0) {
      refuse(fmt::format("is misaligned: it has {} bytes at offset {}", range.bytes, range.offset));
    }
    for (std::size_t j = 0; j < i; ++j) {
      const Buffer& other = ranges[j];
      if (!is_bound(j) || other.memory != range.memory) continue;
      if (kernel.bindings[i] != kernel.bindings[j]) {
        refuse(fmt::format("shares a buffer with binding {}, and only one of them is writable", j));
      }
      const bool overlaps = other.offset < range.offset + range.bytes && range.offset < other.offset + other.bytes;
      if (overlaps && kernel.bindings[i] == ir::Access::write) refuse(fmt::format("overlaps writable binding {}", j));
    }
  }
}

}  // namespace lanesort::backends::sim
