#include "ops/copy_if.hpp"

#include "ops/descriptors.hpp"

namespace lanesort::ops {
namespace {

CopyIfProblem flagged(const CheckedCall& call) { return {call.problem, call[0], call[1], call[2], call[3]}; }
CopyIfProblem predicated(const CheckedCall& call) { return {call.problem, call[0], {}, call[1], call[2]}; }

}  // namespace

constinit const Op copy_if{
    .name = "copy_if",
    .parameters = {{"in", read, anything},
                   {"keep", read, numbers},
                   {"out", write_prefix, like_first},
                   {"total", write, total}},
    .runs_on_nothing = true,
    .shape_rule = compacted_shapes,
    .entries = entries_for<flagged>,
};

constinit const Op copy_where{
    .name = "copy_if",
    .parameters = {{"in", read, anything}, {"out", write_prefix, like_first}, {"total", write, total}},
    .runs_on_nothing = true,
    .shape_rule = compacted_shapes,
    .entries = entries_for<predicated>,
};

}  // namespace lanesort::ops
