#include "numpy.hpp"

#define NPY_NO_DEPRECATED_API NPY_2_0_API_VERSION
#include <fmt/format.h>
#include <numpy/arrayobject.h>

#include <array>
#include <bit>
#include <cstdlib>

#include <lanesort/error.hpp>

namespace lanesort::python::numpy {
namespace {

constexpr std::size_t result_alignment = 64;

void import_numpy() {
  if (PyArray_ImportNumPyAPI() < 0) throw nb::python_error();
}

bool is_text(nb::handle object, const char* text) {
  return PyUnicode_Check(object.ptr()) && PyUnicode_CompareWithASCIIString(object.ptr(), text) == 0;
}

/// Imports NumPy's interface if the type of `object` is NumPy's. Says whether the interface can now be used.
bool import_for(nb::handle object) {
  if (PyArray_API != nullptr) return true;
  static const nb::handle module_key = PyUnicode_InternFromString("__module__");
  if (!is_text(nb::getattr(object.type(), module_key, nb::none()), "numpy")) return false;
  import_numpy();
  return true;
}

PyArrayObject* as_array(nb::handle object) { return reinterpret_cast<PyArrayObject*>(object.ptr()); }
PyArray_Descr* as_descr(nb::handle object) { return reinterpret_cast<PyArray_Descr*>(object.ptr()); }

nb::object checked(void* result) {
  if (result == nullptr) throw nb::python_error();
  return nb::steal(static_cast<PyObject*>(result));
}

nb::object in_native_order(nb::handle dtype) { return checked(PyArray_DescrNewByteorder(as_descr(dtype), NPY_NATIVE)); }

Type classify(PyArray_Descr* descr) {
  const auto bytes = static_cast<std::uint32_t>(PyDataType_ELSIZE(descr));
  const int number = descr->type_num;
  if (number == NPY_BOOL) return Type::of(DType::boolean);
  if (PyTypeNum_ISINTEGER(number)) {
    return Type::of(static_cast<DType>(1 + 2 * std::countr_zero(bytes) + (PyTypeNum_ISUNSIGNED(number) ? 1 : 0)));
  }
  if (number == NPY_HALF) return Type::of(DType::f16);
  if (number == NPY_FLOAT) return Type::of(DType::f32);
  if (number == NPY_DOUBLE) return Type::of(DType::f64);
  if (number == NPY_CFLOAT || number == NPY_CDOUBLE) return Type::complex(bytes);
  if (PyTypeNum_ISDATETIME(number)) return {.element = element_for(DType::i64), .is_time = true};
  if (bytes == 2 && is_text(checked(PyType_GetName(descr->typeobj)), "bfloat16")) return Type::of(DType::bf16);
  if (PyDataType_REFCHK(descr) || !PyDataType_ISLEGACY(descr) || PyDataType_ELSIZE(descr) != bytes) return {};
  return {.element = {DType::opaque, bytes, static_cast<std::uint32_t>(PyDataType_ALIGNMENT(descr))}};
}

nb::object dtype_for(const Type& type) {
  if (type.numpy) return type.numpy;
  // In the order of `DType`.
  constexpr std::array numbers{NPY_BOOL,   NPY_INT8,  NPY_UINT8,  NPY_INT16,  NPY_UINT16, NPY_INT32,
                               NPY_UINT32, NPY_INT64, NPY_UINT64, NPY_NOTYPE, NPY_NOTYPE, NPY_HALF,
                               NPY_NOTYPE, NPY_FLOAT, NPY_DOUBLE, NPY_NOTYPE};
  const int number = numbers[static_cast<std::size_t>(type.element.type)];
  if (number != NPY_NOTYPE) return checked(PyArray_DescrFromType(number));
  return helper("numpy_dtype")(nb::str(type.name.data(), type.name.size()));
}

bool is_native(PyArrayObject* array, std::uint32_t element_bytes) {
  if (!PyArray_ISALIGNED(array) || PyArray_ISBYTESWAPPED(array)) return false;
  if (PyArray_IS_C_CONTIGUOUS(array)) return true;
  for (int d = 0; d < PyArray_NDIM(array); ++d) {
    if (PyArray_DIM(array, d) > 1 && PyArray_STRIDE(array, d) % element_bytes != 0) return false;
  }
  return true;
}

/// `strides` are in bytes, or null for row-major ones.
nb::object wrap(void* data, nb::object dtype, const Shape& shape, const npy_intp* strides, int flags,
                nb::object owner) {
  nb::object array = checked(PyArray_NewFromDescr(&PyArray_Type, as_descr(dtype.release()), shape.size(), shape.begin(),
                                                  strides, data, flags, nullptr));
  if (PyArray_SetBaseObject(as_array(array), owner.release().ptr()) < 0) throw nb::python_error();
  return array;
}

}  // namespace

bool is_plain_array(nb::handle object) { return import_for(object) && PyArray_CheckExact(object.ptr()); }

bool is_plain_float64(nb::handle object) {
  return import_for(object) && Py_TYPE(object.ptr()) == &PyDoubleArrType_Type;
}

bool is_bool(nb::handle object) { return import_for(object) && Py_TYPE(object.ptr()) == &PyBoolArrType_Type; }

Operand read(nb::handle object) {
  import_numpy();
  PyArrayObject* array = as_array(object);
  Operand operand{.object = nb::borrow(object), .type = classify(PyArray_DESCR(array))};
  operand.type.numpy = nb::borrow(reinterpret_cast<PyObject*>(PyArray_DESCR(array)));
  ArrayRef& view = operand.view;
  view.element = operand.type.element;
  view.writable = PyArray_ISWRITEABLE(array);
  if (PyArray_NDIM(array) > detail::max_rank) detail::refuse_rank(PyArray_NDIM(array));

  const std::int64_t bytes = view.element.bytes;
  if (bytes != 0 && !is_native(array, bytes)) {
    nb::object dtype = PyArray_ISBYTESWAPPED(array) ? in_native_order(operand.type.numpy) : operand.type.numpy;
    operand.native_copy =
        checked(PyArray_FromArray(array, as_descr(dtype.release()), NPY_ARRAY_CARRAY | NPY_ARRAY_ENSURECOPY));
    array = as_array(operand.native_copy);
  }
  view.memory = PyArray_DATA(array);
  for (int d = 0; d < PyArray_NDIM(array); ++d) {
    view.shape.push_back(PyArray_DIM(array, d));
    const std::int64_t stride = PyArray_STRIDE(array, d);
    view.strides.push_back(stride == bytes || bytes == 0 || PyArray_DIM(array, d) <= 1 ? 1 : stride / bytes);
  }
  return operand;
}

// NumPy aligns its own memory to only 16 bytes.
Operand allocate(const Type& type, const Shape& shape) {
  import_numpy();
  nb::object dtype = dtype_for(type);
  ArrayRef view = detail::make_array({}, nullptr, 0, type.element, true, shape);
  const std::size_t bytes = view.size() * type.element.bytes;
  void* memory = std::malloc(bytes + result_alignment);
  if (memory == nullptr) throw OutOfMemory(fmt::format("cannot allocate {} bytes on cpu", bytes));
  PyObject* owner =
      PyCapsule_New(memory, nullptr, [](PyObject* self) { std::free(PyCapsule_GetPointer(self, nullptr)); });
  if (owner == nullptr) std::free(memory);
  nb::object kept = checked(owner);

  std::byte* data = static_cast<std::byte*>(memory) + (-reinterpret_cast<std::uintptr_t>(memory) % result_alignment);
  detail::advise_huge_pages(data, bytes);
  nb::object array = wrap(data, dtype, shape, nullptr, NPY_ARRAY_WRITEABLE, std::move(kept));
  if (PyArray_ISBYTESWAPPED(as_array(array))) return read(array);
  view.memory = data;
  return {std::move(array), std::move(view), type};
}

void write_back(const Operand& operand) {
  if (operand.native_copy && PyArray_CopyInto(as_array(operand.object), as_array(operand.native_copy)) < 0) {
    throw nb::python_error();
  }
}

bool same_type(const Type& a, const Type& b) {
  if (!a.name.empty() || !b.name.empty()) return a.name == b.name;
  return PyArray_CanCastTypeTo(as_descr(a.numpy), as_descr(b.numpy), NPY_EQUIV_CASTING) != 0;
}

nb::object share(const ArrayRef& view, const Type& type, nb::handle owner) {
  import_numpy();
  if (view.size() == 0) return allocate(type, view.shape).object;
  Shape strides = view.strides;
  for (std::size_t d = 0; d < strides.size(); ++d) strides[d] *= view.element.bytes;
  return wrap(static_cast<std::byte*>(view.memory) + view.offset, dtype_for(type), view.shape, strides.begin(),
              view.writable ? NPY_ARRAY_WRITEABLE : 0, nb::borrow(owner));
}

}  // namespace lanesort::python::numpy
