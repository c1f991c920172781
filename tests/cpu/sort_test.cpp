#include <gtest/gtest.h>
#include <hwy/targets.h>

#include <algorithm>
#include <array>

#include <numeric>
#include <random>
#include <vector>

#include "cpu/cpu.hpp"
#include "cpu/harness.hpp"
#include "cpu/racing_writer.hpp"
#include "cpu/simd/kernels.hpp"
#include "cpu/sort/leaf_sort.hpp"
#include "ops/sort.hpp"

namespace lanesort::cpu_test {
namespace {

constexpr std::array every_type = {DType::boolean, DType::i8,  DType::u8,   DType::i16, DType::u16,
                                   DType::i32,     DType::u32, DType::i64,  DType::u64, DType::i128,
                                   DType::u128,    DType::f16, DType::bf16, DType::f32, DType::f64};
constexpr std::array every_sort = {Operation::sort, Operation::sort_copy, Operation::argsort, Operation::sort_by_key};
constexpr std::array every_layout = {Layout::rows, Layout::padded_rows, Layout::columns, Layout::backwards};

/// Draws, from a fixed seed, whatever a test does not set itself.
class CpuSort : public testing::Test {
 protected:
  std::size_t below(std::size_t limit) { return random_() % limit; }

  template <class T, std::size_t N>
  T one_of(const std::array<T, N>& choices) {
    return choices[below(N)];
  }

  Case draw(Operation operation, DType type, std::size_t size) {
    Case test = {.operation = operation, .type = type, .size = size, .pattern = Pattern(below(pattern_count))};
    test.order = {.descending = below(2) == 0, .nans = Nans(below(3)), .signed_zeros = below(3) == 0};
    test.value_bytes =
        operation == Operation::sort_by_key ? one_of(std::array{1, 2, 3, 4, 8, 12, 16, 41}) : 4 << below(2);
    test.threads = one_of(std::array{1, 2, 3, 7});
    return test;
  }

  Case draw(std::size_t size) {
    const Operation operation = one_of(every_sort);
    return draw(operation, one_of(every_type), size);
  }

