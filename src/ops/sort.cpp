#include "ops/sort.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "ops/descriptors.hpp"

namespace lanesort::ops {
namespace {

constexpr std::int64_t largest_row_bytes = 1 << 30;

/// If the values have more dimensions than the keys, each of their rows is one element.
Layout pair_shapes(const Arguments& arguments) {
  const Shape& keys = arguments[0].shape;
  const ArrayRef& values = arguments[1];
  if (values.shape.size() <= keys.size() || !std::equal(keys.begin(), keys.end(), values.shape.begin()))
    return same_shapes(arguments);
  Layout layout = arguments.slices_of_first();
  if (arguments[0].size() == 0) return layout;
  const std::int64_t bytes = values.size() / arguments[0].size() * values.element.bytes;
  if (bytes > largest_row_bytes)
    arguments.refuse(fmt::format("a row of values has {} bytes, and the most is {}", bytes, largest_row_bytes));
  const std::optional<ArrayRef> rows = try_fuse_rows(values, keys.size());
  layout.views = {{arguments[0], rows.value_or(values)}};
  if (!rows) layout.loose_rows = keys.size();
  return layout;
}

SortProblem keys_in_place(const CheckedCall& call) { return {call.problem, call[0], call[0]}; }
SortProblem keys_copied(const CheckedCall& call) { return {call.problem, call[0], call[1]}; }
SortProblem indices_only(const CheckedCall& call) { return {call.problem, call[0], {}, {}, call[1]}; }
SortProblem pairs_in_place(const CheckedCall& call) { return {call.problem, call[0], call[0], call[1]}; }

}  // namespace

constinit const Op sort{
    .name = "sort",
    .parameters = {{"keys", update, keys}},
    .takes = {.segments = true},
    .split = Split::merge_runs,
    .entries = entries_for<keys_in_place>,
};

constinit const Op sort_copy{
    .name = "sort_copy",
    .parameters = {{"in", read, keys}, {"out", write, like_first}},
    .takes = {.segments = true},
    .in_place_if_same = true,
    .split = Split::merge_runs,
    .entries = entries_for<keys_copied>,
};

constinit const Op argsort{
    .name = "argsort",
    .parameters = {{"keys", read, keys}, {"indices", write, positions}},
    .takes = {.segments = true},
    .split = Split::merge_runs,
    .entries = entries_for<indices_only>,
};

constinit const Op sort_by_key{
    .name = "sort_by_key",
    .parameters = {{"keys", update, keys}, {"values", update, rows}},
    .takes = {.segments = true},
    .shape_rule = pair_shapes,
    .split = Split::merge_runs,
    .entries = entries_for<pairs_in_place>,
};

}  // namespace lanesort::ops
