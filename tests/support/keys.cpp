#include "support/keys.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <numeric>
#include <tuple>

#include "support/load.hpp"

namespace lanesort::test {
namespace {

/// A key's place in ascending order: by its class, then its value, then by what is left to break ties.
struct Rank {
  int band = 0;  // -1 and 1 for NaNs before and after all numbers.
  double real = 0;
  u128 integer = 0;
};

Rank rank_of(const std::byte* key, DType type, const SortOptions& options) {
  const std::uint32_t width = 8 * facts_of(type).bytes;
  u128 bits = 0;
  std::memcpy(&bits, key, width / 8);
  const u128 sign = u128{1} << (width - 1);
  if (type == DType::boolean) return {.integer = bits != 0};
  if (is_signed_integer(type)) return {.band = (bits & sign) != 0 ? -1 : 0, .integer = bits};
  if (is_unsigned_integer(type)) {
    if (options.bits.end < 128) bits %= u128{1} << options.bits.end;
    return {.integer = options.bits.begin < 128 ? bits >> options.bits.begin : 0};
  }

  const double value = type == DType::f64   ? load<double>(key)
                       : type == DType::f32 ? load<float>(key)
                       : type == DType::f16 ? static_cast<float>(load<f16>(key))
                                            : static_cast<float>(load<bf16>(key));
  const bool negative = (bits & sign) != 0;
  if (!std::isnan(value)) return {.real = value, .integer = options.signed_zeros && !negative};
  if (options.nans == Nans::by_sign) return {.band = negative ? -1 : 1, .integer = negative ? ~bits : bits};
  return {.band = options.nans == Nans::last && options.descending ? -1 : 1};
}

bool ranks_before(const Rank& a, const Rank& b, bool descending) {
  const auto x = std::tie(a.band, a.real, a.integer);
  const auto y = std::tie(b.band, b.real, b.integer);
  return descending ? y < x : x < y;
}

u128 random_bits(Random& random) {
  const u128 high = random();
  return high << 64 | random();
}

u128 extreme(const DTypeFacts& type, Random& random) {
  const u128 sign = u128{1} << (8 * type.bytes - 1);
  const u128 infinity = (sign - 1) >> type.mantissa_bits << type.mantissa_bits;
  const u128 magnitude =
      one_of<u128>(random, {0, 0, 1, 2, infinity, infinity - 1, (infinity + 1) % sign, sign - 1, sign / 2});
  return magnitude | (below(random, 2) == 0 ? sign : 0);
}

}  // namespace

DType any_key_type(Random& random) { return static_cast<DType>(below(random, static_cast<int>(DType::opaque))); }

Pattern any_pattern(Random& random) {
  using enum Pattern;
  return one_of(random, {random_bits, random_bits, few_distinct, extremes, extremes, some_bytes, some_bytes, all_equal,
                         rising, falling});
}

Bytes make_keys(DType type, std::int64_t count, Pattern pattern, Random& random) {
  const DTypeFacts& facts = facts_of(type);
  std::array<u128, 5> palette{};
  for (u128& colour : palette) colour = random_bits(random);
  u128 varying = 0;
  for (int byte = 0; byte < 16; ++byte) varying = varying << 8 | (below(random, 2) == 0 ? 0xff : 0);

  Bytes keys(count * facts.bytes);
  for (std::int64_t i = 0; i < count; ++i) {
    u128 bits = palette[0];
    if (pattern == Pattern::random_bits) bits = random_bits(random);
    if (pattern == Pattern::few_distinct) bits = palette[below(random, palette.size())];
    if (pattern == Pattern::extremes) bits = below(random, 4) == 0 ? random_bits(random) : extreme(facts, random);
    if (pattern == Pattern::some_bytes) bits ^= random_bits(random) & varying;
    if (pattern == Pattern::rising) bits = i;
    if (pattern == Pattern::falling) bits = count - 1 - i;
    if (type == DType::boolean && pattern == Pattern::random_bits && below(random, 2) == 0) bits = 0;
    std::memcpy(&keys[i * facts.bytes], &bits, facts.bytes);
  }
  return keys;
}

Bytes random_bytes(std::int64_t count, Random& random) {
  Bytes bytes(count + 8);
  for (std::int64_t i = 0; i < count; i += 8) {
    const std::uint64_t word = random();
    std::memcpy(&bytes[i], &word, 8);
  }
  bytes.resize(count);
  return bytes;
}

bool comes_before(const std::byte* a, const std::byte* b, DType type, const SortOptions& options) {
  return ranks_before(rank_of(a, type, options), rank_of(b, type, options), options.descending);
}

std::vector<std::int64_t> stable_order(std::span<const std::byte* const> keys, DType type, const SortOptions& options) {
  std::vector<Rank> ranks;
  for (const std::byte* key : keys) ranks.push_back(rank_of(key, type, options));
  std::vector<std::int64_t> order(keys.size());
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(),
                   [&](auto a, auto b) { return ranks_before(ranks[a], ranks[b], options.descending); });
  return order;
}

}  // namespace lanesort::test
