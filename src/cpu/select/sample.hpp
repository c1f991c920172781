// The statistics of Floyd and Rivest's selection: how large a sample to take, and how far a rank may stray in it.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>

namespace lanesort::cpu {

/// One key from a random place in each of `count` equal strata.
class Sample {
 public:
  /// To bracket so many ranks among `size` keys. It balances the cost of the sample against that of the candidates.
  static Sample for_ranks(std::size_t size, std::size_t ranks) {
    const double root = std::cbrt(deviations / 2 * static_cast<double>(ranks * size));
    const double count = std::min(root * root, most_count);
    return {size, count, static_cast<double>(ranks) * (deviations * std::sqrt(count) + 4 * slack)};
  }

  /// To find a bound on the first `k` of `size` keys.
  static Sample for_first(std::size_t size, std::size_t k) {
    const double count = std::min(4 * std::sqrt(static_cast<double>(size)), most_count);
    const double expected = static_cast<double>(k) / static_cast<double>(size) * count;
    return {size, count, expected + deviations * std::sqrt(expected) + 4 * slack};
  }

  // Neither of these falls as the number of keys grows, so scratch that is sized by them serves fewer keys too.
  [[nodiscard]] std::size_t count() const { return count_; }
  /// Room for the keys within the brackets, which is seldom too little.
  [[nodiscard]] std::size_t capacity() const { return capacity_; }

  /// Where sampled key `i` is taken. It does not fall as `i` rises.
  [[nodiscard]] std::size_t position(std::size_t i, std::uint64_t seed) const {
    std::uint64_t bits = (i + seed) * 0x9E3779B97F4A7C15;
    bits = (bits ^ bits >> 32) * 0xD6E8FEB86659FD93;
    const auto place = static_cast<std::int64_t>(i << 32 | bits >> 32);
    return std::min<std::size_t>(static_cast<std::int64_t>(static_cast<double>(place) * 0x1p-32 * stride_), last_);
  }

  /// Two ranks in the sample. Rank 0 stands for the start of the order, and `count()` for its end.
  struct Bracket {
    std::size_t low;
    std::size_t high;
  };

  /// The bracket that holds the key of this rank, in all but about one case in a thousand.
  [[nodiscard]] Bracket bracket(std::size_t rank) const {
    const auto count = static_cast<double>(count_);
    const double middle = static_cast<double>(rank) / stride_;
    const double reach = deviations * std::sqrt(std::max(middle * (1 - middle / count), 0.0)) + slack;
    return {static_cast<std::size_t>(std::max(middle - reach, 0.0)),
            static_cast<std::size_t>(std::min(middle + reach, count))};
  }

 private:
  static constexpr double deviations = 3.5;
  static constexpr double slack = 3;  // Sampled keys, for ranks near an end, where the normal law does not hold.
  static constexpr double most_count = 1 << 17;

  Sample(std::size_t size, double count, double bracketed)
      : last_(size - 1),
        count_(static_cast<std::size_t>(count)),
        capacity_(static_cast<std::size_t>(1.25 * bracketed / count * static_cast<double>(size))),
        stride_(static_cast<double>(size) / static_cast<double>(count_)) {}

  std::size_t last_;
  std::size_t count_;
  std::size_t capacity_;
  double stride_;
};

}  // namespace lanesort::cpu
