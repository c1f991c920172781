// The types, constants and symbols that the WebGPU back end declares for itself, against wgpu-native's headers.
#include <wgpu.h>

#include <gtest/gtest.h>

#include "backends/webgpu/api.hpp"

namespace lanesort::backends::wgpu {
namespace {

/// Values have one size, and any pointer may stand for another.
template <class A, class B>
constexpr bool passes_as() {
  if constexpr (std::is_void_v<A> || std::is_void_v<B>) {
    return std::is_same_v<A, B>;
  } else {
    // NOLINTNEXTLINE(bugprone-sizeof-expression)
    return sizeof(A) == sizeof(B) && std::is_pointer_v<A> == std::is_pointer_v<B>;
  }
}

template <class Ours, class Theirs>
constexpr bool same_call = false;
template <class R, class... Ours, class S, class... Theirs>
constexpr bool same_call<R (*)(Ours...), S (*)(Theirs...)> = passes_as<R, S>() && (passes_as<Ours, Theirs>() && ...);

#define SAME_FIELD(Type, ours, theirs)                                  \
  static_assert(offsetof(Type, ours) == offsetof(WGPU##Type, theirs) && \
                passes_as<decltype(Type::ours), decltype(WGPU##Type::theirs)>())

static_assert(success == WGPUStatus_Success);
static_assert(success == WGPUMapAsyncStatus_Success);
static_assert(success == WGPUPopErrorScopeStatus_Success);
static_assert(success == WGPUQueueWorkDoneStatus_Success);
static_assert(adapter_type_discrete_gpu == WGPUAdapterType_DiscreteGPU);
static_assert(adapter_type_integrated_gpu == WGPUAdapterType_IntegratedGPU);
static_assert(adapter_type_cpu == WGPUAdapterType_CPU);
static_assert(backend_type_d3d12 == WGPUBackendType_D3D12);
static_assert(backend_type_metal == WGPUBackendType_Metal);
static_assert(backend_type_vulkan == WGPUBackendType_Vulkan);
static_assert(buffer_binding_type_uniform == WGPUBufferBindingType_Uniform);
static_assert(buffer_binding_type_storage == WGPUBufferBindingType_Storage);
static_assert(buffer_binding_type_read_only_storage == WGPUBufferBindingType_ReadOnlyStorage);
static_assert(callback_mode_allow_spontaneous == WGPUCallbackMode_AllowSpontaneous);
static_assert(error_filter_validation == WGPUErrorFilter_Validation);
static_assert(error_filter_out_of_memory == WGPUErrorFilter_OutOfMemory);
static_assert(error_type_no_error == WGPUErrorType_NoError);
static_assert(error_type_validation == WGPUErrorType_Validation);
static_assert(error_type_out_of_memory == WGPUErrorType_OutOfMemory);
static_assert(feature_name_subgroups == WGPUFeatureName_Subgroups);
static_assert(s_type_shader_source_wgsl == WGPUSType_ShaderSourceWGSL);
static_assert(buffer_usage_map_read == WGPUBufferUsage_MapRead);
static_assert(buffer_usage_copy_src == WGPUBufferUsage_CopySrc);
static_assert(buffer_usage_copy_dst == WGPUBufferUsage_CopyDst);
static_assert(buffer_usage_uniform == WGPUBufferUsage_Uniform);
static_assert(buffer_usage_storage == WGPUBufferUsage_Storage);
static_assert(map_mode_read == WGPUMapMode_Read);
static_assert(shader_stage_compute == WGPUShaderStage_Compute);
static_assert(native_feature_subgroup == WGPUNativeFeature_Subgroup);
static_assert(native_feature_subgroup_barrier == WGPUNativeFeature_SubgroupBarrier);
static_assert(native_s_type_instance_extras == WGPUSType_InstanceExtras);
static_assert(native_instance_backend_primary == WGPUInstanceBackend_Primary);
static_assert(native_shader_runtime_checks_none == WGPUShaderRuntimeChecks_None);

static_assert(sizeof(StringView) == sizeof(WGPUStringView));
SAME_FIELD(StringView, length, length);
static_assert(sizeof(ChainedStruct) == sizeof(WGPUChainedStruct));
SAME_FIELD(ChainedStruct, s_type, sType);
static_assert(sizeof(Future) == sizeof(WGPUFuture));
static_assert(sizeof(BufferMapCallbackInfo) == sizeof(WGPUBufferMapCallbackInfo));
SAME_FIELD(BufferMapCallbackInfo, mode, mode);
SAME_FIELD(BufferMapCallbackInfo, callback, callback);
SAME_FIELD(BufferMapCallbackInfo, userdata1, userdata1);
SAME_FIELD(BufferMapCallbackInfo, userdata2, userdata2);
static_assert(sizeof(UncapturedErrorCallbackInfo) == sizeof(WGPUUncapturedErrorCallbackInfo));
SAME_FIELD(UncapturedErrorCallbackInfo, callback, callback);
SAME_FIELD(UncapturedErrorCallbackInfo, userdata1, userdata1);
SAME_FIELD(UncapturedErrorCallbackInfo, userdata2, userdata2);
static_assert(sizeof(InstanceDescriptor) == sizeof(WGPUInstanceDescriptor));
SAME_FIELD(InstanceDescriptor, required_feature_count, requiredFeatureCount);
SAME_FIELD(InstanceDescriptor, required_features, requiredFeatures);
SAME_FIELD(InstanceDescriptor, required_limits, requiredLimits);
static_assert(sizeof(InstanceExtras) >= sizeof(WGPUInstanceExtras));
SAME_FIELD(InstanceExtras, backends, backends);
static_assert(sizeof(AdapterInfo) == sizeof(WGPUAdapterInfo));
SAME_FIELD(AdapterInfo, vendor, vendor);
SAME_FIELD(AdapterInfo, architecture, architecture);
SAME_FIELD(AdapterInfo, device, device);
SAME_FIELD(AdapterInfo, description, description);
SAME_FIELD(AdapterInfo, backend_type, backendType);
SAME_FIELD(AdapterInfo, adapter_type, adapterType);
SAME_FIELD(AdapterInfo, vendor_id, vendorID);
SAME_FIELD(AdapterInfo, device_id, deviceID);
SAME_FIELD(AdapterInfo, subgroup_min_size, subgroupMinSize);
SAME_FIELD(AdapterInfo, subgroup_max_size, subgroupMaxSize);
static_assert(sizeof(Limits) == sizeof(WGPULimits));
SAME_FIELD(Limits, max_storage_buffers_per_shader_stage, maxStorageBuffersPerShaderStage);
SAME_FIELD(Limits, max_uniform_buffer_binding_size, maxUniformBufferBindingSize);
SAME_FIELD(Limits, max_storage_buffer_binding_size, maxStorageBufferBindingSize);
SAME_FIELD(Limits, max_buffer_size, maxBufferSize);
SAME_FIELD(Limits, max_compute_workgroup_storage_size, maxComputeWorkgroupStorageSize);
SAME_FIELD(Limits, max_compute_invocations_per_workgroup, maxComputeInvocationsPerWorkgroup);
SAME_FIELD(Limits, max_compute_workgroup_size_x, maxComputeWorkgroupSizeX);
SAME_FIELD(Limits, max_compute_workgroup_size_y, maxComputeWorkgroupSizeY);
SAME_FIELD(Limits, max_compute_workgroup_size_z, maxComputeWorkgroupSizeZ);
SAME_FIELD(Limits, max_compute_workgroups_per_dimension, maxComputeWorkgroupsPerDimension);
SAME_FIELD(Limits, max_immediate_size, maxImmediateSize);
static_assert(sizeof(QueueDescriptor) == sizeof(WGPUQueueDescriptor));
SAME_FIELD(QueueDescriptor, label, label);
static_assert(sizeof(DeviceDescriptor) == sizeof(WGPUDeviceDescriptor));
SAME_FIELD(DeviceDescriptor, label, label);
SAME_FIELD(DeviceDescriptor, required_feature_count, requiredFeatureCount);
SAME_FIELD(DeviceDescriptor, required_features, requiredFeatures);
SAME_FIELD(DeviceDescriptor, required_limits, requiredLimits);
SAME_FIELD(DeviceDescriptor, default_queue, defaultQueue);
SAME_FIELD(DeviceDescriptor, device_lost_callback_info, deviceLostCallbackInfo);
SAME_FIELD(DeviceDescriptor, uncaptured_error_callback_info, uncapturedErrorCallbackInfo);
static_assert(sizeof(BufferDescriptor) == sizeof(WGPUBufferDescriptor));
SAME_FIELD(BufferDescriptor, label, label);
SAME_FIELD(BufferDescriptor, usage, usage);
SAME_FIELD(BufferDescriptor, size, size);
SAME_FIELD(BufferDescriptor, mapped_at_creation, mappedAtCreation);
static_assert(sizeof(ShaderSourceWGSL) == sizeof(WGPUShaderSourceWGSL));
SAME_FIELD(ShaderSourceWGSL, code, code);
static_assert(sizeof(ShaderModuleDescriptor) == sizeof(WGPUShaderModuleDescriptor));
SAME_FIELD(ShaderModuleDescriptor, label, label);
static_assert(sizeof(BufferBindingLayout) == sizeof(WGPUBufferBindingLayout));
SAME_FIELD(BufferBindingLayout, type, type);
SAME_FIELD(BufferBindingLayout, has_dynamic_offset, hasDynamicOffset);
SAME_FIELD(BufferBindingLayout, min_binding_size, minBindingSize);
static_assert(sizeof(BindGroupLayoutEntry) == sizeof(WGPUBindGroupLayoutEntry));
SAME_FIELD(BindGroupLayoutEntry, binding, binding);
SAME_FIELD(BindGroupLayoutEntry, visibility, visibility);
SAME_FIELD(BindGroupLayoutEntry, binding_array_size, bindingArraySize);
SAME_FIELD(BindGroupLayoutEntry, buffer, buffer);
SAME_FIELD(BindGroupLayoutEntry, sampler, sampler);
SAME_FIELD(BindGroupLayoutEntry, texture, texture);
SAME_FIELD(BindGroupLayoutEntry, storage_texture, storageTexture);
static_assert(sizeof(BindGroupLayoutDescriptor) == sizeof(WGPUBindGroupLayoutDescriptor));
SAME_FIELD(BindGroupLayoutDescriptor, label, label);
SAME_FIELD(BindGroupLayoutDescriptor, entry_count, entryCount);
SAME_FIELD(BindGroupLayoutDescriptor, entries, entries);
static_assert(sizeof(PipelineLayoutDescriptor) == sizeof(WGPUPipelineLayoutDescriptor));
SAME_FIELD(PipelineLayoutDescriptor, label, label);
SAME_FIELD(PipelineLayoutDescriptor, bind_group_layout_count, bindGroupLayoutCount);
SAME_FIELD(PipelineLayoutDescriptor, bind_group_layouts, bindGroupLayouts);
SAME_FIELD(PipelineLayoutDescriptor, immediate_size, immediateSize);
static_assert(sizeof(ComputeState) == sizeof(WGPUComputeState));
SAME_FIELD(ComputeState, module, module);
SAME_FIELD(ComputeState, entry_point, entryPoint);
SAME_FIELD(ComputeState, constant_count, constantCount);
SAME_FIELD(ComputeState, constants, constants);
static_assert(sizeof(ComputePipelineDescriptor) == sizeof(WGPUComputePipelineDescriptor));
SAME_FIELD(ComputePipelineDescriptor, label, label);
SAME_FIELD(ComputePipelineDescriptor, layout, layout);
SAME_FIELD(ComputePipelineDescriptor, compute, compute);
static_assert(sizeof(BindGroupEntry) == sizeof(WGPUBindGroupEntry));
SAME_FIELD(BindGroupEntry, binding, binding);
SAME_FIELD(BindGroupEntry, buffer, buffer);
SAME_FIELD(BindGroupEntry, offset, offset);
SAME_FIELD(BindGroupEntry, size, size);
SAME_FIELD(BindGroupEntry, sampler, sampler);
SAME_FIELD(BindGroupEntry, texture_view, textureView);
static_assert(sizeof(BindGroupDescriptor) == sizeof(WGPUBindGroupDescriptor));
SAME_FIELD(BindGroupDescriptor, label, label);
SAME_FIELD(BindGroupDescriptor, layout, layout);
SAME_FIELD(BindGroupDescriptor, entry_count, entryCount);
SAME_FIELD(BindGroupDescriptor, entries, entries);
static_assert(same_call<decltype(BufferMapCallbackInfo::callback), WGPUBufferMapCallback>);
static_assert(same_call<decltype(DeviceLostCallbackInfo::callback), WGPUDeviceLostCallback>);
static_assert(same_call<decltype(PopErrorScopeCallbackInfo::callback), WGPUPopErrorScopeCallback>);
static_assert(same_call<decltype(QueueWorkDoneCallbackInfo::callback), WGPUQueueWorkDoneCallback>);
static_assert(same_call<decltype(RequestDeviceCallbackInfo::callback), WGPURequestDeviceCallback>);
static_assert(same_call<decltype(UncapturedErrorCallbackInfo::callback), WGPUUncapturedErrorCallback>);

#define EXPECT_BOUND(member, function)                                    \
  static_assert(same_call<decltype(Api::member), decltype(&(function))>); \
  EXPECT_EQ(reinterpret_cast<void*>(api.member), reinterpret_cast<void*>(&(function))) << #function

TEST(Declarations, OfTheFunctionsAreTheLibrarys) {
  const Api& api = native_api();
  EXPECT_BOUND(create_instance, wgpuCreateInstance);
  EXPECT_BOUND(instance_process_events, wgpuInstanceProcessEvents);
  EXPECT_BOUND(instance_add_ref, wgpuInstanceAddRef);
  EXPECT_BOUND(instance_release, wgpuInstanceRelease);
  EXPECT_BOUND(adapter_get_info, wgpuAdapterGetInfo);
  EXPECT_BOUND(adapter_info_free_members, wgpuAdapterInfoFreeMembers);
  EXPECT_BOUND(adapter_get_limits, wgpuAdapterGetLimits);
  EXPECT_BOUND(adapter_has_feature, wgpuAdapterHasFeature);
  EXPECT_BOUND(adapter_request_device, wgpuAdapterRequestDevice);
  EXPECT_BOUND(device_add_ref, wgpuDeviceAddRef);
  EXPECT_BOUND(device_release, wgpuDeviceRelease);
  EXPECT_BOUND(device_get_limits, wgpuDeviceGetLimits);
  EXPECT_BOUND(device_has_feature, wgpuDeviceHasFeature);
  EXPECT_BOUND(device_get_queue, wgpuDeviceGetQueue);
  EXPECT_BOUND(device_push_error_scope, wgpuDevicePushErrorScope);
  EXPECT_BOUND(device_pop_error_scope, wgpuDevicePopErrorScope);
  EXPECT_BOUND(device_create_buffer, wgpuDeviceCreateBuffer);
  EXPECT_BOUND(buffer_release, wgpuBufferRelease);
  EXPECT_BOUND(buffer_get_size, wgpuBufferGetSize);
  EXPECT_BOUND(buffer_get_usage, wgpuBufferGetUsage);
  EXPECT_BOUND(buffer_map_async, wgpuBufferMapAsync);
  EXPECT_BOUND(buffer_get_mapped_range, wgpuBufferGetMappedRange);
  EXPECT_BOUND(buffer_get_const_mapped_range, wgpuBufferGetConstMappedRange);
  EXPECT_BOUND(buffer_unmap, wgpuBufferUnmap);
  EXPECT_BOUND(device_create_shader_module, wgpuDeviceCreateShaderModule);
  EXPECT_BOUND(shader_module_release, wgpuShaderModuleRelease);
  EXPECT_BOUND(device_create_bind_group_layout, wgpuDeviceCreateBindGroupLayout);
  EXPECT_BOUND(bind_group_layout_release, wgpuBindGroupLayoutRelease);
  EXPECT_BOUND(device_create_pipeline_layout, wgpuDeviceCreatePipelineLayout);
  EXPECT_BOUND(pipeline_layout_release, wgpuPipelineLayoutRelease);
  EXPECT_BOUND(device_create_compute_pipeline, wgpuDeviceCreateComputePipeline);
  EXPECT_BOUND(compute_pipeline_release, wgpuComputePipelineRelease);
  EXPECT_BOUND(device_create_bind_group, wgpuDeviceCreateBindGroup);
  EXPECT_BOUND(bind_group_release, wgpuBindGroupRelease);
  EXPECT_BOUND(device_create_command_encoder, wgpuDeviceCreateCommandEncoder);
  EXPECT_BOUND(command_encoder_clear_buffer, wgpuCommandEncoderClearBuffer);
  EXPECT_BOUND(command_encoder_copy_buffer_to_buffer, wgpuCommandEncoderCopyBufferToBuffer);
  EXPECT_BOUND(command_encoder_begin_compute_pass, wgpuCommandEncoderBeginComputePass);
  EXPECT_BOUND(command_encoder_finish, wgpuCommandEncoderFinish);
  EXPECT_BOUND(command_encoder_release, wgpuCommandEncoderRelease);
  EXPECT_BOUND(compute_pass_encoder_set_pipeline, wgpuComputePassEncoderSetPipeline);
  EXPECT_BOUND(compute_pass_encoder_set_bind_group, wgpuComputePassEncoderSetBindGroup);
  EXPECT_BOUND(compute_pass_encoder_dispatch_workgroups, wgpuComputePassEncoderDispatchWorkgroups);
  EXPECT_BOUND(compute_pass_encoder_end, wgpuComputePassEncoderEnd);
  EXPECT_BOUND(compute_pass_encoder_release, wgpuComputePassEncoderRelease);
  EXPECT_BOUND(command_buffer_release, wgpuCommandBufferRelease);
  EXPECT_BOUND(queue_submit, wgpuQueueSubmit);
  EXPECT_BOUND(queue_write_buffer, wgpuQueueWriteBuffer);
  EXPECT_BOUND(queue_on_submitted_work_done, wgpuQueueOnSubmittedWorkDone);
  EXPECT_BOUND(queue_release, wgpuQueueRelease);
  EXPECT_BOUND(get_version, wgpuGetVersion);
  EXPECT_BOUND(instance_enumerate_adapters, wgpuInstanceEnumerateAdapters);
  EXPECT_BOUND(device_poll, wgpuDevicePoll);
  EXPECT_BOUND(device_create_shader_module_trusted, wgpuDeviceCreateShaderModuleTrusted);
}

}  // namespace
}  // namespace lanesort::backends::wgpu
