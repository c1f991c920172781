// The kernel language: memory and groups, on top of traced numbers and control flow. See docs/kernels.md.
#pragma once

#include <array>
#include <cstdint>
#include <type_traits>

#include <lanesort/detail/control.hpp>

namespace lanesort {

using U32 = Val<std::uint32_t>;
using U64 = Val<std::uint64_t>;
using Bool = Val<bool>;

inline U32 popcount(U32 x) { return U32::from_id(ir::operation(ir::Op::popcount, ir::Type::u32, x.id())); }
inline U32 leading_zeros(U32 x) { return U32::from_id(ir::operation(ir::Op::leading_zeros, ir::Type::u32, x.id())); }

/// The result of `span[i]`. Reading it loads the element, and assigning to it as a temporary stores.
template <class T>
class Ref : public Val<T> {
 public:
  explicit Ref(const ir::Place& place)
      : Val<T>(Val<T>::from_id(place.access(ir::Op::load, ir::type_of<T>()))), place_(place) {}
  Ref(const Ref&) = default;
  ~Ref() = default;

  // NOLINTBEGIN(misc-unconventional-assign-operator)
  void operator=(const Val<T>& value) && { place_.access(ir::Op::store, ir::Type::none, value.id()); }
  void operator=(const Ref& value) && { place_.access(ir::Op::store, ir::Type::none, value.id()); }
  // Assigning to a named one stores nothing: `auto x = array[i]` is a copy of the element, as in C++.
  void operator=(const Val<T>& value) & { Val<T>::operator=(value); }
  void operator=(const Ref& value) & { Val<T>::operator=(value); }
  // NOLINTEND(misc-unconventional-assign-operator)

 private:
  ir::Place place_;
};

/// A word of memory that threads share. Its operations are relaxed, and give the old value. Their scope is the group
/// in local memory and the device in global memory.
class Atomic {
 public:
  explicit Atomic(const ir::Place& place) : place_(place) {}

  [[nodiscard]] const ir::Place& place() const { return place_; }

  U32 load() const { return apply(ir::Op::atomic_load, {}); }
  void store(U32 value) const { place_.access(ir::Op::atomic_store, ir::Type::none, value.id()); }
  U32 add(U32 value) const { return apply(ir::Op::atomic_add, value); }
  U32 min(U32 value) const { return apply(ir::Op::atomic_min, value); }
  U32 max(U32 value) const { return apply(ir::Op::atomic_max, value); }
  U32 bit_and(U32 value) const { return apply(ir::Op::atomic_and, value); }
  U32 bit_or(U32 value) const { return apply(ir::Op::atomic_or, value); }
  U32 exchange(U32 value) const { return apply(ir::Op::atomic_exchange, value); }
  U32 compare_exchange(U32 expected, U32 value) const {
    return apply(ir::Op::atomic_compare_exchange, value, expected);
  }

 private:
  [[nodiscard]] U32 apply(ir::Op op, U32 value, U32 expected = {}) const {
    return U32::from_id(place_.access(op, ir::Type::u32, value.id(), expected.id()));
  }

  ir::Place place_;
};

inline constexpr std::uint32_t vector_bytes = 16;

/// 16 bytes of global memory, which one instruction moves. They start at an element whose address is a multiple of 16.
class VectorRef {
 public:
  using Components = std::array<U32, 4>;  // The lowest address first.

  explicit VectorRef(const ir::Place& place) : place_(place) {}

  [[nodiscard]] Components load() const;
  void store(const Components& words) const;

 private:
  ir::Place place_;
};

/// The address of an element of global memory, modulo 16. It touches no memory.
U32 misalignment(const ir::Place& element);

/// Global memory, local memory or a thread's registers.
template <class T>
class Span {
 public:
  Span() = default;
  explicit Span(ir::Id memory, ir::Id base = ir::no_id) : memory_(memory), base_(base) {}

  Ref<T> operator[](ir::Subscript i) const { return Ref<T>({memory_, base_, i.id, i.source}); }

  [[nodiscard]] Atomic atomic(ir::Subscript i) const requires std::is_same_v<T, std::uint32_t> {
    return Atomic({memory_, base_, i.id, i.source});
  }

  /// The span that starts at element `i`. Constant subscripts of it cost no arithmetic.
  [[nodiscard]] Span from(ir::Subscript i) const { return Span(memory_, ir::add_indices(base_, i.id)); }

