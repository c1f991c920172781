// The tuner's timings on a real device.
#pragma once

#include <chrono>
#include <list>
#include <vector>

#include "../measure/trial.hpp"
#include "search.hpp"

namespace lanesort::cli {

/// It replaces the device's tuning, so nothing else may use the device meanwhile.
class DeviceMeter final : public Meter {
 public:
  using Clock = std::chrono::steady_clock;

  explicit DeviceMeter(Device device, Clock::time_point start = Clock::now())
      : device_(std::move(device)), start_(start) {}

  double now() override { return std::chrono::duration<double>(Clock::now() - start_).count(); }
  double time(const Probe& probe, const Tuning& tuning) override;

 private:
  struct Staged {
    Staged(const Device& device, const Workload& workload);

    std::vector<Specimen> specimens;
    Trial trial;
  };

  Trial& trial_for(const Workload& workload);

  Device device_;
  Clock::time_point start_;
  std::list<Staged> staged_;  // The most recently used comes first.
};

}  // namespace lanesort::cli
