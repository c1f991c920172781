// Sorts random floats on every device that is present, beside std::sort.
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <functional>
#include <limits>
#include <random>
#include <vector>

#include <lanesort/lanesort.hpp>

namespace ls = lanesort;

namespace {

/// The best of three runs, so that compiling the kernels is left out.
double milliseconds(const std::function<void()>& reset, const std::function<void()>& work) {
  double best = std::numeric_limits<double>::infinity();
  for (int run = 0; run < 3; ++run) {
    reset();
    const auto start = std::chrono::steady_clock::now();
    work();
    best = std::min(best, std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start).count());
  }
  return best;
}

std::vector<float> random_keys(std::size_t count) {
  std::mt19937 random(1);
  std::normal_distribution<float> normal;
  std::vector<float> keys(count);
  for (float& key : keys) key = normal(random);
  return keys;
}

/// Prints the device's row, and returns whether its result is right.
bool race(const ls::Device& device) {
  const bool simulated = device.name().starts_with("sim");  // It is there to check kernels, and is slow.
  const std::vector<float> input = random_keys(simulated ? 10'000 : 2'000'000);

  std::vector<float> expected;
  const double standard = milliseconds([&] { expected = input; }, [&] { std::sort(expected.begin(), expected.end()); });

  ls::Array<float> keys(device, {input.size()});
  const auto upload = [&] {
    ls::copy(input, keys);
    device.queue().wait();
  };
  const double ours = milliseconds(upload, [&] {
    ls::sort(keys);
    device.queue().wait();
  });

  const bool right = ls::to_host(keys) == expected;
  std::printf("%-12s %9zu %11.2f %12.2f ", device.name().c_str(), input.size(), ours, standard);
  if (simulated) {
    std::printf("%8s", "-");
  } else {
    std::printf("%7.1fx", standard / ours);
  }
  std::printf("  %-6s %s\n", right ? "same" : "WRONG", device.description().c_str());
  std::fflush(stdout);
  return right;
}

}  // namespace

int main() {
  std::printf("%-12s %9s %11s %12s %8s  %s\n", "device", "floats", "lanesort ms", "std::sort ms", "speed-up", "result");
  int failures = 0;
  for (const ls::Device& device : ls::devices()) {
    try {
      failures += race(device) ? 0 : 1;
    } catch (const ls::Error& error) {
      std::printf("%-12s failed: %s\n", device.name().c_str(), error.what());
      ++failures;
    }
  }
  return failures == 0 ? 0 : 1;
}
