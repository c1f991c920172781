// Keys as ranks: unsigned words of the key's width that compare as the keys do. No key here is a NaN or -0.0.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstdint>
#include <numbers>
#include <numeric>
#include <span>
#include <utility>
#include <vector>

#include "workload.hpp"

namespace lanesort::cli {

template <class Word>
inline constexpr Word top_bit = Word{1} << (8 * sizeof(Word) - 1);

template <class Word>
Word rank_of(Word bits, DType type) {
  if (is_float(type) && (bits & top_bit<Word>) != 0) return ~bits;
  return is_float(type) || is_signed_integer(type) ? bits ^ top_bit<Word> : bits;
}

template <class Word>
Word bits_of(Word rank, DType type) {
  if (is_float(type) && (rank & top_bit<Word>) == 0) return ~rank;
  return is_float(type) || is_signed_integer(type) ? rank ^ top_bit<Word> : rank;
}

/// The bits of the nearest float of `type`.
inline std::uint64_t float_bits(double value, DType type) {
  if (type == DType::f64) return std::bit_cast<std::uint64_t>(value);
  const auto single = static_cast<float>(value);
  if (type == DType::f32) return std::bit_cast<std::uint32_t>(single);
  const std::uint16_t half = type == DType::f16 ? f16(single).bits : bf16(single).bits;
  return half == top_bit<std::uint16_t> ? 0 : half;
}

/// A stable counting sort by each byte in turn. `positions` move along, unless there are none.
template <class Word>
void sort_ranks(std::vector<Word>& ranks, std::vector<std::int64_t>& positions) {
  if (ranks.size() < 2) return;
  std::vector<Word> moved_ranks(ranks.size());
  std::vector<std::int64_t> moved_positions(positions.size());
  for (std::size_t shift = 0; shift < 8 * sizeof(Word); shift += 8) {
    std::array<std::size_t, 256> next{};
    for (const Word rank : ranks) ++next[static_cast<std::uint8_t>(rank >> shift)];
    std::exclusive_scan(next.begin(), next.end(), next.begin(), std::size_t{0});
    for (std::size_t from = 0; from < ranks.size(); ++from) {
      const std::size_t to = next[static_cast<std::uint8_t>(ranks[from] >> shift)]++;
      moved_ranks[to] = ranks[from];
      if (!positions.empty()) moved_positions[to] = positions[from];
    }
    ranks.swap(moved_ranks);
    positions.swap(moved_positions);
  }
}

/// SplitMix64, since the standard library's distributions differ between implementations.
class Random {
 public:
  explicit Random(std::uint64_t seed) : state_(seed) {}

  std::uint64_t word() {
    std::uint64_t mixed = state_ += 0x9e3779b97f4a7c15;
    mixed = (mixed ^ mixed >> 30) * 0xbf58476d1ce4e5b9;
    mixed = (mixed ^ mixed >> 27) * 0x94d049bb133111eb;
    return mixed ^ mixed >> 31;
  }
  /// In (0, 1].
  double share() { return static_cast<double>((word() >> 11) + 1) * 0x1p-53; }
  double normal() {
    const double radius = std::sqrt(-2 * std::log(share()));
    return radius * std::cos(2 * std::numbers::pi * share());
  }

 private:
  std::uint64_t state_;
};

template <class Word>
Word uniform_rank(Random& random, DType type) {
  if (is_float(type)) return rank_of(static_cast<Word>(float_bits(2 * random.share() - 1, type)), type);
  if (type == DType::boolean) return random.word() & 1;
  Word rank = random.word();
  if constexpr (sizeof(Word) == 16) rank = rank << 64 | random.word();
  return rank;
}

template <class Word>
Word normal_rank(Random& random, DType type) {
  const double value = random.normal();
  if (is_float(type)) return rank_of(static_cast<Word>(float_bits(value, type)), type);
  if (type == DType::boolean) return value > 0;
  return static_cast<Word>((std::clamp(value, -7.0, 7.0) / 8 + 1) * static_cast<double>(top_bit<Word>));
}

/// The keys of one slice or segment. `palette` seeds the values that all slices share.
template <class Word>
std::vector<Word> draw_ranks(std::size_t length, DType type, Distribution distribution, Random& random,
                             std::uint64_t palette) {
  const auto shared_value = [&](std::uint64_t index) {
    Random chooser(palette + index);
    return uniform_rank<Word>(chooser, type);
  };
  const auto draw = [&] {
    switch (distribution) {
      case Distribution::normal:
        return normal_rank<Word>(random, type);
      case Distribution::few_distinct:
        return shared_value(random.word() % 16);
      case Distribution::zipf:
        return shared_value(static_cast<std::uint64_t>(std::min(std::pow(random.share(), -1 / 0.3), 0x1p52)) % 65536);
      case Distribution::all_equal:
        return shared_value(0);
      default:
        return uniform_rank<Word>(random, type);
    }
  };
  std::vector<Word> ranks(length);
  for (Word& rank : ranks) rank = draw();
  if (distribution < Distribution::sorted || distribution == Distribution::all_equal) return ranks;

  std::vector<std::int64_t> no_positions;
  sort_ranks(ranks, no_positions);
  if (distribution == Distribution::reversed) {
    std::reverse(ranks.begin(), ranks.end());
  } else if (distribution == Distribution::nearly_sorted) {
    for (std::size_t swaps = (length + 199) / 200; swaps > 0; --swaps) {
      const std::size_t first = random.word() % length;
      std::swap(ranks[first], ranks[random.word() % length]);
    }
  } else if (distribution == Distribution::organ_pipe) {
    const std::vector<Word> rising = ranks;
    for (std::size_t i = 0; i < length; ++i) ranks[i % 2 == 0 ? i / 2 : length - 1 - i / 2] = rising[i];
  }
  return ranks;
}

}  // namespace lanesort::cli
