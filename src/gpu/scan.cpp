// A scan is cut into pieces: tiles, which a group scans in registers, or runs, which a thread walks. A piece gets the
// sum of those before it by looking back, or from a first launch that totals each piece and a second that scans that.
#include "choose/scan.hpp"

#include <fmt/format.h>

#include <lanesort/error.hpp>

#include "core/arithmetic.hpp"
#include "gpu/group/prefix.hpp"
#include "gpu/group/slots.hpp"
#include "gpu/group/uniform.hpp"
#include "gpu/planner.hpp"
#include "gpu/scan_convert.hpp"
#include "gpu/scan_operator.hpp"
#include "gpu/tiling.hpp"

namespace lanesort::gpu {
namespace {

constexpr std::uint32_t marks_per_word = 16;

/// The marks that segments leave, at two bits an element. Without segments, a slice's first element has the only one.
struct Marks {
  std::optional<Buffer> words;

  struct Traced {
    std::optional<Span<std::uint32_t>> words;

    /// Those from `position` to the end of its word, the first in the lowest bits.
    [[nodiscard]] U32 from(const Index& position) const {
      if (!words) return select(position == 0, begins_mark, 0U);
      const U32 word = (*words)[(position / marks_per_word).subscript()];
      return word >> position.low() % marks_per_word * 2 | select(position == 0, gap_mark, 0U);
    }
  };
  [[nodiscard]] Traced bind(Binder& binder) const {
    return {binder.setting(words.has_value()) ? std::optional(binder.words(*words)) : std::nullopt};
  }
};

/// How a launch's pieces are joined to the others of their slice.
struct Links {
  enum class Role : std::uint8_t { alone, look_back, total, resume };

  Role role = Role::alone;
  Buffer words;  // For each piece: its status, after a word for tickets; or its total, and later its inclusive sum.

  struct Traced {
    Role role;
    Span<std::uint32_t> words;

    [[nodiscard]] Words load(const Index& piece, std::uint32_t size) const {
      Words sum;
      for (std::uint32_t w = 0; w < size; ++w) sum.push_back(words[(piece * size + w).subscript()]);
      return sum;
    }
    void store(const Index& piece, const Words& sum) const {
      const auto size = static_cast<std::uint32_t>(sum.size());
      for (std::uint32_t w = 0; w < size; ++w) words[(piece * size + w).subscript()] = sum[w];
    }
  };
  [[nodiscard]] Traced bind(Binder& binder) const {
    return {role, binder.setting(role) == Role::alone ? Span<std::uint32_t>() : binder.words(words)};
  }
};
using Role = Links::Role;

Combine combine_by(const ScanOperator& op) {
  return [&op](const Words& left, const Words& right) { return op.combine(left, right); };
}

/// The scan of one tile. Threads read and write neighbouring slots, and in between each holds `items` in a row.
class TileScan {
 public:
  using Load = std::function<Words(U32 slot)>;
  using Store = std::function<void(U32 slot, const Words&)>;

  /// `marks` are those of this thread's items.
  TileScan(const Group& g, std::uint32_t items, const ScanOperator& op, U32 size, U32 marks)
      : g_(g),
        items_(items),
        op_(op),
        size_(size),
        marks_(marks),
        terms_(Table::in_registers(op.term_words(), items)) {}

  /// Gives the tile's total, which means nothing unless the tile is full.
  Words read(std::uint32_t element_words, const Load& load) {
    Table elements = Table::in_registers(element_words, items_);
    for_each_slot([&](U32 i, U32 slot) { elements.set(i, load(slot)); },
                  [&](U32 i) { elements.set(i, filled(element_words, 0)); });
    if (items_ > 1) elements = permute(g_, items_, elements, striped(), blocked());
    unrolled(items_, [&](U32 i) { terms_.set(i, op_.term(elements.get(i), mark(i))); });

    const Table sum = Table::in_registers(op_.words(), 1);
    sum.set(0, op_.start(terms_.get(0), mark(0)));
    if (items_ > 1) {
      unrolled(items_ - 1, [&](U32 i) { sum.set(0, op_.extend(sum.get(0), terms_.get(i + 1), mark(i + 1))); });
    }
    const GroupPrefix prefix = scan_group(g_, combine_by(op_), sum.get(0));
    before_ = prefix.before;
    return prefix.total;
  }

