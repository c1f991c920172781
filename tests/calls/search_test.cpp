// Seeded searchsorted on every device, against counting the elements that come before each needle.
#include <cstring>
#include <limits>

#include <lanesort/sort.hpp>

#include "core/layout.hpp"
#include "support/devices.hpp"
#include "support/sort_case.hpp"

namespace lanesort::test {
namespace {

/// `c` describes the sorted array. Half of the needles are elements of it.
void check_search(const Device& device, const SortCase& c, const Shape& needle_shape, Side side) {
  Random random(c.seed);
  const Element element = element_for(c.key);
  const std::int64_t length = c.shape[c.shape.size() - 1];
  const std::int64_t size = detail::ArrayRef{.shape = c.shape}.size();
  const Bytes unsorted = make_keys(c.key, size, c.pattern, random);
  Bytes keys;
  for (std::int64_t first = 0; first < size; first += length) {
    std::vector<const std::byte*> row;
    for (std::int64_t i = 0; i < length; ++i) row.push_back(&unsorted[(first + i) * element.bytes]);
    for (const auto i : stable_order(row, c.key, c.options)) keys.insert(keys.end(), row[i], row[i] + element.bytes);
  }
  Bytes wanted = make_keys(c.key, detail::ArrayRef{.shape = needle_shape}.size(), Pattern::extremes, random);
  for (std::size_t at = 0; at < wanted.size() && size > 0; at += 2 * element.bytes) {
    std::memcpy(&wanted[at], &keys[below(random, size) * element.bytes], element.bytes);
  }

  Mirror sorted(device, element, c.shape, c.strides, random, keys);
  Mirror needles(device, element, needle_shape, c.strides, random, wanted);
  Mirror indices(device, element_for(c.index), needle_shape, c.strides, random);
  const ExtentOnDevice extent(device, c.extent, random);
  const std::array arrays{sorted.array(), needles.array(), indices.array()};
  detail::execute({.operation = Operation::searchsorted, .arrays = arrays, .side = side}, extent.added_to(c.options));

  const int axis = c.shape.size() == 1 ? all_axes : -1;
  const auto rows = sorted.slices(-1);
  const auto needle_rows = needles.slices(axis);
  const auto index_rows = indices.slices(axis);
  const std::int64_t used = extent.ranges(length)[0].second;
  for (std::size_t s = 0; s < rows.size(); ++s) {
    for (std::size_t i = 0; i < needle_rows[s].size(); ++i) {
      const std::byte* needle = needle_rows[s][i];
      const std::int64_t before = std::count_if(rows[s].begin(), rows[s].begin() + used, [&](const std::byte* key) {
        return side == Side::left ? comes_before(key, needle, c.key, c.options)
                                  : !comes_before(needle, key, c.key, c.options);
      });
      std::memcpy(index_rows[s][i], &before, facts_of(c.index).bytes);
    }
  }
  EXPECT_TRUE(indices.matches()) << to_string(c.shape) << " " << facts_of(c.key).name << ", seed " << c.seed;
}

class Searches : public DeviceTest {
 protected:
  /// Each device draws its own cases, so together they cover more.
  Random random{std::hash<std::string>()(GetParam()) + testing::GTEST_FLAG(random_seed)};

  static std::vector<std::int32_t> places(const std::vector<float>& sorted, const std::vector<float>& needles,
                                          Side side) {
    Array<std::int32_t> indices(device(), {needles.size()});
    searchsorted(to_device(device(), sorted), to_device(device(), needles), indices, {.side = side});
    return to_host(indices);
  }
};

TEST_P(Searches, AgreeWithTheSortsAboutNan) {
  const float nan = std::numeric_limits<float>::quiet_NaN();
  const std::vector<float> needles{nan, std::numeric_limits<float>::infinity(), 2};
  EXPECT_EQ(places({1, 2, nan, nan}, needles, Side::left), (std::vector{2, 2, 1}));
  EXPECT_EQ(places({1, 2, nan, nan}, needles, Side::right), (std::vector{4, 2, 2}));
}

TEST_P(Searches, AnEmptyArrayGivesZeros) { EXPECT_EQ(places({}, {1, -1}, Side::right), (std::vector{0, 0})); }

TEST_P(Searches, UnsortedDataGivesPlacesInRange) {
  for (const std::int32_t place : places({9, 1, 7, 3, 5}, {0, 2, 4, 6, 8, 10}, Side::left)) {
    EXPECT_TRUE(place >= 0 && place <= 5) << place;
  }
}

TEST_P(Searches, AnyKeysOrderAndLayout) {
  for (int i = 0; i < budget(40, 1); ++i) {
    const std::int64_t length = below(random, one_of(random, {2, 9, 600}));
    const bool by_rows = i % 2 == 0;
    SortCase c = random_sort_case(by_rows ? Shape{2, 3, length} : Shape{length}, random);
    c.strides = one_of(random, {Strides::row_major, Strides::scrambled});
    if (i % 4 == 1) c.extent.count = below(random, length + 5) - 2;
    const Shape needles{2, 3, 1 + below(random, length < 10 ? 400 : 30)};
    check_search(device(), c, needles, one_of(random, {Side::left, Side::right}));
  }
}

INSTANTIATE_TEST_SUITE_P(EveryDevice, Searches, testing::ValuesIn(device_names()), device_label);

}  // namespace
}  // namespace lanesort::test
