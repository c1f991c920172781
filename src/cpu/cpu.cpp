#include "cpu/cpu.hpp"

#include <fmt/format.h>

#include <array>
#include <fstream>

#include "cpu/runtime/batches.hpp"
#include "cpu/runtime/cancellation.hpp"
#include "cpu/runtime/scratch.hpp"
#include "cpu/runtime/thread_pool.hpp"
#include "cpu/simd/kernels.hpp"
#include "cpu/simd/loop_kernels.hpp"
#include "cpu/sort/leaf_sort.hpp"
#include "cpu/sort/merge_sort.hpp"
#include "cpu/sort/quicksort.hpp"
#include "cpu/sort/slice_sorter.hpp"

namespace lanesort::cpu {
namespace {

template <class T>
bool sort_keys_only(const Records& records, std::size_t length, DType type, const KeyOrder& order) {
  sort_lanes(reinterpret_cast<const T*>(records.keys), reinterpret_cast<T*>(records.sorted_keys), length,
             make_codec<T>(type, order));
  return true;
}

[[gnu::noinline]] bool try_sort_on_stack(const Records& records, std::size_t length, DType type,
                                         const KeyOrder& order) {
  alignas(64) std::array<std::byte, 32768> scratch;
  const SliceSorter sorter(type, order, records.value_bytes);
  if (sorter.scratch_bytes(length, 1) > scratch.size()) return false;
  sorter.sort(records, length, 1, scratch.data());
  return true;
}

// The most elements, and bytes of them, that are sorted on the stack under a callable.
constexpr std::size_t most_small_elements = 256;
constexpr std::size_t most_small_bytes = 8192;

std::string processor_name() {
  std::ifstream info("/proc/cpuinfo");
  for (std::string line; std::getline(info, line);) {
    const std::size_t colon = line.find(": ");
    if (line.starts_with("model name") && colon != std::string::npos) return line.substr(colon + 2);
  }
  return "CPU";
}

}  // namespace

void fault_in_output(const Slices& slices, const Operand& output, int threads) {
  if (output.stride <= 1) return;
  std::int64_t last = (slices.length - 1) * output.stride;
  for (int d = 0; d < slices.rank; ++d) {
    if (output.slice_strides[d] < 0) return;
    last += (slices.shape[d] - 1) * output.slice_strides[d];
  }
  if (last + 1 != slices.length * slices.count()) return;  // Memory between the elements belongs to the caller.
  fault_in(output.host(), (last + 1) * output.element.bytes, thread_count(threads));
  throw_if_cancelled(0);
}

bool try_sort_small(const Records& records, std::size_t length, DType type, const KeyOrder& order) {
  constexpr std::size_t longest_on_one_thread = (std::size_t{1} << 16) - 1;
  if (length > longest_on_one_thread) return false;
  if (records.value_bytes == 0 && order.end_bit == 0) {
    const std::size_t key_bytes = facts_of(type).bytes;
    if (key_bytes == 4) return sort_keys_only<std::int32_t>(records, length, type, order);
    if (key_bytes == 8) return sort_keys_only<std::int64_t>(records, length, type, order);
  }
  return try_sort_on_stack(records, length, type, order);
}

bool try_sort_small(const Records& records, std::size_t length, Element element, const Callable& callable,
                    const KeyOrder& order) {
  if (length == 0 || length > most_small_elements || element.alignment > 64) return false;
  if (length * std::max<std::size_t>(element.bytes, records.value_bytes) > most_small_bytes) return false;
  alignas(64) std::array<std::byte, most_small_bytes> spare;
  if (callable.kind == Callable::Kind::less) {
    if (records.value_bytes != 0 || element.bytes > detail::largest_merged_element) return false;
    copy_bytes(records.keys, records.sorted_keys, length * element.bytes);
    MergeSort(callable.loops->bare, callable.object, order.descending)
        .sort(records.sorted_keys, spare.data(), length, 1);
    return true;
  }
  if (callable.key_parts.size() != 1) return false;

  // The spare copy first holds the keys, and the scratch has a code and a word for each.
  static_assert(most_small_elements * (sizeof(u128) + sizeof(std::int64_t)) <= most_small_bytes);
  callable.loops->extract(callable.object, records.keys, length, spare.data(), length, 0);
  alignas(64) std::array<std::byte, most_small_bytes> scratch;
  const std::uint32_t* const positions =
      order_leaf(KeyFormat(callable.key_parts[0], order), spare.data(), {1, length}, scratch.data());

  const auto permute = [&](const std::byte* from, std::byte* to, std::size_t bytes) {
    std::memcpy(spare.data(), from, length * bytes);
    gather(spare.data(), positions, to, length, bytes);
  };
  if (records.sorted_keys != nullptr) permute(records.keys, records.sorted_keys, element.bytes);
  if (records.values != nullptr) {
    permute(records.values, records.sorted_values, records.value_bytes);
  } else if (records.value_bytes != 0) {
    loop_kernels().widths.write_indices(positions, length, 0, records.value_bytes, records.sorted_values);
  }
  return true;
}

void copy(const CopyProblem& problem, int threads) {
  constexpr std::size_t task_elements = std::size_t{1} << 16;
  const auto size = static_cast<std::size_t>(problem.slices.length);
  const std::size_t total = size * static_cast<std::size_t>(problem.slices.count());
  const std::size_t bytes = problem.from.element.bytes;
  if (total == 0) return;

  // A task copies one range of elements of one batch of slices.
  const Batches batches(problem.slices, std::max<std::size_t>(32, task_elements / size));
  const std::size_t range_size = std::max<std::size_t>(1, task_elements / batches.most());
  const std::size_t ranges = (size + range_size - 1) / range_size;
  const int workers = threads_for(total * bytes, std::size_t{1} << 20, thread_count(threads));
  parallel_for(batches.size() * ranges, workers, [&](std::size_t task, int /*worker*/) {
    const Batches::Batch batch = batches[task / ranges];
    const std::size_t begin = task % ranges * range_size;
    const std::size_t length = std::min(range_size, size - begin);
    if (task != 0) throw_if_cancelled(batch.count * length);
    const auto grid = [&](const Operand& array) { return batches.grid(array, batch.first).from(begin, bytes); };
    copy_grid(grid(problem.from), grid(problem.to), batch.count, length, bytes);
  });
}

std::string description() {
  const int threads = thread_count();
  return fmt::format("{}, {}, {} thread{}", processor_name(), lane_kernels<std::int32_t>().instruction_set, threads,
                     threads == 1 ? "" : "s");
}

}  // namespace lanesort::cpu
