// The types and constants that the OpenCL back end declares for itself, against Khronos's headers. Compiling is the
// test.
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl_ext.h>

#include <type_traits>

#include "backends/opencl/api.hpp"

namespace ours = lanesort::backends::opencl;

static_assert(ours::cl::success == CL_SUCCESS);
static_assert(ours::cl::mem_object_allocation_failure == CL_MEM_OBJECT_ALLOCATION_FAILURE);
static_assert(ours::cl::out_of_resources == CL_OUT_OF_RESOURCES);
static_assert(ours::cl::out_of_host_memory == CL_OUT_OF_HOST_MEMORY);
static_assert(ours::cl::device_type_cpu == CL_DEVICE_TYPE_CPU);
static_assert(ours::cl::device_type_gpu == CL_DEVICE_TYPE_GPU);
static_assert(ours::cl::device_type_all == CL_DEVICE_TYPE_ALL);
static_assert(ours::cl::fp_correctly_rounded_divide_sqrt == CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT);
static_assert(ours::cl::queue_out_of_order_exec_mode_enable == CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
static_assert(ours::cl::mem_read_write == CL_MEM_READ_WRITE);
static_assert(ours::cl::mem_write_only == CL_MEM_WRITE_ONLY);
static_assert(ours::cl::mem_read_only == CL_MEM_READ_ONLY);
static_assert(ours::cl::migrate_mem_object_content_undefined == CL_MIGRATE_MEM_OBJECT_CONTENT_UNDEFINED);
static_assert(ours::cl::platform_version == CL_PLATFORM_VERSION);
static_assert(ours::cl::platform_name == CL_PLATFORM_NAME);
static_assert(ours::cl::device_type == CL_DEVICE_TYPE);
static_assert(ours::cl::device_vendor_id == CL_DEVICE_VENDOR_ID);
static_assert(ours::cl::device_max_compute_units == CL_DEVICE_MAX_COMPUTE_UNITS);
static_assert(ours::cl::device_max_work_group_size == CL_DEVICE_MAX_WORK_GROUP_SIZE);
static_assert(ours::cl::device_max_work_item_sizes == CL_DEVICE_MAX_WORK_ITEM_SIZES);
static_assert(ours::cl::device_max_mem_alloc_size == CL_DEVICE_MAX_MEM_ALLOC_SIZE);
static_assert(ours::cl::device_max_parameter_size == CL_DEVICE_MAX_PARAMETER_SIZE);
static_assert(ours::cl::device_single_fp_config == CL_DEVICE_SINGLE_FP_CONFIG);
static_assert(ours::cl::device_global_mem_size == CL_DEVICE_GLOBAL_MEM_SIZE);
static_assert(ours::cl::device_local_mem_size == CL_DEVICE_LOCAL_MEM_SIZE);
static_assert(ours::cl::device_endian_little == CL_DEVICE_ENDIAN_LITTLE);
static_assert(ours::cl::device_available == CL_DEVICE_AVAILABLE);
static_assert(ours::cl::device_compiler_available == CL_DEVICE_COMPILER_AVAILABLE);
static_assert(ours::cl::device_name == CL_DEVICE_NAME);
static_assert(ours::cl::device_vendor == CL_DEVICE_VENDOR);
static_assert(ours::cl::driver_version == CL_DRIVER_VERSION);
static_assert(ours::cl::device_profile == CL_DEVICE_PROFILE);
static_assert(ours::cl::device_version == CL_DEVICE_VERSION);
static_assert(ours::cl::device_extensions == CL_DEVICE_EXTENSIONS);
static_assert(ours::cl::device_platform == CL_DEVICE_PLATFORM);
static_assert(ours::cl::device_host_unified_memory == CL_DEVICE_HOST_UNIFIED_MEMORY);
static_assert(ours::cl::device_opencl_c_version == CL_DEVICE_OPENCL_C_VERSION);
static_assert(ours::cl::device_warp_size_nv == CL_DEVICE_WARP_SIZE_NV);
static_assert(ours::cl::device_wavefront_width_amd == CL_DEVICE_WAVEFRONT_WIDTH_AMD);
static_assert(ours::cl::device_sub_group_sizes_intel == CL_DEVICE_SUB_GROUP_SIZES_INTEL);
static_assert(ours::cl::context_devices == CL_CONTEXT_DEVICES);
static_assert(ours::cl::context_platform == CL_CONTEXT_PLATFORM);
static_assert(ours::cl::queue_context == CL_QUEUE_CONTEXT);
static_assert(ours::cl::queue_device == CL_QUEUE_DEVICE);
static_assert(ours::cl::queue_properties == CL_QUEUE_PROPERTIES);
static_assert(ours::cl::mem_object_buffer == CL_MEM_OBJECT_BUFFER);
static_assert(ours::cl::mem_type == CL_MEM_TYPE);
static_assert(ours::cl::mem_flags == CL_MEM_FLAGS);
static_assert(ours::cl::mem_size == CL_MEM_SIZE);
static_assert(ours::cl::mem_context == CL_MEM_CONTEXT);
static_assert(ours::cl::mem_associated_memobject == CL_MEM_ASSOCIATED_MEMOBJECT);
static_assert(ours::cl::mem_offset == CL_MEM_OFFSET);
static_assert(ours::cl::program_devices == CL_PROGRAM_DEVICES);
static_assert(ours::cl::program_binary_sizes == CL_PROGRAM_BINARY_SIZES);
static_assert(ours::cl::program_binaries == CL_PROGRAM_BINARIES);
static_assert(ours::cl::program_build_log == CL_PROGRAM_BUILD_LOG);
static_assert(ours::cl::kernel_work_group_size == CL_KERNEL_WORK_GROUP_SIZE);
static_assert(ours::cl::event_command_execution_status == CL_EVENT_COMMAND_EXECUTION_STATUS);
static_assert(ours::cl::complete == CL_COMPLETE);

static_assert(std::is_same_v<decltype(ours::Api::get_platform_ids), decltype(&clGetPlatformIDs)>);
static_assert(std::is_same_v<decltype(ours::Api::get_device_ids), decltype(&clGetDeviceIDs)>);
static_assert(std::is_same_v<decltype(ours::Api::get_platform_info), decltype(&clGetPlatformInfo)>);
static_assert(std::is_same_v<decltype(ours::Api::get_device_info), decltype(&clGetDeviceInfo)>);
static_assert(std::is_same_v<decltype(ours::Api::get_context_info), decltype(&clGetContextInfo)>);
static_assert(std::is_same_v<decltype(ours::Api::get_command_queue_info), decltype(&clGetCommandQueueInfo)>);
static_assert(std::is_same_v<decltype(ours::Api::get_mem_object_info), decltype(&clGetMemObjectInfo)>);
static_assert(std::is_same_v<decltype(ours::Api::get_program_info), decltype(&clGetProgramInfo)>);
static_assert(std::is_same_v<decltype(ours::Api::create_context), decltype(&clCreateContext)>);
static_assert(std::is_same_v<decltype(ours::Api::retain_context), decltype(&clRetainContext)>);
static_assert(std::is_same_v<decltype(ours::Api::release_context), decltype(&clReleaseContext)>);
static_assert(std::is_same_v<decltype(ours::Api::create_command_queue), decltype(&clCreateCommandQueue)>);
static_assert(std::is_same_v<decltype(ours::Api::release_command_queue), decltype(&clReleaseCommandQueue)>);
static_assert(std::is_same_v<decltype(ours::Api::flush), decltype(&clFlush)>);
static_assert(std::is_same_v<decltype(ours::Api::finish), decltype(&clFinish)>);
static_assert(std::is_same_v<decltype(ours::Api::create_buffer), decltype(&clCreateBuffer)>);
static_assert(std::is_same_v<decltype(ours::Api::release_mem_object), decltype(&clReleaseMemObject)>);
static_assert(std::is_same_v<decltype(ours::Api::enqueue_migrate_mem_objects), decltype(&clEnqueueMigrateMemObjects)>);
static_assert(std::is_same_v<decltype(ours::Api::enqueue_write_buffer), decltype(&clEnqueueWriteBuffer)>);
static_assert(std::is_same_v<decltype(ours::Api::enqueue_read_buffer), decltype(&clEnqueueReadBuffer)>);
static_assert(std::is_same_v<decltype(ours::Api::enqueue_copy_buffer), decltype(&clEnqueueCopyBuffer)>);
static_assert(std::is_same_v<decltype(ours::Api::enqueue_fill_buffer), decltype(&clEnqueueFillBuffer)>);
static_assert(
    std::is_same_v<decltype(ours::Api::enqueue_marker_with_wait_list), decltype(&clEnqueueMarkerWithWaitList)>);
static_assert(std::is_same_v<decltype(ours::Api::get_event_info), decltype(&clGetEventInfo)>);
static_assert(std::is_same_v<decltype(ours::Api::release_event), decltype(&clReleaseEvent)>);
static_assert(std::is_same_v<decltype(ours::Api::create_program_with_source), decltype(&clCreateProgramWithSource)>);
static_assert(std::is_same_v<decltype(ours::Api::create_program_with_binary), decltype(&clCreateProgramWithBinary)>);
static_assert(std::is_same_v<decltype(ours::Api::build_program), decltype(&clBuildProgram)>);
static_assert(std::is_same_v<decltype(ours::Api::get_program_build_info), decltype(&clGetProgramBuildInfo)>);
static_assert(std::is_same_v<decltype(ours::Api::release_program), decltype(&clReleaseProgram)>);
static_assert(std::is_same_v<decltype(ours::Api::create_kernel), decltype(&clCreateKernel)>);
static_assert(std::is_same_v<decltype(ours::Api::get_kernel_work_group_info), decltype(&clGetKernelWorkGroupInfo)>);
static_assert(std::is_same_v<decltype(ours::Api::release_kernel), decltype(&clReleaseKernel)>);
static_assert(std::is_same_v<decltype(ours::Api::set_kernel_arg), decltype(&clSetKernelArg)>);
static_assert(std::is_same_v<decltype(ours::Api::enqueue_nd_range_kernel), decltype(&clEnqueueNDRangeKernel)>);
