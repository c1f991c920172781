// A GPU in software, which runs kernels strictly and counts their work. See docs/simulator.md.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <lanesort/detail/ir.hpp>

#include "core/backend.hpp"

namespace lanesort::backends::sim {

/// One thread's access to memory, or its part in a shuffle: then `index` is the thread that it got `value` from.
struct Event {
  std::string_view kernel;
  std::uint64_t group = 0;
  std::uint32_t thread = 0;
  std::uint32_t barriers = 0;  // How many the group has passed.
  ir::Op op = ir::Op::load;
  ir::Memory memory;
  std::uint64_t index = 0;
  std::uint64_t value = 0;  // The element's bits afterwards.
  ir::Source source;
  ir::Id array = ir::no_id;  // Tells a kernel's register arrays apart.
  std::uint32_t sent = 0;    // What the thread gave to a shuffle.
};

struct Options {
  DeviceFacts facts;
  /// Chooses an unfair schedule. Without one, groups run one at a time, in order.
  std::optional<std::uint64_t> seed;
  /// This many loop iterations with no change to global memory and no group finishing count as a deadlock.
  std::uint64_t patience = 1U << 22;
  /// If set, is told of every access, in order. It may not use the device.
  std::function<void(const Event&)> observer;
  /// The observer is also told of shuffles, and of stores to register arrays.
  bool observes_registers = false;
  /// If set, may change each kernel before it is compiled: to take a barrier out, say, and see that it is missed.
  std::function<void(ir::Kernel&)> edit;
  /// If set, overrules the tuned grid of `parallel_for`.
  std::optional<GridKind> grid;
};

/// "nvidia", "amd", "intel", "apple", "minimal" and "webgpu".
std::vector<std::string> profile_names();

/// Throws `InvalidArgument` for a name that is none of those.
Options profile(std::string_view name);

/// Its work is done by the time a call returns, so a kernel's fault is a `DeviceError` from `launch`. A kernel or a
/// launch beyond the facts is `Unsupported`.
std::unique_ptr<Backend> make(const Options& options);

struct Work {
  std::uint64_t launches = 0;        // Fills and copies count; uploads and downloads count nowhere.
  std::uint64_t global_bytes = 0;    // Requested: read plus written. An atomic that does both counts twice.
  std::uint64_t global_sectors = 0;  // The distinct 32-byte sectors in each access of each subgroup, likewise.
  std::uint64_t bank_conflicts = 0;  // Extra passes over the 32 banks of local memory.
  std::uint64_t instructions = 0;    // Of the IR, summed over threads, without constants and parameters.
  std::uint64_t most_groups = 0;     // In one launch.
};

/// Uncoalesced sectors and bank conflicts: what some accesses cost beyond the minimum for their bytes.
struct Waste {
  std::uint64_t accesses = 0;       // One for each subgroup that takes part; in local memory, for each 32 lanes.
  std::uint64_t extra_sectors = 0;  // Beyond those of a fully coalesced access.
  std::uint64_t bank_conflicts = 0;
};

/// A line of C++, as part of one kernel.
struct Line {
  std::string kernel;
  std::string_view file;
  std::uint32_t number = 0;

  auto operator<=>(const Line&) const = default;  // NOLINT(modernize-use-nullptr)
};

struct Counters : Work {
  std::map<std::string, Work> by_kernel;  // Fills are under "(zero)" and copies under "(copy)".
  std::map<Line, Waste> by_line;          // Those that access global or local memory.
};

/// The work done since the last call, or nothing if `backend` is not a simulator.
std::optional<Counters> take_counters(Backend* backend);

}  // namespace lanesort::backends::sim
