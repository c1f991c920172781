#include "backends/vulkan/api.hpp"

#include <string>
#include <utility>

#include <fmt/format.h>

#include <lanesort/error.hpp>

#include "backends/shared_library.hpp"

namespace lanesort::backends::vulkan {
namespace {

Loader load() {
#if defined(_WIN32)
  const std::string files[] = {"vulkan-1.dll"};
#elif defined(__APPLE__)
  const std::string files[] = {"libvulkan.1.dylib", "/usr/local/lib/libvulkan.1.dylib",
                               "/opt/homebrew/lib/libvulkan.1.dylib", "libMoltenVK.dylib"};
#else
  const std::string files[] = {"libvulkan.so.1", "libvulkan.so"};
#endif
  const SharedLibrary library("the Vulkan loader", files);
  Loader loader{};
  library.bind(loader.enumerate_instance_extensions, "vkEnumerateInstanceExtensionProperties");
  library.bind(loader.create_instance, "vkCreateInstance");
  library.bind(loader.enumerate_physical_devices, "vkEnumeratePhysicalDevices");
  library.bind(loader.enumerate_device_extensions, "vkEnumerateDeviceExtensionProperties");
  library.bind(loader.get_properties, "vkGetPhysicalDeviceProperties");
  library.bind(loader.get_properties2, "vkGetPhysicalDeviceProperties2");
  library.bind(loader.get_features2, "vkGetPhysicalDeviceFeatures2");
  library.bind(loader.get_memory_properties, "vkGetPhysicalDeviceMemoryProperties");
  library.bind(loader.get_queue_families, "vkGetPhysicalDeviceQueueFamilyProperties");
  library.bind(loader.create_device, "vkCreateDevice");
  library.bind(loader.destroy_device, "vkDestroyDevice");
  library.bind(loader.get_device_function, "vkGetDeviceProcAddr");
  return loader;
}

/// Vulkan has no call that names an error. These are the ones that a correct caller can meet.
std::string_view meaning_of(VkResult result) {
  constexpr std::pair<VkResult, std::string_view> meanings[] = {
      {VK_ERROR_OUT_OF_HOST_MEMORY, "host memory ran out"},
      {VK_ERROR_OUT_OF_DEVICE_MEMORY, "device memory ran out"},
      {VK_ERROR_TOO_MANY_OBJECTS, "there are too many such objects"},
      {VK_ERROR_INITIALIZATION_FAILED, "the driver did not start"},
      {VK_ERROR_DEVICE_LOST, "the device was lost, by a fault or a timeout"},
      {VK_ERROR_LAYER_NOT_PRESENT, "a layer that was asked for is not installed"},
      {VK_ERROR_INCOMPATIBLE_DRIVER, "no installed driver is compatible"},
  };
  for (const auto& [code, meaning] : meanings) {
    if (code == result) return meaning;
  }
  return "the driver refused";
}

}  // namespace

void check(VkResult result, std::string_view action) {
  if (result >= VK_SUCCESS) return;
  const std::string message =
      fmt::format("Vulkan failed to {}: {} (error {})", action, meaning_of(result), static_cast<int>(result));
  if (result == VK_ERROR_OUT_OF_HOST_MEMORY || result == VK_ERROR_OUT_OF_DEVICE_MEMORY ||
      result == VK_ERROR_TOO_MANY_OBJECTS) {
    throw OutOfMemory(message);
  }
  throw DeviceError(message);
}

const Loader& loader() {
  static Loader loaded = load();  // Not a constant, since tests replace its entries.
  return loaded;
}

LogicalDevice::LogicalDevice(VkDevice device) : handle(device) {
  const auto bind = [&]<class Function>(Function& function, const char* name) {
    function = reinterpret_cast<Function>(loader().get_device_function(device, name));
    if (function == nullptr) {
      throw Unsupported(fmt::format("the device lacks {}: its instance must ask for Vulkan 1.2 or later", name));
    }
  };
  bind(create_shader_module, "vkCreateShaderModule");
  bind(destroy_shader_module, "vkDestroyShaderModule");
  bind(create_pipeline_layout, "vkCreatePipelineLayout");
  bind(destroy_pipeline_layout, "vkDestroyPipelineLayout");
  bind(create_pipeline_cache, "vkCreatePipelineCache");
  bind(destroy_pipeline_cache, "vkDestroyPipelineCache");
  bind(get_pipeline_cache_data, "vkGetPipelineCacheData");
  bind(create_compute_pipelines, "vkCreateComputePipelines");
  bind(destroy_pipeline, "vkDestroyPipeline");
  bind(create_buffer, "vkCreateBuffer");
  bind(destroy_buffer, "vkDestroyBuffer");
  bind(get_buffer_memory_requirements, "vkGetBufferMemoryRequirements");
  bind(get_buffer_device_address, "vkGetBufferDeviceAddress");
  bind(allocate_memory, "vkAllocateMemory");
  bind(free_memory, "vkFreeMemory");
  bind(bind_buffer_memory, "vkBindBufferMemory");
  bind(map_memory, "vkMapMemory");
  bind(get_device_queue, "vkGetDeviceQueue");
  bind(queue_submit, "vkQueueSubmit");
  bind(device_wait_idle, "vkDeviceWaitIdle");
  bind(create_semaphore, "vkCreateSemaphore");
  bind(destroy_semaphore, "vkDestroySemaphore");
  bind(get_semaphore_counter_value, "vkGetSemaphoreCounterValue");
  bind(wait_semaphores, "vkWaitSemaphores");
  bind(create_command_pool, "vkCreateCommandPool");
  bind(destroy_command_pool, "vkDestroyCommandPool");
  bind(allocate_command_buffers, "vkAllocateCommandBuffers");
  bind(begin_command_buffer, "vkBeginCommandBuffer");
  bind(end_command_buffer, "vkEndCommandBuffer");
  bind(cmd_pipeline_barrier, "vkCmdPipelineBarrier");
  bind(cmd_bind_pipeline, "vkCmdBindPipeline");
  bind(cmd_push_constants, "vkCmdPushConstants");
  bind(cmd_dispatch, "vkCmdDispatch");
  bind(cmd_copy_buffer, "vkCmdCopyBuffer");
  bind(cmd_fill_buffer, "vkCmdFillBuffer");
  bind(cmd_update_buffer, "vkCmdUpdateBuffer");
}

}  // namespace lanesort::backends::vulkan
