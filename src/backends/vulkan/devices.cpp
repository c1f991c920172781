#include "backends/vulkan/devices.hpp"

#include <algorithm>
#include <limits>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <lanesort/error.hpp>

#include "backends/vendors.hpp"
#include "core/log.hpp"

namespace lanesort::backends::vulkan {
namespace {

constexpr std::uint32_t min_push_bytes = 128;

VkPhysicalDeviceProperties properties_of(VkPhysicalDevice physical) {
  VkPhysicalDeviceProperties properties{};
  loader().get_properties(physical, &properties);
  return properties;
}

template <class Structure>
Structure more_properties_of(VkPhysicalDevice physical, VkStructureType type) {
  Structure structure{type};
  VkPhysicalDeviceProperties2 head{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2, &structure};
  loader().get_properties2(physical, &head);
  return structure;
}

/// Discrete GPUs come first, then other GPUs, then software.
int preference_of(VkPhysicalDevice physical) {
  switch (properties_of(physical).deviceType) {
    case VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU:
      return 0;
    case VK_PHYSICAL_DEVICE_TYPE_INTEGRATED_GPU:
    case VK_PHYSICAL_DEVICE_TYPE_VIRTUAL_GPU:
      return 1;
    default:
      return 2;
  }
}

VkInstance create_instance() {
  std::uint32_t count = 0;
  check(loader().enumerate_instance_extensions(nullptr, &count, nullptr), "list its extensions");
  std::vector<VkExtensionProperties> offered(count);
  check(loader().enumerate_instance_extensions(nullptr, &count, offered.data()), "list its extensions");

  const VkApplicationInfo application{
      .sType = VK_STRUCTURE_TYPE_APPLICATION_INFO, .pEngineName = "lanesort", .apiVersion = VK_API_VERSION_1_2};
  VkInstanceCreateInfo info{.sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO, .pApplicationInfo = &application};
  // The loader hides MoltenVK's devices unless it is asked for those that are not fully conformant.
  const char* const portability = VK_KHR_PORTABILITY_ENUMERATION_EXTENSION_NAME;
  if (std::ranges::any_of(offered,
                          [&](const auto& each) { return std::string_view(each.extensionName) == portability; })) {
    info.flags = VK_INSTANCE_CREATE_ENUMERATE_PORTABILITY_BIT_KHR;
    info.enabledExtensionCount = 1;
    info.ppEnabledExtensionNames = &portability;
  }
  VkInstance instance = nullptr;
  check(loader().create_instance(&info, nullptr, &instance), "create an instance");
  return instance;
}

std::vector<VkPhysicalDevice> find_devices() {
  static const std::vector<VkPhysicalDevice> all = [] {
    try {
      static const auto instance = create_instance();  // Created once, even if listing fails and is retried.
      return devices_of(instance);
    } catch (const DeviceError& error) {
      throw Unsupported(
          fmt::format("{}; install the GPU vendor's Vulkan driver, or lavapipe for the CPU", error.what()));
    }
  }();
  std::vector<VkPhysicalDevice> usable;
  std::string refusals;
  for (VkPhysicalDevice physical : all) {
    if (const std::string reason = why_unusable(physical); reason.empty()) {
      usable.push_back(physical);
    } else {
      log_line("passing over a Vulkan device: {}", reason);
      refusals += "; " + reason;
    }
  }
  if (usable.empty()) throw Unsupported("the installed Vulkan drivers offer no usable device" + refusals);
  std::ranges::stable_sort(usable, {}, preference_of);
  return usable;
}

/// Vulkan does not promise forward progress between groups. The three desktop vendors' GPUs give it, except through
/// Metal.
bool makes_forward_progress(const DeviceFacts& facts, VkDriverId driver) {
  return facts.is_real_gpu && driver != VK_DRIVER_ID_MOLTENVK &&
         (is_nvidia(facts.architecture) || is_amd(facts.architecture) || is_intel(facts.architecture));
}

std::uint32_t compute_units_of(VkPhysicalDevice physical) {
  if (has_extension(physical, VK_NV_SHADER_SM_BUILTINS_EXTENSION_NAME)) {
    return more_properties_of<VkPhysicalDeviceShaderSMBuiltinsPropertiesNV>(
               physical, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_SM_BUILTINS_PROPERTIES_NV)
        .shaderSMCount;
  }
  if (has_extension(physical, VK_AMD_SHADER_CORE_PROPERTIES_2_EXTENSION_NAME)) {
    return more_properties_of<VkPhysicalDeviceShaderCoreProperties2AMD>(
               physical, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_CORE_PROPERTIES_2_AMD)
        .activeComputeUnitCount;
  }
  return 32;  // Other vendors do not say.
}

std::uint64_t device_memory_of(VkPhysicalDevice physical) {
  VkPhysicalDeviceMemoryProperties memory{};
  loader().get_memory_properties(physical, &memory);
  std::uint64_t largest = 0;
  for (const VkMemoryHeap& heap : std::span(memory.memoryHeaps, memory.memoryHeapCount)) {
    if ((heap.flags & VK_MEMORY_HEAP_DEVICE_LOCAL_BIT) != 0) largest = std::max<std::uint64_t>(largest, heap.size);
  }
  return largest;
}

std::uint64_t largest_buffer_of(VkPhysicalDevice physical) {
  return more_properties_of<VkPhysicalDeviceMaintenance4Properties>(
             physical, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MAINTENANCE_4_PROPERTIES)
      .maxBufferSize;
}

VkPhysicalDeviceSubgroupSizeControlPropertiesEXT subgroup_sizes_of(VkPhysicalDevice physical) {
  return more_properties_of<VkPhysicalDeviceSubgroupSizeControlPropertiesEXT>(
      physical, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SUBGROUP_SIZE_CONTROL_PROPERTIES_EXT);
}

/// Metal picks a width for each kernel and cannot be told one, so a probe kernel proves nothing about the others. Gives
/// the hardware's only width, or 1. Apple's own GPUs have only 32, although MoltenVK reports a minimum of 4.
std::uint32_t width_through_metal(VkPhysicalDevice physical, Architecture architecture, std::uint32_t reported) {
  if (architecture == Architecture::apple) return reported == 32 ? 32 : 1;
  if (!has_extension(physical, VK_EXT_SUBGROUP_SIZE_CONTROL_EXTENSION_NAME)) return 1;
  const auto sizes = subgroup_sizes_of(physical);
  return sizes.minSubgroupSize == sizes.maxSubgroupSize ? reported : 1;
}

void choose_subgroups(VkPhysicalDevice physical, const Features& enabled, const VkPhysicalDeviceVulkan11Properties& v11,
                      VkDriverId driver, DeviceReport& report) {
  constexpr VkSubgroupFeatureFlags needed =
      VK_SUBGROUP_FEATURE_BASIC_BIT | VK_SUBGROUP_FEATURE_BALLOT_BIT | VK_SUBGROUP_FEATURE_SHUFFLE_BIT;
  if ((v11.subgroupSupportedOperations & needed) != needed ||
      (v11.subgroupSupportedStages & VK_SHADER_STAGE_COMPUTE_BIT) == 0) {
    return;
  }
  DeviceFacts& facts = report.facts;
  facts.subgroup_width = v11.subgroupSize;
  report.full_subgroups = enabled.full_subgroups;
  if (driver == VK_DRIVER_ID_MOLTENVK) {
    facts.subgroup_width = width_through_metal(physical, facts.architecture, v11.subgroupSize);
    report.width_is_promised = true;
    return;
  }
  if (!enabled.subgroup_size_control) return;

  const auto control = subgroup_sizes_of(physical);
  report.pins_width = (control.requiredSubgroupSizeStages & VK_SHADER_STAGE_COMPUTE_BIT) != 0;
  report.width_is_promised =
      enabled.full_subgroups && (report.pins_width || control.minSubgroupSize == control.maxSubgroupSize);
  if (!report.pins_width) return;
  // Up to 32 lanes, a ballot is one word. At 16, Intel's GPUs have twice the registers for each lane.
  facts.subgroup_width =
      std::clamp(is_intel(facts.architecture) ? 16U : 32U, control.minSubgroupSize, control.maxSubgroupSize);
  facts.max_group_size = static_cast<std::uint32_t>(std::min<std::uint64_t>(
      facts.max_group_size, std::uint64_t{control.maxComputeWorkgroupSubgroups} * facts.subgroup_width));
}

}  // namespace

const std::vector<VkPhysicalDevice>& usable_devices() {
  static const auto& devices = *new std::vector(find_devices());
  return devices;
}

std::vector<VkPhysicalDevice> devices_of(VkInstance instance) {
  std::uint32_t count = 0;
  check(loader().enumerate_physical_devices(instance, &count, nullptr), "list its devices");
  std::vector<VkPhysicalDevice> devices(count);
  check(loader().enumerate_physical_devices(instance, &count, devices.data()), "list its devices");
  devices.resize(count);
  return devices;
}

std::string why_unusable(VkPhysicalDevice physical) {
  const VkPhysicalDeviceProperties properties = properties_of(physical);
  const std::string name = properties.deviceName;
  if (properties.apiVersion < VK_API_VERSION_1_2) {
    return fmt::format("{} has Vulkan 1.{}, and 1.2 is needed", name, VK_API_VERSION_MINOR(properties.apiVersion));
  }
  if (!features_offered(physical).buffer_addresses) return name + " lacks the feature bufferDeviceAddress";
  if (compute_families(physical).empty()) return name + " has no queue for compute work";
  return {};
}

std::vector<std::uint32_t> compute_families(VkPhysicalDevice physical) {
  std::uint32_t count = 0;
  loader().get_queue_families(physical, &count, nullptr);
  std::vector<VkQueueFamilyProperties> families(count);
  loader().get_queue_families(physical, &count, families.data());
  std::vector<std::uint32_t> numbers;
  for (std::uint32_t i = 0; i < count; ++i) {
    if ((families[i].queueFlags & VK_QUEUE_COMPUTE_BIT) != 0) numbers.push_back(i);
  }
  return numbers;
}

DeviceReport report_on(VkPhysicalDevice physical, const Features& enabled) {
  const VkPhysicalDeviceProperties properties = properties_of(physical);
  const VkPhysicalDeviceLimits& limits = properties.limits;
  const auto v11 = more_properties_of<VkPhysicalDeviceVulkan11Properties>(
      physical, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_PROPERTIES);
  const auto v12 = more_properties_of<VkPhysicalDeviceVulkan12Properties>(
      physical, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_PROPERTIES);

  DeviceReport report;
  report.caps_loops = v12.driverID == VK_DRIVER_ID_MESA_LLVMPIPE;
  report.push_bytes = std::min(limits.maxPushConstantsSize, 256U) / 8 * 8;
  report.max_allocations = limits.maxMemoryAllocationCount;

  DeviceFacts& facts = report.facts;
  facts.description = properties.deviceName;
  facts.is_real_gpu = preference_of(physical) < 2;
  facts.is_discrete = preference_of(physical) == 0;
  // A software device is `Architecture::any`: the rows for `cpu` give one thread a loop that lavapipe would leave
  // early.
  facts.architecture = architecture_of(properties.vendorID, facts.description);
  facts.forward_progress = makes_forward_progress(facts, v12.driverID);
  facts.narrow_integers = enabled.int8 && enabled.int16 && enabled.storage8 && enabled.storage16;
  facts.wide_integers = enabled.int64;
  facts.doubles = enabled.float64 && enabled.int64;  // A double's constants are written as integers.
  // Grids grow with the number of compute units, so overstating it keeps each thread under lavapipe's loop limit.
  facts.compute_units = report.caps_loops ? 1024 : std::max(compute_units_of(physical), 1U);
  facts.max_group_size = std::min({1024U, limits.maxComputeWorkGroupInvocations, limits.maxComputeWorkGroupSize[0]});
  facts.local_bytes = limits.maxComputeSharedMemorySize;
  for (std::size_t d = 0; d < 3; ++d) {
    facts.max_groups[d] =
        std::min<std::uint32_t>(limits.maxComputeWorkGroupCount[d], std::numeric_limits<std::int32_t>::max());
  }
  facts.memory_bytes = device_memory_of(physical);
  facts.max_buffer_bytes = std::min<std::uint64_t>(v11.maxMemoryAllocationSize, facts.memory_bytes);
  if (has_extension(physical, VK_KHR_MAINTENANCE_4_EXTENSION_NAME)) {
    facts.max_buffer_bytes = std::min<std::uint64_t>(facts.max_buffer_bytes, largest_buffer_of(physical));
  }
  if (!facts.wide_integers) facts.max_buffer_bytes = std::min<std::uint64_t>(facts.max_buffer_bytes, 0xfffffffc);
  choose_subgroups(physical, enabled, v11, v12.driverID, report);

  report.float_modes = float_modes_of(v12);
  report.macros = fmt::format("#define NARROW_ADDRESSES {:d}\n", !facts.wide_integers);
  if (enabled.uniform_control_flow && facts.subgroup_width > 1) report.macros += "#define RECONVERGENCE 1\n";
  // With Mesa before 25.3, Arc and later serve atomic loads from the L1 cache, where a look-back would spin for ever.
  if (is_intel(facts.architecture)) report.macros += "#define RMW_ATOMICS 1\n";
  if (v12.driverID == VK_DRIVER_ID_MOLTENVK) report.macros += "#define THROUGH_METAL 1\n";
  // lavapipe compiles a loop several times as fast as its unrolled form, and runs it no slower.
  if (report.caps_loops) report.macros += "#define UNROLL dont_unroll\n";
  report.toolchain = fmt::format("{}\n{} {} {}\n{:02x}\n{} {}", facts.description, v12.driverName, v12.driverInfo,
                                 properties.driverVersion, fmt::join(properties.pipelineCacheUUID, ""),
                                 report.pins_width, report.full_subgroups);
  return report;
}

DeviceReport with_minimum_limits(DeviceReport report) {
  DeviceFacts& facts = report.facts;
  const DeviceFacts least;
  facts.forward_progress = least.forward_progress;
  facts.subgroup_width = least.subgroup_width;
  facts.max_group_size = least.max_group_size;
  facts.local_bytes = least.local_bytes;
  facts.max_groups = least.max_groups;
  facts.max_buffer_bytes = std::min<std::uint64_t>(facts.max_buffer_bytes, 1 << 30);
  report.push_bytes = min_push_bytes;
  report.max_allocations = 4096;
  return report;
}

}  // namespace lanesort::backends::vulkan
