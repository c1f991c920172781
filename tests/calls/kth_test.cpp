// kth, and top_k over segments and unsorted, on every device, against std::stable_sort.
#include <fmt/format.h>
#include <gmock/gmock.h>

#include <algorithm>
#include <numeric>
#include <optional>
#include <vector>

#include <lanesort/lanesort.hpp>

#include "cpu/select/sample.hpp"
#include "support/devices.hpp"
#include "support/select_case.hpp"

namespace lanesort::test {
namespace {

class Kth : public DeviceTest {
 protected:
  /// Each device draws its own cases, so together they cover more.
  Random random{std::hash<std::string>()(GetParam() + testing::UnitTest::GetInstance()->current_test_info()->name()) +
                testing::GTEST_FLAG(random_seed)};

  /// The CPU needs no kernels, and has more paths.
  [[nodiscard]] static int cases(int on_simulators) {
    return GetParam() == "cpu" ? 12 * on_simulators : budget(on_simulators, 1);
  }
};

using Ints = std::vector<std::int32_t>;

TEST_P(Kth, GivesWhatTheStableSortPutsThere) {
  const auto keys = to_device(device(), Ints{4, 9, 9, 1, 9, 4});
  Array<std::int32_t> values(device(), {5});
  Array<std::int32_t> indices(device(), {5});
  kth(keys, to_device(device(), Ints{4, 0, -1, 2, 4}), values, indices);
  EXPECT_EQ(to_host(values), (Ints{9, 1, 9, 4, 9}));
  EXPECT_EQ(to_host(indices), (Ints{2, 3, 4, 5, 2}));
}

TEST_P(Kth, ARankOutOfRangeIsAnError) {
  for (const auto& [length, rank] : {std::pair(6, 6), std::pair(6, -7), std::pair(0, 0), std::pair(9000, 9000)}) {
    Array<std::int32_t> values(device(), {2});
    Array<std::int32_t> indices(device(), {2});
    try {
      kth(to_device(device(), Ints(length)), to_device(device(), Ints{-1, rank}), values, indices);
      static_cast<void>(to_host(values));
      ADD_FAILURE() << "rank " << rank << " of " << length << " was accepted";
    } catch (const InvalidArgument& error) {
      const std::string named = GetParam() == "cpu" ? fmt::format("rank {} ", length == 0 ? -1 : rank) : "a rank ";
      EXPECT_NE(std::string(error.what()).find(named), std::string::npos) << error.what();
    }
  }
}

TEST_P(Kth, AnyKeysOrderAndRanks) {
  for (int i = 0; i < cases(10); ++i) {
    const std::int64_t longest = GetParam() == "cpu" && i % 4 == 0 ? 140000 : 33000;
    const std::int64_t length =
        one_of<std::int64_t>(random, {1, 60, 4090, 16000, longest, longest}) + below(random, 1000);
    RowsCase c = random_rows_case(Operation::kth, {length}, one_of(random, {1, 1, 2, 3, 3, 7, 24, 101}), random);
    if (i % 3 == 0) c.in.extent.count = one_of<std::int64_t>(random, {1, 700, length / 2 + 1, length + 1});
    ASSERT_TRUE(rows_are_right(device(), c));
  }
}

TEST_P(Kth, TheMedianOfEveryPattern) {
  for (int pattern = 0; pattern <= static_cast<int>(Pattern::sawtooth); pattern += budget(1, 4)) {
    const SortCase in{.key = DType::f32, .shape = {40000}, .pattern = static_cast<Pattern>(pattern)};
    ASSERT_TRUE(rows_are_right(device(), {.in = in, .columns = 3, .ranks = {19999, 20000, 39999}}));
  }
}

TEST_P(Kth, AnyAxisOfAnyView) {
  for (int i = 0; i < cases(5); ++i) {
    Shape shape{1 + below(random, 3), 1 + below(random, 2), 2};
    const int axis = static_cast<int>(below(random, 3));
    shape[axis] = one_of(random, {1, 30, 600, 4100}) + below(random, 100);
    const bool is_top_k = i % 3 == 2;
    RowsCase c = random_rows_case(is_top_k ? Operation::top_k : Operation::kth, shape,
                                  1 + below(random, is_top_k ? shape[axis] : 3), random);
    c.in.options.axis = axis;
    if (GetParam() == "cpu" && i % 4 == 0) c.in.way = Way::offloaded;
    c.in.strides = one_of(random, {Strides::row_major, Strides::broadcast});
    ASSERT_TRUE(rows_are_right(device(), c));
  }
}

TEST_P(Kth, RanksAndTopKOfSegments) {
  if (budget(1, 0) == 0) GTEST_SKIP() << "its kernels would take too long to compile";
  for (int i = 0; i < cases(6); ++i) {
    const std::int64_t length =
        i == 5 ? 0 : one_of(random, {40, 3000, GetParam() == "cpu" && i % 8 == 0 ? 300000 : 9000});
    RowsCase c = random_rows_case(i % 2 == 0 ? Operation::top_k : Operation::kth, {length},
                                  one_of(random, {1, 3, 3, 50}), random);
    c.sorted = c.operation != Operation::top_k || below(random, 2) == 0;
    c.in.extent = length == 0 ? Extent{.segments = Ranges(3)} : random_segments(length, length, random);
    if (GetParam() == "cpu" && i % 8 > 5) c.in.way = Way::offloaded;
    if (i % 3 == 1 && c.in.extent.segments->size() > 8) c.in.extent.segments->resize(8);
    c.in.strides = one_of(random, {Strides::row_major, Strides::broadcast});
    ASSERT_TRUE(rows_are_right(device(), c));
  }
}

TEST_P(Kth, SegmentsAreCheckedAgainstTheInputWhenNoResultsAreWanted) {
  const Array<int> keys = to_device(device(), std::vector{4, 1, 3, 2});
  const Array<int> no_ranks(device(), {0});
  Array<int> values(device(), {2, 0});
  Array<int> indices(device(), {2, 0});
  const auto select_nothing = [&](const std::vector<int>& offsets) {
    const Array<int> bounds = to_device(device(), offsets);
    top_k(keys, 0, values, indices, {.segments = Segments::from_offsets(bounds)});
    device().queue().wait();
    kth(keys, no_ranks, values, indices, {.segments = Segments::from_offsets(bounds)});
    device().queue().wait();
  };
  EXPECT_NO_THROW(select_nothing({0, 1, 4}));
  EXPECT_THROW(select_nothing({0, 1, 5}), InvalidArgument);
}

TEST(KthShapes, AWrongOutputIsToldOfTheRanks) {
  const std::vector keys{4, 1, 3, 2};
  const std::vector ranks{2};
  std::vector<int> values(4);
  std::vector<int> indices(1);
  EXPECT_THAT(
      [&] { kth(keys, ranks, values, indices); },
      testing::ThrowsMessage<InvalidArgument>(testing::HasSubstr("must have (1,) to go with ranks of shape (1,)")));
}

TEST_P(Kth, UnsortedTopKIsInInputOrder) {
  for (int i = 0; i < cases(10); ++i) {
    const std::int64_t longest = GetParam() == "cpu" && i % 4 == 0 ? 140000 : 33000;
    const std::int64_t length = one_of<std::int64_t>(random, {1, 60, 1000, 16000, longest}) + below(random, 1000);
    const std::int64_t k =
        one_of<std::int64_t>(random, {1, 5, 60, 300, 1500, length / 10 + 1, length * 3 / 4 + 1, length});
    RowsCase c = random_rows_case(Operation::top_k, {length}, std::min(k, length), random);
    if (GetParam() == "cpu" && i % 8 == 1) c.in.way = Way::offloaded;
    if (i % 3 == 0) c.in.extent.count = one_of<std::int64_t>(random, {0, k - 1, k + 1, length / 2});
    ASSERT_TRUE(rows_are_right(device(), c));
  }
}

struct Gauge {
  std::int32_t level;
  std::array<std::int32_t, 6> rest;

