// Values that are rows, and segments whose number is on the device, against std::stable_sort.
#include <algorithm>
#include <array>
#include <cstring>
#include <numeric>
#include <vector>

#include <lanesort/lanesort.hpp>

#include "support/devices.hpp"
#include "support/mirror.hpp"
#include "support/run_call.hpp"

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

/// Sorts the host copies of one slice of keys. `rows` has the elements of all rows, and key `i` owns row `owners[i]`.
void sort_rows_on_host(const std::vector<std::byte*>& keys, const std::vector<std::size_t>& owners,
                       const std::vector<std::byte*>& rows, std::size_t row_size, std::size_t bytes) {
  std::vector<std::pair<int, Bytes>> pairs(keys.size());
  for (std::size_t i = 0; i < keys.size(); ++i) {
    std::memcpy(&pairs[i].first, keys[i], sizeof(int));
    for (std::size_t j = 0; j < row_size; ++j) {
      const std::byte* const element = rows[owners[i] * row_size + j];
      pairs[i].second.insert(pairs[i].second.end(), element, element + bytes);
    }
  }
  std::ranges::stable_sort(pairs, {}, &std::pair<int, Bytes>::first);
  for (std::size_t i = 0; i < keys.size(); ++i) {
    std::memcpy(keys[i], &pairs[i].first, sizeof(int));
    for (std::size_t j = 0; j < row_size; ++j)
      std::memcpy(rows[owners[i] * row_size + j], &pairs[i].second[j * bytes], bytes);
  }
}

TEST_P(Rows, MoveWholeWithTheirKeys) {
  for (int i = 0; i < budget(30, 1); ++i) {
    const Shape shape = below(random, 2) == 0 ? Shape{1 + below(random, 3000)} : Shape{2 + below(random, 9), 30};
    const Shape row = one_of(random, {Shape{1}, Shape{3}, Shape{2, 5}, Shape{0}, Shape{4}});
    const int axis = one_of(random, {0, -1, all_axes});
    const Element element = element_for(one_of(random, {DType::u8, DType::f32, DType::i64}));
    const Strides strides = one_of(random, {Strides::row_major, Strides::column_major, Strides::scrambled});
    Shape with_rows = shape;
    for (const std::int64_t extent : row) with_rows.push_back(extent);
    SCOPED_TRACE(testing::Message() << "case " << i);

    Mirror keys(device(), element_for(DType::i32), shape, Strides::row_major, random);
    Mirror values(device(), element, with_rows, strides, random);
    const std::array arrays{keys.array(), values.array()};
    run_call({detail::Operation::sort_by_key, arrays}, {.axis = axis}, one_of(random, {Way::direct, Way::plan}));

    const std::vector<std::byte*> flat = keys.slices(all_axes)[0];
    const std::size_t row_size = values.array().size() / flat.size();
    for (const std::vector<std::byte*>& slice : keys.slices(axis)) {
      std::vector<std::size_t> owners;
      for (const std::byte* key : slice) owners.push_back((key - flat[0]) / sizeof(int));
      sort_rows_on_host(slice, owners, row_size == 0 ? flat : values.slices(all_axes)[0], row_size, element.bytes);
    }
    ASSERT_TRUE(keys.matches());
    ASSERT_TRUE(values.matches());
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
