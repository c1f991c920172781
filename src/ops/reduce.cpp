#include "ops/reduce.hpp"

#include <algorithm>

#include "ops/descriptors.hpp"

namespace lanesort::ops {
namespace {

/// `out` may lack the axis. An axis of one element then stands in for it.
Layout reduce_shapes(const Arguments& arguments) {
  Layout layout = arguments.results_of_first();
  const Shape kept = arguments.results_shape(layout, 1);
  if (arguments[1].shape == kept) return layout;
  const int axis = layout.per_segment ? 1 : std::max(layout.axis, 0);
  Shape dropped;
  for (int d = 0; d < static_cast<int>(kept.size()); ++d) {
    if (d != axis) dropped.push_back(kept[d]);
  }
  arguments.require_shape(1, dropped);
  layout.views = {
      {arguments[0], broadcast(arguments[1], kept, axis, [&](int d) { return d == axis ? -1 : d - int{d > axis}; })}};
  return layout;
}

ReduceProblem reduce_problem(const CheckedCall& call) {
  return {call.problem, call[0], call[1], call.init, call.reduction};
}

}  // namespace

constinit const Op reduce{
    .name = "reduce",
    .parameters = {{"in", read, terms}, {"out", write, terms}},
    .takes = {.segments = true, .init = true},
    .runs_on_nothing = true,
    .shape_rule = reduce_shapes,
    .entries = entries_for<reduce_problem>,
};

}  // namespace lanesort::ops
