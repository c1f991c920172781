// The choice of a sort's algorithm and shapes.
#include <fmt/format.h>

#include <algorithm>
#include <bit>

#include <lanesort/error.hpp>

#include "core/arithmetic.hpp"
#include "tuning/choose.hpp"
#include "tuning/tables.hpp"

namespace lanesort {
namespace {

constexpr std::uint32_t max_items = 64;      // Of an explicit tile.
constexpr std::uint32_t max_tile = 1 << 16;  // A record's tag has 16 bits.
constexpr std::uint32_t max_digit_bits = 11;
constexpr std::int64_t max_rank_elements = 1 << 24;  // Times the ways, they must be countable in 32 bits.
constexpr std::int64_t max_onesweep_length = 0xffffffff - 4 * max_tile;  // See `DigitTileStates`.
constexpr std::int64_t max_radix_length = 0xffffffff;

/// An explicit algorithm's settings, in which zero means tuned.
struct Settings {
  std::string_view name;
  int block_size = 0;
  int items_per_thread = 0;
  int digit_bits = 0;
};

Settings settings_of(const Algorithm& algorithm) {
  if (const auto* a = std::get_if<Bitonic>(&algorithm)) return {"Bitonic", a->block_size, a->items_per_thread};
  if (const auto* a = std::get_if<Merge>(&algorithm)) return {"Merge", a->block_size, a->items_per_thread};
  if (const auto* a = std::get_if<Radix>(&algorithm))
    return {"Radix", a->block_size, a->items_per_thread, a->digit_bits};
  return {"Auto"};
}

class Chooser {
 public:
  Chooser(const SortTraits& traits, const DeviceFacts& facts, const Tuning& tuning)
      : traits_(traits),
        facts_(facts),
        rows_({.key_bytes = traits.key_bytes,
               .key_bits = traits.code_bits,
               .value_bytes = traits.value_bytes,
               .record_words = traits.record_words,
               .length = traits.length,
               .slices = traits.slices,
               .elements = traits.length * traits.slices},
              facts, tuning),
        settings_(settings_of(traits.algorithm)),
        key_words_(ceil_div(traits.key_bytes, 4)),
        value_words_(ceil_div(traits.value_bytes, 4)),
        code_words_(ceil_div(traits.code_bits, 32)) {}

  SortChoice choose() {
    check_settings();
    if (asked<Radix>()) choice_.radix = radix_shape();  // First, so that a bad setting is refused at any length.
    const bool whole = traits_.slices == 1 && !traits_.segments;
    choice_.tile = tile_shape();
    if (traits_.across && !widen_for_strided_axis()) return {.transposes = true};

    choice_.bins_tile = choice_.tile;
    if (!whole && !traits_.across && !traits_.comparator && !asked<Merge>() && !asked<Bitonic>()) choose_radix_tile();

    if (choose_rank_shape()) {
      decide(Method::rank, "rank", "so few elements cannot fill the device, and ranking takes the fewest steps");
    } else if (choice_.radix_tile.tile() > 1 && !traits_.segments) {
      decide(Method::radix_tile, "tile radix",
             "each slice fits one group's local memory, and is long enough for digits");
    } else if (traits_.length <= choice_.tile.tile() && !(whole && asked<Radix>())) {
      const std::string_view name = asked<Merge>() ? "merge" : asked<Bitonic>() ? "bitonic" : "tile";
      decide(Method::tile, name,
             whole ? "it fits one group's registers and local memory"
                   : "each slice or segment fits one group's registers and local memory");
    } else if (asked<Bitonic>() && !traits_.segments) {
      decide(Method::bitonic, "bitonic", "it was asked for");
    } else if (asked<Merge>() || asked<Bitonic>()) {
      decide(Method::merge, "merge",
             asked<Merge>() ? "it was asked for" : "segments that are too long for one network are merged");
    } else if (traits_.comparator) {
      decide(Method::merge, "merge", "a comparator has no digits");
    } else if (traits_.length > max_radix_length) {
      decide(Method::merge, "merge", "a radix sort counts in 32 bits");
    } else if (!asked<Radix>() && traits_.length <= rows_.find(tuning::crossovers).merge_up_to) {
      decide(Method::merge, "merge", "at this length and key width, merging takes fewer passes than a radix sort");
    } else {
      decide_radix(whole);
    }
    return choice_;
  }

