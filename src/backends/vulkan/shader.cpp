#include "backends/vulkan/shader.hpp"

#include <fmt/format.h>
#include <glslang/Public/ResourceLimits.h>
#include <glslang/Public/ShaderLang.h>
#if __has_include(<SPIRV/GlslangToSpv.h>)  // In glslang's own source tree.
#include <SPIRV/GlslangToSpv.h>
#else
#include <glslang/SPIRV/GlslangToSpv.h>
#endif

#include <lanesort/error.hpp>

#include "kernel/printer.hpp"
#include "kernel/used_arguments.hpp"

namespace lanesort::backends::vulkan {

Shader make_shader(ir::Kernel kernel, const std::string& device_macros, std::uint32_t push_bytes) {
  auto [buffers, scalars] = ir::drop_unused_arguments(kernel);
  Shader shader{std::move(buffers), std::move(scalars)};
  shader.spilled = shader.argument_bytes() > push_bytes;
  shader.macros = fmt::format("{}#define SPILLED_ARGUMENTS {:d}\n", device_macros, shader.spilled);
  shader.source = ir::print(kernel, ir::glsl_dialect());
  return shader;
}

std::vector<std::uint32_t> compile_to_spirv(const Shader& shader) {
  // glslang is never finalised, as the process may have other users of it.
  [[maybe_unused]] static const bool initialised = glslang::InitializeProcess();
  constexpr auto rules = static_cast<EShMessages>(EShMsgSpvRules | EShMsgVulkanRules);

  glslang::TShader unit(EShLangCompute);
  const char* const text = shader.source.c_str();
  unit.setStrings(&text, 1);
  unit.setPreamble(shader.macros.c_str());
  unit.setEnvInput(glslang::EShSourceGlsl, EShLangCompute, glslang::EShClientVulkan, 100);
  unit.setEnvClient(glslang::EShClientVulkan, glslang::EShTargetVulkan_1_2);
  unit.setEnvTarget(glslang::EShTargetSpv, glslang::EShTargetSpv_1_5);
  glslang::TProgram program;
  program.addShader(&unit);
  if (!unit.parse(GetDefaultResources(), 450, false, rules) || !program.link(rules)) {
    throw DeviceError(fmt::format("glslang failed to compile {}\n{}{}",
                                  shader.source.substr(0, shader.source.find('\n')), unit.getInfoLog(),
                                  program.getInfoLog()));
  }
  std::vector<std::uint32_t> spirv;
  glslang::GlslangToSpv(*program.getIntermediate(EShLangCompute), spirv);
  return spirv;
}

std::string compiler_version() {
  const glslang::Version version = glslang::GetVersion();
  return fmt::format("glslang {}.{}.{}", version.major, version.minor, version.patch);
}

}  // namespace lanesort::backends::vulkan
