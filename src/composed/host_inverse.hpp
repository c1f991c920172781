// The inverse of `unique` on the CPU, in one pass.
#pragma once

#include "composed/composed.hpp"

namespace lanesort::composed {

/// `out[positions[i]]` becomes the number of the run that holds `i`. The offsets end with the number of positions. All
/// three are contiguous, and equally wide.
void scatter_runs_on_host(const ArrayRef& offsets, const ArrayRef& positions, const ArrayRef& out);

}  // namespace lanesort::composed
