#include "api/open/device_name.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include <lanesort/error.hpp>

namespace lanesort::detail {

using backends::Driver;

ListedDevice find_named_device(std::string_view name, std::span<const Driver> drivers) {
  const std::string_view shown = name.substr(0, 64);  // And escaped: a zero byte would end the message early.
  const std::size_t colon = name.find(':');
  const std::string_view prefix = name.substr(0, colon);
  const auto driver = std::ranges::find(drivers, prefix, &Driver::prefix);
  if (driver == drivers.end()) {
    std::string known = "auto, cpu";
    for (const Driver& each : drivers) known += fmt::format(", {}", each.prefix);
    throw InvalidArgument(fmt::format("there is no device named {:?}; the kinds are {}", shown, known));
  }

  const std::string which(colon == std::string_view::npos ? "" : name.substr(colon + 1));
  const bool numbered = !which.empty() && which.find_first_not_of("0123456789") == std::string::npos;
  if (colon != std::string_view::npos && !numbered && prefix != "sim") {
    throw InvalidArgument(fmt::format("there is no device named {:?}; a number must follow \"{}:\"", shown, prefix));
  }
  const std::vector<std::string> listed = driver->list();
  if (colon == std::string_view::npos) return {*driver, listed.front()};
  if (std::ranges::find(listed, which) != listed.end()) return {*driver, which};
  const std::string why = fmt::format("there is no device {:?}; {} has {}", shown, prefix, fmt::join(listed, ", "));
  if (prefix == "sim") throw InvalidArgument(why);
  throw Unsupported(why);
}

}  // namespace lanesort::detail
