#include "api/exit.hpp"

#include <atomic>
#include <cstdlib>
#include <exception>
#include <new>

#include "core/process.hpp"

namespace lanesort::detail {
namespace {

/// A device whose driver works on threads of this process. Those crash if `exit` destroys their compiler under them.
struct SoftwareDevice {
  Backend& backend;
  ProcessMark opener;  // A child of `fork` has none of the threads, and would wait for ever.
  const SoftwareDevice* next;
};

constinit std::atomic<const SoftwareDevice*> software_devices = nullptr;
constinit std::atomic<bool> exiting = false;

#ifndef _WIN32  // There, a process ends its other threads before it destroys what a DLL has made.
/// An `atexit` handler would be too late, as it runs after the destructors of all that a driver has made since. The
/// exiting thread's own objects are destroyed before any of those.
struct WaitAtThreadEnd {
  ~WaitAtThreadEnd() {
    for (const SoftwareDevice* each = software_devices; each != nullptr; each = each->next) {
      try {
        if (!each->opener.is_inherited()) each->backend.wait(each->backend.own_queue());
      } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): there is no one left to tell.
      }
    }
  }
};

[[gnu::constructor]] void watch_the_loading_thread() { [[maybe_unused]] thread_local const WaitAtThreadEnd waiter; }
#endif

}  // namespace

void prepare_for_exit(Backend& backend) {
  std::atexit([] { exiting = true; });  // It runs before the destructors of the driver, which is loaded already.
  if (backend.facts().is_real_gpu) return;
  const auto* device = new (std::nothrow) SoftwareDevice{backend, {}, software_devices};
  if (device != nullptr) software_devices = device;
}

bool drivers_may_be_gone() { return exiting; }

}  // namespace lanesort::detail
