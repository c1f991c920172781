// kth: a radix select of a few ranks at once. For more, or in short slices or segments, it picks them from a sort.
//
// A group narrows each rank's bucket to a few composites, and ranks those by counting. A long slice is first shared
// among groups, which narrow the buckets until they are small and collect their composites: the *candidates* for the
// last group.
#include "ops/kth.hpp"

#include "gpu/block/histogram.hpp"
#include "gpu/block/radix_select.hpp"
#include "gpu/device/move.hpp"
#include "gpu/device/select/ranks.hpp"
#include "gpu/device/select/select.hpp"
#include "gpu/runtime/stand_in.hpp"
#include "gpu/runtime/tiling.hpp"

namespace lanesort::gpu {
namespace {

/// What the groups that share a slice leave for the last one, as a launch argument. It may be absent.
struct Candidates {
  Data composites;
  std::optional<Buffer> counts;   // For each slice.
  std::uint32_t bucket_size = 0;  // The most that a bucket may have when they are collected.

  struct Traced {
    Accessor composites;
    OptionalWords counts;
    U32 bucket_size;
    U32 capacity;
  };
  [[nodiscard]] Traced bind(Binder& binder) const {
    return {composites.bind(binder), binder.words(counts), binder.scalar(bucket_size),
            binder.scalar(static_cast<std::uint32_t>(composites.slices.length))};
  }
};

Bool are_at_most(const std::vector<Bucket>& buckets, U32 size) {
  U32 largest = 0;
  for (const Bucket& bucket : buckets) largest = max(largest, bucket.size);
  return largest <= size;
}

Bool is_in_any(const std::vector<Bucket>& buckets, const Words& composite, const Words& open) {
  Bool found = false;
  for (const Bucket& bucket : buckets) found = found || bucket.holds(composite, open);
  return found;
}

/// A slice's ranks, which the group's first thread reads and checks.
Words read_ranks(const Group& g, const Ranks::Traced& ranks, std::uint32_t count, const Index& slice,
                 const Index& length) {
  return broadcast_and_hold(g, count, [&] {
    Words values;
    for (std::uint32_t r = 0; r < count; ++r) values.push_back(ranks.read(slice, r, length).value.low());
    return values;
  });
}

void kth_pass(const Group& g, SelectDigits::Traced digits, std::uint32_t count, Ranks::Traced ranks,
              const KeyCodec& codec, TileMap map, SelectPass::Traced pass, Accessor keys,
              Candidates::Traced candidates) {
  Tiles(g, map).for_own([&](const Tile& tile) {
    const Words wanted = read_ranks(g, ranks, count, tile.slice, tile.length);
    const Composites composites = composites_of(g, codec, keys.slice(tile.slice), tile.offset.low(), tile.size);
    const RadixSelect selection(g, digits, codec.ordering.code_bits(), wanted, tile.length.low(), composites);
    const auto collect = [&] {
      const std::vector<Bucket> buckets = selection.buckets();
      const Words open = buckets[0].open_mask();
      composites([&](const Words& composite) {
        if_(is_in_any(buckets, composite, open), [&] {
          const U32 slot = min(candidates.counts->atomic(tile.owner).add(1), candidates.capacity - 1);
          candidates.composites.slice(tile.slice).store(slot, composite);
        });
      });
    };
    selection.shared_pass(
        pass, tile.owner, tile.index == 0, [&] { return are_at_most(selection.buckets(), candidates.bucket_size); },
        collect);
  });
}

/// Collects up to `room` composites for each bucket in local memory, and gives `emit` the position of each rank.
/// It has a barrier before it writes any local memory but `sizes`, which has a word for each bucket.
void find_by_counting(const Group& g, const Composites& composites, const std::vector<Bucket>& buckets,
                      const Words& ranks, std::uint32_t room, const WordSpan& sizes,
                      const std::function<void(std::uint32_t which, U32 position)>& emit) {
  const auto count = static_cast<std::uint32_t>(buckets.size());
  const Table collected = Table::in_local(g, buckets[0].prefix.size(), count * room);
  for_each_striped(g, count, [&](U32 r) { sizes[r] = 0; });
  g.barrier();
  const Words open = buckets[0].open_mask();
  composites([&](const Words& composite) {
    if_(is_in_any(buckets, composite, open), [&] {
      for (std::uint32_t r = 0; r < count; ++r) {
        if_(buckets[r].holds(composite, open),
            [&] { collected.set(r * room + min(increment(g, sizes, r), room - 1), composite); });
      }
    });
  });
  g.barrier();
  for (std::uint32_t r = 0; r < count; ++r) {
    const Table bucket = collected.from(r * room);
    const U32 size = min(U32(sizes[r]), room);
    for_(g.thread(), size, g.size(), [&](U32 slot) {
      const Words own = bucket.get(slot);
      Var<std::uint32_t> rank = buckets[r].before;
      for_(size, [&](U32 other) { if_(unsigned_less(bucket.get(other), own), [&] { rank += 1; }); });
      if_(rank == ranks[r], [&] { emit(r, own[0]); });
    });
  }
}

/// A group for each slice. It reads the candidates if there are any, and otherwise the keys.
void kth_in_group(const Group& g, SelectDigits::Traced digits, std::uint32_t count, Ranks::Traced ranks,
                  const KeyCodec& codec, Length::Traced counted, Accessor keys, Candidates::Traced candidates,
                  std::optional<SelectPass::Traced> last_pass, Accessor values, Accessor indices) {
  const U32 slice = g.id();
  const Index length = counted.read(g);
  const Words wanted = read_ranks(g, ranks, count, slice, length);
  const Composites from_candidates = [&](const std::function<void(const Words&)>& body) {
    const U32 size = min((*candidates.counts)[slice], candidates.capacity);
    for_(g.thread(), size, g.size(), [&](U32 i) { body(candidates.composites.slice(slice).load(i)); });
  };
  const Composites composites =
      last_pass ? from_candidates : composites_of(g, codec, keys.slice(slice), 0, length.low());

  // The buckets' composites take the local memory that their histograms had. Counting is quadratic, so it is worth
  // fewer of them in a short slice.
  const std::uint32_t words = 1 + codec.ordering.code_words();
  const std::uint32_t room = std::clamp((1U << digits.digit_bits) / words, 1U, 256U);
  const U32 counted_size = min(max(length.low() >> 8, 16U), room);
  if_(length != 0, [&] {
    const WordSpan sizes = g.local(count);
    std::vector<Bucket> buckets;
    g.phase([&] {
      const RadixSelect selection(g, digits, codec.ordering.code_bits(), wanted, length.low(), composites);
      last_pass ? selection.resume(*last_pass, slice) : selection.start();
      selection.narrow_until([&] { return are_at_most(selection.buckets(), counted_size); });
      buckets = selection.buckets();
    });
    find_by_counting(g, composites, buckets, wanted, room, sizes, [&](std::uint32_t r, U32 position) {
      values.slice(slice).store(r, keys.slice(slice).load(position));
      if (indices.exists()) indices.slice(slice).store(r, {position});
    });
  });
}

/// A launch argument that the kernel may be compiled without.
struct LastPass {
  std::optional<SelectPass> pass;

