// Plans: calls that are checked and compiled once, and whose runs are checked against them.
#include <fmt/format.h>

#include <algorithm>

#include <lanesort/error.hpp>
#include <lanesort/plan.hpp>

#include "api/devices.hpp"
#include "api/execute.hpp"
#include "api/prepared.hpp"
#include "api/runtime.hpp"
#include "core/shortage.hpp"
#include "external/external.hpp"

namespace lanesort {
namespace detail {
namespace {

class KernelCollector final : public gpu::KernelStore {
 public:
  std::optional<const Program*> find(const std::string& /*key*/) override { return std::nullopt; }
  void add(std::span<gpu::NewKernel> kernels) override {
    for (gpu::NewKernel& each : kernels) kernels_.push_back(std::move(each.kernel));
  }
  std::vector<ir::Kernel> take() { return std::move(kernels_); }

 private:
  std::vector<ir::Kernel> kernels_;
};

}  // namespace

/// What stays the same from planning a call to every run of it.
class Prepared {
 public:
  Prepared(const Call& call, const SortOptions& options, gpu::KernelStore* kernels);
  void run(Call call, const RunOptions& changes) const;
  [[nodiscard]] const Explanation& summary() const { return summary_; }
  [[nodiscard]] const ops::Op& op() const { return op_; }
  void allow_for(std::uint64_t scratch_bytes) {
    summary_.scratch_bytes = std::max(summary_.scratch_bytes, scratch_bytes);
  }

 private:
  void check_array(const ArrayRef& array, const ArrayRef& planned, std::string_view name) const;
  void check_arguments(const Call& call, const SortOptions& options) const;
  void run_planned_kernels(Call call, const SortOptions& options) const;

