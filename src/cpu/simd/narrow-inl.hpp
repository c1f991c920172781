// Keys of 1 and 2 bytes in lanes of their own width.
//
// Highway includes this file once for each instruction set.
#if defined(LANESORT_NARROW_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef LANESORT_NARROW_INL
#undef LANESORT_NARROW_INL
#else
#define LANESORT_NARROW_INL
#endif

#include "cpu/simd/bitonic-inl.hpp"
#include "cpu/simd/few_values-inl.hpp"
#include "cpu/simd/interleaved_prefetch.hpp"
#include "cpu/simd/passes-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace lanesort::cpu::HWY_NAMESPACE {

template <class T>
HWY_INLINE Codec<T> narrowed(const Codec<std::int32_t>& wide) {
  const auto top = [](std::int32_t mask) { return static_cast<T>(mask >> (32 - 8 * sizeof(T))); };
  return {top(wide.flip),     top(wide.negative_flip), top(wide.other_zero),
          top(wide.infinity), top(wide.twiddled_nan),  top(wide.plain_nan)};
}

template <class T, bool SpecialTies>
HWY_INLINE Presortedness presortedness_as(const std::byte* keys, std::size_t size, const Codec<std::int32_t>& wide) {
  return find_presortedness<T, SpecialTies>(reinterpret_cast<const T*>(keys), size, VectorCodec<T>(narrowed<T>(wide)))
      .whole;
}

inline Presortedness narrow_presortedness(const std::byte* keys, std::size_t bytes, std::size_t size,
                                          const Codec<std::int32_t>& wide) {
  if (bytes == 1) return presortedness_as<std::int8_t, false>(keys, size, wide);
  return wide.has_special_ties() ? presortedness_as<std::int16_t, true>(keys, size, wide)
                                 : presortedness_as<std::int16_t, false>(keys, size, wide);
}

inline bool try_count_16bit(const std::int16_t* in, std::int16_t* out, std::size_t size,
                            const Codec<std::int32_t>& wide) {
  // Each value costs a comparison of every vector, so with more values a table of counts is quicker.
  constexpr std::size_t most = std::max<std::size_t>(lanes<std::int16_t> / 2, 1);
  return try_count_values<std::int16_t, most, true>(in, out, size, narrowed<std::int16_t>(wide));
}

template <class T>
bool try_sort_16bit(const T* in, T* out, std::size_t size, const Codec<std::int32_t>& wide, T* scratch) {
  constexpr std::size_t width = lanes<T>;
  // Fewer rows leave the networks mostly padding, and more take too many steps for each key.
  if (size <= 16 * width || size > 512 * width * width) return false;
  const Codec<T> codec = narrowed<T>(wide);
  if ((twiddle_in(in, scratch, size, codec) & ~Ties::plain) != 0) return false;
  InterleavedPrefetch idle;
  Bitonic<T>(BitonicShape((size + width - 1) / width), idle).sort_all(scratch, size, out, codec);
  return true;
}

}  // namespace lanesort::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
