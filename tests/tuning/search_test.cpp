// The tuner's search, on a made-up device whose times are a formula and whose clock is a counter.
#include <gtest/gtest.h>

#include <algorithm>
#include <atomic>
#include <cmath>
#include <fstream>
#include <map>
#include <set>

#include "backends/surroundings.hpp"
#include "kernel/kernel.hpp"
#include "support/devices.hpp"
#include "support/keys.hpp"
#include "tune/search.hpp"
#include "tuning/choose_select.hpp"
#include "tuning/tables.hpp"

namespace lanesort::test {
namespace {

using namespace tuning;
using cli::Outcome;

const DeviceFacts& card() {
  static const DeviceFacts facts = backends::sim::profile("nvidia").facts;
  return facts;
}

SortChoice choice_for(std::int64_t length, std::int64_t slices, const Tuning& tuning) {
  return choose_sort({.length = length, .slices = slices, .code_bits = 32, .key_bytes = 4, .record_words = 1}, card(),
                     tuning);
}

SortChoice choice_for(const Probe& probe, const Tuning& tuning) {
  const Shape& shape = probe.shape;
  return choice_for(shape[shape.size() - 1], shape.size() == 1 ? 1 : shape[0], tuning);
}

/// 1 at `best`, and more the further from it.
double penalty(double value, double best) { return 1 + std::abs(std::log2(value / best)); }

class Model final : public cli::Meter {
 public:
  using Formula = std::function<double(const Probe&, const Tuning&)>;
  explicit Model(Formula formula) : Meter(Device()), formula_(std::move(formula)) {}

  /// Over the steps whose names have all of `words`.
  Outcome search(const std::vector<std::string>& words, double seconds = 1e9, const Tuning& start = {}) {
    std::vector<Step> steps = steps_for(card());
    std::erase_if(steps, [&](const Step& step) {
      return std::ranges::any_of(words, [&](const std::string& w) { return step.name.find(w) == std::string::npos; });
    });
    stored = start;
    return cli::search(steps, card(), start, seconds, *this);
  }

  double now() override { return clock; }
  double time(const Probe& probe, const Tuning& tuning) override {
    clock += 1;
    return formula_(probe, tuning) / 1000;
  }
  std::size_t compilers() override { return 8; }
  void compile(std::span<const cli::Upcoming> upcoming) override {
    batches.emplace_back(upcoming.begin(), upcoming.end());
  }
  void working(const Step& step) override { first_visits.try_emplace(step.name, clock); }
  void kept(const Step& /*step*/, const Candidate& after, double /*speedup*/) override {
    stored = stored.with(after.row);
  }
  void failed(const Step& /*step*/, const Candidate& /*candidate*/, const Error& /*cause*/) override { ++failures; }

  double clock = 0;
  Tuning stored;
  int failures = 0;
  std::vector<std::vector<cli::Upcoming>> batches;
  std::map<std::string, double> first_visits;

