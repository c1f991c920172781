// The choices for scans.
#include <algorithm>
#include <bit>

#include "core/arithmetic.hpp"
#include "tuning/choose.hpp"
#include "tuning/tables.hpp"

namespace lanesort {
namespace {

using Pieces = ScanChoice::Pieces;
using Carries = ScanChoice::Carries;

/// Halves `threads` until the group, and the `words(threads)` of local memory that it needs, fit the device.
template <class Need>
std::uint32_t fit_scan_threads(std::uint32_t threads, const Need& words, const DeviceFacts& facts) {
  constexpr std::uint64_t length_words = 2;  // For a count that is read on the device.
  threads = std::min(threads, std::bit_floor(facts.max_group_size));
  while (threads > 1 && 4 * (words(threads) + length_words) > facts.local_bytes) threads /= 2;
  return threads;
}

GroupShape fit_scan_tile(const tuning::Row& row, const ScanTraits& traits, const DeviceFacts& facts) {
  // A thread holds its inputs and their sums.
  const std::uint32_t most_items = std::bit_floor(tuning::default_register_words / 2 / traits.element_words);
  const std::uint32_t items = std::clamp(most_items, 1U, row.items_per_thread);
  const auto words = [&](std::uint64_t threads) {
    const std::uint64_t padded_tile = threads * items * 33 / 32;
    const std::uint64_t subgroups = threads < facts.subgroup_width ? threads : threads / facts.subgroup_width;
    return padded_tile + (subgroups + most_tile_carries) * traits.sum_words + 1;  // The 1 names a late tile.
  };
  return {fit_scan_threads(row.block_size, words, facts), items};
}

ScanChoice choose_runs(const ScanTraits& traits, const DeviceFacts& facts, tuning::Lookup& rows,
                       std::string_view reason) {
  tuning::Row row = rows.find(tuning::scan_runs);
  if (facts.architecture != Architecture::cpu) {  // A watchdog or the driver itself may cut a long loop short.
    row.runs_per_unit = std::max(row.runs_per_unit, 256U);
    row.min_chunk = std::min(row.min_chunk, 4096U);
    row.unsplit_up_to = std::min(row.unsplit_up_to, 4096U);
  }
  const std::uint32_t batch = traits.element_words <= 4 ? 8 : 1;
  // One carry for each bit of a batch's index. The count is rounded up, so that most lengths share their kernels.
  const std::uint32_t bits = std::bit_width(ceil_div<std::uint64_t>(traits.length, batch));
  const std::uint32_t carries = traits.exact ? 0 : round_up(bits, 8U);
  const auto stacks = [&](std::uint64_t threads) { return threads * carries * traits.sum_words; };
  const GroupShape shape{fit_scan_threads(row.block_size, stacks, facts), batch};
  const std::int64_t runs = std::int64_t{facts.compute_units} * row.runs_per_unit / traits.slices;
  if (runs < 4 || traits.length <= row.unsplit_up_to) {
    return {Pieces::runs,
            Carries::none,
            shape,
            traits.length,
            {"a thread for each slice", reason, row.source, rows.used_file()},
            carries};
  }
  const std::uint64_t wanted = std::max<std::int64_t>(ceil_div(traits.length, runs), row.min_chunk);
  return {Pieces::runs,
          Carries::reduce_first,
          shape,
          static_cast<std::int64_t>(std::bit_floor(wanted)),
          {"reduce-then-scan by runs", reason, row.source, rows.used_file()},
          carries};
}

}  // namespace

ScanChoice choose_scan(const ScanTraits& traits, const DeviceFacts& facts, const Tuning& tuning) {
  tuning::Lookup rows({.element_words = traits.element_words,
                       .length = traits.length,
                       .slices = traits.slices,
                       .side_by_side = traits.side_by_side},
                      facts, tuning);
  const tuning::Row& row = rows.find(tuning::scan_tiles);
  const GroupShape shape = fit_scan_tile(row, traits, facts);
  if (shape.threads == 1) return choose_runs(traits, facts, rows, "here one thread a group does best, with a long run");
  if (traits.side_by_side >= 8) {
    return choose_runs(traits, facts, rows,
                       "the slices lie side by side, so neighbouring threads take neighbouring slices");
  }
  const auto choice = [&](Pieces pieces, Carries carries, std::string_view name, std::string_view reason) {
    return ScanChoice{pieces, carries, shape, shape.tile(), {name, reason, row.source, rows.used_file()}};
  };
  if (traits.slices > 1 && traits.length <= shape.tile() / 2) {
    return choice(Pieces::packed, Carries::none, "packed tiles", "several slices fit one group's registers");
  }
  if (traits.length <= shape.tile()) {
    return choice(Pieces::tiles, Carries::none, "tile", "each slice fits one group's registers");
  }
  if (facts.subgroup_width < 4 || shape.threads < facts.subgroup_width) {
    return choice(Pieces::tiles, Carries::reduce_first, "reduce-then-scan", "there is no subgroup to look back with");
  }
  if (facts.forward_progress) {
    return choice(Pieces::tiles, Carries::look_back, "look-back",
                  "groups make progress while others wait, so one pass is enough");
  }
  if (traits.in_place) {
    return choice(Pieces::tiles, Carries::reduce_first, "reduce-then-scan",
                  "the device does not promise that waiting groups make progress, and the input is overwritten");
  }
  return choice(Pieces::tiles, Carries::look_back, "look-back with a fallback",
                "the device does not promise that waiting groups make progress, so they reread a late tile's input");
}

}  // namespace lanesort
