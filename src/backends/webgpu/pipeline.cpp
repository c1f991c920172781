#include "backends/webgpu/pipeline.hpp"

#include <algorithm>
#include <chrono>

#include <fmt/format.h>

#include <lanesort/error.hpp>

#include "core/arithmetic.hpp"
#include "core/log.hpp"
#include "kernel/printer.hpp"

namespace lanesort::backends::webgpu {
namespace {

void remove_line(std::string& source, std::string_view start) {
  const std::size_t at = source.find(fmt::format("\n{}", start));
  if (at != std::string::npos) source.erase(at, source.find('\n', at + 1) - at);
}

}  // namespace

Compiler::Compiler(const LogicalDevice& device, bool unrolls) : device_(device) {
  if (!unrolls) {
    // The step gains a zero that the compiler cannot know.
    constexpr std::string_view kept = "for (var $v = $a; $v < $b; $v += $c | (groups.x >> 31u)) {";
    dialect_.rules.insert(dialect_.rules.begin(), {ir::Op::for_begin, kept, {.immediate = 1}});
    dialect_.unrolled_iteration.text = {};
  }
  try {
    static_cast<void>(make_module("directive", "enable subgroups;"));
  } catch (const DeviceError&) {
    takes_directives_ = false;
  }
}

Owned<wgpu::ShaderModule> Compiler::make_module(std::string_view name, std::string_view source) const {
  const wgpu::Api& api = device_.api();
  wgpu::ShaderSourceWGSL text{.code = wgpu::string_view(source)};
  const wgpu::ShaderModuleDescriptor descriptor{&text.chain, wgpu::string_view(name)};
  const std::string action = fmt::format("compile {}", name);
  if (api.device_create_shader_module_trusted == nullptr) {
    return device_.make(action, api.device_create_shader_module, api.shader_module_release, &descriptor);
  }
  // As on every other back end, no index is clamped and no loop is counted.
  return device_.make(action, api.device_create_shader_module_trusted, api.shader_module_release, &descriptor,
                      wgpu::native_shader_runtime_checks_none);
}

std::unique_ptr<Pipeline> Compiler::compile(const ir::Kernel& kernel) const {
  const auto start = std::chrono::steady_clock::now();
  const wgpu::Api& api = device_.api();
  const std::string action = fmt::format("compile {}", kernel.name);
  std::string source = ir::print(kernel, dialect_);
  if (!takes_directives_) {
    remove_line(source, "enable subgroups;");
    remove_line(source, "diagnostic(");
  }
  const Owned<wgpu::ShaderModule> module = make_module(kernel.name, source);

  auto pipeline = std::make_unique<Pipeline>();
  pipeline->name = kernel.name;
  pipeline->argument_bytes = round_up(4 * std::max(kernel.scalar_count, 1U), 16);
  std::vector<wgpu::BindGroupLayoutEntry> entries{{.buffer = {.type = wgpu::buffer_binding_type_uniform}}};
  for (std::uint32_t buffer = 0; buffer < kernel.buffer_count; ++buffer) {
    const ir::Access access = kernel.bindings[buffer];
    if (access == ir::Access::none) continue;
    const wgpu::Enum type =
        access == ir::Access::read ? wgpu::buffer_binding_type_read_only_storage : wgpu::buffer_binding_type_storage;
    entries.push_back({.binding = buffer + 1, .buffer = {.type = type}});
    pipeline->buffers.push_back(buffer);
  }
  const wgpu::BindGroupLayoutDescriptor group{.entry_count = entries.size(), .entries = entries.data()};
  pipeline->layout = device_.make(action, api.device_create_bind_group_layout, api.bind_group_layout_release, &group);
  const wgpu::BindGroupLayout only_group[] = {pipeline->layout.get()};
  const wgpu::PipelineLayoutDescriptor groups{.bind_group_layout_count = 1, .bind_group_layouts = only_group};
  const auto layout = device_.make(action, api.device_create_pipeline_layout, api.pipeline_layout_release, &groups);

  const std::string entry_point = ir::entry_point(kernel);
  const wgpu::ComputePipelineDescriptor descriptor{
      .label = wgpu::string_view(entry_point),
      .layout = layout.get(),
      .compute = {.module = module.get(), .entry_point = wgpu::string_view(entry_point)}};
  pipeline->handle =
      device_.make(action, api.device_create_compute_pipeline, api.compute_pipeline_release, &descriptor);
  const std::chrono::duration<double> time = std::chrono::steady_clock::now() - start;
  log_line("{}: compiled {} in {:.2f} s", device_.name(), kernel.name, time.count());
  return pipeline;
}

}  // namespace lanesort::backends::webgpu
