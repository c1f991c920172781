// Traced numbers. Using one records an instruction; the same expression on plain numbers computes its result.
#pragma once

#include <bit>
#include <cmath>
#include <cstdint>
#include <type_traits>

#include <lanesort/detail/ir.hpp>

namespace lanesort {

template <class T>
class Val;

namespace ir {

template <class T>
concept Scalar = (std::is_arithmetic_v<T> || std::is_enum_v<T>)&&sizeof(T) <= 8;

template <Scalar T>
constexpr Type type_of() {
  if constexpr (std::is_enum_v<T>) {
    return type_of<std::underlying_type_t<T>>();
  } else if constexpr (std::is_same_v<T, bool>) {
    return Type::boolean;
  } else if constexpr (std::is_floating_point_v<T>) {
    return sizeof(T) == 4 ? Type::f32 : Type::f64;
  } else {
    return static_cast<Type>(2 + 2 * std::countr_zero(sizeof(T)) + (std::is_signed_v<T> ? 0 : 1));
  }
}

/// The unsigned integer as wide as `T`.
template <class T>
using BitsOf = std::conditional_t<sizeof(T) == 1, std::uint8_t,
                                  std::conditional_t<sizeof(T) == 2, std::uint16_t,
                                                     std::conditional_t<sizeof(T) == 4, std::uint32_t, std::uint64_t>>>;

/// A `Val`, or something that reads as one: a `Var` or an element of a `Span`.
template <class X>
concept Traced = requires {
  typename X::traced_type;
};

template <class X>
concept Number = Traced<X> || Scalar<X>;

template <class A, class B>
concept TracedPair = Number<A> && Number<B> &&(Traced<A> || Traced<B>);

template <class X>
struct PlainType {
  using type = X;
};
template <Traced X>
struct PlainType<X> {
  using type = typename X::traced_type;
};
template <class X>
using Plain = typename PlainType<X>::type;

/// The type in which C++ computes on an `A` and a `B`. Scoped enumerations compare as their numbers.
template <class T>
using Promoted =
    decltype(+typename std::conditional_t<std::is_enum_v<T>, std::underlying_type<T>, std::type_identity<T>>::type{});
template <class A, class B>
using Common = decltype(Promoted<Plain<A>>{} + Promoted<Plain<B>>{});

LANESORT_API Id constant(Type type, std::uint64_t bits);
LANESORT_API Id operation(Op op, Type type, Id a, Id b = no_id, Id c = no_id);

/// `x` converted to `T`, as by static_cast.
template <class T, Number X>
Id convert(const X& x) {
  if constexpr (Traced<X>) {
    return operation(Op::cast, type_of<T>(), x.id());
  } else {
    return constant(type_of<T>(), std::bit_cast<BitsOf<T>>(static_cast<T>(x)));
  }
}

template <class Result, class Operand, class A, class B>
Val<Result> binary(Op op, const A& a, const B& b) {
  const Id left = convert<Operand>(a);
  return Val<Result>::from_id(operation(op, type_of<Result>(), left, convert<Operand>(b)));
}

template <class A, class B>
auto arithmetic(Op op, const A& a, const B& b) {
  return binary<Common<A, B>, Common<A, B>>(op, a, b);
}

template <class A, class B>
auto comparison(Op op, const A& a, const B& b) {
  return binary<bool, Common<A, B>>(op, a, b);
}

template <class A, class B>
auto shift(Op op, const A& a, const B& b) {
  using T = Promoted<Plain<A>>;
  const Id left = convert<T>(a);
  return Val<T>::from_id(operation(op, type_of<T>(), left, convert<std::uint32_t>(b)));
}

template <class A, class B>
concept IntegerPair = TracedPair<A, B> && std::is_integral_v<Common<A, B>>;

}  // namespace ir

/// A number that a kernel computes: an SSA value. Assignment rebinds the C++ variable and emits nothing, so use a `Var`
/// to carry a value out of a branch or a loop.
template <class T>
class Val {
  static_assert(ir::Scalar<T>);

 public:
  using traced_type = T;

  /// No value yet. A kernel that uses it is refused.
  Val() = default;
  /// Numbers convert as they do in C++.
  template <ir::Number X>
  requires std::is_convertible_v<ir::Plain<X>, T> Val(const X& x) : id_(ir::convert<T>(x)) {}

  // These two are for the library's own use.
  static Val from_id(ir::Id id) {
    Val value;
    value.id_ = id;
    return value;
  }
  [[nodiscard]] ir::Id id() const { return id_; }

