#include "workload.hpp"

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstring>
#include <utility>

#include "parallel.hpp"

namespace lanesort::cli {
namespace {

using detail::ArrayRef;
using detail::Operation;

constexpr std::array<std::byte, 16> zero{};

/// The dimension that the call runs along, or nothing if it takes the array flat.
std::optional<std::size_t> dimension_of(const Workload& workload) {
  if (workload.axis == all_axes) return std::nullopt;
  return resolve_axis(workload.axis, workload.shape.size());
}

/// Fills a host array of integers with 0, `step`, 2 `step` and so on, up to `most`.
void fill_with_multiples(const ArrayRef& array, std::int64_t step, std::int64_t most) {
  const HostSlices flat(detail::reshape(array, {-1}), 0);
  for (std::int64_t i = 0; i < flat.length(); ++i) {
    write_number({DType::i64, static_cast<u128>(std::min(i * step, most))}, flat.at(0, i), array.element.type);
  }
}

/// What an array holds before the call.
enum class Content : std::uint8_t {
  keys,         // Of the workload's distribution.
  sorted_keys,  // The same, in the workload's order.
  haystack,     // Uniform keys in that order.
  runs,
  terms,
  flags,
  positions,  // 0, 1, 2 and so on.
  picks,      // Random positions along the axis.
  middle,     // The position of a median.
  offsets,    // Of the segments.
  results,
  prefix,  // Results, of which the total says how many are written.
};

struct Slot {
  Content content;
  DType type;
  Shape shape;
};

std::vector<Slot> call_slots(const Workload& w) {
  using enum Content;
  const std::optional<std::size_t> dimension = dimension_of(w);
  const std::int64_t size = ArrayRef{.shape = w.shape}.size();
  const Shape whole = dimension ? w.shape : Shape{size};
  const std::int64_t length = whole[dimension.value_or(0)];
  const auto cut = [&](std::int64_t extent) {
    Shape shape = whole;
    shape[dimension.value_or(0)] = extent;
    return shape;
  };
  const bool segmented = w.segment_length > 0;
  const auto rows = [&](std::int64_t each) {
    return segmented ? Shape{(size - 1) / w.segment_length + 1, each} : cut(each);
  };
  const DType index = w.index_type.value_or(DType::i64);
  const DType value = w.index_type.value_or(DType::u32);
  const DType sum = w.type == DType::boolean ? DType::i32 : w.type;
  const Slot in{keys, w.type, w.shape};
  const Slot out{results, w.type, whole};
  const Slot indices{results, index, whole};
  const Slot a{sorted_keys, w.type, cut(length - length / 2)};
  const Slot b{sorted_keys, w.type, cut(length / 2)};
  const Slot in_runs{runs, w.type, w.shape};
  const Slot kept{prefix, w.type, {size}};
  const Slot total{results, DType::i64, {1}};

  switch (w.operation) {
    case Operation::sort:
      return {in};
    case Operation::sort_copy:
      return {in, out};
    case Operation::argsort:
      return {in, indices};
    case Operation::sort_by_key:
      return {in, {positions, value, w.shape}};
    case Operation::top_k: {
      const Shape top = rows(std::min({w.k, length, segmented ? w.segment_length : length}));
      return {in, {results, w.type, top}, {results, index, top}};
    }
    case Operation::lexsort:
      return {indices, in, in, in};
    case Operation::searchsorted:
      return {{haystack, w.type, w.shape}, {keys, w.type, whole}, indices};
    case Operation::inclusive_scan:
    case Operation::exclusive_scan:
      return {{terms, w.type, w.shape}, {results, sum, whole}};
    case Operation::take:
      return {in, {picks, index, {length}}, out};
    case Operation::take_along_axis:
      return {in, {picks, index, whole}, out};
    case Operation::kth:
      return {in, {middle, index, {1}}, {results, w.type, rows(1)}, {results, index, rows(1)}};
    case Operation::merge:
      return {a, b, out};
    case Operation::merge_by_key:
      return {a, {positions, value, a.shape}, b, {positions, value, b.shape}, out, {results, value, whole}};
    case Operation::copy_if:
      return {in, {flags, DType::boolean, w.shape}, kept, total};
    case Operation::unique:
      return {in_runs, kept, total};
    case Operation::run_length_encode:
      return {in_runs, kept, {prefix, index, {size + 1}}, total};
    case Operation::reduce_by_key:
      return {in_runs, {positions, value, w.shape}, kept, {prefix, value, {size}}, total};
    case Operation::reduce:
      return {{terms, w.type, w.shape}, {results, sum, rows(1)}};
    default:
      throw Unsupported("this call has no workload");
  }
}

std::vector<Slot> slots_of(const Workload& workload) {
  std::vector<Slot> slots = call_slots(workload);
  if (workload.segment_length > 0) {
    const std::int64_t size = ArrayRef{.shape = workload.shape}.size();
    slots.push_back({Content::offsets, DType::i64, {(size - 1) / workload.segment_length + 2}});
  }
  return slots;
}

void fill(const ArrayRef& array, Content content, const Workload& w, std::uint64_t seed) {
  if (array.size() == 0) return;
  const std::int64_t size = ArrayRef{.shape = w.shape}.size();
  const std::int64_t length = dimension_of(w) ? w.shape[*dimension_of(w)] : size;
  const HostSlices flat(array, all_axes);
  const auto draw = [&](Distribution distribution) { generate(array, distribution, seed, w.axis, w.segment_length); };
  switch (content) {
    case Content::keys:
      return draw(w.distribution);
    case Content::sorted_keys:
      draw(w.distribution);
      return run_reference({Operation::sort, {&array, 1}}, {.axis = w.axis, .descending = w.descending});
    case Content::haystack:
      return draw(w.descending ? Distribution::reversed : Distribution::sorted);
    case Content::runs:
      return draw(w.distribution == Distribution::uniform ? Distribution::runs : w.distribution);
    case Content::terms:
      return draw(is_float(w.type) ? Distribution::small_integers : w.distribution);
    case Content::flags:
      return draw(Distribution::uniform);
    case Content::positions:
      return fill_with_multiples(array, 1, array.size());
    case Content::picks:
      generate(array, Distribution::random_bits, seed);
      return for_each_index(flat.length(), [&](std::int64_t i) {
        flat.set_integer(0, i, static_cast<std::int64_t>(static_cast<std::uint64_t>(flat.integer(0, i)) % length));
      });
    case Content::middle:
      return flat.set_integer(0, 0, std::min(length, w.segment_length > 0 ? w.segment_length : length) / 2);
    case Content::offsets:
      return fill_with_multiples(array, w.segment_length, size);
    case Content::results:
    case Content::prefix:
      std::memset(array.memory, 0xa5, array.size() * array.element.bytes);
  }
}

}  // namespace

bool is_compaction(Operation operation) {
  using enum Operation;
  return operation == copy_if || operation == unique || operation == run_length_encode || operation == reduce_by_key;
}

std::vector<ArrayRef> arrays_for(const Workload& workload, const Device& device) {
  std::vector<ArrayRef> arrays;
  for (const Slot& slot : slots_of(workload)) {
    arrays.push_back(detail::make_array(device, nullptr, 0, element_for(slot.type), true, slot.shape));
  }
  return arrays;
}

Arguments::Arguments(const Workload& workload, std::vector<ArrayRef> arrays)
    : options{.axis = workload.axis, .descending = workload.descending},
      operation_(workload.operation),
      arrays_(std::move(arrays)) {
  if (workload.segment_length > 0) {
    options.segments = Segments(arrays_.back(), std::nullopt);
    arrays_.pop_back();
  }
  if (operation_ == Operation::lexsort) {
    for (std::size_t i = 1; i < arrays_.size(); ++i) columns_.emplace_back(arrays_[i], std::nullopt);
    arrays_.resize(1);
  } else if (operation_ == Operation::top_k) {
    const Shape& shape = arrays_[1].shape;
    const auto rank = static_cast<int>(shape.size());
    k_ = shape[workload.axis == all_axes ? rank - 1 : (workload.axis + rank) % rank];
  }
}

detail::Call Arguments::call() const {
  detail::Call call{.operation = operation_, .arrays = arrays_, .columns = columns_, .k = k_};
  if (operation_ == Operation::exclusive_scan || operation_ == Operation::reduce) {
    call.init = std::span(zero).first(arrays_[1].element.bytes);
  }
  return call;
}

Specimen::Specimen(const Workload& workload) : workload(workload) {
  const std::vector<Slot> slots = slots_of(workload);
  std::vector<ArrayRef> operands;
  for (std::size_t i = 0; i < slots.size(); ++i) {
    const ArrayRef array = before.emplace_back(detail::allocate({}, element_for(slots[i].type), slots[i].shape)).array;
    fill(array, slots[i].content, workload, workload.seed + (i << 32));
    operands.push_back(after.emplace_back(detail::allocate({}, array.element, array.shape)).array);
    detail::copy(array, operands[i]);
  }
  const Arguments arguments(workload, operands);
  run_reference(arguments.call(), arguments.options);

  const bool in_place = workload.operation == Operation::sort || workload.operation == Operation::sort_by_key;
  for (std::size_t i = 0; i < slots.size(); ++i) {
    const Content content = slots[i].content;
    const std::int64_t used =
        content == Content::prefix ? HostSlices(operands.back(), 0).integer(0, 0) : operands[i].size();
    least_traffic += used * operands[i].element.bytes * (in_place && content != Content::offsets ? 2 : 1);
  }
}

}  // namespace lanesort::cli
