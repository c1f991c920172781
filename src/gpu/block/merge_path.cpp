#include "gpu/block/merge_path.hpp"

#include "gpu/block/exchange.hpp"

namespace lanesort::gpu {
namespace {

/// The split at `diagonal`, by one thread's binary search in local memory.
U32 search_local(const RecordOrder& order, const Table& stage, const RunPair& pair, U32 diagonal) {
  Var<std::uint32_t> low = diagonal - min(diagonal, pair.end - pair.middle);
  Var<std::uint32_t> high = min(diagonal, pair.middle - pair.begin);
  while_([&] { return low < high; },
         [&] {
           const U32 probe = (low + high) >> 1;
           const Words a = stage.get(swizzle(pair.begin + probe));
           const Words b = stage.get(swizzle(pair.middle + diagonal - 1 - probe));
           const Bool overtaken = order.overtakes(b, a);
           high = select(overtaken, probe, high);
           low = select(overtaken, low, probe + 1);
         });
  return low;
}

/// Under an inconsistent comparator, the threads' shares may overlap or leave gaps, which would lose records. If so,
/// the splits become those that leave the runs unmerged. Gives this thread's split and the next thread's.
std::pair<U32, U32> checked_splits(const Group& g, const RunPair& pair, U32 diagonal, U32 next_diagonal, U32 split) {
  const U32 first_length = pair.middle - pair.begin;
  const auto splits = g.local(g.size());
  const auto failed = g.local(1);
  splits[g.thread()] = split;
  if_(g.thread() == 0, [&] { failed[0] = 0; });
  g.barrier();
  const U32 next =
      select(pair.begin + next_diagonal == pair.end, first_length, splits[min(g.thread() + 1, g.size() - 1)]);
  if_(next - split > next_diagonal - diagonal, [&] { failed.atomic(0).store(1); });
  g.barrier();
  const Bool consistent = failed[0] == 0;
  return {select(consistent, split, min(diagonal, first_length)),
          select(consistent, next, min(next_diagonal, first_length))};
}

/// The split at `diagonal`, by a subgroup's search in global memory. Each lane probes one point, so 32 lanes need a
/// fifth of the dependent loads of a binary search.
Index search_global(const Subgroup& subgroup, const KeyCodec& codec, const GlobalRunPair& runs, const Index& diagonal) {
  const IndexVar low(diagonal - min(diagonal, runs.b_length));
  const IndexVar high(min(diagonal, runs.a_length));
  while_([&] { return low.get() < high.get(); },
         [&] {
           const Index begin = low.get();
           const Index end = high.get();
           const Index step = (end - begin) / (subgroup.width() + 1) + 1;
           const Index wanted = begin + step * (subgroup.lane() + 1) - 1;
           const Index probe = min(wanted, end - 1);
           const Words a = codec.encode(runs.keys.load(probe));
           const Words b = codec.encode(runs.keys.load(runs.a_length + diagonal - 1 - probe));
           const Index passed = begin + step * subgroup.tally(wanted < end && !codec.less(b, a)).total;
           low.set(passed);
           high.set(min(end, passed + step - 1));
         });
  return low.get();
}

/// Gives a blocked table, in which each row is the slot that a key came from, and then its code.
Table merge_keys(const Group& g, const KeyCodec& codec, const Arrangement& loaded, const Table& keys,
                 const RunPair& pair) {
  const std::uint32_t words = codec.ordering.code_words();
  Table merged = Table::in_registers(1 + words, loaded.items);
  g.phase([&] {
    const Table stage = Table::in_local(g, words, g.size() * loaded.items);
    loaded.for_each_valid([&](U32 i) { stage.set(swizzle(loaded(i)), codec.encode(keys.get(i))); });
    g.barrier();
    block_merge(g, {codec, {.code_words = words}}, stage, pair, loaded.items,
                [&](U32 i, const Words& code, U32 source) { merged.set(i, concat({source}, code)); });
    g.barrier();
  });
  return merged;
}

}  // namespace

Index merge_path_search(const KeyCodec& codec, const Cursor& a, const Index& a_length, const Cursor& b,
                        const Index& b_length, const Index& diagonal) {
  const IndexVar low(diagonal - min(diagonal, b_length));
  const IndexVar high(min(diagonal, a_length));
  while_([&] { return low.get() < high.get(); },
         [&] {
           const Index probe = low.get() + ((high.get() - low.get()) >> 1);
           const Bool overtaken = codec.less(codec.encode(b.load(diagonal - 1 - probe)), codec.encode(a.load(probe)));
           high.set(select(overtaken, probe, high.get()));
           low.set(select(overtaken, low.get(), probe + 1));
         });
  return low.get();
}

std::pair<Index, Index> merge_path_partition(const Group& g, const KeyCodec& codec, const GlobalRunPair& runs,
                                             const Index& diagonal, U32 size) {
  std::pair<Index, Index> found;
  g.phase([&] {
    const Subgroup subgroup = g.subgroup();
    const IndexSpan splits(g.local(4), diagonal.wide());
    for_(subgroup.id(), 2, g.subgroup_count(), [&](U32 end) {
      const Index split = search_global(subgroup, codec, runs, diagonal + end * size);
      if_(subgroup.lane() == 0, [&] { splits.set(end, split); });
    });
    g.barrier();
    found = {splits.get(0), splits.get(1)};
    g.barrier();
  });
  return found;
}

void block_merge(const Group& g, const RecordOrder& order, const Table& stage, const RunPair& pair, std::uint32_t items,
                 const std::function<void(U32 i, const Words& record, U32 source)>& emit) {
  const U32 length = pair.end - pair.begin;
  const U32 diagonal = min(g.thread() * items - pair.begin, length);
  U32 split = search_local(order, stage, pair, diagonal);
  U32 a_end = pair.middle;
  U32 b_end = pair.end;
  if (order.has_comparator()) {
    const U32 next_diagonal = min(diagonal + items, length);
    const auto [own, next] = checked_splits(g, pair, diagonal, next_diagonal, split);
    split = own;
    a_end = pair.begin + next;
    b_end = pair.middle + next_diagonal - next;
  }

  const auto record_at = [&](U32 slot) { return stage.get(swizzle(min(slot, pair.end - 1))); };
  Var<std::uint32_t> a = pair.begin + split;
  Var<std::uint32_t> b = pair.middle + diagonal - split;
  const WordsVar next_a(record_at(a));
  const WordsVar next_b(record_at(b));
  unrolled(items, [&](U32 i) {
    const Words head_a = next_a.get();
    const Words head_b = next_b.get();
    const Bool takes_b = b < b_end && (a >= a_end || order.overtakes(head_b, head_a));
    const U32 taken = select(takes_b, b, a);
    emit(i, select(takes_b, head_b, head_a), taken);
    const Words next = record_at(taken + 1);
    next_a.set(select(takes_b, head_a, next));
    next_b.set(select(takes_b, next, head_b));
    a = select(takes_b, a, taken + 1);
    b = select(takes_b, taken + 1, b);
  });
}

void block_merge_tile(const Group& g, std::uint32_t items, const KeyCodec& codec, U32 a_size, U32 size,
                      const LoadRuns& load, const ItemCursor& to) {
  const Arrangement slot = striped(g, items).guarded(size);

  // Small values are in flight while the keys are merged. Large ones would take too many registers meanwhile.
  const bool loads_values_early = to.values.words() * items <= 8;
  const Table keys = load(slot, &ItemCursor::keys);
  Table values;
  if (loads_values_early) values = load(slot, &ItemCursor::values);
  const Table merged = merge_keys(g, codec, slot, keys, {0, a_size, size});
  if (!loads_values_early) values = load(slot, &ItemCursor::values);

  // Go back to a striped arrangement, with the codes if keys are decoded, and the source slots if anything is gathered.
  const bool decodes = to.keys.exists() && codec.ordering.is_invertible();
  const bool gathers = !decodes || to.values.exists();
  const Table result =
      exchange(g, merged.columns(gathers ? 0 : 1, decodes ? merged.words() : 1), blocked(g, items), slot);
  const auto source = [&](U32 i) { return result.plane(0)[i] & (g.size() * items - 1); };

  if (decodes) {
    const Table codes = result.columns(gathers ? 1 : 0, result.words());
    block_store(slot, to.keys, [&](U32 i) { return codec.decode(codes.get(i)); });
  } else if (to.keys.exists()) {
    block_store(slot, to.keys, exchange(g, keys, slot, source));
  }
  if (to.values.exists()) block_store(slot, to.values, exchange(g, values, slot, source));
}

}  // namespace lanesort::gpu
