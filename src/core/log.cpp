#include "core/log.hpp"

#include <cstdio>
#include <cstdlib>

namespace lanesort {

bool log_enabled() {
  static const bool enabled = [] {
    const char* setting = std::getenv("LANESORT_LOG");
    return setting != nullptr && *setting != '\0' && std::string_view(setting) != "0";
  }();
  return enabled;
}

// One write, so that the lines of several threads do not mix. A closed standard error is no reason to fail.
void write_log_line(std::string_view line) { std::fputs(fmt::format("lanesort: {}\n", line).c_str(), stderr); }

}  // namespace lanesort
