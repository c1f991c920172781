// Runs the cases, and prints a line for each.
#include "bench.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdio>
#include <cstring>
#include <map>
#include <new>

#include <fmt/format.h>

#include <lanesort/plan.hpp>

#include "../files.hpp"
#include "../measure/clock.hpp"
#include "../measure/progress.hpp"
#include "../measure/statistics.hpp"
#include "../measure/trial.hpp"
#include "api/internal.hpp"
#include "results.hpp"
#include "suite.hpp"
#include "units.hpp"

namespace lanesort::cli {
namespace {

using detail::ArrayRef;
using detail::Operation;

constexpr std::size_t fewest_repeats = 3;
constexpr std::size_t wanted_repeats = 5;
constexpr std::size_t most_repeats = 101;
constexpr std::int64_t batch_elements = 1 << 16;  // On the CPU, shorter inputs come several at a time.
constexpr std::int64_t longest_batch = 256;
constexpr double seconds_between_saves = 1;

double bytes_of(const ArrayRef& array) { return static_cast<double>(array.size()) * array.element.bytes; }

/// Throws `OutOfMemory` ahead of time, since a system that overcommits memory kills the process instead.
void check_room(const Device& device, const std::vector<ArrayRef>& arrays, std::uint64_t scratch_bytes) {
  const auto require = [](double needed, double room, std::string_view what, std::string_view owner) {
    if (room <= 0 || needed <= room) return;
    throw OutOfMemory(
        fmt::format("it needs {} {}, and {} has {}", format_bytes(needed), what, owner, format_bytes(room)));
  };
  double data = 0;
  double largest = 0;
  for (const ArrayRef& array : arrays) {
    data += bytes_of(array);
    largest = std::max(largest, bytes_of(array));
  }
  const double on_device = data + static_cast<double>(scratch_bytes);
  const std::optional<detail::GpuInfo> gpu = detail::gpu_info(device);
  if (gpu) {
    require(on_device, static_cast<double>(gpu->memory_bytes), "of memory", device.name());
    require(largest, static_cast<double>(gpu->max_buffer_bytes), "in one buffer", device.name());
  }
  // The host holds the input and the expected result. For a while it also holds the reference's copy of the keys, with
  // their ordinals, positions and merge buffer.
  const double sorting = largest + 32 * static_cast<double>(arrays[0].size());
  const double later = largest + (gpu && gpu->is_real_gpu ? 0 : on_device);
  require(2 * data + std::max(sorting, later), static_cast<double>(os::physical_memory()),
          "of memory with its reference", "the host");
}

class Runner {
 public:
  explicit Runner(const BenchRequest& request) : request_(request) {}

  CaseResult run(const BenchCase& c) {
    CaseResult result{.name = c.name(), .asked = c, .elements = ArrayRef{.shape = c.workload.shape}.size()};
    const auto give_up = [&](const char* verdict, const char* why) {
      result.verdict = verdict;
      result.note = why;
      result.samples.clear();
    };
    try {
      measure_case(c, result);
    } catch (const OutOfMemory& error) {
      give_up("skipped", error.what());
    } catch (const std::bad_alloc&) {
      specimens_.clear();
      give_up("skipped", "the host ran out of memory");
    } catch (const Unsupported& error) {
      give_up("skipped", error.what());
    } catch (const Error& error) {
      give_up("FAILED", error.what());
    }
    return result;
  }

 private:
  struct Timed {
    std::int64_t elements;
    double seconds;
  };

