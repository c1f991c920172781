// Checks of a caller's handles and buffers.
#pragma once

#include <cstdint>
#include <utility>

#include <fmt/format.h>

#include <lanesort/error.hpp>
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

/// Throws `InvalidArgument` unless an array that is not empty lies within its buffer.
inline void require_within(const detail::ArrayRef& array, std::uint64_t byte_offset, std::uint64_t buffer_bytes) {
  const auto [begin, end] = byte_range(array);
  const auto offset = static_cast<std::int64_t>(byte_offset);
  if (byte_offset > buffer_bytes || offset + begin < 0 || end > static_cast<std::int64_t>(buffer_bytes) - offset) {
    throw InvalidArgument(fmt::format("the view spans bytes {} to {} from byte_offset {}, in a buffer of {} bytes",
                                      begin, end, byte_offset, buffer_bytes));
  }
}

inline void require_handle(const void* handle, std::string_view name) {
  if (handle == nullptr) throw InvalidArgument(fmt::format("{} is null", name));
}

}  // namespace lanesort::backends
