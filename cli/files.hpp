// Reading and writing files. A failure is a `std::system_error` that names the file.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "system/system.hpp"

namespace lanesort::cli {

/// The open descriptor that an output's path stands for, as `/dev/stdout`, `/dev/fd/3` and `-` do.
std::optional<int> descriptor_named(const std::filesystem::path& output);

/// Whether an output is written directly and in order: a pipe, a device or an open descriptor.
bool is_stream(const std::filesystem::path& output);

/// Whether two outputs name one file or descriptor, which need not exist yet.
bool are_one_file(const std::filesystem::path& a, const std::filesystem::path& b);

/// The folder that `output` will lie in, after any symbolic links.
std::filesystem::path folder_of(const std::filesystem::path& output);

/// An open file. On a stream, positions are ignored: each read or write follows the last.
class File {
 public:
  /// Takes over `descriptor`. `name` is for messages.
  File(int descriptor, std::string name, bool as_stream = false);
  File(const File&) = delete;
  ~File();

  /// `-` is standard input. That and any other open descriptor is a stream.
  static File to_read(const std::filesystem::path& path);

  [[nodiscard]] int descriptor() const { return descriptor_; }
  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] bool is_regular() const { return regular_; }
  /// Unknown for a pipe.
  [[nodiscard]] std::optional<std::uint64_t> size() const;
  /// Whether this is a regular file that `output` names too, by any link or descriptor.
  [[nodiscard]] bool is_same_as(const std::filesystem::path& output) const;

  /// Returns the number of bytes read, which falls short only at the end of the file.
  [[nodiscard]] std::size_t read(std::uint64_t position, std::span<char> to) const;
  void write(std::uint64_t position, std::string_view from) const;

  /// For a file that must reach the disk: long writes start on their way there, so that the last wait is short.
  void flush_as_written() { lasting_ = true; }

  void close();

 private:
  [[nodiscard]] std::optional<std::uint64_t> place_of(std::uint64_t position) const {
    return regular_ ? std::optional(position) : std::nullopt;
  }

  int descriptor_;
  std::string name_;
  bool regular_;
  bool lasting_ = false;
};

/// A file that appears whole or not at all: until `commit`, one that was there is unchanged.
/// Symbolic links are followed, and the owner, group and permissions are kept. A stream is written directly.
class OutputFile {
 public:
  explicit OutputFile(const std::filesystem::path& path);

  [[nodiscard]] const File& file() const { return file_; }
  void commit();

 private:
  File open(const std::filesystem::path& path);

  std::optional<os::Draft> draft_;  // None for a stream.
  File file_;
};

/// Throws if an `OutputFile` is sure to fail, so that no work is done in vain.
void check_writable(const std::filesystem::path& path);

/// Throws `WrongUsage` if the name of `output` ends in another format's suffix than `suffix`, such as ".npy".
void check_suffix(const std::filesystem::path& output, std::string_view suffix);

/// As an `OutputFile`.
void write_file(const std::filesystem::path& path, std::string_view bytes);

}  // namespace lanesort::cli
