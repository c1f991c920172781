// The least of a Vulkan engine: a device, mapped buffers and one command buffer. Nothing here is lanesort's work; it
// only asks `vulkan::requirements` what to enable.
#pragma once

#include <vulkan/vulkan.h>

#include <algorithm>
#include <cstring>
#include <functional>
#include <span>
#include <stdexcept>
#include <string>
#include <vector>

#include <lanesort/vulkan.hpp>

namespace engine {

inline void check(VkResult result) {
  if (result < VK_SUCCESS) throw std::runtime_error("Vulkan failed with error " + std::to_string(result));
}

/// What one of Vulkan's calls that take a count and an array gives.
template <class T, class Call>
std::vector<T> enumerate(Call call) {
  std::uint32_t count = 0;
  call(&count, static_cast<T*>(nullptr));
  std::vector<T> all(count);
  call(&count, all.data());
  return all;
}

template <class T>
struct Buffer {
  VkBuffer handle;
  std::span<T> mapped;
};

class Engine {
 public:
  /// `change` may alter what is enabled.
  explicit Engine(const std::function<void(lanesort::vulkan::Requirements&)>& change = {}) {
    create_instance();
    const auto physicals = enumerate<VkPhysicalDevice>(
        [&](auto* count, auto* all) { check(vkEnumeratePhysicalDevices(handles_.instance, count, all)); });
    if (physicals.empty()) throw std::runtime_error("there is no Vulkan device");
    handles_.physical = physicals.front();
    requirements_ = lanesort::vulkan::requirements(handles_.physical);
    if (change) change(requirements_);
    handles_.enabled_features = requirements_.features.get();
    create_device();
    create_commands();
  }
  Engine(const Engine&) = delete;
  Engine& operator=(const Engine&) = delete;
  ~Engine() {
    vkDestroyCommandPool(handles_.device, pool_, nullptr);
    for (VkBuffer buffer : buffers_) vkDestroyBuffer(handles_.device, buffer, nullptr);
    for (VkDeviceMemory memory : memories_) vkFreeMemory(handles_.device, memory, nullptr);
    vkDestroyDevice(handles_.device, nullptr);
    vkDestroyInstance(handles_.instance, nullptr);
  }

  [[nodiscard]] const lanesort::vulkan::Handles& handles() const { return handles_; }

  template <class T>
  Buffer<T> make_buffer(std::size_t count) {
    const VkBufferCreateInfo info{.sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
                                  .size = std::max<std::size_t>((count * sizeof(T) + 3) / 4 * 4, 4),
                                  .usage = requirements_.buffer_usage};
    VkBuffer& buffer = buffers_.emplace_back();
    check(vkCreateBuffer(handles_.device, &info, nullptr, &buffer));
    VkMemoryRequirements needs{};
    vkGetBufferMemoryRequirements(handles_.device, buffer, &needs);
    const VkMemoryAllocateFlagsInfo addressable{.sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_FLAGS_INFO,
                                                .flags = VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_BIT};
    const VkMemoryAllocateInfo allocation{VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, &addressable, needs.size,
                                          mappable_type(needs.memoryTypeBits)};
    VkDeviceMemory& memory = memories_.emplace_back();
    check(vkAllocateMemory(handles_.device, &allocation, nullptr, &memory));
    check(vkBindBufferMemory(handles_.device, buffer, memory, 0));
    void* mapped = nullptr;
    check(vkMapMemory(handles_.device, memory, 0, VK_WHOLE_SIZE, 0, &mapped));
    return {buffer, {static_cast<T*>(mapped), count}};
  }

  VkCommandBuffer begin() {
    const VkCommandBufferBeginInfo info{VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO};
    check(vkBeginCommandBuffer(commands_, &info));
    return commands_;
  }

  /// Makes what compute work has written visible to later compute work and to the host.
  void barrier() {
    const VkMemoryBarrier memory{VK_STRUCTURE_TYPE_MEMORY_BARRIER, nullptr, VK_ACCESS_SHADER_WRITE_BIT,
                                 VK_ACCESS_SHADER_READ_BIT | VK_ACCESS_SHADER_WRITE_BIT | VK_ACCESS_HOST_READ_BIT};
    vkCmdPipelineBarrier(commands_, VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT,
                         VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT | VK_PIPELINE_STAGE_HOST_BIT, 0, 1, &memory, 0, nullptr,
                         0, nullptr);
  }

