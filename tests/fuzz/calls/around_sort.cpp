// The calls around a sort: selections, merges, compactions, reductions and take.
#include <algorithm>
#include <cstring>

#include "core/layout.hpp"
#include "fuzz/calls/draw.hpp"
#include "support/devices.hpp"
#include "support/runs_case.hpp"
#include "support/select_case.hpp"
#include "support/take_case.hpp"

namespace lanesort::fuzz {
namespace {

/// Under a user's order, turns the case's keys into records that start with u32 keys.
void impose(const RecordOrder& order, SortCase& c, const Setting& setting, Random& random) {
  if (order.callable == nullptr) return;
  c.key = DType::u32;
  c.callable = order.callable;
  c.record_bytes = order.record_bytes;
  c.options.nans = Nans::last;
  c.options.signed_zeros = false;
  c.options.bits = {order.shift, 32};
  const Bytes keys =
      one_in(random, 2) ? keys_in_runs(c.key, setting.size(), random) : draw_keys(c.key, setting, c.options, random);
  c.keys = random_bytes(setting.size() * c.record_bytes, random);
  for (std::int64_t i = 0; i < setting.size(); ++i) std::memcpy(&c.keys[i * c.record_bytes], &keys[4 * i], 4);
}

}  // namespace

testing::AssertionResult try_selection(const Device& device, Setting& setting, Random& random,
                                       const RecordOrder& order) {
  using enum Operation;
  const Operation operation = one_of(random, {top_k, top_k, top_k, kth, kth, kth_values});
  if (operation != top_k || order.callable != nullptr) setting.algorithm = {};
  RowsCase c{draw_sort_case(setting, random), operation, 0, operation != top_k || one_in(random, 2), one_in(random, 2)};
  impose(order, c.in, setting, random);
  const std::int64_t length = setting.length();
  if (const std::optional<Ranges>& segments = setting.extent.segments) {
    c.columns = draw_size(2 * length / (std::ssize(*segments) + 1) + 5, random);
  } else if (operation == top_k) {
    c.columns = one_in(random, 10) ? length : draw_size(length, random);
  } else if (std::min(length, setting.extent.count.value_or(length)) > 0) {  // Otherwise no rank is in range.
    c.columns = draw_size(one_in(random, 4) ? std::min<std::int64_t>(2 * length, 200) : 9, random);
  }
  return rows_are_right(device, c);
}

testing::AssertionResult try_merge(const Device& device, Setting& setting, Random& random, const RecordOrder& order) {
  setting.extent = {};
  setting.algorithm = {};
  SortCase c = draw_sort_case(setting, random);  // Of both inputs together.
  impose(order, c, setting, random);
  c.operation = one_of(random, {Operation::sort, Operation::sort_by_key});
  const int axis = setting.axis == all_axes ? 0 : resolve_axis(setting.axis, c.shape.size());
  const std::int64_t part = draw_size(c.shape[axis], random);
  c.shape[axis] = one_in(random, 2) ? part : c.shape[axis] - part;
  const std::int64_t a_length = setting.axis == all_axes ? detail::ArrayRef{.shape = c.shape}.size() : c.shape[axis];
  if (setting.axis == all_axes && c.way == Way::longer_plan) c.way = Way::plan;
  return merges_right(device, c, setting.length() - a_length, !one_in(random, 8));
}

testing::AssertionResult try_compaction(const Device& device, Setting& setting, Random& random,
                                        const RecordOrder& order) {
  using enum Operation;
  setting.drop_segments();
  setting.axis = -1;
  setting.algorithm = {};
  const Operation operation = order.callable != nullptr
                                  ? one_of(random, {unique, run_length_encode})
                                  : one_of(random, {copy_if, unique, run_length_encode, reduce_by_key, reduce_by_key});
  SortCase c = random_runs_case(operation, setting.shape, random);
  setting.apply_to(c);
  if (one_in(random, 3)) c.keys = draw_keys(c.key, setting, c.options, random);
  impose(order, c, setting, random);
  return compacts_right(device, c, operation == reduce_by_key ? random_operator(device, random) : BuiltinOperator{});
}

testing::AssertionResult try_reduce(const Device& device, Setting& setting, Random& random) {
  setting.algorithm = {};
  SortCase c{.operation = Operation::reduce, .seed = random()};
  setting.apply_to(c);
  const BuiltinOperator op = random_operator(device, random);
  // These may overflow, cancel or be subnormal, which a real GPU's driver may flush.
  if (one_in(random, 4) && !is_real_gpu(device)) c.keys = draw_keys(op.in, setting, {}, random);
  return reduces_right(device, c, op);
}

testing::AssertionResult try_take(const Device& device, Setting& setting, Random& random) {
  setting.algorithm = {};
  TakeCase c = random_take_case(setting.shape, setting.axis, random);
  const bool are_lines = c.in.size() == 1 && c.out.size() == 1;
  if (are_lines) c.extent.count = setting.extent.count;
  c.threads = setting.threads;
  c.way = setting.way == Way::longer_plan && !are_lines ? Way::plan : setting.way;
  return takes_right(device, c);
}

}  // namespace lanesort::fuzz
