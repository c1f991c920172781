#include <fmt/format.h>

#include <cmath>

#include <lanesort/error.hpp>
#include <lanesort/view.hpp>

#include "core/layout.hpp"

namespace lanesort::detail {
namespace {

/// Far above any memory, and low enough that sums of a few sizes and spans never overflow.
constexpr double max_bytes = 0x1p58;

void check_shape(const Shape& shape, Element element) {
  double bytes = element.bytes;
  for (const std::int64_t extent : shape) {
    if (extent < 0) throw InvalidArgument(fmt::format("shape {} has a negative size", to_string(shape)));
    bytes *= static_cast<double>(std::max<std::int64_t>(extent, 1));
  }
  if (bytes > max_bytes) {
    throw InvalidArgument(
        fmt::format("shape {} of {}-byte elements is past the limit of 2^58 bytes", to_string(shape), element.bytes));
  }
}

}  // namespace

void refuse_rank(std::size_t rank) {
  throw InvalidArgument(fmt::format("a shape has {} dimensions, and the limit is {}", rank, max_rank));
}

void refuse_extent(std::uint64_t extent) {
  throw InvalidArgument(fmt::format("a size or stride is {}, and the limit is 2^63 - 1", extent));
}

ArrayRef make_array(Device device, void* memory, std::int64_t offset, Element element, bool writable,
                    const Shape& shape) {
  check_shape(shape, element);
  return {std::move(device), memory, offset, element, writable, shape, row_major_strides(shape)};
}

ArrayRef make_array(Device device, void* memory, std::int64_t offset, Element element, bool writable,
                    const Shape& shape, const Shape& strides) {
  check_shape(shape, element);
  if (strides.size() != shape.size()) {
    throw InvalidArgument(fmt::format("strides {} do not match shape {}", to_string(strides), to_string(shape)));
  }
  ArrayRef array{std::move(device), memory, offset, element, writable, shape, strides};
  double span = 0;
  for (std::size_t d = 0; d < shape.size(); ++d) {
    const double step = std::abs(static_cast<double>(strides[d])) * element.bytes;
    if (shape[d] > 1) span += step * static_cast<double>(shape[d] - 1);
    if (shape[d] <= 1 && step > max_bytes)
      array.strides[d] = 1;  // It means nothing, and NumPy may leave any value there.
  }
  if (span > max_bytes) {
    throw InvalidArgument(fmt::format("strides {} of shape {} span more than the limit of 2^58 bytes",
                                      to_string(strides), to_string(shape)));
  }
  return array;
}

ArrayRef reshape(const ArrayRef& array, const Shape& shape) {
  Shape full = shape;
  const auto unknown = static_cast<std::size_t>(std::find(shape.begin(), shape.end(), -1) - shape.begin());
  if (unknown < shape.size()) full[unknown] = 1;
  check_shape(full, array.element);
  const auto size_of = [](const Shape& sizes) { return ArrayRef{.shape = sizes}.size(); };
  if (unknown < shape.size() && size_of(full) != 0) full[unknown] = array.size() / size_of(full);
  if (size_of(full) != array.size()) {
    throw InvalidArgument(
        fmt::format("cannot reshape {} to {}: the sizes differ", to_string(array.shape), to_string(shape)));
  }
  if (auto result = try_reshape(array, full)) return *std::move(result);
  throw InvalidArgument(fmt::format("cannot reshape {} with strides {} to {} without a copy", to_string(array.shape),
                                    to_string(array.strides), to_string(shape)));
}

ArrayRef slice(const ArrayRef& array, int axis, std::int64_t begin, std::int64_t end, std::int64_t step) {
  axis = resolve_axis(axis, array.shape.size());
  const std::int64_t extent = array.shape[axis];
  const bool inside =
      step > 0 ? 0 <= begin && begin <= end && end <= extent : -1 <= end && end <= begin && begin < extent;
  if (step == 0 || !inside) {
    throw InvalidArgument(fmt::format("cannot slice from {} to {} in steps of {} along axis {}, whose size is {}",
                                      begin, end, step, axis, extent));
  }
  ArrayRef result = array;
  result.shape[axis] = begin == end ? 0 : (end - begin - (step > 0 ? 1 : -1)) / step + 1;
  if (result.shape[axis] > 0) result.offset += begin * array.strides[axis] * array.element.bytes;
  if (result.shape[axis] > 1) result.strides[axis] *= step;
  return result;
}

ArrayRef transpose(const ArrayRef& array) {
  Shape axes;
  for (std::size_t d = array.shape.size(); d-- > 0;) axes.push_back(d);
  return transpose(array, axes);
}

ArrayRef transpose(const ArrayRef& array, const Shape& axes) {
  ArrayRef result = array;
  unsigned seen = 0;
  for (std::size_t d = 0; d < axes.size(); ++d) {
    const int axis = resolve_axis(axes[d], array.shape.size());
    seen |= 1U << axis;
    result.shape[d] = array.shape[axis];
    result.strides[d] = array.strides[axis];
  }
  if (axes.size() != array.shape.size() || seen + 1 != 1U << axes.size()) {
    throw InvalidArgument(
        fmt::format("axes {} do not name each of {} dimensions once", to_string(axes), array.shape.size()));
  }
  return result;
}

}  // namespace lanesort::detail
