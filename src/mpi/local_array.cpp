#include "mpi/local_array.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include <lanesort/error.hpp>

#include "api/describe.hpp"
#include "api/devices.hpp"
#include "core/arithmetic.hpp"
#include "cpu/cpu.hpp"
#include "cpu/runtime/thread_pool.hpp"

namespace lanesort::mpi {
namespace {

void check_options(const Team& team, const ArrayRef& keys, const SortOptions& options) {
  if (options.segments.begins()) throw InvalidArgument("segments cannot be given, since the ranks hold one array");
  if (options.count) throw InvalidArgument("count cannot be given: pass a slice of the arrays");
  if (keys.shape.size() != 1 && options.axis != all_axes) {
    throw InvalidArgument(
        fmt::format("keys has shape {}, and must be 1-D unless axis is all_axes", to_string(keys.shape)));
  }
  if (options.threads > 1 && !team.allows_threads()) {
    throw InvalidArgument(
        fmt::format("threads is {}, but MPI_THREAD_SINGLE allows one: ask MPI_Init_thread for MPI_THREAD_FUNNELED",
                    options.threads));
  }
}

bool is_ready_to_send(const ArrayRef& array) { return array.device == Device() && is_row_major(array); }

std::uint64_t room_for(const ArrayRef& array) {
  return round_up<std::uint64_t>(array.size() * array.element.bytes, scratch_alignment);
}

}  // namespace

LocalArray::LocalArray(const Team& team, const detail::Call& call, SortOptions options)
    : call_(call), options_(std::move(options)), device_(call.arrays[0].device) {
  check_options(team, call.arrays[0], options_);
  detail::Described described;
  detail::describe(call, options_, described);
  order_ = described.checked.problem.order;
  merger_.emplace(call.arrays[0].element.type, order_, call.arrays.size() == 1 ? 0 : call.arrays[1].element.bytes);
  options_.threads = team.allows_threads() ? cpu::thread_count(options_.threads) : 1;

  // With a plan and its scratch, the sort can fail only by a fault of the device.
  plan_ = detail::prepare(call, options_);
  const std::uint64_t sort_bytes = detail::summary_of(*plan_).scratch_bytes;
  detail::check_memory(call, options_, described, sort_bytes);
  allocate(team, options_.scratch ? 0 : sort_bytes);

  // Raises any error of earlier work, or of a device on which we cannot wait or copy, before data is touched.
  device_.queue().wait();
}

void LocalArray::allocate(const Team& team, std::uint64_t sort_bytes) {
  const Backend* const backend = detail::backend_of(device_);
  // Scratch that one buffer cannot hold is left to the sort, which spreads it over several.
  if (backend != nullptr && sort_bytes != 0 && sort_bytes <= backend->facts().max_buffer_bytes) {
    device_scratch_ = detail::allocate(device_, element_for(DType::u8), {sort_bytes});
    options_.scratch = device_scratch_.array;
  }

  const auto size = static_cast<std::size_t>(call_.arrays[0].size());
  const std::span<const ArrayRef> exchanged = team.size() == 1 ? std::span<const ArrayRef>() : call_.arrays;
  std::uint64_t bytes = exchanged.empty() ? 0 : merger_->scratch_bytes(team.size(), size, threads());
  for (const ArrayRef& array : exchanged) bytes += (is_ready_to_send(array) ? 1 : 2) * room_for(array);
  // A sort on the host ends before the exchange begins, so the two use the same memory.
  if (backend == nullptr) bytes = std::max(bytes, sort_bytes);
  std::byte* cursor = host_memory_.emplace(bytes + scratch_alignment).data();
  cursor += -reinterpret_cast<std::uintptr_t>(cursor) % scratch_alignment;
  if (backend == nullptr && sort_bytes != 0) options_.scratch = detail::contiguous_host_array(cursor, sort_bytes);
  if (exchanged.empty()) return;

  const auto place = [&](const ArrayRef& array, std::byte*& own, std::byte*& spare) {
    spare = cpu::carve<std::byte>(cursor, room_for(array));
    const bool direct = size != 0 && is_ready_to_send(array);
    own =
        direct ? static_cast<std::byte*>(array.memory) + array.offset : cpu::carve<std::byte>(cursor, room_for(array));
    return array.element.bytes;
  };
  records_.size = spare_.size = size;
  records_.key_bytes = spare_.key_bytes = place(exchanged[0], records_.keys, spare_.keys);
  if (exchanged.size() == 2)
    records_.value_bytes = spare_.value_bytes = place(exchanged[1], records_.values, spare_.values);
  merge_scratch_ = cursor;
}

void LocalArray::sort() {
  detail::rerun(*plan_, call_, {.queue = options_.queue, .scratch = options_.scratch});
  options_.queue.value_or(device_.queue()).wait();
  device_scratch_ = {};  // Frees room for the contiguous copy that a strided device array needs.
}

ArrayRef LocalArray::on_host(std::size_t array) const {
  const ArrayRef& like = call_.arrays[array];
  return detail::make_array({}, array == 0 ? records_.keys : records_.values, 0, like.element, true, like.shape);
}

void LocalArray::copy(const ArrayRef& from, const ArrayRef& to) const {
  if (device_ != Device()) return detail::copy(from, to);
  if (from.size() != 0 && !same_elements(from, to, true)) cpu::copy(describe_copy(from, to), threads());
}

void LocalArray::fetch() const {
  for (std::size_t i = 0; i < call_.arrays.size(); ++i) copy(call_.arrays[i], on_host(i));
}

void LocalArray::store() const {
  for (std::size_t i = 0; i < call_.arrays.size(); ++i) copy(on_host(i), call_.arrays[i]);
  device_.queue().wait();
}

}  // namespace lanesort::mpi
