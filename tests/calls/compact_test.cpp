// `copy_if`, `unique` and `run_length_encode` on every device.
#include <algorithm>
#include <array>
#include <numeric>
#include <tuple>

#include "runs_case.hpp"

namespace lanesort::test {
namespace {

testing::AssertionResult copies_flagged(const Device& device, std::int64_t length, Random& random) {
  return compacts_right(device, random_runs_case(Operation::copy_if, {length}, random));
}

testing::AssertionResult finds_runs(const Device& device, std::int64_t length, Random& random) {
  const Operation operation = one_of(random, {Operation::unique, Operation::run_length_encode});
  return compacts_right(device, random_runs_case(operation, {length}, random));
}

class Compactions : public DeviceTest {
 protected:
  /// The results that `total` says there are.
  template <class T>
  std::vector<T> results(const Array<T>& out, std::int64_t more = 0) const {
    std::vector<T> all = to_host(out);
    all.resize(to_host(total)[0] + more);
    return all;
  }

  Random random{std::hash<std::string>()(GetParam()) + testing::GTEST_FLAG(random_seed)};
  Array<std::int64_t> total = to_device(device(), std::vector<std::int64_t>{-1});
};

TEST_P(Compactions, CopyIfKeepsTheFlaggedElementsInOrder) {
  for (int i = 0; i < budget(GetParam() == "cpu" ? 200 : 20, 1); ++i) {
    ASSERT_TRUE(copies_flagged(device(), edge_length(i % 2 == 0 ? 13000 : 300, random), random));
  }
}

TEST_P(Compactions, RunsAreKeysThatTie) {
  for (int i = 0; i < budget(GetParam() == "cpu" ? 300 : 24, 1); ++i) {
    ASSERT_TRUE(finds_runs(device(), edge_length(i % 2 == 0 ? 13000 : 300, random), random));
  }
}

TEST_P(Compactions, EmptyArraysHaveATotalOfZero) {
  const Array<float> nothing(device(), {0});
  auto offsets = to_device(device(), std::vector{-1});
  run_length_encode(nothing, Array<float>(device(), {0}), offsets, total);
  EXPECT_EQ(results(offsets, 1), std::vector{0});
  total = to_device(device(), std::vector<std::int64_t>{-1});
  copy_if(nothing, nothing, Array<float>(device(), {0}), total);
  EXPECT_EQ(to_host(total)[0], 0);
}

TEST_P(Compactions, ZerosTieAndEachNanStandsAlone) {
  const auto in = to_device(device(), std::vector{-0.0F, 0.0F, 1.0F, 1.0F, NAN, NAN});
  Array<float> out(device(), {6});
  Array<int> offsets(device(), {7});
  run_length_encode(in, out, offsets, total);
  EXPECT_EQ(results(offsets, 1), (std::vector{0, 2, 4, 5, 6}));
  EXPECT_TRUE(std::signbit(results(out)[0]));
}

TEST_P(Compactions, APredicateSeesOnlyTheElements) {
  if (budget(1, 0) == 0) GTEST_SKIP() << "its kernels take long to compile";
  std::vector<int> values(9001);
  for (int& value : values) value = 1 + static_cast<int>(below(random, 50));
  Array<int> out(device(), {9001});
  copy_if(to_device(device(), values), by([](auto x, auto whole) { return whole % x == 0; }, 60), out, total);
  std::erase_if(values, [](int x) { return 60 % x != 0; });
  EXPECT_EQ(results(out), values);
}

struct Reading {
  std::int16_t sensor;
  std::int16_t serial;
  float level;
  std::array<std::int64_t, 4> payload;

