#pragma once

#include "gpu/runtime/access.hpp"

namespace lanesort::gpu {

/// An empty array may have no memory, but a kernel must be given some, so an element of scratch stands in for it. That
/// is reserved at any length, since a plan may later run on an empty array.
inline Data data_or_stand_in(Schedule& schedule, const Operand& array, const Slices& slices) {
  if (!array) return {};
  Operand stand_in = schedule.scratch_array({.length = 1}, array.element);
  stand_in.stride = array.stride;
  return {slices.length == 0 ? stand_in : array, slices};
}

}  // namespace lanesort::gpu
