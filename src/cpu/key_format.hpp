#pragma once

#include <cstddef>
#include <cstdint>

#include "core/problem.hpp"
#include "cpu/codec.hpp"

namespace lanesort::cpu {

/// A key type under one ordering, in the form that the kernels take.
struct KeyFormat {
  /// `type` is not `opaque`.
  KeyFormat(DType type, const KeyOrder& order);

  DType type;
  std::size_t bytes;

  /// A key's rank is the `rank_bits` bits of its `Codec::rank` from `low_bits` up.
  int low_bits = 0;
  int rank_bits = 0;

  /// Whether some of a key's bits take no part in the order, so that keys alone must be sorted stably.
  bool partial = false;

  Codec<std::int32_t> codec32;  ///< For keys of up to 4 bytes.
  Codec<std::int64_t> codec64;  ///< For keys of 8 bytes, and for the upper half of keys of 16.
};

}  // namespace lanesort::cpu
