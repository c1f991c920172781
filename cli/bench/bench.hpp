// `lanesort bench`, as the command line asks for it.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "../words.hpp"

namespace lanesort::cli {

/// The lists hold the user's words, and are empty if the option was not given.
struct BenchRequest {
  std::vector<std::string> operations;
  std::vector<std::string> types;
  std::vector<std::string> sizes;
  std::vector<std::string> shapes;
  std::vector<std::string> axes;
  std::vector<std::string> segment_lengths;
  std::vector<std::string> ks;
  std::vector<std::string> distributions;
  std::vector<std::string> algorithms;
  std::vector<std::string> devices;
  std::vector<std::string> threads;
  bool descending = false;
  std::uint64_t seed = 1;
  int repeats = 0;  // 0: as many as `seconds` allow.
  double seconds = 0.5;
  double max_seconds = 20;
  bool list = false;
  std::optional<std::filesystem::path> output;

  std::vector<std::string> compared;  // Two files, or none.
  double tolerance = 10;              // Percent.

  std::string version;  // The library's.
  std::vector<std::string> command_line;
};

/// Prints its results. Throws after a wrong result, a regression or another failure.
void bench(const BenchRequest& request);

}  // namespace lanesort::cli
