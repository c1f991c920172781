// Loading and storing a tile in the blocked arrangement: CUB's BLOCK_LOAD_VECTORIZE, or else BLOCK_LOAD_TRANSPOSE.
//
// Addresses are tested at run time, so one kernel serves every view of an array, aligned or not.
#pragma once

#include "gpu/block/exchange.hpp"

namespace lanesort::gpu {

/// A tile of one range of an array, which the threads hold blocked. Every thread of the group calls each method.
///
/// If the tile is aligned, and its items fill one or two vectors, each thread moves its own. Otherwise the accesses are
/// striped, and the items pass through `striped_to_blocked` or `blocked_to_striped`, whose local memory either method
/// needs.
struct BlockedTile {
  const Group& g;
  std::uint32_t items;
  U32 size;           // The slots from here on are padding, and load as zeros.
  SlotMap map;        // For the exchanges.
  Bool maps = false;  // Whether `map` moves any slot. It is the same in every thread.

  [[nodiscard]] Table load(const Cursor& tile) const;
  void store(const Cursor& tile, const Table& elements) const;
  /// The slots of the striped accesses.
  [[nodiscard]] Arrangement striped_slots() const;
};

}  // namespace lanesort::gpu
