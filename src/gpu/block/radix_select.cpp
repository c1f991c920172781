#include "gpu/block/radix_select.hpp"

#include <algorithm>
#include <bit>
#include <utility>

#include "gpu/block/histogram.hpp"
#include "gpu/block/scan.hpp"

namespace lanesort::gpu {
namespace {

/// The next digit is the highest open bits of this word.
U32 digit_word(const Bucket& bucket) { return (bucket.open_bits - 1) / 32; }

}  // namespace

Words Bucket::open_mask() const {
  Words mask;
  for (std::uint32_t w = 0; w < prefix.size(); ++w) {
    const U32 bits = max(open_bits, 32 * w) - 32 * w;
    mask.push_back(select(bits >= 32U, ~0U, (U32(1) << (bits & 31U)) - 1));
  }
  return mask;
}

Bool Bucket::holds(const Words& composite, const Words& open) const {
  U32 differences = 0;
  for (std::size_t w = 0; w < prefix.size(); ++w) differences |= (composite[w] ^ prefix[w]) & ~open[w];
  return differences == 0;
}

std::uint32_t SelectDigits::most_passes(std::uint32_t code_bits, std::uint32_t size) const {
  const auto digits = [&](std::uint32_t bits) { return ceil_div(bits, digit_bits); };
  const std::uint32_t left_open = std::min<std::uint32_t>(std::bit_width(size) - 1, position_bits);
  return digits(position_bits - left_open) + code_bits / 32 * digits(32) + digits(code_bits % 32);
}

Composites composites_of(const Group& g, const KeyCodec& codec, const Cursor& keys, U32 first, U32 size) {
  return [&g, &codec, keys, first, size](const std::function<void(const Words&)>& body) {
    // GPUs with narrow subgroups have few registers, and spill eight codes of two words.
    const std::uint32_t words = codec.ordering.code_words();
    const bool is_narrow = g.subgroup().width() > 1 && g.subgroup().width() < 32;
    for_each_code(g, codec, keys.from(first), size,
                  words > 2                 ? 2
                  : words == 2 && is_narrow ? 4
                                            : 8,
                  [&](const Words& code, U32 position) { body(concat({first + position}, code)); });
  };
}

SelectPass SelectPass::reserve(Schedule& schedule, const SelectDigits& digits, std::uint32_t code_words,
                               std::uint32_t ranks, std::uint64_t slices, std::uint32_t passes) {
  const std::uint64_t rows = slices * passes;
  return {0, passes, schedule.scratch_words(rows * ranks * (Bucket::header + 1 + code_words)),
          schedule.zeroed_words((rows - 1) * ranks << digits.digit_bits)};
}

RadixSelect::RadixSelect(const Group& g, const SelectDigits::Traced& digits, std::uint32_t code_bits, Words ranks,
                         U32 length, Composites composites)
    : g_(g),
      digits_(digits),
      code_bits_(code_bits),
      words_(1 + ceil_div(code_bits, 32U)),
      ranks_(std::move(ranks)),
      length_(length),
      composites_(std::move(composites)),
      buckets_(Table::in_local(g, Bucket::header + words_, rank_count())),
      counts_(g.local(rank_count() * radix())) {}

std::vector<Bucket> RadixSelect::buckets() const {
  std::vector<Bucket> all;
  for (std::uint32_t r = 0; r < rank_count(); ++r) all.push_back(Bucket::from_words(buckets_.get(r)));
  return all;
}

void RadixSelect::start() const {
  if_(g_.thread() == 0, [&] { set_whole_slice(); });
  g_.barrier();
}

void RadixSelect::resume(const SelectPass::Traced& last, U32 slice) const {
  if_(g_.thread() == 0, [&] { load_buckets(last.buckets.from((slice * last.passes + last.pass) * stored_words())); });
  g_.barrier();
}

void RadixSelect::narrow_until(const IsDone& is_done) const {
  // If the keys change meanwhile, a pass may find no digit. The limit then ends the loop.
  Var<std::uint32_t> passes_left = words_ * ceil_div(32U, digits_.digit_bits);
  while_([&] { return !is_done() && passes_left != 0; },
         [&] {
           const std::vector<Bucket> now = buckets();
           count();
           narrow(now);
           passes_left -= 1;
         });
}

void RadixSelect::shared_pass(const SelectPass::Traced& pass, U32 slice, Bool leads, const IsDone& is_done,
                              const std::function<void()>& finish) const {
  const U32 row = slice * pass.passes + pass.pass;
  const std::uint32_t counters = rank_count() * radix();
  if_(g_.thread() == 0, [&] {
    if_(
        pass.pass == 0, [&] { set_whole_slice(); },
        [&] { load_buckets(pass.buckets.from((row - 1) * stored_words())); });
  });
  g_.barrier();

  if_(pass.pass == 0 || !is_done(), [&] {
    if_(pass.pass != 0, [&] {
      const std::vector<Bucket> now = buckets();
      const WordSpan histograms = pass.histograms.from((row - 1) * counters);
      for_each_counter(now, [&](U32 counter) { counts_[counter] = histograms[counter]; });
      g_.barrier();
      narrow(now);
    });
    if_(is_done() || pass.pass + 1 == pass.passes, finish, [&] {
      count();
      add_counts_to(pass.histograms.from(row * counters));
    });
  });
  if_(leads && g_.thread() == 0, [&] {
    const WordSpan stored = pass.buckets.from(row * stored_words());
    for (std::uint32_t r = 0, next = 0; r < rank_count(); ++r) {
      for (const U32& word : buckets_.get(r)) stored[next++] = word;
    }
  });
}

U32 RadixSelect::digit_shift(const Bucket& bucket) const {
  return max(bucket.open_bits - 32 * digit_word(bucket), digits_.digit_bits) - digits_.digit_bits;
}

/// The first counter of a bucket's histogram. No bucket is empty, so equal ones are those that start together.
U32 RadixSelect::histogram_of(const std::vector<Bucket>& buckets, std::uint32_t which) const {
  U32 first = which * radix();
  for (std::uint32_t r = which; r-- > 0;)
    first = select(buckets[r].before == buckets[which].before, r * radix(), first);
  return first;
}

void RadixSelect::set_whole_slice() const {
  const Bucket whole{32 + code_bits_, 0, length_, filled(words_, 0)};
  for (std::uint32_t r = 0; r < rank_count(); ++r) buckets_.set(r, whole.words());
}

void RadixSelect::load_buckets(const WordSpan& stored) const {
  for (std::uint32_t r = 0, next = 0; r < rank_count(); ++r) {
    for (std::size_t w = 0; w < buckets_.words(); ++w) buckets_.plane(w)[r] = stored[next++];
  }
}

/// For the counters of the histograms that are in use, striped over the group's threads.
void RadixSelect::for_each_counter(const std::vector<Bucket>& buckets, const std::function<void(U32)>& body) const {
  for_each_striped(g_, radix(), body);
  for (std::uint32_t r = 1; r < rank_count(); ++r) {
    if_(histogram_of(buckets, r) == r * radix(),
        [&] { for_each_striped(g_, radix(), [&](U32 digit) { body(r * radix() + digit); }); });
  }
}

/// Counts the next digit of this group's composites in each bucket.
void RadixSelect::count() const {
  const std::vector<Bucket> now = buckets();
  for_each_counter(now, [&](U32 counter) { counts_[counter] = 0; });
  g_.barrier();
  const U32 word = digit_word(now[0]);
  const U32 shift = digit_shift(now[0]);
  const Words open = now[0].open_mask();
  composites_([&](const Words& composite) {
    U32 rest = composite[0] & open[0];
    for (std::uint32_t w = 1; w < words_; ++w) rest = select(word == w, composite[w] & open[w], rest);
    Bool counted = now.back().holds(composite, open);
    U32 histogram = (rank_count() - 1) * radix();
    for (std::uint32_t r = rank_count() - 1; r-- > 0;) {
      const Bool holds = now[r].holds(composite, open);
      histogram = select(holds, r * radix(), histogram);
      counted = counted || holds;
    }
    if_(counted, [&] { increment(g_, counts_, histogram + (rest >> shift)); });
  });
  g_.barrier();
}

/// Adds the counts to the slice's.
void RadixSelect::add_counts_to(const WordSpan& histograms) const {
  const std::vector<Bucket> now = buckets();
  if (rank_count() == 1) {  // Digits after the one where this group alone passes the rank cannot matter.
    return for_each_digit_up_to(ranks_[0], now[0], counts_,
                                [&](U32 digit, U32 /*before*/, U32 count) { histograms.atomic(digit).add(count); });
  }
  for_each_counter(now, [&](U32 counter) {
    const U32 count = counts_[counter];
    if_(count != 0, [&] { histograms.atomic(counter).add(count); });
  });
}

/// Moves on from `now`, which was read before the last barrier, to the digits that hold the ranks. The counts must be
/// the whole slice's.
void RadixSelect::narrow(const std::vector<Bucket>& now) const {
  const U32 word = digit_word(now[0]);
  const U32 shift = digit_shift(now[0]);
  const U32 open_bits = 32 * word + shift;
  for (std::uint32_t r = 0; r < rank_count(); ++r) {
    for_each_digit_up_to(ranks_[r], now[r], counts_.from(histogram_of(now, r)), [&](U32 digit, U32 before, U32 count) {
      if_(before + count > ranks_[r], [&] {
        // After the code comes the position, whose unused top bits are skipped.
        Bucket next{select(open_bits == 32U, digits_.position_bits, open_bits), before, count, now[r].prefix};
        for (std::uint32_t w = 0; w < words_; ++w) next.prefix[w] |= select(word == w, digit << shift, 0U);
        buckets_.set(r, next.words());
      });
    });
  }
}

/// For each digit that occurs, up to the one that holds `rank`. It ends with a barrier.
void RadixSelect::for_each_digit_up_to(U32 rank, const Bucket& bucket, const WordSpan& counts,
                                       const std::function<void(U32, U32, U32)>& body) const {
  const OwnedDigits owned(g_, radix());
  g_.phase([&] {
    Var<std::uint32_t> own = 0;
    owned.for_each([&](U32 /*i*/, U32 digit) { own += counts[digit]; });
    Var<std::uint32_t> before = bucket.before + block_exclusive_sum(g_, own);
    if_(own != 0 && before <= rank, [&] {
      owned.for_each([&](U32 /*i*/, U32 digit) {
        const U32 count = counts[digit];
        if_(count != 0 && before <= rank, [&] { body(digit, before, count); });
        before += count;
      });
    });
    g_.barrier();
  });
}

}  // namespace lanesort::gpu
