// Partitioning around a pivot, in place or into another array.
//
// Highway includes this file once for each instruction set.
#if defined(LANESORT_PARTITION_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef LANESORT_PARTITION_INL
#undef LANESORT_PARTITION_INL
#else
#define LANESORT_PARTITION_INL
#endif

#include "cpu/runtime/prefetch.hpp"
#include "cpu/simd/passes-inl.hpp"
#include "cpu/simd/vector-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace lanesort::cpu::HWY_NAMESPACE {

/// Fills a gap from both ends: keys up to the pivot from the left, and greater ones from the right.
///
/// It stores whole vectors, so it may overwrite a vector's width of the gap at either end. The gap must be at least two
/// vectors wide, or exactly one.
template <class T>
class Partitioner {
 public:
  HWY_INLINE Partitioner(T* left, T* right, T pivot) : pivot_(splat(pivot)), left_(left), right_(right) {}

  [[nodiscard]] HWY_INLINE T* left() const { return left_; }
  [[nodiscard]] HWY_INLINE T* right() const { return right_; }

  HWY_INLINE void put(Vec<T> data) { put(data, hn::Gt(data, pivot_), lanes<T>); }

  /// Takes the first `count` lanes. Those that are marked `greater` go to the right, in their order.
  HWY_INLINE void put(Vec<T> data, Mask<T> greater, std::size_t count) {
    const std::size_t mask = bits_of<T>(greater);
    const std::size_t to_right = lanes<T> == 1 ? mask : hwy::PopCount(mask);
    if constexpr (by_table) {
      static constexpr auto shuffles = make_shuffles();
      const Vec<T> split = shuffles[mask](data);
      store(split, left_);
      store(split, right_ - lanes<T>);
    } else {
#if HWY_TARGET == HWY_AVX3 || HWY_TARGET == HWY_AVX3_DL
      // On AMD's processors, compressing straight to memory is very slow, and the zeroing form has a false dependency.
      store(Vec<T>{_mm512_mask_compress_epi32(data.raw, _knot_mask16(greater.raw), data.raw)}, left_);
      store_first(Vec<T>{_mm512_mask_compress_epi32(data.raw, greater.raw, data.raw)}, right_ - to_right, to_right);
#endif
    }
    left_ += count - to_right;
    right_ -= to_right;
  }

  /// Loads four vectors before it stores any, so that no load waits for a store whose address is not yet known.
  HWY_INLINE void put_four(const T* from, std::ptrdiff_t step) {
    const Vec<T> a = load(from);
    const Vec<T> b = load(from + step);
    const Vec<T> c = load(from + 2 * step);
    const Vec<T> d = load(from + 3 * step);
    put(a);
    put(b);
    put(c);
    put(d);
  }

  /// Closes the gap with as many keys from elsewhere, which must be at least two vectors.
  HWY_INLINE void finish(const T* from) {
    const auto size = static_cast<std::size_t>(right_ - left_);
    // The partial vector goes first, while the gap is wide.
    const std::size_t odd = size % lanes<T>;
    const Vec<T> head = load(from);
    put(head, hn::And(hn::Gt(head, pivot_), first_lanes<T>(odd)), odd);
    const T* next = from + odd;
    const T* const end = from + size;
    for (; end - next >= 4 * static_cast<std::ptrdiff_t>(lanes<T>); next += 4 * lanes<T>) put_four(next, lanes<T>);
    for (; next != end; next += lanes<T>) put(load(next));
  }

 private:
  static constexpr bool by_table = lanes<T> <= 8;

  // For each mask, the shuffle that puts its clear lanes first and its set lanes last, both in order.
  static constexpr auto make_shuffles() {
    std::array<Shuffle<T>, by_table ? 1U << lanes<T> : 0> table{};
    for (std::size_t mask = 0; mask < table.size(); ++mask) {
      std::size_t next = 0;
      for (const std::size_t wanted : {0, 1}) {
        for (std::size_t lane = 0; lane < lanes<T>; ++lane) {
          if (((mask >> lane) & 1) == wanted) table[mask].take(next++, lane);
        }
      }
    }
    return table;
  }

