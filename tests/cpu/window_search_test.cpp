// `searchsorted` on either side of each limit of its windows and its table, against the standard library.
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <random>
#include <vector>

#include <lanesort/sort.hpp>

namespace lanesort::cpu_test {
namespace {

enum class Needles : std::uint8_t { scattered, sorted, clustered, equal };

struct SearchShape {
  std::size_t rows;
  std::size_t length;
  std::size_t needles;
  std::size_t step = 1;  // The stride of all three arrays.
};

/// Keys repeat. Floats have both zeros and NaNs, and needles also lie outside the keys' range.
template <class T, class Index>
void expect_standard_answers(SearchShape shape, Needles kind, Side side, bool descending) {
  const auto [rows, length, count, step] = shape;
  std::mt19937 random(length + count);
  const auto draw = [&](std::size_t range) {
    const int number = static_cast<int>(random() % range) - static_cast<int>(range / 2);
    if constexpr (std::is_floating_point_v<T>) {
      if (random() % 20 == 0) return static_cast<T>(number % 2 == 0 ? -0.0 : std::copysign(NAN, number));
    }
    return static_cast<T>(number);
  };
  const auto before = [&](T a, T b) { return a == a && (b != b || (descending ? b < a : a < b)); };  // NOLINT

  std::vector<T> keys(rows * length * step + 1);
  std::vector<T> needles(rows * count * step);
  std::vector<Index> found(needles.size(), 7);
  std::vector<Index> expected = found;
  for (std::size_t row = 0; row < rows; ++row) {
    std::vector<T> sorted(length);
    std::vector<T> sought(count, draw(length + 9));
    std::ranges::generate(sorted, [&] { return draw(shape.length); });
    if (kind != Needles::equal)
      std::ranges::generate(sought, [&] { return draw(kind == Needles::clustered ? 30 : shape.length + 9); });
    std::ranges::sort(sorted, before);
    if (kind == Needles::sorted) std::ranges::sort(sought, before);
    for (std::size_t i = 0; i < length; ++i) keys[(row * length + i) * step] = sorted[i];
    for (std::size_t i = 0; i < count; ++i) {
      needles[(row * count + i) * step] = sought[i];
      const auto place = side == Side::left ? std::ranges::lower_bound(sorted, sought[i], before)
                                            : std::ranges::upper_bound(sorted, sought[i], before);
      expected[(row * count + i) * step] = static_cast<Index>(place - sorted.begin());
    }
  }
  const auto matrix = [&](auto& array, std::size_t size) {
    return view(array.data(), {shape.rows, size}, {size * shape.step, shape.step});
  };
  searchsorted(matrix(keys, length), matrix(needles, count), matrix(found, count),
               {.side = side, .descending = descending});
  EXPECT_TRUE(found == expected) << rows << " rows of " << length << ", " << count << " needles of kind " << int(kind)
                                 << ", keys of " << sizeof(T) << " bytes";
}

TEST(WindowSearch, GivesTheStandardAnswers) {
  const std::vector<SearchShape> shapes = {
      {1, 0, 1},      {1, 0, 300},      {1, 1, 64},        {1, 999, 1},    {1, 999, 2},     {2, 999, 1},
      {1, 999, 3},    {3, 500, 63},     {3, 500, 64},      {40, 1025, 65}, {1, 256, 5001},  {1, 1024, 777},
      {1, 2048, 777}, {1, 2049, 777},   {1, 4096, 777},    {1, 4097, 777}, {1, 9000, 4100}, {2, 30000, 1300},
      {1, 300, 1, 2}, {3, 700, 999, 2}, {1, 20000, 900, 3}};
  std::size_t round = 0;
  for (const SearchShape& shape : shapes) {
    for (const Needles kind : {Needles::scattered, Needles::sorted, Needles::clustered, Needles::equal}) {
      const Side side = ++round % 3 == 0 ? Side::right : Side::left;
      const bool descending = round % 5 < 2;
      expect_standard_answers<float, std::int64_t>(shape, kind, side, descending);
      expect_standard_answers<std::int64_t, std::uint32_t>(shape, kind, side, !descending);
      if (shape.length > 2000) continue;
      expect_standard_answers<std::int8_t, std::int64_t>(shape, kind, side, descending);
      expect_standard_answers<i128, std::int64_t>(shape, kind, side, descending);
    }
  }
}

TEST(WindowSearch, UnsortedKeysGiveSomeIndexInRange) {
  std::mt19937 random(1);
  for (const std::size_t length : {100, 50000}) {
    std::vector<std::uint32_t> keys(length);
    std::vector<std::uint32_t> needles(3000);
    std::vector<std::uint64_t> found(needles.size(), ~std::uint64_t{0});
    std::ranges::generate(keys, std::ref(random));
    std::ranges::generate(needles, std::ref(random));
    std::ranges::sort(needles);
    searchsorted(keys, needles, found);
    EXPECT_LE(std::ranges::max(found), length);
  }
}

}  // namespace
}  // namespace lanesort::cpu_test