 private:
  template <class A>
  [[nodiscard]] bool asked() const {
    return std::holds_alternative<A>(traits_.algorithm);
  }

  void decide(Method method, std::string_view name, std::string_view reason) {
    choice_.method = method;
    choice_.rationale = {name, reason, choice_.is_radix() ? radix_source_ : tile_source_, rows_.used_file()};
  }

  tuning::Row tile_row() {
    tuning::Row row = rows_.find(tuning::tiles);
    if (facts_.architecture == Architecture::cpu && row.items_per_thread > 8) {
      row.block_size *= row.items_per_thread / 8;  // A driver on the CPU takes minutes to compile a longer network.
      row.items_per_thread = 8;
    }
    return row;
  }

  tuning::Row radix_row() {
    tuning::Row row = rows_.find(tuning::radix_passes);
    if (row.is_from_file() && facts_.architecture != Architecture::cpu) {
      // A tiny block would leave each thread a long loop, which a watchdog or the driver itself may cut short.
      row.block_size = std::max({row.block_size, 64U, (1U << row.digit_bits) / 4});
      row.items_per_thread = std::max(row.items_per_thread, 4U);
    }
    return row;
  }

  void check_settings() const {
    const auto check = [&](std::string_view field, int value, std::uint32_t limit, bool power_of_two) {
      const auto number = static_cast<std::uint32_t>(value);
      if (value == 0 || (value > 0 && number <= limit && (!power_of_two || std::has_single_bit(number)))) return;
      throw InvalidArgument(fmt::format("{}: {} is {}, and must be {} from 1 to {} on {}", settings_.name, field, value,
                                        power_of_two ? "a power of two" : "a number", limit, facts_.name));
    };
    if (asked<Radix>() && traits_.comparator)
      throw InvalidArgument("Radix cannot sort by a comparator: use by() with a key, or Merge");
    // The device's limit on block_size is left to `check_fit`, whose message about local memory helps more.
    check("block_size", settings_.block_size, std::max(facts_.max_group_size, 1024U), !asked<Radix>());
    check("items_per_thread", settings_.items_per_thread, max_items, !asked<Radix>());
    check("digit_bits", settings_.digit_bits, max_digit_bits, false);
  }

  void check_fit(const GroupShape& shape, std::uint64_t local_words) const {
    if (4 * local_words > facts_.local_bytes) {
      throw InvalidArgument(
          fmt::format("{} with block_size {} and items_per_thread {} needs {} bytes of local memory for these "
                      "elements, and {} has {}",
                      settings_.name, shape.threads, shape.items, 4 * local_words, facts_.name, facts_.local_bytes));
    }
    if (shape.threads > facts_.max_group_size) {
      throw InvalidArgument(fmt::format("{}: block_size is {}, and {} allows {}", settings_.name, shape.threads,
                                        facts_.name, facts_.max_group_size));
    }
    if (shape.tile() > max_tile) {
      throw InvalidArgument(fmt::format("{}: block_size times items_per_thread is {}, and the limit is {}",
                                        settings_.name, shape.tile(), max_tile));
    }
  }

  [[nodiscard]] bool fits(std::uint64_t local_words) const { return 4 * local_words <= facts_.local_bytes; }
  [[nodiscard]] std::uint32_t width_for(std::uint32_t threads) const {
    return threads % facts_.subgroup_width == 0 ? facts_.subgroup_width : 1;
  }

