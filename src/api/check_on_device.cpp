#include "api/check_on_device.hpp"

#include <algorithm>

#include "api/describe.hpp"
#include "api/runtime.hpp"
#include "core/layout.hpp"
#include "gpu/device/input_checks.hpp"

namespace lanesort::detail {
namespace {

template <class Plan>
void enqueue_check(const Queue& queue, const Problem& problem, const Operand& checked, const Plan& plan) {
  Runtime& runtime = *Access::runtime(queue.device());
  if (runtime.backend().is_recorded(Access::handle(queue))) return;
  gpu::Schedule schedule;
  const bool wide = gpu::needs_wide_indices(problem.slices, checked, runtime.facts()) ||
                    gpu::needs_wide_indices(problem.segments, runtime.facts());
  schedule.reset(runtime.facts(), runtime.tuning().rows, &runtime, {problem.slices.length, wide});
  plan(schedule);
  runtime.submit(schedule, Access::handle(queue), std::nullopt);
}

}  // namespace

void enqueue_sorter_check(const ArrayRef& sorter, const Queue& queue) {
  if (sorter.size() == 0) return;
  const std::size_t outer = sorter.shape.size() - 1;
  gpu::Data rows{as_operand(sorter), {.length = sorter.shape[outer], .rank = static_cast<int>(outer)}};
  rows.operand.stride = sorter.strides[outer];
  std::copy_n(sorter.shape.begin(), outer, rows.slices.shape.begin());
  std::copy_n(sorter.strides.begin(), outer, rows.operand.slice_strides.begin());
  enqueue_check(queue, {rows.slices}, rows.operand,
                [&](gpu::Schedule& schedule) { gpu::plan_sorter_check(schedule, rows); });
}

void enqueue_segments_check(const Problem& problem, const Queue& queue) {
  if (problem.segments.count == 0) return;
  enqueue_check(queue, {.slices = problem.slices, .segments = problem.segments}, {}, [&](gpu::Schedule& schedule) {
    gpu::plan_segment_check(schedule, problem.segments, problem.slices.length);
  });
}

}  // namespace lanesort::detail
