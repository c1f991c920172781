// Seeded keys of any type, and the ordering contract written plainly, by the keys' values rather than their bits.
#pragma once

#include <cstddef>
#include <cstdint>
#include <random>
#include <span>
#include <vector>

#include <lanesort/options.hpp>

#include "core/dtype.hpp"

namespace lanesort::test {

using Random = std::mt19937_64;
using Bytes = std::vector<std::byte>;

/// From 0 to `count - 1`.
inline std::int64_t below(Random& random, std::int64_t count) { return static_cast<std::int64_t>(random() % count); }

template <class T>
T one_of(Random& random, std::initializer_list<T> choices) {
  return choices.begin()[below(random, choices.size())];
}

DType any_key_type(Random& random);

enum class Pattern : std::uint8_t {
  random_bits,
  few_distinct,
  extremes,    // Zeros, NaNs and infinities of both signs, subnormals, and the least and greatest integers.
  some_bytes,  // Some bytes are the same in all keys.
  all_equal,
  rising,
  falling,
};
Pattern any_pattern(Random& random);

Bytes make_keys(DType type, std::int64_t count, Pattern pattern, Random& random);
Bytes random_bytes(std::int64_t count, Random& random);

/// Whether key `a` must come before key `b`.
bool comes_before(const std::byte* a, const std::byte* b, DType type, const SortOptions& options);

/// The positions that `std::stable_sort` puts `keys` in.
std::vector<std::int64_t> stable_order(std::span<const std::byte* const> keys, DType type, const SortOptions& options);

}  // namespace lanesort::test
