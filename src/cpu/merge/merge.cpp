// Merge path cuts the result among threads, and each thread's part into tiles that fit its cache. A tile's two runs are
// staged side by side, their merged order is found, and keys and values are gathered by it. Keys alone of up to 8
// bytes go to the vector merge of runs instead.

#include "ops/merge.hpp"

#include <algorithm>
#include <array>
#include <cstring>

#include "core/arithmetic.hpp"
#include "cpu/merge/tile_order.hpp"
#include "cpu/runtime/move.hpp"
#include "cpu/runtime/work.hpp"
#include "cpu/sort/run_merge.hpp"

namespace lanesort::cpu {
namespace {

constexpr std::size_t merge_tile_bytes = std::size_t{1} << 15;

/// A place on the merge path: how many elements of each input come before it.
struct PathPoint {
  std::size_t a = 0;
  std::size_t b = 0;

  [[nodiscard]] std::size_t diagonal() const { return a + b; }
};

/// The keys or the values of one slice.
class MergeLines {
 public:
  MergeLines(const Slices& slices, std::size_t slice, const Operand& a, const Operand& b, const Operand& out)
      : a_(slices, a, slice),
        b_(slices, b, slice),
        out_(slices, out, slice),
        a_stride_(a.stride),
        b_stride_(b.stride),
        out_stride_(out.stride),
        bytes_(out.element.bytes) {}

  /// Copies the elements between two points to `stage`, those of `a` first.
  void load(PathPoint from, PathPoint to, std::byte* stage) const {
    copy({a_[from.a], {a_stride_}}, {stage}, to.a - from.a);
    copy({b_[from.b], {b_stride_}}, {stage + (to.a - from.a) * bytes_}, to.b - from.b);
  }

  /// Writes the elements between two points, of which those of `a` all come first.
  void concatenate(PathPoint from, PathPoint to) const {
    copy({a_[from.a], {a_stride_}}, {out_[from.diagonal()], {out_stride_}}, to.a - from.a);
    copy({b_[from.b], {b_stride_}}, {out_[to.a + from.b], {out_stride_}}, to.b - from.b);
  }

  void store(const std::byte* stage, const std::uint32_t* order, std::size_t begin, std::size_t size) const {
    if (out_stride_ == 1) return gather(stage, order, out_[begin], size, bytes_);
    for (std::size_t i = 0; i < size; ++i) std::memcpy(out_[begin + i], stage + order[i] * bytes_, bytes_);
  }

 private:
  void copy(Grid from, Grid to, std::size_t size) const {
    if (size == 0) return;
    if (from.pitch.element != 1 || to.pitch.element != 1) return copy_grid(from, to, 1, size, bytes_);
    std::memcpy(to.data, from.data, size * bytes_);
  }

  Line a_;
  Line b_;
  Line out_;
  std::ptrdiff_t a_stride_;
  std::ptrdiff_t b_stride_;
  std::ptrdiff_t out_stride_;
  std::size_t bytes_;
};

/// One thread's merges, in scratch of its own.
class TileMerger {
 public:
  /// `scratch` is aligned for a key.
  TileMerger(const MergeProblem& problem, const TileOrder& order, std::byte* scratch)
      : problem_(problem),
        order_(order),
        tile_(tile_size(problem)),
        stage_(carve<std::byte>(scratch, tile_ * widest(problem))),
        positions_(carve<std::uint32_t>(scratch, tile_)),
        scratch_(scratch) {}

  static std::size_t scratch_bytes(const MergeProblem& problem, const TileOrder& order) {
    const std::size_t tile = tile_size(problem);
    return round_up<std::size_t>(padded(tile * widest(problem)) + padded(4 * tile) + padded(order.scratch_bytes(tile)),
                                 problem.out.element.alignment);
  }

  /// The point at `diagonal` on a slice's path from `from` to `end`. Whatever the input, it lies between those two.
  [[nodiscard]] PathPoint split(std::size_t slice, PathPoint from, PathPoint end, std::size_t diagonal) const {
    const MergeLines keys = keys_of(slice);
    std::size_t low = std::max(from.a, diagonal - std::min(diagonal, end.b));
    std::size_t high = std::min(end.a, diagonal - from.b);
    while (low < high) {
      const std::size_t probe = low + (high - low) / 2;
      keys.load({probe, diagonal - probe - 1}, {probe + 1, diagonal - probe}, stage_);
      order_.find(stage_, 1, 2, positions_, scratch_);
      if (positions_[0] == 0) {
        low = probe + 1;
      } else {
        high = probe;
      }
    }
    return {low, diagonal - low};
  }

  void merge(std::size_t slice, PathPoint from, PathPoint end) const {
    while (end.diagonal() - from.diagonal() > tile_) {
      const PathPoint to = split(slice, from, end, from.diagonal() + tile_);
      merge_tile(slice, from, to);
      from = to;
      throw_if_cancelled(tile_);
    }
    merge_tile(slice, from, end);
  }

 private:
  static std::size_t widest(const MergeProblem& problem) {
    return std::max(problem.out.element.bytes, problem.out_values.element.bytes);
  }

  static std::size_t tile_size(const MergeProblem& problem) {
    const std::size_t fitting = merge_tile_bytes / std::max<std::size_t>(widest(problem), 8);
    return std::max<std::size_t>(std::min(fitting, length_of(problem.slices)), 2);
  }

