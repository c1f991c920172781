// top_k in one read of the input, for a k whose composites fit local memory.
//
// It is a tournament. In each *round*, a launch, every group filters a chunk of a slice against a running threshold and
// writes its k least composites. Those *candidates* are the slices of the next round. In the last a chunk is a whole
// slice. Groups never wait for one another, and no scratch needs to be zero.
#include "core/arithmetic.hpp"
#include "gpu/block/load_store.hpp"
#include "gpu/block/select.hpp"
#include "gpu/device/select/select.hpp"

namespace lanesort::gpu {
namespace {

/// A round as a launch argument.
struct Round {
  FilterRound choice;
  std::uint32_t k = 0;
  std::uint32_t length = 0;  // Of the slices that it reads, without their padding unless there is a count.
  bool reads_keys = false;   // Or else candidates.
  bool is_last = false;
  bool by_position = false;  // The order in which it ranks its results.

  [[nodiscard]] std::uint32_t chunks() const { return ceil_div(length, choice.chunk); }
  /// The next round's length. The last chunk may have fewer than k.
  [[nodiscard]] std::uint32_t candidates() const {
    return length / choice.chunk * k + std::min(length % choice.chunk, k);
  }
  /// The groups that read each chunk.
  [[nodiscard]] std::uint32_t readers() const { return std::max(choice.rankers, 1U); }

  struct Traced {
    BlockSelect::Shape shape;
    std::uint32_t items;
    bool reads_keys;
    bool is_last;
    bool ranks;
    bool by_position;
    std::optional<U32> chunks;  // These two are empty where they are always 1, which saves a division.
    std::optional<U32> readers;
    U32 k;
    U32 goal;
    U32 room;
    U32 length;
    U32 chunk;
  };
  [[nodiscard]] Traced bind(Binder& binder) const {
    return {binder.setting(BlockSelect::Shape{choice.capacity, choice.digit_bits, choice.by_minima}),
            binder.setting(choice.shape.items),
            binder.setting(reads_keys),
            binder.setting(is_last),
            binder.setting(choice.rankers != 0),
            binder.setting(by_position),
            is_last ? std::nullopt : std::optional(binder.scalar(chunks())),
            binder.setting(readers() > 1) ? std::optional(binder.scalar(readers())) : std::nullopt,
            binder.scalar(k),
            binder.scalar(choice.goal),
            binder.scalar(choice.room),
            binder.scalar(length),
            binder.scalar(choice.chunk)};
  }
};

/// The composites of the first `size` keys from position `first` on, and padding.
Table load_composites(const Group& g, std::uint32_t items, const KeyCodec& codec, const Cursor& keys, U32 first,
                      U32 size) {
  Table composites = Table::in_registers(1 + codec.ordering.code_words(), items);
  const Table codes = composites.columns(1, composites.words());
  const Arrangement slot = striped(g, items);
  if_(
      size == items * g.size(),
      [&] {
        const Table loaded = block_load(slot, keys.from(first));
        codes.assign([&](U32 i) { return codec.encode(loaded.get(i)); });
      },
      [&] {
        const Table loaded = block_load(slot.guarded(size), keys.from(first));
        codes.assign([&](U32 i) { return codec.encode_or_pad(loaded.get(i), slot(i) < size); });
      });
  composites.columns(0, 1).assign([&](U32 i) { return Words{first + slot(i)}; });
  return composites;
}

/// Writes either `candidates`, or `values` and `indices`.
void filter_round(const Group& g, Round::Traced round, const KeyCodec& codec, Length::Traced counted, Accessor source,
                  Accessor candidates, Accessor in, Accessor values, Accessor indices) {
  const U32 readers = round.readers.value_or(1);
  const U32 chunks = round.chunks.value_or(1);
  const U32 reader = g.id() % readers;
  const U32 chunk = g.id() / readers % chunks;
  const U32 slice = g.id() / readers / chunks;
  const U32 keys = counted.read(g).low();
  const U32 length = round.reads_keys ? keys : round.length;
  const U32 begin = chunk * round.chunk;
  const U32 end = min(length, begin + round.chunk);

  BlockSelect selection(g, codec, round.shape, round.k, round.goal, max(keys, 1U));
  const Cursor from = source.slice(slice);
  const std::uint32_t tile = round.items * g.size();
  const U32 tiles = (max(end, begin) - begin + (tile - 1)) / tile;
  for_(tiles, [&](U32 i) {
    // The first tile and then the rest backwards, so that input sorted in either direction gives a low threshold early.
    const U32 first = begin + select(i == 0, 0U, tiles - i) * tile;
    const U32 size = min(end - first, tile);
    const Table items = round.reads_keys ? load_composites(g, round.items, codec, from, first, size)
                                         : block_load(striped(g, round.items).guarded(size), from.from(first), ~0U);
    const bool may_be_padding = !round.reads_keys && counted.counted();
    selection.add(items, may_be_padding ? U32(0) : size, select(i + 1 == tiles, round.room, round.shape.capacity));
  });

  if (candidates.words() == 0) {
    const auto write = [&](U32 rank, const Words& composite) {
      // Clamped, since input that changes during a call may leave anything among the candidates.
      values.slice(slice).store(rank, in.slice(slice).load(min(composite[0], keys - 1)));
      indices.slice(slice).store(rank, {composite[0]});
    };
    if (!round.by_position) return selection.for_each_ranked(reader, readers, write);
    if (round.shape.by_minima != 0) selection.trim();
    return selection.for_each_by_position(reader, readers, write);
  }
  const Cursor own = candidates.slice(slice).from(chunk * round.k);
  if (round.ranks) {
    selection.for_each_ranked(reader, readers, [&](U32 rank, const Words& composite) { own.store(rank, composite); });
  } else {
    for_(g.thread(), selection.size(), g.size(), [&](U32 i) { own.store(i, selection.survivors().get(i)); });
  }
  const Words padding = round.is_last ? sorted_padding(codec.ordering) : filled(candidates.words(), ~0U);
  for_(selection.size() + reader * g.size() + g.thread(), round.k, readers * g.size(),
       [&](U32 i) { own.store(i, padding); });
}

}  // namespace

void plan_filter_select(Schedule& schedule, const TopKProblem& problem, const SelectChoice& choice,
                        const Ordering& ordering, const Data& keys, const Data& survivors) {
  const Slices results = with_length(problem.slices, problem.k);
  Data source = keys;
  auto length = static_cast<std::uint32_t>(problem.slices.length);
  for (const FilterRound& chosen : choice.rounds()) {
    const bool is_last = &chosen == &choice.rounds().back();
    const Round round{chosen,  static_cast<std::uint32_t>(problem.k),
                      length,  &chosen == &choice.rounds().front(),
                      is_last, is_last && !problem.sorted};
    Data candidates = survivors;
    if (!round.is_last) {
      candidates.slices = with_length(problem.slices, round.chunks() * problem.k);
      candidates.operand = schedule.scratch_array(candidates.slices, composites_of(ordering).key);
    }
    const auto result = [&](const Operand& operand) { return candidates.operand ? Operand{} : operand; };
    const std::uint64_t groups = problem.slices.count() * round.chunks() * round.readers();
    schedule.launch("filter_round", {groups, chosen.shape.threads, chosen.resident_groups}, filter_round, round,
                    ordering, Length{problem.slices.length, problem.count}, source, candidates,
                    Data{result(problem.in), problem.slices}, Data{result(problem.out), results},
                    Data{result(problem.indices), results});
    source = candidates;
    length = round.candidates();
  }
}

}  // namespace lanesort::gpu
