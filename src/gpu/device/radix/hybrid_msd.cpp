// A hybrid MSD radix sort, for wide keys, which mostly differ within their few most significant digits.
//
// 1. From Onesweep's histograms, the device estimates how many top digits will leave short *buckets*: runs of keys that
//    agree on those digits.
// 2. Onesweep sorts by those digits alone.
// 3. `finish_buckets` sorts each short bucket in local memory: by a local digit where the prefixes are dense (see
//    dense_window.hpp), and otherwise by counting inversions.
// 4. Buckets that turn out long are sorted as segments, by the digits that are left.
//
// Where the estimate saves nothing, step 2 takes every digit, and the launches of steps 3 and 4 return at once.
#include "gpu/block/exchange.hpp"
#include "gpu/block/histogram.hpp"
#include "gpu/device/radix/dense_window.hpp"
#include "gpu/device/radix/radix.hpp"
#include "gpu/device/sort/segment_bins.hpp"

namespace lanesort::gpu {
namespace {

/// The number of top digits is odd, so that after the finishing pass the data is in the buffer where an LSD sort ends.
constexpr std::uint32_t fewest_top_digits = 3;
/// If buckets are expected to be smaller, no window is tested for being dense.
constexpr float least_dense_bucket = 2;

/// Estimates the largest bucket as if digits were independent, and leaves only as many top places live as bring it
/// down to `goal`.
void choose_top_digits(const Group& g, std::uint32_t places, std::uint32_t radix, U32 goal, Length::Traced length,
                       WordSpan histograms, WordSpan control) {
  const auto peaks = g.local(places);
  for_each_striped(g, places, [&](U32 place) { peaks[place] = 0; });
  g.barrier();
  for_(g.thread(), places * radix, g.size(), [&](U32 bin) { peaks.atomic(bin / radix).max(histograms[bin]); });
  g.barrier();
  if_(g.thread() == 0, [&] {
    const Val<float> keys = cast<float>(max(length.read().low(), 1U));
    Var<float> largest = keys;
    Var<std::uint32_t> left = control[PassControl::live_word];
    Var<std::uint32_t> taken = 0;
    const auto is_enough = [&] {
      return largest <= cast<float>(goal) && popcount(taken) % 2 == 1 && popcount(taken) >= fewest_top_digits;
    };
    while_([&] { return left != 0 && !is_enough(); },
           [&] {
             const U32 place = floor_log2(left);
             largest = largest * (cast<float>(peaks[place]) / keys);
             taken |= U32(1) << place;
             left ^= U32(1) << place;
           });
    if_(popcount(left) >= 2, [&] {  // Finishing costs a pass, so it must save two.
      control[PassControl::live_word] = taken;
      control[PassControl::stop_word] = 1;
      control[PassControl::dense_word] = U32(largest >= least_dense_bucket);
    });
  });
}

/// A thread's keys of a window, which is a tile and a halo of `bucket_reach` keys on either side. All are loaded at
/// once, so that their latencies overlap.
struct WindowKeys {
  WindowKeys(const Group& g, const GroupShape& shape, const Tile& tile, const Cursor& array)
      : size(shape.tile() + 2 * bucket_reach),
        begin(bucket_reach - min(tile.offset, bucket_reach).low()),
        end(bucket_reach + min(tile.length - tile.offset, shape.tile() + bucket_reach + 1).low()),
        of_tile(block_load(striped(g, shape.items).guarded(tile.size), array.from(tile.offset))) {
    const auto load = [&](U32 slot) {
      const WordsVar key(filled(array.words(), 0));
      if_(holds(slot), [&] { key.set(array.load(tile.offset + slot - bucket_reach)); });
      return key.get();
    };
    for (std::uint32_t i = 0; i < shape.items; ++i) {
      slots.push_back(g.thread() + (bucket_reach + i * g.size()));
      keys.push_back(of_tile.get(i));
    }
    for (std::uint32_t first = 0; first < 2 * bucket_reach; first += g.size()) {
      const U32 nth = g.thread() + first;
      keys.push_back(load(slots.emplace_back(select(nth < bucket_reach, nth, nth + shape.tile()))));
    }
    mark = load(g.thread() * bucket_reach);
  }

