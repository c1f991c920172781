#include "gpu/device/radix/dense_window.hpp"

#include "gpu/block/histogram.hpp"
#include "gpu/block/scan.hpp"
#include "tuning/choose.hpp"

namespace lanesort::gpu {
namespace {

// A key's *record* is its code, less the least that the window may hold, above its slot. No two are equal.
constexpr std::uint32_t slot_bits = 13;
constexpr std::uint32_t position_bits = 16;    // To find its bin, a record is cut to this many bits.
constexpr std::uint32_t compared_at_once = 4;  // Few bins hold more.
constexpr std::uint32_t undecided = ~0U;

U64 as_number(const Words& words) { return join(words[0], words[1]); }

/// Maps the records below `prefixes << shift` to `bins` bins, in order and evenly.
class LinearBins {
 public:
  LinearBins(U32 prefixes, U32 shift, std::uint32_t bins) : bins_(bins) {
    const U32 fraction_bits = position_bits - ceil_log2(prefixes);
    shift_ = shift - fraction_bits;
    scale_ = U32(bins << position_bits) / (prefixes << fraction_bits);
  }

  /// The clamp matters only if the keys changed during the call.
  U32 operator()(U64 record) const { return min(U32(record >> shift_) * scale_ >> position_bits, bins_ - 1); }

 private:
  std::uint32_t bins_;
  U32 shift_;
  U32 scale_;
};

/// Where a key is once the window is ordered by bins.
struct Binned {
  U32 begin;  // Of its bin.
  U32 end;
  U32 slot;
};

/// The number of bins for each thread, if each has this many keys. It is odd, so that threads scan their bins with no
/// bank conflicts.
std::uint32_t bins_for(std::size_t keys) { return keys | 1; }

/// A counting sort of the threads' `records`. The order within a bin is any.
std::vector<Binned> order_by_bins(const Group& g, const std::vector<U64>& records, const LinearBins& bin_of) {
  const std::uint32_t each = bins_for(records.size());
  std::vector<Binned> binned;
  g.phase([&] {
    // A counter has its count in the high half and its bin's number in the low half. So the one word that an atomic
    // returns, the ticket, gives a key both its bin and its place in that bin.
    const WordSpan counters = g.local(each * g.size());
    for_each_striped(g, each * g.size(), [&](U32 bin) { counters[bin] = bin; });
    g.barrier();
    std::vector<U32> tickets;
    for (const U64& record : records) tickets.push_back(counters.atomic(bin_of(record)).add(1U << 16));
    g.barrier();

    // A scan leaves each bin's end in the high half of its counter, and its begin in the low half.
    const WordSpan own = counters.from(g.thread() * each);
    U32 total = 0;
    for (std::uint32_t i = 0; i < each; ++i) total += own[i] >> 16;
    U32 bounds = block_exclusive_sum(g, total) * 0x10001U;
    for (std::uint32_t i = 0; i < each; ++i) {
      const U32 count = own[i] >> 16;  // Read again, to spare registers.
      own[i] = bounds + (count << 16);
      bounds += count * 0x10001U;
    }
    g.barrier();

    for (const U32& ticket : tickets) {
      const U32 found = counters[ticket & 0xffffU];
      binned.push_back({found & 0xffffU, found >> 16, (found & 0xffffU) + (ticket >> 16)});
    }
    g.barrier();
  });
  return binned;
}

/// The ranks of the first `wanted` of a thread's `records` among all threads'.
WordSpan rank_by_bins(const Group& g, const std::vector<U64>& records, std::uint32_t wanted, const LinearBins& bin_of) {
  const std::vector<Binned> binned = order_by_bins(g, records, bin_of);
  const WordSpan ranks = registers<std::uint32_t>(wanted);
  g.phase([&] {
    const Table by_bin = Table::in_local(g, 2, records.size() * g.size());
    for (std::size_t i = 0; i < records.size(); ++i) by_bin.set(binned[i].slot, to_words(records[i]));
    g.barrier();

    // First compare only the top 31 bits, with a fixed number of records and no branch: the sign bits of the
    // differences count the lesser ones. Those records may reach into neighbouring bins, which are in order already. A
    // tie or a larger bin leaves the key to the loop below.
    for (std::uint32_t i = 0; i < wanted; ++i) {
      const U32 own = U32(records[i] >> 33);
      const U32 first = min(binned[i].begin, by_bin.rows() - compared_at_once);
      U32 below = first;
      U32 up_to = first;
      for (std::uint32_t step = 0; step < compared_at_once; ++step) {
        const U32 difference = (by_bin.plane(1).from(first)[step] >> 1) - own;
        below += difference >> 31;
        up_to += (difference - 1) >> 31;
      }
      ranks[i] = select(up_to == below + 1 && binned[i].end <= first + compared_at_once, below, undecided);
    }
    for (std::uint32_t i = 0; i < wanted; ++i) {
      if_(ranks[i] == undecided, [&] {
        ranks[i] = binned[i].begin;
        Var<std::uint32_t> next = binned[i].begin;
        const auto compares_one = [&] {
          ranks[i] += U32(as_number(by_bin.get(next)) < records[i]);
          next += 1;
          return next != binned[i].end;
        };
        while_(compares_one, [] {});
      });
    }
    g.barrier();
  });
  return ranks;
}

}  // namespace

DenseWindow::DenseWindow(const Group& g, std::uint32_t size, const KeyCodec& codec, U32 prefix_shift)
    : g_(g),
      size_(size),
      last_mark_(size / bucket_reach),
      codec_(codec),
      prefix_shift_(prefix_shift),
      marks_(Table::in_local(g, 2, last_mark_ + 1)) {}

U64 DenseWindow::prefix(U32 mark) const { return as_number(marks_.get(mark)) >> prefix_shift_; }

Bool DenseWindow::test(const Words& mark) const {
  if_(g_.thread() <= last_mark_, [&] { marks_.set(g_.thread(), codec_.encode(mark)); });
  g_.barrier();
  const U64 span = prefix(last_mark_) - prefix(0);
  const U32 shift = prefix_shift_ + slot_bits;  // Of the prefix in a record.
  Var<bool> fails = span >= U64(size_ / 2) || shift < position_bits || shift + ceil_log2(U32(span) + 1) > 64;
  const Subgroup subgroup = g_.subgroup();
  for_(subgroup.lane(), last_mark_, subgroup.width(), [&](U32 m) { fails = fails || prefix(m) == prefix(m + 1); });
  return subgroup.tally(fails).total == 0;
}

DenseWindow::Sorted DenseWindow::sort(const std::vector<Words>& keys, const std::vector<U32>& slots,
                                      std::uint32_t wanted) const {
  const U64 least = prefix(0) << prefix_shift_;
  const LinearBins bin_of(U32(prefix(last_mark_) - prefix(0)) + 1, prefix_shift_ + slot_bits,
                          bins_for(keys.size()) * g_.size());
  std::vector<U64> records;
  for (std::size_t i = 0; i < keys.size(); ++i)
    records.push_back((as_number(codec_.encode(keys[i])) - least) << slot_bits | U64(slots[i]));
  Sorted sorted{rank_by_bins(g_, records, wanted, bin_of)};
  if (!codec_.ordering.is_invertible()) return sorted;
  sorted.keys = Table::in_registers(2, wanted);
  for (std::uint32_t i = 0; i < wanted; ++i)
    sorted.keys.set(i, codec_.decode(to_words((records[i] >> slot_bits) + least)));
  return sorted;
}

}  // namespace lanesort::gpu
