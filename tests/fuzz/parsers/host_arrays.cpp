// The two calls that reading a .npy file makes to the library, so that its fuzzer needs no back end.
#include <cstring>

#include <lanesort/array.hpp>

namespace lanesort::detail {
namespace {

/// Of the element at a row-major position.
char* address_of(const ArrayRef& array, std::int64_t position) {
  std::int64_t offset = array.offset;
  for (std::size_t d = array.shape.size(); d-- > 0; position /= array.shape[d]) {
    offset += position % array.shape[d] * array.strides[d] * array.element.bytes;
  }
  return static_cast<char*>(array.memory) + offset;
}

}  // namespace

Allocation allocate(const Device& device, Element element, const Shape& shape) {
  Allocation result{.array = make_array(device, nullptr, 0, element, true, shape)};
  if (result.array.size() == 0) return result;
  result.owner = {::operator new(result.array.size() * element.bytes), [](void* memory) { ::operator delete(memory); }};
  result.array.memory = result.owner.get();
  return result;
}

void copy(const ArrayRef& from, const ArrayRef& to) {
  for (std::int64_t i = 0; i < from.size(); ++i) std::memcpy(address_of(to, i), address_of(from, i), to.element.bytes);
}

}  // namespace lanesort::detail
