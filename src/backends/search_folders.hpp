// Where libraries that are seldom on the loader's path are looked for.
#pragma once

#include <filesystem>
#include <initializer_list>
#include <span>
#include <string>
#include <vector>

namespace lanesort::backends {

/// Adds a folder to the search: one that holds the libraries, or an entry of Python's `sys.path` under which wheels
/// have put them. It opens nothing, so it is safe before a fork.
void add_search_folder(const std::string& folder);

/// Each of `subfolders` in each added folder.
std::vector<std::filesystem::path> added_folders(std::initializer_list<const char*> subfolders);

/// The files to try, in order: `names` as they are, which finds a copy that the process has already loaded, then those
/// that exist in `folders`.
std::vector<std::string> files_in(std::span<const std::filesystem::path> folders, std::span<const std::string> names);

}  // namespace lanesort::backends
