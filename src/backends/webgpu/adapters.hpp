// wgpu-native's adapters, and the facts of a device on any adapter.
#pragma once

#include <string>
#include <vector>

#include "backends/webgpu/logical_device.hpp"
#include "core/backend.hpp"

namespace lanesort::backends::webgpu {

struct Adapters {
  wgpu::Instance instance = nullptr;
  std::vector<wgpu::Adapter> usable;  // Discrete GPUs first, then other GPUs, then software.
};

/// Those of Metal, Direct3D 12 and Vulkan. Throws `Unsupported` if there is no library or no adapter.
const Adapters& native_adapters();

/// The optional features that the adapter has and kernels can use.
std::vector<wgpu::Enum> useful_features(const wgpu::Api& api, wgpu::Adapter adapter);

struct DeviceReport {
  DeviceFacts facts;                           // With a subgroup width of 1.
  std::vector<std::uint32_t> subgroup_widths;  // To probe, widest first.
  std::string toolchain;
  bool caps_loops = false;  // It is lavapipe: see loop_check.hpp.
};

DeviceReport report_on(const LogicalDevice& device, wgpu::Adapter adapter);

}  // namespace lanesort::backends::webgpu
