// Devices, buffers and command buffers that belong to a Vulkan program. This header needs none of Vulkan's.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

#include <lanesort/view.hpp>

// What `VkInstance` and the other handles point to.
struct VkInstance_T;
struct VkPhysicalDevice_T;
struct VkDevice_T;
struct VkBuffer_T;
struct VkCommandBuffer_T;
struct VkPhysicalDeviceFeatures2;

namespace lanesort {
namespace detail {

/// The elements of `layout`, from `byte_offset` in `buffer`.
LANESORT_API ArrayRef on_vulkan(const Device& device, VkBuffer_T* buffer, std::size_t byte_offset, ArrayRef layout);

}  // namespace detail

namespace vulkan {

/// What to enable for lanesort. Of the features it needs only `bufferDeviceAddress`; the others make it faster.
struct Requirements {
  /// A chain for `VkDeviceCreateInfo::pNext`, with the structures of Vulkan 1.1 and 1.2. The caller may add to it.
  std::shared_ptr<VkPhysicalDeviceFeatures2> features;
  std::vector<const char*> extensions;
  /// `VkBufferUsageFlags` for arrays and scratch, whose memory needs `VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_BIT`.
  std::uint32_t buffer_usage = 0;
};

/// All that the device offers and lanesort can use. Its instance must have asked for Vulkan 1.2 or later.
///
/// Throws `Unsupported`, saying why, if lanesort cannot run on it.
LANESORT_API Requirements requirements(VkPhysicalDevice_T* physical);

struct Handles {
  VkInstance_T* instance = nullptr;
  VkPhysicalDevice_T* physical = nullptr;
  VkDevice_T* device = nullptr;
  std::uint32_t queue_family = 0;  // Of the command buffers that calls will be recorded in.
  const VkPhysicalDeviceFeatures2* enabled_features = nullptr;  // The chain that `device` was created with.
};

/// Adopts the caller's device. There the library submits nothing and allocates no device memory, so every call takes
/// a `queue`, and `scratch` if it needs any.
///
/// Each call makes a new device with its own pipelines, so keep the result. They are destroyed with the last copy of it
/// in any view, queue or plan, which must be after the recorded work has run and before the `VkDevice` is destroyed.
///
/// Throws `InvalidArgument` for a null handle or a queue family that runs no compute work, and `Unsupported` without
/// Vulkan 1.2 and `bufferDeviceAddress`.
LANESORT_API Device device(const Handles& handles);

/// Elements in row-major order, from `byte_offset` in a buffer of an adopted device.
///
/// Throws `InvalidArgument` if the view does not fit in the buffer's memory.
template <class T>
View<T> view(const Device& device, VkBuffer_T* buffer, std::size_t byte_offset, const Shape& shape) {
  return View<T>(detail::on_vulkan(device, buffer, byte_offset, lanesort::view<T>(nullptr, shape).erased()));
}

/// The same with any strides, in elements. `byte_offset` is that of the element whose indices are all zero.
template <class T>
View<T> view(const Device& device, VkBuffer_T* buffer, std::size_t byte_offset, const Shape& shape,
             const Shape& strides) {
  return View<T>(detail::on_vulkan(device, buffer, byte_offset, lanesort::view<T>(nullptr, shape, strides).erased()));
}

/// A command buffer that is recording, outside any render pass. A call on it acts as one compute dispatch that reads
/// and writes its arrays and scratch: the caller puts barriers around it. It replaces the bound compute pipeline and
/// the push constants.
LANESORT_API Queue queue(const Device& device, VkCommandBuffer_T* command_buffer);

}  // namespace vulkan
}  // namespace lanesort
