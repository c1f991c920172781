// Tuned rows as source code, to be pasted into shipped.cpp.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <functional>

#include "tuning/tables.hpp"
#include "tuning/tuner/tuner.hpp"

namespace lanesort::tuning {
namespace {

constexpr std::array architecture_names{"any", "cpu",    "apple",     "xe",  "pascal", "volta", "turing", "ampere",
                                        "ada", "hopper", "blackwell", "gcn", "cdna",   "rdna2", "rdna3",  "rdna4"};
static_assert(architecture_names.size() == static_cast<std::size_t>(Architecture::rdna4) + 1);

std::string interval_text(const Interval& interval) {
  if (interval.min == interval.max) return fmt::format("exactly({})", interval.min);
  if (interval.min == Interval{}.min) return fmt::format("up_to({})", interval.max);
  if (interval.max == Interval{}.max) return fmt::format("at_least({})", interval.min);
  return fmt::format("{{{}, {}}}", interval.min, interval.max);
}

std::string conditions_text(const Row& row) {
  // Designated initialisers must be in the order of the members.
  std::vector<Condition> conditions(row.table->conditions.begin(), row.table->conditions.end());
  std::ranges::sort(conditions, std::less{}, [&](const Condition& each) { return &(row.when.*each.member); });
  std::vector<std::string> parts;
  for (const Condition& each : conditions) {
    const Interval& interval = row.when.*each.member;
    if (interval != Interval{}) parts.push_back(fmt::format(".{} = {}", each.name, interval_text(interval)));
  }
  return fmt::to_string(fmt::join(parts, ", "));
}

}  // namespace

std::string as_shipped_rows(const Tuning& tuning, const DeviceFacts& facts) {
  std::string product = facts.description;  // It goes into a string literal.
  std::erase_if(product, [](char c) { return c < ' ' || c > '~' || c == '"' || c == '\\'; });

  std::string text;
  for (const Table* table : file_tables) {
    for (const Row& row : tuning.rows) {
      if (row.table != table) continue;
      std::vector<std::uint32_t> values;
      for (const Field& field : table->fields) {
        if (field.kind != Kind::shipped_only) values.push_back(row.*field.member);  // Such fields come last.
      }
      text += fmt::format("    {{{}, {}, {{{}}}, {{{}}}, \"{}{}\"}},\n", table->name,
                          architecture_names.at(static_cast<std::size_t>(facts.architecture)), conditions_text(row),
                          fmt::join(values, ", "), timed_on, product);
    }
  }
  return text;
}

}  // namespace lanesort::tuning
