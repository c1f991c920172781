// The CPU's leaf loops, into which a user's callable is inlined. `HostLoops` says what each must do.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstring>
#include <tuple>
#include <type_traits>
#include <utility>

#include <lanesort/callable.hpp>
#include <lanesort/detail/host_loops.hpp>

namespace lanesort::detail {

template <class T>
decltype(auto) element_at(const std::byte* place) {
  return detail::read(*reinterpret_cast<const T*>(place));
}

/// A key function's result as a tuple of its parts.
template <class Key>
auto as_parts(const Key& key) {
  if constexpr (requires { std::tuple_size<Key>::value; }) {
    return std::apply([](const auto&... parts) { return std::make_tuple(parts...); }, key);
  } else {
    return std::tuple<Key>(key);
  }
}

template <class Function, class T>
void extract_keys(const void* object, const std::byte* elements, std::size_t size, std::byte* table, std::size_t rows,
                  std::size_t first) {
  const auto& function = *static_cast<const Function*>(object);
  for (std::size_t i = 0; i < size; ++i) {
    std::byte* column = table;
    const auto store = [&](const auto& part) {
      std::memcpy(column + (first + i) * sizeof part, &part, sizeof part);
      column += rows * sizeof part;
    };
    std::apply([&](const auto&... parts) { (store(parts), ...); },
               detail::as_parts(function(element_at<T>(elements + i * sizeof(T)))));
  }
}

/// Records of `bytes` bytes that start with a `T`, or with its address.
template <class Function, class T, std::size_t bytes, bool by_address>
class Merger {
 public:
  static bool less(const void* object, const std::byte* a, const std::byte* b) {
    if constexpr (by_address) {
      a = element_at<const std::byte*>(a);
      b = element_at<const std::byte*>(b);
    }
    return static_cast<bool>((*static_cast<const Function*>(object))(element_at<T>(a), element_at<T>(b)));
  }

  static constexpr MergeLoops loops() { return {bytes, less, sort_runs, merge}; }

 private:
  /// `less` as 0 or 1. Choices are made by arithmetic on it, since a branch would be mispredicted half of the time.
  static std::ptrdiff_t test(const void* object, const std::byte* a, const std::byte* b) {
    std::ptrdiff_t holds = less(object, a, b);
#ifdef __GNUC__
    __asm__("" : "+r"(holds));  // Or Clang turns the arithmetic back into a branch.
#endif
    return holds;
  }

  static void sort_runs(const void* object, const std::byte* in, std::size_t size, std::byte* out) {
    const auto exchange = [object](const std::byte*& a, const std::byte*& b) {
      const std::ptrdiff_t move = (b - a) & -test(object, b, a);
      a += move;
      b -= move;
    };
    for (std::size_t count = 0; size > 0; size -= count, in += count * bytes) {
      count = std::min(size, MergeLoops::run_length);
      std::array<const std::byte*, MergeLoops::run_length> at{};
      for (std::size_t i = 0; i < at.size(); ++i) at[i] = in + std::min(i, count - 1) * bytes;
      for (int round = 0; round < 2; ++round) {  // Only neighbours are exchanged, which keeps ties in order.
        if (count > 1) exchange(at[0], at[1]);
        if (count > 3) exchange(at[2], at[3]);
        if (count > 2) exchange(at[1], at[2]);
      }
      for (std::size_t i = 0; i < count; ++i, out += bytes) std::memcpy(out, at[i], bytes);
    }
  }

  static void take_first(const void* object, const std::byte*& a, const std::byte*& b, std::byte*& out) {
    const std::ptrdiff_t second = test(object, b, a);
    std::memcpy(out, a + ((b - a) & -second), bytes);
    out += bytes;
    b += second * bytes;
    a += bytes - second * bytes;
  }

  static void take_last(const void* object, const std::byte*& a_end, const std::byte*& b_end, std::byte*& out_end) {
    const std::ptrdiff_t first = test(object, b_end - bytes, a_end - bytes);
    out_end -= bytes;
    std::memcpy(out_end, b_end + ((a_end - b_end) & -first) - bytes, bytes);
    a_end -= first * bytes;
    b_end -= bytes - first * bytes;
  }

