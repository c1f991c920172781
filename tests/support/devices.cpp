#include "support/devices.hpp"

#include <algorithm>
#include <cstdlib>
#include <map>
#include <mutex>
#include <sstream>

#include "api/devices.hpp"
#include "backends/opencl/backend.hpp"
#include "backends/webgpu/backend.hpp"

namespace lanesort::test {

std::vector<std::string> device_names() {
  std::vector<std::string> names;
  if (const char* listed = std::getenv("LANESORT_TEST_DEVICES")) {
    std::istringstream stream(listed);
    for (std::string name; std::getline(stream, name, ',');) names.push_back(name);
  } else {
    for (const Device& device : devices()) {
      if (device.name().find("webgpu") == std::string::npos || is_real_gpu(device)) names.push_back(device.name());
    }
  }
  return names;
}

Device open_device(const std::string& name) {
  const std::size_t at = name.find('@');
  if (at == std::string::npos) return Device::open(name);

  static std::mutex mutex;
  static auto& opened = *new std::map<std::string, Device>;  // The driver may be gone when static objects are.
  const std::lock_guard lock(mutex);
  if (!opened.contains(name)) {
    const std::string which = name.substr(0, at).substr(name.find(':') + 1);
    opened[name] = name.starts_with("webgpu:") ? detail::adopt(backends::webgpu::open_standard(which))
                                               : as_intel_gpu(which, std::stoul(name.substr(at + 1)));
  }
  return opened[name];
}

Device as_intel_gpu(std::string_view which, std::uint32_t width) {
  std::unique_ptr<Backend> backend = backends::opencl::open_with_subgroup_width(which, width);
  auto& facts = const_cast<DeviceFacts&>(backend->facts());
  if (!facts.is_real_gpu) {
    facts.architecture = Architecture::xe;
    facts.local_bytes = std::min(facts.local_bytes, 64U << 10);
    facts.forward_progress = width > 1;  // Such a driver gives a group one of the system's threads until it ends.
  }
  return detail::adopt(std::move(backend));
}

bool is_real_gpu(const Device& device) { return device != Device() && detail::backend_of(device)->facts().is_real_gpu; }

int DeviceTest::budget(int many, int few) {
  if (GetParam() == "cpu" || GetParam().starts_with("sim")) return many;
  if (is_real_gpu(device()) && std::getenv("LANESORT_TEST_SMALL") == nullptr) return many;
  const bool all_or_nothing = many == 0 || few == 0;
  return all_or_nothing && std::getenv("LANESORT_TEST_ALL_KERNELS") != nullptr ? many : few;
}

std::string device_label(const testing::TestParamInfo<std::string>& info) {
  std::string label = info.param;
  std::ranges::replace_if(
      label, [](char c) { return c == ':' || c == '@'; }, '_');
  return label;
}

Device simulator(std::string_view profile, const std::function<void(backends::sim::Options&)>& change) {
  backends::sim::Options options = backends::sim::profile(profile);
  if (change) change(options);
  return detail::adopt(backends::sim::make(options));
}

backends::sim::Counters take_counters(const Device& device) {
  return backends::sim::take_counters(detail::backend_of(device)).value();
}

}  // namespace lanesort::test
