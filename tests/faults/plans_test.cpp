// A plan that has run once, and is given its scratch, allocates nothing on the host.
#include <gtest/gtest.h>

#include <limits>
#include <memory>
#include <vector>

#include <lanesort/kernel.hpp>
#include <lanesort/lanesort.hpp>

#include "api/devices.hpp"
#include "faults/injection.hpp"
#include "support/idle_backend.hpp"

namespace lanesort::test {
namespace {

struct PlanSetting {
  bool on_gpu;
  std::int64_t length;
};

class WarmPlans : public testing::TestWithParam<PlanSetting> {
 protected:
  /// How often the calling thread allocates in the second of two runs. The fault's turn never comes, and only counts.
  template <class Run>
  std::int64_t allocations_in(std::size_t scratch_bytes, const Run& run) const {
    constexpr std::int64_t never = std::numeric_limits<std::int64_t>::max();
    Array<std::byte> memory(device, {scratch_bytes});
    const detail::OptionalArray scratch = memory;
    run(scratch);
    injection() = {.fault = Fault::one_allocation, .turns_left = never};
    run(scratch);
    return never - std::exchange(injection(), {}).turns_left;
  }

  template <class... Arguments>
  std::int64_t allocations(const Plan& plan, RunOptions options, Arguments&&... arguments) const {
    return allocations_in(plan.scratch_bytes(), [&](const detail::OptionalArray& scratch) {
      options.scratch = scratch;
      plan.run(arguments..., options);
    });
  }

  /// 0, 0, 0, 1, 1, 1 and so on.
  [[nodiscard]] Array<int> rising(std::int64_t length) const {
    std::vector<int> numbers(length);
    for (int i = 0; i < length; ++i) numbers[i] = i / 3;
    return to_device(device, numbers);
  }

  const Device device = GetParam().on_gpu ? detail::adopt(std::make_unique<IdleBackend>()) : Device();
  const std::int64_t n = GetParam().length;
  const Array<int> in = rising(n);
  Array<int> out = rising(n);
  Array<int> second = rising(n);
  Array<int> total = rising(1);
  const Array<int> count = to_device(device, std::vector{2});
  const Array<int> offsets = to_device(device, std::vector{0, 5, static_cast<int>(n) - 1, static_cast<int>(n)});
  const Segments segments = Segments::from_offsets(offsets);
};

TEST_P(WarmPlans, AreWatchedByACounterThatWorks) {
  EXPECT_EQ(allocations_in(0, [](const auto& /*scratch*/) { ::operator delete(::operator new(1)); }), 1);
}

TEST_P(WarmPlans, OfCompactionsAndReductionsAllocateNothing) {
  EXPECT_EQ(allocations(plan_copy_if(in, in, out, total), {}, in, in, out, total), 0);
  EXPECT_EQ(allocations(plan_unique(in, out, total, {.count = count}), {.count = count}, in, out, total), 0);
  Array<int> heads = rising(n + 1);
  EXPECT_EQ(allocations(plan_run_length_encode(in, out, heads, total), {}, in, out, heads, total), 0);
  EXPECT_EQ(allocations(plan_reduce_by_key(in, in, out, second, total), {}, in, in, out, second, total), 0);
  EXPECT_EQ(allocations(plan_reduce(in, total, 0), {}, in, total, 1), 0);
  const View<int> sums = out.slice(0, 3);
  EXPECT_EQ(allocations(plan_reduce(in, sums, 0, {.segments = segments, .count = count}),
                        {.segments = segments, .count = count}, in, sums, 1),
            0);
}

TEST_P(WarmPlans, OfSelectionsAndMergesAllocateNothing) {
  const View<const int> ranks = offsets.slice(0, 3);
  const View<int> values = out.slice(0, 3);
  const View<int> indices = second.slice(0, 3);
  EXPECT_EQ(allocations(plan_kth(in, ranks, values, indices), {}, in, ranks, values, indices), 0);
  EXPECT_EQ(allocations(plan_top_k(in, 3, values, indices, {.sorted = false}), {}, in, 3, values, indices), 0);
  const View<int> value_rows = out.slice(0, 6).reshape({3, 2});
  const View<int> index_rows = second.slice(0, 6).reshape({3, 2});
  EXPECT_EQ(allocations(plan_top_k(in, 2, value_rows, index_rows, {.segments = segments}), {.segments = segments}, in,
                        2, value_rows, index_rows),
            0);
  const View<const int> part = in.slice(0, n / 2);
  EXPECT_EQ(allocations(plan_merge(part, part, out), {}, part, part, out), 0);
  EXPECT_EQ(
      allocations(plan_merge_by_key(part, part, part, part, out, second), {}, part, part, part, part, out, second), 0);
}

TEST_P(WarmPlans, OfTakeAndOfRowsAllocateNothing) {
  EXPECT_EQ(allocations(plan_take(in, in, out), {}, in, in, out), 0);
  const View<int> keys = out.slice(0, n / 5);
  const View<int> rows = second.reshape({n / 5, 5});
  EXPECT_EQ(allocations(plan_sort_by_key(keys, rows), {}, keys, rows), 0);
}

TEST_P(WarmPlans, OfUsersKernelsAllocateNothing) {
  const auto check = [&](const auto& plan, const auto& grid) {
    const auto run = [&](const detail::OptionalArray& scratch) {
      plan.run({.count = count, .scratch = scratch}, grid, out, 7);
    };
    EXPECT_EQ(allocations_in(plan.scratch_bytes(), run), 0);
  };
  const auto each = [](auto at, auto to, auto value) { to[at] = value; };
  check(plan_parallel_for({.count = count}, Items{n}, each, out, 0), Items{n});
  const auto in_groups = [](auto g, auto to, auto value) { to[g.id() * g.size() + g.thread()] = value; };
  if (GetParam().on_gpu)
    check(plan_launch({.count = count}, Groups{n / 10, 10}, in_groups, out, 0), Groups{n / 10, 10});
}

// The GPU does nothing, since the simulator itself allocates.
INSTANTIATE_TEST_SUITE_P(, WarmPlans,
                         testing::Values(PlanSetting{false, 100}, PlanSetting{false, 600000}, PlanSetting{true, 100},
                                         PlanSetting{true, 600000}),
                         [](const auto& info) {
                           return (info.param.on_gpu ? "gpu_" : "cpu_") + std::to_string(info.param.length);
                         });

}  // namespace
}  // namespace lanesort::test
