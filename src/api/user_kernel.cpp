// The flow of `parallel_for` and `launch`: check the call, then trace it for a GPU or share it among the CPU's threads.
#include "api/user_kernel.hpp"
#include "api/devices.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <limits>
#include <vector>

#include <lanesort/error.hpp>

#include "api/describe.hpp"
#include "api/prepared.hpp"
#include "api/runtime.hpp"
#include "core/arithmetic.hpp"
#include "core/per_thread.hpp"
#include "core/shortage.hpp"
#include "cpu/runtime/cancellation.hpp"
#include "cpu/runtime/thread_pool.hpp"
#include "gpu/device/user_kernel.hpp"

namespace lanesort::detail {
namespace {

constexpr std::size_t items_a_thread = 4096;  // Fewer cheap items take less time than waking a thread does.
constexpr std::size_t tasks_a_thread = 8;     // Items may differ in cost.

std::string_view name_of(const KernelCall& call) { return call.group_size ? "launch" : "parallel_for"; }

[[noreturn]] void refuse_kernel(const KernelCall& call, std::string_view why) {
  throw InvalidArgument(fmt::format("{}: {}", name_of(call), why));
}

std::int64_t count_items(const Shape& items) {
  const auto refuse = [&](std::string_view why) {
    throw InvalidArgument(fmt::format("parallel_for: the items have shape {}, and {}", to_string(items), why));
  };
  if (items.size() < 1 || items.size() > 3) refuse("must have 1 to 3 dimensions");
  const std::int64_t least = *std::ranges::min_element(items);
  if (least < 0) refuse("no size may be negative");
  if (least == 0) return 0;
  std::int64_t count = 1;
  for (const std::int64_t extent : items) {
    if (extent > std::numeric_limits<std::int64_t>::max() / count) refuse("their number must fit 63 bits");
    count *= extent;
  }
  return count;
}

void check_groups(const KernelCall& call, const Runtime* runtime) {
  if (runtime == nullptr) throw Unsupported("launch: cpu has no groups; use parallel_for there, or a GPU, or sim");
  const DeviceFacts& facts = runtime->facts();
  if (call.extents[0] < 0)
    refuse_kernel(call, fmt::format("the groups' count is {}, and must not be negative", call.extents[0]));
  if (*call.group_size < 1 || *call.group_size > facts.max_group_size) {
    refuse_kernel(call, fmt::format("the groups' size is {}, and {} allows 1 to {}", *call.group_size, facts.name,
                                    facts.max_group_size));
  }
}

/// A call that has passed the checks that need no memory.
struct CheckedKernel {
  CheckedKernel(const KernelCall& call, const KernelOptions& options)
      : work(call.group_size ? call.extents[0] : count_items(call.extents)) {
    if (call.arrays.empty() && !options.queue)
      refuse_kernel(call, "no argument is an array, so there is no device to run on");
    device = call.arrays.empty() ? options.queue->device() : call.arrays[0].device;
    runtime = Access::runtime(device);
    for (std::size_t i = 0; i < call.arrays.size(); ++i) {
      if (call.arrays[i].device == device) continue;
      refuse_kernel(call, devices_differ(fmt::format("array {}", i), call.arrays[i].device, "array 0", device));
    }
    if (call.group_size) check_groups(call, runtime);
    if (!options.count) return;
    if (call.extents.size() != 1)
      refuse_kernel(call, fmt::format("count takes 1-D items, but they have shape {}", to_string(call.extents)));
    count = describe_count(name_of(call), *options.count, device);
  }

