// What the composed calls share: views, and the means to run users' kernels between the library's calls.
#pragma once

#include <array>
#include <cstdint>
#include <limits>

#include <lanesort/kernel.hpp>

#include "composed/composed.hpp"
#include "cpu/runtime/cancellation.hpp"

namespace lanesort::composed {

/// The same bytes as elements of another type that is as wide.
template <class T>
View<T> as(ArrayRef array) {
  array.element = detail::element_of<T>;
  return View<T>(std::move(array));
}

/// Calls `body(T{})` with the unsigned integer type of 1, 2, 4 or 8 bytes.
template <class Body>
void with_width(std::size_t bytes, const Body& body) {
  if (bytes == 1) return body(std::uint8_t{});
  if (bytes == 2) return body(std::uint16_t{});
  if (bytes == 4) return body(std::uint32_t{});
  body(std::uint64_t{});
}

/// The same for indices, which have 4 or 8 bytes.
template <class Body>
void with_index_width(const ArrayRef& indices, const Body& body) {
  if (indices.element.bytes == 4) return body(std::uint32_t{});
  body(std::uint64_t{});
}

/// `parallel_for` as a step.
template <class Kernel, class... Arguments>
void for_each(Steps& steps, std::string_view name, const Shape& items, const Kernel& kernel,
              const Arguments&... arguments) {
  if (steps.runs(name)) parallel_for(steps.queue(), Items(items), kernel, arguments...);
}

/// The elements of a row-major array on the host.
template <class T>
std::span<T> host_span(const ArrayRef& array) {
  return {reinterpret_cast<T*>(static_cast<std::byte*>(array.memory) + array.offset),
          static_cast<std::size_t>(array.size())};
}

/// Calls `body(begin, end)` on pieces of so many cheap items, on the CPU's threads.
template <class Body>
void in_parallel(std::size_t size, const Body& body) {
  constexpr std::size_t grain = std::size_t{1} << 16;
  const int threads = size < 2 * grain ? 1 : cpu::threads_for(size, grain, cpu::thread_count());
  if (!cpu::parallel_until_cancelled(size, threads, body)) throw cpu::Cancelled();
}

inline bool is_complex(const ArrayRef& array) { return array.element.type == DType::opaque; }

/// A complex array's real parts (0) or imaginary parts (1).
ArrayRef part_of(const ArrayRef& array, int part);

/// The narrowest type of indices that holds `largest`.
inline Element index_element(std::int64_t largest) {
  return element_for(largest <= std::numeric_limits<std::int32_t>::max() ? DType::i32 : DType::i64);
}

/// Throws `InvalidArgument` unless the indices can hold `largest`.
void require_room(const ArrayRef& indices, std::int64_t largest);

/// The elements in row-major order under another shape: a view if the strides allow, and otherwise a copy.
ArrayRef reshaped(Steps& steps, const ArrayRef& array, const Shape& shape);

/// A row-major array of `element`: the array itself if it is one.
ArrayRef dense(Steps& steps, const ArrayRef& array, Element element);

/// A view with the axes that have a bit in `axes` moved to the end.
ArrayRef with_axes_last(const ArrayRef& array, std::uint32_t axes);

/// How a kernel finds a key's code from its bits, which are a `T`. The fields are run-time values, so one kernel serves
/// every type of a width.
template <class T>
struct Coding {
  explicit Coding(DType type) {
    const auto top = static_cast<T>(T{1} << (8 * sizeof(T) - 1));
    if (is_float(type) || is_signed_integer(type)) bias = top;
    if (type == DType::boolean) greatest = 1;
    if (!is_float(type)) return;
    sign = top;
    infinity = static_cast<T>(top - (std::uint64_t{1} << facts_of(type).mantissa_bits));
    greatest = static_cast<T>(top + infinity + 1);
  }

  T sign = 0;  // Of a float.
  T bias = 0;
  T infinity = std::numeric_limits<T>::max();  // A greater magnitude is a NaN's.
  T greatest = std::numeric_limits<T>::max();  // The code of true, or of a NaN.
};

template <class Bits, class Format, class C = ir::Plain<Format>>
auto is_nan(const Bits& bits, const Format& coding) {
  return cast<ir::Plain<Bits>>(bits & ~get(coding, &C::sign)) > get(coding, &C::infinity);
}

/// An unsigned number in the keys' ascending order. Keys that tie have the same: both zeros, and all NaNs.
template <class Bits, class Format, class C = ir::Plain<Format>>
auto code_of(const Bits& bits, const Format& coding) {
  using T = ir::Plain<Bits>;
  const auto magnitude = cast<T>(bits & ~get(coding, &C::sign));
  const auto negative = cast<T>(T{0} - cast<T>(magnitude != bits));
  const auto code = cast<T>(get(coding, &C::bias) + ((magnitude ^ negative) - negative));
  return min(cast<T>(code | (T{0} - cast<T>(is_nan(bits, coding)))), get(coding, &C::greatest));
}

/// Whether two keys belong to one group: they tie, and are not NaNs.
template <class A, class B, class Format>
auto are_equal(const A& a, const B& b, const Format& coding) {
  return (code_of(a, coding) == code_of(b, coding)) & !is_nan(a, coding);
}

}  // namespace lanesort::composed
