// Sharing the slices or the segments of a problem among threads.
#pragma once

#include <cstddef>

#include "cpu/work.hpp"

namespace lanesort::cpu {

/// A whole slice, or a segment of the one slice.
struct Range {
  std::size_t slice;
  std::size_t begin;
  std::size_t size;
};

/// Calls `body(range, threads)` for each range that is not empty. One that would keep a thread busy for too long gets
/// them all. A thread is worth waking for `grain` elements.
template <class Body>
void for_each_range(const Problem& problem, int threads, std::size_t grain, const Body& body) {
  const SegmentBounds& segments = problem.segments;
  const std::size_t count = segments ? static_cast<std::size_t>(segments.count) : count_of(problem.slices);
  if (count == 0) return;
  const auto range_at = [&](std::size_t i) {
    if (!segments) return Range{i, 0, length_of(problem.slices)};
    const std::size_t begin = Line({}, segments.begins, 0).index(i);
    return Range{0, begin, Line({}, segments.ends, 0).index(i) - begin};
  };

  const std::size_t total = total_of(problem.slices);
  threads = threads_for(total, grain, threads);
  const auto workers = static_cast<std::size_t>(threads);
  const std::size_t longest_alone = threads == 1 ? total : std::max(2 * grain - 1, total / (4 * workers));
  for (std::size_t i = 0; length_of(problem.slices) > longest_alone && i < count; ++i) {
    const Range range = range_at(i);
    if (range.size > longest_alone) body(range, threads_for(range.size, grain, threads));
  }
  const std::size_t tasks = std::min(count, 64 * workers);
  parallel_for(tasks, threads, [&](std::size_t task, int /*worker*/) {
    const std::size_t end = part_begin(count, tasks, task + 1);
    for (std::size_t i = part_begin(count, tasks, task); i < end; ++i) {
      const Range range = range_at(i);
      if (range.size > 0 && range.size <= longest_alone) body(range, 1);
    }
  });
}

}  // namespace lanesort::cpu
