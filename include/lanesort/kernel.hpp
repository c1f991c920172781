// Users' own kernels: generic lambdas that run on the device that holds their arrays. docs/kernels.md has the details.
//
// A kernel may use what a callable may (see callable.hpp), and `if_`, `while_` and `for_`. Its captures become
// constants. Each argument after it is an array, or a run-time value whose changes compile nothing.
//
//   array a     a[at], a[row-major position], a.size(), a.shape(d); a.atomic(i) if it holds 32-bit integers
//   atomic      load, store, add, min, max, bit_and, bit_or, exchange, compare_exchange: relaxed, giving the old value
//   item at     at[d], at.flat(), at.var(initial)
//   group g     g.id(), g.thread(), g.size(), g.var(initial), g.local<T>(n), g.barrier(), g.subgroup()
//   subgroup    width, lane, id, shuffle, shuffle_xor, shuffle_up, count, count_below
#pragma once

#include <concepts>

#include <lanesort/array.hpp>
#include <lanesort/callable.hpp>
#include <lanesort/detail/kernel_bound.hpp>
#include <lanesort/error.hpp>

namespace lanesort {

/// Work-items in 1 to 3 dimensions, in row-major order: `Items{rows, columns}`, or `Items{array.shape()}`.
class Items {
 public:
  template <std::integral... Sizes>
  requires(sizeof...(Sizes) > 0) explicit Items(Sizes... sizes) : shape_(sizes...) {}
  explicit Items(const Shape& shape) : shape_(shape) {}

  [[nodiscard]] const Shape& shape() const { return shape_; }

 private:
  Shape shape_;
};

/// `count` groups of `size` threads each.
struct Groups {
  detail::Extent count = 0;
  detail::Extent size = 0;
};

/// Calls `kernel(at, arguments...)` once for each item, in any order and many at once.
///
/// Arrays:  all on one device, with any strides; const ones are read-only. `a[at]` needs an array of the items' rank
///          that is at least as large along each dimension, or a 1-D one with an element for each item.
/// Sync:    on a GPU it enqueues and returns. On `cpu` the kernel gets plain values, on the thread pool.
/// Errors:  `InvalidArgument` for bad items, arrays on different devices and a kernel that breaks a rule of tracing.
///          Only the simulator checks positions and finds races.
template <class Kernel, class... Arguments>
void parallel_for(const Items& items, const Kernel& kernel, Arguments&&... arguments) {
  detail::run_items(detail::BoundKernel(kernel, arguments...).over_items(nullptr), items.shape());
}

/// The same on `queue`, which must be of the arrays' device.
template <class Kernel, class... Arguments>
void parallel_for(const Queue& queue, const Items& items, const Kernel& kernel, Arguments&&... arguments) {
  detail::run_items(detail::BoundKernel(kernel, arguments...).over_items(&queue), items.shape());
}

/// Calls `kernel(g, arguments...)` in every thread of every group. Groups run in any order, and must not wait for one
/// another. Each thread of a group must reach each `g.barrier()`, which orders the group's local and global memory.
///
/// Errors:  as for `parallel_for`; also `InvalidArgument` for groups or local memory past the device's limits, and
///          `Unsupported` on `cpu`.
template <class Kernel, class... Arguments>
void launch(const Groups& groups, const Kernel& kernel, Arguments&&... arguments) {
  detail::run_groups(detail::BoundKernel(kernel, arguments...).over_groups(nullptr), groups.count, groups.size);
}

/// The same on `queue`, which must be of the arrays' device.
template <class Kernel, class... Arguments>
void launch(const Queue& queue, const Groups& groups, const Kernel& kernel, Arguments&&... arguments) {
  detail::run_groups(detail::BoundKernel(kernel, arguments...).over_groups(&queue), groups.count, groups.size);
}

}  // namespace lanesort
