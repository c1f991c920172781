// The vector operations that the kernels share.
//
// Highway includes this file once for each instruction set.
#if defined(LANESORT_VECTOR_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef LANESORT_VECTOR_INL
#undef LANESORT_VECTOR_INL
#else
#define LANESORT_VECTOR_INL
#endif

#include <hwy/highway.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <limits>

#include "cpu/simd/codec.hpp"

HWY_BEFORE_NAMESPACE();
namespace lanesort::cpu::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

template <class T>
using Tag = hn::ScalableTag<T>;
template <class T>
using Vec = hn::Vec<Tag<T>>;
template <class T>
using Mask = hn::Mask<Tag<T>>;

template <class T>
static constexpr std::size_t lanes = hn::MaxLanes(Tag<T>());
template <class T>
inline constexpr unsigned lane_bits = std::countr_zero(lanes<T>);

inline constexpr bool is_avx512 = HWY_TARGET == HWY_AVX3 || HWY_TARGET == HWY_AVX3_DL;

/// SSE4 and the portable form, which few processors need. They leave out the largest kernels, to save compile time.
inline constexpr bool is_fallback = HWY_TARGET == HWY_SSE4 || HWY_TARGET == HWY_EMU128 || HWY_TARGET == HWY_SCALAR;

template <class T>
inline constexpr bool has_masked_memory = is_avx512 || (HWY_TARGET == HWY_AVX2 && sizeof(T) >= 4);

/// An array of vectors. NEON's vectors need a constructor compiled for their instruction set, which `std::array` lacks.
template <class T, std::size_t Count>
class Vectors {
 public:
  HWY_INLINE Vectors() {}
  HWY_INLINE Vec<T>& operator[](std::size_t i) { return items_[i]; }
  HWY_INLINE const Vec<T>& operator[](std::size_t i) const { return items_[i]; }
  HWY_INLINE Vec<T>* begin() { return items_; }
  HWY_INLINE Vec<T>* end() { return items_ + Count; }

 private:
  Vec<T> items_[Count];
};

template <class T>
HWY_INLINE Vec<T> load(const T* from) {
  return hn::LoadU(Tag<T>(), from);
}

template <class T>
HWY_INLINE void store(Vec<T> v, T* to) {
  hn::StoreU(v, Tag<T>(), to);
}

template <class T>
HWY_INLINE Vec<T> splat(T value) {
  return hn::Set(Tag<T>(), value);
}

/// Adds in unsigned lanes, since GCC assumes that NEON's signed ones do not overflow.
template <class T>
HWY_INLINE Vec<T> add_wrapping(Vec<T> v, std::make_unsigned_t<T> addend) {
  const hn::RebindToUnsigned<Tag<T>> d;
  return hn::BitCast(Tag<T>(), hn::Add(hn::BitCast(d, v), hn::Set(d, addend)));
}

/// The first `count` lanes, of at most a vector.
template <class T>
HWY_INLINE Mask<T> first_lanes(std::size_t count) {
  if constexpr (is_avx512 && sizeof(T) >= 4) {
    // A table keeps the mask off the shuffle port, which is the partition's bottleneck.
    static constexpr std::array<std::uint16_t, 17> masks = {
        0x0, 0x1, 0x3, 0x7, 0xF, 0x1F, 0x3F, 0x7F, 0xFF, 0x1FF, 0x3FF, 0x7FF, 0xFFF, 0x1FFF, 0x3FFF, 0x7FFF, 0xFFFF};
    return Mask<T>{static_cast<typename Mask<T>::Raw>(masks[count])};
  } else {
    return hn::FirstN(Tag<T>(), count);
  }
}

/// Loads `count` lanes, of at most a vector, and touches no memory past them. The other lanes are zero.
template <class T>
HWY_INLINE Vec<T> load_first(const T* from, std::size_t count) {
  if constexpr (has_masked_memory<T>) {
    return hn::MaskedLoad(first_lanes<T>(count), Tag<T>(), from);
  } else {
    if (count == lanes<T>) return load(from);
    std::array<T, lanes<T>> buffer{};
    for (std::size_t i = 0; i + 1 < lanes<T>; ++i) buffer[i] = i < count ? from[i] : 0;
    return load(buffer.data());
  }
}

