#include "backends/vulkan/features.hpp"

#include <algorithm>
#include <utility>

namespace lanesort::backends::vulkan {
namespace {

/// The structure of this `type` in the chain, or one with nothing set.
template <class Structure>
Structure find_in(const VkPhysicalDeviceFeatures2& chain, VkStructureType type) {
  for (const auto* link = static_cast<const VkBaseInStructure*>(chain.pNext); link != nullptr; link = link->pNext) {
    if (link->sType == type) return *reinterpret_cast<const Structure*>(link);
  }
  return {};
}

}  // namespace

Features features_in(const VkPhysicalDeviceFeatures2& chain) {
  const auto v11 =
      find_in<VkPhysicalDeviceVulkan11Features>(chain, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_FEATURES);
  const auto v12 =
      find_in<VkPhysicalDeviceVulkan12Features>(chain, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES);
  const auto v13 =
      find_in<VkPhysicalDeviceVulkan13Features>(chain, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_3_FEATURES);
  const auto addresses = find_in<VkPhysicalDeviceBufferDeviceAddressFeatures>(
      chain, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_BUFFER_DEVICE_ADDRESS_FEATURES);
  const auto int8 = find_in<VkPhysicalDeviceShaderFloat16Int8Features>(
      chain, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_FLOAT16_INT8_FEATURES);
  const auto storage8 =
      find_in<VkPhysicalDevice8BitStorageFeatures>(chain, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_8BIT_STORAGE_FEATURES);
  const auto storage16 =
      find_in<VkPhysicalDevice16BitStorageFeatures>(chain, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_16BIT_STORAGE_FEATURES);
  const auto subgroups = find_in<VkPhysicalDeviceSubgroupSizeControlFeaturesEXT>(
      chain, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SUBGROUP_SIZE_CONTROL_FEATURES_EXT);
  const auto control_flow = find_in<VkPhysicalDeviceShaderSubgroupUniformControlFlowFeaturesKHR>(
      chain, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_SUBGROUP_UNIFORM_CONTROL_FLOW_FEATURES_KHR);
  const auto model = find_in<VkPhysicalDeviceVulkanMemoryModelFeatures>(
      chain, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_MEMORY_MODEL_FEATURES);
  return {.buffer_addresses = v12.bufferDeviceAddress || addresses.bufferDeviceAddress,
          .int8 = v12.shaderInt8 || int8.shaderInt8,
          .int16 = chain.features.shaderInt16 != VK_FALSE,
          .storage8 = v12.storageBuffer8BitAccess || storage8.storageBuffer8BitAccess,
          .storage16 = v11.storageBuffer16BitAccess || storage16.storageBuffer16BitAccess,
          .int64 = chain.features.shaderInt64 != VK_FALSE,
          .float64 = chain.features.shaderFloat64 != VK_FALSE,
          .subgroup_size_control = v13.subgroupSizeControl || subgroups.subgroupSizeControl,
          .full_subgroups = v13.computeFullSubgroups || subgroups.computeFullSubgroups,
          .uniform_control_flow = control_flow.shaderSubgroupUniformControlFlow != VK_FALSE,
          .forbids_device_scope = (v12.vulkanMemoryModel || model.vulkanMemoryModel) &&
                                  !(v12.vulkanMemoryModelDeviceScope || model.vulkanMemoryModelDeviceScope)};
}

Features features_offered(VkPhysicalDevice physical) {
  FeatureChain chain(
      physical,
      {.subgroup_size_control = has_extension(physical, VK_EXT_SUBGROUP_SIZE_CONTROL_EXTENSION_NAME),
       .uniform_control_flow = has_extension(physical, VK_KHR_SHADER_SUBGROUP_UNIFORM_CONTROL_FLOW_EXTENSION_NAME)});
  loader().get_features2(physical, &chain.head);
  return features_in(chain.head);
}

bool has_extension(VkPhysicalDevice physical, std::string_view name) {
  std::uint32_t count = 0;
  check(loader().enumerate_device_extensions(physical, nullptr, &count, nullptr), "list a device's extensions");
  std::vector<VkExtensionProperties> all(count);
  check(loader().enumerate_device_extensions(physical, nullptr, &count, all.data()), "list a device's extensions");
  return std::ranges::any_of(all, [&](const VkExtensionProperties& each) { return each.extensionName == name; });
}

FeatureChain::FeatureChain(VkPhysicalDevice physical, const Features& features) {
  head.features.shaderInt16 = features.int16;
  head.features.shaderInt64 = features.int64;
  head.features.shaderFloat64 = features.float64;
  version11.storageBuffer16BitAccess = features.storage16;
  version12.bufferDeviceAddress = features.buffer_addresses;
  version12.shaderInt8 = features.int8;
  version12.storageBuffer8BitAccess = features.storage8;
  subgroups.subgroupSizeControl = features.subgroup_size_control;
  subgroups.computeFullSubgroups = features.full_subgroups;
  if (features.subgroup_size_control || features.full_subgroups) {
    version12.pNext = &subgroups;
    extensions.push_back(VK_EXT_SUBGROUP_SIZE_CONTROL_EXTENSION_NAME);
  }
  if (features.uniform_control_flow) {
    control_flow.shaderSubgroupUniformControlFlow = VK_TRUE;
    control_flow.pNext = std::exchange(version12.pNext, &control_flow);
    extensions.push_back(VK_KHR_SHADER_SUBGROUP_UNIFORM_CONTROL_FLOW_EXTENSION_NAME);
  }
  // A device that is layered on another API, as MoltenVK's are, must have this one enabled.
  constexpr const char* portability = "VK_KHR_portability_subset";
  if (has_extension(physical, portability)) extensions.push_back(portability);
}

}  // namespace lanesort::backends::vulkan
