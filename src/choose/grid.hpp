// The grid of a `parallel_for`.
#pragma once

#include <array>
#include <cstdint>

#include <lanesort/view.hpp>

#include "core/backend.hpp"

namespace lanesort {

/// Dimension 0 is the fastest, and so runs along the items' last.
struct ItemGrid {
  GridKind kind = GridKind::flat;
  std::array<std::uint64_t, 3> groups{1, 1, 1};
  std::array<std::uint32_t, 3> threads{1, 1, 1};

  bool operator==(const ItemGrid&) const = default;
};

GridKind tuned_grid_kind(bool needs_coordinates, const DeviceFacts& facts);

/// A grid of the `wanted` kind for items that are not empty. It is flat all the same for one dimension, and where boxes
/// would pass the device's limits or leave most of their threads idle. Its groups' shape never depends on the items.
ItemGrid choose_grid(const Shape& items, GridKind wanted, bool needs_coordinates, const DeviceFacts& facts);

}  // namespace lanesort
