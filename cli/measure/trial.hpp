// Times a workload on a device: on fresh input each time, and with every result checked.
#pragma once

#include <functional>
#include <span>
#include <vector>

#include "workload.hpp"

namespace lanesort::cli {

class WrongResult : public Error {
 public:
  using Error::Error;
};

/// A workload as the library takes it.
class Arguments {
 public:
  /// `arrays` are as `arrays_for` gives them. Without memory they still serve `summarize` and `prepare`.
  Arguments(const Workload& workload, std::vector<detail::ArrayRef> arrays);

  /// It points into this object.
  [[nodiscard]] detail::Call call() const;

  SortOptions options;

 private:
  detail::Operation operation_;
  std::vector<detail::ArrayRef> arrays_;
  std::vector<Column> columns_;
  std::int64_t k_ = 0;
};

/// Holds the arrays on the device.
///
///     const Specimen specimen({.type = DType::u32, .shape = {1 << 20}});
///     Trial trial(device, specimen);
///     trial.time(Radix{.digit_bits = 8});  // The first call compiles.
///     const double seconds = trial.time(Radix{.digit_bits = 8});
class Trial {
 public:
  using Work = std::function<void(const detail::Call& call, const SortOptions& options)>;

  /// The specimens must outlive the trial. Several of one workload are run in turn and timed together, so that the
  /// clock can tell short calls apart and a CPU cannot learn their branches. Throws `OutOfMemory`.
  Trial(const Device& device, std::span<const Specimen> specimens);
  Trial(const Device& device, const Specimen& specimen) : Trial(device, std::span(&specimen, 1)) {}
  Trial(const Device& device, Specimen&& specimen) = delete;

  /// The first specimen's.
  [[nodiscard]] const Arguments& arguments() const { return arguments_.front(); }

  /// The seconds from the start of a call until the device is idle. Before it, untimed, the inputs are restored and the
  /// outputs spoilt. After it, every bit of the outputs is checked. Throws `WrongResult`, and what the call throws.
  double time(const Algorithm& algorithm = {}, int threads = 0) { return time(detail::execute, algorithm, threads); }
  /// The same, where `work` makes the call in its own way, such as through a plan.
  double time(const Work& work, const Algorithm& algorithm = {}, int threads = 0);

 private:
  void restore() const;
  void check() const;

  Device device_;
  std::span<const Specimen> specimens_;
  std::vector<detail::Allocation> memory_;  // Each array of each specimen in turn.
  std::vector<Arguments> arguments_;
  detail::Allocation landing_;  // Host memory for the largest output, on its way to or from the device.
};

}  // namespace lanesort::cli
