#include "core/paths.hpp"

#ifdef _WIN32
#include <windows.h>
#endif

#include <fmt/format.h>

#include <cstdlib>
#include <system_error>

#include <lanesort/error.hpp>

namespace lanesort {

std::filesystem::path path_from(std::string_view text) try {
  return std::u8string(text.begin(), text.end());
} catch (const std::system_error&) {
  throw InvalidArgument(fmt::format("the path {:?} is not UTF-8", text));
}

std::string text_of(const std::filesystem::path& path) {
  const std::u8string text = path.u8string();
  return {text.begin(), text.end()};
}

bool is_absolute(const std::filesystem::path& path) {
#ifdef _WIN32
  if (path.native().starts_with(LR"(\\)")) return true;
#endif
  return path.is_absolute();
}

std::optional<std::filesystem::path> path_in_variable(const char* name) {
#ifdef _WIN32
  const std::filesystem::path wide_name = name;
  std::wstring value(GetEnvironmentVariableW(wide_name.c_str(), nullptr, 0), L'\0');  // With its final zero.
  if (value.empty()) return std::nullopt;
  GetEnvironmentVariableW(wide_name.c_str(), value.data(), static_cast<DWORD>(value.size()));
  return value.c_str();
#else
  const char* value = std::getenv(name);
  if (value == nullptr) return std::nullopt;
  return value;
#endif
}

}  // namespace lanesort
