// Keeping the k least of the composites that a group sees, tile after tile.
//
// A *composite* is an element's code with its position as one more word below it. No two are equal, and they order as
// the stable sort does. The group has a *threshold*, which the k-th is known not to exceed, and keeps in local memory
// the *survivors*: all composites up to the threshold. The threshold is lowered only when they would not fit.
#pragma once

#include <cstdint>
#include <functional>

#include "gpu/runtime/key_codec.hpp"

namespace lanesort::gpu {

/// Every thread makes each call, with the same arguments but for its items.
class BlockSelect {
 public:
  /// What the kernel is compiled for.
  struct Shape {
    std::uint32_t capacity = 0;    // For survivors.
    std::uint32_t digit_bits = 0;  // Of the radix select. A thread owns at most four values of a digit.
    std::uint32_t by_minima = 0;   // Whether the threads' minima are tried first. Then k is at most the group's size.
  };

  /// Radix select leaves from `k` to `goal` survivors. Positions are below `length`, which is from 1 to 2^31. A
  /// composite of all ones is padding, and so is one with a code of all ones and a later position.
  BlockSelect(const Group& g, const KeyCodec& codec, const Shape& shape, U32 k, U32 goal, U32 length);

  /// Takes up to 32 composites from each thread, of which at least `count` in all are not padding. Afterwards there are
  /// at most `room` survivors, which is from the goal to the capacity. It ends with a barrier.
  void add(const Table& items, U32 count, U32 room);

  /// Their order is the same in every run, but is not sorted.
  [[nodiscard]] const Table& survivors() const { return survivors_; }
  [[nodiscard]] U32 size() const { return size_; }

  using Emit = std::function<void(U32 rank, const Words& composite)>;

  /// `emit(rank, composite)` for each of the k least, in one thread. Ranks are found by counting, which is quadratic,
  /// so groups that were given the same items may each do one `part` of the work.
  void for_each_ranked(U32 part, U32 parts, const Emit& emit) const { rank(survivors_, part, parts, emit); }
  /// The same with ranks in input order, once no more than k survive. The composites hold only their positions.
  void for_each_by_position(U32 part, U32 parts, const Emit& emit) const {
    rank(survivors_.columns(0, 1), part, parts, emit);
  }

  /// Drops all but the k least survivors, by counting. It ends with a barrier.
  void trim();

 private:
  [[nodiscard]] Bool survives(const Words& composite) const { return !unsigned_less(threshold_.get(), composite); }
  [[nodiscard]] Words threshold_by_minima(const Table& items) const;
  [[nodiscard]] Words threshold_by_radix_select(const Table& items) const;
  void drop_survivors_past_threshold();
  void rank(const Table& survivors, U32 part, U32 parts, const Emit& emit) const;

  const Group& g_;
  const KeyCodec& codec_;
  Shape shape_;
  U32 k_;
  U32 goal_;
  U32 position_bits_;
  Table survivors_;
  Var<std::uint32_t> size_ = 0;
  WordsVar threshold_;
};

}  // namespace lanesort::gpu
