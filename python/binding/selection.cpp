// The calls that find elements by their rank: `top_k`, the partitions and the quantiles.
#include <fmt/format.h>

#include <algorithm>
#include <vector>

#include <lanesort/error.hpp>

#include "arguments.hpp"
#include "module.hpp"
#include "perform.hpp"
#include "promotion.hpp"

namespace lanesort::python {
namespace {

using nb::handle;

nb::object selection_helper(const char* name) { return nb::module_::import_("lanesort._selection").attr(name); }

nb::object top_k(handle x, handle k, handle axis, handle mode, handle stable, handle nans, handle signed_zeros,
                 handle out, handle device, handle algorithm, handle index_dtype, handle sorted, handle segments) {
  const Operand keys = read_keys(x, "x");
  const bool largest = parse_word(mode, "mode", {"largest", "smallest"}) == 0;
  SortOptions options = parse_order(axis, keys.view, largest, stable, nans, signed_zeros, algorithm);
  const bool shifted = must_shift(keys, options);
  const auto given = parse_two_outs(out);
  const Type type = index_type(index_dtype, given[1], keys);
  detail::Call call{.operation = Operation::top_k, .k = parse_integer(k, "k"), .sorted = parse_flag(sorted, "sorted")};

  Shape shape = sorted_shape(keys.view, options.axis, std::nullopt);
  std::int64_t& length = shape[std::max(options.axis, 0)];
  if (!segments.is_none() && call.k < 0)
    throw InvalidArgument(fmt::format("k is {}, and must not be negative", call.k));
  if (segments.is_none() && (call.k < 0 || call.k > length)) {
    throw InvalidArgument(fmt::format("k is {}, and must be from 0 to the axis's length, {}", call.k, length));
  }
  length = call.k;

  Job job(keys, device, on_host(given[0]) && on_host(given[1]));
  const ArrayRef in = job.input(keys, "x", shifted);
  SegmentArrays bounds;
  bounds.parse(segments, in, job, options);
  if (!segments.is_none()) shape = {bounds.count(), call.k};
  const Output values = job.output(keys, keys.type, shape, given[0], shifted);
  const Output indices = job.output(keys, type, shape, given[1]);
  const std::array arrays{in, values.view, indices.view};
  call.arrays = arrays;
  job.run(call, options);
  const nb::object first = job.finish(values);
  const nb::object second = job.finish(indices);
  if (shifted && !segments.is_none()) selection_helper("clear_padding")(first, second);
  return nb::make_tuple(first, second);
}

/// Counted from the first, rising, and each once.
std::vector<std::int64_t> parse_ranks(handle kth, const ArrayRef& x, int axis) {
  std::vector<std::int64_t> ranks;
  if (PyLong_CheckExact(kth.ptr())) {
    ranks.push_back(parse_integer(kth, "kth"));
  } else {
    for (const handle each : selection_helper("read_ranks")(kth)) ranks.push_back(parse_integer(each, "kth"));
  }
  const std::int64_t length = axis == all_axes ? x.size() : x.shape[axis];
  for (std::int64_t& rank : ranks) {
    if (x.size() != 0 && (rank < -length || rank >= length)) {  // As in NumPy, any rank will do for an empty array.
      throw InvalidArgument(fmt::format("kth is {}, and must be from {} to {}", rank, -length, length - 1));
    }
    if (rank < 0) rank += length;
  }
  std::ranges::sort(ranks);
  ranks.erase(std::unique(ranks.begin(), ranks.end()), ranks.end());
  return ranks;
}

nb::object partition(handle x, handle kth, handle axis, handle device, handle as_positions) {
  const Operand keys = read_keys(x, "x");
  const int along = parse_axis(axis, keys.view);
  const std::vector<std::int64_t> ranks = parse_ranks(kth, keys.view, along);
  const bool positions = as_positions.is(Py_True);
  const bool shifted = keys.type.is_time;

  Job job(keys, device, Job::whole);
  const ArrayRef in = job.input(keys, "x", shifted);
  const Output parts = job.output(keys, positions ? Type::of(default_integer(keys)) : keys.type,
                                  sorted_shape(in, along, no_out), no_out, shifted && !positions);
  job.compose(positions ? "argpartition" : "partition", in.size(),
              [&](composed::Steps& steps) { composed::partition(steps, in, along, ranks, parts.view, positions); });
  return job.finish(parts);
}

struct Shares {
  std::vector<double> values;
  Shape shape;
  DType type = DType::f64;
  bool is_weak = true;  // It is a Python number, which takes no part in the result's type.
};

Shares parse_shares(handle q, const Operand& x) {
  if (PyFloat_CheckExact(q.ptr())) return {{PyFloat_AsDouble(q.ptr())}};
  const nb::object parts = selection_helper("read_quantiles")(q);
  Shares shares{.type = parse_dtype(parts[2], "q")};
  for (const handle each : parts[0]) shares.values.push_back(nb::cast<double>(each));
  for (const handle each : parts[1]) shares.shape.push_back(nb::cast<std::int64_t>(each));
  const bool are_python_numbers = nb::cast<bool>(parts[3]);
  shares.is_weak = are_python_numbers && (shares.shape.size() == 0 || narrows_numbers(x));
  return shares;
}

/// A bit for each axis that None, an integer or a sequence of integers names.
std::uint32_t parse_axes(handle axis, const ArrayRef& x) {
  if (axis.is_none()) return ~0U;
  if (!nb::isinstance<nb::tuple>(axis) && !nb::isinstance<nb::list>(axis)) return 1U << parse_axis(axis, x);
  std::uint32_t axes = 0;
  for (const handle each : axis) {
    const int number = resolve_axis(parse_integer(each, "an item of axis"), x.shape.size());
    if ((axes >> number & 1) != 0) throw InvalidArgument(fmt::format("axis names axis {} twice", number));
    axes |= 1U << number;
  }
  return axes;
}

/// NumPy's, or float32 in place of float64 in a library that has none.
Type quantile_type(const Operand& x, const Shares& q, composed::QuantileMethod method) {
  if (x.type.is_time || !composed::interpolates(method)) return x.type;
  DType type = composed::quantile_type(x.type.element.type, method);
  if (!q.is_weak) {
    const bool are_single = q.type == DType::f32 && holds_every_value(Type::of(DType::f32), x.type);
    type = are_single ? DType::f32 : DType::f64;
  }
  return Type::of(type == DType::f64 && default_integer(x) == DType::i32 ? DType::f32 : type);
}

/// With `...` as `q`, it is the median.
nb::object quantile(handle x, handle q, handle axis, handle method, handle skip_nan, handle keepdims, handle segments,
                    handle device) {
  using composed::QuantileMethod;
  const Operand data = read_keys(x, "x");
  const Shares shares = q.is(Py_Ellipsis) ? Shares{{0.5}} : parse_shares(q, data);
  composed::QuantileOptions options{.axes = parse_axes(axis, data.view),
                                    .method = static_cast<QuantileMethod>(parse_word(
                                        method, "method", {"linear", "lower", "higher", "nearest", "midpoint"})),
                                    .skip_nan = parse_flag(skip_nan, "skip_nan"),
                                    .are_times = data.type.is_time,
                                    .q_type = shares.type == DType::f32 ? DType::f32 : DType::f64};
  if (q.is(Py_Ellipsis) && composed::interpolates(options.method)) options.method = QuantileMethod::median;
  if (!is_float(shares.type) && options.method == QuantileMethod::linear) options.method = QuantileMethod::lower;
  const Type type = quantile_type(data, shares, options.method);
  const bool keeps = parse_flag(keepdims, "keepdims");

  Job job(data, device, Job::whole);
  const ArrayRef in = job.input(data, "x");
  SegmentArrays bounds;
  SortOptions with_segments;
  bounds.parse(segments, in, job, with_segments);
  options.segments = with_segments.segments;
  Shape shape = shares.shape;
  if (!segments.is_none()) shape.push_back(bounds.count());
  for (std::size_t d = 0; d < in.shape.size(); ++d) {
    const bool is_reduced = !segments.is_none() || (options.axes >> d & 1) != 0;
    if (is_reduced && in.shape[d] == 0 && segments.is_none() && !is_float(type.element.type) && !type.is_time) {
      throw InvalidArgument(fmt::format("x has shape {}, so there is no element to pick, and {} has no NaN",
                                        to_string(in.shape), type.text()));
    }
    if (keeps || !is_reduced) shape.push_back(is_reduced ? 1 : in.shape[d]);
  }
  const Output result = job.output(data, type, shape, no_out);
  job.compose(q.is(Py_Ellipsis) ? "median" : "quantile", in.size() + result.view.size(),
              [&](composed::Steps& steps) { composed::quantile(steps, in, shares.values, result.view, options); });
  nb::object array = job.finish(result);
  return shape.size() == 0 && data.maker == Operand::Maker::numpy ? array[nb::tuple()] : array;
}

}  // namespace

void define_selection(nb::module_& module) {
  define(module, "top_k", top_k);
  define(module, "partition", partition);
  define(module, "quantile", quantile);
}

}  // namespace lanesort::python