/// Stores `count` lanes, of at most a vector, and touches no memory past them.
template <class T>
HWY_INLINE void store_first(Vec<T> v, T* to, std::size_t count) {
  if constexpr (has_masked_memory<T>) {
    hn::BlendedStore(v, first_lanes<T>(count), Tag<T>(), to);
  } else {
    if (count == lanes<T>) return store(v, to);
    std::array<T, lanes<T>> buffer;
    store(v, buffer.data());
    for (std::size_t i = 0; i + 1 < lanes<T>; ++i) {
      if (i < count) to[i] = buffer[i];
    }
  }
}

/// One bit for each lane.
template <class T>
HWY_INLINE std::size_t bits_of(Mask<T> mask) {
  if constexpr (is_avx512) {
    return mask.raw;
  } else {
    std::array<std::uint8_t, 8> bytes{};
    hn::StoreMaskBits(Tag<T>(), mask, bytes.data());
    return bytes[0];
  }
}

/// A rearrangement of lanes that is known at compile time, in the form that the shuffle instruction takes.
template <class T>
class alignas(sizeof(T) * lanes<T>) Shuffle {
 public:
  constexpr void take(std::size_t lane, std::size_t from) {
    for (std::size_t i = 0; i < units; ++i) indices_[lane * units + i] = static_cast<Unit>(from * units + i);
  }

  HWY_INLINE Vec<T> operator()(Vec<T> v) const {
    if constexpr (lanes<T> == 1) {
      return v;
    } else if constexpr (sizeof(Unit) == 1) {
      return BitCast(Tag<T>(), TableLookupBytes(BitCast(Tag<Unit>(), v), load(indices_.data())));
    } else {
      const Tag<Unit> d;
      return BitCast(Tag<T>(), TableLookupLanes(BitCast(d, v), SetTableIndices(d, indices_.data())));
    }
  }

 private:
  using Unit = std::conditional_t<sizeof(T) * lanes<T> == 16, std::uint8_t, std::int32_t>;
  static constexpr std::size_t units = lanes<Unit> / lanes<T>;  // How many make one lane.
  std::array<Unit, lanes<T> * units> indices_{};
};

/// Lane `i` takes lane `i ^ LaneMask`.
template <class T, unsigned LaneMask>
HWY_INLINE Vec<T> xor_lanes(Vec<T> v) {
  if constexpr (sizeof(T) == 2) {
    // Not every instruction set can move lanes this narrow across a whole vector.
    static_assert(LaneMask % 2 == 1);
    const auto pairs = xor_lanes<std::uint32_t, LaneMask / 2>(BitCast(Tag<std::uint32_t>(), v));
    return BitCast(Tag<T>(), hn::RotateRight<16>(pairs));
  } else {
    static constexpr Shuffle<T> shuffle = [] {
      Shuffle<T> result;
      for (std::size_t lane = 0; lane < lanes<T>; ++lane) result.take(lane, lane ^ LaneMask);
      return result;
    }();
    return LaneMask == 0 ? v : shuffle(v);
  }
}

