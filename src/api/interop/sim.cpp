// What the command reads from a simulator.
#include "backends/sim/sim.hpp"

#include "api/devices.hpp"
#include "api/internal.hpp"

namespace lanesort::detail {

std::optional<SimulatedWork> take_simulated_work(const Device& device) {
  const auto counted = backends::sim::take_counters(backend_of(device));
  if (!counted) return std::nullopt;
  return SimulatedWork{counted->launches, counted->global_bytes, counted->global_sectors};
}

}  // namespace lanesort::detail
