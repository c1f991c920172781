// A launch need only pass the arguments that its kernel uses.
#pragma once

#include <cstdint>
#include <vector>

#include "kernel/kernel.hpp"

namespace lanesort::ir {

/// The old number of each argument that is left.
struct UsedArguments {
  std::vector<std::uint32_t> buffers;
  std::vector<std::uint32_t> scalars;
};

/// Numbers the kernel's arguments by first use, after those that are `kept` in any case.
UsedArguments drop_unused_arguments(Kernel& kernel, UsedArguments kept = {});

}  // namespace lanesort::ir
