// `reduce`: a total for each slice or segment. A range is halved as the scan's tree has it, down to blocks.
#include "ops/reduce.hpp"

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <cstring>

#include "core/arithmetic.hpp"
#include "cpu/reduce/reducer.hpp"
#include "cpu/runtime/batches.hpp"
#include "cpu/runtime/bounds.hpp"
#include "cpu/runtime/work.hpp"

namespace lanesort::cpu {
namespace {

constexpr std::size_t reduce_grain = std::size_t{1} << 17;
constexpr std::size_t most_results = 64;  // That a thread finds before it stores them.

/// Slices are taken in batches if they are short, or if that makes use of whole cache lines.
std::size_t batch_width(const ReduceProblem& problem) {
  const Slices& slices = problem.slices;
  if (slices.rank == 0) return 1;
  const bool across = std::abs(problem.in.slice_strides[slices.rank - 1]) < std::abs(problem.in.stride);
  return across || length_of(slices) <= compact_block ? most_results : 1;
}

class RangeReduction {
 public:
  RangeReduction(const ReduceProblem& problem, Work& work)
      : problem_(problem),
        reducer_(problem.callable, problem.reduction, problem.in.element, problem.out.element),
        batches_(problem.slices, batch_width(problem)),
        length_(length_of(problem.slices)),
        in_bytes_(problem.in.element.bytes),
        bytes_(reducer_.total_element().bytes),
        threads_(threads_for(total_of(problem.slices), reduce_grain, work.threads())),
        tile_(reduce_grain / 2 / std::bit_ceil(batches_.most())),
        row_bytes_((problem.segments ? most_results : batches_.most()) * bytes_) {
    if (problem.in.stride != 1) {
      leaf_ = std::bit_floor(std::clamp<std::size_t>(32768 / (batches_.most() * in_bytes_), 16, compact_block));
      stage_bytes_ = batches_.most() * round_up(std::min(leaf_, length_), 64) * in_bytes_;
    }
    const std::size_t alignment = std::max(reducer_.total_element().alignment, problem.out.element.alignment);
    stack_bytes_ = round_up((std::bit_width(length_ / leaf_) + 2) * row_bytes_, std::max<std::size_t>(alignment, 64));
    init_ = work.take(2 * bytes_, alignment);
    stacks_ = work.take(threads_ * stack_bytes_, alignment);
    stages_ = work.take(threads_ * stage_bytes_, problem.in.element.alignment);
    tile_totals_ = work.take(threads_ == 1 ? 0 : (length_ / tile_ + 1) * batches_.most() * bytes_, alignment);
  }

  void run() const {
    std::memcpy(init_ + bytes_, problem_.init.data(), problem_.init.size());  // The caller's may not be aligned.
    reducer_.total_from(init_ + bytes_, init_);
    problem_.segments ? reduce_segments() : reduce_slices();
  }

 private:
  /// The same positions of `width` slices.
  struct Panel {
    Grid in;
    std::size_t width;
    std::size_t begin;
    std::size_t end;
  };

  /// Each worker has a stack of rows, with a total for each slice of a panel.
  [[nodiscard]] std::byte* stack(int worker) const { return stacks_ + worker * stack_bytes_; }

  /// Fills `row`, and overwrites the rows after it. The panel is not empty.
  void find_totals(const Panel& panel, std::byte* row, int worker) const {
    if ((panel.begin ^ (panel.end - 1)) < leaf_) return leaf_totals(panel, row, worker);
    const std::size_t middle = tree_middle(panel.begin, panel.end - 1);
    std::byte* const right = row + row_bytes_;
    find_totals({panel.in, panel.width, panel.begin, middle}, row, worker);
    if (middle % (16 * leaf_) == 0) throw_if_cancelled(16 * leaf_ * panel.width);
    find_totals({panel.in, panel.width, middle, panel.end}, right, worker);
    for (std::size_t i = 0; i < panel.width; ++i) reducer_.combine(row + i * bytes_, right + i * bytes_);
    std::memcpy(row, right, panel.width * bytes_);
  }

  void leaf_totals(const Panel& panel, std::byte* row, int worker) const {
    const std::size_t size = panel.end - panel.begin;
    Grid in = panel.in.from(panel.begin, in_bytes_);
    if (in.pitch.element != 1) {
      const Grid staged{stages_ + worker * stage_bytes_, {1, static_cast<std::ptrdiff_t>(size)}};
      copy_grid(in, staged, panel.width, size, in_bytes_);
      in = staged;
    }
    for (std::size_t i = 0; i < panel.width; ++i) {
      reducer_.total(in.data + static_cast<std::ptrdiff_t>(i * in_bytes_) * in.pitch.slice, panel.begin, size,
                     row + i * bytes_);
    }
  }

  /// As `find_totals` into the first stack, with the tiles shared among threads.
  void share_totals(const Panel& panel) const {
    const std::size_t first = panel.begin / tile_;
    const std::size_t last = (panel.end - 1) / tile_;
    const auto totals_of = [&](std::size_t tile) { return tile_totals_ + tile * panel.width * bytes_; };
    parallel_for(last - first + 1, threads_, [&](std::size_t task, int worker) {
      const std::size_t begin = (first + task) * tile_;
      find_totals({panel.in, panel.width, std::max(begin, panel.begin), std::min(begin + tile_, panel.end)},
                  stack(worker), worker);
      std::memcpy(totals_of(first + task), stack(worker), panel.width * bytes_);
    });
    for (std::size_t i = 0; i < panel.width; ++i) {
      reducer_.combine_pieces(first, last, [&](std::size_t tile) { return totals_of(tile) + i * bytes_; });
    }
    std::memcpy(stack(0), totals_of(last), panel.width * bytes_);
  }

