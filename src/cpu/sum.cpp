// A slice is summed in blocks of a fixed size, each from zero, and the blocks' totals are added in order. Threads only
// share out that same work, so floats do not depend on how many there are.
#include "cpu/sum.hpp"

#include <algorithm>
#include <cstdlib>
#include <cstring>

#include "core/arithmetic.hpp"
#include "cpu/batches.hpp"
#include "cpu/bounds.hpp"
#include "cpu/scratch.hpp"
#include "cpu/sum_format.hpp"
#include "cpu/sum_kernels.hpp"
#include "cpu/thread_pool.hpp"

namespace lanesort::cpu {
namespace {

constexpr std::size_t block = PartialSum::grain;
constexpr std::size_t thread_grain = std::size_t{1} << 17;
constexpr std::size_t tasks_per_thread = 8;
constexpr std::size_t longest_alone = 2 * thread_grain;  // Longer slices and segments may be shared among threads.

using Block = std::array<Sum, block>;

/// Whether to step through many slices at once, because they are neighbours in memory or too short for vectors.
bool goes_across(const Problem& problem) {
  const Slices& slices = problem.slices;
  if (slices.rank == 0 || slices.shape[slices.rank - 1] < 8) return false;
  const auto lies_across = [&](const Operand& array) {
    return std::abs(array.slice_strides[slices.rank - 1]) < std::abs(array.stride);
  };
  return slices.length <= 8 || (lies_across(problem.out) && problem.out.stride != 1) ||
         (lies_across(problem.in) && problem.in.slice_strides[slices.rank - 1] != 0);
}

std::size_t totals_bytes(const Problem& problem) {
  const auto length = static_cast<std::size_t>(problem.slices.length);
  return length > longest_alone && !goes_across(problem) ? padded(ceil_div(length, block) * sizeof(Sum)) : 0;
}

/// A bit for each element, which says whether a segment covers it.
std::size_t cover_bytes(const Problem& problem) {
  return problem.segments && !problem.segments.adjacent ? padded(problem.slices.length / 8 + 8) : 0;
}

/// Elements of the input and of the output that lie a stride apart.
struct Line {
  const std::byte* in;
  std::byte* out;
  std::ptrdiff_t in_stride;
  std::ptrdiff_t out_stride;
};

class Summer {
 public:
  Summer(const Problem& problem, int threads, std::byte* scratch)
      : problem_(problem),
        format_(problem.in.element.type, problem.out.element.type),
        kernels_(sum_kernels(format_.type())),
        exclusive_(problem.operation == Operation::exclusive_scan),
        length_(problem.slices.length),
        threads_(threads_for(length_ * problem.slices.count(), thread_grain, threads)),
        totals_(reinterpret_cast<Sum*>(scratch)),
        cover_(reinterpret_cast<std::uint64_t*>(scratch + totals_bytes(problem))) {
    if (!exclusive_) {
      kernels_.clear(&start_, 1);
      return;
    }
    Sum init{};
    std::memcpy(&init, problem.init.data(), problem.init.size());
    const DType type = problem.out.element.type;
    start_ = *static_cast<const Sum*>(SumFormat(type, type).load(init.bytes.data(), 1, 1, &start_));
  }

  void run() const {
    if (problem_.segments) return sum_segments();
    if (goes_across(problem_)) return sum_across();
    const auto count = static_cast<std::size_t>(problem_.slices.count());
    if (length_ > longest_alone && count < static_cast<std::size_t>(threads_)) {
      for (std::size_t s = 0; s < count; ++s) sum_shared(slice(s), length_);
      return;
    }
    in_tasks(count, [&](std::size_t s) { sum_alone(slice(s), length_, start_); });
  }

 private:
  template <class Body>
  void in_tasks(std::size_t count, const Body& body) const {
    const std::size_t tasks = threads_ == 1 ? 1 : std::min(count, threads_ * tasks_per_thread);
    parallel_for(tasks, threads_, [&](std::size_t task, int /*worker*/) {
      const std::size_t end = part_begin(count, tasks, task + 1);
      for (std::size_t i = part_begin(count, tasks, task); i < end; ++i) body(i);
    });
  }

  [[nodiscard]] Line slice(std::size_t number) const {
    const auto first = [&](const Operand& array) {
      return array.host() + array.slice_start(problem_.slices, static_cast<std::int64_t>(number)) * array.element.bytes;
    };
    return {first(problem_.in), first(problem_.out), problem_.in.stride, problem_.out.stride};
  }

