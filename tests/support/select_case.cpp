#include "support/select_case.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <numeric>

#include "api/describe.hpp"

namespace lanesort::test {
namespace {

/// Ranks at the ends, in neighbouring pairs, repeated and negative. With segments, some are past the end.
std::vector<std::int64_t> random_ranks(std::int64_t count, std::int64_t length, bool negative, Random& random) {
  std::vector<std::int64_t> ranks;
  for (std::int64_t last = 0; std::ssize(ranks) < count;) {
    last = one_of(random, {below(random, length), below(random, length), std::min(last + 1, length - 1), last,
                           length - 1, length / 2, below(random, std::min<std::int64_t>(length, 5))});
    ranks.push_back(negative && below(random, 3) == 0 ? last - length : last);
  }
  return ranks;
}

/// Sorts each slice of `elements`, which have this shape, in the order of `c`.
Bytes sorted_slices(const SortCase& c, const Shape& shape, Bytes elements) {
  const cli::HostSlices slices(detail::make_array({}, elements.data(), 0, c.element(), true, shape), c.options.axis);
  std::vector<std::int64_t> order(slices.length());
  for (std::int64_t slice = 0; slice < slices.count(); ++slice) {
    std::iota(order.begin(), order.end(), 0);
    cli::sort_positions(order, slices.read(slice, facts_of(c.key).bytes), c.key, c.options);
    slices.gather(slice, slices.read(slice), order);
  }
  return elements;
}

/// Makes a call whose results are unspecified, and checks that it changes nothing but the last `outputs` arrays.
testing::AssertionResult writes_only(const std::vector<Mirror>& mirrors, std::size_t outputs, detail::Call call,
                                     const SortCase& c) {
  std::vector<detail::ArrayRef> arrays;
  arrays.reserve(mirrors.size());
  for (const Mirror& mirror : mirrors) arrays.push_back(mirror.array());
  call.arrays = arrays;
  SortOptions options = c.options;
  if (c.callable != nullptr) options.bits = {};
  run_call(call, options, c.way);
  for (const Mirror& output : std::span(mirrors).last(outputs)) detail::copy(output.array(), output.on_host());
  for (const Mirror& mirror : mirrors) {
    if (testing::AssertionResult result = mirror.matches(); !result) return result;
  }
  return testing::AssertionSuccess();
}

}  // namespace

RowsCase random_rows_case(Operation operation, const Shape& shape, std::int64_t columns, Random& random) {
  RowsCase c{random_sort_case(shape, random), operation, columns, operation != Operation::top_k, below(random, 2) == 0};
  if (operation == Operation::kth && below(random, 2) == 0) c.operation = Operation::kth_values;
  c.in.options.threads = 1 + static_cast<int>(below(random, 3));
  c.in.way = one_of(random, {Way::direct, Way::plan, Way::longer_plan});
  return c;
}

testing::AssertionResult rows_are_right(const Device& device, const RowsCase& c) {
  const SortCase& s = c.in;
  Random random(s.seed);
  const std::int64_t size = detail::ArrayRef{.shape = s.shape}.size();
  const std::optional<Ranges>& segments = s.extent.segments;
  const bool flat = s.options.axis == all_axes;
  const int axis = flat ? 0 : resolve_axis(s.options.axis, s.shape.size());
  Shape shape = flat ? Shape{0} : s.shape;
  shape[axis] = c.columns;
  if (segments) shape = {segments->size(), c.columns};
  const Mirror in(device, s.element(), s.shape, s.strides, random, s.elements(size, random));
  const Mirror values(device, s.element(), shape, writable(s.strides), random);
  const Mirror indices(device, element_for(s.index), shape, writable(s.strides), random);

  const bool is_top_k = c.operation == Operation::top_k;
  const DType rank_type = one_of(random, {DType::i32, DType::i64, DType::u32, DType::u64});
  const Shape rank_shape = is_top_k ? Shape{0} : c.shared_ranks ? Shape{c.columns} : shape;
  const std::int64_t length = std::min(flat ? size : s.shape[axis], s.extent.count.value_or(size));
  const std::int64_t limit = segments ? one_of(random, {3, 30, 300}) : std::max<std::int64_t>(length, 1);
  const std::vector<std::int64_t> numbers =
      !c.ranks.empty()
          ? c.ranks
          : random_ranks(detail::ArrayRef{.shape = rank_shape}.size(), limit, is_signed_integer(rank_type), random);
  const Mirror ranks(device, element_for(rank_type), rank_shape, s.strides, random, bytes_of(rank_type, numbers));

  std::vector operands{&in, &ranks, &values, &indices};
  if (is_top_k) operands.erase(operands.begin() + 1);
  if (c.operation == Operation::kth_values) operands.pop_back();
  const ExtentOnDevice extent(device, s.extent, random);
  const detail::Call call{
      .operation = c.operation, .callable = s.callable, .k = is_top_k ? c.columns : 0, .sorted = c.sorted};
  return agrees_with_reference(call, operands, s.options, extent, s.way)
         << fmt::format("\nin {} of {}, sorted {}, on the keys of {}", detail::name_of(c.operation), c.columns,
                        c.sorted, describe(s));
}

testing::AssertionResult selects_right(const Device& device, const SortCase& c, std::int64_t k) {
  return rows_are_right(device, {c, Operation::top_k, k});
}

testing::AssertionResult merges_right(const Device& device, const SortCase& c, std::int64_t b_length, bool sorted) {
  Random random(c.seed);
  const auto size_of = [](const Shape& shape) { return detail::ArrayRef{.shape = shape}.size(); };
  std::array shapes{c.shape, Shape{b_length}, Shape{size_of(c.shape) + b_length}};
  if (c.options.axis != all_axes) {
    const int axis = resolve_axis(c.options.axis, c.shape.size());
    shapes.fill(c.shape);
    shapes[1][axis] = b_length;
    shapes[2][axis] += b_length;
  }
  const Bytes both = c.elements(size_of(shapes[2]), random);
  const auto middle = both.begin() + size_of(c.shape) * c.element().bytes;
  const std::array<Bytes, 3> elements{{{both.begin(), middle}, {middle, both.end()}, {}}};

  const bool has_values = c.operation == Operation::sort_by_key;
  std::vector<Mirror> mirrors;
  for (std::size_t i = 0; i < shapes.size(); ++i) {
    // A stride of zero along another axis leaves each slice sorted, but several dimensions taken flat may not be.
    const Strides strides = i < 2 && c.options.axis != all_axes ? c.strides : writable(c.strides);
    mirrors.emplace_back(device, c.element(), shapes[i], strides, random,
                         sorted && i < 2 ? sorted_slices(c, shapes[i], elements[i]) : elements[i]);
    if (has_values) mirrors.emplace_back(device, c.value, shapes[i], strides, random);
  }
  const detail::Call call{.operation = has_values ? Operation::merge_by_key : Operation::merge, .callable = c.callable};
  const std::string name =
      fmt::format("\nin a merge with {} more, sorted {}, on the keys of {}", b_length, sorted, describe(c));
  if (!sorted) return writes_only(mirrors, mirrors.size() / 3, call, c) << name;
  return agrees_with_reference(call, pointers_to(mirrors), c.options, ExtentOnDevice(device, c.extent, random), c.way)
         << name;
}

testing::AssertionResult searches_right(const Device& device, const SortCase& c, const Shape& needle_shape, Side side) {
  Random random(c.seed);
  const Element element = element_for(c.key);
  const std::int64_t size = detail::ArrayRef{.shape = c.shape}.size();
  Bytes keys = c.keys.empty() ? make_keys(c.key, size, c.pattern, random) : c.keys;
  const std::array rows{detail::make_array({}, keys.data(), 0, element, true, c.shape)};
  SortOptions order = c.options;
  order.axis = -1;
  cli::run_reference({.operation = Operation::sort, .arrays = rows}, order);
  Bytes wanted = make_keys(c.key, detail::ArrayRef{.shape = needle_shape}.size(), Pattern::extremes, random);
  for (std::size_t at = 0; at < wanted.size() && size > 0; at += 2 * element.bytes) {
    std::memcpy(&wanted[at], &keys[below(random, size) * element.bytes], element.bytes);
  }

  Mirror sorted(device, element, c.shape, c.strides, random, keys);
  Mirror needles(device, element, needle_shape, c.strides, random, wanted);
  Mirror indices(device, element_for(c.index), needle_shape, writable(c.strides), random);
  const ExtentOnDevice extent(device, c.extent, random);
  return agrees_with_reference({.operation = Operation::searchsorted, .side = side}, {&sorted, &needles, &indices},
                               c.options, extent, c.way)
         << "\nin a search of " << to_string(c.shape) << " " << facts_of(c.key).name << ", seed " << c.seed;
}

}  // namespace lanesort::test
