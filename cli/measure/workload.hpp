// A call to be timed, with seeded input and the right answer to it.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include <lanesort/array.hpp>
#include <lanesort/detail/call.hpp>

#include "inputs.hpp"

namespace lanesort::cli {

/// `lexsort` has three columns. `searchsorted` looks for as many needles, of the distribution, as there are uniform
/// keys. A scan or `reduce` sums into its input's type (bools into int32), and its floats are small whole numbers, so
/// that every order of adding gives the same bits. `take` has as many random indices as the axis has elements, `kth`
/// finds the median, a merge joins two sorted halves, and `copy_if` keeps a random half. The calls on runs take
/// `Distribution::runs` in place of `uniform`.
struct Workload {
  detail::Operation operation = detail::Operation::sort;
  DType type = DType::f32;
  Shape shape = {};
  Distribution distribution = Distribution::uniform;
  int axis = -1;
  bool descending = false;               // Also for `top_k`.
  std::int64_t segment_length = 0;       // If not 0, the 1-D array is cut into segments of this length and a rest.
  std::int64_t k = 100;                  // Of `top_k`; at most the length of a slice or segment.
  std::optional<DType> index_type = {};  // Of indices (int64 by default) or of the values of a `_by_key` (uint32).
  std::uint64_t seed = 1;

  bool operator==(const Workload&) const = default;
};

/// Whether the call takes its input flat, and writes a total.
bool is_compaction(detail::Operation operation);

/// The call's arrays with no memory, in the order of `detail::Operation`, then `lexsort`'s columns, then the segments'
/// offsets. Throws `InvalidArgument` for an axis that the shape lacks.
std::vector<detail::ArrayRef> arrays_for(const Workload& workload, const Device& device);

/// A workload as the library takes it: a `detail::Call` and its options.
class Arguments {
 public:
  /// `arrays` are as `arrays_for` gives them. Without memory they still serve for planning.
  Arguments(const Workload& workload, std::vector<detail::ArrayRef> arrays);

  /// It points into this object.
  [[nodiscard]] detail::Call call() const;

  SortOptions options;

 private:
  detail::Operation operation_;
  std::vector<detail::ArrayRef> arrays_;
  std::vector<Column> columns_;
  std::int64_t k_ = 0;
};

/// The arrays of `arrays_for`, on the host.
struct Specimen {
  explicit Specimen(const Workload& workload);

  Workload workload;
  /// Inputs from `generate`. Outputs hold a filler, so that a call that writes nothing cannot pass.
  std::vector<detail::Allocation> before;
  /// The same arrays after `run_reference`.
  std::vector<detail::Allocation> after;
  /// The bytes that any way of doing the call must read and write.
  std::int64_t least_traffic = 0;
};

}  // namespace lanesort::cli
