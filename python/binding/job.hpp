// One call from Python: it moves the arrays to one device and queue, runs the work and returns the results.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <lanesort/detail/call.hpp>

#include "composed/composed.hpp"
#include "gil.hpp"
#include "operand.hpp"

namespace lanesort::python {

/// Passed as `device` by `lanesort.explain`. The call then throws `Explained` instead of running.
struct Explaining {
  nb::object device;
};

struct Explained : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// Giving up the GIL would cost more than the CPU's work on this many elements.
inline constexpr std::int64_t short_length = 512;

struct Output {
  Operand target;  // What the caller gets.
  ArrayRef view;   // What the work writes: the target itself, unless `staged`.
  bool fresh = false;
  bool staged = false;
  bool shifted = false;
};

/// NaT is the least int64. Where it must sort as the greatest, times are `shifted`: 1 is subtracted from the input,
/// which wraps only NaT, and added to the output.
class Job {
 public:
  /// Works on `device`, or where `first` is if that is None. `first` outlives the job.
  ///
  /// If `first` and all the other arrays are on the host, they stay there, and the library offloads the call to the
  /// device, in pieces if need be.
  Job(const Operand& first, nb::handle device, bool others_on_host = true);
  /// As `others_on_host`, for a call that cannot be offloaded: its arrays are copied to the device whole.
  static constexpr bool whole = false;

  /// The operand on the job's device. It is refused if it is elsewhere and the caller named no device.
  ArrayRef input(const Operand& operand, const char* name, bool shifted = false);
  /// The same for an argument that may always be on the host, such as a list of offsets.
  ArrayRef side_input(const Operand& operand, const char* name, bool shifted = false);

  /// `out` if there is one, which must have the type and the shape, or else a new array like `like`.
  Output output(const Operand& like, const Type& type, const Shape& shape, const std::optional<Operand>& out,
                bool shifted = false);

  /// Throws what `run` would for bad arguments. It also ends a job that is `Explaining`.
  void check(const detail::Call& call, SortOptions options) const;
  void run(const detail::Call& call, SortOptions& options);
  /// Runs `work(steps)`, a part of the composed call `name` on so many `elements`. All parts get the same steps. A job
  /// that is `Explaining` ends at `finish`.
  template <class Work>
  void compose(const char* name, std::int64_t elements, const Work& work) {
    composed::Steps& steps = steps_of(name);
    interruptibly(!queue_, !queue_ && elements <= short_length, [&] { work(steps); });
  }
  /// For a call whose result's size depends on the data. Throws, with `advice`, if its stream is being captured.
  void require_waiting(const char* advice) const;
  void copy(const ArrayRef& from, const ArrayRef& to);
  void zero(const ArrayRef& to);
  /// A whole job on a GPU. A later wait, read-back or call raises if the operand is no permutation along its last axis.
  void check_sorter();

  /// Completes the target, and gives the Python object.
  nb::object finish(const Output& output);

 private:
  struct Composition {
    Composition() {}  // NOLINT(modernize-use-equals-default): that would clear all of `steps`.

    const char* name = nullptr;
    detail::Explanation explanation;
    std::optional<composed::Steps> steps;
  };

  composed::Steps& steps_of(const char* name);
  [[nodiscard]] Queue queue() const { return queue_.value_or(device_.queue()); }
  [[nodiscard]] bool borrows_memory() const {
    return queue_ && on_own_device_ && first_.maker == Operand::Maker::foreign;
  }
  ArrayRef temporary(Element element, const Shape& shape);
  ArrayRef keep(detail::Allocation allocation);
  void join(const Operand& operand);
  void leave();
  void transfer(const ArrayRef& from, const ArrayRef& to, bool may_stop);

  const Operand& first_;
  Device device_;
  std::optional<Device> offload_to_;  // The GPU to which a job on the host is offloaded.
  bool named_ = false;
  bool on_own_device_ = true;
  bool explaining_ = false;
  bool must_wait_ = false;      // An operand may not be kept alive after the call, so the call waits.
  std::optional<Queue> queue_;  // None on the CPU.
  std::vector<Queue> joined_;   // Other libraries' queues on the device.
  std::vector<nb::object> pinned_;
  std::vector<nb::object> borrowed_temporaries_;
  std::vector<std::shared_ptr<void>> own_temporaries_;
  std::unique_ptr<Composition> composition_;
};

}  // namespace lanesort::python
