// The ranks that kth looks for, and the rows of results that it and top_k pick from a sort.
#pragma once

#include "gpu/runtime/access.hpp"
#include "gpu/runtime/verdict.hpp"
#include "ops/kth.hpp"

namespace lanesort::gpu {

/// The slices of a problem's ranks and results: a row for each slice or segment.
inline Slices result_rows(const Problem& problem, std::int64_t length) {
  return problem.segments ? Slices{length, 1, {problem.segments.count}} : with_length(problem.slices, length);
}

/// The ranks of a problem, as a launch argument.
struct Ranks {
  Data data;
  std::optional<VerdictWriter> writer;  // Present if a rank that is out of range is an error.

  struct Rank {
    Index value;  // From the start, and zero if it is out of range.
    Bool in_range;
  };
  struct Traced {
    Accessor ranks;
    DType type;
    std::optional<VerdictWriter::Traced> writer;

    /// A rank among `length` elements. With a writer, it reports a rank that is out of range.
    [[nodiscard]] Rank read(const Index& row, const Index& column, const Index& length) const;
  };
  [[nodiscard]] Traced bind(Binder& binder) const;
};

/// Writes the results at the problem's ranks. If `order` is present, it is the argsort of `in`. Otherwise `in` is
/// sorted already, and there are no indices.
void plan_pick_ranks(Schedule& schedule, const KthProblem& problem, const Operand& order);

/// The argsort of the problem's slices or segments, in scratch.
Operand plan_order(Schedule& schedule, const SortProblem& problem);

/// Sorts the problem's slices or segments, which may be empty.
void plan_sort_or_check(Schedule& schedule, const SortProblem& problem);

}  // namespace lanesort::gpu