  /// Puts the panel's results in `row`, which is the first of the first stack if it is `shared`.
  void find_results(const Panel& panel, std::byte* row, int worker, bool shared) const {
    if (panel.begin == panel.end) {
      for (std::size_t i = 0; i < panel.width; ++i) std::memcpy(row + i * bytes_, init_, bytes_);
      return;
    }
    shared ? share_totals(panel) : find_totals(panel, row, worker);
    for (std::size_t i = 0; i < panel.width; ++i) reducer_.combine(init_, row + i * bytes_);
  }

  /// Calls `body(begin, end, worker)` on a few ranges of `[0, count)` for each thread.
  template <class Body>
  void in_tasks(std::size_t count, const Body& body) const {
    const std::size_t tasks = threads_ == 1 ? 1 : std::min<std::size_t>(count, 16 * threads_);
    parallel_for(tasks, threads_, [&](std::size_t task, int worker) {
      body(part_begin(count, tasks, task), part_begin(count, tasks, task + 1), worker);
    });
  }

  void reduce_slices() const {
    const bool shared = threads_ > 1 && length_ >= 4 * tile_ && batches_.size() < std::size_t{4} * threads_;
    const auto reduce_batches = [&](std::size_t begin, std::size_t end, int worker) {
      for (std::size_t i = begin; i < end; ++i) {
        if (i != begin) throw_if_cancelled(batches_.most() * (length_ + 1));
        const auto [first, width] = batches_[i];
        const Grid in = length_ == 0 ? Grid() : batches_.grid(problem_.in, first);
        find_results({in, width, 0, length_}, stack(worker), worker, shared);
        const Grid out = batches_.grid(problem_.out, first);
        reducer_.store(stack(worker), width, out.data, out.pitch.slice);
      }
    };
    shared ? reduce_batches(0, batches_.size(), 0) : in_tasks(batches_.size(), reduce_batches);
  }

  void reduce_segments() const {
    const auto count = static_cast<std::size_t>(problem_.segments.count);
    const Grid in{problem_.in.host(), {problem_.in.stride}};
    const auto store = [&](const std::byte* results, std::size_t first, std::size_t size) {
      const std::ptrdiff_t stride = problem_.out.slice_strides[0];
      const auto offset = static_cast<std::ptrdiff_t>(first * problem_.out.element.bytes) * stride;
      reducer_.store(results, size, problem_.out.host() + offset, stride);
    };
    const std::size_t longest_alone = threads_ == 1 ? length_ : std::max(4 * tile_, length_ / 4 / threads_);
    in_tasks(count, [&](std::size_t first, std::size_t end, int worker) {
      SegmentReader reader(problem_.segments, length_);
      for (; first < end; first += most_results) {
        const std::size_t results = std::min(most_results, end - first);
        std::size_t elements = results;
        for (std::size_t i = 0; i < results; ++i) {
          const auto [begin, size] = reader.read(first + i);
          elements += size;
          find_results({in, 1, begin, size > longest_alone ? begin : begin + size}, stack(worker) + i * bytes_, worker,
                       false);
        }
        store(stack(worker), first, results);
        throw_if_cancelled(elements);
      }
    });
    SegmentReader reader(problem_.segments, length_);
    for (std::size_t i = 0; i < count && longest_alone < length_; ++i) {
      const auto [begin, size] = reader.read(i);
      if (size <= longest_alone) continue;
      find_results({in, 1, begin, begin + size}, stack(0), 0, true);
      store(stack(0), i, 1);
    }
  }

  const ReduceProblem& problem_;
  Reducer reducer_;
  Batches batches_;
  std::size_t length_;
  std::size_t in_bytes_;
  std::size_t bytes_;  // Of a total.
  int threads_;
  std::size_t tile_;  // Threads share a long panel in aligned tiles of so many positions.
  std::size_t row_bytes_;
  std::size_t leaf_ = compact_block;
  std::size_t stage_bytes_ = 0;  // A strided leaf is first made contiguous.
  std::size_t stack_bytes_ = 0;
  std::byte* init_ = nullptr;
  std::byte* stacks_ = nullptr;
  std::byte* stages_ = nullptr;
  std::byte* tile_totals_ = nullptr;
};

void reduce_ranges(const ReduceProblem& problem, Work work) {
  const RangeReduction reduction(problem, work);
  if (work.runs()) reduction.run();
}

}  // namespace

Outline outline(const ReduceProblem& problem, const Resources& resources) {
  return {"pairwise reduction", "each block is reduced by itself, and the blocks' totals are joined in the scan's tree",
          measure_steps(resources.threads, [&](Work work) { reduce_ranges(problem, work); })};
}

void run(const ReduceProblem& problem, const Resources& resources) {
  run_steps(problem, resources, [&](Work work) { reduce_ranges(problem, work); });
}

}  // namespace lanesort::cpu
