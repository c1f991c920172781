#include "backends/drivers.hpp"

#include "backends/cuda/backend.hpp"
#include "backends/opencl/backend.hpp"
#include "backends/sim/sim.hpp"
#include "backends/vulkan/driver.hpp"

namespace lanesort::backends {

std::span<const Driver> drivers() {
  static constexpr Driver all[] = {
      {"cuda", cuda::list_cuda, cuda::open_cuda},
      {"hip", cuda::list_hip, cuda::open_hip},
      {"opencl", opencl::list, opencl::open},
      {"vulkan", vulkan::list, vulkan::open},
      {"sim", sim::profile_names, [](std::string_view which) { return sim::make(sim::profile(which)); }},
  };
  return all;
}

}  // namespace lanesort::backends
