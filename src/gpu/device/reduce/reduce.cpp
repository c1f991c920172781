// `reduce`. Each launch of `reduce_pieces` replaces aligned pieces of every slice by their totals, which form the next
// *level*, until one total is left. No group waits for another, and none uses local memory.
//
// With segments all levels are kept. A thread for each segment then climbs them from both of its ends, as in a query of
// a segment tree, so its work grows only with the logarithm of the segment's length.
//
// Pieces are powers of two and are added pairwise, so floats round as in the scan's tree.
#include "ops/reduce.hpp"

#include <algorithm>
#include <bit>

#include "core/arithmetic.hpp"
#include "gpu/block/load_store.hpp"
#include "gpu/device/input_checks.hpp"
#include "gpu/device/reduce/reduce_operator.hpp"
#include "gpu/runtime/stand_in.hpp"
#include "gpu/runtime/tiling.hpp"
#include "tuning/choose_reduce.hpp"

namespace lanesort::gpu {
namespace {

/// What a launch of `reduce_pieces` is compiled for.
struct LevelForm {
  bool is_first;  // It reads the call's input, and not totals.
  bool is_last;   // It writes the call's output.
  bool across;    // Neighbouring teams take neighbouring slices, and not neighbouring pieces.
};

/// The total of the rows from `first` to `last`, which it overwrites.
Words pairwise_total(const ReduceOperator& op, const Table& rows, U32 first, U32 last) {
  for (std::uint32_t half = 1; half < rows.rows(); half *= 2) {
    unrolled(rows.rows() / (2 * half), [&](U32 pair) {
      const U32 middle = 2 * half * pair + half;
      const Words left = rows.get(middle - half);
      const Words right = rows.get(middle);
      rows.set(middle - half, select(last < middle, left, select(first >= middle, right, op.apply(left, right))));
    });
  }
  return rows.get(0);
}

Table terms_of(const ReduceOperator& op, const Table& elements) {
  return Table::generate(op.words, elements.rows(), [&](U32 i) { return op.term(elements.get(i)); });
}

/// The first `size` of a thread's own `items`, by vectors if it has all and they are aligned.
Table load_consecutive(const Cursor& own, std::uint32_t items, U32 size) {
  const std::uint32_t each = own.per_vector();
  if (each == 0 || items % each != 0) return block_load(consecutive(items).guarded_unless_full(size, items), own);
  Table loaded = Table::in_registers(own.words(), items);
  if_(
      size == items && own.misalignment() == 0,
      [&] { unrolled(items / each, [&](U32 v) { own.load_vector(v * each, loaded.from(v * each)); }); },
      [&] { loaded.assign(block_load(consecutive(items).guarded(size), own)); });
  return loaded;
}

/// A *team* of 2^`team_bits` lanes takes one piece, with `items` consecutive entries for each lane. An entry stands for
/// 2^`entry_bits` elements of the input.
void reduce_pieces(const Group& g, std::uint32_t items, LevelForm form, const ReduceOperator& op,
                   Length::Traced counted, U32 entry_bits, U32 team_bits, Index slices, Index pieces, Accessor in,
                   Accessor out) {
  const Index elements = counted.read();
  const Index length = select(elements == 0, elements, ((elements - 1) >> entry_bits) + 1);
  const Index thread = Index(g.id()).wide_as(slices) * g.size() + g.thread();
  const Index team = thread >> team_bits;
  const U32 member = thread.low() & ((U32(1) << team_bits) - 1);
  const Index slice = form.is_last ? team : form.across ? team % slices : team / pieces;
  const Index piece = form.is_last ? Index(0) : form.across ? team / slices : team % pieces;
  const Bool has_piece = slice < slices && piece < pieces;
  const Index first = ((piece.wide_as(length) << team_bits) + member) * items;
  const U32 size = select(has_piece && first < length, min(length - first, items).low(), 0U);

  const Table entries = load_consecutive(in.slice(slice).from(first), items, size);
  const WordsVar total(pairwise_total(op, form.is_first ? terms_of(op, entries) : entries, 0, size - 1));
  for_(team_bits, [&](U32 level) {
    Words right = total.get();
    for (U32& word : right) word = g.subgroup().shuffle_xor(word, U32(1) << level);
    total.set(select(first + (U32(items) << level) < length, op.apply(total.get(), right), total.get()));
  });
  if_(member == 0 && (form.is_last ? has_piece : size != 0), [&] {
    if (!form.is_last) return out.slice(slice).store(piece, total.get());
    out.slice(slice).store(0, op.output(select(size == 0, op.init(), op.apply(op.init(), total.get()))));
  });
}

/// `levels` holds the levels above the input, one after another. Each is padded to whole pieces of `items` entries.
void reduce_segments(const Group& g, std::uint32_t items, const ReduceOperator& op, Elements::Traced segments,
                     SegmentData::Traced bounds, SegmentCheck::Traced check, Accessor in, Accessor levels,
                     Accessor out) {
  segments.for_each(g, [&](const Index& /*slice*/, const Index& segment) {
    const SegmentData::Range range = bounds.read(segment);
    check.visit(range, bounds.limit);
    const WordsVar result(op.init());
    if_(range.length != 0, [&] {
      // The entries that hold the segment's two ends, and the totals of its parts of them.
      const IndexVar first(range.begin);
      const IndexVar last(range.begin + range.length - 1);
      const WordsVar left(filled(op.words, 0));
      const WordsVar right(filled(op.words, 0));
      const auto climb = [&](const Cursor& level, bool is_input) {
        const auto total_of = [&](const Index& from, const Index& to) {
          const U32 low = from.low() % items;
          const U32 high = to.low() % items;
          const Table entries = block_load(consecutive(items).where([&](U32 i) { return i >= low && i <= high; }),
                                           level.from(from - low));
          if (is_input) return pairwise_total(op, terms_of(op, entries), low, high);
          entries.assign([&](U32 i) {
            const Words inner = select(i == high && to == last.get(), right.get(), entries.get(i));
            return select(i == low && from == first.get(), left.get(), inner);
          });
          return pairwise_total(op, entries, low, high);
        };
        const Index left_piece = first.get() / items;
        const Index right_piece = last.get() / items;
        left.set(total_of(first.get(), min(last.get(), left_piece * items + (items - 1))));
        if_(left_piece != right_piece, [&] { right.set(total_of(right_piece * items, last.get())); });
        first.set(left_piece);
        last.set(right_piece);
      };
      climb(in.slice(0), true);
      const IndexVar start(Index(0).wide_as(bounds.limit));
      const IndexVar length((bounds.limit + (items - 1)) / items);
      while_([&] { return first.get() != last.get(); },
             [&] {
               climb(levels.slice(0).from(start.get()), false);
               length.set((length.get() + (items - 1)) / items);
               start.set(start.get() + length.get() * items);
             });
      result.set(op.apply(op.init(), left.get()));
    });
    out.slice(0).store(segment, op.output(result.get()));
  });
}

class ReducePlanner {
 public:
  ReducePlanner(Schedule& schedule, const ReduceProblem& problem)
      : schedule_(schedule),
        problem_(problem),
        op_{problem.in.element, problem.out.element,         problem.reduction,
            problem.callable,   schedule.planned().callable, problem.init},
        total_{DType::opaque, 4 * op_.words(), op_.words() % 2 == 0 ? 8U : 4U},
        across_(lies_across(problem.in, problem.slices)),
        choice_(choose_reduce({.element_words = std::max(words_in(problem.in.element.bytes), op_.words()),
                               .side_by_side = across_ ? problem.slices.shape[problem.slices.rank - 1] : 1,
                               .segments = static_cast<bool>(problem.segments)},
                              schedule.facts())),
        in_(data_or_stand_in(schedule, problem.in, problem.slices)) {
    op_.require_support(schedule.facts());
    schedule.explain(choice_.rationale);
  }

