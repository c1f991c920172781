// kth selects a few ranks from each slice or segment. For more, or in short slices, it picks them from a sort.

#include "ops/kth.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <utility>

#include <lanesort/error.hpp>

#include "cpu/select/rows.hpp"
#include "cpu/select/select.hpp"

namespace lanesort::cpu {
namespace {

/// One row of `ranks`, which another thread may be changing.
class RankRow {
 public:
  RankRow(const KthProblem& problem, std::size_t row)
      : line_(problem.slices, problem.ranks, row), type_(problem.ranks.element.type) {}

  [[nodiscard]] i128 operator[](std::size_t i) const {
    if (type_ == DType::i64) return read_once<std::int64_t>(line_[i]);
    if (type_ == DType::i32) return read_once<std::int32_t>(line_[i]);
    return line_.index(i);
  }

  /// A rank among `size` elements, counted from the start. One that is out of range gives `size`.
  static std::size_t resolve(i128 rank, std::size_t size) {
    return static_cast<std::size_t>(std::min<u128>(rank < 0 ? rank + size : rank, size));
  }

 private:
  Line line_;
  DType type_;
};

void check_ranks(const KthProblem& problem) {
  const bool shared = std::ranges::all_of(std::span(problem.ranks.slice_strides).first(problem.slices.rank),
                                          [](std::int64_t stride) { return stride == 0; });
  const std::size_t length = length_of(problem.slices);
  for (std::size_t row = 0; row < (shared ? 1 : count_of(problem.slices)); ++row) {
    const RankRow ranks(problem, row);
    for (std::int64_t i = 0; i < problem.rank_count; ++i) {
      const i128 rank = ranks[i];
      if (RankRow::resolve(rank, length) < length) continue;
      throw InvalidArgument(fmt::format("rank {} is out of range for an axis of {} elements", rank, length));
    }
  }
}

/// Whether a sort would move the keys alone, which is several times as fast as one that finds positions.
bool sorts_keys_alone(const KthProblem& problem) { return !problem.indices && problem.callable == nullptr; }

/// Up to this length, sorting a whole slice, or all its segments, is as fast as selecting from it.
std::int64_t longest_sorted(const KthProblem& problem) {
  return problem.rank_count * (sorts_keys_alone(problem) ? 96 : 32) * std::max<std::int64_t>(problem.segments.count, 1);
}

bool can_select(const KthProblem& problem) {
  return has_plain_key(problem) && static_cast<std::size_t>(problem.rank_count) <= most_selected_ranks;
}

bool kth_selects(const KthProblem& problem) {
  return can_select(problem) && problem.slices.length > longest_sorted(problem);
}

void kth_by_selection(const KthProblem& problem, Work work) {
  const Operand keys = contiguous_keys(problem, work);
  const KeyFormat format(keys.element.type, problem.order);
  const auto count = static_cast<std::size_t>(problem.rank_count);
  const auto scratch_for = [&](std::size_t size, int /*threads*/) { return select_ranks_scratch(format, size, count); };
  for_each_row(problem, work, scratch_for, [&](const RowSource& source, int threads, std::byte* scratch) {
    const RankRow ranks(problem, source.row);
    const ResultRow results(problem, problem.in, source);
    std::array<std::uint64_t, most_selected_ranks> wanted;  // Rising, by insertion.
    std::array<std::size_t, most_selected_ranks> columns;   // Where the result for each goes.
    std::size_t found = 0;
    for (std::size_t i = 0; i < count; ++i) {
      const std::size_t rank = RankRow::resolve(ranks[i], source.size);
      if (rank == source.size) {
        results.set_missing(i);
        continue;
      }
      std::size_t slot = found++;
      for (; slot > 0 && wanted[slot - 1] > rank; --slot) {
        wanted[slot] = wanted[slot - 1];
        columns[slot] = columns[slot - 1];
      }
      wanted[slot] = rank;
      columns[slot] = i;
    }
    if (found == 0) return;
    const std::byte* const first = Line(problem.slices, keys, source.slice)[source.begin];
    select_ranks(format, first, source.size, std::span(wanted).first(found), threads, scratch);
    for (std::size_t i = 0; i < found; ++i) results.set(columns[i], wanted[i]);
  });
}

void kth_by_sorting(const KthProblem& problem, Work work) {
  const Slices& slices = problem.slices;
  SortProblem whole = problem;
  Operand order;
  if (sorts_keys_alone(problem)) {
    whole.out = work.take_dense(slices, problem.in.element);
    if (slices.length > 0) work.sort(whole);
  } else {
    order =
        order_of(problem, slices, problem.in, element_for(slices.length >> 32 == 0 ? DType::u32 : DType::u64), work);
  }
  for_each_row(problem, work, [&](const RowSource& source) {
    const RankRow ranks(problem, source.row);
    const ResultRow results(problem, order ? problem.in : whole.out, source);
    for (std::int64_t i = 0; i < problem.rank_count; ++i) {
      const std::size_t rank = RankRow::resolve(ranks[i], source.size);
      if (rank == source.size) {
        results.set_missing(i);
      } else {
        results.set(i, order ? position_at(Line(slices, order, source.slice), source, rank) : rank);
      }
    }
  });
}

void kth(const KthProblem& problem, Work work) {
  if (work.runs() || problem.slices.rank > 0 || !can_select(problem))
    return (kth_selects(problem) ? kth_by_selection : kth_by_sorting)(problem, work);
  KthProblem shorter = problem;  // A plan's scratch must serve a shorter array, and also fewer segments.
  shorter.slices.length = std::min(problem.slices.length, longest_sorted(problem));
  kth_by_sorting(shorter, work);
  if (problem.segments || kth_selects(problem)) kth_by_selection(problem, work);
}

}  // namespace

Outline outline(const KthProblem& problem, const Resources& resources) {
  const std::size_t bytes = measure_steps(resources.threads, [&](Work work) { kth(problem, work); });
  if (kth_selects(problem))
    return {"selection", "The ranks are few, so only the keys that are likely to be near them are searched.", bytes};
  return {"full sort", "Selection would not be faster with this length and number of ranks, or with this order.",
          bytes};
}

void run(const KthProblem& problem, const Resources& resources) {
  if (!problem.segments) check_ranks(problem);
  run_steps(problem, resources, [&](Work work) { kth(problem, work); });
}

}  // namespace lanesort::cpu
