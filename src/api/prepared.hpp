// A call that has been checked, planned and compiled: what a `Plan` holds.
#pragma once

#include <memory>
#include <vector>

#include <lanesort/plan.hpp>

#include "api/internal.hpp"
#include "core/for_mpi.hpp"
#include "kernel/kernel.hpp"

namespace lanesort::detail {

// These two read only the arrays' devices, types, shapes and strides, so the memory may be null. They compile nothing.
Explanation summarize(const Call& call, const SortOptions& options);
/// Each kernel of the call once, as its device's back end would get it.
std::vector<ir::Kernel> trace_kernels(const Call& call, const SortOptions& options);

/// Reads as little of the arrays as `summarize`, and compiles.
LANESORT_FOR_MPI std::shared_ptr<const Prepared> prepare(const Call& call, const SortOptions& options);
LANESORT_FOR_MPI const Explanation& summary_of(const Prepared& prepared);

/// Throws unless a run of the plan for `call` may take `array` in place of `planned`. A 1-D one may be shorter, and
/// with `fewer_rows`, so may the first dimension of any.
void check_planned_array(std::string_view call, std::string_view name, const ArrayRef& array, const ArrayRef& planned,
                         bool fewer_rows);

}  // namespace lanesort::detail
