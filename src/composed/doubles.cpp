#include "composed/doubles.hpp"

#include <lanesort/kernel.hpp>

namespace lanesort::composed {
namespace {

using Word = EmulatedDoubles::Word;
using Exponent = Val<std::int32_t>;

constexpr std::uint64_t one_bit = 1;

struct FloatLayout {
  explicit FloatLayout(DType type)
      : fraction_bits(static_cast<int>(facts_of(type).mantissa_bits)),
        sign_bit(8 * static_cast<int>(facts_of(type).bytes) - 1),
        top_field((1 << (sign_bit - fraction_bits)) - 1) {}

  [[nodiscard]] std::uint64_t infinity() const { return static_cast<std::uint64_t>(top_field) << fraction_bits; }

  int fraction_bits;
  int sign_bit;
  int top_field;  // The exponent field of infinities and NaNs. Half of it is the bias.
};

/// Unless it is infinite or a NaN, its magnitude is `significand * 2^exponent`.
struct Unpacked {
  Word sign;  // 0 or 1.
  Word significand;
  Exponent exponent;
  Val<bool> is_infinite = false;
  Val<bool> is_nan = false;
};

Unpacked unpack(const Word& bits, DType type = DType::f64) {
  const FloatLayout layout(type);
  const Word magnitude = bits & ((one_bit << layout.sign_bit) - 1);
  const Exponent field = max(cast<std::int32_t>(magnitude >> layout.fraction_bits), 1);
  return {bits >> layout.sign_bit, magnitude - (cast<std::uint64_t>(field - 1) << layout.fraction_bits),
          field - layout.top_field / 2 - layout.fraction_bits, magnitude == layout.infinity(),
          magnitude > layout.infinity()};
}

/// Shifts the significand's highest one to the top of the word.
Unpacked normalize(Unpacked number) {
  const Exponent shift = countl_zero(number.significand | 1U);
  number.significand = number.significand << shift;
  number.exponent = number.exponent - shift;
  return number;
}

/// The lowest bit of the result is set if any one was shifted out.
Word shift_sticky(const Word& word, const Exponent& wanted) {
  const Exponent shift = min(wanted, 63);
  return word >> shift | cast<std::uint64_t>((word & ((one_bit << shift) - 1)) != 0U);
}

/// Rounds to the nearest, ties to even.
Word pack(const Unpacked& exact, DType type = DType::f64) {
  const FloatLayout layout(type);
  const Unpacked number = normalize(exact);
  const Exponent field = number.exponent + 63 + layout.top_field / 2;
  // Two more bits are kept than fit: the half, and whether anything follows it.
  const Word extended = shift_sticky(number.significand, 61 - layout.fraction_bits + max(1 - field, 0));
  const Word rounded = (extended + 1U + (extended >> 2 & 1U)) >> 2;
  const Word base = cast<std::uint64_t>(min(max(field, 1), layout.top_field) - 1) << layout.fraction_bits;
  const Word finite = select(number.significand == 0U, std::uint64_t{0}, min(base + rounded, layout.infinity()));
  const Word magnitude = select(number.is_infinite, layout.infinity(), finite);
  return select(number.is_nan, quiet_nan(type), number.sign << layout.sign_bit | magnitude);
}

}  // namespace

Word EmulatedDoubles::add(const Word& a, const Word& b) {
  constexpr int guard_bits = 9;
  const Val<bool> swapped = a << 1 < b << 1;
  const Unpacked large = unpack(select(swapped, b, a));
  const Unpacked small = unpack(select(swapped, a, b));
  const Val<bool> subtracts = large.sign != small.sign;
  const Word first = large.significand << guard_bits;
  const Word second = shift_sticky(small.significand << guard_bits, large.exponent - small.exponent);
  const Word sum = select(subtracts, first - second, first + second);
  return pack({select(sum == 0U, large.sign & small.sign, large.sign), sum, large.exponent - guard_bits,
               large.is_infinite, large.is_nan || (small.is_infinite && subtracts)});
}

Word EmulatedDoubles::multiply(const Word& a, const Word& b) {
  constexpr std::uint64_t low = 0xffffffff;
  const Unpacked x = normalize(unpack(a));
  const Unpacked y = normalize(unpack(b));
  const Word lowest = (x.significand & low) * (y.significand & low);
  const Word first = (x.significand >> 32) * (y.significand & low) + (lowest >> 32);
  const Word second = (x.significand & low) * (y.significand >> 32) + (first & low);
  const Word high = (x.significand >> 32) * (y.significand >> 32) + (first >> 32) + (second >> 32);
  const Val<bool> is_infinite = x.is_infinite || y.is_infinite;
  return pack({x.sign ^ y.sign, high | cast<std::uint64_t>(((second | lowest) & low) != 0U),
               x.exponent + y.exponent + 64, is_infinite, x.is_nan || y.is_nan || (is_infinite && high == 0U)});
}

Word EmulatedDoubles::from_unsigned(const Word& integer) { return pack({0, integer, 0}); }

Word EmulatedDoubles::truncate(const Word& a) {
  const Unpacked number = unpack(a);
  return number.significand << min(max(number.exponent, 0), 63) >> min(max(-number.exponent, 0), 63);
}

Word EmulatedDoubles::decode(const Word& bits, DType type) {
  return type == DType::f64 ? bits : pack(unpack(bits, type));
}

Word EmulatedDoubles::encode(const Word& a, DType type) { return type == DType::f64 ? a : pack(unpack(a), type); }

}  // namespace lanesort::composed
