// Runs a grid on the host: one group at a time, with a fiber for each of its threads.
#pragma once

#include <string>

#include "device.hpp"

namespace stand_in {

struct Grid {
  Triple groups;
  Triple shape;
  unsigned width;
  unsigned local_bytes;
};

/// Gives what went wrong, or nothing. One call at a time.
std::string run_grid(const KernelInfo& kernel, const Grid& grid, void** arguments);

}  // namespace stand_in
