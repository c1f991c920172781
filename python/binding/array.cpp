// `lanesort.Array`: its views, and the ways in and out of it. Indexing, printing and pickling are in `_array.py`.
#include <fmt/format.h>

#include <algorithm>
#include <cstddef>
#include <utility>

#include <lanesort/error.hpp>

#include "arguments.hpp"
#include "devices.hpp"
#include "dlpack.hpp"
#include "module.hpp"
#include "numpy.hpp"

namespace lanesort::python {
namespace {

using namespace nb::literals;

nb::str to_str(std::string_view text) { return nb::str(text.data(), text.size()); }

/// A copy of `from` in a new array like `like`.
nb::object copy_to(const Operand& from, const Operand& like) {
  Job job(from, nb::none());
  const ArrayRef in = job.input(from, "x");
  return job.finish({.target = allocate_like(like, from.type, in.shape), .view = in, .staged = true});
}

nb::object copy_to_device(const Operand& from, const Device& device) {
  const Operand like{.view = {.device = device}, .maker = Operand::Maker::lanesort};
  return copy_to(from, like);
}

nb::object asarray(nb::handle x, nb::handle device) {
  const Operand from = read(x, "x");
  const Device where = device.is_none() ? from.view.device : open_device(device);
  if (nb::isinstance<OwnArray>(x) && where == from.view.device) return nb::borrow(x);
  if (from.type.is_time) refuse_type("a lanesort.Array holds no times; give it x.view('int64')");
  if (from.type.name.empty()) require_keys(from, "x");
  return copy_to_device(from, where);
}

nb::object duplicate(nb::handle x) {
  const Operand from = read(x, "x");
  return copy_to_device(from, from.view.device);
}

/// One integer, or a sequence of them.
Shape parse_sizes(nb::handle sizes, const char* name) {
  if (!nb::hasattr(sizes, "__len__") || nb::getattr(sizes, "ndim", nb::none()).equal(nb::int_(0))) {
    return {parse_integer(sizes, name)};
  }
  Shape shape;
  for (const nb::handle size : sizes) shape.push_back(parse_integer(size, name));
  return shape;
}

/// The same, or several integers as arguments of their own.
Shape parse_size_arguments(const nb::args& sizes, const char* name) {
  return parse_sizes(sizes.size() == 1 ? nb::handle(sizes[0]) : nb::handle(sizes), name);
}

nb::object empty_array(nb::handle shape, nb::handle dtype, nb::handle device) {
  const Type type = dtype.is_none() ? Type::of(DType::f64) : parse_number_type(dtype, "dtype");
  const Shape sizes = parse_sizes(shape, "a size");
  const Operand like{.view = {.device = device.is_none() ? Device() : open_device(device)},
                     .maker = Operand::Maker::lanesort};
  return allocate_like(like, type, sizes).object;
}

OwnArray view_of(const OwnArray& array, ArrayRef view) { return {array.owner, std::move(view), array.type_name}; }

/// Each of `cuts` is None for a new axis, or else for the next axis a position or a tuple `(begin, end, step)`.
OwnArray cut(const OwnArray& array, const nb::list& cuts) {
  ArrayRef view = array.view;
  Shape shape, strides;
  int axis = 0;
  for (const nb::handle each : cuts) {
    if (each.is_none()) {
      shape.push_back(1);
      strides.push_back(1);
    } else if (nb::isinstance<nb::tuple>(each)) {
      const auto bound = [&](int i) { return nb::cast<std::int64_t>(each[i]); };
      view = detail::slice(view, axis, bound(0), bound(1), bound(2));
      shape.push_back(view.shape[axis]);
      strides.push_back(view.strides[axis++]);
    } else {
      const auto position = nb::cast<std::int64_t>(each);
      view = detail::slice(view, axis++, position, position + 1, 1);
    }
  }
  if (view.size() == 0) view.offset = 0;  // The array may have no memory to point into.
  view.shape = shape;
  view.strides = strides;
  return view_of(array, std::move(view));
}

/// The same bits as another type of their size.
OwnArray reinterpret(OwnArray array, nb::handle dtype) {
  const Type type = parse_number_type(dtype, "dtype");
  if (type.element.bytes != array.view.element.bytes) {
    refuse_type(fmt::format("{} and {} differ in size", array.type_name, type.name));
  }
  array.view.element = type.element;
  array.type_name = type.name;
  return array;
}

OwnArray reshape_array(nb::handle_t<OwnArray> self, const nb::args& sizes, nb::handle copy) {
  if (sizes.empty()) refuse_type("reshape needs a shape");
  const auto& array = nb::cast<const OwnArray&>(self);
  const ArrayRef& view = array.view;
  const Shape wanted = parse_size_arguments(sizes, "a size");
  if (std::ranges::count(wanted, -1) != 0 && std::ranges::count(wanted, 0) != 0) {
    throw InvalidArgument(fmt::format("cannot reshape {} to {}: beside a size of 0, -1 could be any size",
                                      to_string(view.shape), to_string(wanted)));
  }
  // A row-major array takes any shape of its size, so this throws only for a wrong shape.
  const Shape shape = detail::reshape(detail::make_array({}, nullptr, 0, view.element, true, view.shape), wanted).shape;
  if (copy.is_none() || !parse_flag(copy, "copy")) {
    try {
      return view_of(array, detail::reshape(view, shape));
    } catch (const InvalidArgument&) {  // No strides give that shape.
      if (!copy.is_none()) throw;
    }
  }
  const auto copied = nb::cast<OwnArray>(duplicate(self));
  return view_of(copied, detail::reshape(copied.view, shape));
}

OwnArray transpose_array(const OwnArray& self, const nb::args& axes) {
  if (axes.empty() || (axes.size() == 1 && axes[0].is_none())) return view_of(self, detail::transpose(self.view));
  return view_of(self, detail::transpose(self.view, parse_size_arguments(axes, "an axis")));
}

OwnArray transpose_matrices(OwnArray self) {
  ArrayRef& view = self.view;
  const std::size_t rank = view.shape.size();
  if (rank < 2) throw InvalidArgument(fmt::format("mT needs two axes, but the shape is {}", to_string(view.shape)));
  std::swap(view.shape[rank - 2], view.shape[rank - 1]);
  std::swap(view.strides[rank - 2], view.strides[rank - 1]);
  return self;
}

void refuse_assignment(const OwnArray& /*self*/, nb::handle /*key*/, nb::handle /*value*/) {
  refuse_type("a lanesort.Array has no assignment; give a view of it to a call as out=");
}

/// A method that is the function `name` of `lanesort._array`, which imports NumPy and so is loaded at its first use.
template <class... Handles>
auto in_python(const char* name) {
  return [name](nb::handle_t<OwnArray> self, Handles... arguments) {
    return nb::module_::import_("lanesort._array").attr(name)(self, arguments...);
  };
}

/// A method that converts a 0-d array to the built-in `type`.
auto as_number(const char* type) {
  return [type](nb::handle_t<OwnArray> self) { return nb::builtins()[type](in_python("scalar_of")(self)); };
}

nb::object as_index(nb::handle_t<OwnArray> self) {
  const auto& array = nb::cast<const OwnArray&>(self);
  if (!is_integer(array.view.element.type)) refuse_type(fmt::format("an array of {} is no index", array.type_name));
  return in_python("scalar_of")(self);
}

/// It shares the memory of a host array.
nb::object to_numpy(nb::handle x) {
  const Operand from = read(x, "x");
  if (from.maker == Operand::Maker::numpy) return from.object;
  if (!from.on_host()) return copy_to(from, Operand{});
  return numpy::share(from.view, from.type, from.capsule ? from.capsule : from.object);
}

nb::object array_protocol(nb::handle self, nb::handle dtype, nb::handle copy) {
  const Device& device = nb::cast<const OwnArray&>(self).view.device;
  const bool on_host = device == Device();
  if (!on_host && !copy.is_none() && !parse_flag(copy, "copy")) {
    throw InvalidArgument(fmt::format("the array is on {}, so NumPy can only have a copy", device.name()));
  }
  return nb::module_::import_("numpy").attr("asarray")(to_numpy(self), dtype, "copy"_a = on_host ? copy : nb::none());
}

bool truth_of(nb::handle self) {
  const std::int64_t size = nb::cast<const OwnArray&>(self).view.size();
  if (size != 1) {
    throw InvalidArgument(fmt::format(
        "an array of {} elements is neither true nor false; ask numpy.asarray(x).any() or .all(), or x.size", size));
  }
  return static_cast<bool>(nb::bool_(to_numpy(self)));
}

/// Python's own answer would be whether the two are one object.
bool refuse_comparison(const OwnArray& /*self*/, nb::handle /*other*/) {
  refuse_type("a lanesort.Array has no == or !=; compare numpy.asarray(x), or use `is`");
}

nb::tuple dlpack_pair(const Device& device) {
  const auto [type, number] = dlpack_device(device);
  return nb::make_tuple(type, number);
}

bool is_reversed(const ArrayRef& view) {
  for (std::size_t d = 0; d < view.shape.size(); ++d) {
    if (view.strides[d] < 0 && view.shape[d] > 1) return true;
  }
  return false;
}

nb::object dlpack_protocol(nb::handle self, nb::handle stream, nb::handle max_version, nb::handle dl_device,
                           nb::handle copy) {
  Device device = nb::cast<const OwnArray&>(self).view.device;
  const bool moved = !dl_device.is_none() && !nb::tuple(dl_device).equal(dlpack_pair(device));
  // A negative stride makes PyTorch abort the process.
  const bool reversed = is_reversed(nb::cast<const OwnArray&>(self).view);
  const bool copied = copy.is_none() ? moved || reversed : parse_flag(copy, "copy");
  if (reversed && !copied) throw nb::buffer_error("a view with a negative step can be exported only as a copy");
  if (moved && !(copied && nb::tuple(dl_device).equal(dlpack_pair(Device())))) {
    throw nb::buffer_error(
        fmt::format("the array is on {}, and can leave it only as a copy on the CPU", device.name()).c_str());
  }
  if (moved) device = Device();
  if (!is_shared_by_dlpack(device)) {
    throw nb::buffer_error(
        fmt::format("memory on {} cannot be shared; numpy.asarray makes a copy", device.name()).c_str());
  }

  const nb::object array = copied ? copy_to_device(read(self, "x"), device) : nb::borrow(self);
  // With no stream it is the legacy one. With -1 the consumer wants no order.
  const std::int64_t consumer = stream.is_none() ? 0 : parse_integer(stream, "stream");
  if (consumer < -1) throw InvalidArgument(fmt::format("stream is {}, but must be None, -1 or a stream", consumer));
  if (device != Device() && consumer != -1) order(device.queue(), stream_queue(device, consumer));
  const bool versioned = !max_version.is_none() && parse_integer(nb::object(max_version[0]), "max_version") >= 1;
  // Consumers tend to ignore DLPack's own offset.
  auto shared = nb::cast<OwnArray>(array);
  shared.view.memory = static_cast<std::byte*>(shared.view.memory) + std::exchange(shared.view.offset, 0);
  return make_capsule(shared, versioned, copied);
}

/// The name of the type, or an empty one if NumPy alone has it, then the device, the shape and the type of indices.
nb::tuple describe(nb::handle x, const char* name) {
  const Operand array = read(x, name);
  return nb::make_tuple(to_str(array.type.name), to_str(array.view.device.name()), to_tuple(array.view.shape),
                        to_str(facts_of(default_integer(array)).name));
}

}  // namespace

void define_array(nb::module_& module) {
  nb::class_<OwnArray> array(
      module, "Array",
      "An array that stays on its device between calls.\n\n"
      "`lanesort.asarray` and `lanesort.empty` make one. Slices, `reshape` and transposes give views as in NumPy, and\n"
      "an index array gathers on the device. `numpy.asarray` reads one back, and waits for the work on it. On the\n"
      "CPU, CUDA and HIP, any library's `from_dlpack` shares its memory.");
  array.attr("__module__") = "lanesort";
  array.def_prop_ro("shape", [](const OwnArray& self) { return to_tuple(self.view.shape); })
      .def_prop_ro("ndim", [](const OwnArray& self) { return self.view.shape.size(); })
      .def_prop_ro("size", [](const OwnArray& self) { return self.view.size(); })
      .def_prop_ro("dtype", [](const OwnArray& self) { return helper("public_dtype")(to_str(self.type_name)); })
      .def_prop_ro("device", [](const OwnArray& self) { return to_str(self.view.device.name()); })
      .def("__len__",
           [](const OwnArray& self) {
             if (self.view.shape.size() == 0) refuse_type("a 0-d array has no length");
             return self.view.shape[0];
           })
      .def_prop_ro(
          "T", [](const OwnArray& self) { return view_of(self, detail::transpose(self.view)); },
          "A view with the axes in reverse order.")
      .def_prop_ro("mT", transpose_matrices, "A view with the last two axes swapped.")
      .def("transpose", transpose_array, "Returns a view with the axes in the order given, or else reversed.")
      .def("reshape", reshape_array, "shape"_a, "copy"_a = nb::none(),
           "Returns the elements in row-major order under another shape, of which one size may be -1.\n\n"
           "It is a view if the strides allow, and else a copy on the device. `copy` demands or forbids a copy.")
      .def("tolist", in_python("tolist"), "Reads the array back as nested lists of Python numbers.")
      .def("__getitem__", in_python<nb::handle>("getitem"), nb::arg().none())
      .def("__setitem__", refuse_assignment, nb::arg().none(), nb::arg().none())
      .def("__iter__", in_python("iterate"))
      .def("__str__", in_python("to_str"))
      .def("__repr__", in_python("to_repr"))
      .def("__format__", in_python<nb::handle>("to_format"))
      .def("__reduce__", in_python("reduce"))
      .def("__copy__", duplicate)
      .def("__deepcopy__", [](nb::handle self, nb::handle /*memo*/) { return duplicate(self); })
      .def("__int__", as_number("int"))
      .def("__float__", as_number("float"))
      .def("__complex__", as_number("complex"))
      .def("__index__", as_index)
      .def("__bool__", truth_of)
      .def("__eq__", refuse_comparison, nb::arg().none())
      .def("__ne__", refuse_comparison, nb::arg().none())
      .def("__array__", array_protocol, "dtype"_a = nb::none(), "copy"_a = nb::none())
      .def("__dlpack__", dlpack_protocol, nb::kw_only(), "stream"_a = nb::none(), "max_version"_a = nb::none(),
           "dl_device"_a = nb::none(), "copy"_a = nb::none())
      .def("__dlpack_device__", [](const OwnArray& self) { return dlpack_pair(self.view.device); });

  module.def("asarray", asarray, nb::arg().none(), nb::arg().none());
  define(module, "empty", empty_array);
  module.def("cut", cut);
  module.def("reinterpret", reinterpret);
  module.def("to_numpy", to_numpy, nb::arg().none());
  module.def("describe", describe, nb::arg().none(), nb::arg());
}

}  // namespace lanesort::python
