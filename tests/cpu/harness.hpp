// Runs a sort through the CPU back end's own entry points, and compares every byte with a plain reference.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "core/problem.hpp"

namespace lanesort::cpu_test {

enum class Pattern : std::uint8_t {
  random_bits,
  numbers,   // Floats with no NaN or zero; integers in a range.
  specials,  // Mostly zeros, NaNs, infinities and extreme integers.
  late_tie,  // Numbers, +0 and the usual NaN, with a few other NaNs or zeros in the middle.
  rare_tie,  // Numbers, with a NaN or a zero of either sign once in thousands of keys.
  few_distinct,
  three_and_strays,  // Three values, and others too rare for a sample to find.
  all_equal,
  mostly_equal,  // One value, with strays that are close to it or anywhere.
  one_outlier,
  skewed,    // Each magnitude is equally likely.
  clusters,  // Clusters within clusters, which no choice of bins tells apart.
  sorted,
  reversed,
  nearly_sorted,
  organ_pipe,
  sawtooth,
  few_specials,  // One number and one of zero, infinity and a NaN, each with both signs.
  long_tails,    // A few hundred neighbouring values, with rare outliers on both sides.
  common_keys,   // The size sets how many there are, what share is rare, and whether a rare one ties with them.
  both_zeros,  // In dense and sparse stretches. The size sets the NaNs, and how many numbers lie on each side of zero.
};
inline constexpr int pattern_count = 21;

/// How slices lie in an array.
enum class Layout : std::uint8_t { rows, padded_rows, columns, backwards };

struct Case {
  Operation operation = Operation::sort;
  DType type = DType::i32;
  std::size_t size = 0;
  Pattern pattern = Pattern::random_bits;
  KeyOrder order;
  std::size_t value_bytes = 4;  // Of values or indices.
  int threads = 1;
  std::size_t slices = 1;
  Layout in = Layout::rows;
  Layout out = Layout::rows;  // Of the copy, the values or the indices.
  std::optional<std::vector<std::pair<std::int64_t, std::int64_t>>> segments;
  bool adjacent = false;
  std::size_t sorted_head = 0;      // So many keys at the front are put in order.
  bool flushes_subnormals = false;  // The calling thread does, as in a program that was built with fast math.
};

/// The instruction sets that are compiled in and that this processor has.
std::vector<std::int64_t> instruction_sets();

/// Runs the case on each instruction set, in dirty scratch of exactly the promised size.
/// Returns what went wrong, or an empty string.
std::string check(const Case& test);

}  // namespace lanesort::cpu_test
