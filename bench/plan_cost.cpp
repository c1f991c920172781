// The host time that `Plan::run` spends of its own, on a back end that does nothing. Prints a line for each call: its
// name, its launches, and the microseconds of a run.
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <vector>

#include <lanesort/lanesort.hpp>

#include "api/devices.hpp"
#include "backends/sim/sim.hpp"

namespace lanesort {
namespace {

class IdleBackend final : public Backend {
 public:
  explicit IdleBackend(std::uint64_t& launches) : launches_(launches) { facts_.flat_addresses = true; }

  [[nodiscard]] const DeviceFacts& facts() const override { return facts_; }
  QueueHandle own_queue() override { return nullptr; }
  void* allocate(std::uint64_t /*bytes*/) override { return reinterpret_cast<void*>(++allocations_ << 36); }
  void release(void* /*memory*/) noexcept override {}
  void upload(QueueHandle /*queue*/, const Buffer& /*to*/, const void* /*from*/) override {}
  void download(QueueHandle /*queue*/, void* /*to*/, const Buffer& /*from*/) override {}
  void copy(QueueHandle /*queue*/, const Buffer& /*to*/, const Buffer& /*from*/) override { ++launches_; }
  void zero(QueueHandle /*queue*/, const Buffer& /*words*/) override { ++launches_; }
  void launch(QueueHandle /*queue*/, const Launch& /*launch*/) override { ++launches_; }
  std::unique_ptr<Program> compile(const ir::Kernel& /*kernel*/) override { return std::make_unique<Program>(); }
  void wait(QueueHandle /*queue*/) override {}

 private:
  DeviceFacts facts_ = backends::sim::profile("nvidia").facts;
  std::uintptr_t allocations_ = 0;
  std::uint64_t& launches_;
};

void time_pairs(int log_length) {
  constexpr int runs = 1000;
  std::uint64_t launches = 0;
  const Device device = detail::adopt(std::make_unique<IdleBackend>(launches));
  Array<float> keys(device, {1 << log_length});
  Array<std::uint32_t> values(device, keys.shape());
  const Plan plan = plan_sort_by_key(keys, values);
  Array<std::byte> scratch(device, {plan.scratch_bytes()});

  std::vector<double> times(25);
  for (double& time : times) {
    launches = 0;
    const auto start = std::chrono::steady_clock::now();
    for (int run = 0; run < runs; ++run) plan.run(keys, values, {.scratch = scratch});
    time = std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - start).count() / runs;
  }
  std::sort(times.begin(), times.end());
  std::printf("pairs/2^%d %d %f\n", log_length, static_cast<int>(launches / runs), times[times.size() / 2]);
}

}  // namespace
}  // namespace lanesort

int main() {
  for (const int log_length : {10, 16, 24}) lanesort::time_pairs(log_length);
}
