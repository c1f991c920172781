#include <fmt/format.h>

#include <algorithm>
#include <bit>

#include "core/layout.hpp"
#include "fuzz/calls/draw.hpp"

namespace lanesort::fuzz {
namespace {

/// Adjacent segments of about one length, which the CPU sorts in groups.
Extent draw_even_segments(std::int64_t length, Random& random) {
  Extent extent{.segments = Ranges{}, .as_offsets = one_in(random, 2)};
  const std::int64_t usual = 1 + draw_size(one_in(random, 4) ? length : 300, random);
  const std::int64_t odd_one_in = one_of(random, {1, 10, 100, 1 << 30});
  for (std::int64_t begin = one_in(random, 2) ? 0 : below(random, 20); begin < length;) {
    const bool odd = one_in(random, odd_one_in);
    const std::int64_t end = std::min(length, begin + (odd ? below(random, 2 * usual + 1) : usual));
    if (extent.as_offsets || !odd || !one_in(random, 8)) extent.segments->emplace_back(begin, end);
    begin = end;
  }
  return extent;
}

Extent draw_extent(std::int64_t length, Random& random) {
  switch (below(random, 7)) {
    case 0:
      return random_segments(length, length + 1, random);
    case 1:
      return draw_even_segments(length, random);
    case 2:
      return {.count = one_of<std::int64_t>(
                  random, {-1, length + 1, length - 1, draw_size(length, random), draw_size(length, random)})};
    default:
      return {};
  }
}

Algorithm draw_algorithm(Random& random) {
  const auto power_to = [&](int bits) { return one_in(random, 3) ? 0 : 1 << below(random, bits + 1); };
  const auto number_to = [&](int most) { return one_in(random, 3) ? 0 : static_cast<int>(draw_size(most, random)); };
  return one_of<Algorithm>(
      random, {Auto{}, Auto{}, Auto{}, Radix{}, Bitonic{power_to(9), power_to(5)}, Merge{power_to(9), power_to(5)},
               Radix{number_to(512), number_to(40), number_to(11)}});
}

}  // namespace

std::int64_t Setting::size() const { return detail::ArrayRef{.shape = shape}.size(); }
std::int64_t Setting::length() const { return axis == all_axes ? size() : shape[resolve_axis(axis, shape.size())]; }

void Setting::drop_segments() {
  if (extent.segments) extent = {};
}

void Setting::apply_to(SortCase& c) const {
  c.shape = shape;
  c.options.axis = axis;
  c.options.algorithm = algorithm;
  c.options.threads = threads;
  c.strides = strides;
  c.extent = extent;
  c.way = way;
}

std::int64_t draw_size(std::int64_t most, Random& random) {
  const std::int64_t halvings = below(random, one_in(random, 3) ? 2 : std::bit_width<std::uint64_t>(most | 1));
  const std::int64_t size = below(random, (most >> halvings) + 1);
  if (!one_in(random, 3)) return size;
  const auto edge = static_cast<std::int64_t>(std::bit_floor<std::uint64_t>(size));
  return std::clamp<std::int64_t>(edge + one_of<std::int64_t>(random, {0, 0, edge / 2}) + below(random, 3) - 1, 0,
                                  most);
}

Setting draw_setting(const Target& target, Random& random) {
  Setting setting;
  const int rank = one_of(random, {1, 1, 1, 1, 1, 2, 2, 2, 3, 4, 8});
  std::int64_t room = target.largest;
  for (int d = 0; d < rank; ++d) {
    const std::int64_t extent = draw_size(rank > 3 && d + 1 < rank ? std::min<std::int64_t>(room, 5) : room, random);
    setting.shape.push_back(extent == 0 && !one_in(random, 4 * rank) ? 1 : extent);
    room /= std::max<std::int64_t>(extent, 1);
  }
  // Much that only long input reaches would otherwise be met too seldom.
  if (target.largest > 100000) setting.shape[rank - 1] *= room - below(random, room * 3 / 4 + 1);
  for (int d = 1; d < rank; ++d) std::swap(setting.shape[d], setting.shape[below(random, d + 1)]);
  setting.axis = one_in(random, 10) ? all_axes : static_cast<int>(below(random, 2 * rank)) - rank;
  if (one_in(random, 3))
    setting.strides = one_of(random, {Strides::column_major, Strides::scrambled, Strides::broadcast});
  if (rank == 1) setting.extent = draw_extent(setting.shape[0], random);
  if (setting.extent.segments && one_in(random, 4)) {
    setting.extent.count = draw_size(std::ssize(*setting.extent.segments) + 2, random) - 1;
  }
  setting.algorithm = draw_algorithm(random);
  setting.threads = one_of(random, {0, 1, 1, 2, 3, 4, 7, 33});
  setting.way = one_of(random, {Way::direct, Way::direct, Way::plan, Way::longer_plan});
  if (target.device == Device() && setting.size() < 40000 && one_in(random, 25)) setting.way = Way::offloaded;
  return setting;
}

std::string to_string(const Setting& setting) {
  std::string algorithm = "Auto";
  if (const auto* a = std::get_if<Bitonic>(&setting.algorithm))
    algorithm = fmt::format("Bitonic({}, {})", a->block_size, a->items_per_thread);
  if (const auto* a = std::get_if<Merge>(&setting.algorithm))
    algorithm = fmt::format("Merge({}, {})", a->block_size, a->items_per_thread);
  if (const auto* a = std::get_if<Radix>(&setting.algorithm))
    algorithm = fmt::format("Radix({}, {}, {})", a->block_size, a->items_per_thread, a->digit_bits);
  return fmt::format("shape {}, axis {}, strides {}, {}, {} threads, way {}", lanesort::to_string(setting.shape),
                     setting.axis, static_cast<int>(setting.strides), algorithm, setting.threads,
                     static_cast<int>(setting.way));
}

}  // namespace lanesort::fuzz
