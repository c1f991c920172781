// Scans with no user's operator: running sums.
#pragma once

#include "cpu/cpu.hpp"

namespace lanesort::cpu {

inline bool is_sum(const Problem& problem) {
  return problem.callable == nullptr &&
         (problem.operation == Operation::inclusive_scan || problem.operation == Operation::exclusive_scan);
}

Outline outline_sum(const Problem& problem);
void run_sum(const Problem& problem, const Resources& resources);

}  // namespace lanesort::cpu
