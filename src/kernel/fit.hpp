// Turns a traced kernel into the one that a device's back end gets.
#pragma once

#include <span>

#include "core/backend.hpp"
#include "kernel/passes.hpp"

namespace lanesort::ir {

/// Verifies a traced kernel, checks it against the device's limits, and lowers what the device lacks. `places` is used
/// only if the device has bindings.
Kernel fit_to_device(Kernel kernel, const DeviceFacts& facts, std::span<const BufferPlace> places);

std::uint32_t used_bindings(const Kernel& kernel);

}  // namespace lanesort::ir
