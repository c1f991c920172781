// merge and merge_by_key. One launch finds where merge path crosses the border of each tile of the result, and in the
// next a group merges each tile. Where tiles do not pay, a thread for each element of the result searches for it.
#include "ops/merge.hpp"

#include "core/arithmetic.hpp"
#include "gpu/block/merge_path.hpp"
#include "gpu/device/move.hpp"
#include "gpu/runtime/stand_in.hpp"
#include "gpu/runtime/tiling.hpp"
#include "tuning/choose_select.hpp"

namespace lanesort::gpu {
namespace {

/// The two inputs, as a launch argument. If their values are `positions`, those of `b` go on from those of `a`.
struct MergeInputs {
  Data a;
  Data b;
  Data a_values;
  Data b_values;

  struct Slice {
    ItemCursor a;
    ItemCursor b;
  };
  struct Traced {
    ItemAccessor a;
    ItemAccessor b;
    Index a_length;
    Index b_length;

    /// From a point on a slice's merge path.
    [[nodiscard]] Slice at(const Index& slice, const Index& in_a, const Index& in_b) const {
      Slice found{a.at(slice, in_a), b.at(slice, in_b)};
      if (b.values.layout().positions != 0) found.b.values = found.b.values.from(a_length);
      return found;
    }
    [[nodiscard]] Index split(const KeyCodec& codec, const Index& slice, const Index& diagonal) const {
      return merge_path_search(codec, a.keys.slice(slice), a_length, b.keys.slice(slice), b_length, diagonal);
    }
  };
  [[nodiscard]] Traced bind(Binder& binder) const {
    return {{a.bind(binder), a_values.bind(binder)},
            {b.bind(binder), b_values.bind(binder)},
            binder.index(a.slices.length),
            binder.index(b.slices.length)};
  }
};

void merge_by_search(const Group& g, Elements::Traced results, const KeyCodec& codec, MergeInputs::Traced inputs,
                     ItemAccessor out) {
  results.for_each(g, [&](const Index& slice, const Index& diagonal) {
    const Index split = inputs.split(codec, slice, diagonal);
    const MergeInputs::Slice next = inputs.at(slice, split, diagonal - split);
    Var<bool> takes_b = split == inputs.a_length;
    if_(!takes_b && diagonal - split < inputs.b_length,
        [&] { takes_b = codec.less(codec.encode(next.b.keys.load(0)), codec.encode(next.a.keys.load(0))); });
    const auto move = [&](const ItemCursor& from) {
      const ItemCursor to = out.at(slice, diagonal);
      if (to.keys.exists()) to.keys.store(0, from.keys.load(0));
      to.values.store(0, from.values.load(0));
    };
    if_(
        takes_b, [&] { move(next.b); }, [&] { move(next.a); });
  });
}

/// A thread for the end of each tile.
void partition_merge(const Group& g, Elements::Traced tiles, std::uint32_t tile_size, const KeyCodec& codec,
                     MergeInputs::Traced inputs, Accessor splits) {
  const Index tile = Index(g.id()).wide_as(inputs.a_length) * g.size() + g.thread();
  const Index per_slice = tiles.length.limit;
  if_(tile < per_slice * tiles.slice_count, [&] {
    const Index slice = tile / per_slice;
    const Index begin = tile % per_slice * tile_size;
    const Index end = begin + min(inputs.a_length + inputs.b_length - begin, tile_size);
    splits.slice(0).store(tile, to_words(inputs.split(codec, slice, end)));
  });
}

/// With no `splits`, a tile is a whole slice.
void merge_tiles(const Group& g, std::uint32_t items, const KeyCodec& codec, TileMap map, Accessor splits,
                 MergeInputs::Traced inputs, ItemAccessor out) {
  Tiles(g, map).for_own([&](const Tile& tile) {
    Index split = 0;
    U32 a_size = inputs.a_length.low();
    if (splits.exists()) {
      const Words found = broadcast(g, 1 + splits.words(), [&] {
        const auto split_after = [&](U32 id) { return to_index(splits.slice(0).load(id)); };
        const Index begin = select(tile.index == 0, 0, split_after(max(tile.id, 1U) - 1));
        // Input that is not sorted may give two splits that no path joins. The tile then takes what it can from `a`.
        const Index step = split_after(tile.id) - begin;
        return concat({select(step <= tile.size, step, min(inputs.a_length - begin, tile.size)).low()},
                      to_words(begin));
      });
      a_size = found[0];
      split = to_index({found.begin() + 1, found.end()});
    }
    const MergeInputs::Slice from = inputs.at(tile.slice, split, tile.offset - split);
    const auto load = [&](const Arrangement& slot, Cursor ItemCursor::*array) {
      const Cursor b = (from.b.*array).from(Index(slot.first).wide_as(tile.offset) - a_size);
      Table loaded = block_load(slot.guarded(a_size), from.a.*array);
      slot.where([&](U32 i) { return slot(i) >= a_size; }).for_each_valid([&](U32 i) {
        loaded.set(i, b.from(i * slot.step).load(0));
      });
      return loaded;
    };
    block_merge_tile(g, items, codec, a_size, tile.size, load, out.at(tile.slice, tile.offset));
  });
}

/// Moves large elements, a unit to a thread, from the `sources` that the merge found.
void gather_merged(const Group& g, Elements::Traced results, Accessor sources, Accessor a, Index a_length, Accessor b,
                   Accessor out) {
  results.for_each_unit(g, [&](const Index& slice, const Index& position, U32 unit) {
    const Index source = clamp_integer(sources.slice(slice).load(position), DType::u64, results.length.limit - 1);
    const auto move = [&](const Accessor& from, const Index& at) {
      out.slice(slice).store_unit(position, unit, from.slice(slice).load_unit(at, unit));
    };
    if_(
        source < a_length, [&] { move(a, source); }, [&] { move(b, source - a_length); });
  });
}

void plan_merge_items(Schedule& schedule, const Slices& slices, const Ordering& ordering, const MergeInputs& inputs,
                      const Items& out) {
  const bool across = lies_across(inputs.a.operand, slices) || lies_across(out.keys, slices);
  const MergeChoice choice = choose_merge({.length = schedule.planned().length,
                                           .slices = slices.count(),
                                           .across = across,
                                           .comparator = ordering.is_comparator(),
                                           .code_bits = ordering.code_bits(),
                                           .key_bytes = ordering.key.bytes,
                                           .value_bytes = out.values.element.bytes},
                                          schedule.facts(), schedule.tuning());
  schedule.explain(choice.rationale);
  if (!choice.by_tiles) {
    const Elements results{slices};
    return schedule.launch("merge_by_search", results.grid(schedule.facts()), merge_by_search, results, ordering,
                           inputs, ItemData{out, slices});
  }
  const Tiling tiling{slices, {}, choice.shape.tile()};
  Data splits;
  if (schedule.planned().length > choice.shape.tile()) {
    splits.slices = {.length = static_cast<std::int64_t>(tiling.tiles())};
    splits.operand = schedule.scratch_array(splits.slices, position_element(schedule.planned().length));
    const Elements tiles{with_length(slices, ceil_div(slices.length, tiling.tile_size))};
    const std::uint32_t threads = std::min(choice.shape.threads, 64U);
    schedule.launch("partition_merge", {ceil_div<std::uint64_t>(tiling.tiles(), threads), threads}, partition_merge,
                    tiles, Fixed{choice.shape.tile()}, ordering, MergeInputs{inputs.a, inputs.b}, splits);
  }
  schedule.launch("merge_tiles", {tiling.tiles(), choice.shape.threads}, merge_tiles, Fixed{choice.shape.items},
                  ordering, tiling, splits, inputs, ItemData{out, slices});
}

}  // namespace

// Small keys and values move through the merge. Large ones are gathered afterwards, by merged positions.
void plan(Schedule& schedule, const MergeProblem& problem) {
  const Slices& slices = problem.slices;
  const auto input = [&](const Operand& array, std::int64_t length) {
    return data_or_stand_in(schedule, array, with_length(slices, length));
  };
  const Data a = input(problem.a, problem.a_length);
  const Data b = input(problem.b, problem.b_length);
  const Data a_values = input(problem.a_values, problem.a_length);
  const Data b_values = input(problem.b_values, problem.b_length);
  const Ordering ordering = ordering_of(problem, problem.out, schedule.planned());
  const bool large_keys = problem.out.element.bytes > max_carried_bytes;
  if (!large_keys && problem.out_values.element.bytes <= max_carried_bytes)
    return plan_merge_items(schedule, slices, ordering, {a, b, a_values, b_values}, {problem.out, problem.out_values});

  const Element position = position_element(schedule.planned().length);
  const Operand sources = schedule.scratch_array(slices, position);
  const Data own_positions{positions(position), slices};
  plan_merge_items(schedule, slices, ordering, {a, b, own_positions, own_positions},
                   {large_keys ? Operand{} : problem.out, sources});
  const auto gather = [&](const Data& first, const Data& second, const Operand& out) {
    const Elements results{slices, {}, out.element.bytes / unit_bytes(out.element, schedule.facts())};
    schedule.launch("gather_merged", results.grid(schedule.facts()), gather_merged, results, Data{sources, slices},
                    first, problem.a_length, second, Data{out, slices});
  };
  if (large_keys) gather(a, b, problem.out);
  if (problem.out_values) gather(a_values, b_values, problem.out_values);
}

}  // namespace lanesort::gpu
