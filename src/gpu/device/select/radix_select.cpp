// top_k by radix select in global memory, for a k that is too large for filter_select.cpp.
//
// It narrows the bucket of the k-th composite until few enough lie in or below it, and then collects these survivors.
#include "gpu/block/radix_select.hpp"

#include "core/arithmetic.hpp"
#include "gpu/device/select/select.hpp"
#include "gpu/runtime/tiling.hpp"

namespace lanesort::gpu {
namespace {

/// A group's part in the selection from one slice. Every thread makes each call.
class FirstComposites {
 public:
  FirstComposites(const Group& g, const SelectDigits::Traced& digits, U32 k, U32 capacity, const KeyCodec& codec,
                  const Accessor& keys, const Tile& tile)
      : g_(g),
        capacity_(capacity),
        codec_(codec),
        tile_(tile),
        composites_(composites_of(g, codec, keys.slice(tile.slice), tile.offset.low(), tile.size)),
        selection_(g, digits, codec.ordering.code_bits(), {k - 1}, tile.length.low(), composites_) {}

  [[nodiscard]] const RadixSelect& selection() const { return selection_; }

  [[nodiscard]] Bool survivors_fit() const {
    const Bucket now = selection_.buckets()[0];
    return now.before + now.size <= capacity_;
  }

  /// Writes the composites in and below the bucket, counting them in `taken`. The rest of the capacity is padded.
  void collect(const Cursor& survivors, const WordSpan& taken) const {
    const Bucket now = selection_.buckets()[0];
    Words last = now.open_mask();
    for (std::size_t w = 0; w < last.size(); ++w) last[w] |= now.prefix[w];
    composites_([&](const Words& composite) {
      if_(!unsigned_less(last, composite),
          [&] { survivors.store(min(taken.atomic(0).add(1), capacity_ - 1), composite); });
    });
    if_(tile_.index == 0, [&] {
      for_(now.before + now.size + g_.thread(), capacity_, g_.size(),
           [&](U32 i) { survivors.store(i, sorted_padding(codec_.ordering)); });
    });
  }

 private:
  const Group& g_;
  U32 capacity_;
  const KeyCodec& codec_;
  const Tile& tile_;
  Composites composites_;
  RadixSelect selection_;
};

/// A group does every pass over its slice.
void select_in_group(const Group& g, SelectDigits::Traced digits, U32 k, U32 capacity, const KeyCodec& codec,
                     TileMap map, Accessor keys, Accessor survivors) {
  Tiles(g, map).for_own([&](const Tile& tile) {
    const FirstComposites first(g, digits, k, capacity, codec, keys, tile);
    const WordSpan taken = g.local(1);
    if_(g.thread() == 0, [&] { taken[0] = 0; });
    first.selection().start();
    first.selection().narrow_until([&] { return first.survivors_fit(); });
    first.collect(survivors.slice(tile.slice), taken);
  });
}

void select_pass(const Group& g, SelectDigits::Traced digits, U32 k, U32 capacity, const KeyCodec& codec, TileMap map,
                 SelectPass::Traced pass, WordSpan taken, Accessor keys, Accessor survivors) {
  Tiles(g, map).for_own([&](const Tile& tile) {
    const FirstComposites first(g, digits, k, capacity, codec, keys, tile);
    first.selection().shared_pass(
        pass, tile.owner, tile.index == 0, [&] { return first.survivors_fit(); },
        [&] { first.collect(survivors.slice(tile.slice), taken.from(tile.owner)); });
  });
}

}  // namespace

void plan_radix_select(Schedule& schedule, const TopKProblem& problem, const SelectChoice& choice,
                       const Ordering& ordering, const Data& keys, const Data& survivors) {
  const Slices& slices = problem.slices;
  const SelectDigits digits{choice.digit_bits, lanesort::ceil_log2(schedule.planned().length)};
  const auto k = static_cast<std::uint32_t>(problem.k);
  const Tiling chunks{slices, problem.count, choice.chunk};
  const Grid grid{chunks.tiles(), choice.threads};
  if (choice.chunk == schedule.planned().length) {
    return schedule.launch("select_in_group", grid, select_in_group, digits, k, choice.survivors, ordering, chunks,
                           keys, survivors);
  }
  // Fewer than k composites are below the bucket, so a bucket of this size is sure to fit.
  const std::uint32_t passes = digits.most_passes(ordering.code_bits(), choice.survivors - k + 1) + 1;
  SelectPass pass = SelectPass::reserve(schedule, digits, ordering.code_words(), 1, slices.count(), passes);
  const Buffer taken = schedule.zeroed_words(slices.count());
  for (; pass.pass < passes; ++pass.pass) {
    schedule.launch("select_pass", grid, select_pass, digits, k, choice.survivors, ordering, chunks, pass, taken, keys,
                    survivors);
  }
}

}  // namespace lanesort::gpu
