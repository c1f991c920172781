// <lanesort/vulkan.hpp>: the caller's device, buffers and command buffers.
#include <algorithm>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <lanesort/error.hpp>
#include <lanesort/vulkan.hpp>

#include "api/devices.hpp"
#include "api/interop/checks.hpp"
#include "backends/vulkan/adopted.hpp"

namespace lanesort {
namespace backends::vulkan {
namespace {

const AdoptedBackend& adopted_backend_of(const Device& device) {
  const auto* backend = dynamic_cast<const AdoptedBackend*>(detail::backend_of(device));
  if (backend == nullptr) throw InvalidArgument(fmt::format("device {} is not from vulkan::device", device.name()));
  return *backend;
}

void require_usable(VkPhysicalDevice physical) {
  require_handle(physical, "physical");
  if (const std::string reason = why_unusable(physical); !reason.empty()) throw Unsupported(reason);
}

}  // namespace
}  // namespace backends::vulkan

using namespace backends::vulkan;
using backends::require_handle;

vulkan::Requirements vulkan::requirements(VkPhysicalDevice physical) {
  require_usable(physical);
  const auto chain = std::make_shared<FeatureChain>(physical, features_offered(physical));
  return {{chain, &chain->head}, chain->extensions, buffer_usage};
}

Device vulkan::device(const Handles& handles) {
  require_handle(handles.instance, "instance");
  require_usable(handles.physical);
  require_handle(handles.device, "device");
  require_handle(handles.enabled_features, "enabled_features");
  if (std::ranges::count(devices_of(handles.instance), handles.physical) == 0) {
    throw InvalidArgument("physical is not a device of the instance");
  }
  const std::vector<std::uint32_t> families = compute_families(handles.physical);
  if (std::ranges::count(families, handles.queue_family) == 0) {
    throw InvalidArgument(fmt::format("queue_family is {}, and those that run compute work are {}",
                                      handles.queue_family, fmt::join(families, ", ")));
  }
  const Features enabled = features_in(*handles.enabled_features);
  if (!enabled.buffer_addresses) {
    throw Unsupported("enabled_features lacks bufferDeviceAddress; vulkan::requirements lists what to enable");
  }
  if (enabled.forbids_device_scope) {
    throw Unsupported(
        "enabled_features has vulkanMemoryModel, so the kernels' atomics need vulkanMemoryModelDeviceScope");
  }
  return detail::adopt(std::make_unique<AdoptedBackend>(handles.device, report_on(handles.physical, enabled)));
}

detail::ArrayRef detail::on_vulkan(const Device& device, VkBuffer buffer, std::size_t byte_offset, ArrayRef layout) {
  const AdoptedBackend& backend = adopted_backend_of(device);
  layout.device = device;
  if (layout.size() == 0) return layout;

  require_handle(buffer, "buffer");
  // Vulkan does not give a buffer's size back, only that of the memory under it, which may be rounded up.
  VkMemoryRequirements memory{};
  backend.device().get_buffer_memory_requirements(backend.device().handle, buffer, &memory);
  const auto [begin, end] = backends::byte_range(layout);
  backends::require_within(layout, byte_offset, memory.size);
  if (!backend.facts().wide_integers && end - begin > 0xfffffffc) {
    throw Unsupported(fmt::format("the view spans {} bytes, and without shaderInt64 the limit is 4 GiB", end - begin));
  }
  layout.memory = buffer;
  layout.offset = static_cast<std::int64_t>(byte_offset);
  return layout;
}

Queue vulkan::queue(const Device& device, VkCommandBuffer command_buffer) {
  adopted_backend_of(device);
  require_handle(command_buffer, "command_buffer");
  return detail::Access::queue(device, command_buffer);
}

}  // namespace lanesort