  /// The bitonic network is cheaper than merge path as far as a subgroup's shuffles reach, and dearer beyond.
  [[nodiscard]] TileShape with_levels(const GroupShape& shape, bool network_only) const {
    // With many records of one word in each thread, it is cheaper still to regroup them than to shuffle or merge.
    const bool regroups =
        traits_.record_words == 1 && shape.items >= 8 && !asked<Merge>() && fits(padded_for_regrouping(shape));
    const std::uint32_t lanes = network_only || regroups ? shape.threads
                                : asked<Merge>()         ? 1
                                                         : width_for(shape.threads);
    // Asking for one resident group stops a compiler from spilling registers to raise the occupancy.
    const bool holds_much =
        !regroups && shape.items * (traits_.record_words + key_words_) >= tuning::default_register_words / 2;
    return {shape, ceil_log2(shape.items * lanes), holds_much ? 1U : 0U, regroups, fits(shape.tile() * 33 / 32)};
  }

  [[nodiscard]] std::uint64_t tile_local_words(const TileShape& shape) const {
    const bool merges = shape.merges() || traits_.segments || (traits_.length > shape.tile() && !asked<Bitonic>());
    const std::uint64_t planes = shape.merges() ? traits_.record_words : merges ? code_words_ : 1;
    return std::max<std::uint64_t>(planes * shape.tile() + (merges && traits_.comparator ? shape.threads + 1 : 0), 8);
  }

  TileShape tile_shape() {
    const tuning::Row row = tile_row();
    tile_source_ = row.source;
    tile_register_words_ = row.register_words;
    const bool own_threads = settings_.block_size != 0 && !asked<Radix>();
    const bool own_items = settings_.items_per_thread != 0 && !asked<Radix>();
    GroupShape shape{own_threads ? static_cast<std::uint32_t>(settings_.block_size) : row.block_size,
                     own_items ? static_cast<std::uint32_t>(settings_.items_per_thread) : row.items_per_thread};
    const std::uint32_t most_threads = std::bit_floor(facts_.max_group_size);
    const auto held_words = [&] { return shape.items * (traits_.record_words + key_words_); };
    while (!own_threads && shape.threads > most_threads) shape.threads /= 2;
    while (!own_items && shape.items > 1 && held_words() > tile_register_words_) {
      shape.items /= 2;
      if (!own_threads && 2 * shape.threads <= std::min(most_threads, 512U)) shape.threads *= 2;
    }

    // The network alone needs less local memory, which is worth its extra stages if it saves a launch.
    const TileShape network = with_levels(shape, true);
    if (!asked<Merge>() && !traits_.segments && traits_.length <= shape.tile() &&
        !fits(tile_local_words(with_levels(shape, false))) && fits(tile_local_words(network))) {
      check_fit(network, tile_local_words(network));
      return network;
    }
    while (!fits(tile_local_words(with_levels(shape, asked<Bitonic>())))) {
      const bool fewer_threads =
          !own_threads && shape.threads > 1 && (own_items || shape.items == 1 || shape.threads > 256);
      if (!fewer_threads && (own_items || shape.items == 1)) break;
      (fewer_threads ? shape.threads : shape.items) /= 2;
    }
    const TileShape result = with_levels(shape, asked<Bitonic>());
    check_fit(result, tile_local_words(result));
    return result;
  }

