// The types and constants of <webgpu.h> that the back end uses, declared here so that building needs no SDK. What is
// called native is from wgpu-native's <wgpu.h>.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

// The names are the header's, so that handles have its types.
struct WGPUAdapterImpl;
struct WGPUBindGroupImpl;
struct WGPUBindGroupLayoutImpl;
struct WGPUBufferImpl;
struct WGPUCommandBufferImpl;
struct WGPUCommandEncoderImpl;
struct WGPUComputePassEncoderImpl;
struct WGPUComputePipelineImpl;
struct WGPUDeviceImpl;
struct WGPUInstanceImpl;
struct WGPUPipelineLayoutImpl;
struct WGPUQueueImpl;
struct WGPUShaderModuleImpl;

/// Each name is the header's, without its prefix.
namespace lanesort::backends::wgpu {

using Adapter = WGPUAdapterImpl*;
using BindGroup = WGPUBindGroupImpl*;
using BindGroupLayout = WGPUBindGroupLayoutImpl*;
using Buffer = WGPUBufferImpl*;
using CommandBuffer = WGPUCommandBufferImpl*;
using CommandEncoder = WGPUCommandEncoderImpl*;
using ComputePassEncoder = WGPUComputePassEncoderImpl*;
using ComputePipeline = WGPUComputePipelineImpl*;
using Device = WGPUDeviceImpl*;
using Instance = WGPUInstanceImpl*;
using PipelineLayout = WGPUPipelineLayoutImpl*;
using Queue = WGPUQueueImpl*;
using ShaderModule = WGPUShaderModuleImpl*;

using Bool = std::uint32_t;
using Enum = std::uint32_t;
using Flags = std::uint64_t;

inline constexpr Enum success = 1;  // Of every kind of status.
inline constexpr Enum adapter_type_discrete_gpu = 1, adapter_type_integrated_gpu = 2, adapter_type_cpu = 3;
inline constexpr Enum backend_type_d3d12 = 4, backend_type_metal = 5, backend_type_vulkan = 6;
inline constexpr Enum buffer_binding_type_uniform = 2, buffer_binding_type_storage = 3,
                      buffer_binding_type_read_only_storage = 4;
inline constexpr Enum callback_mode_allow_spontaneous = 3;
inline constexpr Enum error_filter_validation = 1, error_filter_out_of_memory = 2;
inline constexpr Enum error_type_no_error = 1, error_type_validation = 2, error_type_out_of_memory = 3;
inline constexpr Enum feature_name_subgroups = 0x12;
inline constexpr Enum s_type_shader_source_wgsl = 2;
inline constexpr Flags buffer_usage_map_read = 1, buffer_usage_copy_src = 4, buffer_usage_copy_dst = 8,
                       buffer_usage_uniform = 0x40, buffer_usage_storage = 0x80;
inline constexpr Flags map_mode_read = 1, shader_stage_compute = 4;

inline constexpr Enum native_feature_subgroup = 0x30021, native_feature_subgroup_barrier = 0x30023;
inline constexpr Enum native_s_type_instance_extras = 0x30004;
inline constexpr Flags native_instance_backend_primary = 0x2D, native_shader_runtime_checks_none = 0;

struct StringView {
  const char* data = nullptr;
  std::size_t length = 0;  // The greatest means that a zero ends it.
};

inline StringView string_view(std::string_view text) { return {text.data(), text.size()}; }
inline std::string_view text_of(StringView view) {
  if (view.data == nullptr) return {};
  return view.length == SIZE_MAX ? std::string_view(view.data) : std::string_view(view.data, view.length);
}

struct ChainedStruct {
  ChainedStruct* next = nullptr;
  Enum s_type = 0;
};

struct Future {
  std::uint64_t id;
};

/// The callback gets its `Results`, a message and both pointers.
template <class... Results>
struct CallbackInfo {
  ChainedStruct* next_in_chain = nullptr;
  Enum mode = callback_mode_allow_spontaneous;
  void (*callback)(Results..., StringView, void*, void*) = nullptr;
  void* userdata1 = nullptr;
  void* userdata2 = nullptr;
};
using BufferMapCallbackInfo = CallbackInfo<Enum>;
using DeviceLostCallbackInfo = CallbackInfo<const Device*, Enum>;
using PopErrorScopeCallbackInfo = CallbackInfo<Enum, Enum>;
using QueueWorkDoneCallbackInfo = CallbackInfo<Enum>;
using RequestDeviceCallbackInfo = CallbackInfo<Enum, Device>;

struct UncapturedErrorCallbackInfo {
  ChainedStruct* next_in_chain = nullptr;
  void (*callback)(const Device*, Enum, StringView, void*, void*) = nullptr;
  void* userdata1 = nullptr;
  void* userdata2 = nullptr;
};

struct InstanceDescriptor {
  ChainedStruct* next_in_chain = nullptr;
  std::size_t required_feature_count = 0;
  const Enum* required_features = nullptr;
  const void* required_limits = nullptr;
};

struct InstanceExtras {
  ChainedStruct chain{.s_type = native_s_type_instance_extras};
  Flags backends = 0;
  std::uint64_t defaults[16]{};  // More than this version has: zero is the default of every field.
};

struct AdapterInfo {
  ChainedStruct* next_in_chain = nullptr;
  StringView vendor, architecture, device, description;
  Enum backend_type = 0, adapter_type = 0;
  std::uint32_t vendor_id = 0, device_id = 0, subgroup_min_size = 0, subgroup_max_size = 0;
};

struct Limits {
  ChainedStruct* next_in_chain = nullptr;
  std::uint32_t textures_and_groups[11]{};
  std::uint32_t max_storage_buffers_per_shader_stage = 0;
  std::uint32_t other_bindings[2]{};
  std::uint64_t max_uniform_buffer_binding_size = 0, max_storage_buffer_binding_size = 0;
  std::uint32_t alignments_and_vertices[3]{};
  std::uint64_t max_buffer_size = 0;
  std::uint32_t rendering[5]{};
  std::uint32_t max_compute_workgroup_storage_size = 0, max_compute_invocations_per_workgroup = 0;
  std::uint32_t max_compute_workgroup_size_x = 0, max_compute_workgroup_size_y = 0, max_compute_workgroup_size_z = 0;
  std::uint32_t max_compute_workgroups_per_dimension = 0, max_immediate_size = 0;
};

struct QueueDescriptor {
  ChainedStruct* next_in_chain = nullptr;
  StringView label;
};

struct DeviceDescriptor {
  ChainedStruct* next_in_chain = nullptr;
  StringView label;
  std::size_t required_feature_count = 0;
  const Enum* required_features = nullptr;
  const Limits* required_limits = nullptr;
  QueueDescriptor default_queue;
  DeviceLostCallbackInfo device_lost_callback_info;
  UncapturedErrorCallbackInfo uncaptured_error_callback_info;
};

struct BufferDescriptor {
  ChainedStruct* next_in_chain = nullptr;
  StringView label;
  Flags usage = 0;
  std::uint64_t size = 0;
  Bool mapped_at_creation = 0;
};

struct ShaderSourceWGSL {
  ChainedStruct chain{.s_type = s_type_shader_source_wgsl};
  StringView code;
};

struct ShaderModuleDescriptor {
  ChainedStruct* next_in_chain = nullptr;
  StringView label;
};

struct BufferBindingLayout {
  ChainedStruct* next_in_chain = nullptr;
  Enum type = 0;
  Bool has_dynamic_offset = 0;
  std::uint64_t min_binding_size = 0;
};

/// The layout of a sampler's or a texture's binding. Zeros mean that it is not used.
template <std::size_t fields>
struct UnusedBindingLayout {
  ChainedStruct* next_in_chain = nullptr;
  Enum zeros[fields]{};
};

struct BindGroupLayoutEntry {
  ChainedStruct* next_in_chain = nullptr;
  std::uint32_t binding = 0;
  Flags visibility = shader_stage_compute;
  std::uint32_t binding_array_size = 0;
  BufferBindingLayout buffer;
  UnusedBindingLayout<1> sampler;
  UnusedBindingLayout<3> texture, storage_texture;
};

struct BindGroupLayoutDescriptor {
  ChainedStruct* next_in_chain = nullptr;
  StringView label;
  std::size_t entry_count = 0;
  const BindGroupLayoutEntry* entries = nullptr;
};

struct PipelineLayoutDescriptor {
  ChainedStruct* next_in_chain = nullptr;
  StringView label;
  std::size_t bind_group_layout_count = 0;
  const BindGroupLayout* bind_group_layouts = nullptr;
  std::uint32_t immediate_size = 0;
};

struct ComputeState {
  ChainedStruct* next_in_chain = nullptr;
  ShaderModule module = nullptr;
  StringView entry_point;
  std::size_t constant_count = 0;
  const void* constants = nullptr;
};

struct ComputePipelineDescriptor {
  ChainedStruct* next_in_chain = nullptr;
  StringView label;
  PipelineLayout layout = nullptr;
  ComputeState compute;
};

struct BindGroupEntry {
  ChainedStruct* next_in_chain = nullptr;
  std::uint32_t binding = 0;
  Buffer buffer = nullptr;
  std::uint64_t offset = 0, size = 0;
  void* sampler = nullptr;
  void* texture_view = nullptr;
};

struct BindGroupDescriptor {
  ChainedStruct* next_in_chain = nullptr;
  StringView label;
  BindGroupLayout layout = nullptr;
  std::size_t entry_count = 0;
  const BindGroupEntry* entries = nullptr;
};

}  // namespace lanesort::backends::wgpu
