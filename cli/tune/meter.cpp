// The tuner's timings on a real device.
#include <algorithm>
#include <cstdint>
#include <deque>
#include <thread>

#include <lanesort/kernel.hpp>

#include "../measure/statistics.hpp"
#include "search.hpp"

namespace lanesort::cli {
namespace {

constexpr double seconds_a_timing = 0.010;  // Short calls are repeated for this long, and give their median.

bool is_copy(const Probe& probe) {
  return probe.call == Probe::Call::copy_by_position || probe.call == Probe::Call::copy_by_coordinates;
}

Algorithm algorithm_of(const Probe& probe) {
  return probe.call == Probe::Call::merge_sort ? Algorithm(Merge{}) : Auto{};
}

Workload workload_of(const Probe& probe) {
  using detail::Operation;
  Workload workload{.type = probe.type,
                    .shape = probe.shape,
                    .axis = probe.axis,
                    .segment_length = probe.segment_length,
                    .k = probe.k};
  if (probe.has_values) workload.operation = Operation::sort_by_key;
  if (probe.call == Probe::Call::scan) workload.operation = Operation::inclusive_scan;
  if (probe.call == Probe::Call::top_k) workload.operation = Operation::top_k;
  if (is_copy(probe)) {
    workload.operation = Operation::sort_copy;  // Of sorted input, so that a copy is the right answer.
    workload.distribution = Distribution::sorted;
  }
  return workload;
}

/// A short call gets several inputs, so that a driver on the CPU cannot learn its branches.
std::vector<Specimen> specimens_of(Workload workload) {
  std::int64_t elements = 1;
  for (const std::int64_t extent : workload.shape) elements *= extent;
  std::vector<Specimen> specimens;
  for (auto count = std::clamp<std::int64_t>((1 << 14) / elements, 1, 4); count > 0; --count, ++workload.seed) {
    specimens.emplace_back(workload);
  }
  return specimens;
}

void copy_by_position(const detail::Call& call, const SortOptions& /*options*/) {
  const View<std::uint32_t> in(call.arrays[0]);
  const View<std::uint32_t> out(call.arrays[1]);
  const auto kernel = [](auto at, auto to, auto from) { to[at] = from[at]; };
  parallel_for(Items{call.arrays[0].shape}, kernel, out, in);
}

void copy_by_coordinates(const detail::Call& call, const SortOptions& /*options*/) {
  const Shape& shape = call.arrays[0].shape;
  const View<std::uint32_t> in(detail::reshape(call.arrays[0], {-1}));
  const View<std::uint32_t> out(call.arrays[1]);
  const auto kernel = [](auto at, auto to, auto from, auto height, auto width) {
    to[at] = from[(at[0] * height + at[1]) * width + at[2]];
  };
  parallel_for(Items{shape}, kernel, out, in, static_cast<int>(shape[1]), static_cast<int>(shape[2]));
}

}  // namespace

Meter::Staged::Staged(const Device& device, const Workload& workload)
    : workload(workload), specimens(specimens_of(workload)), trial(device, specimens) {}

std::size_t Meter::compilers() { return std::max(std::thread::hardware_concurrency(), 1U); }

void Meter::compile(std::span<const Upcoming> upcoming) try {
  std::deque<Arguments> arguments;
  std::vector<tuning::TunedCall> calls;
  for (const Upcoming& each : upcoming) {
    for (const Probe& probe : each.probes) {
      if (is_copy(probe)) continue;  // Its one kernel is a user's, which is traced only as it is launched.
      const Workload workload = workload_of(probe);
      Arguments& own = arguments.emplace_back(workload, arrays_for(workload, device_));
      own.options.algorithm = algorithm_of(probe);
      calls.push_back({own.call(), &own.options, &each.tuning});
    }
  }
  tuning::compile_together(device_, calls);
} catch (const Error&) {  // NOLINT(bugprone-empty-catch): the contest of the candidate at fault reports it.
}

double Meter::time(const Probe& probe, const Tuning& tuning) {
  tuning::retune(device_, tuning);
  const Workload workload = workload_of(probe);
  const auto found = std::ranges::find(staged_, workload, &Staged::workload);
  if (found != staged_.end()) {
    staged_.splice(staged_.begin(), staged_, found);
  } else {
    if (staged_.size() == 2) staged_.pop_back();
    staged_.emplace_front(device_, workload);
  }
  Trial::Work work = detail::execute;
  if (probe.call == Probe::Call::copy_by_position) work = copy_by_position;
  if (probe.call == Probe::Call::copy_by_coordinates) work = copy_by_coordinates;

  std::vector<double> samples;
  const double end = now() + seconds_a_timing;
  do {
    samples.push_back(staged_.front().trial.time(work, algorithm_of(probe)));
  } while (now() < end);
  return statistics_of(samples).median;
}

}  // namespace lanesort::cli