 private:
  ir::Id id_ = ir::no_id;
};

// clang-format off
template <class A, class B> requires ir::TracedPair<A, B> auto operator+(const A& a, const B& b) { return ir::arithmetic(ir::Op::add, a, b); }
template <class A, class B> requires ir::TracedPair<A, B> auto operator-(const A& a, const B& b) { return ir::arithmetic(ir::Op::sub, a, b); }
template <class A, class B> requires ir::TracedPair<A, B> auto operator*(const A& a, const B& b) { return ir::arithmetic(ir::Op::mul, a, b); }
template <class A, class B> requires ir::TracedPair<A, B> auto operator/(const A& a, const B& b) { return ir::arithmetic(ir::Op::div, a, b); }
template <class A, class B> requires ir::IntegerPair<A, B> auto operator%(const A& a, const B& b) { return ir::arithmetic(ir::Op::rem, a, b); }
template <class A, class B> requires ir::IntegerPair<A, B> auto operator&(const A& a, const B& b) { return ir::arithmetic(ir::Op::bit_and, a, b); }
template <class A, class B> requires ir::IntegerPair<A, B> auto operator|(const A& a, const B& b) { return ir::arithmetic(ir::Op::bit_or, a, b); }
template <class A, class B> requires ir::IntegerPair<A, B> auto operator^(const A& a, const B& b) { return ir::arithmetic(ir::Op::bit_xor, a, b); }
template <class A, class B> requires ir::IntegerPair<A, B> auto operator<<(const A& a, const B& b) { return ir::shift(ir::Op::shl, a, b); }
template <class A, class B> requires ir::IntegerPair<A, B> auto operator>>(const A& a, const B& b) { return ir::shift(ir::Op::shr, a, b); }

template <class A, class B> requires ir::TracedPair<A, B> Val<bool> operator==(const A& a, const B& b) { return ir::comparison(ir::Op::equal, a, b); }
template <class A, class B> requires ir::TracedPair<A, B> Val<bool> operator!=(const A& a, const B& b) { return ir::comparison(ir::Op::not_equal, a, b); }
template <class A, class B> requires ir::TracedPair<A, B> Val<bool> operator<(const A& a, const B& b) { return ir::comparison(ir::Op::less, a, b); }
template <class A, class B> requires ir::TracedPair<A, B> Val<bool> operator<=(const A& a, const B& b) { return ir::comparison(ir::Op::less_equal, a, b); }
template <class A, class B> requires ir::TracedPair<A, B> Val<bool> operator>(const A& a, const B& b) { return ir::comparison(ir::Op::less, b, a); }
template <class A, class B> requires ir::TracedPair<A, B> Val<bool> operator>=(const A& a, const B& b) { return ir::comparison(ir::Op::less_equal, b, a); }

// Both sides are evaluated, so a load that needs a guard takes `if_`.
template <class A, class B> requires ir::TracedPair<A, B> Val<bool> operator&&(const A& a, const B& b) { return ir::binary<bool, bool>(ir::Op::bit_and, a, b); }
template <class A, class B> requires ir::TracedPair<A, B> Val<bool> operator||(const A& a, const B& b) { return ir::binary<bool, bool>(ir::Op::bit_or, a, b); }
// clang-format on

template <ir::Traced A>
Val<bool> operator!(const A& a) {
  return ir::binary<bool, bool>(ir::Op::bit_xor, a, true);
}

template <ir::Traced A>
auto operator~(const A& a) {
  return a ^ ~ir::Common<A, A>{};
}

template <ir::Traced A>
auto operator+(const A& a) {
  return Val<ir::Common<A, A>>(a);
}

template <class T, ir::Number X>
auto cast(const X& x) {
  if constexpr (ir::Traced<X>) {
    return Val<T>::from_id(ir::convert<T>(x));
  } else {
    return static_cast<T>(x);
  }
}

template <ir::Scalar T, ir::Number X>
requires(sizeof(T) == sizeof(ir::Plain<X>)) auto bit_cast(const X& x) {
  if constexpr (!ir::Traced<X>) {
    return std::bit_cast<T>(x);
  } else if constexpr (std::is_same_v<T, bool> || std::is_same_v<ir::Plain<X>, bool>) {
    return cast<T>(x);
  } else {
    return Val<T>::from_id(ir::operation(ir::Op::bit_cast, ir::type_of<T>(), x.id()));
  }
}

template <ir::Traced A>
auto operator-(const A& a) {
  using T = ir::Common<A, A>;
  if constexpr (std::is_floating_point_v<T>) {  // Subtracting from zero would lose the sign of a zero.
    return bit_cast<T>(bit_cast<ir::BitsOf<T>>(a) ^ std::bit_cast<ir::BitsOf<T>>(-T{}));
  } else {
    return T{} - a;
  }
}

/// `condition ? a : b`, with both evaluated.
template <ir::Number Condition, ir::Number A, ir::Number B>
auto select(const Condition& condition, const A& a, const B& b) {
  using T = std::common_type_t<ir::Plain<A>, ir::Plain<B>>;
  if constexpr (ir::Traced<Condition> || ir::TracedPair<A, B>) {
    const ir::Id test = ir::convert<bool>(condition);
    const ir::Id chosen = ir::convert<T>(a);
    return Val<T>::from_id(ir::operation(ir::Op::select, ir::type_of<T>(), test, chosen, ir::convert<T>(b)));
  } else {
    return condition ? static_cast<T>(a) : static_cast<T>(b);
  }
}

/// `b < a ? b : a`, as in the standard library.
template <ir::Number A, ir::Number B>
auto(min)(const A& a, const B& b) {
  using T = std::common_type_t<ir::Plain<A>, ir::Plain<B>>;
  if constexpr (ir::IntegerPair<A, B>) {
    return cast<T>(ir::arithmetic(ir::Op::min, a, b));
  } else {
    return lanesort::select(cast<T>(b) < cast<T>(a), b, a);
  }
}

/// `a < b ? b : a`, as in the standard library.
template <ir::Number A, ir::Number B>
auto(max)(const A& a, const B& b) {
  using T = std::common_type_t<ir::Plain<A>, ir::Plain<B>>;
  if constexpr (ir::IntegerPair<A, B>) {
    return cast<T>(ir::arithmetic(ir::Op::max, a, b));
  } else {
    return lanesort::select(cast<T>(a) < cast<T>(b), b, a);
  }
}

/// The most negative integer is its own absolute value.
template <ir::Number X>
auto abs(const X& x) {
  using T = ir::Common<X, X>;
  using Word = ir::BitsOf<T>;
  if constexpr (std::is_floating_point_v<T>) {
    return lanesort::bit_cast<T>(lanesort::bit_cast<Word>(x) & ~Word{} >> 1);
  } else if constexpr (std::is_signed_v<T>) {
    return cast<T>(lanesort::select(cast<T>(x) < 0, Word{} - cast<Word>(x), cast<Word>(x)));
  } else {
    return cast<T>(x);
  }
}

template <ir::Number X>
auto sqrt(const X& x) {
  using T = decltype(std::sqrt(ir::Plain<X>{}));
  if constexpr (ir::Traced<X>) {
    return Val<T>::from_id(ir::operation(ir::Op::sqrt, ir::type_of<T>(), ir::convert<T>(x)));
  } else {
    return std::sqrt(x);
  }
}

template <ir::Number X>
auto floor(const X& x) {
  using T = decltype(std::floor(ir::Plain<X>{}));
  if constexpr (ir::Traced<X>) {
    return Val<T>::from_id(ir::operation(ir::Op::floor, ir::type_of<T>(), ir::convert<T>(x)));
  } else {
    return std::floor(x);
  }
}

/// `a = a op b` for whatever traced thing can be assigned to.
// clang-format off
template <class A, class B> requires ir::TracedPair<std::remove_cvref_t<A>, B> void operator+=(A&& a, const B& b) { static_cast<A&&>(a) = a + b; }
template <class A, class B> requires ir::TracedPair<std::remove_cvref_t<A>, B> void operator-=(A&& a, const B& b) { static_cast<A&&>(a) = a - b; }
template <class A, class B> requires ir::TracedPair<std::remove_cvref_t<A>, B> void operator*=(A&& a, const B& b) { static_cast<A&&>(a) = a * b; }
template <class A, class B> requires ir::TracedPair<std::remove_cvref_t<A>, B> void operator/=(A&& a, const B& b) { static_cast<A&&>(a) = a / b; }
template <class A, class B> requires ir::TracedPair<std::remove_cvref_t<A>, B> void operator%=(A&& a, const B& b) { static_cast<A&&>(a) = a % b; }
template <class A, class B> requires ir::TracedPair<std::remove_cvref_t<A>, B> void operator&=(A&& a, const B& b) { static_cast<A&&>(a) = a & b; }
template <class A, class B> requires ir::TracedPair<std::remove_cvref_t<A>, B> void operator|=(A&& a, const B& b) { static_cast<A&&>(a) = a | b; }
template <class A, class B> requires ir::TracedPair<std::remove_cvref_t<A>, B> void operator^=(A&& a, const B& b) { static_cast<A&&>(a) = a ^ b; }
template <class A, class B> requires ir::TracedPair<std::remove_cvref_t<A>, B> void operator<<=(A&& a, const B& b) { static_cast<A&&>(a) = a << b; }
template <class A, class B> requires ir::TracedPair<std::remove_cvref_t<A>, B> void operator>>=(A&& a, const B& b) { static_cast<A&&>(a) = a >> b; }
// clang-format on

}  // namespace lanesort
