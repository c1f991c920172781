#include "tuning/choose_select.hpp"

#include <algorithm>
#include <bit>
#include <optional>

#include "core/arithmetic.hpp"
#include "tuning/tables.hpp"

namespace lanesort {
namespace {

// A radix select counts in 32 bits, and a loop's counter may pass the length by a group's stride.
constexpr std::int64_t max_select_length = 0xffffffff - (1 << 16);

/// Sets how a round ends. Ranking compares all pairs of survivors, and a thread may take up to `most_pairs` of them.
void choose_ranking(FilterRound& round, std::uint32_t k, std::uint64_t most_rankers, std::uint64_t most_pairs) {
  const std::uint64_t threads = round.shape.threads;
  const std::uint64_t goal = k + k / 8;
  const std::uint64_t likely = round.by_minima ? 2 * k : goal;
  const std::uint64_t rankers = std::min(ceil_div(likely * likely, 8 * threads), most_rankers);
  if (likely * likely > most_pairs * threads * rankers) {
    round.goal = round.room = k;
    round.by_minima = false;
    return;
  }
  round.rankers = rankers;
  round.goal = goal;
  // Up to a point it is quicker to rank what the threads' minima leave than to select again.
  round.room = round.by_minima ? std::min(3 * k + 16, round.capacity) : goal;
}

/// Empty if the row skips this call, or if k is too large.
std::optional<SelectChoice> choose_filter_select(const SelectTraits& traits, const DeviceFacts& facts,
                                                 const tuning::Row& row) {
  if (traits.segments || traits.comparator || traits.key_bytes > 16 || traits.code_bits > 128) return std::nullopt;
  if (traits.length <= row.skip_up_to || traits.length >= 1U << 31 || 4 * traits.k > traits.length) return std::nullopt;

  const auto k = static_cast<std::uint32_t>(traits.k);
  const std::uint32_t words = 1 + ceil_div(traits.code_bits, 32U);
  const std::uint32_t threads =
      std::min(std::max(row.block_size, facts.subgroup_width), std::bit_floor(facts.max_group_size));
  const std::uint32_t digit_bits = std::min(std::countr_zero(threads) + 2, 11);
  // Beside the survivors lie a histogram, a word for each subgroup in each of the scans, and the subgroups' minima.
  const std::uint32_t subgroups = threads < facts.subgroup_width ? threads : threads / facts.subgroup_width;
  const std::uint32_t other_words = (1U << digit_bits) + 32 + (2 * words + (traits.sorted ? 3 : 5)) * (subgroups + 8);
  const std::uint32_t fitting = (std::max(facts.local_bytes / 4, other_words) - other_words) / words;
  const std::uint32_t capacity = std::min(std::max(4 * threads, std::bit_ceil(2 * k)), fitting);
  if (capacity < k + k / 2 || k > std::min(8 * threads, 4096U)) return std::nullopt;

  // A thread holds its keys, and then their codes. A candidate's position takes a register too.
  const std::uint32_t item_words = std::max(words - 1, ceil_div(traits.key_bytes, 4U));
  const std::uint32_t resident = std::max(768 / threads, 1U);
  const std::int64_t sharers = std::max<std::int64_t>(facts.compute_units * resident / traits.slices, 1);
  SelectChoice choice{.selects = true};
  for (std::int64_t length = traits.length;;) {
    const std::uint32_t most_items = std::bit_floor(32 / (choice.rounds().empty() ? item_words : words));
    const std::uint32_t needed_items = std::bit_ceil<std::uint32_t>(ceil_div(length, threads));
    FilterRound& round = choice.round_storage.at(choice.round_count++);
    round = {.shape = {threads, std::min({row.items_per_thread, most_items, needed_items})},
             // Left to itself, NVRTC spills to keep wide groups within 64 registers.
             .resident_groups = threads < 256 ? 0 : resident,
             .capacity = capacity,
             .digit_bits = digit_bits,
             .by_minima = k <= std::min(threads / 2, 64U) && subgroups * 8 <= threads};
    const std::int64_t tile = round.shape.tile();
    // A watchdog or the driver itself may cut a long loop short, so a group takes few tiles.
    const std::int64_t share = length <= row.unsplit_up_to ? length : ceil_div(length, sharers);
    round.chunk = round_up(std::max(std::min(share, 64 * tile), 4 * traits.k), tile);
    const std::int64_t chunks = ceil_div(length, round.chunk);
    // Ranking saves the last round a sort and a gather. It saves any other only a radix select after the minima.
    choose_ranking(round, k, std::max<std::int64_t>(facts.compute_units / traits.slices / chunks, 1),
                   chunks == 1       ? 256
                   : round.by_minima ? 64
                                     : 0);
    if (chunks == 1) break;
    length = chunks * k;
  }
  // Ranking by position needs exactly k survivors. What the threads' minima leave is few enough to trim by counting.
  FilterRound& last = choice.round_storage[choice.round_count - 1];
  if (!traits.sorted && !last.by_minima) last.goal = last.room = k;
  if (last.rankers == 0) choice.survivors = k;
  choice.rationale = {"filter select",
                      choice.rounds().size() == 1 ? "k is small, and a group for each slice is enough"
                                                  : "k is small, and each slice is shared among groups",
                      row.source};
  return choice;
}

/// Why a radix select cannot serve, or is not worth its passes up to `sort_up_to`. Empty if it can.
std::string_view reason_to_sort(const SelectTraits& traits, std::int64_t sort_up_to) {
  if (traits.segments) return "segments of any lengths are shared evenly among groups by the segmented sort";
  if (traits.comparator) return "a comparator has no digits to select by";
  if (traits.length <= sort_up_to) return "the slices are too short for selection to pay";
  return traits.length > max_select_length ? "selection counts in 32 bits" : "";
}

struct RadixSelectShape {
  std::uint32_t threads;
  std::int64_t chunk;  // The whole length, if a group for each slice is enough.
};

RadixSelectShape radix_select_shape(const SelectTraits& traits, const DeviceFacts& facts, const tuning::Row& row) {
  const std::int64_t sharers = traits.slices >= facts.compute_units ? 1 : 4 * facts.compute_units / traits.slices;
  const bool alone = sharers == 1 || traits.length <= row.unsplit_up_to;
  // A tiny block would leave each thread a long loop, which a watchdog or the driver itself may cut short.
  const std::uint32_t threads = std::max(row.block_size, facts.architecture == Architecture::cpu ? 1U : 128U);
  return {std::min(threads, facts.max_group_size),
          alone ? traits.length : round_up(ceil_div(traits.length, sharers), row.min_chunk)};
}

}  // namespace

SelectChoice choose_select(const SelectTraits& traits, const DeviceFacts& facts, const Tuning& tuning) {
  tuning::Lookup rows({.key_bits = traits.code_bits, .length = traits.length, .slices = traits.slices, .k = traits.k},
                      facts, tuning);
  const tuning::Row& filter_row = rows.find(tuning::filter_selects);
  const bool own_filter_row = rows.used_file();
  const tuning::Row& row = rows.find(tuning::radix_selects);
  // A row that was timed on the device overrules a shipped row for the other method.
  std::optional<SelectChoice> filter = choose_filter_select(traits, facts, filter_row);
  if (filter && !row.overrules(filter_row)) {
    filter->rationale.uses_file = own_filter_row;
    return *filter;
  }

  const auto sort = [&](std::string_view reason) {
    return SelectChoice{.rationale = {"sort", reason, row.source, rows.used_file()}};
  };
  if (const std::string_view reason = reason_to_sort(traits, row.sort_up_to); !reason.empty()) return sort(reason);

  // Survivors that fit a tile cost as much to sort as the next power of two does.
  const std::uint64_t wanted = traits.k + traits.k / 8 + row.min_survivors / 4;
  const std::uint64_t survivors = !traits.sorted   ? traits.k
                                  : wanted <= 4096 ? std::max<std::uint64_t>(std::bit_ceil(wanted), row.min_survivors)
                                                   : wanted;
  if (traits.sorted ? 4 * survivors > static_cast<std::uint64_t>(traits.length) : traits.k == traits.length)
    return sort("k is too large a part of the length");

  const RadixSelectShape shape = radix_select_shape(traits, facts, row);
  return {.selects = true,
          .survivors = static_cast<std::uint32_t>(survivors),
          .rationale = {"radix select",
                        shape.chunk == traits.length
                            ? "k is a small part of the length, and a group for each slice is enough"
                            : "k is a small part of the length, and each slice is shared among groups",
                        row.source, rows.used_file()},
          .threads = shape.threads,
          .digit_bits = row.digit_bits,
          .chunk = shape.chunk};
}

KthChoice choose_kth(const SelectTraits& traits, const DeviceFacts& facts, const Tuning& tuning) {
  tuning::Lookup rows({.key_bits = traits.code_bits, .length = traits.length, .slices = traits.slices, .k = traits.k},
                      facts, tuning);
  const tuning::Row& row = rows.find(tuning::radix_selects);
  const auto sort = [&](std::string_view reason) {
    return KthChoice{.rationale = {"sort", reason, row.source, rows.used_file()}};
  };
  // Each rank has a prefix in every thread's registers, and a histogram to clear and scan in each pass.
  const std::int64_t words = 1 + ceil_div(traits.code_bits, 32U);
  const std::int64_t most_words = is_intel(facts.architecture) && words > 2 ? 12 : 24;  // Past this, Arc spills much.
  if (traits.k > 8 || traits.k * words > most_words || traits.key_bytes > 16)
    return sort("there are too many ranks, or too wide keys, for one selection");
  const std::int64_t sort_up_to = std::max<std::int64_t>(row.sort_up_to, 1) * ceil_div(traits.k, 2);
  if (const std::string_view reason = reason_to_sort(traits, sort_up_to); !reason.empty()) return sort(reason);

  const RadixSelectShape shape = radix_select_shape(traits, facts, row);
  const std::int64_t other_words = traits.k * (words + 4) + 2 * shape.threads / facts.subgroup_width + 64;
  std::uint32_t digit_bits = row.digit_bits;
  while (digit_bits > 1 && 4 * ((traits.k << digit_bits) + other_words) > std::min(facts.local_bytes, 36U << 10))
    --digit_bits;
  // The last group's passes over the candidates must take little time beside the others' over the keys.
  const auto bucket_size = static_cast<std::uint32_t>(std::max<std::int64_t>(traits.length >> 13, 2048));
  const bool alone = shape.chunk == traits.length;
  return {.selects = true,
          .rationale = {"radix select",
                        alone ? "the ranks are few, and a group for each slice is enough"
                              : "the ranks are few, and each slice is shared among groups",
                        row.source, rows.used_file()},
          .threads = shape.threads,
          .digit_bits = digit_bits,
          .chunk = shape.chunk,
          .bucket_size = alone ? 0 : bucket_size};
}

MergeChoice choose_merge(SortTraits traits, const DeviceFacts& facts, const Tuning& tuning) {
  const auto search = [](std::string_view reason) {
    return MergeChoice{.rationale = {"binary search", reason, tuning::unmeasured}};
  };
  if (traits.key_bytes > 16 || traits.code_bits > 128) return search("the keys are too large to stage in local memory");
  if (traits.across) return search("no tile of a strided axis would be read in whole sectors");
  if (traits.length <= 64) return search("the slices are too short to fill a tile");
  if (traits.length * traits.slices <= 256 * std::int64_t{facts.compute_units})
    return search("so few elements cannot fill the device, and a search takes one launch");

  // The tile is at most that of a merge sort's passes. With no sort in the tile, more and smaller groups overlap
  // better.
  traits.record_words = 1 + ceil_div(traits.code_bits, 32U);
  traits.algorithm = Merge{};
  const SortChoice sort = choose_sort(traits, facts, tuning);
  return {true,
          {"merge path", "each group merges one tile of the result", sort.rationale.tuning, sort.rationale.uses_file},
          {std::min(sort.tile.threads, 256U), std::min(sort.tile.items, 8U)}};
}

}  // namespace lanesort
