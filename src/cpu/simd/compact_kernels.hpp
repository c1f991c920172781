// The inner loops of compactions and reductions. They work on one block of contiguous elements at a time.
#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>

#include "core/problem.hpp"

namespace lanesort::cpu {

using detail::Reduction;

/// The most elements that a kernel takes. Blocks start at multiples of this, so each is a subtree of the scan's tree.
inline constexpr std::size_t compact_block = 1024;

/// A bit for each element of a block, the first in the lowest. Those past the block's end are clear.
using BlockMask = std::array<std::uint64_t, compact_block / 64>;

struct CompactKernels {
  /// Sets the bits of the numbers that are not zero.
  void (*mark_nonzero)(const std::byte* numbers, std::size_t size, DType type, BlockMask& mask);

  /// Sets the bits of the keys that are NaNs or do not tie with their predecessors. It reads the key before `keys`,
  /// unless they are the `first`.
  void (*mark_heads)(const std::byte* keys, std::size_t size, bool first, DType type, const KeyOrder& order,
                     BlockMask& mask);

  std::size_t (*count)(const BlockMask& mask);

  /// Copies the `count` elements whose bits are set, and writes nothing past them.
  void (*compress)(const std::byte* in, std::size_t size, std::size_t bytes, const BlockMask& mask, std::size_t count,
                   std::byte* out);
};

/// One built-in operator on one type. Floats follow the scan's tree, and every NaN that is written is the canonical
/// one.
struct ReduceKernels {
  /// Of one or more terms, which start at `position` and lie in one block.
  void (*total)(const void* terms, std::size_t position, std::size_t size, void* total);

  /// Gives `totals[i]` the total from term `i` up to the next head or the block's end, for `i` = 0 and for each head.
  /// `totals` has room for a whole block.
  void (*run_totals)(const void* terms, std::size_t size, const BlockMask& heads, void* totals);

  /// `right = left op right`.
  void (*combine)(const void* left, void* right);
};

/// For the best instruction set of this processor.
const CompactKernels& compact_kernels();
/// `type` has at least 4 bytes.
const ReduceKernels& reduce_kernels(Reduction op, DType type);

/// Where the right half starts in the smallest subtree of the scan's tree that holds two different positions.
constexpr std::size_t tree_middle(std::size_t first, std::size_t last) {
  return last & ~(std::bit_floor(first ^ last) - 1);
}

}  // namespace lanesort::cpu
