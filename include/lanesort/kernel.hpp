// Users' own kernels: generic lambdas that run on the device that holds their arrays. docs/kernels.md has the details.
//
// A kernel may use what a callable may (see callable.hpp), `exp`, `log`, `popcount`, `countl_zero`, `if_`, `while_` and
// `for_`. Its captures become constants. Each argument after it is an array, or a run-time value whose changes compile
// nothing.
//
//   work      Items{rows, columns}, Groups{.count, .size}; before it, a queue or {.count, .queue, .scratch}
//   array a     a[at], a[row-major position], a.size(), a.shape(d); a.atomic(i) if it holds 32-bit integers
//   atomic      load, store, add, min, max, bit_and, bit_or, exchange, compare_exchange: relaxed, giving the old value
//   item at     at[d], at.flat(), at.var(initial)
//   group g     g.id(), g.thread(), g.size(), g.var(initial), g.local<T>(n), g.barrier(), g.subgroup()
//   subgroup    width, lane, id, shuffle, shuffle_xor, shuffle_up, count, count_below
#pragma once

#include <cstdint>
#include <memory>

#include <lanesort/array.hpp>
#include <lanesort/callable.hpp>
#include <lanesort/detail/allocating.hpp>
#include <lanesort/detail/kernel_bound.hpp>
#include <lanesort/detail/math.hpp>
#include <lanesort/error.hpp>

namespace lanesort {

/// Calls `kernel(at, arguments...)` once for each item, in any order and many at once.
///
/// Arrays:  all on one device, with any strides; const ones are read-only. `a[at]` needs an array of the items' rank
///          that is at least as large along each dimension, or a 1-D one with an element for each item.
/// Sync:    on a GPU it enqueues and returns. On `cpu` the kernel gets plain values, on the thread pool.
/// Errors:  `InvalidArgument` for bad items, arrays on different devices and a kernel that breaks a rule of tracing.
///          Only the simulator checks positions and finds races.
template <class Kernel, class... Arguments>
void parallel_for(const KernelOptions& options, const Items& items, const Kernel& kernel, Arguments&&... arguments) {
  detail::run_kernel(detail::BoundKernel(kernel, arguments...).over(items), options);
}
template <class Kernel, class... Arguments>
void parallel_for(const Queue& queue, const Items& items, const Kernel& kernel, Arguments&&... arguments) {
  lanesort::parallel_for(KernelOptions{.queue = queue}, items, kernel, arguments...);
}
template <class Kernel, class... Arguments>
void parallel_for(const Items& items, const Kernel& kernel, Arguments&&... arguments) {
  lanesort::parallel_for(KernelOptions{}, items, kernel, arguments...);
}

/// Calls `kernel(g, arguments...)` in every thread of every group. Groups run in any order, and must not wait for one
/// another. Each thread of a group must reach each `g.barrier()`, which orders the group's local and global memory.
///
/// Errors:  as for `parallel_for`; also `InvalidArgument` for groups or local memory past the device's limits, and
///          `Unsupported` on `cpu`.
template <class Kernel, class... Arguments>
void launch(const KernelOptions& options, const Groups& groups, const Kernel& kernel, Arguments&&... arguments) {
  detail::run_kernel(detail::BoundKernel(kernel, arguments...).over(groups), options);
}
template <class Kernel, class... Arguments>
void launch(const Queue& queue, const Groups& groups, const Kernel& kernel, Arguments&&... arguments) {
  lanesort::launch(KernelOptions{.queue = queue}, groups, kernel, arguments...);
}
template <class Kernel, class... Arguments>
void launch(const Groups& groups, const Kernel& kernel, Arguments&&... arguments) {
  lanesort::launch(KernelOptions{}, groups, kernel, arguments...);
}

/// A kernel that is traced and compiled once, and then run many times. It keeps a copy of the kernel. `Work` is `Items`
/// or `Groups`, and each of `Arguments` is a `View` or the type of a run-time value.
///
/// Copies are cheap. Several threads may run one plan at once.
template <class Work, class... Arguments>
class KernelPlan {
 public:
  KernelPlan(const KernelPlan&) = default;  // There is no move, so a plan is never empty.
  KernelPlan& operator=(const KernelPlan&) = default;
  ~KernelPlan() = default;

  /// Enough for any run. It holds the arguments where the driver takes few, and stands in for empty arrays.
  [[nodiscard]] std::uint64_t scratch_bytes() const { return detail::scratch_bytes_of(*prepared_); }

  /// Work:    as planned, except that there may be fewer groups, or fewer items in one dimension.
  /// Arrays:  of the planned devices, shapes and strides, except that a 1-D one may be shorter.
  /// Options: a count if, and only if, the plan was made with one.
  /// Timing:  it traces nothing. Given `options.scratch`, it does not allocate, compile or wait.
  /// Errors:  throws `InvalidArgument`, with nothing changed, for arguments that do not fit the plan.
  void run(const KernelOptions& options, const Work& work, const Arguments&... arguments) const {
    run_(*this, options, work, arguments...);
  }
  void run(const Work& work, const Arguments&... arguments) const { run({}, work, arguments...); }

  /// For the library's own use.
  template <class Kernel>
  KernelPlan(const KernelOptions& options, const Work& work, const Kernel& kernel, const Arguments&... arguments)
      : kernel_(copy_of(kernel)),
        prepared_(detail::prepare_kernel(detail::BoundKernel(kernel, arguments...).over(work), options)),
        run_(run_as<Kernel>) {}

 private:
  template <class Kernel>
  static std::shared_ptr<const void> copy_of(const Kernel& kernel) {
    std::shared_ptr<const void> copy;
    detail::allocating([&] { copy = std::make_shared<Kernel>(kernel); });
    return copy;
  }

  template <class Kernel>
  static void run_as(const KernelPlan& plan, const KernelOptions& options, const Work& work,
                     const Arguments&... arguments) {
    const Kernel& kernel = *static_cast<const Kernel*>(plan.kernel_.get());
    detail::rerun_kernel(*plan.prepared_, detail::BoundKernel(kernel, arguments...).over(work), options);
  }

  std::shared_ptr<const void> kernel_;
  std::shared_ptr<const detail::PreparedKernel> prepared_;
  void (*run_)(const KernelPlan&, const KernelOptions&, const Work&, const Arguments&...);
};

/// These take the arguments of `parallel_for` and `launch`, and read only the arrays' devices, types, shapes and
/// strides.
template <class Kernel, class... Arguments>
[[nodiscard]] auto plan_parallel_for(const KernelOptions& options, const Items& items, const Kernel& kernel,
                                     Arguments&&... arguments) {
  return KernelPlan<Items, detail::Planned<Arguments>...>(options, items, kernel, arguments...);
}
template <class Kernel, class... Arguments>
[[nodiscard]] auto plan_parallel_for(const Items& items, const Kernel& kernel, Arguments&&... arguments) {
  return lanesort::plan_parallel_for(KernelOptions{}, items, kernel, arguments...);
}
template <class Kernel, class... Arguments>
[[nodiscard]] auto plan_launch(const KernelOptions& options, const Groups& groups, const Kernel& kernel,
                               Arguments&&... arguments) {
  return KernelPlan<Groups, detail::Planned<Arguments>...>(options, groups, kernel, arguments...);
}
template <class Kernel, class... Arguments>
[[nodiscard]] auto plan_launch(const Groups& groups, const Kernel& kernel, Arguments&&... arguments) {
  return lanesort::plan_launch(KernelOptions{}, groups, kernel, arguments...);
}

}  // namespace lanesort
