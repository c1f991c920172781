// Radix sorts. The LSD sorts make one stable pass for each digit place, from the least significant up.
#pragma once

#include <array>

#include "core/arithmetic.hpp"
#include "gpu/device/sort/double_buffer.hpp"

namespace lanesort::gpu {

/// The size of `Tiling`'s tiles: `shape.tile()` for Onesweep, and a chunk of many such tiles for reduce-then-scan.
std::int64_t radix_tile_size(const Schedule& schedule, const SortJob& job, const RadixShape& shape);

/// An LSD radix sort, by Onesweep or by reduce-then-scan as `shape` says.
void plan_radix_sort(Schedule& schedule, const SortJob& job, const RadixShape& shape, const Tiling& tiling);

/// For one slice of wide keys. See hybrid_msd.cpp.
void plan_hybrid_msd_sort(Schedule& schedule, const SortJob& job, const SortChoice& choice);

/// Skips the passes whose digit is the same in all keys. The device decides, so the host never waits.
///
/// A digit place is *live* if two keys of a slice differ in it. The first launch sets a bit for each, and the passes
/// take the live places in rising order. A pass that must run when none is left takes a dead place, and so only copies.
struct PassControl {
  static constexpr std::uint32_t max_places = 32;  // With more, every place counts as live.

  // The words of `control`, which start as zeros.
  static constexpr std::uint32_t live_word = 0;
  static constexpr std::uint32_t stop_word = 1;   // 1 if another kernel does the work of the last pass.
  static constexpr std::uint32_t dense_word = 2;  // 1 if that kernel should look for dense windows.
  static constexpr std::uint32_t control_words = 3;

  Buffer control;
  std::uint32_t places = 0;
  Pass pass;
  bool may_stop = false;

  struct Traced {
    WordSpan control;
    bool skips;
    Pass::Traced pass;
    bool may_stop;

    /// Runs `body` with this pass's digit place in all threads, or in none if the pass is skipped.
    void unless_skipped(const Group& g, const std::function<void(U32 place)>& body) const;
  };
  [[nodiscard]] Traced bind(Binder& binder) const {
    return {binder.words(control), binder.setting(places <= max_places), pass.bind(binder), binder.setting(may_stop)};
  }
};

/// Adds the places that each thread found `live` to the mask in `control`, with one global atomic for the group.
void note_live_places(const Group& g, const WordSpan& control, U32 live);

/// What the launches of an LSD radix sort share.
struct RadixSort {
  const SortJob& job;
  const RadixShape& shape;
  const Tiling& tiling;
  DoubleBuffer buffers;
  Buffer control;  // See `PassControl`.

  /// With a pass for each place. If the first would work in place, the input is first copied to scratch.
  static RadixSort prepare(Schedule& schedule, const SortJob& job, const RadixShape& shape, const Tiling& tiling);

  [[nodiscard]] std::uint32_t places() const { return ceil_div(job.ordering.code_bits(), shape.digit_bits); }
};

/// What Onesweep's first launch leaves for its passes.
struct OnesweepState {
  Buffer histograms;                  // The number of keys, by slice, place and digit.
  Buffer tickets;                     // For each pass, the next tile to hand out.
  std::array<Buffer, 2> tile_states;  // Passes use them in turn, and each clears the next one's.
};

OnesweepState plan_onesweep_histogram(Schedule& schedule, const RadixSort& sort);
/// With `may_stop`, the device may leave the last pass to the hybrid sort's `finish_buckets`.
void plan_onesweep_passes(Schedule& schedule, const RadixSort& sort, const OnesweepState& state, bool may_stop = false);

void plan_reduce_then_scan(Schedule& schedule, const RadixSort& sort);

}  // namespace lanesort::gpu
