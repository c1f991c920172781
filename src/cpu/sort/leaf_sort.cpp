#include "cpu/sort/leaf_sort.hpp"

#include <algorithm>
#include <array>

#include "cpu/runtime/scratch.hpp"
#include "cpu/simd/loop_kernels.hpp"
#include "cpu/sort/quicksort.hpp"

namespace lanesort::cpu {
namespace {

/// Sorts words that hold only the leading bits of each code, and then sorts again wherever those bits tie.
template <class Code, class Word>
class WordSort {
 public:
  WordSort(const Code* codes, int position_bits) : codes_(codes), position_bits_(position_bits) {}

  void sort(CodeRange<Code> range, Rows rows, Word* words, const Lookahead* lookahead) const {
    const Packing<Code> packing = packing_for(range);
    const auto total = static_cast<std::uint32_t>(rows.total());
    if constexpr (sizeof(Word) == 4) {
      code_kernels<Code>().pack32(codes_, total, packing, words);
    } else {
      code_kernels<Code>().pack64(codes_, total, packing, words);
    }
    if (rows.count > 1) {
      sort_lane_rows<Word>(words, words, rows, {});
    } else {
      kernels_.sort({.data = words, .size = total, .lookahead = lookahead}, {});
    }
    if (packing.shift != 0) resolve_ties(words, rows);
  }

 private:
  [[nodiscard]] Packing<Code> packing_for(CodeRange<Code> range) const {
    const int room = 8 * static_cast<int>(sizeof(Word)) - position_bits_;
    return {range.low, std::max(0, significant_bits<Code>(range.high - range.low) - room), position_bits_};
  }

  [[nodiscard]] std::uint32_t position(Word word) const {
    return static_cast<std::uint32_t>(word) & ((1U << position_bits_) - 1);
  }

  [[nodiscard]] bool tie(Word a, Word b) const { return (a ^ b) >> position_bits_ == 0; }

  // The first word from `from` on whose key is above that of the next, or else `size`.
  std::size_t find_descent(const Word* words, std::size_t from, std::size_t size) const {
    Code previous = 0;
    for (std::size_t i = from; i < size; ++i) {
      const Code code = codes_[position(words[i])];
      if (code < previous) return i - 1;
      previous = code;
    }
    return size;
  }

  void resolve_ties(Word* words, Rows rows) const {
    const std::size_t total = rows.total();
    std::size_t row = 0;
    std::size_t tied = 0;
    for (std::size_t end = 0; end < total;) {
      // With many ties, most tied keys are equal, so one search for a descent is quicker than sorting each run.
      const bool common = tied > 16 + end / 4;
      std::size_t begin =
          common ? find_descent(words, end, total) : kernels_.find_tie(words, end, total, position_bits_);
      if (begin == total) return;
      while (rows.end(row) <= begin) ++row;
      const std::size_t resolved = std::max(end, row == 0 ? 0 : rows.end(row - 1));
      end = begin + 1;
      while (end < rows.end(row) && tie(words[begin], words[end])) ++end;
      if (end == begin + 1) continue;
      while (begin > resolved && tie(words[begin - 1], words[begin])) --begin;
      tied += common ? total : end - begin;
      resolve_run(words + begin, end - begin);
    }
  }

  // Sorts a run of tied words on their next bits. They start in the order of their positions.
  void resolve_run(Word* words, std::size_t size) const {
    if (size == 2) {
      const Word first = words[0];
      const Word second = words[1];
      const std::size_t swapped = codes_[position(second)] < codes_[position(first)] ? 1 : 0;
      words[swapped] = first;
      words[1 - swapped] = second;
      return;
    }
    CodeRange<Code> range = {~Code{0}, 0};
    for (std::size_t i = 0; i < size; ++i) {
      const Code code = codes_[position(words[i])];
      range.include({code, code});
    }
    if (range.low == range.high) return;
    const Packing<Code> packing = packing_for(range);
    for (std::size_t i = 0; i < size; ++i) {
      words[i] = packing.template word<Word>(codes_[position(words[i])], position(words[i]));
    }
    kernels_.sort({words, size}, {});
    if (packing.shift != 0) resolve_ties(words, {1, size});
  }