  [[nodiscard]] Bool holds(U32 slot) const { return slot - begin < end - begin; }

  std::uint32_t size;
  U32 begin;  // The slots from `begin` up to `end` lie in the array. They may include the one just past the window.
  U32 end;
  Table of_tile;            // Striped.
  std::vector<Words> keys;  // The same, and then those of the halo.
  std::vector<U32> slots;
  Words mark;  // In thread t, the key of slot t * `bucket_reach`.
};

/// A window's codes in local memory, and the code just past it. Slots outside the array have the largest code.
class Window {
 public:
  /// A barrier must follow.
  Window(const Group& g, const KeyCodec& codec, const WindowKeys& loaded, U32 prefix_shift)
      : loaded_(loaded), slots_(Table::in_local(g, codec.ordering.code_words(), loaded.size + 32)) {
    const auto put = [&](U32 slot, const Words& key) {
      slots_.set(swizzle(slot), codec.encode_or_pad(key, holds(slot)));
    };
    for (std::size_t i = 0; i < loaded.keys.size(); ++i) put(loaded.slots[i], loaded.keys[i]);
    if_(g.thread() * bucket_reach == loaded.size, [&] { put(loaded.size, loaded.mark); });
    for (std::uint32_t w = 0; w < slots_.words(); ++w) {
      const U32 below = min(prefix_shift - min(prefix_shift, 32 * w), 32U);
      prefix_mask_.push_back(select(below == 32, 0U, ~0U << (below & 31)));
    }
  }

  [[nodiscard]] Bool holds(U32 slot) const { return loaded_.holds(slot); }
  [[nodiscard]] Words code(U32 slot) const { return slots_.get(swizzle(slot)); }

  [[nodiscard]] Bool same_bucket(const Words& a, const Words& b) const {
    U32 difference = 0;
    for (std::size_t w = 0; w < a.size(); ++w) difference |= (a[w] ^ b[w]) & prefix_mask_[w];
    return difference == 0;
  }
  [[nodiscard]] Bool in_bucket(U32 slot, const Words& own) const { return holds(slot) && same_bucket(code(slot), own); }

  /// A bucket is *long* if it covers two multiples of `bucket_reach`. By that test all its keys agree, whichever tile
  /// they are in, and a short bucket lies within the window. Any `slot` between the same two multiples as the key's own
  /// will do.
  [[nodiscard]] Bool is_long(U32 slot, const Words& own) const {
    const U32 mark = slot / bucket_reach * bucket_reach;
    const Bool at = in_bucket(mark, own);
    const Bool after = in_bucket(mark + bucket_reach, own);
    return (at && after) || (at && in_bucket(mark - bucket_reach, own)) ||
           (after && in_bucket(mark + 2 * bucket_reach, own));
  }

  /// `body(code)` for the keys beside `slot`, in the direction of `step`, that are in the bucket of its code `own`.
  void for_each_beside(U32 slot, const Words& own, int step, const std::function<void(const Words&)>& body) const {
    Var<std::uint32_t> other = slot + step;
    Words seen;
    const auto finds_one = [&] {
      seen = code(other);
      return holds(other) && same_bucket(seen, own);
    };
    while_(finds_one, [&] {
      body(seen);
      other += step;
    });
  }

