// The arithmetic instructions. They also run on inactive lanes' garbage, so no input may cause undefined behaviour.
#include <cmath>
#include <functional>
#include <limits>
#include <type_traits>

#include <fmt/format.h>

#include "backends/sim/execution.hpp"

namespace lanesort::backends::sim {
namespace {

using ir::Op;
using ir::Type;

template <class T>
Word<T> to_word(T value) {
  if constexpr (std::is_floating_point_v<T>) {
    return std::bit_cast<Word<T>>(value);
  } else {
    return static_cast<Word<T>>(value);  // NOLINT(bugprone-signed-char-misuse)
  }
}

template <class Function, class Out, class... In>
void map_lanes(std::size_t lanes, Function function, Out* __restrict out, const In*... in) {
  for (std::size_t first = 0; first < lanes; first += lane_block) {
    for (std::size_t i = 0; i < lane_block; ++i) out[first + i] = function(in[first + i]...);
  }
}

template <class T, auto function>
void unary(Execution& /*execution*/, Wave& wave, const Step& step) {
  const auto on_words = [](Word<T> a) { return to_word(function(std::bit_cast<T>(a))); };
  map_lanes(wave.lanes, on_words, wave.row<decltype(on_words(0))>(step.out), wave.row<Word<T>>(step.a));
}

template <class T, class Function, class B = T>
void binary(Execution& /*execution*/, Wave& wave, const Step& step) {
  const auto on_words = [](Word<T> a, Word<B> b) {
    return to_word(Function{}(std::bit_cast<T>(a), std::bit_cast<B>(b)));
  };
  map_lanes(wave.lanes, on_words, wave.row<decltype(on_words(0, 0))>(step.out), wave.row<Word<T>>(step.a),
            wave.row<Word<B>>(step.b));
}

template <class W>
void select(Execution& /*execution*/, Wave& wave, const Step& step) {
  const auto choose = [](std::uint32_t a, W b, W c) { return c ^ ((b ^ c) & (W{0} - a)); };
  map_lanes(wave.lanes, choose, wave.row<W>(step.out), wave.row<std::uint32_t>(step.a), wave.row<W>(step.b),
            wave.row<W>(step.c));
}

template <class T>
struct Least {
  T operator()(T a, T b) const { return b < a ? b : a; }
};

template <class T>
struct Greatest {
  T operator()(T a, T b) const { return a < b ? b : a; }
};

template <class T, bool left>
struct Shift {
  T operator()(T a, std::uint32_t b) const { return left ? a << b % (8 * sizeof(T)) : a >> b % (8 * sizeof(T)); }
};

template <class T, bool left>
void shift(Execution& execution, Wave& wave, const Step& step) {
  constexpr std::uint32_t bits = 8 * sizeof(T);
  const std::uint32_t* counts = wave.row<std::uint32_t>(step.b);
  if (step.uniform_b && counts[0] < bits) {
    const auto by_count = [count = counts[0]](Word<T> a) { return to_word(Shift<T, left>{}(a, count)); };
    return map_lanes(wave.lanes, by_count, wave.row<Word<T>>(step.out), wave.row<Word<T>>(step.a));
  }
  const Mask bad = wave.active & Mask::where(wave.lanes, [=](std::size_t lane) { return counts[lane] >= bits; });
  if (bad.any()) {
    execution.fail(wave, bad.first(), step,
                   fmt::format("shift out of range: a {}-bit value by {}", bits, counts[bad.first()]));
  }
  binary<T, Shift<T, left>, std::uint32_t>(execution, wave, step);
}

template <class T, bool remainder>
void divide(Execution& execution, Wave& wave, const Step& step) {
  auto* out = wave.row<Word<T>>(step.out);
  // A uniform result is read from the first lane, whether or not that is active.
  const Mask lanes = step.uniform && wave.active.any() ? Mask::below(wave.lanes) : wave.active;
  lanes.for_each([&](std::uint32_t lane) {
    const auto a = static_cast<T>(wave.row<Word<T>>(step.a)[lane]);
    const auto b = static_cast<T>(wave.row<Word<T>>(step.b)[lane]);
    if (b == 0) execution.fail(wave, step.uniform ? wave.active.first() : lane, step, "division by zero");
    if (std::is_signed_v<T> && b == static_cast<T>(-1)) {
      out[lane] = remainder ? 0 : 0 - to_word(a);
    } else {
      out[lane] = remainder ? a % b : a / b;
    }
  });
}

template <class To, class From>
To convert(From value) {
  if constexpr (std::is_floating_point_v<From> && std::is_integral_v<To> && !std::is_same_v<To, bool>) {
    using Limits = std::numeric_limits<To>;  // Out of range, devices differ. This one saturates.
    if (std::isnan(value)) return 0;
    if (value <= static_cast<From>(Limits::min())) return Limits::min();
    if (value >= static_cast<From>(Limits::max())) return Limits::max();
  }
  return static_cast<To>(value);
}

template <class T>
T square_root(T value) {
  return std::sqrt(value);
}

template <class T>
T round_down(T value) {
  return std::floor(value);
}

/// Unlike `std::popcount` on a baseline x86, this vectorises.
std::uint32_t count_ones(std::uint32_t x) {
  x -= x >> 1 & 0x55555555;
  x = (x & 0x33333333) + (x >> 2 & 0x33333333);
  x = (x + (x >> 4)) & 0x0F0F0F0F;
  x += x >> 8;
  return (x + (x >> 16)) & 63;
}

std::uint32_t count_leading_zeros(std::uint32_t x) { return std::countl_zero(x); }

template <class From>
Handler cast_handler(Type to) {
  switch (to) {
    case Type::boolean:
      return unary<From, convert<bool, From>>;
    case Type::i8:
      return unary<From, convert<std::int8_t, From>>;
    case Type::u8:
      return unary<From, convert<std::uint8_t, From>>;
    case Type::i16:
      return unary<From, convert<std::int16_t, From>>;
    case Type::u16:
      return unary<From, convert<std::uint16_t, From>>;
    case Type::i32:
      return unary<From, convert<std::int32_t, From>>;
    case Type::u32:
      return unary<From, convert<std::uint32_t, From>>;
    case Type::i64:
      return unary<From, convert<std::int64_t, From>>;
    case Type::u64:
      return unary<From, convert<std::uint64_t, From>>;
    case Type::f32:
      return unary<From, convert<float, From>>;
    default:
      return unary<From, convert<double, From>>;
  }
}

template <class T>
Handler integer_handler(Op op) {
  using W = Word<T>;
  switch (op) {
    case Op::div:
      return divide<T, false>;
    case Op::rem:
      return divide<T, true>;
    case Op::bit_and:
      return binary<W, std::bit_and<>>;
    case Op::bit_or:
      return binary<W, std::bit_or<>>;
    case Op::bit_xor:
      return binary<W, std::bit_xor<>>;
    case Op::shl:
      return shift<W, true>;
    case Op::shr:
      return shift<T, false>;
    case Op::min:
      return binary<T, Least<T>>;
    case Op::max:
      return binary<T, Greatest<T>>;
    case Op::popcount:
      return unary<std::uint32_t, count_ones>;
    default:
      return unary<std::uint32_t, count_leading_zeros>;
  }
}

/// `T` is the type of the first operand.
template <class T>
Handler handler_for(Op op, Type result) {
  using Wrapping = std::conditional_t<std::is_integral_v<T>, Word<T>, T>;
  switch (op) {
    case Op::add:
      return binary<Wrapping, std::plus<>>;
    case Op::sub:
      return binary<Wrapping, std::minus<>>;
    case Op::mul:
      return binary<Wrapping, std::multiplies<>>;
    case Op::equal:
      return binary<Wrapping, std::equal_to<>>;
    case Op::not_equal:
      return binary<Wrapping, std::not_equal_to<>>;
    case Op::less:
      return binary<T, std::less<>>;
    case Op::less_equal:
      return binary<T, std::less_equal<>>;
    case Op::cast:
      return cast_handler<T>(result);
    case Op::bit_cast:
      return ir::bit_width(result) < 32 ? cast_handler<T>(result) : unary<Word<T>, convert<Word<T>, Word<T>>>;
    default:
      break;
  }
  if constexpr (std::is_integral_v<T>) {
    return integer_handler<T>(op);
  } else {
    if (op == Op::div) return binary<T, std::divides<>>;
    return op == Op::sqrt ? unary<T, square_root<T>> : unary<T, round_down<T>>;
  }
}

}  // namespace

Handler arithmetic_handler(Op op, Type result, Type a) {
  if (op == Op::select) return ir::bit_width(result) == 64 ? select<std::uint64_t> : select<std::uint32_t>;
  if (a == Type::f32) return handler_for<float>(op, result);
  if (a == Type::f64) return handler_for<double>(op, result);
  if (a == Type::i64) return handler_for<std::int64_t>(op, result);
  if (a == Type::u64) return handler_for<std::uint64_t>(op, result);
  return ir::is_signed(a) ? handler_for<std::int32_t>(op, result) : handler_for<std::uint32_t>(op, result);
}

}  // namespace lanesort::backends::sim
