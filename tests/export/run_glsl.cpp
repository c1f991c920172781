// Runs the plan.json of the current folder, as docs/exported-plans.md describes, with Vulkan alone. Each kernel has
// been compiled to FILE.spv with SPILLED_ARGUMENTS. Each buffer is read from the file of its name, and written back.
#include <cstdio>
#include <fstream>
#include <map>

#include <nlohmann/json.hpp>

#include "frame_loop_engine.hpp"

namespace {

using engine::check;

VkPipeline make_pipeline(VkDevice device, VkPipelineLayout layout, const std::string& path) {
  std::ifstream file(path, std::ios::binary | std::ios::ate);
  std::vector<std::uint32_t> code(file.tellg() / 4);
  file.seekg(0).read(reinterpret_cast<char*>(code.data()), 4 * std::ssize(code));
  const VkShaderModuleCreateInfo source{
      .sType = VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO, .codeSize = 4 * code.size(), .pCode = code.data()};
  VkComputePipelineCreateInfo info{.sType = VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO,
                                   .stage = {.sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO,
                                             .stage = VK_SHADER_STAGE_COMPUTE_BIT,
                                             .pName = "main"},
                                   .layout = layout};
  check(vkCreateShaderModule(device, &source, nullptr, &info.stage.module));
  VkPipeline pipeline = nullptr;
  check(vkCreateComputePipelines(device, nullptr, 1, &info, nullptr, &pipeline));
  vkDestroyShaderModule(device, info.stage.module, nullptr);
  return pipeline;
}

void run_plan(const nlohmann::json& plan) {
  engine::Engine engine;
  VkDevice device = engine.handles().device;
  const auto address_of = [&](VkBuffer buffer) {
    const VkBufferDeviceAddressInfo info{VK_STRUCTURE_TYPE_BUFFER_DEVICE_ADDRESS_INFO, nullptr, buffer};
    return vkGetBufferDeviceAddress(device, &info);
  };
  std::map<std::string, engine::Buffer<char>> buffers{{"scratch", engine.make_buffer<char>(plan["scratch_bytes"])}};
  for (const auto& buffer : plan["buffers"]) buffers[buffer["name"]] = engine.make_buffer<char>(buffer["bytes"]);
  for (const auto& [name, buffer] : buffers) {
    std::ranges::fill(buffer.mapped, 'Z');
    std::ifstream(name, std::ios::binary).read(buffer.mapped.data(), std::ssize(buffer.mapped));
  }

  const VkPushConstantRange pushed{VK_SHADER_STAGE_COMPUTE_BIT, 0, sizeof(VkDeviceAddress)};
  const VkPipelineLayoutCreateInfo layout_info{.sType = VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO,
                                               .pushConstantRangeCount = 1,
                                               .pPushConstantRanges = &pushed};
  VkPipelineLayout layout = nullptr;
  check(vkCreatePipelineLayout(device, &layout_info, nullptr, &layout));
  std::vector<VkPipeline> pipelines;
  for (const auto& kernel : plan["kernels"])
    pipelines.push_back(make_pipeline(device, layout, kernel["file"].get<std::string>() + ".spv"));

  // Each step is a submission of its own, and waits for the one before.
  for (const auto& step : plan["steps"]) {
    VkCommandBuffer commands = engine.begin();
    if (step.contains("zero")) {
      const auto& range = step["zero"];
      vkCmdFillBuffer(commands, buffers.at(range["buffer"]).handle, range["offset"], range["bytes"], 0);
    } else {
      std::vector<std::uint32_t> words;
      for (const auto& range : step["buffers"]) {
        const VkDeviceAddress address =
            address_of(buffers.at(range["buffer"]).handle) + range["offset"].get<std::uint64_t>();
        words.insert(words.end(), {static_cast<std::uint32_t>(address), static_cast<std::uint32_t>(address >> 32)});
      }
      for (const std::uint32_t scalar : step["scalars"]) words.push_back(scalar);
      const auto arguments = engine.make_buffer<std::uint32_t>(words.size());
      std::ranges::copy(words, arguments.mapped.begin());
      const VkDeviceAddress address = address_of(arguments.handle);
      vkCmdBindPipeline(commands, VK_PIPELINE_BIND_POINT_COMPUTE, pipelines.at(step["kernel"]));
      vkCmdPushConstants(commands, layout, VK_SHADER_STAGE_COMPUTE_BIT, 0, sizeof address, &address);
      vkCmdDispatch(commands, step["groups"][0], step["groups"][1], step["groups"][2]);
    }
    engine.barrier();
    engine.end();
    engine.submit();
  }
  for (const auto& [name, buffer] : buffers)
    std::ofstream(name, std::ios::binary).write(buffer.mapped.data(), std::ssize(buffer.mapped));
  for (VkPipeline pipeline : pipelines) vkDestroyPipeline(device, pipeline, nullptr);
  vkDestroyPipelineLayout(device, layout, nullptr);
}

}  // namespace

int main() try { run_plan(nlohmann::json::parse(std::ifstream("plan.json"))); } catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
