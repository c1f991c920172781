// Marking the elements of a block in a bit mask, and copying those that are marked.
//
// Highway includes this file once for each instruction set.
#if defined(LANESORT_COMPACT_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef LANESORT_COMPACT_INL
#undef LANESORT_COMPACT_INL
#else
#define LANESORT_COMPACT_INL
#endif

#include <cstring>

#include "cpu/runtime/prefetch.hpp"
#include "cpu/simd/compact_kernels.hpp"
#include "cpu/simd/vector-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace lanesort::cpu::HWY_NAMESPACE {

/// How far loops over the vectors of 64 elements are unrolled.
constexpr int word_unrolling = is_fallback ? 1 : 8;

/// Prefetches the 64 elements that lie one block after `word`, since each block takes several passes.
template <class T>
HWY_INLINE void prefetch_next_block(const T* word) {
  for (std::size_t line = 0; line < sizeof(T); ++line) prefetch(word, compact_block + line * 64 / sizeof(T));
}

/// Sets bit `i` where `test(elements + i)` holds. The tests of the first `skipped` elements count as true, and are not
/// made. A `Test` also has `fails`, for a vector of elements.
template <class T, class Test>
HWY_INLINE void mark_where(const T* elements, std::size_t size, std::size_t skipped, const Test test, BlockMask& mask) {
  for (std::size_t begin = 0; begin < size; begin += 64, skipped = 0) {
    const T* const word = elements + begin;
    prefetch_next_block(word);
    if constexpr (sizeof(T) <= 8) {
      if (skipped == 0 && size - begin >= 64) {
        std::uint64_t failed = 0;
#pragma GCC unroll word_unrolling
        for (std::size_t i = 0; i < 64; i += lanes<T>) {
          std::uint64_t bits = 0;
          hn::StoreMaskBits(Tag<T>(), test.fails(word + i), reinterpret_cast<std::uint8_t*>(&bits));
          failed |= bits << i;
        }
        mask[begin / 64] |= ~failed;
        continue;
      }
    }
    std::uint64_t bits = 0;
    for (std::size_t i = std::min<std::size_t>(size - begin, 64); i-- > 0;) {
      bits = 2 * bits + (i < skipped || test(word + i) ? 1 : 0);
    }
    mask[begin / 64] |= bits;
  }
}

/// All bits but the sign.
template <class T>
constexpr T magnitude_bits = static_cast<T>(~u128{0} >> (129 - 8 * sizeof(T)));

template <class T>
struct HasBits {
  T bits;

  HWY_INLINE bool operator()(const T* number) const { return (*number & bits) != 0; }
  HWY_INLINE auto fails(const T* numbers) const { return hn::Eq(hn::And(load(numbers), splat(bits)), splat<T>(0)); }
};

template <class T>
struct BitsDiffer {
  T bits;

  HWY_INLINE bool operator()(const T* key) const { return ((key[-1] ^ key[0]) & bits) != 0; }
  HWY_INLINE auto fails(const T* keys) const {
    return hn::Eq(hn::And(hn::Xor(load(keys - 1), load(keys)), splat(bits)), splat<T>(0));
  }
};

struct BoolsDiffer {
  using T = std::int8_t;

  HWY_INLINE bool operator()(const T* key) const { return (key[-1] == 0) != (key[0] == 0); }
  HWY_INLINE static Mask<T> fails(const T* keys) {
    return hn::Not(hn::Xor(hn::Eq(load(keys - 1), splat<T>(0)), hn::Eq(load(keys), splat<T>(0))));
  }
};

template <class T>
struct FloatsDiffer {
  T infinity;
  T nonzero_bits;  // Two keys with none of these tie.

