#pragma once

#include <cstddef>
#include <cstdint>

#include "core/problem.hpp"

namespace lanesort::cpu {

/// A segment's begin or end. They have been checked, so none is negative.
inline std::size_t bound_at(const Operand& bounds, std::size_t i) {
  const std::ptrdiff_t at = static_cast<std::ptrdiff_t>(i) * bounds.stride;
  if (bounds.element.bytes == 4) return reinterpret_cast<const std::uint32_t*>(bounds.host())[at];
  return reinterpret_cast<const std::uint64_t*>(bounds.host())[at];
}

}  // namespace lanesort::cpu