  /// Takes slices, or the last bins of segments, that are long enough for a radix sort within the tile.
  void choose_radix_tile() {
    const std::uint32_t tile = choice_.tile.tile();
    if (!traits_.segments && traits_.length > tile) return;
    const tuning::Row& row = rows_.find(tuning::radix_tiles);
    const auto longest = static_cast<std::uint32_t>(std::min<std::int64_t>(traits_.length, tile));
    if (longest <= row.compare_up_to) return;

    const std::uint32_t slots = traits_.segments ? tile : std::bit_ceil(longest);
    const std::uint32_t compared = std::bit_floor(row.compare_up_to);
    const GroupShape shape{slots / row.items_per_thread, row.items_per_thread};
    const std::uint32_t fewest_threads = traits_.segments ? 2 * compared / shape.items : shape.threads;
    const std::uint64_t subgroups = shape.threads / width_for(shape.threads);
    const std::uint64_t counters = (subgroups << tile_digit_bits) + subgroups + ceil_div(subgroups, 16);
    if (fewest_threads < facts_.subgroup_width || shape.threads > facts_.max_group_size ||
        shape.items * (std::max(key_words_, value_words_) + 1) > tile_register_words_ ||
        !fits(key_words_ * slots + std::max<std::uint64_t>(slots, counters))) {
      return;
    }
    choice_.radix_tile = shape;
    if (!traits_.segments) tile_source_ = row.source;

    // The shorter segments get a tile that just holds them, with as many items as the radix sort if there is room.
    const bool has_room =
        shape.items <= 16 && shape.items * (traits_.record_words + key_words_) <= tile_register_words_;
    const std::uint32_t items = has_room ? shape.items : choice_.tile.items;
    choice_.bins_tile = with_levels({compared / items, items}, false);
  }

  /// Whether a better row gives this length to one tile, or to a radix sort.
  bool is_overruled(const tuning::Row& rank_row) {
    if (traits_.length <= choice_.tile.tile()) return rows_.find(tuning::tiles).overrules(rank_row);
    const tuning::Row& crossover = rows_.find(tuning::crossovers);
    return crossover.overrules(rank_row) && traits_.length > crossover.merge_up_to;
  }

  /// False if the sort by ranking is not to be used.
  bool choose_rank_shape() {
    if (!asked<Auto>() || traits_.comparator || traits_.segments || traits_.across) return false;
    const std::int64_t elements = traits_.length * traits_.slices;
    if (elements > max_rank_elements || code_words_ > 4) return false;
    const tuning::Row& row = rows_.find(tuning::rank_sorts);
    if (row.ways == 1 || ceil_div<std::int64_t>(elements, facts_.compute_units) > row.elements_per_unit) return false;
    if (is_overruled(row)) return false;

    // A thread has a code in registers for each run that it searches. With more, compilers serialise the searches.
    const std::uint32_t most_searches = code_words_ == 1 ? 16 : std::bit_floor(8 / code_words_);
    RankShape& shape = choice_.rank;
    shape = {{row.block_size, row.items_per_thread}, row.ways, std::min(row.ways_per_thread, most_searches)};
    while (shape.threads > facts_.max_group_size) shape.threads /= 2;
    while (shape.tile() > 1 && !fits((1 + code_words_) * shape.tile()))
      (shape.items > 1 ? shape.items : shape.threads) /= 2;
    tile_source_ = row.source;
    return true;
  }

  /// Grows the tile until it holds enough neighbouring slices for coalesced loads. False if no such tile fits.
  bool widen_for_strided_axis() {
    const std::int64_t runs = std::min<std::int64_t>(std::clamp(32 / traits_.key_bytes, 2U, 8U), traits_.slices);
    const std::uint64_t wanted = std::bit_ceil<std::uint64_t>(traits_.length) * std::bit_ceil<std::uint64_t>(runs);
    if (wanted <= choice_.tile.tile()) return true;
    if (wanted > max_tile) return false;
    if (settings_.block_size != 0 || settings_.items_per_thread != 0) return traits_.length <= choice_.tile.tile();
    GroupShape shape = choice_.tile;
    while (shape.tile() < wanted) {
      const bool more_threads =
          2 * shape.threads <= std::min(facts_.max_group_size, 512U) && (shape.threads < 256 || shape.items >= 8);
      (more_threads ? shape.threads : shape.items) *= 2;
    }
    TileShape wider = with_levels(shape, asked<Bitonic>());
    if (!fits(tile_local_words(wider)) && !asked<Merge>()) wider = with_levels(shape, true);
    if (shape.items * (traits_.record_words + key_words_) > tile_register_words_ || !fits(tile_local_words(wider)))
      return false;
    choice_.tile = wider;
    return true;
  }

