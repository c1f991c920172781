#include "backends/drivers.hpp"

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

}  // namespace

std::span<const Driver> drivers() {
#if defined(__APPLE__) || defined(_WIN32)
  constexpr std::string_view under_webgpu;
#else
  constexpr std::string_view under_webgpu = "vulkan";
#endif
  constexpr Driver webgpu_driver{"webgpu", list_unless_inherited<webgpu::list>, webgpu::open, nullptr, under_webgpu};
  static constexpr Driver all[] = {
#ifdef __APPLE__
      webgpu_driver,  // Apple has deprecated OpenCL, and Vulkan needs MoltenVK.
#endif
      cuda_driver<cuda::Vendor::cuda>("cuda"),
      cuda_driver<cuda::Vendor::hip>("hip"),
      {"opencl", list_unless_inherited<opencl::list>, opencl::open},
      {"vulkan", list_unless_inherited<vulkan::list>, vulkan::open},
#ifndef __APPLE__
      webgpu_driver,
#endif
      {"sim", sim::profile_names, [](std::string_view which) { return sim::make(sim::profile(which)); }},
  };
  return all;
}

}  // namespace lanesort::backends
