// On a GPU, each key is searched for among the sorted members.
#include "composed/glue.hpp"
#include "composed/host_set.hpp"

namespace lanesort::composed {
namespace {

/// Complex numbers are replaced by the numbers of their groups among both arrays.
void look_up_complex(Steps& steps, const ArrayRef& x1, const ArrayRef& x2, const ArrayRef& out, bool invert) {
  const std::int64_t size = x1.size() + x2.size();
  const auto first = [&](const ArrayRef& both) { return detail::slice(both, 0, 0, x1.size(), 1); };
  const auto second = [&](const ArrayRef& both) { return detail::slice(both, 0, x1.size(), size, 1); };
  const ArrayRef both = steps.temporary(x1.element, {size});
  steps.copy(x1, detail::reshape(first(both), x1.shape));
  steps.copy(x2, detail::reshape(second(both), x2.shape));
  const ArrayRef groups = steps.temporary(index_element(size), {size});
  Distinct(steps, both, true).inverse(groups);
  isin(steps, first(groups), second(groups), out, invert);
}

}  // namespace

void isin(Steps& steps, const ArrayRef& x1, const ArrayRef& x2, const ArrayRef& out, bool invert) {
  if (x1.size() == 0 || x2.size() == 0) return steps.fill(out, std::as_bytes(std::span(&invert, 1)));
  if (is_complex(x1)) return look_up_complex(steps, x1, x2, out, invert);
  const Shape flat{x1.size()};
  const ArrayRef flags = detail::reshape(out, flat);
  if (steps.on_host()) {
    return look_up_on_host(steps, detail::reshape(dense(steps, x1, x1.element), flat),
                           detail::reshape(dense(steps, x2, x2.element), {x2.size()}), flags, invert);
  }

  const ArrayRef keys = reshaped(steps, x1, flat);
  const ArrayRef members = steps.temporary(x2.element, {x2.size()});
  steps.execute({.operation = Operation::sort_copy}, {x2, members}, {.axis = all_axes});
  // Leaving the last member out of the search keeps every place in range.
  const ArrayRef places = steps.temporary(index_element(x2.size()), flat);
  steps.execute({.operation = Operation::searchsorted}, {detail::slice(members, 0, 0, x2.size() - 1, 1), keys, places});
  const ArrayRef nearest = steps.temporary(x1.element, flat);
  steps.execute({.operation = Operation::take}, {members, places, nearest});
  const auto compare = [](auto at, auto found, auto a, auto b, auto coding, auto inverted) {
    found[at] = cast<std::uint8_t>(are_equal(a[at], b[at], coding) ^ inverted);
  };
  with_width(keys.element.bytes, [&]<class T>(T /*bits*/) {
    for_each(steps, "compare", flat, compare, as<std::uint8_t>(flags), as<const T>(keys), as<const T>(nearest),
             Coding<T>(keys.element.type), int{invert});
  });
}

}  // namespace lanesort::composed
