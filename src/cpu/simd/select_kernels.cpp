// Compiles the loops of a selection for each instruction set, and picks one set at run time.

#include "cpu/simd/select_kernels.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/simd/select_kernels.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "cpu/simd/vector-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace lanesort::cpu::HWY_NAMESPACE {

enum class Relation : std::uint8_t { less, greater, equal };

template <Relation relation, class Code>
HWY_INLINE Mask<Code> compare(Vec<Code> codes, Code bound) {
  if constexpr (relation == Relation::equal) return hn::Eq(codes, splat(bound));
  return relation == Relation::less ? hn::Lt(codes, splat(bound)) : hn::Gt(codes, splat(bound));
}

/// A bit for each of 32 codes that has this relation to `bound`.
template <Relation relation, class Code>
HWY_INLINE std::uint64_t compare_32(const Code* codes, Code bound) {
#if HWY_TARGET == HWY_AVX2
  // Packing the masks into one vector of bytes takes half the instructions of extracting each one's bits.
  Vectors<Code, 4> eights;
#pragma GCC unroll 4
  for (std::size_t i = 0; i < 4; ++i) {
    eights[i].raw = compare<relation>(load(codes + 8 * i), bound).raw;
    if constexpr (sizeof(Code) == 8) {
      const __m256i both = _mm256_packs_epi32(eights[i].raw, compare<relation>(load(codes + 8 * i + 4), bound).raw);
      eights[i].raw = _mm256_permute4x64_epi64(both, 0xD8);
    }
  }
  const __m256i bytes = _mm256_packs_epi16(_mm256_packs_epi32(eights[0].raw, eights[1].raw),
                                           _mm256_packs_epi32(eights[2].raw, eights[3].raw));
  const __m256i in_order = _mm256_permutevar8x32_epi32(bytes, _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7));
  return static_cast<std::uint32_t>(_mm256_movemask_epi8(in_order));
#else
  std::uint64_t bits = 0;
#pragma GCC unroll 16
  for (std::size_t i = 0; i < 32; i += lanes<Code>)
    bits |= std::uint64_t{bits_of<Code>(compare<relation>(load(codes + i), bound))} << i;
  return bits;
#endif
}

/// A bit for each of up to 64 codes that has this relation to `bound`.
template <Relation relation, class Code>
HWY_INLINE std::uint64_t compare_word(const Code* codes, std::size_t size, Code bound) {
  std::uint64_t bits = 0;
  if constexpr (sizeof(Code) <= 8) {
    if (size == 64) return compare_32<relation>(codes, bound) | compare_32<relation>(codes + 32, bound) << 32;
    std::size_t i = 0;
    for (; i + lanes<Code> <= size; i += lanes<Code>)
      bits |= std::uint64_t{bits_of<Code>(compare<relation>(load(codes + i), bound))} << i;
    bits |= std::uint64_t{bits_of<Code>(compare<relation>(load_first(codes + i, size - i), bound))} << i;
    return bits & ((std::uint64_t{1} << size) - 1);
  } else {
    for (std::size_t i = 0; i < size; ++i) {
      const bool holds = relation == Relation::equal  ? codes[i] == bound
                         : relation == Relation::less ? codes[i] < bound
                                                      : codes[i] > bound;
      bits |= std::uint64_t{holds} << i;
    }
    return bits;
  }
}

HWY_INLINE std::size_t toggle(std::uint64_t& word, std::uint64_t bits) {
  word ^= bits;
  return hwy::PopCount(bits);
}

template <class Code>
std::size_t toggle_before(const Code* codes, std::size_t size, Code bound, std::size_t ties, std::uint64_t* marks) {
  ties = std::min(ties, size);
  std::size_t count = 0;
  std::size_t i = 0;
  for (; i + 64 <= ties; i += 64) count += toggle(*marks++, ~compare_word<Relation::greater>(codes + i, 64, bound));
  if (i < ties) count += toggle(*marks, compare_word<Relation::equal>(codes + i, ties - i, bound));
  for (; i + 64 <= size; i += 64) count += toggle(*marks++, compare_word<Relation::less>(codes + i, 64, bound));
  if (i < size) count += toggle(*marks, compare_word<Relation::less>(codes + i, size - i, bound));
  return count;
}

