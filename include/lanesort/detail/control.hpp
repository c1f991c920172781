// Variables and control flow. With traced operands they record instructions, and with plain ones they run at once.
#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <type_traits>

#include <lanesort/detail/value.hpp>

namespace lanesort {
namespace ir {

/// A subscript. Its constructor captures the source line, since `operator[]` cannot have default arguments.
struct Subscript {
  template <Number X>
  requires std::is_integral_v<Plain<X>> Subscript(const X& x, Source where = Source::here())
      : id(convert<std::conditional_t<sizeof(Plain<X>) == 8, std::uint64_t, std::uint32_t>>(x)), source(where) {}
  Subscript(Id index, Source where, std::nullptr_t /*raw*/) : id(index), source(where) {}

  Id id;
  Source source;
};

/// An element of a memory.
struct Place {
  Id memory = no_id;
  Id base = no_id;
  Id index = no_id;
  Source source;

  LANESORT_API Id access(Op op, Type result, Id c = no_id, Id d = no_id) const;
};

LANESORT_API Id add_indices(Id a, Id b);
LANESORT_API Id marker(Op op, Source source, std::uint64_t immediate = 0, Id a = no_id);
LANESORT_API Id begin_for(Id begin, Id end, Id step, bool unroll, Source source);

/// Whether the body of the block that `opener` has just opened is to be traced once more. Each is traced once, except
/// while a user's kernel is checked for bodies that change plain variables.
LANESORT_API bool runs_body(Id opener, int runs_so_far);

template <class Body>
void trace_body(Id opener, Body&& body) {
  for (int runs = 0; runs_body(opener, runs); ++runs) body();
}

/// A lambda with an `auto` parameter.
template <class Body>
concept GenericBody = std::is_class_v<Body> && !requires {
  &Body::operator();
};

/// A loop body whose parameter is declared as a traced number.
template <class Body>
concept TracedBody = !GenericBody<Body> && std::invocable<Body&, Val<std::uint32_t>>;

}  // namespace ir

/// A variable of one thread. Each use reads its current value.
template <class T>
class Var {
 public:
  using traced_type = T;

  template <ir::Number X>
  Var(const X& initial, ir::Source where = ir::Source::here())
      : place_{.memory = ir::declare_registers(ir::type_of<T>(), 1), .source = where} {
    *this = Val<T>(initial);
  }
  Var(const Var&) = delete;
  ~Var() = default;

  // NOLINTBEGIN(misc-unconventional-assign-operator,bugprone-unhandled-self-assignment)
  void operator=(const Val<T>& value) { place_.access(ir::Op::store, ir::Type::none, value.id()); }
  void operator=(const Var& other) { *this = Val<T>(other); }
  template <ir::Scalar X>
  void operator=(X value) {
    *this = Val<T>(value);
  }
  template <ir::Traced X>
  void operator=(const X& value) {
    place_.access(ir::Op::store, ir::Type::none, ir::convert<T>(value));
  }
  // NOLINTEND(misc-unconventional-assign-operator,bugprone-unhandled-self-assignment)

  [[nodiscard]] ir::Id id() const { return place_.access(ir::Op::load, ir::type_of<T>()); }

 private:
  ir::Place place_;
};

/// `if (condition) then();`
template <ir::Number Condition, class Then>
void if_(const Condition& condition, Then then, [[maybe_unused]] ir::Source where = ir::Source::here()) {
  if constexpr (ir::Traced<Condition>) {
    ir::trace_body(ir::marker(ir::Op::if_begin, where, 0, ir::convert<bool>(condition)), then);
    ir::marker(ir::Op::end, where);
  } else if (condition) {
    then();
  }
}

/// `if (condition) then(); else otherwise();`
template <ir::Number Condition, class Then, std::invocable Else>
void if_(const Condition& condition, Then then, Else otherwise,
         [[maybe_unused]] ir::Source where = ir::Source::here()) {
  if constexpr (ir::Traced<Condition>) {
    ir::trace_body(ir::marker(ir::Op::if_begin, where, 0, ir::convert<bool>(condition)), then);
    ir::trace_body(ir::marker(ir::Op::else_begin, where), otherwise);
    ir::marker(ir::Op::end, where);
  } else if (condition) {
    then();
  } else {
    otherwise();
  }
}

/// `while (condition()) body();`
template <class Condition, class Body>
void while_(Condition condition, Body body, [[maybe_unused]] ir::Source where = ir::Source::here()) {
  if constexpr (ir::Traced<std::remove_cvref_t<decltype(condition())>>) {
    ir::trace_body(ir::marker(ir::Op::loop_begin, where), [&] {
      ir::marker(ir::Op::break_unless, where, 0, ir::convert<bool>(condition()));
      body();
    });
    ir::marker(ir::Op::end, where);
  } else {
    while (condition()) body();
  }
}

/// `for (i = begin; i < end; i += step) body(i);` with `end` and a positive `step` evaluated once. `i` has the common
/// type of `begin` and `end`. The loop is recorded if a bound is traced, or if `body` takes an unsigned `Val`;
/// otherwise it runs at once, and so is unrolled in a kernel that is being traced.
template <ir::Number Begin, ir::Number End, ir::Number Step, class Body>
void for_(const Begin& begin, const End& end, const Step& step, Body body,
          [[maybe_unused]] ir::Source where = ir::Source::here()) {
  using Unsigned = ir::BitsOf<ir::Common<Begin, End>>;
  using T = std::conditional_t<ir::TracedBody<Body>, Unsigned, ir::Common<Begin, End>>;
  static_assert(std::is_integral_v<T>, "for_ counts in integers");
  if constexpr (ir::TracedPair<Begin, End> || ir::Traced<Step> || ir::TracedBody<Body>) {
    // The IR's loops count in unsigned numbers, and flipping the sign bit keeps the order of signed ones.
    constexpr auto sign = static_cast<Unsigned>((std::numeric_limits<T>::min)());
    const ir::Id first = ir::convert<Unsigned>(cast<Unsigned>(begin) ^ sign);
    const ir::Id last = ir::convert<Unsigned>(cast<Unsigned>(end) ^ sign);
    const auto i = Val<Unsigned>::from_id(ir::begin_for(first, last, ir::convert<Unsigned>(step), false, where));
    ir::trace_body(i.id(), [&] { body(cast<T>(i ^ sign)); });
    ir::marker(ir::Op::end, where);
  } else {
    for (auto i = static_cast<T>(begin); i < static_cast<T>(end); i += static_cast<T>(step)) body(T{i});
  }
}

template <ir::Number End, class Body>
void for_(const End& end, Body body, ir::Source where = ir::Source::here()) {
  for_(0, end, 1, body, where);
}

}  // namespace lanesort
