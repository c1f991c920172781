#include "gpu/runtime/tiling.hpp"

#include <fmt/format.h>

#include <lanesort/error.hpp>

#include "core/arithmetic.hpp"
#include "tuning/choose.hpp"

namespace lanesort::gpu {

TileList TileList::reserve(Schedule& schedule, std::int64_t length, std::int64_t above, std::int64_t tile_size,
                           std::int64_t most) {
  const std::int64_t segments = std::max<std::int64_t>(std::min(length / (above + 1), most), 1);
  const std::int64_t tiles = length / tile_size + segments;
  return {tile_size,
          tiles,
          segments,
          schedule.zeroed_words(2),
          schedule.scratch_words(tiles),
          schedule.scratch_words(3 * segments * (schedule.planned().wide ? 2 : 1))};
}

TileList::Traced TileList::bind(Binder& binder) const {
  return {binder.index(tile_size), binder.scalar(tile_capacity), binder.scalar(segment_capacity),
          binder.words(counts),    binder.words(owners),         {binder.words(segments), binder.wide()},
          binder.words(verdict)};
}

void TileList::Traced::add(const Index& begin, const Index& length) const {
  const U32 segment = counts.atomic(1).add(1);
  if_(segment < segment_capacity, [&] {
    const U32 wanted = ((length + tile_size - 1) / tile_size).low();
    const U32 first = min(counts.atomic(0).add(wanted), tile_capacity);
    const U32 tiles = min(wanted, tile_capacity - first);
    if_(tiles < wanted, [&] { counts.atomic(0).min(tile_capacity); });  // So that the count never wraps.
    segments.set(segment * 3, begin);
    segments.set(segment * 3 + 1, min(length, tile_size * tiles));
    segments.set(segment * 3 + 2, first);
    for_(tiles, [&](U32 tile) { owners[first + tile] = segment; });
  });
}

std::uint64_t Tiling::tiles() const {
  return list ? list->tile_capacity : slices.count() * ceil_div(slices.length, tile_size);
}

std::uint64_t Tiling::groups(const DeviceFacts& facts) const {
  return list || count ? std::min(tiles(), busy_groups(facts)) : tiles();
}

TileMap Tiling::bind(Binder& binder) const {
  if (tiles() > 0x7fffffff) {
    throw Unsupported(fmt::format("tiles of this size would number {}, and the limit is 2^31 - 1", tiles()));
  }
  TileMap map;
  if (list || count) map.groups = binder.scalar(groups(binder.facts()));
  map.listed = binder.setting(list.has_value());
  if (list) {
    map.list = list->bind(binder);
    return map;
  }
  map.one_slice = binder.setting(slices.rank == 0);
  map.length = Length{slices.length, count}.bind(binder);
  map.tile_size = binder.index(tile_size);
  if (binder.setting(count && granule != 0)) map.granule = binder.index(granule);
  map.tiles = binder.scalar(tiles());
  if (!map.one_slice) map.tiles_per_slice = binder.scalar(ceil_div(slices.length, tile_size));
  return map;
}

Tiles::Tiles(const Group& g, const TileMap& map)
    : g_(g), map_(map), tile_size_(map.listed ? map.list.tile_size : map.tile_size), count_(map.tiles) {
  if (map.listed) {
    count_ = broadcast(g, 1, [&] { return Words{unless_refused<U32>(map.list.verdict, map.list.counts[0], 0)}; })[0];
    return;
  }
  length_ = map.length.limit;
  if (!map.length.counted()) return;
  length_ = to_index(broadcast(g, length_.words(), [&] { return to_words(map.length.read()); }));
  if (map.granule) tile_size_ = ((max(length_, 1) - 1) / map.tiles / *map.granule + 1) * *map.granule;
  count_ = ((length_ + tile_size_ - 1) / tile_size_).low();
}

Tile Tiles::tile(U32 id, U32 index, U32 owner, const Index& begin, const Index& length) const {
  const Index offset = tile_size_ * index;
  return {id,    index,  owner,  map_.listed ? U32(0) : owner,
          begin, length, offset, min(tile_size_, length - offset).low()};
}

Tile Tiles::at(U32 id) const {
  if (!map_.listed) {
    const U32 slice = map_.one_slice ? U32(0) : id / map_.tiles_per_slice;
    return tile(id, map_.one_slice ? id : id - slice * map_.tiles_per_slice, slice, 0, length_);
  }
  const std::uint32_t width = tile_size_.words();
  const Words found = broadcast(g_, 2 + 2 * width, [&] {
    const U32 segment = map_.list.owners[id];
    const auto field = [&](std::uint32_t f) { return map_.list.segments.get(segment * 3 + f); };
    const Words place{id - field(2).low(), segment};
    const Words begin = to_words(field(0));
    return concat(concat(place, begin), to_words(field(1)));
  });
  const auto length = found.end() - width;
  return tile(id, found[0], found[1], to_index({length - width, length}), to_index({length, found.end()}));
}

void Tiles::for_each(const std::function<void(const Tile&)>& body) const {
  if (!loops()) return body(at(g_.id()));
  for_(g_.id(), count_, map_.groups, [&](U32 id) { body(at(id)); });
}

void Tiles::for_own(const std::function<void(const Tile&)>& body) const {
  if (!loops()) return body(at(g_.id()));
  if_(g_.id() < count_, [&] { body(at(g_.id())); });
}

Grid Elements::grid(const DeviceFacts& facts) const {
  const GroupShape shape = choose_streaming_shape(facts);
  return {ceil_div<std::uint64_t>(slices.count() * slices.length * units, shape.tile()), shape.threads};
}

Elements::Traced Elements::bind(Binder& binder) const {
  return {Length{slices.length, count}.bind(binder), binder.index(slices.count()), binder.setting(slices.rank == 0),
          binder.setting(units), binder.setting(choose_streaming_shape(binder.facts()).items)};
}

void Elements::Traced::for_each(const Group& g, const std::function<void(const Index&, const Index&)>& body) const {
  for_each_unit(g, [&](const Index& slice, const Index& position, U32 /*unit*/) { body(slice, position); });
}

void Elements::Traced::for_each_unit(const Group& g,
                                     const std::function<void(const Index&, const Index&, U32)>& body) const {
  const Index slice_length = length.read(g);
  const Index total = one_slice ? slice_length : slice_length * slice_count;
  const Index first = Index(g.id()).wide_as(total) * (g.size() * items) + g.thread();
  // Where each of a thread's items has the same unit, one division serves them all. One compiler also needs that.
  const bool same_unit = g.size() % units == 0;
  for_(items, [&](U32 i) {
    const Index number = same_unit ? first : first + i * g.size();
    const Index element = same_unit ? first / units + i * (g.size() / units) : number / units;
    if_(element < total, [&] {
      const Index slice = one_slice ? Index(0) : element / slice_length;
      body(slice, element - slice * slice_length, units == 1 ? U32(0) : (number % units).low());
    });
  });
}

}  // namespace lanesort::gpu
