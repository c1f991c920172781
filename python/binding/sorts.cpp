// The sorts and the merge. `lanesort/__init__.py` gives all calls their signatures and documents them.
#include <fmt/format.h>

#include <algorithm>

#include <lanesort/error.hpp>

#include "arguments.hpp"
#include "module.hpp"
#include "numpy.hpp"
#include "perform.hpp"
#include "promotion.hpp"

namespace lanesort::python {
namespace {

using nb::handle;

nb::object sort(handle x, handle axis, handle descending, handle stable, handle nans, handle signed_zeros,
                handle segments, handle out, handle device, handle algorithm, handle memory) {
  const std::uint64_t limit = parse_memory(memory, x, out);
  const Operand keys = read_keys(x, "x");
  SortOptions options =
      parse_order(axis, keys.view, parse_flag(descending, "descending"), stable, nans, signed_zeros, algorithm);
  options.memory = limit;
  const bool shifted = must_shift(keys, options);
  const std::optional<Operand> given = parse_out(out);
  return perform({.operation = Operation::sort_copy}, options, {{keys, "x", shifted}},
                 {{keys, keys.type, sorted_shape(keys.view, options.axis, given), given, shifted}}, device, segments);
}

/// `sort` with `return_indices`.
nb::object sort_with_indices(handle x, handle axis, handle descending, handle stable, handle nans, handle signed_zeros,
                             handle segments, handle out, handle device, handle algorithm, handle memory) {
  const auto given = parse_two_outs(out);
  std::uint64_t limit = 0;
  for (const std::optional<Operand>& each : given) limit = parse_memory(memory, x, each ? each->object : nb::none());
  const Operand keys = read_keys(x, "x");
  SortOptions options =
      parse_order(axis, keys.view, parse_flag(descending, "descending"), stable, nans, signed_zeros, algorithm);
  options.memory = limit;
  const bool shifted = must_shift(keys, options);
  const Type type = index_type(nb::none(), given[1], keys);
  const Shape shape = sorted_shape(keys.view, options.axis, given[0]);
  const Shape index_shape = sorted_shape(keys.view, options.axis, given[1]);

  // All of a slice's top k are its sort. That has no segments and is not in place, so those take two sorts.
  const bool in_place = given[0] && detail::share_memory(given[0]->view, keys.view);
  if (segments.is_none() && !in_place && (options.axis != all_axes || shape.size() * index_shape.size() == 1)) {
    return perform({.operation = Operation::top_k, .k = shape[std::max(options.axis, 0)]}, options,
                   {{keys, "x", shifted}},
                   {{keys, keys.type, shape, given[0], shifted}, {keys, type, index_shape, given[1]}}, device);
  }
  options.stable = true;
  const nb::object indices = perform({.operation = Operation::argsort}, options, {{keys, "x", shifted}},
                                     {{keys, type, index_shape, given[1]}}, device, segments);
  return nb::make_tuple(perform({.operation = Operation::sort_copy}, options, {{keys, "x", shifted}},
                                {{keys, keys.type, shape, given[0], shifted}}, device, segments),
                        indices);
}

nb::object argsort(handle x, handle axis, handle descending, handle stable, handle nans, handle signed_zeros,
                   handle segments, handle out, handle device, handle algorithm, handle index_dtype, handle memory) {
  const std::uint64_t limit = parse_memory(memory, x, out);
  const Operand keys = read_keys(x, "x");
  SortOptions options =
      parse_order(axis, keys.view, parse_flag(descending, "descending"), stable, nans, signed_zeros, algorithm);
  options.memory = limit;
  const std::optional<Operand> given = parse_out(out);
  return perform({.operation = Operation::argsort}, options, {{keys, "x", must_shift(keys, options)}},
                 {{keys, index_type(index_dtype, given, keys), sorted_shape(keys.view, options.axis, given), given}},
                 device, segments);
}

nb::object sort_by_key(handle keys_object, handle values_object, handle axis, handle descending, handle stable,
                       handle nans, handle signed_zeros, handle segments, handle out, handle device, handle algorithm) {
  const Operand keys = read_keys(keys_object, "keys");
  const Operand values = read_movable(values_object, "values");
  if (values.view.shape != keys.view.shape) {
    throw InvalidArgument(fmt::format("values has shape {}, but keys has shape {}", to_string(values.view.shape),
                                      to_string(keys.view.shape)));
  }
  SortOptions options =
      parse_order(axis, keys.view, parse_flag(descending, "descending"), stable, nans, signed_zeros, algorithm);
  const bool shifted = must_shift(keys, options);
  const auto given = parse_two_outs(out);

  Job job(keys, device, values.on_host() && on_host(given[0]) && on_host(given[1]));
  const std::array in{job.input(keys, "keys", shifted), job.input(values, "values")};
  SegmentArrays bounds;
  bounds.parse(segments, in[0], job, options);
  const Output sorted = job.output(keys, keys.type, sorted_shape(in[0], options.axis, given[0]), given[0], shifted);
  const Output moved = job.output(values, values.type, sorted_shape(in[0], options.axis, given[1]), given[1]);

  // The library sorts pairs in place, so they are copied first. Nothing is written until all is known to be in order.
  const Shape& shape = in[0].shape;
  const auto like_input = [&](const ArrayRef& to) { return to.shape == shape ? to : detail::reshape(to, shape); };
  const std::array arrays{like_input(sorted.view), like_input(moved.view)};
  const detail::Call call{.operation = Operation::sort_by_key, .arrays = arrays};
  if (!sorted.fresh || !moved.fresh) {
    job.check(call, options);
    for (const std::size_t i : {0, 1}) {
      if (detail::share_memory(arrays[i], in[1 - i]) ||
          (detail::share_memory(arrays[i], in[i]) && !detail::are_same_view(arrays[i], in[i]))) {
        throw InvalidArgument(
            fmt::format("out[{}] overlaps an input, and is not {} itself", i, i == 0 ? "keys" : "values"));
      }
    }
  }
  job.copy(in[0], arrays[0]);
  job.copy(in[1], arrays[1]);
  try {
    job.run(call, options);
  } catch (const nb::python_error&) {
    // An interrupted sort has moved pairs. If only one of `out` was sorted where it lies, the other must follow it.
    for (const Output* each : {&sorted, &moved}) {
      if (!each->fresh) job.finish(*each);
    }
    throw;
  }
  const nb::object first = job.finish(sorted);
  return nb::make_tuple(first, job.finish(moved));
}

/// A list or tuple of arrays, or one array whose rows are the columns.
std::vector<Operand> read_columns(handle keys) {
  std::vector<Operand> columns;
  if (nb::isinstance<nb::list>(keys) || nb::isinstance<nb::tuple>(keys)) {
    for (const handle column : nb::tuple(keys)) columns.push_back(read_keys(column, "a column of keys"));
  } else {
    Operand row = read_keys(keys, "keys");
    const ArrayRef all = row.view;
    if (all.shape.size() < 2) {
      throw InvalidArgument(
          fmt::format("keys has shape {}, and must be a sequence of columns, or an array with one in each row",
                      to_string(all.shape)));
    }
    row.view.shape = std::span(all.shape.begin() + 1, all.shape.end());
    row.view.strides = std::span(all.strides.begin() + 1, all.strides.end());
    for (std::int64_t i = 0; i < all.shape[0]; ++i) {
      row.view.offset = all.offset + i * all.strides[0] * all.element.bytes;
      columns.push_back(row);
    }
  }
  if (columns.empty()) throw InvalidArgument("keys has no columns");
  return columns;
}

std::vector<bool> parse_directions(handle descending, std::size_t columns) {
  std::vector<bool> directions;
  if (PySequence_Check(descending.ptr()) == 0 || nb::isinstance<nb::str>(descending)) {
    directions.assign(columns, parse_flag(descending, "descending"));
    return directions;
  }
  for (const handle each : descending) directions.push_back(parse_flag(each, "an item of descending"));
  if (directions.size() != columns) {
    throw InvalidArgument(fmt::format("descending has {} items, but keys has {} columns", directions.size(), columns));
  }
  return directions;
}

nb::object lexsort(handle keys, handle axis, handle descending, handle stable, handle nans, handle signed_zeros,
                   handle segments, handle out, handle device, handle algorithm, handle index_dtype) {
  const std::vector<Operand> operands = read_columns(keys);
  const Operand& first = operands[0];
  const std::vector<bool> directions = parse_directions(descending, operands.size());
  SortOptions options = parse_order(axis, first.view, false, stable, nans, signed_zeros, algorithm);
  const std::optional<Operand> given = parse_out(out);
  const Type type = index_type(index_dtype, given, first);

  Job job(first, device, std::ranges::all_of(operands, &Operand::on_host) && on_host(given));
  std::vector<Column> columns;
  for (std::size_t i = 0; i < operands.size(); ++i) {
    const bool shifted = is_shifted(operands[i].type, options.nans, directions[i]);
    columns.emplace_back(job.input(operands[i], "a column of keys", shifted), directions[i]);
  }
  SegmentArrays bounds;
  bounds.parse(segments, columns[0].keys(), job, options);
  const Output indices = job.output(first, type, sorted_shape(first.view, options.axis, given), given);
  job.run({.operation = Operation::lexsort, .arrays = std::span(&indices.view, 1), .columns = columns}, options);
  return job.finish(indices);
}

/// Returns None, for Python to handle, with times in different units.
nb::object merge(handle x1, handle x2, handle descending, handle return_indices, handle device) {
  Operand a = read_keys(x1, "x1");
  Operand b = read_keys(x2, "x2");
  if (is_empty_list(x1, a)) a = numpy::allocate(b.type, a.view.shape);
  if (is_empty_list(x2, b)) b = numpy::allocate(a.type, b.view.shape);
  const std::optional<Type> type = common_type(a.type, b.type);
  if (!type && a.type.is_time && b.type.is_time) return nb::none();
  if (!type) {
    refuse_type(fmt::format("x1 holds {} and x2 holds {}, and no type holds both exactly; convert one of them",
                            a.type.text(), b.type.text()));
  }
  const int last = resolve_axis(-1, a.view.shape.size());
  Shape shape = a.view.shape;
  if (b.view.shape.size() == shape.size()) shape[last] = b.view.shape[last];
  if (shape != b.view.shape) {
    throw InvalidArgument(fmt::format("x1 has shape {} and x2 has shape {}, which may differ only along the last axis",
                                      to_string(a.view.shape), to_string(b.view.shape)));
  }
  shape[last] += a.view.shape[last];
  const bool reversed = parse_flag(descending, "descending");
  const bool with_indices = parse_flag(return_indices, "return_indices");
  const bool shifted = is_shifted(*type, Nans::last, reversed);

  Job job(a, device, Job::whole);
  const std::array in{job.input(a, "x1", shifted), job.input(b, "x2", shifted)};
  const Output merged = job.output(a, *type, shape, no_out, shifted);
  const Output indices = with_indices ? job.output(a, Type::of(default_integer(a)), shape, no_out) : Output{};
  job.compose("merge", merged.view.size(), [&](composed::Steps& steps) {
    const ArrayRef first = steps.converted(in[0], type->element);
    const ArrayRef second = steps.converted(in[1], type->element);
    if (with_indices) return composed::merge_with_indices(steps, first, second, merged.view, indices.view, reversed);
    steps.execute({.operation = Operation::merge}, {first, second, merged.view}, {.descending = reversed});
  });
  nb::object values = job.finish(merged);
  return with_indices ? nb::make_tuple(values, job.finish(indices)) : values;
}

}  // namespace

void define_sorts(nb::module_& module) {
  define(module, "sort", sort);
  define(module, "sort_with_indices", sort_with_indices);
  define(module, "argsort", argsort);
  define(module, "sort_by_key", sort_by_key);
  define(module, "lexsort", lexsort);
  define(module, "merge", merge);
}

}  // namespace lanesort::python
