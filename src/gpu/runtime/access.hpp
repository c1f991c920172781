// The one way in which kernels reach arrays: any element size, stride, outer dimensions and index width.
//
// Each host type here is a launch argument, and its `bind` gives what the kernel sees.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>

#include "core/problem.hpp"
#include "gpu/runtime/schedule.hpp"
#include "gpu/runtime/words.hpp"

namespace lanesort::gpu {

/// What a kernel is compiled for, about one array. An element is read and written in *units* of up to 8 bytes.
struct Layout {
  std::uint32_t bytes = 0;       // Of an element. Zero if there is no array: loads give no words and stores do nothing.
  std::uint32_t unit_bytes = 1;  // Of each access.
  std::uint32_t contiguous = 0;
  std::uint32_t outer_dimensions = 0;
  std::uint32_t positions = 0;  // There is no memory, and each element is its own position in its slice.
  std::uint32_t vectors = 0;    // An element is one unit, and vector accesses are worth making where it is contiguous.

  [[nodiscard]] std::uint32_t units() const { return bytes / unit_bytes; }
  [[nodiscard]] std::uint32_t words() const { return words_in(bytes); }
};

/// The widest access that an element's alignment allows.
inline std::uint32_t unit_bytes(Element element, const DeviceFacts& facts) {
  return std::min(element.alignment, facts.wide_integers ? 8U : 4U);
}

/// A pointer into one slice of an array.
class Cursor {
 public:
  [[nodiscard]] std::uint32_t words() const { return layout_.words(); }
  [[nodiscard]] bool exists() const { return layout_.bytes != 0; }

  /// Moves on by `position`, in index arithmetic. The positions of `load` and `store` are added to the 64-bit address
  /// instead, which is free for a constant and dearer otherwise.
  [[nodiscard]] Cursor from(const Index& position) const;

  /// A cursor that starts here, and whose position 1 is `next`, in the same array.
  [[nodiscard]] Cursor in_steps_to(const Cursor& next) const;

  [[nodiscard]] Words load(const Index& position, ir::Source where = ir::Source::here()) const;
  /// Missing words are zeros, and extra ones are dropped.
  void store(const Index& position, Words words, ir::Source where = ir::Source::here()) const;

  /// One access of an element's `Layout::units()`, so that neighbouring threads can share a large one.
  [[nodiscard]] Words load_unit(const Index& position, U32 unit, ir::Source where = ir::Source::here()) const;
  void store_unit(const Index& position, U32 unit, const Words& words, ir::Source where = ir::Source::here()) const;

  /// How many elements one vector access moves, or 0 if the array's layout allows none.
  [[nodiscard]] std::uint32_t per_vector() const;
  /// The address of position 0, modulo `vector_bytes`. This and the next two need a `per_vector()`.
  [[nodiscard]] U32 misalignment() const;
  /// The elements from `position` on, whose address must be aligned, to and from the first rows of `items`.
  void load_vector(const Index& position, const Table& items, ir::Source where = ir::Source::here()) const;
  void store_vector(const Index& position, const Table& items, ir::Source where = ir::Source::here()) const;

  /// An element that is one aligned word.
  [[nodiscard]] Atomic atomic(const Index& position, ir::Source where) const {
    return Atomic(place(position, 0, where));
  }

 private:
  friend class Accessor;
  [[nodiscard]] ir::Place place(const Index& position, U32 unit, ir::Source where) const;

  Layout layout_;
  ir::Id memory_ = ir::no_id;
  Index start_;  // In units, as the stride is.
  Index stride_;
};

/// An array as a kernel sees it.
class Accessor {
 public:
  [[nodiscard]] const Layout& layout() const { return layout_; }
  [[nodiscard]] std::uint32_t words() const { return layout_.words(); }
  [[nodiscard]] bool exists() const { return layout_.bytes != 0; }
  [[nodiscard]] Cursor slice(const Index& number) const;
  /// The slice with these leading coordinates, and zeros for the rest. It takes no division.
  [[nodiscard]] Cursor slice_at(std::span<const Index> coordinates) const;

 private:
  friend struct Data;

  Layout layout_;
  ir::Id memory_ = ir::no_id;
  Index origin_;
  Index stride_;
  std::array<Index, max_outer_rank> shape_;
  std::array<Index, max_outer_rank> slice_strides_;
};

/// An operand as a launch argument. It may be absent.
struct Data {
  Operand operand;
  Slices slices;

  [[nodiscard]] Accessor bind(Binder& binder) const;
};

/// Reads as 0, 1, 2 and so on in every slice, and takes no memory.
Operand positions(Element element);
bool is_positions(const Operand& operand);
/// What holds any position in a slice of this length.
Element position_element(std::int64_t length);

/// Whether neighbouring slices lie closer than neighbouring elements. Accesses are then coalesced if neighbouring
/// threads take neighbouring slices.
bool lies_across(const Operand& operand, const Slices& slices);

/// An integer of `type`, clamped to `[0, limit]`.
Index clamp_integer(const Words& words, DType type, const Index& limit);

/// The length of each slice, cut short by a count in device memory if there is one.
struct Length {
  std::int64_t length = 0;
  Operand count;

  struct Traced {
    Index limit;
    Accessor count;
    DType count_type;

    [[nodiscard]] bool counted() const { return count.exists(); }
    [[nodiscard]] Index read() const;
    /// With one load for the group, by `broadcast_and_hold`.
    [[nodiscard]] Index read(const Group& g) const;
  };
  [[nodiscard]] Traced bind(Binder& binder) const;
};

/// Segments as a launch argument. Their bounds are clamped as they are read, so each lies within the array.
struct SegmentData {
  SegmentBounds segments;
  std::int64_t length = 0;

  struct Range {
    Index begin;
    Index length;
    Bool out_of_range;  // Before it was clamped.
    Bool backwards;     // Only if it is in range.
  };
  struct Traced {
    Accessor begins;
    Accessor ends;
    DType type;
    Index count;
    Index limit;

    [[nodiscard]] Range read(const Index& segment) const;
  };
  [[nodiscard]] Traced bind(Binder& binder) const;
};

/// Keys, and the values that move with them. Either may be absent.
struct Items {
  Operand keys;
  Operand values;

  bool operator==(const Items&) const = default;
};

struct ItemCursor {
  Cursor keys;
  Cursor values;
};

struct ItemAccessor {
  Accessor keys;
  Accessor values;

  [[nodiscard]] ItemCursor at(const Index& slice, const Index& position) const {
    return {keys.slice(slice).from(position), values.slice(slice).from(position)};
  }
};

struct ItemData {
  Items items;
  Slices slices;

  [[nodiscard]] ItemAccessor bind(Binder& binder) const {
    return {Data{items.keys, slices}.bind(binder), Data{items.values, slices}.bind(binder)};
  }
};

}  // namespace lanesort::gpu
