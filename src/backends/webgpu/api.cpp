#include "backends/webgpu/api.hpp"

#include <cstdlib>

#include <fmt/format.h>

#include <lanesort/error.hpp>

#include "backends/search_folders.hpp"
#include "backends/shared_library.hpp"
#include "core/paths.hpp"

namespace lanesort::backends::wgpu {
namespace {

constexpr std::uint32_t oldest_native_version = 29;  // Earlier ones lay their structures out differently.

SharedLibrary open_native() try { return {"wgpu-native", native_files()}; } catch (const Unsupported& error) {
  throw Unsupported(fmt::format(
      "{}; pip install wgpu brings it for Python, and other programs find it through WGPU_LIB_PATH", error.what()));
}

}  // namespace

Api::Api(const std::function<void*(const char*)>& find) {
  const auto want = [&]<class Function>(Function*& function, const char* name) {
    function = reinterpret_cast<Function*>(find(name));
  };
  const auto need = [&](auto*& function, const char* name) {
    want(function, name);
    if (function == nullptr) throw Unsupported(fmt::format("the WebGPU library lacks {}", name));
  };
  need(create_instance, "wgpuCreateInstance");
  need(instance_process_events, "wgpuInstanceProcessEvents");
  need(instance_add_ref, "wgpuInstanceAddRef");
  need(instance_release, "wgpuInstanceRelease");
  need(adapter_get_info, "wgpuAdapterGetInfo");
  need(adapter_info_free_members, "wgpuAdapterInfoFreeMembers");
  need(adapter_get_limits, "wgpuAdapterGetLimits");
  need(adapter_has_feature, "wgpuAdapterHasFeature");
  need(adapter_request_device, "wgpuAdapterRequestDevice");
  need(device_add_ref, "wgpuDeviceAddRef");
  need(device_release, "wgpuDeviceRelease");
  need(device_get_limits, "wgpuDeviceGetLimits");
  need(device_has_feature, "wgpuDeviceHasFeature");
  need(device_get_queue, "wgpuDeviceGetQueue");
  need(device_push_error_scope, "wgpuDevicePushErrorScope");
  need(device_pop_error_scope, "wgpuDevicePopErrorScope");
  need(device_create_buffer, "wgpuDeviceCreateBuffer");
  need(buffer_release, "wgpuBufferRelease");
  need(buffer_get_size, "wgpuBufferGetSize");
  need(buffer_get_usage, "wgpuBufferGetUsage");
  need(buffer_map_async, "wgpuBufferMapAsync");
  need(buffer_get_mapped_range, "wgpuBufferGetMappedRange");
  need(buffer_get_const_mapped_range, "wgpuBufferGetConstMappedRange");
  need(buffer_unmap, "wgpuBufferUnmap");
  need(device_create_shader_module, "wgpuDeviceCreateShaderModule");
  need(shader_module_release, "wgpuShaderModuleRelease");
  need(device_create_bind_group_layout, "wgpuDeviceCreateBindGroupLayout");
  need(bind_group_layout_release, "wgpuBindGroupLayoutRelease");
  need(device_create_pipeline_layout, "wgpuDeviceCreatePipelineLayout");
  need(pipeline_layout_release, "wgpuPipelineLayoutRelease");
  need(device_create_compute_pipeline, "wgpuDeviceCreateComputePipeline");
  need(compute_pipeline_release, "wgpuComputePipelineRelease");
  need(device_create_bind_group, "wgpuDeviceCreateBindGroup");
  need(bind_group_release, "wgpuBindGroupRelease");
  need(device_create_command_encoder, "wgpuDeviceCreateCommandEncoder");
  need(command_encoder_clear_buffer, "wgpuCommandEncoderClearBuffer");
  need(command_encoder_copy_buffer_to_buffer, "wgpuCommandEncoderCopyBufferToBuffer");
  need(command_encoder_begin_compute_pass, "wgpuCommandEncoderBeginComputePass");
  need(command_encoder_finish, "wgpuCommandEncoderFinish");
  need(command_encoder_release, "wgpuCommandEncoderRelease");
  need(compute_pass_encoder_set_pipeline, "wgpuComputePassEncoderSetPipeline");
  need(compute_pass_encoder_set_bind_group, "wgpuComputePassEncoderSetBindGroup");
  need(compute_pass_encoder_dispatch_workgroups, "wgpuComputePassEncoderDispatchWorkgroups");
  need(compute_pass_encoder_end, "wgpuComputePassEncoderEnd");
  need(compute_pass_encoder_release, "wgpuComputePassEncoderRelease");
  need(command_buffer_release, "wgpuCommandBufferRelease");
  need(queue_submit, "wgpuQueueSubmit");
  need(queue_write_buffer, "wgpuQueueWriteBuffer");
  need(queue_on_submitted_work_done, "wgpuQueueOnSubmittedWorkDone");
  need(queue_release, "wgpuQueueRelease");
  want(get_version, "wgpuGetVersion");
  want(instance_enumerate_adapters, "wgpuInstanceEnumerateAdapters");
  want(device_poll, "wgpuDevicePoll");
  want(device_create_shader_module_trusted, "wgpuDeviceCreateShaderModuleTrusted");

  const std::uint32_t version = get_version != nullptr ? get_version() >> 24 : 0;  // 0 in a build of no release.
  if (version != 0 && version < oldest_native_version) {
    throw Unsupported(fmt::format("wgpu-native is of version {}, and {} is needed", version, oldest_native_version));
  }
}

std::vector<std::string> native_files() {
  if (const auto chosen = path_in_variable("WGPU_LIB_PATH"); chosen && !chosen->empty())
    return {lanesort::text_of(*chosen)};
    // The second name is the one in PyPI's wheel.
#if defined(_WIN32)
  const std::string names[] = {"wgpu_native.dll", "wgpu_native-release.dll"};
#elif defined(__APPLE__)
  const std::string names[] = {"libwgpu_native.dylib", "libwgpu_native-release.dylib"};
#else
  const std::string names[] = {"libwgpu_native.so", "libwgpu_native-release.so"};
#endif
  return files_in(added_folders({"", "wgpu/resources"}), names);
}

const Api& native_api() {
  static Api loaded([library = open_native()](const char* name) {  // Not a constant, since tests replace its entries.
    return library.find(name);
  });
  return loaded;
}

}  // namespace lanesort::backends::wgpu
