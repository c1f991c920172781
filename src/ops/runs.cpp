#include "ops/runs.hpp"

#include "ops/descriptors.hpp"

namespace lanesort::ops {
namespace {

RunsProblem first_keys(const CheckedCall& call) { return {call.problem, call[0], call[1], call[2]}; }
RunsProblem keys_and_offsets(const CheckedCall& call) { return {call.problem, call[0], call[1], call[3], call[2]}; }
RunsProblem keys_and_sums(const CheckedCall& call) {
  return {call.problem, call[0], call[2], call[4], {}, call[1], call[3], call.reduction};
}

}  // namespace

constinit const Op unique{
    .name = "unique",
    .parameters = {{"in", read, keys}, {"out", write_prefix, like_first}, {"total", write, total}},
    .runs_on_nothing = true,
    .shape_rule = compacted_shapes,
    .entries = entries_for<first_keys>,
};

constinit const Op run_length_encode{
    .name = "run_length_encode",
    .parameters = {{"in", read, keys},
                   {"keys", write_prefix, like_first},
                   {"offsets", write_prefix, positions},
                   {"total", write, total}},
    .runs_on_nothing = true,
    .shape_rule = compacted_shapes,
    .entries = entries_for<keys_and_offsets>,
};

constinit const Op reduce_by_key{
    .name = "reduce_by_key",
    .parameters = {{"keys", read, numbers},
                   {"values", read, terms},
                   {"out_keys", write_prefix, like_first},
                   {"out_values", write_prefix, terms},
                   {"total", write, total}},
    .called_on = 1,
    .runs_on_nothing = true,
    .shape_rule = compacted_shapes,
    .entries = entries_for<keys_and_sums>,
};

}  // namespace lanesort::ops
