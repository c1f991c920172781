// What the tests of compactions and reductions share: lengths, and the devices of their rarer paths.
#pragma once

#include <fmt/format.h>
#include <hwy/targets.h>

#include <cmath>
#include <cstring>
#include <vector>

#include <lanesort/lanesort.hpp>

#include "support/devices.hpp"
#include "support/runs_case.hpp"

namespace lanesort::test {

/// Around the ends of words, blocks and tiles, or anything up to `most`.
inline std::int64_t edge_length(std::int64_t most, Random& random) {
  const std::int64_t edge = (std::int64_t{1} << below(random, 14)) * (1 + below(random, 3)) + below(random, 3) - 1;
  return below(random, 2) == 0 && edge <= most ? edge : below(random, most + 1);
}

template <class Body>
void for_each_instruction_set(const Body& body) {
  for (const std::int64_t set : hwy::SupportedAndGeneratedTargets()) {
    hwy::SetSupportedTargetsForTest(set);
    SCOPED_TRACE(hwy::TargetName(set));
    body();
  }
  hwy::SetSupportedTargetsForTest(0);
}

/// Simulators that take the paths which few devices do: 64-bit indices, short grids, unfair schedules, narrow
/// subgroups, little local memory, and the shapes of a driver that runs on the CPU.
inline std::vector<Device> unusual_simulators() {
  std::vector<Device> devices;
  for (const std::string profile : {"nvidia", "apple", "minimal", "intel"}) {
    devices.push_back(simulator(profile, [&](backends::sim::Options& o) {
      if (profile == "intel") o.facts.architecture = Architecture::cpu;
      if (profile == "nvidia") o.facts.subgroup_width = 4;
      if (profile != "apple") o.facts.local_bytes = 4096;
      o.facts.max_narrow_index = 100;
      o.facts.max_groups[0] = 7;
      o.seed = 3;
    }));
  }
  return devices;
}

}  // namespace lanesort::test
