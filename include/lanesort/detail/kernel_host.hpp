// What a `parallel_for` kernel is given on the CPU. kernel_traced.hpp has the same members for a GPU.
#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <type_traits>

#include <lanesort/detail/kernel_call.hpp>

namespace lanesort::detail {

/// A run of items that differ only in their last coordinate.
struct HostRow {
  std::array<std::int64_t, 3> first{};    // The first item's coordinates.
  std::array<std::int64_t, 3> is_last{};  // 1 for the last dimension, and 0 for the others.
  std::int64_t flat = 0;
};

/// An item of a row. Its coordinates are linear in `along`, so that the compiler can vectorise the loop over a row.
class HostItem {
 public:
  HostItem(const HostRow& row, std::int64_t along) : row_(row), along_(along) {}

  std::int64_t operator[](int dimension) const {
    if (dimension < 0 || dimension >= 3) refuse_dimension(dimension, 3);
    return row_.first[dimension] + row_.is_last[dimension] * along_;
  }
  [[nodiscard]] std::int64_t flat() const { return row_.flat + along_; }

  template <ir::Scalar X>
  [[nodiscard]] X var(X initial) const {
    return initial;
  }

 private:
  template <class T, bool dense>
  friend class HostArray;

  HostRow row_;
  std::int64_t along_;
};

template <class T>
class HostAtomic {
  static constexpr auto relaxed = std::memory_order_relaxed;

 public:
  explicit HostAtomic(T& element) : element_(element) {}

  T load() const { return element_.load(relaxed); }
  void store(T value) const { element_.store(value, relaxed); }
  T add(T value) const { return element_.fetch_add(value, relaxed); }
  T(min)(T value) const {
    T old = load();
    while (value < old && !element_.compare_exchange_weak(old, value, relaxed)) continue;
    return old;
  }
  T(max)(T value) const {
    T old = load();
    while (old < value && !element_.compare_exchange_weak(old, value, relaxed)) continue;
    return old;
  }
  T bit_and(T value) const { return element_.fetch_and(value, relaxed); }
  T bit_or(T value) const { return element_.fetch_or(value, relaxed); }
  T exchange(T value) const { return element_.exchange(value, relaxed); }
  T compare_exchange(T expected, T value) const {
    element_.compare_exchange_strong(expected, value, relaxed);
    return expected;
  }

 private:
  std::atomic_ref<T> element_;
};

/// With `dense`, it is known to be contiguous and to cover the items.
template <class T, bool dense>
class HostArray {
 public:
  using value_type = std::remove_cv_t<T>;

  explicit HostArray(const HostLayout& layout)
      : layout_(layout),
        data_(reinterpret_cast<T*>(static_cast<std::byte*>(layout.array->memory) + layout.array->offset)),
        size_(layout.array->size()) {}

  T& operator[](const HostItem& at) const {
    if (!dense && !layout_.covers_items) refuse_item_index(*layout_.array, layout_.number, *layout_.items);
    const auto& steps = layout_.steps;
    const auto& first = at.row_.first;
    const std::int64_t row = first[0] * steps[0] + first[1] * steps[1] + first[2] * steps[2];
    return data_[row + at.along_ * (dense ? 1 : layout_.last_step)];
  }

  template <std::integral I>
  T& operator[](I position) const {
    const auto i = static_cast<std::int64_t>(position);
    if constexpr (dense) return data_[i];
    return data_[layout_.evenly_spaced ? i * layout_.spacing : offset_of_position(*layout_.array, i)];
  }

  template <class I>
  [[nodiscard]] HostAtomic<value_type> atomic(const I& i) const requires AtomicInteger<T> {
    return HostAtomic<value_type>((*this)[i]);
  }

  [[nodiscard]] std::int64_t size() const { return size_; }
  [[nodiscard]] std::int64_t shape(int dimension) const {
    const Shape& shape = layout_.array->shape;
    if (static_cast<std::size_t>(dimension) >= shape.size()) refuse_dimension(dimension, shape.size());
    return shape[dimension];
  }

 private:
  HostLayout layout_;
  T* data_;
  std::int64_t size_;
};

/// Calls `kernel` on the items from `begin` up to `end`. The arguments are copies, which no store can alias.
template <class Kernel, class... Arguments>
void run_rows(const Kernel& kernel, const Shape& items, std::int64_t begin, std::int64_t end,
              const Arguments... arguments) {
  const std::size_t last = items.size() - 1;
  std::array<std::int64_t, 3> first{};
  std::int64_t rest = begin;
  for (std::size_t d = items.size(); d-- > 0; rest /= items[d]) first[d] = rest % items[d];

  while (begin < end) {
    const HostRow row{first, {last == 0, last == 1, last == 2}, begin};
    const std::int64_t length = (std::min)(items[last] - first[last], end - begin);
    for (std::int64_t along = 0; along < length; ++along) {
      const HostItem at(row, along);
      kernel(at, arguments...);
    }
    begin += length;
    first[last] = 0;
    for (std::size_t d = last; d-- > 0 && ++first[d] == items[d];) first[d] = 0;
  }
}

}  // namespace lanesort::detail
