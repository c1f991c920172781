// Faults that other sorting libraries have shipped, each with its right answer written out.
#include <cmath>
#include <limits>
#include <numeric>
#include <thread>

#include <lanesort/lanesort.hpp>

#include "api/devices.hpp"
#include "support/devices.hpp"
#include "support/sort_case.hpp"

namespace lanesort::test {
namespace {

using Ints = std::vector<std::int32_t>;
using Floats = std::vector<float>;
constexpr float inf = std::numeric_limits<float>::infinity();
constexpr float nan = std::numeric_limits<float>::quiet_NaN();

class SortFaults : public DeviceTest {
 protected:
  template <class Keys>
  static Ints order_of(const Keys& keys, const SortOptions& options = {}) {
    const auto on_device = to_device(device(), keys);
    Array<std::int32_t> indices(device(), on_device.shape());
    argsort(on_device, indices, options);
    return to_host(indices);
  }

  template <class T>
  static std::vector<T> sorted(const std::vector<T>& keys, const SortOptions& options = {}) {
    auto on_device = to_device(device(), keys);
    sort(on_device, options);
    return to_host(on_device);
  }

  static std::vector<std::uint32_t> bits_of(const Floats& values) {
    std::vector<std::uint32_t> bits;
    for (const float value : values) bits.push_back(std::bit_cast<std::uint32_t>(value));
    return bits;
  }
};

TEST_P(SortFaults, ANegativeNanGoesLastAndKeepsItsBits) {
  Floats keys(129);
  std::iota(keys.begin(), keys.end(), 0.F);
  keys[0] = std::bit_cast<float>(0xffc00123U);
  Ints expected(129);
  std::iota(expected.begin(), expected.end(), 1);
  expected.back() = 0;
  EXPECT_EQ(order_of(keys), expected);
  EXPECT_EQ(bits_of(sorted(keys)).back(), 0xffc00123U);
}

TEST_P(SortFaults, NanIsNotInfinity) {
  for (const bool descending : {false, true}) {
    const Floats host{nan, inf, 1, nan, inf};
    const Ints expected = descending ? Ints{1, 4, 2, 0, 3} : Ints{2, 1, 4, 0, 3};
    EXPECT_EQ(order_of(host, {.descending = descending}), expected);
    auto keys = to_device(device(), host);
    auto values = to_device(device(), Ints{0, 1, 2, 3, 4});
    sort_by_key(keys, values, {.descending = descending});
    EXPECT_EQ(to_host(values), expected);
  }
}

TEST_P(SortFaults, OtherLibrariesOrdersOfNan) {
  if (budget(0, 1) == 1) GTEST_SKIP() << "the seeded sorts cover these where kernels are slow to compile";
  const Floats keys{nan, 1, -nan, -inf};
  EXPECT_EQ(order_of(keys, {.nans = Nans::largest}), (Ints{3, 1, 0, 2}));
  EXPECT_EQ(order_of(keys, {.descending = true, .nans = Nans::largest}), (Ints{0, 2, 1, 3}));
  EXPECT_EQ(order_of(keys, {.nans = Nans::by_sign}), (Ints{2, 3, 1, 0}));
  EXPECT_EQ(order_of(keys, {.descending = true, .nans = Nans::by_sign}), (Ints{0, 1, 3, 2}));
}

TEST_P(SortFaults, NanInHalfFloats) {
  const std::vector halves{f16(3), f16(nan), f16(-1), f16(2)};
  const std::vector brains{bf16(3), bf16(nan), bf16(-1), bf16(2)};
  EXPECT_EQ(order_of(halves), (Ints{2, 3, 0, 1}));
  EXPECT_EQ(order_of(brains), (Ints{2, 3, 0, 1}));
  EXPECT_EQ(order_of(halves, {.descending = true}), (Ints{0, 3, 2, 1}));
  EXPECT_EQ(order_of(brains, {.descending = true}), (Ints{0, 3, 2, 1}));
}

TEST_P(SortFaults, TheTwoZerosTie) {
  const Floats keys{0.F, -0.F, 0.F, -0.F};
  EXPECT_EQ(order_of(keys), (Ints{0, 1, 2, 3}));
  EXPECT_EQ(order_of(keys, {.descending = true}), (Ints{0, 1, 2, 3}));
  EXPECT_EQ(bits_of(sorted(keys)), bits_of(keys));
  EXPECT_EQ(bits_of(sorted(keys, {.descending = true})), bits_of(keys));
  EXPECT_EQ(order_of(keys, {.signed_zeros = true}), (Ints{1, 3, 0, 2}));
}

TEST_P(SortFaults, ExtremeKeysDoNotTieWithPadding) {
  const std::vector<double> highest(5, inf);
  const std::vector<double> lowest(5, -inf);
  EXPECT_EQ(sorted(highest), highest);
  EXPECT_EQ(sorted(lowest, {.descending = true}), lowest);
  constexpr std::int32_t most = std::numeric_limits<std::int32_t>::max();
  EXPECT_EQ(order_of(Floats{inf, 1, inf}), (Ints{1, 0, 2}));
  EXPECT_EQ(order_of(Ints{most, 1, most}), (Ints{1, 0, 2}));
  EXPECT_EQ(order_of(Floats{-inf, 1, -inf}, {.descending = true}), (Ints{1, 0, 2}));
  EXPECT_EQ(order_of(Ints{-most - 1, 1, -most - 1}, {.descending = true}), (Ints{1, 0, 2}));
  EXPECT_EQ(sorted(Ints{-most - 1, 7, 0}, {.descending = true}), (Ints{7, 0, -most - 1}));
}

TEST_P(SortFaults, DescendingKeepsTiesInInputOrder) {
  auto keys = to_device(device(), Ints{1, 2, 1, 2});
  auto values = to_device(device(), Ints{10, 20, 30, 40});
  sort_by_key(keys, values, {.descending = true});
  EXPECT_EQ(to_host(keys), (Ints{2, 2, 1, 1}));
  EXPECT_EQ(to_host(values), (Ints{20, 40, 10, 30}));
}

TEST_P(SortFaults, SignedBytesAndBoolsOfAnyByte) {
  EXPECT_EQ(sorted(std::vector<std::int8_t>{5, -1, 127, -128, 0}), (std::vector<std::int8_t>{-128, -1, 0, 5, 127}));
  const std::array<std::uint8_t, 5> bytes{2, 0, 1, 0, 255};
  EXPECT_EQ(order_of(view(reinterpret_cast<const bool*>(bytes.data()), {5})), (Ints{1, 3, 0, 2, 4}));
}

TEST_P(SortFaults, MoreRowsThanAGridHasGroups) {
  Ints rows(2 * 65537);
  for (std::size_t i = 0; i < rows.size(); i += 2) rows[i] = 1;
  EXPECT_EQ(order_of(view(rows.data(), {65537, 2})), rows);
}

TEST_P(SortFaults, EmptyAxesAndNoAxes) {
  for (const Shape& shape : {Shape{0}, Shape{2, 0}, Shape{0, 3}}) {
    for (int axis = 0; axis < static_cast<int>(shape.size()); ++axis) {
      for (const Operation operation : {Operation::sort, Operation::sort_copy, Operation::argsort}) {
        EXPECT_TRUE(sorts_right(device(), {.operation = operation, .shape = shape, .options = {.axis = axis}}));
      }
    }
  }

  auto seven = to_device(device(), Ints{7});
  Array<std::int32_t> value(device(), {1});
  Array<std::int32_t> index(device(), {1});
  const auto refusal = [](const std::function<void()>& call) -> std::string {
    try {
      call();
    } catch (const InvalidArgument& error) {
      return error.what();
    }
    return "none";
  };
  const std::string on_cpu = refusal([] { sort(Array<std::int32_t>(Device(), Shape{})); });
  EXPECT_NE(on_cpu.find("axis"), std::string::npos) << on_cpu;
  EXPECT_EQ(refusal([&] { sort(seven.reshape(Shape{})); }), on_cpu);
  EXPECT_EQ(refusal([&] { top_k(seven.reshape(Shape{}), 1, value, index); }), on_cpu);
}

TEST_P(SortFaults, MoreElementsThanTheDeviceHoldsAreRefused) {
  const Backend* const backend = detail::backend_of(device());
  if (backend == nullptr) GTEST_SKIP() << "the tests of large arrays sum these on the CPU";
  for (const std::uint64_t length : {(1ULL << 31) + 1, (1ULL << 32) + 1}) {
    if (8 * length <= backend->facts().max_buffer_bytes) continue;
    EXPECT_THROW(Array<std::int64_t>(device(), {length}), OutOfMemory);
  }
}

TEST_P(SortFaults, ReversedTransposedAndBroadcastViews) {
  auto rows = to_device(device(), Ints{2, 1, 4, 3, 6, 5});
  const auto reversed = rows.reshape({3, 2}).slice(0, 2, -1, -1);
  Array<std::int32_t> row_major(device(), {3, 2});
  sort_copy(reversed, row_major);
  EXPECT_EQ(to_host(row_major), (Ints{5, 6, 3, 4, 1, 2}));
  sort(reversed);
  EXPECT_EQ(to_host(reversed), (Ints{5, 6, 3, 4, 1, 2}));

  auto cube = to_device(device(), Ints{7, 6, 5, 4, 3, 2, 1, 0});
  const auto swapped = cube.reshape({2, 2, 2}).transpose({1, 0, 2});
  row_major = Array<std::int32_t>(device(), {2, 2, 2});
  sort_copy(swapped, row_major);
  EXPECT_EQ(to_host(row_major), (Ints{6, 7, 2, 3, 4, 5, 0, 1}));
  sort(swapped);
  EXPECT_EQ(to_host(swapped), (Ints{6, 7, 2, 3, 4, 5, 0, 1}));

  const auto row = to_device(device(), Ints{3, 1, 2});
  const View<const std::int32_t> twice(
      detail::make_array(device(), row.erased().memory, 0, element_for(DType::i32), false, {2, 3}, {0, 1}));
  Array<std::int32_t> indices(device(), {2, 3});
  argsort(twice, indices);
  EXPECT_EQ(to_host(indices), (Ints{1, 2, 0, 1, 2, 0}));
  argsort(twice, indices, {.axis = 0});
  EXPECT_EQ(to_host(indices), (Ints{0, 0, 0, 1, 1, 1}));
}

TEST_P(SortFaults, ItemsBetweenSegmentsAreKept) {
  const auto begins = to_device(device(), Ints{1, 4});
  const auto ends = to_device(device(), Ints{3, 6});
  const SortOptions options{.segments = Segments::from_bounds(begins, ends)};
  const Ints keys{9, 3, 1, 8, 5, 4, 7};
  Array<std::int32_t> out(device(), {7});
  sort_copy(to_device(device(), keys), out, options);
  EXPECT_EQ(to_host(out), (Ints{9, 1, 3, 8, 4, 5, 7}));
  EXPECT_EQ(sorted(keys, options), (Ints{9, 1, 3, 8, 4, 5, 7}));
}

TEST_P(SortFaults, LexsortUsesTheSecondaryKey) {
  const auto primary = to_device(device(), Ints{1, 0, 1, 0});
  const auto secondary = to_device(device(), Floats{5, 9, 2, 3});
  Array<std::int32_t> indices(device(), {4});
  lexsort({{secondary}, {primary}}, indices);
  EXPECT_EQ(to_host(indices), (Ints{3, 1, 2, 0}));
  lexsort({{secondary, true}, {primary}}, indices);
  EXPECT_EQ(to_host(indices), (Ints{1, 3, 0, 2}));
}

// The runs on other drivers repeat this at each of their widths.
TEST_P(SortFaults, SubgroupsOfAnyWidth) {
  std::vector<Device> widths{device()};
  for (std::uint32_t width = 1; width <= 128 && GetParam() == "sim:amd"; width *= 2) {
    widths.push_back(simulator("amd", [&](backends::sim::Options& o) { o.facts.subgroup_width = width; }));
  }
  for (const Device& each : widths)
    EXPECT_TRUE(sorts_right(each, {Operation::sort, DType::u32, {5000}, Pattern::falling}));
}

TEST_P(SortFaults, AnInvalidComparatorKeepsEveryItem) {
  const auto at_most = [](auto a, auto b, auto ignored_bits) { return a >> ignored_bits <= b >> ignored_bits; };
  const auto items_after = [&](const Ints& host, int ignored_bits) {
    auto keys = to_device(device(), host);
    sort(keys, less(at_most, ignored_bits));
    Ints items = to_host(keys);
    sort(items);
    return items;
  };
  EXPECT_EQ(items_after({2, 1, 2, 1, 2}, 0), (Ints{1, 1, 2, 2, 2}));
  // All are equal to the comparator, and the bits that it ignores tell them apart. One simulator is enough at length.
  Ints equal(GetParam().starts_with("sim") && GetParam() != "sim:amd" ? 5000 : 100000);
  std::iota(equal.begin(), equal.end(), 0);
  EXPECT_TRUE(items_after(equal, 17) == equal);
}

TEST_P(SortFaults, HostThreadsShareNoScratch) {
  std::vector<std::thread> threads;
  for (std::uint64_t seed = 0; seed < 8; ++seed) {
    threads.emplace_back([seed] {
      for (std::int64_t turn = 0; turn < 3; ++turn) {
        EXPECT_TRUE(sorts_right(device(), {.key = DType::i32, .shape = {5000 + 1000 * turn}, .seed = seed}));
      }
    });
  }
  for (std::thread& thread : threads) thread.join();
}

INSTANTIATE_TEST_SUITE_P(EveryDevice, SortFaults, testing::ValuesIn(device_names()), device_label);

}  // namespace
}  // namespace lanesort::test
