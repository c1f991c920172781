// From a name such as "cuda:1" to one of a driver's devices.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "backends/drivers.hpp"

namespace lanesort::detail {

struct ListedDevice {
  const backends::Driver& driver;
  std::string which;
};

/// Takes any bytes but "cpu" and "auto", and opens nothing. Throws `InvalidArgument` for a malformed name, and
/// `Unsupported` for a device that its driver does not list.
ListedDevice find_named_device(std::string_view name, std::span<const backends::Driver> drivers);

}  // namespace lanesort::detail
