// Sums of a tall and narrow matrix: along its short rows, and down its columns.
#include "cpu/scan/short_rows.hpp"

#include <gtest/gtest.h>

#include <array>
#include <bit>
#include <cmath>
#include <cstring>
#include <limits>
#include <random>
#include <vector>

#include <lanesort/scan.hpp>

namespace lanesort::cpu_test {
namespace {

/// The last sum of `size` terms, by the definition of the tree.
template <class T>
T last_in_tree(const T* terms, std::size_t size) {
  if (size == 1) return terms[0];
  const std::size_t half = std::bit_floor(size - 1);
  return last_in_tree(terms, half) + last_in_tree(terms + half, size - half);
}

template <class In, class Out>
void expect_sums_by_the_tree(std::size_t rows, std::size_t length, bool exclusive) {
  std::mt19937_64 random(length);
  std::vector<In> in(rows * length);
  for (In& term : in) {
    term = static_cast<In>(random());
    if constexpr (std::is_floating_point_v<In>) {
      constexpr std::array<In, 5> specials = {-0.0, -0.0, INFINITY, -INFINITY, -NAN};
      term = random() % (rows == 2 ? 8 : 1500) == 0 ? specials[random() % specials.size()]
                                                    : std::ldexp(term, -int(random() % 20)) - 1e16F;
    }
  }
  const std::vector<Out> terms(in.begin(), in.end());
  const Out init = 3;
  std::vector<Out> expected(in.size() + 1, 9);
  for (std::size_t i = 0; i < in.size(); ++i) {
    const Out* const row = &terms[i - i % length];
    const std::size_t size = i % length + (exclusive ? 0 : 1);
    const Out sum = size == 0 ? init : exclusive ? init + last_in_tree(row, size) : last_in_tree(row, size);
    expected[i] = std::isnan(sum) ? std::numeric_limits<Out>::quiet_NaN() : sum;
  }

  std::vector<Out> out = terms;
  out.push_back(9);
  const auto expect_from = [&](const auto* from) {
    const auto source = view(from, {rows, length});
    const auto target = view(out.data(), {rows, length});
    if (exclusive) {
      exclusive_scan(source, target, init, {.axis = 1, .threads = 3});
    } else {
      inclusive_scan(source, target, {.axis = 1, .threads = 3});
    }
    EXPECT_EQ(std::memcmp(out.data(), expected.data(), out.size() * sizeof(Out)), 0) << rows << " rows of " << length;
  };
  expect_from(out.data());
  expect_from(in.data());
}

TEST(ShortRows, FollowTheTreeAtEveryLength) {
  for (std::size_t length = 1; length <= cpu::longest_short_row + 1; ++length) {
    const std::size_t batch = cpu::SumKernels::grain / length;
    for (const std::size_t rows : {std::size_t{2}, batch, 2 * batch + 1}) {
      for (const bool exclusive : {false, true}) {
        expect_sums_by_the_tree<float, float>(rows, length, exclusive);
        expect_sums_by_the_tree<float, double>(rows, length, exclusive);
        expect_sums_by_the_tree<std::uint32_t, std::uint64_t>(rows, length, exclusive);
        expect_sums_by_the_tree<std::uint8_t, std::uint8_t>(rows, length, exclusive);
      }
    }
  }
  expect_sums_by_the_tree<float, float>(100001, 4, false);
}

TEST(ShortRows, ANanThatOverflowMakesIsCanonical) {
  constexpr float huge = std::numeric_limits<float>::max();
  std::vector<float> sums = {huge, huge, 0, 0, -huge, 0, -huge, huge, 1, 1, 1, 1, 1, 1, 1, 1};
  inclusive_scan(view(sums.data(), {2, 8}), view(sums.data(), {2, 8}), {.axis = 1});
  EXPECT_EQ(std::bit_cast<std::uint32_t>(sums[6]), 0x7FC00000U);
  EXPECT_EQ(sums[7], INFINITY);
}

TEST(ShortRows, ColumnsFollowTheTreeToo) {
  for (const std::size_t width : {4, 7, 16, 17}) {
    for (const std::size_t rows : {9, 12, 16, 31, 1045}) {
      std::mt19937 random(rows);
      std::vector<float> in(rows * width);
      for (float& term : in) term = static_cast<float>(random()) - 2e9F;
      std::vector<float> inclusive(in.size());
      std::vector<float> exclusive(in.size());
      inclusive_scan(view(in.data(), {rows, width}), view(inclusive.data(), {rows, width}), {.axis = 0});
      exclusive_scan(view(in.data(), {rows, width}), view(exclusive.data(), {rows, width}), 3e8F, {.axis = 0});
      for (std::size_t column = 0; column < width; ++column) {
        std::vector<float> terms;
        for (std::size_t at = column; at < in.size(); at += width) {
          ASSERT_EQ(exclusive[at], terms.empty() ? 3e8F : 3e8F + inclusive[at - width]);
          terms.push_back(in[at]);
          ASSERT_EQ(inclusive[at], last_in_tree(terms.data(), terms.size())) << rows << " by " << width;
        }
      }
    }
  }
}

}  // namespace
}  // namespace lanesort::cpu_test
