// Exports a plan, by running its schedule on a back end that only writes down what it is given.
#include <fmt/format.h>

#include <algorithm>
#include <deque>
#include <numeric>

#include <lanesort/error.hpp>

#include "api/execute.hpp"
#include "api/internal.hpp"
#include "api/runtime.hpp"
#include "kernel/printer.hpp"
#include "kernel/used_arguments.hpp"

namespace lanesort::detail {
namespace {

/// A buffer's handle is the address of its name.
Buffer named_buffer(std::string& name, std::uint64_t bytes = 0) { return {&name, 0, bytes}; }

class Exporter final : public gpu::KernelStore, public CommandSink {
 public:
  Exporter(ExportedPlan& plan, const ir::Dialect& dialect) : plan_(plan), dialect_(dialect) {}

  std::optional<const Program*> find(const std::string& /*key*/) override { return std::nullopt; }

  void add(std::span<gpu::NewKernel> kernels) override {
    for (gpu::NewKernel& each : kernels) {
      ir::Kernel& kernel = each.kernel;
      Printed& printed = programs_.emplace_back();
      printed.number = plan_.kernels.size();
      std::vector<ExportedPlan::Binding> bindings;
      if (dialect_.has_bindings) {
        for (std::uint32_t i = 0; i < kernel.bindings.size(); ++i) {
          if (kernel.bindings[i] == ir::Access::none) continue;
          bindings.push_back({i + 1, kernel.bindings[i] == ir::Access::write});
          printed.used.buffers.push_back(i);
        }
        printed.used.scalars.resize(kernel.scalar_count);
        std::iota(printed.used.scalars.begin(), printed.used.scalars.end(), 0);
      } else {
        printed.used = ir::drop_unused_arguments(kernel);
      }
      plan_.kernels.push_back({kernel.name + std::string(dialect_.extension), ir::print(kernel, dialect_),
                               ir::entry_point(kernel), kernel.group_size(), kernel.subgroup_width,
                               4 * kernel.local_words, std::move(bindings)});
      each.program = &printed;
    }
  }

  void zero(QueueHandle /*queue*/, const Buffer& words) override {
    plan_.steps.push_back({.buffers = {range_of(words)}});
  }

  void launch(QueueHandle /*queue*/, const Launch& launch) override {
    const auto& printed = static_cast<const Printed&>(*launch.program);
    ExportedPlan::Step step{printed.number, launch.groups};
    for (const std::uint32_t i : printed.used.buffers) step.buffers.push_back(range_of(launch.buffers[i]));
    for (const std::uint32_t i : printed.used.scalars) step.scalars.push_back(launch.scalars[i]);
    plan_.steps.push_back(std::move(step));
  }

 private:
  struct Printed : Program {
    std::size_t number = 0;
    ir::UsedArguments used;
  };

  static ExportedPlan::Range range_of(const Buffer& buffer) {
    return {*static_cast<const std::string*>(buffer.memory), buffer.offset, buffer.bytes};
  }

  ExportedPlan& plan_;
  const ir::Dialect& dialect_;
  std::deque<Printed> programs_;
};

}  // namespace

ExportedPlan export_plan(const Call& call, const SortOptions& options, std::string_view dialect) {
  const ir::Dialect* language = ir::find_dialect(dialect);
  if (language == nullptr) throw InvalidArgument("there is no dialect " + std::string(dialect));
  const ops::Op& op = ops::op_of(call.operation);
  ExportedPlan plan;
  std::deque<std::string> names;
  const auto add = [&](std::string name, ArrayRef array, bool is_read = true, bool is_written = false) {
    plan.arrays.push_back({name, array, is_read, is_written});
    array.memory = named_buffer(names.emplace_back(std::move(name))).memory;
    return array;
  };
  std::vector<ArrayRef> arrays;
  for (std::size_t i = 0; i < call.arrays.size(); ++i) {
    const ops::Parameter& parameter = op.parameter(i);
    arrays.push_back(add(std::string(parameter.name), call.arrays[i], parameter.is_read(), parameter.is_written()));
  }
  std::vector<Column> columns;
  for (const Column& column : call.columns)
    columns.emplace_back(add(fmt::format("column{}", columns.size()), column.keys()), column.descending());
  Call named = call;
  named.arrays = arrays;
  named.columns = columns;
  SortOptions with_names = options;
  if (options.count) with_names.count = add("count", *options.count);

  Described described;
  describe(named, with_names, described);
  if (described.empty) return plan;
  const Runtime& runtime = *Access::runtime(described.device);
  if (language->has_bindings != (runtime.facts().max_bindings != 0)) {
    throw Unsupported(fmt::format(
        "kernels that are planned for {} cannot be written in {}, since only WebGPU's reach memory through bindings",
        described.device.name(), dialect));
  }
  Exporter exporter(plan, *language);
  const gpu::TracedCallable traced(call.callable, described.called_on());
  gpu::Schedule schedule;
  schedule.reset(runtime.facts(), runtime.tuning().rows, &exporter, planned_bounds(described, runtime.facts(), traced));
  plan_on_gpu(schedule, described);
  schedule.compile();
  plan.scratch_bytes = schedule.scratch_bytes();
  schedule.enqueue(exporter, nullptr, named_buffer(names.emplace_back("scratch"), plan.scratch_bytes));
  return plan;
}

}  // namespace lanesort::detail
