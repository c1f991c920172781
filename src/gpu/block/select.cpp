#include "gpu/block/select.hpp"

#include <algorithm>
#include <bit>

#include "gpu/block/histogram.hpp"
#include "gpu/block/scan.hpp"
#include "gpu/block/sort.hpp"

namespace lanesort::gpu {
namespace {

Words lesser_of(const Words& a, const Words& b) { return select(unsigned_less(b, a), b, a); }
Words greater_of(const Words& a, const Words& b) { return select(unsigned_less(a, b), b, a); }

/// The sum of `count` over the threads before this one, and over all. It takes no barrier in a single subgroup.
std::pair<U32, U32> offset_and_total(const Group& g, U32 count) {
  const U32 offset = block_exclusive_sum(g, count);
  if (g.subgroup_count() == 1) return {offset, g.subgroup().shuffle(offset + count, g.size() - 1)};
  const WordSpan total = g.local(1);
  if_(g.thread() == g.size() - 1, [&] { total[0] = offset + count; });
  g.barrier();
  return {offset, total[0]};
}

struct FoundDigit {
  U32 digit;
  U32 before;  // The count of all lesser digits.
  U32 count;
};

/// The digit of the element with the given `rank`, from 0. It leaves the counts zero. A barrier must come before.
FoundDigit find_digit(const Group& g, const OwnedDigits& owned, const WordSpan& counts, U32 rank) {
  const WordSpan own = registers<std::uint32_t>(owned.each());
  const Table found = Table::in_local(g, 3, 1);
  Var<std::uint32_t> sum = 0;
  owned.for_each([&](U32 i, U32 digit) {
    own[i] = counts[digit];
    counts[digit] = 0;
    sum += own[i];
  });
  sum = block_exclusive_sum(g, sum);
  owned.for_each([&](U32 i, U32 digit) {
    if_(rank - sum < own[i], [&] { found.set(0, {digit, sum, own[i]}); });
    sum += own[i];
  });
  g.barrier();
  const Words words = found.get(0);
  return {words[0], words[1], words[2]};
}

}  // namespace

BlockSelect::BlockSelect(const Group& g, const KeyCodec& codec, const Shape& shape, U32 k, U32 goal, U32 length)
    : g_(g),
      codec_(codec),
      shape_(shape),
      k_(k),
      goal_(goal),
      position_bits_(ceil_log2(length)),
      survivors_(Table::in_local(g, 1 + codec.ordering.code_words(), shape.capacity)),
      threshold_(concat({length - 1}, filled(codec.ordering.code_words(), ~0U))) {}

void BlockSelect::add(const Table& items, U32 count, U32 room) {
  // Each attempt to fit the items tries a dearer way to lower the threshold. The last fails only if composites repeat,
  // as candidates may if the input changed during the call. Nothing survives then.
  constexpr std::uint32_t as_it_is = 0;
  constexpr std::uint32_t by_minima = 1;
  constexpr std::uint32_t by_radix_select = 2;
  const std::uint32_t first_lowering = shape_.by_minima != 0 ? by_minima : by_radix_select;
  Var<std::uint32_t> attempt = select(size_ == 0 && count > room, first_lowering, as_it_is);
  Var<std::uint32_t> surviving = 0;  // A bit for each item.
  Var<std::uint32_t> slot = 0;
  Var<std::uint32_t> end = ~0U;
  while_([&] { return end > room && attempt <= by_radix_select; },
         [&] {
           if_(attempt != as_it_is, [&] {
             const auto lower = [&](const Words& to) { threshold_.set(lesser_of(threshold_.get(), to)); };
             if (shape_.by_minima != 0) if_(attempt == by_minima, [&] { lower(threshold_by_minima(items)); });
             if_(attempt == by_radix_select, [&] { lower(threshold_by_radix_select(items)); });
             drop_survivors_past_threshold();
           });
           surviving = 0;
           unrolled(items.rows(), [&](U32 i) { if_(survives(items.get(i)), [&] { surviving |= U32(1) << i; }); });
           const auto [offset, total] = offset_and_total(g_, popcount(surviving));
           slot = size_ + offset;
           end = size_ + total;
           attempt = select(attempt == as_it_is, first_lowering, attempt + 1);
         });
  const Bool fits = end <= room;
  if_(fits && surviving != 0, [&] {
    unrolled(items.rows(), [&](U32 i) {
      if_((surviving & U32(1) << i) != 0, [&] {
        survivors_.set(slot, items.get(i));
        slot += 1;
      });
    });
  });
  size_ = select(fits, end, 0U);
  g_.barrier();
}

// Each subgroup sorts its threads' minima, and so finds a composite that its share of k do not exceed. The greatest of
// those is a threshold. Items are striped, so on most inputs it leaves one or two times k.
Words BlockSelect::threshold_by_minima(const Table& items) const {
  const Subgroup subgroup = g_.subgroup();
  const std::uint32_t subgroups = g_.subgroup_count();
  const Table least = Table::generate(items.words(), 1, [&](U32 /*i*/) { return items.get(0); });
  unrolled(items.rows(), [&](U32 i) { least.set(0, lesser_of(least.get(0), items.get(i))); });
  const std::uint32_t levels = std::countr_zero(subgroup.width());
  block_bitonic_sort(g_, RecordOrder{codec_, {codec_.ordering.code_words(), 1}}, least, levels, levels);
  const U32 last_needed = (k_ - 1) / subgroups;
  if (subgroups == 1) return shuffle(subgroup, least.get(0), last_needed);

  const Table of_subgroups = Table::in_local(g_, items.words(), subgroups);
  if_(subgroup.lane() == last_needed, [&] { of_subgroups.set(subgroup.id(), least.get(0)); });
  g_.barrier();
  const WordsVar greatest(of_subgroups.get(subgroup.lane() % subgroups));
  if (subgroups > subgroup.width()) {
    for_(subgroup.lane(), subgroups, subgroup.width(),
         [&](U32 other) { greatest.set(greater_of(greatest.get(), of_subgroups.get(other))); });
  }
  for (std::uint32_t distance = 1; distance < std::min(subgroups, subgroup.width()); distance *= 2) {
    greatest.set(greater_of(greatest.get(), shuffle(subgroup, greatest.get(), subgroup.lane() ^ distance)));
  }
  return greatest.get();
}

// An MSD radix sort of the items and the survivors that follows only the bucket that holds the k-th, until few enough
// lie in or below it. Items past the threshold are counted too, which is harmless since they come after the k-th.
Words BlockSelect::threshold_by_radix_select(const Table& items) const {
  const std::uint32_t radix = 1U << shape_.digit_bits;
  const OwnedDigits owned(g_, radix);
  // Composites outside the bucket are counted after its digits, which is quicker than a branch. Some spare counters
  // keep the lanes from meeting at one.
  constexpr std::uint32_t spares = 32;
  const U32 spare = radix + g_.thread() % spares;
  const WordSpan counts = g_.local(radix + spares);
  for_each_striped(g_, radix + spares, [&](U32 digit) { counts[digit] = 0; });
  g_.barrier();

  Var<std::uint32_t> before = 0;     // Composites below the bucket,
  Var<std::uint32_t> through = ~0U;  // and with those in it.
  Words last(items.words());         // The bucket's last composite, from the top word down.
  for (std::uint32_t w = items.words(); w-- > 0;) {
    Var<std::uint32_t> prefix = 0;
    Var<std::uint32_t> open_bits =
        w == 0 ? position_bits_ : U32(std::min(codec_.ordering.code_bits() - 32 * (w - 1), 32U));
    while_([&] { return open_bits != 0 && through > goal_; },
           [&] {
             const U32 shift = max(U32(open_bits), shape_.digit_bits) - shape_.digit_bits;
             const auto count = [&](const Words& composite) {
               U32 digit = min((composite[w] ^ prefix) >> shift, spare);
               for (std::size_t above = w + 1; above < last.size(); ++above)
                 digit = select(composite[above] == last[above], digit, spare);
               increment(g_, counts, digit);
             };
             unrolled(items.rows(), [&](U32 i) { count(items.get(i)); });
             for_(g_.thread(), U32(size_), g_.size(), [&](U32 slot) { count(survivors_.get(slot)); });
             g_.barrier();
             const FoundDigit found = find_digit(g_, owned, counts, k_ - 1 - before);
             before += found.before;
             through = before + found.count;
             prefix |= found.digit << shift;
             open_bits = shift;
           });
    last[w] = prefix | select(open_bits == 32U, ~0U, (U32(1) << (open_bits & 31U)) - 1);
  }
  return last;
}

void BlockSelect::drop_survivors_past_threshold() {
  const U32 old_size = size_;
  size_ = 0;
  for_(0, old_size, g_.size(), [&](U32 first) {
    const U32 slot = first + g_.thread();
    const WordsVar composite(filled(survivors_.words(), ~0U));
    if_(slot < old_size, [&] { composite.set(survivors_.get(slot)); });
    const Bool stays = survives(composite.get());
    const std::pair<U32, U32> place = offset_and_total(g_, cast<std::uint32_t>(stays));
    if (g_.subgroup_count() == 1) g_.barrier();
    if_(stays, [&] { survivors_.set(size_ + place.first, composite.get()); });
    size_ += place.second;
  });
}

void BlockSelect::trim() {
  const Table kth = Table::in_local(g_, survivors_.words(), 1);
  if_(size_ > k_, [&] {
    for_each_ranked(0, 1,
                    [&](U32 rank, const Words& composite) { if_(rank == k_ - 1, [&] { kth.set(0, composite); }); });
    g_.barrier();
    threshold_.set(kth.get(0));
    drop_survivors_past_threshold();
    g_.barrier();
  });
}

void BlockSelect::rank(const Table& survivors, U32 part, U32 parts, const Emit& emit) const {
  const Subgroup subgroup = g_.subgroup();
  const U32 size = size_;
  const U32 share = (size + parts - 1) / parts;
  const U32 end = min(size, (part + 1) * share);
  // Where there are threads to spare, 2^`levels` lanes count for each survivor.
  const std::uint32_t group_levels = std::countr_zero(g_.size());
  const U32 levels = min(group_levels - min(ceil_log2(max(share, 1U)), group_levels),
                         static_cast<std::uint32_t>(std::countr_zero(subgroup.width())));
  const U32 helper = g_.thread() & ((U32(1) << levels) - 1);
  const U32 steps = (size + (U32(1) << levels) - 1 - helper) >> levels;
  for_(part * share, end, U32(g_.size()) >> levels, [&](U32 first) {
    const U32 slot = first + (g_.thread() >> levels);
    const Words own = survivors.get(min(slot, end - 1));
    Var<std::uint32_t> rank = 0;
    for_(select(slot < end, steps, 0U),
         [&](U32 step) { if_(unsigned_less(survivors.get(helper + (step << levels)), own), [&] { rank += 1; }); });
    for_(levels, [&](U32 level) { rank += subgroup.shuffle_xor(rank, U32(1) << level); });
    if_(slot < end && helper == 0 && rank < k_, [&] { emit(rank, own); });
  });
}

}  // namespace lanesort::gpu
