#include "gpu/planner.hpp"

#include <lanesort/error.hpp>

namespace lanesort::gpu {

void plan(Schedule& schedule, const Problem& problem) {
  switch (problem.operation) {
    case Operation::sort:
    case Operation::sort_copy:
    case Operation::argsort:
    case Operation::sort_by_key:
      return plan_sort(schedule, problem);
    case Operation::lexsort:
      return plan_lexsort(schedule, problem);
    default:
      throw Unsupported("this call runs only on cpu");
  }
}

}  // namespace lanesort::gpu
