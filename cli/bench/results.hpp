// Results, and the JSON file that holds them. bench/results.py reads and writes the same; docs/benchmarks.md has the
// format.
#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "suite.hpp"

namespace lanesort::cli {

inline constexpr const char* seconds_a_call = "s a call";

struct CaseResult {
  std::string name;
  std::string verdict = "no target";  // Or "skipped" or "FAILED"; `./dev bench` also has "met" and "missed".
  std::string note = {};
  std::string unit = seconds_a_call;  // Of a cost, so less is better.
  std::vector<double> samples = {};   // lanesort's own.

  // Only the fields above are read back.
  BenchCase asked = {};
  std::int64_t elements = 0;
  std::string chosen = {};  // The algorithm that ran.
  std::uint64_t launches = 0;
  std::uint64_t scratch_bytes = 0;
  std::optional<double> compile_seconds = {};
  std::optional<double> copy_share = {};
};

struct Results {
  std::string version;
  std::vector<std::string> command;
  std::string date;
  std::map<std::string, std::string> hardware;  // `system`, and each device's description by its name.
  std::vector<CaseResult> cases;
};

/// The file appears whole or not at all.
void write_results(const std::filesystem::path& path, const Results& results);

/// Gives `hardware` and `cases`. Throws an error that names the file and the cause if it is damaged, is not of
/// results, or has a newer format.
Results read_results(const std::filesystem::path& path);

/// Prints the table of two files' cases, and throws if one got slower by more than the noise and `tolerance`.
void compare(const std::string& old_path, const std::string& new_path, double tolerance);

/// Replaces unprintable characters and invalid UTF-8 with question marks, so that text from a file cannot send escape
/// codes to the terminal, or break or reorder a line.
std::string printable(std::string_view text);

}  // namespace lanesort::cli
