// Asks for IEEE arithmetic as far as a device lets a kernel ask. The modes are written into the SPIR-V, since glslang
// keeps only the last width for which a shader declares one.
#pragma once

#include <vulkan/vulkan_core.h>

#include <cstdint>
#include <vector>

namespace lanesort::backends::vulkan {

/// An execution mode that the device offers for all of `widths`, and that a kernel sets for all of them or none.
struct FloatMode {
  std::uint32_t capability = 0;  // These two are as SPIR-V numbers them.
  std::uint32_t mode = 0;
  std::vector<std::uint32_t> widths;
};

std::vector<FloatMode> float_modes_of(const VkPhysicalDeviceVulkan12Properties& device);

/// Declares, for the module's one entry point, the modes that bear on its types.
void declare_float_modes(std::vector<std::uint32_t>& spirv, const std::vector<FloatMode>& modes);

}  // namespace lanesort::backends::vulkan
