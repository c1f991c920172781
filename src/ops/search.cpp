#include "ops/search.hpp"

#include <fmt/format.h>

#include "ops/descriptors.hpp"

namespace lanesort::ops {
namespace {

/// A 1-D `sorted` takes needles of any shape. Otherwise each of its rows has a row of needles.
Layout search_shapes(const Arguments& arguments) {
  const Shape& sorted = arguments[0].shape;
  const Shape& needles = arguments[1].shape;
  const int axis = resolve_axis(-1, sorted.size());
  if (axis > 0) {
    Shape rows = sorted;
    if (needles.size() == rows.size()) rows[axis] = needles[axis];
    arguments.require_shape(1, rows);
  }
  if (arguments[2].shape != needles) {
    arguments.refuse(fmt::format("indices has shape {}, but needles has shape {}", to_string(arguments[2].shape),
                                 to_string(needles)));
  }
  return {.axis = axis > 0 ? axis : all_axes, .last_position = sorted[axis]};
}

SearchProblem search_problem(const CheckedCall& call) {
  return {call.problem, call[0], call[1], call[2], call.lengths[1], call.side};
}

}  // namespace

constinit const Op searchsorted{
    .name = "searchsorted",
    .parameters = {{"sorted", read, keys}, {"needles", read, like_first}, {"indices", write, positions}},
    .runs_on_nothing = true,
    .shape_rule = search_shapes,
    .split = Split::share_first,
    .entries = entries_for<search_problem>,
};

}  // namespace lanesort::ops
