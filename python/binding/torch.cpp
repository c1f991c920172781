#include "torch.hpp"

#include <algorithm>
#include <array>

#include "dlpack.hpp"
#include "module.hpp"
#include "numpy.hpp"

namespace lanesort::python::torch {
namespace {

nb::object interned(const char* text) { return nb::steal(PyUnicode_InternFromString(text)); }

/// What the fast path calls, looked up once.
struct Bindings {
  nb::object library;
  nb::object module;
  nb::tuple watchers;  // Functions that give something true while a tracer, a transform or a mode is active.
  nb::object tensor = module.attr("Tensor");
  nb::object empty = module.attr("empty");
  nb::object to_dlpack = module.attr("utils").attr("dlpack").attr("to_dlpack");
  nb::object forward_ad = module.attr("autograd").attr("forward_ad");
  nb::object is_neg = tensor.attr("is_neg");
  nb::object data_ptr = tensor.attr("data_ptr");
  nb::object requires_grad = interned("requires_grad");
  nb::object is_meta = interned("is_meta");
  nb::object is_cpu = interned("is_cpu");
  nb::object dual_level = interned("_current_level");
  nb::tuple dtype_keyword = nb::make_tuple(interned("dtype"));
  std::array<nb::object, dtype_table.size()> dtypes = {};  // Each is looked up when it is first needed.
};

Bindings* bindings = nullptr;  // Never released. The GIL guards it.

bool is_true(const nb::object& value) { return static_cast<bool>(nb::bool_(value)); }

bool is_tensor(nb::handle object) { return bindings != nullptr && object.type().is(bindings->tensor); }

void bind(nb::object library, nb::object module, nb::tuple watchers) {
  bindings = new Bindings{std::move(library), std::move(module), std::move(watchers)};
}

/// `torch.empty(*shape, dtype=type)`, which is the quickest of PyTorch's ways to ask.
nb::object empty(const Type& type, const Shape& shape) {
  nb::object& dtype = bindings->dtypes[static_cast<std::size_t>(type.element.type)];
  if (!dtype) dtype = nb::getattr(bindings->module, nb::str(type.name.data(), type.name.size()));
  std::array<nb::object, detail::max_rank> sizes;
  std::array<PyObject*, detail::max_rank + 1> arguments{};
  for (std::size_t d = 0; d < shape.size(); ++d) {
    sizes[d] = nb::int_(shape[d]);
    arguments[d] = sizes[d].ptr();
  }
  arguments[shape.size()] = dtype.ptr();
  PyObject* tensor =
      PyObject_Vectorcall(bindings->empty.ptr(), arguments.data(), shape.size(), bindings->dtype_keyword.ptr());
  if (tensor == nullptr) throw nb::python_error();
  return nb::steal(tensor);
}

}  // namespace

bool is_plain(nb::handle object) {
  if (!is_tensor(object)) return false;
  for (const nb::handle watcher : bindings->watchers) {
    if (is_true(watcher())) return false;
  }
  return !is_true(nb::getattr(object, bindings->requires_grad)) && !is_true(nb::getattr(object, bindings->is_meta)) &&
         nb::cast<int>(nb::getattr(bindings->forward_ad, bindings->dual_level)) < 0;
}

std::optional<Operand> read(nb::handle object, const char* name) {
  if (!is_plain(object) || !is_true(nb::getattr(object, bindings->is_cpu)) || is_true(bindings->is_neg(object))) {
    return std::nullopt;
  }
  PyObject* const tensor = object.ptr();
  nb::object capsule = nb::steal(PyObject_Vectorcall(bindings->to_dlpack.ptr(), &tensor, 1, nullptr));
  if (!capsule) {  // It is sparse or the like, which the slow way explains.
    PyErr_Clear();
    return std::nullopt;
  }
  Operand operand = read_dlpack(std::move(capsule), name);
  if (operand.type.element.type == DType::opaque) return std::nullopt;  // It may be lazily conjugated.
  operand.object = nb::borrow(object);
  operand.library = bindings->library;
  operand.maker = Operand::Maker::foreign;
  return operand;
}

bool owns(const Operand& operand) { return bindings != nullptr && operand.library.is(bindings->library); }

std::optional<Operand> allocate(const Operand& like, const Type& type, const Shape& shape) {
  if (!owns(like) || !like.on_host() || shape.size() == 0 || type.element.type == DType::opaque) return std::nullopt;
  nb::object tensor = empty(type, shape);
  // The program may have changed the default device.
  if (!is_tensor(tensor) || !is_true(nb::getattr(tensor, bindings->is_cpu))) return std::nullopt;
  void* memory = PyLong_AsVoidPtr(bindings->data_ptr(tensor).ptr());
  return Operand{std::move(tensor), detail::make_array({}, memory, 0, type.element, true, shape), type, like.maker,
                 like.library};
}

}  // namespace lanesort::python::torch

namespace lanesort::python {
namespace {

/// A list of numbers, however long, is settled by its first item.
bool may_be_traced(nb::handle object) {
  PyObject* raw = object.ptr();
  if (object.is_none() || PyLong_Check(raw) || PyFloat_Check(raw) || numpy::is_plain_array(object)) return false;
  if (const bool is_list = PyList_Check(raw); is_list || PyTuple_Check(raw)) {
    if (Py_SIZE(raw) == 0) return false;
    PyObject* first = is_list ? PyList_GetItem(raw, 0) : PyTuple_GetItem(raw, 0);
    return !PyLong_Check(first) && !PyFloat_Check(first);
  }
  return !torch::is_plain(object) && !nb::isinstance<OwnArray>(object);
}

}  // namespace

void define_torch(nb::module_& module) {
  module.def("bind_torch", torch::bind);
  const auto is_traced = [](nb::handle a, nb::handle b, nb::handle c, nb::handle d) {
    return std::ranges::any_of(std::array{a, b, c, d}, may_be_traced) &&
           !helper("tracing_library")(a, b, c, d).is_none();
  };
  module.def("is_traced", is_traced, nb::arg().none(), nb::arg().none(), nb::arg().none(), nb::arg().none());
}

}  // namespace lanesort::python
