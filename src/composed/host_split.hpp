// Splitting rows around a few pivots on the CPU, in one read.
#pragma once

#include "composed/composed.hpp"

namespace lanesort::composed {

/// With more, sorting by label is faster.
inline constexpr std::size_t most_host_pivots = 6;

/// Rows up to this length need no pivots, and may have any number of ranks.
inline constexpr int longest_short_row = 16;

struct HostSplit {
  const ArrayRef& rows;  // A matrix whose rows are contiguous.
  std::span<const std::int64_t> ranks;
  const ArrayRef& pivots;  // These two are the row-major results of `kth`, with int64 positions.
  const ArrayRef& positions;
  const ArrayRef& out;  // Row-major.
  bool as_positions;
};

void split_on_host(Steps& steps, const HostSplit& split);

}  // namespace lanesort::composed
