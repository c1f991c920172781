// Memory and streams that belong to a HIP program. This header needs none of HIP's.
#pragma once

#include <lanesort/view.hpp>

struct ihipStream_t;  // What `hipStream_t` points to.

namespace lanesort {
namespace detail {

/// The same addresses, on the device that holds them.
LANESORT_API ArrayRef on_hip(ArrayRef array);

}  // namespace detail

namespace hip {

/// Device or managed memory in row-major order, on the device that holds it. Nothing is copied.
///
/// Throws `InvalidArgument` if either end of the view is not HIP memory, and `Unsupported` if there is no driver.
template <class T>
View<T> view(T* pointer, const Shape& shape) {
  return View<T>(detail::on_hip(lanesort::view(pointer, shape).erased()));
}

/// The same with any strides, in elements. `pointer` is the element whose indices are all zero.
template <class T>
View<T> view(T* pointer, const Shape& shape, const Shape& strides) {
  return View<T>(detail::on_hip(lanesort::view(pointer, shape, strides).erased()));
}

/// The caller's stream, which must outlive the calls that are given it, on the device that it belongs to.
///
/// `hipStreamLegacy` and `hipStreamPerThread` belong to the current device. A null stream is always the legacy one,
/// whatever the caller's compiler flags.
LANESORT_API Queue queue(ihipStream_t* stream);

}  // namespace hip
}  // namespace lanesort
