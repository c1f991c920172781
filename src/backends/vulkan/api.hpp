// The part of Vulkan that lanesort calls, found in the loader at run time.
#pragma once

#include <vulkan/vulkan_core.h>

#include <memory>
#include <string_view>
#include <type_traits>

namespace lanesort::backends::vulkan {

/// Throws `OutOfMemory` or `DeviceError`, saying that Vulkan failed to do `action`, if `result` is an error.
void check(VkResult result, std::string_view action);

/// What the loader exports, which serves the objects of any instance.
struct Loader {
  PFN_vkEnumerateInstanceExtensionProperties enumerate_instance_extensions;
  PFN_vkCreateInstance create_instance;
  PFN_vkEnumeratePhysicalDevices enumerate_physical_devices;
  PFN_vkEnumerateDeviceExtensionProperties enumerate_device_extensions;
  PFN_vkGetPhysicalDeviceProperties get_properties;
  PFN_vkGetPhysicalDeviceProperties2 get_properties2;
  PFN_vkGetPhysicalDeviceFeatures2 get_features2;
  PFN_vkGetPhysicalDeviceMemoryProperties get_memory_properties;
  PFN_vkGetPhysicalDeviceQueueFamilyProperties get_queue_families;
  PFN_vkCreateDevice create_device;
  PFN_vkDestroyDevice destroy_device;
  PFN_vkGetDeviceProcAddr get_device_function;
};

/// Throws `Unsupported` if the loader is not installed.
const Loader& loader();

template <class Handle>
struct Destroy {
  VkDevice device = nullptr;
  void(VKAPI_PTR* function)(VkDevice, Handle, const VkAllocationCallbacks*) = nullptr;

  void operator()(Handle handle) const { function(device, handle, nullptr); }
};

/// An object of a device.
template <class Handle>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, Destroy<Handle>>;

/// A logical device with its functions.
struct LogicalDevice {
  /// Throws `Unsupported` if the device is older than Vulkan 1.2.
  explicit LogicalDevice(VkDevice device);

  template <class Info, class Handle>
  Owned<Handle> make(VkResult(VKAPI_PTR* create)(VkDevice, const Info*, const VkAllocationCallbacks*, Handle*),
                     decltype(Destroy<Handle>::function) destroy, const std::type_identity_t<Info>& info,
                     std::string_view action) const {
    Handle made = nullptr;
    check(create(handle, &info, nullptr, &made), action);
    return {made, {handle, destroy}};
  }

  VkDevice handle;

  PFN_vkCreateShaderModule create_shader_module;
  PFN_vkDestroyShaderModule destroy_shader_module;
  PFN_vkCreatePipelineLayout create_pipeline_layout;
  PFN_vkDestroyPipelineLayout destroy_pipeline_layout;
  PFN_vkCreatePipelineCache create_pipeline_cache;
  PFN_vkDestroyPipelineCache destroy_pipeline_cache;
  PFN_vkGetPipelineCacheData get_pipeline_cache_data;
  PFN_vkCreateComputePipelines create_compute_pipelines;
  PFN_vkDestroyPipeline destroy_pipeline;

  PFN_vkCreateBuffer create_buffer;
  PFN_vkDestroyBuffer destroy_buffer;
  PFN_vkGetBufferMemoryRequirements get_buffer_memory_requirements;
  PFN_vkGetBufferDeviceAddress get_buffer_device_address;
  PFN_vkAllocateMemory allocate_memory;
  PFN_vkFreeMemory free_memory;
  PFN_vkBindBufferMemory bind_buffer_memory;
  PFN_vkMapMemory map_memory;

  PFN_vkGetDeviceQueue get_device_queue;
  PFN_vkQueueSubmit queue_submit;
  PFN_vkDeviceWaitIdle device_wait_idle;
  PFN_vkCreateSemaphore create_semaphore;
  PFN_vkDestroySemaphore destroy_semaphore;
  PFN_vkGetSemaphoreCounterValue get_semaphore_counter_value;
  PFN_vkWaitSemaphores wait_semaphores;
  PFN_vkCreateCommandPool create_command_pool;
  PFN_vkDestroyCommandPool destroy_command_pool;
  PFN_vkAllocateCommandBuffers allocate_command_buffers;
  PFN_vkBeginCommandBuffer begin_command_buffer;
  PFN_vkEndCommandBuffer end_command_buffer;

  PFN_vkCmdPipelineBarrier cmd_pipeline_barrier;
  PFN_vkCmdBindPipeline cmd_bind_pipeline;
  PFN_vkCmdPushConstants cmd_push_constants;
  PFN_vkCmdDispatch cmd_dispatch;
  PFN_vkCmdCopyBuffer cmd_copy_buffer;
  PFN_vkCmdFillBuffer cmd_fill_buffer;
  PFN_vkCmdUpdateBuffer cmd_update_buffer;
};

}  // namespace lanesort::backends::vulkan
