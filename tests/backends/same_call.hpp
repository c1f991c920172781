// Whether a function declared without a vendor's header is called just as the vendor's declaration is.
#pragma once

#include <type_traits>

namespace lanesort::test {

template <class T>
concept Complete = requires {
  sizeof(T);
};

/// An enumeration may stand as an integer of its size, and a pointer to an opaque struct as one to void.
template <class A, class B>
constexpr bool same_value() {
  if constexpr (std::is_pointer_v<A> && std::is_pointer_v<B>) {
    using X = std::remove_pointer_t<A>;
    using Y = std::remove_pointer_t<B>;
    if constexpr (Complete<X> && Complete<Y>) return same_value<std::remove_cv_t<X>, std::remove_cv_t<Y>>();
    return Complete<X> == Complete<Y>;
  } else {
    return sizeof(A) == sizeof(B) && std::is_pointer_v<A> == std::is_pointer_v<B>;
  }
}

template <class Ours, class Theirs>
inline constexpr bool same_call = false;

template <class R, class... Ours, class S, class... Theirs>
inline constexpr bool same_call<R (*)(Ours...), S (*)(Theirs...)> = same_value<R, S>() &&
                                                                    (same_value<Ours, Theirs>() && ...);

}  // namespace lanesort::test
