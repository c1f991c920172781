// top_k finds the positions first, by selection or by a full sort, and then fetches their elements.

#include "ops/top_k.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>

#include <lanesort/detail/host_loops.hpp>

#include "cpu/select/rows.hpp"
#include "cpu/select/select.hpp"

namespace lanesort::cpu {
namespace {

bool has_comparator(const TopKProblem& problem) {
  return problem.callable != nullptr && problem.callable->kind == Callable::Kind::less;
}

/// Up to this length, sorting a whole slice is as fast as selecting from it.
std::int64_t longest_sorted(const TopKProblem& problem) {
  const std::int64_t k = problem.k;
  if (has_comparator(problem)) return std::max<std::int64_t>(256, 16 * k);
  return problem.sorted ? std::max(std::clamp<std::int64_t>(16 * k, 128, 256) - 1, 5 * k / 2) : 32;
}

/// The same for the array that holds some segments. Short ones are sorted together, which shares the cost of starting.
std::int64_t longest_sorted_segments(const TopKProblem& problem) { return 40 * problem.segments.count; }

/// Whether the elements are picked out before they are sorted.
bool top_k_selects(const TopKProblem& problem) {
  if (problem.segments) return has_plain_key(problem) && problem.slices.length > longest_sorted_segments(problem);
  return problem.slices.length > longest_sorted(problem) && (has_plain_key(problem) || has_comparator(problem));
}

void select_keys(const TopKProblem& problem, Work work) {
  const Operand keys = contiguous_keys(problem, work);
  const KeyFormat format(keys.element.type, problem.order);
  const FirstKeys wanted = {static_cast<std::size_t>(problem.k), problem.sorted};
  const auto scratch_for = [&](std::size_t size, int threads) {
    return select_first_scratch(format, size, wanted, threads);
  };
  for_each_row(problem, work, scratch_for, [&](const RowSource& source, int threads, std::byte* scratch) {
    const ResultRow results(problem, problem.in, source);
    if (source.size > 0) {
      const std::byte* const first = Line(problem.slices, keys, source.slice)[source.begin];
      results.set(select_first(format, first, source.size, wanted, threads, scratch), threads);
    }
    for (std::size_t i = source.size; i < wanted.k; ++i) results.set_missing(i);
  });
}

void sort_segments_for_top_k(const TopKProblem& problem, Work work) {
  const Operand order = order_of(problem, problem.slices, problem.in, problem.indices.element, work);
  const auto k = static_cast<std::size_t>(problem.k);
  const auto scratch_for = [&](std::size_t size, int /*threads*/) { return 8 * std::min(size, k); };
  for_each_row(problem, work, scratch_for, [&](const RowSource& source, int threads, std::byte* scratch) {
    const std::span first(reinterpret_cast<std::uint64_t*>(scratch), std::min(source.size, k));
    const Line sorted(problem.slices, order, 0);
    for (std::size_t i = 0; i < first.size(); ++i) first[i] = position_at(sorted, source, i);
    if (!problem.sorted) std::ranges::sort(first);
    const ResultRow results(problem, problem.in, source);
    results.set(first, threads);
    for (std::size_t i = source.size; i < k; ++i) results.set_missing(i);
  });
}

void top_k_of_segments(const TopKProblem& problem, Work work) {
  if (work.runs() || !has_plain_key(problem))
    return (top_k_selects(problem) ? select_keys : sort_segments_for_top_k)(problem, work);
  TopKProblem shorter = problem;  // A plan's scratch must serve a shorter array, and also fewer segments.
  shorter.slices.length = std::min(problem.slices.length, longest_sorted_segments(problem));
  sort_segments_for_top_k(shorter, work);
  select_keys(problem, work);
}

/// Copies each block's first element, in the comparator's order, to `minima`, which has the slices `blocks`.
void find_block_minima(const TopKProblem& problem, std::size_t block, const Slices& blocks, const Operand& minima,
                       int threads) {
  const Callable& comparator = *problem.callable;
  const std::size_t total = total_of(blocks);
  parallel_ranges(total, threads_for(total * block, pass_grain, threads), [&](std::size_t begin, std::size_t end) {
    for (std::size_t number = begin; number < end; ++number) {
      const Line elements(problem.slices, problem.in, number / length_of(blocks));
      const std::size_t first = number % length_of(blocks) * block;
      const std::byte* best = elements[first];
      for (std::size_t i = first + 1; i < first + block; ++i) {
        const std::byte* const next = elements[i];
        const bool descending = problem.order.descending;
        if (comparator.loops->bare.less(comparator.object, descending ? best : next, descending ? next : best))
          best = next;
      }
      std::memcpy(minima.host() + number * minima.element.bytes, best, minima.element.bytes);
    }
  });
}

/// The first k elements lie in the k whole blocks whose minima come first, or in what is left after the last block.
void select_by_comparator(const TopKProblem& problem, Work work) {
  const std::int64_t length = problem.slices.length;
  const std::int64_t k = problem.k;
  const std::int64_t ratio = length / k;
  const auto block = static_cast<std::int64_t>(std::sqrt(static_cast<double>(ratio)));
  // The dry run uses upper bounds that are monotonic in the length, which the exact counts are not.
  const Slices blocks = with_length(problem.slices, work.runs() ? length / block : (block + 3) * k);
  const Slices candidates = with_length(problem.slices, k * block + (work.runs() ? length % block : block));
  const Slices results = with_length(problem.slices, k);

  const Operand minima = work.take_dense(blocks, problem.in.element);
  if (work.runs()) find_block_minima(problem, static_cast<std::size_t>(block), blocks, minima, work.threads());
  SortProblem chosen = {{.slices = results}, order_of(problem, blocks, minima, problem.indices.element, work)};
  chosen.out = chosen.in;
  work.sort(chosen);

  const Operand positions = work.take_dense(candidates, problem.indices.element);
  for (std::size_t slice = 0; work.runs() && slice < count_of(results); ++slice) {
    const Line numbers(results, chosen.out, slice);
    const Line places(candidates, positions, slice);
    for (std::int64_t i = 0; i < candidates.length; ++i) {
      places.set_index(i, (i / block < k ? numbers.index(i / block) : blocks.length) * block + i % block);
    }
  }
  const Operand elements = work.take_dense(candidates, problem.in.element);
  work.gather(candidates, problem.in, length, positions, elements);
  const Operand order = order_of(problem, candidates, elements, problem.indices.element, work);
  work.gather(results, positions, candidates.length, order, problem.indices);
}

void find_positions(const TopKProblem& problem, Work work) {
  if (top_k_selects(problem)) return select_by_comparator(problem, work);
  if (problem.k == problem.slices.length) return argsort(problem, work);
  const Operand order = order_of(problem, problem.slices, problem.in, problem.indices.element, work);
  work.copy(with_length(problem.slices, problem.k), order, problem.indices);
}

void top_k(const TopKProblem& problem, Work work) {
  if (problem.segments) return top_k_of_segments(problem, work);
  if (!work.runs() && problem.slices.rank == 0 && problem.k < problem.slices.length) {
    TopKProblem shorter = problem;  // A plan's scratch must also serve the paths that shorter arrays take.
    shorter.slices.length = top_k_selects(problem) ? std::max(longest_sorted(problem), problem.k) : problem.k;
    top_k(shorter, work);
  }
  if (top_k_selects(problem) && has_plain_key(problem)) return select_keys(problem, work);
  if (problem.k == problem.slices.length && problem.callable == nullptr && problem.sorted) return work.sort(problem);

  const Slices results = with_length(problem.slices, problem.k);
  find_positions(problem, work);
  if (!problem.sorted) work.sort({{.slices = results}, problem.indices, problem.indices});
  work.gather(results, problem.in, problem.slices.length, problem.indices, problem.out);
}

}  // namespace

Outline outline(const TopKProblem& problem, const Resources& resources) {
  const std::size_t bytes = measure_steps(resources.threads, [&](Work work) { top_k(problem, work); });
  if (top_k_selects(problem)) return {"selection", "The wanted keys are picked out, and no others are sorted.", bytes};
  return {"full sort", "Selection would not be faster at this length and k, or with this order.", bytes};
}

void run(const TopKProblem& problem, const Resources& resources) {
  run_steps(problem, resources, [&](Work work) { top_k(problem, work); });
}

}  // namespace lanesort::cpu
