// `devices`, and its report for a bug.
#include <algorithm>
#include <cstdio>
#include <sstream>
#include <string>
#include <vector>

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <nlohmann/json.hpp>

#include <lanesort/error.hpp>

#include "api/internal.hpp"
#include "check_device.hpp"
#include "requests.hpp"
#include "system/system.hpp"

namespace lanesort::cli {
namespace {

nlohmann::ordered_json json_of_device(const Device& device) {
  nlohmann::ordered_json entry{{"name", device.name()}, {"description", device.description()}};
  if (const std::optional<detail::GpuInfo> facts = detail::gpu_info(device)) {
    entry["memory_bytes"] = facts->memory_bytes;
    entry["compute_units"] = facts->compute_units;
    entry["subgroup_width"] = facts->subgroup_width;
    entry["max_group_size"] = facts->max_group_size;
    entry["local_bytes"] = facts->local_bytes;
    entry["toolchain"] = facts->toolchain;
  }
  return entry;
}

std::string versions_of_system() {
  const os::SystemName system = os::system_name();
  return fmt::format("lanesort {}, built by compiler {}, on {} {} {}\n", LANESORT_VERSION, __VERSION__, system.name,
                     system.release, system.machine);
}

std::string facts_in_lines(const detail::GpuInfo& gpu) {
  std::string text;
  std::istringstream toolchain(gpu.toolchain);
  for (std::string line; std::getline(toolchain, line);) text += fmt::format("  toolchain: {}\n", line);
  return text + fmt::format(
                    "  limits: {} MiB of memory, {} MiB a buffer, {} compute units, {} threads and {} bytes a group\n"
                    "  subgroup width: {}; forward progress: {}; doubles: {}\n",
                    gpu.memory_bytes >> 20, gpu.max_buffer_bytes >> 20, gpu.compute_units, gpu.max_group_size,
                    gpu.local_bytes, gpu.subgroup_width, gpu.forward_progress ? "yes" : "no",
                    gpu.doubles ? "yes" : "no");
}

std::string absent_back_ends() {
  std::string text;
  for (const char* name : {"cuda", "hip", "opencl", "vulkan", "webgpu"}) {
    try {
      static_cast<void>(Device::open(name));
    } catch (const Error& error) {
      text += fmt::format("{:<13}absent: {}\n", name, error.what());
    }
  }
  return text;
}

}  // namespace

void list_devices(const DevicesRequest& request) {
  // Each line is shown at once, so that a driver that hangs or crashes leaves the report up to there.
  const auto show = [&](const std::string& text) {
    if (!request.json) fmt::print("{}", text);
    std::fflush(stdout);
  };
  if (request.check) show(versions_of_system());
  auto list = nlohmann::ordered_json::array();
  std::vector<std::string> failed;
  for (const Device& device : request.device ? std::vector{Device::open(*request.device)} : devices()) {
    nlohmann::ordered_json& entry = list.emplace_back(json_of_device(device));
    show(fmt::format("{:<13}{}\n", device.name(), device.description()));
    if (!request.check) continue;
    if (const std::optional<detail::GpuInfo> gpu = detail::gpu_info(device)) show(facts_in_lines(*gpu));
    entry["check"] = "ok";
    check_device(device, [&](const PathResult& result) {
      const std::string verdict = result.fault.empty() ? "ok" : "failed: " + result.fault;
      entry["paths"].push_back({{"path", result.path},
                                {"algorithm", result.algorithm},
                                {"check", verdict},
                                {"first_seconds", result.first_seconds},
                                {"seconds", result.seconds}});
      show(fmt::format("  {:<24}{:<28}{:9.3f} ms, first {:6.2f} s: {}\n", result.path, result.algorithm,
                       1e3 * result.seconds, result.first_seconds, verdict));
      if (result.fault.empty() || entry["check"] != "ok") return;
      entry["check"] = verdict;
      failed.push_back(device.name());
    });
  }
  if (request.check && !request.device) show(absent_back_ends());
  // A driver's text may be in any encoding.
  if (request.json) fmt::print("{}\n", list.dump(2, ' ', false, nlohmann::ordered_json::error_handler_t::replace));
  if (!failed.empty()) throw Error(fmt::format("the self-test failed on {}", fmt::join(failed, ", ")));
}

}  // namespace lanesort::cli
