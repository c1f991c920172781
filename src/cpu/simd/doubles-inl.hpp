// Comparing float64 keys as they are, on instruction sets that have a minimum of doubles and none of 64-bit integers.
//
// Highway includes this file once for each instruction set.
#if defined(LANESORT_DOUBLES_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef LANESORT_DOUBLES_INL
#undef LANESORT_DOUBLES_INL
#else
#define LANESORT_DOUBLES_INL
#endif

#include <limits>

#include "cpu/simd/vector-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace lanesort::cpu::HWY_NAMESPACE {

/// Whether the keys are floats, and this thread has not been set to treat subnormals as zeros.
template <class T>
HWY_INLINE bool suits_doubles(const Codec<T>& codec) {
  const volatile double least = std::numeric_limits<double>::denorm_min();
  return codec.negative_flip != 0 && least > 0;
}

/// Its codes are doubles in the order of `codec`. It reports every NaN and -0.0 as a tie, so that kernels stop there.
template <class T>
HWY_INLINE Codec<T> doubles_codec(const Codec<T>& codec) {
  return {.flip = codec.flip & Codec<T>::lowest, .other_zero = Codec<T>::lowest, .infinity = greatest_code<T, true>};
}

}  // namespace lanesort::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
