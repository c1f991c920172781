#include "runner.hpp"

#include <algorithm>
#include <utility>

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "api/devices.hpp"
#include "api/prepared.hpp"

namespace lanesort::cli {

using detail::Timing;

// Some drivers compile at the first launch.
Runner::Runner(Device device, bool timed)
    : device_(std::move(device)),
      timing_(!timed                  ? Timing::none
              : is_simulated(device_) ? Timing::cold
                                      : Timing::warm) {
  backends::sim::take_counters(detail::backend_of(device_));
}

void Runner::run(const detail::Call& call, const SortOptions& options) {
  if (device_ != Device()) {
    add(detail::send(device_, call, options, timing_));
    timing_ = std::min(timing_, Timing::cold);
    return;
  }
  const detail::Summary summary = detail::summarize(call, options);
  run(summary.algorithm, [&] { detail::execute(call, options); });
  total_.scratch_bytes = std::max(total_.scratch_bytes, summary.scratch_bytes);
}

void Runner::run(std::string_view algorithm, const std::function<void()>& work) {
  add({.algorithm = std::string(algorithm), .seconds = measure(Device(), work).seconds});
}

void Runner::join(const std::function<void()>& work) { total_.seconds += measure(Device(), work).seconds; }

void Runner::add(const detail::Sent& cost) {
  if (total_.pieces == 0) total_.algorithm = cost.algorithm;
  total_.seconds += cost.seconds;
  total_.launches += cost.launches;
  total_.scratch_bytes = std::max(total_.scratch_bytes, cost.scratch_bytes);
  total_.pieces += cost.pieces;
}

void Runner::print_stats() const {
  nlohmann::ordered_json stats{{"device", device_.name()},
                               {"algorithm", total_.algorithm},
                               {"seconds", total_.seconds},
                               {"launches", total_.launches},
                               {"scratch_bytes", total_.scratch_bytes}};
  if (const auto counted = backends::sim::take_counters(detail::backend_of(device_))) {
    stats["global_bytes"] = counted->global_bytes;
  }
  if (total_.pieces > 1) stats["pieces"] = total_.pieces;
  fmt::print("{}\n", stats.dump());
}

}  // namespace lanesort::cli
