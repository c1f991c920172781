#include "backends/search_folders.hpp"

#include <algorithm>
#include <mutex>

#include "core/paths.hpp"

namespace lanesort::backends {
namespace {

struct AddedFolders {
  std::mutex mutex;
  std::vector<std::string> folders;
};

AddedFolders& added() {
  static auto& folders = *new AddedFolders;
  return folders;
}

}  // namespace

void add_search_folder(const std::string& folder) {
  const std::lock_guard lock(added().mutex);
  if (std::ranges::count(added().folders, folder) == 0) added().folders.push_back(folder);
}

std::vector<std::filesystem::path> added_folders(std::initializer_list<const char*> subfolders) {
  std::vector<std::filesystem::path> folders;
  const std::lock_guard lock(added().mutex);
  for (const std::string& root : added().folders) {
    for (const char* below : subfolders) folders.push_back(path_from(root) / below);
  }
  return folders;
}

std::vector<std::string> files_in(std::span<const std::filesystem::path> folders, std::span<const std::string> names) {
  std::vector<std::string> files(names.begin(), names.end());
  for (const std::filesystem::path& folder : folders) {
    if (!is_absolute(folder)) continue;  // Never load code from the working directory.
    for (const std::string& name : names) {
      std::error_code absent;
      if (std::filesystem::is_regular_file(folder / name, absent)) files.push_back(text_of(folder / name));
    }
  }
  return files;
}

}  // namespace lanesort::backends
