// What api/internal.hpp declares and no other file defines.
#include "api/internal.hpp"

#include <lanesort/error.hpp>

#include "api/describe.hpp"
#include "api/devices.hpp"
#include "api/prepared.hpp"
#include "core/layout.hpp"
#include "cpu/cpu.hpp"
#include "cpu/runtime/cancellation.hpp"
#include "cpu/runtime/scratch.hpp"
#include "external/external.hpp"

namespace lanesort::detail {
namespace {

class PolledCancellation final : public cpu::Cancellation {
 public:
  PolledCancellation(bool (*should_stop)() noexcept, Clock::duration interval)
      : Cancellation(interval), should_stop_(should_stop) {}

 private:
  bool poll() noexcept override { return should_stop_(); }

  bool (*should_stop_)() noexcept;
};

}  // namespace

Explanation explain(const Call& call, const SortOptions& options) {
  return external::is_external(call, options) ? external::explain(call, options) : summarize(call, options);
}

void validate(const Call& call, const SortOptions& options) {
  Described described;
  describe(call, options, described);
  check_memory(call, options, described, 0);
  if (described.device == Device()) read_host_arguments(described.checked.problem);
}

void validate_segments(const Segments& segments, std::int64_t length) {
  const ArrayRef keys = make_array({}, nullptr, 0, element_for(DType::u8), true, {length});
  Described described;
  describe({.arrays = std::span(&keys, 1)}, {.segments = segments}, described);
  read_host_arguments(described.checked.problem);
}

bool run_cancellable(const std::function<void()>& work, bool (*should_stop)() noexcept,
                     std::chrono::milliseconds interval) {
  return PolledCancellation(should_stop, interval).run(work);
}

bool share_memory(const ArrayRef& a, const ArrayRef& b) {
  return a.device == b.device && overlap(a, b, has_flat_addresses(a.device));
}

bool repeats_elements(const ArrayRef& array) { return overlaps_itself(array); }

bool are_same_view(const ArrayRef& a, const ArrayRef& b) {
  return a.device == b.device && same_elements(a, b, has_flat_addresses(a.device));
}

void advise_huge_pages(void* data, std::size_t bytes) { cpu::ask_for_huge_pages(data, bytes); }

std::optional<GpuInfo> gpu_info(const Device& device) {
  const Backend* backend = backend_of(device);
  if (backend == nullptr) return std::nullopt;
  const DeviceFacts& facts = backend->facts();
  return GpuInfo{facts.is_real_gpu,    facts.memory_bytes,   facts.max_buffer_bytes, facts.compute_units,
                 facts.subgroup_width, facts.max_group_size, facts.local_bytes,      facts.forward_progress,
                 facts.doubles,        backend->toolchain()};
}

void set_default_threads(int threads) { cpu::set_threads(threads); }

}  // namespace lanesort::detail
