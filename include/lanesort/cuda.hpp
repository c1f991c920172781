// Memory and streams that belong to a CUDA program. This header needs none of CUDA's.
#pragma once

#include <lanesort/view.hpp>

struct CUstream_st;  // What `cudaStream_t` and `CUstream` point to.

namespace lanesort {
namespace detail {

/// The same addresses, on the device that holds them.
LANESORT_API ArrayRef on_cuda(ArrayRef array);

}  // namespace detail

namespace cuda {

/// Device or managed memory in row-major order, on the device that holds it. Nothing is copied.
///
/// Throws `InvalidArgument` if either end of the view is not CUDA memory, and `Unsupported` if there is no driver.
template <class T>
View<T> view(T* pointer, const Shape& shape) {
  return View<T>(detail::on_cuda(lanesort::view(pointer, shape).erased()));
}

/// The same with any strides, in elements. `pointer` is the element whose indices are all zero.
template <class T>
View<T> view(T* pointer, const Shape& shape, const Shape& strides) {
  return View<T>(detail::on_cuda(lanesort::view(pointer, shape, strides).erased()));
}

/// The caller's stream, which must outlive the calls that are given it, on the device that it belongs to.
///
/// `cudaStreamLegacy` and `cudaStreamPerThread` belong to the current device. A null stream is always the legacy one,
/// whatever the caller's compiler flags. Throws `InvalidArgument` for a stream outside its device's primary context,
/// which is the one that the runtime API uses.
LANESORT_API Queue queue(CUstream_st* stream);

}  // namespace cuda
}  // namespace lanesort