  Vec<T> pivot_;
  T* left_;
  T* right_;
};

/// Partitions at least two vectors of keys into another array. Returns how many are at most `pivot`.
template <class T>
HWY_INLINE std::size_t partition_copy(const T* in, T* out, std::size_t size, T pivot) {
  Partitioner<T> partitioner(out, out + size, pivot);
  partitioner.finish(in);
  return static_cast<std::size_t>(partitioner.left() - out);
}

template <class T>
HWY_NOINLINE Split partition(T* data, std::size_t size, T pivot, const Codec<T>* codec) {
  constexpr std::ptrdiff_t vector = lanes<T>;
  constexpr std::ptrdiff_t line = 64 / sizeof(T);
  constexpr std::ptrdiff_t prefetch_distance = 64 * line;
  // Which end to read from is hard to predict, so it is decided once for a long block.
  constexpr std::ptrdiff_t block = 16 * line;
  const auto twiddle_range = [codec](T* begin, T* end) {
    return codec == nullptr ? 0 : twiddle_in(begin, begin, static_cast<std::size_t>(end - begin), *codec);
  };

  T* const end = data + size;
  HWY_ALIGN std::array<T, 3 * block + line> ends;
  if (size <= ends.size()) {
    if (const unsigned ties = twiddle_range(data, end)) return {0, ties};
    if (size < 2 * lanes<T>) {
      return {
          static_cast<std::size_t>(std::partition(data, end, [=](T twiddled) { return twiddled <= pivot; }) - data)};
    }
    std::copy(data, end, ends.data());
    return {partition_copy(ends.data(), data, size, pivot)};
  }

  // Setting both ends aside opens a gap at each, and leaves whole blocks between them that start on a cache line.
  T* unread = data + block + -reinterpret_cast<std::uintptr_t>(data) % 64 / sizeof(T);
  T* unread_end = unread + (end - block - unread) / block * block;
  if (const unsigned ties = twiddle_range(data, unread) | twiddle_range(unread_end, end)) {
    return {0, ties | twiddle_range(unread, unread_end)};
  }
  std::copy(unread_end, end, std::copy(data, unread, ends.data()));

  Partitioner<T> partitioner(data, end, pivot);
  while (unread != unread_end) {
    // Reading next to the narrower gap makes room there for this block, and the other gap has enough already.
    const bool from_left = unread - partitioner.left() <= partitioner.right() - unread_end;
    T* const start = from_left ? unread : unread_end - block;
    if (const unsigned ties = twiddle_range(start, start + block)) {
      // No tie has moved so far, so closing the gaps leaves them all in order.
      const std::ptrdiff_t left_gap = unread - partitioner.left();
      std::copy_n(ends.data(), left_gap, partitioner.left());
      std::copy_n(ends.data() + left_gap, partitioner.right() - unread_end, unread_end);
      return {0, ties | twiddle_range(unread, start) | twiddle_range(start + block, unread_end)};
    }
    const T* next = from_left ? start : start + block - vector;
    const std::ptrdiff_t sign = from_left ? 1 : -1;
    unread += from_left ? block : 0;
    unread_end -= from_left ? 0 : block;
    for (std::ptrdiff_t i = 0; i < block; i += 4 * vector, next += 4 * vector * sign) {
#pragma GCC unroll 4
      for (std::ptrdiff_t j = 0; j < 4 * vector; j += line) prefetch(next, (prefetch_distance + j) * sign);
      partitioner.put_four(next, vector * sign);
    }
  }
  partitioner.finish(ends.data());
  return {static_cast<std::size_t>(partitioner.left() - data)};
}

}  // namespace lanesort::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
