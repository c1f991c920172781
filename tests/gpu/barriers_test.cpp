// Takes each barrier and fence out of each kernel in turn. The simulator must object, which shows both that the
// barrier is needed and that the tests would notice its loss.
#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <set>

#include "api/runtime.hpp"
#include "kernel/kernel.hpp"
#include "kernel/language.hpp"
#include "support/devices.hpp"
#include "support/order_case.hpp"
#include "support/runs_case.hpp"
#include "support/scan_case.hpp"
#include "support/select_case.hpp"
#include "tuning/tables.hpp"

namespace lanesort::test {
namespace {

using backends::sim::Options;

struct Case {
  std::string title;
  std::uint32_t width;
  std::function<testing::AssertionResult(const Device&)> run;
  bool forward_progress = true;
  std::uint32_t compute_units = 1;
  std::uint32_t threads = 64;
  Architecture architecture = Architecture::cdna;
};

/// A device of few compute units with small groups, on which short inputs make groups take several tiles each.
testing::AssertionResult run_on_small_device(const Case& c, const std::function<void(ir::Kernel&)>& edit) {
  return c.run(simulator("amd", [&](Options& o) {
    o.facts.subgroup_width = c.width;
    o.facts.forward_progress = c.forward_progress;
    if (!c.forward_progress) o.seed = 1;  // So that tiles are late.
    o.facts.compute_units = c.compute_units;
    o.facts.max_group_size = c.threads;
    o.facts.architecture = c.architecture;
    o.patience = 100'000;
    o.edit = edit;
  }));
}

/// It is no order, so that the checks for such comparators have something to find.
ir::Function trace_less(const void* /*object*/) {
  const auto body = [](const void* /*context*/) {
    const auto word = [](std::uint64_t number) {
      return U32::from_id(ir::emit({.op = ir::Op::parameter, .type = ir::Type::u32, .immediate = number}));
    };
    return std::vector{((word(0) ^ word(1) >> 1) & 1U).id()};
  };
  return ir::trace_function(body, nullptr);
}

/// Any call on u32 keys that are in `mask`, by their own order or by the comparator.
auto ordering(const OrderCase& c, bool by_comparator, std::uint32_t mask = ~0U) {
  return [=](const Device& device) {
    const detail::Callable less{.kind = detail::Callable::Kind::less, .trace = trace_less};
    const auto key_at = [](const std::byte* place) { return read_number(place, DType::u32).integer; };
    UserOrder order{element_for(DType::u32), by_comparator ? &less : nullptr,
                    [&](std::byte* key, Random&) { write_number({.integer = key_at(key) & mask}, key, DType::u32); },
                    [&](const std::byte* a, const std::byte* b, bool) { return key_at(a) < key_at(b); }};
    if (by_comparator) order.before = nullptr;
    Random random(1);
    return orders_right(device, order, c, random);
  };
}

auto sorting(const SortCase& c) {
  return [=](const Device& device) { return sorts_right(device, c); };
}

auto scanning(const ScanCase& c) {
  return [=](const Device& device) { return scans_right(device, c); };
}

/// Enough short segments, and tiles of long ones, that a group takes more than one tile of each kind.
Extent segments_of_every_kind(std::int64_t tile, std::int64_t& length) {
  Ranges ranges{{0, 3 * tile + 5}};
  for (const std::int64_t size : {tile / 3, tile / 8, tile / 8}) {
    ranges.emplace_back(ranges.back().second, ranges.back().second + size);
  }
  for (int i = -9; i <= 9; ++i) ranges.emplace_back(ranges.back().second, ranges.back().second + tile + i);
  length = ranges.back().second;
  return {ranges, true};
}

auto selecting(const RowsCase& c) {
  return [=](const Device& device) { return rows_are_right(device, c); };
}

auto compacting(const SortCase& c) {
  return [=](const Device& device) { return compacts_right(device, c); };
}

/// Selections of ranks, merges, compactions and reductions.
void add_calls_around_a_sort(const auto& add, std::vector<Case>& cases) {
  using enum Operation;
  using enum DType;
  const auto counted = [](Operation operation, std::int64_t length) {
    return SortCase{
        .operation = operation, .shape = {length}, .pattern = Pattern::few_distinct, .extent = {.count = length - 3}};
  };
  for (const std::uint32_t width : {8, 2}) {
    add("merge", width, [](const Device& device) { return merges_right(device, {sort_by_key, u32, {700}}, 600); });
    add("kth in one group", width, selecting({.in = counted(kth, 9000), .columns = 2, .ranks = {10, 8000}}));
    add("kth in several groups", width, selecting({.in = counted(kth, 33000), .columns = 2, .ranks = {10, 20000}}));
    cases.back().compute_units = 2;
    for (const auto& [length, k] : {std::pair(300, 9), {1000, 3}, {4200, 25}}) {
      add("unsorted top_k", 4 * width, selecting({{.shape = {length}}, top_k, k, false}));
    }
    add("runs in one tile", width, compacting(counted(reduce_by_key, 100)));
    for (const bool progress : {true, false}) {
      add("runs", width, compacting(counted(reduce_by_key, width == 2 ? 40000 : 4200)), progress);
    }
    add("reduce", width, [=](const Device& device) { return reduces_right(device, counted(reduce, 4200)); });
  }
}

/// Cheap ones come first, since a mutant is tried on each case that has its barrier until one objects.
std::vector<Case> all_cases() {
  using enum Operation;
  using enum DType;
  std::vector<Case> cases;
  const auto add = [&](std::string_view title, std::uint32_t width, auto run, bool forward_progress = true) {
    cases.push_back({fmt::format("{}, in subgroups of {}", title, width), width, run, forward_progress});
  };
  const auto counted = [](std::int64_t length) { return Extent{.count = length - 3}; };
  std::int64_t length = 0;
  const Extent segments = segments_of_every_kind(64, length);
  const Element large{opaque, 20, 4};

  for (const std::uint32_t width : {8, 2}) {
    for (const Algorithm& algorithm : {Algorithm{Merge{32, 2}}, Algorithm{Bitonic{32, 2}}}) {
      const SortOptions options{.algorithm = algorithm};
      if (width == 2) continue;
      add("rows", width, ordering({sort_by_key, {3, 30}, options}, true));
      add("counted tiles", width, ordering({sort_by_key, {700}, options, {}, counted(700)}, true));
      add("tiles of floats", width, sorting({sort_by_key, f32, {700}, {}, options, large, u32, {}, counted(700)}));
      add("segments", width, ordering({sort_by_key, {length}, options, {}, segments}, true));
    }
    for (const bool progress : {true, false}) {
      const SortOptions options{.algorithm = Radix{32, 2, 4}};
      const auto pairs = [&](std::int64_t size, const Extent& extent) {
        return sorting({sort_by_key, u8, {size}, {}, options, element_for(u32), u32, {}, extent});
      };
      std::int64_t longer = 0;
      const Extent long_segments = segments_of_every_kind(1024, longer);
      add("radix", width, pairs(700, {}), progress);
      add("counted radix", width, pairs(700, counted(700)), progress);
      add("radix with early counts", width, sorting({sort, u8, {700}, {}, options}), progress);
      cases.back().architecture = Architecture::hopper;
      add("radix of rows", width, sorting({sort, u8, {3, 1100}, {}, options}), progress);
      add("radix of segments", width, pairs(longer, long_segments), progress);
      add("counted scan", width, scanning({.shape = {4200}, .extent = counted(4200)}), progress);
    }
    add("packed scan", width, scanning({.shape = {3, 30}}));
    add("filter select", width, ordering({.operation = top_k, .shape = {4200}, .k = 10}, false, 0xfff));
    add("radix select in one group", width, ordering({.operation = top_k, .shape = {4200}, .k = 600}, false, 0xfff));
  }
  for (const Algorithm& algorithm : {Algorithm{Bitonic{16, 8}}, Algorithm{Bitonic{8, 8}}}) {
    const auto floats = [&](const Shape& shape, const Extent& extent) {
      return sorting({sort, f32, shape, Pattern::extremes, {.algorithm = algorithm}, {}, u32, {}, extent});
    };
    add("regrouped rows", 8, floats({3, 60}, {}));
    add("regrouped long rows", 8, floats({3, 120}, {}));
    add("regrouped tiles", 8, floats({300}, {}));
    add("regrouped segments", 8, floats({length}, segments));
  }
  for (const std::uint32_t width : {8, 2}) {
    const auto by_digits = [](const Shape& shape, const Extent& extent) {
      return [=](const Device& device) {
        detail::Access::runtime(device)->retune({{{tuning::radix_tiles, {}, {64, 4}}, {tuning::tiles, {}, {32, 4}}}});
        return sorts_right(device, {sort_by_key, u16, shape, {}, {}, element_for(u64), u32, {}, extent});
      };
    };
    add("rows by digits", width, by_digits({2, 128}, {}));
    add("segments by digits", width, by_digits({400}, {Ranges{{0, 128}, {128, 250}, {250, 300}}, true}));
  }
  add("counted ranking", 8, sorting({sort_by_key, f32, {4200}, {}, {}, element_for(u32), u32, {}, counted(4200)}));
  cases.back().compute_units = 5;
  add("transposition", 8, sorting({sort, u32, {2100, 8}, {}, {.axis = 0}}));
  add("counted search", 8, ordering({searchsorted, {50}, {}, {}, counted(50), 20}, false));
  add("counted filter select", 64, ordering({top_k, {4200}, {}, {}, counted(4200), 200}, false));
  add("counted radix select", 8, ordering({top_k, {4200}, {}, {}, counted(4200), 600}, false, 0xfff));
  for (const std::uint32_t width : {8, 2}) {
    add("radix select in several groups", width, ordering({top_k, {33000}, {}, {}, counted(33000), 600}, false));
    cases.back().compute_units = 2;
  }
  add_calls_around_a_sort(add, cases);
  for (const std::uint32_t threads : {64, 512}) {
    const Extent nine_windows{.count = 65 * threads};
    add("wide keys", 32, sorting({sort, u64, {1 << 18}, {}, {.algorithm = Radix{}}, {}, u32, {}, nine_windows}));
    cases.back().threads = threads;
  }
  Random random(1);
  SortCase dense{sort, i64, {1 << 18}, {}, {.algorithm = Radix{}}, {}, u32, {}, {.count = 9 * 512 + 100}};
  dense.keys.resize(8 << 18);
  for (std::size_t i = 0; i < dense.keys.size(); i += 8) {  // 49 bits and a sign leave a few keys in each bucket.
    const std::int64_t key = static_cast<std::int64_t>(random()) >> 14;
    std::memcpy(&dense.keys[i], &key, 8);
  }
  add("wide keys in dense windows", 32, sorting(dense));
  return cases;
}

/// Such as "block/exchange.cpp:14".
std::string site_of(std::string_view file, std::uint32_t line) {
  constexpr std::string_view folder = "src/gpu/";
  return fmt::format("{}:{}", file.substr(file.rfind(folder) + folder.size()), line);
}

std::optional<std::string> barrier_site(const ir::Instruction& i) {
  const bool orders = i.op == ir::Op::barrier || i.op == ir::Op::subgroup_barrier || i.op == ir::Op::fence;
  return orders ? std::optional(site_of(i.source.file, i.source.line)) : std::nullopt;
}

/// The text of each, by its site. They take no argument: one that is given a source line is a user's own.
std::map<std::string, std::string> sites_in_sources() {
  std::map<std::string, std::string> sites;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(GPU_SOURCES)) {
    if (!entry.is_regular_file()) continue;
    std::ifstream file(entry.path());
    std::uint32_t number = 1;
    for (std::string line; std::getline(file, line); ++number) {
      if (line.find("barrier()") == std::string::npos && line.find("fence()") == std::string::npos) continue;
      sites[site_of(entry.path().generic_string(), number)] = line;
    }
  }
  return sites;
}

void remove_site(ir::Kernel& kernel, const std::string& site) {
  for (ir::Instruction& i : kernel.code) {
    if (barrier_site(i) == site) i = {.op = ir::Op::constant, .type = ir::Type::u32};
  }
}

TEST(Barriers, EachIsMissedWhenItIsTakenOut) {
  const std::vector<Case> cases = all_cases();
  std::map<std::pair<std::string, std::string>, std::set<std::size_t>> cases_with;  // By site and kernel.
  for (std::size_t number = 0; number < cases.size(); ++number) {
    const auto note = [&](const ir::Kernel& kernel) {
      for (const ir::Instruction& i : kernel.code) {
        if (const auto site = barrier_site(i)) cases_with[{*site, kernel.name}].insert(number);
      }
    };
    ASSERT_TRUE(run_on_small_device(cases[number], note)) << cases[number].title;
  }

  const std::map<std::string, std::string> written = sites_in_sources();
  std::set<std::string> reached;
  for (const auto& entry : cases_with) {
    const std::string& site = entry.first.first;
    const std::string& name = entry.first.second;
    reached.insert(site);
    if (written.contains(site) && written.at(site).ends_with("// For the compiler.")) continue;
    const auto objects = [&](std::size_t number) {
      const std::string report = run_on_small_device(cases[number], [&](ir::Kernel& kernel) {
                                   if (kernel.name == name) remove_site(kernel, site);
                                 }).message();
      return report.find(fmt::format("kernel '{}', group", name)) != std::string::npos;
    };
    EXPECT_TRUE(std::ranges::any_of(entry.second, objects))
        << "no case needs the barrier at " << site << " in " << name << ": delete it, or add the case that does";
  }
  for (const auto& [site, text] : written) EXPECT_TRUE(reached.contains(site)) << "no case reaches " << site;
  EXPECT_EQ(reached.size(), written.size()) << "the search of the sources has missed a barrier";
  RecordProperty("mutants", static_cast<int>(cases_with.size()));
}

}  // namespace
}  // namespace lanesort::test
