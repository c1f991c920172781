// `top_k`.
#pragma once

#include "ops/sort.hpp"

namespace lanesort {

/// The start of a sort: `out` and `indices` have slices of `k`, which is from 1 to the length.
///
/// With segments, they have a row for each, `slice_strides[0]` apart. `k` is then any number from 1, and `in` may be
/// empty.
struct TopKProblem : SortProblem {
  std::int64_t k = 0;
  bool sorted = true;  // If false, the results are in input order.
};

namespace cpu {
Outline outline(const TopKProblem& problem, const Resources& resources);
void run(const TopKProblem& problem, const Resources& resources);
}  // namespace cpu

namespace gpu {
void plan(Schedule& schedule, const TopKProblem& problem);
}

}  // namespace lanesort
