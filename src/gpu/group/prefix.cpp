#include "gpu/group/prefix.hpp"

#include <bit>

namespace lanesort::gpu {
namespace {

Words from_lane(const Subgroup& subgroup, Words value, U32 lane) {
  for (U32& word : value) word = subgroup.shuffle(word, lane);
  return value;
}

Words from_below(const Subgroup& subgroup, Words value, std::uint32_t distance) {
  for (U32& word : value) word = subgroup.shuffle_up(word, distance);
  return value;
}

/// Inclusive, and right in the first `lanes` lanes.
Words scan_lanes(const Subgroup& subgroup, const Combine& combine, Words value, std::uint32_t lanes) {
  for (std::uint32_t distance = 1; distance < lanes; distance *= 2) {
    value = select(subgroup.lane() >= distance, combine(from_below(subgroup, value, distance), value), value);
  }
  return value;
}

/// Inclusive and in place, with a thread for each row.
void scan_rows(const Group& g, const Combine& combine, const Table& rows, std::uint32_t count) {
  const U32 row = min(g.thread(), count - 1);
  for_(std::bit_width(count - 1), [&](U32 level) {
    const U32 distance = U32(1) << level;
    const Words joined = combine(rows.get(row - min(row, distance)), rows.get(row));
    g.barrier();
    if_(g.thread() >= distance && g.thread() < count, [&] { rows.set(row, joined); });
    g.barrier();
  });
}

// The low bit of every word of a status says that it has been written, so each word carries its own news and no fence
// is needed. The bits that this displaces travel in further words.
void publish(const Span<std::uint32_t>& status, Words value) {
  const std::size_t words = value.size();
  value.resize(status_words(words), U32(0));
  for (std::size_t w = 0; w < words; ++w) value[words + w / 31] |= (value[w] & 1U) << (w % 31 + 1);
  for (std::uint32_t w = 0; w < value.size(); ++w) status.atomic(w).store(value[w] | 1U);
}

Words await(const Span<std::uint32_t>& status, std::size_t words) {
  const Table seen = Table::in_registers(status_words(words), 1);
  Var<std::uint32_t> written = 0;
  while_([&] { return written == 0; },
         [&] {
           U32 all = 1;
           for (std::uint32_t w = 0; w < seen.words(); ++w) {
             const U32 word = status.atomic(w).load();
             seen.plane(w)[0] = word;
             all &= word;
           }
           written = all;
         });
  Words value = seen.get(0);
  for (std::size_t w = 0; w < words; ++w) value[w] = (value[w] & ~1U) | (value[words + w / 31] >> (w % 31 + 1) & 1U);
  value.resize(words);
  return value;
}

}  // namespace

GroupPrefix scan_group(const Group& g, const Combine& combine, const Words& value) {
  const Subgroup subgroup = g.subgroup();
  const std::uint32_t width = subgroup.width();
  const std::uint32_t subgroups = g.subgroup_count();
  const Words through = scan_lanes(subgroup, combine, value, width);
  const Words within = from_below(subgroup, through, 1);
  if (subgroups == 1) return {within, from_lane(subgroup, through, width - 1)};

  const Table totals = Table::in_local(g, value.size(), subgroups);
  if_(subgroup.lane() == width - 1, [&] { totals.set(subgroup.id(), through); });
  g.barrier();
  const U32 previous = max(subgroup.id(), 1U) - 1;
  GroupPrefix prefix;
  if (subgroups <= width) {  // Every subgroup scans the totals for itself, which saves barriers.
    const Words sums = scan_lanes(subgroup, combine, totals.get(min(subgroup.lane(), subgroups - 1)), subgroups);
    prefix = {from_lane(subgroup, sums, previous), from_lane(subgroup, sums, subgroups - 1)};
  } else {
    scan_rows(g, combine, totals, subgroups);
    prefix = {totals.get(previous), totals.get(subgroups - 1)};
  }
  if (width == 1) return prefix;
  prefix.before =
      select(subgroup.id() == 0, within, select(subgroup.lane() == 0, prefix.before, combine(prefix.before, within)));
  return prefix;
}

Words look_back_in_tree(const Group& g, const Combine& combine, const Span<std::uint32_t>& statuses, U32 index,
                        const Words& total) {
  const Subgroup subgroup = g.subgroup();
  const std::uint32_t last_child = subgroup.width() - 1;
  const std::uint32_t level_bits = std::bit_width(last_child);
  const auto status_of = [&](U32 tile) { return statuses.from(tile * status_words(total.size())); };
  const Table shared = Table::in_local(g, total.size(), 1);

  if_(subgroup.id() == 0, [&] {
    const Table before = Table::in_registers(total.size(), 1);
    before.set(0, total);
    Var<std::uint32_t> node = index;
    Var<std::uint32_t> height = 0;  // A node has 2^height tiles.
    Var<std::uint32_t> published = 0;
    while_([&] { return node != 0 || published == 0; },
           [&] {
             const U32 child = node & last_child;
             const Bool found_none = index == node << height;
             if_(published == 0 && child != last_child, [&] {
               const Words own = select(found_none, total, combine(before.get(0), total));
               if_(subgroup.lane() == 0, [&] { publish(status_of(index), own); });
               published = 1;
             });
             if_(child != 0, [&] {
               const Table sibling = Table::in_registers(total.size(), 1);
               sibling.set(0, total);
               if_(subgroup.lane() < child, [&] {
                 const U32 last_tile = ((node - child + subgroup.lane() + 1) << height) - 1;
                 sibling.set(0, await(status_of(last_tile), total.size()));
               });
               const Words sums = scan_lanes(subgroup, combine, sibling.get(0), subgroup.width());
               const Words siblings = from_lane(subgroup, sums, child - 1);
               before.set(0, select(found_none, siblings, combine(siblings, before.get(0))));
             });
             node >>= level_bits;
             height = min(height + level_bits, 31U);
           });
    if_(subgroup.lane() == 0, [&] { shared.set(0, before.get(0)); });
  });
  g.barrier();
  return shared.get(0);
}

}  // namespace lanesort::gpu
