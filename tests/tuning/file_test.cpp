// The tuning file: its format, where it is looked for, and what its rows do. version1.json stands for the files that
// users have, so it never changes.
#include <gmock/gmock.h>
#include <sys/stat.h>

#include <fstream>

#include <lanesort/kernel.hpp>
#include <lanesort/lanesort.hpp>

#include "api/devices.hpp"
#include "api/runtime.hpp"
#include "backends/surroundings.hpp"
#include "backends/vendors.hpp"
#include "kernel/kernel.hpp"
#include "support/devices.hpp"
#include "support/scan_case.hpp"
#include "support/select_case.hpp"
#include "tuning/random_rows.hpp"
#include "tuning/tuning_file.hpp"

namespace lanesort::test {
namespace {

using namespace tuning;
using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

std::string sample() { return read_tuning_bytes(VERSION1_SAMPLE); }

/// The sample with the first `from` replaced.
std::string changed(const std::string& from, const std::string& to) {
  std::string text = sample();
  return text.replace(text.find(from), from.size(), to);
}

std::string error_of(const std::function<void()>& work) {
  try {
    work();
  } catch (const InvalidArgument& error) {
    return error.what();
  }
  return "no error";
}

std::string explained(const Device& device, const Shape& shape) {
  return plan_sort(Array<std::uint32_t>(device, shape)).explain();
}

TEST(TuningFile, Version1OpensWhole) {
  const Conditions words{.key_bytes = {3, 4}, .value_bytes = {0, 4}, .length = {4097, 1LL << 32}};
  const std::vector<TuningEntry> expected{
      {{"cuda", "An Example GPU", 32}, "2026-11-30", "0.1.0", {{{radix_passes, {}, {8, 17, 512, 0}}}}},
      {{"sim", "Simulated GPU (nvidia profile)", 32},
       "2026-12-25",
       "0.1.0",
       {{{radix_passes, words, {7, 12, 160, 3}},
         {tiles, {.length = up_to(512), .slices = up_to(1)}, {64, 8}},
         {crossovers, {.key_bits = {17, 32}, .slices = up_to(1)}, {8192}},
         {crossovers, {.key_bits = {17, 32}, .slices = at_least(2)}, {32768}},
         {grids, {.needs_coordinates = exactly(1)}, {0, 128, 32}},
         {grids, {.needs_coordinates = exactly(0)}, {1, 256, 16}}}}}};
  EXPECT_TRUE(parse_tuning(sample()) == expected);

  std::string written;
  for (const TuningEntry& entry : expected) written = with_tuned_rows(written, entry.device, entry.date, entry.tuning);
  const std::vector<TuningEntry> read = parse_tuning(written);
  ASSERT_EQ(read.size(), 2);
  for (std::size_t i = 0; i < 2; ++i) {
    EXPECT_TRUE(read[i].device == expected[i].device && read[i].tuning == expected[i].tuning);
    EXPECT_EQ(read[i].date, expected[i].date);
  }
}

TEST(TuningFile, MeansTheSameHoweverItWasSaved) {
  std::string windows = "\xef\xbb\xbf";
  for (const char c : sample()) windows += c == '\n' ? "\r\n" : std::string(1, c);
  std::string version_last = changed(R"("format_version": 1,)", "");
  version_last.insert(version_last.rfind('}'), R"(, "format_version": 1)");
  for (const std::string& text :
       {windows, version_last, changed(R"("digit_bits": 7)", R"("digit_bits": 7.0, "note": {"by": ["me", null]})"),
        changed(R"("block_size": 64, "items_per_thread": 8)", R"("items_per_thread": 8, "block_size": 6.4e1)"),
        changed(R"("max_length": 512,)", R"("max_length": 512, "min_k": 9, "max_elements": 1, "register_words": 1,)"),
        changed(R"("grids")", R"("scans": [{"block_size": -1}], "\u0067rids")")}) {
    EXPECT_TRUE(parse_tuning(text) == parse_tuning(sample())) << text;
  }
}

TEST(TuningFile, ARefusalNamesTheCause) {
  std::string long_list = "[0";
  for (int i = 0; i < 1000; ++i) long_list += ",0";
  const std::pair<std::string, const char*> cases[] = {
      {"", "not valid JSON"},
      {sample().substr(0, 300), "line 13"},
      {sample() + "}", "not valid JSON"},
      {sample() + '\0', "is zero"},
      {changed("Example", "\xff"), "UTF-8"},
      {"[]", "it is [], and must be an object"},
      {"{}", "format_version is missing"},
      {R"({"format_version": 1})", "devices is missing"},
      {R"({"devices": 3, "format_version": 2})", "format_version is 2, which is newer than the 1"},
      {changed(": 1,", R"(: "1",)"), R"(format_version is "1")"},
      {changed(": 7,", ": 12,"),
       "devices[1].radix_passes[0].digit_bits is 12, and must be a whole number from 4 to 11"},
      {changed(R"("digit_bits": 7,)", ""), "digit_bits is missing"},
      {changed(": 7,", R"(: 7, "digit_bits": 7,)"), R"("digit_bits" twice)"},
      {changed(": 64,", ": 48,"), "tiles[0].block_size is 48, and must be a power of two from 1 to 1024"},
      {changed(": 64,", ": 4,"), "block_size times items_per_thread is 32, and must be from 64"},
      {changed("4294967296", "4096"), "max_length is 4096, and must be a whole number from 4097"},
      {changed("boxes", "\\u001b[2J"), R"(kind is "\u001b[2J", and must be "flat" or "boxes")"},
      {changed(R"("grids")", R"("scan_tiles": [{"block_size": 1, "items_per_thread": 8}], "grids")"),
       "scan_tiles[0].block_size is 1, and must be a power of two from 64"},
      {changed("true", "1"), "needs_coordinates is 1, and must be true or false"},
      {changed(R"("tiles": [)", R"("tiles": [7, )"), "tiles[0] is 7, and must be an object"},
      {changed("An Example", std::string(300, 'x')), "at most 256 bytes"},
      {changed(R"("devices": [)",
               R"("devices": [{"backend": "cuda", "product": "An Example GPU", "subgroup_width": 32},)"),
       "devices[1] is a second entry"},
      {sample() + std::string(max_tuning_bytes, ' '), "limit of 1048576 bytes"},
      {std::string(max_tuning_bytes, '['), "limit of 16 levels"},
      {long_list + "]", "limit of 1000"},
  };
  for (const auto& each : cases) {
    const std::string error = error_of([&] { parse_tuning(each.first); });
    EXPECT_THAT(error, HasSubstr(each.second));
    EXPECT_LT(error.size(), 300);
  }
}

TEST(TuningFile, EveryNumberIsChecked) {
  const std::string text = sample();
  int numbers = 0;
  for (std::size_t colon = text.find(": "); colon != std::string::npos; colon = text.find(": ", colon + 1)) {
    const std::size_t digits = text.find_first_not_of("0123456789", colon + 2) - colon - 2;
    if (digits == 0) continue;
    ++numbers;
    for (const char* wild : {"-1", "0.5", "9223372036854775808", "1e300", "1e999", "null", "true", "[8]"}) {
      const std::string damaged = std::string(text).replace(colon + 2, digits, wild);
      EXPECT_THROW(parse_tuning(damaged), InvalidArgument) << damaged;
    }
  }
  EXPECT_EQ(numbers, 32);
}

TEST(TuningFile, NewRowsLeaveAllElse) {
  const std::string before = changed(R"("merge_up_to": 32768)", R"("merge_up_to": 32768, "note": "mine")");
  std::vector<TuningEntry> expected = parse_tuning(before);
  Tuning& own = expected[1].tuning;
  own.rows[2].merge_up_to = 4;
  own.rows.insert(own.rows.begin() + 1, {tiles, {.slices = at_least(2)}, {32, 2}});

  const std::string after = with_tuned_rows(before, expected[1].device, "2027-01-01", {{own.rows[1], own.rows[3]}});
  const std::vector<TuningEntry> read = parse_tuning(after);
  EXPECT_TRUE(read.at(0) == expected[0] && read.at(1).tuning == own);
  EXPECT_EQ(read.at(1).date, "2027-01-01");
  EXPECT_THAT(after, HasSubstr(R"("note": "mine")"));
}

TEST(TuningFile, ADeviceIsKnownByItsProductInAnyEncodingAndNotByItsIndex) {
  const DeviceIdentity device = identity_of({.name = "opencl:3", .description = "Caf\xe9 \"{}\"", .subgroup_width = 8});
  EXPECT_TRUE(device == identity_of({.name = "opencl", .description = "Caf\xe9 \"{}\"", .subgroup_width = 8}));
  EXPECT_TRUE(parse_tuning(with_tuned_rows("", device, "", {})).at(0).device == device);
}

TEST(ShippedRows, EndEachTableWithARowForEveryCallAndHideNoRow) {
  const std::span<const Row> rows = shipped_rows();
  for (const Row& row : rows) {
    EXPECT_FALSE(row.source.empty() || row.is_from_file());
    const auto is_for_all = [&](const Row& other) { return other.table == row.table && other.when == Conditions{}; };
    for (const Row& earlier : rows.first(&row - rows.data())) {
      const bool serves = earlier.architecture == row.architecture || earlier.architecture == Architecture::any;
      EXPECT_FALSE(serves && (earlier.replaces(row) || is_for_all(earlier))) << row.table->name;
    }
    EXPECT_TRUE(std::ranges::any_of(rows, [&](const Row& other) {
      return is_for_all(other) && other.architecture == Architecture::any;
    })) << row.table->name;
  }
}

TEST(ShippedRows, ServeEveryCardOfAVendor) {
  using backends::amd_architecture, backends::architecture_of, backends::nvidia_architecture;
  using enum Architecture;
  const std::tuple<Architecture, Architecture, Architecture> cards[] = {
      // What the driver reports, the card's architecture, and whose rows it takes.
      {nvidia_architecture(52), pascal, pascal},
      {nvidia_architecture(72), volta, hopper},
      {nvidia_architecture(75), turing, hopper},
      {nvidia_architecture(86), ampere, hopper},
      {nvidia_architecture(89), ada, hopper},
      {nvidia_architecture(90), hopper, hopper},
      {nvidia_architecture(120), blackwell, hopper},
      {nvidia_architecture(200), hopper, hopper},
      {amd_architecture("gfx906"), gcn, rdna3},
      {amd_architecture("gfx90a:xnack-"), cdna, rdna3},
      {amd_architecture("gfx1030"), rdna2, rdna3},
      {amd_architecture("gfx1201"), rdna4, rdna3},
      {architecture_of(0x1002, "Radeon"), rdna3, rdna3},
      {architecture_of(0x10de, "RTX"), hopper, hopper},
      {architecture_of(0x8086, "Arc"), xe, xe},
      {architecture_of(0x106b, "M1"), apple, any},
      {architecture_of(0x13b5, "Mali"), any, any}};
  const Tuning none;
  for (const auto& [reported, expected, of_rows] : cards) {
    EXPECT_EQ(reported, expected);
    EXPECT_EQ(Lookup({.key_bytes = 4}, {.architecture = reported}, none).find(radix_passes).architecture, of_rows);
  }
}

TEST(TunedRows, ComeBeforeTheShippedOnesAndExplainNamesTheirFile) {
  const Variable named("LANESORT_TUNING", VERSION1_SAMPLE);
  const Device device = simulator("nvidia");
  const auto names_file = HasSubstr("tuning file: \"" VERSION1_SAMPLE "\", of \"2026-12-25\"\n");
  EXPECT_THAT(explained(device, {500}), AllOf(HasSubstr("sort_tiles: 1 x 64 threads"), names_file));
  EXPECT_THAT(explained(device, {8192}), AllOf(HasSubstr("algorithm: rank"), names_file));
  EXPECT_THAT(explained(device, {8193}), AllOf(HasSubstr("onesweep_pass: 5 x 160 threads"), names_file));
  EXPECT_THAT(explained(device, {2, 32768}), HasSubstr("algorithm: merge"));
  EXPECT_THAT(explained(device, {2, 32769}), HasSubstr("algorithm: onesweep"));
  EXPECT_THAT(explained(device, {513}),
              AllOf(HasSubstr("rank_tiles: 1 x 1024 threads"), Not(HasSubstr(VERSION1_SAMPLE))));

  std::array<std::uint32_t, 3> group{};
  const Device watched = simulator("nvidia", [&](backends::sim::Options& options) {
    options.edit = [&](ir::Kernel& kernel) { group = kernel.group_shape; };
  });
  const auto by_position = [](auto at, auto out) { out[at] = 1; };
  parallel_for(Items{64, 64}, by_position, Array<int>(watched, {64, 64}));
  EXPECT_THAT(group, testing::ElementsAre(16, 16, 1));
}

TEST(TunedRows, ReachScansSelectionAndTheHybridSort) {
  const Device device = simulator("nvidia");
  const TemporaryFolder folder;
  const std::filesystem::path path = folder.path() / "tuning.json";
  std::ofstream(path) << changed(R"("radix_passes": [
        {
)",
                                 R"("scan_tiles": [{"max_element_words": 1, "block_size": 64, "items_per_thread": 2}],
       "scan_runs": [{"min_side_by_side": 8, "runs_per_unit": 512, "block_size": 32, "min_chunk": 64, "unsplit_up_to": 999}],
       "radix_selects": [{"max_k": 8, "block_size": 128, "digit_bits": 8, "min_chunk": 1024, "min_survivors": 128,
                          "sort_up_to": 600, "unsplit_up_to": 2000}],
       "filter_selects": [{"max_k": 7, "block_size": 64, "items_per_thread": 4, "skip_up_to": 600, "unsplit_up_to": 2000}],
       "hybrid_msd": [{"max_length": 1000000, "bucket_goal": 0}], "radix_passes": [{)");
  const Variable named("LANESORT_TUNING", path.c_str());
  const Device tuned = simulator("nvidia");
  const auto scan = [](const Device& on, const Shape& shape) {
    return plan_inclusive_scan(Array<int>(on, shape), Array<int>(on, shape), {.axis = 0}).explain();
  };
  const auto top = [](const Device& on, std::int64_t k) {
    return plan_top_k(Array<float>(on, {1000}), k, Array<float>(on, {k}), Array<int>(on, {k})).explain();
  };
  const auto sort = [](const Device& on) { return plan_sort(Array<std::uint64_t>(on, {1 << 19})).explain(); };
  const auto from_file = HasSubstr(tuning::in_quotes(text_of(path)));
  EXPECT_THAT(scan(tuned, {1280}), AllOf(HasSubstr("10 x 64 threads"), from_file));
  EXPECT_THAT(scan(tuned, {999, 64}), AllOf(HasSubstr("2 x 32 threads"), from_file));
  EXPECT_THAT(top(tuned, 8), AllOf(HasSubstr("algorithm: radix select"), HasSubstr("1 x 128 threads"), from_file));
  EXPECT_THAT(top(tuned, 9), AllOf(HasSubstr("algorithm: filter select"), Not(from_file)));
  EXPECT_THAT(top(tuned, 7), AllOf(HasSubstr("algorithm: filter select"), HasSubstr("1 x 64 threads"), from_file));
  EXPECT_THAT(sort(tuned), AllOf(HasSubstr("algorithm: onesweep"), from_file));
  EXPECT_THAT(sort(device), HasSubstr("algorithm: hybrid MSD"));
}

TEST(TunedRows, AtTheirLimitsChangeNoResult) {
  Random random(1 + testing::GTEST_FLAG(random_seed));
  for (int turn = 0; turn < 24; ++turn) {
    const Tuning rows = random_rows(random);
    const Device device = simulator(one_of(random, {"nvidia", "amd", "apple", "minimal"}), [&](auto& options) {
      if (turn % 5 == 0) options.facts.architecture = Architecture::cpu;
    });
    const std::string file = with_tuned_rows("", identity_of(detail::backend_of(device)->facts()), "", rows);
    SCOPED_TRACE(file);
    ASSERT_TRUE(parse_tuning(file).at(0).tuning == rows);
    detail::Access::runtime(device)->retune(rows);

    const std::int64_t length = 2100 + below(random, 2100);
    SortCase sort = random_sort_case(turn % 3 == 0 ? Shape{length / 4, 3} : Shape{length}, random);
    sort.options.axis = 0;
    ASSERT_TRUE(selects_right(device, sort, 1 + below(random, 100)));
    if (turn % 3 == 1) sort.extent = random_segments(length, length / 2, random);
    ASSERT_TRUE(sorts_right(device, sort));

    ScanCase scan = random_scan_case(device, turn % 3 == 0 ? Shape{length / 4, 9} : Shape{length}, random);
    scan.axis = 0;
    scan.extent = sort.extent;
    ASSERT_TRUE(scans_right(device, scan));
  }
}

TEST(TunedRows, NeverFillTheMemoryWithCountersForShortSlices) {
  const Device device = simulator("apple", [](auto& options) { options.facts.max_buffer_bytes = 300'000; });
  detail::Access::runtime(device)->retune({{{tiles, {}, {16, 4}}, {crossovers, {}, {0}}}});
  EXPECT_THAT(explained(device, {10, 65}), HasSubstr("algorithm: onesweep"));
  EXPECT_LE(plan_sort(Array<std::uint32_t>(device, {1000, 65})).scratch_bytes(), 300'000);
}

class TuningPlaces : public testing::Test {
 protected:
  static void write(const std::filesystem::path& path, const std::string& text) {
    std::filesystem::create_directories(path.parent_path());
    std::ofstream(path) << text;
  }

  /// What two devices of the profile print as they open and explain a sort, and then that explanation.
  static std::pair<std::string, std::string> open_twice(const char* profile) {
    testing::internal::CaptureStderr();
    explained(simulator(profile), {500});
    const std::string explanation = explained(simulator(profile), {500});
    return {testing::internal::GetCapturedStderr(), explanation};
  }

  const TemporaryFolder folder_;
  const Variable home_{"HOME", folder_.path()};
  const Variable windows_home_{"APPDATA", folder_.path()};
  const Variable no_config_{"XDG_CONFIG_HOME", nullptr};
  const Variable unnamed_{"LANESORT_TUNING", nullptr};
  const std::filesystem::path default_ = tuning_path();
  const std::filesystem::path other_ = folder_.path() / "other.json";
};

TEST_F(TuningPlaces, TheUsersFileIsReadOnceUnlessTheVariableIsEmpty) {
  ASSERT_THAT(default_.generic_string(),
              AllOf(testing::StartsWith(folder_.path().generic_string()), testing::EndsWith("lanesort/tuning.json")));
  EXPECT_THAT(open_twice("nvidia"), testing::Pair("", Not(HasSubstr("tuning file"))));
  write(default_, sample());
  EXPECT_THAT(open_twice("nvidia"), testing::Pair("", HasSubstr(tuning::in_quotes(text_of(default_)))));
  const Device opened = simulator("nvidia");
  const Variable empty("LANESORT_TUNING", "");
  EXPECT_THAT(open_twice("nvidia"), testing::Pair("", Not(HasSubstr("tuning file"))));
  write(default_, "damaged");
  EXPECT_THAT(explained(opened, {500}), HasSubstr("1 x 64 threads"));
}

TEST_F(TuningPlaces, ABadFileIsAnErrorIfItWasNamed) {
  const Variable named("LANESORT_TUNING", other_);
  const auto opening = [] { return error_of([] { simulator("nvidia"); }); };
  EXPECT_THAT(opening(), AllOf(HasSubstr(text_of(other_.filename())), HasSubstr("No such file")));
#ifdef _WIN32
  std::filesystem::create_directory(other_);
#else
  ASSERT_EQ(mkfifo(other_.c_str(), 0600), 0);
#endif
  EXPECT_THAT(opening(), HasSubstr("not a regular file"));
  std::filesystem::remove(other_);
  write(other_, changed(": 1,", ": 2,"));
  EXPECT_THAT(opening(), AllOf(HasSubstr(text_of(other_.filename())), HasSubstr("format_version is 2")));
  std::filesystem::resize_file(other_, 1LL << 32);
  EXPECT_THAT(opening(), HasSubstr("limit of 1048576 bytes"));
  EXPECT_THAT(explained(Device::open("cpu"), {500}), Not(HasSubstr("tuning")));
}

TEST_F(TuningPlaces, ABadFileInTheDefaultPlaceIsOneWarning) {
  write(default_, changed(": 7,", ": 12,"));
  const auto [warnings, explanation] = open_twice("nvidia");
  EXPECT_EQ(std::ranges::count(warnings, '\n'), 1);
  for (const std::string& text : {warnings, explanation}) {
    EXPECT_THAT(text, AllOf(HasSubstr(tuning::in_quotes(text_of(default_))), HasSubstr("digit_bits is 12")));
  }
  EXPECT_THAT(explanation, HasSubstr("rank_tiles: 1 x 512 threads"));
}

TEST_F(TuningPlaces, AFileForOtherDevicesGetsAMessageIfItWasNamed) {
  const auto names_both = AllOf(HasSubstr("amd profile"), HasSubstr(R"("An\nExample GPU")"));
  write(default_, changed("An Example", "An\\nExample"));
  EXPECT_THAT(open_twice("amd"), testing::Pair("", names_both));
  const Variable named("LANESORT_TUNING", default_.c_str());
  const auto said = open_twice("amd");
  EXPECT_THAT(said, testing::Pair(names_both, names_both));
  EXPECT_EQ(std::ranges::count(said.first, '\n'), 1);
}

}  // namespace
}  // namespace lanesort::test
