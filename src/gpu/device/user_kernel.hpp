// Users' own kernels as launches. The calls have been checked.
#pragma once

#include <optional>
#include <vector>

#include <lanesort/detail/kernel_call.hpp>

#include "gpu/runtime/schedule.hpp"
#include "tuning/choose.hpp"

namespace lanesort::gpu {

/// What a kernel is compiled for, about one of its arrays.
struct ArraySettings {
  std::int64_t stride = 1;     // Along its last dimension.
  bool evenly_spaced = false;  // That stride steps through the whole array, so a flat index needs no division.
  bool indexed_by_item = false;
};

/// A traced kernel, which can be launched again on arrays of the same strides.
struct UserKernel {
  PlannedBounds planned;
  std::optional<ItemGrid> boxes;  // Set if the grid has the items' dimensions. They are then the same at each launch.
  std::uint32_t threads = 1;      // Otherwise, the threads in a group.
  std::vector<ArraySettings> arrays;
  bool needs_coordinates = false;  // Of its items, and not just their positions.
  RecordedKernel recorded;
};

PlannedBounds planned_bounds(const detail::KernelCall& call, const DeviceFacts& facts);

/// `schedule` has been reset with the `planned_bounds`. `grid` is for a `parallel_for`, and `count` may be absent.
UserKernel trace_user_kernel(Schedule& schedule, const detail::KernelCall& call, const ItemGrid& grid,
                             const Operand& count);
/// Throws if what the kernel records depends on how often a traced body runs. A `thorough` check tries more turns.
void check_user_kernel(Schedule& schedule, const UserKernel& kernel, const detail::KernelCall& call,
                       const Operand& count, bool thorough);
/// Traces nothing, and allocates nothing if the schedule has been used before. Returns whether the kernel is new.
bool plan_user_kernel(Schedule& schedule, const UserKernel& kernel, const detail::KernelCall& call,
                      const Operand& count);

/// Whether `array[at]` lies in the array for every item.
bool covers(const detail::ArrayRef& array, const Shape& items);

}  // namespace lanesort::gpu
