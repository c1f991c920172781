// Traced values that are no `Val`: structs, f16, bf16 and 128-bit integers. As with numbers, each operation records
// instructions when it is given anything traced, and otherwise computes the same result at once.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <type_traits>
#include <utility>
#include <vector>

#include <lanesort/detail/value.hpp>
#include <lanesort/types.hpp>

namespace lanesort {

template <class T>
class Object;

namespace ir {

/// A value's bytes as u32 words, the least significant first, with zeros in the bytes that are left over.
using WordIds = std::vector<Id>;

LANESORT_API WordIds constant_words(const void* bytes, std::size_t size);
LANESORT_API WordIds parameter_words(std::size_t first, std::size_t count);
LANESORT_API WordIds split_number(Type type, Id number);
LANESORT_API Id join_number(Type type, const WordIds& words);
LANESORT_API WordIds select_words(Id condition, const WordIds& a, const WordIds& b);

/// Where a part of a value lies, in bytes: the `index`th of `count` items, or the last if the u32 `index` is past it.
struct Part {
  std::size_t offset = 0;
  std::size_t size = 0;
  std::size_t count = 1;
  Id index = no_id;
};
LANESORT_API WordIds read_part(const WordIds& whole, const Part& part);
LANESORT_API WordIds write_part(WordIds whole, const Part& part, const WordIds& value);

/// Between the word of an f16 or a bf16 and an f32.
LANESORT_API Id widen_half(detail::DType type, Id word);
LANESORT_API Id round_to_half(detail::DType type, Id number);

/// The 128-bit form of an i64 or a u64.
LANESORT_API WordIds extend_to_wide(Type type, Id number);
/// `add`, `sub`, a bit operation or a shift. A comparison gives one boolean.
LANESORT_API WordIds wide_operation(Op op, bool is_signed, const WordIds& a, const WordIds& b);

template <class T>
struct PlainType<Object<T>> {
  using type = T;
};

template <class X>
concept AnyTraced = !std::is_same_v<Plain<X>, X>;
template <class X>
concept Half = std::is_same_v<Plain<X>, f16> || std::is_same_v<Plain<X>, bf16>;
template <class X>
concept Wide = std::is_same_v<Plain<X>, i128> || std::is_same_v<Plain<X>, u128>;
template <class X>
concept Extended = Half<X> || Wide<X>;

template <class X>
concept AnyInteger = Wide<X> || std::is_integral_v<Plain<X>>;
template <class X>
concept AnyNumber = Extended<X> || Number<X>;

// clang-format off
template <class A, class B>
concept WidePair = AnyInteger<A> && AnyInteger<B> && (Wide<A> || Wide<B>) && (AnyTraced<A> || AnyTraced<B>);
template <class A, class B>
concept HalfPair = (Half<A> && (Half<B> || Number<B>)) || (Number<A> && Half<B>);
template <class A, class B>
concept ExtendedPair = WidePair<A, B> || HalfPair<A, B>;
// clang-format on

/// What stands for a `T` while tracing.
template <class T>
using TracedAs = std::conditional_t<Scalar<T>, Val<T>, Object<T>>;

template <class X>
WordIds words_of(const X& x) {
  if constexpr (Traced<X>) {
    return split_number(type_of<Plain<X>>(), x.id());
  } else if constexpr (AnyTraced<X>) {
    return x.words();
  } else {
    return constant_words(std::addressof(x), sizeof x);
  }
}

template <class T>
TracedAs<T> from_words(WordIds words) {
  if constexpr (Scalar<T>) {
    return Val<T>::from_id(join_number(type_of<T>(), words));
  } else {
    return Object<T>::from_words(std::move(words));
  }
}

template <class A>
struct ArrayFacts {};
template <class T, std::size_t n>
struct ArrayFacts<T[n]> {
  using Item = std::remove_cv_t<T>;
  static constexpr std::size_t size = n;
};
template <class T, std::size_t n>
struct ArrayFacts<std::array<T, n>> : ArrayFacts<T[n]> {};

/// An index outside an array of `size` names its last item.
template <class I>
auto clamp_index(const I& index, std::size_t size) {
  using Unsigned = std::conditional_t<sizeof(Plain<I>) == 8, std::uint64_t, std::uint32_t>;
  return cast<std::uint32_t>((lanesort::min)(cast<Unsigned>(index), static_cast<Unsigned>(size - 1)));
}

template <class A, class I>
Part item_of(std::size_t offset, const I& index) {
  using Facts = ArrayFacts<A>;
  return {offset, sizeof(typename Facts::Item), Facts::size, convert<std::uint32_t>(clamp_index(index, Facts::size))};
}

}  // namespace ir

/// A traced value of any trivially copyable type that is not a plain number. Its name is for the library's own use.
template <class T>
class Object {
 public:
  /// A constant.
  Object(const T& value) : words_(ir::words_of(value)) {}

