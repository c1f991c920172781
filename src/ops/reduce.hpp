// `reduce`.
#pragma once

#include "ops/entry.hpp"

namespace lanesort {

/// The slices may be empty, and `in` may then have no memory.
struct ReduceProblem : Problem {
  Operand in;   // Converted to the type of `out`, as in a scan.
  Operand out;  // Slices of one element. With segments, an element for each, `slice_strides[0]` apart.
  std::span<const std::byte> init;  // An element of `out`.
  detail::Reduction reduction = detail::Reduction::sum;
};

namespace cpu {
Outline outline(const ReduceProblem& problem, const Resources& resources);
void run(const ReduceProblem& problem, const Resources& resources);
}  // namespace cpu

namespace gpu {
void plan(Schedule& schedule, const ReduceProblem& problem);
}

}  // namespace lanesort
