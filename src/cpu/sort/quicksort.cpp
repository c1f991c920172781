#include "cpu/sort/quicksort.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <cstdint>
#include <optional>

#include "cpu/runtime/cancellation.hpp"
#include "cpu/runtime/move.hpp"
#include "cpu/runtime/thread_pool.hpp"
#include "cpu/simd/sampling.hpp"
#include "cpu/sort/presorted.hpp"
#include "cpu/sort/ties.hpp"
#include "cpu/sort/unsorted_tail.hpp"

namespace lanesort::cpu {
namespace {

// The fewest keys for each thread in a sort, and in a single pass.
constexpr std::size_t sort_grain = std::size_t{1} << 15;
constexpr std::size_t partition_grain = std::size_t{1} << 17;

/// As the kernel's `partition`. Each thread partitions a share, and then the keys on the wrong side are swapped.
template <class T>
Split parallel_partition(const LaneKernels<T>& kernels, T* data, std::size_t size, T pivot, const Codec<T>* codec,
                         int threads) {
  const auto parts = static_cast<std::size_t>(threads);
  const auto begin = [&](std::size_t part) { return part_begin(size, parts, part); };
  std::array<std::size_t, max_threads> middle;
  std::atomic<unsigned> ties = 0;
  parallel_for(parts, threads, [&](std::size_t part, int /*worker*/) {
    const Split split = kernels.partition(data + begin(part), begin(part + 1) - begin(part), pivot, codec);
    middle[part] = begin(part) + split.lesser;
    ties |= split.ties;
  });
  if (ties != 0) return {0, ties};

  std::size_t boundary = 0;
  for (std::size_t part = 0; part < parts; ++part) boundary += middle[part] - begin(part);

  // Pairs up ranges of greater keys before the boundary with ranges of lesser ones after it.
  struct Exchange {
    std::size_t greater, lesser, size;
  };
  std::array<Exchange, 2 * std::size_t{max_threads}> exchanges;
  std::size_t count = 0;
  std::size_t misplaced = 0;
  std::size_t lesser_part = 0;
  std::size_t lesser = boundary;
  for (std::size_t part = 0; part < parts; ++part) {
    const std::size_t end = std::min(boundary, begin(part + 1));
    for (std::size_t greater = middle[part]; greater < end;) {
      while (lesser >= middle[lesser_part]) lesser = std::max(lesser, begin(++lesser_part));
      const std::size_t stretch = std::min(end - greater, middle[lesser_part] - lesser);
      exchanges[count++] = {greater, lesser, stretch};
      greater += stretch;
      lesser += stretch;
      misplaced += stretch;
    }
  }
  parallel_ranges(
      misplaced, threads_for(misplaced, partition_grain / 2, threads), [&](std::size_t first, std::size_t last) {
        std::size_t passed = 0;
        for (std::size_t i = 0; i < count; passed += exchanges[i++].size) {
          const Exchange& exchange = exchanges[i];
          const std::size_t from = std::clamp(first, passed, passed + exchange.size) - passed;
          const std::size_t to = std::clamp(last, passed, passed + exchange.size) - passed;
          std::swap_ranges(data + exchange.greater + from, data + exchange.greater + to, data + exchange.lesser + from);
        }
      });
  return {boundary};
}

/// The median of a sample, from `low` to below `high`. With a codec, the keys are not yet twiddled, but the pivot is.
template <class T>
T choose_pivot(const LaneKernels<T>& kernels, const Subarray<T>& subarray, const Codec<T>* codec) {
  std::array<T, 512> sample;
  const std::size_t stride = subarray.size / sample.size();
  for (std::size_t i = 0; i < sample.size(); ++i) sample[i] = subarray.data[sample_position(i, stride)];
  if (codec != nullptr) kernels.twiddle_in(sample.data(), sample.data(), sample.size(), *codec);
  kernels.sort({sample.data(), sample.size()}, {});
  return std::clamp<T>(pivot_of(sample.data(), sample.size(), sample.size() / 2), subarray.low, subarray.high - 1);
}

/// Leaves the part of a partitioned subarray that is up to `pivot` in it, and returns the rest.
template <class T>
Subarray<T> cut(Subarray<T>& subarray, std::size_t lesser, T pivot) {
  const Subarray<T> greater = {subarray.data + lesser, subarray.size - lesser, pivot + 1, subarray.high};
  subarray.size = lesser;
  subarray.high = pivot;
  return greater;
}

/// Splits two subarrays into several for each thread, and then sorts those, longest first.
template <class T>
void parallel_sort(const LaneKernels<T>& kernels, Subarray<T> first, Subarray<T> second, const Codec<T>& codec,
                   int threads) {
  std::array<Subarray<T>, 4 * std::size_t{max_threads}> subarrays;
  subarrays[0] = first;
  subarrays[1] = second;
  std::size_t count = 2;
  const std::size_t size = first.size + second.size;
  const std::size_t share = size / static_cast<std::size_t>(threads);
  const auto work = [](const Subarray<T>& subarray) { return subarray.low == subarray.high ? 0 : subarray.size; };

  const auto sort_by_work = [&] {
    std::sort(subarrays.data(), subarrays.data() + count,
              [&](const Subarray<T>& a, const Subarray<T>& b) { return work(a) > work(b); });
  };

  // The number of rounds is bounded, so that bad pivots cost only parallelism.
  for (auto round = 2 * std::bit_width(static_cast<unsigned>(threads)) + 4; round > 0; --round) {
    sort_by_work();
    std::size_t wide = 0;
    while (wide < count && count + wide < subarrays.size() && work(subarrays[wide]) > share / 3) ++wide;
    if (wide == 0 || is_cancelled()) break;
    // A subarray that is well over a thread's share gets several threads.
    parallel_for(wide, threads, [&](std::size_t i, int /*worker*/) {
      const int helpers = threads_for(subarrays[i].size + share / 2, std::max(share, partition_grain), threads);
      const T pivot = choose_pivot<T>(kernels, subarrays[i], nullptr);
      const Split split = parallel_partition<T>(kernels, subarrays[i].data, subarrays[i].size, pivot, nullptr, helpers);
      subarrays[count + i] = cut(subarrays[i], split.lesser, pivot);
    });
    count += wide;
  }
  sort_by_work();
  parallel_for(count, threads, [&](std::size_t i, int /*worker*/) { kernels.sort(subarrays[i], codec); });
}

template <class T>
void sort_subarrays(const LaneKernels<T>& kernels, Subarray<T> first, Subarray<T> second, const Codec<T>& codec,
                    int threads) {
  threads = threads_for(first.size + second.size, sort_grain, threads);
  if (threads > 1) return parallel_sort(kernels, first, second, codec, threads);
  kernels.sort(first, codec);
  if (second.size != 0) kernels.sort(second, codec);
}

/// Moves the `zeros` that follow `size` keys in front of them. Only the zeros keep their order.
template <class T>
void move_zeros_forward(T* keys, std::size_t size, std::size_t zeros) {
  constexpr std::size_t least_swapped = 64;
  if (size < least_swapped) return rotate_elements(reinterpret_cast<std::byte*>(keys), size, zeros, sizeof(T), 1);
  for (std::size_t done = 0; done < zeros; done += size) {
    std::swap_ranges(keys + done, keys + std::min(done + size, zeros), keys + done + size);
  }
}

template <class T>
void sort_around_ties(const LaneKernels<T>& kernels, T* data, std::size_t size, unsigned ties, const Codec<T>& codec,
                      int threads) {
  constexpr std::size_t least_partitioned = 1024;
  const std::size_t others = kernels.move_ties_back(data, size, ties, codec);
  std::transform(data + others, data + size, data + others,
                 [codec](T twiddled) { return codec.twiddle_out(twiddled); });
  if ((ties & Ties::other_zero) == 0 || size < least_partitioned) {
    sort_subarrays<T>(kernels, {data, others}, {}, codec, threads);
    return put_back_ties(data, others, size, codec);
  }
  // The first partition is at zero, so that the zeros go to their place while the keys in their way have no order yet.
  T* const nans = (ties & Ties::other_nan) == 0 ? data + size : separate_zeros(data + others, data + size);
  const auto zeros = static_cast<std::size_t>(nans - (data + others));
  Subarray<T> first = {data, others};
  const Split split =
      parallel_partition<T>(kernels, data, others, -1, nullptr, threads_for(others, partition_grain, threads));
  Subarray<T> second = cut<T>(first, split.lesser, -1);
  move_zeros_forward(second.data, second.size, zeros);
  second.data += zeros;
  sort_subarrays(kernels, first, second, codec, threads);
  if (codec.twiddled_nan == Codec<T>::lowest) std::rotate(data, nans, data + size);
}

/// Finishes the sort if the keys are reversed, or sorted but for a short tail, and says whether they were.
template <class T>
bool try_presorted(const LaneKernels<T>& kernels, const T* in, T* out, std::size_t size, const Codec<T>& codec,
                   int threads) {
  const auto* const from = reinterpret_cast<const std::byte*>(in);
  const auto [whole, head] =
      all_equal(from, size, sizeof(T)) ? Presorted{Presortedness::sorted} : kernels.presortedness(in, size, codec);
  return finish_presorted(whole, {from, reinterpret_cast<std::byte*>(out)}, sizeof(T), size, threads) ||
         (head != 0 && try_merge_tail(in, out, head, size, codec, threads));
}

/// As the kernel's `twiddle_in`. Returns nothing if it was cancelled.
template <class T>
std::optional<unsigned> parallel_twiddle(const LaneKernels<T>& kernels, const T* in, T* out, std::size_t size,
                                         const Codec<T>& codec, int threads) {
  std::atomic<unsigned> ties = 0;
  const bool finished = parallel_until_cancelled(size, threads, [&](std::size_t begin, std::size_t end) {
    ties |= kernels.twiddle_in(in + begin, out + begin, end - begin, codec);
  });
  return finished ? std::optional(ties.load()) : std::nullopt;
}

template <class T>
void sort_any(const LaneKernels<T>& kernels, const T* in, T* out, std::size_t size, const Codec<T>& codec, int threads,
              const Lookahead* lookahead) {
  if (size >= partition_grain && is_cancelled()) return;
  const int pass_threads = threads_for(size, partition_grain, threads);
  if (size > kernels.network_size && try_presorted(kernels, in, out, size, codec, pass_threads)) return;
  Subarray<T> first = {.data = out, .size = size, .lookahead = lookahead};
  Subarray<T> second;
  unsigned ties = 0;
  if (in == out && size >= partition_grain) {
    // An array this long does not stay in the cache, so twiddling it during the first partition saves a trip to memory.
    const Codec<T>* const twiddling = codec.is_identity() ? nullptr : &codec;
    const T pivot = choose_pivot(kernels, first, twiddling);
    const Split split = parallel_partition(kernels, out, size, pivot, twiddling, pass_threads);
    ties = split.ties;
    if (ties == 0) second = cut(first, split.lesser, pivot);
  } else if (size >= partition_grain) {
    const std::optional<unsigned> found = parallel_twiddle(kernels, in, out, size, codec, pass_threads);
    if (!found) return;
    ties = *found;
  } else if (in != out || !codec.is_identity()) {
    ties = kernels.twiddle_in(in, out, size, codec);
  }
  if ((ties & ~Ties::plain) != 0) return sort_around_ties(kernels, out, size, ties, codec, threads);
  sort_subarrays(kernels, first, second, codec, threads);
}

}  // namespace

template <class T>
void sort_lanes(const T* in, T* out, std::size_t size, const Codec<T>& codec, int threads) {
  const LaneKernels<T>& kernels = lane_kernels<T>();
  if (size <= kernels.network_size && kernels.sort_short(in, 0, out, 0, 1, size, codec) == 1) return;
  sort_any(kernels, in, out, size, codec, threads, nullptr);
}

template <class T>
void sort_lane_rows(const T* in, std::ptrdiff_t in_step, T* out, std::ptrdiff_t out_step, std::size_t rows,
                    std::size_t size, const Codec<T>& codec) {
  const LaneKernels<T>& kernels = lane_kernels<T>();
  std::size_t done = 0;
  if (size <= kernels.side_by_side_size && rows >= kernels.lanes) {
    done = kernels.sort_side_by_side(in, {1, in_step}, out, {1, out_step}, rows, size, codec);
  }
  const auto count = static_cast<std::ptrdiff_t>(rows);
  for (auto row = static_cast<std::ptrdiff_t>(done); row < count; ++row) {
    if (size <= kernels.network_size) {
      row += kernels.sort_short(in + row * in_step, in_step, out + row * out_step, out_step, count - row, size, codec);
      if (row == count) return;
    }
    Lookahead next_row;
    if (row + 1 < count) next_row[0] = std::as_bytes(std::span(in + (row + 1) * in_step, std::min(size, sort_grain)));
    sort_any(kernels, in + row * in_step, out + row * out_step, size, codec, 1, &next_row);
  }
}

template <class T>
void sort_lane_rows(const T* in, T* out, Rows rows, const Codec<T>& codec) {
  const LaneKernels<T>& kernels = lane_kernels<T>();
  rows.for_each_equal_length([&](std::size_t begin, std::size_t count, std::size_t size) {
    if (count == 1 && size <= kernels.network_size &&
        kernels.sort_short(in + begin, 0, out + begin, 0, 1, size, codec) == 1)
      return;
    const auto step = static_cast<std::ptrdiff_t>(size);
    sort_lane_rows(in + begin, step, out + begin, step, count, size, codec);
  });
}

template void sort_lane_rows(const std::int32_t*, std::int32_t*, Rows, const Codec<std::int32_t>&);
template void sort_lane_rows(const std::int64_t*, std::int64_t*, Rows, const Codec<std::int64_t>&);
template void sort_lanes(const std::int32_t*, std::int32_t*, std::size_t, const Codec<std::int32_t>&, int);
template void sort_lanes(const std::int64_t*, std::int64_t*, std::size_t, const Codec<std::int64_t>&, int);
template void sort_lane_rows(const std::int32_t*, std::ptrdiff_t, std::int32_t*, std::ptrdiff_t, std::size_t,
                             std::size_t, const Codec<std::int32_t>&);
template void sort_lane_rows(const std::int64_t*, std::ptrdiff_t, std::int64_t*, std::ptrdiff_t, std::size_t,
                             std::size_t, const Codec<std::int64_t>&);

}  // namespace lanesort::cpu