  HWY_INLINE bool operator()(const T* key) const {
    return (key[-1] != key[0] && ((key[-1] | key[0]) & nonzero_bits) != 0) || (key[0] & magnitude_bits<T>) > infinity;
  }
  HWY_INLINE auto fails(const T* keys) const {
    const Vec<T> before = load(keys - 1);
    const Vec<T> key = load(keys);
    const Mask<T> zeros = hn::Eq(hn::And(hn::Or(before, key), splat(nonzero_bits)), splat<T>(0));
    const Mask<T> is_nan = hn::Gt(hn::And(key, splat(magnitude_bits<T>)), splat(infinity));
    return hn::AndNot(is_nan, hn::Or(hn::Eq(before, key), zeros));
  }
};

template <class T>
void mark_nonzero_as(const std::byte* numbers, std::size_t size, DType type, BlockMask& mask) {
  mark_where(reinterpret_cast<const T*>(numbers), size, 0, HasBits<T>{is_float(type) ? magnitude_bits<T> : T{-1}},
             mask);
}

template <class T>
void mark_heads_as(const std::byte* bytes, std::size_t size, bool first, DType type, const KeyOrder& order,
                   BlockMask& mask) {
  const T* const keys = reinterpret_cast<const T*>(bytes);
  const std::size_t skipped = first ? 1 : 0;
  if constexpr (sizeof(T) == 1) {
    if (type == DType::boolean && order.end_bit == 0) return mark_where(keys, size, skipped, BoolsDiffer(), mask);
  } else if constexpr (sizeof(T) <= 8) {
    if (is_float(type)) {
      const std::uint32_t mantissa = facts_of(type).mantissa_bits;
      const FloatsDiffer<T> test{static_cast<T>(magnitude_bits<T> >> mantissa << mantissa),
                                 order.signed_zeros ? T{-1} : magnitude_bits<T>};
      return mark_where(keys, size, skipped, test, mask);
    }
  }
  const auto below = [](int bit) { return bit == 128 ? ~u128{0} : (u128{1} << bit) - 1; };
  const u128 bits = order.end_bit == 0 ? ~u128{0} : below(order.end_bit) ^ below(order.begin_bit);
  mark_where(keys, size, skipped, BitsDiffer<T>{static_cast<T>(bits)}, mask);
}

/// For each mask, the shuffle that puts its set lanes first.
template <class T>
constexpr auto compressing_shuffles = [] {
  std::array<Shuffle<T>, std::size_t{1} << lanes<T>> table{};
  for (std::size_t mask = 0; mask < table.size(); ++mask) {
    for (std::size_t lane = 0, next = 0; lane < lanes<T>; ++lane) {
      if ((mask >> lane & 1) != 0) table[mask].take(next++, lane);
    }
  }
  return table;
}();

/// Narrow elements are widened while they are shuffled.
template <class T>
using CompressedLane = std::conditional_t<sizeof(T) == 8, std::int64_t, std::int32_t>;

/// Copies those of 64 elements whose bits are set. It may write a vector past them.
template <class T>
HWY_INLINE void compress_word(const T* in, std::uint64_t bits, T* out) {
  using Lane = CompressedLane<T>;
  const Tag<Lane> wide;
  const hn::Rebind<T, Tag<Lane>> d;
#pragma GCC unroll word_unrolling
  for (std::size_t i = 0; i < 64; i += lanes<Lane>, bits >>= lanes<Lane>) {
    const std::uint64_t own = bits & ((1U << lanes<Lane>)-1);
    const auto pack = [own](Vec<Lane> v) HWY_ATTR {
      if constexpr (is_avx512) {
        return hn::Compress(v, hn::LoadMaskBits(Tag<Lane>(), reinterpret_cast<const std::uint8_t*>(&own)));
      } else {
        return compressing_shuffles<Lane>[own](v);
      }
    };
    if constexpr (sizeof(T) < 4) {
      hn::StoreU(hn::DemoteTo(d, pack(hn::PromoteTo(wide, hn::LoadU(d, in + i)))), d, out);
    } else {
      store(pack(load(in + i)), out);
    }
    out += std::popcount(own);
  }
}

