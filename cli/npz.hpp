// One array of a zip archive, as numpy.savez and numpy.savez_compressed write them.
#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>

namespace lanesort::cli {

/// What an argument names: a file, or with `FILE.npz:NAME` one array in it.
struct InputName {
  explicit InputName(const std::filesystem::path& argument);

  std::filesystem::path path;
  std::optional<std::string> array;
};

/// It is read once, in order. Failures throw `InvalidArgument`, without the archive's name.
class NpzMember {
 public:
  /// The name may be left out if the archive has only one array.
  explicit NpzMember(const InputName& name);

  /// Unpacked, as the archive claims.
  [[nodiscard]] std::uint64_t size() const { return size_; }
  /// Returns the number of bytes read, which falls short only at the end.
  std::size_t read(std::span<char> to);
  /// Reads what is left, and throws unless all of it had the stored checksum.
  void finish();

 private:
  std::unique_ptr<void, int (*)(void*)> archive_;
  std::uint64_t size_ = 0;
};

}  // namespace lanesort::cli
