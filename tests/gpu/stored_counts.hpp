// The table in counts.txt, with a row for each kernel of each counted call.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <string>

namespace lanesort::test {

struct CountTable {
  static constexpr std::array columns{"launches", "bytes", "sectors", "conflicts", "registers", "spilled"};
  static constexpr std::size_t simulated_columns = 4;  // The compiler gives the others.
  // NVRTC has given one kernel 31 registers in one run and 32 in another, so a small difference means nothing.
  static constexpr std::size_t registers_column = 4;
  static constexpr std::uint64_t register_slack = 4;

  std::string compiler;
  std::map<std::pair<std::string, std::string>, std::array<std::uint64_t, columns.size()>> rows;  // By call and kernel.

  /// Throws for a text that is damaged or of another format.
  static CountTable parse(const std::string& text);
  [[nodiscard]] std::string text() const;
};

CountTable read_stored_counts();
void store_counts(const CountTable& table);

/// NVRTC and its exact version, if it is installed.
std::optional<std::string> installed_compiler();

/// Today's counts on `sim:nvidia`, with zeros in the compiler's columns unless it `compiles`.
CountTable measure_counts(bool compiles);

/// A line for each row that only one table has, and for each figure that differs in the columns `[begin, end)`.
std::string differences(const CountTable& stored, const CountTable& now, std::size_t begin, std::size_t end);

}  // namespace lanesort::test
