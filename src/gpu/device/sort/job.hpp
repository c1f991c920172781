// A sort reduced to what its kernels need, and the algorithms that can do one.
#pragma once

#include "gpu/runtime/key_codec.hpp"
#include "gpu/runtime/tiling.hpp"
#include "tuning/choose.hpp"

namespace lanesort::gpu {

/// Sorts `from` into `to`. Keys and values are of up to `max_carried_bytes`, unless the keys are codes. Each array of
/// `to` is that of `from` or shares no element with it.
struct SortJob {
  Slices slices;
  Operand count;
  SegmentBounds segments;
  Ordering ordering;
  Items from;  // The values may be `positions`.
  Items to;    // The keys may be absent, and positions may be widened.
  Algorithm algorithm;

  [[nodiscard]] ItemData data(const Items& items) const { return {items, slices}; }
};

/// Plans any job, by the algorithm that suits it: one of those below, or of radix/radix.hpp.
void plan_sort_job(Schedule& schedule, SortJob job);

/// Sorts each tile of `tiling` by itself, into `to`.
void plan_sort_tiles(Schedule& schedule, const SortJob& job, const TileShape& shape, const Tiling& tiling,
                     const Items& to);
/// Sorts slices that fit a tile, as many to a group as there is room for.
void plan_sort_short_slices(Schedule& schedule, const SortJob& job, const TileShape& shape);
/// Sorts slices that fit a tile by their digits, one to a group.
void plan_radix_sort_slices(Schedule& schedule, const SortJob& job, const GroupShape& shape);
/// `tiling` has tiles of `shape`.
void plan_merge_sort(Schedule& schedule, const SortJob& job, const TileShape& shape, const Tiling& tiling);
/// Not for a comparator. It counts all slices' codes in 32 bits.
void plan_rank_sort(Schedule& schedule, const SortJob& job, const RankShape& shape);
/// For slices that are longer than a tile.
void plan_bitonic_sort(Schedule& schedule, const SortJob& job, const TileShape& shape);
void plan_segmented_sort(Schedule& schedule, const SortJob& job, const SortChoice& choice);

}  // namespace lanesort::gpu