template <class Bytes>
HWY_INLINE std::byte* compress_one_by_one(const std::byte* in, std::uint64_t bits, Bytes bytes, std::byte* out) {
  for (; bits != 0; bits &= bits - 1, out += bytes) std::memcpy(out, in + std::countr_zero(bits) * bytes, bytes);
  return out;
}

template <class T>
void compress_as(const std::byte* in, std::size_t size, const BlockMask& mask, std::size_t count, std::byte* out) {
  constexpr std::integral_constant<std::size_t, sizeof(T)> bytes;
  const bool sparse = count * 16 < size;
  const std::byte* const end = out + count * bytes;
  for (std::size_t w = 0; out != end; ++w, in += 64 * bytes) {
    const std::uint64_t bits = mask[w];
    if constexpr (sizeof(T) <= 8) {
      if (!sparse && 64 * (w + 1) <= size) {
        const auto* const word = reinterpret_cast<const T*>(in);
        const std::size_t kept = std::popcount(bits) * bytes;
        prefetch_next_block(word);
        std::array<T, 64> spare;  // For the last words, whose stores would pass the end.
        const bool has_room = static_cast<std::size_t>(end - out) >= kept + lanes<CompressedLane<T>> * bytes;
        compress_word(word, bits, has_room ? reinterpret_cast<T*>(out) : spare.data());
        if (!has_room) std::memcpy(out, spare.data(), kept);
        out += kept;
        continue;
      }
    }
    out = compress_one_by_one(in, bits, bytes, out);
  }
}

/// The place of a size of 1, 2, 4, 8 or 16 bytes in the tables below.
HWY_INLINE std::size_t size_class(std::size_t bytes) { return std::countr_zero(bytes); }

inline void mark_nonzero(const std::byte* numbers, std::size_t size, DType type, BlockMask& mask) {
  static constexpr std::array table{mark_nonzero_as<std::int8_t>, mark_nonzero_as<std::int16_t>,
                                    mark_nonzero_as<std::int32_t>, mark_nonzero_as<std::int64_t>,
                                    mark_nonzero_as<i128>};
  table[size_class(facts_of(type).bytes)](numbers, size, type, mask);
}

inline void mark_heads(const std::byte* keys, std::size_t size, bool first, DType type, const KeyOrder& order,
                       BlockMask& mask) {
  static constexpr std::array table{mark_heads_as<std::int8_t>, mark_heads_as<std::int16_t>,
                                    mark_heads_as<std::int32_t>, mark_heads_as<std::int64_t>, mark_heads_as<i128>};
  table[size_class(facts_of(type).bytes)](keys, size, first, type, order, mask);
}

inline std::size_t count_marks(const BlockMask& mask) {
  std::size_t count = 0;
  for (const std::uint64_t word : mask) count += std::popcount(word);
  return count;
}

inline void compress(const std::byte* in, std::size_t size, std::size_t bytes, const BlockMask& mask, std::size_t count,
                     std::byte* out) {
  static constexpr std::array table{compress_as<std::int8_t>, compress_as<std::int16_t>, compress_as<std::int32_t>,
                                    compress_as<std::int64_t>, compress_as<i128>};
  if (count == size) return void(std::memcpy(out, in, size * bytes));
  // A struct need not be aligned as an integer of its size is.
  const bool aligned =
      ((reinterpret_cast<std::uintptr_t>(in) | reinterpret_cast<std::uintptr_t>(out)) & (bytes - 1)) == 0;
  if (std::has_single_bit(bytes) && (bytes == 16 || (bytes < 16 && aligned))) {
    return table[size_class(bytes)](in, size, mask, count, out);
  }
  for (std::size_t w = 0; 64 * w < size; ++w) out = compress_one_by_one(in + 64 * w * bytes, mask[w], bytes, out);
}

inline const CompactKernels* compactions() {
  static constexpr CompactKernels table{mark_nonzero, mark_heads, count_marks, compress};
  return &table;
}

}  // namespace lanesort::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
