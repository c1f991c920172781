#include "backends/opencl/api.hpp"

#include <utility>

#include <fmt/format.h>

#include <lanesort/error.hpp>

#include "backends/shared_library.hpp"

namespace lanesort::backends::opencl {
namespace {

Api load() {
#if defined(_WIN32)
  const std::string files[] = {"OpenCL.dll"};
#elif defined(__APPLE__)
  const std::string files[] = {"/System/Library/Frameworks/OpenCL.framework/OpenCL"};
#else
  const std::string files[] = {"libOpenCL.so.1", "libOpenCL.so"};
#endif
  const SharedLibrary library("the OpenCL loader", files);
  Api api{};
  library.bind(api.get_platform_ids, "clGetPlatformIDs");
  library.bind(api.get_device_ids, "clGetDeviceIDs");
  library.bind(api.get_platform_info, "clGetPlatformInfo");
  library.bind(api.get_device_info, "clGetDeviceInfo");
  library.bind(api.get_context_info, "clGetContextInfo");
  library.bind(api.get_command_queue_info, "clGetCommandQueueInfo");
  library.bind(api.get_mem_object_info, "clGetMemObjectInfo");
  library.bind(api.get_program_info, "clGetProgramInfo");
  library.bind(api.create_context, "clCreateContext");
  library.bind(api.retain_context, "clRetainContext");
  library.bind(api.release_context, "clReleaseContext");
  library.bind(api.create_command_queue, "clCreateCommandQueue");
  library.bind(api.release_command_queue, "clReleaseCommandQueue");
  library.bind(api.flush, "clFlush");
  library.bind(api.finish, "clFinish");
  library.bind(api.create_buffer, "clCreateBuffer");
  library.bind(api.release_mem_object, "clReleaseMemObject");
  library.bind(api.enqueue_migrate_mem_objects, "clEnqueueMigrateMemObjects");
  library.bind(api.enqueue_write_buffer, "clEnqueueWriteBuffer");
  library.bind(api.enqueue_read_buffer, "clEnqueueReadBuffer");
  library.bind(api.enqueue_copy_buffer, "clEnqueueCopyBuffer");
  library.bind(api.enqueue_fill_buffer, "clEnqueueFillBuffer");
  library.bind(api.enqueue_marker_with_wait_list, "clEnqueueMarkerWithWaitList");
  library.bind(api.get_event_info, "clGetEventInfo");
  library.bind(api.release_event, "clReleaseEvent");
  library.bind(api.create_program_with_source, "clCreateProgramWithSource");
  library.bind(api.create_program_with_binary, "clCreateProgramWithBinary");
  library.bind(api.build_program, "clBuildProgram");
  library.bind(api.get_program_build_info, "clGetProgramBuildInfo");
  library.bind(api.release_program, "clReleaseProgram");
  library.bind(api.create_kernel, "clCreateKernel");
  library.bind(api.get_kernel_work_group_info, "clGetKernelWorkGroupInfo");
  library.bind(api.release_kernel, "clReleaseKernel");
  library.bind(api.set_kernel_arg, "clSetKernelArg");
  library.bind(api.enqueue_nd_range_kernel, "clEnqueueNDRangeKernel");
  return api;
}

/// OpenCL has no call that names an error. These are the ones that a correct caller can meet.
std::string_view meaning_of(Status status) {
  constexpr std::pair<Status, std::string_view> meanings[] = {
      {-2, "the device is not available"},
      {-4, "device memory ran out"},
      {-5, "the device ran out of resources, or a kernel faulted"},
      {-6, "host memory ran out"},
      {-11, "the program did not build"},
      {-33, "not a valid device"},
      {-34, "not a valid context"},
      {-36, "not a valid command queue, or a kernel on it faulted"},
      {-38, "not a valid buffer"},
      {-42, "not a valid binary"},
      {-54, "the group is too large for this kernel"},
      {-59, "the operation is not allowed, as when a buffer's CL_MEM_HOST_ flag forbids it"},
      {-61, "the buffer is too large"},
  };
  for (const auto& [code, meaning] : meanings) {
    if (code == status) return meaning;
  }
  return "the driver refused";
}

}  // namespace

const Api& api() {
  static Api loaded = load();  // Not a constant, since tests replace its entries.
  return loaded;
}

void check(Status status, std::string_view action) {
  if (status != cl::success) {
    throw DeviceError(fmt::format("OpenCL failed to {}: {} (error {})", action, meaning_of(status), status));
  }
}

}  // namespace lanesort::backends::opencl