  /// Works from both ends at once, as two chains of steps that the processor overlaps.
  static void merge(const void* object, const std::byte* a, std::size_t a_size, const std::byte* b, std::size_t b_size,
                    std::byte* out) {
    const std::byte* a_end = a + a_size * bytes;
    const std::byte* b_end = b + b_size * bytes;
    std::byte* out_end = out + (a_size + b_size) * bytes;
    while (a != a_end && b != b_end) {
      const std::array<const std::byte*, 4> before = {a, b, a_end, b_end};
      const std::ptrdiff_t span = std::min(a_end - a, b_end - b);
      for (const std::byte* const stop = out + span; out != stop;) {
        take_first(object, a, b, out);
        take_last(object, a_end, b_end, out_end);
      }
      if (a <= a_end && b <= b_end) continue;
      // The ends took the same record, so the comparator lies. What was left may as well stay in its order.
      std::tie(a, b, a_end, b_end) = std::tuple(before[0], before[1], before[2], before[3]);
      out -= span;
      break;
    }
    std::copy(b, b_end, std::copy(a, a_end, out));
  }
};

template <class Function, class T>
constexpr HostLoops comparator_loops() {
  constexpr bool by_address = sizeof(T) > largest_tagged_element;
  constexpr std::size_t unit = by_address ? 8 : std::max<std::size_t>(alignof(T), 8);
  constexpr std::size_t tagged_bytes = by_address ? 16 : (sizeof(T) + 8 + unit - 1) / unit * unit;
  using Bare = Merger<Function, T, sizeof(T), false>;
  HostLoops loops = {.tagged = Merger<Function, T, tagged_bytes, by_address>::loops()};
  if constexpr (sizeof(T) <= largest_merged_element) {
    loops.bare = Bare::loops();
  } else {
    loops.bare.less = Bare::less;
  }
  return loops;
}

template <class Out>
using Accumulator = std::conditional_t<ir::Half<Out>, float, Out>;

template <class Function, class In, class Out>
class Scanner {
 public:
  static constexpr HostLoops loops() {
    return {.scan = scan, .combine = combine, .accumulator_from = accumulator_from};
  }

 private:
  using Sum = Accumulator<Out>;

  static Sum join(const void* object, const Sum& a, const Sum& b) {
    return ir::as<Sum>((*static_cast<const Function*>(object))(a, b));
  }

  static void combine(const void* object, const std::byte* a, std::byte* b) {
    const Sum sum = join(object, element_at<Sum>(a), element_at<Sum>(b));
    std::memcpy(b, std::addressof(sum), sizeof sum);
  }

  static void accumulator_from(const std::byte* element, std::byte* accumulator) {
    const Sum sum = ir::as<Sum>(element_at<Out>(element));
    std::memcpy(accumulator, std::addressof(sum), sizeof sum);
  }

  static void scan(const void* object, const ScanBlock block) {
    const auto load = [&](std::size_t i) -> Sum {
      return ir::as<Sum>(ir::as<Out>(element_at<In>(block.in + i * sizeof(In))));
    };
    const auto store = [&](std::size_t i, const Sum& sum) {
      const Out element = ir::as<Out>(sum);
      if (block.out != nullptr) std::memcpy(block.out + i * sizeof(Out), std::addressof(element), sizeof element);
    };
    Sum sum = block.carry != nullptr ? element_at<Sum>(block.carry) : load(0);
    if (block.carry == nullptr) store(0, sum);
    for (std::size_t i = block.carry == nullptr ? 1 : 0; i < block.size; ++i) {
      const Sum next = join(object, sum, load(i));
      store(i, block.exclusive ? sum : next);
      sum = next;
    }
    if (block.total != nullptr) std::memcpy(block.total, std::addressof(sum), sizeof sum);
  }
};

}  // namespace lanesort::detail
