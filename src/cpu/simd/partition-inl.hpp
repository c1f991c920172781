// Partitioning around a pivot, in place or into another array.
//
// Highway includes this file once for each instruction set.
#if defined(LANESORT_PARTITION_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef LANESORT_PARTITION_INL
#undef LANESORT_PARTITION_INL
#else
#define LANESORT_PARTITION_INL
#endif

#include <hwy/cache_control.h>

#include "cpu/simd/vector-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace lanesort::cpu::HWY_NAMESPACE {

/// Fills a gap from both ends: codes up to the pivot from the left, and greater ones from the right.
///
/// It stores whole vectors, so it may overwrite a vector's width of the gap at either end. The gap must be at least two
/// vectors wide, or exactly one.
template <class T>
class Splitter {
 public:
  HWY_INLINE Splitter(T* left, T* right, T pivot) : pivot_(splat(pivot)), left_(left), right_(right) {}

  [[nodiscard]] HWY_INLINE T* left() const { return left_; }
  [[nodiscard]] HWY_INLINE T* right() const { return right_; }

  HWY_INLINE void put(Vec<T> codes) { put(codes, hn::Gt(codes, pivot_), lanes<T>); }

  /// Closes the gap with as many codes from elsewhere, which must be at least two vectors.
  HWY_INLINE void finish(const T* from) {
    const auto size = static_cast<std::size_t>(right_ - left_);
    // The odd part goes first, while the gap is wide.
    const std::size_t odd = size % lanes<T>;
    const Vec<T> head = load(from);
    put(head, hn::And(hn::Gt(head, pivot_), first_lanes<T>(odd)), odd);
#pragma GCC unroll 2
    for (const T* next = from + odd; next != from + size; next += lanes<T>) put(load(next));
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

  HWY_INLINE void put(Vec<T> codes, Mask<T> greater, std::size_t count) {
    const std::size_t mask = bits_of<T>(greater);
    const std::size_t to_right = lanes<T> == 1 ? mask : hwy::PopCount(mask);
    if constexpr (by_table) {
      static constexpr auto shuffles = make_shuffles();
      const Vec<T> split = shuffles[mask](codes);
      store(split, left_);
      store(split, right_ - lanes<T>);
    } else {
      // Compressing straight to memory is very slow on AMD's processors.
      store(hn::CompressNot(codes, greater), left_);
      store_first(hn::Compress(codes, greater), right_ - to_right, to_right);
    }
    left_ += count - to_right;
    right_ -= to_right;
  }

  Vec<T> pivot_;
  T* left_;
  T* right_;
};

/// Partitions at least two vectors of codes into another array. Returns how many are at most `pivot`.
template <class T>
HWY_INLINE std::size_t partition_copy(const T* in, T* out, std::size_t size, T pivot) {
  Splitter<T> splitter(out, out + size, pivot);
  splitter.finish(in);
  return static_cast<std::size_t>(splitter.left() - out);
}

template <class T>
HWY_NOINLINE std::size_t partition(T* codes, std::size_t size, T pivot) {
  // Which end to read from is hard to predict, so it is decided once for a long block.
  constexpr std::size_t block = 16 * lanes<T>;
  constexpr std::ptrdiff_t vector = lanes<T>;
  constexpr std::ptrdiff_t prefetch_vectors = 2048 / (sizeof(T) * lanes<T>);
  if (size < 2 * lanes<T>) {
    return static_cast<std::size_t>(std::partition(codes, codes + size, [=](T code) { return code <= pivot; }) - codes);
  }

  // Setting both ends aside opens a gap at each, and leaves whole blocks between them.
  HWY_ALIGN std::array<T, 3 * block> ends;
  if (size <= ends.size()) {
    std::copy_n(codes, size, ends.data());
    return partition_copy(ends.data(), codes, size, pivot);
  }
  T* unread = codes + block + size % block;
  T* unread_end = codes + size - block;
  for (std::size_t i = 0; i < block; i += lanes<T>) {
    store(load(unread_end + i), ends.data() + i);
    store(load(codes + i), ends.data() + block + i);
    store(load(codes + block + i), ends.data() + 2 * block + i);
  }

  Splitter<T> splitter(codes, codes + size, pivot);
  while (unread != unread_end) {
    // Reading next to the narrower gap widens it as fast as it can fill, and the other has room for a whole block.
    const bool from_left = unread - splitter.left() <= splitter.right() - unread_end;
    const T* first = from_left ? unread : unread_end - vector;
    const std::ptrdiff_t step = from_left ? vector : -vector;
    const std::ptrdiff_t ahead = unread_end - unread > prefetch_vectors * vector + 16 * vector ? prefetch_vectors : 0;
    unread += from_left ? block : 0;
    unread_end -= from_left ? 0 : block;
#pragma GCC unroll 4
    for (std::ptrdiff_t i = 0; i < 16; ++i) {
      hwy::Prefetch(first + (i + ahead) * step);
      splitter.put(load(first + i * step));
    }
  }
  splitter.finish(ends.data());
  return static_cast<std::size_t>(splitter.left() - codes);
}

}  // namespace lanesort::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