  /// Where `present`, `carry` is the sum of the tiles before this one.
  void follow(Bool present, const Words& carry) {
    before_ = select(present, select(g_.thread() == 0, carry, op_.combine(carry, before_)), before_);
  }

  void write(std::uint32_t element_words, const Store& store) const {
    Table results = Table::in_registers(element_words, items_);
    const Table sum = Table::in_registers(op_.words(), 1);
    sum.set(0, before_);
    unrolled(items_, [&](U32 i) {
      const Words before = sum.get(0);
      const Words after = op_.extend(before, terms_.get(i), mark(i));
      results.set(i, op_.result(before, terms_.get(i), mark(i), after));
      sum.set(0, after);
    });
    if (items_ > 1) results = permute(g_, items_, results, blocked(), striped());
    for_each_slot([&](U32 i, U32 slot) { store(slot, results.get(i)); }, [](U32 /*i*/) {});
  }

 private:
  [[nodiscard]] U32 mark(U32 i) const { return marks_ >> 2 * i & 3U; }
  [[nodiscard]] std::function<U32(U32)> striped() const {
    return [this](U32 i) { return g_.thread() + i * g_.size(); };
  }
  [[nodiscard]] std::function<U32(U32)> blocked() const {
    return [this](U32 i) { return g_.thread() * items_ + i; };
  }

  /// A full tile has a branch of its own, with no test for each slot.
  void for_each_slot(const std::function<void(U32 i, U32 slot)>& present,
                     const std::function<void(U32 i)>& absent) const {
    const auto slot = striped();
    const auto whole = [&](U32 i) { present(i, slot(i)); };
    const auto ragged = [&](U32 i) {
      if_(
          slot(i) < size_, [&] { whole(i); }, [&] { absent(i); });
    };
    if_(
        size_ == g_.size() * items_, [&] { unrolled(items_, whole); }, [&] { unrolled(items_, ragged); });
  }

