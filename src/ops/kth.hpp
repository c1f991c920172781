// `kth`.
#pragma once

#include "ops/sort.hpp"

namespace lanesort {

/// `ranks`, `out` and `indices` have slices of `rank_count`, which is at least 1. With segments they have a row for
/// each, `slice_strides[0]` apart. `indices` may be absent, and `in` may be empty.
struct KthProblem : SortProblem {
  Operand ranks;  // 32- or 64-bit integers, unchecked.
  std::int64_t rank_count = 0;
};

namespace cpu {
Outline outline(const KthProblem& problem, const Resources& resources);
void run(const KthProblem& problem, const Resources& resources);
}  // namespace cpu

namespace gpu {
void plan(Schedule& schedule, const KthProblem& problem);
}

}  // namespace lanesort
