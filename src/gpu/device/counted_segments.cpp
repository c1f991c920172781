#include "gpu/device/counted_segments.hpp"

#include "gpu/runtime/tiling.hpp"

namespace lanesort::gpu {
namespace {

/// An unused segment given by offsets begins and ends where the last used one ends. One given by bounds is [0, 0).
void count_segments(const Group& g, Elements::Traced segments, Length::Traced count, bool adjacent, Accessor begins,
                    Accessor ends, Accessor new_begins, Accessor new_ends) {
  const Index used = count.read();
  segments.for_each(g, [&](const Index& slice, const Index& segment) {
    const auto copy = [&](const Accessor& from, const Index& position, const Accessor& to, const Bool& is_read) {
      if_(is_read, [&] { to.slice(slice).store(segment, from.slice(slice).load(position)); });
      if_(!is_read, [&] { to.slice(slice).store(segment, {}); });
    };
    if (adjacent) return copy(begins, min(segment, used), new_begins, used > 0);
    copy(begins, segment, new_begins, segment < used);
    copy(ends, segment, new_ends, segment < used);
  });
}

}  // namespace

void plan_counted_segments(Schedule& schedule, const CountedSegments& counted) {
  const auto& [from, to, count] = counted;
  const Elements segments{{.length = from.adjacent ? from.count + 1 : from.count}};
  const auto data = [&](const Operand& bounds, bool used = true) {
    return Data{used ? bounds : Operand(), segments.slices};
  };
  schedule.launch("count_segments", segments.grid(schedule.facts()), count_segments, segments,
                  Length{from.count, count}, Fixed{from.adjacent}, data(from.begins), data(from.ends, !from.adjacent),
                  data(to.begins), data(to.ends, !from.adjacent));
}

}  // namespace lanesort::gpu
