// From a kernel to SPIR-V.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "kernel/kernel.hpp"

namespace lanesort::backends::vulkan {

/// A kernel as GLSL. It takes only the arguments that it uses: 8 bytes for each buffer, then 4 for each scalar.
struct Shader {
  std::vector<std::uint32_t> buffers;  // Their numbers among the launch's.
  std::vector<std::uint32_t> scalars;
  bool spilled = false;  // The arguments are too many to push, so their address is pushed.
  std::string macros;
  std::string source;

  [[nodiscard]] std::uint32_t argument_bytes() const {
    return static_cast<std::uint32_t>(8 * buffers.size() + 4 * scalars.size());
  }
};

Shader make_shader(ir::Kernel kernel, const std::string& device_macros, std::uint32_t push_bytes);

/// Throws `DeviceError`, with glslang's messages, if the shader does not compile.
std::vector<std::uint32_t> compile_to_spirv(const Shader& shader);

std::string compiler_version();

}  // namespace lanesort::backends::vulkan
