// What top_k and kth share: each slice or segment of the input gives one row of results.
#pragma once

#include <cstring>
#include <span>

#include "cpu/runtime/bounds.hpp"
#include "cpu/runtime/move.hpp"
#include "cpu/runtime/work.hpp"
#include "cpu/sort/user_order.hpp"

namespace lanesort::cpu {

/// The slice, or the segment of the one slice, that a row of results comes from. It may be empty.
struct RowSource {
  std::size_t row;
  std::size_t slice;
  std::size_t begin;
  std::size_t size;
};

/// Calls `body(source, threads, scratch)` for each row. A source that is too long for one thread gets all of them.
/// `scratch_for(size, threads)` must be enough for up to `size` elements.
template <class ScratchFor, class Body>
void for_each_row(const Problem& problem, Work work, const ScratchFor& scratch_for, const Body& body) {
  const SegmentBounds& segments = problem.segments;
  const std::size_t rows = segments ? static_cast<std::size_t>(segments.count) : count_of(problem.slices);
  const std::size_t length = length_of(problem.slices);
  const int threads = threads_for(total_of(problem.slices), pass_grain, work.threads());
  const auto workers = static_cast<std::size_t>(threads);
  const std::size_t longest_alone = threads == 1 ? length
                                    : segments   ? std::min(length, std::max(4 * pass_grain, length / (4 * workers)))
                                                 : (rows < workers ? 0 : length);
  const std::size_t worker_bytes = padded(scratch_for(longest_alone, 1));
  std::byte* const scratch = work.take(std::max(workers * worker_bytes, scratch_for(length, threads)));
  if (!work.runs()) return;

  const auto source_of = [&](SegmentReader& reader, std::size_t row) {
    if (!segments) return RowSource{row, row, 0, length};
    const Segment segment = reader.read(row);
    return RowSource{row, 0, segment.begin, segment.size};
  };
  SegmentReader all(segments, length);
  for (std::size_t row = 0; length > longest_alone && row < rows; ++row) {
    if (const RowSource source = source_of(all, row); source.size > longest_alone) body(source, threads, scratch);
  }
  const std::size_t tasks = std::min(rows, threads == 1 ? 1 : 32 * workers);
  parallel_for(tasks, threads, [&](std::size_t task, int worker) {
    SegmentReader reader(segments, length);
    for (std::size_t row = part_begin(rows, tasks, task), end = part_begin(rows, tasks, task + 1); row < end; ++row) {
      const RowSource source = source_of(reader, row);
      if (row != 0) throw_if_cancelled(source.size + 1);
      if (source.size <= longest_alone) body(source, 1, scratch + worker * worker_bytes);
    }
  });
}

/// The same for a `body(source)` that needs no scratch and takes no more threads.
template <class Body>
void for_each_row(const Problem& problem, Work work, const Body& body) {
  for_each_row(
      problem, work, [](std::size_t /*size*/, int /*threads*/) { return std::size_t{0}; },
      [&](const RowSource& source, int /*threads*/, std::byte* /*scratch*/) { body(source); });
}

/// One row of a problem's `out` and `indices`, and the elements of `from` that it is filled with.
class ResultRow {
 public:
  ResultRow(const SortProblem& problem, const Operand& from, const RowSource& source)
      : problem_(problem),
        from_(problem.slices, from, source.slice),
        out_(problem.slices, problem.out, source.row),
        indices_(problem.slices, problem.indices, source.row),
        begin_(source.begin),
        contiguous_(from.stride == 1 && problem.out.stride == 1 && problem.indices.stride == 1) {}

  /// Result `i` is the element at this position in the source.
  void set(std::size_t i, std::size_t position) const {
    std::memcpy(out_[i], from_[begin_ + position], problem_.out.element.bytes);
    if (problem_.indices) indices_.set_index(i, begin_ + position);
  }

  /// Sets the leading results, which have indices.
  void set(std::span<const std::uint64_t> positions, int threads) const {
    for_each_piece(positions.size(), threads, [&](std::size_t begin, std::size_t end) {
      if (!contiguous_) {
        for (std::size_t i = begin; i < end; ++i) set(i, positions[i]);
        return;
      }
      gather(from_[begin_], positions.data() + begin, out_[begin], end - begin, problem_.out.element.bytes);
      if (problem_.indices.element.bytes == 4) return set_indices<std::uint32_t>(positions, begin, end);
      set_indices<std::uint64_t>(positions, begin, end);
    });
  }

  /// Marks result `i` as past the end of a segment.
  void set_missing(std::size_t i) const {
    std::memset(out_[i], 0, problem_.out.element.bytes);
    if (problem_.indices) indices_.set_index(i, ~std::size_t{0});
  }

 private:
  template <class Index>
  void set_indices(std::span<const std::uint64_t> positions, std::size_t begin, std::size_t end) const {
    std::transform(positions.begin() + begin, positions.begin() + end, reinterpret_cast<Index*>(indices_[begin]),
                   [first = begin_](std::uint64_t position) { return static_cast<Index>(first + position); });
  }

  const SortProblem& problem_;
  Line from_;
  Line out_;
  Line indices_;
  std::size_t begin_;
  bool contiguous_;
};

/// For a problem that `has_plain_key`: its keys, with each slice contiguous.
inline Operand contiguous_keys(const SortProblem& problem, Work& work) {
  if (problem.callable != nullptr) return with_extracted_keys(problem, work).in;
  return problem.in.stride == 1 ? problem.in : work.dense(problem.slices, problem.in);
}

/// The stable order of the slices or segments of `keys`, in the problem's order, in scratch.
inline Operand order_of(const SortProblem& problem, const Slices& slices, const Operand& keys, Element position,
                        Work& work) {
  SortProblem whole = problem;
  whole.slices = slices;
  whole.in = keys;
  whole.indices = work.take_dense(slices, position);
  if (slices.length > 0) argsort(whole, work);
  return whole.indices;
}

/// Entry `rank` of a source's part of `order_of`, as a position in the source. It stays in range if segments change.
inline std::size_t position_at(const Line& order, const RowSource& source, std::size_t rank) {
  return std::min(order.index(source.begin + rank) - source.begin, source.size - 1);
}

}  // namespace lanesort::cpu
