// IEEE arithmetic on doubles that a kernel holds as 64-bit words, so that it also runs on devices that have none.
//
// A narrower type's `+` and `*` are those of doubles followed by `round`, which gives the same bits.
#pragma once

#include <cstdint>

#include <lanesort/detail/object.hpp>

#include "core/dtype.hpp"

namespace lanesort::composed {

/// `Word` is `std::uint64_t` on the CPU, and `Val<std::uint64_t>` in a trace.
template <class Word>
struct NativeDoubles {
  static auto number(const Word& bits) { return bit_cast<double>(bits); }
  static Word word(const auto& value) { return bit_cast<std::uint64_t>(cast<double>(value)); }

  static Word add(const Word& a, const Word& b) { return word(number(a) + number(b)); }
  static Word multiply(const Word& a, const Word& b) { return word(number(a) * number(b)); }
  static Word from_unsigned(const Word& integer) { return word(integer); }
  /// Of a number from 0 up to, and without, 2^64.
  static Word truncate(const Word& a) { return cast<std::uint64_t>(number(a)); }

  /// From the bits of a float type.
  static Word decode(const Word& bits, DType type) {
    if (type == DType::f64) return bits;
    if (type == DType::f32) return word(bit_cast<float>(cast<std::uint32_t>(bits)));
    const auto half = cast<std::uint16_t>(bits);
    return word(type == DType::f16 ? cast<float>(bit_cast<f16>(half)) : cast<float>(bit_cast<bf16>(half)));
  }

  /// Rounds to the nearest of a float type.
  static Word encode(const Word& a, DType type) {
    if (type == DType::f64) return a;
    const auto single = cast<float>(number(a));
    if (type == DType::f32) return bit_cast<std::uint32_t>(single);
    // Where the first rounding is inexact, it is redone to the odd neighbour, so that the second is right.
    const auto bits = bit_cast<std::uint32_t>(single);
    const auto is_inexact = cast<std::uint32_t>(abs(single) < abs(number(a)) || abs(number(a)) < abs(single));
    const auto odd = bit_cast<float>((bits - cast<std::uint32_t>(abs(number(a)) < abs(single))) | is_inexact);
    return type == DType::f16 ? bit_cast<std::uint16_t>(cast<f16>(odd)) : bit_cast<std::uint16_t>(cast<bf16>(odd));
  }
};

/// The same with integer instructions. NaNs lose their sign and payload.
struct EmulatedDoubles {
  using Word = Val<std::uint64_t>;

  static Word add(const Word& a, const Word& b);
  static Word multiply(const Word& a, const Word& b);
  static Word from_unsigned(const Word& integer);
  static Word truncate(const Word& a);
  static Word decode(const Word& bits, DType type);
  static Word encode(const Word& a, DType type);
};

/// The positive quiet NaN of a float type.
constexpr std::uint64_t quiet_nan(DType type) {
  const DTypeFacts& facts = facts_of(type);
  return (std::uint64_t{1} << (8 * facts.bytes - 1)) - (std::uint64_t{1} << (facts.mantissa_bits - 1));
}

}  // namespace lanesort::composed
