// Sorts and scans on simulators that are harder than any one GPU: unfair schedules, every subgroup width and low
// limits.
#include <cstring>

#include <lanesort/lanesort.hpp>

#include "backends/sim/allocation.hpp"
#include "kernel/kernel.hpp"
#include "support/devices.hpp"
#include "support/scan_case.hpp"

namespace lanesort::test {
namespace {

using backends::sim::Options;

/// Many tiles of each algorithm, on whole arrays, slices and segments, and under a count.
void check_every_path(const Device& device, Random& random) {
  for (const Algorithm& algorithm :
       {Algorithm{Auto{}}, Algorithm{Bitonic{128, 2}}, Algorithm{Merge{128, 2}}, Algorithm{Radix{128, 2}}}) {
    const std::int64_t length = 4200 + below(random, 1000);
    for (int kind = 0; kind < 4; ++kind) {
      SortCase c = random_sort_case(kind == 1 ? Shape{length, 2} : Shape{kind == 2 ? 3 * length : length}, random);
      c.key = one_of(random, {DType::i8, DType::bf16, DType::f32, DType::i64});
      c.options = {.axis = 0, .descending = kind % 2 == 0, .algorithm = algorithm};
      if (kind == 2) c.extent = random_segments(3 * length, 2 * length, random);
      if (kind == 3) c.extent.count = length - 300;
      ASSERT_TRUE(sorts_right(device, c));
    }
  }
}

TEST(Hostile, EverySubgroupWidthUnderAnUnfairSchedule) {
  Random random(1);
  for (std::uint32_t width = 1; width <= 128; width *= 2) {
    SCOPED_TRACE(width);
    check_every_path(simulator("amd",
                               [&](Options& o) {
                                 o.facts.subgroup_width = width;
                                 o.seed = width;
                               }),
                     random);
  }
}

TEST(Hostile, EveryProfileUnderAnUnfairSchedule) {
  Random random(2);
  for (const std::string& profile : backends::sim::profile_names()) {
    SCOPED_TRACE(profile);
    const Device device = simulator(profile, [](Options& o) { o.seed = 5; });
    check_every_path(device, random);
    ASSERT_TRUE(sorts_right(device, {.key = DType::u32, .shape = {70000}, .pattern = Pattern::falling}));
  }
}

/// Runs `call(in, out, count)` while the count changes after each access to global memory.
template <class Call>
void expect_the_first_count(const char* profile, const Call& call) {
  constexpr std::uint32_t length = 20'000;
  constexpr std::uint32_t first_count = 13'001;
  std::uint8_t* count_bytes = nullptr;
  std::uint32_t next = 0;
  const Device device = simulator(profile, [&](Options& o) {
    o.observer = [&](const backends::sim::Event& event) {
      if (count_bytes == nullptr || event.memory.space != ir::Space::global) return;
      next = (next + 7919) % length;
      std::memcpy(count_bytes, &next, sizeof next);
    };
  });
  std::vector<std::uint32_t> keys(length);
  std::ranges::generate(keys, std::minstd_rand());
  std::vector<std::uint32_t> expected(length);
  auto out = to_device(device, expected);
  const auto in = to_device(device, keys);
  const auto count = to_device(device, std::vector{first_count});
  call(view(keys.data(), {length}), view(expected.data(), {length}), view(&first_count, {1}));
  count_bytes = static_cast<backends::sim::Allocation*>(count.view().erased().memory)->bytes.data();
  call(in.view(), out.view(), count.view());
  EXPECT_EQ(to_host(out), expected) << profile;
}

TEST(Hostile, GroupsThatDependOnEachOtherAgreeOnAChangingCount) {
  for (const char* profile : {"nvidia", "apple"}) {
    expect_the_first_count(
        profile, [](auto in, auto out, auto count) { sort_copy(in, out, {.algorithm = Radix{}, .count = count}); });
    expect_the_first_count(profile, [](auto in, auto out, auto count) { inclusive_scan(in, out, {.count = count}); });
    expect_the_first_count(profile, [](auto in, auto out, auto count) {
      Array<std::uint32_t> total(in.device(), {1});
      unique(in, out, total, {.count = count});
    });
  }
}

TEST(Hostile, EarlyCountsAtEverySubgroupWidth) {
  for (std::uint32_t width = 1; width <= 64; width *= 2) {
    SCOPED_TRACE(width);
    const Device device = simulator("nvidia", [&](Options& o) {
      o.facts.subgroup_width = width;
      o.facts.forward_progress = width % 3 == 2;
      o.seed = width;
    });
    for (const DType key : {DType::i8, DType::f32, DType::f64}) {
      const SortOptions options{.descending = width > 4, .algorithm = Radix{64, 5, width < 8 ? 5 : 8}};
      ASSERT_TRUE(sorts_right(device, {.key = key, .shape = {1000}, .pattern = Pattern::extremes, .options = options}));
    }
  }
}

TEST(Hostile, TheSpineIsSharedAmongGroupsAndThreadsAtAnyHeight) {
  const Device device = simulator("apple", [](Options& o) {
    o.facts.subgroup_width = 2;  // Which takes reduce-then-scan.
    o.facts.local_bytes = 1 << 16;
    o.facts.compute_units = 100;
    o.seed = 2;
  });
  for (const int threads : {1, 32, 96}) {
    for (const int digit_bits : {2, 8}) {
      for (const std::int64_t chunks : {1, 2, 15, 16, 17, 33, 260}) {
        const SortOptions options{.algorithm = Radix{threads, 1, digit_bits}};
        ASSERT_TRUE(sorts_right(device, {.key = DType::u8, .shape = {chunks * threads + 1}, .options = options}));
      }
    }
  }
}

TEST(Hostile, InALongArrayOnlyTheListedSegmentsHaveTheirHistogramsCleared) {
  const Device device = simulator("nvidia", [](Options& o) { o.facts.compute_units = 1; });
  const Extent segments{Ranges{{5, 9000}, {20000, 40000}}, false};
  ASSERT_TRUE(sorts_right(
      device, {.key = DType::u16, .shape = {70000}, .options = {.algorithm = Radix{}}, .extent = segments}));
  EXPECT_TRUE(take_counters(device).by_kernel.contains("clear_histograms"));
}

TEST(Hostile, OnesweepCountsLateTilesWhereProgressIsNotPromised) {
  Random random(8);
  std::int64_t late_aggregates = 0;
  std::int64_t late_first_tiles = 0;
  for (const std::uint32_t width : {4, 32, 64}) {
    SCOPED_TRACE(width);
    const Device device = simulator("apple", [&](Options& o) {
      o.facts.subgroup_width = width;
      o.seed = width;
      o.observer = [&](const backends::sim::Event& e) {
        if (e.kernel != "onesweep_pass" || e.op != ir::Op::atomic_max) return;
        ++(e.index < 16 ? late_first_tiles : late_aggregates);
      };
    });
    constexpr std::int64_t length = 5001;
    const SortOptions options{.descending = width == 32, .algorithm = Radix{64, 3, 4}};
    for (const SortCase& c : std::vector<SortCase>{
             {.key = DType::f32, .shape = {length}, .pattern = Pattern::extremes, .options = options},
             {.operation = Operation::argsort, .key = DType::i16, .shape = {3, length / 3}, .options = options},
             {.key = DType::u8,
             .shape = {3 * length},
             .options = options,
             .extent = random_segments(3 * length, 2 * length, random)},
             {.operation = Operation::sort_by_key,
             .key = DType::u8,
             .shape = {length},
             .options = options,
             .extent = {.count = length - 700}}}) {
      ASSERT_TRUE(sorts_right(device, c));
    }
  }
  EXPECT_GT(late_aggregates, 0);
  EXPECT_GT(late_first_tiles, 0);
}

TEST(Hostile, WideKeysNeedNoForwardProgress) {
  const Device device = simulator("apple", [](Options& o) { o.seed = 1; });
  const SortCase c{.key = DType::u64, .shape = {(1 << 18) + 5}, .options = {.algorithm = Radix{}}};
  EXPECT_NE(plan_sort(Array<std::uint64_t>(device, c.shape), c.options).explain().find("hybrid MSD"),
            std::string::npos);
  EXPECT_TRUE(sorts_right(device, c));
}

TEST(Hostile, AScanTakesUpLateTilesAndKeepsItsBits) {
  Random random(6);
  for (const std::uint32_t width : {4, 32, 64}) {
    SCOPED_TRACE(width);
    const Device device = simulator("apple", [&](Options& o) {
      o.facts.subgroup_width = width;
      o.facts.max_group_size = std::max(width, 8U);  // At width 4, the tree has four levels.
      o.seed = width;
    });
    constexpr std::int64_t length = 20001;
    for (const ScanCase& c : std::vector<ScanCase>{
             {.in = DType::f32, .out = DType::f32, .shape = {length}},
             {.in = DType::u8, .out = DType::i64, .shape = {3, length / 3}, .exclusive = true},
             {.in = DType::f16, .out = DType::f16, .shape = {length}, .extent = random_segments(length, 9000, random)},
             {.shape = {length}, .extent = {.count = length - 700}}}) {
      ASSERT_TRUE(scans_right(device, c));
      EXPECT_TRUE(take_counters(device).by_kernel.contains("scan_tiles_with_fallback"));
    }
    ASSERT_TRUE(scans_right(device, {.in = DType::f32, .out = DType::f32, .shape = {length}, .in_place = true}));
    EXPECT_FALSE(take_counters(device).by_kernel.contains("scan_tiles_with_fallback"));
  }
}

TEST(Hostile, AScanFallsBackOnlyIfATileIsLate) {
  constexpr std::int64_t length = 1 << 16;
  const auto reads = [](std::optional<std::uint64_t> seed) {
    std::int64_t elements = 0;
    const Device device = simulator("apple", [&](Options& o) {
      o.seed = seed;
      o.observer = [&](const backends::sim::Event& e) {
        elements += e.op == ir::Op::load && e.memory.space == ir::Space::global ? 1 : 0;
      };
    });
    EXPECT_TRUE(scans_right(device, {.shape = {length}}));
    return elements;
  };
  EXPECT_EQ(reads(std::nullopt), length);
  EXPECT_GT(reads(1), length);
}

template <class T>
void check_one_plan_at_every_alignment(const char* profile, std::int64_t rows, std::int64_t length) {
  std::int64_t vector_accesses = 0;
  std::int64_t kernels = 0;
  const Device device = simulator(profile, [&](Options& o) {
    o.observer = [&](const backends::sim::Event& e) { vector_accesses += ir::is_vector_access(e.op) ? 1 : 0; };
    o.edit = [&](ir::Kernel& /*kernel*/) { ++kernels; };
  });
  const std::int64_t size = rows * length;
  Random random(7);
  std::vector<T> input(size + 16);
  for (T& element : input) element = static_cast<T>(random());
  Array<T> in = to_device(device, input);
  const auto part = [&](Array<T>& array, std::int64_t first) {
    return array.slice(first, first + size).reshape({rows, length});
  };
  const std::vector<T> untouched(input.size(), 77);
  Array<T> planned = to_device(device, untouched);
  const Plan plan = plan_inclusive_scan(part(in, 0), part(planned, 0));
  const std::int64_t planned_kernels = kernels;
  for (const auto& [from, to] : {std::pair(0, 0), {0, 1}, {3, 0}, {4, 4}, {16, 8}}) {
    Array<T> out = to_device(device, untouched);
    plan.run(part(in, from), part(out, to));
    std::vector<T> expected = untouched;
    for (std::int64_t i = 0; i < size; ++i) {
      expected[to + i] = input[from + i] + (i % length == 0 ? 0 : expected[to + i - 1]);
    }
    ASSERT_EQ(to_host(out), expected) << profile << ", " << rows << " x " << length << ", from " << from << " to "
                                      << to;
  }
  EXPECT_EQ(kernels, planned_kernels);
  EXPECT_EQ(vector_accesses > 0, std::string_view(profile) != "minimal");
}

TEST(Hostile, OneScanPlanServesEveryAlignment) {
  for (const char* profile : {"nvidia", "minimal"}) {
    check_one_plan_at_every_alignment<std::uint8_t>(profile, 1, 8231);
    check_one_plan_at_every_alignment<std::uint8_t>(profile, 301, 27);
    check_one_plan_at_every_alignment<std::uint16_t>(profile, 3, 3001);
  }
  check_one_plan_at_every_alignment<std::uint32_t>("intel", 1, 4103);
  check_one_plan_at_every_alignment<std::uint64_t>("intel", 1, 2051);
}

TEST(Hostile, IndicesOf64BitsAndFewGroupsInALaunch) {
  Random random(3);
  for (const char* profile : {"nvidia", "minimal"}) {
    SCOPED_TRACE(profile);
    check_every_path(simulator(profile,
                               [](Options& o) {
                                 o.facts.max_narrow_index = 100;
                                 o.facts.max_groups[0] = 7;
                               }),
                     random);
  }
}

TEST(Hostile, WideKeysByHybridMsdRadixSort) {
  // Buckets of every size around those at which they stop being finished in a window, and stop fitting a tile.
  Random random(4);
  const std::int64_t length = (1 << 18) + 777;
  for (const DType key : {DType::i64, DType::u128}) {
    const std::uint32_t bytes = facts_of(key).bytes;
    SortCase c{.operation = key == DType::i64 ? Operation::argsort : Operation::sort_by_key,
               .key = key,
               .shape = {length},
               .options = {.descending = key == DType::i64, .algorithm = Radix{}},
               .index = DType::i64,
               .keys = random_bytes(length * bytes, random)};
    for (std::int64_t begin = 0; begin < length;) {
      const std::int64_t end =
          std::min(length, begin + 1 + below(random, one_of(random, {3, 3, 30, 300, 600, 600, 600, 6000})));
      for (std::int64_t i = begin + 1; i < end; ++i) {
        const std::uint32_t shared = i % 5 == 0 ? bytes : 3;  // Some keys are equal.
        std::memcpy(&c.keys[(i + 1) * bytes - shared], &c.keys[(begin + 1) * bytes - shared], shared);
      }
      begin = end;
    }
    if (key == DType::u128) c.extent.count = length - 5000;
    const Device device = simulator("nvidia", [](Options& o) { o.seed = 9; });
    ASSERT_TRUE(sorts_right(device, c));
    EXPECT_GT(take_counters(device).by_kernel.at("finish_buckets").global_bytes, length * bytes);
  }
}

TEST(Hostile, FloatsAloneKeepTheOrderOfTheirZerosAndNans) {
  const Device device = simulator("nvidia");
  for (const DType key : {DType::f32, DType::f64}) {
    for (const Nans nans : {Nans::last, Nans::largest, Nans::by_sign}) {
      for (int flags = 0; flags < 4; ++flags) {
        const SortOptions options{.descending = (flags & 1) != 0, .nans = nans, .signed_zeros = (flags & 2) != 0};
        ASSERT_TRUE(
            sorts_right(device, {.key = key, .shape = {5, 200}, .pattern = Pattern::extremes, .options = options}));
      }
    }
  }
}

TEST(Hostile, FullTilesOfShortSlicesInEveryLayout) {
  // Each side of every condition under which a thread's items are evenly spaced, with a last tile that is not full.
  Random random(5);
  const Device device = simulator("nvidia");
  for (const std::int64_t length : {2, 4, 7, 8, 31, 32, 33, 64, 100, 256}) {
    for (const Strides strides : {Strides::row_major, Strides::column_major, Strides::scrambled, Strides::broadcast}) {
      for (const Operation operation : {Operation::sort_copy, Operation::argsort, Operation::sort_by_key}) {
        const SortOptions options{.algorithm = Bitonic{32, 8}};
        ASSERT_TRUE(sorts_right(device, {.operation = operation,
                                         .key = DType::f32,
                                         .shape = {600 / length + 1, length},
                                         .pattern = Pattern::extremes,
                                         .options = options,
                                         .strides = strides,
                                         .seed = random()}));
      }
    }
  }
}

}  // namespace
}  // namespace lanesort::test
