// The generator of seeded keys for the benchmarks, the tuner and the tests.
#pragma once

#include <cstdint>

#include "../names.hpp"
#include "reference.hpp"

namespace lanesort::cli {

enum class Distribution : std::uint8_t {
  uniform,         // Over all of an integer type's values, or from -1 to 1.
  normal,          // A standard one, or with a sixteenth of an integer type's range as its deviation.
  few_distinct,    // 16 uniform values.
  zipf,            // 65,536 uniform values, by Zipf's law with exponent 1.3.
  all_equal,       // One uniform value.
  below_2_16,      // Whole numbers.
  small_integers,  // From -2 to 2, so that their sums are exact as floats.
  runs,            // Uniform values, each repeated a random number of times, 4 on average.

  // Bit patterns, which as floats include NaNs and subnormals.
  random_bits,
  clustered,   // Each byte is 0 or 1, so no digit is constant and none splits the keys well.
  some_bytes,  // Some bytes are the same in all keys.
  extremes,    // Zeros, NaNs and infinities of both signs, subnormals, and the least and greatest integers.
  rising,      // The position.
  falling,     // The position from the end.

  // Uniform keys, arranged within each run. These must come last.
  sorted,
  reversed,
  nearly_sorted,  // One key in a hundred is out of place.
  organ_pipe,     // Rising, then falling.
  sawtooth,       // Rising again and again, with as many keys to a tooth as there are teeth.
  median_killer,  // Musser's sequence, on which a median-of-3 quicksort takes quadratic time.
};

/// Those that `lanesort bench` offers.
inline constexpr Names<Distribution, 9> distribution_names{{
    {"uniform", Distribution::uniform},
    {"normal", Distribution::normal},
    {"few-distinct", Distribution::few_distinct},
    {"zipf", Distribution::zipf},
    {"sorted", Distribution::sorted},
    {"reversed", Distribution::reversed},
    {"nearly-sorted", Distribution::nearly_sorted},
    {"all-equal", Distribution::all_equal},
    {"organ-pipe", Distribution::organ_pipe},
}};

/// Fills a host array. A run is a slice along `axis`, or each `segment_length` elements of one if that is not 0.
void generate(const detail::ArrayRef& keys, Distribution distribution, std::uint64_t seed, int axis = -1,
              std::int64_t segment_length = 0);

}  // namespace lanesort::cli
