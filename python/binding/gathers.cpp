// The calls that move elements: `take`, `take_along_axis`, and conversions and copies for the Python code.
#include <fmt/format.h>

#include <algorithm>

#include <lanesort/error.hpp>

#include "arguments.hpp"
#include "module.hpp"
#include "numpy.hpp"
#include "perform.hpp"

namespace lanesort::python {
namespace {

using nb::handle;

/// `x` in another type, on its device. The result is of its library, or a `lanesort.Array`.
nb::object convert(handle x, handle dtype) {
  const Operand from = read_keys(x, "x");
  Operand like = from;
  if (like.maker == Operand::Maker::lanesort) like.library.reset();
  Job job(from, nb::none());
  const Output to = job.output(like, Type::of(parse_dtype(dtype, "dtype")), from.view.shape, no_out);
  const std::array arrays{with_unit_axis(job.input(from, "x")), with_unit_axis(to.view)};
  SortOptions options;
  job.run({.operation = Operation::convert, .arrays = arrays}, options);
  return job.finish(to);
}

/// Integers narrower than the library takes are widened on their device.
Operand read_indices(handle object) {
  Operand indices = read(object, "indices");
  const DType type = indices.type.element.type;
  if (is_index(type) && !indices.type.is_time) return indices;
  if (is_integer(type) && !indices.type.is_time) return read(convert(indices.object, nb::str("int32")), "indices");
  if (is_empty_list(object, indices)) return numpy::allocate(Type::of(DType::i64), indices.view.shape);
  refuse_type(fmt::format("indices holds {}, and must hold integers", indices.type.text()));
}

nb::object take(handle x, handle indices, handle axis, handle device) {
  Operand from = read_movable(x, "x");
  if (from.view.shape.size() == 0) from.view = with_unit_axis(from.view);
  const Operand picks = read_indices(indices);
  SortOptions options{.axis = parse_needed_axis(axis, from.view)};
  Shape shape;
  for (int d = 0; d < static_cast<int>(from.view.shape.size()); ++d) {
    for (const std::int64_t extent : d == options.axis ? picks.view.shape : Shape{from.view.shape[d]})
      shape.push_back(extent);
  }
  return perform({.operation = Operation::take}, options, {{from, "x"}, {picks, "indices", false, true}},
                 {{from, from.type, shape, no_out}}, device);
}

nb::object take_along_axis(handle x, handle indices, handle axis, handle device) {
  const Operand from = read_movable(x, "x");
  const Operand picks = read_indices(indices);
  SortOptions options{.axis = parse_axis(axis, from.view)};
  Shape shape = picks.view.shape;  // Broadcast against `x`. The library refuses shapes that do not agree.
  for (int d = 0; options.axis != all_axes && d < std::min<int>(shape.size(), from.view.shape.size()); ++d) {
    if (d != options.axis && shape[d] == 1) shape[d] = from.view.shape[d];
  }
  return perform({.operation = Operation::take_along_axis}, options, {{from, "x"}, {picks, "indices", false, true}},
                 {{from, from.type, shape, no_out}}, device);
}

/// Puts a NumPy array into `out`, or into a new array like `like`.
nb::object deliver(handle array, handle like, handle out) {
  const Operand from = read(array, "the result");
  const Operand model = read(like, "x");
  const std::optional<Operand> given = parse_out(out);
  Job job(given ? *given : model, nb::none());
  const Output to = job.output(model, from.type, from.view.shape, given);
  job.copy(job.side_input(from, "the result"), to.view);
  return job.finish(to);
}

}  // namespace

void define_gathers(nb::module_& module) {
  define(module, "take", take);
  define(module, "take_along_axis", take_along_axis);
  define(module, "convert", convert);
  define(module, "deliver", deliver);
}

}  // namespace lanesort::python
