// What the command asks of the operating system beyond the standard library. posix.cpp and windows.cpp each define it.
#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <system_error>

namespace lanesort::cli::os {

inline constexpr int standard_input = 0;
inline constexpr int standard_output = 1;

// The process.

/// Makes the standard streams fit for bytes. One that is closed is filled, or a file of data could take its number and
/// get its text.
void prepare_standard_streams();

/// The width of standard error, if that is a terminal.
std::optional<std::size_t> terminal_columns();

bool address_space_is_limited();

/// In bytes.
std::uint64_t physical_memory();

/// Sets an environment variable to nothing, unless it is set already.
void default_to_empty(const char* variable);

struct SystemName {
  std::string name;  // Such as "Linux".
  std::string release;
  std::string machine;  // Such as "x86_64".
};

SystemName system_name();

// Paths.

/// The open descriptor that a path stands for, as `/dev/stdout` and `/dev/fd/3` do.
std::optional<int> descriptor_at(std::filesystem::path path);

/// Whether a path names a pipe or a device.
bool is_device(const std::filesystem::path& path);

/// The file that `path` names in the end, which need not exist yet.
std::filesystem::path follow_links(const std::filesystem::path& path);

/// Whether two results of `follow_links` name one place. Windows ignores case.
bool are_one_name(const std::filesystem::path& a, const std::filesystem::path& b);

/// No error if the file or folder may be written to.
std::error_code write_access(const std::filesystem::path& path);

/// Keeps out other processes that lock the same file, which need not exist, until the result is dropped. On a file
/// system that has no locks, it does nothing.
std::shared_ptr<void> lock_file(const std::filesystem::path& path);

// Open files. After a negative result, `last_error` has the cause.

std::error_code last_error();

int open_to_read(const std::filesystem::path& path);
int open_device_to_write(const std::filesystem::path& path);
int duplicate(int descriptor);
void close(int descriptor);

bool is_writable(int descriptor);
/// Whether every write goes to the file's end.
bool appends(int descriptor);

struct RegularFile {
  std::uint64_t size = 0;
  std::uint64_t volume = 0;
  std::uint64_t number = 0;  // Within the volume, and the same for all links to a file.
};

/// Nothing for a pipe, a device or a file that is absent.
std::optional<RegularFile> regular_file(int descriptor);
std::optional<RegularFile> regular_file(const std::filesystem::path& path);

/// Each returns the number of bytes, which may fall short. With no `position`, it follows the last.
std::int64_t read(int descriptor, std::optional<std::uint64_t> position, std::span<char> to);
std::int64_t write(int descriptor, std::optional<std::uint64_t> position, std::string_view from);

/// Sets the disk to work on a range, without waiting. A failure shows when the file is published.
void start_flush(int descriptor, std::uint64_t position, std::int64_t bytes);

/// A new file that will take a target's place. One that is never published leaves nothing behind.
/// Failures are thrown as `std::system_error`.
class Draft {
 public:
  /// `name` is for messages.
  Draft(std::filesystem::path target, std::string name);
  Draft(const Draft&) = delete;
  Draft& operator=(const Draft&) = delete;
  ~Draft();

  /// Creates the file. The caller owns the descriptor, and closes it before the draft is dropped.
  [[nodiscard]] int create();
  /// Gives the file the target's owner and permissions, if there is a target.
  void copy_access(int descriptor) const;
  /// Flushes the file and puts it in the target's place. On Windows, nothing may have the target open.
  void publish(int descriptor);

 private:
  [[nodiscard]] std::filesystem::path fresh_name() const;
  [[noreturn]] void fail(std::string_view verb = "write", std::string_view more = {}) const;

  std::filesystem::path target_;
  std::string name_;
  std::filesystem::path path_;  // Empty while the file has no name that must be removed.
};

}  // namespace lanesort::cli::os
