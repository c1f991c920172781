#pragma once

#include <lanesort/detail/export.hpp>

namespace lanesort::detail {

LANESORT_API void call_allocating(void (*call)(const void* step), const void* step);

/// Calls `step`, and turns `std::bad_alloc` into `OutOfMemory`. The `try` is in the library, so that the headers
/// compile without exceptions.
template <class Step>
void allocating(const Step& step) {
  call_allocating([](const void* erased) { (*static_cast<const Step*>(erased))(); }, &step);
}

}  // namespace lanesort::detail
