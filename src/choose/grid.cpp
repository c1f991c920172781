#include "choose/grid.hpp"

#include <algorithm>

#include "choose/tuning.hpp"
#include "core/arithmetic.hpp"

namespace lanesort {
namespace {

const tuning::ItemGrid& grid_row(bool needs_coordinates, const DeviceFacts& facts) {
  return *std::ranges::find_if(tuning::item_grids, [&](const tuning::ItemGrid& row) {
    return (row.family == facts.family || row.family == Family::any) && row.needs_coordinates == needs_coordinates;
  });
}

}  // namespace

GridKind tuned_grid_kind(bool needs_coordinates, const DeviceFacts& facts) {
  return grid_row(needs_coordinates, facts).kind;
}

ItemGrid choose_grid(const Shape& items, GridKind wanted, bool needs_coordinates, const DeviceFacts& facts) {
  const tuning::ItemGrid& row = grid_row(needs_coordinates, facts);
  const std::uint32_t threads = std::min(row.threads, facts.max_group_size);
  const std::uint32_t width = std::min(row.box_width, threads);

  ItemGrid boxes{.kind = GridKind::boxes, .threads = {width, threads / width, 1}};
  std::uint64_t count = 1;
  double busy_share = 1;
  for (std::size_t d = 0; d < items.size(); ++d) {
    const auto extent = static_cast<std::uint64_t>(items[items.size() - 1 - d]);
    count *= extent;
    boxes.groups[d] = ceil_div(extent, boxes.threads[d]);
    busy_share *= static_cast<double>(extent) / static_cast<double>(boxes.groups[d] * boxes.threads[d]);
  }
  const bool fits = boxes.groups[1] <= facts.max_groups[1] && boxes.groups[2] <= facts.max_groups[2];
  if (wanted == GridKind::boxes && items.size() > 1 && fits && busy_share >= 0.5) return boxes;
  return {.groups = {ceil_div(count, threads), 1, 1}, .threads = {threads, 1, 1}};
}

}  // namespace lanesort
