// Counts each point's neighbours within a radius, by sorting the points into a grid of cells that wide. Only the cells
// that hold a point are stored, and their number stays on the device.
//
//   neighbour_grid [DEVICE [POINTS.npy]]      float32 of shape (n, 3); without it, the points are generated
#include <algorithm>
#include <array>
#include <cstdint>
#include <cstdio>
#include <vector>

#include <lanesort/kernel.hpp>
#include <lanesort/lanesort.hpp>

#include "points.hpp"

namespace ls = lanesort;

namespace {

constexpr std::uint32_t side = 128;  // Cells along each axis. The outermost stay empty.
constexpr int strips = 9;            // The 27 cells around a point are 9 strips of 3 with consecutive numbers.

constexpr auto are_near = [](auto a, auto b, auto radius) {
  const auto along = [&](float Point::*axis) { return ls::get(a, axis) - ls::get(b, axis); };
  const auto x = along(&Point::x);
  const auto y = along(&Point::y);
  const auto z = along(&Point::z);
  return x * x + y * y + z * z < radius * radius;
};

constexpr auto find_cell = [](auto at, auto cells, auto points, auto cells_per_unit) {
  const auto along = [&](float Point::*axis) {
    return ls::cast<std::uint32_t>(ls::get(points[at], axis) * cells_per_unit + side / 2.F);
  };
  cells[at] = (along(&Point::z) * side + along(&Point::y)) * side + along(&Point::x);
};

/// For each point and strip, the strip's first cell and the one after its last.
constexpr auto list_strips = [](auto at, auto bounds, auto cells) {
  bounds[at] = ls::cast<std::uint32_t>(cells[at[0]] + ((at[1] / 3 - 1) * side + at[1] % 3 - 1) * side + 3 * at[2] - 1);
};

constexpr auto count_neighbours = [](auto at, auto counts, auto points, auto offsets, auto runs, auto radius) {
  auto count = at.var(-1);  // A point is near itself.
  for (int strip = 0; strip < strips; ++strip) {
    const auto bound = [&](int which) { return +offsets[runs[(at[0] * strips + strip) * 2 + which]]; };
    ls::for_(bound(0), bound(1), 1U,
             [&](auto other) { count += ls::cast<int>(are_near(points[at], points[other], radius)); });
  }
  counts[at] = count;
};

bool run(const ls::Device& device, const std::vector<Point>& cloud) {
  const std::size_t n = cloud.size();
  const float cell_width = radius_of(cloud) / (side / 2.F - 2);
  const float radius = 0.99F * cell_width;  // Rounding may move a point to the next cell.
  ls::Array<Point> points = ls::to_device(device, cloud);
  ls::Array<std::uint32_t> cells(device, {n});
  ls::Array<std::uint32_t> occupied(device, {n});
  ls::Array<std::uint32_t> offsets(device, {n + 1});
  ls::Array<std::uint32_t> total(device, {1});
  ls::Array<std::uint32_t> bounds(device, {n, strips, 2});
  ls::Array<std::uint32_t> runs(device, bounds.shape());
  ls::Array<int> counts(device, {n});
  ls::Array<int> summary(device, {2});
  ls::Array<std::uint32_t> where(device, {2});
  const ls::Array<std::int64_t> ranks = ls::to_device(device, std::array<std::int64_t, 2>{std::ssize(cloud) / 2, -1});

  ls::parallel_for(ls::Items{n}, find_cell, cells, points, 1 / cell_width);
  ls::sort_by_key(cells, points, {.bits = {0, 21}});
  ls::run_length_encode(cells, occupied, offsets, total);
  ls::parallel_for(ls::Items{bounds.shape()}, list_strips, bounds, cells);
  ls::searchsorted(occupied, bounds, runs, {.count = total});
  ls::parallel_for(ls::Items{n}, count_neighbours, counts, points, offsets, runs, radius);
  ls::kth(counts, ranks, summary, where);

  const std::vector<int> median_and_most = ls::to_host(summary);
  std::printf("%zu points in %u cells on %s; the median point has %d neighbours, and the most is %d\n", n,
              ls::to_host(total)[0], device.name().c_str(), median_and_most[0], median_and_most[1]);

  // The check sweeps along z, which knows nothing of the grid.
  std::vector<Point> by_z = cloud;
  std::ranges::sort(by_z, {}, &Point::z);
  std::vector<int> expected;
  for (const Point& point : ls::to_host(points)) {
    const auto from = [&](float z) { return std::ranges::lower_bound(by_z, z, {}, &Point::z); };
    const auto is_near = [&](const Point& other) { return are_near(point, other, radius); };
    expected.push_back(
        static_cast<int>(std::count_if(from(point.z - cell_width), from(point.z + cell_width), is_near)) - 1);
  }
  const bool same_counts = ls::to_host(counts) == expected;
  std::ranges::sort(expected);
  return same_counts && median_and_most == std::vector{expected[n / 2], expected.back()};
}

}  // namespace

int main(int argc, char** argv) try {
  if (run(ls::Device::open(argc > 1 ? argv[1] : "auto"), argc > 2 ? read_points(argv[2]) : generate_points())) return 0;
  std::fputs("neighbour_grid: the counts are wrong\n", stderr);
  return 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "neighbour_grid: %s\n", error.what());
  return 1;
}
