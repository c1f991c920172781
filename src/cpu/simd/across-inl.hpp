// Transposing, and sorting short slices side by side with one in each lane.
//
// Highway includes this file once for each instruction set.
#if defined(LANESORT_ACROSS_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef LANESORT_ACROSS_INL
#undef LANESORT_ACROSS_INL
#else
#define LANESORT_ACROSS_INL
#endif

#include "cpu/kernels.hpp"
#include "cpu/simd/schedule.hpp"
#include "cpu/simd/vector-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace lanesort::cpu::HWY_NAMESPACE {

inline constexpr std::size_t across_size = 64;

template <class T, unsigned Bit = 0>
HWY_INLINE void transpose_square(std::array<Vec<T>, lanes<T>>& rows) {
  if constexpr (Bit < lane_bits<T>) {
#pragma GCC unroll 16
    for (std::size_t row = 0; row < lanes<T>; ++row) {
      if (((row >> Bit) & 1) == 0) trade_lanes<T, Bit>(rows[row], rows[row | (1U << Bit)]);
    }
    transpose_square<T, Bit + 1>(rows);
  }
}

/// Transposes a tile whose sides are at most a vector.
template <class T>
HWY_NOINLINE void transpose_tile(const T* in, std::ptrdiff_t in_stride, T* out, std::ptrdiff_t out_stride,
                                 std::ptrdiff_t rows, std::ptrdiff_t columns) {
  constexpr std::ptrdiff_t side = lanes<T>;
  std::array<Vec<T>, lanes<T>> tile;
#pragma GCC unroll 16
  for (std::ptrdiff_t i = 0; i < side; ++i) tile[i] = i < rows ? load_first(in + i * in_stride, columns) : splat<T>(0);
  transpose_square<T>(tile);
#pragma GCC unroll 16
  for (std::ptrdiff_t i = 0; i < side; ++i) {
    if (i < columns) store_first(tile[i], out + i * out_stride, rows);
  }
}

template <class T>
HWY_INLINE void transpose_inline(const T* in, std::ptrdiff_t in_stride, T* out, std::ptrdiff_t out_stride,
                                 std::ptrdiff_t rows, std::ptrdiff_t columns) {
  constexpr std::ptrdiff_t side = lanes<T>;
  for (std::ptrdiff_t row = 0; row < rows; row += side) {
    for (std::ptrdiff_t column = 0; column < columns; column += side) {
      transpose_tile(in + row * in_stride + column, in_stride, out + column * out_stride + row, out_stride,
                     std::min(side, rows - row), std::min(side, columns - column));
    }
  }
}

template <class T>
void transpose(const T* in, std::ptrdiff_t in_stride, T* out, std::ptrdiff_t out_stride, std::size_t rows,
               std::size_t columns) {
  transpose_inline(in, in_stride, out, out_stride, static_cast<std::ptrdiff_t>(rows),
                   static_cast<std::ptrdiff_t>(columns));
}

template <class T>
std::size_t sort_across(const T* in, Pitch in_pitch, T* out, Pitch out_pitch, std::size_t slices, std::size_t size,
                        const Codec<T>& codec) {
  constexpr std::ptrdiff_t width = lanes<T>;
  const auto length = static_cast<std::ptrdiff_t>(size);
  const VectorCodec<T> vectors(codec);
  const MergeExchange<across_size> network(size);
  // Row `i` holds element `i` of every slice, so the network compares whole rows and needs no shuffle.
  HWY_ALIGN std::array<T, across_size * lanes<T>> block;
  T* const rows = block.data();

  std::ptrdiff_t done = 0;
  for (; done + width <= static_cast<std::ptrdiff_t>(slices); done += width) {
    const T* from = in + done * in_pitch.slice;
    std::ptrdiff_t from_stride = in_pitch.element;
    if (in_pitch.slice != 1) {
      transpose_inline(from, in_pitch.slice, rows, width, width, length);
      from = rows;
      from_stride = width;
    }
    Mask<T> special = first_lanes<T>(0);
    for (std::ptrdiff_t i = 0; i < length; ++i) {
      const Vec<T> keys = load(from + i * from_stride);
      special = hn::Or(special, hn::Or(vectors.is_nan(keys), vectors.is_other_zero(keys)));
      store(vectors.encode(keys), rows + i * width);
    }
    if (!hn::AllFalse(Tag<T>(), special)) break;

    for (std::size_t i = 0; i < network.count; ++i) {
      T* const low_row = rows + network.pairs[i].low * width;
      T* const high_row = rows + network.pairs[i].high * width;
      Vec<T> low = load(low_row);
      Vec<T> high = load(high_row);
      order_pair<T>(low, high);
      store(low, low_row);
      store(high, high_row);
    }

    T* const target = out + done * out_pitch.slice;
    T* const to = out_pitch.slice == 1 ? target : rows;
    const std::ptrdiff_t to_stride = out_pitch.slice == 1 ? out_pitch.element : width;
    for (std::ptrdiff_t i = 0; i < length; ++i) store(vectors.decode(load(rows + i * width)), to + i * to_stride);
    if (to == rows) transpose_inline(rows, width, target, out_pitch.slice, length, width);
  }
  return static_cast<std::size_t>(done);
}

}  // namespace lanesort::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
