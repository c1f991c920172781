// Device-wide scans. A slice is cut into *pieces*, and each piece is scanned and then gets the carries of the pieces
// before it: by decoupled look-back in one launch, or by reduce-then-scan in three.
//
// - `scan_tiles` is the usual kernel. A piece is a tile, which a group scans in registers.
//   `scan_tiles_with_fallback` is its look-back for devices without forward progress.
// - `scan_packed` scans several short slices in each tile.
// - `scan_runs` is for strided axes and CPU drivers. A piece is a *run*, which one thread walks.
//
// Floats must round alike on every path, so all add in the order of one tree: see block/scan.hpp. Hence pieces are
// aligned blocks of a power of two, and unlike CUB's they get no single prefix, but a few *carries*, one at a time. An
// *exact* operator, such as an integer sum, needs no such care.
//
// Segments are two flag bits for each element: a *head* starts a segment, and a *gap* the elements that are in none.
#include "ops/scan.hpp"

#include <fmt/format.h>

#include <bit>
#include <numeric>

#include <lanesort/error.hpp>

#include "core/arithmetic.hpp"
#include "gpu/block/blocked_tile.hpp"
#include "gpu/block/look_back.hpp"
#include "gpu/device/input_checks.hpp"
#include "gpu/device/move.hpp"
#include "gpu/device/scan/scan_convert.hpp"
#include "gpu/device/scan/thread_scan.hpp"
#include "gpu/runtime/tiling.hpp"
#include "tuning/choose.hpp"

namespace lanesort::gpu {
namespace {

constexpr std::uint32_t flags_per_word = 16;

/// How a launch gets each piece's carries, and what its `tile_states` hold.
enum class ScanStep : std::uint8_t {
  single_piece,  // Each slice is one piece, so there are no carries and no tile states.
  look_back,     // The tile states are a ticket counter, and then each tile's state for `look_back_in_tree`.
  reduce,        // Reduce-then-scan's first launch only writes each piece's aggregate to the tile states.
  downsweep,     // Its third launch reads the carries from them, after `scan_aggregates`.
};

/// The flags from `position` to the end of its word, the first in the lowest bits. The array starts in a gap.
U32 flags_from(const OptionalWords& head_flags, const Index& position) {
  if (!head_flags) return 0;
  const U32 word = (*head_flags)[(position / flags_per_word).subscript()];
  return word >> position.low() % flags_per_word * 2 | select(position == 0, gap_flag, 0U);
}

Combine combine_by(const ScanOperator& op) {
  return [&op](const Words& left, const Words& right) { return op.combine(left, right); };
}

/// Loads a tile, and scans each thread's own items.
ThreadScan load_tile(const Group& g, std::uint32_t items, const ScanOperator& op, const Tile& tile,
                     const OptionalWords& head_flags, const Accessor& in) {
  const U32 flags = flags_from(head_flags, tile.offset + g.thread() * items);
  return {op, BlockedTile{g, items, tile.size}.load(in.slice(tile.slice).from(tile.offset)), flags};
}

void store_tile(const Group& g, std::uint32_t items, const Tile& tile, ThreadScan& own, const Accessor& out) {
  BlockedTile{g, items, tile.size}.store(out.slice(tile.slice).from(tile.offset), own.results(out.words()));
}

Index first_of_slice(const Tile& tile) { return Index(tile.id - tile.index).wide_as(tile.offset); }

WordSpan look_back_states(const WordSpan& tile_states, const ScanOperator& op, const Tile& tile) {
  return tile_states.from((first_of_slice(tile) * tile_state_words(op.words()) + 1).subscript());
}

/// A group scans one tile. `ThreadScan` holds a thread's results, and its `adder` is given every carry that belongs
/// before them: first those of earlier threads, and then those of earlier tiles.
void scan_tiles(const Group& g, std::uint32_t items, ScanStep step, const ScanOperator& op, TileMap map,
                OptionalWords head_flags, OptionalWords tile_states, Accessor in, Accessor out) {
  const Tiles tiles(g, map);
  if_(g.id() < tiles.count(), [&] {
    // For look-back, groups draw their tiles as they start, so every tile that one waits for is already running.
    const auto draw_ticket = [&] { return Words{tile_states->atomic(0).add(1)}; };
    const Tile tile = tiles.at(step == ScanStep::look_back ? broadcast(g, 1, draw_ticket)[0] : g.id());
    ThreadScan own = load_tile(g, items, op, tile, head_flags, in);
    const Words aggregate = block_scan(g, combine_by(op), own.aggregate(), own.adder());

    // Add the carries of earlier tiles. A short tile's aggregate includes padding, but no tile comes after it.
    if (step == ScanStep::look_back) {
      look_back_in_tree(g, combine_by(op), look_back_states(*tile_states, op, tile), tile.index, aggregate,
                        own.adder());
    } else if (step != ScanStep::single_piece) {
      const Aggregates aggregates = aggregates_in(*tile_states, first_of_slice(tile), op.words());
      if (step == ScanStep::reduce) return if_(g.thread() == 0, [&] { aggregates.store(tile.index, aggregate); });
      load_tile_carries(g, aggregates, op.words(), tile.index, own.adder());
    }
    store_tile(g, items, tile, own, out);
  });
}

/// Look-back for devices without forward progress. A late tile's input is read again, so `out` cannot be `in`.
void scan_tiles_with_fallback(const Group& g, std::uint32_t items, const ScanOperator& op, TileMap map,
                              OptionalWords head_flags, WordSpan tile_states, Accessor in, Accessor out) {
  const Tiles tiles(g, map);
  if_(g.id() < tiles.count(), [&] {
    const auto draw_ticket = [&] {
      return broadcast_and_hold(g, 1, [&] { return Words{tile_states.atomic(0).add(1)}; })[0];
    };
    take_turns(g, draw_ticket, [&](U32 id, Bool is_own) {
      const Tile tile = tiles.at(id);
      ThreadScan own = load_tile(g, items, op, tile, head_flags, in);
      const Words aggregate = block_scan(g, combine_by(op), own.aggregate(), own.adder());
      const U32 late = bounded_look_back_in_tree(g, combine_by(op), look_back_states(tile_states, op, tile), tile.index,
                                                 aggregate, own.adder());
      if_(is_own && late == no_late_tile, [&] { store_tile(g, items, tile, own, out); });
      return select(late == no_late_tile, late, tile.id - tile.index + late);
    });
  });
}

/// The short slices of an array as one sequence, which is how packed tiles hold them.
struct Packed {
  Operand operand;
  Slices slices;

