// Paths as text. On Windows the text is UTF-8, whatever the program's code page, and elsewhere it is the path's bytes.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

namespace lanesort {

/// Throws `InvalidArgument` on Windows if `text` is not UTF-8.
std::filesystem::path path_from(std::string_view text);
std::string text_of(const std::filesystem::path& path);

/// Also true of a path on a Windows share, which libstdc++ takes to be relative.
bool is_absolute(const std::filesystem::path& path);

/// The value of an environment variable, which may be empty. Nothing if it is not set.
std::optional<std::filesystem::path> path_in_variable(const char* name);

}  // namespace lanesort
