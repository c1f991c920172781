// Sorting keys of 2 bytes in lanes of their own width.
//
// Highway includes this file once for each instruction set.
#if defined(LANESORT_HALVES_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef LANESORT_HALVES_INL
#undef LANESORT_HALVES_INL
#else
#define LANESORT_HALVES_INL
#endif

#include "cpu/errand.hpp"
#include "cpu/simd/bitonic-inl.hpp"
#include "cpu/simd/passes-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace lanesort::cpu::HWY_NAMESPACE {

inline bool sort_halves(const std::int16_t* in, std::int16_t* out, std::size_t size, const Codec<std::int32_t>& wide,
                        std::int16_t* scratch) {
  constexpr std::size_t width = lanes<std::int16_t>;
  // Fewer rows leave the networks mostly padding, and more take too many steps for each key.
  if (size <= 16 * width || size > 512 * width * width) return false;
  const auto top = [](std::int32_t mask) { return static_cast<std::int16_t>(mask >> 16); };
  const Codec<std::int16_t> codec = {top(wide.flip),     top(wide.negative_flip), top(wide.other_zero),
                                     top(wide.infinity), top(wide.nan_code),      top(wide.plain_nan)};
  if ((encode(in, scratch, size, codec) & ~Ties::plain) != 0) return false;
  Fetcher idle;
  Bitonic<std::int16_t>(BitonicShape((size + width - 1) / width), idle).sort_all(scratch, size, out, codec);
  return true;
}

}  // namespace lanesort::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
