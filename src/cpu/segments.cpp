#include "cpu/segments.hpp"

#include <algorithm>
#include <array>

#include "cpu/ranks.hpp"
#include "cpu/thread_pool.hpp"

namespace lanesort::cpu {
namespace {

constexpr std::size_t thread_grain = std::size_t{1} << 14;
constexpr std::size_t tasks_per_thread = 8;

// What starting on a segment costs, in elements.
constexpr std::size_t segment_overhead = 8;

// The longest segment that one thread sorts alone. Longer ones are sorted in turn by all threads.
std::size_t longest_alone(std::size_t size, int threads) {
  if (threads == 1) return size;
  return std::min(size, std::max(std::size_t{1} << 16, size / (4 * static_cast<std::size_t>(threads))));
}

// Bounds have been checked, so none is negative.
std::size_t bound_at(const Operand& bounds, std::size_t i) {
  const std::ptrdiff_t at = static_cast<std::ptrdiff_t>(i) * bounds.stride;
  if (bounds.element.bytes == 4) return reinterpret_cast<const std::uint32_t*>(bounds.host())[at];
  return reinterpret_cast<const std::uint64_t*>(bounds.host())[at];
}

Records records_from(const Records& all, std::size_t key_bytes, std::size_t begin) {
  const auto advance = [begin](auto* array, std::size_t bytes) {
    return array == nullptr ? array : array + begin * bytes;
  };
  return {advance(all.keys, key_bytes),
          advance(all.sorted_keys, key_bytes),
          advance(all.values, all.value_bytes),
          advance(all.sorted_values, all.value_bytes),
          all.value_bytes,
          all.first_position + begin};
}

void pass_through(const Records& all, std::size_t key_bytes, std::size_t begin, std::size_t end, int threads) {
  const Records records = records_from(all, key_bytes, begin);
  const std::size_t size = end - begin;
  if (records.sorted_keys != nullptr) copy_bytes(records.keys, records.sorted_keys, size * key_bytes, threads);
  if (records.values != nullptr) {
    copy_bytes(records.values, records.sorted_values, size * records.value_bytes, threads);
  } else if (records.value_bytes != 0) {
    loop_kernels().widths.write_indices(nullptr, size, records.first_position, records.value_bytes,
                                        records.sorted_values);
  }
}

}  // namespace

std::size_t segments_scratch(const SliceSorter& sorter, std::size_t size, int threads) {
  threads = threads_for(size, thread_grain, threads);
  return std::max(sorter.scratch_bytes(size, threads),
                  static_cast<std::size_t>(threads) * sorter.scratch_bytes(longest_alone(size, threads), 1));
}

void sort_segments(const SliceSorter& sorter, const Records& records, std::size_t size, const SegmentBounds& segments,
                   int threads, std::byte* scratch) {
  threads = threads_for(size, thread_grain, threads);
  const auto count = static_cast<std::size_t>(segments.count);
  const std::size_t key_bytes = sorter.format().bytes;
  if (segments.adjacent && count > 0) {
    pass_through(records, key_bytes, 0, bound_at(segments.begins, 0), threads);
    pass_through(records, key_bytes, bound_at(segments.ends, count - 1), size, threads);
  } else {
    pass_through(records, key_bytes, 0, size, threads);
  }

  // One walk sorts the long segments, and cuts the list of the others into tasks of equal work.
  const std::size_t longest = longest_alone(size, threads);
  std::array<std::size_t, tasks_per_thread * max_threads + 2> cuts;
  cuts[0] = 0;
  std::size_t tasks = 0;
  const std::size_t task_work = (size + count * segment_overhead) / (tasks_per_thread * threads) + 1;
  for (std::size_t i = 0, work = 0; threads > 1 && i < count; ++i) {
    const std::size_t begin = bound_at(segments.begins, i);
    const std::size_t length = bound_at(segments.ends, i) - begin;
    if (length > longest) sorter.sort(records_from(records, key_bytes, begin), length, threads, scratch);
    work += segment_overhead + (length > longest ? 0 : length);
    if (work >= task_work) {
      cuts[++tasks] = i + 1;
      work = 0;
    }
  }
  cuts[++tasks] = count;

  const std::size_t worker_bytes = sorter.scratch_bytes(longest, 1);
  parallel_for(tasks, threads, [&](std::size_t task, int worker) {
    for (std::size_t i = cuts[task]; i < cuts[task + 1]; ++i) {
      const std::size_t begin = bound_at(segments.begins, i);
      const std::size_t length = bound_at(segments.ends, i) - begin;
      if (length > longest) continue;
      sorter.sort(records_from(records, key_bytes, begin), length, 1, scratch + worker * worker_bytes);
    }
  });
}

}  // namespace lanesort::cpu
