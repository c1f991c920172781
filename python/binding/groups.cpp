// The calls on groups of equal keys. They return None for what `lanesort/_groups.py` must handle, such as times.
#include <fmt/format.h>

#include <algorithm>
#include <string_view>
#include <vector>

#include <lanesort/error.hpp>

#include "arguments.hpp"
#include "module.hpp"
#include "perform.hpp"
#include "promotion.hpp"

namespace lanesort::python {
namespace {

using nb::handle;

/// `wanted` has a letter for each result after the values: `i` for indices, `v` for inverse indices, `c` for counts.
nb::object unique(handle x, handle wanted, handle size, handle fill_value, handle device) {
  const Operand keys = read_numbers(x, "x");
  if (keys.type.is_time) return nb::none();
  const auto letters = nb::cast<const char*>(wanted);
  const std::string_view results(letters);
  std::int64_t length = size.is_none() ? 0 : parse_integer(size, "size");
  if (length < 0) throw InvalidArgument(fmt::format("size is {}, and must not be negative", length));
  std::vector<std::byte> padding;
  if (!fill_value.is_none()) {
    if (size.is_none()) throw InvalidArgument("fill_value is given, so size must be too");
    const nb::str type_name(keys.type.name.data(), keys.type.name.size());
    const nb::bytes element(nb::module_::import_("lanesort._groups").attr("bytes_of")(fill_value, type_name));
    const auto bytes = std::as_bytes(std::span(element.c_str(), element.size()));
    padding.assign(bytes.begin(), bytes.end());
  }

  Job job(keys, device, Job::whole);
  if (size.is_none()) job.require_waiting("give size");
  const ArrayRef in = job.input(keys, "x");
  std::optional<composed::Distinct> distinct;
  job.compose("unique", in.size(), [&](composed::Steps& steps) {
    distinct.emplace(steps, in, results.find('v') != std::string_view::npos);
    if (size.is_none()) length = distinct->size();
  });
  const Type index = Type::of(default_integer(keys));
  std::vector<Output> outputs;
  outputs.reserve(results.size() + 1);
  outputs.push_back(job.output(keys, keys.type, {length}, no_out));
  for (const char each : results)
    outputs.push_back(job.output(keys, index, each == 'v' ? in.shape : Shape{length}, no_out));
  job.compose("unique", in.size() + length, [&](composed::Steps& /*steps*/) {
    distinct->values(outputs[0].view, padding);
    for (std::size_t i = 0; i < results.size(); ++i) {
      const ArrayRef& out = outputs[i + 1].view;
      if (results[i] == 'i') distinct->indices(out);
      if (results[i] == 'v') distinct->inverse(out);
      if (results[i] == 'c') distinct->counts(out);
    }
  });
  nb::list objects;
  for (const Output& each : outputs) objects.append(job.finish(each));
  return objects;
}

/// Whether it is better, or more exact, for Python to convert `x2` to the type of `x1`.
bool members_need_python(const Operand& keys, const Operand& members, handle device) {
  if (keys.type.is_time || members.type.is_time) return true;
  if (members.maker != Operand::Maker::numpy || keys.type.is_complex() || members.type.is_complex()) return false;
  constexpr std::int64_t keys_a_member = 1024;
  return keys.type.name != members.type.name && (narrows_numbers(keys) || !keys.on_host() || !device.is_none() ||
                                                 keys.view.size() > keys_a_member * (members.view.size() + 16));
}

/// Once Python has seen the arguments, it gives `like`, whose library and device the result has. Before, it is None.
nb::object isin(handle x1, handle x2, handle like, handle invert, handle device) {
  const Operand keys = read_numbers(x1, "x1");
  const Operand members = read_numbers(x2, "x2");
  const bool inverted = parse_flag(invert, "invert");
  const bool is_lone = keys.maker == Operand::Maker::numpy && keys.view.shape.size() == 0;
  if (like.is_none() && (is_lone || members_need_python(keys, members, device))) return nb::none();
  const std::optional<Type> type = common_type(keys.type, members.type);
  if (!type) return nb::none();
  const std::optional<Operand> other = like.is_none() ? std::nullopt : std::optional(read(like, "x1"));
  const Operand& model = other ? *other : keys;

  Job job(model, device, Job::whole);
  const std::array in{job.side_input(keys, "x1"), job.side_input(members, "x2")};
  const Output found = job.output(model, Type::of(DType::boolean), keys.view.shape, no_out);
  job.compose("isin", in[0].size() + in[1].size(), [&](composed::Steps& steps) {
    const ArrayRef first = steps.converted(in[0], type->element);
    composed::isin(steps, first, steps.converted(in[1], type->element), found.view, inverted);
  });
  return job.finish(found);
}

nb::object reduce_by_key(handle keys_object, handle values_object, handle op, handle device) {
  using detail::Reduction;
  const Operand keys = read_keys(keys_object, "keys");
  const Operand values = read_numbers(values_object, "values");
  const Reduction reduction =
      std::array{Reduction::sum, Reduction::min, Reduction::max}[parse_word(op, "op", {"sum", "min", "max"})];
  if (values.view.shape != keys.view.shape) {
    throw InvalidArgument(fmt::format("values has shape {}, but keys has shape {}", to_string(values.view.shape),
                                      to_string(keys.view.shape)));
  }
  if (keys.type.is_time || values.type.is_time) return nb::none();
  if (values.type.is_complex() && reduction != Reduction::sum) {
    refuse_type(fmt::format("values holds {}, which has no least or greatest; op must be 'sum'", values.type.name));
  }
  const Type type = reduction == Reduction::sum ? default_sum_type(values) : values.type;

  Job job(keys, device, Job::whole);
  job.require_waiting("call it outside the capture");
  const std::array in{job.input(keys, "keys"), job.input(values, "values")};
  composed::Reduced reduced;
  std::int64_t total = 0;
  job.compose("reduce_by_key", in[0].size(), [&](composed::Steps& steps) {
    reduced = composed::reduce_by_key(steps, in[0], in[1], type.element, reduction);
    total = steps.read(reduced.total, in[0].size());
  });
  const Output distinct = job.output(keys, keys.type, {total}, no_out);
  const Output results = job.output(values, type, {total}, no_out);
  job.compose("reduce_by_key", total, [&](composed::Steps& steps) {
    steps.copy(detail::slice(reduced.keys, 0, 0, total, 1), distinct.view);
    steps.copy(detail::slice(reduced.results, 0, 0, total, 1), results.view);
  });
  const nb::object first = job.finish(distinct);
  return nb::make_tuple(first, job.finish(results));
}

}  // namespace

void define_groups(nb::module_& module) {
  define(module, "unique", unique);
  define(module, "isin", isin);
  define(module, "reduce_by_key", reduce_by_key);
}

}  // namespace lanesort::python