  struct Traced {
    Accessor array;
    bool is_flat;  // Each slice starts where the one before ends, so an element is found with no division.

    /// The tile that starts with slice `first`.
    [[nodiscard]] Table load(const BlockedTile& tile, const Index& first, U32 length) const {
      if (is_flat) return tile.load(array.slice(0).from(first * length));
      const Arrangement slot = tile.striped_slots();
      const auto read = [&](U32 i) { return at(first, length, slot(i)).load(0); };
      return striped_to_blocked(tile.g, block_load(slot, array.words(), read), tile.map);
    }
    void store(const BlockedTile& tile, const Index& first, U32 length, const Table& elements) const {
      if (is_flat) return tile.store(array.slice(0).from(first * length), elements);
      const Arrangement slot = tile.striped_slots();
      const Table striped = blocked_to_striped(tile.g, elements, tile.map);
      slot.for_each_valid([&](U32 i) { at(first, length, slot(i)).store(0, striped.get(i)); });
    }
    [[nodiscard]] Cursor at(const Index& first, U32 length, U32 slot) const {
      return array.slice(first + slot / length).from(slot % length);
    }
  };
  [[nodiscard]] Traced bind(Binder& binder) const {
    const bool is_flat = binder.setting(slices.rank == 1 && operand.slice_strides[0] == slices.length * operand.stride);
    return {Data{operand, is_flat ? Slices{.length = slices.length * slices.count()} : slices}.bind(binder), is_flat};
  }
};

/// A tile holds `per_tile` whole slices, and is scanned with a head flag at the start of each. In memory they follow
/// one another. In registers they start `pitch` slots apart: their length if the operator is exact, and otherwise the
/// next power of two, so that each is a subtree.
void scan_packed(const Group& g, std::uint32_t items, const ScanOperator& op, U32 length, U32 pitch, U32 per_tile,
                 Index slices, Packed::Traced in, Packed::Traced out) {
  const Index first = Index(g.id()).wide_as(slices) * per_tile;
  Var<std::uint32_t> flags = 0;  // A head for each of this thread's items whose slot is a multiple of the pitch.
  for_((pitch - g.thread() * items % pitch) % pitch, items, pitch, [&](U32 i) { flags |= head_flag << 2 * i; });
  const SlotMap unpad = [&](U32 padded) {  // From a slot in registers to one in memory, where padding comes last.
    const U32 slice = padded >> floor_log2(pitch);
    const U32 slot = padded - slice * (pitch - length);
    return select((padded & (pitch - 1)) < length, slot, padded + (per_tile - 1 - slice) * length);
  };
  const U32 size = min(slices - first, per_tile).low() * length;
  const BlockedTile tile = op.exact ? BlockedTile{g, items, size} : BlockedTile{g, items, size, unpad, pitch != length};

  ThreadScan own(op, in.load(tile, first, length), flags);
  block_scan(g, combine_by(op), own.aggregate(), own.adder());
  out.store(tile, first, length, own.results(out.array.words()));
}

/// Neighbouring threads take the same run of neighbouring slices, and each scans its run a `batch` at a time.
void scan_runs(const Group& g, std::uint32_t batch, std::uint32_t most_carries, ScanStep step, const ScanOperator& op,
               Length::Traced length, Index slices, Index run_length, Index runs, OptionalWords head_flags,
               OptionalWords tile_states, Accessor in, Accessor out) {
  const Index number = Index(g.id()).wide_as(slices) * g.size() + g.thread();
  const Index slice = number % slices;
  const Index run = number / slices;
  const Index begin = run * run_length;
  const Index slice_length = length.read(g);
  if_(run < runs && begin < slice_length, [&] {
    const Index size = min(run_length, slice_length - begin);
    const Cursor from = in.slice(slice).from(begin);
    const Cursor to = out.slice(slice).from(begin);
    CarryStack carries(g, op, most_carries);
    const auto aggregates = [&] { return aggregates_in(*tile_states, slice * runs, op.words()); };
    if (step == ScanStep::downsweep) carries.load(aggregates(), run.low());

    const IndexVar done(Index(0).wide_as(size));
    while_([&] { return done.get() < size; },
           [&] {
             const Index first = done.get();
             const U32 count = min(size - first, batch).low();
             const Arrangement slots = consecutive(batch).guarded_unless_full(count, batch);
             const Table elements = block_load(slots, from.from(first));
             ThreadScan scan(op, elements, flags_from(head_flags, begin + first));
             const Words aggregate = scan.aggregate();
             if (step != ScanStep::reduce) {
               carries.for_each(scan.adder());
               block_store(slots, to.from(first), scan.results(out.words()));
             }
             carries.push(aggregate, first / batch);
             done.set(first + count);
           });
    if (step == ScanStep::reduce) aggregates().store(run.low(), carries.run_aggregate());
  });
}

/// Reduce-then-scan's second launch: a group for each slice sweeps up its pieces' aggregates.
void scan_aggregates(const Group& g, const ScanOperator& op, Length::Traced length, Index piece_length, Index pieces,
                     WordSpan tile_states) {
  const U32 used = ((length.read(g) + piece_length - 1) / piece_length).low();
  up_sweep(g, combine_by(op), aggregates_in(tile_states, pieces * g.id(), op.words()), used,
           [&] { g.global_barrier(); });
}

void set_head_flags(const Group& g, Elements::Traced segments, SegmentData::Traced bounds, WordSpan flags) {
  const auto set = [&](const Index& position, std::uint32_t flag) {
    flags.atomic((position / flags_per_word).subscript()).bit_or(flag << position.low() % flags_per_word * 2);
  };
  segments.for_each(g, [&](const Index& /*slice*/, const Index& segment) {
    const SegmentData::Range range = bounds.read(segment);
    if_(range.length != 0, [&] {
      set(range.begin, head_flag);
      set(range.begin + range.length, gap_flag);
    });
  });
}

std::optional<Buffer> plan_head_flags(Schedule& schedule, const ScanProblem& problem, std::int64_t tile_size) {
  if (!problem.segments) return {};
  const Buffer words = schedule.zeroed_words(round_up(problem.slices.length, tile_size) / flags_per_word + 1);
  const Elements segments{{.length = problem.segments.count}};
  schedule.launch("set_head_flags", segments.grid(schedule.facts()), set_head_flags, segments,
                  SegmentData{problem.segments, problem.slices.length}, words);
  return words;
}

ScanChoice scan_choice(const Schedule& schedule, const ScanProblem& problem) {
  const Slices& slices = problem.slices;
  const DType in = problem.in.element.type;
  const DType out = problem.out.element.type;
  if (computes_in_doubles(in, out) && !schedule.facts().doubles) {
    throw Unsupported(fmt::format("a scan or conversion of {} into {} computes in float64, which {} does not have",
                                  facts_of(in).name, facts_of(out).name, schedule.facts().name));
  }
  const bool across = lies_across(problem.in, slices) || lies_across(problem.out, slices);
  const ScanSpec largest{problem, schedule.planned().callable, /*segmented=*/true};
  return choose_scan({.length = schedule.planned().length,
                      .slices = slices.count(),
                      .side_by_side = across ? slices.shape[slices.rank - 1] : 1,
                      .element_words = std::max(words_in(problem.in.element.bytes), largest.term_words()),
                      .sum_words = largest.words(),
                      .exact = largest.is_exact(),
                      .in_place = problem.in == problem.out},
                     schedule.facts(), schedule.tuning());
}

void plan_checked_scan(Schedule& schedule, const ScanProblem& problem) {
  using Pieces = ScanChoice::Pieces;
  using Carries = ScanChoice::Carries;
  const ScanChoice choice = scan_choice(schedule, problem);
  schedule.explain(choice.rationale);
  const Slices& slices = problem.slices;
  const GroupShape shape = choice.shape;
  const ScanSpec op{problem, schedule.planned().callable, problem.segments || choice.pieces == Pieces::packed};

  if (choice.pieces == Pieces::packed) {
    const auto length = static_cast<std::uint32_t>(slices.length);
    const std::uint32_t pitch = op.is_exact() ? length : std::bit_ceil(length);
    std::uint32_t per_tile = shape.tile() / pitch;
    // Tiles start at aligned addresses if they hold a multiple of `step` slices, which is worth an eighth of a tile.
    const std::uint32_t step = vector_bytes / std::gcd(length * problem.in.element.bytes, vector_bytes);
    if (per_tile % step <= per_tile / 8) per_tile -= per_tile % step;
    return schedule.launch("scan_packed", {ceil_div<std::uint64_t>(slices.count(), per_tile), shape.threads},
                           scan_packed, Fixed{shape.items}, op, length, pitch, per_tile, slices.count(),
                           Packed{problem.in, slices}, Packed{problem.out, slices});
  }

  const Data in{problem.in, slices};
  const Data out{problem.out, slices};
  const std::optional<Buffer> head_flags = plan_head_flags(schedule, problem, shape.tile());
  // With segments, the count is the call's own, in scratch.
  const bool needs_snapshot = choice.carries == Carries::look_back && !problem.segments;
  const Operand count = needs_snapshot ? plan_count_snapshot(schedule, problem.count) : problem.count;
  const Length length{slices.length, count};
  const std::int64_t per_slice = ceil_div(slices.length, choice.piece_length);
  const std::uint64_t pieces = slices.count() * per_slice;
  const auto launch = [&](ScanStep step, const std::optional<Buffer>& tile_states) {
    const Data written = step == ScanStep::reduce ? Data{} : out;
    if (choice.pieces == Pieces::tiles) {
      schedule.launch("scan_tiles", {pieces, shape.threads}, scan_tiles, Fixed{shape.items}, Fixed{step}, op,
                      Tiling{slices, count, choice.piece_length}, head_flags, tile_states, in, written);
    } else {
      schedule.launch("scan_runs", {ceil_div(pieces, shape.threads), shape.threads}, scan_runs, Fixed{shape.items},
                      Fixed{choice.most_carries}, Fixed{step}, op, length, slices.count(), choice.piece_length,
                      per_slice, head_flags, tile_states, in, written);
    }
  };
  if (choice.carries == Carries::none) return launch(ScanStep::single_piece, std::nullopt);
  if (choice.carries == Carries::look_back) {
    const Buffer states = schedule.zeroed_words(1 + pieces * tile_state_words(op.words()));
    if (schedule.facts().forward_progress) return launch(ScanStep::look_back, states);
    return schedule.launch("scan_tiles_with_fallback", {pieces, shape.threads}, scan_tiles_with_fallback,
                           Fixed{shape.items}, op, Tiling{slices, count, choice.piece_length}, head_flags, states, in,
                           out);
  }
  const Buffer aggregates = schedule.scratch_words(pieces * op.words());
  launch(ScanStep::reduce, aggregates);
  schedule.launch("scan_aggregates", {static_cast<std::uint64_t>(slices.count()), shape.threads}, scan_aggregates, op,
                  length, choice.piece_length, per_slice, aggregates);
  launch(ScanStep::downsweep, aggregates);
}

}  // namespace

void plan(Schedule& schedule, const ScanProblem& problem) {
  ScanProblem checked = problem;  // Segments that are refused give a count of zero, and then nothing is written.
  if (problem.segments) checked.count = plan_segment_check(schedule, problem.segments, problem.slices.length);
  plan_checked_scan(schedule, checked);
}

}  // namespace lanesort::gpu