  void measure_case(const BenchCase& c, CaseResult& result) {
    const Algorithm algorithm = look_up(algorithm_names, c.algorithm);
    const std::vector<ArrayRef> forms = arrays_for(c.workload, c.device);
    Arguments planned(c.workload, forms);
    planned.options.algorithm = algorithm;
    planned.options.threads = c.threads;
    check_room(c.device, forms, 0);  // First, so that a huge size is not reported as a planning error.
    const detail::Explanation summary = detail::explain(planned.call(), planned.options);
    check_room(c.device, forms, summary.scratch_bytes);
    check_time(c, result.elements);
    result.chosen = summary.algorithm;
    result.launches = summary.launches;
    result.scratch_bytes = summary.scratch_bytes;

    const Stopwatch compiling;
    const Plan plan(planned.call(), planned.options);
    const double compile_seconds = compiling.seconds();

    const bool on_cpu = c.device == Device();
    const std::int64_t batch =
        on_cpu ? std::clamp<std::int64_t>(batch_elements / result.elements, 1, longest_batch) : 1;
    const std::span<const Specimen> specimens = specimens_for(c.workload, batch);
    const double first = take_samples(Trial(c.device, specimens), algorithm, c.threads, result.samples);
    const double median = statistics_of(result.samples).median;
    last_timed_[c.series()] = {result.elements, median};
    // Some drivers compile at the first launch.
    if (!on_cpu) result.compile_seconds = compile_seconds + std::max(0.0, first - median);
    if (c.device.name().starts_with("sim")) return;
    try {
      result.copy_share = copy_seconds(c.device, specimens[0].least_traffic / 2) / median;
    } catch (const OutOfMemory&) {
      result.note = "a copy to compare with did not fit";
    }
  }

  /// Throws `Unsupported` if a shorter input of the same kind has shown that this one would take too long.
  void check_time(const BenchCase& c, std::int64_t elements) const {
    const auto found = last_timed_.find(c.series());
    // A short input's time is mostly fixed overhead, so it predicts nothing.
    if (found == last_timed_.end() || found->second.seconds < 0.01) return;
    const double call =
        found->second.seconds * static_cast<double>(elements) / static_cast<double>(found->second.elements);
    if (elements > found->second.elements && call * (fewest_repeats + 1) > request_.max_seconds) {
      throw Unsupported(fmt::format("a call would take about {}, and --max-seconds is {}", format_seconds(call),
                                    request_.max_seconds));
    }
  }

  /// The last workload's specimens are kept for its other devices and algorithms.
  std::span<const Specimen> specimens_for(Workload workload, std::int64_t count) {
    if (!specimens_.empty() && specimens_[0].workload != workload) specimens_.clear();
    for (workload.seed += specimens_.size(); std::ssize(specimens_) < count; ++workload.seed) {
      specimens_.emplace_back(workload);
    }
    return std::span(specimens_).first(count);
  }

  /// Returns the time of the first call, which is no sample.
  double take_samples(Trial trial, const Algorithm& algorithm, int threads, std::vector<double>& samples) const {
    const double first = trial.time(algorithm, threads);
    const Stopwatch watch;
    const auto enough = [&] {
      if (request_.repeats > 0) return std::ssize(samples) >= request_.repeats;
      if (samples.empty()) return false;
      const double spent = watch.seconds();
      const double round = spent / static_cast<double>(samples.size());
      if (spent + 2 * round > request_.max_seconds) return true;  // Counts the first call and the next.
      return samples.size() >= (spent < request_.seconds ? most_repeats : wanted_repeats);
    };
    while (!enough()) samples.push_back(trial.time(algorithm, threads));
    return first;
  }

  /// Of `memcpy` on the CPU, and elsewhere of the driver's copy within the device.
  double copy_seconds(const Device& device, std::int64_t bytes) {
    const std::string key = fmt::format("{}/{}", device.name(), bytes);
    if (const auto known = copies_.find(key); known != copies_.end()) return known->second;
    const Shape words{(bytes + 3) / 4};
    const std::array buffers{detail::allocate(device, element_for(DType::u32), words),
                             detail::allocate(device, element_for(DType::u32), words)};
    const bool on_cpu = device == Device();
    const std::int64_t batch = on_cpu ? std::max<std::int64_t>(4 * batch_elements / bytes, 1) : 1;
    if (on_cpu) std::memset(buffers[0].array.memory, 1, bytes);
    std::vector<double> samples;
    for (std::size_t round = 0; round < wanted_repeats + 2; ++round) {  // Two rounds touch the pages.
      const ArrayRef& from = buffers[round % 2].array;
      const ArrayRef& to = buffers[1 - round % 2].array;
      const double seconds = seconds_on(device, [&] {
        if (!on_cpu) return detail::copy(from, to);
        for (std::int64_t i = 0; i < batch; ++i) std::memcpy(to.memory, from.memory, bytes);
      });
      if (round >= 2) samples.push_back(seconds / static_cast<double>(batch));
    }
    return copies_[key] = statistics_of(samples).median;
  }

