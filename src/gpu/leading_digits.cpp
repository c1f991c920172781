// Wide keys are mostly told apart by their leading digits. The histograms say how many of those will leave short
// buckets of keys that agree on them; Onesweep sorts by those alone, and one more pass orders each bucket. Buckets that
// turn out long are sorted as segments, by the digits that are left, so no digit is ever sorted twice. Where the
// histograms promise nothing, the same launches are a plain Onesweep.
#include "gpu/group/scan.hpp"
#include "gpu/radix.hpp"
#include "gpu/tile_sort.hpp"

namespace lanesort::gpu {
namespace {

using Words32 = Span<std::uint32_t>;

/// The number of leading digits is odd, so that with the finishing pass the data ends where a plain sort leaves it.
constexpr std::uint32_t fewest_leading_digits = 3;

/// Estimates the largest bucket as if digits were independent, and keeps only as many live as bring it down to `goal`.
void choose_digits(const Group& g, std::uint32_t digits, std::uint32_t radix, U32 goal, Length::Traced length,
                   Words32 histograms, Words32 control) {
  const auto peaks = g.local(digits);
  for_each_shared(g, digits, [&](U32 d) { peaks[d] = 0; });
  g.barrier();
  for_(g.thread(), digits * radix, g.size(), [&](U32 bin) { peaks.atomic(bin / radix).max(histograms[bin]); });
  g.barrier();
  if_(g.thread() == 0, [&] {
    const Val<float> keys = cast<float>(max(length.read().low(), 1U));
    Var<float> largest = keys;
    Var<std::uint32_t> left = control[DigitChoice::live_word];
    Var<std::uint32_t> taken = 0;
    const auto is_enough = [&] {
      return largest <= cast<float>(goal) && popcount(taken) % 2 == 1 && popcount(taken) >= fewest_leading_digits;
    };
    while_([&] { return left != 0 && !is_enough(); },
           [&] {
             const U32 d = 31 - leading_zeros(left);
             largest = largest * (cast<float>(peaks[d]) / keys);
             taken |= U32(1) << d;
             left ^= U32(1) << d;
           });
    if_(popcount(left) >= 2, [&] {  // Finishing costs a pass, so it must save two.
      control[DigitChoice::live_word] = taken;
      control[DigitChoice::stop_word] = 1;
    });
  });
}

/// The codes of a tile and of `bucket_reach` keys on either side, in local memory.
class Window {
 public:
  Window(const Group& g, const GroupShape& shape, const Order& order, const Tile& tile, U32 prefix_shift)
      : order_(order),
        slots_(Table::in_local(g, order.facts().code_words(), shape.tile() + 2 * bucket_reach + 1)),
        begin_(bucket_reach - min(tile.offset, bucket_reach).low()),
        end_(bucket_reach + min(tile.length - tile.offset, shape.tile() + bucket_reach + 1).low()) {
    for (std::uint32_t w = 0; w < slots_.words(); ++w) {
      const U32 below = min(prefix_shift - min(prefix_shift, 32 * w), 32U);
      prefix_mask_.push_back(select(below == 32, 0U, ~0U << (below & 31)));
    }
  }

  [[nodiscard]] Bool holds(U32 slot) const { return slot - begin_ < end_ - begin_; }
  void put(U32 slot, const Words& key) const { slots_.set(slot, order_.encode(key)); }
  [[nodiscard]] Words code(U32 slot) const { return slots_.get(min(max(slot, begin_), end_ - 1)); }

  [[nodiscard]] Bool same_bucket(const Words& a, const Words& b) const {
    U32 difference = 0;
    for (std::size_t w = 0; w < a.size(); ++w) difference |= (a[w] ^ b[w]) & prefix_mask_[w];
    return difference == 0;
  }
  [[nodiscard]] Bool in_bucket(U32 slot, const Words& own) const { return holds(slot) && same_bucket(code(slot), own); }

  /// A bucket is long if it covers two multiples of the reach. All its keys can see that, and none sees past the
  /// window when it is short.
  [[nodiscard]] Bool is_long(U32 slot, const Words& own) const {
    const U32 mark = slot / bucket_reach * bucket_reach;
    const Bool at = in_bucket(mark, own);
    const Bool after = in_bucket(mark + bucket_reach, own);
    return (at && after) || (at && in_bucket(mark - bucket_reach, own)) ||
           (after && in_bucket(mark + 2 * bucket_reach, own));
  }

  /// How many keys of its bucket, in the direction of `step`, the key in `slot` must change places with.
  [[nodiscard]] U32 inversions(U32 slot, const Words& own, int step) const {
    Var<std::uint32_t> count = 0;
    Var<std::uint32_t> other = slot + step;
    while_([&] { return in_bucket(other, own); },
           [&] {
             count += U32(step > 0 ? order_.less(code(other), own) : order_.less(own, code(other)));
             other += step;
           });
    return count;
  }

