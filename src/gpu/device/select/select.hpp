// Selecting from slices. It works on composites, which block/select.hpp defines.
#pragma once

#include "gpu/device/move.hpp"
#include "gpu/runtime/key_codec.hpp"
#include "ops/top_k.hpp"
#include "tuning/choose_select.hpp"

namespace lanesort::gpu {

/// The order of the composites of keys in this order. Its `key` is their element.
inline Ordering composites_of(const Ordering& ordering) {
  return Ordering{.encoded_bits = 32 + ordering.code_bits()}.of_codes();
}

/// A composite that sorts after all others, and has no bits above the code's.
inline Words sorted_padding(const Ordering& ordering) {
  return concat(filled(ordering.code_words(), ~0U), {~0U >> (32 * ordering.code_words() - ordering.code_bits())});
}

inline SelectTraits select_traits(const Schedule& schedule, const Problem& problem, const Ordering& ordering,
                                  std::int64_t k) {
  return {schedule.planned().length,          problem.slices.count(), k,
          ordering.is_comparator(),           ordering.code_bits(),   ordering.key.bytes,
          static_cast<bool>(problem.segments)};
}

/// `keys`, or a copy in scratch if no read of their own would be coalesced.
inline Operand plan_coalesced(Schedule& schedule, const Slices& slices, const Operand& keys) {
  if (!lies_across(keys, slices) || keys.element.bytes > max_carried_bytes) return keys;
  const Operand copy = schedule.scratch_array(slices, keys.element);
  plan_copy(schedule, {slices, keys, copy});
  return copy;
}

// The two ways of top_k. Each reads `keys`, which are the problem's or a copy, and fills `survivors` with at least the
// k least composites, in any order, and then padding. Survivors of one word hold only positions.

void plan_radix_select(Schedule& schedule, const TopKProblem& problem, const SelectChoice& choice,
                       const Ordering& ordering, const Data& keys, const Data& survivors);
/// If the choice has no survivors, it writes the problem's results instead.
void plan_filter_select(Schedule& schedule, const TopKProblem& problem, const SelectChoice& choice,
                        const Ordering& ordering, const Data& keys, const Data& survivors);

}  // namespace lanesort::gpu
