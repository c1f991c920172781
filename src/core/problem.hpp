// The plain data that the CPU's and the GPU's algorithms start from. Each call's own problem is in src/ops.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

#include <lanesort/detail/call.hpp>

#include "core/dtype.hpp"

namespace lanesort {

using detail::Callable;
using detail::Operation;

/// Enough for a copy, where every dimension but one is outer.
inline constexpr int max_outer_rank = detail::max_rank - 1;

/// Stands for the call's scratch memory, which is not yet known while a call is planned.
inline char scratch_marker;
inline void* const in_scratch = &scratch_marker;
inline constexpr std::uint64_t scratch_alignment = 256;

/// The independent 1-D jobs of a call. They are numbered row-major over `shape`, in which sizes of 1 are dropped,
/// neighbours are merged where every array allows it, and the first array's strides shrink from first to last.
struct Slices {
  std::int64_t length = 0;
  int rank = 0;  // 0 for a whole array.
  std::array<std::int64_t, max_outer_rank> shape{};

  [[nodiscard]] std::int64_t count() const {
    std::int64_t product = 1;
    for (int d = 0; d < rank; ++d) product *= shape[d];
    return product;
  }
};

inline Slices with_length(Slices slices, std::int64_t length) {
  slices.length = length;
  return slices;
}

/// One array of a problem, aligned for its element. Strides are in elements and of any sign; an input's may be zero.
struct Operand {
  void* memory = nullptr;
  std::int64_t offset = 0;  // Bytes to the first element of the first slice.
  Element element;
  std::int64_t stride = 1;  // Within a slice.
  std::array<std::int64_t, max_outer_rank> slice_strides{};

  explicit operator bool() const { return element.bytes != 0; }
  bool operator==(const Operand&) const = default;

  /// Elements from the first slice to slice number `slice`.
  [[nodiscard]] std::int64_t slice_start(const Slices& slices, std::int64_t slice) const {
    std::int64_t start = 0;
    for (int d = slices.rank - 1; d > 0; --d) {
      start += slice % slices.shape[d] * slice_strides[d];
      slice /= slices.shape[d];
    }
    return start + slice * slice_strides[0];
  }

  /// The first element, on the CPU.
  [[nodiscard]] std::byte* host() const { return static_cast<std::byte*>(memory) + offset; }
};

/// How keys compare. With a key function it holds for each part; with a comparator `descending` swaps its arguments.
struct KeyOrder {
  bool descending = false;
  bool stable = true;
  Nans nans = Nans::last;
  bool signed_zeros = false;
  std::uint8_t begin_bit = 0;  // `end_bit` 0 means the whole key. Otherwise the key, or a key function's one part, is
  std::uint8_t end_bit = 0;    // unsigned, and the range is not all of it. It may be empty, and then all keys tie.

  bool operator==(const KeyOrder&) const = default;
};

struct KeyColumn {
  Operand keys;
  bool descending = false;
};

/// Segment `i` of the one slice is `[begins[i], ends[i])`. Both are 32- or 64-bit integers of one type.
struct SegmentBounds {
  Operand begins;
  Operand ends;
  std::int64_t count = 0;  // May be zero.
  bool adjacent = false;   // They came from offsets, so each begins where the one before ends.

  explicit operator bool() const { return static_cast<bool>(begins); }
};

/// What the problem of every call has. There is at least one slice, and it is not empty unless the call says so.
struct Problem {
  Slices slices;
  KeyOrder order;
  const Callable* callable = nullptr;
  Algorithm algorithm;

  // Only with one slice, and not both: a count of segments has been folded into their bounds. On the CPU, `count` has
  // been folded into the length and is absent, and segments have been checked: in range, not backwards and not
  // overlapping, though in any order.
  SegmentBounds segments;
  Operand count;  // An integer of up to 64 bits.
};

/// Copies the bounds of the first `count` segments, and makes the others empty.
struct CountedSegments {
  SegmentBounds from;
  SegmentBounds to;  // Contiguous, in scratch.
  Operand count;

  explicit operator bool() const { return static_cast<bool>(count); }
};

/// A copy of `slices` from one array to another of the same element size, with which it shares no element.
struct CopyProblem {
  Slices slices;
  Operand from;
  Operand to;
};

}  // namespace lanesort
