// One group's work on a tile of a compaction: it marks the elements that are kept, ranks them by a scan of the marks,
// packs them in local memory, and stores them.
//
// In `reduce_by_key` the scan also carries the total of the run that is open, in the tree of block/scan.hpp. The thread
// that holds a run's head gives the total of the run before. So the tiles cover one position more than the array has,
// where a last head ends the last run. That tile also writes the call's `total`, even if the array is empty.
#pragma once

#include <concepts>
#include <cstdint>
#include <optional>

#include "gpu/block/scan.hpp"
#include "gpu/device/reduce/marker.hpp"
#include "gpu/device/reduce/reduce_operator.hpp"

namespace lanesort::gpu {

/// Larger elements are not staged. Their slots are, and the group then copies them from the input.
inline constexpr std::uint32_t most_staged_words = 4;

/// A compaction's arrays as a launch argument. Those that a call lacks are absent.
template <class Array>
struct CompactArrays {
  Array flags;
  Array in;
  Array values;
  Array out;
  Array out_values;
  Array offsets;
  Array total;

  [[nodiscard]] CompactArrays<Accessor> bind(Binder& binder) const requires std::same_as<Array, Data> {
    return {flags.bind(binder),      in.bind(binder),      values.bind(binder), out.bind(binder),
            out_values.bind(binder), offsets.bind(binder), total.bind(binder)};
  }
};

/// Joins aggregates. That of some elements is the total from their last head on, if there are values, and then how many
/// of them are marked.
Combine combine_marked(const ReduceOperator& op);

/// One thread's part of `reduce_by_key`: the totals of the runs that end before each of its heads.
class RunTotals {
 public:
  RunTotals(const ReduceOperator& op, const Table& values, U32 heads);

  /// Of the run that ends before a head. That of the thread's first head lacks its carries, or is meaningless.
  [[nodiscard]] Words before(U32 head) const { return totals_.get(max(head, 1U) - 1); }
  /// From the last head on.
  [[nodiscard]] Words last() const { return totals_.get(totals_.rows() - 1); }
  /// Of the run that ends before the first head, with the carries so far.
  [[nodiscard]] Words first() const { return first_.get(); }

  /// Carries come from right to left, so the run `is_open` until one of them has had a head.
  void add(const Words& carry, Bool is_open);

 private:
  const ReduceOperator& op_;
  Table totals_;  // Of each item's run, from its head or this thread's first item up to that item.
  WordsVar first_;
  Var<std::uint32_t> has_first_;
};

/// Every thread of the group calls each method, in their order here. Its local memory lasts to the end of the phase.
class CompactTile {
 public:
  /// Loads tile `number` of an array of `length`, and ranks its marks.
  CompactTile(const Group& g, std::uint32_t items, const Marker& marker, const ReduceOperator& op,
              const CompactArrays<Accessor>& arrays, const Index& length, U32 number);

  /// Its count is as wide as an index.
  [[nodiscard]] const Words& aggregate() const { return aggregate_; }
  void pack();
  /// Takes the carries of the earlier tiles.
  [[nodiscard]] AddCarry adder();
  /// A barrier must have come since `pack`.
  void store() const;

 private:
  [[nodiscard]] bool stages_elements() const { return arrays_.in.words() <= most_staged_words; }

  const Group& g_;
  std::uint32_t items_;
  const ReduceOperator& op_;
  const CompactArrays<Accessor>& arrays_;
  Index length_;
  Index offset_;
  U32 size_;
  Table elements_;
  U32 marks_;  // A bit for each item. With values, the position after the array is marked too.
  std::optional<RunTotals> runs_;
  Var<std::uint32_t> rank_ = 0;  // Of this thread's first mark, in the tile.
  Words aggregate_;
  IndexVar earlier_;  // How many marks the earlier tiles have.
  Table stage_;       // A row for each mark: the total of the run before it, its element, and its slot, as needed.
};

}  // namespace lanesort::gpu
