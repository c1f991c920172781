// Tile binning for Gaussian splats: each frame lists, for every tile of the screen, the splats that touch it, nearest
// first. Every step is planned and every length stays on the device, so a frame neither traces, allocates nor waits.
//
//   splat_tiles [DEVICE]
#include <algorithm>
#include <cstdint>
#include <cstdio>
#include <numeric>
#include <random>
#include <vector>

#include <lanesort/kernel.hpp>
#include <lanesort/lanesort.hpp>

namespace ls = lanesort;

namespace {

constexpr int tiles_across = 40;
constexpr int tiles_down = 25;
constexpr int tile_bits = 10;
constexpr int tile_count = tiles_across * tiles_down;

/// After projection, in units of a tile.
struct Splat {
  float x, y, radius, depth;

  bool operator==(const Splat&) const = default;
};

/// The tiles that a splat touches: from `left` and `top`, `width` by `height`.
template <class Int>
struct Box {
  Int left, top, width, height;
};

template <class S, class Float>
auto box_of(const S& splat, const Float& pan) {
  const auto edge = [&](auto centre, float side, int limit) {
    const auto tile = ls::floor(centre + side * ls::get(splat, &Splat::radius)) + (side > 0 ? 1.F : 0.F);
    return ls::cast<int>(ls::min(ls::max(tile, 0.F), static_cast<float>(limit)));
  };
  const auto x = ls::get(splat, &Splat::x) - pan;
  const auto y = ls::get(splat, &Splat::y);
  const auto left = edge(x, -1, tiles_across);
  const auto top = edge(y, -1, tiles_down);
  return Box<decltype(+left)>{left, top, edge(x, 1, tiles_across) - left, edge(y, 1, tiles_down) - top};
}

constexpr auto tiles_touched = [](auto splat, auto pan) {
  const auto box = box_of(splat, pan);
  return box.width * box.height;
};
constexpr auto depth_of = [](auto splat) { return ls::get(splat, &Splat::depth); };
constexpr auto count_tiles = [](auto at, auto sizes, auto splats, auto pan) {
  sizes[at] = tiles_touched(splats[at], pan);
};

/// Writes an instance for each tile of each splat. Those that do not fit are dropped, the farthest first.
constexpr auto write_instances = [](auto at, auto tiles, auto owners, auto splats, auto starts, auto pan) {
  const auto box = box_of(splats[at], pan);
  const auto room = ls::cast<int>(tiles.size()) - starts[at];
  ls::for_(ls::min(box.width * box.height, room), [&](auto i) {
    tiles[starts[at] + i] =
        ls::cast<std::uint32_t>((box.top + i / box.width) * tiles_across + box.left + i % box.width);
    owners[starts[at] + i] = ls::cast<int>(at[0]);
  });
};

/// For each tile, its splats in order, by plain loops.
std::vector<std::vector<Splat>> bin_on_host(std::vector<Splat> splats, float pan) {
  std::ranges::stable_sort(splats, {}, &Splat::depth);
  std::vector<std::vector<Splat>> lists(tile_count);
  for (const Splat& splat : splats) {
    const Box<int> box = box_of(splat, pan);
    for (int y = box.top; y < box.top + box.height; ++y) {
      for (int x = box.left; x < box.left + box.width; ++x) lists[y * tiles_across + x].push_back(splat);
    }
  }
  return lists;
}

bool run(const ls::Device& device) {
  std::mt19937 random(1);
  std::uniform_real_distribution<float> share;
  std::vector<Splat> scene(6000);
  for (Splat& splat : scene) splat = {100 * share(random), 30 * share(random), share(random), share(random)};
  std::vector<std::uint32_t> numbers(tile_count + 1);
  std::iota(numbers.begin(), numbers.end(), 0);

  const std::size_t n = scene.size();
  const ls::Array<Splat> splats = ls::to_device(device, scene);
  const ls::Array<std::uint32_t> tile_numbers = ls::to_device(device, numbers);
  ls::Array<Splat> visible(device, {n});
  ls::Array<int> sizes(device, {n});
  ls::Array<int> starts(device, {n});
  ls::Array<std::uint32_t> tiles(device, {4 * n});
  ls::Array<int> owners(device, tiles.shape());
  ls::Array<int> offsets(device, {tile_count + 1});
  ls::Array<int> seen(device, {1});
  ls::Array<int> instances(device, {1});

  const ls::Items all{n};
  const ls::Plan cull = ls::plan_copy_if(splats, ls::by(tiles_touched, 0.F), visible, seen);
  const ls::Plan by_depth = ls::plan_sort(visible, ls::by(depth_of), {.count = seen});
  const auto measure = ls::plan_parallel_for({.count = seen}, all, count_tiles, sizes, visible, 0.F);
  const ls::Plan place = ls::plan_exclusive_scan(sizes, starts, 0, {.count = seen});
  const ls::Plan add_up = ls::plan_reduce(sizes, instances, 0, {.count = seen});
  const auto expand = ls::plan_parallel_for({.count = seen}, all, write_instances, tiles, owners, visible, starts, 0.F);
  const ls::Plan by_tile = ls::plan_sort_by_key(tiles, owners, {.bits = {0, tile_bits}, .count = instances});
  const ls::Plan find_lists = ls::plan_searchsorted(tiles, tile_numbers, offsets, {.count = instances});
  ls::Array<std::byte> scratch(
      device, {std::max({cull.scratch_bytes(), by_depth.scratch_bytes(), measure.scratch_bytes(), place.scratch_bytes(),
                         add_up.scratch_bytes(), expand.scratch_bytes(), by_tile.scratch_bytes(),
                         find_lists.scratch_bytes()})});

  for (const float pan : {0.F, 77.5F, 200.F}) {
    cull.run(splats, ls::by(tiles_touched, pan), visible, seen, {.scratch = scratch});
    by_depth.run(visible, ls::by(depth_of), {.count = seen, .scratch = scratch});
    measure.run({.count = seen, .scratch = scratch}, all, sizes, visible, pan);
    place.run(sizes, starts, 0, {.count = seen, .scratch = scratch});
    add_up.run(sizes, instances, 0, {.count = seen, .scratch = scratch});
    expand.run({.count = seen, .scratch = scratch}, all, tiles, owners, visible, starts, pan);
    by_tile.run(tiles, owners, {.count = instances, .scratch = scratch});  // Stable, so each list stays in depth order.
    find_lists.run(tiles, tile_numbers, offsets, {.count = instances, .scratch = scratch});

    // A renderer would blend each tile's list here. This reads them back, to check them.
    const std::vector<int> ends = ls::to_host(offsets);
    const std::vector<int> listed = ls::to_host(owners.slice(0, ends.back()));
    const std::vector<Splat> sorted = ls::to_host(visible.slice(0, ls::to_host(seen)[0]));
    std::vector<std::vector<Splat>> lists(tile_count);
    for (int tile = 0; tile < tile_count; ++tile) {
      for (int i = ends[tile]; i < ends[tile + 1]; ++i) lists[tile].push_back(sorted[listed[i]]);
    }
    if (lists != bin_on_host(scene, pan)) return false;
    std::printf("%zu of %zu splats make %d instances on %s\n", sorted.size(), n, ends.back(), device.name().c_str());
  }
  return true;
}

}  // namespace

int main(int argc, char** argv) try {
  if (run(ls::Device::open(argc > 1 ? argv[1] : "auto"))) return 0;
  std::fputs("splat_tiles: a tile's list is wrong\n", stderr);
  return 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "splat_tiles: %s\n", error.what());
  return 1;
}
