#pragma once

#include <cstddef>
#include <cstdint>

#include "core/dtype.hpp"

namespace lanesort::cpu {

/// The loops of a selection over codes, compiled for one instruction set.
template <class Code>
struct SelectKernels {
  /// Inverts bit `i` of `marks` for each code `i` that is below `bound`, or that equals it while `i` is below `ties`.
  /// Returns how many those are.
  std::size_t (*toggle_before)(const Code* codes, std::size_t size, Code bound, std::size_t ties, std::uint64_t* marks);

  /// The position of the code that equals `wanted` and has `skipped` such codes before it, or else `size`.
  std::size_t (*find_equal)(const Code* codes, std::size_t size, Code wanted, std::size_t skipped);

  /// The least code in each column of a matrix. `columns` is a multiple of `minima_granule`, and `rows` is at least 1.
  void (*column_minima)(const Code* codes, std::size_t rows, std::size_t columns, Code* minima);
};

inline constexpr std::size_t minima_granule = 32;

/// Writes the positions of the set bits in the words of `marks` from `begin` up to `end`, and returns where they end.
/// It may write anything from there up to `limit`.
std::uint64_t* list_marks(const std::uint64_t* marks, std::size_t begin, std::size_t end, std::uint64_t* positions,
                          const std::uint64_t* limit);

/// The loops for the best instruction set of this processor. `Code` is as in `CodeKernels`.
template <class Code>
const SelectKernels<Code>& select_kernels();
template <>
const SelectKernels<std::uint32_t>& select_kernels();
template <>
const SelectKernels<std::uint64_t>& select_kernels();
template <>
const SelectKernels<u128>& select_kernels();

}  // namespace lanesort::cpu
