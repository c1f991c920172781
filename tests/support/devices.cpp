#include "support/devices.hpp"

#include <algorithm>
#include <cstdlib>
#include <sstream>

#include "api/devices.hpp"

namespace lanesort::test {

std::vector<std::string> device_names() {
  std::vector<std::string> names;
  if (const char* listed = std::getenv("LANESORT_TEST_DEVICES")) {
    std::istringstream stream(listed);
    for (std::string name; std::getline(stream, name, ',');) names.push_back(name);
  } else {
    for (const Device& device : devices()) names.push_back(device.name());
  }
  return names;
}

int DeviceTest::budget(int many, int few) { return GetParam() == "cpu" || GetParam().starts_with("sim") ? many : few; }

std::string device_label(const testing::TestParamInfo<std::string>& info) {
  std::string label = info.param;
  std::ranges::replace(label, ':', '_');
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
