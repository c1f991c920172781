// The tuner's search, and its timings.
#pragma once

#include <list>
#include <span>
#include <vector>

#include "../measure/clock.hpp"
#include "../measure/trial.hpp"
#include "tuning/tuner/tuner.hpp"

namespace lanesort::cli {

using tuning::Candidate;
using tuning::Probe;
using tuning::Step;

/// Probes, and the rows that they will be timed under.
struct Upcoming {
  std::vector<Probe> probes;
  Tuning tuning;
};

/// The search's clock and timings. It replaces the device's tuning, so nothing else may use the device meanwhile.
class Meter {
 public:
  explicit Meter(Device device, Stopwatch watch = {}) : device_(std::move(device)), watch_(watch) {}
  virtual ~Meter() = default;

  virtual double now() { return watch_.seconds(); }
  /// The seconds that the probe takes under the tuning, which the first time may include compiling. Throws an
  /// `Error` unless every bit of the result is right, and whatever the call throws.
  virtual double time(const Probe& probe, const Tuning& tuning);
  /// How many kernels can be compiled at once.
  virtual std::size_t compilers();
  /// Compiles the kernels of all of these in parallel. A failure is left for `time` to meet.
  virtual void compile(std::span<const Upcoming> upcoming);

  // Notices of the search's progress. The first comes before each timing.
  virtual void working(const Step& /*step*/) {}
  virtual void kept(const Step& /*step*/, const Candidate& /*candidate*/, double /*speedup*/) {}
  virtual void failed(const Step& /*step*/, const Candidate& /*candidate*/, const Error& /*cause*/) {}

 private:
  struct Staged {
    Staged(const Device& device, const Workload& workload);

    Workload workload;
    std::vector<Specimen> specimens;
    Trial trial;
  };

  Device device_;
  Stopwatch watch_;
  std::list<Staged> staged_;  // A candidate's probes, at most two. The most recently used comes first.
};

struct Outcome {
  Tuning tuning;
  int tried = 0;
  int kept = 0;
  bool finished = false;  // Nothing was left to try.
};

/// Improves on `start` by coordinate descent. The headline steps first share up to half of the time. Each sweep over
/// all steps then looks one value further than the last, so the time goes to the likeliest gains first. No contest
/// starts that is unlikely to end within `seconds`, and one that runs past them is dropped. A candidate that fails is
/// passed over; a failure under the tuning that is in force is thrown.
Outcome search(std::span<const Step> steps, const DeviceFacts& facts, Tuning start, double seconds, Meter& meter);

}  // namespace lanesort::cli
