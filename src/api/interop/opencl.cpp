// <lanesort/opencl.hpp>: the caller's context, buffers and command queues.
#include <algorithm>

#include <fmt/format.h>

#include <lanesort/error.hpp>
#include <lanesort/opencl.hpp>

#include "api/devices.hpp"
#include "api/interop/checks.hpp"
#include "backends/opencl/backend.hpp"

namespace lanesort {
namespace {

using namespace backends::opencl;
using backends::require_handle;

const OpenclBackend& opencl_backend_of(const Device& device) {
  const auto* backend = dynamic_cast<const OpenclBackend*>(detail::backend_of(device));
  if (backend == nullptr) throw InvalidArgument(fmt::format("device {} is not an OpenCL device", device.name()));
  return *backend;
}

}  // namespace

Device opencl::device(Context context, DeviceId id) {
  require_handle(context, "context");
  if (std::ranges::count(info_list<DeviceId>(api().get_context_info, context, cl::context_devices), id) == 0) {
    throw InvalidArgument(fmt::format("id {} is not a device of the context", static_cast<void*>(id)));
  }
  if (const std::string reason = why_unusable(id); !reason.empty()) throw Unsupported(reason);

  // A sub-device has no number of its own.
  const auto listed = std::ranges::find(usable_devices(), id);
  std::string name =
      listed == usable_devices().end() ? "opencl" : fmt::format("opencl:{}", listed - usable_devices().begin());
  return detail::adopt(std::make_unique<OpenclBackend>(std::move(name), context, id, 0));
}

detail::ArrayRef detail::on_opencl(const Device& device, Memory buffer, std::size_t byte_offset, ArrayRef layout) {
  const OpenclBackend& backend = opencl_backend_of(device);
  layout.device = device;
  if (layout.size() == 0) return layout;

  require_handle(buffer, "buffer");
  const auto get = api().get_mem_object_info;
  if (info<Uint>(get, buffer, cl::mem_type) != cl::mem_object_buffer) {
    throw InvalidArgument("buffer is an image or a pipe");
  }
  if (info<Context>(get, buffer, cl::mem_context) != backend.context()) {
    throw InvalidArgument("buffer is of another context than the device; opencl::device adopts the buffer's");
  }
  const auto flags = info<Flags>(get, buffer, cl::mem_flags);
  if ((flags & cl::mem_write_only) != 0) throw InvalidArgument("buffer is CL_MEM_WRITE_ONLY, and kernels must read it");
  if ((flags & cl::mem_read_only) != 0 && layout.writable) {
    throw InvalidArgument("buffer is CL_MEM_READ_ONLY, so the view's elements must be const");
  }
  backends::require_within(layout, byte_offset, info<std::size_t>(get, buffer, cl::mem_size));

  // A sub-buffer is addressed through its parent, so that overlaps between the two are seen.
  Memory parent = info<Memory>(get, buffer, cl::mem_associated_memobject);
  layout.memory = parent != nullptr ? parent : buffer;
  layout.offset = static_cast<std::int64_t>(byte_offset + info<std::size_t>(get, buffer, cl::mem_offset));
  return layout;
}

Queue opencl::queue(const Device& device, CommandQueue command_queue) {
  const OpenclBackend& backend = opencl_backend_of(device);
  require_handle(command_queue, "command_queue");
  const auto get = api().get_command_queue_info;
  if (info<Context>(get, command_queue, cl::queue_context) != backend.context() ||
      info<DeviceId>(get, command_queue, cl::queue_device) != backend.device()) {
    throw InvalidArgument("command_queue is of another context or device");
  }
  if ((info<Flags>(get, command_queue, cl::queue_properties) & cl::queue_out_of_order_exec_mode_enable) != 0) {
    throw InvalidArgument("command_queue runs commands out of order, and the steps of a call must run in order");
  }
  return detail::Access::queue(device, command_queue);
}

}  // namespace lanesort
