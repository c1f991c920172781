// The finish of the hybrid MSD sort where buckets are large: a counting sort of a whole window by one local digit.
//
// A *window* is a tile and a halo of `bucket_reach` keys on either side, and its *marks* are the keys at the multiples
// of `bucket_reach`, from its start to just past its end. It is *dense* if it has no long bucket, and at least two keys
// for each prefix between its least and its greatest. The range of its codes is then cut into about as many equal
// *bins* as it has keys. So a bin holds about one key however large the buckets are, and never more than two buckets.
#pragma once

#include <cstdint>
#include <vector>

#include "gpu/runtime/key_codec.hpp"

namespace lanesort::gpu {

class DenseWindow {
 public:
  static bool serves(const Ordering& ordering) { return ordering.code_bits() == 64; }

  /// For a window of `size` keys, a multiple of the group's size, whose buckets agree on the bits from `prefix_shift`
  /// up. It holds a little local memory to the end of the caller's phase.
  DenseWindow(const Group& g, std::uint32_t size, const KeyCodec& codec, U32 prefix_shift);

  /// Whether the window is dense, which all threads agree on. Thread t gives the key of mark t, if there are that many.
  [[nodiscard]] Bool test(const Words& mark) const;

  struct Sorted {
    WordSpan destinations;  // The slots of the window that the keys belong in.
    Table keys;             // Decoded again if the order is invertible, so the caller need not keep its own.
  };
  /// Only after `test`. Each thread gives its share of the `keys` and their `slots`, and gets the result for the first
  /// `wanted`. It frees the local memory that it takes, after a barrier.
  [[nodiscard]] Sorted sort(const std::vector<Words>& keys, const std::vector<U32>& slots, std::uint32_t wanted) const;

 private:
  [[nodiscard]] U64 prefix(U32 mark) const;

  const Group& g_;
  std::uint32_t size_;
  std::uint32_t last_mark_;
  const KeyCodec& codec_;
  U32 prefix_shift_;
  Table marks_;  // Their codes.
};

}  // namespace lanesort::gpu
