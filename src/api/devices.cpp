#include "api/devices.hpp"

#include <fmt/format.h>

#include <utility>

#include "api/runtime.hpp"
#include "core/shortage.hpp"
#include "cpu/cpu.hpp"
#include "cpu/runtime/scratch.hpp"

namespace lanesort {

std::string Device::name() const { return runtime_ ? runtime_->facts().name : "cpu"; }

std::string Device::description() const { return runtime_ ? runtime_->facts().description : cpu::description(); }

Queue Device::queue() const {
  return detail::Access::queue(*this, runtime_ ? runtime_->backend().own_queue() : nullptr);
}

void Queue::wait() const {
  detail::Runtime* runtime = detail::Access::runtime(device_);
  if (runtime == nullptr) return;
  changing_data([&] { runtime->backend().wait(handle_); });
  runtime->reports().raise_after_wait();
}

void release_memory() {
  detail::Runtime::empty_all_pools();
  cpu::release_idle_scratch();
}

namespace detail {

Device device_of(std::unique_ptr<Backend> backend) {
  return Access::device(std::make_shared<Runtime>(std::move(backend)));
}

Device with_tuning(Device device) {
  if (const Runtime* runtime = Access::runtime(device)) runtime->tuning();
  return device;
}

Device adopt(std::unique_ptr<Backend> backend) { return with_tuning(device_of(std::move(backend))); }

std::string devices_differ(std::string_view one, const Device& its, std::string_view other, const Device& others) {
  const std::string name = its.name();
  if (name != others.name()) return fmt::format("{} is on {}, but {} is on {}", one, name, other, others.name());
  if (Access::runtime(its)->library_copy() == Access::runtime(others)->library_copy()) {
    return fmt::format("{} and {} are on two separate devices that are both named {}; adopt a device once, and keep it",
                       one, other, name);
  }
  return fmt::format(
      "{} and {} are on devices of two copies of lanesort, each of which has its own {}, as when a program and its "
      "plugin both link the static library; build lanesort with -DBUILD_SHARED_LIBS=ON, or open the device in one and "
      "pass it to the other",
      one, other, name);
}

Backend* backend_of(const Device& device) {
  const Runtime* runtime = Access::runtime(device);
  return runtime == nullptr ? nullptr : &runtime->backend();
}

}  // namespace detail
}  // namespace lanesort
