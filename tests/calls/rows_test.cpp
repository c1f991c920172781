// Values that are rows, and segments whose number is on the device, against std::stable_sort.
#include <algorithm>
#include <array>
#include <numeric>
#include <vector>

#include <lanesort/lanesort.hpp>

#include "support/devices.hpp"
#include "support/sort_case.hpp"

namespace lanesort::test {
namespace {

class Rows : public DeviceTest {
 protected:
  Random random{std::hash<std::string>()(GetParam()) + testing::GTEST_FLAG(random_seed)};

  std::vector<int> random_keys(std::size_t size) {
    std::vector<int> keys(size);
    for (int& key : keys) key = static_cast<int>(below(random, 50));
    return keys;
  }
};

TEST_P(Rows, MoveWholeWithTheirKeys) {
  for (int i = 0; i < budget(30, 1); ++i) {
    const SortCase c{.operation = Operation::sort_by_key,
                     .key = DType::i32,
                     .shape = below(random, 2) == 0 ? Shape{1 + below(random, 3000)} : Shape{2 + below(random, 9), 30},
                     .options = {.axis = one_of(random, {0, -1, all_axes})},
                     .value = element_for(one_of(random, {DType::u8, DType::f32, DType::i64})),
                     .strides = one_of(random, {Strides::row_major, Strides::column_major, Strides::scrambled}),
                     .seed = random(),
                     .way = one_of(random, {Way::direct, Way::plan}),
                     .row = one_of(random, {Shape{1}, Shape{3}, Shape{2, 5}, Shape{0}, Shape{4}})};
    ASSERT_TRUE(sorts_right(device(), c)) << "with rows of " << to_string(c.row);
  }
}

TEST_P(Rows, APlanTakesFewerOfThem) {
  Array<int> keys = to_device(device(), std::vector{3, 1, 2, 0});
  Array<float> points = to_device(device(), std::vector<float>{30, 31, 10, 11, 20, 21, 0, 1});
  const View<float> rows = points.reshape({4, 2});
  plan_sort_by_key(keys, rows).run(keys.slice(0, 3), rows.slice(0, 3));
  EXPECT_EQ(to_host(keys), (std::vector{1, 2, 3, 0}));
  EXPECT_EQ(to_host(points), (std::vector<float>{10, 11, 20, 21, 30, 31, 0, 1}));
  EXPECT_THROW(sort_by_key(keys, points.reshape({2, 4})), InvalidArgument);
}

TEST_P(Rows, ACountLimitsTheSegmentsAndTheOtherBoundsAreNotRead) {
  const std::vector<int> keys = random_keys(3000);
  const std::vector<int> offsets{5, 9, 9, 700, 2900};
  for (const int count : {3, 0, -2, 4, 99}) {
    const int used = std::clamp(count, 0, 4);
    std::vector<int> sorted = keys;
    std::vector<int> sums = keys;
    for (int s = 0; s < used; ++s) {
      std::sort(sorted.begin() + offsets[s], sorted.begin() + offsets[s + 1]);
      std::partial_sum(keys.begin() + offsets[s], keys.begin() + offsets[s + 1], sums.begin() + offsets[s]);
    }
    std::vector<int> spoilt = offsets;
    std::fill(spoilt.begin() + (used == 0 ? 0 : used + 1), spoilt.end(), -7);
    const Array<int> bounds = to_device(device(), spoilt);
    const Array<int> number = to_device(device(), std::vector{count});
    for (const Segments& segments :
         {Segments::from_offsets(bounds), Segments::from_bounds(bounds.slice(0, 4), bounds.slice(1, 5))}) {
      Array<int> data = to_device(device(), keys);
      const std::array arrays{detail::erase(data)};
      run_call({detail::Operation::sort, arrays}, {.segments = segments, .count = number}, Way::plan);
      EXPECT_EQ(to_host(data), sorted) << count;
      inclusive_scan(to_device(device(), keys), data, {.segments = segments, .count = number});
      EXPECT_EQ(to_host(data), sums) << count;
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Devices, Rows, testing::ValuesIn(device_names()), device_label);

}  // namespace
}  // namespace lanesort::test
