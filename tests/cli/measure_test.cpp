// The shared harness: its inputs fit their names, its reference orders keys by value, and it catches wrong results.
#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <numeric>
#include <set>
#include <vector>

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "api/devices.hpp"
#include "bench/results.hpp"
#include "bench/suite.hpp"
#include "measure/reference.hpp"
#include "measure/statistics.hpp"
#include "measure/trial.hpp"
#include "support/idle_backend.hpp"

namespace lanesort::cli {
namespace {

using detail::Call;
using detail::Operation;
using testing::HasSubstr;
using testing::ThrowsMessage;

constexpr int length = 4000;

std::vector<float> floats_in(const detail::Allocation& array) { return to_host(View<float>(array.array)); }

std::vector<float> keys_of(Distribution distribution, std::uint64_t seed = 1, int count = length) {
  return floats_in(Specimen({.shape = {count}, .distribution = distribution, .seed = seed}).before[0]);
}

std::size_t distinct(const std::vector<float>& keys) { return std::set(keys.begin(), keys.end()).size(); }

TEST(Inputs, FollowTheSeed) {
  for (const auto& [name, distribution] : distribution_names) {
    EXPECT_EQ(keys_of(distribution), keys_of(distribution)) << name;
    EXPECT_NE(keys_of(distribution), keys_of(distribution, 2)) << name;
  }
}

TEST(Inputs, HaveTheirDistributionsValues) {
  const auto mean_square = [](const std::vector<float>& keys) {
    return std::inner_product(keys.begin(), keys.end(), keys.begin(), 0.0) / length;
  };
  EXPECT_NEAR(mean_square(keys_of(Distribution::uniform)), 1.0 / 3, 0.03);
  EXPECT_NEAR(mean_square(keys_of(Distribution::normal)), 1, 0.1);
  EXPECT_EQ(distinct(keys_of(Distribution::few_distinct)), 16U);
  EXPECT_EQ(distinct(keys_of(Distribution::all_equal)), 1U);

  const std::vector<float> zipf = keys_of(Distribution::zipf);
  std::ptrdiff_t commonest = 0;
  for (int i = 0; i < 50; ++i) commonest = std::max(commonest, std::count(zipf.begin(), zipf.end(), zipf[i]));
  EXPECT_GT(commonest, length / 8);
  EXPECT_GT(distinct(zipf), length / 8U);
}

TEST(Inputs, HaveTheirDistributionsOrder) {
  std::vector<float> sorted = keys_of(Distribution::uniform);
  std::sort(sorted.begin(), sorted.end());
  EXPECT_EQ(keys_of(Distribution::sorted), sorted);
  EXPECT_EQ(keys_of(Distribution::reversed), std::vector(sorted.rbegin(), sorted.rend()));

  const std::vector<float> nearly = keys_of(Distribution::nearly_sorted);
  int strays = 0;
  for (int i = 0; i < length; ++i) strays += nearly[i] != sorted[i] ? 1 : 0;
  EXPECT_NEAR(strays, 0.01 * length, 4);

  const std::vector<float> pipe = keys_of(Distribution::organ_pipe);
  EXPECT_TRUE(std::is_sorted(pipe.begin(), pipe.begin() + length / 2));
  EXPECT_TRUE(std::is_sorted(pipe.rbegin(), pipe.rbegin() + length / 2));
  EXPECT_EQ(distinct(pipe), distinct(sorted));
}

TEST(Inputs, HaveTheirAdversarialPatterns) {
  using Ranks = std::vector<std::ptrdiff_t>;
  const auto ranks_of = [](Distribution distribution, int count) {
    const std::vector<float> sorted = keys_of(Distribution::sorted, 1, count);
    Ranks ranks;
    for (const float key : keys_of(distribution, 1, count))
      ranks.push_back(std::ranges::find(sorted, key) - sorted.begin());
    return ranks;
  };
  EXPECT_EQ(ranks_of(Distribution::median_killer, 13), (Ranks{0, 6, 2, 8, 4, 10, 1, 3, 5, 7, 9, 11, 12}));
  EXPECT_EQ(ranks_of(Distribution::organ_pipe, 5), (Ranks{0, 2, 4, 3, 1}));
  EXPECT_EQ(ranks_of(Distribution::sawtooth, 9), (Ranks{0, 3, 6, 0, 3, 6, 0, 3, 6}));
}

/// Against C++'s own `<`, with the NaNs that it leaves unordered placed by hand.
template <class T>
void expect_ordered_by_value() {
  std::vector<T> keys(100);
  generate(detail::erase(keys), Distribution::extremes, 1);
  const auto before = [](const T& a, const T& b, const SortOptions& options) {
    return comes_before(reinterpret_cast<const std::byte*>(&a), reinterpret_cast<const std::byte*>(&b),
                        detail::dtype_of<T>(), options);
  };
  for (const T a : keys) {
    for (const T b : keys) {
      const bool only_b_is_nan = !std::isnan(a) && std::isnan(b);
      const bool zeros_in_order = a == 0 && b == 0 && std::signbit(a) && !std::signbit(b);
      ASSERT_EQ(before(a, b, {}), a < b || only_b_is_nan) << a << " " << b;
      ASSERT_EQ(before(a, b, {.descending = true}), b < a || only_b_is_nan) << a << " " << b;
      ASSERT_EQ(before(b, a, {.descending = true, .nans = Nans::largest}), a < b || only_b_is_nan) << a << " " << b;
      ASSERT_EQ(before(a, b, {.signed_zeros = true}), a < b || only_b_is_nan || zeros_in_order) << a << " " << b;
      if (only_b_is_nan) {
        ASSERT_EQ(before(b, a, {.nans = Nans::by_sign}), std::signbit(b)) << a << " " << b;
      }
    }
  }
}

TEST(Reference, OrdersKeysByValue) {
  expect_ordered_by_value<float>();
  expect_ordered_by_value<double>();
  expect_ordered_by_value<std::int16_t>();
  expect_ordered_by_value<std::int64_t>();
  expect_ordered_by_value<std::uint64_t>();
}

TEST(Reference, SortsALongRangeAsStableSortDoes) {
  const std::vector<float> keys = keys_of(Distribution::zipf, 1, 1 << 20);
  std::vector<std::int64_t> positions(keys.size());
  std::iota(positions.begin(), positions.end(), 0);
  std::vector<std::int64_t> expected = positions;
  std::stable_sort(expected.data(), expected.data() + expected.size(),
                   [k = keys.data()](auto a, auto b) { return k[a] > k[b]; });
  const auto bytes = std::as_bytes(std::span(keys));
  sort_positions(positions, Bytes(bytes.begin(), bytes.end()), DType::f32, {.descending = true});
  EXPECT_EQ(positions, expected);
}

TEST(Reference, IsStableWhenThreadsShareTheSort) {
  const Specimen specimen({Operation::argsort, DType::u8, {(1 << 19) + 3}});
  const auto keys = to_host(View<std::uint8_t>(specimen.before[0].array));
  std::array<std::vector<std::int64_t>, 256> positions;
  for (std::int64_t i = 0; i < std::ssize(keys); ++i) positions[keys[i]].push_back(i);
  std::vector<std::int64_t> expected;
  for (const auto& some : positions) expected.insert(expected.end(), some.begin(), some.end());
  EXPECT_TRUE(to_host(View<std::int64_t>(specimen.after[1].array)) == expected);
}

TEST(Trials, GiveEveryRepeatTheUnsortedInput) {
  const Specimen specimen({.shape = {100}});
  for (const Device& device : {Device(), Device::open("sim")}) {
    Trial trial(device, specimen);
    for (int repeat = 0; repeat < 2; ++repeat) {
      trial.time([&](const Call& call, const SortOptions& options) {
        EXPECT_EQ(to_host(View<float>(call.arrays[0])), floats_in(specimen.before[0]));
        detail::execute(call, options);
      });
    }
  }
}

TEST(Trials, CatchACallThatDoesNothingAfterOneThatWorked) {
  for (const Device& device : {Device(), Device::open("sim")}) {
    for (const auto& [name, operation] : call_names) {
      const Specimen specimen({.operation = operation, .shape = {50}});
      Trial trial(device, specimen);
      trial.time();
      EXPECT_THROW(trial.time([](const Call&, const SortOptions&) {}), WrongResult) << name;
    }
  }
}

TEST(Trials, CatchTwoTiesSwappedAtTheEndOfTheLastCall) {
  const Workload workload{Operation::sort_by_key, DType::u8, {100}, Distribution::all_equal};
  const std::array specimens{Specimen(workload), Specimen(workload)};
  Trial trial(Device(), specimens);
  const Trial::Work unstable = [calls = 0](const Call& call, const SortOptions& options) mutable {
    detail::execute(call, options);
    auto* const values = static_cast<std::uint32_t*>(call.arrays[1].memory);
    if (++calls == 2) std::swap(values[98], values[99]);
  };
  EXPECT_THAT([&] { trial.time(unstable); }, ThrowsMessage<WrongResult>(HasSubstr("element 98 of the call's array 2")));
}

TEST(Bench, FailsForAWrongResultAndStillRunsTheRest) {
  BenchRequest request;
  request.repeats = 1;
  request.output = "measure_test_results.json";
  const Workload workload{.operation = Operation::argsort, .shape = {50}};
  const std::vector<BenchCase> cases{{workload, detail::adopt(std::make_unique<test::IdleBackend>()), "auto"},
                                     {workload, Device(), "auto"}};
  EXPECT_THAT([&] { run_cases(request, cases); }, ThrowsMessage<Error>(HasSubstr("1 of 2 cases failed")));

  const Results results = read_results(*request.output);
  std::filesystem::remove(*request.output);
  ASSERT_EQ(results.cases.size(), 2U);
  EXPECT_EQ(results.cases[0].verdict, "FAILED");
  EXPECT_THAT(results.cases[0].note, HasSubstr("wrong result"));
  EXPECT_EQ(results.cases[0].samples.size(), 0U);
  EXPECT_EQ(results.cases[1].samples.size(), 1U);
}

TEST(Noise, AnOutlierMovesNeitherTheMedianNorTheSpread) {
  const Statistics statistics = statistics_of(std::array{11.0, 1000.0, 9.0, 10.0, 8.0});
  EXPECT_DOUBLE_EQ(statistics.median, 10);
  EXPECT_DOUBLE_EQ(statistics.spread, 0.1);
  EXPECT_DOUBLE_EQ(statistics_of(std::array{1.0, 2.0}).median, 1.5);
}

}  // namespace
}  // namespace lanesort::cli
