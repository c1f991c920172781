#include "gpu/tiling.hpp"

#include "choose/choose.hpp"
#include "core/arithmetic.hpp"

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
          schedule.scratch_words(3 * segments * (schedule.outlook().wide ? 2 : 1))};
}

TileList::Traced TileList::bind(Binder& binder) const {
  return {binder.index(tile_size), binder.scalar(tile_capacity), binder.scalar(segment_capacity),
          binder.words(counts),    binder.words(owners),         {binder.words(segments), binder.wide()}};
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

TileMap Tiling::bind(Binder& binder) const {
  TileMap map;
  map.listed_ = binder.setting(list.has_value());
  if (list) {
    map.list_ = list->bind(binder);
    return map;
  }
  map.one_slice_ = binder.setting(slices.rank == 0);
  map.length_ = Length{slices.length, count}.bind(binder);
  map.tile_size_ = binder.index(tile_size);
  map.tiles_ = binder.scalar(tiles());
  if (!map.one_slice_) map.tiles_per_slice_ = binder.scalar(ceil_div(slices.length, tile_size));
  return map;
}

void TileMap::with_tile(U32 id, const std::function<void(const Tile&)>& body) const {
  const auto tile_of = [&](U32 index, U32 owner, U32 slice, const Index& begin, const Index& length) {
    const Index offset = tile_size() * index;
    return Tile{id, index, owner, slice, begin, length, offset, min(tile_size(), length - offset).low()};
  };
  if (listed_) {
    if_(id < list_.counts[0], [&] {
      const U32 segment = list_.owners[id];
      const auto field = [&](std::uint32_t f) { return list_.segments.get(segment * 3 + f); };
      body(tile_of(id - field(2).low(), segment, 0, field(0), field(1)));
    });
    return;
  }
  const U32 slice = one_slice_ ? U32(0) : id / tiles_per_slice_;
  const Tile tile = tile_of(one_slice_ ? id : id - slice * tiles_per_slice_, slice, slice, 0, length_.read());
  if_(id < tiles_ && (length_.counted() ? tile.offset < tile.length : Bool(true)), [&] { body(tile); });
}

Grid Elements::grid(const DeviceFacts& facts) const {
  const GroupShape shape = choose_streaming_shape(facts);
  return {ceil_div<std::uint64_t>(slices.count() * slices.length * units, shape.tile()), shape.threads};
}

Elements::Traced Elements::bind(Binder& binder) const {
  return {Length{slices.length, count}.bind(binder), binder.index(slices.count()), binder.setting(slices.rank == 0),
          binder.setting(units), binder.setting(choose_streaming_shape(binder.facts()).items)};
}

void Elements::Traced::for_each(const Group& g,
                                const std::function<void(const Index&, const Index&, U32)>& body) const {
  const Index slice_length = length.read();
  const Index total = one_slice ? slice_length : slice_length * slice_count;
  const Index first = Index(g.id()).like(total) * (g.size() * items) + g.thread();
  for_(items, [&](U32 i) {
    const Index number = first + i * g.size();
    const Index element = number / units;
    if_(element < total, [&] {
      const Index slice = one_slice ? Index(0) : element / slice_length;
      body(slice, element - slice * slice_length, units == 1 ? U32(0) : (number % units).low());
    });
  });
}

}  // namespace lanesort::gpu
