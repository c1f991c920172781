#include "core/per_thread.hpp"

#ifdef _WIN32
#include <windows.h>
#else
#include <pthread.h>
#endif

#include <new>

namespace lanesort {

#ifdef _WIN32
ThreadSlot::ThreadSlot(void (*destroy)(void*)) : key_(FlsAlloc(destroy)) {
  if (key_ == FLS_OUT_OF_INDEXES) throw std::bad_alloc();
}

void* ThreadSlot::get() const { return FlsGetValue(key_); }

void ThreadSlot::set(void* object) const {
  if (FlsSetValue(key_, object) == 0) throw std::bad_alloc();
}
#else
ThreadSlot::ThreadSlot(void (*destroy)(void*)) {
  pthread_key_t key{};
  if (pthread_key_create(&key, destroy) != 0) throw std::bad_alloc();
  key_ = key;
}

void* ThreadSlot::get() const { return pthread_getspecific(key_); }

void ThreadSlot::set(void* object) const {
  if (pthread_setspecific(key_, object) != 0) throw std::bad_alloc();
}
#endif

}  // namespace lanesort