  [[nodiscard]] std::optional<SelectPass::Traced> bind(Binder& binder) const {
    return binder.setting(pass.has_value()) ? std::optional(pass->bind(binder)) : std::nullopt;
  }
};

void plan_kth_by_selection(Schedule& schedule, const KthProblem& problem, const KthChoice& choice,
                           const Ordering& ordering) {
  const Slices& slices = problem.slices;
  const Slices rows = result_rows(problem, problem.rank_count);
  const auto count = static_cast<std::uint32_t>(problem.rank_count);
  const SelectDigits digits{choice.digit_bits, lanesort::ceil_log2(schedule.planned().length)};
  const Data keys = data_or_stand_in(schedule, plan_coalesced(schedule, slices, problem.in), slices);
  Candidates candidates;
  LastPass last;
  if (choice.bucket_size != 0) {
    const Slices room = with_length(slices, std::int64_t{count} * choice.bucket_size);
    candidates = {{schedule.scratch_array(room, composites_of(ordering).key), room},
                  schedule.zeroed_words(slices.count()),
                  choice.bucket_size};
    const std::uint32_t passes = digits.most_passes(ordering.code_bits(), choice.bucket_size) + 1;
    last.pass = SelectPass::reserve(schedule, digits, ordering.code_words(), count, slices.count(), passes);
    const Tiling chunks{slices, problem.count, choice.chunk};
    for (std::uint32_t pass = 0; pass < passes; ++pass) {
      last.pass->pass = pass;
      schedule.launch("kth_pass", {chunks.tiles(), choice.threads}, kth_pass, digits, Fixed{count},
                      Ranks{{problem.ranks, rows}}, ordering, chunks, *last.pass, keys, candidates);
    }
  }
  schedule.launch("kth_in_group", {static_cast<std::uint64_t>(slices.count()), choice.threads}, kth_in_group, digits,
                  Fixed{count}, Ranks{{problem.ranks, rows}, VerdictWriter{schedule.check_words()}}, ordering,
                  Length{slices.length, problem.count}, keys, candidates, last, Data{problem.out, rows},
                  Data{problem.indices, rows});
}

void plan_kth_by_sorting(Schedule& schedule, const KthProblem& problem) {
  if (problem.indices || problem.in.element.bytes > max_carried_bytes)
    return plan_pick_ranks(schedule, problem, plan_order(schedule, problem));
  SortProblem keys_alone = problem;
  keys_alone.out = schedule.scratch_array(problem.slices, problem.in.element);
  plan_sort_or_check(schedule, keys_alone);
  KthProblem sorted = problem;
  sorted.in = keys_alone.out;
  plan_pick_ranks(schedule, sorted, {});
}

}  // namespace

void plan(Schedule& schedule, const KthProblem& problem) {
  const Ordering ordering = ordering_of(problem, problem.in, schedule.planned());
  const KthChoice choice =
      choose_kth(select_traits(schedule, problem, ordering, problem.rank_count), schedule.facts(), schedule.tuning());
  schedule.explain(choice.rationale);
  if (choice.selects) return plan_kth_by_selection(schedule, problem, choice, ordering);
  plan_kth_by_sorting(schedule, problem);
}

}  // namespace lanesort::gpu
