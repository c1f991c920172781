#include "inputs.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <numbers>
#include <numeric>
#include <utility>

#include "parallel.hpp"

namespace lanesort::cli {
namespace {

/// SplitMix64, since the standard library's distributions differ between implementations. Each key has a stream of its
/// own, so keys can be drawn in any order.
class SplitMix {
 public:
  SplitMix(std::uint64_t seed, std::uint64_t stream) : state_(mix(mix(seed) + stream)) {}

  std::uint64_t word() { return mix(state_ += 0x9e3779b97f4a7c15); }
  u128 bits() {
    const u128 high = word();
    return high << 64 | word();
  }
  /// In (0, 1].
  double share() { return static_cast<double>((word() >> 11) + 1) * 0x1p-53; }
  double normal() {
    const double radius = std::sqrt(-2 * std::log(share()));
    return radius * std::cos(2 * std::numbers::pi * share());
  }
  /// From 1 up, with a probability that falls as the power 1.3. It is Devroye's rejection method.
  std::uint64_t zipf() {
    const double first = std::pow(2, 0.3);
    while (true) {
      const double x = std::floor(std::pow(share(), -1 / 0.3));
      const double t = std::pow(1 + 1 / x, 0.3);
      if (x < 0x1p52 && share() * x * (t - 1) / (first - 1) <= t / first) return static_cast<std::uint64_t>(x);
    }
  }

 private:
  static std::uint64_t mix(std::uint64_t x) {
    x = (x ^ x >> 30) * 0xbf58476d1ce4e5b9;
    x = (x ^ x >> 27) * 0x94d049bb133111eb;
    return x ^ x >> 31;
  }

  std::uint64_t state_;
};

u128 uniform_key(DType type, SplitMix random) {
  if (is_float(type)) return bits_of({DType::f64, 0, 2 * random.share() - 1}, type);
  return type == DType::boolean ? random.word() & 1 : random.bits();
}

u128 normal_key(DType type, SplitMix random) {
  const double value = random.normal();
  if (is_float(type)) return bits_of({DType::f64, 0, value}, type);
  if (type == DType::boolean) return value > 0;
  const auto offset = static_cast<i128>(std::clamp(value, -7.0, 7.0) / 8 * static_cast<double>(top_bit(type)));
  return offset + (is_signed_integer(type) ? 0 : top_bit(type));
}

u128 extreme_key(DType type, SplitMix random) {
  if (random.word() % 4 == 0) return random.bits();
  const u128 sign = top_bit(type);
  const u128 infinity = infinity_bits(type);
  const std::array<u128, 9> magnitudes{0, 0, 1, 2, infinity, infinity - 1, (infinity + 1) % sign, sign - 1, sign / 2};
  const u128 magnitude = magnitudes[random.word() % magnitudes.size()];
  return random.word() % 2 == 0 ? magnitude | sign : magnitude;
}

/// The bits of key `i` of `count`, before any arranging. Those past the key's width may be anything.
u128 draw_key(DType type, Distribution distribution, std::uint64_t seed, std::int64_t i, std::int64_t count) {
  constexpr u128 low_bit_of_each_byte = ~u128{0} / 0xff;
  SplitMix random(seed, i);
  const auto shared = [&](std::uint64_t index) { return SplitMix(~seed, index); };
  switch (distribution) {
    case Distribution::normal:
      return normal_key(type, random);
    case Distribution::few_distinct:
      return uniform_key(type, shared(random.word() % 16));
    case Distribution::zipf:
      return uniform_key(type, shared(random.zipf() % 65536));
    case Distribution::all_equal:
      return uniform_key(type, shared(0));
    case Distribution::below_2_16:
      return bits_of({DType::u64, random.word() % 65536}, type);
    case Distribution::small_integers:
      return bits_of({DType::i64, u128{random.word() % 5} - 2}, type);
    case Distribution::random_bits:
      return type == DType::boolean && random.word() % 2 == 0 ? 0 : random.bits();
    case Distribution::clustered:
      return random.bits() & low_bit_of_each_byte;
    case Distribution::some_bytes:
      return shared(0).bits() ^ (random.bits() & (shared(1).bits() & low_bit_of_each_byte) * 0xff);
    case Distribution::extremes:
      return extreme_key(type, random);
    case Distribution::rising:
      return i;
    case Distribution::falling:
      return count - 1 - i;
    default:
      return uniform_key(type, random);
  }
}

/// Rearranges the positions of one run, which are in the order of their keys.
void arrange(std::span<std::int64_t> run, Distribution distribution, SplitMix random) {
  const std::vector<std::int64_t> sorted(run.begin(), run.end());
  const std::size_t n = run.size();
  if (distribution == Distribution::reversed) {
    std::reverse(run.begin(), run.end());
  } else if (distribution == Distribution::nearly_sorted) {
    for (std::size_t swaps = (n + 199) / 200; swaps > 0; --swaps) {
      const std::size_t first = random.word() % n;
      std::swap(run[first], run[random.word() % n]);
    }
  } else if (distribution == Distribution::organ_pipe) {
    for (std::size_t i = 0; i < n; ++i) run[i % 2 == 0 ? i / 2 : n - 1 - i / 2] = sorted[i];
  } else if (distribution == Distribution::sawtooth) {
    const auto tooth = static_cast<std::size_t>(std::sqrt(n));
    for (std::size_t i = 0; i < n; ++i) run[i] = sorted[i % tooth * (n / tooth)];
  } else if (distribution == Distribution::median_killer) {
    const std::size_t half = n / 4 * 2;
    for (std::size_t i = 1; i < half; i += 2) run[i] = sorted[i + half - 1];
    for (std::size_t i = 0; i < half; ++i) run[half + i] = sorted[2 * i + 1];
  }
}

}  // namespace

void generate(const detail::ArrayRef& keys, Distribution distribution, std::uint64_t seed, int axis,
              std::int64_t segment_length) {
  const DType type = keys.element.type;
  const HostSlices slices(keys, axis);
  const std::int64_t length = slices.length();
  const std::int64_t run_length = segment_length > 0 ? segment_length : length;
  for (std::int64_t slice = 0; slice < slices.count(); ++slice) {
    for_each_index(length, [&](std::int64_t i) {
      const u128 bits = draw_key(type, distribution, seed, slice * length + i, slices.count() * length);
      std::memcpy(slices.at(slice, i), &bits, keys.element.bytes);
    });
    if (distribution == Distribution::runs) {
      SplitMix random(~seed, slice);
      for (std::int64_t i = 1; i < length; ++i) {
        if (random.word() % 4 != 0) slices.set(slice, i, slices.at(slice, i - 1));
      }
    }
    if (distribution < Distribution::sorted) continue;

    const Bytes drawn = slices.read(slice);
    std::vector<std::int64_t> order(length);
    std::iota(order.begin(), order.end(), 0);
    for (std::int64_t begin = 0; begin < length; begin += run_length) {
      const std::span run = std::span(order).subspan(begin, std::min(run_length, length - begin));
      sort_positions(run, drawn, type, {});
      arrange(run, distribution, SplitMix(~seed, slice * length + begin));
    }
    slices.gather(slice, drawn, order);
  }
}

}  // namespace lanesort::cli
