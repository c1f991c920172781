#include "ops/op.hpp"

#include <fmt/format.h>

#include <lanesort/error.hpp>

#include "ops/descriptors.hpp"

namespace lanesort::ops {

const Op& op_of(detail::Operation operation) { return *descriptors[static_cast<std::size_t>(operation)]; }

const ArrayRef& Arguments::first() const { return op.takes.columns ? call.columns[0].keys() : call.arrays[0]; }

std::string_view Arguments::first_name() const { return op.takes.columns ? "column 0" : op.parameter(0).name; }

Layout Arguments::slices_of_first() const {
  if (options.axis == all_axes) return {.last_position = first().size() - 1};
  const int axis = resolve_axis(options.axis, first().shape.size());
  return {.axis = axis, .last_position = first().shape[axis] - 1};
}

Layout Arguments::results_of_first() const {
  Layout layout = slices_of_first();
  layout.per_segment = options.segments.begins().has_value();
  return layout;
}

Shape Arguments::results_shape(const Layout& layout, std::int64_t each) const {
  if (layout.per_segment) return {segment_count(options.segments), each};
  if (layout.axis == all_axes) return {each};
  Shape shape = first().shape;
  shape[layout.axis] = each;
  return shape;
}

void Arguments::require_shape(std::size_t parameter, const Shape& shape) const {
  if (call.arrays[parameter].shape == shape) return;
  if (options.segments.begins() && shape != first().shape) {
    refuse(fmt::format("{} has shape {}, but must have {} to go with {} segments", op.parameter(parameter).name,
                       to_string(call.arrays[parameter].shape), to_string(shape), segment_count(options.segments)));
  }
  refuse(fmt::format("{} has shape {}, but must have {} to go with {} of shape {}", op.parameter(parameter).name,
                     to_string(call.arrays[parameter].shape), to_string(shape), first_name(),
                     to_string(first().shape)));
}

void Arguments::refuse(std::string_view why) const { throw InvalidArgument(fmt::format("{}: {}", op.name, why)); }

Layout same_shapes(const Arguments& arguments) {
  Layout layout = arguments.slices_of_first();
  const Shape& shape = arguments.first().shape;
  for (std::size_t i = 0; i < arguments.call.arrays.size(); ++i) {
    if (arguments[i].shape == shape) continue;
    arguments.require_shape(i, layout.axis == all_axes ? Shape{layout.last_position + 1} : shape);
  }
  return layout;
}

Layout compacted_shapes(const Arguments& arguments) {
  const std::int64_t size = arguments.first().size();
  Layout layout{.last_position = size - 1};
  for (std::size_t i = 1; i < arguments.call.arrays.size(); ++i) {
    const Parameter& parameter = arguments.op.parameter(i);
    if (parameter.is_read()) arguments.require_shape(i, arguments.first().shape);
    if (parameter.access != Parameter::Access::write_prefix) continue;
    const bool offsets = parameter.holds == Parameter::Holds::positions;
    if (offsets) layout.last_position = size;
    const std::int64_t room = offsets ? size + 1 : size;
    if (arguments[i].shape.size() == 1 && arguments[i].size() >= room) continue;
    arguments.refuse(fmt::format("{} has shape {}, but must be 1-D with room for {} results, since {} has {} elements",
                                 parameter.name, to_string(arguments[i].shape), room, arguments.first_name(), size));
  }
  return layout;
}

}  // namespace lanesort::ops
