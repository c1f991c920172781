// The middle of some timings, their spread, and whether two sets of them really differ.
#pragma once

#include <algorithm>
#include <cstddef>
#include <span>
#include <vector>

namespace lanesort::cli {

struct Statistics {
  double median = 0;
  double spread = 0;  // Half the distance between the quartiles, as a share of the median.
  std::size_t count = 0;
};

/// All zeros if there are no samples.
inline Statistics statistics_of(std::span<const double> samples) {
  if (samples.empty()) return {};
  std::vector<double> sorted(samples.begin(), samples.end());
  std::sort(sorted.begin(), sorted.end());
  const auto quantile = [&](double share) {
    const double place = share * static_cast<double>(sorted.size() - 1);
    const auto below = static_cast<std::size_t>(place);
    const double step = sorted[std::min(below + 1, sorted.size() - 1)] - sorted[below];
    return sorted[below] + step * (place - static_cast<double>(below));
  };
  const double median = quantile(0.5);
  return {median, median > 0 ? (quantile(0.75) - quantile(0.25)) / 2 / median : 0, sorted.size()};
}

/// The share by which the greater median must exceed the lesser: twice the sum of the spreads, and at least `floor`.
inline double noise_between(const Statistics& a, const Statistics& b, double floor) {
  constexpr double unknown_spread = 0.125;  // One or two samples say nothing about it, so assume a busy machine.
  const auto spread = [&](const Statistics& s) { return s.count < 3 ? std::max(s.spread, unknown_spread) : s.spread; };
  return std::max(floor, 2 * (spread(a) + spread(b)));
}

/// Whether `a` takes less time than `b`, by more than the noise.
inline bool faster_beyond_noise(const Statistics& a, const Statistics& b, double floor = 0.03) {
  return a.median * (1 + noise_between(a, b, floor)) < b.median;
}

}  // namespace lanesort::cli
