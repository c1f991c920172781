// Merge sort: one launch sorts each tile, and then each pass merges neighbouring runs in pairs. In a pass, a group
// makes one tile of the result, from the parts of the two runs that merge path assigns to it.
#include "core/arithmetic.hpp"
#include "gpu/block/merge_path.hpp"
#include "gpu/device/sort/double_buffer.hpp"

namespace lanesort::gpu {
namespace {

/// Under an inconsistent comparator, the inputs of two tiles may overlap, which would lose elements. The pass then
/// writes its number in the slice's word of `failures`. Later passes skip the slice, and `restore_input` makes the
/// failed pass's input the result.
void merge_pass(const Group& g, TileShape shape, const KeyCodec& codec, TileMap tiles, Pass::Traced pass,
                OptionalWords failures, ItemAccessor from, ItemAccessor to) {
  const std::uint32_t log_tile = std::countr_zero(shape.tile());
  Tiles(g, tiles).for_each([&](const Tile& tile) {
    const Pass::Status status = pass.status(1 + ceil_log2(((tile.length - 1) >> log_tile).low() + 1));
    const U32 failure = failures ? failures->atomic(tile.owner).load() : U32(0);
    if_(status.runs && (failure == 0 || failure == pass.number), [&] {
      const U32 level = status.passes_before;  // This pass makes runs of 2^level tiles.
      const Index run = Index(shape.tile()).wide_as(tile.length) << (level - 1);
      const Index begin = Index(tile.index >> level << level).wide_as(tile.length) << log_tile;
      const Index a_length = min(run, tile.length - begin);
      const ItemCursor source = from.at(tile.slice, tile.begin + begin);
      const GlobalRunPair runs{source.keys, a_length, min(run, tile.length - begin - a_length)};
      const Index diagonal = tile.offset - begin;
      const std::pair<Index, Index> splits = merge_path_partition(g, codec, runs, diagonal, tile.size);
      const Index a_size = splits.second - splits.first;
      const auto merge = [&] {
        const Index b_first = a_length + diagonal - splits.second;  // Where slot 0 would be, in the second run.
        const auto load = [&](const Arrangement& slot, Cursor ItemCursor::*array) {
          return block_load(slot, (source.*array).words(), [&](U32 i) {
            return (source.*array).load(select(slot(i) < a_size.low(), splits.first, b_first) + slot(i));
          });
        };
        block_merge_tile(g, shape.items, codec, a_size.low(), tile.size, load,
                         to.at(tile.slice, tile.begin + tile.offset));
      };
      if_(a_size <= tile.size, merge, [&] {
        if (failures) failures->atomic(tile.owner).store(pass.number);
      });
    });
  });
}

/// For the slices whose failed pass has this `parity`, and so had `from` as its input.
void restore_input(const Group& g, TileMap tiles, WordSpan failures, U32 parity, ItemAccessor from, ItemAccessor to) {
  Tiles(g, tiles).for_each([&](const Tile& tile) {
    const U32 failure = failures[tile.owner];
    if_(failure != 0 && (failure & 1) == parity, [&] {
      const ItemCursor source = from.at(tile.slice, tile.begin + tile.offset);
      const ItemCursor target = to.at(tile.slice, tile.begin + tile.offset);
      for_(g.thread(), tile.size, g.size(), [&](U32 i) {
        target.keys.store(i, source.keys.load(i));
        target.values.store(i, source.values.load(i));
      });
    });
  });
}

}  // namespace

void plan_merge_sort(Schedule& schedule, const SortJob& job, const TileShape& shape, const Tiling& tiling) {
  const auto passes_for = [&](std::int64_t length) {
    return 1 + lanesort::ceil_log2(ceil_div<std::int64_t>(std::max<std::int64_t>(length, 1), shape.tile()));
  };
  const std::uint32_t passes = passes_for(schedule.planned().length);
  const DoubleBuffer buffers = DoubleBuffer::reserve(schedule, job, passes);
  plan_sort_tiles(schedule, job, shape, tiling, buffers.target(0));

  std::optional<Buffer> failures;
  if (job.ordering.is_comparator() && passes > 1) failures = schedule.zeroed_words(tiling.owners());
  const Grid grid{tiling.groups(schedule.facts()), shape.threads};
  // A plan that is run on a shorter array leaves out the pairs of passes that `Pass::status` would skip.
  const std::uint32_t skipped = (std::max(passes, 2U) - std::max(passes_for(job.slices.length), 2U)) & ~1U;
  for (std::uint32_t pass = 1 + skipped; pass < passes; ++pass) {
    schedule.launch("merge_pass", grid, merge_pass, Fixed{shape}, job.ordering, tiling, Pass{pass, passes}, failures,
                    job.data(buffers.source(pass)), job.data(buffers.target(pass)));
  }
  for (std::uint32_t pass = 1; failures && pass < std::min(passes, 3U); ++pass) {
    if (buffers.source(pass) == job.to) continue;
    schedule.launch("restore_input", {grid.groups, std::min(grid.threads, 32U)}, restore_input, tiling, *failures,
                    pass % 2, job.data(buffers.source(pass)), job.data(job.to));
  }
}

}  // namespace lanesort::gpu
