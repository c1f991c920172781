// Seeded sorts of every kind on every device, against std::stable_sort.
#include "api/devices.hpp"
#include "api/runtime.hpp"
#include "support/devices.hpp"
#include "support/sort_case.hpp"
#include "tuning/tables.hpp"

namespace lanesort::test {
namespace {

class Sorts : public DeviceTest {
 protected:
  /// Each device draws its own cases, so together they cover more.
  Random random{std::hash<std::string>()(GetParam() + testing::UnitTest::GetInstance()->current_test_info()->name()) +
                testing::GTEST_FLAG(random_seed)};

  Algorithm any_algorithm() { return one_of<Algorithm>(random, {Auto{}, Auto{}, Bitonic{}, Merge{}, Radix{}}); }

  /// Small tiles, so that short arrays take many of them.
  Algorithm any_small_algorithm() {
    return one_of<Algorithm>(random, {Bitonic{32, 2}, Bitonic{64, 1}, Merge{32, 4}, Merge{128, 1}, Merge{2, 8},
                                      Radix{64, 3}, Radix{1, 4, 6}, Radix{32, 5, 3}, Radix{96, 1, 5}});
  }
};

TEST_P(Sorts, EveryKeyTypeInEveryAlgorithm) {
  for (int type = 0; type < static_cast<int>(DType::opaque); type += budget(1, 7)) {
    for (const Algorithm& algorithm : {Algorithm{Bitonic{}}, Algorithm{Merge{}}, Algorithm{Radix{}}}) {
      SortCase c = random_sort_case({9001}, random);
      c.key = static_cast<DType>(type);
      c.pattern = Pattern::extremes;
      c.options.bits = {};
      c.options.algorithm = algorithm;
      ASSERT_TRUE(sorts_right(device(), c));
    }
  }
  if (budget(1, 7) != 1) GTEST_SKIP() << "every seventh type passed, and the rest would take too long to compile";
}

TEST_P(Sorts, LengthsAroundEveryTileAndTier) {
  for (const std::int64_t edge : {1, 32, 256, 1024, 2048, 4096, 6144, 7680, 8192, 32768, 65536}) {
    for (const std::int64_t length : {edge - 1, edge, edge + 1}) {
      ASSERT_TRUE(sorts_right(device(), {.key = DType::i32, .shape = {length}, .pattern = Pattern::falling}));
      ASSERT_TRUE(sorts_right(
          device(),
          {.operation = Operation::sort_by_key, .key = DType::f32, .shape = {length}, .pattern = Pattern::extremes}));
    }
  }
}

TEST_P(Sorts, EachAlgorithmAroundItsOwnTile) {
  for (const Algorithm& algorithm : {Algorithm{Bitonic{64, 4}}, Algorithm{Merge{64, 4}}, Algorithm{Radix{64, 4}}}) {
    for (const std::int64_t length : {1, 2, 3, 255, 256, 257, 511, 512, 513, 769, 1024, 1025, 2049}) {
      ASSERT_TRUE(sorts_right(
          device(), {Operation::argsort, DType::i16, {length}, Pattern::few_distinct, {.algorithm = algorithm}}));
    }
  }
}

// With 8 or more items, a network regroups records of one word.
TEST_P(Sorts, RowsAroundEachWindowOfANetwork) {
  const std::vector<Bitonic> shapes{{64, 16}, {1, 8}, {4, 8}, {128, 8}, {32, 32}, {8, 64}};
  for (int i = 0; i < budget(18, 1); ++i) {
    const Bitonic& shape = shapes[i % shapes.size()];
    const std::int64_t run = std::max(shape.block_size * shape.items_per_thread >> below(random, 1 + i / 3), 2);
    SortCase c{.key = i % 4 == 3 ? DType::i32 : DType::f32,
               .shape = {3 + below(random, 3), run - below(random, 2) * (run / 2 - 1)},
               .pattern = one_of(random, {Pattern::extremes, Pattern::random_bits}),
               .options = {.descending = i % 2 == 1, .algorithm = shape}};
    ASSERT_TRUE(sorts_right(device(), c));
  }
}

TEST_P(Sorts, SlicesAndSegmentsByDigitsWithinATile) {
  if (!GetParam().starts_with("sim:")) GTEST_SKIP() << "it needs a device of its own, to give it other tuning";
  const Device tuned = simulator(GetParam().substr(4), [&](backends::sim::Options& options) {
    options.seed = random();
    options.facts.compute_units = 1;
  });
  // Each subgroup needs its own counters.
  const std::uint32_t items = detail::Access::runtime(tuned)->facts().subgroup_width == 1 ? 32 : 2;
  detail::Access::runtime(tuned)->retune({{{tuning::radix_tiles, {}, {64, items}}, {tuning::tiles, {}, {64, 4}}}});
  for (const std::int64_t length : {65, 128, 129, 191, 192, 193, 255, 256}) {
    SortCase c = random_sort_case({3, length}, random);
    if (length == 129) c = {.operation = Operation::argsort, .key = DType::u8, .shape = c.shape};
    ASSERT_TRUE(sorts_right(tuned, c));
    EXPECT_TRUE(take_counters(tuned).by_kernel.contains("radix_sort_slices") || length != 129);

    c.shape = {40 * length};
    c.extent = random_segments(40 * length, 2 * length, random);
    ASSERT_TRUE(sorts_right(tuned, c));
    EXPECT_TRUE(take_counters(tuned).by_kernel.contains("radix_sort_bin") || length != 129);
  }
}

// Tiles of 32, so that short arrays take up to five passes, whose last merges lack some runs or parts of one.
TEST_P(Sorts, ByRankingInEveryShape) {
  if (!GetParam().starts_with("sim:")) GTEST_SKIP() << "only a simulator of the test's own can be given other rows";
  for (const auto& [ways, items, ways_per_thread] : {std::array{2U, 1U, 1U}, {4, 2, 4}, {8, 1, 2}, {64, 1, 1}}) {
    const Device ranking = simulator(GetParam().substr(4), [seed = ways](backends::sim::Options& o) { o.seed = seed; });
    detail::Access::runtime(ranking)->retune({{{tuning::rank_sorts, {}, {ways, 32, items, ways_per_thread}}}});
    ASSERT_TRUE(sorts_right(ranking, {.shape = {100}}));
    ASSERT_TRUE(take_counters(ranking).by_kernel.contains("rank_pass"));
    for (const std::int64_t length : {1, 2, 32, 33, 64, 65, 255, 256, 257, 600}) {
      SortCase c = random_sort_case(below(random, 4) == 0 ? Shape{3, length} : Shape{length}, random);
      c.pattern = one_of(random, {c.pattern, Pattern::extremes});  // These have the largest code, as padding does.
      c.way = one_of(random, {Way::plan, Way::longer_plan});
      if (c.shape.size() == 1 && below(random, 3) == 0) c.extent.count = below(random, length + 1);
      ASSERT_TRUE(sorts_right(ranking, c)) << ways << " ways";
    }
  }
}

TEST_P(Sorts, WholeArrays) {
  for (int i = 0; i < budget(60, 4); ++i) {
    SortCase c = random_sort_case({below(random, one_of(random, {40, 1000, 5000, 20000}))}, random);
    c.options.algorithm = c.shape[0] < 3000 && i % 2 == 0 ? any_small_algorithm() : any_algorithm();
    c.strides = one_of(random, {Strides::row_major, Strides::row_major, Strides::broadcast});
    ASSERT_TRUE(sorts_right(device(), c));
  }
}

TEST_P(Sorts, MoreTilesThanRunAtOnce) {
  if (GetParam().starts_with("sim")) GTEST_SKIP() << "the tests of counted work sort long arrays on the simulator";
  ASSERT_TRUE(sorts_right(device(), {.key = DType::i32, .shape = {1 << 20}, .pattern = Pattern::falling}));
  const std::int64_t length =
      detail::backend_of(device()) != nullptr && detail::backend_of(device())->facts().is_real_gpu ? 10'000'019
                                                                                                   : 300'007;
  for (const Pattern pattern : {Pattern::random_bits, Pattern::some_bytes, Pattern::extremes}) {
    ASSERT_TRUE(sorts_right(device(), {Operation::sort_by_key, DType::f32, {length}, pattern}));
    ASSERT_TRUE(sorts_right(device(), {Operation::argsort, DType::i64, {length}, pattern}));
  }
}

TEST_P(Sorts, AnyAxisOfAnyView) {
  for (int i = 0; i < budget(80, 6); ++i) {
    Shape shape;
    const std::int64_t rank = one_of(random, {2, 2, 2, 3, 3, 5, 8});
    for (std::int64_t d = 0; d < rank; ++d) shape.push_back(1 + below(random, rank == 2 ? 20 : rank == 3 ? 5 : 2));
    const int axis = static_cast<int>(below(random, rank));
    shape[axis] = 1 + below(random, one_of(random, {4, 40, 300, 1500}));
    SortCase c = random_sort_case(shape, random);
    c.options.axis = one_of(random, {axis, axis, axis - static_cast<int>(rank), all_axes});
    c.options.algorithm = i % 3 == 0 ? any_small_algorithm() : any_algorithm();
    c.strides = one_of(random, {Strides::row_major, Strides::column_major, Strides::scrambled, Strides::broadcast});
    ASSERT_TRUE(sorts_right(device(), c));
  }
}

TEST_P(Sorts, LongSlices) {
  for (int i = 0; i < budget(6, 2); ++i) {
    const std::int64_t length = one_of(random, {4097, 9000, 17000});
    SortCase c = random_sort_case(i % 2 == 0 ? Shape{3, length} : Shape{length, 3}, random);
    c.options.axis = 1 - i % 2;
    c.options.algorithm = any_algorithm();
    ASSERT_TRUE(sorts_right(device(), c));
  }
}

TEST_P(Sorts, Segments) {
  for (int i = 0; i < budget(30, 3); ++i) {
    const std::int64_t length = below(random, one_of(random, {30, 3000, 3000, 30000}));
    SortCase c = random_sort_case({length}, random);
    c.extent = random_segments(length, length / 2 + 1, random);
    c.options.algorithm = length < 3000 && i % 2 == 0 ? any_small_algorithm() : any_algorithm();
    c.strides = one_of(random, {Strides::row_major, Strides::row_major, Strides::scrambled});
    ASSERT_TRUE(sorts_right(device(), c));
  }
}

TEST_P(Sorts, OneHugeSegmentAmongTinyOnes) {
  const Extent extent{Ranges{{0, 3}, {3, 3}, {3, 4}, {4, 70004}, {70004, 70011}}, true};
  ASSERT_TRUE(sorts_right(device(), {.operation = Operation::argsort,
                                     .key = DType::f32,
                                     .shape = {70013},
                                     .pattern = Pattern::extremes,
                                     .extent = extent}));
}

TEST_P(Sorts, OnlyTheCountedElements) {
  for (int i = 0; i < budget(30, 3); ++i) {
    const std::int64_t length = below(random, one_of(random, {30, 3000, 12000}));
    SortCase c = random_sort_case({length}, random);
    c.extent.count = one_of<std::int64_t>(
        random, {-1, 0, 1, length, length + 7, below(random, length + 1), below(random, length + 1), length / 9});
    c.options.algorithm = length < 3000 && i % 2 == 0 ? any_small_algorithm() : any_algorithm();
    ASSERT_TRUE(sorts_right(device(), c));
  }
}

TEST_P(Sorts, ValuesOfAnySize) {
  for (const std::uint32_t bytes : {1, 5, 7, 15, 17, 256, 1001}) {
    if (budget(0, 1) == 1 && bytes % 7 != 0) continue;
    ASSERT_TRUE(sorts_right(device(), {Operation::sort_by_key,
                                       DType::i8,
                                       {5000},
                                       Pattern::random_bits,
                                       {},
                                       {DType::opaque, bytes, bytes % 8 == 0 ? 8U : 1U}}));
  }
}

TEST_P(Sorts, LexsortOfMixedColumns) {
  for (int i = 0; i < budget(24, 2); ++i) {
    const std::int64_t length = below(random, one_of(random, {30, 2000, 9000}));
    SortCase c = random_sort_case(i % 3 == 2 ? Shape{length / 4, 4} : Shape{length}, random);
    c.operation = Operation::lexsort;
    c.pattern = one_of(random, {Pattern::few_distinct, Pattern::extremes});
    c.options.bits = {};
    c.options.axis = one_of(random, {0, -1, all_axes});
    c.options.algorithm = any_algorithm();
    c.strides = one_of(random, {Strides::row_major, Strides::broadcast});
    for (std::int64_t left = 1 + below(random, 6); left > 0; --left) {
      const DType type = any_key_type(random);
      c.columns.emplace_back(type, below(random, 2) == 0);
    }
    if (i % 6 == 1) c.extent = random_segments(length, length, random);
    if (i % 6 == 3) c.extent.count = length / 2;
    ASSERT_TRUE(sorts_right(device(), c));
  }
}

// The upper half of each key ties with its neighbours', so the lower decides.
TEST_P(Sorts, LexsortOfRowsThatAreInOrderButForOnePair) {
  if (device() != Device()) GTEST_SKIP() << "only the CPU looks for rows that are in order";
  constexpr std::int64_t length = 1100;
  for (const std::int64_t first : {0, 6, 15, 16, 17, 526, 527, 528, 1038, 1098, 1099}) {
    std::vector<u128> keys;
    for (std::int64_t i = 0; i < length; ++i) keys.push_back(u128(i / 7) << 64 | u128(i % 7));
    if (first + 1 < length) std::swap(keys[first], keys[first + 1]);
    const auto bytes = std::as_bytes(std::span(keys));
    SortCase c{.operation = Operation::lexsort,
               .shape = {length},
               .columns = {{DType::u128, true}, {DType::u128, false}},
               .keys = {bytes.begin(), bytes.end()}};
    ASSERT_TRUE(sorts_right(device(), c));
    c.extent = random_segments(length, 100, random);
    ASSERT_TRUE(sorts_right(device(), c));
    c.extent = {};
    c.shape = {4, length / 4};
    ASSERT_TRUE(sorts_right(device(), c));
  }
}

// Between its passes the order is kept in 32 bits.
TEST_P(Sorts, LexsortInSeveralPassesGivesIndicesOf64Bits) {
  if (budget(1, 0) == 0) GTEST_SKIP() << "its kernels would take too long to compile";
  for (const Algorithm& algorithm : {Algorithm{Bitonic{32, 2}}, Algorithm{Merge{32, 2}}, Algorithm{Radix{32, 2}}}) {
    ASSERT_TRUE(sorts_right(device(), {.operation = Operation::lexsort,
                                       .shape = {200},
                                       .pattern = Pattern::few_distinct,
                                       .options = {.algorithm = algorithm},
                                       .index = DType::i64,
                                       .columns = {{DType::u128, false}, {DType::i8, true}}}));
  }
}

INSTANTIATE_TEST_SUITE_P(EveryDevice, Sorts, testing::ValuesIn(device_names()), device_label);

}  // namespace
}  // namespace lanesort::test
