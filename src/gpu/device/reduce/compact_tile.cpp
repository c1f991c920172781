#include "gpu/device/reduce/compact_tile.hpp"

#include "gpu/block/blocked_tile.hpp"

namespace lanesort::gpu {
namespace {

struct MarkAggregate {
  Words total;
  Index marked;

  MarkAggregate(const ReduceOperator& op, const Words& words)
      : total(words.begin(), words.begin() + op.words), marked(to_index({words.begin() + op.words, words.end()})) {}
};

/// Shares the rows below `count` among the threads. They go to the output from `base` on, and each subgroup takes rows
/// that are aligned there.
void for_each_output(const Group& g, const Index& base, U32 count, const std::function<void(U32 row)>& body) {
  const U32 skipped = base.low() % g.subgroup().width();
  for_(select(g.thread() < skipped, g.thread() + g.size(), g.thread()) - skipped, count, g.size(), body);
}

}  // namespace

Combine combine_marked(const ReduceOperator& op) {
  return [&op](const Words& left_words, const Words& right_words) {
    const MarkAggregate left(op, left_words);
    const MarkAggregate right(op, right_words);
    Words marked = to_words(left.marked + right.marked);
    if (op.words == 0) return marked;
    return concat(select(right.marked != 0, right.total, op.apply(left.total, right.total)), marked);
  };
}

RunTotals::RunTotals(const ReduceOperator& op, const Table& values, U32 heads)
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

void RunTotals::add(const Words& carry, Bool is_open) {
  first_.set(select(is_open, select(has_first_ != 0, op_.apply(carry, first()), carry), first()));
  has_first_ = 1;
}

CompactTile::CompactTile(const Group& g, std::uint32_t items, const Marker& marker, const ReduceOperator& op,
                         const CompactArrays<Accessor>& arrays, const Index& length, U32 number)
    : g_(g),
      items_(items),
      op_(op),
      arrays_(arrays),
      length_(length),
      offset_(Index(number).wide_as(length) * (g.size() * items)),
      size_(min(length - offset_, g.size() * items).low()),
      earlier_(Index(0).wide_as(length)) {
  const auto load = [&](const Accessor& array) {
    return BlockedTile{g, items, size_}.load(array.slice(0).from(offset_));
  };
  const Accessor& tested = arrays.flags.exists() ? arrays.flags : arrays.in;
  const Words predecessor = marker.load_predecessor(g, tested.slice(0), offset_, size_, items);
  const Table keys = load(tested);
  elements_ = arrays.flags.exists() && arrays.out.exists() && stages_elements() ? load(arrays.in) : keys;
  const Table values = op.words != 0 ? load(arrays.values) : Table();

  marks_ = marker.marks(g, keys, predecessor, offset_, size_);
  Words own{popcount(marks_)};
  if (op.words != 0) {
    marks_ |= select(size_ / items == g.thread(), U32(1) << size_ % items, 0U);
    own = concat(runs_.emplace(op, values, marks_).last(), own);
  }
  aggregate_ = block_scan(g, combine_marked(op), own, [&](const Words& carry) {
    if (runs_) runs_->add(MarkAggregate(op, carry).total, rank_ == 0);
    rank_ += carry.back();
  });
  aggregate_.resize(op.words + length.words(), U32(0));
}

void CompactTile::pack() {
  const bool stages_slots = !stages_elements() || arrays_.offsets.exists();
  const std::size_t words = op_.words + (stages_elements() ? elements_.words() : 0) + (stages_slots ? 1 : 0);
  stage_ = Table::in_local(g_, words, g_.size() * items_);
  Var<std::uint32_t> row = U32(rank_);
  unrolled(items_, [&](U32 i) {
    if_((marks_ & U32(1) << i) != 0, [&] {
      Words staged = concat(runs_ ? runs_->before(i) : Words(), stages_elements() ? elements_.get(i) : Words());
      if (stages_slots) staged.push_back(g_.thread() * items_ + i);
      stage_.set(swizzle(row), staged);
      row += 1;
    });
  });
  if (runs_) if_(marks_ != 0, [&] { stage_.columns(0, op_.words).set(swizzle(rank_), runs_->first()); });
}

AddCarry CompactTile::adder() {
  return [this](const Words& words) {
    const MarkAggregate carry(op_, words);
    if (runs_) runs_->add(carry.total, earlier_.get() == 0);  // It matters only to the head of rank 0.
    earlier_.set(earlier_.get() + carry.marked);
  };
}

void CompactTile::store() const {
  // If the input changes, two groups may publish different states for one tile, and a mix of them can be too large.
  const Index base = min(earlier_.get(), offset_);
  const U32 kept = aggregate_[op_.words];
  const Bool is_last = size_ < g_.size() * items_;
  const Cursor out = arrays_.out.slice(0).from(base);
  const Cursor offsets = arrays_.offsets.slice(0).from(base);
  const Cursor out_values = arrays_.out_values.slice(0);
  const auto slot = [&](U32 row) -> U32 { return stage_.plane(stage_.words() - 1)[swizzle(row)]; };

  if (stages_elements() || offsets.exists()) {
    for_each_output(g_, base, kept, [&](U32 row) {
      if (stages_elements()) out.store(row, stage_.columns(op_.words, op_.words + out.words()).get(swizzle(row)));
      if (offsets.exists()) offsets.store(row, to_words(offset_ + slot(row)));
      if (!runs_) return;
      if_(row + 1 < kept + U32(is_last), [&] {  // The run ends in this tile.
        out_values.from(base).store(row, op_.output(stage_.columns(0, op_.words).get(swizzle(row + 1))));
      });
    });
  }
  if (!stages_elements()) {
    const Cursor in = arrays_.in.slice(0).from(offset_);
    const std::uint32_t units = arrays_.in.layout().units();
    for_(g_.thread(), kept * units, g_.size(),
         [&](U32 i) { out.store_unit(i / units, i % units, in.load_unit(slot(i / units), i % units)); });
  }
  if (runs_) {  // The run that began in an earlier tile.
    if_(marks_ != 0 && rank_ == 0 && base != 0, [&] { out_values.store(base - 1, op_.output(runs_->first())); });
  }
  if_(is_last && g_.thread() == 0, [&] {
    offsets.store(kept, to_words(length_));
    arrays_.total.slice(0).store(0, to_words(base + kept));
  });
}

}  // namespace lanesort::gpu
