#include "gpu/device/select/ranks.hpp"

#include "gpu/device/input_checks.hpp"
#include "gpu/runtime/stand_in.hpp"
#include "gpu/runtime/tiling.hpp"

namespace lanesort::gpu {
namespace {

/// A thread for each result, or for each unit of a large one.
void pick_ranks(const Group& g, Elements::Traced results, Ranks::Traced ranks, Length::Traced counted,
                SegmentData::Traced segments, Accessor order, Accessor in, Accessor values, Accessor indices) {
  const bool segmented = segments.begins.exists();
  const Index whole = counted.read(g);
  results.for_each_unit(g, [&](const Index& row, const Index& column, U32 unit) {
    const SegmentData::Range source = segmented ? segments.read(row) : SegmentData::Range{0, whole};
    const Index slice = segmented ? Index(0) : row;
    const Ranks::Rank rank = ranks.read(row, column, source.length);
    const auto store = [&](const Words& value, const Words& index) {
      values.slice(row).store_unit(column, unit, value);
      if (indices.exists()) if_(unit == 0, [&] { indices.slice(row).store(column, index); });
    };
    const auto store_element = [&] {
      Index position = source.begin + rank.value;
      if (order.exists()) position = clamp_integer(order.slice(slice).load(position), DType::u64, whole - 1);
      store(in.slice(slice).load_unit(position, unit), to_words(position));
    };
    if_(rank.in_range, store_element, [&] {
      if (segmented) store(filled(2, 0), filled(2, ~0U));
    });
  });
}

}  // namespace

Ranks::Rank Ranks::Traced::read(const Index& row, const Index& column, const Index& length) const {
  const Words stored = ranks.slice(row).load(column);
  const Index rank = to_index(stored);
  const Bool from_end = is_signed_integer(type) ? stored.back() >> 31 != 0 : Bool(false);
  const Index distance = select(from_end, Index(0) - rank - 1, rank);  // From the first or the last element.
  const Bool in_range = distance < length;
  if (writer) writer->refuse_if(!in_range, BadInput::rank_out_of_range);
  const Index value = select(in_range, select(from_end, length - 1 - distance, distance), 0);
  return {length.wide() ? value : Index(value.low()), in_range};
}

Ranks::Traced Ranks::bind(Binder& binder) const {
  return {data.bind(binder), binder.setting(data.operand.element.type),
          binder.setting(writer.has_value()) ? std::optional(writer->bind(binder)) : std::nullopt};
}

void plan_pick_ranks(Schedule& schedule, const KthProblem& problem, const Operand& order) {
  const Slices rows = result_rows(problem, problem.rank_count);
  const Element element = problem.in.element;
  const Elements results{rows, {}, element.bytes / unit_bytes(element, schedule.facts())};
  Ranks ranks{{problem.ranks, rows}};
  if (!problem.segments) ranks.writer = VerdictWriter{schedule.check_words()};
  const Data sorted = data_or_stand_in(schedule, order, problem.slices);
  const Data in = data_or_stand_in(schedule, problem.in, problem.slices);
  schedule.launch("pick_ranks", results.grid(schedule.facts()), pick_ranks, results, ranks,
                  Length{problem.slices.length, problem.count}, SegmentData{problem.segments, problem.slices.length},
                  sorted, in, Data{problem.out, rows}, Data{problem.indices, rows});
}

Operand plan_order(Schedule& schedule, const SortProblem& problem) {
  SortProblem argsort = problem;
  argsort.out = {};
  argsort.indices = schedule.scratch_array(problem.slices, position_element(schedule.planned().length));
  plan_sort_or_check(schedule, argsort);
  return argsort.indices;
}

void plan_sort_or_check(Schedule& schedule, const SortProblem& problem) {
  if (problem.slices.length != 0) return schedule.phase([&] { plan(schedule, problem); });
  if (problem.segments) plan_segment_check(schedule, problem.segments, 0);
}

}  // namespace lanesort::gpu