  [[nodiscard]] MergeLines keys_of(std::size_t slice) const {
    return {problem_.slices, slice, problem_.a, problem_.b, problem_.out};
  }

  void merge_tile(std::size_t slice, PathPoint from, PathPoint to) const {
    const std::size_t size = to.diagonal() - from.diagonal();
    const auto move = [&](const MergeLines& lines, bool finds_order) {
      if (from.a == to.a || from.b == to.b) return lines.concatenate(from, to);
      lines.load(from, to, stage_);
      if (finds_order) order_.find(stage_, to.a - from.a, size, positions_, scratch_);
      lines.store(stage_, positions_, from.diagonal(), size);
    };
    move(keys_of(slice), true);
    if (problem_.out_values)
      move({problem_.slices, slice, problem_.a_values, problem_.b_values, problem_.out_values}, false);
  }

  const MergeProblem& problem_;
  const TileOrder& order_;
  std::size_t tile_;
  std::byte* stage_;
  std::uint32_t* positions_;
  std::byte* scratch_;
};

// Shorter slices do not repay the start of a vector merge.
constexpr std::int64_t shortest_vector_merge = 256;

bool merges_by_vectors(const MergeProblem& problem) {
  const std::size_t bytes = problem.out.element.bytes;
  return problem.callable == nullptr && !problem.out_values && bytes <= 8 && problem.order.end_bit == 0 &&
         problem.a.stride == 1 && problem.b.stride == 1 && problem.out.stride == 1 &&
         problem.slices.length >= shortest_vector_merge;
}

/// Calls `body(slice, threads, scratch)` for each slice, with all the threads if there are fewer slices than those.
/// Each thread has `bytes` of scratch.
template <class Body>
void for_each_merged_slice(const MergeProblem& problem, Work work, std::size_t bytes, const Body& body) {
  const std::size_t count = count_of(problem.slices);
  const int threads = threads_for(total_of(problem.slices), pass_grain, work.threads());
  std::byte* const scratch = work.take(bytes * static_cast<std::size_t>(threads), problem.out.element.alignment);
  if (!work.runs()) return;
  const bool shared = count < static_cast<std::size_t>(threads);
  const std::size_t tasks = shared ? 1 : std::min(count, 8 * static_cast<std::size_t>(threads));
  parallel_for(tasks, threads, [&](std::size_t task, int worker) {
    const std::size_t end = part_begin(count, tasks, task + 1);
    for (std::size_t slice = part_begin(count, tasks, task); slice < end; ++slice) {
      if (slice != 0) throw_if_cancelled(length_of(problem.slices));
      body(slice, shared ? threads : 1, scratch + worker * bytes);
    }
  });
}

void merge_by_vectors(const MergeProblem& problem, Work work) {
  const RunMerger merger(problem.out.element.type, problem.order, 0);
  const std::size_t bytes = merger.scratch_bytes(2, length_of(problem.slices), 1);
  for_each_merged_slice(problem, work, bytes, [&](std::size_t slice, int threads, std::byte* scratch) {
    const auto first = [&](const Operand& array) { return Line(problem.slices, array, slice)[0]; };
    const std::array runs = {Run{first(problem.a), nullptr, static_cast<std::size_t>(problem.a_length)},
                             Run{first(problem.b), nullptr, static_cast<std::size_t>(problem.b_length)}};
    merger.merge(runs, first(problem.out), nullptr, threads, scratch);
  });
}

void merge_by_tiles(const MergeProblem& problem, Work work) {
  const TileOrder order(problem, problem.out.element);
  const std::size_t bytes = TileMerger::scratch_bytes(problem, order);
  const PathPoint end = {static_cast<std::size_t>(problem.a_length), static_cast<std::size_t>(problem.b_length)};
  for_each_merged_slice(problem, work, bytes, [&](std::size_t slice, int threads, std::byte* scratch) {
    const TileMerger merger(problem, order, scratch);
    if (threads == 1) return merger.merge(slice, {}, end);
    const auto parts = static_cast<std::size_t>(threads);
    std::array<PathPoint, max_threads + 1> points;
    for (std::size_t part = 1; part <= parts; ++part)
      points[part] = merger.split(slice, points[part - 1], end, part_begin(end.diagonal(), parts, part));
    parallel_for(parts, threads, [&](std::size_t part, int /*worker*/) {
      TileMerger(problem, order, scratch + part * bytes).merge(slice, points[part], points[part + 1]);
    });
  });
}

void merge_slices(const MergeProblem& problem, Work work) {
  const bool by_vectors = merges_by_vectors(problem);
  if (by_vectors) merge_by_vectors(problem, work);
  if (!by_vectors || !work.runs()) merge_by_tiles(problem, work);  // A plan must also serve shorter arrays.
}

}  // namespace

Outline outline(const MergeProblem& problem, const Resources& resources) {
  const std::size_t bytes = measure_steps(resources.threads, [&](Work work) { merge_slices(problem, work); });
  if (merges_by_vectors(problem)) return {"vector merge", "Keys alone are merged in vectors.", bytes};
  return {"merge path", "The order of each tile is found first, and then its elements are gathered.", bytes};
}

void run(const MergeProblem& problem, const Resources& resources) {
  run_steps(problem, resources, [&](Work work) { merge_slices(problem, work); });
}

}  // namespace lanesort::cpu
