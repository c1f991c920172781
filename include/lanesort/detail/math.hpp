// Functions for users' kernels that are written in the kernel language itself, so that every device computes them by
// the same steps. They take no division, which some drivers do not round correctly.
#pragma once

#include <bit>
#include <cmath>
#include <cstdint>
#include <limits>
#include <numbers>
#include <type_traits>

#include <lanesort/detail/value.hpp>

namespace lanesort {
namespace detail {

template <class T>
struct FloatFormat {
  using Word = ir::BitsOf<T>;

  static constexpr bool is_double = sizeof(T) == 8;
  static constexpr int fraction_bits = std::numeric_limits<T>::digits - 1;
  static constexpr int bias = std::numeric_limits<T>::max_exponent - 1;
  static constexpr T infinity = std::numeric_limits<T>::infinity();
  // ln 2 in two parts. The first has so few bits that its product with any exponent is exact.
  static constexpr T ln2_high = is_double ? T(0x1.62e42feep-1) : T(0x1.62ep-1);
  static constexpr T ln2_low = is_double ? T(0x1.a39ef35793c76p-33) : T(std::numbers::ln2 - 0x1.62ep-1);

  static auto power_of_two(const auto& exponent) {
    return lanesort::bit_cast<T>(cast<Word>(exponent + bias) << fraction_bits);
  }
};

/// The sum of `coefficient(i) * x^(i - first)` for `i` from `first` to `last`, by Horner's rule.
template <class T, int first, int last>
auto polynomial(const auto& x, auto coefficient) {
  constexpr auto own = static_cast<T>(coefficient(first));
  if constexpr (first == last) {
    return own;
  } else {
    return own + x * detail::polynomial<T, first + 1, last>(x, coefficient);
  }
}

constexpr double inverse_factorial(int n) { return n == 0 ? 1 : inverse_factorial(n - 1) / n; }

template <class X>
concept UnsignedNumber = ir::Number<X> && std::is_unsigned_v<ir::Plain<X>> && !std::is_same_v<ir::Plain<X>, bool>;

}  // namespace detail

/// e to the power `x`, within 2 units in the last place. An integer is taken as a double.
template <ir::Number X>
auto exp(const X& x) {
  using T = decltype(std::exp(ir::Plain<X>{}));
  using Format = detail::FloatFormat<T>;
  // Past these bounds the result is zero or infinite anyway. A NaN takes the lower one.
  constexpr T bound = Format::is_double ? 750 : 105;
  constexpr int offset = 2 * Format::bias;  // Makes the conversion below round down.
  const auto given = cast<T>(x);
  const auto clamped = lanesort::select(given > -bound, (lanesort::min)(given, bound), -bound);

  // exp(x) = 2^k exp(r), where r = x - k ln 2 is at most half of ln 2.
  const auto k = cast<std::int32_t>(clamped * std::numbers::log2e_v<T> + T(offset + 0.5)) - offset;
  const auto r = (clamped - cast<T>(k) * Format::ln2_high) - cast<T>(k) * Format::ln2_low;
  constexpr int degree = Format::is_double ? 13 : 7;
  const auto tail = detail::polynomial<T, 2, degree>(r, [](int i) { return detail::inverse_factorial(i); });
  // 2^k goes in two factors, so that each is normal. An integer step between them keeps a driver from joining them.
  const auto half = k >> 1;
  const auto unscaled = T(1) + (r + r * r * tail);
  const auto scaled = lanesort::bit_cast<typename Format::Word>(unscaled) +
                      (cast<typename Format::Word>(half) << Format::fraction_bits);
  const auto result = lanesort::bit_cast<T>(scaled) * Format::power_of_two(k - half);
  return lanesort::select(given == given, result, given);  // NOLINT(misc-redundant-expression)
}

/// The natural logarithm, within 2 units in the last place. An integer is taken as a double.
template <ir::Number X>
auto log(const X& x) {
  using T = decltype(std::log(ir::Plain<X>{}));
  using Format = detail::FloatFormat<T>;
  using Word = typename Format::Word;
  const auto given = cast<T>(x);
  const auto bits = lanesort::bit_cast<Word>(given);
  constexpr auto least_normal = std::bit_cast<Word>((std::numeric_limits<T>::min)());

  // A subnormal is its bits, as a whole number, times the least float.
  const auto is_subnormal = bits < least_normal;
  const auto normal = lanesort::select(is_subnormal, lanesort::bit_cast<Word>(cast<T>(bits)), bits);
  const auto lift = lanesort::select(is_subnormal, Format::bias + Format::fraction_bits - 1, 0);

  // x = 2^k (1 + f), where 1 + f is between the square roots of a half and of two.
  constexpr auto low_end = std::bit_cast<Word>(std::numbers::sqrt2_v<T> / 2);
  const auto shifted = normal + (std::bit_cast<Word>(T(1)) - low_end);
  const auto k = cast<T>(cast<std::int32_t>(shifted >> Format::fraction_bits) - Format::bias - lift);
  const auto f = lanesort::bit_cast<T>((shifted & (least_normal - 1)) + low_end) - T(1);

  // log(1 + f) = 2 atanh(s), where s = f / (2 + f). Each of Newton's steps doubles the right bits of the reciprocal.
  const auto divisor = T(2) + f;
  auto reciprocal = T(0.9852) - T(0.239) * divisor;
  for (int step = 0; step < (Format::is_double ? 4 : 3); ++step)
    reciprocal = reciprocal + reciprocal * (T(1) - divisor * reciprocal);
  const auto s = f * reciprocal;
  constexpr int terms = Format::is_double ? 10 : 4;
  const auto tail = s * s * detail::polynomial<T, 1, terms>(s * s, [](int i) { return 2.0 / (2 * i + 1); });
  // 2 s = f - f s, so the leading term is exact, and the error of s hardly counts.
  const auto result = k * Format::ln2_high + (f + (k * Format::ln2_low - s * (f - tail)));

  const auto is_zero = (bits << 1) == Word{0};
  const auto is_ordinary = bits < std::bit_cast<Word>(Format::infinity);
  const auto other =
      lanesort::select(bits == std::bit_cast<Word>(Format::infinity), given, std::numeric_limits<T>::quiet_NaN());
  return lanesort::select(is_zero, -Format::infinity, lanesort::select(is_ordinary, result, other));
}

/// As `std::popcount`.
template <detail::UnsignedNumber X>
auto popcount(const X& x) {
  if constexpr (!ir::Traced<X>) {
    return std::popcount(x);
  } else if constexpr (sizeof(ir::Plain<X>) == 8) {
    return popcount<Val<std::uint32_t>>(x >> 32) + popcount<Val<std::uint32_t>>(x);
  } else {
    return cast<int>(
        Val<std::uint32_t>::from_id(ir::operation(ir::Op::popcount, ir::Type::u32, ir::convert<std::uint32_t>(x))));
  }
}

/// As `std::countl_zero`.
template <detail::UnsignedNumber X>
auto countl_zero(const X& x) {
  constexpr int width = 8 * sizeof(ir::Plain<X>);
  if constexpr (!ir::Traced<X>) {
    return std::countl_zero(x);
  } else if constexpr (width == 64) {
    const Val<int> high = countl_zero<Val<std::uint32_t>>(x >> 32);
    return lanesort::select(high < 32, high, 32 + countl_zero<Val<std::uint32_t>>(x));
  } else {
    const ir::Id zeros = ir::operation(ir::Op::leading_zeros, ir::Type::u32, ir::convert<std::uint32_t>(x));
    return cast<int>(Val<std::uint32_t>::from_id(zeros)) - (32 - width);
  }
}

}  // namespace lanesort
