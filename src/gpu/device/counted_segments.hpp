// Segments whose number is a `count` in device memory.
#pragma once

#include "gpu/runtime/schedule.hpp"

namespace lanesort::gpu {

/// Writes `counted.to`, so that the launches after it need not know of the count.
void plan_counted_segments(Schedule& schedule, const CountedSegments& counted);

}  // namespace lanesort::gpu
