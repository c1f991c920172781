// What the checks on a view of someone else's memory share.
#pragma once

#include <cstdint>
#include <utility>

#include <lanesort/view.hpp>

namespace lanesort::backends {

/// The first byte of an array that is not empty, and the one past its last, counted from its element zero.
inline std::pair<std::int64_t, std::int64_t> byte_range(const detail::ArrayRef& array) {
  std::pair<std::int64_t, std::int64_t> range{0, array.element.bytes};
  for (std::size_t d = 0; d < array.shape.size(); ++d) {
    const std::int64_t reach = (array.shape[d] - 1) * array.strides[d] * array.element.bytes;
    (reach < 0 ? range.first : range.second) += reach;
  }
  return range;
}

}  // namespace lanesort::backends
