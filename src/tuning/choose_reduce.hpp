// The choices for compactions and reductions.
#pragma once

#include <cstdint>

#include "tuning/choose.hpp"

namespace lanesort {

struct CompactTraits {
  std::int64_t length = 0;
  std::uint32_t element_words = 0;  // That a thread holds in registers for each item: a key and a value.
  std::uint32_t staged_words = 0;   // Of local memory, for each element of a tile.
  std::uint32_t aggregate_words = 0;
};

struct CompactChoice {
  GroupShape shape;  // Both sizes are powers of two, and there are at most 32 items.
  ScanChoice::Carries carries = ScanChoice::Carries::none;
  Rationale rationale;
};

CompactChoice choose_compaction(const CompactTraits& traits, const DeviceFacts& facts, const Tuning& tuning);

struct ReduceTraits {
  std::uint32_t element_words = 0;
  std::int64_t side_by_side = 1;  // How many neighbouring slices lie closer together than their elements.
  bool segments = false;
};

struct ReduceChoice {
  GroupShape shape;                // Both sizes are powers of two, and there are at least 2 items.
  std::uint32_t largest_team = 1;  // The most lanes that share a piece of a slice.
  Rationale rationale;
};

ReduceChoice choose_reduce(const ReduceTraits& traits, const DeviceFacts& facts);

}  // namespace lanesort
