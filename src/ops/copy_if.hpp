// `copy_if`.
#pragma once

#include "ops/entry.hpp"

namespace lanesort {

/// There is one slice, which may be empty, and its arrays may then have no memory. `out` is at least as long.
struct CopyIfProblem : Problem {
  Operand in;
  Operand
      flags;  // Numbers, of which all but zero keep. Absent if there is a callable: a key function that gives a bool.
  Operand out;
  Operand total;
};

namespace cpu {
Outline outline(const CopyIfProblem& problem, const Resources& resources);
void run(const CopyIfProblem& problem, const Resources& resources);
}  // namespace cpu

namespace gpu {
void plan(Schedule& schedule, const CopyIfProblem& problem);
}

}  // namespace lanesort
