// The hybrid MSD sort's finish by a local digit, and the spread histogram. Both need long arrays on a real device, so
// the simulators here have one compute unit, and rows that choose the hybrid sort at any length.
#include <bit>
#include <cstring>

#include "api/runtime.hpp"
#include "support/devices.hpp"
#include "support/sort_case.hpp"
#include "tuning/tables.hpp"

namespace lanesort::test {
namespace {

/// 64-bit keys about `middle`. Their bits from `shift` up take one value for every `bucket` keys, apart from a few
/// long buckets, and a gap. Some keys are equal, and some differ only in their lowest bits.
Bytes keys_in_buckets(std::int64_t length, std::int64_t bucket, int shift, std::uint64_t middle, Random& random) {
  const std::int64_t prefixes = length / bucket;
  std::vector<std::uint64_t> keys;
  while (std::ssize(keys) < length) {
    const std::int64_t drawn = below(random, 30) == 0 ? 5 : below(random, prefixes) - prefixes / 2;
    const std::uint64_t prefix = drawn < -prefixes / 4 ? drawn - 3000 : drawn;
    keys.push_back(middle + (prefix << shift) + (random() >> (64 - shift)));
    if (below(random, 8) == 0) keys.back() = keys[below(random, std::ssize(keys))] ^ below(random, 3);
  }
  Bytes bytes(8 * length);
  std::memcpy(bytes.data(), keys.data(), bytes.size());
  return bytes;
}

/// Whether it is right, with some windows finished by a digit. Its atomics always meet in some bank.
void expect_dense_windows(const SortCase& c, std::string_view profile, std::uint32_t width, std::uint32_t threads) {
  const Device device = simulator(profile, [&](backends::sim::Options& o) {
    o.seed = c.seed;
    o.facts.compute_units = 1;
    o.facts.forward_progress = true;
    o.facts.subgroup_width = width;
    o.facts.max_group_size = threads;
  });
  detail::Access::runtime(device)->retune({{{tuning::hybrid_msd, {}, {256}}, {tuning::tiles, {}, {64, 8}}}});
  EXPECT_TRUE(sorts_right(device, c));
  const backends::sim::Counters counters = take_counters(device);
  EXPECT_TRUE(std::ranges::any_of(counters.by_line, [](const auto& line) {
    return line.first.file.ends_with("dense_window.cpp") && line.second.bank_conflicts > 0;
  }));
}

TEST(WideKeys, DenseWindowsOfIntegersAreSortedStably) {
  Random random(1);
  constexpr std::int64_t length = 20'000;
  const SortOptions radix{.algorithm = Radix{}};
  SortCase c{.key = DType::i64, .shape = {length}, .options = radix, .index = DType::i64};
  c.keys = keys_in_buckets(length, 16, 40, 0, random);
  expect_dense_windows(c, "nvidia", 32, 1024);

  c.operation = Operation::argsort;
  c.options.descending = true;
  c.keys = keys_in_buckets(length, 3, 40, 0, random);
  expect_dense_windows(c, "amd", 64, 64);

  c.operation = Operation::sort_by_key;
  c.key = DType::u64;
  c.extent.count = length - 777;
  c.keys = keys_in_buckets(length, 24, 16, 1ULL << 32, random);
  expect_dense_windows(c, "nvidia", 4, 128);
}

TEST(WideKeys, DenseWindowsOfFloatsKeepTheirZerosInOrder) {
  Random random(2);
  constexpr std::int64_t length = 20'000;
  SortCase c{.key = DType::f64, .shape = {length}, .options = {.algorithm = Radix{}}};
  c.keys = keys_in_buckets(length, 16, 40, 0, random);
  for (std::int64_t i = 0; i < length; ++i) {  // Their codes are then those integers: subnormal floats of either sign.
    std::int64_t number = 0;
    std::memcpy(&number, &c.keys[8 * i], 8);
    const double magnitude = i % 500 == 0 ? 0 : std::bit_cast<double>(std::abs(number));
    const double key = number < 0 ? -magnitude : magnitude;
    std::memcpy(&c.keys[8 * i], &key, 8);
  }
  expect_dense_windows(c, "nvidia", 32, 64);
}

TEST(WideKeys, ASpreadHistogramHasNoBankConflictsWhileItCounts) {
  const Device device = simulator("nvidia", [](backends::sim::Options& o) { o.facts.compute_units = 1; });
  for (const DType key : {DType::f32, DType::i64}) {
    constexpr std::int64_t counted = 20'001;
    ASSERT_TRUE(sorts_right(
        device, {.key = key, .shape = {1 << 16}, .options = {.algorithm = Radix{}}, .extent = {.count = counted}}));
    EXPECT_LT(take_counters(device).by_kernel.at("radix_histogram").bank_conflicts, counted / 32);
  }
}

}  // namespace
}  // namespace lanesort::test
