// A reduction's operator, built in or the user's, and its conversions.
#pragma once

#include <cstddef>
#include <optional>
#include <span>

#include "cpu/scan/sum_format.hpp"
#include "cpu/simd/compact_kernels.hpp"

namespace lanesort::cpu {

/// A *total* is a value of the type that the reduction accumulates in. All inputs are contiguous.
class Reducer {
 public:
  Reducer(const Callable* callable, Reduction builtin, Element in, Element out);

  [[nodiscard]] Element total_element() const { return total_; }

  /// Of one or more elements, which start at `position` of their slice and lie in one block.
  void total(const std::byte* in, std::size_t position, std::size_t size, std::byte* total) const;

  /// Writes `count` totals, one for each head of the block at `position`. Its first element must be a head, and
  /// `totals` has room for `size`.
  void run_totals(const std::byte* in, std::size_t position, std::size_t size, const BlockMask& heads,
                  std::size_t count, std::byte* totals) const;

  /// `right = left op right`.
  void combine(const std::byte* left, std::byte* right) const;

  /// Adds up, by the scan's tree, the aligned pieces from `first` to `last`, whose totals are at `total_of(piece)`. It
  /// overwrites those, and leaves the result in the last.
  template <class Place>
  void combine_pieces(std::size_t first, std::size_t last, const Place& total_of) const {
    if (first == last) return;
    const std::size_t middle = tree_middle(first, last);
    combine_pieces(first, middle - 1, total_of);
    combine_pieces(middle, last, total_of);
    combine(total_of(middle - 1), total_of(last));
  }

  /// Converts an aligned element of the output.
  void total_from(const std::byte* element, std::byte* total) const;
  /// Converts totals to elements of the output.
  void store(const std::byte* totals, std::size_t count, std::byte* out, std::ptrdiff_t stride) const;

 private:
  /// For a user's operator, on elements that need no conversion.
  void short_run_totals(const std::byte* in, std::size_t size, const BlockMask& heads, std::byte* totals) const;
  const void* terms(const std::byte* in, std::size_t size, void* buffer) const;

  const Callable* callable_;
  Reduction builtin_;
  Element in_;
  Element out_;
  Element total_;
  std::optional<SumFormat> format_;  // A user's operator needs one only to round floats to f16 or bf16.
  const ReduceKernels* kernels_ = nullptr;
  bool wraps_terms_ = false;  // Terms must be cut to the width of the output before they are compared.
};

}  // namespace lanesort::cpu
