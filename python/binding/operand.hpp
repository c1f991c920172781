// A Python array of any library, as the calls see it.
#pragma once

#include <nanobind/nanobind.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include <lanesort/array.hpp>

#include "api/internal.hpp"

namespace lanesort::python {

namespace nb = nanobind;
using detail::ArrayRef;
using detail::Operation;

/// An array's element type. Any that cannot be a key is `opaque`, and can still be moved as values.
struct Type {
  Element element;        // Its size is 0 if elements cannot move as bytes, as with Python objects.
  std::string_view name;  // As NumPy spells it. Empty for the types that NumPy alone has.
  nb::object numpy;       // Of a NumPy array: its dtype, which may have the other byte order.
  bool is_time = false;   // datetime64 or timedelta64, whose element is int64.

  static Type of(DType type) { return {element_for(type), facts_of(type).name}; }
  static Type complex(std::uint32_t bytes) {
    return {{DType::opaque, bytes, bytes / 2}, bytes == 8 ? "complex64" : "complex128"};
  }

  [[nodiscard]] bool is_complex() const { return name.starts_with("complex"); }
  /// The type of a number's real part.
  [[nodiscard]] DType real() const {
    return !is_complex() ? element.type : element.bytes == 8 ? DType::f32 : DType::f64;
  }

  /// For messages.
  [[nodiscard]] std::string text() const { return numpy ? nb::str(nb::handle(numpy)).c_str() : std::string(name); }
};

/// `lanesort.Array`. It may be a view, and holds no Python object, so any thread may drop it.
struct OwnArray {
  std::shared_ptr<void> owner;
  ArrayRef view;
  std::string_view type_name;

  [[nodiscard]] Type type() const { return {view.element, type_name}; }
};

struct Operand {
  /// Who allocates a result like this array: NumPy, lanesort, or the array's own library.
  enum class Maker : std::uint8_t { numpy, lanesort, foreign };

  nb::object object;  // The array.
  ArrayRef view;
  Type type;
  Maker maker = Maker::numpy;
  nb::object library;          // Of an array that came by DLPack: its `_libraries.Library`,
  nb::object capsule;          // and what keeps its memory alive.
  nb::object native_copy;      // Of an unaligned or byte-swapped NumPy array: the native copy that `view` shows.
  std::optional<Queue> queue;  // On a GPU: the stream that its library uses.

  [[nodiscard]] bool on_host() const { return view.device == Device(); }
};

/// Copies only lists, other host objects, and unaligned or byte-swapped NumPy arrays. `name` is for messages. A column
/// or a table raises `lanesort._IsColumn`, which the public function catches to handle it in Python.
Operand read(nb::handle object, const char* name, bool writing = false);

/// A new row-major array, aligned to 64 bytes, of the library of `like` and on its device. If that library is one whose
/// arrays we cannot write, it is a `lanesort.Array` until `hand_over`.
Operand allocate_like(const Operand& like, const Type& type, const Shape& shape);

/// What the caller gets for an array from `allocate_like`.
nb::object hand_over(const Operand& result);

/// The library's default integer type.
DType default_integer(const Operand& like);

/// Throws `TypeError`, with advice, unless the operand can be sorted.
void require_keys(const Operand& operand, const char* name);

/// A function of `lanesort._libraries`.
nb::object helper(const char* name);

[[noreturn]] inline void refuse_type(const std::string& message) { throw nb::type_error(message.c_str()); }

/// Of a `str`. Lone surrogates are escaped.
std::string to_utf8(nb::handle text);

nb::tuple to_tuple(const Shape& shape);

}  // namespace lanesort::python