  const Group& g_;
  std::uint32_t items_;
  const ScanOperator& op_;
  U32 size_;
  U32 marks_;
  Table terms_;
  Words before_;
};

void scan_tiles(const Group& g, std::uint32_t items, const ScanOperator& op, TileMap map, Marks::Traced marks,
                Links::Traced links, Accessor in, Accessor out) {
  const Tiles tiles(g, map);
  if_(g.id() < tiles.count(), [&] {
    // For look-back, tiles are handed out as groups start, so every tile that one waits for is already running.
    const auto ticket = [&] { return Words{links.words.atomic(0).add(1)}; };
    const U32 id = links.role == Role::look_back ? uniform(g, 1, ticket)[0] : g.id();
    const Tile tile = tiles.at(id);
    TileScan scan(g, items, op, tile.size, marks.from(tile.offset + g.thread() * items));
    // A slot less the thread's number is a constant, which becomes part of the address.
    const Cursor from = in.slice(tile.slice).from(tile.offset + g.thread());
    const Words total = scan.read(in.words(), [&](U32 slot) { return from.load(slot - g.thread()); });
    if (links.role == Role::total)
      return if_(g.thread() == 0, [&] { links.store(Index(id).like(tile.offset), total); });
    if (links.role == Role::resume) {
      scan.follow(tile.index != 0, links.load(Index(id - min(tile.index, 1U)).like(tile.offset), op.words()));
    } else if (links.role == Role::look_back) {
      const auto statuses =
          links.words.from((Index(id - tile.index).like(tile.offset) * status_words(op.words()) + 1).subscript());
      scan.follow(tile.index != 0, look_back_in_tree(g, combine_by(op), statuses, tile.index, total));
    }
    const Cursor to = out.slice(tile.slice).from(tile.offset + g.thread());
    scan.write(out.words(), [&](U32 slot, const Words& result) { to.store(slot - g.thread(), result); });
  });
}

/// A tile holds `per_tile` whole slices, one after another.
void scan_packed(const Group& g, std::uint32_t items, const ScanOperator& op, U32 length, U32 per_tile, Index slices,
                 Accessor in, Accessor out) {
  const Index first = Index(g.id()).like(slices) * per_tile;
  Var<std::uint32_t> marks = 0;
  for_((length - g.thread() * items % length) % length, items, length, [&](U32 i) { marks |= begins_mark << 2 * i; });
  TileScan scan(g, items, op, min(slices - first, per_tile).low() * length, marks);
  scan.read(in.words(), [&](U32 slot) { return in.slice(first + slot / length).load(slot % length); });
  scan.write(out.words(),
             [&](U32 slot, const Words& result) { out.slice(first + slot / length).store(slot % length, result); });
}

/// Neighbouring threads take the same run of neighbouring slices. Each loads a `batch` before it stores any of it.
void scan_runs(const Group& g, std::uint32_t batch, const ScanOperator& op, Length::Traced length, Index slices,
               Index run_length, Index runs, Marks::Traced marks, Links::Traced links, Accessor in, Accessor out) {
  const Index number = Index(g.id()).like(slices) * g.size() + g.thread();
  const Index slice = number % slices;
  const Index run = number / slices;
  const Index begin = run * run_length;
  const Index slice_length = length.read(g);
  if_(run < runs && begin < slice_length, [&] {
    const Index end = min(begin + run_length, slice_length);
    const Index piece = slice * runs + run;
    const Cursor from = in.slice(slice);
    const Cursor to = out.slice(slice);
    const auto mark_at = [&](const Index& position) { return marks.from(position) & 3U; };
    const Table sum = Table::in_registers(op.words(), 1);
    const IndexVar next(begin);
    if (links.role == Role::resume) {
      sum.set(0, links.load(piece - min(run, 1), op.words()));
    } else {
      sum.set(0, op.start(op.term(from.load(begin), mark_at(begin)), mark_at(begin)));
      if (links.role == Role::total) next.set(begin + 1);
    }

    const auto take = [&](std::uint32_t count) {
      while_([&] { return next.get() + count <= end; },
             [&] {
               const Index first = next.get();
               const Table elements = Table::in_registers(in.words(), count);
               unrolled(count, [&](U32 i) { elements.set(i, from.from(first).load(i)); });
               unrolled(count, [&](U32 i) {
                 const U32 mark = mark_at(first + i);
                 const Words before = sum.get(0);
                 const Words term = op.term(elements.get(i), mark);
                 const Words after = op.extend(before, term, mark);
                 if (links.role != Role::total) to.from(first).store(i, op.result(before, term, mark, after));
                 sum.set(0, after);
               });
               next.set(first + count);
             });
    };
    if (batch > 1) take(batch);
    take(1);
    if (links.role == Role::total) links.store(piece, sum.get(0));
  });
}

/// A group turns the totals of one slice's pieces into their inclusive sums.
void scan_totals(const Group& g, const ScanOperator& op, Length::Traced length, Index piece_length, Index pieces,
                 Links::Traced links) {
  const U32 used = ((length.read(g) + piece_length - 1) / piece_length).low();
  const U32 share = (used + g.size() - 1) / g.size();
  const U32 begin = g.thread() * share;
  const Table sum = Table::in_registers(op.words(), 1);
  const auto add_up = [&](U32 first_of_all, bool stores) {
    for_(begin, min(begin + share, used), 1, [&](U32 i) {
      const Index piece = pieces * g.id() + i;
      const Words total = links.load(piece, op.words());
      sum.set(0, select(i == first_of_all, total, op.combine(sum.get(0), total)));
      if (stores) links.store(piece, sum.get(0));
    });
  };
  sum.set(0, filled(op.words(), 0));
  add_up(begin, false);
  sum.set(0, scan_group(g, combine_by(op), sum.get(0)).before);
  add_up(0, true);
}

void mark_segments(const Group& g, Elements::Traced segments, Bounds::Traced bounds, Span<std::uint32_t> marks) {
  const auto leave = [&](const Index& position, std::uint32_t mark) {
    marks.atomic((position / marks_per_word).subscript()).bit_or(mark << position.low() % marks_per_word * 2);
  };
  segments.for_each(g, [&](const Index& /*slice*/, const Index& segment, U32 /*unit*/) {
    const Bounds::Range range = bounds.read(segment);
    if_(range.length != 0, [&] {
      leave(range.begin, begins_mark);
      leave(range.begin + range.length, gap_mark);
    });
  });
}

Marks plan_marks(Schedule& schedule, const Problem& problem, std::int64_t tile_size) {
  if (!problem.segments) return {};
  const Buffer words = schedule.zeroed_words(round_up(problem.slices.length, tile_size) / marks_per_word + 1);
  const Elements segments{{.length = problem.segments.count}};
  schedule.launch("mark_segments", segments.grid(schedule.facts()), mark_segments, segments,
                  Bounds{problem.segments, problem.slices.length}, words);
  return {words};
}

ScanChoice scan_choice(const Schedule& schedule, const Problem& problem) {
  const Slices& slices = problem.slices;
  const DType in = problem.in.element.type;
  const DType out = problem.out.element.type;
  if (computes_in_doubles(in, out) && !schedule.facts().doubles) {
    throw Unsupported(fmt::format("a scan of {} into {} computes in float64, which {} does not have", facts_of(in).name,
                                  facts_of(out).name, schedule.facts().name));
  }
  const bool across = lies_across(problem.in, slices) || lies_across(problem.out, slices);
  const ScanOperation marked{problem, nullptr, true};
  return choose_scan({.length = schedule.outlook().length,
                      .slices = slices.count(),
                      .side_by_side = across ? slices.shape[slices.rank - 1] : 1,
                      .element_words = std::max(words_in(problem.in.element.bytes), marked.term_words()),
                      .sum_words = marked.words()},
                     schedule.facts());
}

}  // namespace

void plan_scan(Schedule& schedule, const Problem& problem) {
  using Pieces = ScanChoice::Pieces;
  using Carries = ScanChoice::Carries;
  const ScanChoice choice = scan_choice(schedule, problem);
  schedule.explain(choice.rationale);
  const Slices& slices = problem.slices;
  const GroupShape shape = choice.shape;
  const ScanOperation op{problem, schedule.outlook().callable, problem.segments || choice.pieces == Pieces::packed};
  const Data in{problem.in, slices};
  const Data out{problem.out, slices};

  if (choice.pieces == Pieces::packed) {
    const auto length = static_cast<std::uint32_t>(slices.length);
    const std::uint32_t per_tile = shape.tile() / length;
    return schedule.launch("scan_packed", {ceil_div<std::uint64_t>(slices.count(), per_tile), shape.threads},
                           scan_packed, Fixed{shape.items}, op, length, per_tile, slices.count(), in, out);
  }

  const Marks marks = plan_marks(schedule, problem, shape.tile());
  const Length length{slices.length, problem.count};
  const std::int64_t per_slice = ceil_div(slices.length, choice.piece_length);
  const std::uint64_t pieces = slices.count() * per_slice;
  const auto launch = [&](const Links& links) {
    const Data written = links.role == Role::total ? Data{} : out;
    if (choice.pieces == Pieces::tiles) {
      schedule.launch("scan_tiles", {pieces, shape.threads}, scan_tiles, Fixed{shape.items}, op,
                      Tiling{slices, problem.count, choice.piece_length}, marks, links, in, written);
    } else {
      schedule.launch("scan_runs", {ceil_div(pieces, shape.threads), shape.threads}, scan_runs, Fixed{shape.items}, op,
                      length, slices.count(), choice.piece_length, per_slice, marks, links, in, written);
    }
  };
  if (choice.carries == Carries::none) return launch({});
  if (choice.carries == Carries::look_back) {
    return launch({Role::look_back, schedule.zeroed_words(1 + pieces * status_words(op.words()))});
  }
  const Links totals{Role::total, schedule.scratch_words(pieces * op.words())};
  launch(totals);
  schedule.launch("scan_totals", {static_cast<std::uint64_t>(slices.count()), shape.threads}, scan_totals, op, length,
                  choice.piece_length, per_slice, totals);
  launch({Role::resume, totals.words});
}

}  // namespace lanesort::gpu
