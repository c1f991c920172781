// The back ends that `Device::open` knows, by the first part of a device's name.
#pragma once

#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/backend.hpp"

namespace lanesort::backends {

struct Driver {
  std::string_view prefix;

  /// What follows the colon in each present device's name, such as "0" or "nvidia". The bare prefix means the first.
  /// Never empty: it throws `Unsupported` instead, saying what is missing.
  std::vector<std::string> (*list)();

  /// Opens one that `list` gave. It is called once for each, and the back end lives until the process ends.
  std::unique_ptr<Backend> (*open)(std::string_view which);

  /// For each GPU that is present but that `list` leaves out, why, and what to install. May be null.
  std::vector<std::string> (*passed_over)() = nullptr;

  /// The prefix of an earlier driver that this one runs on. If that has a device, `auto` does not load this one.
  std::string_view runs_on;
};

/// In the order in which `devices()` lists them. The vendors' own interfaces come first, which breaks ties for `auto`.
std::span<const Driver> drivers();

/// Throws `Unsupported` for a back end that was not built. `option` follows "LANESORT_" in its CMake option.
[[noreturn]] void refuse_absent(std::string_view option);

}  // namespace lanesort::backends
