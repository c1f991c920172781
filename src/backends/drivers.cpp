#include "backends/drivers.hpp"

#include "backends/opencl/backend.hpp"
#include "backends/sim/sim.hpp"

namespace lanesort::backends {

std::span<const Driver> drivers() {
  static const std::vector<Driver> all{
      {"opencl", opencl::list, opencl::open},
      {"sim", sim::profile_names, [](std::string_view which) { return sim::make(sim::profile(which)); }},
  };
  return all;
}

}  // namespace lanesort::backends