/// Exchanges the lanes of `a` whose number has `LaneBit` set with the lanes of `b` whose number has it clear.
template <class T, unsigned LaneBit>
HWY_INLINE void exchange_lanes(Vec<T>& a, Vec<T>& b) {
  constexpr std::size_t bytes = sizeof(T) << LaneBit;
  const Tag<T> d;
  const Vec<T> x = a;
  const Vec<T> y = b;
  if constexpr (bytes == 2) {
    const hn::Repartition<std::uint32_t, Tag<T>> pairs;
    a = OddEven(BitCast(d, hn::ShiftLeft<16>(BitCast(pairs, y))), x);
    b = OddEven(y, BitCast(d, hn::ShiftRight<16>(BitCast(pairs, x))));
  } else if constexpr (sizeof(T) == 2) {
    Vec<std::int32_t> wide_a = BitCast(Tag<std::int32_t>(), x);
    Vec<std::int32_t> wide_b = BitCast(Tag<std::int32_t>(), y);
    exchange_lanes<std::int32_t, LaneBit - 1>(wide_a, wide_b);
    a = BitCast(d, wide_a);
    b = BitCast(d, wide_b);
  } else if constexpr (bytes == 8) {
    const hn::Repartition<std::int64_t, Tag<T>> wide;
    a = BitCast(d, InterleaveLower(wide, BitCast(wide, x), BitCast(wide, y)));
    b = BitCast(d, InterleaveUpper(wide, BitCast(wide, x), BitCast(wide, y)));
  } else if constexpr (2 * bytes == sizeof(T) * lanes<T>) {
    a = ConcatLowerLower(d, y, x);
    b = ConcatUpperUpper(d, y, x);
#if HWY_TARGET == HWY_AVX3 || HWY_TARGET == HWY_AVX3_DL
    // Highway would shuffle and then blend, where one masked instruction does both.
  } else if constexpr (bytes == 16) {
    a.raw = _mm512_mask_shuffle_i64x2(x.raw, 0xCC, y.raw, y.raw, 0xA0);
    b.raw = _mm512_mask_shuffle_i64x2(y.raw, 0x33, x.raw, x.raw, 0xF5);
  } else {
    a.raw = _mm512_mask_shuffle_epi32(x.raw, 0xAAAA, y.raw, _MM_PERM_CCAA);
    b.raw = _mm512_mask_shuffle_epi32(y.raw, 0x5555, x.raw, _MM_PERM_DDBB);
  }
#else
  } else {
    a = OddEven(DupEven(y), x);
    b = OddEven(y, DupOdd(x));
  }
#endif
}

/// Transposes each square of `Rows` vectors, whose side is the lesser of `Rows` and the number of lanes.
template <class T, std::size_t Rows, unsigned Bit = 0>
HWY_INLINE void transpose_squares(Vectors<T, Rows>& rows) {
  if constexpr ((1U << Bit) < std::min(Rows, lanes<T>)) {
#pragma GCC unroll 32
    for (std::size_t row = 0; row < Rows; ++row) {
      if (((row >> Bit) & 1) == 0) exchange_lanes<T, Bit>(rows[row], rows[row | (1U << Bit)]);
    }
    transpose_squares<T, Rows, Bit + 1>(rows);
  }
}

/// Whether this instruction set has a minimum of doubles, but none of 64-bit integers.
template <class T>
inline constexpr bool doubles_are_quicker = sizeof(T) == 8 && !is_avx512 && lanes<T> > 1 && HWY_HAVE_FLOAT64;

template <class T, bool AsDoubles>
inline constexpr T greatest_twiddled = AsDoubles ? static_cast<T>(0x7FFULL << 52) : Codec<T>::highest;

/// Whether the keys are floats, and this thread has not been set to treat subnormals as zeros.
template <class T>
HWY_INLINE bool suits_doubles(const Codec<T>& codec) {
  const volatile double least = std::numeric_limits<double>::denorm_min();
  return codec.negative_flip != 0 && least > 0;
}

/// A codec whose twiddled keys, read as doubles, are in the order of `codec`. It reports every NaN and -0.0 as a tie,
/// so that kernels stop there.
template <class T>
HWY_INLINE Codec<T> doubles_codec(const Codec<T>& codec) {
  return {
      .flip = codec.flip & Codec<T>::lowest, .other_zero = Codec<T>::lowest, .infinity = greatest_twiddled<T, true>};
}

/// Compare-exchange: leaves the lesser of each pair of lanes in `low` and the greater in `high`. With `AsDoubles`,
/// lanes are compared as doubles, so there must be no NaN and only one kind of zero.
template <class T, bool AsDoubles = false>
HWY_INLINE void order_pair(Vec<T>& low, Vec<T>& high) {
  const Vec<T> a = low;
  const Vec<T> b = high;
  if constexpr (AsDoubles) {
    low = BitCast(Tag<T>(), hn::Min(BitCast(Tag<double>(), a), BitCast(Tag<double>(), b)));
    high = BitCast(Tag<T>(), hn::Max(BitCast(Tag<double>(), a), BitCast(Tag<double>(), b)));
  } else if constexpr (is_avx512) {
    // Only one port executes a 512-bit minimum or maximum, while two execute logic.
    low = hn::Min(a, b);
    high = hn::Xor3(a, b, low);
  } else if constexpr (sizeof(T) == 8 && lanes<T> > 1) {
    // There is no 64-bit minimum, and blends cost more than logic.
    const Vec<T> change = hn::And(hn::Xor(a, b), hn::VecFromMask(Tag<T>(), hn::Gt(a, b)));
    low = hn::Xor(a, change);
    high = hn::Xor(b, change);
  } else {
    low = hn::Min(a, b);
    high = hn::Max(a, b);
  }
}