  [[nodiscard]] std::uint64_t radix_local_words(const RadixShape& shape) const {
    const std::uint64_t radix = shape.radix();
    if (shape.threads == 1 && shape.onesweep == 0) return radix + 1;
    const std::uint64_t subgroups = shape.threads / width_for(shape.threads);
    const std::uint64_t sum_words = subgroups + ceil_div(subgroups, 16);
    const std::uint64_t stage = std::uint64_t{std::max(key_words_, value_words_)} * shape.tile() + radix;
    const std::uint64_t rank = subgroups * radix + sum_words;
    const std::uint64_t tile_numbers = facts_.forward_progress ? 1 : 2;  // The ticket, and a late tile.
    return tile_numbers + radix + sum_words + (shape.early_counts != 0 ? rank + stage : std::max(rank, stage));
  }

  RadixShape radix_shape() {
    const tuning::Row row = radix_row();
    radix_source_ = row.source;
    const Settings own = asked<Radix>() ? settings_ : Settings{};
    const auto pick = [](int given, std::uint32_t tuned) {
      return given != 0 ? static_cast<std::uint32_t>(given) : tuned;
    };
    RadixShape shape{{pick(own.block_size, std::min(row.block_size, facts_.max_group_size)),
                      pick(own.items_per_thread, row.items_per_thread)},
                     pick(own.digit_bits, std::min(row.digit_bits, traits_.code_bits))};
    if (own.digit_bits == 0 && shape.threads > row.block_size) shape.digit_bits = std::min(shape.digit_bits, 8U);
    if (own.items_per_thread == 0 && shape.threads > 1) {
      shape.items =
          std::clamp(tuning::default_register_words / (key_words_ + value_words_ + 1), 1U, std::min(shape.items, 32U));
    }
    if (shape.threads == row.block_size && shape.items <= row.items_per_thread)
      shape.resident_groups = row.resident_groups;

    // Each subgroup has a counter for every value of the digit, so narrow subgroups take narrow digits.
    const auto counters_fit = [&] { return fits(radix_local_words({{shape.threads, 1}, shape.digit_bits})); };
    if (own.digit_bits == 0 && own.block_size == 0 && shape.threads > 128 && !counters_fit()) shape.threads = 128;
    while (own.digit_bits == 0 && shape.digit_bits > 1 && !counters_fit())
      shape.digit_bits = (shape.digit_bits + 1) / 2;
    while (own.block_size == 0 && shape.threads > 1 && !counters_fit()) shape.threads /= 2;
    while (own.items_per_thread == 0 && shape.items > 1 && !fits(radix_local_words(shape))) --shape.items;
    while (own.block_size == 0 && shape.threads > 1 && !fits(radix_local_words(shape))) shape.threads /= 2;
    check_fit(shape, radix_local_words(shape));
    shape.early_counts = shape.threads > 1 ? row.early_counts : 0;
    if (!fits(radix_local_words(shape))) shape.early_counts = 0;

    // Onesweep also needs room for every digit's histogram at once, and indexes its tables in 32 bits.
    const std::uint64_t histogram = std::uint64_t{ceil_div(traits_.code_bits, shape.digit_bits)} * shape.radix();
    const std::uint64_t owners = traits_.segments ? traits_.length / 64 : traits_.slices;
    const std::uint64_t tiles = traits_.slices * traits_.length / shape.tile() + owners;
    // Without forward progress it needs a fallback. It saves only reads, so a device that is bound by arithmetic
    // keeps reduce-then-scan: a CPU, or one with no subgroups to rank with.
    const bool looks_back =
        facts_.forward_progress || (facts_.subgroup_width >= 4 && facts_.architecture != Architecture::cpu);
    shape.onesweep = looks_back && shape.threads > 1 && traits_.length <= max_onesweep_length &&
                     fits(histogram + code_words_ + 8) && tiles * shape.radix() <= 0xffffffff &&
                     owners * histogram <= 0xffffffff;
    const bool can_spread = shape.digit_bits == 8 && (traits_.code_bits == 32 || traits_.code_bits == 64) &&
                            fits(local_banks * shape.radix() + code_words_ + 8);
    shape.spread_histogram = can_spread && shape.onesweep != 0 ? row.spread_histogram : 0;
    return shape;
  }

