// `copy_if`, `unique`, `run_length_encode` and `reduce_by_key`, in one kernel. A group compacts a tile, and learns how
// many elements the earlier tiles keep by decoupled look-back, or by reduce-then-scan in three launches.
#include <algorithm>
#include <utility>

#include "gpu/block/look_back.hpp"
#include "gpu/device/move.hpp"
#include "gpu/device/reduce/compact_tile.hpp"
#include "gpu/runtime/stand_in.hpp"
#include "ops/copy_if.hpp"
#include "ops/runs.hpp"
#include "tuning/choose_reduce.hpp"

namespace lanesort::gpu {
namespace {

/// How a launch learns of the earlier tiles, and what its `tile_states` hold.
enum class CompactStep : std::uint8_t {
  single_tile,
  look_back,          // A ticket counter, and then each tile's state for `look_back_in_tree`.
  bounded_look_back,  // The same, with a fallback for devices without forward progress.
  reduce,             // Reduce-then-scan's first launch only writes each tile's aggregate.
  downsweep,          // Its third launch reads the carries from them, after `sweep_tile_aggregates`.
};

void compact_tiles(const Group& g, std::uint32_t items, CompactStep step, Length::Traced counted, const Marker& marker,
                   const ReduceOperator& op, OptionalWords tile_states, const CompactArrays<Accessor>& arrays) {
  const Index length = counted.read(g);
  const auto load_tile = [&](U32 number) { return CompactTile(g, items, marker, op, arrays, length, number); };
  // For look-back, groups draw their tiles as they start, so every tile that one waits for is already running.
  const auto draw_ticket = [&] {
    return broadcast_and_hold(g, 1, [&] { return Words{tile_states->atomic(0).add(1)}; })[0];
  };
  if_(Index(g.id()).wide_as(length) * (g.size() * items) <= length, [&] {
    if (step == CompactStep::bounded_look_back) {
      return take_turns(g, draw_ticket, [&](U32 number, Bool is_own) {
        CompactTile tile = load_tile(number);
        tile.pack();
        const U32 late = bounded_look_back_in_tree(g, combine_marked(op), tile_states->from(1), number,
                                                   tile.aggregate(), tile.adder());
        if_(is_own && late == no_late_tile, [&] { tile.store(); });
        return late;
      });
    }
    const U32 number = step == CompactStep::look_back ? draw_ticket() : g.id();
    CompactTile tile = load_tile(number);
    const std::uint32_t words = tile.aggregate().size();
    if (step == CompactStep::reduce) {
      return if_(g.thread() == 0, [&] { aggregates_in(*tile_states, 0, words).store(number, tile.aggregate()); });
    }
    tile.pack();
    if (step == CompactStep::look_back) {
      look_back_in_tree(g, combine_marked(op), tile_states->from(1), number, tile.aggregate(), tile.adder());
    } else if (step == CompactStep::downsweep) {
      load_tile_carries(g, aggregates_in(*tile_states, 0, words), words, number, tile.adder());
    } else {
      g.barrier();  // The other two end with one.
    }
    tile.store();
  });
}

/// Reduce-then-scan's second launch, of one group.
void sweep_tile_aggregates(const Group& g, Length::Traced counted, U32 capacity, const ReduceOperator& op,
                           WordSpan tile_states) {
  const Index length = counted.read(g);
  up_sweep(g, combine_marked(op), aggregates_in(tile_states, 0, op.words + length.words()), (length / capacity).low(),
           [&] { g.global_barrier(); });
}

void plan_compaction(Schedule& schedule, const Problem& problem, const MarkSpec& marker, const ReduceSpec& op,
                     const CompactArrays<Operand>& operands) {
  const auto words_of = [](const Operand& array) { return words_in(array.element.bytes); };
  const bool stages_elements = words_of(operands.in) <= most_staged_words;
  const std::uint32_t held = stages_elements || !operands.flags ? words_of(operands.in) : 0;
  const std::uint32_t aggregate_words = op.words() + (schedule.planned().wide ? 2 : 1);
  const CompactChoice choice = choose_compaction(
      {.length = schedule.planned().length,
       .element_words = std::max(held, words_of(operands.flags)) + std::max(words_of(operands.values), op.words()),
       .staged_words = (stages_elements ? held : 0) + (!stages_elements || operands.offsets ? 1 : 0) + op.words(),
       .aggregate_words = aggregate_words},
      schedule.facts(), schedule.tuning());
  schedule.explain(choice.rationale);

  const Slices& slices = problem.slices;
  const auto data = [&](const Operand& array) { return data_or_stand_in(schedule, array, slices); };
  const CompactArrays<Data> arrays{
      data(operands.flags), data(operands.in),         data(operands.values),
      data(operands.out),   data(operands.out_values), {operands.offsets, with_length(slices, slices.length + 1)},
      {operands.total, {1}}};
  const GroupShape shape = choice.shape;
  const bool one_tile = choice.carries == ScanChoice::Carries::none;
  const Length length{slices.length, one_tile ? problem.count : plan_count_snapshot(schedule, problem.count)};
  const std::uint64_t tiles = slices.length / shape.tile() + 1;
  const auto launch = [&](CompactStep step, const std::optional<Buffer>& tile_states) {
    const CompactArrays<Data> inputs{arrays.flags, arrays.in, arrays.values};
    schedule.launch("compact_tiles", {tiles, shape.threads}, compact_tiles, Fixed{shape.items}, Fixed{step}, length,
                    marker, op, tile_states, step == CompactStep::reduce ? inputs : arrays);
  };
  if (one_tile) return launch(CompactStep::single_tile, std::nullopt);
  if (choice.carries == ScanChoice::Carries::look_back) {
    const CompactStep step =
        schedule.facts().forward_progress ? CompactStep::look_back : CompactStep::bounded_look_back;
    return launch(step, schedule.zeroed_words(1 + tiles * tile_state_words(aggregate_words)));
  }
  const Buffer aggregates = schedule.scratch_words(tiles * aggregate_words);
  launch(CompactStep::reduce, aggregates);
  schedule.launch("sweep_tile_aggregates", {1, shape.threads}, sweep_tile_aggregates, length, shape.tile(), op,
                  aggregates);
  launch(CompactStep::downsweep, aggregates);
}

}  // namespace

void plan(Schedule& schedule, const CopyIfProblem& problem) {
  const Ordering tested = ordering_of(problem, problem.flags ? problem.flags : problem.in, schedule.planned());
  plan_compaction(schedule, problem, {MarkRule::nonzero, tested}, {},
                  {.flags = problem.flags, .in = problem.in, .out = problem.out, .total = problem.total});
}

void plan(Schedule& schedule, const RunsProblem& problem) {
  Ordering ordering = ordering_of(problem, problem.keys, schedule.planned());
  ReduceSpec op;
  if (problem.values) {
    op = {problem.values.element, problem.out_values.element, problem.reduction,
          std::exchange(ordering.callable, nullptr), ordering.traced};
    op.require_support(schedule.facts());
  }
  plan_compaction(
      schedule, problem, {MarkRule::heads, ordering}, op,
      {{}, problem.keys, problem.values, problem.out_keys, problem.out_values, problem.offsets, problem.total});
}

}  // namespace lanesort::gpu