 private:
  const WindowKeys& loaded_;
  Table slots_;
  Words prefix_mask_;
};

constexpr std::uint32_t in_long_bucket = ~0U;

/// The destination slot of each of the `items` keys from `first` on, or `in_long_bucket`. A key moves by the number of
/// inversions that it has with the keys of its bucket. The keys are blocked, so only the buckets of a thread's first
/// and last key reach past its own, and each key that it reads there serves all its items.
///
/// `on_long_bucket(slot, code)` runs if a long bucket starts among them.
Table find_destinations(const Window& window, const KeyCodec& codec, U32 first, std::uint32_t items,
                        const std::function<void(U32, const Words&)>& on_long_bucket) {
  const U32 last = first + (items - 1);
  std::vector<Words> own;
  for (std::uint32_t i = 0; i < items; ++i) own.push_back(window.code(first + i));
  Table table = Table::in_registers(1, items);
  const WordSpan destinations = table.plane(0);
  for (std::uint32_t i = 0; i < items; ++i) {
    destinations[i] = first + i;
    for (std::uint32_t earlier = 0; earlier < i; ++earlier) {
      const U32 swaps = codec.less(own[i], own[earlier]);
      destinations[i] -= swaps;
      destinations[earlier] += swaps;
    }
  }

  const Bool first_is_long = window.is_long(first, own.front());
  const Bool last_is_long = window.holds(last) && window.is_long(first, own.back());
  if_(window.holds(first) && !first_is_long, [&] {
    window.for_each_beside(first, own.front(), -1, [&](const Words& other) {
      for (std::uint32_t i = 0; i < items; ++i) destinations[i] -= U32(codec.less(own[i], other));
    });
  });
  if_(!last_is_long, [&] {
    window.for_each_beside(last, own.back(), 1, [&](const Words& other) {
      for (std::uint32_t i = 0; i < items; ++i) destinations[i] += U32(codec.less(other, own[i]));
    });
  });

  if_(first_is_long || last_is_long, [&] {
    U32 start = first;
    for (std::uint32_t i = 0; i < items; ++i) {
      const Bool is_with_last = window.same_bucket(own[i], own.back());
      const Bool is_long = (first_is_long && window.same_bucket(own[i], own.front())) || (last_is_long && is_with_last);
      destinations[i] = select(is_long, in_long_bucket, destinations[i]);
      start += U32(!is_with_last);
    }
    if_(last_is_long && !window.in_bucket(first - 1, own.back()), [&] { on_long_bucket(start, own.back()); });
  });
  return table;
}

/// One thread finds the end of the long bucket that starts at `begin`, and lists it as a segment.
void list_long_bucket(const Window& window, const KeyCodec& codec, const Cursor& keys, const Index& begin,
                      const Index& end, const Words& code, const SegmentBins::Traced& bins,
                      const TileList::Traced& list) {
  const IndexVar low(begin + 1);
  const IndexVar high(end);
  while_([&] { return low.get() < high.get(); },
         [&] {
           const Index probe = (low.get() + high.get()) >> 1;
           if_(
               window.same_bucket(codec.encode(keys.load(probe)), code), [&] { low.set(probe + 1); },
               [&] { high.set(probe); });
         });
  const Index length = low.get() - begin;
  // The bucket is too short for the first bin only if the keys changed during the call.
  const U32 bin = max(ceil_log2(length.low()), bins.first_bin);
  if_(
      bin <= bins.log_tile, [&] { bins.put(bin, bins.counts.atomic(bin).add(1), begin, length.low()); },
      [&] { list.add(begin, length); });
}

void finish_buckets(const Group& g, GroupShape shape, std::uint32_t digit_bits, const KeyCodec& codec, TileMap tiles,
                    WordSpan control, SegmentBins::Traced bins, TileList::Traced list, ItemAccessor from,
                    ItemAccessor to) {
  const Words decided = broadcast(g, 2, [&] {
    return Words{select(control[PassControl::stop_word] != 0, control[PassControl::live_word], 0U),
                 control[PassControl::dense_word]};
  });
  const U32 sorted_places = decided[0];
  const Bool expects_dense = decided[1] != 0;
  if_(sorted_places != 0, [&] {
    Tiles(g, tiles).for_each([&](const Tile& tile) {
      const Cursor all_keys = from.keys.slice(0);
      const ItemCursor source = from.at(0, tile.offset);
      const auto position_of = [&](U32 window_slot) { return tile.offset + window_slot - bucket_reach; };
      const Arrangement slot = striped(g, shape.items).guarded(tile.size);

      const U32 prefix_shift = trailing_zeros(sorted_places) * digit_bits;
      const WindowKeys loaded(g, shape, tile, all_keys);

      // The keys are stored first, to free their registers for the values.
      const auto move = [&](const Arrangement& moved, const WordSpan& destination, const Table& keys) {
        const auto scatter = [&](const Accessor& array, const Table& items) {
          moved.for_each_valid([&](U32 i) { array.slice(0).from(position_of(destination[i])).store(0, items.get(i)); });
        };
        scatter(to.keys, keys);
        scatter(to.values, block_load(moved, source.values));
      };
      const auto finish_by_inversions = [&] {
        Table destinations;
        g.phase([&] {
          const Window window(g, codec, loaded, prefix_shift);
          g.barrier();
          destinations = find_destinations(
              window, codec, bucket_reach + g.thread() * shape.items, shape.items, [&](U32 start, const Words& code) {
                list_long_bucket(window, codec, all_keys, position_of(start), tile.length, code, bins, list);
              });
          g.barrier();
        });
        const WordSpan destination = exchange(g, destinations, blocked(g, shape.items), slot).plane(0);
        move(slot.where([&](U32 i) { return destination[i] != in_long_bucket; }), destination, loaded.of_tile);
      };
      if (!DenseWindow::serves(codec.ordering)) return finish_by_inversions();

      const DenseWindow dense(g, loaded.size, codec, prefix_shift);
      const auto finish_by_digit = [&] {
        const Arrangement all = striped(g, shape.items);
        const DenseWindow::Sorted sorted = dense.sort(loaded.keys, loaded.slots, shape.items);
        // Keys that cannot be decoded are loaded again, mostly from the cache. Keeping them would spill registers.
        move(all, sorted.destinations, codec.ordering.is_invertible() ? sorted.keys : block_load(all, source.keys));
      };
      Var<bool> is_dense = false;
      if_(expects_dense && loaded.holds(0) && loaded.holds(loaded.size), [&] { is_dense = dense.test(loaded.mark); });
      if_(is_dense, finish_by_digit, finish_by_inversions);
    });
  });
}

}  // namespace

void plan_hybrid_msd_sort(Schedule& schedule, const SortJob& job, const SortChoice& choice) {
  const RadixShape& shape = choice.radix;
  const std::int64_t length = job.slices.length;
  const Tiling tiling{job.slices, job.count, shape.tile()};
  const RadixSort sort = RadixSort::prepare(schedule, job, shape, tiling);
  const DoubleBuffer& buffers = sort.buffers;
  schedule.phase([&] {
    const OnesweepState state = plan_onesweep_histogram(schedule, sort);
    schedule.launch("choose_top_digits", {1, shape.threads}, choose_top_digits, Fixed{sort.places()},
                    Fixed{shape.radix()}, choice.bucket_goal, Length{length, job.count}, state.histograms,
                    sort.control);
    plan_onesweep_passes(schedule, sort, state, true);
  });

  const SegmentBins bins =
      SegmentBins::reserve(schedule, length, length / bucket_reach, bucket_reach + 1, choice.tile.tile());
  const TileList list = TileList::reserve(schedule, length, choice.tile.tile(), shape.tile(), length);
  const Tiling windows{job.slices, job.count, choice.window.tile()};
  // Keys and values this narrow allow an occupancy of four groups, which a compiler must be asked for.
  const bool holds_little =
      job.ordering.callable == nullptr && std::max(job.ordering.key.bytes, job.from.values.element.bytes) <= 8;
  schedule.launch("finish_buckets", {windows.groups(schedule.facts()), choice.window.threads, holds_little ? 4U : 0U},
                  finish_buckets, Fixed{choice.window}, Fixed{shape.digit_bits}, job.ordering, windows, sort.control,
                  bins, list, job.data(buffers.odd), job.data(job.to));

  SortJob buckets = job;
  buckets.from = buffers.odd;
  plan_sort_bins(schedule, buckets, choice.tile, bins);
  const Tiling listed{.list = list};
  const RadixSort rest{buckets,
                       shape,
                       listed,
                       {buffers.passes - fewest_top_digits, buffers.odd, buffers.odd, buffers.even, buffers.output},
                       schedule.zeroed_words(PassControl::control_words)};
  plan_onesweep_passes(schedule, rest, plan_onesweep_histogram(schedule, rest));
}

}  // namespace lanesort::gpu
