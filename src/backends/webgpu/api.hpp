// The functions of <webgpu.h> that the back end uses, and where they are found.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <type_traits>
#include <vector>

#include "backends/webgpu/declarations.hpp"

namespace lanesort::backends::wgpu {

template <class Handle>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, std::function<void(Handle)>>;

struct Api {
  using Size = std::size_t;
  using U32 = std::uint32_t;
  using U64 = std::uint64_t;

  /// `find` gives a function by its name, or null. Throws `Unsupported` if one is missing, or is too old.
  explicit Api(const std::function<void*(const char*)>& find);

  Instance (*create_instance)(const InstanceDescriptor*);
  void (*instance_process_events)(Instance);
  void (*instance_add_ref)(Instance);
  void (*instance_release)(Instance);
  Enum (*adapter_get_info)(Adapter, AdapterInfo*);
  void (*adapter_info_free_members)(AdapterInfo);
  Enum (*adapter_get_limits)(Adapter, Limits*);
  Bool (*adapter_has_feature)(Adapter, Enum);
  Future (*adapter_request_device)(Adapter, const DeviceDescriptor*, RequestDeviceCallbackInfo);

  void (*device_add_ref)(Device);
  void (*device_release)(Device);
  Enum (*device_get_limits)(Device, Limits*);
  Bool (*device_has_feature)(Device, Enum);
  Queue (*device_get_queue)(Device);
  void (*device_push_error_scope)(Device, Enum);
  Future (*device_pop_error_scope)(Device, PopErrorScopeCallbackInfo);

  Buffer (*device_create_buffer)(Device, const BufferDescriptor*);
  void (*buffer_release)(Buffer);
  U64 (*buffer_get_size)(Buffer);
  Flags (*buffer_get_usage)(Buffer);
  Future (*buffer_map_async)(Buffer, Flags, Size, Size, BufferMapCallbackInfo);
  void* (*buffer_get_mapped_range)(Buffer, Size, Size);
  const void* (*buffer_get_const_mapped_range)(Buffer, Size, Size);
  void (*buffer_unmap)(Buffer);

  ShaderModule (*device_create_shader_module)(Device, const ShaderModuleDescriptor*);
  void (*shader_module_release)(ShaderModule);
  BindGroupLayout (*device_create_bind_group_layout)(Device, const BindGroupLayoutDescriptor*);
  void (*bind_group_layout_release)(BindGroupLayout);
  PipelineLayout (*device_create_pipeline_layout)(Device, const PipelineLayoutDescriptor*);
  void (*pipeline_layout_release)(PipelineLayout);
  ComputePipeline (*device_create_compute_pipeline)(Device, const ComputePipelineDescriptor*);
  void (*compute_pipeline_release)(ComputePipeline);
  BindGroup (*device_create_bind_group)(Device, const BindGroupDescriptor*);
  void (*bind_group_release)(BindGroup);

  CommandEncoder (*device_create_command_encoder)(Device, const void*);
  void (*command_encoder_clear_buffer)(CommandEncoder, Buffer, U64, U64);
  void (*command_encoder_copy_buffer_to_buffer)(CommandEncoder, Buffer, U64, Buffer, U64, U64);
  ComputePassEncoder (*command_encoder_begin_compute_pass)(CommandEncoder, const void*);
  CommandBuffer (*command_encoder_finish)(CommandEncoder, const void*);
  void (*command_encoder_release)(CommandEncoder);
  void (*compute_pass_encoder_set_pipeline)(ComputePassEncoder, ComputePipeline);
  void (*compute_pass_encoder_set_bind_group)(ComputePassEncoder, U32, BindGroup, Size, const U32*);
  void (*compute_pass_encoder_dispatch_workgroups)(ComputePassEncoder, U32, U32, U32);
  void (*compute_pass_encoder_end)(ComputePassEncoder);
  void (*compute_pass_encoder_release)(ComputePassEncoder);
  void (*command_buffer_release)(CommandBuffer);

  void (*queue_submit)(Queue, Size, const CommandBuffer*);
  void (*queue_write_buffer)(Queue, Buffer, U64, const void*, Size);
  Future (*queue_on_submitted_work_done)(Queue, QueueWorkDoneCallbackInfo);
  void (*queue_release)(Queue);

  // Native, and null in other implementations.
  U32 (*get_version)();
  Size (*instance_enumerate_adapters)(Instance, const void*, Adapter*);
  Bool (*device_poll)(Device, Bool, const U64*);
  ShaderModule (*device_create_shader_module_trusted)(Device, const ShaderModuleDescriptor*, Flags);
};

/// The files that wgpu-native may be in, in the order in which they are tried.
std::vector<std::string> native_files();

/// Opens wgpu-native on first use. Throws `Unsupported`, saying how to get it, if there is none.
const Api& native_api();

}  // namespace lanesort::backends::wgpu
