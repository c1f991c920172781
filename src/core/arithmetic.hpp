#pragma once

#include <bit>
#include <concepts>
#include <cstdint>
#include <type_traits>

namespace lanesort {

template <std::integral T>
constexpr T ceil_div(T value, std::type_identity_t<T> divisor) {
  return (value + divisor - 1) / divisor;
}

template <std::integral T>
constexpr T round_up(T value, std::type_identity_t<T> multiple) {
  return ceil_div(value, multiple) * multiple;
}

/// The least n with 2^n >= value.
constexpr std::uint32_t ceil_log2(std::uint64_t value) { return value <= 1 ? 0 : std::bit_width(value - 1); }

}  // namespace lanesort
