// Changes to a test's surroundings that undo themselves.
#pragma once

#ifdef _WIN32
#include <windows.h>
#undef pascal  // It is also an architecture.
#endif

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <optional>
#include <random>
#include <string>

#include "core/paths.hpp"

namespace lanesort::test {

class TemporaryFolder {
 public:
  /// Its name fits no legacy code page.
  TemporaryFolder() : TemporaryFolder(u8"lanesort-тест-排序-") {}
  explicit TemporaryFolder(const char8_t* prefix) {
    do {
      path_ = std::filesystem::temp_directory_path() / prefix;
      path_ += std::to_string(std::random_device()());
    } while (!std::filesystem::create_directory(path_));
  }
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
  }

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_;
};

inline std::string read_file(const std::filesystem::path& path) {
  std::ifstream file(path, std::ios::binary);
  return {std::istreambuf_iterator<char>(file), {}};
}

/// Sets an environment variable, or unsets it if `value` is null.
class Variable {
 public:
  Variable(const char* name, const char* value) : name_(name) {
    set(value != nullptr ? std::optional(path_from(value)) : std::nullopt);
  }
  Variable(const char* name, const std::filesystem::path& value) : name_(name) { set(value); }
  Variable(const Variable&) = delete;
  Variable& operator=(const Variable&) = delete;
  ~Variable() { set(previous_); }

 private:
  void set(const std::optional<std::filesystem::path>& value) const {
#ifdef _WIN32
    // The C library has a copy of the environment, which can hold no empty value.
    const std::filesystem::path name = name_;
    _wputenv_s(name.c_str(), value ? value->c_str() : L"");
    SetEnvironmentVariableW(name.c_str(), value ? value->c_str() : nullptr);
#else
    value ? setenv(name_, value->c_str(), 1) : unsetenv(name_);
#endif
  }

  const char* name_;
  std::optional<std::filesystem::path> previous_ = path_in_variable(name_);
};

}  // namespace lanesort::test
