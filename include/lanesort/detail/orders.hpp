// From whatever a user passes as an order to one of the few forms that the library runs.
#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <type_traits>

#include <lanesort/callable.hpp>
#include <lanesort/detail/host_loops.hpp>

namespace lanesort::detail {

/// The elements' own order, which a call has unless it is given another.
template <bool reversed = false>
struct OwnOrder {};

template <class X>
concept AnyOptions = requires(X options) {
  options.scratch;
  options.queue;
};

/// What may stand before a call's options as its order or operator. `resolve_order` checks it.
template <class X>
concept UserOrder = !AnyOptions<X> && !ArrayLike<X>;

template <class T>
concept Number = dtype_of<T>()
!= DType::opaque;
template <class T>
concept MadeOfKeys = count_key_parts<T>()
<= most_key_parts;
/// Whether `<` compares bytes. A class that is derived from a string may have its own.
template <class T>
inline constexpr bool is_text = std::is_same_v<T, std::string_view>;
template <class Allocator>
inline constexpr bool is_text<std::basic_string<char, std::char_traits<char>, Allocator>> = true;
template <class T>
concept Text = is_text<T>;
template <class T>
concept HasLess = !std::is_array_v<T> && requires(const T& a) {
  static_cast<bool>(a < a);
};

/// Whether `F` is the standard library's comparator `Of`, or its `Ranges` form, for a `T` whose `<` no user can change.
template <class F, class T, template <class> class Of, class Ranges>
concept Standard = (std::is_same_v<F, Of<void>> || std::is_same_v<F, Of<T>> ||
                    std::is_same_v<F, Ranges>)&&((Number<T> && !std::is_enum_v<T>) || Time<T> || Text<T>);

template <class T>
struct Itself {
  const T& operator()(const T& element) const { return element; }
};

/// Compares keys that are not made of numbers, such as strings, by their own `<`.
template <class T, class Key>
struct ByLess {
  Key key;

  bool operator()(const T& a, const T& b) const { return static_cast<bool>(key(a) < key(b)); }
  [[nodiscard]] const Key& text_key() const { return key; }
};

/// Stands in for an order that has been refused, so that there is only one error.
struct NoOrder {
  bool operator()(const auto& /*a*/, const auto& /*b*/) const { return false; }
};

template <class F, class... Parameters>
inline constexpr bool takes = std::is_invocable_v<const F&, const Parameters&...>;

template <class T, class Key>
auto by_any_key(const Key& key) {
  using Result = std::remove_cvref_t<std::invoke_result_t<const Key&, const T&>>;
  if constexpr (MadeOfKeys<Result>) {
    return key;
  } else if constexpr (HasLess<Result>) {
    return lanesort::less(ByLess<T, Key>{key});
  } else {
    static_assert(HasLess<Result>,
                  "these keys have no order: pass lanesort::by(&Type::member), lanesort::by(a function that returns a "
                  "number or a std::tuple), or a comparator");
    return lanesort::less(NoOrder());
  }
}

/// Gives an `OwnOrder` if the elements are numbers or times in theirs, and otherwise a `Bound` that suits a `T`.
template <class T, bool reversed>
auto resolve_order(const OwnOrder<reversed>& own) {
  if constexpr (Number<T> || Time<T>) {
    return own;
  } else if constexpr (reversed) {
    return lanesort::less(std::greater<T>());
  } else {
    return detail::by_any_key<T>(lanesort::by(Itself<T>()));
  }
}

template <class T, class F, class... Arguments>
auto resolve_order(const Bound<Callable::Kind::key, F, Arguments...>& order) {
  if constexpr (takes<F, T, Arguments...>) {
    return detail::by_any_key<T>(order);
  } else {
    static_assert(takes<F, T, Arguments...>,
                  "by(f) needs a const f that takes one element by value or const reference, and then any arguments; "
                  "write lanesort::less(f) if f compares two");
    return lanesort::less(NoOrder());
  }
}

template <class T, class F, class... Arguments>
auto resolve_order(const Bound<Callable::Kind::less, F, Arguments...>& order) {
  if constexpr (takes<F, T, T, Arguments...>) {
    return order;
  } else {
    static_assert(takes<F, T, T, Arguments...>,
                  "a comparator must be const, and take two elements by value or const reference; write "
                  "lanesort::by(f) if f gives the key of one");
    return lanesort::less(NoOrder());
  }
}

template <class T, class F>
auto resolve_order(const F& bare) {
  if constexpr (std::is_member_pointer_v<F>) {
    return detail::resolve_order<T>(lanesort::by(bare));
  } else if constexpr (Standard<F, T, std::less, std::ranges::less>) {
    return detail::resolve_order<T>(OwnOrder<>());
  } else if constexpr (Standard<F, T, std::greater, std::ranges::greater>) {
    return detail::resolve_order<T>(OwnOrder<true>());
  } else {
    return detail::resolve_order<T>(lanesort::less(bare));
  }
}

}  // namespace lanesort::detail
