// Where NVRTC, hiprtc and the HIP runtime are looked for. Unlike a driver, they are seldom on the loader's path.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "backends/cuda/api.hpp"

namespace lanesort::backends::cuda {

/// The files to try, in order: `names` as they are, which finds a copy that the process has already loaded, then those
/// that exist under the added folders, the vendor's toolkit and the active conda environment.
std::vector<std::string> candidate_files(Vendor vendor, std::span<const std::string> names);

}  // namespace lanesort::backends::cuda
