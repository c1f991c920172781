// Vulkan's entry points. A device's own are replaced as it asks for them.
#include <string_view>

#include "backends/vulkan/api.hpp"
#include "backends/vulkan/driver.hpp"
#include "faults/injection.hpp"

namespace lanesort::test {
namespace {

namespace vulkan = backends::vulkan;

constexpr Codes vulkan_codes{VK_ERROR_OUT_OF_DEVICE_MEMORY, VK_ERROR_UNKNOWN};

PFN_vkGetDeviceProcAddr real_get_device_function = nullptr;

PFN_vkVoidFunction get_device_function(VkDevice device, const char* name) {
  const PFN_vkVoidFunction real = real_get_device_function(device, name);
#define HOOK_DEVICE(function, member, role)                                                  \
  if (std::string_view(name) == #function) {                                                 \
    return reinterpret_cast<PFN_vkVoidFunction>(Hooks::wrap<&vulkan::LogicalDevice::member>( \
        reinterpret_cast<PFN_##function>(real), #function, (role), vulkan_codes));           \
  }
  HOOK_DEVICE(vkCreateShaderModule, create_shader_module, allocates | compiles | creates)
  HOOK_DEVICE(vkDestroyShaderModule, destroy_shader_module, destroys)
  HOOK_DEVICE(vkCreatePipelineLayout, create_pipeline_layout, allocates | creates)
  HOOK_DEVICE(vkDestroyPipelineLayout, destroy_pipeline_layout, destroys)
  HOOK_DEVICE(vkCreatePipelineCache, create_pipeline_cache, allocates | compiles | creates)
  HOOK_DEVICE(vkDestroyPipelineCache, destroy_pipeline_cache, destroys)
  HOOK_DEVICE(vkGetPipelineCacheData, get_pipeline_cache_data, compiles)
  HOOK_DEVICE(vkCreateComputePipelines, create_compute_pipelines, allocates | compiles | creates)
  HOOK_DEVICE(vkDestroyPipeline, destroy_pipeline, destroys)
  HOOK_DEVICE(vkCreateBuffer, create_buffer, creates)
  HOOK_DEVICE(vkDestroyBuffer, destroy_buffer, destroys)
  HOOK_DEVICE(vkGetBufferMemoryRequirements, get_buffer_memory_requirements, never_fails)
  HOOK_DEVICE(vkGetBufferDeviceAddress, get_buffer_device_address, never_fails)
  HOOK_DEVICE(vkAllocateMemory, allocate_memory, allocates | creates)
  HOOK_DEVICE(vkFreeMemory, free_memory, destroys)
  HOOK_DEVICE(vkBindBufferMemory, bind_buffer_memory, allocates)
  HOOK_DEVICE(vkMapMemory, map_memory, allocates)
  HOOK_DEVICE(vkGetDeviceQueue, get_device_queue, never_fails)
  HOOK_DEVICE(vkQueueSubmit, queue_submit, 0)
  HOOK_DEVICE(vkDeviceWaitIdle, device_wait_idle, fails_late)
  HOOK_DEVICE(vkCreateSemaphore, create_semaphore, allocates | creates)
  HOOK_DEVICE(vkDestroySemaphore, destroy_semaphore, destroys)
  HOOK_DEVICE(vkGetSemaphoreCounterValue, get_semaphore_counter_value, 0)
  HOOK_DEVICE(vkWaitSemaphores, wait_semaphores, 0)
  HOOK_DEVICE(vkCreateCommandPool, create_command_pool, allocates | creates)
  HOOK_DEVICE(vkDestroyCommandPool, destroy_command_pool, destroys)
  HOOK_DEVICE(vkAllocateCommandBuffers, allocate_command_buffers, 0)
  HOOK_DEVICE(vkBeginCommandBuffer, begin_command_buffer, 0)
  HOOK_DEVICE(vkEndCommandBuffer, end_command_buffer, fails_late)
  HOOK_DEVICE(vkCmdPipelineBarrier, cmd_pipeline_barrier, never_fails)
  HOOK_DEVICE(vkCmdBindPipeline, cmd_bind_pipeline, never_fails)
  HOOK_DEVICE(vkCmdPushConstants, cmd_push_constants, never_fails)
  HOOK_DEVICE(vkCmdDispatch, cmd_dispatch, never_fails | writes)
  HOOK_DEVICE(vkCmdCopyBuffer, cmd_copy_buffer, never_fails | writes)
  HOOK_DEVICE(vkCmdFillBuffer, cmd_fill_buffer, never_fails)
  HOOK_DEVICE(vkCmdUpdateBuffer, cmd_update_buffer, never_fails)
  return real;
}

Opener hook_vulkan(Hooks& hooks) {
  using vulkan::Loader;
  vulkan::list();
  const Loader& table = vulkan::loader();
  hooks.replace<&Loader::enumerate_device_extensions>(table, "vkEnumerateDeviceExtensionProperties", 0, vulkan_codes);
  hooks.replace<&Loader::create_device>(table, "vkCreateDevice", allocates | creates, vulkan_codes);
  hooks.replace<&Loader::destroy_device>(table, "vkDestroyDevice", destroys, vulkan_codes);
  hooks.replace<&Loader::get_properties>(table, "", never_fails, vulkan_codes);
  hooks.replace<&Loader::get_properties2>(table, "", never_fails, vulkan_codes);
  hooks.replace<&Loader::get_features2>(table, "", never_fails, vulkan_codes);
  hooks.replace<&Loader::get_memory_properties>(table, "", never_fails, vulkan_codes);
  hooks.replace<&Loader::get_queue_families>(table, "", never_fails, vulkan_codes);
  hooks.replace<&Loader::get_device_function>(table, "", never_fails, vulkan_codes);
  real_get_device_function =
      std::exchange(Hook<&Loader::get_device_function, PFN_vkGetDeviceProcAddr>::real, get_device_function);
  return [] { return vulkan::open("0"); };
}

[[gnu::constructor]] void enlist_vulkan() { hookers()["vulkan"] = hook_vulkan; }

}  // namespace
}  // namespace lanesort::test
