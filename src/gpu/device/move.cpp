#include "gpu/device/move.hpp"

#include "core/arithmetic.hpp"
#include "gpu/block/run_tile.hpp"
#include "gpu/runtime/tiling.hpp"
#include "tuning/choose.hpp"

namespace lanesort::gpu {
namespace {

void gather(const Group& g, Elements::Traced elements, Accessor from, Index from_length, Accessor indices,
            Accessor to) {
  elements.for_each_unit(g, [&](const Index& slice, const Index& position, U32 unit) {
    Index source = position;
    if (indices.exists()) {  // Clamped, since input that changes during a call may leave anything there.
      source = clamp_integer(indices.slice(slice).load(position), DType::u64, from_length - 1);
    }
    if (from.layout().bytes == to.layout().bytes && from.layout().unit_bytes == to.layout().unit_bytes) {
      to.slice(slice).store_unit(position, unit, from.slice(slice).load_unit(source, unit));
    } else {  // Positions that become indices of another width.
      if_(unit == 0, [&] { to.slice(slice).store(position, from.slice(slice).load(source)); });
    }
  });
}

void move_items(const Group& g, Elements::Traced elements, ItemAccessor from, ItemAccessor to,
                SegmentData::Traced covered, OptionalWords verdict) {
  Index begin = 0;
  Index end = 0;
  if (covered.begins.exists()) {
    const IndexVar first(Index(0).wide_as(covered.limit));
    const IndexVar last(Index(0).wide_as(covered.limit));
    if_(covered.count > 0, [&] {
      const SegmentData::Range range = covered.read(covered.count - 1);
      first.set(covered.read(0).begin);
      last.set(range.begin + range.length);
    });
    begin = first.get();
    end = unless_refused<Index>(verdict, last.get(), 0);
  }
  elements.for_each(g, [&](const Index& slice, const Index& position) {
    if_(position < begin || position >= end, [&] {
      const ItemCursor source = from.at(slice, position);
      const ItemCursor target = to.at(slice, position);
      target.keys.store(0, source.keys.load(0));
      target.values.store(0, source.values.load(0));
    });
  });
}

void extract_codes(const Group& g, Elements::Traced elements, const KeyCodec& codec, Accessor keys, Accessor codes) {
  elements.for_each(g, [&](const Index& slice, const Index& position) {
    const Words code = codec.encode(keys.slice(slice).load(position));
    Words record = to_words(position);
    record.resize(codes.words() - code.size(), U32(0));
    codes.slice(slice).store(position, concat(record, code));
  });
}

/// A tile is 2^`log_run` positions of several slices. Loads and stores are both coalesced, each for its own array.
void transpose(const Group& g, std::uint32_t items, bool from_across, bool to_across, U32 log_run, U32 tiles_per_slice,
               Index length, Index slice_count, Accessor from, Accessor to) {
  const std::uint32_t log_tile = std::countr_zero(g.size() * items);
  const Index first_slice = Index(g.id() / tiles_per_slice).wide_as(length) << (log_tile - log_run);
  const Index begin = Index(g.id() % tiles_per_slice).wide_as(length) << log_run;
  const U32 size = min(length - begin, g.size() * items).low();
  const auto find = [&](U32 run) {
    return Run{first_slice + run, begin, select(first_slice + run < slice_count, size, 0U)};
  };
  const RunTile tile(g, items, {log_run, find, from_across, to_across});

  const Table loaded = tile.load(from);
  const Table stage = Table::in_local(g, from.words(), g.size() * items);
  unrolled(items, [&](U32 i) { stage.set(swizzle(tile.as_loaded(i).number), loaded.get(i)); });
  g.barrier();
  tile.store(to, [&](U32 i) { return stage.get(swizzle(tile.as_stored(i).number)); });
}

void plan_transpose(Schedule& schedule, const CopyProblem& copy) {
  const Slices& slices = copy.slices;
  const GroupShape shape = choose_transpose_shape(schedule.facts());
  // Square where there is room, and otherwise as wide as the few slices or the short length allow.
  const std::uint32_t log_tile = std::countr_zero(shape.tile());
  const std::uint32_t log_run = std::min(lanesort::ceil_log2(slices.length),
                                         log_tile - std::min(lanesort::ceil_log2(slices.count()), log_tile / 2));
  const auto tiles_per_slice = static_cast<std::uint32_t>(ceil_div(slices.length, std::int64_t{1} << log_run));
  const std::uint64_t groups = ceil_div(slices.count(), std::int64_t{shape.tile() >> log_run}) * tiles_per_slice;
  schedule.launch("transpose", {groups, shape.threads}, transpose, Fixed{shape.items},
                  Fixed{lies_across(copy.from, slices)}, Fixed{lies_across(copy.to, slices)}, log_run, tiles_per_slice,
                  slices.length, slices.count(), Data{copy.from, slices}, Data{copy.to, slices});
}

/// With no `indices`, it is a copy.
void plan_gather(Schedule& schedule, const Slices& slices, const Operand& count, const Operand& from,
                 const Operand& indices, const Operand& to) {
  const Elements elements{slices, count, to.element.bytes / unit_bytes(to.element, schedule.facts())};
  schedule.launch("gather", elements.grid(schedule.facts()), gather, elements, Data{from, slices}, slices.length,
                  Data{indices, slices}, Data{to, slices});
}

}  // namespace

Operand plan_count_snapshot(Schedule& schedule, const Operand& count) {
  if (!count) return count;
  const Slices one{.length = 1};
  const Operand snapshot = schedule.scratch_array(one, count.element);
  plan_copy(schedule, {one, count, snapshot});
  return snapshot;
}

void plan_copy(Schedule& schedule, const CopyProblem& copy, const Operand& count) {
  const bool across = lies_across(copy.from, copy.slices) || lies_across(copy.to, copy.slices);
  if (across && copy.to.element.bytes <= max_carried_bytes) return plan_transpose(schedule, copy);
  plan_gather(schedule, copy.slices, count, copy.from, {}, copy.to);
}

void plan_reorder(Schedule& schedule, const Slices& slices, const Operand& count, const Operand& from,
                  const Operand& indices, const Operand& to) {
  schedule.phase([&] {
    const Operand gathered = from == to ? schedule.scratch_array(slices, to.element) : to;
    plan_gather(schedule, slices, count, from, indices, gathered);
    if (from == to) plan_copy(schedule, {slices, gathered, to}, count);
  });
}

void plan_move_items(Schedule& schedule, const Slices& slices, const Operand& count, const Items& from, const Items& to,
                     const SegmentBounds& covered, const Verdict& verdict) {
  const Elements elements{slices, count};
  schedule.launch("move_items", elements.grid(schedule.facts()), move_items, elements, ItemData{from, slices},
                  ItemData{to, slices}, SegmentData{covered.adjacent ? covered : SegmentBounds{}, slices.length},
                  covered.adjacent ? verdict : Verdict{});
}

void plan_extract_codes(Schedule& schedule, const Slices& slices, const Operand& count, const Ordering& ordering,
                        const Operand& keys, const Operand& codes) {
  const Elements elements{slices, count};
  schedule.launch("extract_codes", elements.grid(schedule.facts()), extract_codes, elements, ordering,
                  Data{keys, slices}, Data{codes, slices});
}

}  // namespace lanesort::gpu
