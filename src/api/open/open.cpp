// `Device::open` and `devices`: the registry of open devices, and the choice of `auto`.
#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>
#include <iterator>
#include <map>
#include <mutex>
#include <set>
#include <utility>

#include <lanesort/error.hpp>

#include "api/devices.hpp"
#include "api/exit.hpp"
#include "api/internal.hpp"
#include "api/open/device_name.hpp"
#include "api/runtime.hpp"
#include "backends/drivers.hpp"
#include "backends/search_folders.hpp"
#include "core/log.hpp"
#include "core/shortage.hpp"

namespace lanesort {
namespace {

using backends::Driver;

/// The devices that are open, by name.
struct Registry {
  std::mutex mutex;
  std::map<std::string, Device, std::less<>> devices;
  std::set<std::string> warned;  // The warnings that `auto` has printed about GPUs that it passed over.
};

Registry& registry() {
  static auto& only = *new Registry;  // Never destroyed: a driver may already be gone when static objects are.
  return only;
}

std::optional<Device> find_open(std::string_view name) {
  const std::lock_guard lock(registry().mutex);
  const auto found = registry().devices.find(name);
  if (found == registry().devices.end()) return std::nullopt;
  if (detail::Access::runtime(found->second)->is_inherited()) throw Unsupported(refusal_after_fork(name));
  return found->second;
}

Device open_listed(const Driver& driver, const std::string& which) {
  const std::string name = fmt::format("{}:{}", driver.prefix, which);
  auto& devices = registry().devices;
  const std::lock_guard lock(registry().mutex);
  auto found = devices.find(name);
  if (found == devices.end()) {
    found = devices.emplace(name, detail::device_of(driver.open(which))).first;
    detail::prepare_for_exit(*detail::backend_of(found->second));
  }
  return found->second;
}

/// The driver's devices that open. One broken driver or device does not hide the others.
std::vector<Device> open_all(const Driver& driver) {
  std::vector<std::string> listed;
  try {
    listed = driver.list();
  } catch (const Error&) {
    return {};
  }
  std::vector<Device> opened;
  for (const std::string& which : listed) {
    try {
      opened.push_back(open_listed(driver, which));
    } catch (const Error& error) {
      log_line("passing over {}:{}: {}", driver.prefix, which, error.what());
    }
  }
  return opened;
}

/// `auto` takes the first GPU for which this is greatest.
std::pair<bool, bool> merit(const Device& gpu) {
  const DeviceFacts& facts = detail::Access::runtime(gpu)->facts();
  return {facts.is_discrete, facts.subgroup_width > 1};
}

void warn_once(const std::string& reason) {
  const std::lock_guard lock(registry().mutex);
  if (registry().warned.insert(reason).second) write_log_line(fmt::format("passing over a GPU: {}", reason));
}

std::vector<std::string> inherited_gpus() {
  const std::lock_guard lock(registry().mutex);
  std::vector<std::string> names;
  for (const auto& [name, device] : registry().devices) {
    const detail::Runtime& runtime = *detail::Access::runtime(device);
    if (runtime.is_inherited() && runtime.facts().is_real_gpu) names.push_back(name);
  }
  return names;
}

Device open_auto() {
  const char* chosen = std::getenv("LANESORT_DEVICE");
  if (chosen != nullptr && *chosen != '\0' && std::string_view(chosen) != "auto") return detail::open_untuned(chosen);

  for (const std::string& name : inherited_gpus()) warn_once(refusal_after_fork(name));
  std::optional<Device> best;
  std::set<std::string_view> working;
  for (const Driver& driver : backends::drivers()) {
    if (working.contains(driver.runs_on)) continue;
    for (const Device& device : open_all(driver)) {
      working.insert(driver.prefix);
      if (!detail::Access::runtime(device)->facts().is_real_gpu) continue;
      if (!best || merit(device) > merit(*best)) best = device;
    }
    if (driver.passed_over != nullptr) std::ranges::for_each(driver.passed_over(), warn_once);
    if (best && merit(*best) == std::pair(true, true)) break;  // None can be better, so no more drivers are loaded.
  }
  return best.value_or(Device());
}

}  // namespace

Device Device::open(std::string_view name) try {
  return detail::with_tuning(detail::open_untuned(name));
} catch (const std::bad_alloc&) {
  throw_host_shortage();
}

Device detail::open_untuned(std::string_view name) {
  if (name == "cpu") return {};
  if (name == "auto") return open_auto();
  if (std::optional<Device> open = find_open(name)) return *std::move(open);  // Listing is too slow for every frame.

  const ListedDevice found = find_named_device(name, backends::drivers());
  return open_listed(found.driver, found.which);
}

void detail::add_compiler_folder(const std::string& folder) { backends::add_search_folder(folder); }

std::vector<Device> devices() {
  std::vector<Device> present(1);
  for (const Driver& driver : backends::drivers()) std::ranges::copy(open_all(driver), std::back_inserter(present));
  return present;
}

}  // namespace lanesort
