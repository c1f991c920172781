#include "ops/merge.hpp"

#include <fmt/format.h>

#include "ops/descriptors.hpp"

namespace lanesort::ops {
namespace {

/// The keys `a`, `b` and `out` are `step` parameters apart, and any values follow their keys.
Layout merge_shapes(const Arguments& arguments) {
  const std::size_t step = arguments.call.arrays.size() / 3;
  Layout layout = arguments.slices_of_first();
  const ArrayRef& a = arguments[0];
  const ArrayRef& b = arguments[step];
  Shape merged{a.size() + b.size()};
  if (layout.axis != all_axes) {
    merged = a.shape;
    if (b.shape.size() == a.shape.size()) merged[layout.axis] = b.shape[layout.axis];
    arguments.require_shape(step, merged);
    merged[layout.axis] += a.shape[layout.axis];
  }
  if (arguments[2 * step].shape != merged) {
    arguments.refuse(fmt::format("out has shape {}, but must have {} to hold a of shape {} and b of shape {}",
                                 to_string(arguments[2 * step].shape), to_string(merged), to_string(a.shape),
                                 to_string(b.shape)));
  }
  for (std::size_t i = 1; step == 2 && i < 6; i += 2) {
    if (arguments[i].shape == arguments[i - 1].shape) continue;
    arguments.refuse(fmt::format("{} has shape {}, but {} has shape {}", arguments.op.parameter(i).name,
                                 to_string(arguments[i].shape), arguments.op.parameter(i - 1).name,
                                 to_string(arguments[i - 1].shape)));
  }
  return layout;
}

MergeProblem merge_of_keys(const CheckedCall& call) {
  return {call.problem, call[0], call[1], call[2], call.lengths[0], call.lengths[1]};
}

MergeProblem merge_of_pairs(const CheckedCall& call) {
  return {call.problem, call[0], call[2], call[4], call.lengths[0], call.lengths[2], call[1], call[3], call[5]};
}

}  // namespace

constinit const Op merge{
    .name = "merge",
    .parameters = {{"a", read, keys}, {"b", read, like_first}, {"out", write, like_first}},
    .primary = 2,
    .shape_rule = merge_shapes,
    .entries = entries_for<merge_of_keys>,
};

constinit const Op merge_by_key{
    .name = "merge_by_key",
    .parameters = {{"a", read, keys},
                   {"a_values", read, anything},
                   {"b", read, like_first},
                   {"b_values", read, like_second},
                   {"out", write, like_first},
                   {"out_values", write, like_second}},
    .primary = 4,
    .shape_rule = merge_shapes,
    .entries = entries_for<merge_of_pairs>,
};

}  // namespace lanesort::ops
