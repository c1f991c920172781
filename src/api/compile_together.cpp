// The tuner's compiles: the kernels of many calls, each under its own rows, as one batch.
#include <algorithm>
#include <iterator>

#include "api/devices.hpp"
#include "api/execute.hpp"
#include "api/runtime.hpp"
#include "tuning/tuner/tuner.hpp"

namespace lanesort::tuning {
namespace {

/// Keeps the kernels that a device lacks, from any number of schedules.
class KernelBatch final : public gpu::KernelStore {
 public:
  explicit KernelBatch(gpu::KernelStore& device) : device_(device) {}

  std::optional<const Program*> find(const std::string& key) override {
    if (std::ranges::count(kernels_, key, &gpu::NewKernel::key) != 0) return nullptr;
    return device_.find(key);
  }
  void add(std::span<gpu::NewKernel> kernels) override { std::ranges::move(kernels, std::back_inserter(kernels_)); }
  void compile() {
    if (!kernels_.empty()) device_.add(kernels_);
  }

 private:
  gpu::KernelStore& device_;
  std::vector<gpu::NewKernel> kernels_;
};

}  // namespace

const DeviceFacts& device_facts(const Device& gpu) { return detail::backend_of(gpu)->facts(); }

void compile_together(const Device& gpu, std::span<const TunedCall> calls) {
  const DeviceFacts& facts = device_facts(gpu);
  const gpu::TracedCallable none;
  KernelBatch batch(*detail::Access::runtime(gpu));
  gpu::Schedule schedule;
  for (const TunedCall& each : calls) {
    detail::Described described;
    detail::describe(each.call, *each.options, described);
    schedule.reset(facts, *each.rows, &batch, detail::planned_bounds(described, facts, none));
    detail::plan_on_gpu(schedule, described);
    schedule.compile();
  }
  batch.compile();
}

}  // namespace lanesort::tuning
