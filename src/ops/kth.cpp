#include "ops/kth.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "ops/descriptors.hpp"

namespace lanesort::ops {
namespace {

/// 1-D ranks are repeated for every slice or segment.
Layout kth_shapes(const Arguments& arguments) {
  Layout layout = arguments.results_of_first();
  const ArrayRef& ranks = arguments[1];
  const int axis = layout.per_segment ? 1 : std::max(layout.axis, 0);
  const bool shared = ranks.shape.size() == 1;
  if (!shared && ranks.shape.size() != arguments.results_shape(layout, 1).size()) {
    arguments.refuse(
        fmt::format("ranks has shape {}, but must be 1-D or have the shape of values", to_string(ranks.shape)));
  }
  const Shape results = arguments.results_shape(layout, ranks.shape[shared ? 0 : axis]);
  if (!shared) arguments.require_shape(1, results);
  for (std::size_t i = 2; i < arguments.call.arrays.size(); ++i) {
    if (arguments[i].shape == results) continue;
    arguments.refuse(fmt::format("{} has shape {}, but must have {} to go with ranks of shape {} and {}",
                                 arguments.op.parameter(i).name, to_string(arguments[i].shape), to_string(results),
                                 to_string(ranks.shape),
                                 layout.per_segment ? fmt::format("{} segments", results[0])
                                                    : fmt::format("in of shape {}", to_string(arguments[0].shape))));
  }
  if (!shared || results.size() == 1) return layout;
  layout.views.emplace();
  std::ranges::copy(arguments.call.arrays, layout.views->begin());
  (*layout.views)[1] = broadcast(ranks, results, axis, [&](int d) { return d == axis ? 0 : -1; });
  return layout;
}

KthProblem kth_problem(const CheckedCall& call) {
  return {{call.problem, call[0], call[2], {}, call[3]}, call[1], call.lengths[1]};
}

}  // namespace

constinit const Op kth{
    .name = "kth",
    .parameters = {{"in", read, keys},
                   {"ranks", read, indices},
                   {"values", write, like_first},
                   {"indices", write, positions}},
    .takes = {.segments = true},
    .runs_on_nothing = true,
    .shape_rule = kth_shapes,
    .entries = entries_for<kth_problem>,
};

constinit const Op kth_values{
    .name = "kth",
    .parameters = {{"in", read, keys}, {"ranks", read, indices}, {"values", write, like_first}},
    .takes = {.segments = true},
    .runs_on_nothing = true,
    .shape_rule = kth_shapes,
    .entries = entries_for<kth_problem>,
};

}  // namespace lanesort::ops
