// The program behind `./dev counts`.
#include <fmt/format.h>

#include <algorithm>
#include <exception>

#include "gpu/counted_calls.hpp"
#include "gpu/stored_counts.hpp"

namespace lanesort::test {
namespace {

void refresh() {
  const CountTable stored = read_stored_counts();
  const bool compiles = installed_compiler().has_value();
  CountTable now = measure_counts(compiles);
  if (!compiles) {
    fmt::print("NVRTC is not installed, so the stored registers stay as they are\n");
    now.compiler = stored.compiler;
    for (auto& [key, figures] : now.rows) {
      if (!stored.rows.contains(key)) continue;
      for (std::size_t column = CountTable::simulated_columns; column < figures.size(); ++column) {
        figures[column] = stored.rows.at(key)[column];
      }
    }
  }
  store_counts(now);
  fmt::print("{}", differences(stored, now, 0, CountTable::columns.size()));
}

void list_lines(const std::string& name, const std::string& profile) {
  const Cost& cost = cost_of(name, profile);
  fmt::print("{}: {:.1f} bytes a key, {:.1f} in whole sectors; {:.0f} IR instructions a key\n", name,
             cost.bytes_a_key(), cost.sector_bytes_a_key(), cost.a_key(cost.instructions));
  for (const auto& [line, waste] : cost.by_line) {
    const std::uint64_t extra = waste.extra_sectors + waste.bank_conflicts;
    if (extra == 0) continue;
    fmt::print("  {:18} {:20} {:9} {:14} in {:8} accesses\n", line.kernel,
               fmt::format("{}:{}", line.file.substr(line.file.rfind('/') + 1), line.number), extra,
               waste.extra_sectors != 0 ? "extra sectors" : "bank conflicts", waste.accesses);
  }
}

int run(const std::vector<std::string>& arguments) {
  if (arguments == std::vector<std::string>{"refresh"}) {
    refresh();
  } else if (!arguments.empty() && arguments[0] == "lines") {
    std::vector<std::string> names = counted_call_names();
    if (arguments.size() > 2) names.assign(arguments.begin() + 2, arguments.end());
    for (const std::string& name : names) list_lines(name, arguments.size() > 1 ? arguments[1] : "nvidia");
  } else {
    fmt::print(stderr, "usage: ./dev counts refresh\n       ./dev counts lines [PROFILE [CALL...]]\n");
    return 2;
  }
  return 0;
}

}  // namespace
}  // namespace lanesort::test

int main(int count, char** arguments) {
  try {
    return lanesort::test::run({arguments + 1, arguments + count});
  } catch (const std::exception& error) {
    fmt::print(stderr, "{}\n", error.what());
    return 1;
  }
}
