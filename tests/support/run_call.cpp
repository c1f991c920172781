#include "support/run_call.hpp"

#include <algorithm>

#include <lanesort/array.hpp>
#include <lanesort/error.hpp>

#include "api/prepared.hpp"
#include "ops/op.hpp"
#include "support/devices.hpp"
#include "support/keys.hpp"

namespace lanesort::test {
namespace {

/// A plan reads none of its arrays' memory, so they may claim more than they have.
std::shared_ptr<const detail::Prepared> plan_longer(detail::Call call, const SortOptions& options) {
  using enum detail::Operation;
  const auto is_one_of = [&](std::initializer_list<detail::Operation> list) {
    return std::ranges::count(list, call.operation) != 0;
  };
  const bool has_short_results = is_one_of({top_k, searchsorted, kth, kth_values, reduce});
  const std::int64_t length = call.arrays[0].shape[0];
  const auto longer = [length](detail::ArrayRef array) {
    array.shape[0] += length % 3 * length + length % 7 * 1000 + 1;
    return array;
  };
  const ops::Op& op = ops::op_of(call.operation);
  std::vector<detail::ArrayRef> arrays(call.arrays.begin(), call.arrays.end());
  for (std::size_t i = 0; i < (has_short_results ? 1 : arrays.size()); ++i) {
    if (op.parameter(i).holds != ops::Parameter::Holds::total) arrays[i] = longer(arrays[i]);
  }
  if (is_one_of({merge, merge_by_key})) {
    const std::size_t step = arrays.size() / 3;
    for (std::size_t i = 2 * step; i < arrays.size(); ++i)
      arrays[i].shape[0] = arrays[0].shape[0] + arrays[step].shape[0];
  }
  std::vector<Column> columns;
  for (const Column& column : call.columns) columns.emplace_back(longer(column.keys()), column.descending());
  call.arrays = arrays;
  call.columns = columns;
  return detail::prepare(call, options);
}

void offload_in_pieces(const detail::Call& call, const SortOptions& options) {
  if (call.callable != nullptr || options.count || options.bits != Bits{}) return detail::execute(call, options);
  std::uint64_t bytes = 0;
  for (const detail::ArrayRef& array : call.arrays) bytes += array.size() * array.element.bytes;
  const auto shrink = [&](backends::sim::Options& o) { o.facts.memory_bytes = 4096 + bytes * (1 + bytes % 11) / 4; };
  try {
    SortOptions offloaded = options;
    offloaded.device = simulator("nvidia", shrink);
    detail::execute(call, offloaded);
  } catch (const OutOfMemory&) {  // It has touched nothing.
    detail::execute(call, options);
  }
}

}  // namespace

void run_call(const detail::Call& call, const SortOptions& options, Way way) {
  if (way == Way::direct) return detail::execute(call, options);
  if (way == Way::offloaded) return offload_in_pieces(call, options);
  const bool longer = way == Way::longer_plan && call.arrays[0].shape.size() == 1;
  const auto plan = longer ? plan_longer(call, options) : detail::prepare(call, options);

  const auto bytes = static_cast<std::int64_t>(detail::summary_of(*plan).scratch_bytes);
  Random random(bytes);
  const Bytes dirt = random_bytes(bytes + 256, random);
  Array<std::byte> memory = to_device(call.arrays[0].device, dirt);
  detail::rerun(*plan, call, {.segments = options.segments, .count = options.count, .scratch = memory.slice(0, bytes)});
  if (to_host(memory.slice(bytes, bytes + 256)) != Bytes(dirt.begin() + bytes, dirt.end())) {
    throw Error("the call wrote past its scratch");
  }
}

}  // namespace lanesort::test
