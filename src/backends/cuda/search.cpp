#include "backends/cuda/search.hpp"

#include <filesystem>

#include "backends/search_folders.hpp"
#include "core/paths.hpp"

namespace lanesort::backends::cuda {

std::vector<std::string> candidate_files(Vendor vendor, std::span<const std::string> names) {
  std::vector<std::filesystem::path> folders = added_folders(
      {"", "nvidia/cu13/lib", "nvidia/cu13/bin/x86_64", "nvidia/cuda_nvrtc/lib", "nvidia/cuda_nvrtc/bin", "torch/lib"});
  const auto add_toolkit = [&](const std::optional<std::filesystem::path>& root) {
    if (!root) return;
    for (const char* below : {"lib64", "lib", "bin", "bin/x64"}) folders.push_back(*root / below);
  };
  const bool cuda = vendor == Vendor::cuda;
  add_toolkit(path_in_variable(cuda ? "CUDA_HOME" : "ROCM_PATH"));
  add_toolkit(path_in_variable(cuda ? "CUDA_PATH" : "HIP_PATH"));
  add_toolkit(path_in_variable("CONDA_PREFIX"));
  add_toolkit(cuda ? "/usr/local/cuda" : "/opt/rocm");
  return files_in(folders, names);
}

}  // namespace lanesort::backends::cuda