  [[nodiscard]] Line from(Line line, std::size_t position) const {
    line.in += static_cast<std::ptrdiff_t>(position * problem_.in.element.bytes) * line.in_stride;
    line.out += static_cast<std::ptrdiff_t>(position * problem_.out.element.bytes) * line.out_stride;
    return line;
  }

  /// Runs `kernel(terms, sums)` on up to a block of a line, converting and copying only where that is needed.
  template <class Kernel>
  void apply(const Line& line, std::size_t size, const Kernel& kernel) const {
    alignas(64) Block buffer;
    const void* terms = format_.load(line.in, line.in_stride, size, &buffer);
    if (format_.writes_directly(line.out_stride)) return kernel(terms, line.out);
    kernel(terms, &buffer);
    format_.store(&buffer, line.out, line.out_stride, size);
  }

  Sum sum_alone(const Line& line, std::size_t size, Sum carry) const {
    for (std::size_t begin = 0; begin < size; begin += block) {
      const std::size_t count = std::min(block, size - begin);
      apply(from(line, begin), count,
            [&](const void* terms, void* sums) { kernels_.scan(terms, sums, count, carry, exclusive_); });
    }
    return carry;
  }

  /// There is one more part than threads. The first is scanned while all others but the last are totalled.
  void sum_shared(const Line& line, std::size_t size) const {
    const int threads = threads_for(size, thread_grain, threads_);
    if (threads == 1) return void(sum_alone(line, size, start_));
    const auto first_block = [&](std::size_t part) { return part_begin(ceil_div(size, block), threads + 1, part); };
    const auto sum_part = [&](std::size_t part, const Sum& carry) {
      const std::size_t begin = first_block(part) * block;
      return sum_alone(from(line, begin), std::min(first_block(part + 1) * block, size) - begin, carry);
    };
    Sum carry{};
    parallel_for(threads, threads, [&](std::size_t part, int /*worker*/) {
      if (part == 0) return void(carry = sum_part(0, start_));
      alignas(64) Block buffer;
      for (std::size_t b = first_block(part), end = first_block(part + 1); b < end; ++b) {
        totals_[b] = kernels_.total(format_.load(from(line, b * block).in, line.in_stride, block, &buffer), block);
      }
    });
    const std::size_t last = first_block(threads);
    for (std::size_t b = first_block(1); b < last; ++b) kernels_.step(&totals_[b], &totals_[b], 1, &carry, true);
    totals_[last] = carry;
    parallel_for(threads, threads,
                 [&](std::size_t part, int /*worker*/) { sum_part(part + 1, totals_[first_block(part + 1)]); });
  }

  /// Scans `count` slices of `size` elements, which start along `firsts`, a row at a time.
  void sum_rows(Line firsts, std::size_t count, std::size_t size) const {
    alignas(64) Block sums;
    if (exclusive_) {
      const DType type = format_.type();
      SumFormat(type, type).load(start_.bytes.data(), 0, count, &sums);
    } else {
      kernels_.clear(&sums, count);
    }
    const Line along{firsts.in, firsts.out, problem_.in.stride, problem_.out.stride};
    for (std::size_t position = 0; position < size; ++position) {
      const Line row = from(along, position);
      apply({row.in, row.out, firsts.in_stride, firsts.out_stride}, count,
            [&](const void* terms, void* out) { kernels_.step(terms, out, count, &sums, exclusive_); });
    }
  }

  void sum_across() const {
    const Slices& slices = problem_.slices;
    const int last = slices.rank - 1;
    const bool neighbours = std::abs(problem_.out.slice_strides[last]) == 1;
    // Slices that lie apart are revisited for each row, so fewer of them must stay in the cache.
    const std::size_t share = round_up<std::size_t>(ceil_div<std::size_t>(slices.count(), threads_), 64);
    const Batches batches(slices, std::min(share, neighbours ? block : block / 4));
    in_tasks(batches.size(), [&](std::size_t i) {
      const Line first = slice(batches[i].first);
      sum_rows({first.in, first.out, problem_.in.slice_strides[last], problem_.out.slice_strides[last]},
               batches[i].count, length_);
    });
  }

