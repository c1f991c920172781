#include "backends/vulkan/recorder.hpp"

#include <cstring>

#include <fmt/format.h>

#include <lanesort/error.hpp>

#include "backends/cached_compile.hpp"

namespace lanesort::backends::vulkan {
namespace {

constexpr VkPipelineStageFlags work_stages = VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT | VK_PIPELINE_STAGE_TRANSFER_BIT;
constexpr VkAccessFlags work_writes = VK_ACCESS_SHADER_WRITE_BIT | VK_ACCESS_TRANSFER_WRITE_BIT;
constexpr VkAccessFlags work_reads = VK_ACCESS_SHADER_READ_BIT | VK_ACCESS_TRANSFER_READ_BIT;

/// A disk cache entry: the length of the SPIR-V in words, the SPIR-V, then the driver's pipeline cache.
struct Binary {
  std::vector<std::uint32_t> spirv;
  std::string pipeline_cache;

  static Binary parse(const std::string& bytes) {
    std::uint32_t words = 0;
    if (bytes.size() >= 4) std::memcpy(&words, bytes.data(), 4);
    if (words == 0 || words >= bytes.size() / 4) throw Error("it holds no SPIR-V");
    Binary binary{std::vector<std::uint32_t>(words), bytes.substr(4 + 4 * std::size_t{words})};
    std::memcpy(binary.spirv.data(), bytes.data() + 4, 4 * binary.spirv.size());
    return binary;
  }

