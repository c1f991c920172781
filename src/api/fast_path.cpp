#include "api/fast_path.hpp"

#include "api/devices.hpp"
#include "cpu/cpu.hpp"
#include "cpu/sort/records.hpp"

namespace lanesort::detail {
namespace {

/// The first element of an aligned, contiguous 1-D array on the CPU, or else null.
std::byte* plain_start(const ArrayRef& array) {
  if (Access::runtime(array.device) != nullptr || array.shape.size() != 1 || array.strides[0] != 1 ||
      array.memory == nullptr) {
    return nullptr;
  }
  std::byte* const first = static_cast<std::byte*>(array.memory) + array.offset;
  return (reinterpret_cast<std::uintptr_t>(first) & (array.element.alignment - 1)) == 0 ? first : nullptr;
}

/// Adds the call's second array to the records of its keys. False unless it is contiguous, apart from them and of the
/// right type.
bool add_second(const Call& call, cpu::Records& records) {
  const ArrayRef& keys = call.arrays[0];
  const ArrayRef& second = call.arrays[1];
  std::byte* const start = plain_start(second);
  if (start == nullptr || !second.writable || second.shape[0] != keys.shape[0]) return false;
  const auto length = static_cast<std::uintptr_t>(keys.shape[0]);
  const auto distance = reinterpret_cast<std::uintptr_t>(start) - reinterpret_cast<std::uintptr_t>(records.keys);
  if (distance < length * keys.element.bytes || -distance < length * second.element.bytes) return false;

  if (call.operation == Operation::sort_copy) {
    records.sorted_keys = start;
    return second.element == keys.element;
  }
  records.sorted_values = start;
  records.value_bytes = second.element.bytes;
  if (call.operation == Operation::sort_by_key) {
    records.values = start;
    return keys.writable;
  }
  records.sorted_keys = nullptr;
  return call.operation == Operation::argsort && second.element.type >= DType::i32 && second.element.type <= DType::u64;
}

}  // namespace

bool try_fast_path(const Call& call, const SortOptions& options) {
  const bool alone = call.operation == Operation::sort;
  if (call.arrays.size() != (alone ? 1 : 2)) return false;
  const bool only_axis = options.axis == -1 || options.axis == 0 || options.axis == all_axes;
  if (!only_axis || options.bits != Bits{} || options.segments.begins() || options.count || options.queue ||
      options.scratch || options.threads < 0) {
    return false;
  }
  const ArrayRef& keys = call.arrays[0];
  std::byte* const start = plain_start(keys);
  if (start == nullptr) return false;
  cpu::Records records = {.keys = start, .sorted_keys = start};
  if (!(alone ? keys.writable : add_second(call, records))) return false;
  const KeyOrder order = {options.descending, options.stable, options.nans, options.signed_zeros};
  if (call.callable != nullptr) return cpu::try_sort_small(records, keys.shape[0], keys.element, *call.callable, order);
  return keys.element.type != DType::opaque && cpu::try_sort_small(records, keys.shape[0], keys.element.type, order);
}

}  // namespace lanesort::detail
