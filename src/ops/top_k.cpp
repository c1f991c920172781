#include "ops/top_k.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "ops/descriptors.hpp"

namespace lanesort::ops {
namespace {

Layout top_k_shapes(const Arguments& arguments) {
  Layout layout = arguments.results_of_first();
  const std::int64_t k = arguments.call.k;
  const std::int64_t length = layout.last_position + 1;
  if (k < 0 && layout.per_segment) arguments.refuse(fmt::format("k is {}, and must not be negative", k));
  if (k < 0 || (k > length && !layout.per_segment))
    arguments.refuse(fmt::format("k is {}, and must be from 0 to the axis's length, {}", k, length));
  arguments.require_shape(1, arguments.results_shape(layout, k));
  arguments.require_shape(2, arguments.results_shape(layout, k));
  return layout;
}

TopKProblem top_k_problem(const CheckedCall& call) {
  // On the CPU, a count has already shortened the slice.
  const std::int64_t k =
      call.problem.segments ? call.lengths[1] : std::min(call.lengths[1], call.problem.slices.length);
  return {{call.problem, call[0], call[1], {}, call[2]}, k, call.sorted};
}

}  // namespace

constinit const Op top_k{
    .name = "top_k",
    .parameters = {{"in", read, keys}, {"values", write, like_first}, {"indices", write, positions}},
    .takes = {.segments = true, .k = true},
    .shape_rule = top_k_shapes,
    .split = Split::merge_runs,
    .entries = entries_for<top_k_problem>,
};

}  // namespace lanesort::ops
