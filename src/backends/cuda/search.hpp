// Where NVRTC, hiprtc and the HIP runtime are looked for. Unlike a driver, they are seldom on the loader's path.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "backends/cuda/api.hpp"

namespace lanesort::backends::cuda {

/// Adds a folder to the search: one that holds the libraries, or an entry of Python's `sys.path` under which NVIDIA's
/// or PyTorch's wheels have put them. It opens nothing, so it is safe before a fork.
void add_search_folder(const std::string& folder);

/// The files to try, in order: `names` as they are, which finds a copy that the process has already loaded, then those
/// that exist under the added folders, the vendor's toolkit and the active conda environment.
std::vector<std::string> candidate_files(Vendor vendor, std::span<const std::string> names);

}  // namespace lanesort::backends::cuda
