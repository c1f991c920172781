// Compiled kernels on disk, so that a second process compiles nothing.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

namespace lanesort {

/// A folder with a file for each entry. Any number of threads and processes may share it. It never fails: whatever
/// goes wrong is a miss, or an entry that is not kept.
class DiskCache {
 public:
  static constexpr std::uint64_t default_max_bytes = std::uint64_t{256} << 20;

  struct Key {
    /// The library's version is part of every key. `toolchain` holds all else that the binary depends on: the device,
    /// the compiler's options, and the versions of the compiler and the driver.
    Key(std::string_view toolchain, std::string_view source);

    std::string digest;
  };

  /// An empty `folder` keeps nothing. Past `max_bytes`, the entries that have been unused for longest go.
  explicit DiskCache(std::filesystem::path folder, std::uint64_t max_bytes = default_max_bytes);

  /// In LANESORT_CACHE_DIR if that is set, else in "lanesort" under the user's cache folder.
  static DiskCache standard();

  [[nodiscard]] bool is_on() const { return !folder_.empty(); }
  [[nodiscard]] std::optional<std::string> load(const Key& key) const;
  void store(const Key& key, std::string_view binary) const;

 private:
  [[nodiscard]] std::filesystem::path path_of(const Key& key) const;
  void trim() const;

  std::filesystem::path folder_;
  std::uint64_t max_bytes_;
};

}  // namespace lanesort
