// Onesweep (Adinets and Merrill), an LSD radix sort. One launch reads the keys and makes the histograms of all digit
// places. Each pass is then one launch, which reads and writes each key once. A place is *live* if keys differ in it.
// Passes take the live places in turn, and the rest of the passes are skipped.
//
// In a pass, a key's position is the sum of three counts: the keys with a lesser digit, from the histogram; those with
// the same digit in earlier tiles, by decoupled look-back; and those before it in its own tile, by radix rank.
#include "gpu/block/look_back.hpp"
#include "gpu/device/radix/radix.hpp"
#include "gpu/device/radix/scatter.hpp"

namespace lanesort::gpu {
namespace {

/// A group's counters for every digit of every place, in local memory.
///
/// If they are *spread*, each digit has a word in every bank, and the banks are shared equally among the places. A lane
/// starts at the place of its own bank and goes round, so no two lanes meet in a bank whatever their digits. That is
/// for codes of one or two whole words.
class PlaceCounters {
 public:
  PlaceCounters(const Group& g, std::uint32_t places, std::uint32_t digit_bits, bool spread)
      : g_(g),
        places_(places),
        digit_bits_(digit_bits),
        copies_(spread ? local_banks / places : 1),
        counts_(g.local(bins() * copies_)) {
    for_each_striped(g, bins() * copies_, [&](U32 word) { counts_[word] = 0; });
  }

  void count(const Words& code) const {
    if (copies_ == 1) {
      unrolled(places_,
               [&](U32 place) { increment(g_, counts_, digit_of(code, place, digit_bits_) + (place << digit_bits_)); });
      return;
    }
    const Words turned = rotated(code, g_.thread() % local_banks / copies_ * digit_bits_);
    unrolled(places_, [&](U32 i) {
      increment(g_, counts_,
                digit_of(turned, i, digit_bits_) * local_banks | (g_.thread() + i * copies_) % local_banks);
    });
  }

  /// Gives `found` each count that is not zero, and clears it.
  void take(const std::function<void(U32 place, U32 digit, U32 count)>& found) const {
    for_(g_.thread(), bins(), g_.size(), [&](U32 bin) {
      // Neighbouring threads start at different copies, which spreads these accesses too.
      const auto word = [&](std::uint32_t copy) { return bin * copies_ + (bin / places_ + copy) % copies_; };
      U32 count = 0;
      for (std::uint32_t copy = 0; copy < copies_; ++copy) count += counts_[word(copy)];
      if_(count != 0, [&] {
        copies_ == 1 ? found(bin >> digit_bits_, bin % (1U << digit_bits_), count)
                     : found(bin % places_, bin / places_, count);
        for (std::uint32_t copy = 0; copy < copies_; ++copy) counts_[word(copy)] = 0;
      });
    });
  }

 private:
  [[nodiscard]] std::uint32_t bins() const { return places_ << digit_bits_; }

  /// `code` rotated to the right.
  static Words rotated(const Words& code, U32 bits) {
    if (code.size() == 1) return {U32(join(code[0], code[0]) >> bits)};
    const U32 low = select(bits < 32, code[0], code[1]);
    const U32 high = select(bits < 32, code[1], code[0]);
    return {U32(join(low, high) >> (bits & 31)), U32(join(high, low) >> (bits & 31))};
  }

  const Group& g_;
  std::uint32_t places_;
  std::uint32_t digit_bits_;
  std::uint32_t copies_;
  WordSpan counts_;
};

/// Each group counts a span of consecutive tiles in local memory, and adds its counts to the histograms of their
/// *owner*, a slice or segment, whenever it leaves that. It also finds the live places, and clears the tile states for
/// the first pass.
void radix_histogram(const Group& g, RadixShape shape, bool spread, const KeyCodec& codec, TileMap map, U32 groups,
                     Accessor keys, WordSpan histograms, WordSpan control, WordSpan state_words) {
  const std::uint32_t radix = shape.radix();
  const std::uint32_t code_words = codec.ordering.code_words();
  const std::uint32_t places = ceil_div(codec.ordering.code_bits(), shape.digit_bits);
  const PlaceCounters counters(g, places, shape.digit_bits, spread);
  const auto count = [&](const Words& code, U32 /*position*/) { counters.count(code); };
  g.barrier();

  Var<std::uint32_t> live = 0;
  const Tiles tiles(g, map);
  const U32 span = max((tiles.count() + groups - 1) / groups, code_words);  // Wider codes have more counters to add.
  const U32 end = min((g.id() + 1) * span, tiles.count());
  for_(g.id() * span, end, 1, [&](U32 id) {
    const Tile tile = tiles.at(id);
    const Cursor slice = keys.slice(tile.slice).from(tile.begin);
    for_each_code(g, codec, slice.from(tile.offset), tile.size, shape.items, count);
    for_each_striped(g, radix, [&](U32 digit) { DigitTileStates(state_words, radix).clear(tile.id, digit); });

    if_(id + 1 == end || tile.is_last(), [&] {
      // A place is live if some key's digit differs from the first key's. With over 32 places, `live` is ignored.
      const Words first = broadcast(g, code_words, [&] { return codec.encode(slice.load(0)); });
      counters.take([&](U32 place, U32 digit, U32 found) {
        histograms.atomic((tile.owner * places + place) * radix + digit).add(found);
        live |= U32(digit != digit_of(first, place, shape.digit_bits)) << (place & 31);
      });
      g.barrier();
    });
  });
  note_live_places(g, control, live);
}

/// Groups draw tiles from an atomic counter until none is left. So a tile only ever waits for tiles that are running,
/// and a skipped pass costs one wave of groups.
///
/// If `sharers` gives the number of groups, each draws only its share of the tiles. A driver that runs groups one after
/// another would otherwise give every tile to the first, and some drivers stop a loop that runs for so long.
void for_each_drawn_tile(const Group& g, const Tiles& tiles, const Atomic& tickets, std::optional<U32> sharers,
                         const std::function<void(const Tile&)>& body) {
  U32 ticket;
  const auto draw = [&] { return ticket = broadcast_and_hold(g, 1, [&] { return Words{tickets.add(1)}; })[0]; };
  const auto work = [&] {
    body(tiles.at(ticket));
    // Without this, ptxas 13.0 runs out of predicate registers for sm_120 and refuses the kernel.
    g.barrier();  // For the compiler.
  };
  if (!sharers) return while_([&] { return draw() < tiles.count(); }, work);
  for_(g.id(), tiles.count(), *sharers, [&](U32 /*turn*/) {
    draw();
    work();
  });
}

/// Look-back's fallback, for devices without forward progress. If a wait runs out, the whole group counts the late
/// tile's digits and publishes them for it, and then looks back again. A pass never overwrites its input.
struct Fallback {
  const Group& g;
  const DigitTileStates& states;
  WordSpan late_tile = g.local(1);

