// Lines on standard error about what the library loads, compiles and chooses, for whoever sets LANESORT_LOG.
#pragma once

#include <string_view>
#include <utility>

#include <fmt/format.h>

namespace lanesort {

/// Whether LANESORT_LOG is set to anything but "" or "0".
bool log_enabled();

void write_log_line(std::string_view line);

template <class... Arguments>
void log_line(fmt::format_string<Arguments...> format, Arguments&&... arguments) {
  if (log_enabled()) write_log_line(fmt::format(format, std::forward<Arguments>(arguments)...));
}

}  // namespace lanesort
