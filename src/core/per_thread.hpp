#pragma once

#include <memory>

namespace lanesort {

/// A pointer for each thread, which is passed to `destroy` when that thread ends. The slot is never given back.
class ThreadSlot {
 public:
  /// Throws `std::bad_alloc`, as `set` does.
  explicit ThreadSlot(void (*destroy)(void*));

  [[nodiscard]] void* get() const;
  void set(void* object) const;

 private:
  unsigned long key_;
};

/// The calling thread's own `T`, for storage that keeps its capacity from call to call.
///
/// Unlike a `thread_local T`, it is still there for a call from a static object's destructor or an `atexit` handler.
/// MinGW also frees a thread's `thread_local` objects before it runs their destructors.
template <class T>
T& per_thread() {
  static const ThreadSlot slot([](void* object) { delete static_cast<T*>(object); });
  if (void* object = slot.get()) return *static_cast<T*>(object);
  auto object = std::make_unique<T>();
  slot.set(object.get());
  return *object.release();
}

}  // namespace lanesort
