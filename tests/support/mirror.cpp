#include "support/mirror.hpp"

#include <algorithm>
#include <cstring>
#include <numeric>

namespace lanesort::test {

Mirror::Mirror(const Device& device, Element element, const Shape& shape, Strides strides, Random& random,
               const Bytes& elements) {
  const bool scrambled = strides == Strides::scrambled || strides == Strides::broadcast;
  std::vector<std::size_t> axes(shape.size());  // The fastest first.
  std::iota(axes.begin(), axes.end(), 0);
  if (strides == Strides::row_major) std::reverse(axes.begin(), axes.end());
  if (scrambled) std::shuffle(axes.begin(), axes.end(), random);

  const std::int64_t margin = 1 + below(random, 3);
  std::int64_t first = margin;
  std::int64_t span = 1;
  Shape steps = shape;
  for (const std::size_t d : axes) {
    steps[d] = span * (scrambled ? one_of(random, {1, 1, 1, 2, -1, -2}) : 1);
    if (strides == Strides::broadcast && below(random, 3) == 0) steps[d] = 0;
    if (steps[d] < 0) first -= steps[d] * std::max<std::int64_t>(shape[d] - 1, 0);
    span = std::max(span, std::abs(steps[d]) * shape[d]);
  }

  host_ = random_bytes((span + 2 * margin) * element.bytes, random);
  memory_ = detail::allocate(device, detail::element_of<std::byte>, {host_.size()});
  array_ = detail::make_array(device, memory_.array.memory, first * element.bytes, element, true, shape, steps);
  if (!elements.empty()) {
    const std::vector<std::byte*> places = slices(all_axes)[0];
    for (std::size_t i = 0; i < places.size(); ++i) std::memcpy(places[i], &elements[i * element.bytes], element.bytes);
  }
  detail::copy(detail::erase(host_), memory_.array);
}

detail::ArrayRef Mirror::on_host() const {
  detail::ArrayRef host = array_;
  host.device = {};
  host.memory = const_cast<std::byte*>(host_.data());
  return host;
}

std::vector<std::vector<std::byte*>> Mirror::slices(int axis) {
  const cli::HostSlices slices(on_host(), axis);
  std::vector<std::vector<std::byte*>> all(slices.count());
  for (std::int64_t s = 0; s < slices.count(); ++s) {
    for (std::int64_t i = 0; i < slices.length(); ++i) all[s].push_back(slices.at(s, i));
  }
  return all;
}

testing::AssertionResult Mirror::matches() const {
  const Bytes found = to_host(View<std::byte>(memory_.array));
  const auto wrong = std::mismatch(found.begin(), found.end(), host_.begin()).first;
  if (wrong == found.end()) return testing::AssertionSuccess();
  return testing::AssertionFailure() << "the first wrong byte is " << wrong - found.begin() - array_.offset
                                     << " past the first " << array_.element.bytes << "-byte element; the strides are "
                                     << to_string(array_.strides);
}

std::vector<const Mirror*> pointers_to(const std::vector<Mirror>& mirrors) {
  std::vector<const Mirror*> pointers;
  pointers.reserve(mirrors.size());
  for (const Mirror& mirror : mirrors) pointers.push_back(&mirror);
  return pointers;
}

Bytes bytes_of(DType type, const std::vector<std::int64_t>& numbers) {
  const std::size_t each = facts_of(type).bytes;
  Bytes bytes(numbers.size() * each);
  for (std::size_t i = 0; i < numbers.size(); ++i) std::memcpy(&bytes[i * each], &numbers[i], each);
  return bytes;
}

Mirror mirror_of(const Device& device, DType type, const std::vector<std::int64_t>& numbers, Random& random) {
  return {device, element_for(type), {numbers.size()}, Strides::row_major, random, bytes_of(type, numbers)};
}

}  // namespace lanesort::test
