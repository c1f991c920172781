// `bench --compare`: what changed between two files of results.
#include <algorithm>
#include <array>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include <fmt/format.h>

#include <lanesort/error.hpp>

#include "../measure/statistics.hpp"
#include "api/internal.hpp"
#include "results.hpp"
#include "units.hpp"

namespace lanesort::cli {
namespace {

/// Counts such as launches and bytes repeat nearly exactly, so they get no allowance for a busy machine.
constexpr double count_tolerance = 0.01;

bool is_time(std::string_view unit) {
  return unit.starts_with("s ") || unit.starts_with("µs ") || unit.starts_with("ns ");
}

std::string figure_of(const CaseResult& result) {
  if (result.samples.empty()) return printable(result.verdict);
  const Statistics statistics = statistics_of(result.samples);
  const double median = statistics.median;
  std::string figure = median >= 1000 ? fmt::format("{:.0f}", median) : fmt::format("{:.4g}", median);
  if (result.unit == seconds_a_call) figure = format_seconds(median);
  return statistics.count > 1 ? fmt::format("{} ±{:2.0f}%", figure, 100 * statistics.spread) : figure;
}

enum class Change : std::uint8_t { none, better, worse };

struct Comparison {
  Change change;
  std::string remark;
  std::string ratio = {};  // Empty if the two cannot be compared.
};

Comparison comparison_of(const CaseResult& previous, const CaseResult& current, double tolerance) {
  if (current.verdict == "FAILED") return {Change::worse, "REGRESSION: " + current.note};
  if (current.samples.empty() || previous.samples.empty()) {
    return {Change::none, "not compared: " + (current.samples.empty() ? current.note : previous.note)};
  }
  if (current.unit != previous.unit) {
    return {Change::none, fmt::format("not compared: the unit was '{}' and is '{}'", previous.unit, current.unit)};
  }
  const Statistics before = statistics_of(previous.samples);
  const Statistics now = statistics_of(current.samples);
  const auto beats = [&](const Statistics& a, const Statistics& b) {
    return is_time(current.unit) ? faster_beyond_noise(a, b, tolerance) : a.median * (1 + count_tolerance) < b.median;
  };
  const std::string ratio = fmt::format("{:.2f}", now.median == before.median ? 1 : now.median / before.median);
  const std::string unit = current.unit == seconds_a_call ? "" : "(" + current.unit + ")";
  if (beats(before, now)) return {Change::worse, "REGRESSION " + unit, ratio};
  if (beats(now, before)) return {Change::better, "improved " + unit, ratio};
  return {Change::none, unit, ratio};
}

void print_row(std::size_t name_width, const std::array<std::string, 5>& cells) {
  std::string line =
      fmt::format("{:<{}}  {:>14}  {:>14}  {:>6}  {}", cells[0], name_width, cells[1], cells[2], cells[3], cells[4]);
  fmt::print("{}\n", line.erase(line.find_last_not_of(' ') + 1));
}

using ByName = std::map<std::string_view, const CaseResult*>;

ByName by_name(const Results& results) {
  ByName cases;
  for (const CaseResult& result : results.cases) cases[result.name] = &result;
  return cases;
}

void list_lone_cases(const std::string& path, const Results& results, const ByName& others) {
  std::string lines;
  for (const CaseResult& result : results.cases) {
    if (!others.contains(result.name)) lines += "  " + printable(result.name) + "\n";
  }
  if (!lines.empty()) fmt::print("\nOnly in {}:\n{}", path, lines);
}

void warn_of_hardware(const Results& previous, const Results& current) {
  std::string lines;
  for (const auto& [part, now] : current.hardware) {
    const auto before = previous.hardware.find(part);
    if (before == previous.hardware.end() || before->second == now) continue;
    lines += printable(fmt::format("  {} was '{}' and is '{}'", part, before->second, now)) + "\n";
  }
  if (!lines.empty()) fmt::print("The hardware differs, so a change may not be lanesort's:\n{}\n", lines);
}

}  // namespace

void compare(const std::string& old_path, const std::string& new_path, double tolerance) {
  const Results previous = read_results(path_from(old_path));
  const Results current = read_results(path_from(new_path));
  const ByName previous_cases = by_name(previous);
  std::vector<const CaseResult*> common;
  std::size_t name_width = 4;
  for (const CaseResult& result : current.cases) {
    if (!previous_cases.contains(result.name)) continue;
    common.push_back(&result);
    name_width = std::max(name_width, std::min<std::size_t>(result.name.size(), 100));
  }
  if (common.empty()) {
    const auto contents = [](const Results& results) {
      return results.cases.empty() ? "has no cases" : fmt::format("starts with '{}'", printable(results.cases[0].name));
    };
    throw Error(fmt::format("the files have no case in common: {} {}, and {} {}", old_path, contents(previous),
                            new_path, contents(current)));
  }

  warn_of_hardware(previous, current);
  print_row(name_width, {"Case", "Current", "Previous", "Ratio", ""});
  int compared = 0;
  int improvements = 0;
  int regressions = 0;
  for (const CaseResult* now : common) {
    const CaseResult& before = *previous_cases.at(now->name);
    const auto [change, remark, ratio] = comparison_of(before, *now, tolerance);
    print_row(name_width, {printable(now->name), figure_of(*now), figure_of(before), ratio, printable(remark)});
    compared += ratio.empty() ? 0 : 1;
    improvements += change == Change::better ? 1 : 0;
    regressions += change == Change::worse ? 1 : 0;
  }
  list_lone_cases(old_path, previous, by_name(current));
  list_lone_cases(new_path, current, previous_cases);
  fmt::print("\nRatio is current over previous, so less is better. Of {} compared, {} improved beyond the noise.\n",
             compared, improvements);
  if (regressions > 0) throw Error(fmt::format("{} regression{}", regressions, regressions > 1 ? "s" : ""));
  if (compared == 0) throw Error("no case was measured in both files: those in common were skipped or changed unit");
}

}  // namespace lanesort::cli
