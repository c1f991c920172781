// Which elements a compaction keeps.
#pragma once

#include <cstdint>

#include "gpu/block/load_store.hpp"
#include "gpu/runtime/key_codec.hpp"

namespace lanesort::gpu {

enum class MarkRule : std::uint8_t {
  nonzero,  // Numbers that are not zero, or elements whose key function gives true.
  heads,    // The first element of each run of equal keys.
};

struct Marker {
  MarkRule rule;
  KeyCodec codec;

  /// Loads the element before each subgroup's first, if the rule needs it. The tile has `size` elements from `offset`
  /// on, and each thread holds `items` of them, blocked.
  [[nodiscard]] Words load_predecessor(const Group& g, const Cursor& array, const Index& offset, U32 size,
                                       std::uint32_t items) const;

  /// A bit for each of this thread's `elements` that is kept, the first in the lowest. A user's callable sees no
  /// padding.
  [[nodiscard]] U32 marks(const Group& g, const Table& elements, const Words& predecessor, const Index& offset,
                          U32 size) const;

 private:
  /// What the rule looks at: a number, a key function's parts, or the words that a comparator reads.
  [[nodiscard]] Words key_of(const Words& element) const;
  [[nodiscard]] std::uint32_t key_words() const;
  [[nodiscard]] std::span<const DType> key_parts() const;
  [[nodiscard]] Bool starts_run(const Words& before, const Words& key) const;
};

/// A `Marker` as a launch argument.
struct MarkSpec {
  MarkRule rule;
  Ordering ordering;

  [[nodiscard]] Marker bind(Binder& binder) const { return {binder.setting(rule), ordering.bind(binder)}; }
};

}  // namespace lanesort::gpu
