#include "api/devices.hpp"

#include <fmt/format.h>

#include <cstdlib>
#include <map>
#include <mutex>

#include <lanesort/error.hpp>

#include "api/device_name.hpp"
#include "api/exit.hpp"
#include "api/runtime.hpp"
#include "backends/drivers.hpp"
#include "core/shortage.hpp"
#include "cpu/cpu.hpp"

namespace lanesort {
namespace {

using backends::Driver;

/// The devices that are open, by name.
struct Registry {
  std::mutex mutex;
  std::map<std::string, Device, std::less<>> devices;
};

Registry& registry() {
  static auto& only = *new Registry;  // Never destroyed: a driver may already be gone when static objects are.
  return only;
}

std::optional<Device> find_open(std::string_view name) {
  const std::lock_guard lock(registry().mutex);
  const auto found = registry().devices.find(name);
  return found == registry().devices.end() ? std::nullopt : std::optional(found->second);
}

Device device_of(std::unique_ptr<Backend> backend) {
  return detail::Access::device(std::make_shared<detail::Runtime>(std::move(backend)));
}

/// Only a device that was asked for reads the tuning file at once. If those that are merely listed or passed over did,
/// a bad file would hide them all, and send `auto` to the CPU without a word.
Device with_tuning(Device device) {
  if (const detail::Runtime* runtime = detail::Access::runtime(device)) runtime->tuning();
  return device;
}

Device open_listed(const Driver& driver, const std::string& which) {
  const std::string name = fmt::format("{}:{}", driver.prefix, which);
  auto& [mutex, devices] = registry();
  const std::lock_guard lock(mutex);
  auto found = devices.find(name);
  if (found == devices.end()) {
    found = devices.emplace(name, device_of(driver.open(which))).first;
    detail::prepare_for_exit(*detail::backend_of(found->second));
  }
  return found->second;
}

/// Gives `wanted` each device that opens, and stops when it returns true. One broken driver does not hide the others.
template <class Wanted>
std::optional<Device> find_device(Wanted wanted) {
  for (const Driver& driver : backends::drivers()) {
    std::vector<std::string> listed;
    try {
      listed = driver.list();
    } catch (const Error&) {
      continue;
    }
    for (const std::string& which : listed) {
      try {
        if (const Device device = open_listed(driver, which); wanted(device)) return device;
      } catch (const Error&) {
        continue;
      }
    }
  }
  return std::nullopt;
}

Device open_auto() {
  const char* chosen = std::getenv("LANESORT_DEVICE");
  if (chosen != nullptr && *chosen != '\0' && std::string_view(chosen) != "auto") return detail::open_untuned(chosen);
  return find_device([](const Device& device) { return detail::backend_of(device)->facts().is_real_gpu; })
      .value_or(Device());
}

}  // namespace

Device Device::open(std::string_view name) try {
  return with_tuning(detail::open_untuned(name));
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

std::string Device::name() const { return runtime_ ? runtime_->backend().facts().name : "cpu"; }

std::string Device::description() const {
  return runtime_ ? runtime_->backend().facts().description : cpu::description();
}

Queue Device::queue() const {
  return detail::Access::queue(*this, runtime_ ? runtime_->backend().own_queue() : nullptr);
}

void Queue::wait() const {
  if (Backend* backend = detail::backend_of(device_)) changing_data([&] { backend->wait(handle_); });
}

std::vector<Device> devices() {
  std::vector<Device> present(1);
  find_device([&](const Device& device) {
    present.push_back(device);
    return false;
  });
  return present;
}

namespace detail {

Device adopt(std::unique_ptr<Backend> backend) { return with_tuning(device_of(std::move(backend))); }

Backend* backend_of(const Device& device) {
  const Runtime* runtime = Access::runtime(device);
  return runtime == nullptr ? nullptr : &runtime->backend();
}

}  // namespace detail
}  // namespace lanesort
