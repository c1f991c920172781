// Sorts of host elements that cannot move as bytes, such as strings. Their positions are sorted, and each is moved
// once.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include <lanesort/detail/allocating.hpp>
#include <lanesort/detail/forms.hpp>

namespace lanesort::detail {

/// Throws `InvalidArgument` unless the call's two arrays are as long as each other, and apart or the same.
LANESORT_API void check_object_arrays(Operation operation, const ArrayRef& first, const ArrayRef& second);

/// Empty, with room for `capacity` elements. Throws `OutOfMemory`.
template <class T>
std::vector<T> scratch_vector(std::size_t capacity) {
  std::vector<T> elements;
  allocating([&] { elements.reserve(capacity); });
  return elements;
}

template <class T>
struct Address {
  const T* element;
};

/// An order of elements as one of their addresses.
template <class T, class Order>
struct Dereferenced {
  const Order& order;

  template <std::same_as<Address<T>>... Addresses>
  decltype(auto) operator()(const Addresses&... addresses) const {
    return order(*addresses.element...);
  }
};

/// Eight characters of a text as a number, which settles most comparisons without reading the text.
template <class T>
struct TextHandle {
  std::uint64_t prefix;
  const T* element;
};

template <class T, class Key, class Indices>
void argsort_texts(std::span<const T> elements, const Key& key, Indices& indices, const SortOptions& options) {
  std::size_t shared = std::string_view::npos;  // The characters that all begin with.
  for (std::size_t i = 0; i < elements.size() && shared != 0; ++i) {
    const auto& a = key(elements[0]);
    const auto& b = key(elements[i]);
    shared = std::ranges::mismatch(std::string_view(a).substr(0, shared), std::string_view(b)).in1 -
             std::string_view(a).begin();
  }
  auto handles = detail::scratch_vector<TextHandle<T>>(elements.size());
  for (const T& element : elements) {
    const auto& whole = key(element);
    const std::string_view text = std::string_view(whole).substr(shared, 8);
    std::uint64_t prefix = 0;
    for (std::size_t i = 0; i < text.size(); ++i)
      prefix |= std::uint64_t{static_cast<unsigned char>(text[i])} << (56 - 8 * i);
    handles.push_back({prefix, std::addressof(element)});
  }
  const auto comes_before = [&key](const TextHandle<T>& a, const TextHandle<T>& b) {
    return a.prefix != b.prefix ? a.prefix < b.prefix : key(*a.element) < key(*b.element);
  };
  detail::form_ordered({Operation::argsort}, Execute{options}, comes_before, handles, indices);
}

template <class T, class Order, class Indices>
void argsort_objects(std::span<const T> elements, const Order& order, Indices& indices, const SortOptions& options) {
  if constexpr (requires { requires Text<std::remove_cvref_t<decltype(order.function.text_key()(elements[0]))>>; }) {
    // Prefixes are read from every element, and those past a count may have no key.
    if (!options.count || options.segments.begins())
      return detail::argsort_texts(elements, order.function.text_key(), indices, options);
  }
  auto addresses = detail::scratch_vector<Address<T>>(elements.size());
  for (const T& element : elements) addresses.push_back({std::addressof(element)});
  const Bound<Order::kind, Dereferenced<T, Order>> of_addresses{{order}, {}};
  detail::form_ordered({Operation::argsort}, Execute{options}, of_addresses, addresses, indices);
}

template <class Keys, class Order, class Indices>
void argsort_any(Keys& keys, const Order& order, Indices& indices, const SortOptions& options) {
  using T = ValueOf<Keys>;
  if constexpr (moves_as_bytes<T>) {
    detail::form_ordered({Operation::argsort}, Execute{options}, order, keys, indices);
  } else if constexpr (Standard<Order, T, std::greater, std::ranges::greater>) {
    SortOptions reversed = options;
    reversed.descending = !options.descending;
    detail::argsort_any(keys, OwnOrder<>(), indices, reversed);
  } else {
    detail::argsort_objects(std::span<const T>(std::data(keys), std::size(keys)), detail::resolve_order<T>(order),
                            indices, options);
  }
}

/// Moves `elements[from[i]]` to place `i`, along the permutation's cycles. A place past a `count` has -1, and stays.
template <class T>
void permute_objects(T* elements, std::vector<std::int64_t> from) {
  for (std::int64_t start = 0; start < std::ssize(from); ++start) {
    if (from[start] < 0 || from[start] == start) continue;
    T first = std::move(elements[start]);
    std::int64_t place = start;
    for (; from[place] != start; place = std::exchange(from[place], -1))
      elements[place] = std::move(elements[from[place]]);
    elements[place] = std::move(first);
    from[place] = -1;
  }
}

/// `sort`, `sort_copy` or `sort_by_key`, of any elements.
template <Operation operation, class Order, class Keys, class... Second>
void sort_any(const SortOptions& options, const Order& order, Keys& keys, Second&... second) {
  if constexpr ((moves_as_bytes<ValueOf<Keys>> && ... && moves_as_bytes<ValueOf<Second>>)) {
    detail::form_ordered({operation}, Execute{options}, order, keys, second...);
  } else if constexpr ((Viewable<Keys> || ... || Viewable<Second>)) {
    static_assert(
        !(Viewable<Keys> || ... || Viewable<Second>),
        "values that are not trivially copyable need keys in a host range too; pass a std::vector or a std::span");
  } else {
    const auto bytes_of = [](auto& range) { return contiguous_host_array(std::data(range), std::size(range)); };
    (check_object_arrays(operation, bytes_of(keys), bytes_of(second)), ...);
    auto from = detail::scratch_vector<std::int64_t>(std::size(keys));
    from.assign(std::size(keys), -1);
    detail::argsort_any(keys, order, from, options);
    if constexpr (operation == Operation::sort_by_key) {
      auto again = detail::scratch_vector<std::int64_t>(from.size());
      again.assign(from.begin(), from.end());
      (detail::permute_objects(std::data(second), std::move(again)), ...);
      detail::permute_objects(std::data(keys), std::move(from));
    } else if constexpr (operation == Operation::sort) {
      detail::permute_objects(std::data(keys), std::move(from));
    } else {
      auto* const out = (std::data(second), ...);
      if (out == std::data(keys)) return detail::permute_objects(out, std::move(from));
      for (std::size_t i = 0; i < from.size() && from[i] >= 0; ++i) out[i] = std::data(keys)[from[i]];
    }
  }
}

}  // namespace lanesort::detail
