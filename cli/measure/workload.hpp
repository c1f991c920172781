// A call to be timed, with seeded input and the right answer to it.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include <lanesort/array.hpp>
#include <lanesort/detail/call.hpp>

#include "../names.hpp"

namespace lanesort::cli {

/// The orders run along each slice or segment.
enum class Distribution : std::uint8_t {
  uniform,        // Over all of an integer type's values, or from -1 to 1.
  normal,         // A standard one, or with a sixteenth of an integer type's range as its deviation.
  few_distinct,   // 16 values.
  zipf,           // 65,536 values, by a power law with exponent 1.3.
  sorted,         // Ascending.
  reversed,       // Descending.
  nearly_sorted,  // One key in a hundred is out of place.
  all_equal,
  organ_pipe,  // Rising, then falling.
};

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

/// `lexsort` has three columns. `searchsorted` looks for as many needles, of the distribution, as there are uniform
/// keys. A scan sums into its input's type (bools into int32), and its floats are small whole numbers, so that every
/// order of adding gives the same bits.
struct Workload {
  detail::Operation operation = detail::Operation::sort;
  DType type = DType::f32;
  Shape shape = {};
  Distribution distribution = Distribution::uniform;
  int axis = -1;
  bool descending = false;               // Also for `top_k`.
  std::int64_t segment_length = 0;       // If not 0, the 1-D array is cut into segments of this length and a rest.
  std::int64_t k = 100;                  // Of `top_k`; at most the length of a slice.
  std::optional<DType> index_type = {};  // Of indices (int64 by default) or of `sort_by_key`'s values (uint32).
  std::uint64_t seed = 1;

  bool operator==(const Workload&) const = default;
};

/// The call's arrays with no memory, in the order of `detail::Operation`, then `lexsort`'s columns, then the segments'
/// offsets. Throws `InvalidArgument` for an axis that the shape lacks.
std::vector<detail::ArrayRef> arrays_for(const Workload& workload, const Device& device);

/// One array of a call, on the host. An output has no `before`, and an array that is only read has no `after`.
struct SpecimenArray {
  std::optional<detail::Allocation> before;
  std::optional<detail::Allocation> after;
};

/// The arrays of `arrays_for`. The answers come from plain loops that share no code with any device's.
struct Specimen {
  explicit Specimen(const Workload& workload);

  Workload workload;
  std::vector<SpecimenArray> arrays;
};

}  // namespace lanesort::cli
