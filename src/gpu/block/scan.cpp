#include "gpu/block/scan.hpp"

#include <bit>

#include "tuning/choose.hpp"

namespace lanesort::gpu {
namespace {

U32 subgroup_inclusive_sum(const Subgroup& subgroup, U32 value) {
  for (std::uint32_t distance = 1; distance < subgroup.width(); distance *= 2) {
    value += select(subgroup.lane() >= distance, subgroup.shuffle_up(value, distance), 0U);
  }
  return value;
}

/// An inclusive scan of the first `lanes` lanes by Sklansky's tree. At each level, `visit` gets the width of half a
/// block, and the aggregate of the left half of this lane's block.
Words subgroup_scan(const Subgroup& subgroup, const Combine& combine, const Words& value, std::uint32_t lanes,
                    const std::function<void(U32 half, const Words& left)>& visit) {
  if (lanes == 1) return value;
  const WordsVar sum(value);
  unrolled(std::countr_zero(lanes), [&](U32 level) {
    const U32 half = U32(1) << level;
    const Words left = shuffle(subgroup, sum.get(), (subgroup.lane() & ~half) | (half - 1));
    sum.set(select((subgroup.lane() & half) != 0, combine(left, sum.get()), sum.get()));
    visit(half, left);
  });
  return sum.get();
}

}  // namespace

Words shuffle(const Subgroup& subgroup, Words value, U32 lane) {
  for (U32& word : value) word = subgroup.shuffle(word, lane);
  return value;
}

U32 block_exclusive_sum(const Group& g, U32 value) {
  const Subgroup subgroup = g.subgroup();
  const std::uint32_t subgroups = g.subgroup_count();
  const U32 inclusive = subgroup_inclusive_sum(subgroup, value);
  if (subgroups == 1) return inclusive - value;

  const WordSpan totals = g.local(subgroups);
  if_(subgroup.lane() == subgroup.width() - 1, [&] { totals[subgroup.id()] = inclusive; });
  g.barrier();
  if (subgroups <= subgroup.width()) {  // Every subgroup scans the totals for itself, which saves a barrier.
    const U32 total = totals[min(subgroup.lane(), subgroups - 1)];
    return subgroup.shuffle(subgroup_inclusive_sum(subgroup, total) - total, subgroup.id()) + inclusive - value;
  }

  // More subgroups than lanes: a raking scan, in which a thread scans 16 totals in place.
  const std::uint32_t rakers = (subgroups + 15) / 16;
  const WordSpan raked = g.local(rakers);
  if_(g.thread() < rakers, [&] {
    Var<std::uint32_t> sum = 0;
    for_(g.thread() * 16, min(g.thread() * 16 + 16, subgroups), 1, [&](U32 s) {
      const U32 total = totals[s];
      totals[s] = sum;
      sum += total;
    });
    raked[g.thread()] = sum;
  });
  g.barrier();
  Var<std::uint32_t> before = totals[subgroup.id()];
  for_(subgroup.id() / 16, [&](U32 raker) { before += raked[raker]; });
  return before + inclusive - value;
}

Words block_scan(const Group& g, const Combine& combine, const Words& value, const AddCarry& add) {
  const Subgroup subgroup = g.subgroup();
  const std::uint32_t width = subgroup.width();
  const std::uint32_t subgroups = g.subgroup_count();
  const Words inclusive = subgroup_scan(subgroup, combine, value, width, [&](U32 half, const Words& left) {
    if_((subgroup.lane() & half) != 0, [&] { add(left); });
  });
  if (subgroups == 1) return shuffle(subgroup, inclusive, width - 1);

  const Table aggregates = Table::in_local(g, value.size(), subgroups);
  if_(subgroup.lane() == width - 1, [&] { aggregates.set(subgroup.id(), inclusive); });
  g.barrier();
  if (subgroups <= width) {  // Every subgroup scans the aggregates for itself, which saves barriers.
    const Words aggregate = aggregates.get(min(subgroup.lane(), subgroups - 1));
    const Words sums = subgroup_scan(subgroup, combine, aggregate, subgroups, [&](U32 half, const Words& left) {
      const Words carry = shuffle(subgroup, left, subgroup.id());
      if_((subgroup.id() & half) != 0, [&] { add(carry); });
    });
    return shuffle(subgroup, sums, subgroups - 1);
  }

  const Aggregates rows{aggregates, [&](U32 row, const Words& sum) { aggregates.set(row, sum); }};
  up_sweep(g, combine, rows, subgroups, [&] { g.barrier(); });
  Var<std::uint32_t> end = subgroup.id();
  while_([&] { return end != 0; },
         [&] {
           add(aggregates.get(end - 1));
           end &= end - 1;
         });
  return aggregates.get(subgroups - 1);
}

Aggregates aggregates_in(const WordSpan& memory, const Index& first, std::uint32_t words) {
  const auto entry = [=](U32 piece) { return memory.from(((first + piece) * words).subscript()); };
  const auto load = [=](U32 piece) {
    Words aggregate;
    for (std::uint32_t w = 0; w < words; ++w) aggregate.push_back(entry(piece)[w]);
    return aggregate;
  };
  const auto store = [=](U32 piece, const Words& aggregate) {
    for (std::uint32_t w = 0; w < words; ++w) entry(piece)[w] = aggregate[w];
  };
  return {load, store};
}

void up_sweep(const Group& g, const Combine& combine, const Aggregates& aggregates, U32 count,
              const std::function<void()>& synchronize) {
  for_(floor_log2(count | 1U), [&](U32 level) {
    const U32 half = U32(1) << level;
    for_(g.thread(), count >> (level + 1), g.size(), [&](U32 block) {
      const U32 last = (block + 1) * 2 * half - 1;
      const Words left = aggregates.load(last - half);
      aggregates.store(last, combine(left, aggregates.load(last)));
    });
    synchronize();
  });
}

void share_tile_carries(const Group& g, std::uint32_t words, U32 index, const std::function<void(const Table&)>& find,
                        const AddCarry& add) {
  const Table carries =
      g.size() == 1 ? Table::in_registers(words, most_tile_carries) : Table::in_local(g, words, most_tile_carries);
  find(carries);
  g.barrier();
  for_(popcount(index), [&](U32 row) { add(carries.get(row)); });
}

void load_tile_carries(const Group& g, const Aggregates& aggregates, std::uint32_t words, U32 index,
                       const AddCarry& add) {
  const auto load = [&](const Table& carries) {
    for_(g.thread(), most_tile_carries, g.size(), [&](U32 level) {
      const U32 end = index >> level << level;
      if_((index >> level & 1U) != 0, [&] { carries.set(popcount(index - end), aggregates.load(end - 1)); });
    });
  };
  share_tile_carries(g, words, index, load, add);
}

}  // namespace lanesort::gpu
