// A bitonic sort of any length, written as a user's own kernels. Usage: bitonic_kernel [DEVICE]
#include <algorithm>
#include <cstdint>
#include <cstdio>
#include <limits>
#include <random>
#include <vector>

#include <lanesort/kernel.hpp>

namespace ls = lanesort;

namespace {

constexpr std::uint32_t tile = 128;

/// Orders each pair of keys whose positions differ by `mask`. A partner past the end counts as the largest key.
constexpr auto order_pairs = [](auto at, auto keys, auto mask) {
  const auto partner = at.flat() ^ mask;
  ls::if_(at.flat() < partner && partner < keys.size(), [&] {
    const auto a = keys[at];
    const auto b = keys[partner];
    keys[at] = ls::min(a, b);
    keys[partner] = ls::max(a, b);
  });
};

/// The same for the masks from `first_mask` down to 1, whose pairs stay within a tile of local memory.
constexpr auto order_tile = [](auto g, auto keys, auto first_mask) {
  auto shared = g.template local<int>(tile);
  const auto position = ls::cast<std::int64_t>(g.id()) * tile + g.thread();
  auto key = g.var(std::numeric_limits<int>::max());
  ls::if_(position < keys.size(), [&] { key = keys[position]; });
  auto mask = g.var(first_mask);
  const auto exchange = [&] {
    shared[g.thread()] = key;
    g.barrier();
    const auto other = shared[g.thread() ^ mask];
    key = ls::select((g.thread() & mask) == 0, ls::min(key, other), ls::max(key, other));
    g.barrier();
    mask /= 2;
  };
  ls::while_([&] { return mask > 0; }, exchange);
  ls::if_(position < keys.size(), [&] { keys[position] = key; });
};

void bitonic_sort(const ls::View<int>& keys) {
  const std::int64_t size = keys.shape()[0];
  const ls::Groups tiles{.count = (size + tile - 1) / tile, .size = tile};
  for (std::int64_t run = 1; run < size; run *= 2) {  // Merges neighbouring sorted runs of this length.
    ls::parallel_for(ls::Items{size}, order_pairs, keys, 2 * run - 1);
    std::int64_t mask = run / 2;
    for (; mask >= tile; mask /= 2) ls::parallel_for(ls::Items{size}, order_pairs, keys, mask);
    if (mask > 0) ls::launch(tiles, order_tile, keys, static_cast<std::uint32_t>(mask));
  }
}

}  // namespace

int main(int argc, char** argv) try {
  ls::Device device = ls::Device::open(argc > 1 ? argv[1] : "auto");
  if (argc <= 1 && device.name() == "cpu") device = ls::Device::open("sim");  // `launch` needs groups.

  std::vector<int> host(10'001);
  std::ranges::generate(host, std::mt19937(1));
  auto keys = ls::to_device(device, host);
  bitonic_sort(keys);

  std::ranges::sort(host);
  const bool right = ls::to_host(keys) == host;
  std::printf("%zu keys on %s: %s\n", host.size(), device.name().c_str(), right ? "sorted" : "WRONG");
  return right ? 0 : 1;
} catch (const ls::Error& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
