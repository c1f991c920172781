#include "backends/vulkan/float_modes.hpp"

#include <algorithm>
#include <array>

namespace lanesort::backends::vulkan {
namespace {

constexpr std::size_t header_words = 5;
constexpr std::uint32_t op_entry_point = 15, op_execution_mode = 16, op_capability = 17, op_type_float = 22;

using Widths = std::vector<std::uint32_t>;

std::vector<Widths> tied_widths(VkShaderFloatControlsIndependence independence) {
  if (independence == VK_SHADER_FLOAT_CONTROLS_INDEPENDENCE_ALL) return {{32}, {64}};
  if (independence == VK_SHADER_FLOAT_CONTROLS_INDEPENDENCE_32_BIT_ONLY) return {{32}, {16, 64}};
  return {{16, 32, 64}};
}

}  // namespace

std::vector<FloatMode> float_modes_of(const VkPhysicalDeviceVulkan12Properties& device) {
  std::vector<FloatMode> modes;
  const auto add = [&](std::uint32_t capability, std::uint32_t mode, VkShaderFloatControlsIndependence independence,
                       std::array<VkBool32, 3> offered) {
    for (const Widths& widths : tied_widths(independence)) {
      if (std::ranges::all_of(widths, [&](std::uint32_t width) { return offered[width / 32] != VK_FALSE; })) {
        modes.push_back({capability, mode, widths});
      }
    }
  };
  add(4464, 4459, device.denormBehaviorIndependence,
      {device.shaderDenormPreserveFloat16, device.shaderDenormPreserveFloat32, device.shaderDenormPreserveFloat64});
  add(4466, 4461, VK_SHADER_FLOAT_CONTROLS_INDEPENDENCE_ALL,
      {device.shaderSignedZeroInfNanPreserveFloat16, device.shaderSignedZeroInfNanPreserveFloat32,
       device.shaderSignedZeroInfNanPreserveFloat64});
  add(4467, 4462, device.roundingModeIndependence,
      {device.shaderRoundingModeRTEFloat16, device.shaderRoundingModeRTEFloat32, device.shaderRoundingModeRTEFloat64});
  return modes;
}

void declare_float_modes(std::vector<std::uint32_t>& spirv, const std::vector<FloatMode>& modes) {
  // An instruction's first word has its length above its opcode.
  Widths used;
  std::uint32_t entry_point = 0;
  std::size_t after_entry_point = 0;
  for (std::size_t at = header_words; at < spirv.size(); at += spirv[at] >> 16) {
    const std::uint32_t opcode = spirv[at] & 0xffff;
    if (opcode == op_type_float) used.push_back(spirv[at + 2]);
    if (opcode != op_entry_point) continue;
    entry_point = spirv[at + 2];
    after_entry_point = at + (spirv[at] >> 16);
  }

  std::vector<std::uint32_t> capabilities;
  std::vector<std::uint32_t> declarations;
  for (const FloatMode& each : modes) {
    if (std::ranges::find_first_of(each.widths, used) == each.widths.end()) continue;
    if (std::ranges::count(capabilities, each.capability) == 0) {
      capabilities.insert(capabilities.end(), {2 << 16 | op_capability, each.capability});
    }
    for (const std::uint32_t width : each.widths) {
      declarations.insert(declarations.end(), {4 << 16 | op_execution_mode, entry_point, each.mode, width});
    }
  }
  spirv.insert(spirv.begin() + after_entry_point, declarations.begin(), declarations.end());
  spirv.insert(spirv.begin() + header_words, capabilities.begin(), capabilities.end());
}

}  // namespace lanesort::backends::vulkan
