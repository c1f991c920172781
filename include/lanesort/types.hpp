// The key types that C++ lacks, and the run-time description of an element.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <tuple>
#include <type_traits>
#include <utility>

namespace lanesort {

/// An IEEE half-precision float, held as its bits.
struct f16 {
  std::uint16_t bits;

  f16() = default;
  /// Rounds to the nearest, ties to even.
  constexpr explicit f16(float value) : bits(round(std::bit_cast<std::uint32_t>(value))) {}

  constexpr explicit operator float() const {
    const std::uint32_t sign = (bits & 0x8000U) << 16;
    const std::uint32_t magnitude = bits & 0x7fffU;
    if (magnitude >= 0x7c00) return std::bit_cast<float>(sign | 0x7f800000U | magnitude << 13);
    if (magnitude >= 0x0400) return std::bit_cast<float>(sign | ((magnitude << 13) + 0x38000000U));
    return std::bit_cast<float>(sign | std::bit_cast<std::uint32_t>(static_cast<float>(magnitude) * 0x1p-24F));
  }

 private:
  static constexpr std::uint16_t round(std::uint32_t single) {
    const std::uint32_t sign = single >> 16 & 0x8000;
    const std::uint32_t magnitude = single & 0x7fffffff;
    std::uint32_t half = 0x7c00;
    if (magnitude > 0x7f800000) {
      half = 0x7e00;
    } else if (magnitude < 0x38800000) {  // Subnormal: adding 0.5 rounds to a multiple of 2^-24.
      half = std::bit_cast<std::uint32_t>(std::bit_cast<float>(magnitude) + 0.5F) - 0x3f000000;
    } else if (magnitude < 0x47800000) {
      half = (magnitude - 0x38000000 + 0xfff + (magnitude >> 13 & 1)) >> 13;
    }
    return static_cast<std::uint16_t>(sign | half);
  }
};

/// A bfloat16, the upper half of a float, held as its bits.
struct bf16 {
  std::uint16_t bits;

  bf16() = default;
  /// Rounds to the nearest, ties to even.
  constexpr explicit bf16(float value) : bits(round(std::bit_cast<std::uint32_t>(value))) {}

  constexpr explicit operator float() const { return std::bit_cast<float>(std::uint32_t{bits} << 16); }

 private:
  static constexpr std::uint16_t round(std::uint32_t single) {
    const bool nan = (single & 0x7fffffff) > 0x7f800000;
    return static_cast<std::uint16_t>((nan ? single | 0x400000 : single + 0x7fff + (single >> 16 & 1)) >> 16);
  }
};

#ifdef __SIZEOF_INT128__
__extension__ using i128 = __int128;
__extension__ using u128 = unsigned __int128;
#else
struct i128 {
  std::uint64_t low;
  std::int64_t high;
};
struct u128 {
  std::uint64_t low;
  std::uint64_t high;
};
#endif

namespace detail {

/// `opaque` is any other trivially copyable type.
enum class DType : std::uint8_t {
  boolean,
  i8,
  u8,
  i16,
  u16,
  i32,
  u32,
  i64,
  u64,
  i128,
  u128,
  f16,
  bf16,
  f32,
  f64,
  opaque
};

template <class T>
constexpr DType dtype_of() {
  using U = std::remove_cv_t<T>;
  if constexpr (std::is_enum_v<U>) {
    return dtype_of<std::underlying_type_t<U>>();
  } else if constexpr (std::is_same_v<U, bool>) {
    return DType::boolean;
  } else if constexpr (std::is_same_v<U, i128> || std::is_same_v<U, u128>) {
    return std::is_same_v<U, i128> ? DType::i128 : DType::u128;
  } else if constexpr (std::is_integral_v<U>) {
    return static_cast<DType>(1 + 2 * std::countr_zero(sizeof(U)) + (std::is_signed_v<U> ? 0 : 1));
  } else if constexpr (std::is_same_v<U, f16> || std::is_same_v<U, bf16>) {
    return std::is_same_v<U, f16> ? DType::f16 : DType::bf16;
  } else if constexpr (std::is_same_v<U, float> || std::is_same_v<U, double>) {
    return std::is_same_v<U, float> ? DType::f32 : DType::f64;
  } else {
    return DType::opaque;
  }
}

/// A `std::pair`, a `std::tuple` or a `std::array`.
template <class T>
concept TupleLike = requires(const T& tuple) {
  std::tuple_size<T>::value;
  std::get<0>(tuple);
};

/// Pairs and tuples of numbers are not trivially copyable only because they define their own assignment.
template <class T>
inline constexpr bool moves_as_bytes = std::is_trivially_copyable_v<T>;
template <class T>
inline constexpr bool moves_as_bytes<const T> = moves_as_bytes<T>;
template <class A, class B>
inline constexpr bool moves_as_bytes<std::pair<A, B>> = (moves_as_bytes<A> && moves_as_bytes<B>);
template <class... Parts>
inline constexpr bool moves_as_bytes<std::tuple<Parts...>> = (moves_as_bytes<Parts> && ...);

/// A duration or a time point of <chrono>, which is slow to include. It is one number.
template <class T>
concept Time = requires {
  typename T::period;
  requires dtype_of<typename T::rep>()
  != DType::opaque && sizeof(T) == sizeof(typename T::rep);
}
&&std::is_trivially_copyable_v<T> && (
                                         requires(T t) { t.count(); } || requires(T t) { t.time_since_epoch(); });

/// How many numbers a `T` is, if it is a key, a time or a tuple of such. Otherwise it is huge.
template <class T>
constexpr std::size_t count_key_parts() {
  if constexpr (TupleLike<T>) {
    return []<std::size_t... i>(std::index_sequence<i...>) {
      return (count_key_parts<std::remove_cvref_t<std::tuple_element_t<i, T>>>() + ...);
    }
    (std::make_index_sequence<std::min<std::size_t>(std::tuple_size_v<T>, 33)>());
  } else {
    return dtype_of<T>() != DType::opaque || Time<T> ? 1 : 1000;
  }
}

struct Element {
  DType type = DType::opaque;
  std::uint32_t bytes = 0;  // Zero marks an array that is absent.
  std::uint32_t alignment = 1;
  std::uint32_t identity = 0;  // Of a user's type. Only a plan, whose callable is bound to that type, looks at it.

  bool operator==(const Element& other) const {
    return type == other.type && bytes == other.bytes && alignment == other.alignment;
  }
};

/// The FNV-1a hash of a name that holds `T`'s. Unlike an address, it is the same in every shared library.
template <class T>
constexpr std::uint32_t identity_of() {
#ifdef _MSC_VER
  const char* name = __FUNCSIG__;
#else
  const char* name = __PRETTY_FUNCTION__;
#endif
  std::uint32_t hash = 2166136261;
  for (; *name != '\0'; ++name) hash = (hash ^ static_cast<unsigned char>(*name)) * 16777619;
  return hash;
}

template <class T>
inline constexpr Element element_of{dtype_of<T>(), sizeof(T), alignof(T),
                                    dtype_of<T>() == DType::opaque ? identity_of<std::remove_cv_t<T>>() : 0};

}  // namespace detail
}  // namespace lanesort
