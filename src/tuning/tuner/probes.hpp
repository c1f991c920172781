// What the choices make of a probe, and how large a probe may be.
#pragma once

#include <cstdint>
#include <string>

#include "tuning/tuner/tuner.hpp"

namespace lanesort::tuning {

/// The longest array, slice or segment that is timed: far more than the caches hold, and little of the device's memory.
std::int64_t longest_probe(const Probe& probe, const DeviceFacts& facts);

/// The probe at another length, which is a power of two. It keeps its number of dimensions and its axis. With
/// segments, only their length changes.
Probe with_length(Probe probe, std::int64_t length, const DeviceFacts& facts);

Query query_of(const Probe& probe);

/// `row`, which is in force under `tuning`, with the values that the probe's sort gets once they are fitted to the
/// device. Otherwise a change to one field could alter how another is fitted. Rows of other calls come back as they
/// are.
Row fitted(const Row& row, const Probe& probe, const DeviceFacts& facts, const Tuning& tuning);

/// The algorithm and the shapes that the probe would run, as text.
std::string plan_of(const Probe& probe, const DeviceFacts& facts, const Tuning& tuning);

}  // namespace lanesort::tuning
