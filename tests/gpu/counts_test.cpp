// The work that sorts do on `sim:nvidia`. Counts stand in for time, and cannot flake.
#include <lanesort/lanesort.hpp>

#include "api/prepared.hpp"
#include "support/devices.hpp"
#include "support/sort_case.hpp"

namespace lanesort::test {
namespace {

constexpr std::int64_t million = 1 << 20;

struct Cost : backends::sim::Counters {
  double bytes_a_key = 0;
  double sector_bytes_a_key = 0;
};

/// Also checks the result.
Cost cost_of(const SortCase& sort) {
  static const Device device = simulator("nvidia");
  take_counters(device);
  EXPECT_TRUE(sorts_right(device, sort));
  Cost cost{take_counters(device)};
  const auto keys = static_cast<double>(detail::ArrayRef{.shape = sort.shape}.size());
  cost.bytes_a_key = static_cast<double>(cost.global_bytes) / keys;
  cost.sector_bytes_a_key = 32 * static_cast<double>(cost.global_sectors) / keys;
  return cost;
}

template <class T, class Make>
SortCase sort_of(std::int64_t length, Make make) {
  Random random(7);
  std::vector<T> keys(length);
  for (std::int64_t i = 0; i < length; ++i) keys[i] = static_cast<T>(make(i, random));
  const auto bytes = std::as_bytes(std::span(keys));
  return {.key = detail::dtype_of<T>(), .shape = {length}, .keys = {bytes.begin(), bytes.end()}};
}

detail::Summary summary_of_sort(DType key, const Shape& shape, const SortOptions& options = {}) {
  const std::array keys{detail::make_array(Device::open("sim:nvidia"), nullptr, 0, element_for(key), true, shape)};
  return detail::summarize({.arrays = keys}, options);
}

TEST(Counts, OneLaunchUpToATile) {
  for (const DType key : {DType::u8, DType::f16, DType::u32, DType::f32, DType::i64, DType::f64}) {
    EXPECT_EQ(cost_of({.key = key, .shape = {4096}}).launches, 1) << facts_of(key).name;
  }
  EXPECT_EQ(cost_of({Operation::sort_by_key, DType::f32, {4096}}).launches, 1);
  EXPECT_EQ(summary_of_sort(DType::f32, {4096}).scratch_bytes, 0);
}

TEST(Counts, SixLaunchesAtAnyLengthFor32BitKeys) {
  for (int log = 12; log <= 28; ++log) {
    for (const std::int64_t length : {std::int64_t{1} << log, (std::int64_t{1} << log) / 2 + 1}) {
      EXPECT_LE(summary_of_sort(DType::u32, {length}).launches, 6) << length;
    }
  }
}

TEST(Counts, KeysAndPairsOf32Bits) {
  const Cost keys = cost_of({.key = DType::u32, .shape = {million}});
  EXPECT_LE(keys.launches, 6);
  EXPECT_LE(keys.bytes_a_key, 42);
  EXPECT_LE(cost_of({Operation::sort_by_key, DType::u32, {million}}).bytes_a_key, 74);
}

TEST(Counts, ConstantDigitsAreSkipped) {
  const auto small = [](std::int64_t, Random& random) { return random() % 65536; };
  EXPECT_LE(cost_of(sort_of<std::uint32_t>(million, small)).bytes_a_key, 24);
  EXPECT_LE(cost_of(sort_of<std::uint64_t>(million / 4 + 1, small)).bytes_a_key, 48);
}

TEST(Counts, WideKeysGoByTheirLeadingDigits) {
  EXPECT_LE(cost_of({.key = DType::u64, .shape = {million}}).bytes_a_key, 80);
  EXPECT_LE(
      cost_of(sort_of<double>(million, [](std::int64_t, Random& random) { return std::normal_distribution()(random); }))
          .bytes_a_key,
      96);
}

TEST(Counts, WideKeysWhoseHistogramsMisleadStayWithinAQuarterOfPlainOnesweep) {
  // The three leading digits look uniform, and yet leave buckets of one size: just past a window, a tile, a radix tile.
  for (const std::int64_t bucket : {600, 4097, 5377}) {
    const auto key = [&](std::int64_t i, Random& random) {
      return (i / bucket * 0x9e3779b97f4a7c15 >> 40 << 40) | random() >> 24;
    };
    const Cost cost = cost_of(sort_of<std::uint64_t>(million / 4 + 1, key));
    EXPECT_GT(cost.by_kernel.at("finish_buckets").global_bytes, million) << bucket;
    EXPECT_LE(cost.bytes_a_key, 170) << bucket;
  }
}

TEST(Counts, ShortSlicesAreReadAndWrittenOnce) {
  for (const auto& [length, axis] : {std::pair{8, 1}, {128, 1}, {4096, 1}, {8, 0}, {128, 0}, {1024, 0}}) {
    const Shape shape = axis == 1 ? Shape{32768 / length, length} : Shape{length, 32768 / length};
    const Device device = simulator("nvidia");
    auto keys = to_device(device, std::vector<float>(32768));
    take_counters(device);
    sort(keys.reshape(shape), {.axis = axis});
    const auto counters = take_counters(device);
    EXPECT_EQ(counters.launches, 1) << length << " along " << axis;
    EXPECT_LE(32.0 * counters.global_sectors / 32768, 8.5) << length << " along " << axis;
    EXPECT_EQ(summary_of_sort(DType::f32, shape, {.axis = axis}).scratch_bytes, 0);
  }
}

TEST(Counts, LongerStridedSlicesAreTransposed) {
  const Cost cost = cost_of({.key = DType::f32, .shape = {4096, 32}, .options = {.axis = 0}});
  EXPECT_EQ(cost.launches, 3);
  EXPECT_LE(cost.bytes_a_key, 25);
}

TEST(Counts, AHugeSegmentIsSpreadOverManyGroups) {
  Ranges ranges{{0, 5}, {5, million + 5}};
  while (ranges.size() < 1000) ranges.emplace_back(ranges.back().second, ranges.back().second + ranges.size() % 7);
  const Cost cost = cost_of(
      {.operation = Operation::argsort, .key = DType::f32, .shape = {ranges.back().second}, .extent = {ranges, true}});
  EXPECT_LE(cost.launches, 12);
  EXPECT_GE(cost.by_kernel.at("onesweep_pass").most_groups, 64);
}

TEST(Counts, WorkFollowsTheCount) {
  const Device device = simulator("nvidia");
  Array<std::uint32_t> keys(device, {1 << 22});
  Random random(1);
  std::vector<std::uint32_t> leading(1 << 12);
  for (auto& key : leading) key = random();
  copy(leading, keys.slice(0, 1 << 12));
  const auto count = to_device(device, std::vector{1 << 12});
  take_counters(device);
  sort(keys, {.count = count});
  EXPECT_LE(take_counters(device).global_bytes, 36 * keys.size() / 20);
  std::stable_sort(leading.begin(), leading.end());
  EXPECT_EQ(to_host(keys.slice(0, 1 << 12)), leading);
}

}  // namespace
}  // namespace lanesort::test
