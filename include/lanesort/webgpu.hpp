// Devices, buffers and command encoders that belong to a WebGPU program. This header does not need <webgpu.h>.
#pragma once

#include <cstddef>
#include <functional>

#include <lanesort/view.hpp>

// What `WGPUInstance` and the other handles point to.
struct WGPUInstanceImpl;
struct WGPUAdapterImpl;
struct WGPUDeviceImpl;
struct WGPUBufferImpl;
struct WGPUCommandEncoderImpl;

namespace lanesort {
namespace detail {

/// The elements of `layout`, from `byte_offset` in `buffer`.
LANESORT_API ArrayRef on_webgpu(const Device& device, WGPUBufferImpl* buffer, std::size_t byte_offset, ArrayRef layout);

}  // namespace detail

namespace webgpu {

struct Handles {
  WGPUInstanceImpl* instance = nullptr;
  WGPUAdapterImpl* adapter = nullptr;
  WGPUDeviceImpl* device = nullptr;
  /// Gives a function of the library that made the handles, such as "wgpuDeviceCreateBuffer", or null if it has none of
  /// that name. Leave it empty if the program is linked to that library dynamically, or has opened wgpu-native.
  std::function<void*(const char* name)> find_function;
};

/// Adopts the caller's device, and retains it. It works within the limits and features that the device was made with:
/// the default ones are enough, and subgroups and higher limits make it faster. If the device has subgroups, this
/// submits a small kernel that tests them, and waits for the device's queue.
///
/// Each call makes a new device with its own pipelines, so keep the result.
///
/// Throws `InvalidArgument` for a null handle, and `Unsupported` if the library's functions cannot be found.
LANESORT_API Device device(const Handles& handles);

/// Elements in row-major order, from `byte_offset` in a buffer of the device. The buffer is not retained. It needs the
/// usage `Storage`; for scratch, also `CopyDst`; and for `copy` or `to_host`, `CopySrc` or `CopyDst`.
///
/// Throws `InvalidArgument` if the view does not fit in the buffer, and `Unsupported` if it is too large to bind.
template <class T>
View<T> view(const Device& device, WGPUBufferImpl* buffer, std::size_t byte_offset, const Shape& shape) {
  return View<T>(detail::on_webgpu(device, buffer, byte_offset, lanesort::view<T>(nullptr, shape).erased()));
}

/// The same with any strides, in elements. `byte_offset` is that of the element whose indices are all zero.
template <class T>
View<T> view(const Device& device, WGPUBufferImpl* buffer, std::size_t byte_offset, const Shape& shape,
             const Shape& strides) {
  return View<T>(detail::on_webgpu(device, buffer, byte_offset, lanesort::view<T>(nullptr, shape, strides).erased()));
}

/// A command encoder with no pass open. A call on it only records, and leaves no pass open. Without a queue, a call
/// submits its work to the device's own.
LANESORT_API Queue queue(const Device& device, WGPUCommandEncoderImpl* encoder);

}  // namespace webgpu
}  // namespace lanesort