  void plan_slices() const {
    const std::int64_t slices = problem_.slices.count();
    Data level = in_;
    for (std::uint32_t entry_bits = 0;;) {
      const std::uint32_t missing_bits = bits_above(entry_bits + item_bits());
      const std::uint32_t team_bits = std::min<std::uint32_t>(missing_bits, std::countr_zero(choice_.largest_team));
      if (team_bits == missing_bits) {
        return launch(level, {problem_.out, with_length(problem_.slices, 1)}, entry_bits, team_bits, true);
      }
      const std::uint32_t next_bits = entry_bits + item_bits() + team_bits;
      const Slices shape{entries(next_bits), 1, {slices}};
      Operand totals = schedule_.scratch_array(shape, total_);
      if (across_) totals = {totals.memory, totals.offset, total_, slices, {1}};
      launch(level, {totals, shape}, entry_bits, team_bits, false);
      level = {totals, shape};
      entry_bits = next_bits;
    }
  }

  void plan_segments() const {
    const auto padded_entries = [&](std::uint32_t bits) { return round_up(entries(bits), choice_.shape.items); };
    Slices all{.length = 1};
    for (std::uint32_t bits = item_bits(); bits_above(bits) != 0; bits += item_bits())
      all.length += padded_entries(bits);
    const Operand levels = schedule_.scratch_array(all, total_);
    Data level = in_;
    Operand next = levels;
    for (std::uint32_t bits = item_bits(); bits_above(bits) != 0; bits += item_bits()) {
      const Data totals{next, {.length = entries(bits)}};
      launch(level, totals, bits - item_bits(), 0, false);
      level = totals;
      next.offset += padded_entries(bits) * total_.bytes;
    }
    const std::int64_t length = problem_.slices.length;
    const Elements segments{{.length = problem_.segments.count}};
    Operand out = problem_.out;
    out.stride = out.slice_strides[0];
    schedule_.launch("reduce_segments", segments.grid(schedule_.facts()), reduce_segments, Fixed{choice_.shape.items},
                     op_, segments, SegmentData{problem_.segments, length},
                     SegmentCheck::reserve(schedule_, problem_.segments, length), in_, Data{levels, all},
                     Data{out, segments.slices});
  }

