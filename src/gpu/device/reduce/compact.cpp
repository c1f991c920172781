// `copy_if`, `unique`, `run_length_encode` and `reduce_by_key`, in one kernel. A group marks the elements of a tile
// that are kept, ranks them by a scan of the marks, and packs them in local memory. It learns how many the earlier
// tiles keep by decoupled look-back, or by reduce-then-scan in three launches, and stores them.
//
// In `reduce_by_key` the scan also carries the total of the run that is open, in the tree of block/scan.hpp. The thread
// that holds a run's head writes the total of the run before. So the tiles cover one position more than the array has,
// where a last head ends the last run. That tile also writes the call's `total`, even if the array is empty.
#include <algorithm>

#include "core/arithmetic.hpp"
#include "gpu/block/blocked_tile.hpp"
#include "gpu/block/look_back.hpp"
#include "gpu/device/reduce/marker.hpp"
#include "gpu/device/reduce/reduce_operator.hpp"
#include "gpu/device/reduce/stand_in.hpp"
#include "ops/copy_if.hpp"
#include "ops/runs.hpp"
#include "tuning/choose_reduce.hpp"

namespace lanesort::gpu {
namespace {

/// How a launch learns of the earlier tiles, and what its `tile_states` hold.
enum class CompactStep : std::uint8_t {
  single_tile,
  look_back,  // A ticket counter, and then each tile's state for `look_back_in_tree`.
  reduce,     // Reduce-then-scan's first launch only writes each tile's aggregate.
  downsweep,  // Its third launch reads the carries from them, after `sweep_tile_aggregates`.
};

/// Larger elements are not staged. Their slots are, and the group then copies them from the input.
constexpr std::uint32_t most_staged_words = 4;

/// A compaction's arrays as a launch argument. Those that a call lacks are absent.
template <class Array>
struct CompactArrays {
  Array flags;
  Array in;
  Array values;
  Array out;
  Array out_values;
  Array offsets;
  Array total;

  [[nodiscard]] CompactArrays<Accessor> bind(Binder& binder) const requires std::same_as<Array, Data> {
    return {flags.bind(binder),      in.bind(binder),      values.bind(binder), out.bind(binder),
            out_values.bind(binder), offsets.bind(binder), total.bind(binder)};
  }
};

/// The aggregate of some elements: the total from their last head on, if there are values, and then how many are
/// marked.
struct MarkAggregate {
  Words total;
  Index marked;

  MarkAggregate(const ReduceOperator& op, const Words& words)
      : total(words.begin(), words.begin() + op.words), marked(to_index({words.begin() + op.words, words.end()})) {}
};

Combine combine_marked(const ReduceOperator& op) {
  return [&op](const Words& left_words, const Words& right_words) {
    const MarkAggregate left(op, left_words);
    const MarkAggregate right(op, right_words);
    const Words marked = to_words(left.marked + right.marked);
    if (op.words == 0) return marked;
    return concat(select(right.marked != 0, right.total, op.apply(left.total, right.total)), marked);
  };
}

/// One thread's part of `reduce_by_key`: the totals of the runs that end before each of its heads.
class RunTotals {
 public:
  RunTotals(const ReduceOperator& op, const Table& values, U32 heads)
      : op_(op),
        totals_(Table::generate(op.words, values.rows(), [&](U32 i) { return op.term(values.get(i)); })),
        first_(filled(op.words, 0)),
        has_first_(U32((heads & 1U) == 0)) {
    const std::uint32_t items = values.rows();
    for (std::uint32_t half = 1; half < items; half *= 2) {  // Sklansky's scan, with head flags.
      unrolled(items / 2, [&](U32 i) {
        const U32 middle = 2 * (i & ~(half - 1)) + half;
        const U32 item = middle + (i & (half - 1));
        const Bool is_cut_off = (heads & ((U32(2) << item) - (U32(1) << middle))) != 0;
        totals_.set(item, select(is_cut_off, totals_.get(item), op.apply(totals_.get(middle - 1), totals_.get(item))));
      });
    }
    const U32 first_head = heads & (0U - heads);
    unrolled(items, [&](U32 i) { first_.set(select((first_head & U32(1) << i) != 0, before(i), first())); });
  }

  /// Of the run that ends before a head. That of the thread's first head lacks its carries, or is meaningless.
  [[nodiscard]] Words before(U32 head) const { return totals_.get(max(head, 1U) - 1); }
  /// From the last head on.
  [[nodiscard]] Words last() const { return totals_.get(totals_.rows() - 1); }
  /// Of the run that ends before the first head, with the carries so far.
  [[nodiscard]] Words first() const { return first_.get(); }

