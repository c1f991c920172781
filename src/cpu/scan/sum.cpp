// Shares a sum's slices, segments or blocks among threads, and converts their elements. Every path follows the one tree
// that sum_kernels.hpp describes, so float results depend on neither the layout nor the threads.
#include "cpu/scan/sum.hpp"

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <cstring>

#include "core/arithmetic.hpp"
#include "cpu/runtime/batches.hpp"
#include "cpu/runtime/bounds.hpp"
#include "cpu/runtime/cancellation.hpp"
#include "cpu/runtime/scratch.hpp"
#include "cpu/runtime/thread_pool.hpp"
#include "cpu/scan/short_rows.hpp"
#include "cpu/scan/sum_format.hpp"
#include "cpu/simd/sum_kernels.hpp"

namespace lanesort::cpu {
namespace {

constexpr std::size_t block = SumKernels::grain;  // Terms that are converted at a time.
constexpr int tile_level = 14;                    // Threads share a slice in aligned tiles of 2^14 terms.
constexpr std::size_t tile = std::size_t{1} << tile_level;
constexpr std::size_t sum_grain = std::size_t{1} << 17;
constexpr std::size_t sum_tasks_per_thread = 8;
constexpr std::size_t longest_serial_sum = 2 * sum_grain;  // Longer slices and segments may be shared among threads.

using SumBlock = std::array<Sum, block>;
using PanelCarries = std::array<Sum, 2 * block>;

/// Whether to step through many slices at once, because they are neighbours in memory or too short for vectors.
bool goes_side_by_side(const ScanProblem& problem) {
  const Slices& slices = problem.slices;
  if (slices.rank == 0 || slices.shape[slices.rank - 1] < 4) return false;
  const auto lies_side_by_side = [&](const Operand& array) {
    return std::abs(array.slice_strides[slices.rank - 1]) < std::abs(array.stride);
  };
  return slices.length <= 8 || (lies_side_by_side(problem.out) && problem.out.stride != 1) ||
         (lies_side_by_side(problem.in) && problem.in.slice_strides[slices.rank - 1] != 0);
}

/// The kernel for slices that are short, and follow each other in both arrays. Null for any others.
ShortRowScan scan_of_short_rows(const ScanProblem& problem) {
  const Slices& slices = problem.slices;
  if (slices.rank == 0) return nullptr;
  for (const Operand* array : {&problem.in, &problem.out}) {
    if (array->slice_strides[slices.rank - 1] != slices.length * array->stride) return nullptr;
  }
  return short_row_scan(SumFormat(problem.in.element.type, problem.out.element.type).type(), slices.length);
}

std::size_t totals_bytes(const ScanProblem& problem) {
  const auto length = static_cast<std::size_t>(problem.slices.length);
  return length > longest_serial_sum && !goes_side_by_side(problem) ? padded(ceil_div(length, tile) * sizeof(Sum)) : 0;
}

std::size_t scratch_bytes(const ScanProblem& problem) {
  return totals_bytes(problem) + padded(8 * gap_bitmap_words(problem.segments, problem.slices.length));
}

/// Elements of the input and of the output that lie a stride apart.
struct SumLine {
  const std::byte* in;
  std::byte* out;
  std::ptrdiff_t in_stride;
  std::ptrdiff_t out_stride;
};

class RunningSum {
 public:
  RunningSum(const ScanProblem& problem, int threads, std::byte* scratch)
      : problem_(problem),
        format_(problem.in.element.type, problem.out.element.type),
        kernels_(sum_kernels(format_.type())),
        exclusive_(problem.is_exclusive()),
        length_(problem.slices.length),
        threads_(threads_for(length_ * problem.slices.count(), sum_grain, threads)),
        totals_(reinterpret_cast<Sum*>(scratch)),
        gap_bitmap_(reinterpret_cast<std::uint64_t*>(scratch + totals_bytes(problem))) {
    if (!exclusive_) return;
    Sum init{};
    std::memcpy(&init, problem.init.data(), problem.init.size());
    const DType type = problem.out.element.type;
    init_ = *static_cast<const Sum*>(SumFormat(type, type).load(init.bytes.data(), 1, 1, &init_));
  }