 private:
  [[nodiscard]] std::uint32_t item_bits() const { return std::countr_zero(choice_.shape.items); }
  /// How many levels of the binary tree lie above entries of 2^`bits` elements, at the planned length.
  [[nodiscard]] std::uint32_t bits_above(std::uint32_t bits) const {
    return std::max(lanesort::ceil_log2(static_cast<std::uint64_t>(schedule_.planned().length)), bits) - bits;
  }
  [[nodiscard]] std::int64_t entries(std::uint32_t bits) const {
    return std::max<std::int64_t>(ceil_div(problem_.slices.length, std::int64_t{1} << bits), 1);
  }

  void launch(const Data& from, const Data& to, std::uint32_t entry_bits, std::uint32_t team_bits, bool is_last) const {
    const std::int64_t slices = problem_.slices.count();
    const auto threads = static_cast<std::uint64_t>(slices * to.slices.length) << team_bits;
    schedule_.launch("reduce_pieces", {ceil_div(threads, choice_.shape.threads), choice_.shape.threads}, reduce_pieces,
                     Fixed{choice_.shape.items}, Fixed{LevelForm{entry_bits == 0, is_last, across_}}, op_,
                     Length{problem_.slices.length, problem_.count}, entry_bits, team_bits, slices, to.slices.length,
                     from, to);
  }

  Schedule& schedule_;
  const ReduceProblem& problem_;
  ReduceSpec op_;
  Element total_;
  bool across_;
  ReduceChoice choice_;
  Data in_;
};

}  // namespace

void plan(Schedule& schedule, const ReduceProblem& problem) {
  const ReducePlanner planner(schedule, problem);
  problem.segments ? planner.plan_segments() : planner.plan_slices();
}

}  // namespace lanesort::gpu
