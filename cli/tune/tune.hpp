// `tune`: finds the settings that suit one device, and stores them for Auto.
#pragma once

#include <optional>
#include <string>

namespace lanesort::cli {

struct TuneRequest {
  std::optional<std::string> device;
  std::optional<std::string> output;
  double minutes = 5;
};

/// Prints each change as it is stored. Throws on failure, and at the end if any setting gave a wrong result.
void tune(const TuneRequest& request);

}  // namespace lanesort::cli
