// <lanesort/webgpu.hpp>: the caller's device, buffers and command encoders.
#include <fmt/format.h>

#include <lanesort/error.hpp>
#include <lanesort/webgpu.hpp>

#include "api/devices.hpp"
#include "api/interop/checks.hpp"
#include "backends/shared_library.hpp"
#include "backends/webgpu/backend.hpp"
#include "gpu/runtime/bindings.hpp"

namespace lanesort {
namespace {

namespace wgpu = backends::wgpu;
using backends::webgpu::WebgpuBackend;

const WebgpuBackend& webgpu_backend_of(const Device& device) {
  const auto* backend = dynamic_cast<const WebgpuBackend*>(detail::backend_of(device));
  if (backend == nullptr) throw InvalidArgument(fmt::format("device {} is not from webgpu::device", device.name()));
  return *backend;
}

/// Opens nothing: another copy of the library would not know the caller's handles.
wgpu::Api api_in_process() {
  const auto library = backends::SharedLibrary::already_open(wgpu::native_files(), "wgpuCreateInstance");
  if (!library) {
    throw Unsupported("the process has no WebGPU library whose functions lanesort can see: set find_function");
  }
  return wgpu::Api([&](const char* name) { return library->find(name); });
}

}  // namespace

Device webgpu::device(const Handles& handles) {
  backends::require_handle(handles.instance, "instance");
  backends::require_handle(handles.adapter, "adapter");
  backends::require_handle(handles.device, "device");
  const wgpu::Api api = handles.find_function ? wgpu::Api(handles.find_function) : api_in_process();
  auto device = std::make_unique<backends::webgpu::LogicalDevice>(api, handles.instance, handles.device, "webgpu");
  return detail::adopt(std::make_unique<WebgpuBackend>(std::move(device), handles.adapter));
}

detail::ArrayRef detail::on_webgpu(const Device& device, wgpu::Buffer buffer, std::size_t byte_offset,
                                   ArrayRef layout) {
  const WebgpuBackend& backend = webgpu_backend_of(device);
  const wgpu::Api& api = backend.device().api();
  layout.device = device;
  if (layout.size() == 0) return layout;

  backends::require_handle(buffer, "buffer");
  if ((api.buffer_get_usage(buffer) & wgpu::buffer_usage_storage) == 0) {
    throw InvalidArgument("buffer lacks the usage Storage");
  }
  backends::require_within(layout, byte_offset, api.buffer_get_size(buffer) / 4 * 4);  // Kernels reach whole words.
  const auto [begin, end] = backends::byte_range(layout);
  gpu::Bindings bindings;
  bindings.add({buffer, byte_offset + begin, static_cast<std::uint64_t>(end - begin)}, buffer);
  gpu::check_ranges(bindings.ranges(), "the view", backend.facts());
  layout.memory = buffer;
  layout.offset = static_cast<std::int64_t>(byte_offset);
  return layout;
}

Queue webgpu::queue(const Device& device, wgpu::CommandEncoder encoder) {
  webgpu_backend_of(device);
  backends::require_handle(encoder, "encoder");
  return detail::Access::queue(device, encoder);
}

}  // namespace lanesort
