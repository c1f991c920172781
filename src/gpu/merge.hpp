// Merge sort: sorted tiles, then passes that merge pairs of runs by merge path.
#pragma once

#include "choose/choose.hpp"
#include "gpu/job.hpp"
#include "gpu/tiling.hpp"

namespace lanesort::gpu {

/// `tiling` has tiles of `shape`.
void plan_merge_sort(Schedule& schedule, const SortJob& job, const TileShape& shape, const Tiling& tiling);

}  // namespace lanesort::gpu
