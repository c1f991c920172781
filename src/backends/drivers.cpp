#include "backends/drivers.hpp"

namespace lanesort::backends {

std::span<const Driver> drivers() {
  static const std::vector<Driver> all{};
  return all;
}

}  // namespace lanesort::backends
