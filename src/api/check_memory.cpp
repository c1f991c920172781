// The checks that need a call's actual memory, and so are made on each run of a plan.
#include <fmt/format.h>

#include <algorithm>
#include <cstring>

#include <lanesort/detail/objects.hpp>
#include <lanesort/error.hpp>

#include "api/describe.hpp"
#include "api/devices.hpp"

namespace lanesort::detail {
namespace {

std::uint64_t address_of(const ArrayRef& array, bool flat) {
  return (flat ? reinterpret_cast<std::uintptr_t>(array.memory) : 0) + static_cast<std::uint64_t>(array.offset);
}

/// Gives `visit(array, name, is an output)` every array of the call.
template <class Visit>
void for_each_array(const ops::Op& op, const Call& call, const SortOptions& options, bool with_scratch, Visit visit) {
  for (std::size_t i = 0; i < call.arrays.size(); ++i) {
    visit(call.arrays[i], op.parameter(i).name, op.parameter(i).is_written());
  }
  for (const Column& column : call.columns) visit(column.keys(), "a column", false);
  if (options.segments.begins()) visit(*options.segments.begins(), "segments", false);
  if (options.segments.ends()) visit(*options.segments.ends(), "segment ends", false);
  if (options.count) visit(*options.count, "count", false);
  if (with_scratch) visit(*options.scratch, "scratch", true);
}

/// An unsigned number past 2^63 reads as the largest signed one.
std::int64_t read_integer(const Operand& operand, std::int64_t position) {
  std::uint64_t bits = 0;
  std::memcpy(&bits, operand.host() + position * operand.stride * operand.element.bytes, operand.element.bytes);
  const unsigned unused = 64 - 8 * operand.element.bytes;
  if (is_signed_integer(operand.element.type)) return static_cast<std::int64_t>(bits << unused) >> unused;
  return static_cast<std::int64_t>(std::min<std::uint64_t>(bits, std::numeric_limits<std::int64_t>::max()));
}

[[noreturn]] void refuse_segment(const SegmentBounds& segments, std::int64_t i, std::int64_t length) {
  const std::int64_t begin = read_integer(segments.begins, i);
  const std::int64_t end = read_integer(segments.ends, i);
  if (begin > end) throw InvalidArgument(fmt::format("segment {} runs backwards, from {} to {}", i, begin, end));
  throw InvalidArgument(
      fmt::format("segment {}, from {} to {}, is out of range for {} elements", i, begin, end, length));
}

/// Refuses a segment that is not within the array. Returns whether those that hold anything ascend, as most do.
template <class Bound>
bool check_each(const SegmentBounds& segments, std::int64_t length) {
  const auto read = [](const Operand& bounds, std::int64_t i) {
    Bound bound = 0;
    std::memcpy(&bound, bounds.host() + i * bounds.stride * std::int64_t{sizeof bound}, sizeof bound);
    return static_cast<std::uint64_t>(bound);  // A negative bound becomes too large.
  };
  bool ascending = true;
  std::uint64_t reached = 0;
  for (std::int64_t i = 0; i < segments.count; ++i) {
    const std::uint64_t begin = read(segments.begins, i);
    const std::uint64_t end = read(segments.ends, i);
    if (begin > end || end > static_cast<std::uint64_t>(length)) refuse_segment(segments, i, length);
    if (begin < reached && begin != end) ascending = false;
    reached = begin == end ? reached : end;
  }
  return ascending;
}

void check_segments(const SegmentBounds& segments, std::int64_t length) {
  const Element bound = segments.begins.element;
  const auto check = bound.bytes == 8           ? check_each<std::uint64_t>
                     : bound.type == DType::i32 ? check_each<std::int32_t>
                                                : check_each<std::uint32_t>;
  if (check(segments, length)) return;

  std::vector<std::array<std::int64_t, 3>> ranges;  // Begin, end and number.
  for (std::int64_t i = 0; i < segments.count; ++i) {
    const std::array range{read_integer(segments.begins, i), read_integer(segments.ends, i), i};
    if (range[0] != range[1]) ranges.push_back(range);
  }
  std::ranges::sort(ranges);
  const auto a = std::ranges::adjacent_find(ranges, [](const auto& x, const auto& y) { return y[0] < x[1]; });
  if (a != ranges.end()) {
    throw InvalidArgument(fmt::format("segment {}, from {} to {}, overlaps segment {}, from {} to {}", a[0][2], a[0][0],
                                      a[0][1], a[1][2], a[1][0], a[1][1]));
  }
}

}  // namespace

void check_queue_and_scratch(std::string_view call, const Device& device, const std::optional<Queue>& queue,
                             const std::optional<ArrayRef>& scratch, std::uint64_t scratch_bytes) {
  const auto refuse = [&](const std::string& why) { throw InvalidArgument(fmt::format("{}: {}", call, why)); };
  if (queue && queue->device() != device) {
    refuse(devices_differ("the queue", queue->device(), "each array", device));
  }
  if (!scratch || scratch_bytes == 0) return;
  const auto bytes = static_cast<std::uint64_t>(scratch->size()) * scratch->element.bytes;
  const std::uint64_t misalignment = address_of(*scratch, has_flat_addresses(device)) % scratch_alignment;
  if (bytes < scratch_bytes) refuse(fmt::format("scratch has {} bytes, and {} are needed", bytes, scratch_bytes));
  if (scratch->device != device) refuse(devices_differ("scratch", scratch->device, "each array", device));
  if (!scratch->writable || !is_row_major(*scratch)) refuse("scratch must be writable and contiguous");
  if (misalignment != 0)
    refuse(fmt::format("scratch starts {} bytes past a multiple of {}", misalignment, scratch_alignment));
}

void check_memory(const Call& call, const SortOptions& options, const Described& described,
                  std::uint64_t scratch_bytes) {
  const ops::Op& op = *described.op;
  const auto refuse = [&](const std::string& why) { throw InvalidArgument(fmt::format("{}: {}", op.name, why)); };
  const bool flat = has_flat_addresses(described.device);
  check_queue_and_scratch(op.name, described.device, options.queue, options.scratch, scratch_bytes);
  const bool with_scratch = options.scratch && scratch_bytes > 0;
  for_each_array(op, call, options, with_scratch, [&](const ArrayRef& array, std::string_view name, bool output) {
    if (array.size() == 0) return;
    if (array.memory == nullptr)
      refuse(fmt::format("{} has shape {} and a null pointer", name, to_string(array.shape)));
    if (address_of(array, flat) % array.element.alignment != 0) {
      refuse(fmt::format("{} is not aligned to the {} bytes that its elements need", name, array.element.alignment));
    }
    if (!output) return;
    if (overlaps_itself(array)) {
      refuse(fmt::format("{} overlaps itself: it has shape {} and strides {}", name, to_string(array.shape),
                         to_string(array.strides)));
    }
    for_each_array(
        op, call, options, with_scratch, [&](const ArrayRef& other, std::string_view other_name, bool /*output*/) {
          if (&other == &array || (described.in_place && &array == &call.arrays[1] && &other == call.arrays.data()))
            return;
          if (overlap(array, other, flat)) refuse(fmt::format("{} overlaps {}", name, other_name));
        });
  });
}

void check_object_arrays(Operation operation, const ArrayRef& first, const ArrayRef& second) {
  const ops::Op& op = ops::op_of(operation);
  if (first.shape != second.shape) {
    throw InvalidArgument(fmt::format("{}: {} has shape {}, but {} has shape {}", op.name, op.parameter(1).name,
                                      to_string(second.shape), op.parameter(0).name, to_string(first.shape)));
  }
  if (overlap(first, second, true) && !(op.in_place_if_same && first.memory == second.memory))
    throw InvalidArgument(fmt::format("{}: {} overlaps {}", op.name, op.parameter(1).name, op.parameter(0).name));
}

void copy_counted_segments(const CountedSegments& counted) {
  const SegmentBounds& from = counted.from;
  const std::int64_t used = std::clamp<std::int64_t>(read_integer(counted.count, 0), 0, from.count);
  const std::int64_t bytes = from.begins.element.bytes;
  const auto copy = [&](const Operand& source, const Operand& target, std::int64_t last, std::int64_t size) {
    std::memset(target.host(), 0, size * bytes);
    for (std::int64_t i = 0; used > 0 && i < (from.adjacent ? size : used); ++i)
      std::memcpy(target.host() + i * bytes, source.host() + std::min(i, last) * source.stride * bytes, bytes);
  };
  copy(from.begins, counted.to.begins, used, from.adjacent ? from.count + 1 : from.count);
  if (!from.adjacent) copy(from.ends, counted.to.ends, used, from.count);
}

void read_host_arguments(Problem& problem) {
  if (problem.segments) check_segments(problem.segments, problem.slices.length);
  if (!problem.count) return;
  problem.slices.length = std::clamp<std::int64_t>(read_integer(problem.count, 0), 0, problem.slices.length);
  problem.count = {};
}

}  // namespace lanesort::detail
