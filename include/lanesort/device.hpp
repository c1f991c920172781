#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <lanesort/detail/export.hpp>

namespace lanesort {

class Queue;

namespace detail {
class Runtime;
struct Access;
}  // namespace detail

/// Where arrays live and work runs. Copies are cheap and mean the same device.
class Device {
 public:
  /// The "cpu" device.
  Device() = default;

  /// Opens `cpu`, `cuda[:N]`, `hip[:N]`, `opencl[:N]`, `vulkan[:N]`, `webgpu[:N]`, `auto` or
  /// `sim[:nvidia|amd|intel|apple|minimal|webgpu]`. `auto` is `LANESORT_DEVICE` if that is set, else the best real GPU,
  /// else `cpu`. A discrete GPU ranks above an integrated one, then one with subgroups above one without, then the
  /// vendor's own interface above the others.
  ///
  /// Throws `InvalidArgument` for a malformed name, and `Unsupported`, saying what is missing, for an absent device.
  LANESORT_API static Device open(std::string_view name = "auto");

  /// A name that `open` takes, such as "cuda:0".
  [[nodiscard]] LANESORT_API std::string name() const;
  /// The product's name.
  [[nodiscard]] LANESORT_API std::string description() const;
  /// The device's own queue, which calls use unless they are given another.
  [[nodiscard]] LANESORT_API Queue queue() const;

  bool operator==(const Device&) const = default;

 private:
  friend struct detail::Access;
  explicit Device(std::shared_ptr<detail::Runtime> runtime) : runtime_(std::move(runtime)) {}

  std::shared_ptr<detail::Runtime> runtime_;  // Null for the CPU, so that host views cost no reference counting.
};

/// Work on one queue runs in the order of the calls.
class Queue {
 public:
  [[nodiscard]] const Device& device() const { return device_; }

  /// Returns when all work on the queue has ended. Throws `DeviceError` if any of it failed.
  LANESORT_API void wait() const;

 private:
  friend struct detail::Access;
  Queue(Device device, void* handle) : device_(std::move(device)), handle_(handle) {}

  Device device_;
  void* handle_;
};

/// The devices that are present: the CPU, then those of each driver, then the simulator's profiles.
LANESORT_API std::vector<Device> devices();

/// Frees the scratch that the host and every device keep between calls. It is safe while work runs.
LANESORT_API void release_memory();

namespace detail {

/// Gives the library access to the private members above.
struct Access {
  static Device device(std::shared_ptr<Runtime> runtime) { return Device(std::move(runtime)); }
  static Runtime* runtime(const Device& device) { return device.runtime_.get(); }
  static Queue queue(Device device, void* handle) { return {std::move(device), handle}; }
  static void* handle(const Queue& queue) { return queue.handle_; }
};

}  // namespace detail
}  // namespace lanesort
