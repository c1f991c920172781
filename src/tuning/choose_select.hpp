// The choices for top_k, kth and merge.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

#include "tuning/choose.hpp"

namespace lanesort {

struct SelectTraits {
  std::int64_t length = 0;
  std::int64_t slices = 1;
  std::int64_t k = 0;  // Or the number of ranks.
  bool comparator = false;
  std::uint32_t code_bits = 0;
  std::uint32_t key_bytes = 4;
  bool segments = false;
  bool sorted = true;
};

/// One launch of a filter select. `gpu::BlockSelect` explains the terms.
struct FilterRound {
  GroupShape shape;
  std::uint32_t resident_groups = 0;
  std::uint32_t chunk = 0;  // How much of a slice each group takes: whole tiles.
  std::uint32_t capacity = 0;
  std::uint32_t digit_bits = 0;
  bool by_minima = false;
  std::uint32_t goal = 0;
  std::uint32_t room = 0;     // For survivors at the end of the chunk.
  std::uint32_t rankers = 0;  // The groups that rank a chunk's survivors. With none, exactly k are left, unsorted.
};

struct SelectChoice {
  bool selects = false;         // Otherwise the slices are sorted, and only the rationale is set.
  std::uint32_t survivors = 0;  // How many elements of a slice may be left to sort: at least k, or none.
                                // If the results are not sorted, it is exactly k, or none.
  Rationale rationale;
  // Each round leaves about a quarter at most of fewer than 2^31 elements. A vector would allocate in a plan's run.
  std::array<FilterRound, 20> round_storage = {};
  std::size_t round_count = 0;  // If there are none, it is a radix select, of this shape:
  std::uint32_t threads = 0;
  std::uint32_t digit_bits = 0;
  std::int64_t chunk = 0;  // How much of a slice each group takes, which may be all of it.

  [[nodiscard]] std::span<const FilterRound> rounds() const { return {round_storage.data(), round_count}; }
};

SelectChoice choose_select(const SelectTraits& traits, const DeviceFacts& facts, const Tuning& tuning);

struct KthChoice {
  bool selects = false;  // Otherwise the slices are sorted, and only the rationale is set.
  Rationale rationale;
  std::uint32_t threads = 0;
  std::uint32_t digit_bits = 0;
  std::int64_t chunk = 0;         // How much of a slice each group takes,
  std::uint32_t bucket_size = 0;  // until no bucket is larger than this. It is zero if one group does it all.
};

KthChoice choose_kth(const SelectTraits& traits, const DeviceFacts& facts, const Tuning& tuning);

struct MergeChoice {
  bool by_tiles = false;  // Otherwise each element of the result is searched for.
  Rationale rationale;
  GroupShape shape;  // Its sizes are powers of two.
};

/// The length is that of the result.
MergeChoice choose_merge(SortTraits traits, const DeviceFacts& facts, const Tuning& tuning);

}  // namespace lanesort
