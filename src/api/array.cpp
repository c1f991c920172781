#include <fmt/format.h>

#include <new>

#include <lanesort/array.hpp>
#include <lanesort/error.hpp>

#include "api/describe.hpp"
#include "api/exit.hpp"
#include "api/internal.hpp"
#include "api/runtime.hpp"
#include "core/shortage.hpp"
#include "cpu/cpu.hpp"
#include "cpu/runtime/scratch.hpp"
#include "gpu/device/move.hpp"

namespace lanesort::detail {
namespace {

std::uint64_t bytes_of(const ArrayRef& array) { return static_cast<std::uint64_t>(array.size()) * array.element.bytes; }

Buffer buffer_of(const ArrayRef& array) {
  return {array.memory, static_cast<std::uint64_t>(array.offset), bytes_of(array)};
}

/// Drivers move only contiguous bytes, and only to or from the host, so any other copy goes through a staging buffer.
void copy_checked(const ArrayRef& from, const ArrayRef& to) {
  if (from.device == to.device) return enqueue_copy(from, to, to.device.queue());
  std::optional<Device> stop;
  if (!is_row_major(from)) {
    stop = from.device;
  } else if (!is_row_major(to)) {
    stop = to.device;
  } else if (from.device != Device() && to.device != Device()) {
    stop = Device();
  }
  if (stop) {
    const Allocation between = allocate(*stop, from.element, from.shape);
    copy_checked(from, between.array);
    copy_checked(between.array, to);
    if (*stop == to.device) to.device.queue().wait();  // As after any upload, the caller may go on in another queue.
  } else if (Runtime* target = Access::runtime(to.device)) {
    target->backend().upload(target->backend().own_queue(), buffer_of(to), as_operand(from).host());
  } else {
    Runtime& source = *Access::runtime(from.device);
    source.backend().download(source.backend().own_queue(), as_operand(to).host(), buffer_of(from));
    source.reports().raise_after_wait();
  }
}

}  // namespace

void enqueue_copy(const ArrayRef& from, const ArrayRef& to, const Queue& queue) {
  const bool flat = has_flat_addresses(to.device);
  if (to.size() == 0 || same_elements(from, to, flat)) return;
  if (overlap(from, to, flat)) throw InvalidArgument("copy: to overlaps from");
  const CopyProblem problem = describe_copy(from, to);
  Runtime* runtime = Access::runtime(to.device);
  if (runtime == nullptr) return cpu::copy(problem, 0);

  Backend& backend = runtime->backend();
  if (is_row_major(from) && is_row_major(to)) {
    runtime->reports().raise_if_ended();
    return changing_data([&] { backend.copy(Access::handle(queue), buffer_of(to), buffer_of(from)); });
  }
  gpu::Schedule schedule;
  schedule.reset(backend.facts(), runtime->tuning().rows, runtime, gpu::planned_bounds(problem, backend.facts()));
  gpu::plan_copy(schedule, problem);
  runtime->submit(schedule, Access::handle(queue), std::nullopt);
}

Allocation allocate(const Device& device, Element element, const Shape& shape) try {
  Allocation result{.array = make_array(device, nullptr, 0, element, true, shape)};
  const std::uint64_t bytes = bytes_of(result.array);
  if (bytes == 0) return result;
  if (Runtime* runtime = Access::runtime(device)) {
    result.owner = {runtime->allocate(bytes), [device, runtime](void* memory) {
                      if (!drivers_may_be_gone() && !runtime->is_inherited()) runtime->backend().release(memory);
                    }};
  } else {
    constexpr std::align_val_t alignment{scratch_alignment};
    void* memory = ::operator new(bytes, alignment, std::nothrow);
    if (memory == nullptr) throw OutOfMemory(fmt::format("cannot allocate {} bytes on cpu", bytes));
    cpu::ask_for_huge_pages(memory, bytes);
    result.owner = {memory, [](void* pointer) { ::operator delete(pointer, alignment); }};
  }
  result.array.memory = result.owner.get();
  return result;
} catch (const std::bad_alloc&) {
  throw_host_shortage();
}

void copy(const ArrayRef& from, const ArrayRef& to) try {
  const bool one_is_flat = from.shape.size() == 1 || to.shape.size() == 1;
  if (from.shape != to.shape && !(one_is_flat && from.size() == to.size())) {
    throw InvalidArgument(
        fmt::format("copy: from has shape {}, but to has shape {}", to_string(from.shape), to_string(to.shape)));
  }
  if (from.element.bytes != to.element.bytes) throw InvalidArgument("copy: from and to hold different types");
  if (!to.writable) throw InvalidArgument("copy: to is read-only");
  if (to.size() == 0) return;
  if (from.memory == nullptr || to.memory == nullptr) throw InvalidArgument("copy: an array has a null pointer");
  if (overlaps_itself(to)) {
    throw InvalidArgument(fmt::format("copy: to overlaps itself: it has shape {} and strides {}", to_string(to.shape),
                                      to_string(to.strides)));
  }
  const Shape& shape = from.shape.size() == 1 ? to.shape : from.shape;
  copy_checked(from.shape == shape ? from : reshape(from, shape), to.shape == shape ? to : reshape(to, shape));
} catch (const std::bad_alloc&) {
  throw_host_shortage();
}

}  // namespace lanesort::detail