 private:
  const Order& order_;
  Table slots_;
  U32 begin_;
  U32 end_;
  Words prefix_mask_;
};

void finish_buckets(const Group& g, GroupShape shape, std::uint32_t digit_bits, Order order, TileMap tiles,
                    Words32 control, Bins::Traced bins, TileList::Traced list, ItemAccessor from, ItemAccessor to) {
  const U32 live = uniform(g, 1, [&] {
    return Words{select(control[DigitChoice::stop_word] != 0, control[DigitChoice::live_word], 0U)};
  })[0];
  if_(live != 0, [&] {
    Tiles(g, tiles).for_each([&](const Tile& tile) {
      const Window window(g, shape, order, tile, popcount(~live & (live - 1)) * digit_bits);
      const ItemCursor source = from.at(0, 0);
      const ItemCursor target = to.at(0, 0);
      const auto position_of = [&](U32 slot) { return tile.offset + slot - bucket_reach; };
      const auto for_each_own = [&](auto body) {
        unrolled(shape.items, [&](U32 i) {
          const U32 turn = g.thread() + i * g.size();
          if_(turn < tile.size, [&] { body(i, bucket_reach + turn); });
        });
      };

      const Table keys = Table::in_registers(from.keys.words(), shape.items);
      for_each_own([&](U32 i, U32 slot) { keys.set(i, source.keys.load(position_of(slot))); });
      for_each_shared(g, 2 * bucket_reach + 1, [&](U32 i) {
        const U32 slot = select(i < bucket_reach, i, i + shape.tile());
        if_(window.holds(slot), [&] { window.put(slot, source.keys.load(position_of(slot))); });
      });
      for_each_own([&](U32 i, U32 slot) { window.put(slot, keys.get(i)); });
      g.barrier();

      const auto list_bucket = [&](const Index& begin, const Words& own) {
        const IndexVar low(begin + 1);
        const IndexVar high(tile.length);
        while_([&] { return low.get() < high.get(); },
               [&] {
                 const Index probe = (low.get() + high.get()) >> 1;
                 if_(
                     window.same_bucket(order.encode(source.keys.load(probe)), own), [&] { low.set(probe + 1); },
                     [&] { high.set(probe); });
               });
        const Index length = low.get() - begin;
        const U32 bin = ceil_log2(length.low());
        if_(
            bin <= bins.log_tile, [&] { bins.put(bin, bins.counts.atomic(bin).add(1), begin, length.low()); },
            [&] { list.add(begin, length); });
      };
      for_each_own([&](U32 i, U32 slot) {
        const Words own = window.code(slot);
        if_(!window.is_long(slot, own), [&] {
          const U32 forward = window.inversions(slot, own, 1);
          const Index position = position_of(slot) + forward - window.inversions(slot, own, -1);
          target.keys.store(position, keys.get(i));
          target.values.store(position, source.values.load(position_of(slot)));
        });
      });
      for_(g.thread() + bucket_reach, tile.size + bucket_reach, g.size(), [&](U32 slot) {
        const Words own = window.code(slot);
        const Bool may_start_long = !window.in_bucket(slot - 1, own) && window.in_bucket(slot + bucket_reach, own);
        if_(may_start_long, [&] { if_(window.is_long(slot, own), [&] { list_bucket(position_of(slot), own); }); });
      });
    });
  });
}

}  // namespace

void plan_leading_digits_sort(Schedule& schedule, const SortJob& job, const SortChoice& choice) {
  const RadixShape& shape = choice.radix;
  const std::int64_t length = job.slices.length;
  const Route route = plan_radix_route(schedule, job, shape);
  const Tiling tiling{job.slices, job.count, shape.tile()};
  const RadixPasses passes{job, shape, tiling, route, schedule.zeroed_words(DigitChoice::control_words)};
  schedule.phase([&] {
    const Onesweep onesweep(schedule, passes);
    schedule.launch("choose_digits", {1, shape.threads}, choose_digits, Fixed{passes.digits()}, Fixed{shape.radix()},
                    choice.bucket_goal, Length{length, job.count}, onesweep.histograms(), passes.control);
    onesweep.plan_passes(true);
  });

  const Bins bins = Bins::reserve(schedule, length, length / bucket_reach, bucket_reach + 1, choice.tile.tile());
  const TileList list = TileList::reserve(schedule, length, choice.tile.tile(), shape.tile(), length);
  const Tiling windows{job.slices, job.count, choice.window.tile()};
  schedule.launch("finish_buckets", {windows.groups(schedule.facts()), choice.window.threads}, finish_buckets,
                  Fixed{choice.window}, Fixed{shape.digit_bits}, job.ordering, windows, passes.control, bins, list,
                  job.data(route.odd), job.data(job.to));

  SortJob buckets = job;
  buckets.from = route.odd;
  plan_sort_bins(schedule, buckets, choice.tile, bins);
  plan_radix_sort(schedule, buckets, shape, {.list = list},
                  {route.passes - fewest_leading_digits, route.odd, route.odd, route.even, route.last});
}

}  // namespace lanesort::gpu
