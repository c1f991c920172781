// One tile's part in a pass of an LSD radix sort, shared by Onesweep and reduce-then-scan: load the tile, rank its keys
// by a digit, put them in that order in local memory, and store each digit's keys together.
#pragma once

#include <functional>

#include "gpu/block/histogram.hpp"
#include "gpu/runtime/tiling.hpp"
#include "tuning/choose.hpp"

namespace lanesort::gpu {

struct ScatterPass {
  const RadixShape& shape;
  const KeyCodec& codec;
  U32 place;      // Of the digit.
  ItemCursor to;  // The start of the output slice.
  U32 length;     // Of that slice.

  // These two run in each digit's owner, with the tile's count of that digit. `global_offset` runs as late as it can,
  // and says where in the slice the first of those keys goes. `publish_aggregate` runs as soon as the count is known.
  std::function<U32(U32 digit, U32 count)> global_offset;
  std::function<void(U32 digit, U32 count)> publish_aggregate = [](U32 /*digit*/, U32 /*count*/) {};
  // If set, every thread runs it after `global_offset` and a barrier. It says whether the offsets must be found again.
  std::function<Bool()> needs_retry;

  [[nodiscard]] U32 digit(const Words& key) const { return digit_of(codec.encode(key), place, shape.digit_bits); }
  /// Keys that change after the histogram has counted them get wrong positions, which must still lie in the slice.
  [[nodiscard]] U32 clamped(U32 position) const { return min(position, length - 1); }
};

/// Scatters the `size` elements at `from`. Only a slice's last tile may be short, and its count of the highest digit
/// includes the padding.
void scatter_tile(const Group& g, const ScatterPass& pass, const ItemCursor& from, U32 size);

}  // namespace lanesort::gpu