  const BenchRequest& request_;
  std::vector<Specimen> specimens_;
  std::map<std::string, Timed> last_timed_;
  std::map<std::string, double> copies_;
};

void print_line(std::FILE* table, std::size_t name_width, const std::array<std::string, 8>& cells) {
  fmt::print(table, "{:<{}}  {:>8}  {:>7}  {:>8}  {:>7}  {:>9}  {:>8}  {}\n", cells[0], name_width, cells[1], cells[2],
             cells[3], cells[4], cells[5], cells[6], cells[7]);
}

void print_result(std::FILE* table, std::size_t name_width, const CaseResult& result) {
  if (result.samples.empty()) {
    fmt::print(table, "{:<{}}  {}: {}\n", result.name, name_width, result.verdict, result.note);
    return;
  }
  const Statistics statistics = statistics_of(result.samples);
  const double rate = static_cast<double>(result.elements) / statistics.median;
  const int thousands = std::clamp(static_cast<int>(std::log10(rate * 1.0005)) / 3, 1, 4);
  print_line(table, name_width,
             {result.name, format_seconds(statistics.median),
              statistics.count > 1 ? fmt::format("±{:.1f}%", 100 * statistics.spread) : "-",
              fmt::format("{:.3g} {}", rate / std::pow(1000, thousands), " kMGT"[thousands]),
              result.copy_share ? fmt::format("{:.1f}%", 100 * *result.copy_share) : "-",
              format_bytes(static_cast<double>(result.scratch_bytes)),
              result.compile_seconds ? format_seconds(*result.compile_seconds) : "-", result.chosen});
}

Results describe_run(const BenchRequest& request, const std::vector<BenchCase>& cases) {
  const os::SystemName system = os::system_name();
  Results results{request.version, request.command_line, today(), {}, {}};
  results.hardware["system"] = fmt::format("{} {}", system.name, system.machine);
  results.hardware["cpu"] = Device().description();
  for (const BenchCase& c : cases) results.hardware[c.device.name()] = c.device.description();
  return results;
}

}  // namespace

void run_cases(const BenchRequest& request, const std::vector<BenchCase>& cases) {
  if (request.output) check_writable(*request.output);
  std::FILE* const table = request.output && descriptor_named(*request.output) == os::standard_output ? stderr : stdout;

  Results results = describe_run(request, cases);
  for (const auto& [part, description] : results.hardware) fmt::print(table, "{}: {}\n", part, description);
  std::size_t name_width = 0;
  for (const BenchCase& c : cases) name_width = std::max(name_width, c.name().size());
  fmt::print(table, "\n");
  print_line(table, name_width, {"Case", "Median", "Spread", "Keys/s", "Of copy", "Scratch", "Compile", "Algorithm"});

  // A file is kept up to date, so that an interrupted run leaves what it has. A stream can be written only once.
  const bool save_early = request.output && !is_stream(*request.output);
  Runner runner(request);
  Progress progress("bench", 1);
  Stopwatch since_save;
  int failures = 0;
  for (const BenchCase& c : cases) {
    std::fflush(stdout);
    progress.update(static_cast<double>(results.cases.size()) / static_cast<double>(cases.size()), c.name());
    const CaseResult& result = results.cases.emplace_back(runner.run(c));
    progress.clear();
    print_result(table, name_width, result);
    failures += result.verdict == "FAILED" ? 1 : 0;
    if (save_early && since_save.seconds() > seconds_between_saves) {
      write_results(*request.output, results);
      since_save = {};
    }
  }
  std::fflush(stdout);
  if (request.output) write_results(*request.output, results);
  if (failures > 0) throw Error(fmt::format("{} of {} cases failed", failures, cases.size()));
}

void bench(const BenchRequest& request) {
  if (!request.compared.empty()) return compare(request.compared[0], request.compared[1], request.tolerance / 100);

  const std::vector<BenchCase> cases = cases_for(request);
  if (request.list) {
    for (const BenchCase& c : cases) fmt::print("{}\n", c.name());
    return;
  }
  run_cases(request, cases);
}

}  // namespace lanesort::cli
