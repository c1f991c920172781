// The public functions of the back ends that a build leaves out. A program links whichever were chosen.
#include <lanesort/cuda.hpp>
#include <lanesort/hip.hpp>
#include <lanesort/opencl.hpp>
#include <lanesort/vulkan.hpp>
#include <lanesort/webgpu.hpp>

#include "api/internal.hpp"
#include "backends/drivers.hpp"

namespace lanesort {

using backends::refuse_absent;

// NOLINTBEGIN(performance-unnecessary-value-param, readability-named-parameter)

#if !LANESORT_CUDA && !LANESORT_HIP  // They share their code.
detail::ArrayRef detail::on_cuda(ArrayRef) { refuse_absent("CUDA"); }
detail::ArrayRef detail::on_hip(ArrayRef) { refuse_absent("HIP"); }
Queue cuda::queue(CUstream_st*) { refuse_absent("CUDA"); }
Queue hip::queue(ihipStream_t*) { refuse_absent("HIP"); }
Queue detail::stream_queue(const Device&, void*) { refuse_absent("CUDA"); }
void detail::order_streams(const Queue&, const Queue&) { refuse_absent("CUDA"); }
bool detail::is_stream_idle(const Queue&) { refuse_absent("CUDA"); }
bool detail::is_stream_captured(const Queue&) { refuse_absent("CUDA"); }
#endif

#if !LANESORT_OPENCL
Device opencl::device(_cl_context*, _cl_device_id*) { refuse_absent("OPENCL"); }
Queue opencl::queue(const Device&, _cl_command_queue*) { refuse_absent("OPENCL"); }
detail::ArrayRef detail::on_opencl(const Device&, _cl_mem*, std::size_t, ArrayRef) { refuse_absent("OPENCL"); }
#endif

#if !LANESORT_VULKAN
vulkan::Requirements vulkan::requirements(VkPhysicalDevice_T*) { refuse_absent("VULKAN"); }
Device vulkan::device(const Handles&) { refuse_absent("VULKAN"); }
Queue vulkan::queue(const Device&, VkCommandBuffer_T*) { refuse_absent("VULKAN"); }
detail::ArrayRef detail::on_vulkan(const Device&, VkBuffer_T*, std::size_t, ArrayRef) { refuse_absent("VULKAN"); }
#endif

#if !LANESORT_WEBGPU
Device webgpu::device(const Handles&) { refuse_absent("WEBGPU"); }
Queue webgpu::queue(const Device&, WGPUCommandEncoderImpl*) { refuse_absent("WEBGPU"); }
detail::ArrayRef detail::on_webgpu(const Device&, WGPUBufferImpl*, std::size_t, ArrayRef) { refuse_absent("WEBGPU"); }
#endif

// NOLINTEND(performance-unnecessary-value-param, readability-named-parameter)

}  // namespace lanesort
