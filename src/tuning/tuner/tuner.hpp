// All that `lanesort tune` needs of the library. The command adds the search, the printing and the writing of files.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include <lanesort/detail/call.hpp>
#include <lanesort/device.hpp>
#include <lanesort/view.hpp>

#include "tuning/tuning_file.hpp"

namespace lanesort::tuning {

/// A call to be timed, on uniform random input.
struct Probe {
  /// The copies are `parallel_for` kernels, of which the second uses coordinates.
  enum class Call : std::uint8_t { sort, merge_sort, scan, top_k, copy_by_position, copy_by_coordinates };

  Call call = Call::sort;
  detail::DType type = detail::DType::u32;
  bool has_values = false;  // Of 32 bits.
  Shape shape = {};
  int axis = -1;
  std::int64_t k = 64;              // Of `top_k`.
  std::int64_t segment_length = 0;  // If not 0, the array is sorted in segments of this length.
};

/// A row that differs in one field from the one in force.
struct Candidate {
  Row row;
  std::string change;         // Such as "digit_bits 8 -> 11".
  std::string key;            // Equal for two candidates of a step if timing the second would tell nothing new.
  std::vector<Probe> probes;  // The cheapest comes first.
};

/// One row to be tuned. Its conditions have lower limits too, so that it hides no shipped row for calls unlike the
/// probes.
struct Step {
  std::string name;
  const Table* table;
  Conditions when;
  std::vector<Probe> probes;
  bool is_headline = false;  // One of the cases that the speed targets name.

  /// What the probes would run, as text.
  [[nodiscard]] std::string plans(const DeviceFacts& facts, const Tuning& tuning) const;
  /// The rows with up to `reach` other values of `field` on either side, nearest first. A file can hold each of them.
  [[nodiscard]] std::vector<Candidate> neighbours(const Field& field, int reach, const DeviceFacts& facts,
                                                  const Tuning& tuning) const;
};

/// The most valuable come first. No two steps of one table are for the same call.
std::vector<Step> steps_for(const DeviceFacts& facts);

/// The rows as lines of shipped.cpp, for the device's architecture. There they make the same choices.
std::string as_shipped_rows(const Tuning& tuning, const DeviceFacts& facts);

// These are defined in api/open/retune.cpp and api/compile_together.cpp.

/// Opens a device without reading the tuning file. Throws `Unsupported` for the CPU and the simulator.
Device open_to_tune(std::string_view name);
const DeviceFacts& device_facts(const Device& gpu);
/// Replaces the GPU's own rows. No other thread may use it meanwhile, and its plans must not be run afterwards.
void retune(const Device& gpu, const Tuning& rows);

/// A call on the GPU, whose arrays need no memory, and the rows that it will run under.
struct TunedCall {
  detail::Call call;
  const SortOptions* options;
  const Tuning* rows;
};

/// Compiles the new kernels of all the calls together, on all cores. It is in api/compile_together.cpp.
void compile_together(const Device& gpu, std::span<const TunedCall> calls);

}  // namespace lanesort::tuning