 private:
  Formula formula_;
};

double radix_formula(const Probe& probe, const Tuning& tuning) {
  const RadixShape shape = choice_for(probe, tuning).radix;
  return penalty(shape.threads, 128) * penalty(shape.items, 12) * penalty(shape.digit_bits, 6);
}

const std::vector<std::string> long_radix{"radix_passes for 32-bit keys, arrays over 1048576"};

TEST(Tuner, FindsTheBestRadixPassForTheSortsThatItTimedAlone) {
  Model model(radix_formula);
  const Outcome outcome = model.search(long_radix);
  const RadixShape shape = choice_for(3'000'000, 1, outcome.tuning).radix;
  EXPECT_EQ(std::tuple(shape.threads, shape.items, shape.digit_bits), std::tuple(128U, 12U, 6U));
  EXPECT_TRUE(outcome.finished && outcome.tuning == model.stored && outcome.tuning.rows.size() == 1);
  EXPECT_FALSE(choice_for(1'000'000, 1, outcome.tuning).rationale.uses_file);
  EXPECT_FALSE(choice_for(3'000'000, 2, outcome.tuning).rationale.uses_file);
  EXPECT_EQ(model.search(long_radix, 1e9, outcome.tuning).kept, 0);
}

TEST(Tuner, LooksPastAWorseDigitWidthAtOnce) {
  Model model([](const Probe& probe, const Tuning& tuning) {
    const std::uint32_t bits = choice_for(probe, tuning).radix.digit_bits;
    return bits == 4 ? 0.8 : bits == 8 ? 1 : 1.2;
  });
  const Tuning tuning = model.search({"radix_passes for 32-bit keys"}, 1000).tuning;  // Too short for a second sweep.
  EXPECT_EQ(choice_for(3'000'000, 1, tuning).radix.digit_bits, 4);
}

TEST(Tuner, FindsTheBestTilesAndGrids) {
  const Tuning best_tiles = Model([](const Probe& probe, const Tuning& tuning) {
                              const TileShape shape = choice_for(probe, tuning).tile;
                              return penalty(shape.tile(), 2048) * penalty(shape.items, 16);
                            })
                                .search({"tiles for 32-bit keys", "up to 1024"})
                                .tuning;
  for (const std::int64_t slices : {1, 500}) {
    const TileShape shape = choice_for(700, slices, best_tiles).tile;
    EXPECT_EQ(std::pair(shape.threads, shape.items), std::pair(128U, 16U));
  }

  Model model([](const Probe& probe, const Tuning& tuning) {
    const bool needs = probe.call == Probe::Call::copy_by_coordinates;
    const Row& row = grid_row(needs, card(), tuning);
    if (row.grid_kind == 0) return (needs ? 1 : 3) * penalty(row.block_size, 64);
    return (needs ? 3 : 1) * penalty(row.block_size, 512) * penalty(row.box_width, 128);
  });
  const Tuning best_grids = model.search({"grids"}).tuning;
  EXPECT_TRUE(grid_row(true, card(), best_grids) == Row(grids, {.needs_coordinates = exactly(1)}, {0, 64, 32}));
  EXPECT_TRUE(grid_row(false, card(), best_grids) == Row(grids, {.needs_coordinates = exactly(0)}, {1, 512, 128}));
}

TEST(Tuner, FindsTheBestRankingAndWhereItLoses) {
  Model model([](const Probe& probe, const Tuning& tuning) {
    const SortChoice choice = choice_for(probe, tuning);
    if (choice.method != Method::rank) return probe.shape[0] > 1 << 16 ? 0.5 : 100;
    return penalty(choice.rank.ways, 8) * penalty(choice.rank.threads, 256) * penalty(choice.rank.ways_per_thread, 2);
  });
  const Tuning tuning = model.search({"rank_sorts for 32-bit keys"}).tuning;
  const RankShape shape = choice_for(10'000, 1, tuning).rank;
  EXPECT_EQ(std::tuple(shape.ways, shape.threads, shape.ways_per_thread), std::tuple(8U, 256U, 2U));
  EXPECT_EQ(choice_for(200'000, 1, tuning).method, Method::radix);
}

TEST(Tuner, FindsTheBestScans) {
  const auto scan = [](const Shape& shape, const Tuning& tuning) {
    const std::int64_t columns = shape.size() == 1 ? 1 : shape[1];
    return choose_scan({shape[0], columns, columns, 1, 1}, card(), tuning).shape;
  };
  Model model([&](const Probe& probe, const Tuning& tuning) {
    const GroupShape shape = scan(probe.shape, tuning);
    return penalty(shape.threads, 512) * penalty(shape.items, 4);
  });
  const Tuning arrays = model.search({"32-bit sums, arrays over"}).tuning;
  EXPECT_EQ(std::pair(scan({1 << 24}, arrays).threads, scan({1 << 24}, arrays).items), std::pair(512U, 4U));
  EXPECT_EQ(scan({1 << 16}, arrays).threads, 256);
  EXPECT_EQ(scan({5000, 100}, model.search({"32-bit sums, columns"}).tuning).threads, 512);
}

SelectChoice select_from(std::int64_t length, std::int64_t k, const Tuning& tuning) {
  return choose_select({length, 1, k, false, 32}, card(), tuning);
}

TEST(ChooseSelect, SortsWhereALoopOverKCouldWrap) {
  const auto selects = [](std::int64_t length) {
    SelectTraits traits{length, 1, length - 1, false, 8};
    traits.sorted = false;
    return choose_select(traits, card(), {}).selects;
  };
  EXPECT_TRUE(selects(0xfff00000));
  EXPECT_FALSE(selects(0xffffffff));
}

TEST(Tuner, FindsTheBestFilterSelectAndWhereItBeatsSorting) {
  Model model([&](const Probe& probe, const Tuning& tuning) {
    const SelectChoice choice = select_from(probe.shape[0], probe.k, tuning);
    if (probe.shape[0] <= 1 << 10) return choice.selects ? 2.0 : 1.0;
    if (choice.rounds().empty()) return 100.0;
    return penalty(choice.rounds()[0].shape.threads, 128) * penalty(choice.rounds()[0].shape.items, 8);
  });
  const Tuning tuning = model.search({"filter_selects for 32-bit top 64, arrays"}).tuning;
  EXPECT_FALSE(select_from(1 << 10, 10, tuning).selects);
  const GroupShape longer = select_from((1 << 10) + 1, 10, tuning).round_storage[0].shape;
  EXPECT_EQ(std::pair(longer.threads, longer.items), std::pair(128U, 8U));
  EXPECT_FALSE(select_from(1 << 20, 10000, tuning).rationale.uses_file);
}

TEST(Tuner, FindsTheBestRadixSelectForALargeK) {
  Model model([&](const Probe& probe, const Tuning& tuning) {
    const SelectChoice choice = select_from(probe.shape[0], probe.k, tuning);
    return choice.selects ? penalty(choice.threads, 128) * penalty(choice.digit_bits, 8) : 100;
  });
  const SelectChoice choice = select_from(1 << 20, 10000, model.search({"32-bit top 6000, arrays"}).tuning);
  EXPECT_EQ(std::pair(choice.threads, choice.digit_bits), std::pair(128U, 8U));
}

TEST(Tuner, MovesEachCrossoverToWhereTheTimesCross) {
  Model model([](const Probe& probe, const Tuning& tuning) {
    const Shape& shape = probe.shape;
    const bool should_merge = shape.size() == 1 ? shape[0] <= 1 << 13 : shape[1] <= 1 << 17;
    return choice_for(probe, tuning).is_radix() != should_merge ? 1 : 1.2;
  });
  const Tuning tuning = model.search({"crossovers for 32-bit keys"}).tuning;
  for (const auto& [longest, slices] : {std::pair(1 << 13, 1), std::pair(1 << 17, 9)}) {
    EXPECT_EQ(choice_for(longest, slices, tuning).method, slices == 1 ? Method::rank : Method::merge);
    EXPECT_EQ(choice_for(longest + 1, slices, tuning).method, Method::radix);
  }
}

TEST(Tuner, KeepsNothingForNoiseDriftOrATinyGain) {
  Random random(1);
  double drift = 1;
  const Model::Formula formulas[] = {
      [&](const Probe&, const Tuning&) { return 1 + static_cast<double>(below(random, 300)) / 1000; },
      [&](const Probe&, const Tuning&) { return drift *= 0.99; },
      [](const Probe&, const Tuning& tuning) { return tuning == Tuning{} ? 1 : 0.98; }};
  for (const Model::Formula& formula : formulas) {
    const Outcome outcome = Model(formula).search({"32-bit keys, arrays"});
    EXPECT_GT(outcome.tried, 30);
    EXPECT_EQ(outcome.kept, 0);
  }
}

TEST(Tuner, PassesOverWhatIsWrongOrRefusedHoweverFast) {
  Model model([](const Probe& probe, const Tuning& tuning) {
    const RadixShape shape = choice_for(probe, tuning).radix;
    if (shape.digit_bits == 6 && probe.shape[0] > 1 << 23) throw cli::WrongResult("wrong");
    if (shape.threads == 128) throw DeviceError("it does not compile");
    return radix_formula(probe, tuning);
  });
  const Outcome outcome = model.search(long_radix);
  const RadixShape shape = choice_for(3'000'000, 1, outcome.tuning).radix;
  EXPECT_TRUE(shape.items == 12 && shape.digit_bits != 6 && shape.threads != 128);
  EXPECT_TRUE(model.failures > 1);

  Model broken([](const Probe&, const Tuning&) -> double { throw cli::WrongResult("wrong"); });
  EXPECT_THROW(broken.search(long_radix), cli::WrongResult);
}

TEST(Tuner, StopsOnTimeWithItsGainsStored) {
  for (const double seconds : {0, 1, 100, 333, 1000}) {
    Model model(radix_formula);
    const Outcome outcome = model.search({"radix_passes for 32-bit keys"}, seconds);
    EXPECT_TRUE(model.clock <= seconds && model.clock >= seconds - 1 && !outcome.finished) << model.clock;
    EXPECT_TRUE(outcome.tuning == model.stored && (outcome.kept > 0) == (seconds >= 100));
  }
}

TEST(Tuner, LeavesOutProbesThatWouldUseUpTheTime) {
  Model model([](const Probe& probe, const Tuning& tuning) {
    return radix_formula(probe, tuning) * (probe.shape[0] > 1 << 20 ? 1e8 : 1);
  });
  const Outcome outcome = model.search({"radix_passes for 32-bit keys, arrays"}, 1e6);
  EXPECT_FALSE(outcome.finished || choice_for(3'000'000, 1, outcome.tuning).rationale.uses_file);
  EXPECT_EQ(choice_for(1'000'000, 1, outcome.tuning).radix.digit_bits, 6);
}

TEST(Tuner, MovesTheSegmentsThatAreSortedByDigits) {
  const auto compared = [](std::int64_t length, const Tuning& tuning) {
    const SortTraits pairs{length, 1, true, false, false, 32, 4, 4, 2};
    return choose_sort(pairs, card(), tuning).bins_tile.tile();
  };
  Model model([&](const Probe& probe, const Tuning& tuning) {
    return (probe.segment_length > compared(probe.shape[0], tuning)) == (probe.segment_length > 2048) ? 1 : 1.2;
  });
  const Tuning tuning = model.search({"32-bit pairs, segments"}).tuning;
  for (const std::int64_t length : {1 << 19, 1 << 25}) EXPECT_EQ(compared(length, tuning), 2048);
}

TEST(Tuner, VisitsEveryHeadlineCaseInTheFirstPartOfItsTime) {
  Model model([](const Probe&, const Tuning&) { return 1; });
  model.search({}, 1000);
  std::set<const Table*> tables;
  for (const Step& step : steps_for(card())) {
    if (!step.is_headline) continue;
    EXPECT_LT(model.first_visits.at(step.name), 750) << step.name;
    tables.insert(step.table);
  }
  EXPECT_EQ(tables, (std::set{&radix_passes, &rank_sorts, &tiles, &radix_tiles, &filter_selects, &scan_tiles}));
}

TEST(Tuner, CompilesACandidateForEachCoreBeforeItTimesAny) {
  Model model([&](const Probe& /*probe*/, const Tuning& tuning) {
    EXPECT_EQ(std::ranges::count(model.batches.back(), tuning, &cli::Upcoming::tuning), 1);
    return 1;
  });
  const Outcome outcome = model.search(long_radix);
  EXPECT_EQ(model.batches.at(0).size(), 1 + model.compilers());  // The holder is there too.
  EXPECT_LE(3 * model.batches.size(), outcome.tried);
}

TEST(Tuner, TimingsCompileNothingThatWasCompiledAhead) {
  std::atomic<int> compiled = 0;
  cli::Meter meter(simulator("nvidia", [&](backends::sim::Options& o) { o.edit = [&](ir::Kernel&) { ++compiled; }; }));
  const std::vector<Probe> probes{{.shape = {200}},
                                  {.call = Probe::Call::merge_sort, .shape = {200}},
                                  {.call = Probe::Call::scan, .shape = {200}},
                                  {.call = Probe::Call::top_k, .shape = {300}},
                                  {.has_values = true, .shape = {200}, .segment_length = 20}};
  const cli::Upcoming upcoming[] = {{probes, {}}, {probes, {{{tiles, {}, {64, 4}}, {scan_tiles, {}, {4, 64}}}}}};
  meter.compile(upcoming);
  const int ahead = compiled;
  EXPECT_GT(ahead, probes.size());
  for (const cli::Upcoming& each : upcoming) {
    for (const Probe& probe : probes) meter.time(probe, each.tuning);
  }
  EXPECT_EQ(compiled, ahead);
}

// The file is what the tuner prints. It is compiled here as it would be in shipped.cpp.
TEST(Tuner, PrintsRowsThatCompileAndChooseAsTheFilesDo) {
  using enum Architecture;
  constexpr static Row pasted[] = {
#include "pasted_rows.inc"
  };
  const Tuning shipped{{std::begin(pasted), std::end(pasted)}};
  const Tuning stored = parse_tuning(with_tuned_rows("", {}, "", shipped)).at(0).tuning;
  DeviceFacts facts = card();
  facts.description = "A \"Card\"\n";
  EXPECT_EQ(as_shipped_rows(stored, facts), read_tuning_bytes(PASTED_ROWS));
  for (const Step& step : steps_for(facts))
    EXPECT_EQ(step.plans(facts, shipped), step.plans(facts, stored)) << step.name;
  EXPECT_EQ(choice_for(1000, 1, shipped).method, Method::tile);

  const auto is_shipped_only = [](const Field& field) { return field.kind == Kind::shipped_only; };
  for (const Table* table : file_tables)
    EXPECT_TRUE(std::ranges::is_sorted(table->fields, {}, is_shipped_only)) << table->name;
}

TEST(ShippedRows, NoEstimateOfAnArchitectureHidesAGeneralRowThatStandsBeforeIt) {
  std::set<const Table*> have_general_rows;
  for (const Row& row : shipped_rows()) {
    if (row.source.starts_with(timed_on)) continue;
    if (row.architecture == Architecture::any) have_general_rows.insert(row.table);
    EXPECT_EQ(row.architecture == Architecture::any, have_general_rows.contains(row.table)) << row.table->name;
  }
}

TEST(Tuner, ProposesRowsOfEveryTableAndOnlyThoseThatAFileCanHold) {
  for (const std::string& profile : backends::sim::profile_names()) {
    DeviceFacts facts = backends::sim::profile(profile).facts;
    facts.is_real_gpu = profile != "intel";
    if (profile == "intel") facts.architecture = Architecture::cpu;
    std::map<const Table*, Tuning> proposed;
    for (const Step& step : steps_for(facts)) {
      if (step.name.find(" 32-bit keys") != std::string::npos || step.probes[0].has_values) continue;  // To save time.
      for (const Field& field : step.table->fields) {
        for (const Candidate& each : step.neighbours(field, 4, facts, {}))
          proposed[step.table].rows.push_back(each.row);
      }
    }
    if (profile == "nvidia") {
      EXPECT_EQ(proposed.size(), file_tables.size());
    }
    for (const auto& [table, rows] : proposed) {
      EXPECT_TRUE(parse_tuning(with_tuned_rows("", {}, "", rows)).at(0).tuning == rows) << profile << table->name;
    }
  }
}

TEST(Tuner, TimesOnADeviceUnderTheGivenRowsAndChecksTheResult) {
  // Groups of 64 lose all their work.
  cli::Meter meter(simulator("nvidia", [](backends::sim::Options& options) {
    options.edit = [](ir::Kernel& kernel) {
      if (kernel.group_shape[0] == 64) kernel.code.clear();
    };
  }));
  const Tuning faulty{{{tiles, {}, {64, 4}}, {grids, {}, {0, 64, 8}}, {scan_tiles, {}, {4, 64}}}};
  using enum Probe::Call;
  for (const Probe::Call call : {sort, merge_sort, scan, top_k, copy_by_position, copy_by_coordinates}) {
    const Probe probe{.call = call, .shape = call >= copy_by_position ? Shape{2, 3, 40} : Shape{200}};
    EXPECT_GT(meter.time(probe, {}), 0);
    EXPECT_THROW(meter.time(probe, faulty), cli::WrongResult);
  }
}

TEST(Tuner, StoresBesideWhatOthersStoreAndNeverOverDamage) {
  const TemporaryFolder folder;
  const std::filesystem::path path = folder.path() / "tuning.json";
  const auto add = [&](const DeviceIdentity& device, const Tuning& rows) {
    const std::string bytes = with_tuned_rows(read_for_update(path, device).bytes, device, "", rows);
    std::ofstream(path) << bytes;
  };
  const DeviceIdentity first{"cuda", "One", 32};
  const DeviceIdentity second{"cuda", "Two", 32};
  const Tuning tile{{{tiles, {}, {64, 4}}}};
  const Tuning crossover{{{crossovers, {}, {5}}}};
  add(first, tile);
  add(second, crossover);
  add(first, crossover);
  EXPECT_TRUE(read_for_update(path, first).rows == crossover.with(tile.rows[0]));
  EXPECT_TRUE(read_for_update(path, second).rows == crossover);

  std::ofstream(path) << "{";
  EXPECT_THROW(read_for_update(path, first), InvalidArgument);
}

}  // namespace
}  // namespace lanesort::test
