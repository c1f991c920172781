#include "backends/drivers.hpp"

#include <fmt/format.h>

#include <atomic>

#include <lanesort/error.hpp>

#include "backends/cuda/backend.hpp"
#include "backends/opencl/backend.hpp"
#include "backends/sim/sim.hpp"
#include "backends/vulkan/driver.hpp"
#include "backends/webgpu/backend.hpp"
#include "core/process.hpp"

namespace lanesort::backends {
namespace {

using List = std::vector<std::string> (*)();

/// The process that started the driver, by listing its devices. A child of `fork` can neither use nor restart it.
template <List list>
constinit std::atomic<const ProcessMark*> starter = nullptr;

template <List list>
bool is_inherited() {
  return starter<list> != nullptr && starter<list>.load()->is_inherited();
}

template <List list>
std::vector<std::string> list_unless_inherited() {
  if (is_inherited<list>()) throw Unsupported(refusal_after_fork("this kind of device"));
  std::vector<std::string> listed = list();
  static const ProcessMark this_process;
  starter<list> = &this_process;
  return listed;
}

template <cuda::Vendor vendor>
std::vector<std::string> list_cards() {
  return cuda::list(vendor);
}

template <cuda::Vendor vendor>
constexpr Driver cuda_driver(std::string_view prefix) {
  constexpr List list = list_cards<vendor>;
  return {prefix, list_unless_inherited<list>, [](std::string_view which) { return cuda::open(vendor, which); },
          [] { return is_inherited<list>() ? std::vector<std::string>() : cuda::passed_over(vendor); }};
}

// A back end that was not built keeps its name, and its list says so.

#if LANESORT_CUDA
constexpr Driver cuda_entry = cuda_driver<cuda::Vendor::cuda>("cuda");
#else
constexpr Driver cuda_entry{"cuda", []() -> std::vector<std::string> { refuse_absent("CUDA"); }};
#endif

#if LANESORT_HIP
constexpr Driver hip_entry = cuda_driver<cuda::Vendor::hip>("hip");
#else
constexpr Driver hip_entry{"hip", []() -> std::vector<std::string> { refuse_absent("HIP"); }};
#endif

#if LANESORT_OPENCL
constexpr Driver opencl_entry{"opencl", list_unless_inherited<opencl::list>, opencl::open};
#else
constexpr Driver opencl_entry{"opencl", []() -> std::vector<std::string> { refuse_absent("OPENCL"); }};
#endif

#if LANESORT_VULKAN
constexpr Driver vulkan_entry{"vulkan", list_unless_inherited<vulkan::list>, vulkan::open};
#else
constexpr Driver vulkan_entry{"vulkan", []() -> std::vector<std::string> { refuse_absent("VULKAN"); }};
#endif

#if !LANESORT_WEBGPU
constexpr Driver webgpu_entry{"webgpu", []() -> std::vector<std::string> { refuse_absent("WEBGPU"); }};
#elif defined(__APPLE__) || defined(_WIN32)
constexpr Driver webgpu_entry{"webgpu", list_unless_inherited<webgpu::list>, webgpu::open};
#else
constexpr Driver webgpu_entry{"webgpu", list_unless_inherited<webgpu::list>, webgpu::open, nullptr, "vulkan"};
#endif

}  // namespace

std::span<const Driver> drivers() {
  static constexpr Driver all[] = {
#ifdef __APPLE__
      webgpu_entry,  // Apple has deprecated OpenCL, and Vulkan needs MoltenVK.
#endif
      cuda_entry,
      hip_entry,
      opencl_entry,
      vulkan_entry,
#ifndef __APPLE__
      webgpu_entry,
#endif
      {"sim", sim::profile_names, [](std::string_view which) { return sim::make(sim::profile(which)); }},
  };
  return all;
}

void refuse_absent(std::string_view option) {
  throw Unsupported(fmt::format("lanesort was built without this back end; build it with -DLANESORT_{}=ON", option));
}

}  // namespace lanesort::backends
