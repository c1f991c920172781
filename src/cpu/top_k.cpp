// top_k finds the positions first, by selection or by a full sort, and then fetches their elements.

#include "cpu/composite.hpp"
#include "cpu/select.hpp"

namespace lanesort::cpu {
namespace {

/// Up to this length, sorting a whole slice is as fast as selecting from it.
std::int64_t longest_sorted(std::int64_t k) { return std::max<std::int64_t>(256, 4 * k); }

void sort_whole(const Problem& problem, const Work& work) {
  Problem whole = problem;
  whole.operation = Operation::argsort;
  work.sort(whole);
}

void sort_and_cut(const Problem& problem, Work work) {
  Problem whole = problem;
  whole.out = {};
  whole.indices = work.take_dense(problem.slices, problem.indices.element);
  sort_whole(whole, work);
  work.copy(with_length(problem.slices, problem.k), whole.indices, problem.indices);
}

void select(const Problem& problem, Work work) {
  const Slices& slices = problem.slices;
  const Operand keys = problem.in.stride == 1 ? problem.in : work.dense(slices, problem.in);
  const KeyFormat format(keys.element.type, problem.order);
  const auto k = static_cast<std::size_t>(problem.k);
  const int threads = threads_for(total_of(slices), pass_grain, work.threads());
  const bool together = count_of(slices) < static_cast<std::size_t>(threads);
  const int workers = together ? 1 : threads;
  const int team = together ? threads : 1;
  const std::size_t worker_bytes = select_scratch(format, length_of(slices), k, team);
  std::byte* const scratch = work.take(worker_bytes * static_cast<std::size_t>(workers));
  if (!work.runs()) return;

  const std::size_t tasks = std::min(count_of(slices), std::size_t{8} * workers);
  parallel_for(tasks, workers, [&](std::size_t task, int worker) {
    const std::size_t end = part_begin(count_of(slices), tasks, task + 1);
    for (std::size_t slice = part_begin(count_of(slices), tasks, task); slice < end; ++slice) {
      const std::uint64_t* const positions = select_first(format, Line(slices, keys, slice)[0], length_of(slices), k,
                                                          team, scratch + worker * worker_bytes);
      const Line indices(slices, problem.indices, slice);
      for (std::size_t i = 0; i < k; ++i) indices.set_index(i, positions[i]);
    }
  });
}

}  // namespace

bool top_k_selects(const Problem& problem) { return problem.slices.length > longest_sorted(problem.k); }

void top_k(const Problem& problem, Work work) {
  if (problem.k == problem.slices.length) return sort_whole(problem, work);
  if (!work.runs() && problem.slices.rank == 0) {  // A plan's scratch must serve the ways that shorter arrays take.
    Problem shorter = problem;
    shorter.slices.length = top_k_selects(problem) ? longest_sorted(problem.k) : problem.k;
    top_k(shorter, work);
  }
  if (top_k_selects(problem)) {
    select(problem, work);
  } else {
    sort_and_cut(problem, work);
  }
  work.gather(with_length(problem.slices, problem.k), problem.in, problem.indices, problem.out);
}

}  // namespace lanesort::cpu
