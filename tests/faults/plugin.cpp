// A shared library that contains lanesort, for ending.cpp. It leaves a device open, with work in flight.
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <numeric>
#include <optional>
#include <vector>

#include <lanesort/lanesort.hpp>

namespace {

std::vector<unsigned> falling(std::size_t count) {
  std::vector<unsigned> keys(count);
  std::iota(keys.rbegin(), keys.rend(), 0U);
  return keys;
}

/// It takes the long way through the library, and a second thread.
void sort_on_the_cpu() {
  std::vector<unsigned> keys = falling(1 << 18);
  std::vector<unsigned> order(keys.size());
  std::swap(keys[0], keys[9]);
  lanesort::argsort(lanesort::view(keys.data(), {1, keys.size()}), lanesort::view(order.data(), {1, keys.size()}),
                    {.threads = 2});
  if (!std::ranges::is_sorted(order, {}, [&](unsigned i) { return keys[i]; })) std::abort();
}

/// Made before any driver is loaded, and so destroyed after it.
struct Survivor {
  std::optional<lanesort::Array<unsigned>> keys;

  ~Survivor() {
    // These take the place of whatever the main thread has freed, so that a write to that shows.
    const std::vector<std::vector<char>> in_freed_blocks(10000, std::vector<char>(8, 'x'));
    sort_on_the_cpu();
    usleep(200000);  // A driver's threads get the time to meet what has been destroyed.
    if (std::ranges::count(in_freed_blocks, std::vector<char>(8, 'x')) != 10000) std::abort();
  }
} survivor;

}  // namespace

/// Returns false if the device is absent.
extern "C" [[gnu::visibility("default")]] bool start_work(const char* device) {
  sort_on_the_cpu();
  try {
    survivor.keys = lanesort::to_device(lanesort::Device::open(device), falling(100));
  } catch (const lanesort::Unsupported& error) {
    std::puts(error.what());
    return false;
  }
  lanesort::sort(*survivor.keys);
  return true;
}