  std::int64_t work;  // The number of items or groups.
  Device device;
  Runtime* runtime = nullptr;
  Operand count;
};

void check_kernel_memory(const KernelCall& call, const KernelOptions& options, const Device& device,
                         std::uint64_t scratch_bytes) {
  check_queue_and_scratch(name_of(call), device, options.queue, options.scratch, scratch_bytes);
  for (std::size_t i = 0; i <= call.arrays.size(); ++i) {
    if (i == call.arrays.size() && !options.count) break;
    const ArrayRef& array = i < call.arrays.size() ? call.arrays[i] : *options.count;
    const auto name = [&] { return i < call.arrays.size() ? fmt::format("array {}", i) : "count"; };
    if (array.size() == 0) continue;
    if (array.memory == nullptr)
      refuse_kernel(call, fmt::format("{} has shape {} and a null pointer", name(), to_string(array.shape)));
    const bool flat = has_flat_addresses(device);
    if (((flat ? reinterpret_cast<std::uintptr_t>(array.memory) : 0) + array.offset) % array.element.alignment != 0) {
      refuse_kernel(call, fmt::format("{} is not aligned to the {} bytes that its elements need", name(),
                                      array.element.alignment));
    }
    if (options.scratch && scratch_bytes > 0 && overlap(*options.scratch, array, flat))
      refuse_kernel(call, fmt::format("scratch overlaps {}", name()));
  }
}

HostLayout host_layout(const ArrayRef& array, std::size_t number, const Shape& items) {
  HostLayout layout{.array = &array, .items = &items, .number = number, .covers_items = gpu::covers(array, items)};
  if (const auto flat = try_reshape(array, {array.size()})) {
    layout.evenly_spaced = true;
    layout.spacing = flat->strides[0];
  }
  if (!layout.covers_items) return layout;
  const Shape positions = row_major_strides(items);
  for (std::size_t d = 0; d < items.size(); ++d) {
    layout.steps[d] = array.shape.size() == 1 ? positions[d] * layout.spacing : array.strides[d];
  }
  layout.last_step = layout.steps[items.size() - 1];
  return layout;
}

void run_items_on_cpu(const KernelCall& call, const KernelOptions& options, const CheckedKernel& checked) {
  check_kernel_memory(call, options, checked.device, 0);
  Problem counted{.slices = {.length = checked.work}, .count = checked.count};
  read_host_arguments(counted);
  const auto count = static_cast<std::size_t>(counted.slices.length);
  if (count == 0) return;
  for (std::size_t i = 0; i < call.arrays.size(); ++i) call.layouts[i] = host_layout(call.arrays[i], i, call.extents);
  const bool dense = std::ranges::all_of(
      call.layouts, [](const HostLayout& layout) { return layout.covers_items && is_row_major(*layout.array); });
  const int threads = cpu::threads_for(count, items_a_thread, cpu::thread_count());
  const std::size_t tasks = threads == 1 ? 1 : threads * tasks_a_thread;
  cpu::parallel_for(tasks, threads, [&](std::size_t task, int /*worker*/) {
    const auto run = [&](std::size_t begin, std::size_t end) {
      call.run(call.object, call.extents, call.layouts.data(), dense, begin, end);
    };
    if (!cpu::until_cancelled(cpu::part_begin(count, tasks, task), cpu::part_begin(count, tasks, task + 1), run))
      throw cpu::Cancelled();
  });
}

/// Resets `schedule` for the kernel.
gpu::UserKernel trace_on_gpu(gpu::Schedule& schedule, const KernelCall& call, const CheckedKernel& checked,
                             std::optional<GridKind> forced) {
  const Backend& backend = checked.runtime->backend();
  const DeviceFacts& facts = backend.facts();
  const Tuning& tuning = checked.runtime->tuning().rows;
  schedule.reset(facts, tuning, checked.runtime, gpu::planned_bounds(call, facts));
  const auto grid_for = [&](bool needs_coordinates) {
    if (call.group_size) return ItemGrid();
    const tuning::Row& row = grid_row(needs_coordinates, facts, tuning);
    const GridKind kind = forced.value_or(backend.grid_kind(static_cast<GridKind>(row.grid_kind)));
    return choose_grid(call.extents, kind, row, facts);
  };
  gpu::UserKernel kernel = gpu::trace_user_kernel(schedule, call, grid_for(false), checked.count);
  if (!kernel.needs_coordinates || grid_for(true) == grid_for(false)) return kernel;
  return gpu::trace_user_kernel(schedule, call, grid_for(true), checked.count);
}

void submit_kernel(gpu::Schedule& schedule, const KernelCall& call, const KernelOptions& options,
                   const CheckedKernel& checked) {
  check_kernel_memory(call, options, checked.device, schedule.scratch_bytes());
  checked.runtime->submit(schedule, options.queue, options.scratch);
}

}  // namespace

void run_kernel(const KernelCall& call, const KernelOptions& options, std::optional<GridKind> forced) {
  const CheckedKernel checked(call, options);
  if (checked.runtime == nullptr) return run_items_on_cpu(call, options, checked);
  if (checked.work == 0) return check_kernel_memory(call, options, checked.device, 0);
  try {
    gpu::Schedule schedule;
    const gpu::UserKernel kernel = trace_on_gpu(schedule, call, checked, forced);
    const bool is_new = gpu::plan_user_kernel(schedule, kernel, call, checked.count);
    // A cached kernel is checked too: a faulty lambda can trace to the same instructions as a correct one.
    gpu::check_user_kernel(schedule, kernel, call, checked.count, is_new);
    submit_kernel(schedule, call, options, checked);
  } catch (const std::bad_alloc&) {
    throw_host_shortage();
  }
}

void run_kernel(const KernelCall& call, const KernelOptions& options) { run_kernel(call, options, std::nullopt); }

/// What stays the same from planning a kernel to every run of it.
class PreparedKernel {
 public:
  PreparedKernel(const KernelCall& call, const KernelOptions& options)
      : extents_(call.extents),
        group_size_(call.group_size),
        arrays_(call.arrays.begin(), call.arrays.end()),
        count_(options.count) {
    const CheckedKernel checked(call, options);
    device_ = checked.device;
    if (checked.runtime == nullptr) return;
    gpu::Schedule schedule;
    kernel_ = trace_on_gpu(schedule, call, checked, std::nullopt);
    gpu::check_user_kernel(schedule, kernel_, call, checked.count, true);
    gpu::plan_user_kernel(schedule, kernel_, call, checked.count);
    schedule.compile();
    scratch_bytes_ = schedule.scratch_bytes();
    for (const ArrayRef& array : arrays_) {  // A 1-D one may be empty in a run.
      if (array.shape.size() == 1) scratch_bytes_ += round_up<std::uint64_t>(array.element.bytes, scratch_alignment);
    }
  }

