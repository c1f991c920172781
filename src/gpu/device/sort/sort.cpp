// The entry to every sort, and the choice of its algorithm.
#include "ops/sort.hpp"

#include "gpu/block/records.hpp"
#include "gpu/device/move.hpp"
#include "gpu/device/radix/radix.hpp"

namespace lanesort::gpu {
namespace {

SortTraits traits_of(const SortJob& job, const PlannedBounds& planned) {
  const Slices& slices = job.slices;
  const Ordering& ordering = job.ordering;
  const bool across = lies_across(job.from.keys, slices) || lies_across(job.from.values, slices) ||
                      lies_across(job.to.keys, slices) || lies_across(job.to.values, slices);
  return {.length = planned.length,
          .slices = slices.count(),
          .segments = static_cast<bool>(job.segments),
          .across = across,
          .comparator = ordering.is_comparator(),
          .code_bits = ordering.code_bits(),
          .key_bytes = ordering.key.bytes,
          .value_bytes = job.from.values.element.bytes,
          .record_words = RecordFormat::in_tile(ordering, static_cast<bool>(job.from.values)).words(),
          .algorithm = job.algorithm};
}

/// No access to long slices of a strided axis would be coalesced, so they are sorted in a transposed copy.
void plan_transposed(Schedule& schedule, const SortJob& job) {
  SortJob inner = job;
  for (Operand Items::*array : {&Items::keys, &Items::values}) {
    const Operand& from = job.from.*array;
    const Operand& to = job.to.*array;
    if (lies_across(from, job.slices)) {
      inner.from.*array = schedule.scratch_array(job.slices, from.element);
      plan_copy(schedule, {job.slices, from, inner.from.*array});
    }
    if (lies_across(to, job.slices)) {
      inner.to.*array = inner.from.*array != from ? inner.from.*array : schedule.scratch_array(job.slices, to.element);
    }
  }
  plan_sort_job(schedule, inner);
  for (Operand Items::*array : {&Items::keys, &Items::values}) {
    if (inner.to.*array != job.to.*array) plan_copy(schedule, {job.slices, inner.to.*array, job.to.*array});
  }
}

}  // namespace

void plan_sort_job(Schedule& schedule, SortJob job) {
  const SortChoice choice = choose_sort(traits_of(job, schedule.planned()), schedule.facts(), schedule.tuning());
  if (choice.transposes) return plan_transposed(schedule, job);
  schedule.explain(choice.rationale);
  if (job.segments) return plan_segmented_sort(schedule, job, choice);
  if (choice.method == Method::radix || choice.method == Method::hybrid_msd)
    job.count = plan_count_snapshot(schedule, job.count);

  const Tiling tiles{job.slices, job.count, choice.tile.tile()};
  switch (choice.method) {
    case Method::tile:
      if (job.slices.rank > 0) return plan_sort_short_slices(schedule, job, choice.tile);
      return plan_sort_tiles(schedule, job, choice.tile, tiles, job.to);
    case Method::radix_tile:
      return plan_radix_sort_slices(schedule, job, choice.radix_tile);
    case Method::rank:
      return plan_rank_sort(schedule, job, choice.rank);
    case Method::merge:
      return plan_merge_sort(schedule, job, choice.tile, tiles);
    case Method::bitonic:
      return plan_bitonic_sort(schedule, job, choice.tile);
    case Method::radix: {
      Tiling chunks{job.slices, job.count, radix_tile_size(schedule, job, choice.radix)};
      if (choice.radix.onesweep == 0) chunks.granule = choice.radix.tile();
      return plan_radix_sort(schedule, job, choice.radix, chunks);
    }
    case Method::hybrid_msd:
      return plan_hybrid_msd_sort(schedule, job, choice);
  }
}

// Small keys and values move together through the sort. Large ones are gathered afterwards, by sorted positions.
void plan(Schedule& schedule, const SortProblem& problem) {
  const Slices& slices = problem.slices;
  const Element position = position_element(schedule.planned().length);
  const bool large_keys = problem.in.element.bytes > max_carried_bytes;
  const bool gathers_values = problem.values && (large_keys || problem.values.element.bytes > max_carried_bytes);

  SortJob job{slices,
              problem.count,
              problem.segments,
              ordering_of(problem, problem.in, schedule.planned()),
              {problem.in, problem.values},
              {problem.out, problem.values},
              problem.algorithm};
  if (problem.indices || large_keys || gathers_values) {
    job.from.values = positions(position);
    job.to.values = problem.indices ? problem.indices : schedule.scratch_array(slices, position);
  }
  schedule.phase([&] {
    if (large_keys) {
      const Operand codes = schedule.scratch_array(slices, job.ordering.of_codes().key);
      plan_extract_codes(schedule, slices, problem.count, job.ordering, problem.in, codes);
      job.ordering = job.ordering.of_codes();
      job.from.keys = codes;
      job.to.keys = {};
    }
    plan_sort_job(schedule, job);
  });
  if (large_keys && problem.out) plan_reorder(schedule, slices, problem.count, problem.in, job.to.values, problem.out);
  if (gathers_values) plan_reorder(schedule, slices, problem.count, problem.values, job.to.values, problem.values);
}

}  // namespace lanesort::gpu
