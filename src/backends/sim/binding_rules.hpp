// What WebGPU's validation refuses, for a simulated device that has bindings.
#pragma once

#include <span>

#include "core/backend.hpp"
#include "kernel/kernel.hpp"

namespace lanesort::backends::sim {

/// Throws `Unsupported` for addresses, too many bindings, a fence, or a barrier that the device lacks or cannot prove.
void check_kernel_with_bindings(const ir::Kernel& kernel, const DeviceFacts& facts);

/// Throws `DeviceError` for a misaligned range, writable ones that overlap, or an allocation that is bound both ways.
void check_bound_ranges(const ir::Kernel& kernel, std::span<const Buffer> ranges, const DeviceFacts& facts);

}  // namespace lanesort::backends::sim
