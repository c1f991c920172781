// lavapipe gives each thread 65,535 iterations for all its loops together, and after that silently runs any loop's body
// only once. The tuned kernels stay far below that, but a user's kernel or a tiny explicit tile may not.
#pragma once

#include <cstdint>
#include <string_view>

#include "kernel/kernel.hpp"

namespace lanesort::backends {

/// What the buffer that `add_loop_check` adds must hold.
struct LoopCheck {
  std::uint32_t failed = 0;
  std::uint32_t iterations = 2;  // Read from memory, so that the compiler cannot unroll the loop.
};

/// Gives the kernel one more buffer, and a last loop of two iterations that sets `failed` if only one runs.
void add_loop_check(ir::Kernel& kernel);

/// Throws the `DeviceError` for a check that has failed.
[[noreturn]] void throw_loop_failure(std::string_view device);

}  // namespace lanesort::backends
