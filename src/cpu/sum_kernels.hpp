// The inner loops of running sums, for each type that they accumulate in.
#pragma once

#include <array>
#include <cmath>
#include <cstddef>
#include <type_traits>

#include "core/dtype.hpp"

namespace lanesort::cpu {

/// Room for a sum of any type.
struct alignas(16) Sum {
  std::array<std::byte, 16> bytes;
};

/// Adds a term to a running sum. Which of two NaNs an addition keeps is up to the compiler, so here the sum's stays.
template <class T>
T accumulate(T sum, T term) {
  if constexpr (std::is_floating_point_v<T>) {
    if (std::isnan(sum)) return sum;
  }
  return sum + term;
}

/// All arrays are contiguous, and an `out` may be its `in`.
struct SumKernels {
  /// Sets `count` sums to what changes nothing when it is added: for floats, -0.0.
  void (*clear)(void* sums, std::size_t count);

  /// Writes `carry` plus each running sum of `in`, and then adds the last of those sums to `carry`.
  void (*scan)(const void* in, void* out, std::size_t size, Sum& carry, bool exclusive);

  /// What `scan` would add to its carry, bit for bit.
  Sum (*total)(const void* in, std::size_t size);

  /// One step of `count` scans: adds `in[i]` to `sums[i]`, and writes the new sum or, if `exclusive`, the old one.
  void (*step)(const void* in, void* out, std::size_t count, void* sums, bool exclusive);
};

/// For `u32`, `u64`, `u128`, `f32` or `f64`, in the best instruction set of this processor.
const SumKernels& sum_kernels(DType type);

}  // namespace lanesort::cpu