  bool operator==(const Reading& other) const { return serial == other.serial && payload == other.payload; }
};

TEST_P(Compactions, AnOrderSaysWhichStructsTie) {
  if (budget(1, 0) == 0) GTEST_SKIP() << "its kernels take long to compile";
  std::vector<Reading> readings;
  for (std::int16_t i = 0; i < 2500; ++i) {
    const float level = one_of(random, {0.0F, -0.0F, 0.0F, 2.0F, NAN});
    readings.push_back({static_cast<std::int16_t>(i / 7), i, level, {below(random, 1000), 1, 2, i}});
  }
  const auto in = to_device(device(), readings);
  Array<Reading> out(device(), {2500});
  const auto expected = [&](const auto& same) {
    std::vector<Reading> firsts;
    for (std::size_t i = 0; i < readings.size(); ++i) {
      if (i == 0 || !same(readings[i - 1], readings[i])) firsts.push_back(readings[i]);
    }
    return firsts;
  };
  unique(in, out, total, by([](auto r) { return std::tuple(get(r, &Reading::sensor), get(r, &Reading::level)); }));
  EXPECT_TRUE(results(out) ==
              expected([](const Reading& a, const Reading& b) { return a.sensor == b.sensor && a.level == b.level; }));
  unique(in, out, total, less([](auto a, auto b) { return get(a, &Reading::sensor) > get(b, &Reading::sensor); }));
  EXPECT_TRUE(results(out) == expected([](const Reading& a, const Reading& b) { return a.sensor == b.sensor; }));
  copy_if(
      in, [](auto r) { return get(r, &Reading::level) > 1.0F; }, out, total);
  std::erase_if(readings, [](const Reading& r) { return !(r.level > 1); });
  EXPECT_TRUE(results(out) == readings);
}

TEST_P(Compactions, OrdersOfNumbersSpanTiles) {
  if (budget(1, 0) == 0) GTEST_SKIP() << "its kernels take long to compile";
  std::vector<int> values(9000);
  std::iota(values.begin(), values.end(), 1);
  const auto in = to_device(device(), values);
  std::erase_if(values, [](int x) { return x != 1 && 90000 / x == 90000 / (x - 1); });
  Array<int> out(device(), {9000});
  unique(in, out, total, by([](auto x) { return 90000 / x; }));
  EXPECT_EQ(results(out), values);
  unique(in, out, total, less([](auto a, auto b) { return 90000 / a < 90000 / b; }));
  EXPECT_EQ(results(out), values);
}

TEST_P(Compactions, APlanRunsOnShorterArrays) {
  if (budget(1, 0) == 0) GTEST_SKIP() << "its kernels take long to compile";
  constexpr std::int64_t room = 20000;
  std::vector<int> values(room);
  for (int i = 0; i < room; ++i) values[i] = i / 3;
  const auto in = to_device(device(), values);
  Array<int> out(device(), {room});
  const Plan plan = plan_unique(in, out, total);
  Array<std::byte> scratch(device(), {plan.scratch_bytes()});
  for (const std::int64_t length : {room, std::int64_t{4096}, std::int64_t{1}, std::int64_t{0}}) {
    plan.run(in.slice(0, length), out.slice(0, length), total, {.scratch = scratch});
    std::vector<int> expected((length + 2) / 3);
    std::iota(expected.begin(), expected.end(), 0);
    EXPECT_EQ(results(out), expected);
  }
}

TEST_P(Compactions, AnOutputThatIsTooShortIsRefused) {
  const auto in = to_device(device(), std::vector{1, 1, 1});
  Array<int> two(device(), {2});
  Array<int> three(device(), {3});
  Array<int> offsets(device(), {3});
  EXPECT_THROW(unique(in, two, total), InvalidArgument);
  EXPECT_THROW(copy_if(in, two, three, total), InvalidArgument);
  EXPECT_THROW(run_length_encode(in, three, offsets, total), InvalidArgument);
  EXPECT_THROW(unique(three, three, total), InvalidArgument);
  EXPECT_EQ(to_host(total)[0], -1);
}

INSTANTIATE_TEST_SUITE_P(EveryDevice, Compactions, testing::ValuesIn(device_names()), device_label);

TEST(CompactionsOnTheCpu, ThreadsShareLongArraysInRounds) {
  Random random(4);
  for (const std::int64_t length : {270000, 300001, 600000, 1100000}) {
    EXPECT_TRUE(finds_runs(Device(), length, random));
  }
  for (int i = 0; i < 2; ++i) EXPECT_TRUE(copies_flagged(Device(), 400000, random));
}

TEST(CompactionsOnTheCpu, EveryInstructionSet) {
  Random random(9);
  for_each_instruction_set([&] {
    for (int i = 0; i < 60; ++i) {
      ASSERT_TRUE(copies_flagged(Device(), 1500, random));
      ASSERT_TRUE(finds_runs(Device(), 1500, random));
    }
  });
}

TEST(CompactionsOnSimulators, WideIndicesShortGridsAndLittleLocalMemory) {
  Random random(5);
  for (const Device& device : unusual_simulators()) {
    for (int i = 0; i < 4; ++i) {
      EXPECT_TRUE(copies_flagged(device, 9000, random));
      EXPECT_TRUE(finds_runs(device, 9000, random));
    }
  }
}

TEST(CompactionsOnSimulators, LateTilesAreCompactedAgainWhereProgressIsNotPromised) {
  constexpr int length = 60000;
  std::vector<int> keys(length);
  for (int i = 0; i < length; ++i) keys[i] = i / 5000;
  std::uint64_t most_bytes = 0;
  for (const std::uint32_t width : {4, 8, 32}) {
    const Device device = simulator("apple", [&](backends::sim::Options& o) {
      o.facts.subgroup_width = width;
      o.seed = width;
    });
    const auto in = to_device(device, keys);
    Array<int> out(device, {length});
    Array<int> sums(device, {length});
    Array<int> total(device, {1});
    reduce_by_key(in, in, out, sums, total);
    most_bytes = std::max(most_bytes, take_counters(device).global_bytes);
    std::vector<int> expected(length / 5000);
    for (const int key : keys) expected[key] += key;
    EXPECT_EQ(to_host(sums.slice(0, to_host(total)[0])), expected);
  }
  EXPECT_GT(most_bytes, 9U * length) << "no tile was late";
}

TEST(CompactionsOnSimulators, ReadTheInputOnceAndWriteTheOutputOnce) {
  constexpr std::int64_t length = 1 << 17;
  const Device device = simulator("nvidia");
  Random random(6);
  std::vector<std::uint32_t> keys(length);
  for (std::uint32_t& key : keys) key = random() % 2;
  const auto in = to_device(device, keys);
  Array<std::uint32_t> out(device, {length});
  Array<std::uint32_t> second(device, {length + 1});
  Array<int> total(device, {1});
  const auto expect_traffic = [&](int inputs, int outputs, const auto& call) {
    take_counters(device);
    call();
    const backends::sim::Work work = take_counters(device);
    const double least = 4.0 * (inputs * length + outputs * to_host(total)[0]);
    EXPECT_LE(work.launches, 2U);
    EXPECT_LE(work.global_bytes, 1.1 * least);
    return 32.0 * static_cast<double>(work.global_sectors) / least;
  };
  expect_traffic(2, 1, [&] { copy_if(in, in, out, total); });
  expect_traffic(1, 1, [&] {
    copy_if(
        in, [](auto x) { return x != 0U; }, out, total);
  });
  EXPECT_LE(expect_traffic(1, 1, [&] { unique(in, out, total); }), 1.1) << "in whole sectors";
  expect_traffic(1, 2, [&] { run_length_encode(in, out, second, total); });
  expect_traffic(2, 2, [&] { reduce_by_key(in, in, out, second, total); });
}

}  // namespace
}  // namespace lanesort::test
