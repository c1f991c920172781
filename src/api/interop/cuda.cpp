// <lanesort/cuda.hpp> and <lanesort/hip.hpp>: views of the caller's memory, and queues on its streams.
#include <fmt/format.h>

#include <lanesort/cuda.hpp>
#include <lanesort/error.hpp>
#include <lanesort/hip.hpp>

#include "api/devices.hpp"
#include "api/internal.hpp"
#include "api/interop/checks.hpp"
#include "backends/cuda/backend.hpp"

namespace lanesort::backends::cuda {
namespace {

CudaBackend& backend_of(const Device& device) {
  auto* backend = dynamic_cast<CudaBackend*>(detail::backend_of(device));
  if (backend == nullptr) throw InvalidArgument(fmt::format("{} is not a CUDA or HIP device", device.name()));
  return *backend;
}

Device device_of_ordinal(Vendor vendor, int ordinal) {
  return Device::open(fmt::format("{}:{}", api(vendor).prefix, ordinal));
}

/// As for the runtime API, a thread that has chosen no device is on the first.
Device current_device(const Api& driver) {
  int ordinal = 0;
  if (!driver.succeeded(driver.context_get_device(&ordinal))) ordinal = 0;
  return device_of_ordinal(driver.vendor, ordinal);
}

std::optional<int> ordinal_of(const Api& driver, Address address) {
  int ordinal = -1;
  const Status status = driver.pointer_get_attribute(&ordinal, pointer_attribute_device_ordinal, address);
  return driver.succeeded(status) && ordinal >= 0 ? std::optional(ordinal) : std::nullopt;
}

detail::ArrayRef place(Vendor vendor, detail::ArrayRef array) {
  const Api& driver = api(vendor);
  const auto address = reinterpret_cast<std::uintptr_t>(array.memory);
  const std::optional<int> ordinal = address == 0 ? std::nullopt : ordinal_of(driver, address);
  if (array.size() != 0) {
    if (!ordinal) throw InvalidArgument(fmt::format("pointer {} is not {} memory", array.memory, driver.title));
    const auto [begin, end] = byte_range(array);
    if (!ordinal_of(driver, address + begin) || !ordinal_of(driver, address + end - 1)) {
      throw InvalidArgument(fmt::format("the view spans bytes {} to {} from pointer {}, which leaves {} memory", begin,
                                        end, array.memory, driver.title));
    }
  }
  array.device = ordinal ? device_of_ordinal(vendor, *ordinal) : current_device(driver);
  return array;
}

Queue queue_of(Vendor vendor, Stream stream) {
  const Api& driver = api(vendor);
  Context context = nullptr;
  if (reinterpret_cast<std::uintptr_t>(stream) <= per_thread_stream) {
    // Such a handle means a stream of whichever context is current.
    driver.check(driver.context_get_current(&context), "find the current context");
    if (context == nullptr) return detail::stream_queue(current_device(driver), stream);
  } else if (!driver.succeeded(driver.stream_get_context(stream, &context))) {
    throw InvalidArgument(fmt::format("stream {} is not a {} stream", stream, driver.title));
  }
  const CurrentContext current(driver, context);
  const Device device = current_device(driver);
  if (backend_of(device).context() != context) {
    throw InvalidArgument(fmt::format("stream {} is not in the primary context of {}", stream, device.name()));
  }
  return detail::stream_queue(device, stream);
}

}  // namespace
}  // namespace lanesort::backends::cuda

namespace lanesort {

using backends::cuda::Vendor;

detail::ArrayRef detail::on_cuda(ArrayRef array) { return backends::cuda::place(Vendor::cuda, std::move(array)); }
detail::ArrayRef detail::on_hip(ArrayRef array) { return backends::cuda::place(Vendor::hip, std::move(array)); }

Queue cuda::queue(CUstream_st* stream) { return backends::cuda::queue_of(Vendor::cuda, stream); }
Queue hip::queue(ihipStream_t* stream) { return backends::cuda::queue_of(Vendor::hip, stream); }

// The null handle means the legacy stream to both drivers, and HIP before 6.1 knows no other name for it.
Queue detail::stream_queue(const Device& device, void* stream) {
  return Access::queue(device,
                       reinterpret_cast<std::uintptr_t>(stream) == backends::cuda::legacy_stream ? nullptr : stream);
}

void detail::order_streams(const Queue& earlier, const Queue& later) {
  if (earlier.device() != later.device()) {
    throw InvalidArgument(
        fmt::format("cannot order a queue of {} after one of {}", later.device().name(), earlier.device().name()));
  }
  backends::cuda::backend_of(later.device()).order(Access::handle(earlier), Access::handle(later));
}

bool detail::is_stream_idle(const Queue& queue) {
  return backends::cuda::backend_of(queue.device()).is_idle(Access::handle(queue));
}

bool detail::is_stream_captured(const Queue& queue) {
  return backends::cuda::backend_of(queue.device()).is_recorded(Access::handle(queue));
}

}  // namespace lanesort