/// A `Codec` for whole vectors.
template <class T>
class VectorCodec {
 public:
  HWY_INLINE explicit VectorCodec(const Codec<T>& codec)
      : flip_(splat(codec.flip)),
        negative_flip_(splat(codec.negative_flip)),
        other_zero_(splat(codec.other_zero)),
        infinity_(splat(codec.infinity)),
        nan_code_(splat(codec.twiddled_nan)),
        plain_nan_(splat(codec.plain_nan)) {}

  [[nodiscard]] HWY_INLINE Vec<T> twiddle_in(Vec<T> keys) const { return hn::Xor(fold(keys), flip_); }
  [[nodiscard]] HWY_INLINE Vec<T> twiddle_out(Vec<T> data) const { return fold(hn::Xor(data, flip_)); }

  [[nodiscard]] HWY_INLINE Mask<T> is_nan(Vec<T> keys) const { return hn::Gt(magnitude(keys), infinity_); }
  [[nodiscard]] HWY_INLINE Mask<T> is_zero(Vec<T> keys) const { return hn::Eq(magnitude(keys), splat<T>(0)); }

  /// Adding `highest` wraps every magnitude but zero round to the bottom, so one comparison is enough.
  [[nodiscard]] HWY_INLINE Mask<T> is_zero_or_nan(Vec<T> keys) const {
    return hn::Gt(add_highest(magnitude(keys)), add_highest(infinity_));
  }

  /// The negative zeros, if they tie with positive ones.
  [[nodiscard]] HWY_INLINE Mask<T> is_other_zero(Vec<T> keys) const {
    return hn::And(hn::Eq(keys, other_zero_), hn::Lt(other_zero_, splat<T>(0)));
  }

  [[nodiscard]] HWY_INLINE Mask<T> is_other_nan(Vec<T> keys) const {
    return hn::AndNot(hn::Eq(keys, plain_nan_), is_nan(keys));
  }

  [[nodiscard]] HWY_INLINE Mask<T> is_other_tie(Vec<T> keys) const {
    return hn::Or(is_other_nan(keys), is_other_zero(keys));
  }

  /// Whether the rows have `Ties` other than `plain`. A quicker test rules out most input first.
  template <std::size_t Rows>
  [[nodiscard]] HWY_INLINE bool any_other_tie(const Vectors<T, Rows>& rows) const {
    Mask<T> found = is_zero_or_nan(rows[0]);
#pragma GCC unroll 32
    for (std::size_t i = 1; i < Rows; ++i) found = hn::Or(found, is_zero_or_nan(rows[i]));
    if (hn::AllFalse(Tag<T>(), found)) return false;
    found = first_lanes<T>(0);
#pragma GCC unroll 32
    for (std::size_t i = 0; i < Rows; ++i) found = hn::Or(found, is_other_tie(rows[i]));
    return !hn::AllFalse(Tag<T>(), found);
  }

  /// As `Codec::code`, but signed.
  [[nodiscard]] HWY_INLINE Vec<T> code(Vec<T> keys) const {
    return hn::IfThenElse(is_nan(keys), nan_code_, twiddle_in(hn::IfThenZeroElse(hn::Eq(keys, other_zero_), keys)));
  }

 private:
  static HWY_INLINE Vec<T> add_highest(Vec<T> v) { return add_wrapping<T>(v, Codec<T>::highest); }
  static HWY_INLINE Vec<T> magnitude(Vec<T> keys) { return hn::And(keys, splat(Codec<T>::highest)); }
  [[nodiscard]] HWY_INLINE Vec<T> fold(Vec<T> keys) const {
    return hn::Xor(keys, hn::And(hn::BroadcastSignBit(keys), negative_flip_));
  }

  Vec<T> flip_, negative_flip_, other_zero_, infinity_, nan_code_, plain_nan_;
};

}  // namespace lanesort::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
