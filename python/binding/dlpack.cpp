#include "dlpack.hpp"

#include <fmt/format.h>
#include <nanobind/ndarray.h>

#include <algorithm>
#include <array>

#include <lanesort/error.hpp>

#include "devices.hpp"

namespace lanesort::python {
namespace {

using Code = nb::dlpack::dtype_code;
using Tensor = nb::dlpack::dltensor;

// The two forms of what a capsule holds.
struct Legacy {
  static constexpr const char* capsule_name = "dltensor";
  Tensor tensor;
  void* context;
  void (*deleter)(Legacy*);
};

struct Versioned {
  static constexpr const char* capsule_name = "dltensor_versioned";
  static constexpr std::uint64_t read_only = 1, is_copy = 2;
  std::uint32_t major = 1, minor = 0;
  void* context;
  void (*deleter)(Versioned*);
  std::uint64_t flags;
  Tensor tensor;
};

struct DeviceKind {
  int type;
  std::string_view prefix;
  bool shares_addresses;
};

// The first row with a prefix is the one that we export. The later ones are page-locked and managed memory.
constexpr int other_device_type = 12;
constexpr std::array<DeviceKind, 8> device_kinds{{{1, "cpu", true},
                                                  {2, "cuda", true},
                                                  {10, "hip", true},
                                                  {4, "opencl", false},
                                                  {7, "vulkan", false},
                                                  {3, "cpu", true},
                                                  {11, "cpu", true},
                                                  {13, "cuda", true}}};

/// Null unless its memory has addresses that both libraries can use.
const DeviceKind* shared_kind(int type) {
  const auto* kind = std::ranges::find(device_kinds, type, &DeviceKind::type);
  return kind != device_kinds.end() && kind->shares_addresses ? kind : nullptr;
}

Code code_of(DType type) {
  if (type == DType::bf16) return Code::Bfloat;
  constexpr std::array by_kind{Code::Bool, Code::Int, Code::UInt, Code::Float, Code::Complex};
  return by_kind[static_cast<std::size_t>(facts_of(type).kind)];
}

Type type_from(nb::dlpack::dtype dtype, const char* name) {
  const auto code = static_cast<Code>(dtype.code);
  if (dtype.lanes == 1) {
    if (code == Code::Complex && (dtype.bits == 64 || dtype.bits == 128)) return Type::complex(dtype.bits / 8);
    for (std::size_t i = 0; i < static_cast<std::size_t>(DType::opaque); ++i) {
      const auto type = static_cast<DType>(i);
      if (code_of(type) == code && facts_of(type).bytes * 8 == dtype.bits && dtype.bits <= 64) return Type::of(type);
    }
  }
  refuse_type(
      fmt::format("{} holds a type that lanesort lacks (DLPack code {}, {} bits, {} lanes); convert it to one "
                  "such as float32",
                  name, dtype.code, dtype.bits, dtype.lanes));
}

template <class Managed>
Managed* held_by(PyObject* capsule) {
  if (PyCapsule_IsValid(capsule, Managed::capsule_name) == 0) return nullptr;
  return static_cast<Managed*>(PyCapsule_GetPointer(capsule, Managed::capsule_name));
}

template <class Managed>
nb::object export_as(const OwnArray& array, Managed header) {
  struct Exported {
    Managed managed;
    OwnArray array;
  };
  auto exported = std::make_unique<Exported>(Exported{header, array});
  ArrayRef& view = exported->array.view;
  const auto [type, number] = dlpack_device(view.device);
  Managed& managed = exported->managed;
  managed.tensor.data = view.memory;
  managed.tensor.device = {type, number};
  managed.tensor.ndim = static_cast<std::int32_t>(view.shape.size());
  managed.tensor.dtype = {static_cast<std::uint8_t>(code_of(view.element.type)),
                          static_cast<std::uint8_t>(8 * view.element.bytes), 1};
  managed.tensor.shape = &view.shape[0];
  managed.tensor.strides = &view.strides[0];
  managed.context = exported.get();
  managed.deleter = [](Managed* self) { delete static_cast<Exported*>(self->context); };

  // A consumer renames the capsule, and takes over the duty to call the deleter.
  PyObject* capsule = PyCapsule_New(&managed, Managed::capsule_name, [](PyObject* self) {
    if (auto* unused = held_by<Managed>(self)) unused->deleter(unused);
  });
  if (capsule == nullptr) throw nb::python_error();
  static_cast<void>(exported.release());
  return nb::steal(capsule);
}

}  // namespace

Operand read_dlpack(nb::object capsule, const char* name) {
  const auto* versioned = held_by<Versioned>(capsule.ptr());
  const auto* legacy = held_by<Legacy>(capsule.ptr());
  if (legacy == nullptr && (versioned == nullptr || versioned->major != 1)) {
    refuse_type(fmt::format("{}.__dlpack__ gave no capsule of DLPack 0 or 1", name));
  }
  const Tensor& tensor = legacy != nullptr ? legacy->tensor : versioned->tensor;
  const bool writable = legacy != nullptr || (versioned->flags & (Versioned::read_only | Versioned::is_copy)) == 0;
  const auto rank = static_cast<std::size_t>(tensor.ndim);
  const Shape shape(std::span(tensor.shape, rank));
  const Shape strides = tensor.strides != nullptr ? Shape(std::span(tensor.strides, rank)) : row_major_strides(shape);

  if (tensor.data == nullptr && std::ranges::find(shape, 0) == shape.end()) {
    refuse_type(
        fmt::format("{} has a shape but no memory, as a traced or freed tensor does; pass an ordinary one", name));
  }

  Operand operand{.type = type_from(tensor.dtype, name)};
  operand.view = detail::make_array(device_from_dlpack(tensor.device.device_type, tensor.device.device_id), tensor.data,
                                    tensor.byte_offset, operand.type.element, writable, shape, strides);
  operand.capsule = std::move(capsule);
  return operand;
}

nb::object make_capsule(const OwnArray& array, bool versioned, bool copied) {
  return versioned ? export_as(array, Versioned{.flags = copied ? Versioned::is_copy : 0}) : export_as(array, Legacy{});
}

std::pair<int, int> dlpack_device(const Device& device) {
  const std::string name = device.name();
  const std::size_t colon = name.find(':');
  const auto* kind = std::ranges::find(device_kinds, std::string_view(name).substr(0, colon), &DeviceKind::prefix);
  if (kind == device_kinds.end()) return {other_device_type, 0};
  return {kind->type, colon == std::string::npos ? 0 : std::stoi(name.substr(colon + 1))};
}

bool is_shared_by_dlpack(const Device& device) { return shared_kind(dlpack_device(device).first) != nullptr; }

Device device_from_dlpack(int type, int number) {
  const DeviceKind* kind = shared_kind(type);
  if (kind == nullptr) {
    throw Unsupported(fmt::format(
        "the array is on a device of DLPack type {}, and only CPU, CUDA and ROCm memory can be shared; move it there",
        type));
  }
  return kind->prefix == "cpu" ? Device() : open_device(fmt::format("{}:{}", kind->prefix, number));
}

}  // namespace lanesort::python
