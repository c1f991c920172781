// Decoupled look-back: a tile learns the sum of all earlier tiles from their *tile states* in global memory, while it
// holds its own data. It waits for them, so they must be running already, and the device must promise forward progress.
// Only the *bounded* forms need no such promise: they give up at a *late* tile, whose work the caller then repeats.
#pragma once

#include "gpu/block/scan.hpp"

namespace lanesort::gpu {

inline constexpr std::uint32_t no_late_tile = ~0U;

/// Merrill and Garland's look-back, for counts of keys: Onesweep's. Each value of a digit has a chain of its own.
///
/// A state is one word: zero at first, then the tile's aggregate plus 1, then its inclusive prefix plus `prefix_base`.
/// An aggregate is at most a tile, so the word's size says which it is, and no fence is needed. Two flag bits would
/// leave room for only 2^30 keys.
class DigitTileStates {
 public:
  DigitTileStates(WordSpan words, std::uint32_t radix) : words_(words), radix_(radix) {}

  /// In an earlier launch than the one that uses the state.
  void clear(U32 tile, U32 digit) const { words_[tile * radix_ + digit] = 0; }

  void publish_aggregate(U32 tile, U32 digit, U32 count) const { at(tile, digit).store(count + 1); }
  /// Only overlapping segments can pass the limit, and their states must still be prefixes.
  void publish_prefix(U32 tile, U32 digit, U32 inclusive) const {
    at(tile, digit).store(min(inclusive, ~prefix_base) + prefix_base);
  }
  /// The exclusive prefix of `tile`. A chain's first tile does not call it, and publishes only its prefix.
  [[nodiscard]] U32 look_back(U32 tile, U32 digit) const;
  /// The same with a bounded wait, after which it gives up at an earlier tile that has published nothing.
  struct Attempt {
    U32 prefix;     // Only if no tile is late.
    U32 late_tile;  // Or `no_late_tile`.
  };
  [[nodiscard]] Attempt bounded_look_back(U32 tile, U32 digit) const;
  /// Publishes on behalf of a late tile, and never takes back what that has published meanwhile. The `count` of a
  /// chain's first tile is its inclusive prefix.
  void publish_for(U32 late_tile, U32 digit, U32 count, Bool is_first) const {
    at(late_tile, digit).max(select(is_first, min(count, ~prefix_base) + prefix_base, count + 1));
  }

 private:
  static constexpr std::uint32_t prefix_base = 1U << 17;

  [[nodiscard]] Attempt walk(U32 tile, U32 digit, bool bounded) const;
  [[nodiscard]] Atomic at(U32 tile, U32 digit) const { return words_.atomic(tile * radix_ + digit); }

  WordSpan words_;
  std::uint32_t radix_;
};

/// The size of a tile state of `look_back_in_tree`, for aggregates of `words` words.
constexpr std::uint32_t tile_state_words(std::uint32_t words) { return words + (words + 30) / 31; }

/// Look-back for any operator, with an association that never depends on timing: the scans'. Publishes the `aggregate`
/// of tile `index`, and gives all threads the tile's carries. `states` starts at tile 0's, and as zeros.
///
/// Tiles are the leaves of a fixed tree, whose nodes have a child for each lane of a subgroup. A tile publishes once:
/// the aggregate of the largest subtree that ends with it. It reads the earlier siblings of each of its ancestors, so
/// no chain of waits is longer than the tree is high.
void look_back_in_tree(const Group& g, const Combine& combine, const WordSpan& states, U32 index,
                       const Words& aggregate, const AddCarry& add);

/// The same with a bounded wait. It returns `no_late_tile`, or adds no carry and returns an earlier tile whose state
/// did not come in time. The caller then falls back: it reduces that tile's input itself, calls this for that tile, and
/// tries its own again. Whoever publishes a state writes the same bits. A barrier must come between two calls.
U32 bounded_look_back_in_tree(const Group& g, const Combine& combine, const WordSpan& states, U32 index,
                              const Words& aggregate, const AddCarry& add);

/// The loop of that fallback. `turn` works on a tile, stores it if it `is_own` and no tile is late, and returns the
/// late one or `no_late_tile`. Each turn publishes a state or moves to an earlier tile, so the loop ends even if no
/// other group ever runs. The turns reuse the local memory of `draw_ticket`, which gives the group's own tile.
void take_turns(const Group& g, const std::function<U32()>& draw_ticket,
                const std::function<U32(U32 tile, Bool is_own)>& turn);

}  // namespace lanesort::gpu