  void end() { check(vkEndCommandBuffer(commands_)); }

  /// Runs what was last recorded, and waits for it.
  void submit() {
    const VkSubmitInfo info{
        .sType = VK_STRUCTURE_TYPE_SUBMIT_INFO, .commandBufferCount = 1, .pCommandBuffers = &commands_};
    check(vkQueueSubmit(queue_, 1, &info, nullptr));
    check(vkQueueWaitIdle(queue_));
  }

 private:
  void create_instance() {
    const VkApplicationInfo application{.sType = VK_STRUCTURE_TYPE_APPLICATION_INFO, .apiVersion = VK_API_VERSION_1_2};
    VkInstanceCreateInfo info{.sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO, .pApplicationInfo = &application};
    const char* const portability = VK_KHR_PORTABILITY_ENUMERATION_EXTENSION_NAME;  // For MoltenVK.
    const auto offered = enumerate<VkExtensionProperties>(
        [](auto* count, auto* all) { check(vkEnumerateInstanceExtensionProperties(nullptr, count, all)); });
    if (std::ranges::any_of(offered,
                            [&](const auto& each) { return std::strcmp(each.extensionName, portability) == 0; })) {
      info.flags = VK_INSTANCE_CREATE_ENUMERATE_PORTABILITY_BIT_KHR;
      info.enabledExtensionCount = 1;
      info.ppEnabledExtensionNames = &portability;
    }
    check(vkCreateInstance(&info, nullptr, &handles_.instance));
  }

  void create_device() {
    const auto families = enumerate<VkQueueFamilyProperties>(
        [&](auto* count, auto* all) { vkGetPhysicalDeviceQueueFamilyProperties(handles_.physical, count, all); });
    while ((families.at(handles_.queue_family).queueFlags & VK_QUEUE_COMPUTE_BIT) == 0) ++handles_.queue_family;
    const float priority = 1;
    const VkDeviceQueueCreateInfo queue{.sType = VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
                                        .queueFamilyIndex = handles_.queue_family,
                                        .queueCount = 1,
                                        .pQueuePriorities = &priority};
    const VkDeviceCreateInfo info{.sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
                                  .pNext = requirements_.features.get(),
                                  .queueCreateInfoCount = 1,
                                  .pQueueCreateInfos = &queue,
                                  .enabledExtensionCount = static_cast<std::uint32_t>(requirements_.extensions.size()),
                                  .ppEnabledExtensionNames = requirements_.extensions.data()};
    check(vkCreateDevice(handles_.physical, &info, nullptr, &handles_.device));
    vkGetDeviceQueue(handles_.device, handles_.queue_family, 0, &queue_);
  }

  void create_commands() {
    const VkCommandPoolCreateInfo pool{.sType = VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO,
                                       .flags = VK_COMMAND_POOL_CREATE_RESET_COMMAND_BUFFER_BIT,
                                       .queueFamilyIndex = handles_.queue_family};
    check(vkCreateCommandPool(handles_.device, &pool, nullptr, &pool_));
    const VkCommandBufferAllocateInfo info{
        .sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO, .commandPool = pool_, .commandBufferCount = 1};
    check(vkAllocateCommandBuffers(handles_.device, &info, &commands_));
  }

  [[nodiscard]] std::uint32_t mappable_type(std::uint32_t allowed) const {
    constexpr VkMemoryPropertyFlags wanted = VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT;
    VkPhysicalDeviceMemoryProperties memory{};
    vkGetPhysicalDeviceMemoryProperties(handles_.physical, &memory);
    for (std::uint32_t i = 0; i < memory.memoryTypeCount; ++i) {
      if ((allowed >> i & 1) != 0 && (memory.memoryTypes[i].propertyFlags & wanted) == wanted) return i;
    }
    throw std::runtime_error("no memory can be mapped");
  }

  lanesort::vulkan::Requirements requirements_;
  lanesort::vulkan::Handles handles_;
  VkQueue queue_ = nullptr;
  VkCommandPool pool_ = nullptr;
  VkCommandBuffer commands_ = nullptr;
  std::vector<VkBuffer> buffers_;
  std::vector<VkDeviceMemory> memories_;
};

}  // namespace engine
