// `merge` and `merge_by_key`.
#pragma once

#include "ops/entry.hpp"

namespace lanesort {

/// The slices are those of `out`. Either input may be empty, and then may have no memory. The values are all present or
/// all absent.
struct MergeProblem : Problem {
  Operand a;
  Operand b;
  Operand out;
  std::int64_t a_length = 0;
  std::int64_t b_length = 0;
  Operand a_values;
  Operand b_values;
  Operand out_values;
};

namespace cpu {
Outline outline(const MergeProblem& problem, const Resources& resources);
void run(const MergeProblem& problem, const Resources& resources);
}  // namespace cpu

namespace gpu {
void plan(Schedule& schedule, const MergeProblem& problem);
}

}  // namespace lanesort