  /// A barrier must come before the first `look_back`.
  void reset() const {
    if_(g.thread() == 0, [&] { late_tile[0] = no_late_tile; });
  }

  /// Publishes the tile's prefix and gives its offset, unless some tile is late.
  [[nodiscard]] U32 look_back(U32 tile, U32 digit, U32 count) const {
    const DigitTileStates::Attempt attempt = states.bounded_look_back(tile, digit);
    if_(
        attempt.late_tile == no_late_tile, [&] { states.publish_prefix(tile, digit, attempt.prefix + count); },
        [&] { late_tile.atomic(0).min(attempt.late_tile); });
    return attempt.prefix;
  }

  /// If `look_back` met a late tile, counts its digits, publishes them and returns true. `counts` is a word of local
  /// memory for each digit, and `histogram` is the slice's.
  [[nodiscard]] Bool count_late_tile(const ScatterPass& pass, const Tiles& tiles, const Accessor& keys,
                                     const WordSpan& histogram, const WordSpan& counts) const {
    const U32 id = late_tile[0];
    if_(id != no_late_tile, [&] {
      const Tile late = tiles.at(id);
      for_each_striped(g, pass.shape.radix(), [&](U32 digit) { counts[digit] = 0; });
      g.barrier();
      reset();
      const Cursor first = keys.slice(late.slice).from(late.begin + late.offset);
      for_(g.thread(), late.size, g.size(), [&](U32 i) { increment(g, counts, pass.digit(first.load(i))); });
      g.barrier();
      for_each_striped(g, pass.shape.radix(), [&](U32 digit) {
        Var<std::uint32_t> count = U32(counts[digit]);
        for_(select(late.index == 0, digit, 0U), [&](U32 lesser) { count += histogram[lesser]; });
        states.publish_for(id, digit, count, late.index == 0);
      });
    });
    return id != no_late_tile;
  }
};

/// `scatter_tile` loads, ranks and stores each tile. This kernel gives it the global offsets: each thread owns a few
/// digits, publishes the tile's count of each, and looks back along that digit's chain of tile states.
void onesweep_pass(const Group& g, RadixShape shape, bool falls_back, const KeyCodec& codec, TileMap map, U32 groups,
                   PassControl::Traced control, WordSpan tickets, WordSpan histograms, WordSpan state_words,
                   WordSpan next_state_words, ItemAccessor from, ItemAccessor to) {
  const std::uint32_t radix = shape.radix();
  const std::uint32_t places = ceil_div(codec.ordering.code_bits(), shape.digit_bits);
  const DigitTileStates states(state_words, radix);
  const DigitTileStates next_states(next_state_words, radix);
  control.unless_skipped(g, [&](U32 place) {
    const Tiles tiles(g, map);
    std::optional<Fallback> fallback;
    if (falls_back) fallback.emplace(Fallback{g, states}).reset();
    const std::optional<U32> sharers = falls_back ? std::optional(groups) : std::nullopt;
    for_each_drawn_tile(g, tiles, tickets.atomic(control.pass.number), sharers, [&](const Tile& tile) {
      // A slice's first tile takes its offsets from the scanned histogram. Look-back carries them to all the others.
      const WordSpan digit_starts = g.local(radix);
      const auto histogram = [&] { return histograms.from((tile.owner * places + place) * radix); };
      if_(tile.index == 0, [&] {
        OwnedDigits(g, radix).exclusive_sum([&](U32 /*i*/, U32 digit) { return U32(histogram()[digit]); },
                                            [&](U32 digit, U32 start) { digit_starts[digit] = start; });
      });

      const auto publish_aggregate = [&](U32 digit, U32 count) {
        next_states.clear(tile.id, digit);  // For the next pass, which saves a fill.
        if_(tile.index != 0, [&] { states.publish_aggregate(tile.id, digit, count); });
      };
      const auto global_offset = [&](U32 digit, U32 count) -> U32 {
        Var<std::uint32_t> offset = 0;
        if_(
            tile.index == 0, [&] { offset = digit_starts[digit]; },
            [&] { offset = fallback ? fallback->look_back(tile.id, digit, count) : states.look_back(tile.id, digit); });
        const auto publish_prefix = [&] { states.publish_prefix(tile.id, digit, offset + count); };
        fallback ? if_(tile.index == 0, publish_prefix) : publish_prefix();
        return offset;
      };
      const ItemCursor target = to.at(tile.slice, tile.begin);
      ScatterPass pass{shape, codec, place, target, tile.length.low(), global_offset, publish_aggregate};
      // A tile that looks back has no use for `digit_starts`, so the fallback counts there.
      if (fallback)
        pass.needs_retry = [&] { return fallback->count_late_tile(pass, tiles, from.keys, histogram(), digit_starts); };
      scatter_tile(g, pass, from.at(tile.slice, tile.begin + tile.offset), tile.size);
    });
  });
}

/// Clears the histograms of the segments that were listed, which are mostly far fewer than there is room for.
void clear_histograms(const Group& g, std::uint32_t words_each, TileList::Traced list, U32 groups,
                      WordSpan histograms) {
  for_(g.id(), min(list.counts[1], list.segment_capacity), groups, [&](U32 segment) {
    for_each_striped(g, words_each, [&](U32 bin) { histograms[segment * words_each + bin] = 0; });
  });
}

/// The length from which each compute unit has many tiles.
std::int64_t long_length(const Schedule& schedule) { return std::int64_t{schedule.facts().compute_units} << 16; }

Buffer zeroed_histograms(Schedule& schedule, const RadixSort& sort) {
  const std::uint32_t words_each = sort.places() * sort.shape.radix();
  const std::uint64_t owners = sort.tiling.owners();
  // For a short array, filling all the room costs less than a launch.
  if (!sort.tiling.list || schedule.planned().length <= long_length(schedule))
    return schedule.zeroed_words(owners * words_each);
  const Buffer histograms = schedule.scratch_words(owners * words_each);
  const auto groups = static_cast<std::uint32_t>(std::min(owners, busy_groups(schedule.facts())));
  schedule.launch("clear_histograms", {groups, sort.shape.threads}, clear_histograms, Fixed{words_each},
                  *sort.tiling.list, groups, histograms);
  return histograms;
}

}  // namespace

OnesweepState plan_onesweep_histogram(Schedule& schedule, const RadixSort& sort) {
  const auto& [job, shape, tiling, buffers, control] = sort;
  OnesweepState state{zeroed_histograms(schedule, sort), schedule.zeroed_words(buffers.passes)};
  for (Buffer& states : state.tile_states) states = schedule.scratch_words(tiling.tiles() * shape.radix());

  // Spread counters take longer to clear and to add up, which only a long slice repays.
  const bool spread = shape.spread_histogram != 0 && !tiling.list && schedule.planned().length >= long_length(schedule);
  // Each group ends with a global atomic for every counter, so the more counters, the fewer groups.
  const auto groups = static_cast<std::uint32_t>(
      std::min(ceil_div(tiling.tiles(), job.ordering.code_words()), busy_groups(schedule.facts()) / 2));
  schedule.launch("radix_histogram", {groups, shape.threads, spread ? 1024 / shape.threads : 0}, radix_histogram,
                  Fixed{shape}, Fixed{spread}, job.ordering, tiling, groups, Data{buffers.input.keys, job.slices},
                  state.histograms, control, state.tile_states[0]);
  return state;
}

void plan_onesweep_passes(Schedule& schedule, const RadixSort& sort, const OnesweepState& state, bool may_stop) {
  const auto& [job, shape, tiling, buffers, control] = sort;
  const Grid grid{std::min(tiling.tiles(), busy_groups(schedule.facts())), shape.threads, shape.resident_groups};
  for (std::uint32_t pass = 0; pass < buffers.passes; ++pass) {
    schedule.launch("onesweep_pass", grid, onesweep_pass, Fixed{shape}, Fixed{!schedule.facts().forward_progress},
                    job.ordering, tiling, static_cast<std::uint32_t>(grid.groups),
                    PassControl{control, sort.places(), {pass, buffers.passes}, may_stop}, state.tickets,
                    state.histograms, state.tile_states[pass % 2], state.tile_states[1 - pass % 2],
                    job.data(buffers.source(pass)), job.data(buffers.target(pass)));
  }
}

}  // namespace lanesort::gpu
