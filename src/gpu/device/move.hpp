// Launches that move elements without comparing them.
#pragma once

#include "gpu/runtime/access.hpp"
#include "gpu/runtime/key_codec.hpp"
#include "gpu/runtime/verdict.hpp"

namespace lanesort::gpu {

/// Elements up to this size move with their keys, in registers. Larger ones are gathered once their order is known.
inline constexpr std::uint32_t max_carried_bytes = 16;

/// With a `count`, only that many leading elements are copied.
void plan_copy(Schedule& schedule, const CopyProblem& copy, const Operand& count = {});

/// A copy of a call's `count`, if it has one. Groups that wait for each other, or that write where earlier launches
/// say, must agree on the length even if other work changes the caller's.
Operand plan_count_snapshot(Schedule& schedule, const Operand& count);

/// `to[i] = from[indices[i]]` in each slice. If `from` and `to` are the same array, it goes through scratch.
void plan_reorder(Schedule& schedule, const Slices& slices, const Operand& count, const Operand& from,
                  const Operand& indices, const Operand& to);

/// Copies keys and values of up to `max_carried_bytes`, and generates or widens `positions`. If `covered` are adjacent
/// segments, and `verdict` does not refuse them, the elements in them are left out.
void plan_move_items(Schedule& schedule, const Slices& slices, const Operand& count, const Items& from, const Items& to,
                     const SegmentBounds& covered = {}, const Verdict& verdict = std::nullopt);

/// Writes each key's code to the top words of its element of `codes`. Any words below the code get the key's position.
void plan_extract_codes(Schedule& schedule, const Slices& slices, const Operand& count, const Ordering& ordering,
                        const Operand& keys, const Operand& codes);

}  // namespace lanesort::gpu
