// The work that calls do on `sim:nvidia`. Counts stand in for time, and cannot flake. The stored ones show any change,
// and the limits here are promises that refreshing them does not lift.
#include <set>

#include <lanesort/lanesort.hpp>

#include "api/prepared.hpp"
#include "gpu/counted_calls.hpp"
#include "gpu/stored_counts.hpp"
#include "support/devices.hpp"
#include "support/sort_case.hpp"

namespace lanesort::test {
namespace {

constexpr const char* advice = "If that is meant, run `./dev counts refresh` and commit tests/gpu/counts.txt.";

std::uint64_t planned_launches(DType key, std::int64_t length) {
  const std::array keys{detail::make_array(Device::open("sim:nvidia"), nullptr, 0, element_for(key), true, {length})};
  return detail::summarize({.arrays = keys}, {}).launches;
}

TEST(Counts, WorkIsAsStored) {
  const std::string changes =
      differences(read_stored_counts(), measure_counts(false), 0, CountTable::simulated_columns);
  EXPECT_TRUE(changes.empty()) << "stored -> now:\n" << changes << advice;
}

TEST(Counts, RegistersAreAsStored) {
  const CountTable stored = read_stored_counts();
  if (const auto compiler = installed_compiler(); compiler != stored.compiler) {
    GTEST_SKIP() << "the stored registers are those of " << stored.compiler << ", and this machine has "
                 << compiler.value_or("no NVRTC 13");
  }
  const std::string changes =
      differences(stored, measure_counts(true), CountTable::simulated_columns, CountTable::columns.size());
  EXPECT_TRUE(changes.empty()) << "stored -> now:\n" << changes << advice;
}

TEST(Counts, NothingSpillsButAFewWordsWhereOccupancyIsWorthThem) {
  for (const auto& [key, figures] : read_stored_counts().rows) {
    const bool may_spill = key.second == "onesweep_pass" || key.second == "radix_downsweep";
    EXPECT_LE(figures.back(), may_spill ? 32 : 0) << key.first << ", " << key.second;
  }
}

TEST(CountTables, ShowOldAndNewAndRefuseOtherFormats) {
  const CountTable stored{"NVRTC 1.2", {{{"a", "gone"}, {}}, {{"a", "kept"}, {1, 20, 3, 4, 5, 0}}}};
  const CountTable now{"", {{{"a", "kept"}, {1, 21, 3, 2, 6, 0}}, {{"b", "added"}, {}}}};
  EXPECT_EQ(differences(CountTable::parse(stored.text()), now, 0, CountTable::simulated_columns),
            "a, gone: no longer runs\na, kept: bytes 20 -> 21 (MORE)\na, kept: conflicts 4 -> 2 (fewer)\n"
            "b, added: is new\n");
  const auto with_registers = [](std::uint64_t count) { return CountTable{"", {{{"a", "k"}, {0, 0, 0, 0, count}}}}; };
  EXPECT_EQ(differences(with_registers(32), with_registers(28), 4, 6), "");
  EXPECT_EQ(differences(with_registers(32), with_registers(37), 4, 6), "a, k: registers 32 -> 37 (MORE)\n");
  EXPECT_EQ(CountTable::parse(stored.text()).compiler, stored.compiler);
  EXPECT_THROW(CountTable::parse("format 2\ncompiler x\n"), std::runtime_error);
  EXPECT_THROW(CountTable::parse(stored.text() + "a short 1 2\n"), std::runtime_error);
}

TEST(Counts, OneLaunchUpToATile) {
  for (const char* name : {"tile/u32", "tile/f32", "tile/f64", "tile/pairs"}) {
    EXPECT_EQ(cost_of(name).launches, 1) << name;
    EXPECT_EQ(cost_of(name).scratch_bytes, 0) << name;
  }
}

TEST(Counts, ShortArraysTakeOneToThreeLaunches) {
  for (const DType key : {DType::u8, DType::f16, DType::u32, DType::i64}) {
    EXPECT_EQ(planned_launches(key, 1 << 10), 1) << facts_of(key).name;
    EXPECT_EQ(planned_launches(key, 1 << 14), 2) << facts_of(key).name;
    EXPECT_EQ(planned_launches(key, 1 << 16), 3) << facts_of(key).name;
  }
  EXPECT_EQ(cost_of("rank/1024").scratch_bytes, 0);
}

TEST(Counts, SixLaunchesAtAnyLengthFor32BitKeys) {
  for (int log = 12; log <= 28; ++log) {
    for (const std::int64_t length : {std::int64_t{1} << log, (std::int64_t{1} << log) / 2 + 1}) {
      EXPECT_LE(planned_launches(DType::u32, length), 6) << length;
    }
  }
}

TEST(Counts, KeysAndPairsOf32Bits) {
  EXPECT_LE(cost_of("onesweep/u32").launches, 6);
  EXPECT_LE(cost_of("onesweep/u32").bytes_a_key(), 42);
  EXPECT_LE(cost_of("onesweep/pairs").bytes_a_key(), 74);
}

TEST(Counts, ConstantDigitsAreSkipped) {
  EXPECT_LE(cost_of("onesweep/below-2^16").bytes_a_key(), 24);
  EXPECT_LE(cost_of("wide/below-2^16").bytes_a_key(), 48);
}

TEST(Counts, WideKeysAreSortedByTheirTopDigits) {
  EXPECT_LE(cost_of("wide/u64").bytes_a_key(), 80);
  EXPECT_LE(cost_of("wide/f64").bytes_a_key(), 96);
}

TEST(Counts, WideKeysWhoseHistogramsMisleadStayWithinAQuarterOfPlainOnesweep) {
  for (const char* name : {"wide/buckets-of-600", "wide/buckets-of-4097", "wide/buckets-of-5761"}) {
    const Cost& cost = cost_of(name);
    EXPECT_GT(cost.a_key(cost.by_kernel.at("finish_buckets").global_bytes), 4) << name;
    EXPECT_LE(cost.bytes_a_key(), 170) << name;
  }
}

TEST(Counts, ShortSlicesAreReadAndWrittenOnce) {
  for (const char* name : {"rows/8", "rows/128", "rows/4096", "columns/8", "columns/128", "columns/1024"}) {
    EXPECT_EQ(cost_of(name).launches, 1) << name;
    EXPECT_LE(cost_of(name).sector_bytes_a_key(), 8.5) << name;
    EXPECT_EQ(cost_of(name).scratch_bytes, 0) << name;
  }
}

TEST(Counts, LongerStridedSlicesAreTransposed) {
  EXPECT_EQ(cost_of("columns/4096").launches, 3);
  EXPECT_LE(cost_of("columns/4096").bytes_a_key(), 25);
}

TEST(Counts, AHugeSegmentIsSpreadOverManyGroups) {
  EXPECT_LE(cost_of("segments/one-huge").launches, 12);
  EXPECT_GE(cost_of("segments/one-huge").by_kernel.at("onesweep_pass").most_groups, 64);
}

TEST(Counts, WorkFollowsTheCount) { EXPECT_LE(cost_of("count").bytes_a_key(), 36.0 / 20); }

TEST(Counts, ACountShrinksTheChunksRatherThanLeavingFew) {
  constexpr std::int64_t count = 16 * 256;
  std::set<std::uint64_t> busy;
  const Device device = simulator("apple", [&](backends::sim::Options& o) {
    o.facts.subgroup_width = 1;  // Which takes reduce-then-scan.
    o.observer = [&](const backends::sim::Event& e) {
      if (e.kernel == "radix_downsweep" && e.memory.space == ir::Space::global && e.op == ir::Op::store)
        busy.insert(e.group);
    };
  });
  EXPECT_TRUE(sorts_right(
      device,
      {.key = DType::u8, .shape = {100 * count}, .options = {.algorithm = Radix{128, 2}}, .extent = {.count = count}}));
  EXPECT_EQ(busy.size(), 16);
}

TEST(Counts, TheTopHundredOfAMillion) { EXPECT_LE(cost_of("top_k/100").bytes_a_key(), 9); }

TEST(Counts, TheMedianOfAMillion) { EXPECT_LE(cost_of("kth").bytes_a_key(), 14); }

TEST(Counts, TheCallsAroundASortReadAndWriteOnce) {
  for (const char* name : {"copy_if", "unique", "run_length_encode", "reduce_by_key", "reduce", "merge/halves",
                           "merge/halves-by-key", "take", "scan/u8"}) {
    const Cost& cost = cost_of(name);
    EXPECT_GE(cost.global_bytes, cost.least_bytes) << name;
    EXPECT_LE(cost.global_bytes, cost.least_bytes * 11 / 10) << name;
  }
}

TEST(Counts, TopKOfEverythingIsAnArgsortThatAlsoWritesItsKeys) {
  EXPECT_EQ(cost_of("top_k/all").bytes_a_key(), cost_of("argsort").bytes_a_key() + 4);
}

TEST(Counts, ShortSlicesMeetNoBankConflictsOutsideMerging) {
  for (const char* name : {"rows/8", "rows/128", "rows/4096", "columns/8", "columns/128", "columns/1024"}) {
    for (const auto& [line, waste] : cost_of(name).by_line) {
      if (line.file.ends_with("merge_path.cpp")) continue;  // Where it reads depends on the keys.
      EXPECT_EQ(waste.bank_conflicts, 0) << name << ", " << line.file << ":" << line.number;
    }
  }
}

TEST(Counts, AScanReadsAndWritesOnce) {
  EXPECT_EQ(cost_of("scan").launches, 2);
  EXPECT_LE(cost_of("scan").sector_bytes_a_key(), 8.5);
  EXPECT_LE(cost_of("scan").bytes_a_key(), 8.5);
}

}  // namespace
}  // namespace lanesort::test
