#include "tuning/tuner/probes.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>

#include "core/arithmetic.hpp"
#include "core/dtype.hpp"
#include "tuning/choose_select.hpp"
#include "tuning/tables.hpp"

namespace lanesort::tuning {
namespace {

std::int64_t most_elements(const Probe& probe, const DeviceFacts& facts) {
  const std::uint64_t wanted = (facts.is_real_gpu ? 256 : 64) << 20;
  const std::uint64_t bytes = std::min({wanted, facts.max_buffer_bytes / 2, facts.memory_bytes / 16});
  return std::bit_floor(bytes / (facts_of(probe.type).bytes + (probe.has_values ? 4 : 0)));
}

SortChoice sort_choice(const Probe& probe, const DeviceFacts& facts, const Tuning& tuning) {
  const Query call = query_of(probe);
  const std::uint32_t bytes = call.key_bytes;
  return choose_sort({.length = call.length,
                      .slices = call.slices,
                      .segments = probe.segment_length != 0,
                      .code_bits = 8 * bytes,
                      .key_bytes = bytes,
                      .value_bytes = probe.has_values ? 4U : 0U,
                      .record_words = static_cast<std::uint32_t>(call.record_words),
                      .algorithm = probe.call == Probe::Call::sort ? Algorithm() : Merge{}},
                     facts, tuning);
}

}  // namespace

std::int64_t longest_probe(const Probe& probe, const DeviceFacts& facts) {
  if (probe.segment_length != 0) return 4096;  // Longer segments are sorted as slices are.
  return most_elements(probe, facts) / (probe.shape.size() == 1 ? 1 : 32);
}

Probe with_length(Probe probe, std::int64_t length, const DeviceFacts& facts) {
  if (probe.segment_length != 0) {
    probe.segment_length = length / 4 * 3;  // The middle of its bin.
    return probe;
  }
  const std::int64_t elements = most_elements(probe, facts) / (facts.is_real_gpu ? 8 : 64);
  const std::int64_t slices = std::max<std::int64_t>(elements / length, 16) + 1;
  if (probe.shape.size() == 1) {
    probe.shape = {length - 3};  // So that its last tile is partial.
  } else {
    probe.shape = probe.axis == 0 ? Shape{length, slices} : Shape{slices, length};
  }
  return probe;
}

Query query_of(const Probe& probe) {
  const std::int64_t bytes = facts_of(probe.type).bytes;
  const std::int64_t length = probe.shape[probe.axis == 0 ? 0 : probe.shape.size() - 1];
  const std::int64_t slices = probe.shape.size() == 1 ? 1 : probe.shape[probe.axis == 0 ? 1 : 0];
  return {.key_bytes = bytes,
          .key_bits = 8 * bytes,
          .value_bytes = probe.has_values ? 4 : 0,
          .record_words = ceil_div(bytes, 4) + (probe.has_values ? 1 : 0),
          .element_words = ceil_div(bytes, 4),
          .length = length,
          .slices = slices,
          .elements = length * slices,
          .side_by_side = probe.axis == 0 ? slices : 1,
          .k = probe.k,
          .needs_coordinates = probe.call == Probe::Call::copy_by_coordinates ? 1 : 0};
}

Row fitted(const Row& row, const Probe& probe, const DeviceFacts& facts, const Tuning& tuning) {
  if (row.table != &tiles && row.table != &radix_passes) return row;
  const SortChoice choice = sort_choice(probe, facts, tuning);
  if (row.table == &tiles) return {tiles, row.when, {choice.tile.threads, choice.tile.items}};
  const RadixShape& pass = choice.radix;
  if (!choice.is_radix()) return row;
  return {radix_passes,
          row.when,
          {pass.digit_bits, pass.items, pass.threads, pass.resident_groups, pass.early_counts, pass.spread_histogram}};
}

std::string plan_of(const Probe& probe, const DeviceFacts& facts, const Tuning& tuning) {
  const Query call = query_of(probe);
  const std::uint32_t bits = call.key_bits;
  const std::uint32_t words = call.element_words;
  if (probe.call == Probe::Call::sort || probe.call == Probe::Call::merge_sort) {
    const SortChoice choice = sort_choice(probe, facts, tuning);
    if (probe.segment_length != 0) {
      const bool by_digits = probe.segment_length > choice.bins_tile.tile();
      const GroupShape& tile = by_digits ? choice.radix_tile : choice.bins_tile;
      return fmt::format("segments {} {} {};", by_digits, tile.threads, tile.items);
    }
    if (choice.method == Method::rank) {
      const RankShape& rank = choice.rank;
      return fmt::format("rank {} {} {} {};", rank.threads, rank.items, rank.ways, rank.ways_per_thread);
    }
    if (!choice.is_radix()) {
      const GroupShape& tile = choice.method == Method::radix_tile ? choice.radix_tile : choice.tile;
      return fmt::format("{} {} {};", choice.rationale.algorithm, tile.threads, tile.items);
    }
    const RadixShape& pass = choice.radix;
    return fmt::format("radix {} {} {} {} {} {} {};", pass.threads, pass.items, pass.digit_bits, pass.resident_groups,
                       pass.early_counts, pass.spread_histogram, choice.bucket_goal);
  }
  if (probe.call == Probe::Call::scan) {
    const ScanChoice choice =
        choose_scan({call.length, call.slices, call.side_by_side, words, words, !is_float(probe.type)}, facts, tuning);
    return fmt::format("{} {} {} {};", choice.rationale.algorithm, choice.shape.threads, choice.shape.items,
                       choice.piece_length);
  }
  if (probe.call == Probe::Call::top_k) {
    const SelectChoice choice = choose_select({call.length, call.slices, call.k, false, bits, bits / 8}, facts, tuning);
    std::string text =
        fmt::format("select {} {} {} {}", choice.threads, choice.digit_bits, choice.survivors, choice.chunk);
    for (const FilterRound& round : choice.rounds())
      text += fmt::format(", {} {} {}", round.shape.threads, round.shape.items, round.chunk);
    return text + ";";
  }
  const Row& row = grid_row(call.needs_coordinates != 0, facts, tuning);
  const ItemGrid grid = choose_grid(probe.shape, static_cast<GridKind>(row.grid_kind), row, facts);
  return fmt::format("grid {} {} {};", static_cast<int>(grid.kind), grid.threads[0], grid.threads[1]);
}

}  // namespace lanesort::tuning