  [[nodiscard]] std::uint64_t scratch_bytes() const { return scratch_bytes_; }

  void run(const KernelCall& call, const KernelOptions& options) const {
    const CheckedKernel checked(call, options);
    check_arguments(call, options, checked.device);
    if (checked.runtime == nullptr) return run_items_on_cpu(call, options, checked);
    if (checked.work == 0) return check_kernel_memory(call, options, checked.device, 0);
    try {
      auto& schedule = per_thread<gpu::Schedule>();  // So that a run allocates nothing after the first.
      schedule.reset(checked.runtime->backend().facts(), checked.runtime->tuning().rows, checked.runtime,
                     kernel_.planned);
      gpu::plan_user_kernel(schedule, kernel_, call, checked.count);
      submit_kernel(schedule, call, options, checked);
    } catch (const std::bad_alloc&) {
      throw_host_shortage();
    }
  }

 private:
  void check_arguments(const KernelCall& call, const KernelOptions& options, const Device& device) const {
    if (device != device_) refuse_kernel(call, devices_differ("the run", device, "the plan", device_));
    if (call.group_size != group_size_) refuse_kernel(call, "the run and its plan differ in the size of their groups");
    if (call.extents != extents_ &&
        (call.extents.size() != 1 || extents_.size() != 1 || call.extents[0] > extents_[0])) {
      refuse_kernel(call, fmt::format("the {} have shape {}, but the plan is for {}", group_size_ ? "groups" : "items",
                                      to_string(call.extents), to_string(extents_)));
    }
    if (options.count.has_value() != count_.has_value())
      refuse_kernel(call, "the run and its plan differ in whether there is a count");
    if (count_) check_planned_array(name_of(call), "count", *options.count, *count_, false);
    for (std::size_t i = 0; i < arrays_.size(); ++i) {
      std::array<char, 32> name{};
      check_planned_array(name_of(call), {name.data(), fmt::format_to(name.data(), "array {}", i)}, call.arrays[i],
                          arrays_[i], false);
      if (i < kernel_.arrays.size() && kernel_.arrays[i].indexed_by_item && !gpu::covers(call.arrays[i], call.extents))
        refuse_item_index(call.arrays[i], i, call.extents);
    }
  }

  Shape extents_;
  std::optional<std::int64_t> group_size_;
  std::vector<ArrayRef> arrays_;
  std::optional<ArrayRef> count_;
  Device device_;
  gpu::UserKernel kernel_;  // Only on a GPU.
  std::uint64_t scratch_bytes_ = 0;
};

std::shared_ptr<const PreparedKernel> prepare_kernel(const KernelCall& call, const KernelOptions& options) try {
  return std::make_shared<PreparedKernel>(call, options);
} catch (const std::bad_alloc&) {
  throw_host_shortage();
}

void rerun_kernel(const PreparedKernel& prepared, const KernelCall& call, const KernelOptions& options) {
  prepared.run(call, options);
}

std::uint64_t scratch_bytes_of(const PreparedKernel& prepared) { return prepared.scratch_bytes(); }

void refuse_item_index(const ArrayRef& array, std::size_t number, const Shape& items) {
  throw InvalidArgument(
      fmt::format("parallel_for: array {} is indexed by the item, but its shape {} does not cover the "
                  "items' {}",
                  number, to_string(array.shape), to_string(items)));
}

void refuse_dimension(int dimension, std::size_t rank) {
  throw InvalidArgument(fmt::format("a kernel asks for dimension {}, and there are {}", dimension, rank));
}

std::int64_t offset_of_position(const ArrayRef& array, std::int64_t position) {
  std::int64_t offset = 0;
  for (std::size_t d = array.shape.size(); d-- > 0; position /= array.shape[d]) {
    offset += position % array.shape[d] * array.strides[d];
  }
  return offset;
}

}  // namespace lanesort::detail
