// Users' own orders, and what their callables may use.
//
// A callable with `auto` parameters runs on every device. It is traced for a GPU, so it may use only operators, `get`,
// `with`, `select`, `cast<T>`, `bit_cast<T>`, `min`, `max`, `abs`, `sqrt` and `floor`. Its captures become constants of
// the kernels. One with concrete parameter types, or for a host range such as a vector, may be any C++, runs on `cpu`,
// and is `Unsupported` elsewhere. Either is called as const, from several threads at once.
#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <tuple>
#include <type_traits>
#include <utility>

#include <lanesort/detail/call.hpp>
#include <lanesort/detail/object.hpp>

namespace lanesort {
namespace detail {

/// A callable with its run-time arguments.
template <Callable::Kind callable_kind, class F, class... Arguments>
struct Bound {
  static constexpr Callable::Kind kind = callable_kind;

  F function;
  std::tuple<Arguments...> arguments;

  template <class... Elements>
  decltype(auto) operator()(const Elements&... elements) const {
    return std::apply([&](const Arguments&... rest) -> decltype(auto) { return function(elements..., rest...); },
                      arguments);
  }
};

template <class X>
concept BoundOrder = std::is_same_v<decltype(std::remove_cvref_t<X>::kind), const Callable::Kind>;

template <class T, class Member, class Base>
std::size_t offset_of(Member Base::*member) {
  std::allocator<T> allocator;  // A `T` may be too large for the stack, and may have no default constructor.
  T* const object = allocator.allocate(1);
  const auto offset =
      reinterpret_cast<const volatile char*>(std::addressof(object->*member)) - reinterpret_cast<const char*>(object);
  allocator.deallocate(object, 1);
  return static_cast<std::size_t>(offset);
}

/// A stored bool may be any byte, and all but zero are true.
template <class T>
decltype(auto) read(const T& stored) {
  if constexpr (std::is_same_v<T, bool>) {
    return *reinterpret_cast<const unsigned char*>(&stored) != 0;
  } else {
    return stored;
  }
}

/// A pointer to a member as a key function. Only a data member can be traced.
template <class Pointer>
struct MemberKey {
  Pointer member;

  template <class X>
  requires(!ir::AnyTraced<X> && std::is_invocable_v<Pointer, const X&>) decltype(auto) operator()(
      const X& object) const {
    if constexpr (std::is_member_object_pointer_v<Pointer>) {
      return detail::read(std::invoke(member, object));
    } else {
      return std::invoke(member, object);
    }
  }
  template <class T>
  requires(std::is_member_object_pointer_v<Pointer> && !std::is_pointer_v<T>) auto operator()(
      const Object<T>& object) const {
    using Member = std::remove_cvref_t<std::invoke_result_t<Pointer, const T&>>;
    return ir::from_words<Member>(ir::read_part(object.words(), {detail::offset_of<T>(member), sizeof(Member)}));
  }
};

}  // namespace detail

/// Orders elements by `key(element, arguments...)`, which gives a value of any key type, or a `std::tuple` of up to 32
/// with the primary one first. The options' order applies to each. Changing `arguments` compiles nothing.
template <class F, class... Arguments>
[[nodiscard]] detail::Bound<detail::Callable::Kind::key, F, Arguments...> by(F key, Arguments... arguments) {
  return {std::move(key), std::tuple<Arguments...>(std::move(arguments)...)};
}

/// Orders elements by a member, such as `by(&Tile::depth)`. On `cpu` it may also be a function.
template <class Member, class Base>
[[nodiscard]] auto by(Member Base::*member) {
  return lanesort::by(detail::MemberKey<Member Base::*>{member});
}

/// Orders elements by `comes_before(a, b, arguments...)`, with `a` and `b` swapped if descending. If that is no strict
/// weak order, the result is some permutation of the input. Changing `arguments` compiles nothing.
template <class F, class... Arguments>
[[nodiscard]] detail::Bound<detail::Callable::Kind::less, F, Arguments...> less(F comes_before,
                                                                                Arguments... arguments) {
  return {std::move(comes_before), std::tuple<Arguments...>(std::move(arguments)...)};
}

/// `object.*member`.
template <class X, class Member, class Base>
auto get(const X& object, Member Base::*member) {
  static_assert(!std::is_array_v<Member>, "an array member takes an index: get(t, &T::array, i)");
  if constexpr (ir::AnyTraced<X>) {
    const ir::Part part = {detail::offset_of<ir::Plain<X>>(member), sizeof(Member)};
    return ir::from_words<std::remove_cv_t<Member>>(ir::read_part(object.words(), part));
  } else {
    return detail::read(object.*member);
  }
}

/// `(object.*array)[index]`, of a C array or a `std::array`. An index outside it names its last item.
template <class X, class Member, class Base, ir::Number Index>
auto get(const X& object, Member Base::*array, const Index& index) {
  using Facts = ir::ArrayFacts<std::remove_cv_t<Member>>;
  if constexpr (ir::AnyTraced<X> || ir::Traced<Index>) {
    const ir::Part part = ir::item_of<std::remove_cv_t<Member>>(detail::offset_of<ir::Plain<X>>(array), index);
    return ir::from_words<typename Facts::Item>(ir::read_part(ir::words_of(object), part));
  } else {
    return detail::read((object.*array)[ir::clamp_index(index, Facts::size)]);
  }
}

/// A copy of `object` in which `member` is `value`. This is how a scan's operator builds a struct.
template <class X, class Member, class Base, class Value>
auto with(X object, Member Base::*member, const Value& value) {
  if constexpr (ir::AnyTraced<X> || ir::AnyTraced<Value>) {
    const ir::Part part = {detail::offset_of<ir::Plain<X>>(member), sizeof(Member)};
    const ir::WordIds words = ir::words_of(ir::as<Member>(value));
    return ir::from_words<ir::Plain<X>>(ir::write_part(ir::words_of(object), part, words));
  } else {
    object.*member = ir::as<Member>(value);
    return object;
  }
}

/// A copy of `object` in which the item of `array` that `get` would read is `value`.
template <class X, class Member, class Base, ir::Number Index, class Value>
auto with(X object, Member Base::*array, const Index& index, const Value& value) {
  using Facts = ir::ArrayFacts<Member>;
  if constexpr (ir::AnyTraced<X> || ir::Traced<Index> || ir::AnyTraced<Value>) {
    const ir::Part part = ir::item_of<Member>(detail::offset_of<ir::Plain<X>>(array), index);
    const ir::WordIds words = ir::words_of(ir::as<typename Facts::Item>(value));
    return ir::from_words<ir::Plain<X>>(ir::write_part(ir::words_of(object), part, words));
  } else {
    (object.*array)[ir::clamp_index(index, Facts::size)] = ir::as<typename Facts::Item>(value);
    return object;
  }
}

}  // namespace lanesort
