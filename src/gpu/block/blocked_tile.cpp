#include "gpu/block/blocked_tile.hpp"

namespace lanesort::gpu {
namespace {

/// A thread's vectors are neighbours, so with more than a sector of them the lanes' accesses are no longer coalesced.
bool suits_vectors(const Cursor& tile, std::uint32_t items) {
  return items == tile.per_vector() || items == 2 * tile.per_vector();
}

/// `vector(own, i)` for each vector of a thread whose items are all valid, and `one_by_one` in the other threads.
void for_own_vectors(const BlockedTile& shape, const Cursor& tile,
                     const std::function<void(const Cursor& own, U32 i)>& vector,
                     const std::function<void(const Arrangement&)>& one_by_one) {
  const Arrangement slots = blocked(shape.g, shape.items);
  const auto by_vectors = [&] {
    const Cursor own = tile.from(slots.first);
    unrolled(shape.items / tile.per_vector(), [&](U32 v) { vector(own, v * tile.per_vector()); });
  };
  if_(slots.first + shape.items <= shape.size, by_vectors, [&] { one_by_one(slots.guarded(shape.size)); });
}

}  // namespace

Arrangement BlockedTile::striped_slots() const { return striped(g, items).guarded_unless_full(size, g.size() * items); }

Table BlockedTile::load(const Cursor& tile) const {
  const auto exchanged = [&] { return striped_to_blocked(g, block_load(striped_slots(), tile), map); };
  if (!suits_vectors(tile, items)) return exchanged();
  Table elements = Table::in_registers(tile.words(), items);
  const auto direct = [&] {
    for_own_vectors(
        *this, tile, [&](const Cursor& own, U32 i) { own.load_vector(i, elements.from(i)); },
        [&](const Arrangement& slots) { elements.assign(block_load(slots, tile)); });
  };
  if_(tile.misalignment() == 0 && !maps, direct, [&] { elements.assign(exchanged()); });
  return elements;
}

void BlockedTile::store(const Cursor& tile, const Table& elements) const {
  const auto exchanged = [&] { block_store(striped_slots(), tile, blocked_to_striped(g, elements, map)); };
  if (!suits_vectors(tile, items)) return exchanged();
  const auto direct = [&] {
    for_own_vectors(
        *this, tile, [&](const Cursor& own, U32 i) { own.store_vector(i, elements.from(i)); },
        [&](const Arrangement& slots) { block_store(slots, tile, elements); });
  };
  if_(tile.misalignment() == 0 && !maps, direct, exchanged);
}

}  // namespace lanesort::gpu
