#include "gpu/device/radix/scatter.hpp"

#include <algorithm>
#include <optional>

#include "gpu/block/radix_rank.hpp"

namespace lanesort::gpu {
namespace {

/// A tile with no `size` is full.
void rank_and_scatter(const Group& g, const ScatterPass& pass, const ItemCursor& from, std::optional<U32> size) {
  const RadixShape& shape = pass.shape;
  const auto guarded = [&](const Arrangement& all) { return size ? all.guarded(*size) : all; };
  const Arrangement loaded = guarded(subgroup_striped(g, shape.items));
  const Arrangement stored = guarded(striped(g, shape.items));

  // Load the keys. Padding takes the highest digit, so that it ranks last.
  const Table keys = block_load(loaded, from.keys);
  const auto digit_of_item = [&](U32 i) -> U32 {
    if (!size) return pass.digit(keys.get(i));
    Var<std::uint32_t> digit = shape.radix() - 1;
    if_(loaded.is_valid(i), [&] { digit = pass.digit(keys.get(i)); });
    return digit;
  };

  // Put the keys in rank order in local memory. Without early counts, that is the memory that the rank has just freed.
  RadixRanks ranked;
  if (shape.early_counts == 0)
    ranked = block_radix_rank(g, shape.items, shape.digit_bits, digit_of_item, pass.publish_aggregate);
  const Table stage = Table::in_local(g, std::max(from.keys.words(), from.values.words()), shape.tile());
  const Table staged_keys = stage.columns(0, from.keys.words());
  const auto stage_key = [&](U32 i, U32 rank) { staged_keys.set(rank, keys.get(i)); };
  if (shape.early_counts == 0) {
    unrolled(shape.items, [&](U32 i) { stage_key(i, ranked.ranks[i]); });
  } else {
    ranked = block_radix_rank_early_counts(g, shape.items, shape.digit_bits, digit_of_item, pass.publish_aggregate,
                                           stage_key);
  }

  // Find the global offsets. The values are in flight meanwhile.
  const WordSpan global_offsets = g.local(shape.radix());  // For each digit: a key's position, less its rank.
  const Table values = block_load(loaded, from.values);
  const auto find_offsets = [&] {
    OwnedDigits(g, shape.radix()).for_each([&](U32 i, U32 digit) {
      global_offsets[digit] = pass.global_offset(digit, ranked.counts[i]) - ranked.starts[i];
    });
    g.barrier();
    return pass.needs_retry ? pass.needs_retry() : Bool(false);
  };
  pass.needs_retry ? while_(find_offsets, [] {}) : void(find_offsets());

  // Store them striped. Neighbouring threads mostly hold the same digit, so the stores are coalesced.
  const WordSpan positions = zeroed_registers(shape.items);
  stored.for_each_valid([&](U32 i) {
    const Words key = staged_keys.from(g.thread()).get(i * g.size());
    positions[i] = pass.clamped(global_offsets[pass.digit(key)] + g.thread() + i * g.size());
    pass.to.keys.from(positions[i]).store(0, key);
  });
  if (values.words() == 0) return;

  // The values go through the same local memory, to the same positions.
  const Table staged_values = stage.columns(0, values.words());
  g.barrier();
  unrolled(shape.items, [&](U32 i) { staged_values.set(ranked.ranks[i], values.get(i)); });
  g.barrier();
  const Table own = staged_values.from(g.thread());
  stored.for_each_valid([&](U32 i) { pass.to.values.from(positions[i]).store(0, own.get(i * g.size())); });
}

}  // namespace

void scatter_tile(const Group& g, const ScatterPass& pass, const ItemCursor& from, U32 size) {
  const auto full = [&] { g.phase([&] { rank_and_scatter(g, pass, from, std::nullopt); }); };
  const auto partial = [&] { g.phase([&] { rank_and_scatter(g, pass, from, size); }); };
  if_(size == pass.shape.tile(), full, partial);
}

}  // namespace lanesort::gpu