  bool operator==(const Gauge&) const = default;
};

TEST_P(Kth, UsersOrders) {
  if (budget(1, 0) == 0) GTEST_SKIP() << "its kernels would take too long to compile";
  std::vector<Gauge> gauges(5000);
  for (int i = 0; Gauge & gauge : gauges) gauge = {static_cast<std::int32_t>(below(random, 300)), {i++}};
  std::vector<Gauge> sorted = gauges;
  std::ranges::stable_sort(sorted, {}, &Gauge::level);
  const auto check = [&](const auto& order) {
    const auto in = to_device(device(), gauges);
    Array<Gauge> values(device(), {2});
    Array<std::int32_t> indices(device(), {2});
    kth(in, to_device(device(), Ints{2500, -1}), values, indices, order);
    EXPECT_EQ(to_host(values), (std::vector{sorted[2500], sorted[4999]}));
    EXPECT_EQ(to_host(indices), (Ints{sorted[2500].rest[0], sorted[4999].rest[0]}));

    std::vector<Gauge> first(sorted.begin(), sorted.begin() + 40);
    std::ranges::sort(first, {}, &Gauge::rest);
    Array<Gauge> kept(device(), {40});
    top_k(in, 40, kept, Array<std::int32_t>(device(), {40}), order, {.descending = false, .sorted = false});
    EXPECT_EQ(to_host(kept), first);

    Array<Gauge> rows(device(), {2, 40});
    const auto offsets = to_device(device(), Ints{0, 0, 5000});
    top_k(in, 40, rows, Array<std::int32_t>(device(), {2, 40}), order,
          {.descending = false, .segments = Segments::from_offsets(offsets), .sorted = false});
    first.insert(first.begin(), 40, Gauge{});
    EXPECT_EQ(to_host(rows), first);
  };
  check(by([](auto gauge) { return get(gauge, &Gauge::level); }));
  check(less([](auto a, auto b) { return get(a, &Gauge::level) < get(b, &Gauge::level); }));
}

INSTANTIATE_TEST_SUITE_P(EveryDevice, Kth, testing::ValuesIn(device_names()), device_label);

// The keys that the first sample takes are all far below the others, or all far above.
TEST(KthOnTheCpu, AMisleadingSampleOnlyCostsAnotherTry) {
  constexpr std::int64_t length = 100000;
  for (const std::int32_t planted : {-length, length}) {
    for (const Operation operation : {Operation::kth, Operation::top_k}) {
      const cpu::Sample sample =
          operation == Operation::kth ? cpu::Sample::for_ranks(length, 1) : cpu::Sample::for_first(length, 1500);
      Ints keys(length);
      for (std::int64_t i = 0; i < length; ++i) keys[i] = static_cast<std::int32_t>(i * 7919 % length);
      for (std::size_t i = 0; i < sample.count(); ++i) keys[sample.position(i, 0)] = planted;
      const auto bytes = std::as_bytes(std::span(keys));
      const SortCase in{.key = DType::i32, .shape = {length}, .keys = {bytes.begin(), bytes.end()}, .way = Way::plan};
      EXPECT_TRUE(rows_are_right(
          {}, operation == Operation::kth ? RowsCase{.in = in, .ranks = {length / 2}} : RowsCase{in, operation, 1500}));
    }
  }
}

TEST(KthOnTheCpu, ALargePartOfEveryPattern) {
  for (int pattern = 0; pattern <= static_cast<int>(Pattern::sawtooth); ++pattern) {
    for (const bool sorted : {false, true}) {
      const SortCase in{.key = pattern % 2 == 0 ? DType::u32 : DType::f64,
                        .shape = {20000},
                        .pattern = static_cast<Pattern>(pattern),
                        .way = Way::plan};
      ASSERT_TRUE(rows_are_right({}, {in, Operation::top_k, 5000, sorted}));
    }
  }
}

TEST(KthOnSimulators, UnfairSchedulesOddWidthsAndWideIndices) {
  Random random(1);
  for (const std::uint32_t width : {1, 4, 128}) {
    const Device device = simulator("amd", [&](backends::sim::Options& o) {
      o.facts.subgroup_width = width;
      o.facts.max_groups[0] = 4;
      if (width == 1) o.facts.architecture = Architecture::cpu;
      if (width == 4) o.facts.max_narrow_index = 100;
      if (width == 128) o.facts.local_bytes = 16384;
      o.seed = width;
    });
    for (const Shape& shape : {Shape{3, 9000}, Shape{2, width == 1 ? 66000 : 33000}}) {
      RowsCase c = random_rows_case(Operation::kth, shape, 3, random);
      c.in.pattern = Pattern::few_distinct;
      ASSERT_TRUE(rows_are_right(device, c)) << width;
    }
  }
}

}  // namespace
}  // namespace lanesort::test
