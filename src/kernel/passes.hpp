// What happens to a kernel between tracing and its back end.
#pragma once

#include <optional>
#include <span>

#include "kernel/kernel.hpp"

namespace lanesort::ir {

/// Throws `InvalidArgument`, naming the kernel, the rule and the nearest source line, if the kernel breaks a rule of
/// <lanesort/detail/ir.hpp>.
void verify(const Kernel& kernel);

/// "at FILE:LINE" for an instruction that has a source line, and otherwise "near" that of a neighbour.
std::string locate(const Kernel& kernel, Id id);

struct Lowering {
  bool narrow_integers = false;  // Remove the 8- and 16-bit types.
  bool wide_integers = false;    // Remove the 64-bit integers.
};

/// The same kernel, with the same arguments, in 32-bit integers. Every buffer of a lowered type must start at a
/// multiple of 4 bytes and span whole words. A narrow store becomes atomics that leave the rest of its word alone.
/// Removing both kinds of integer removes vectors too: each access becomes four of a word, and `misalignment` zero.
Kernel lower(const Kernel& kernel, Lowering what);

/// Where one of a kernel's buffers lies among its bindings.
struct BufferPlace {
  std::uint32_t binding = 0;
  std::uint32_t allocation = 0;  // Bindings of one allocation are all writable if any is.
};

/// The same kernel, with bindings for its buffers. `places` has one for each old buffer, and so have the new scalars
/// that follow the old ones: its offset in its binding, in words. The kernel must be fully lowered.
Kernel bind_buffers(const Kernel& kernel, std::span<const BufferPlace> places);

/// The first barrier of a group that WGSL's uniformity analysis cannot prove all threads to reach.
std::optional<Id> find_unprovable_barrier(const Kernel& kernel);

struct BarrierRules {
  bool subgroup_barriers = true;  // Without them, each becomes a barrier of the whole group.
  std::uint32_t max_local_words = 0;
};

/// The same kernel with no unprovable barrier. It takes one more word of local memory if there is room, and works
/// without. The kernel must be fully lowered.
Kernel make_barriers_uniform(const Kernel& kernel, BarrierRules rules);

}  // namespace lanesort::ir