  /// Carries come from right to left, so the run `is_open` until one of them has had a head.
  void add(const Words& carry, Bool is_open) {
    first_.set(select(is_open, select(has_first_ != 0, op_.apply(carry, first()), carry), first()));
    has_first_ = 1;
  }

 private:
  const ReduceOperator& op_;
  Table totals_;  // Of each item's run, from its head or this thread's first item up to that item.
  WordsVar first_;
  Var<std::uint32_t> has_first_;
};

/// Packs the marked items in local memory: the thread's first in row `rank`.
Table stage_marked(const Group& g, std::uint32_t items, std::uint32_t words, U32 marks, U32 rank,
                   const PerItem<Words>& item) {
  Table stage = Table::in_local(g, words, g.size() * items);
  Var<std::uint32_t> row = rank;
  unrolled(items, [&](U32 i) {
    if_((marks & U32(1) << i) != 0, [&] {
      stage.set(swizzle(row), item(i));
      row += 1;
    });
  });
  return stage;
}

/// Shares the rows below `count` among the threads. They go to the output from `base` on, and each subgroup takes rows
/// that are aligned there.
void for_each_output(const Group& g, const Index& base, U32 count, const std::function<void(U32 row)>& body) {
  const U32 skipped = base.low() % g.subgroup().width();
  for_(select(g.thread() < skipped, g.thread() + g.size(), g.thread()) - skipped, count, g.size(), body);
}

Aggregates tile_aggregates(const WordSpan& tile_states, std::uint32_t words) {
  const auto load = [=](U32 tile) {
    Words aggregate;
    for (std::uint32_t w = 0; w < words; ++w) aggregate.push_back(tile_states.from(tile * words)[w]);
    return aggregate;
  };
  const auto store = [=](U32 tile, const Words& aggregate) {
    for (std::uint32_t w = 0; w < words; ++w) tile_states.from(tile * words)[w] = aggregate[w];
  };
  return {load, store};
}

void compact_tiles(const Group& g, std::uint32_t items, CompactStep step, Length::Traced counted, const Marker& marker,
                   const ReduceOperator& op, OptionalWords tile_states, const CompactArrays<Accessor>& arrays) {
  const std::uint32_t capacity = g.size() * items;
  const Index length = counted.read(g);
  if_(Index(g.id()).wide_as(length) * capacity <= length, [&] {
    // For look-back, groups draw their tiles as they start, so every tile that one waits for is already running.
    const auto draw_ticket = [&] { return Words{tile_states->atomic(0).add(1)}; };
    const U32 tile = step == CompactStep::look_back ? broadcast_and_hold(g, 1, draw_ticket)[0] : g.id();
    const Index offset = Index(tile).wide_as(length) * capacity;
    const U32 size = min(length - offset, capacity).low();
    const Bool is_last = size < capacity;
    const Cursor in = arrays.in.slice(0).from(offset);
    const bool stages_elements = arrays.out.exists() && in.words() <= most_staged_words;

    // Load the tile, and mark it.
    const Cursor tested = (arrays.flags.exists() ? arrays.flags : arrays.in).slice(0);
    const Words predecessor = marker.load_predecessor(g, tested, offset, size, items);
    const BlockedTile blocked_tile{g, items, size};
    const Table keys = blocked_tile.load(tested.from(offset));
    const Table elements = arrays.flags.exists() && stages_elements ? blocked_tile.load(in) : keys;
    const Table values = op.words != 0 ? blocked_tile.load(arrays.values.slice(0).from(offset)) : Table();
    const U32 marks = marker.marks(g, keys, predecessor, offset, size);
    const U32 heads = marks | select(size / items == g.thread(), U32(1) << size % items, 0U);
    std::optional<RunTotals> runs;
    if (op.words != 0) runs.emplace(op, values, heads);

    // Rank the marks within the tile, and pack what is kept.
    Var<std::uint32_t> rank = 0;
    const Words own = concat(runs ? runs->last() : Words(), {popcount(marks)});
    Words aggregate = block_scan(g, combine_marked(op), own, [&](const Words& carry) {
      if (runs) runs->add(MarkAggregate(op, carry).total, rank == 0);
      rank += carry.back();
    });
    const U32 kept = aggregate.back();
    aggregate.resize(op.words + length.words(), U32(0));
    if (step == CompactStep::reduce) {
      return if_(g.thread() == 0, [&] { tile_aggregates(*tile_states, aggregate.size()).store(tile, aggregate); });
    }
    const bool stages_slots = !stages_elements || arrays.offsets.exists();
    const std::uint32_t element_words = stages_elements ? in.words() : 0;
    const Table stage = stage_marked(
        g, items, op.words + element_words + (stages_slots ? 1 : 0), runs ? heads : marks, rank, [&](U32 i) {
          Words row = concat(runs ? runs->before(i) : Words(), stages_elements ? elements.get(i) : Words());
          if (stages_slots) row.push_back(g.thread() * items + i);
          return row;
        });
    const Table totals = stage.columns(0, op.words);
    const Table staged = stage.columns(op.words, op.words + element_words);
    const Table slots = stage.columns(op.words + element_words, stage.words());
    if (runs) if_(heads != 0, [&] { totals.set(swizzle(rank), runs->first()); });

    // Learn of the earlier tiles. Each way has a barrier, after which the stages can be read.
    const IndexVar earlier(Index(0).wide_as(length));
    const AddCarry add = [&](const Words& words) {
      const MarkAggregate carry(op, words);
      if (runs) runs->add(carry.total, earlier.get() == 0);  // It matters only to the head of rank 0.
      earlier.set(earlier.get() + carry.marked);
    };
    if (step == CompactStep::look_back) {
      look_back_in_tree(g, combine_marked(op), tile_states->from(1), tile, aggregate, add);
    } else if (step == CompactStep::downsweep) {
      load_tile_carries(g, tile_aggregates(*tile_states, aggregate.size()), aggregate.size(), tile, add);
    } else {
      g.barrier();
    }

    // Store.
    const Index base = earlier.get();
    const Cursor out = arrays.out.slice(0).from(base);
    const Cursor offsets = arrays.offsets.slice(0).from(base);
    const Cursor out_values = arrays.out_values.slice(0);
    const U32 complete = max(kept + U32(is_last), 1U) - 1;  // Runs that begin and end in the tile.
    if (stages_elements || offsets.exists() || runs) {
      for_each_output(g, base, kept, [&](U32 row) {
        if (stages_elements) out.store(row, staged.get(swizzle(row)));
        if (offsets.exists()) offsets.store(row, to_words(offset + slots.get(swizzle(row))[0]));
        if (runs)
          if_(row < complete, [&] { out_values.from(base).store(row, op.output(totals.get(swizzle(row + 1)))); });
      });
    }
    if (!stages_elements) {
      const std::uint32_t units = arrays.in.layout().units();
      for_(g.thread(), kept * units, g.size(), [&](U32 i) {
        const U32 row = i / units;
        out.store_unit(row, i % units, in.load_unit(slots.get(swizzle(row))[0], i % units));
      });
    }
    if (runs) if_(heads != 0 && rank == 0 && base != 0, [&] { out_values.store(base - 1, op.output(runs->first())); });
    if_(is_last && g.thread() == 0, [&] {
      offsets.store(kept, to_words(length));
      arrays.total.slice(0).store(0, to_words(base + kept));
    });
  });
}

/// Reduce-then-scan's second launch, of one group.
void sweep_tile_aggregates(const Group& g, Length::Traced counted, U32 capacity, const ReduceOperator& op,
                           WordSpan tile_states) {
  const Index length = counted.read(g);
  up_sweep(g, combine_marked(op), tile_aggregates(tile_states, op.words + length.words()), (length / capacity).low(),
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
  const Length length{slices.length, problem.count};
  const std::uint64_t tiles = slices.length / shape.tile() + 1;
  const auto launch = [&](CompactStep step, const std::optional<Buffer>& tile_states) {
    const CompactArrays<Data> inputs{arrays.flags, arrays.in, arrays.values};
    schedule.launch("compact_tiles", {tiles, shape.threads}, compact_tiles, Fixed{shape.items}, Fixed{step}, length,
                    marker, op, tile_states, step == CompactStep::reduce ? inputs : arrays);
  };
  if (choice.carries == ScanChoice::Carries::none) return launch(CompactStep::single_tile, std::nullopt);
  if (choice.carries == ScanChoice::Carries::look_back) {
    return launch(CompactStep::look_back, schedule.zeroed_words(1 + tiles * tile_state_words(aggregate_words)));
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
