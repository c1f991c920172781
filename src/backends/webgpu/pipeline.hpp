// From a kernel to a compute pipeline.
#pragma once

#include <string>
#include <vector>

#include "backends/webgpu/logical_device.hpp"
#include "core/backend.hpp"
#include "kernel/dialect.hpp"

namespace lanesort::backends::webgpu {

struct Pipeline final : Program {
  std::string name;
  std::vector<std::uint32_t> buffers;  // Those of the kernel's that are bound.
  std::uint32_t argument_bytes = 0;
  Owned<wgpu::BindGroupLayout> layout;
  Owned<wgpu::ComputePipeline> handle;
};

class Compiler {
 public:
  /// Unless it `unrolls`, it also keeps the driver from unrolling the loops that ask for that.
  Compiler(const LogicalDevice& device, bool unrolls);

  /// The kernel must have bindings.
  [[nodiscard]] std::unique_ptr<Pipeline> compile(const ir::Kernel& kernel) const;

 private:
  [[nodiscard]] Owned<wgpu::ShaderModule> make_module(std::string_view name, std::string_view source) const;

  const LogicalDevice& device_;
  ir::Dialect dialect_ = ir::wgsl_dialect();
  bool takes_directives_ = true;  // naga has subgroups, and refuses the directives that WGSL wants with them.
};

}  // namespace lanesort::backends::webgpu
