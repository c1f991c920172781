#include "backends/webgpu/adapters.hpp"

#include <algorithm>
#include <bit>
#include <limits>

#include <fmt/format.h>

#include <lanesort/error.hpp>

#include "backends/vendors.hpp"

namespace lanesort::backends::webgpu {
namespace {

struct Identity {
  std::string product;
  wgpu::Enum backend = 0;
  wgpu::Enum type = 0;
  std::uint32_t vendor = 0;
  std::uint32_t fewest_lanes = 0;
  std::string driver;
};

Identity identity_of(const wgpu::Api& api, wgpu::Adapter adapter) {
  wgpu::AdapterInfo info;
  if (api.adapter_get_info(adapter, &info) != wgpu::success) throw DeviceError("WebGPU failed to describe an adapter");
  const std::unique_ptr<wgpu::AdapterInfo, std::function<void(wgpu::AdapterInfo*)>> owner(
      &info, [&](wgpu::AdapterInfo* /*info*/) { api.adapter_info_free_members(info); });
  Identity identity{std::string(wgpu::text_of(info.device)),
                    info.backend_type,
                    info.adapter_type,
                    info.vendor_id,
                    info.subgroup_min_size,
                    std::string(wgpu::text_of(info.description))};
  // Metal has no vendor numbers.
  constexpr std::pair<std::string_view, std::uint32_t> vendors[] = {
      {"Apple", 0x106b}, {"AMD", 0x1002}, {"Intel", 0x8086}, {"NVIDIA", 0x10de}};
  for (const auto& [prefix, number] : vendors) {
    if (identity.vendor == 0 && identity.product.starts_with(prefix)) identity.vendor = number;
  }
  return identity;
}

int rank_of(wgpu::Enum adapter_type) {
  if (adapter_type == wgpu::adapter_type_discrete_gpu) return 0;
  return adapter_type == wgpu::adapter_type_integrated_gpu ? 1 : 2;
}

std::string_view name_of(wgpu::Enum backend) {
  if (backend == wgpu::backend_type_metal) return "Metal";
  if (backend == wgpu::backend_type_d3d12) return "Direct3D 12";
  return backend == wgpu::backend_type_vulkan ? "Vulkan" : "WebGPU";
}

Adapters find_adapters() {
  const wgpu::Api& api = wgpu::native_api();
  if (api.instance_enumerate_adapters == nullptr) throw Unsupported("the WebGPU library is not wgpu-native");
  static const auto instance = [&] {  // Created once, even if listing fails and is retried.
    wgpu::InstanceExtras extras{.backends = wgpu::native_instance_backend_primary};
    const wgpu::InstanceDescriptor descriptor{.next_in_chain = &extras.chain};
    return api.create_instance(&descriptor);
  }();
  Adapters found{instance};
  if (instance != nullptr) found.usable.resize(api.instance_enumerate_adapters(instance, nullptr, nullptr));
  if (found.usable.empty()) {
    throw Unsupported(
        "wgpu-native finds no adapter: it needs Metal, Direct3D 12, or a Vulkan driver such as the GPU vendor's or "
        "lavapipe");
  }
  api.instance_enumerate_adapters(instance, nullptr, found.usable.data());
  std::ranges::stable_sort(found.usable, {}, [&](wgpu::Adapter each) { return rank_of(identity_of(api, each).type); });
  return found;
}

/// A compiler may pick any of the hardware's widths for each kernel, so kernels are planned for the narrowest. Adapters
/// understate that: wgpu-native says 4 for every one. Software has one width, which a probe can find.
std::vector<std::uint32_t> widths_to_probe(const Identity& identity, Architecture architecture) {
  if (identity.type == wgpu::adapter_type_cpu) return {8, 4};
  std::uint32_t narrowest = 4;
  if (is_intel(architecture)) narrowest = 8;
  if (is_nvidia(architecture) || is_amd(architecture) || architecture == Architecture::apple) narrowest = 32;
  return {std::max(narrowest, std::bit_floor(std::min(identity.fewest_lanes, 32U)))};
}

}  // namespace

const Adapters& native_adapters() {
  static const auto& adapters = *new Adapters(find_adapters());
  return adapters;
}

std::vector<wgpu::Enum> useful_features(const wgpu::Api& api, wgpu::Adapter adapter) {
  std::vector features{wgpu::native_feature_subgroup, wgpu::native_feature_subgroup_barrier};
  std::erase_if(features, [&](wgpu::Enum feature) { return api.adapter_has_feature(adapter, feature) == 0; });
  return features;
}

DeviceReport report_on(const LogicalDevice& device, wgpu::Adapter adapter) {
  const wgpu::Api& api = device.api();
  const Identity identity = identity_of(api, adapter);
  wgpu::Limits limits;
  if (api.device_get_limits(device.handle(), &limits) != wgpu::success) {
    throw DeviceError("WebGPU failed to give a device's limits");
  }
  const bool is_native = api.get_version != nullptr;
  const auto has = [&](wgpu::Enum feature) { return api.device_has_feature(device.handle(), feature) != 0; };

  DeviceReport report;
  report.caps_loops = identity.product.starts_with("llvmpipe");
  report.toolchain = identity.driver;
  if (is_native) {
    const std::uint32_t v = api.get_version();
    report.toolchain += fmt::format("\nwgpu-native {}.{}.{}.{}", v >> 24, v >> 16 & 255, v >> 8 & 255, v & 255);
  }
  DeviceFacts& facts = report.facts;
  facts.name = device.name();
  facts.description = fmt::format("{} through {}", identity.product, name_of(identity.backend));
  facts.is_real_gpu = rank_of(identity.type) < 2;
  facts.is_discrete = rank_of(identity.type) == 0;
  facts.architecture = architecture_of(identity.vendor, identity.product);
  facts.narrow_integers = facts.wide_integers = facts.doubles = false;
  // WebGPU reports no compute units. Overstating them keeps each thread under lavapipe's loop limit.
  facts.compute_units = report.caps_loops ? 1024 : 32;
  facts.max_group_size =
      std::min({1024U, limits.max_compute_invocations_per_workgroup, limits.max_compute_workgroup_size_x});
  facts.local_bytes = limits.max_compute_workgroup_storage_size / 16 * 16;
  facts.max_groups.fill(std::min<std::uint32_t>(limits.max_compute_workgroups_per_dimension, INT32_MAX));
  facts.max_buffer_bytes =
      std::min<std::uint64_t>({limits.max_storage_buffer_binding_size, limits.max_buffer_size, UINT32_MAX}) / 256 * 256;
  // Nor does it report memory. Only Metal's limit on one buffer says something about that.
  facts.memory_bytes = std::max<std::uint64_t>(
      std::uint64_t{4} << 30, identity.backend == wgpu::backend_type_metal ? limits.max_buffer_size : 0);
  facts.max_bindings = limits.max_storage_buffers_per_shader_stage;
  facts.subgroup_barriers = is_native && has(wgpu::native_feature_subgroup_barrier);
  if (has(is_native ? wgpu::native_feature_subgroup : wgpu::feature_name_subgroups)) {
    report.subgroup_widths = widths_to_probe(identity, facts.architecture);
  }
  return report;
}

}  // namespace lanesort::backends::webgpu
