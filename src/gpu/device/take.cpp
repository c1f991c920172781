// take: a thread for each element of the result, or for each unit of a large one. It checks its own index.

#include "ops/take.hpp"

#include "gpu/runtime/stand_in.hpp"
#include "gpu/runtime/tiling.hpp"
#include "gpu/runtime/verdict.hpp"

namespace lanesort::gpu {
namespace {

void take(const Group& g, Elements::Traced elements, DType index_type, Accessor in, Index in_length, Accessor indices,
          Accessor out, VerdictWriter::Traced writer) {
  elements.for_each_unit(g, [&](const Index& slice, const Index& position, U32 unit) {
    const Words stored = indices.slice(slice).load(position);
    const Index index = to_index(stored);
    const Bool from_end = is_signed_integer(index_type) ? stored.back() >> 31 != 0 : Bool(false);
    const Index distance = select(from_end, Index(0) - index - 1, index);  // From the first or the last element.
    const Bool in_range = distance < in_length;
    writer.refuse_if(!in_range, BadInput::index_out_of_range);
    if_(in_range, [&] {
      const Index source = select(from_end, in_length - 1 - distance, distance);
      out.slice(slice).store_unit(position, unit,
                                  in.slice(slice).load_unit(in_length.wide() ? source : source.low(), unit));
    });
  });
}

}  // namespace

void plan(Schedule& schedule, const TakeProblem& problem) {
  schedule.explain({.algorithm = "gather", .reason = "each thread checks an index and fetches its element"});
  const Slices& slices = problem.slices;
  const Data in = data_or_stand_in(schedule, problem.in, with_length(slices, problem.in_length));
  const Element element = problem.in.element;
  const Elements elements{slices, problem.count, element.bytes / unit_bytes(element, schedule.facts())};
  schedule.launch("take", elements.grid(schedule.facts()), take, elements, Fixed{problem.indices.element.type}, in,
                  problem.in_length, Data{problem.indices, slices}, Data{problem.out, slices},
                  VerdictWriter{schedule.check_words()});
}

}  // namespace lanesort::gpu
