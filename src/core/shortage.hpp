// What a call throws when memory runs out. `OutOfMemory` promises that no data has been touched, so a shortage that
// comes once work may have started is a `DeviceError`. Neither needs memory to be thrown.
#pragma once

#include <new>

#include <lanesort/error.hpp>

namespace lanesort {

/// For a handler of `std::bad_alloc`: throws `OutOfMemory`.
[[noreturn]] void throw_host_shortage();

/// Throws `DeviceError`, with this message if there is one and memory for it.
[[noreturn]] void throw_late_shortage(const char* message);

/// Calls `work`, which may have changed data by the time that it fails.
template <class Work>
void changing_data(const Work& work) {
  try {
    work();
  } catch (const OutOfMemory& error) {
    throw_late_shortage(error.what());
  } catch (const std::bad_alloc&) {
    throw_late_shortage(nullptr);
  }
}

}  // namespace lanesort