  static Object from_words(ir::WordIds words) { return Object(std::move(words), nullptr); }
  [[nodiscard]] const ir::WordIds& words() const { return words_; }

  /// An item of a `std::array`.
  template <ir::Number I, class A = T>
  ir::TracedAs<typename ir::ArrayFacts<A>::Item> operator[](const I& index) const {
    return ir::from_words<typename ir::ArrayFacts<A>::Item>(ir::read_part(words_, ir::item_of<A>(0, index)));
  }

 private:
  Object(ir::WordIds words, std::nullptr_t /*raw*/) : words_(std::move(words)) {}

  ir::WordIds words_;
};

template <class T, class X>
requires(!(ir::Scalar<T> && ir::Number<X>)&&sizeof(T) == sizeof(ir::Plain<X>)) auto bit_cast(const X& x) {
  if constexpr (ir::AnyTraced<X>) {
    return ir::from_words<T>(ir::words_of(x));
  } else {
    return std::bit_cast<T>(x);
  }
}

// An f16 or a bf16 converts by way of float.
template <class T, ir::Number X>
requires ir::Extended<T>
auto cast(const X& x) {
  if constexpr (!ir::Traced<X>) {
    return static_cast<T>(static_cast<std::conditional_t<ir::Half<T>, float, T>>(x));
  } else if constexpr (ir::Half<T>) {
    return Object<T>::from_words({ir::round_to_half(detail::dtype_of<T>(), ir::convert<float>(x))});
  } else {
    static_assert(!std::is_floating_point_v<ir::Plain<X>>, "a traced float cannot be cast to a 128-bit integer");
    using Long = std::conditional_t<std::is_signed_v<ir::Common<X, X>>, std::int64_t, std::uint64_t>;
    return Object<T>::from_words(ir::extend_to_wide(ir::type_of<Long>(), ir::convert<Long>(x)));
  }
}

template <class T, ir::Extended X>
auto cast(const X& x) {
  if constexpr (std::is_same_v<T, ir::Plain<X>>) {
    return x;
  } else if constexpr (!ir::AnyTraced<X>) {
    return static_cast<T>(static_cast<std::conditional_t<ir::Half<X> || ir::Half<T>, float, X>>(x));
  } else if constexpr (ir::Half<X>) {
    return lanesort::cast<T>(Val<float>::from_id(ir::widen_half(detail::dtype_of<ir::Plain<X>>(), x.words()[0])));
  } else if constexpr (ir::Wide<T>) {
    return Object<T>::from_words(x.words());
  } else if constexpr (std::is_same_v<T, bool>) {
    return Val<bool>::from_id(ir::wide_operation(ir::Op::not_equal, false, x.words(), ir::words_of(u128{}))[0]);
  } else {
    static_assert(std::is_integral_v<T> || std::is_enum_v<T>, "a traced 128-bit integer casts only to integers");
    return ir::from_words<T>(ir::read_part(x.words(), {0, sizeof(T)}));
  }
}

namespace ir {

/// `x` as a `T`, traced if it was. A struct must be a `T` already.
template <class T, class X>
decltype(auto) as(const X& x) {
  if constexpr (std::is_same_v<T, Plain<X>>) {
    return (x);
  } else if constexpr (AnyTraced<X> || (AnyNumber<X> && AnyNumber<T>)) {
    return lanesort::cast<T>(x);
  } else {
    return static_cast<T>(x);
  }
}

template <class A, class B>
using WideCommon = std::conditional_t<std::is_same_v<Plain<A>, u128> || std::is_same_v<Plain<B>, u128>, u128, i128>;

template <class T, class A, class B>
WordIds wide_words(Op op, const A& a, const B& b) {
  const WordIds left = words_of(as<T>(a));
  return wide_operation(op, std::is_same_v<T, i128>, left, words_of(as<T>(b)));
}

template <class A, class B, class T = WideCommon<A, B>>
Object<T> wide_arithmetic(Op op, const A& a, const B& b) {
  return Object<T>::from_words(wide_words<T>(op, a, b));
}

template <Op op, class A, class B>
auto compare_extended(const A& a, const B& b) {
  if constexpr (WidePair<A, B>) {
    return Val<bool>::from_id(wide_words<WideCommon<A, B>>(op, a, b)[0]);
  } else {
    using T = std::conditional_t<std::is_same_v<Plain<A>, double> || std::is_same_v<Plain<B>, double>, double, float>;
    const auto left = lanesort::cast<T>(a);
    const auto right = lanesort::cast<T>(b);
    if constexpr (op == Op::equal) return left == right;
    if constexpr (op == Op::less) return left < right;
    if constexpr (op == Op::less_equal) return left <= right;
  }
}

}  // namespace ir

// clang-format off
template <class A, class B> requires ir::WidePair<A, B> auto operator+(const A& a, const B& b) { return ir::wide_arithmetic(ir::Op::add, a, b); }
template <class A, class B> requires ir::WidePair<A, B> auto operator-(const A& a, const B& b) { return ir::wide_arithmetic(ir::Op::sub, a, b); }
template <class A, class B> requires ir::WidePair<A, B> auto operator&(const A& a, const B& b) { return ir::wide_arithmetic(ir::Op::bit_and, a, b); }
template <class A, class B> requires ir::WidePair<A, B> auto operator|(const A& a, const B& b) { return ir::wide_arithmetic(ir::Op::bit_or, a, b); }
template <class A, class B> requires ir::WidePair<A, B> auto operator^(const A& a, const B& b) { return ir::wide_arithmetic(ir::Op::bit_xor, a, b); }
template <ir::Wide A, class B> requires ir::WidePair<A, B> auto operator<<(const A& a, const B& b) { return ir::wide_arithmetic<A, B, ir::Plain<A>>(ir::Op::shl, a, b); }
template <ir::Wide A, class B> requires ir::WidePair<A, B> auto operator>>(const A& a, const B& b) { return ir::wide_arithmetic<A, B, ir::Plain<A>>(ir::Op::shr, a, b); }

template <class A, class B> requires ir::ExtendedPair<A, B> auto operator==(const A& a, const B& b) { return ir::compare_extended<ir::Op::equal>(a, b); }
template <class A, class B> requires ir::ExtendedPair<A, B> auto operator!=(const A& a, const B& b) { return !ir::compare_extended<ir::Op::equal>(a, b); }
template <class A, class B> requires ir::ExtendedPair<A, B> auto operator<(const A& a, const B& b) { return ir::compare_extended<ir::Op::less>(a, b); }
template <class A, class B> requires ir::ExtendedPair<A, B> auto operator<=(const A& a, const B& b) { return ir::compare_extended<ir::Op::less_equal>(a, b); }
template <class A, class B> requires ir::ExtendedPair<A, B> auto operator>(const A& a, const B& b) { return ir::compare_extended<ir::Op::less>(b, a); }
template <class A, class B> requires ir::ExtendedPair<A, B> auto operator>=(const A& a, const B& b) { return ir::compare_extended<ir::Op::less_equal>(b, a); }
// clang-format on

template <ir::Number Condition, class A, class B>
requires(!(ir::Number<A> && ir::Number<B>)) auto select(const Condition& condition, const A& a, const B& b) {
  using T = std::common_type_t<ir::Plain<A>, ir::Plain<B>>;
  if constexpr (ir::Traced<Condition> || ir::AnyTraced<A> || ir::AnyTraced<B>) {
    const ir::Id test = ir::convert<bool>(condition);
    const ir::WordIds chosen = ir::words_of(ir::as<T>(a));
    return ir::from_words<T>(ir::select_words(test, chosen, ir::words_of(ir::as<T>(b))));
  } else {
    return condition ? static_cast<T>(a) : static_cast<T>(b);
  }
}

template <ir::AnyNumber A, ir::AnyNumber B>
requires(ir::Extended<A> || ir::Extended<B>) auto(min)(const A& a, const B& b) { return lanesort::select(b < a, b, a); }

template <ir::AnyNumber A, ir::AnyNumber B>
requires(ir::Extended<A> || ir::Extended<B>) auto(max)(const A& a, const B& b) { return lanesort::select(a < b, b, a); }

}  // namespace lanesort
