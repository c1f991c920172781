#include "tune.hpp"

#include <cstdio>
#include <cstdlib>
#include <filesystem>

#include <fmt/core.h>

#include "../measure/progress.hpp"
#include "../staging.hpp"
#include "api/devices.hpp"
#include "api/load_tuning.hpp"
#include "device_meter.hpp"
#include "store.hpp"

namespace lanesort::cli {
namespace {

namespace fs = std::filesystem;

/// Stores each gain at once, so that an interruption costs only the contest that it falls in.
class Reporter final : public Listener {
 public:
  Reporter(const TuningStore& store, Meter& meter, double seconds) : store_(store), meter_(meter), seconds_(seconds) {}

  void working(const Step& step) override { progress_.update(meter_.now() / seconds_, step.name); }

  void kept(const Step& step, const Candidate& before, const Candidate& after, double speedup) override {
    store_.add(after.row);
    progress_.clear();
    fmt::print("{}: {} -> {}, {:.2f} times as fast\n", step.name, before.setting, after.setting, speedup);
    std::fflush(stdout);
  }

  void failed(const Step& step, const Candidate& candidate, std::string_view cause) override {
    progress_.clear();
    fmt::print(stderr, "lanesort: {}: passing over {}: {}\n", step.name, candidate.setting, cause);
  }

 private:
  const TuningStore& store_;
  Meter& meter_;
  double seconds_;
  Progress progress_{"tune"};
};

Device device_to_tune(const TuneRequest& request) {
  Device device = detail::open_untuned(request.device.value_or("auto"));
  if (device == Device()) {
    throw Unsupported(fmt::format("{}the cpu device has nothing to tune; name a GPU that 'lanesort devices' lists",
                                  request.device == "cpu" ? "" : "auto is cpu here, and "));
  }
  if (is_simulated(device)) {
    throw Unsupported(
        fmt::format("{} cannot be tuned, since a simulator's times say nothing about a GPU's", device.name()));
  }
  return device;
}

fs::path file_to_write(const TuneRequest& request) {
  if (request.output) return *request.output;
  fs::path path = detail::tuning_path();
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
  setenv("LANESORT_CACHE_DIR", "", 0);
  const Device device = device_to_tune(request);
  const DeviceFacts& facts = detail::backend_of(device)->facts();
  const fs::path path = file_to_write(request);
  const TuningStore store(path, identity_of(facts));

  const double seconds = 60 * request.minutes;
  fmt::print("tuning {}, {}, for up to {:.0f} s\n", device.name(), device.description(), seconds);
  std::fflush(stdout);
  DeviceMeter meter(device, watch);
  const Outcome outcome = [&] {
    Reporter reporter(store, meter, seconds);
    return search(steps_for(facts), store.rows(), seconds, meter, reporter);
  }();
  store.add({});  // Even with no gain, the entry records that the device was tuned, and when.

  fmt::print("tried {} settings in {:.0f} s and kept {}; {}\nwrote {}\n", outcome.tried, meter.now(), outcome.kept,
             outcome.finished ? "none is left to try" : "more --minutes would try more", path.string());
  std::error_code ignored;
  if (!fs::equivalent(path, detail::tuning_path(), ignored)) fmt::print("to use it, set LANESORT_TUNING to its path\n");
  if (outcome.wrong > 0) {
    throw Error(
        fmt::format("{} of the settings gave a wrong result on {}. None of them was kept, but it shows a fault "
                    "in lanesort or in the driver",
                    outcome.wrong, device.name()));
  }
}

}  // namespace lanesort::cli
