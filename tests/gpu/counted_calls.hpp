// The main calls whose work is counted. Their inputs and schedule are fixed, so the counts repeat exactly.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "backends/sim/sim.hpp"
#include "kernel/kernel.hpp"

namespace lanesort::test {

struct Cost : backends::sim::Counters {
  std::int64_t keys = 0;
  std::uint64_t scratch_bytes = 0;
  std::uint64_t least_bytes = 0;  // The input and the results, if the call is a workload of the benchmarks.
  std::vector<ir::Kernel> kernels;

  [[nodiscard]] double a_key(std::uint64_t count) const {
    return static_cast<double>(count) / static_cast<double>(keys);
  }
  [[nodiscard]] double bytes_a_key() const { return a_key(global_bytes); }
  [[nodiscard]] double sector_bytes_a_key() const { return a_key(32 * global_sectors); }
};

std::vector<std::string> counted_call_names();

/// Simulates the call the first time that it is asked for. Throws if there is no such call, or if its results differ
/// from the CPU's or the reference's.
const Cost& cost_of(const std::string& name, const std::string& profile = "nvidia");

}  // namespace lanesort::test
