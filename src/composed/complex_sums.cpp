// Real and imaginary parts are added apart.
#include "composed/glue.hpp"

namespace lanesort::composed {

RealSums real_sums(const ArrayRef& x, const ArrayRef& out, const Segments& segments) {
  if (!is_complex(x)) return {{std::array{x, part_of(out, 0)}}, part_of(out, 1)};
  if (segments.begins() || x.shape.size() == detail::max_rank) {
    return {{std::array{part_of(x, 0), part_of(out, 0)}, std::array{part_of(x, 1), part_of(out, 1)}}};
  }
  // With the parts along a further axis, one scan reads the memory once.
  const auto both_parts = [](const ArrayRef& array) {
    ArrayRef parts = part_of(array, 0);
    parts.shape.push_back(2);
    parts.strides.push_back(1);
    return parts;
  };
  return {{std::array{both_parts(x), both_parts(out)}}};
}

}  // namespace lanesort::composed