std::uint64_t* list_set_bits(const std::uint64_t* marks, std::size_t begin, std::size_t end, std::uint64_t* positions,
                             const std::uint64_t* limit) {
  constexpr std::ptrdiff_t batch = 4;
  for (std::size_t word = begin; word < end; ++word) {
    std::uint64_t bits = marks[word];
    std::uint64_t* const after = positions + hwy::PopCount(bits);
    // Whole batches, even past the last bit, make the branch easier to predict.
    if (limit - after >= batch) {
      do {
#pragma GCC unroll 4
        for (std::ptrdiff_t i = 0; i < batch; ++i, bits &= bits - 1) *positions++ = 64 * word + std::countr_zero(bits);
      } while (bits != 0);
    }
    for (; bits != 0; bits &= bits - 1) *positions++ = 64 * word + std::countr_zero(bits);
    positions = after;
  }
  return positions;
}

template <class Code>
std::size_t find_equal(const Code* codes, std::size_t size, Code wanted, std::size_t skipped) {
  for (std::size_t i = 0; i < size; i += 64) {
    std::uint64_t bits = compare_word<Relation::equal>(codes + i, std::min<std::size_t>(size - i, 64), wanted);
    const std::size_t count = hwy::PopCount(bits);
    if (count > skipped) {
      for (; skipped > 0; --skipped) bits &= bits - 1;
      return i + std::countr_zero(bits);
    }
    skipped -= count;
  }
  return size;
}

template <class Code>
void column_minima(const Code* codes, std::size_t rows, std::size_t columns, Code* minima) {
  if constexpr (sizeof(Code) <= 8) {
    constexpr std::size_t vectors = std::min<std::size_t>(minima_granule / lanes<Code>, 8);
    for (std::size_t column = 0; column < columns; column += vectors * lanes<Code>) {
      Vectors<Code, vectors> least;
#pragma GCC unroll 8
      for (std::size_t v = 0; v < vectors; ++v) least[v] = load(codes + column + v * lanes<Code>);
      for (std::size_t row = 1; row < rows; ++row) {
        const Code* const from = codes + row * columns + column;
#pragma GCC unroll 8
        for (std::size_t v = 0; v < vectors; ++v) least[v] = hn::Min(least[v], load(from + v * lanes<Code>));
      }
#pragma GCC unroll 8
      for (std::size_t v = 0; v < vectors; ++v) store(least[v], minima + column + v * lanes<Code>);
    }
  } else {
    std::copy_n(codes, columns, minima);
    for (std::size_t row = 1; row < rows; ++row) {
      for (std::size_t i = 0; i < columns; ++i) minima[i] = std::min(minima[i], codes[row * columns + i]);
    }
  }
}

template <class Code>
constexpr SelectKernels<Code> select_table = {toggle_before<Code>, find_equal<Code>, column_minima<Code>};

const SelectKernels<std::uint32_t>* select32() { return &select_table<std::uint32_t>; }
const SelectKernels<std::uint64_t>* select64() { return &select_table<std::uint64_t>; }
const SelectKernels<u128>* select128() { return &select_table<u128>; }

}  // namespace lanesort::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace lanesort::cpu {

HWY_EXPORT(select32);
HWY_EXPORT(select64);
HWY_EXPORT(select128);
HWY_EXPORT(list_set_bits);

std::uint64_t* list_marks(const std::uint64_t* marks, std::size_t begin, std::size_t end, std::uint64_t* positions,
                          const std::uint64_t* limit) {
  return HWY_DYNAMIC_DISPATCH(list_set_bits)(marks, begin, end, positions, limit);
}

template <>
const SelectKernels<std::uint32_t>& select_kernels() {
  return *HWY_DYNAMIC_DISPATCH(select32)();
}

template <>
const SelectKernels<std::uint64_t>& select_kernels() {
  return *HWY_DYNAMIC_DISPATCH(select64)();
}

template <>
const SelectKernels<u128>& select_kernels() {
  return *HWY_DYNAMIC_DISPATCH(select128)();
}

}  // namespace lanesort::cpu
#endif
