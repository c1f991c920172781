// Host arrays put on a device for one call, so that the call can be timed without its transfers.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

#include <lanesort/array.hpp>
#include <lanesort/detail/call.hpp>

#include "backends/sim/sim.hpp"

namespace lanesort::cli {

enum class Use : std::uint8_t { read, write, update };

/// Owns a copy on the device of each array that is added. On the CPU, the arrays are used where they are.
class Stage {
 public:
  explicit Stage(Device device) : device_(std::move(device)) {}

  /// The array to give the call. `host` must outlive the stage.
  detail::ArrayRef add(const detail::ArrayRef& host, Use use);

  /// Fills the arrays that the call reads, and waits.
  void upload() const;
  /// Brings back the arrays that the call writes.
  void download() const;

 private:
  struct Copy {
    detail::ArrayRef host;
    detail::Allocation staged;
    Use use;
  };

  Device device_;
  std::vector<Copy> copies_;
};

/// The cost of a call alone.
struct Cost {
  double seconds = 0;
  std::optional<backends::sim::Counters> counted;  // Only by the simulator.
};

bool is_simulated(const Device& device);

/// Runs `work` on an idle device, and waits for what it enqueued.
Cost measure(const Device& device, const std::function<void()>& work);

}  // namespace lanesort::cli
