#include "faults/injection.hpp"

#include <sys/mman.h>

#include <cerrno>
#include <cstdlib>
#include <new>

namespace lanesort::test {
namespace {

bool is_its_turn(const char* name, unsigned role) {
  Injection& state = injection();
  if (state.struck != nullptr) return state.fault == Fault::every_allocation;
  if (state.turns_left-- > 0) return false;
  state.struck = name;
  state.struck_role = role;
  return true;
}

bool allocation_fails(const char* name) {
  const Injection& state = injection();
  const bool armed = state.fault == Fault::one_allocation || state.fault == Fault::every_allocation;
  return armed && !state.in_driver && is_its_turn(name, 0);
}

void count_allocation(const void* memory, int change) {
  if (memory != nullptr && injection().counts_memory && !injection().in_driver) live_host_allocations += change;
}

void* try_allocate(std::size_t bytes, std::align_val_t alignment = std::align_val_t{alignof(std::max_align_t)}) {
  void* memory = nullptr;
  if (allocation_fails("operator new") || posix_memalign(&memory, static_cast<std::size_t>(alignment), bytes) != 0) {
    return nullptr;
  }
  count_allocation(memory, 1);
  return memory;
}

void* or_throw(void* memory) { return memory != nullptr ? memory : throw std::bad_alloc(); }

void release(void* memory) {
  count_allocation(memory, -1);
  std::free(memory);
}

}  // namespace

Injection& injection() {
  thread_local constinit Injection own;
  return own;
}

bool strikes(const char* name, unsigned role) {
  const Injection& state = injection();
  if (state.fault != Fault::shortage && state.fault != Fault::failure) return false;
  return (role & (never_fails | destroys)) == 0 && (role & state.only_role) == state.only_role &&
         is_its_turn(name, role);
}

void passed(unsigned role) {
  if ((role & creates) != 0) ++live_driver_objects;
  if ((role & destroys) != 0) --live_driver_objects;
  if ((role & writes) != 0) ++injection().writes;
}

std::map<std::string, Hooker>& hookers() {
  static std::map<std::string, Hooker> all;
  return all;
}

}  // namespace lanesort::test

using namespace lanesort::test;

// Array forms are paired with each other, by the C++ library or by a sanitizer.
void* operator new(std::size_t bytes) { return or_throw(try_allocate(bytes)); }
void* operator new(std::size_t bytes, std::align_val_t alignment) { return or_throw(try_allocate(bytes, alignment)); }
void* operator new(std::size_t bytes, const std::nothrow_t& /*tag*/) noexcept { return try_allocate(bytes); }
void* operator new(std::size_t bytes, std::align_val_t alignment, const std::nothrow_t& /*tag*/) noexcept {
  return try_allocate(bytes, alignment);
}
void operator delete(void* memory) noexcept { release(memory); }
void operator delete(void* memory, std::size_t /*bytes*/) noexcept { release(memory); }
void operator delete(void* memory, std::align_val_t /*alignment*/) noexcept { release(memory); }
void operator delete(void* memory, std::size_t /*bytes*/, std::align_val_t /*alignment*/) noexcept { release(memory); }

// The linker sends the library's calls here.
// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming)
extern "C" decltype(mmap) __real_mmap;
extern "C" void* __wrap_mmap(void* address, std::size_t bytes, int access, int flags, int file, off_t offset) {
  if (!allocation_fails("mmap")) return __real_mmap(address, bytes, access, flags, file, offset);
  errno = ENOMEM;
  return MAP_FAILED;
}
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)