 private:
  std::mt19937_64 random_{1};
};

TEST_F(CpuSort, EveryLengthThatANetworkTakes) {
  for (std::size_t size = 1; size <= 530; ++size) {
    for (const DType type : {DType::i32, DType::i64, DType::f32, DType::u64}) {
      ASSERT_EQ(check({.type = type, .size = size}), "");
      ASSERT_EQ(check(draw(one_of(every_sort), type, size)), "");
    }
  }
}

TEST_F(CpuSort, EveryShapeOfBitonicSort) {
  for (std::size_t size = 65; size < 66000; size += 1 + size / 10) {
    for (const DType type : {DType::i16, DType::f16, DType::u32, DType::i64}) {
      if (size > 5000 && facts_of(type).bytes > 2) continue;
      Case test = draw(every_sort[below(2)], type, size);
      test.pattern = type == DType::f16 ? Pattern::numbers : Pattern::random_bits;
      ASSERT_EQ(check(test), "");
    }
  }
}

TEST_F(CpuSort, EveryTypeCallAndPattern) {
  for (const DType type : every_type) {
    for (const Operation operation : every_sort) {
      for (int pattern = 0; pattern < pattern_count; ++pattern) {
        for (const std::size_t limit : {40, 3000}) {
          Case test = draw(operation, type, 1 + below(limit));
          test.pattern = Pattern(pattern);
          ASSERT_EQ(check(test), "");
        }
      }
    }
  }
}

TEST_F(CpuSort, EveryOrderOfZerosAndNans) {
  for (const DType type : {DType::f16, DType::bf16, DType::f32, DType::f64}) {
    for (int mode = 0; mode < 12; ++mode) {
      for (const auto& [operation, size] : {std::pair{Operation::sort, 9},
                                            {Operation::sort, 700},
                                            {Operation::argsort, 700},
                                            {Operation::sort, 9002},
                                            {one_of(every_sort), 41000}}) {
        Case test = draw(operation, type, size);
        test.pattern = size == 9002 ? Pattern::late_tie : Pattern::specials;
        test.order = {.descending = mode % 2 == 0, .nans = Nans(mode / 4), .signed_zeros = mode % 4 < 2};
        ASSERT_EQ(check(test), "");
      }
    }
  }
}

TEST_F(CpuSort, LengthsAroundEachThreshold) {
  constexpr std::size_t leaf = cpu::leaf_size;
  for (const std::size_t threshold :
       {std::size_t{256}, std::size_t{768}, leaf / 8, leaf / 4, leaf, std::size_t{24576}, 4 * leaf}) {
    for (const std::size_t size : {threshold - 1, threshold, threshold + 1}) {
      for (const DType type : {DType::i8, DType::u16, DType::f16, DType::i32, DType::f64}) {
        for (const Operation operation : {Operation::sort, Operation::argsort}) {
          Case test = draw(operation, type, size);
          test.pattern = Pattern::random_bits;
          ASSERT_EQ(check(test), "");
        }
      }
    }
  }
}

TEST_F(CpuSort, LongArraysOfEveryPattern) {
  for (int pattern = 0; pattern < pattern_count; ++pattern) {
    for (const DType type : {DType::u8, DType::i16, DType::u32, DType::f32, DType::i64, DType::f64, DType::u128}) {
      for (const Operation operation : {every_sort[below(2)], every_sort[2 + below(2)]}) {
        Case test = draw(operation, type, 20000 + below(80000));
        test.pattern = Pattern(pattern);
        ASSERT_EQ(check(test), "");
      }
    }
  }
}

TEST_F(CpuSort, HalvesWithFewValues) {
  for (const DType type : {DType::i16, DType::u16, DType::f16, DType::bf16}) {
    for (const Pattern pattern : {Pattern::few_distinct, Pattern::three_and_strays, Pattern::few_specials}) {
      for (int i = 0; i < (pattern == Pattern::few_specials ? 3 : 1); ++i) {
        Case test = draw(every_sort[below(2)], type, 66000 + i);
        test.pattern = pattern;
        ASSERT_EQ(check(test), "");
      }
    }
  }
}

TEST_F(CpuSort, KeysAndValuesOfEqualWidthInEveryPattern) {
  for (int pattern = 0; pattern < pattern_count; ++pattern) {
    for (const DType type : {DType::f32, DType::u64}) {
      Case test = draw(Operation::sort_by_key, type, cpu::leaf_size + 1 + below(60000));
      test.pattern = Pattern(pattern);
      test.value_bytes = facts_of(type).bytes;
      ASSERT_EQ(check(test), "");
    }
  }
}

TEST_F(CpuSort, CommonKeysAmongRareOnes) {
  for (std::size_t round = 0; round < 70; ++round) {
    const Operation operation = every_sort[2 + below(2)];
    const DType type = one_of(std::array{DType::u32, DType::f32, DType::i64, DType::f64});
    Case test = draw(operation, type, round + (round % 16 == 0 ? 400000 : round % 4 == 0 ? 50000 : cpu::leaf_size + 1));
    test.pattern = Pattern::common_keys;
    test.value_bytes = 4 << below(2);
    ASSERT_EQ(check(test), "");
  }
}

TEST_F(CpuSort, EveryPassOnSeveralThreads) {
  const std::vector<Case> tests = {
      {Operation::sort, DType::f32, 600001, Pattern::random_bits},
      {Operation::sort_copy, DType::u64, 400001, Pattern::few_distinct},
      {Operation::sort, DType::i32, 400001, Pattern::organ_pipe},
      {Operation::sort_copy, DType::i64, 400001, Pattern::reversed},
      {Operation::sort, DType::f16, 600001, Pattern::specials},
      {Operation::sort_copy, DType::i8, 600001, Pattern::skewed},
      {Operation::argsort, DType::f64, 400001, Pattern::numbers},
      {Operation::argsort, DType::u64, 400001, Pattern::clusters},
      {Operation::sort_by_key, DType::i32, 400001, Pattern::skewed},
  };
  for (Case test : tests) {
    test.threads = one_of(std::array{2, 3, 5, 16});
    ASSERT_EQ(check(test), "");
  }
}

TEST_F(CpuSort, TiesThatTurnUpDuringTheFirstPartition) {
  for (std::size_t size = 270000; size < 270006; ++size) {
    Case test = {Operation::sort, size % 4 == 0 ? DType::f64 : DType::f32, size, Pattern::late_tie};
    test.order.descending = below(2) == 0;
    test.threads = size == 270004 ? 2 : 1;
    ASSERT_EQ(check(test), "");
  }
}

TEST_F(CpuSort, ZerosOfBothSigns) {
  for (std::size_t round = 0; round < 120; ++round) {
    const std::size_t size = round % 30 + (round < 30 ? 1010 : round % 20 == 1 ? 360000 : 9000);
    Case test = draw(every_sort[below(2)], round % 4 < 2 ? DType::f32 : DType::f64, size);
    test.pattern = Pattern::both_zeros;
    test.order.signed_zeros = round % 11 == 0;
    ASSERT_EQ(check(test), "");
  }
}

TEST_F(CpuSort, SortedButForATail) {
  constexpr std::array types = {DType::u32, DType::f32, DType::i64, DType::f64};
  constexpr std::array patterns = {Pattern::random_bits, Pattern::specials,   Pattern::few_distinct,
                                   Pattern::both_zeros,  Pattern::organ_pipe, Pattern::nearly_sorted};
  const auto check_tail = [&](Case test, std::size_t tail) {
    test.pattern = one_of(patterns);
    test.sorted_head = test.size - tail;
    return check(test);
  };
  for (const std::size_t size : {std::size_t{4095}, std::size_t{4096}, cpu::leaf_size, cpu::leaf_size + 1}) {
    for (const std::size_t tail : {std::size_t{1}, std::size_t{2}, size / 100, size / 33, size / 17, size / 16}) {
      for (const Operation operation : every_sort)
        ASSERT_EQ(check_tail(draw(operation, one_of(types), size), tail), "");
    }
  }
  // The head is merged in parts, or the tail in place in more than one buffer.
  for (const Operation operation : every_sort) {
    for (const DType type : {DType::f32, DType::i64}) ASSERT_EQ(check_tail(draw(operation, type, 420000), 12000), "");
  }
  // The tail is halved, since it is too long to take a buffer at a time.
  ASSERT_EQ(check({.type = DType::f64, .size = 720000, .pattern = Pattern::specials, .sorted_head = 676000}), "");
}

TEST_F(CpuSort, BitRanges) {
  for (const DType type : {DType::u8, DType::u16, DType::u32, DType::u64, DType::u128}) {
    const std::size_t width = 8 * facts_of(type).bytes;
    for (int round = 0; round < 16; ++round) {
      const Operation operation = one_of(every_sort);
      Case test = draw(operation, type, round % 4 == 1 ? 20000 : 500);
      test.pattern = Pattern::random_bits;
      test.order.end_bit = round < 2 ? width : 1 + below(width - 1);
      test.order.begin_bit = round < 2 ? width : below(test.order.end_bit + 1);
      ASSERT_EQ(check(test), "");
    }
  }
}

TEST_F(CpuSort, ShortSlicesOfEveryLengthSideBySide) {
  for (std::size_t size = 1; size <= 34; ++size) {
    for (const DType type : {DType::f32, DType::u64, DType::bf16}) {
      for (const Operation operation : every_sort) {
        Case test = draw(operation, type, size);
        test.pattern = Pattern::numbers;
        test.slices = 32 + below(16);
        ASSERT_EQ(check(test), "");
        test.in = one_of(every_layout);
        test.out = one_of(every_layout);
        test.pattern = below(4) == 0 ? Pattern::late_tie : Pattern::random_bits;
        ASSERT_EQ(check(test), "");
      }
    }
  }
}

TEST_F(CpuSort, LongSlicesSideBySide) {
  for (std::size_t size = 33; size < 700; size += 1 + size / 6) {
    for (const DType type : {DType::i32, DType::f32, DType::u64, DType::f64}) {
      for (const Layout layout : {Layout::rows, Layout::columns}) {
        Case test = draw(every_sort[below(2)], type, size);
        test.pattern = one_of(std::array{Pattern::numbers, Pattern::rare_tie, Pattern::skewed});
        // With 143 columns, the rows are whole vectors apart.
        test.slices = below(3) == 0 ? 143 : 48 + below(60);
        test.in = test.out = layout;
        ASSERT_EQ(check(test), "");
      }
    }
  }
}

TEST_F(CpuSort, SubnormalsKeepTheirOrderInAThreadThatFlushesThem) {
  for (const std::size_t size : {7, 32, 100, 1500}) {
    for (int round = 0; round < 4; ++round) {
      Case test = draw(Operation::sort, DType::f64, size);
      test.pattern = Pattern::skewed;
      test.slices = 40;
      test.threads = 1;
      test.in = round % 2 == 0 ? Layout::rows : Layout::columns;
      test.flushes_subnormals = round < 2;
      ASSERT_EQ(check(test), "");
    }
  }
}

TEST_F(CpuSort, SlicesInEveryLayout) {
  const std::vector<std::pair<int, int>> shapes = {{1, 900}, {2, 5}, {300, 3}, {70, 33}, {19, 130}, {37, 1100}};
  for (const Layout in : every_layout) {
    for (const Layout out : every_layout) {
      for (const auto& [slices, size] : shapes) {
        for (const Operation operation : every_sort) {
          Case test = draw(operation, one_of(every_type), size);
          test.slices = slices;
          test.in = in;
          test.out = out;
          ASSERT_EQ(check(test), "");
        }
      }
    }
  }
}

TEST_F(CpuSort, SlicesSharedAmongThreads) {
  for (const auto& [slices, size] : {std::pair{20000, 7}, {150, 1000}, {5, 30000}, {2, 131072}}) {
    for (const Layout layout : {Layout::rows, Layout::columns}) {
      Case test = draw(size);
      test.slices = slices;
      test.in = test.out = layout;
      test.threads = 3;
      ASSERT_EQ(check(test), "");
    }
  }
}

TEST_F(CpuSort, SegmentsWithGapsInAnyOrderAndOneHuge) {
  for (int round = 0; round < 60; ++round) {
    const bool huge = round < 8;
    const std::int64_t size = huge ? 150000 : 2000;
    Case test = draw(every_sort[round % 4], one_of(every_type), size);
    test.adjacent = round / 4 % 2 == 0;
    test.in = one_of(every_layout);
    test.out = one_of(every_layout);
    test.segments.emplace();
    for (auto begin = static_cast<std::int64_t>(below(3)); round < 52 && begin < size - 400;) {
      const auto length = static_cast<std::int64_t>(huge && test.segments->size() == 9 ? 70000 : below(2 << below(8)));
      test.segments->emplace_back(begin, begin + length);
      begin += length + static_cast<std::int64_t>(test.adjacent ? 0 : below(3));
    }
    if (!test.adjacent) std::reverse(test.segments->begin(), test.segments->end());
    ASSERT_EQ(check(test), "");
  }
}

TEST_F(CpuSort, ShortSegmentsInStretchesOfEqualLength) {
  for (int round = 0; round < 6 * pattern_count; ++round) {
    Case test = draw(round % 2 == 0 ? 3000 : 300);
    test.pattern = Pattern(round % pattern_count);
    test.adjacent = true;
    test.segments.emplace();
    const auto size = static_cast<std::int64_t>(test.size);
    for (std::int64_t begin = 0, length = 1; begin + length <= size;) {
      test.segments->emplace_back(begin, begin + length);
      begin += length;
      if (below(round % 3 == 0 ? 2 : 30) == 0) length = static_cast<std::int64_t>(below(2 << below(9)));
    }
    ASSERT_EQ(check(test), "");
  }
}

// With no patience, the quicksort takes the path that bounds its worst case from the start.
template <class T>
void sort_by_bisection() {
  std::mt19937_64 random(1);
  for (const int most_shift : {1, cpu::Codec<T>::sign_shift + 1}) {
    std::vector<T> codes = {cpu::Codec<T>::highest, cpu::Codec<T>::lowest};
    while (codes.size() < 20000) {
      const auto code = static_cast<T>(random());
      codes.push_back(code >> random() % most_shift);
    }
    std::vector<T> expected = codes;
    std::sort(expected.begin(), expected.end());
    cpu::lane_kernels<T>().sort({.data = codes.data(), .size = codes.size(), .bad_splits_left = 0}, {});
    EXPECT_TRUE(codes == expected);
  }
}

TEST(CpuQuicksort, SortsWhenItDistrustsItsSamples) {
  for (const std::int64_t target : instruction_sets()) {
    hwy::SetSupportedTargetsForTest(target);
    sort_by_bisection<std::int32_t>();
    sort_by_bisection<std::int64_t>();
  }
  hwy::SetSupportedTargetsForTest(0);
}

SortProblem whole_array(Operation operation, DType type, std::int64_t size) {
  SortProblem problem = {{.slices = {.length = size}}, {.element = element_for(type)}};
  problem.out = problem.in;
  if (operation == Operation::sort_by_key) problem.values = problem.in;
  return problem;
}

// Sanitizers do not see masked loads and stores, but a page that may not be touched does.
template <class Key>
void sort_beside_closed_pages(DType type) {
  const std::size_t room = 16 * page_bytes();
  const Fenced fenced(room);
  Key* const open = fenced.as<Key>().data();

  for (std::int64_t size = 1; size < 8000; size += 1 + size / 24) {
    const std::int64_t slices = size < 40 ? 32 : 1;
    std::vector<Key> expected(size * slices);
    std::iota(expected.begin(), expected.end(), 0);
    for (Key* const keys : {open, open + room / sizeof(Key) - expected.size()}) {
      std::ranges::copy(expected, keys);
      for (Key* row = keys; row != keys + expected.size(); row += size) std::rotate(row, row + size / 2, row + size);
      SortProblem problem = whole_array(Operation::sort, type, size);
      problem.slices = {size, slices > 1 ? 1 : 0, {slices}};
      problem.in = problem.out = {keys, 0, element_for(type), 1, {size}};
      cpu::run(problem, {.threads = 1});
      ASSERT_TRUE(std::equal(expected.begin(), expected.end(), keys)) << size;
    }
  }
}

TEST(CpuBounds, NothingPastEitherEndIsTouched) {
  for (const std::int64_t target : instruction_sets()) {
    hwy::SetSupportedTargetsForTest(target);
    sort_beside_closed_pages<std::int16_t>(DType::i16);
    sort_beside_closed_pages<float>(DType::f32);
    sort_beside_closed_pages<std::uint64_t>(DType::u64);
  }
  hwy::SetSupportedTargetsForTest(0);
}

TEST(CpuCopy, MovesEveryElementBetweenLayouts) {
  // From 3 x 40 x 700 in row-major order to the same shape with its last two axes swapped and the first reversed.
  constexpr std::int64_t rows = 40;
  constexpr std::int64_t columns = 700;
  for (const std::uint32_t bytes : {1, 4, 8, 13}) {
    std::vector<std::uint8_t> from(3 * rows * columns * bytes);
    std::ranges::generate(from, std::minstd_rand(bytes));
    std::vector<std::uint8_t> to(from.size());
    std::vector<std::uint8_t> expected(from.size());
    for (std::int64_t i = 0; i < 3 * rows * columns; ++i) {
      const std::int64_t place = (2 - i / (rows * columns)) * rows * columns + i % columns * rows + i / columns % rows;
      std::copy_n(&from[i * bytes], bytes, &expected[place * bytes]);
    }
    const Element element = {DType::opaque, bytes, 1};
    cpu::copy({.slices = {columns, 2, {3, rows}},
               .from = {from.data(), 0, element, 1, {rows * columns, columns}},
               .to = {to.data(), 2 * rows * columns * bytes, element, rows, {-rows * columns, 1}}},
              2);
    EXPECT_TRUE(to == expected) << bytes;
  }
}

TEST(CpuScratch, IsOneCopyAtMostAndNoneForPlainKeys) {
  for (const std::int64_t size : {std::int64_t{1} << 21, (std::int64_t{1} << 32) + 1}) {
    for (const DType type : {DType::i32, DType::f32, DType::u64, DType::f64}) {
      const std::uint64_t copy = 2 * size * facts_of(type).bytes;
      EXPECT_EQ(cpu::outline(whole_array(Operation::sort, type, size), {2}).scratch_bytes, 0U);
      EXPECT_LE(cpu::outline(whole_array(Operation::sort_by_key, type, size), {2}).scratch_bytes, copy + copy / 20);
    }
  }
}

TEST(CpuScratch, IsOneCopyAtMostForSeveralStridedSlices) {
  for (const Operation operation : {Operation::sort, Operation::sort_by_key}) {
    for (const std::int64_t slices : {2, 3, 5, 16, 50, 1000}) {
      for (const int threads : {1, 2, 3}) {
        SortProblem problem = whole_array(operation, DType::f32, 8'000'000 / slices);
        problem.slices = {problem.slices.length, 1, {slices}};
        problem.in = problem.out = {nullptr, 0, problem.in.element, slices, {1}};
        if (problem.values) problem.values = problem.in;
        const std::uint64_t copy = problem.values ? 64'000'000 : 32'000'000;
        EXPECT_LE(cpu::outline(problem, {threads}).scratch_bytes, copy + copy / 20) << slices << " on " << threads;
      }
    }
  }
}

TEST(CpuScratch, SufficesForEveryShorterLength) {
  for (const DType type : every_type) {
    for (const Operation operation : {Operation::sort, Operation::sort_by_key}) {
      for (const int threads : {1, 2, 9}) {
        for (const bool segments : {false, true}) {
          std::uint64_t before = 0;
          for (std::int64_t size = 1; size < 100'000'000; size += 1 + size / 20) {
            SortProblem problem = whole_array(operation, type, size);
            if (segments) problem.segments.begins.element = element_for(DType::i32);
            const std::uint64_t bytes = cpu::outline(problem, {threads}).scratch_bytes;
            ASSERT_GE(bytes, before) << facts_of(type).name << " x " << size << " on " << threads << " threads";
            before = bytes;
          }
        }
      }
    }
  }
}

}  // namespace
}  // namespace lanesort::cpu_test
