// RADV creates pipelines for a GPU that is not there, and reports their use of registers.
#include <cstdlib>
#include <string_view>

#include <fmt/format.h>

#include <lanesort/error.hpp>

#include "backends/compilers/vendor_compiler.hpp"
#include "backends/vulkan/recorder.hpp"
#include "kernel/passes.hpp"

namespace lanesort::test {
namespace {

namespace vulkan = backends::vulkan;

VkDevice create_device_with_statistics(VkPhysicalDevice physical, const vulkan::Features& features) {
  vulkan::FeatureChain chain(physical, features);
  chain.extensions.push_back(VK_KHR_PIPELINE_EXECUTABLE_PROPERTIES_EXTENSION_NAME);
  const VkPhysicalDevicePipelineExecutablePropertiesFeaturesKHR statistics{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PIPELINE_EXECUTABLE_PROPERTIES_FEATURES_KHR, &chain.head, VK_TRUE};
  const float priority = 1;
  const VkDeviceQueueCreateInfo queue{
      .sType = VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO, .queueCount = 1, .pQueuePriorities = &priority};
  const VkDeviceCreateInfo info{.sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
                                .pNext = &statistics,
                                .queueCreateInfoCount = 1,
                                .pQueueCreateInfos = &queue,
                                .enabledExtensionCount = static_cast<std::uint32_t>(chain.extensions.size()),
                                .ppEnabledExtensionNames = chain.extensions.data()};
  VkDevice device = nullptr;
  vulkan::check(vulkan::loader().create_device(physical, &info, nullptr, &device), "create a device");
  return device;
}

/// The back end's own compiler, with the back end's own settings. It lasts as long as the process.
struct Radv {
  explicit Radv(VkPhysicalDevice physical)
      : features(vulkan::features_offered(physical)),
        report(vulkan::report_on(physical, features)),
        device(create_device_with_statistics(physical, features)),
        recorder(device, report) {}

  [[nodiscard]] std::uint64_t spilled_bytes(const ir::Kernel& kernel) const {
    const auto get_statistics = reinterpret_cast<PFN_vkGetPipelineExecutableStatisticsKHR>(
        vulkan::loader().get_device_function(device.handle, "vkGetPipelineExecutableStatisticsKHR"));
    const auto pipeline = recorder.compile(kernel);
    const VkPipelineExecutableInfoKHR info{VK_STRUCTURE_TYPE_PIPELINE_EXECUTABLE_INFO_KHR, nullptr,
                                           pipeline->handle.get()};
    std::uint32_t count = 64;
    std::vector<VkPipelineExecutableStatisticKHR> all(count, {VK_STRUCTURE_TYPE_PIPELINE_EXECUTABLE_STATISTIC_KHR});
    vulkan::check(get_statistics(device.handle, &info, &count, all.data()), "give a pipeline's statistics");
    const auto statistic = [&](std::string_view name) {
      for (const VkPipelineExecutableStatisticKHR& each : all) {
        if (each.name == name) return each.value.u64;
      }
      throw DeviceError(fmt::format("RADV gives no statistic named {}", name));
    };
    // Scratch is counted for a wave. A kernel that pins no width gets 64 lanes.
    return statistic("Scratch size") / (kernel.subgroup_width > 1 ? kernel.subgroup_width : 64);
  }

  vulkan::Features features;
  vulkan::DeviceReport report;
  vulkan::LogicalDevice device;
  vulkan::Recorder recorder;
};

}  // namespace

VendorCompiler radv(std::uint32_t subgroup_width) {
  if (std::getenv("RADV_FORCE_FAMILY") == nullptr) throw Unsupported("RADV_FORCE_FAMILY names no GPU");
  for (VkPhysicalDevice physical : vulkan::usable_devices()) {
    const DeviceFacts facts = vulkan::report_on(physical, vulkan::features_offered(physical)).facts;
    if (!is_amd(facts.architecture) || facts.subgroup_width != subgroup_width) continue;
    static const Radv& compiler = *new Radv(physical);
    return {facts, [](const ir::Kernel& kernel) { return compiler.spilled_bytes(kernel); }};
  }
  throw Unsupported(fmt::format("RADV is not installed, or has no subgroups of {} on this GPU", subgroup_width));
}

}  // namespace lanesort::test