  void run() const {
    if (problem_.converts_only) return convert();
    if (problem_.segments) return sum_segments();
    if (const ShortRowScan scan = scan_of_short_rows(problem_)) return sum_short_rows(scan);
    if (goes_side_by_side(problem_)) return sum_side_by_side();
    const auto count = static_cast<std::size_t>(problem_.slices.count());
    if (length_ > longest_serial_sum && count < static_cast<std::size_t>(threads_)) {
      for (std::size_t s = 0; s < count; ++s) sum_shared(slice(s), 0, length_);
      return;
    }
    in_tasks(count, [&](std::size_t s) { sum_alone(slice(s), 0, length_); });
  }

 private:
  /// Calls `body(i)` for `count` parts of the problem. Each task has its own copy of `body`.
  template <class Body>
  void in_tasks(std::size_t count, const Body& body) const {
    const std::size_t tasks = threads_ == 1 ? 1 : std::min(count, threads_ * sum_tasks_per_thread);
    const std::size_t piece = count / (length_ * problem_.slices.count() / cancellation_piece + 1) + 1;
    parallel_for(tasks, threads_, [&](std::size_t task, int /*worker*/) {
      Body own = body;
      const auto each = [&](std::size_t begin, std::size_t end) {
        for (std::size_t i = begin; i < end; ++i) own(i);
      };
      const std::size_t end = part_begin(count, tasks, task + 1);
      if (!until_cancelled(part_begin(count, tasks, task), end, each, piece)) throw Cancelled();
    });
  }

  [[nodiscard]] SumLine slice(std::size_t number) const {
    const auto first = [&](const Operand& array) {
      return array.host() + array.slice_start(problem_.slices, static_cast<std::int64_t>(number)) * array.element.bytes;
    };
    return {first(problem_.in), first(problem_.out), problem_.in.stride, problem_.out.stride};
  }

  [[nodiscard]] SumLine from(SumLine line, std::size_t position) const {
    line.in += static_cast<std::ptrdiff_t>(position * problem_.in.element.bytes) * line.in_stride;
    line.out += static_cast<std::ptrdiff_t>(position * problem_.out.element.bytes) * line.out_stride;
    return line;
  }

  [[nodiscard]] const Sum* init() const { return exclusive_ ? &init_ : nullptr; }

  /// For slices of one element, which need only be converted. It takes a row of neighbouring slices at a time.
  void convert() const {
    const int last = std::max(problem_.slices.rank - 1, 0);
    const std::size_t width = problem_.slices.rank == 0 ? 1 : problem_.slices.shape[last];
    in_tasks(problem_.slices.count() / width, [&](std::size_t number) {
      const SumLine first = slice(number * width);
      const SumLine row{first.in, first.out, problem_.in.slice_strides[last], problem_.out.slice_strides[last]};
      alignas(64) SumBlock buffer;
      for (std::size_t begin = 0; begin < width; begin += block) {
        const std::size_t count = std::min(block, width - begin);
        const SumLine part = from(row, begin);
        format_.store(format_.load(part.in, row.in_stride, count, &buffer), part.out, row.out_stride, count);
      }
    });
  }

  /// Scans a slice from the carries' position to `end`, converting and copying only where that is needed.
  void sum_on(const SumLine& line, std::size_t end, Carries& carries, bool writes = true) const {
    alignas(64) SumBlock buffer;
    const bool direct = format_.writes_directly(line.out_stride);
    for (std::size_t begin = carries.position, count = 0; begin < end; begin += count) {
      if (begin % cancellation_piece == 0 && begin != 0) throw_if_cancelled();
      count = std::min(block - begin % block, end - begin);
      const SumLine part = from(line, begin);
      void* const sums = direct ? static_cast<void*>(part.out) : &buffer;
      const void* const terms = format_.load(part.in, line.in_stride, count, &buffer);
      kernels_.scan(terms, writes ? sums : nullptr, count, carries, init());
      if (writes && !direct) format_.store(sums, part.out, line.out_stride, count);
    }
  }

  void sum_alone(const SumLine& line, std::size_t begin, std::size_t end) const {
    Carries carries(begin);
    sum_on(line, end, carries);
  }

