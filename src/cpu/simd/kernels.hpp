#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

#include "cpu/simd/codec.hpp"
#include "cpu/simd/network_steps.hpp"

namespace lanesort::cpu {

/// Whether an array is sorted already. `reversed` means that reversing it gives the stable sort.
enum class Presortedness : std::uint8_t { sorted, reversed, unsorted };

struct Presorted {
  Presortedness whole;
  std::size_t head = 0;  ///< If the whole is `unsorted`, at least so many keys at its front are in order.
};

/// Flags for the zeros and NaNs in an array. Those of different bits can tie, and an unstable sort would reorder them.
struct Ties {
  static constexpr unsigned plain = 1;  ///< +0 or `Codec::plain_nan`. Harmless unless another flag is set.
  static constexpr unsigned other_nan = 2;
  static constexpr unsigned other_zero = 4;
};

/// Memory that the caller needs next, for a sort to prefetch while it computes.
using Lookahead = std::array<std::span<const std::byte>, 3>;

/// Twiddled keys that are still to be sorted, all known to lie in `[low, high]`.
template <class T>
struct Subarray {
  T* data = nullptr;
  std::size_t size = 0;
  T low = Codec<T>::lowest;
  T high = Codec<T>::highest;
  const Lookahead* lookahead = nullptr;
  int bad_splits_left = 4;  ///< After so many unbalanced splits, pivots bisect the range of values.
};

struct Split {
  std::size_t lesser = 0;
  unsigned ties = 0;
};

/// The strides of equally long slices, in elements.
struct Pitch {
  std::ptrdiff_t element = 1;
  std::ptrdiff_t slice = 0;
};

/// The columns of a matrix whose rows are contiguous.
template <class T>
struct Columns {
  const T* in;
  std::ptrdiff_t in_stride;
  T* out;
  std::ptrdiff_t out_stride;
  std::size_t count;
  std::size_t size;    ///< The length of each column.
  std::size_t strips;  ///< How many vectors of each row to take at a time.
  T* scratch;          ///< Room for `2 * strips * strip_rows(size)` vectors.
};

/// Enough rows for a column and its padding. It is odd, to avoid cache conflicts between strips.
constexpr std::size_t strip_rows(std::size_t size) { return BitonicShape(size).height() + 1; }

/// The vector kernels for lanes of type `T`, compiled for one instruction set. An `out` may be the same as its `in`.
template <class T>
struct LaneKernels {
  const char* instruction_set;
  std::size_t lanes;

  /// The most keys that one sorting network takes in registers.
  std::size_t network_size;

  /// The longest slices that `sort_side_by_side` takes. Zero in a fallback, where it and `sort_columns` are null.
  std::size_t side_by_side_size;

  /// For more than `lanes` keys. Returns as soon as they prove to be unsorted.
  Presorted (*presortedness)(const T* keys, std::size_t size, const Codec<T>& codec);

  /// Writes `Codec::twiddle_in` of each key, and returns the `Ties` that it met.
  unsigned (*twiddle_in)(const T* in, T* out, std::size_t size, const Codec<T>& codec);

  /// Moves twiddled keys to the back in their present order: all zeros if the `ties` have `other_zero`, and all NaNs if
  /// they have `other_nan`. Returns the number of other keys.
  std::size_t (*move_ties_back)(T* data, std::size_t size, unsigned ties, const Codec<T>& codec);

  /// Moves the twiddled keys up to `pivot` to the front. With a codec, it also does the work of `twiddle_in`; if it
  /// then meets ties, it leaves them in their order and does not finish the partition.
  Split (*partition)(T* data, std::size_t size, T pivot, const Codec<T>* codec);

  /// Sorts twiddled keys and twiddles them out, in O(n (log n + bits)) time on any input.
  void (*sort)(const Subarray<T>& subarray, const Codec<T>& codec);

  /// Sorts rows of up to `network_size` keys one by one. Returns how many it did: it stops before a row with `Ties`
  /// other than `plain`.
  std::size_t (*sort_short)(const T* in, std::ptrdiff_t in_step, T* out, std::ptrdiff_t out_step, std::size_t rows,
                            std::size_t size, const Codec<T>& codec);

  /// `out[c * out_stride + r] = in[r * in_stride + c]`, between different arrays.
  void (*transpose)(const T* in, std::ptrdiff_t in_stride, T* out, std::ptrdiff_t out_stride, std::size_t rows,
                    std::size_t columns);

  /// The first `i` from `from` at which words `i` and `i + 1` differ only in their `low_bits`, or else `size`.
  std::size_t (*find_tie)(const T* words, std::size_t from, std::size_t size, int low_bits);

  /// Merges two sorted arrays of keys into `out`, which overlaps neither. It does not suit zeros and NaNs that tie.
  void (*merge)(std::span<const T> first, std::span<const T> second, T* out, const Codec<T>& codec);

  void (*fill)(T* keys, std::size_t size, T key);

  /// Sorts slices of keys `lanes` at a time, one in each lane. Each pitch must be 1 in one of its directions. Returns
  /// how many it did: it stops before a group that is incomplete or has `Ties` other than `plain`. Slices of more than
  /// 32 keys are done only if they are contiguous.
  std::size_t (*sort_side_by_side)(const T* in, Pitch in_pitch, T* out, Pitch out_pitch, std::size_t slices,
                                   std::size_t size, const Codec<T>& codec);

  /// Sorts columns of more than 32 keys side by side. Returns how many it did: it stops before a panel with `Ties`
  /// other than `plain`.
  std::size_t (*sort_columns)(const Columns<T>& columns, const Codec<T>& codec);
};

/// The kernels for the best instruction set of this processor. `T` is `int32_t` or `int64_t`.
template <class T>
const LaneKernels<T>& lane_kernels();
template <>
const LaneKernels<std::int32_t>& lane_kernels();
template <>
const LaneKernels<std::int64_t>& lane_kernels();

/// The kernels for keys in lanes of 8 or 16 bits. Each takes the codec of the keys' widened form.
struct NarrowKernels {
  /// As `LaneKernels::presortedness` says of the whole, for more than 64 keys of 1 or 2 bytes.
  Presortedness (*presortedness)(const std::byte* keys, std::size_t bytes, std::size_t size,
                                 const Codec<std::int32_t>& codec);

  /// Sorts keys that have only a few values, none of them a NaN or -0.0. Otherwise it returns false, with `out`
  /// untouched.
  bool (*try_count)(const std::int16_t* in, std::int16_t* out, std::size_t size, const Codec<std::int32_t>& codec);

  /// A bitonic sort in scratch of `2 * size` keys. Returns false, with `out` untouched, if the keys have `Ties` other
  /// than `plain` or if a network does not suit their number. Null in a fallback.
  bool (*try_sort)(const std::int16_t* in, std::int16_t* out, std::size_t size, const Codec<std::int32_t>& codec,
                   std::int16_t* scratch);
};

const NarrowKernels& narrow_kernels();

}  // namespace lanesort::cpu
