// `reduce_by_key` with a user's operator, where the runs' lengths or the values' size take it off its usual path.
#include <algorithm>
#include <array>
#include <vector>

#include <lanesort/lanesort.hpp>

#include "support/devices.hpp"
#include "support/keys.hpp"
#include "support/scan_tree.hpp"

namespace lanesort::test {
namespace {

TEST(RunOperators, ShortRunsOnTheCpuFollowTheTree) {
  const auto op = [](float a, float b) { return a * 0.5F + b; };  // Any other association or order shows.
  Random random(1);
  for (const int scale : {1, 2, 5, 12, 40}) {
    const int length = 5000 + scale;
    std::vector<int> keys(length);
    std::vector<float> values(length);
    for (float& value : values) value = static_cast<float>(below(random, 1000)) / 7;
    std::vector<float> scanned = values;
    std::vector<float> expected;
    for (int begin = 0, end = 0; begin < length; begin = end) {
      end = std::min<int>(begin + 1 + static_cast<int>(below(random, below(random, 100) == 0 ? 400 : scale)), length);
      std::fill(keys.begin() + begin, keys.begin() + end, begin);
      scan_in_tree<float>(scanned, begin, end, nullptr, op);
      expected.push_back(scanned[end - 1]);
    }
    std::vector<int> out_keys(length);
    std::vector<float> out(length);
    std::int64_t total = 0;
    reduce_by_key(keys, values, out_keys, out, total, op);
    out.resize(total);
    EXPECT_EQ(out, expected) << scale;
  }
}

struct WideCounter {
  int count;
  std::array<int, 127> rest;
};

TEST(RunOperators, ValuesWhoseCarriesDoNotFitLocalMemory) {
  const Device device = simulator("minimal");
  std::vector<int> keys;
  std::vector<WideCounter> values(30, {1});
  for (WideCounter& value : values) keys.push_back((value.rest.back() = static_cast<int>(keys.size())) / 13);
  Array<WideCounter> out(device, {30});
  Array<int> total(device, {1});
  reduce_by_key(to_device(device, keys), to_device(device, values), Array<int>(device, {30}), out, total,
                [](auto a, auto b) {
                  return with(a, &WideCounter::count, get(a, &WideCounter::count) + get(b, &WideCounter::count));
                });
  std::vector<int> found;
  for (const WideCounter& result : to_host(out.slice(0, to_host(total)[0]))) {
    found.insert(found.end(), {result.count, result.rest.back()});
  }
  EXPECT_EQ(found, (std::vector{13, 0, 13, 13, 4, 26}));
}

}  // namespace
}  // namespace lanesort::test