  void decide_radix(bool whole) {
    if (!asked<Radix>()) choice_.radix = radix_shape();
    // Each slice has two rows of counters, and in Onesweep a histogram for each digit. They may far outweigh a short
    // one.
    const std::uint32_t digits = ceil_div(traits_.code_bits, choice_.radix.digit_bits);
    const std::int64_t counters = std::int64_t{choice_.radix.radix()} * (choice_.radix.onesweep != 0 ? 2 + digits : 2);
    if (!asked<Radix>() && traits_.slices > 1 && counters > traits_.length &&
        std::uint64_t{4} * traits_.slices * counters > facts_.max_buffer_bytes / 4) {
      return decide(Method::merge, "merge", "a radix sort's tables would take too much of the device's memory");
    }
    if (choice_.radix.onesweep == 0) {
      const std::uint64_t owners = traits_.segments ? traits_.length / choice_.tile.tile() : traits_.slices;
      if ((2 * owners + busy_groups(facts_)) * choice_.radix.radix() > 0xffffffff) {
        return decide(Method::merge, "merge", "a radix sort's tables would be too large to index in 32 bits");
      }
      return decide(
          Method::radix, "reduce-then-scan radix",
          facts_.forward_progress
              ? "a radix sort suits this length, which is past Onesweep's limits"
              : "a radix sort suits this length, and the device does not promise that waiting groups make progress");
    }
    // Every bucket that is longer than a tile gets histograms and tile states, which are indexed in 32 bits.
    const std::int64_t long_buckets = traits_.length / std::min(choice_.tile.tile(), choice_.radix.tile());
    const bool can_list = long_buckets * digits * choice_.radix.radix() <= 0xffffffff;
    if (whole && traits_.code_bits >= 64 && digits % 2 == 0 && digits <= 32 && can_list && choose_window()) {
      choice_.bucket_goal = rows_.find(tuning::hybrid_msd).bucket_goal;
    }
    if (choice_.bucket_goal != 0) {
      return decide(Method::hybrid_msd, "hybrid MSD radix sort",
                    "wide keys are mostly told apart by their most significant digits, and each bucket is finished in "
                    "local memory");
    }
    decide(Method::radix, "onesweep",
           asked<Radix>() ? "a radix sort was asked for"
           : facts_.forward_progress
               ? "a radix sort suits this length, and groups make progress while others wait"
               : "a radix sort suits this length, and a group that waits too long counts the late tile itself");
  }

  /// False if the hybrid MSD sort's last kernel does not fit the device.
  bool choose_window() {
    const std::uint32_t items = std::min(tile_register_words_ / 4, 8U);  // A key takes about four words there.
    GroupShape& window = choice_.window = {std::min(std::bit_floor(facts_.max_group_size), 256U), items};
    // Beside the codes, the window has a row of padding and the codes at its multiples of `bucket_reach`.
    const auto window_fits = [&] { return fits(code_words_ * (window.tile() + 2 * bucket_reach + 32 + 20)); };
    while (window.items > 1 && !window_fits()) window.items /= 2;
    return window.tile() >= 2 * bucket_reach && choice_.tile.tile() > bucket_reach && window_fits();
  }

  const SortTraits& traits_;
  const DeviceFacts& facts_;
  tuning::Lookup rows_;
  const Settings settings_;
  const std::uint32_t key_words_;
  const std::uint32_t value_words_;
  const std::uint32_t code_words_;
  std::uint32_t tile_register_words_ = 0;
  std::string_view tile_source_;
  std::string_view radix_source_;
  SortChoice choice_;
};

}  // namespace

SortChoice choose_sort(const SortTraits& traits, const DeviceFacts& facts, const Tuning& tuning) {
  return Chooser(traits, facts, tuning).choose();
}

}  // namespace lanesort
