#pragma once

#include <optional>

#include <lanesort/detail/kernel_call.hpp>

#include "core/backend.hpp"

namespace lanesort::detail {

/// `run_kernel` with a grid that overrules the back end's, so that a benchmark can time both kinds.
void run_kernel(const KernelCall& call, const KernelOptions& options, std::optional<GridKind> forced);

}  // namespace lanesort::detail