 private:
  ir::Id memory_ = ir::no_id;
  ir::Id base_ = ir::no_id;
};

/// A thread's own array. It stays in registers only if every subscript is a constant once loops are `unrolled`.
template <class T>
Span<T> registers(std::uint32_t count) {
  return Span<T>(ir::declare_registers(ir::type_of<T>(), count));
}

/// `body(i)` for each i below `count`. The driver's compiler unrolls it, which is far quicker than tracing each
/// iteration.
template <class Body>
void unrolled(std::uint32_t count, Body body, ir::Source where = ir::Source::here()) {
  if (count == 1) return void(body(U32(0)));
  body(U32::from_id(ir::begin_for(U32(0).id(), U32(count).id(), U32(1).id(), true, where)));
  ir::marker(ir::Op::end, where);
}

/// A warp or wavefront. Every lane must reach each of its operations. Only `barrier` orders memory.
class Subgroup {
 public:
  Subgroup(std::uint32_t width, U32 thread) : width_(width), thread_(thread) {}

  /// A power of two from 1 to 128.
  [[nodiscard]] std::uint32_t width() const { return width_; }
  [[nodiscard]] U32 lane() const { return thread_ & (width_ - 1); }
  /// Its number in the group.
  [[nodiscard]] U32 id() const { return thread_ >> std::countr_zero(width_); }

  /// Orders the subgroup's accesses to local memory.
  void barrier(ir::Source where = ir::Source::here()) const;

  [[nodiscard]] U32 shuffle(U32 value, U32 lane, ir::Source where = ir::Source::here()) const;
  [[nodiscard]] U32 shuffle_xor(U32 value, U32 mask, ir::Source where = ir::Source::here()) const;
  /// The value `distance` lanes below, or one's own if there is no such lane.
  [[nodiscard]] U32 shuffle_up(U32 value, U32 distance, ir::Source where = ir::Source::here()) const;

  /// Counts over a ballot's mask, relative to this lane.
  struct Tally {
    U32 below;  // How many have a lower number than this lane.
    U32 total;
    U32 last;         // The highest, if there is any.
    Bool none_above;  // Whether none has a higher number than this lane. It costs less than `last`.
  };
  /// The lanes where `condition` holds.
  [[nodiscard]] Tally tally(Bool condition, ir::Source where = ir::Source::here()) const;
  /// The lanes whose `value` equals this one's in its low `bits` bits.
  [[nodiscard]] Tally match(U32 value, std::uint32_t bits, ir::Source where = ir::Source::here()) const;

 private:
  [[nodiscard]] U32 exchange(ir::Op op, U32 value, U32 other, ir::Source where) const;
  [[nodiscard]] Tally tally_masks(ir::Instruction vote) const;

  std::uint32_t width_;
  U32 thread_;
};

/// A thread block: the threads that share local memory. A kernel is a function that takes one.
class Group {
 public:
  Group(U32 id, U32 thread, std::uint32_t size, std::uint32_t subgroup_width)
      : id_(id), thread_(thread), size_(size), subgroup_width_(subgroup_width) {}

  [[nodiscard]] U32 id() const { return id_; }
  [[nodiscard]] U32 thread() const { return thread_; }
  [[nodiscard]] std::uint32_t size() const { return size_; }
  [[nodiscard]] Subgroup subgroup() const { return {subgroup_width_, thread_}; }
  [[nodiscard]] std::uint32_t subgroup_count() const { return size_ / subgroup_width_; }

  /// Uninitialised local memory, which lasts until the end of the innermost `phase`.
  [[nodiscard]] Span<std::uint32_t> local(std::uint32_t words) const;

  /// Runs `body`, then frees the local memory that it allocated for later phases to reuse. A barrier must come between
  /// its last use and the next phase's first.
  template <class Body>
  void phase(Body body) const {
    const std::uint32_t mark = local_mark();
    body();
    release_local(mark);
  }

  /// Every thread must reach it. It orders the group's accesses to local memory.
  void barrier(ir::Source where = ir::Source::here()) const;
  /// A barrier that also orders the group's accesses to global memory.
  void global_barrier(ir::Source where = ir::Source::here()) const;
  /// A device-scope fence, as `__threadfence`. It orders this thread's accesses for groups that synchronise with it
  /// through an atomic.
  void device_fence(ir::Source where = ir::Source::here()) const;

 private:
  static std::uint32_t local_mark();
  static void release_local(std::uint32_t mark);

  U32 id_;
  U32 thread_;
  std::uint32_t size_;
  std::uint32_t subgroup_width_;
};

}  // namespace lanesort
