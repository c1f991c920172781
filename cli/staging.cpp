#include "staging.hpp"

#include "api/devices.hpp"
#include "measure/clock.hpp"

namespace lanesort::cli {

detail::ArrayRef Stage::add(const detail::ArrayRef& host, Use use) {
  if (device_ == Device()) return host;
  copies_.push_back({host, detail::allocate(device_, host.element, host.shape), use});
  return copies_.back().staged.array;
}

void Stage::upload() const {
  for (const Copy& copy : copies_) {
    if (copy.use != Use::write) detail::copy(copy.host, copy.staged.array);
  }
  device_.queue().wait();
}

void Stage::download() const {
  for (const Copy& copy : copies_) {
    if (copy.use != Use::read) detail::copy(copy.staged.array, copy.host);
  }
}

bool is_simulated(const Device& device) { return device.name().starts_with("sim"); }

Cost measure(const Device& device, const std::function<void()>& work) {
  const Queue queue = device.queue();
  backends::sim::take_counters(detail::backend_of(device));

  const Stopwatch watch;
  work();
  queue.wait();
  return {watch.seconds(), backends::sim::take_counters(detail::backend_of(device))};
}

}  // namespace lanesort::cli
