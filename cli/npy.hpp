// NumPy's .npy files.
#pragma once

#include <cstdint>
#include <filesystem>
#include <vector>

#include <lanesort/array.hpp>

namespace lanesort::cli {

/// A row-major array in host memory, in this machine's byte order. It may have more dimensions than a view.
struct HostArray {
  detail::Allocation flat;
  std::vector<std::int64_t> shape;

  /// The elements are not initialised.
  HostArray(detail::DType type, std::vector<std::int64_t> extents);

  [[nodiscard]] detail::DType type() const { return flat.array.element.type; }
  [[nodiscard]] std::int64_t size() const { return flat.array.size(); }
  [[nodiscard]] std::size_t bytes() const { return static_cast<std::size_t>(size()) * flat.array.element.bytes; }
  [[nodiscard]] char* data() const { return static_cast<char*>(flat.array.memory) + flat.array.offset; }
};

/// Reads bools, integers and 16- to 64-bit floats in either byte order and either memory order, from versions 1 to 3
/// of the format. Throws an `Error` that names the file and what is wrong with it.
HostArray read_npy(const std::filesystem::path& path);

/// The file appears whole or not at all.
void write_npy(const std::filesystem::path& path, const HostArray& array);

}  // namespace lanesort::cli
