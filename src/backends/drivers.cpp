#include "backends/drivers.hpp"

#include "backends/opencl/backend.hpp"

namespace lanesort::backends {

std::span<const Driver> drivers() {
  static const std::vector<Driver> all{
      {"opencl", opencl::list, opencl::open},
  };
  return all;
}

}  // namespace lanesort::backends
