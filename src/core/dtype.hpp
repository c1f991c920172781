// Facts about each key type.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include <lanesort/types.hpp>

namespace lanesort {

using detail::DType;
using detail::Element;

enum class NumberKind : std::uint8_t { boolean, signed_integer, unsigned_integer, floating, opaque };

struct DTypeFacts {
  std::string_view name;  // As NumPy spells it.
  NumberKind kind;
  std::uint32_t bytes;
  std::uint32_t mantissa_bits = 0;  // Stored ones.
};

/// In the order of `DType`.
inline constexpr std::array<DTypeFacts, 16> dtype_table{{
    {"bool", NumberKind::boolean, 1},
    {"int8", NumberKind::signed_integer, 1},
    {"uint8", NumberKind::unsigned_integer, 1},
    {"int16", NumberKind::signed_integer, 2},
    {"uint16", NumberKind::unsigned_integer, 2},
    {"int32", NumberKind::signed_integer, 4},
    {"uint32", NumberKind::unsigned_integer, 4},
    {"int64", NumberKind::signed_integer, 8},
    {"uint64", NumberKind::unsigned_integer, 8},
    {"int128", NumberKind::signed_integer, 16},
    {"uint128", NumberKind::unsigned_integer, 16},
    {"float16", NumberKind::floating, 2, 10},
    {"bfloat16", NumberKind::floating, 2, 7},
    {"float32", NumberKind::floating, 4, 23},
    {"float64", NumberKind::floating, 8, 52},
    {"struct", NumberKind::opaque, 0},
}};

constexpr const DTypeFacts& facts_of(DType type) { return dtype_table[static_cast<std::size_t>(type)]; }
constexpr bool is_float(DType type) { return facts_of(type).kind == NumberKind::floating; }
constexpr bool is_signed_integer(DType type) { return facts_of(type).kind == NumberKind::signed_integer; }
constexpr bool is_unsigned_integer(DType type) { return facts_of(type).kind == NumberKind::unsigned_integer; }
constexpr bool is_integer(DType type) { return is_signed_integer(type) || is_unsigned_integer(type); }

/// Of any type but `opaque`.
constexpr Element element_for(DType type) { return {type, facts_of(type).bytes, facts_of(type).bytes}; }

/// What a scan into `out` accumulates in.
constexpr Element accumulator_for(Element out) {
  return out.type == DType::f16 || out.type == DType::bf16 ? element_for(DType::f32) : out;
}

}  // namespace lanesort
