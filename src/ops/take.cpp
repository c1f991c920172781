#include "ops/take.hpp"

#include <fmt/format.h>

#include "ops/descriptors.hpp"

namespace lanesort::ops {
namespace {

/// The dimensions of `indices` take the place of the axis. That is `take_along_axis` along the last of them.
Layout take_shapes(const Arguments& arguments) {
  const ArrayRef& in = arguments[0];
  const ArrayRef& picks = arguments[1];
  const int axis = arguments.slices_of_first().axis;
  if (axis == all_axes || in.shape.size() == 1) {
    arguments.require_shape(2, picks.shape);
    return {};
  }
  Shape shape;
  Shape sources;  // Of each dimension of `shape`, in `in`.
  for (int d = 0; d < static_cast<int>(in.shape.size()); ++d) {
    for (const std::int64_t extent : d == axis ? picks.shape : Shape{in.shape[d]}) {
      shape.push_back(extent);
      sources.push_back(d == axis ? -1 : d);
    }
  }
  arguments.require_shape(2, shape);
  if (picks.shape.size() == 0) {  // One index takes the axis away. An axis of one element stands in for it.
    if (arguments.options.count) arguments.refuse("count takes 1-D indices");
    Shape kept = in.shape;
    kept[axis] = 1;
    const auto unpicked = [&](int d) { return d == axis ? -1 : d - int{d > axis}; };
    return {.axis = axis,
            .views = {{in, broadcast(picks, kept, axis, [](int) { return -1; }),
                       broadcast(arguments[2], kept, axis, unpicked)}},
            .operation = Operation::take_along_axis};
  }
  const int last = axis + static_cast<int>(picks.shape.size()) - 1;
  sources[last] = axis;
  return {.axis = last,
          .views = {{broadcast(in, shape, last, [&](int d) { return static_cast<int>(sources[d]); }),
                     broadcast(picks, shape, last, [&](int d) { return d >= axis && d <= last ? d - axis : -1; }),
                     arguments[2]}},
          .operation = Operation::take_along_axis};
}

/// Apart from the axis, `in` and `indices` broadcast against each other.
Layout take_along_axis_shapes(const Arguments& arguments) {
  const ArrayRef& in = arguments[0];
  const ArrayRef& picks = arguments[1];
  const int axis = arguments.slices_of_first().axis;
  Shape shape = picks.shape;
  bool agree = shape.size() == (axis == all_axes ? 1 : in.shape.size());
  for (int d = 0; agree && axis != all_axes && d < static_cast<int>(shape.size()); ++d) {
    if (d != axis && shape[d] == 1) shape[d] = in.shape[d];
    agree = d == axis || in.shape[d] == shape[d] || in.shape[d] == 1;
  }
  if (!agree) {
    arguments.refuse(
        fmt::format("indices has shape {}, which does not broadcast against in, of shape {}, apart from the axis",
                    to_string(picks.shape), to_string(in.shape)));
  }
  arguments.require_shape(2, shape);
  if (axis == all_axes) return {};
  const auto same = [](int d) { return d; };
  return {.axis = axis,
          .views = {{broadcast(in, shape, axis, same), broadcast(picks, shape, axis, same), arguments[2]}}};
}

TakeProblem take_problem(const CheckedCall& call) { return {call.problem, call[0], call[1], call[2], call.lengths[0]}; }

}  // namespace

constinit const Op take{
    .name = "take",
    .parameters = {{"in", read, anything}, {"indices", read, indices}, {"out", write, like_first}},
    .primary = 2,
    .shape_rule = take_shapes,
    .split = Split::share_first,
    .entries = entries_for<take_problem>,
};

constinit const Op take_along_axis{
    .name = "take_along_axis",
    .parameters = {{"in", read, anything}, {"indices", read, indices}, {"out", write, like_first}},
    .primary = 2,
    .shape_rule = take_along_axis_shapes,
    .split = Split::share_first,
    .entries = entries_for<take_problem>,
};

}  // namespace lanesort::ops