  /// Reduce-then-scan, with one more part than threads. Phase 1 scans the first part and reduces the tiles of all
  /// others but the last. Phase 2 scans all parts but the first.
  void sum_shared(const SumLine& line, std::size_t begin, std::size_t end) const {
    const int threads = threads_for(end - begin, sum_grain, threads_);
    if (threads == 1) return sum_alone(line, begin, end);
    const auto first_tile = [&](std::size_t part) {
      return begin / tile + part_begin(ceil_div(end, tile) - begin / tile, threads + 1, part);
    };
    Carries after_first(begin);
    parallel_for(threads, threads, [&](std::size_t part, int /*worker*/) {
      if (part == 0) return sum_on(line, first_tile(1) * tile, after_first);
      for (std::size_t t = first_tile(part), last = first_tile(part + 1); t < last; ++t) {
        Carries own(t * tile);
        sum_on(line, (t + 1) * tile, own, false);
        totals_[t] = own.totals[std::countr_zero(own.levels)];
      }
    });
    parallel_for(threads, threads, [&](std::size_t part, int /*worker*/) {
      Carries carries = after_first;
      for (std::size_t t = first_tile(1), last = first_tile(part + 1); t < last; ++t) {
        kernels_.skip(carries, totals_[t], tile_level);
      }
      sum_on(line, std::min(first_tile(part + 2) * tile, end), carries);
    });
  }

  /// The most slices of `size` elements that `sum_rows` takes.
  [[nodiscard]] std::size_t widest_panel(std::size_t size) const {
    const std::size_t levels = is_float(format_.type()) ? std::bit_width(ceil_div(size, SumPanel::rows_at_once)) : 1;
    const std::size_t bytes = std::min(sizeof(SumBlock) / SumPanel::rows_at_once, sizeof(PanelCarries) / levels);
    return bytes / 64 * 64 / facts_of(format_.type()).bytes;
  }

  /// Scans `width` slices of `size` elements, which start along `firsts`, a panel of rows at a time.
  void sum_rows(SumLine firsts, std::size_t width, std::size_t size) const {
    alignas(64) SumBlock buffer;
    alignas(64) PanelCarries carries;
    const std::size_t row_bytes = width * facts_of(format_.type()).bytes;
    const auto buffered = [&](std::size_t row) { return reinterpret_cast<std::byte*>(&buffer) + row * row_bytes; };
    const auto packed = static_cast<std::ptrdiff_t>(width);
    const bool loads = !format_.reads_directly(firsts.in_stride);
    const bool stores = !format_.writes_directly(firsts.out_stride);
    const std::size_t buffered_rows = sizeof buffer / row_bytes / SumPanel::rows_at_once * SumPanel::rows_at_once;
    const std::size_t most = loads || stores ? buffered_rows : block;
    const SumLine along{firsts.in, firsts.out, problem_.in.stride, problem_.out.stride};
    for (std::size_t position = 0; position < size; position += most) {
      const std::size_t rows = std::min(most, size - position);
      if (position != 0) throw_if_cancelled(rows * width);
      const SumLine first = from(along, position);
      for (std::size_t r = 0; loads && r < rows; ++r)
        format_.load(from(first, r).in, firsts.in_stride, width, buffered(r));
      kernels_.scan_panel(
          {loads ? buffered(0) : first.in, stores ? buffered(0) : first.out, loads ? packed : along.in_stride,
           stores ? packed : along.out_stride, width, rows, position, &carries},
          init());
      for (std::size_t r = 0; stores && r < rows; ++r)
        format_.store(buffered(r), from(first, r).out, firsts.out_stride, width);
    }
  }

  void sum_side_by_side() const {
    const Slices& slices = problem_.slices;
    const int last = slices.rank - 1;
    const bool neighbours = std::abs(problem_.out.slice_strides[last]) == 1;
    // Slices that are not adjacent each take their own cache lines, so fewer of them fit the cache.
    const std::size_t share = round_up<std::size_t>(ceil_div<std::size_t>(slices.count(), threads_), 64);
    const Batches batches(slices, std::min({share, widest_panel(length_), neighbours ? block : block / 4}));
    in_tasks(batches.size(), [&](std::size_t i) {
      const SumLine first = slice(batches[i].first);
      sum_rows({first.in, first.out, problem_.in.slice_strides[last], problem_.out.slice_strides[last]},
               batches[i].count, length_);
    });
  }

