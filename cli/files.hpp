// Reading and writing files. A failure is a `std::system_error` that names the file.
#pragma once

#include <cstdint>
#include <cstdio>
#include <filesystem>
#include <initializer_list>
#include <memory>
#include <optional>
#include <span>
#include <string_view>

namespace lanesort::cli {

struct CloseFile {
  void operator()(std::FILE* file) const { std::fclose(file); }
};
using File = std::unique_ptr<std::FILE, CloseFile>;

class InputFile {
 public:
  explicit InputFile(std::filesystem::path path);

  /// Returns the number of bytes read, which falls short only at the end of the file.
  std::size_t read(std::span<char> to);

  /// Unknown for a pipe.
  [[nodiscard]] std::optional<std::uint64_t> bytes_left() const;

 private:
  std::filesystem::path path_;
  File file_;
};

/// Throws if `write_file` is sure to fail, so that no work is done in vain.
void check_writable(const std::filesystem::path& path);

/// Writes `parts` in turn. The file appears whole or not at all: after a failure, one that was there is unchanged.
/// Symbolic links are followed and permissions are kept. A pipe or a device is written directly.
void write_file(const std::filesystem::path& path, std::initializer_list<std::string_view> parts);

}  // namespace lanesort::cli
