// lavapipe gives each thread 65,535 turns for all its loops together, and after that runs any loop's body once and says
// nothing. The tuned kernels stay far below that, but a user's kernel or a tiny explicit tile may not.
#pragma once

#include <cstdint>

#include "kernel/kernel.hpp"

namespace lanesort::backends::vulkan {

/// What the buffer that `add_loop_check` adds must hold.
struct LoopCheck {
  std::uint32_t failed = 0;
  std::uint32_t turns = 2;  // In memory, so that no compiler knows it.
};

/// Gives the kernel one more buffer, and a last loop of two turns that sets `failed` if it gets only one.
void add_loop_check(ir::Kernel& kernel);

}  // namespace lanesort::backends::vulkan
