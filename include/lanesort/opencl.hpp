// Contexts, buffers and command queues that belong to an OpenCL program. This header needs none of OpenCL's.
#pragma once

#include <cstddef>

#include <lanesort/view.hpp>

// What `cl_context`, `cl_device_id`, `cl_mem` and `cl_command_queue` point to.
struct _cl_context;
struct _cl_device_id;
struct _cl_mem;
struct _cl_command_queue;

namespace lanesort {
namespace detail {

/// The elements of `layout`, from `byte_offset` in `buffer`.
LANESORT_API ArrayRef on_opencl(const Device& device, _cl_mem* buffer, std::size_t byte_offset, ArrayRef layout);

}  // namespace detail

namespace opencl {

/// A device in the caller's context, which it retains. Each call makes a new device, with its own queue, kernels and
/// scratch, so keep the result.
///
/// Throws `InvalidArgument` if `id` is not in the context, and `Unsupported` if it cannot run lanesort's kernels.
LANESORT_API Device device(_cl_context* context, _cl_device_id* id);

/// Elements in row-major order, from `byte_offset` in a buffer of the device's context. The buffer is not retained.
///
/// Throws `InvalidArgument` if the buffer is of another context, if the view does not fit in it, or if its flags forbid
/// kernels to read it or, unless `T` is const, to write it.
template <class T>
View<T> view(const Device& device, _cl_mem* buffer, std::size_t byte_offset, const Shape& shape) {
  return View<T>(detail::on_opencl(device, buffer, byte_offset, lanesort::view<T>(nullptr, shape).erased()));
}

/// The same with any strides, in elements. `byte_offset` is that of the element whose indices are all zero.
template <class T>
View<T> view(const Device& device, _cl_mem* buffer, std::size_t byte_offset, const Shape& shape, const Shape& strides) {
  return View<T>(detail::on_opencl(device, buffer, byte_offset, lanesort::view<T>(nullptr, shape, strides).erased()));
}

/// The caller's command queue, which is not retained.
///
/// Throws `InvalidArgument` if it is of another context or device, or runs commands out of order.
LANESORT_API Queue queue(const Device& device, _cl_command_queue* command_queue);

}  // namespace opencl
}  // namespace lanesort
