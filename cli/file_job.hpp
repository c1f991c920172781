// What the commands on files share: their checked inputs and outputs, their device and their statistics.
#pragma once

#include <optional>
#include <span>
#include <string>

#include <lanesort/error.hpp>

#include "npy.hpp"
#include "requests.hpp"

namespace lanesort::cli {

struct FileJob {
  /// Opens the inputs, refuses outputs that would fail or lose data, and then opens the device.
  explicit FileJob(const FileRequest& given);

  /// How the call sees the input. One with too many dimensions for a view has those around the axis merged, and
  /// `options.axis` then changes.
  Shape shape_for_call();
  /// For when the input has been read.
  void commit(NpyOutput& output);
  void print_stats(const detail::ExternalCost& cost) const;
  /// Throws `error` again with advice, unless the cause is a pipe whose header is false.
  [[noreturn]] void explain_shortage(const OutOfMemory& error);

  const FileRequest& request;
  NpyFile input;
  std::optional<NpyFile> offsets;
  Device device;
  bool simulated = false;
  SortOptions options;  // The request's, with the device. Its segments have no memory: they are in `offsets`.
};

}  // namespace lanesort::cli
