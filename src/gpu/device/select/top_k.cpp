// top_k: selects from each slice or sorts it, and writes the results.
#include "ops/top_k.hpp"

#include "core/arithmetic.hpp"
#include "gpu/device/select/ranks.hpp"
#include "gpu/device/select/select.hpp"
#include "gpu/device/sort/job.hpp"

namespace lanesort::gpu {
namespace {

/// Writes the results from the first entries of `order`, whose low `position_words` words are positions.
void gather_top_k(const Group& g, Elements::Traced results, std::uint32_t position_words, Accessor order, Accessor in,
                  Index in_length, Accessor values, Accessor indices) {
  results.for_each_unit(g, [&](const Index& slice, const Index& i, U32 unit) {
    Words position = order.slice(slice).load(i);
    position.resize(position_words);
    // Clamped, since input that changes during a call may leave anything there.
    const Index source = clamp_integer(position, DType::u64, in_length - 1);
    values.slice(slice).store_unit(i, unit, in.slice(slice).load_unit(source, unit));
    if_(unit == 0, [&] { indices.slice(slice).store(i, position); });
  });
}

/// Writes the bounds of the first `k` elements of each segment.
void shorten_segments(const Group& g, Elements::Traced each, SegmentData::Traced segments, Index k, Accessor begins,
                      Accessor ends) {
  each.for_each(g, [&](const Index& /*slice*/, const Index& segment) {
    const SegmentData::Range range = segments.read(segment);
    begins.slice(0).store(segment, to_words(range.begin));
    ends.slice(0).store(segment, to_words(range.begin + min(range.length, k)));
  });
}

void plan_results(Schedule& schedule, const TopKProblem& problem, const Data& order, std::uint32_t position_words) {
  const Slices slices = with_length(problem.slices, problem.k);
  const Element element = problem.in.element;
  const Elements results{slices, problem.count, element.bytes / unit_bytes(element, schedule.facts())};
  schedule.launch("gather_top_k", results.grid(schedule.facts()), gather_top_k, results, Fixed{position_words}, order,
                  Data{problem.in, problem.slices}, problem.slices.length, Data{problem.out, slices},
                  Data{problem.indices, slices});
}

/// Sorts the first k positions of each slice of `order` in place.
void plan_input_order(Schedule& schedule, const TopKProblem& problem, const Operand& order) {
  SortProblem first{{.slices = with_length(problem.slices, problem.k), .count = problem.count}, order, order};
  const std::uint32_t bits = lanesort::ceil_log2(schedule.planned().length);
  // Leaving out the unused bits saves a radix sort passes, but would make a comparison sort carry tags.
  if (problem.k > 1 << 16 && bits < 8 * order.element.bytes) first.order.end_bit = static_cast<std::uint8_t>(bits);
  schedule.with_planned_length(problem.k, [&] { plan(schedule, first); });
}

void plan_top_k_of_segments(Schedule& schedule, const TopKProblem& problem) {
  const Operand order = plan_order(schedule, problem);
  if (!problem.sorted && problem.slices.length != 0) {
    const Elements each{{.length = problem.segments.count}};
    const auto bounds = [&] { return schedule.scratch_array(each.slices, problem.segments.begins.element); };
    const SegmentBounds first{bounds(), bounds(), problem.segments.count};
    schedule.launch("shorten_segments", each.grid(schedule.facts()), shorten_segments, each,
                    SegmentData{problem.segments, problem.slices.length}, std::min(problem.k, problem.slices.length),
                    Data{first.begins, each.slices}, Data{first.ends, each.slices});
    plan(schedule, SortProblem{{.slices = problem.slices, .segments = first}, order, order});
  }
  plan_pick_ranks(schedule, {problem, positions(position_element(problem.k)), problem.k}, order);
}

void plan_top_k_by_sorting(Schedule& schedule, const TopKProblem& problem) {
  const bool takes_all = problem.k == schedule.planned().length;
  if (takes_all && problem.sorted) return plan(schedule, static_cast<const SortProblem&>(problem));
  const Element position = position_element(schedule.planned().length);
  const Operand order = takes_all ? positions(position) : plan_order(schedule, problem);
  if (!takes_all && !problem.sorted) plan_input_order(schedule, problem, order);
  plan_results(schedule, problem, {order, problem.slices}, words_in(position.bytes));
}

void plan_selection(Schedule& schedule, const TopKProblem& problem, const SelectChoice& choice,
                    const Ordering& ordering, const Data& survivors) {
  const Data keys{plan_coalesced(schedule, problem.slices, problem.in), problem.slices};
  (choice.rounds().empty() ? plan_radix_select : plan_filter_select)(schedule, problem, choice, ordering, keys,
                                                                     survivors);
}

}  // namespace

void plan(Schedule& schedule, const TopKProblem& problem) {
  const Ordering ordering = ordering_of(problem, problem.in, schedule.planned());
  SelectTraits traits = select_traits(schedule, problem, ordering, problem.k);
  traits.sorted = problem.sorted;
  const SelectChoice choice = choose_select(traits, schedule.facts(), schedule.tuning());
  schedule.explain(choice.rationale);
  if (problem.segments) return plan_top_k_of_segments(schedule, problem);
  if (!choice.selects) return plan_top_k_by_sorting(schedule, problem);
  if (choice.survivors == 0) return plan_selection(schedule, problem, choice, ordering, {});

  // For results in input order, exactly k survive, and only their positions are kept.
  const Ordering composites = composites_of(ordering);
  const Slices room = with_length(problem.slices, choice.survivors);
  const Data survivors{schedule.scratch_array(room, problem.sorted ? composites.key : element_for(DType::u32)), room};
  schedule.phase([&] { plan_selection(schedule, problem, choice, ordering, survivors); });
  // Under a count that is less than the capacity, every element has survived.
  if (problem.sorted) {
    schedule.with_planned_length(choice.survivors, [&] {
      plan_sort_job(schedule,
                    {room, problem.count, {}, composites, {survivors.operand}, {survivors.operand}, problem.algorithm});
    });
  } else {
    plan_input_order(schedule, problem, survivors.operand);
  }
  plan_results(schedule, problem, survivors, 1);
}

}  // namespace lanesort::gpu