  const ops::Op& op_;
  Operation operation_;
  Side side_;
  bool sorted_;
  Reduction reduction_;
  std::int64_t k_;
  std::vector<ArrayRef> arrays_;
  std::vector<Column> columns_;
  const HostLoops* callable_type_ = nullptr;
  std::vector<std::byte> captures_;
  SortOptions options_;
  gpu::TracedCallable traced_;
  gpu::PlannedBounds planned_;
  Explanation summary_;
};

Prepared::Prepared(const Call& call, const SortOptions& options, gpu::KernelStore* kernels)
    : op_(ops::op_of(call.operation)),
      operation_(call.operation),
      side_(call.side),
      sorted_(call.sorted),
      reduction_(call.reduction),
      k_(call.k),
      arrays_(call.arrays.begin(), call.arrays.end()),
      columns_(call.columns.begin(), call.columns.end()),
      callable_type_(call.callable != nullptr ? call.callable->loops : nullptr),
      options_(options) {
  Described described;
  describe(call, options, described);
  const Runtime* runtime = Access::runtime(described.device);
  std::string reason = "there are no elements";
  std::string steps;
  if (described.empty) {
    summary_.algorithm = "none";
  } else if (runtime == nullptr) {
    const cpu::Outline outline = outline_on_cpu(described, options.threads);
    summary_ = {.algorithm = std::string(outline.algorithm), .scratch_bytes = outline.scratch_bytes};
    reason = outline.reason;
  } else {
    if (call.callable != nullptr) captures_.assign(call.callable->captures.begin(), call.callable->captures.end());
    traced_ = gpu::TracedCallable(call.callable, described.called_on());
    planned_ = planned_bounds(described, runtime->backend().facts(), traced_);
    gpu::Schedule schedule;
    const tuning::LoadedTuning& tuning = runtime->tuning();
    schedule.reset(runtime->backend().facts(), tuning.rows, kernels, planned_);
    plan_on_gpu(schedule, described);
    schedule.compile();
    const Rationale& rationale = schedule.rationale();
    summary_ = {.algorithm = std::string(rationale.algorithm),
                .scratch_bytes = schedule.scratch_bytes(),
                .launches = schedule.launch_count()};
    reason = rationale.reason;
    const std::string& file = rationale.uses_file ? tuning.if_used : tuning.if_unused;
    steps = fmt::format(
        "{}{}launches: {}\n{}", rationale.tuning.empty() ? "" : fmt::format("tuning: {}\n", rationale.tuning),
        file.empty() ? "" : fmt::format("tuning file: {}\n", file), summary_.launches, schedule.describe_steps());
  }
  summary_.text = fmt::format("{} on {}\nalgorithm: {}\nreason: {}\nscratch: {} bytes\n{}", op_.name,
                              described.device.name(), summary_.algorithm, reason, summary_.scratch_bytes, steps);
}

void check_planned_array(std::string_view call, std::string_view name, const ArrayRef& array, const ArrayRef& planned,
                         bool fewer_rows) {
  if (array.element == planned.element && array.element.identity != planned.element.identity) {
    throw InvalidArgument(fmt::format("{}: the elements of {} are of another type than the plan's", call, name));
  }
  bool shorter = (planned.shape.size() == 1 || fewer_rows) && array.shape.size() == planned.shape.size() &&
                 array.shape[0] <= planned.shape[0];
  for (std::size_t d = 1; d < planned.shape.size(); ++d) shorter = shorter && array.shape[d] == planned.shape[d];
  if (array.device == planned.device && array.element == planned.element && (shorter || array.shape == planned.shape) &&
      (array.strides == planned.strides || array.size() <= 1)) {
    return;
  }
  if (array.device != planned.device) {
    throw InvalidArgument(fmt::format("{}: {}", call, devices_differ(name, array.device, "the plan", planned.device)));
  }
  const auto text = [](const ArrayRef& a) {
    return fmt::format("{} of shape {} and strides {}", facts_of(a.element.type).name, to_string(a.shape),
                       to_string(a.strides));
  };
  throw InvalidArgument(fmt::format("{}: {} is {}, but the plan is for {}", call, name, text(array), text(planned)));
}

void Prepared::check_array(const ArrayRef& array, const ArrayRef& planned, std::string_view name) const {
  const bool has_rows =
      options_.segments.begins() || (operation_ == Operation::sort_by_key && arrays_[0].shape.size() == 1);
  check_planned_array(op_.name, name, array, planned, has_rows);
}

void Prepared::check_arguments(const Call& call, const SortOptions& options) const {
  const auto require = [&](bool holds, std::string_view what) {
    if (!holds) throw InvalidArgument(fmt::format("{}: the run and its plan differ in {}", op_.name, what));
  };
  require(call.arrays.size() == arrays_.size(), "their number of arrays");
  require(call.columns.size() == columns_.size(), "their number of columns");
  require((call.callable != nullptr ? call.callable->loops : nullptr) == callable_type_, "the type of their callable");
  require(call.k == k_, "k");
  if (operation_ == Operation::kth || operation_ == Operation::kth_values) {
    require(arrays_[1].shape.size() != 1 || call.arrays[1].shape == arrays_[1].shape, "their number of ranks");
  }
  for (std::size_t i = 0; i < arrays_.size(); ++i) check_array(call.arrays[i], arrays_[i], op_.parameter(i).name);
  for (std::size_t i = 0; i < columns_.size(); ++i) {
    check_array(call.columns[i].keys(), columns_[i].keys(), "a column");
    require(call.columns[i].descending() == columns_[i].descending(), "the direction of a column");
  }
  const auto check_option = [&](const std::optional<ArrayRef>& given, const std::optional<ArrayRef>& planned,
                                std::string_view name, std::string_view what) {
    require(given.has_value() == planned.has_value(), what);
    if (given) check_array(*given, *planned, name);
  };
  check_option(options.count, options_.count, "count", "whether there is a count");
  check_option(options.segments.begins(), options_.segments.begins(), "segments", "whether there are segments");
  check_option(options.segments.ends(), options_.segments.ends(), "segment ends",
               "whether segments are offsets or bounds");
}

void Prepared::run(Call call, const RunOptions& changes) const {
  call.operation = operation_;
  call.side = side_;
  call.sorted = sorted_;
  call.reduction = reduction_;
  SortOptions options = options_;
  options.segments = changes.segments;
  options.count = changes.count;
  options.queue = changes.queue;
  options.scratch = changes.scratch;
  check_arguments(call, options);
  if (arrays_[0].device == Device()) return execute(call, options);
  run_planned_kernels(call, options);
}

void Prepared::run_planned_kernels(Call call, const SortOptions& options) const try {
  // An array of one element may have any stride. Use the planned strides, which select the planned kernels.
  std::array<ArrayRef, ops::max_parameters> arrays;
  for (std::size_t i = 0; i < arrays_.size(); ++i) {
    arrays[i] = call.arrays[i];
    arrays[i].strides = arrays_[i].strides;
  }
  call.arrays = std::span(arrays).first(arrays_.size());
  Described described;
  describe(call, options, described);
  if (described.empty) return;
  // Captures are constants of the kernels. Bytes that differ may be only padding or addresses, so the traces decide.
  if (call.callable != nullptr && !std::ranges::equal(call.callable->captures, captures_) &&
      gpu::TracedCallable(call.callable, described.called_on()).identity != traced_.identity) {
    throw InvalidArgument(
        fmt::format("{}: the run and its plan differ in their callable's captures; pass a value that changes as a "
                    "run-time argument",
                    op_.name));
  }
  run_on_gpu(call, options, described, planned_);
} catch (const std::bad_alloc&) {
  throw_host_shortage();
}

Explanation summarize(const Call& call, const SortOptions& options) {
  return Prepared(call, options, nullptr).summary();
}

std::vector<ir::Kernel> trace_kernels(const Call& call, const SortOptions& options) {
  KernelCollector collector;
  const Prepared prepared(call, options, &collector);
  return collector.take();
}

std::shared_ptr<const Prepared> prepare(const Call& call, const SortOptions& options) {
  Runtime* kernels = call.arrays.empty() ? nullptr : Access::runtime(call.arrays[0].device);
  const ops::Op& op = ops::op_of(call.operation);
  if (external::is_external(call, options)) {
    throw Unsupported(fmt::format("{}: a plan takes neither memory nor a device other than its arrays'", op.name));
  }
  const auto is_checked = [](const ops::Parameter& p) { return p.holds == ops::Parameter::Holds::indices; };
  if (kernels != nullptr && (options.segments.begins() || std::ranges::any_of(op.parameters, is_checked))) {
    kernels->reports().counts();  // So that no run allocates them.
  }
  if (!op.in_place_if_same || call.arrays.size() != 2) return std::make_shared<Prepared>(call, options, kernels);

  // A plan does not know the memory of its runs, so one that could be run in place must be ready both ways.
  std::array arrays{call.arrays[0], call.arrays[1]};
  const auto moved = [&](bool together) {
    for (ArrayRef& array : arrays) {
      array.memory = &arrays;
      array.offset = 0;
    }
    if (!together) arrays[1].memory = &arrays[1];
    Call other = call;
    other.arrays = arrays;
    return other;
  };
  const bool has_memory = arrays[0].memory != nullptr;
  const bool in_place = has_memory && same_elements(arrays[0], arrays[1], has_flat_addresses(arrays[0].device));
  moved(true);
  if (!same_elements(arrays[0], arrays[1], true)) return std::make_shared<Prepared>(call, options, kernels);
  auto prepared = std::make_shared<Prepared>(has_memory ? call : moved(false), options, kernels);
  prepared->allow_for(Prepared(moved(!in_place), options, kernels).summary().scratch_bytes);
  return prepared;
}

const Explanation& summary_of(const Prepared& prepared) { return prepared.summary(); }

bool takes_init(const Prepared& prepared) { return prepared.op().takes.init; }

void refuse_callable(const Prepared& prepared) {
  throw InvalidArgument(
      fmt::format("{}: the run and its plan differ in the type of their callable", prepared.op().name));
}

void rerun(const Prepared& prepared, const Call& call, const RunOptions& options) { prepared.run(call, options); }

}  // namespace detail

Plan::Plan(const detail::Call& call, const SortOptions& options, detail::KeptBinding binding) try
    : prepared_(detail::prepare(call, options)), binding_(binding) {
} catch (const std::bad_alloc&) {
  throw_host_shortage();
}

std::uint64_t Plan::scratch_bytes() const { return summary_of(*prepared_).scratch_bytes; }

std::string Plan::explain() const { return summary_of(*prepared_).text; }

}  // namespace lanesort
