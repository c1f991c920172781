#include "core/shortage.hpp"

#include <lanesort/detail/allocating.hpp>

namespace lanesort {
namespace {

/// A copy of an error shares its message, and so allocates nothing.
struct Spares {
  OutOfMemory early{"host memory ran out"};
  DeviceError late{"host memory ran out while work was being started"};
};

const Spares& spares() {
  static const auto& only = *new Spares;
  return only;
}

[[maybe_unused]] const Spares& made_while_there_is_memory = spares();

}  // namespace

void throw_host_shortage() { throw OutOfMemory(spares().early); }

void detail::call_allocating(void (*call)(const void* step), const void* step) try {
  call(step);
} catch (const std::bad_alloc&) {
  throw_host_shortage();
}

void throw_late_shortage(const char* message) {
  try {
    if (message != nullptr) throw DeviceError(message);
  } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): the preallocated error is thrown instead.
  }
  throw DeviceError(spares().late);
}

}  // namespace lanesort