  void sum_segments() const {
    const SegmentBounds& segments = problem_.segments;
    const Line all = slice(0);
    const auto count = static_cast<std::size_t>(segments.count);
    const std::size_t longest = threads_ == 1 ? length_ : longest_alone;
    in_tasks(count, [&](std::size_t i) {
      const std::size_t begin = bound_at(segments.begins, i);
      const std::size_t size = bound_at(segments.ends, i) - begin;
      if (size > 0 && size <= longest) sum_alone(from(all, begin), size, start_);
    });
    for (std::size_t i = 0; i < count && longest < length_; ++i) {
      const std::size_t begin = bound_at(segments.begins, i);
      const std::size_t size = bound_at(segments.ends, i) - begin;
      if (size > longest) sum_shared(from(all, begin), size);
    }

    const auto sum_gap = [&](std::size_t begin, std::size_t end) {
      for (; begin < end; begin += block) sum_rows(from(all, begin), std::min(block, end - begin), 1);
    };
    if (count == 0) return sum_gap(0, length_);
    if (segments.adjacent) {
      sum_gap(0, bound_at(segments.begins, 0));
      return sum_gap(bound_at(segments.ends, count - 1), length_);
    }
    mark_cover();
    for (std::size_t end = 0; end < length_;) {
      const std::size_t begin = find_in_cover(end, false);
      end = find_in_cover(begin, true);
      sum_gap(begin, end);
    }
  }

  void mark_cover() const {
    const SegmentBounds& segments = problem_.segments;
    std::fill_n(cover_, length_ / 64 + 1, 0);
    for (std::size_t i = 0; i < static_cast<std::size_t>(segments.count); ++i) {
      const std::size_t end = bound_at(segments.ends, i);
      for (std::size_t at = bound_at(segments.begins, i); at < end; at = at / 64 * 64 + 64) {
        cover_[at / 64] |= ~std::uint64_t{0} >> (64 - std::min<std::size_t>(end - at, 64)) << at % 64;
      }
    }
  }

  /// The first position from `at` on that is `covered` or is not, or else the length.
  [[nodiscard]] std::size_t find_in_cover(std::size_t at, bool covered) const {
    for (; at < length_; at = at / 64 * 64 + 64) {
      const std::uint64_t found = (covered ? cover_[at / 64] : ~cover_[at / 64]) >> at % 64;
      if (found != 0) return std::min(at + std::countr_zero(found), length_);
    }
    return length_;
  }

  const Problem& problem_;
  SumFormat format_;
  const SumKernels& kernels_;
  bool exclusive_;
  std::size_t length_;
  int threads_;
  Sum* totals_;
  std::uint64_t* cover_;
  Sum start_{};
};

/// What `SumKernels::step` does to one slice, over `count` steps.
template <class T>
void sum_in_turn(const void* terms, void* sums, std::size_t count, Sum& carry) {
  T sum{};
  std::memcpy(&sum, &carry, sizeof sum);
  for (std::size_t i = 0; i < count; ++i)
    static_cast<T*>(sums)[i] = sum = accumulate(sum, static_cast<const T*>(terms)[i]);
  std::memcpy(&carry, &sum, sizeof sum);
}

}  // namespace

Outline outline_sum(const Problem& problem) {
  return {"vector scan",
          goes_across(problem) ? "the slices are short or lie side by side, so many are summed at once, a row at a time"
                               : "each block is summed in vectors, and the blocks' totals are added in order",
          totals_bytes(problem) + cover_bytes(problem)};
}

void run_sum(const Problem& problem, const Resources& resources) {
  const Scratch scratch(totals_bytes(problem) + cover_bytes(problem), resources.scratch);
  Summer(problem, thread_count(resources.threads), scratch.data()).run();
}

PartialSum::PartialSum(const Problem& whole)
    : term_bytes_(whole.in.element.bytes),
      sum_bytes_(whole.out.element.bytes),
      format_(whole.in.element.type, whole.out.element.type),
      kernels_(sum_kernels(format_.type())),
      goes_across_(goes_across(whole)) {}

void PartialSum::add(const std::byte* terms, std::byte* sums, std::size_t size) {
  alignas(64) Block buffer;
  for (std::size_t begin = 0; begin < size; begin += block) {
    const std::size_t count = std::min(block, size - begin);
    const void* loaded = format_.load(terms + begin * term_bytes_, 1, count, &buffer);
    if (!goes_across_) {
      kernels_.scan(loaded, &buffer, count, carry_, false);
    } else if (format_.type() == DType::f32) {
      sum_in_turn<float>(loaded, &buffer, count, carry_);
    } else {
      sum_in_turn<double>(loaded, &buffer, count, carry_);
    }
    format_.store(&buffer, sums + begin * sum_bytes_, 1, count);
  }
}

}  // namespace lanesort::cpu
