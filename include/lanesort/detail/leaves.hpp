// The CPU's leaf loops, into which a user's callable is inlined. `HostLoops` says what each must do.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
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

/// A key function's result, plain or traced, as a flat tuple of numbers.
template <class Key>
auto as_parts(const Key& key) {
  if constexpr (TupleLike<Key>) {
    return std::apply([](const auto&... parts) { return std::tuple_cat(detail::as_parts(parts)...); }, key);
  } else if constexpr (Time<ir::Plain<Key>>) {
    return std::tuple(lanesort::bit_cast<typename ir::Plain<Key>::rep>(key));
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
      count = (std::min)(size, MergeLoops::run_length);
      std::array<const std::byte*, MergeLoops::run_length> at{};
      for (std::size_t i = 0; i < at.size(); ++i) at[i] = in + (std::min)(i, count - 1) * bytes;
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

  /// Merges from both ends at once: two independent dependency chains, which the processor overlaps.
  static void merge(const void* object, const std::byte* a, std::size_t a_size, const std::byte* b, std::size_t b_size,
                    std::byte* out) {
    const std::byte* a_end = a + a_size * bytes;
    const std::byte* b_end = b + b_size * bytes;
    std::byte* out_end = out + (a_size + b_size) * bytes;
    while (a != a_end && b != b_end) {
      const std::array<const std::byte*, 4> before = {a, b, a_end, b_end};
      const std::ptrdiff_t span = (std::min)(a_end - a, b_end - b);
      for (const std::byte* const stop = out + span; out != stop;) {
        take_first(object, a, b, out);
        take_last(object, a_end, b_end, out_end);
      }
      if (a <= a_end && b <= b_end) continue;
      // Both ends took the same record, so the comparator is inconsistent. Copy the rest in input order.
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

struct AnyInteger {
  template <class T>
  requires std::is_integral_v<T> || std::is_enum_v<T>
  operator T() const;
};
struct AnyMember {
  template <class T>
  operator T() const;
};

/// Whether `T` certainly holds no float: it is an integer, or an aggregate of integers. An operator on it cannot round,
/// so the association does not matter.
template <class T, class... Members>
constexpr bool holds_only_integers() {
  if constexpr (!std::is_aggregate_v<T> || !std::has_unique_object_representations_v<T> || sizeof...(Members) > 64) {
    return std::is_scalar_v<T> && !std::is_floating_point_v<T>;
  } else if constexpr (requires { T{Members()..., AnyInteger()}; }) {
    return holds_only_integers<T, Members..., AnyInteger>();
  } else {
    constexpr bool has_more = requires { T{Members()..., AnyMember()}; };
    return !has_more && requires { T{Members()...}; };
  }
}

/// Follows Sklansky's tree over the positions in the slice, as the built-in sums do, unless nothing can round.
template <class Function, class In, class Out>
class Scanner {
 public:
  static constexpr HostLoops loops() {
    return {.scan = scan, .combine = combine, .accumulator_from = accumulator_from};
  }

 private:
  using Sum = Accumulator<Out>;
  template <std::size_t value>
  using Constant = std::integral_constant<std::size_t, value>;

  /// The elements that are scanned together on the stack.
  static constexpr std::size_t leaf_size = std::bit_floor(std::clamp<std::size_t>(512 / sizeof(Sum), 1, 64));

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

  static Sum load(const ScanBlock& block, std::size_t i) {
    return ir::as<Sum>(ir::as<Out>(element_at<In>(block.in + i * sizeof(In))));
  }

  static void store(const ScanBlock& block, std::size_t i, const Sum& sum) {
    const Out element = ir::as<Out>(sum);
    if (block.out != nullptr) std::memcpy(block.out + i * sizeof(Out), std::addressof(element), sizeof element);
  }

  /// The inclusive result of the element before a block that has carries.
  static Sum before(const void* object, const ScanBlock& block) {
    Sum sum = element_at<Sum>(block.carries->total);
    for (const ScanCarry* carry = block.carries->next; carry != nullptr; carry = carry->next) {
      sum = join(object, element_at<Sum>(carry->total), sum);
    }
    return sum;
  }

  static Sum first_exclusive(const void* object, const ScanBlock& block) {
    const Sum init = element_at<Sum>(block.init);
    return block.carries != nullptr ? join(object, init, before(object, block)) : init;
  }

  static Sum scan_in_order(const void* object, const ScanBlock block) {
    const bool exclusive = block.init != nullptr;
    Sum sum = exclusive                  ? first_exclusive(object, block)
              : block.carries != nullptr ? join(object, before(object, block), load(block, 0))
                                         : load(block, 0);
    if (!exclusive) store(block, 0, sum);
    for (std::size_t i = exclusive ? 0 : 1; i < block.size; ++i) {
      const Sum next = join(object, sum, load(block, i));
      store(block, i, exclusive ? sum : next);
      sum = next;
    }
    return sum;
  }

  /// Joins `left` to each of `count` accumulators. A constant count lets the compiler use vectors.
  template <class Count>
  static void add_left(const void* object, const std::byte* left, std::byte* sums, Count count) {
    const Sum carry = element_at<Sum>(left);
    for (std::size_t i = 0; i < count; ++i) {
      const Sum sum = join(object, carry, element_at<Sum>(sums + i * sizeof(Sum)));
      std::memcpy(sums + i * sizeof(Sum), std::addressof(sum), sizeof sum);
    }
  }

  /// The levels of the tree within a whole leaf.
  template <std::size_t size>
  static void add_levels(const void* object, std::byte* sums, std::size_t /*offset*/, Constant<size> /*count*/) {
    if constexpr (size > 1) {
      std::byte* const right = sums + size / 2 * sizeof(Sum);
      add_levels(object, sums, 0, Constant<size / 2>());
      add_levels(object, right, 0, Constant<size / 2>());
      add_left(object, right - sizeof(Sum), right, Constant<size / 2>());
    }
  }

  /// The same within the part of a leaf that starts at `offset`.
  static void add_levels(const void* object, std::byte* sums, std::size_t offset, std::size_t count) {
    for (std::size_t half = 1; half <= (offset ^ (offset + count - 1)); half *= 2) {
      for (std::size_t middle = 2 * half - (offset + half) % (2 * half); middle < count; middle += 2 * half) {
        std::byte* const right = sums + middle * sizeof(Sum);
        add_left(object, right - sizeof(Sum), right, (std::min)(half, count - middle));
      }
    }
  }

  template <class Count>
  static Sum scan_leaf(const void* object, const ScanBlock block, Count count) {
    alignas(Sum) std::array<std::byte, leaf_size * sizeof(Sum)> buffer;
    const auto at = [&](std::size_t i) { return buffer.data() + i * sizeof(Sum); };
    for (std::size_t i = 0; i < count; ++i) {
      const Sum term = load(block, i);
      std::memcpy(at(i), std::addressof(term), sizeof term);
    }
    add_levels(object, at(0), block.position % leaf_size, count);
    const Sum total = element_at<Sum>(at(count - 1));
    if (block.out == nullptr) return total;
    for (const ScanCarry* carry = block.carries; carry != nullptr; carry = carry->next) {
      add_left(object, carry->total, at(0), count);
    }
    if (block.init == nullptr) {
      for (std::size_t i = 0; i < count; ++i) store(block, i, element_at<Sum>(at(i)));
      return total;
    }
    add_left(object, block.init, at(0), count);
    store(block, 0, first_exclusive(object, block));
    for (std::size_t i = 1; i < count; ++i) store(block, i, element_at<Sum>(at(i - 1)));
    return total;
  }

  static Sum scan_tree(const void* object, ScanBlock block) {
    const std::size_t half = std::bit_floor(block.position ^ (block.position + block.size - 1));
    if (half < leaf_size) {
      return block.size == leaf_size ? scan_leaf(object, block, Constant<leaf_size>())
                                     : scan_leaf(object, block, block.size);
    }
    ScanBlock left = block;
    left.size = half - block.position % half;
    const Sum total = scan_tree(object, left);
    const ScanCarry carry{reinterpret_cast<const std::byte*>(std::addressof(total)), block.carries};
    block.in += left.size * sizeof(In);
    if (block.out != nullptr) block.out += left.size * sizeof(Out);
    block.size -= left.size;
    block.position += left.size;
    block.carries = &carry;
    return join(object, total, scan_tree(object, block));
  }

  static void scan(const void* object, const ScanBlock block) {
    const auto finish = [&](const Sum& total) {
      if (block.total != nullptr) std::memcpy(block.total, std::addressof(total), sizeof total);
    };
    if constexpr (holds_only_integers<Sum>()) {
      finish(scan_in_order(object, block));
    } else {
      finish(scan_tree(object, block));
    }
  }
};

}  // namespace lanesort::detail
