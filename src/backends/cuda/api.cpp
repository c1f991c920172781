#include "backends/cuda/api.hpp"

#include <algorithm>
#include <string>
#include <vector>

#include <fmt/format.h>

#include <lanesort/error.hpp>

#include "backends/cuda/search.hpp"

namespace lanesort::backends::cuda {
namespace {

/// Binds the calls that differ only in name.
void bind_shared(Api& api, const SharedLibrary& library) {
  const auto bind = [&](auto& function, const char* in_cuda, const char* in_hip) {
    library.bind(function, api.vendor == Vendor::cuda ? in_cuda : in_hip);
  };
  bind(api.init, "cuInit", "hipInit");
  bind(api.driver_get_version, "cuDriverGetVersion", "hipRuntimeGetVersion");
  bind(api.get_error_string, "cuGetErrorString", "hipDrvGetErrorString");
  bind(api.device_get_count, "cuDeviceGetCount", "hipGetDeviceCount");
  bind(api.device_get, "cuDeviceGet", "hipDeviceGet");
  bind(api.device_get_name, "cuDeviceGetName", "hipDeviceGetName");
  bind(api.device_get_attribute, "cuDeviceGetAttribute", "hipDeviceGetAttribute");
  bind(api.device_total_mem, "cuDeviceTotalMem_v2", "hipDeviceTotalMem");
  bind(api.context_get_device, "cuCtxGetDevice", "hipGetDevice");
  bind(api.context_synchronize, "cuCtxSynchronize", "hipDeviceSynchronize");
  bind(api.mem_alloc, "cuMemAlloc_v2", "hipMalloc");
  bind(api.mem_free, "cuMemFree_v2", "hipFree");
  bind(api.pointer_get_attribute, "cuPointerGetAttribute", "hipPointerGetAttribute");
  bind(api.memcpy_htod_async, "cuMemcpyHtoDAsync_v2", "hipMemcpyHtoDAsync");
  bind(api.memcpy_dtoh_async, "cuMemcpyDtoHAsync_v2", "hipMemcpyDtoHAsync");
  bind(api.memcpy_dtod_async, "cuMemcpyDtoDAsync_v2", "hipMemcpyDtoDAsync");
  bind(api.memset_d32_async, "cuMemsetD32Async", "hipMemsetD32Async");
  bind(api.stream_create, "cuStreamCreate", "hipStreamCreateWithFlags");
  bind(api.stream_destroy, "cuStreamDestroy_v2", "hipStreamDestroy");
  bind(api.stream_synchronize, "cuStreamSynchronize", "hipStreamSynchronize");
  bind(api.stream_query, "cuStreamQuery", "hipStreamQuery");
  bind(api.stream_is_capturing, "cuStreamIsCapturing", "hipStreamIsCapturing");
  bind(api.stream_wait_event, "cuStreamWaitEvent", "hipStreamWaitEvent");
  bind(api.thread_exchange_capture_mode, "cuThreadExchangeStreamCaptureMode", "hipThreadExchangeStreamCaptureMode");
  bind(api.event_create, "cuEventCreate", "hipEventCreateWithFlags");
  bind(api.event_record, "cuEventRecord", "hipEventRecord");
  bind(api.event_destroy, "cuEventDestroy_v2", "hipEventDestroy");
  bind(api.module_load_data, "cuModuleLoadData", "hipModuleLoadData");
  bind(api.module_unload, "cuModuleUnload", "hipModuleUnload");
  bind(api.module_get_function, "cuModuleGetFunction", "hipModuleGetFunction");
  bind(api.launch_kernel, "cuLaunchKernel", "hipModuleLaunchKernel");
  library.bind_optional(api.stream_get_id, api.vendor == Vendor::cuda ? "cuStreamGetId" : "hipStreamGetId");
}

/// A HIP context is a device's number plus one.
Context as_context(int device) { return reinterpret_cast<Context>(static_cast<std::intptr_t>(device) + 1); }

Api bind_hip(const SharedLibrary& library) {
  Api api{.vendor = Vendor::hip,
          .prefix = "hip",
          .title = "HIP",
          .attributes = {56, {29, 30, 31}, 87, 63, 74, 23, 61, 16},
          .threads_fit_32_bits = true};
  bind_shared(api, library);
  library.bind(api.device_get_properties, "hipGetDevicePropertiesR0600");
  library.bind(api.get_last_error, "hipGetLastError");

  static Status (*get_device)(int*) = nullptr;
  static Status (*set_device)(int) = nullptr;
  static Status (*stream_get_device)(Stream, int*) = nullptr;
  library.bind(get_device, "hipGetDevice");
  library.bind(set_device, "hipSetDevice");
  library.bind(stream_get_device, "hipStreamGetDevice");
  api.primary_context_retain = [](Context* context, int device) {
    *context = as_context(device);
    return success;
  };
  api.context_get_current = [](Context* context) {
    int device = 0;
    const Status status = get_device(&device);
    *context = as_context(device);
    return status;
  };
  api.context_set_current = [](Context context) {
    return set_device(static_cast<int>(reinterpret_cast<std::intptr_t>(context) - 1));
  };
  api.stream_get_context = [](Stream stream, Context* context) {
    int device = 0;
    const Status status = stream_get_device(stream, &device);
    *context = as_context(device);
    return status;
  };
  return api;
}

Api load_cuda() {
#ifdef _WIN32
  const std::string files[] = {"nvcuda.dll"};
#else
  const std::string files[] = {"libcuda.so.1"};
#endif
  const Api api = bind_cuda(SharedLibrary("NVIDIA's driver", files));
  api.start();
  return api;
}

Api load_hip() {
#ifdef _WIN32
  const std::vector<std::string> names{"amdhip64_7.dll", "amdhip64_6.dll"};
#else
  const std::vector<std::string> names{"libamdhip64.so.7", "libamdhip64.so.6", "libamdhip64.so"};
#endif
  const Api api = bind_hip(SharedLibrary("AMD's HIP runtime", candidate_files(Vendor::hip, names)));
  api.start();
  return api;
}

/// After a kernel's fault, or one of the hardware, every call in the context fails.
bool is_lasting(Status status) {
  constexpr Status lasting[] = {214, 700, 702, 710, 714, 715, 716, 717, 718, 719};
  return std::ranges::count(lasting, status) != 0;
}

}  // namespace

Api bind_cuda(const SharedLibrary& library) {
  Api api{.vendor = Vendor::cuda,
          .prefix = "cuda",
          .title = "CUDA",
          .attributes = {1, {5, 6, 7}, 10, 16, 97, 75, 76},
          .threads_fit_32_bits = false};
  bind_shared(api, library);
  library.bind(api.primary_context_retain, "cuDevicePrimaryCtxRetain");
  library.bind(api.context_get_current, "cuCtxGetCurrent");
  library.bind(api.context_set_current, "cuCtxSetCurrent");
  library.bind(api.stream_get_context, "cuStreamGetCtx");
  library.bind(api.function_set_attribute, "cuFuncSetAttribute");
  library.bind_optional(api.launch_kernel_ex, "cuLaunchKernelEx");
  return api;
}

void Api::fail(Status status, std::string_view action) const {
  const char* meaning = nullptr;
  if (get_error_string(status, &meaning) != success || meaning == nullptr) meaning = "the driver refused";
  succeeded(status);
  const std::string message = fmt::format("{} failed to {}: {} (error {}){}", title, action, meaning, status,
                                          is_lasting(status) ? "; this process cannot use the card again" : "");
  if (status == error_out_of_memory) throw OutOfMemory(message);
  throw DeviceError(message);
}

void Api::start() const {
  int count = 0;
  Status status = init(0);
  if (status == success) status = device_get_count(&count);
  if (status == error_stub_library) {
    throw Unsupported("NVIDIA's driver is not installed: the libcuda that was found is the toolkit's stub");
  }
  if (status == error_no_device || status == error_invalid_device || (status == success && count == 0)) {
    throw Unsupported(fmt::format("the {} driver finds no GPU", title));
  }
  try {
    check(status, "start");
  } catch (const DeviceError& error) {
    const bool may_be_forked = status == error_not_initialized;
    throw BrokenDriver(fmt::format(
        "{}{}", error.what(), may_be_forked ? "; a child of fork cannot use a driver that its parent started" : ""));
  }
}

// The tables are not constants, since tests replace their entries.
const Api& api(Vendor vendor) {
  if (vendor == Vendor::cuda) {
    static Api cuda = load_cuda();
    return cuda;
  }
  static Api hip = load_hip();
  return hip;
}

}  // namespace lanesort::backends::cuda