  const LaneKernels<Word>& kernels_ = lane_kernels<Word>();
  const Code* codes_;
  int position_bits_;
};

// Words of 32 bits sort twice as fast, which pays as long as few of them tie.
bool narrow_words_pay(const KeyFormat& format, int range_bits, int position_bits, std::size_t row_size) {
  const int room = 32 - position_bits;
  // Floats use only a few exponents, so the exponent's bits separate few of them.
  const int mantissa_bits = static_cast<int>(facts_of(format.type).mantissa_bits);
  const int wasted = mantissa_bits == 0 ? 0 : std::max(0, range_bits - mantissa_bits - 1);
  return range_bits <= room || room - wasted >= significant_bits(row_size - 1) + 2;
}

// So few keys are ordered by comparing every pair, which is quicker than packing them into words.
constexpr std::size_t most_ranked = 8;

template <class Code>
void order_by_ranks(const Code* given, std::size_t size, std::uint32_t* order) {
  std::array<Code, most_ranked> codes;
  std::array<std::uint32_t, most_ranked> ranks;
#pragma GCC unroll 8
  for (std::size_t i = 0; i < most_ranked; ++i) {
    codes[i] = i < size ? given[i] : ~Code{0};
    ranks[i] = i;
#pragma GCC unroll 8
    for (std::size_t earlier = 0; earlier < i; ++earlier) {
      const std::uint32_t passes = codes[i] < codes[earlier] ? 1 : 0;
      ranks[i] -= passes;
      ranks[earlier] += passes;
    }
  }
#pragma GCC unroll 8
  for (std::uint32_t i = 0; i < most_ranked; ++i) order[ranks[i]] = i;
}

template <class Code>
std::uint32_t* order_by(const KeyFormat& format, const std::byte* keys, Rows rows, std::byte* scratch,
                        const Lookahead* lookahead) {
  const std::size_t total = rows.total();
  Code* const codes = carve<Code>(scratch, total);
  const CodeKernels<Code>& kernels = code_kernels<Code>();
  kernels.to_codes(keys, total, format, codes);
  auto* const order = reinterpret_cast<std::uint32_t*>(codes);
  if (total <= most_ranked && rows.count == 1) {
    order_by_ranks(codes, total, order);  // The padding of `codes` has room for them all.
    return order;
  }
  const CodeRange<Code> range = kernels.range(codes, total);
  const int position_bits = significant_bits(total - 1);
  const bool narrow =
      narrow_words_pay(format, significant_bits<Code>(range.high - range.low), position_bits, total / rows.count);
  if (narrow) {
    WordSort<Code, std::int32_t>(codes, position_bits)
        .sort(range, rows, reinterpret_cast<std::int32_t*>(scratch), lookahead);
  } else {
    WordSort<Code, std::int64_t>(codes, position_bits)
        .sort(range, rows, reinterpret_cast<std::int64_t*>(scratch), lookahead);
  }
  loop_kernels().widths.unpack(scratch, narrow ? 4 : 8, total, position_bits, order);
  return order;
}

}  // namespace

std::size_t leaf_scratch(const KeyFormat& format, std::size_t keys) {
  return padded(keys * std::max<std::size_t>(format.bytes, 4)) + padded(keys * sizeof(std::int64_t));
}

std::uint32_t* order_leaf(const KeyFormat& format, const std::byte* keys, Rows rows, std::byte* scratch,
                          const Lookahead* lookahead) {
  if (format.bytes <= 4) return order_by<std::uint32_t>(format, keys, rows, scratch, lookahead);
  if (format.bytes == 8) return order_by<std::uint64_t>(format, keys, rows, scratch, lookahead);
  return order_by<u128>(format, keys, rows, scratch, lookahead);
}

}  // namespace lanesort::cpu
