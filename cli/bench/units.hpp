// Amounts as the tables print them.
#pragma once

#include <string>

#include <fmt/format.h>

namespace lanesort::cli {

/// Such as "1.25 ms".
inline std::string format_seconds(double seconds) {
  const char* unit = "s";
  for (const char* smaller : {"ms", "µs", "ns"}) {
    if (seconds >= 0.9995) break;
    seconds *= 1000;
    unit = smaller;
  }
  return fmt::format("{:.{}f} {}", seconds, seconds < 9.995 ? 2 : static_cast<int>(seconds < 99.95), unit);
}

/// Such as "1.25 MiB".
inline std::string format_bytes(double bytes) {
  const char* unit = "B";
  for (const char* larger : {"KiB", "MiB", "GiB", "TiB", "PiB"}) {
    if (bytes < 999.5) break;
    bytes /= 1024;
    unit = larger;
  }
  return fmt::format("{:.3g} {}", bytes, unit);
}

}  // namespace lanesort::cli
