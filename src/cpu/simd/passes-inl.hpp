// Single passes over an array, before and after it is sorted.
//
// Highway includes this file once for each instruction set.
#if defined(LANESORT_PASSES_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef LANESORT_PASSES_INL
#undef LANESORT_PASSES_INL
#else
#define LANESORT_PASSES_INL
#endif

#include "cpu/runtime/prefetch.hpp"
#include "cpu/simd/kernels.hpp"
#include "cpu/simd/vector-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace lanesort::cpu::HWY_NAMESPACE {

/// The lanes in which a key and its successor are not in the `Wanted` order.
template <class T, Presortedness Wanted, bool SpecialTies>
HWY_INLINE Mask<T> out_of_order(const T* from, const VectorCodec<T>& codec) {
  const Vec<T> keys = load(from);
  const Vec<T> next = load(from + 1);
  const Vec<T> a = SpecialTies ? codec.code(keys) : codec.twiddle_in(keys);
  const Vec<T> b = SpecialTies ? codec.code(next) : codec.twiddle_in(next);
  if constexpr (Wanted == Presortedness::sorted) return hn::Gt(a, b);
  if constexpr (!SpecialTies) return hn::Lt(a, b);
  // Keys that tie may change places only if they have the same bits.
  return hn::Not(hn::Or(hn::Gt(a, b), hn::Eq(keys, next)));
}

/// How many keys at the front are known to be in the `Wanted` order: `size` if all are. There are more keys than lanes.
template <class T, Presortedness Wanted, bool SpecialTies>
HWY_INLINE std::size_t presorted_head(const T* keys, std::size_t size, const VectorCodec<T>& codec) {
  // Most input fails within its first vector.
  if (!hn::AllFalse(Tag<T>(), out_of_order<T, Wanted, SpecialTies>(keys, codec))) return 0;
  const std::size_t pairs = size - 1;
  constexpr std::size_t block = 256 / sizeof(T);
  std::size_t i = 0;
  for (; i + block <= pairs; i += block) {
    Mask<T> broken = first_lanes<T>(0);
#pragma GCC unroll 4
    for (std::size_t j = 0; j < block; j += lanes<T>) {
      prefetch(keys, i + j + 4096 / sizeof(T));
      broken = hn::Or(broken, out_of_order<T, Wanted, SpecialTies>(keys + i + j, codec));
    }
    if (!hn::AllFalse(Tag<T>(), broken)) return i;
  }
  // The last vector overlaps the one before.
  for (; i < pairs; i += lanes<T>) {
    const T* const at = keys + std::min(i, pairs - lanes<T>);
    if (!hn::AllFalse(Tag<T>(), out_of_order<T, Wanted, SpecialTies>(at, codec))) return i;
  }
  return size;
}

template <class T, bool SpecialTies>
HWY_INLINE Presorted find_presortedness(const T* keys, std::size_t size, const VectorCodec<T>& codec) {
  const std::size_t head = presorted_head<T, Presortedness::sorted, SpecialTies>(keys, size, codec);
  if (head == size) return {Presortedness::sorted};
  if (presorted_head<T, Presortedness::reversed, SpecialTies>(keys, size, codec) == size)
    return {Presortedness::reversed};
  return {Presortedness::unsorted, head};
}

template <class T>
Presorted presortedness(const T* keys, std::size_t size, const Codec<T>& codec) {
  const VectorCodec<T> vectors(codec);
  return codec.has_special_ties() ? find_presortedness<T, true>(keys, size, vectors)
                                  : find_presortedness<T, false>(keys, size, vectors);
}

template <class T>
HWY_NOINLINE unsigned find_ties(const T* data, std::size_t size, const Codec<T>& codec) {
  const VectorCodec<T> vectors(codec);
  Mask<T> nans = first_lanes<T>(0);
  Mask<T> zeros = nans;
  for (std::size_t i = 0; i < size; i += lanes<T>) {
    const std::size_t count = size - i;
    const Vec<T> keys =
        count >= lanes<T> ? vectors.twiddle_out(load(data + i))
                          : hn::IfThenElseZero(first_lanes<T>(count), vectors.twiddle_out(load_first(data + i, count)));
    nans = hn::Or(nans, vectors.is_other_nan(keys));
    zeros = hn::Or(zeros, vectors.is_other_zero(keys));
  }
  return Ties::plain | (hn::AllFalse(Tag<T>(), nans) ? 0 : Ties::other_nan) |
         (hn::AllFalse(Tag<T>(), zeros) ? 0 : Ties::other_zero);
}

template <class T, bool PastPlain>
HWY_INLINE Mask<T> is_suspect(Vec<T> keys, const VectorCodec<T>& codec) {
  return PastPlain ? codec.is_other_tie(keys) : codec.is_zero_or_nan(keys);
}

/// Twiddles a block, and calls `find_ties` on it if it has any zero or NaN. With `PastPlain`, the test is slower but
/// lets plain ones pass.
template <class T, bool PastPlain>
HWY_INLINE unsigned twiddle_block(const T* in, T* out, std::size_t size, const Codec<T>& codec) {
  const VectorCodec<T> vectors(codec);
  const std::size_t whole = size - size % lanes<T>;
  const Vec<T> tail = load_first(in + whole, size - whole);
  if (!codec.has_special_ties()) {
    for (std::size_t i = 0; i < whole; i += lanes<T>) store(vectors.twiddle_in(load(in + i)), out + i);
    store_first(vectors.twiddle_in(tail), out + whole, size - whole);
    return 0;
  }

  Mask<T> any = hn::And(is_suspect<T, PastPlain>(tail, vectors), first_lanes<T>(size - whole));
  for (std::size_t i = 0; i < whole; i += lanes<T>) {
    prefetch(in, i + 4096 / sizeof(T));
    const Vec<T> keys = load(in + i);
    any = hn::Or(any, is_suspect<T, PastPlain>(keys, vectors));
    store(vectors.twiddle_in(keys), out + i);
  }
  if (whole != size) store_first(vectors.twiddle_in(tail), out + whole, size - whole);
  return hn::AllFalse(Tag<T>(), any) ? 0 : find_ties(out, size, codec);
}

template <class T>
HWY_NOINLINE unsigned twiddle_in(const T* in, T* out, std::size_t size, const Codec<T>& codec) {
  // A block is small enough to be in the cache for `find_ties`.
  constexpr std::size_t block = 16384 / sizeof(T);
  Codec<T> sought = codec;
  unsigned ties = 0;
  for (std::size_t i = 0; i < size; i += block) {
    if ((ties & Ties::other_zero) != 0) sought.other_zero = 0;  // No need to look for a second.
    const std::size_t count = std::min(block, size - i);
    ties |= ties == 0 ? twiddle_block<T, false>(in + i, out + i, count, sought)
                      : twiddle_block<T, true>(in + i, out + i, count, sought);
  }
  return ties;
}

template <class T>
std::size_t find_tie(const T* words, std::size_t from, std::size_t size, int low_bits) {
  const T high_bits = static_cast<T>(~std::uint64_t{0} << low_bits);
  std::size_t i = from;
  for (; i + lanes<T> < size; i += lanes<T>) {
    const Vec<T> difference = hn::And(hn::Xor(load(words + i), load(words + i + 1)), splat(high_bits));
    const std::size_t ties = bits_of<T>(hn::Eq(difference, splat<T>(0)));
    if (ties != 0) return i + std::countr_zero(ties);
  }
  for (; i + 1 < size; ++i) {
    if (((words[i] ^ words[i + 1]) & high_bits) == 0) return i;
  }
  return size;
}

}  // namespace lanesort::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
