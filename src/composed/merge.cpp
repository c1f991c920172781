// The positions are the values of a merge by key.
#include "composed/glue.hpp"

namespace lanesort::composed {

void merge_with_indices(Steps& steps, const ArrayRef& a, const ArrayRef& b, const ArrayRef& out,
                        const ArrayRef& indices, bool descending) {
  const std::size_t last = out.shape.size() - 1;
  const std::int64_t length = out.shape[last];
  require_room(indices, length - 1);
  const ArrayRef positions = steps.temporary(indices.element, {length});
  with_index_width(indices, [&]<class Index>(Index /*index*/) {
    const auto count = [](auto at, auto to) { to[at] = cast<Index>(at.flat()); };
    for_each(steps, "count", {length}, count, as<Index>(positions));
  });
  const ArrayRef of_a = broadcast(detail::slice(positions, 0, 0, a.shape[last], 1), a.shape);
  const ArrayRef of_b = broadcast(detail::slice(positions, 0, a.shape[last], length, 1), b.shape);
  steps.execute({.operation = Operation::merge_by_key}, {a, of_a, b, of_b, out, indices}, {.descending = descending});
}

}  // namespace lanesort::composed
