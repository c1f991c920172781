#include "needle.hpp"

#include <bit>
#include <cmath>
#include <cstring>
#include <limits>

#include "numpy.hpp"

namespace lanesort::python {
namespace {

static_assert(std::endian::native == std::endian::little, "a narrow key is the first bytes of its word");

/// An integer or a float as `rounded + error`. Rounding is monotonic, so comparing the pairs compares exact values.
struct Number {
  double rounded = 0;
  std::int64_t error = 0;  // Only its sign is kept for an integer past 64 bits.

  auto operator<=>(const Number&) const = default;  // NOLINT(modernize-use-nullptr)
};

/// A whole number from -2^63 to 2^64, modulo 2^64.
std::uint64_t wrapped(double whole) {
  if (whole < 0) return static_cast<std::int64_t>(whole);
  return whole < 0x1p64 ? static_cast<std::uint64_t>(whole) : 0;
}

template <std::integral Integer>
Number number_from(Integer value) {
  const auto rounded = static_cast<double>(value);
  return {rounded, static_cast<std::int64_t>(static_cast<std::uint64_t>(value) - wrapped(rounded))};
}

/// Of a Python int of any size, or a float.
Number number_from(nb::handle number) {
  if (PyFloat_Check(number.ptr())) return {PyFloat_AsDouble(number.ptr())};
  int overflow = 0;  // Or the sign.
  const std::int64_t value = PyLong_AsLongLongAndOverflow(number.ptr(), &overflow);
  if (overflow == 0) return number_from(value);
  const nb::float_ largest(overflow * std::numeric_limits<double>::max());
  if (overflow > 0 ? number > largest : number < largest) return {nb::cast<double>(largest), overflow};
  const double rounded = PyLong_AsDouble(number.ptr());
  const nb::object error = number - nb::steal(PyLong_FromDouble(rounded));
  return {rounded, std::abs(rounded) <= 0x1p64 ? nb::cast<std::int64_t>(error)
                   : error > nb::int_(0)       ? 1
                   : error < nb::int_(0)       ? -1
                                               : 0};
}

struct Neighbour {
  std::uint64_t bits;
  std::partial_ordering number_is;  // Less than the neighbour, greater, or neither.
};

Neighbour float_neighbour(Number number, DType type) {
  if (type == DType::f64) return {std::bit_cast<std::uint64_t>(number.rounded), number.error <=> 0};
  const auto single = static_cast<float>(number.rounded);
  const auto bits = std::bit_cast<std::uint32_t>(single);
  if (type == DType::f32) return {bits, number <=> Number{single}};
  if (type == DType::bf16) return {bf16(single).bits, number <=> Number{static_cast<float>(bf16(single))}};
  const std::uint32_t payload = std::isnan(single) ? bits >> 13 & 0x3ff : 0;  // `Nans::by_sign` orders by it.
  return {f16(single).bits | payload, number <=> Number{static_cast<float>(f16(single))}};
}

/// Of bools too.
Neighbour integer_neighbour(Number number, DType type, const SortOptions& order) {
  if (std::isnan(number.rounded)) {  // It goes where the infinity on its side of the order would.
    const bool is_high =
        order.nans == Nans::by_sign ? !std::signbit(number.rounded) : order.nans == Nans::largest || !order.descending;
    number.rounded = (is_high ? 1 : -1) * std::numeric_limits<double>::infinity();
  }
  const bool is_signed = is_signed_integer(type);
  const std::uint32_t bits = type == DType::boolean ? 1 : 8 * facts_of(type).bytes - (is_signed ? 1 : 0);
  const std::uint64_t highest = ~std::uint64_t{0} >> (64 - bits);
  const auto lowest = static_cast<std::int64_t>(is_signed ? ~highest : 0);
  if (number > number_from(highest)) return {highest, std::partial_ordering::greater};
  if (number < number_from(lowest)) return {static_cast<std::uint64_t>(lowest), std::partial_ordering::less};
  const double whole = std::floor(number.rounded);
  return {wrapped(whole) + number.error, number.rounded <=> whole};
}

Needle needle_for(Number number, DType type, Side side, const SortOptions& order) {
  const auto [bits, number_is] =
      is_float(type) ? float_neighbour(number, type) : integer_neighbour(number, type, order);
  if (std::is_lt(number_is) || std::is_gt(number_is))
    side = std::is_gt(number_is) != order.descending ? Side::right : Side::left;
  return {bits, side};
}

}  // namespace

std::optional<Needle> scalar_needle(nb::handle number, DType type, Side side, const SortOptions& order) {
  PyObject* object = number.ptr();
  // Any other subclass may have a unit.
  const bool is_plain = PyFloat_CheckExact(object) || PyLong_CheckExact(object) || PyBool_Check(object) ||
                        (PyFloat_Check(object) && numpy::is_plain_float64(number));
  return is_plain ? std::optional(needle_for(number_from(number), type, side, order)) : std::nullopt;
}

nb::object array_needles(const Operand& numbers, DType type, Side side, const SortOptions& order) {
  const ArrayRef& from = numbers.view;
  const Operand neighbours = allocate_like({.maker = Operand::Maker::lanesort}, Type::of(type), from.shape);
  const Operand on_right = numpy::allocate(Type::of(DType::boolean), from.shape);
  auto* next_neighbour = static_cast<std::byte*>(neighbours.view.memory);
  auto* next_side = static_cast<bool*>(on_right.view.memory);
  const std::size_t bytes = facts_of(type).bytes;
  const auto append = [&](Number number) {
    const Needle needle = needle_for(number, type, side, order);
    std::memcpy(std::exchange(next_neighbour, next_neighbour + bytes), &needle.bits, bytes);
    *next_side++ = needle.side == Side::right;
  };
  if (from.element.type == DType::opaque) {
    for (const nb::handle number : numbers.object.attr("flat")) append(number_from(number));
  } else {
    for (const std::uint64_t word : std::span(static_cast<const std::uint64_t*>(from.memory), from.size())) {
      append(from.element.type == DType::f64   ? Number{std::bit_cast<double>(word)}
             : from.element.type == DType::u64 ? number_from(word)
                                               : number_from(static_cast<std::int64_t>(word)));
    }
  }
  return nb::make_tuple(neighbours.object, on_right.object);
}

}  // namespace lanesort::python
