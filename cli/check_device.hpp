// The self-test of `devices --check`.
#pragma once

#include <functional>
#include <string>

#include <lanesort/device.hpp>

namespace lanesort::cli {

struct PathResult {
  std::string path;
  std::string algorithm;
  std::string fault;         // Empty if the result was right.
  double first_seconds = 0;  // With compiling.
  double seconds = 0;
};

/// Runs a call that takes each of the main paths, and compares every bit of its results with the reference.
void check_device(const Device& device, const std::function<void(const PathResult&)>& report);

}  // namespace lanesort::cli