  void sum_short_rows(ShortRowScan scan) const {
    const Batches batches(problem_.slices, block / length_);
    in_tasks(batches.size(), [&](std::size_t i) {
      alignas(64) SumBlock buffer;
      const auto [first, rows] = batches[i];
      const SumLine line = slice(first);
      const bool direct = format_.writes_directly(line.out_stride);
      void* const sums = direct ? static_cast<void*>(line.out) : &buffer;
      const bool has_nans = scan(format_.load(line.in, line.in_stride, rows * length_, &buffer), sums, rows, init());
      // With no carries, this only makes every NaN the same.
      if (has_nans) kernels_.add_carries(sums, sums, rows * length_, Carries(0));
      if (!direct) format_.store(sums, line.out, line.out_stride, rows * length_);
    });
  }

  void sum_segments() const {
    const SegmentBounds& segments = problem_.segments;
    const SumLine all = slice(0);
    const auto count = static_cast<std::size_t>(segments.count);
    const std::size_t longest = threads_ == 1 ? length_ : longest_serial_sum;
    SegmentReader reader(segments, length_);
    in_tasks(count, [&, reader](std::size_t i) mutable {
      const auto [begin, size] = reader.read(i);
      if (size <= longest) sum_alone(all, begin, begin + size);
    });
    for (std::size_t i = 0; i < count && longest < length_; ++i) {
      const auto [begin, size] = reader.read(i);
      if (size > longest) sum_shared(all, begin, begin + size);
    }

    for_each_gap(segments, length_, gap_bitmap_, [&](std::size_t begin, std::size_t end) {
      for (const std::size_t most = widest_panel(1); begin < end; begin += most) {
        sum_rows(from(all, begin), std::min(most, end - begin), 1);
        if (end - begin > most) throw_if_cancelled(most);
      }
    });
  }

  const ScanProblem& problem_;
  SumFormat format_;
  const SumKernels& kernels_;
  bool exclusive_;
  std::size_t length_;
  int threads_;
  Sum* totals_;
  std::uint64_t* gap_bitmap_;
  Sum init_{};
};

}  // namespace

Outline outline_sum(const ScanProblem& problem) {
  if (scan_of_short_rows(problem) != nullptr) {
    return {"vector scan", "the slices are short and follow each other, so each is summed in registers",
            scratch_bytes(problem)};
  }
  return {"vector scan",
          goes_side_by_side(problem)
              ? "the slices are short or lie side by side, so many are summed at once, a few rows at a time"
              : "each block is summed in vectors, and the totals of the blocks before it are added",
          scratch_bytes(problem)};
}

void run_sum(const ScanProblem& problem, const Resources& resources) {
  const Uncancellable whole(problem.in ==
                            problem.out);  // A scan in place has overwritten its input, so it must finish.
  const Scratch scratch(scratch_bytes(problem), resources.scratch);
  RunningSum(problem, thread_count(resources.threads), scratch.data()).run();
}

SumJoiner::SumJoiner(DType out)
    : sum_bytes_(accumulator_for(element_for(out)).bytes),
      result_bytes_(facts_of(out).bytes),
      from_(accumulator_for(element_for(out)).type, accumulator_for(element_for(out)).type),
      to_(out, out),
      kernels_(sum_kernels(to_.type())) {}

void SumJoiner::join(Sums sums, Sums results, std::size_t size, std::size_t continued) {
  alignas(64) SumBlock buffer;
  const auto load = [&](std::size_t at, std::size_t count) {
    return from_.load(sums.data + static_cast<std::ptrdiff_t>(at) * sums.stride * sum_bytes_, sums.stride, count,
                      &buffer);
  };
  const auto write = [&](std::size_t begin, std::size_t end) {
    for (; begin < end; begin += block) {
      const std::size_t count = std::min(block, end - begin);
      std::byte* const to = results.data + static_cast<std::ptrdiff_t>(begin) * results.stride * result_bytes_;
      const bool direct = to_.writes_directly(results.stride);
      kernels_.add_carries(load(begin, count), direct ? static_cast<void*>(to) : &buffer, count, carries_);
      if (!direct) to_.store(&buffer, to, results.stride, count);
    }
  };
  Sum total{};
  std::memcpy(&total, load(size - 1, 1), facts_of(to_.type()).bytes);
  write(0, continued);
  if (continued < size) carries_.levels = 0;
  if (results.data != sums.data) write(continued, size);
  kernels_.skip(carries_, total, 0);
}

}  // namespace lanesort::cpu
