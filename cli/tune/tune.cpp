// `tune`: finds the settings that suit one device, and stores them for Auto.
#include <cstdio>
#include <cstdlib>
#include <filesystem>

#include <fmt/format.h>

#include "../files.hpp"
#include "../measure/progress.hpp"
#include "../requests.hpp"
#include "search.hpp"

namespace lanesort::cli {
namespace {

namespace fs = std::filesystem;

/// Puts `rows` first in the device's entry. The file is read afresh, so what another tuner has stored meanwhile stays.
void store(const fs::path& path, const tuning::DeviceIdentity& device, const Tuning& rows) {
  const std::shared_ptr<void> lock = os::lock_file(path);
  write_file(path, tuning::with_tuned_rows(tuning::read_for_update(path, device).bytes, device, today(), rows));
}

/// Prints and stores each gain at once, so that an interruption costs only the contest that it falls in.
class Reporter final : public Meter {
 public:
  Reporter(const Device& device, Stopwatch watch, fs::path path, double seconds)
      : Meter(device, watch),
        path_(std::move(path)),
        identity_(tuning::identity_of(tuning::device_facts(device))),
        seconds_(seconds) {}

  void working(const Step& step) override { progress.update(now() / seconds_, step.name); }

  void kept(const Step& step, const Candidate& candidate, double speedup) override {
    store(path_, identity_, {{candidate.row}});
    progress.clear();
    fmt::print("{}: {}, {:.2f} times as fast\n", step.name, candidate.change, speedup);
    std::fflush(stdout);
  }

  void failed(const Step& step, const Candidate& candidate, const Error& cause) override {
    if (dynamic_cast<const WrongResult*>(&cause) != nullptr) ++wrong_results;
    progress.clear();
    fmt::print(stderr, "lanesort: {}: passing over {}: {}\n", step.name, candidate.change, cause.what());
  }

  int wrong_results = 0;
  Progress progress{"tune"};

 private:
  fs::path path_;
  tuning::DeviceIdentity identity_;
  double seconds_;
};

fs::path file_to_write(const TuneRequest& request) {
  if (request.output) return *request.output;
  fs::path path = tuning::tuning_path();
  const bool named = std::getenv("LANESORT_TUNING") != nullptr;
  if (path.empty()) {
    throw InvalidArgument(fmt::format("{}, so name the file to write with -o",
                                      named ? "LANESORT_TUNING is empty" : "there is no configuration folder"));
  }
  if (!named) fs::create_directories(path.parent_path());
  return path;
}

}  // namespace

void tune(const TuneRequest& request) {
  const Stopwatch watch;
  // Most of these kernels are never used again, and to cache a kernel some drivers compile it a second time.
  os::default_to_empty("LANESORT_CACHE_DIR");
  const Device device = tuning::open_to_tune(request.device.value_or("auto"));
  const DeviceFacts& facts = tuning::device_facts(device);
  const fs::path path = file_to_write(request);
  if (is_stream(path)) {
    throw InvalidArgument(fmt::format("{} is not a regular file, which tune needs, since it rewrites it at each gain",
                                      tuning::in_quotes(path.string())));
  }
  check_writable(path);
  const tuning::DeviceIdentity identity = tuning::identity_of(facts);
  const Tuning start = tuning::read_for_update(path, identity).rows;

  const double seconds = 60 * request.minutes;
  fmt::print("tuning {}, {}, for up to {:.0f} s\n", device.name(), device.description(), seconds);
  std::fflush(stdout);
  Reporter meter(device, watch, path, seconds);
  const Outcome outcome = search(tuning::steps_for(facts), facts, start, seconds, meter);
  meter.progress.clear();
  store(path, identity, {});  // Even with no gain, the entry records that the device was tuned, and when.

  fmt::print("tried {} settings in {:.0f} s and kept {}; {}\nwrote {}\n", outcome.tried, meter.now(), outcome.kept,
             outcome.finished ? "none is left to try" : "more --minutes would try more", path.string());
  std::error_code ignored;
  if (!fs::equivalent(path, tuning::tuning_path(), ignored)) fmt::print("to use it, set LANESORT_TUNING to its path\n");
  if (request.print_rows) fmt::print("{}", tuning::as_shipped_rows(outcome.tuning, facts));
  if (meter.wrong_results > 0) {
    throw Error(
        fmt::format("{} of the settings gave a wrong result on {}. None of them was kept, but it shows a fault "
                    "in lanesort or in the driver",
                    meter.wrong_results, device.name()));
  }
}

}  // namespace lanesort::cli
