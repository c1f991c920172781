#include "cpu/quicksort.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <cstdint>

#include "cpu/move.hpp"
#include "cpu/ranks.hpp"
#include "cpu/thread_pool.hpp"
#include "cpu/ties.hpp"

namespace lanesort::cpu {
namespace {

// The fewest keys that repay waking a thread to sort them, and to pass over them once.
constexpr std::size_t sort_grain = std::size_t{1} << 15;
constexpr std::size_t pass_grain = std::size_t{1} << 17;

/// Each thread partitions a share. Then the codes that are on the wrong side of the final boundary change places.
template <class T>
std::size_t partition_together(const LaneKernels<T>& kernels, T* codes, std::size_t size, T pivot, int threads) {
  const auto parts = static_cast<std::size_t>(threads);
  const auto begin = [&](std::size_t part) { return part_begin(size, parts, part); };
  std::array<std::size_t, max_threads> middle;
  parallel_for(parts, threads, [&](std::size_t part, int /*worker*/) {
    middle[part] = begin(part) + kernels.partition(codes + begin(part), begin(part + 1) - begin(part), pivot);
  });

  std::size_t boundary = 0;
  for (std::size_t part = 0; part < parts; ++part) boundary += middle[part] - begin(part);

  // Pairs up stretches of greater codes before the boundary with stretches of lesser ones after it.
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
  parallel_ranges(misplaced, threads_for(misplaced, pass_grain / 2, threads), [&](std::size_t first, std::size_t last) {
    std::size_t passed = 0;
    for (std::size_t i = 0; i < count; passed += exchanges[i++].size) {
      const Exchange& exchange = exchanges[i];
      const std::size_t from = std::clamp(first, passed, passed + exchange.size) - passed;
      const std::size_t to = std::clamp(last, passed, passed + exchange.size) - passed;
      std::swap_ranges(codes + exchange.greater + from, codes + exchange.greater + to, codes + exchange.lesser + from);
    }
  });
  return boundary;
}

/// Leaves the lesser half of `span` in it, and returns the greater.
template <class T>
Span<T> halve(const LaneKernels<T>& kernels, Span<T>& span, int threads) {
  std::array<T, 512> sample;
  const std::size_t stride = span.size / sample.size();
  for (std::size_t i = 0; i < sample.size(); ++i) sample[i] = span.codes[i * stride + i * 2654435761U % stride];
  kernels.sort({sample.data(), sample.size()}, {});
  const T pivot = std::min<T>(sample[sample.size() / 2], span.high - 1);

  const std::size_t lesser = partition_together(kernels, span.codes, span.size, pivot, threads);
  const Span<T> greater = {span.codes + lesser, span.size - lesser, pivot + 1, span.high};
  span.size = lesser;
  span.high = pivot;
  return greater;
}

/// Splits the codes into several spans for each thread, and then sorts the spans, longest first.
template <class T>
void sort_together(const LaneKernels<T>& kernels, T* codes, std::size_t size, const Codec<T>& codec, int threads) {
  std::array<Span<T>, 8 * std::size_t{max_threads}> spans;
  spans[0] = {codes, size};
  std::size_t count = 1;
  const std::size_t share = size / static_cast<std::size_t>(threads);
  const auto work = [](const Span<T>& span) { return span.low == span.high ? 0 : span.size; };

  // The number of rounds is bounded, so that bad pivots cost only parallelism.
  for (auto round = 2 * std::bit_width(static_cast<unsigned>(threads)) + 4; round > 0; --round) {
    std::size_t wide = 0;
    while (wide < count && count + wide < spans.size() && work(spans[wide]) > share / 3) ++wide;
    if (wide == 0) break;
    // A span that is well over a thread's share gets several threads.
    parallel_for(wide, threads, [&](std::size_t i, int /*worker*/) {
      const int helpers = threads_for(spans[i].size + share / 2, std::max(share, pass_grain), threads);
      spans[count + i] = halve(kernels, spans[i], helpers);
    });
    count += wide;
    std::sort(spans.data(), spans.data() + count,
              [&](const Span<T>& a, const Span<T>& b) { return work(a) > work(b); });
  }
  parallel_for(count, threads, [&](std::size_t i, int /*worker*/) { kernels.sort(spans[i], codec); });
}

template <class T>
void sort_codes(const LaneKernels<T>& kernels, T* codes, std::size_t size, const Codec<T>& codec, int threads) {
  threads = threads_for(size, sort_grain, threads);
  if (threads == 1) return kernels.sort({codes, size}, codec);
  sort_together(kernels, codes, size, codec, threads);
}

template <class T>
void sort_around_ties(const LaneKernels<T>& kernels, T* codes, std::size_t size, unsigned ties, const Codec<T>& codec,
                      int threads) {
  const std::size_t others = kernels.set_aside(codes, size, (ties & Ties::negative_zero) != 0, codec);
  sort_codes(kernels, codes, others, codec, threads);
  std::transform(codes + others, codes + size, codes + others, [&](T code) { return codec.decode(code); });
  put_back_ties(codes, others, size, codec);
}

/// Finishes at once if the keys are sorted or reversed, and says whether they were.
template <class T>
bool follow_trend(const LaneKernels<T>& kernels, const T* in, T* out, std::size_t size, const Codec<T>& codec,
                  int threads) {
  const Trend trend = kernels.trend(in, size, codec);
  if (trend == Trend::mixed) return false;
  auto* const bytes = reinterpret_cast<std::byte*>(out);
  copy_bytes(reinterpret_cast<const std::byte*>(in), bytes, size * sizeof(T), threads);
  if (trend == Trend::reversed) {
    parallel_ranges(size / 2, threads, [&](std::size_t begin, std::size_t end) {
      loop_kernels().widths.swap_ends(bytes + begin * sizeof(T), bytes + (size - begin) * sizeof(T), sizeof(T),
                                      end - begin);
    });
  }
  return true;
}

template <class T>
unsigned encode_together(const LaneKernels<T>& kernels, const T* in, T* out, std::size_t size, const Codec<T>& codec,
                         int threads) {
  std::atomic<unsigned> ties = 0;
  parallel_ranges(size, threads, [&](std::size_t begin, std::size_t end) {
    ties |= kernels.encode(in + begin, out + begin, end - begin, codec);
  });
  return ties;
}

}  // namespace

template <class T>
void sort_lanes(const LaneKernels<T>& kernels, const T* in, T* out, std::size_t size, const Codec<T>& codec,
                int threads) {
  const int pass_threads = threads_for(size, pass_grain, threads);
  if (size > kernels.network_size && follow_trend(kernels, in, out, size, codec, pass_threads)) return;
  if (in != out || !codec.is_identity()) {
    const unsigned ties = pass_threads == 1 ? kernels.encode(in, out, size, codec)
                                            : encode_together(kernels, in, out, size, codec, pass_threads);
    if (ties != 0) return sort_around_ties(kernels, out, size, ties, codec, threads);
  }
  sort_codes(kernels, out, size, codec, threads);
}

template <class T>
void sort_lane_rows(const T* in, std::ptrdiff_t in_step, T* out, std::ptrdiff_t out_step, std::size_t rows,
                    std::size_t size, const Codec<T>& codec) {
  const LaneKernels<T>& kernels = lane_kernels<T>();
  std::size_t done = 0;
  if (size <= kernels.across_size && rows >= kernels.lanes) {
    done = kernels.sort_across(in, {1, in_step}, out, {1, out_step}, rows, size, codec);
  }
  for (auto row = static_cast<std::ptrdiff_t>(done); row < static_cast<std::ptrdiff_t>(rows); ++row) {
    sort_lanes(kernels, in + row * in_step, out + row * out_step, size, codec);
  }
}

template void sort_lanes(const LaneKernels<std::int32_t>&, const std::int32_t*, std::int32_t*, std::size_t,
                         const Codec<std::int32_t>&, int);
template void sort_lanes(const LaneKernels<std::int64_t>&, const std::int64_t*, std::int64_t*, std::size_t,
                         const Codec<std::int64_t>&, int);
template void sort_lane_rows(const std::int32_t*, std::ptrdiff_t, std::int32_t*, std::ptrdiff_t, std::size_t,
                             std::size_t, const Codec<std::int32_t>&);
template void sort_lane_rows(const std::int64_t*, std::ptrdiff_t, std::int64_t*, std::ptrdiff_t, std::size_t,
                             std::size_t, const Codec<std::int64_t>&);

}  // namespace lanesort::cpu
