// `unique`, `run_length_encode` and `reduce_by_key`: calls with a result for each run of equal keys.
#pragma once

#include "ops/entry.hpp"

namespace lanesort {

/// There is one slice, which may be empty, and its arrays may then have no memory. The outputs are at least as long.
/// With `values`, a callable is their operator. Otherwise it is the order of the keys.
struct RunsProblem : Problem {
  Operand keys;
  Operand out_keys;
  Operand total;
  Operand offsets;  // Only of `run_length_encode`. It is one longer.
  Operand values;   // Only of `reduce_by_key`. Converted to the type of `out_values`, as in a scan.
  Operand out_values;
  detail::Reduction reduction = detail::Reduction::sum;
};

namespace cpu {
Outline outline(const RunsProblem& problem, const Resources& resources);
void run(const RunsProblem& problem, const Resources& resources);
}  // namespace cpu

namespace gpu {
void plan(Schedule& schedule, const RunsProblem& problem);
}

}  // namespace lanesort
