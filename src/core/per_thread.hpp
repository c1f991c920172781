#pragma once

#include <utility>

namespace lanesort {

/// The calling thread's own `T`, for storage that keeps its capacity from call to call.
///
/// Unlike a `thread_local T`, it is still there for a call from a static object's destructor or an `atexit` handler,
/// which run after the main thread's objects are destroyed. Such a late call gets a new one, which is never freed.
template <class T>
T& per_thread() {
  thread_local constinit T* object = nullptr;
  thread_local constinit bool ended = false;
  struct Owner {
    ~Owner() {
      delete std::exchange(object, nullptr);
      ended = true;
    }
  };
  if (object == nullptr) {
    object = new T;
    if (!ended) [[maybe_unused]]
      thread_local const Owner owner;
  }
  return *object;
}

}  // namespace lanesort
