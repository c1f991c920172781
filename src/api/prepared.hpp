// A call that has been checked, planned and compiled: what a `Plan` holds, and what the command reports on.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include <lanesort/detail/call.hpp>

#include "kernel/kernel.hpp"

namespace lanesort::detail {

/// What a call will do.
struct Summary {
  std::string algorithm;  // A word or two, such as "onesweep".
  std::string text;       // What was chosen and why, and the launches, in lines.
  std::uint64_t scratch_bytes = 0;
  std::uint64_t launches = 0;  // Fills and copies count. None on the CPU.
};

// These two read only the arrays' devices, types, shapes and strides, so the memory may be null. They compile nothing.
Summary summarize(const Call& call, const SortOptions& options);
/// Each kernel of the call once, as its device's back end would get it.
std::vector<ir::Kernel> trace_kernels(const Call& call, const SortOptions& options);

/// Reads as little of the arrays as `summarize`, and compiles.
class Prepared;
std::shared_ptr<const Prepared> prepare(const Call& call, const SortOptions& options);
const Summary& summary_of(const Prepared& prepared);
/// The call's `operation` and `side` are the plan's own, whatever they say.
void run(const Prepared& prepared, const Call& call, const RunOptions& options);

}  // namespace lanesort::detail
