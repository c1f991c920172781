#include "tuning/choose_reduce.hpp"

#include <algorithm>
#include <bit>

#include "tuning/tables.hpp"

namespace lanesort {

CompactChoice choose_compaction(const CompactTraits& traits, const DeviceFacts& facts, const Tuning& tuning) {
  tuning::Lookup rows({.element_words = traits.element_words, .length = traits.length}, facts, tuning);
  const tuning::Row& row = rows.find(tuning::compact_tiles);
  GroupShape shape{std::min(row.block_size, std::bit_floor(facts.max_group_size)),
                   std::clamp(std::bit_floor(32 / traits.element_words), 1U, row.items_per_thread)};
  const auto local_words = [&] {
    const std::uint64_t subgroups = shape.threads / (shape.threads < facts.subgroup_width ? 1 : facts.subgroup_width);
    const std::uint64_t stages = std::uint64_t{shape.tile()} * traits.staged_words;
    constexpr std::uint64_t broadcasts = 3;  // A length, and a ticket or a late tile.
    return broadcasts + std::max<std::uint64_t>(stages + (subgroups + most_tile_carries) * traits.aggregate_words,
                                                shape.tile() * 33 / 32);
  };
  while (shape.threads > 1 && 4 * local_words() > facts.local_bytes)
    (shape.items > 4 ? shape.items : shape.threads) /= 2;

  const auto choice = [&](ScanChoice::Carries carries, std::string_view name, std::string_view reason) {
    return CompactChoice{shape, carries, {name, reason, row.source, rows.used_file()}};
  };
  using enum ScanChoice::Carries;
  if (traits.length < shape.tile()) return choice(none, "tile", "the array fits one group's registers");
  if (facts.subgroup_width < 4 || shape.threads < facts.subgroup_width) {
    return choice(reduce_first, "reduce-then-scan", "there is no subgroup to look back with");
  }
  if (!facts.forward_progress) {
    return choice(look_back, "look-back with a fallback",
                  "the device does not promise that waiting groups make progress, so they reread a late tile's input");
  }
  return choice(look_back, "look-back", "groups make progress while others wait, so one pass is enough");
}

ReduceChoice choose_reduce(const ReduceTraits& traits, const DeviceFacts& facts) {
  const GroupShape shape{choose_streaming_shape(facts).threads,
                         std::clamp(std::bit_floor(32 / traits.element_words), 2U, 16U)};
  if (traits.segments) {
    return {shape, 1, {"segment tree", "each segment is made of a few aligned pieces, whose totals are found first"}};
  }
  if (traits.side_by_side >= 8) {
    return {shape,
            1,
            {"pairwise reduction", "the slices lie side by side, so neighbouring threads take neighbouring slices"}};
  }
  return {shape,
          shape.threads % facts.subgroup_width == 0 ? facts.subgroup_width : 1,
          {"pairwise reduction", "subgroups find the totals of aligned pieces, until one is left for each slice"}};
}

}  // namespace lanesort
