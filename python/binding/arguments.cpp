#include "arguments.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <lanesort/error.hpp>

#include "numpy.hpp"

namespace lanesort::python {
namespace {

std::string shown(nb::handle value) {
  constexpr std::size_t longest = 60;
  const std::string text = nb::str(nb::module_::import_("builtins").attr("ascii")(value)).c_str();
  return text.size() <= longest ? text : text.substr(0, longest) + "...";
}

}  // namespace

bool is_index(DType type) { return type >= DType::i32 && type <= DType::u64; }

Operand read_keys(nb::handle object, const char* name) {
  Operand keys = read(object, name);
  require_keys(keys, name);
  return keys;
}

Operand read_numbers(nb::handle object, const char* name) {
  Operand numbers = read(object, name);
  if (!numbers.type.is_complex()) require_keys(numbers, name);
  return numbers;
}

Operand read_movable(nb::handle object, const char* name) {
  Operand values = read(object, name);
  if (values.type.element.bytes != 0) return values;
  refuse_type(
      fmt::format("{} holds {}, which cannot move as bytes; index it in NumPy, as with the result of lanesort.argsort",
                  name, values.type.text()));
}

bool is_shifted(const Type& type, Nans nans, bool descending) {
  return type.is_time && (nans == Nans::largest || (nans == Nans::last && !descending));
}

Shape sorted_shape(const ArrayRef& keys, int axis, const std::optional<Operand>& out) {
  return axis != all_axes || (out && out->view.shape == keys.shape) ? keys.shape : Shape{keys.size()};
}

ArrayRef with_unit_axis(ArrayRef array) {
  array.shape.push_back(1);
  array.strides.push_back(1);
  return array;
}

bool must_shift(const Operand& keys, const SortOptions& options) {
  if (!is_shifted(keys.type, options.nans, options.descending)) return false;
  return options.memory == 0 || nb::cast<bool>(helper("has_nat")(keys.object, options.memory));
}

bool is_empty_list(nb::handle object, const Operand& array) {
  return array.view.size() == 0 && (nb::isinstance<nb::list>(object) || nb::isinstance<nb::tuple>(object));
}

bool narrows_numbers(const Operand& array) {
  return array.library && is_float(array.type.element.type) && nb::cast<bool>(array.library.attr("narrows_numbers"));
}

bool parse_flag(nb::handle value, const char* name) {
  if (PyBool_Check(value.ptr())) return value.is(Py_True);
  if (!PyLong_Check(value.ptr()) && !numpy::is_bool(value)) {
    refuse_type(fmt::format("{} is {}, and must be True or False", name, shown(value)));
  }
  return PyObject_IsTrue(value.ptr()) == 1;
}

std::int64_t parse_integer(nb::handle value, const char* name) {
  if (PyIndex_Check(value.ptr()) == 0) refuse_type(fmt::format("{} is {}, and must be an integer", name, shown(value)));
  int overflow = 0;
  const std::int64_t number = PyLong_AsLongLongAndOverflow(value.ptr(), &overflow);
  if (overflow != 0) throw InvalidArgument(fmt::format("{} is {}, which does not fit 64 bits", name, shown(value)));
  if (number == -1 && PyErr_Occurred() != nullptr) throw nb::python_error();
  return number;
}

std::size_t parse_word(nb::handle value, const char* name, std::initializer_list<const char*> words) {
  if (PyUnicode_Check(value.ptr())) {
    for (const char* const& word : words) {
      if (PyUnicode_CompareWithASCIIString(value.ptr(), word) == 0) return &word - words.begin();
    }
  }
  throw InvalidArgument(fmt::format("{} is {}, and must be one of '{}'", name, shown(value), fmt::join(words, "', '")));
}

int parse_axis(nb::handle axis, const ArrayRef& array) {
  return axis.is_none() ? all_axes : resolve_axis(parse_integer(axis, "axis"), array.shape.size());
}

int parse_needed_axis(nb::handle axis, const ArrayRef& array) {
  if (!axis.is_none()) return parse_axis(axis, array);
  if (array.shape.size() == 1) return 0;
  throw InvalidArgument(fmt::format("x has shape {}, so axis must be given", to_string(array.shape)));
}

Nans parse_nans(nb::handle nans) { return static_cast<Nans>(parse_word(nans, "nans", {"last", "largest", "by_sign"})); }

SortOptions parse_order(nb::handle axis, const ArrayRef& keys, bool descending, nb::handle stable, nb::handle nans,
                        nb::handle signed_zeros, nb::handle algorithm) {
  constexpr std::array<Algorithm, 4> algorithms{Auto{}, Bitonic{}, Merge{}, Radix{}};
  SortOptions options;
  options.axis = parse_axis(axis, keys);
  options.descending = descending;
  options.stable = parse_flag(stable, "stable");
  options.nans = parse_nans(nans);
  options.signed_zeros = parse_flag(signed_zeros, "signed_zeros");
  options.algorithm = algorithms[parse_word(algorithm, "algorithm", {"auto", "bitonic", "merge", "radix"})];
  return options;
}

std::uint64_t parse_memory(nb::handle memory, nb::handle x, nb::handle out) {
  if (memory.is_none()) return 0;
  const bool is_text = nb::isinstance<nb::str>(memory);
  if (!is_text && PyIndex_Check(memory.ptr()) == 0) {
    refuse_type(fmt::format("memory is {}, and must be a number of bytes or a size such as '2GiB'", shown(memory)));
  }
  const std::string text = is_text ? to_utf8(memory) : std::to_string(parse_integer(memory, "memory"));
  if (const auto bytes = detail::parse_memory(text)) {
    helper("refuse_large_copies")(*bytes, x, out);
    return *bytes;
  }
  throw InvalidArgument(
      fmt::format("memory is {}, and must be a size such as '2GiB', from 64KiB to 1EiB", shown(memory)));
}

DType parse_dtype(nb::handle dtype, const char* name) {
  const std::string text = nb::str(helper("dtype_name")(dtype)).c_str();
  const auto* facts = std::ranges::find(dtype_table, text, &DTypeFacts::name);
  if (facts == dtype_table.end() || facts->bytes == 0 || facts->bytes > 8) {
    refuse_type(fmt::format("{} is {}, and must be bool, or an integer or a float of up to 64 bits", name, text));
  }
  return static_cast<DType>(facts - dtype_table.begin());
}

Type parse_number_type(nb::handle dtype, const char* name) {
  const std::string text = nb::str(helper("dtype_name")(dtype)).c_str();
  for (const std::uint32_t bytes : {8, 16}) {
    if (text == Type::complex(bytes).name) return Type::complex(bytes);
  }
  return Type::of(parse_dtype(dtype, name));
}

Type index_type(nb::handle index_dtype, const std::optional<Operand>& out, const Operand& like) {
  if (index_dtype.is_none()) {
    return Type::of(out && is_index(out->type.element.type) ? out->type.element.type : default_integer(like));
  }
  const DType type = parse_dtype(index_dtype, "index_dtype");
  if (!is_index(type)) {
    refuse_type(fmt::format("index_dtype is {}, and must be a 32- or 64-bit integer", facts_of(type).name));
  }
  return Type::of(type);
}

std::optional<Operand> parse_out(nb::handle out) {
  if (out.is_none()) return std::nullopt;
  return read(out, "out", true);
}

std::array<std::optional<Operand>, 2> parse_two_outs(nb::handle out) {
  if (out.is_none()) return {};
  if (!nb::isinstance<nb::tuple>(out) || nb::len(out) != 2) {
    refuse_type("the call has two results, so out must be a tuple of two arrays");
  }
  std::array outs{parse_out(nb::object(out[0])), parse_out(nb::object(out[1]))};
  const auto& [first, second] = outs;
  if (first && second && detail::share_memory(first->view, second->view)) {
    throw InvalidArgument("the two arrays of out overlap");
  }
  return outs;
}

void SegmentArrays::parse(nb::handle segments, const ArrayRef& data, Job& job, SortOptions& options) {
  if (segments.is_none()) return;
  if (data.shape.size() != 1) {
    throw InvalidArgument(fmt::format("segments takes a 1-D array, not one of shape {}", to_string(data.shape)));
  }
  for (const nb::handle array : helper("segment_arrays")(segments)) {
    const Type& type = bounds_.emplace_back(read(array, "segments")).type;
    if (!is_index(type.element.type) || type.is_time) {
      refuse_type(fmt::format("segments holds {}, and must hold 32- or 64-bit integers", type.text()));
    }
  }
  if (data.device != Device() && std::ranges::all_of(bounds_, &Operand::on_host)) {
    const Segments on_host(bounds_[0].view, bounds_.size() == 2 ? std::optional(bounds_[1].view) : std::nullopt);
    without_gil(false, [&] { detail::validate_segments(on_host, data.shape[0]); });
  }
  std::optional<ArrayRef> ends;
  if (bounds_.size() == 2) ends = job.side_input(bounds_[1], "segments");
  options.segments = {job.side_input(bounds_[0], "segments"), ends};
}

}  // namespace lanesort::python
