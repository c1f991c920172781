#include "kernel/fit.hpp"

#include <fmt/format.h>

#include <algorithm>

#include <lanesort/error.hpp>

namespace lanesort::ir {
namespace {

Kernel with_bindings(const Kernel& kernel, const DeviceFacts& facts, std::span<const BufferPlace> places) {
  const Kernel bound = bind_buffers(lower(kernel, {true, true}), places);
  const auto used = used_bindings(bound);
  if (used > facts.max_bindings) {
    throw Unsupported(
        fmt::format("{} uses {} separate buffers, and {} allows a kernel {}; arrays in one buffer count once",
                    kernel.name, used, facts.name, facts.max_bindings));
  }
  return make_barriers_uniform(bound, {facts.subgroup_barriers, facts.local_bytes / 4});
}

}  // namespace

std::uint32_t used_bindings(const Kernel& kernel) {
  return static_cast<std::uint32_t>(std::ssize(kernel.bindings) - std::ranges::count(kernel.bindings, Access::none));
}

Kernel fit_to_device(Kernel kernel, const DeviceFacts& facts, std::span<const BufferPlace> places) {
  verify(kernel);
  if (kernel.group_size() > facts.max_group_size) {
    throw InvalidArgument(fmt::format("{} has groups of {} threads, and {} allows {}", kernel.name, kernel.group_size(),
                                      facts.name, facts.max_group_size));
  }
  if (4ULL * kernel.local_words > facts.local_bytes) {
    throw InvalidArgument(fmt::format("{} needs {} bytes of local memory, and {} has {}", kernel.name,
                                      4ULL * kernel.local_words, facts.name, facts.local_bytes));
  }
  if (!facts.doubles && std::ranges::any_of(kernel.code, [](const Instruction& i) { return i.type == Type::f64; })) {
    throw Unsupported(fmt::format("{} computes in float64, which {} does not have", kernel.name, facts.name));
  }
  if (facts.max_bindings != 0) return with_bindings(kernel, facts, places);
  if (facts.narrow_integers && facts.wide_integers) return kernel;
  return lower(kernel, {.narrow_integers = !facts.narrow_integers, .wide_integers = !facts.wide_integers});
}

}  // namespace lanesort::ir
