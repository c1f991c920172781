// The flow of every call: describe it, plan it for its device, check its memory, and run it.
#include "api/execute.hpp"

#include <lanesort/array.hpp>
#include <lanesort/error.hpp>

#include "api/check_on_device.hpp"
#include "api/fast_path.hpp"
#include "api/internal.hpp"
#include "api/runtime.hpp"
#include "core/arithmetic.hpp"
#include "core/per_thread.hpp"
#include "core/shortage.hpp"
#include "cpu/cpu.hpp"
#include "cpu/runtime/cancellation.hpp"
#include "external/external.hpp"
#include "gpu/device/counted_segments.hpp"
#include "gpu/device/move.hpp"

namespace lanesort::detail {

void plan_on_gpu(gpu::Schedule& schedule, const Described& described) {
  schedule.scratch(described.staging_bytes);
  if (described.counted) gpu::plan_counted_segments(schedule, described.counted);
  for (const CopyProblem& copy : described.before) gpu::plan_copy(schedule, copy);
  described.op->entries.plan_on_gpu(schedule, described.checked);
  for (const CopyProblem& copy : described.after) gpu::plan_copy(schedule, copy);
}

gpu::PlannedBounds planned_bounds(const Described& described, const DeviceFacts& facts,
                                  const gpu::TracedCallable& callable) {
  const ops::CheckedCall& checked = described.checked;
  const Slices& slices = checked.problem.slices;
  bool wide = gpu::needs_wide_indices(checked.problem.segments, facts) ||
              gpu::needs_wide_indices(described.counted.from, facts);
  for (std::size_t i = 0; i < described.op->parameters.size(); ++i) {
    wide = wide || gpu::needs_wide_indices(described.slices_of(i), checked[i], facts);
  }
  for (const KeyColumn& column : checked.columns) {  // They are packed side by side.
    wide = wide || gpu::needs_wide_indices(slices, column.keys, facts, ceil_div(checked.columns.size(), 2));
  }
  for (const auto* copies : {&described.before, &described.after}) {
    for (const CopyProblem& copy : *copies) wide = wide || gpu::planned_bounds(copy, facts).wide;
  }
  return {slices.length, wide, &callable};
}

void run_on_gpu(const Call& call, const SortOptions& options, const Described& described,
                const gpu::PlannedBounds& planned) {
  Runtime& runtime = *Access::runtime(described.device);
  auto& schedule = per_thread<gpu::Schedule>();  // So that planning allocates nothing after the first time.
  schedule.reset(runtime.backend().facts(), runtime.tuning().rows, &runtime, planned);
  plan_on_gpu(schedule, described);
  check_memory(call, options, described, schedule.scratch_bytes());
  runtime.submit(schedule, options.queue, options.scratch);
}

cpu::Outline outline_on_cpu(const Described& described, int threads) {
  cpu::Outline outline = described.op->entries.outline_on_cpu(described.checked, {threads});
  outline.scratch_bytes += described.staging_bytes;
  return outline;
}

namespace {

void run_on_cpu(const Call& call, const SortOptions& options, Described& described) {
  const std::uint64_t scratch_bytes = options.scratch ? outline_on_cpu(described, options.threads).scratch_bytes : 0;
  check_memory(call, options, described, scratch_bytes);
  const ops::Op& op = *described.op;
  ops::CheckedCall& checked = described.checked;
  cpu::Resources resources{.threads = options.threads};
  Allocation own_staging;
  std::byte* staging = nullptr;
  if (options.scratch) {
    staging = scratch_bytes == 0 ? nullptr : as_operand(*options.scratch).host();
    resources.scratch = std::span(staging, scratch_bytes).subspan(described.staging_bytes);
  } else if (described.staging_bytes > 0) {
    own_staging = allocate({}, element_for(DType::u8), {described.staging_bytes});
    staging = as_operand(own_staging.array).host();
  }
  const auto place = [&](Operand& operand) {
    if (operand.memory == in_scratch) operand.memory = staging;
  };
  const auto copy_all = [&](std::vector<CopyProblem>& copies) {
    for (CopyProblem& copy : copies) {
      place(copy.from);
      place(copy.to);
      cpu::copy(copy, options.threads);
    }
  };
  if (described.counted) {
    place(described.counted.to.begins);
    place(described.counted.to.ends);
    copy_counted_segments(described.counted);
    checked.problem.segments = described.counted.to;
  }
  read_host_arguments(checked.problem);
  if (checked.problem.slices.length == 0 && !op.runs_on_nothing && !described.per_segment) return;

  for (KeyColumn& column : described.columns) place(column.keys);
  bool updates = described.in_place;
  for (std::size_t i = 0; i < op.parameters.size(); ++i) {
    place(checked.operands[i]);
    updates = updates || op.parameter(i).access == ops::Parameter::Access::update;
    if (op.parameter(i).access != ops::Parameter::Access::write || described.in_place || options.count) continue;
    cpu::fault_in_output(described.slices_of(i), checked[i], options.threads);
  }
  copy_all(described.before);
  op.entries.run_on_cpu(checked, resources);
  // A sort in place keeps its elements, and its pairs, only if all that was staged goes back.
  const cpu::Uncancellable guard(updates);
  copy_all(described.after);
}

/// A call with empty outputs has no work, but its segments may still be bad.
void check_segments_of_nothing(const Call& call, const SortOptions& options, Described& described) {
  check_memory(call, options, described, 0);
  if (described.device == Device()) return read_host_arguments(described.checked.problem);
  enqueue_segments_check(described.checked.problem, options.queue ? *options.queue : described.device.queue());
}

void execute_in_full(const Call& call, const SortOptions& options) {
  bool runs_callers_code = false;
  try {
    Described described;
    describe(call, options, described);
    const Runtime* runtime = Access::runtime(described.device);
    if (described.empty) {
      if (described.checked.problem.segments && !described.counted) check_segments_of_nothing(call, options, described);
    } else if (runtime == nullptr) {
      runs_callers_code = call.callable != nullptr;
      run_on_cpu(call, options, described);
    } else {
      const gpu::TracedCallable traced(call.callable, described.called_on());
      run_on_gpu(call, options, described, planned_bounds(described, runtime->backend().facts(), traced));
    }
  } catch (const std::bad_alloc&) {
    if (runs_callers_code) throw;  // The callable may have thrown it, after data has changed.
    throw_host_shortage();
  }
}

}  // namespace

void execute(const Call& call, const SortOptions& options) {
  if (external::is_external(call, options)) {
    execute_external(call, options);
  } else if (!try_fast_path(call, options)) {
    execute_in_full(call, options);
  }
}

std::uint64_t gpu_scratch_bytes(const Call& call, const SortOptions& options) {
  Described described;
  describe(call, options, described);
  if (described.empty) return 0;
  Runtime& runtime = *Access::runtime(described.device);
  const gpu::TracedCallable traced(call.callable, described.called_on());
  auto& schedule = per_thread<gpu::Schedule>();
  schedule.reset(runtime.backend().facts(), runtime.tuning().rows, &runtime,
                 planned_bounds(described, runtime.backend().facts(), traced));
  plan_on_gpu(schedule, described);
  schedule.compile();
  return schedule.scratch_bytes();
}

}  // namespace lanesort::detail