  [[nodiscard]] std::string bytes() const {
    const auto words = static_cast<std::uint32_t>(spirv.size());
    return std::string(reinterpret_cast<const char*>(&words), 4)
        .append(reinterpret_cast<const char*>(spirv.data()), 4 * spirv.size())
        .append(pipeline_cache);
  }
};

}  // namespace

Recorder::Recorder(const LogicalDevice& device, const DeviceReport& report) : device_(device), report_(report) {
  const VkPushConstantRange range{VK_SHADER_STAGE_COMPUTE_BIT, 0, report.push_bytes};
  layout_ = device.make(device.create_pipeline_layout, device.destroy_pipeline_layout,
                        {.sType = VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO,
                         .pushConstantRangeCount = 1,
                         .pPushConstantRanges = &range},
                        "create a pipeline layout");
}

std::unique_ptr<Pipeline> Recorder::build(const ir::Kernel& kernel, const std::vector<std::uint32_t>& spirv,
                                          std::string& cached) const {
  const auto shader = device_.make(
      device_.create_shader_module, device_.destroy_shader_module,
      {.sType = VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO, .codeSize = 4 * spirv.size(), .pCode = spirv.data()},
      "load " + kernel.name);
  const auto cache = device_.make(device_.create_pipeline_cache, device_.destroy_pipeline_cache,
                                  {.sType = VK_STRUCTURE_TYPE_PIPELINE_CACHE_CREATE_INFO,
                                   .initialDataSize = cached.size(),
                                   .pInitialData = cached.data()},
                                  "create a pipeline cache");

  const VkPipelineShaderStageRequiredSubgroupSizeCreateInfoEXT width{
      .sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_REQUIRED_SUBGROUP_SIZE_CREATE_INFO_EXT,
      .requiredSubgroupSize = kernel.subgroup_width};
  VkComputePipelineCreateInfo info{.sType = VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO,
                                   .stage = {.sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO,
                                             .stage = VK_SHADER_STAGE_COMPUTE_BIT,
                                             .module = shader.get(),
                                             .pName = "main"},
                                   .layout = layout_.get()};
  if (kernel.subgroup_width > 1 && report_.pins_width) info.stage.pNext = &width;
  if (kernel.subgroup_width > 1 && report_.full_subgroups) {
    info.stage.flags = VK_PIPELINE_SHADER_STAGE_CREATE_REQUIRE_FULL_SUBGROUPS_BIT_EXT;
  }
  VkPipeline made = nullptr;
  check(device_.create_compute_pipelines(device_.handle, cache.get(), 1, &info, nullptr, &made),
        "compile " + kernel.name);
  Owned<VkPipeline> owner(made, {device_.handle, device_.destroy_pipeline});

  std::size_t bytes = 0;
  const auto read_cache = [&](void* to) {  // Optional: it only saves compile time.
    const bool read = device_.get_pipeline_cache_data(device_.handle, cache.get(), &bytes, to) == VK_SUCCESS;
    cached.resize(read ? bytes : 0);
    return read;
  };
  if (read_cache(nullptr)) read_cache(cached.data());

  auto pipeline = std::make_unique<Pipeline>();
  pipeline->handle = std::move(owner);
  return pipeline;
}

std::unique_ptr<Pipeline> Recorder::compile(const ir::Kernel& kernel) const {
  const Shader shader = make_shader(kernel, report_.macros, report_.push_bytes);
  if (shader.argument_bytes() > max_spilled_bytes) {
    throw Unsupported(fmt::format("{} has {} bytes of arguments, and the limit on {} is {}", kernel.name,
                                  shader.argument_bytes(), report_.facts.name, max_spilled_bytes));
  }
  const auto from_source = [&] {
    Binary binary{compile_to_spirv(shader)};
    declare_float_modes(binary.spirv, report_.float_modes);
    return Compiled{build(kernel, binary.spirv, binary.pipeline_cache), binary.bytes()};
  };
  const auto from_binary = [&](const std::string& bytes) {
    Binary binary = Binary::parse(bytes);
    return build(kernel, binary.spirv, binary.pipeline_cache);
  };
  const std::string toolchain = fmt::format("{}\n{}\n{}", report_.toolchain, compiler_version(), shader.macros);
  std::unique_ptr<Pipeline> pipeline(static_cast<Pipeline*>(
      load_or_compile({report_.facts.name, kernel.name, toolchain, shader.source, from_source, from_binary})
          .release()));
  pipeline->shader = {shader.buffers, shader.scalars, shader.spilled};
  return pipeline;
}

void Recorder::barrier(VkCommandBuffer commands, VkPipelineStageFlags next_stages, VkAccessFlags next_accesses) const {
  const VkMemoryBarrier memory{VK_STRUCTURE_TYPE_MEMORY_BARRIER, nullptr, work_writes, next_accesses};
  device_.cmd_pipeline_barrier(commands, work_stages, next_stages, 0, 1, &memory, 0, nullptr, 0, nullptr);
}

void Recorder::keep_order(VkCommandBuffer commands) const { barrier(commands, work_stages, work_reads | work_writes); }

void Recorder::publish(VkCommandBuffer commands) const {
  barrier(commands, VK_PIPELINE_STAGE_HOST_BIT, VK_ACCESS_HOST_READ_BIT);
}

VkDeviceAddress Recorder::address_of(const Buffer& buffer) const {
  if (buffer.memory == nullptr) return 0;  // An empty array.
  const VkBufferDeviceAddressInfo info{VK_STRUCTURE_TYPE_BUFFER_DEVICE_ADDRESS_INFO, nullptr, buffer_of(buffer)};
  return device_.get_buffer_device_address(device_.handle, &info) + buffer.offset;
}

void Recorder::copy(VkCommandBuffer commands, const Buffer& to, const Buffer& from) const {
  const VkBufferCopy region{from.offset, to.offset, from.bytes};
  keep_order(commands);
  device_.cmd_copy_buffer(commands, buffer_of(from), buffer_of(to), 1, &region);
}

void Recorder::zero(VkCommandBuffer commands, const Buffer& words) const {
  keep_order(commands);
  device_.cmd_fill_buffer(commands, buffer_of(words), words.offset, words.bytes, 0);
}

void Recorder::launch(VkCommandBuffer commands, const Launch& launch, const Buffer& last_buffer) const {
  const auto& pipeline = static_cast<const Pipeline&>(*launch.program);
  const Shader& shader = pipeline.shader;
  std::array<std::uint32_t, max_spilled_bytes / 4> words;
  std::uint32_t count = 0;
  const auto append_address = [&](const Buffer& buffer) {
    const VkDeviceAddress address = address_of(buffer);
    words[count++] = static_cast<std::uint32_t>(address);
    words[count++] = static_cast<std::uint32_t>(address >> 32);
  };
  for (const std::uint32_t i : shader.buffers)
    append_address(i < launch.buffers.size() ? launch.buffers[i] : last_buffer);
  for (const std::uint32_t i : shader.scalars) words[count++] = launch.scalars[i];

  if (shader.spilled) {
    if (launch.argument_room.bytes < 4 * count) {
      throw Unsupported(fmt::format("a kernel has {} bytes of arguments, and with no scratch the limit on {} is {}",
                                    4 * count, report_.facts.name, report_.push_bytes));
    }
    keep_order(commands);
    device_.cmd_update_buffer(commands, buffer_of(launch.argument_room), launch.argument_room.offset, 4 * count,
                              words.data());
    count = 0;
    append_address(launch.argument_room);
  }
  if (shader.spilled || launch.follows != Follows::earlier_calls) keep_order(commands);
  device_.cmd_bind_pipeline(commands, VK_PIPELINE_BIND_POINT_COMPUTE, pipeline.handle.get());
  if (count > 0)
    device_.cmd_push_constants(commands, layout_.get(), VK_SHADER_STAGE_COMPUTE_BIT, 0, 4 * count, words.data());
  device_.cmd_dispatch(commands, launch.groups[0], launch.groups[1], launch.groups[2]);
}

}  // namespace lanesort::backends::vulkan
