// Putting an array's axes in another order, in memory or from file to file. There may be more than a view has.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "array_file.hpp"

namespace lanesort::cli {

/// The order in which an array's axes are stored, the slowest first.
using AxisOrder = std::vector<int>;

AxisOrder row_major_order(std::size_t rank);
AxisOrder fortran_order(std::size_t rank);

class Transposition {
 public:
  /// The array is not empty.
  Transposition(std::span<const std::int64_t> shape, const AxisOrder& from, const AxisOrder& to);

  /// Whether any element changes its place.
  [[nodiscard]] bool moves() const { return dimensions_.size() > 1; }

  void apply(detail::Element element, const void* from, void* to) const;

  /// Goes a tile at a time, and tells `done` each tile's size. If nothing moves, the files are gone through in order.
  void apply(const ArrayFile& from, const ArrayFile& to, std::span<std::byte> memory,
             const std::function<void(std::int64_t)>& done) const;

  struct Dimension {
    std::int64_t extent;
    std::int64_t from;  // Strides, in elements.
    std::int64_t to;
  };

 private:
  std::vector<Dimension> dimensions_;  // In the order of `to`, without those of 1, and merged where both sides allow.
};

}  // namespace lanesort::cli
