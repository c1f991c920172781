// What kernels can find wrong with input that lies in device memory.
#pragma once

#include <array>
#include <cstdint>

namespace lanesort {

enum class BadInput : std::uint8_t {
  segment_backwards,
  segment_out_of_range,
  segments_overlap,
  sorter_out_of_range,
  sorter_repeats,
  index_out_of_range,
  rank_out_of_range,
};

/// For each `BadInput`, the number of calls that have found it. The counts only rise, so the host never has to reset
/// one under a kernel that is running.
using BadInputCounts = std::array<std::uint32_t, 7>;

}  // namespace lanesort
