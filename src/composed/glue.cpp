#include "composed/glue.hpp"

#include <fmt/format.h>

#include "core/layout.hpp"

namespace lanesort::composed {

ArrayRef part_of(const ArrayRef& array, int part) {
  ArrayRef result = array;
  result.element = element_for(array.element.bytes == 8 ? DType::f32 : DType::f64);
  result.offset += std::int64_t{part} * result.element.bytes;
  for (std::size_t d = 0; d < result.strides.size(); ++d) result.strides[d] *= 2;
  return result;
}

void require_room(const ArrayRef& indices, std::int64_t largest) {
  const DType type = indices.element.type;
  if (indices.element.bytes == 8 || largest >> (type == DType::i32 ? 31 : 32) <= 0) return;
  throw InvalidArgument(fmt::format("indices of {} cannot hold {}", facts_of(type).name, largest));
}

ArrayRef broadcast(ArrayRef array, const Shape& shape) {
  Shape strides;
  const std::size_t added = shape.size() - array.shape.size();
  for (std::size_t d = 0; d < shape.size(); ++d) {
    strides.push_back(d < added || array.shape[d - added] != shape[d] ? 0 : array.strides[d - added]);
  }
  array.shape = shape;
  array.strides = strides;
  return array;
}

ArrayRef reshaped(Steps& steps, const ArrayRef& array, const Shape& shape) {
  if (array.shape == shape) return array;
  if (auto view = try_reshape(array, shape)) return *std::move(view);
  return detail::reshape(dense(steps, array, array.element), shape);
}

ArrayRef dense(Steps& steps, const ArrayRef& array, Element element) {
  if (array.element == element && is_row_major(array)) return array;
  ArrayRef result = steps.temporary(element, array.shape);
  steps.convert(array, result);
  return result;
}

ArrayRef with_axes_last(const ArrayRef& array, std::uint32_t axes) {
  if (array.shape.size() == 1) return array;
  Shape order;
  for (const std::uint32_t last : {0, 1}) {
    for (std::size_t d = 0; d < array.shape.size(); ++d) {
      if ((axes >> d & 1) == last) order.push_back(d);
    }
  }
  return detail::transpose(array, order);
}

}  // namespace lanesort::composed
