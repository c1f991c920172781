// The steps that every public call, plan and run shares: erase the arrays, then execute, prepare or run.
#pragma once

#include <array>
#include <functional>
#include <span>
#include <type_traits>

#include <lanesort/detail/call.hpp>
#include <lanesort/detail/erased.hpp>

namespace lanesort::detail {

template <class A>
concept KeyOutput = Output<A> && KeyArray<A>;

template <class A, class Like>
concept InputLike = ArrayLike<A> && std::is_same_v<ValueOf<A>, ValueOf<Like>>;

template <class A, class Like>
concept OutputLike = Output<A> && InputLike<A, Like>;

template <class X>
concept NotAnArray = !ArrayLike<X>;

/// One integer that a call writes: an array, or on the host a plain variable.
template <class A>
concept Total = IndexOutput<A> ||
    (PlainIndex<A>&& std::is_lvalue_reference_v<A> && !std::is_const_v<std::remove_reference_t<A>>);

/// Completes `call` with `arrays`, and gives it to `action`.
template <class Action, class... Arrays>
auto form(Call call, const Action& action, Arrays&... arrays) {
  const std::array<ArrayRef, sizeof...(Arrays)> erased{detail::erase(arrays)...};
  call.arrays = erased;
  return action(call);
}

template <class Action, class... Arrays>
auto form(Operation operation, const Action& action, Arrays&... arrays) {
  return detail::form(Call{.operation = operation}, action, arrays...);
}

/// With `by(...)` or `less(...)`, which orders the elements of the first array.
template <class Action, class Order, class First, class... Arrays>
auto form_ordered(Call call, const Action& action, const Order& order, First& first, Arrays&... arrays) {
  const Erased<Order, ValueOf<First>> erased(order);
  call.callable = erased.callable();
  return detail::form(call, action, first, arrays...);
}

/// A predicate as a key function whose key is a bool.
template <class F>
struct AsBool {
  F function;

  template <class... Arguments>
  requires std::is_invocable_v<const F&, const Arguments&...>
  auto operator()(const Arguments&... arguments) const {
    const auto result = function(arguments...);
    if constexpr (!ir::AnyTraced<std::remove_cv_t<decltype(result)>>) {
      return static_cast<bool>(result);
    } else if constexpr (std::is_same_v<ir::Plain<std::remove_cv_t<decltype(result)>>, bool>) {
      return result;
    } else {
      return result != 0;
    }
  }
};

/// Completes `call` with a predicate of elements of `In`: a bare callable, or `by(callable, arguments...)`.
template <class In, class Action, class F, class... Arguments>
auto with_predicate(Call call, const Action& action, const Bound<Callable::Kind::key, F, Arguments...>& keep) {
  using Predicate = Bound<Callable::Kind::key, AsBool<F>, Arguments...>;
  const Predicate bound{{keep.function}, keep.arguments};
  const Erased<Predicate, In> erased(bound);
  call.callable = erased.callable();
  return action(call);
}
template <class In, class Action, class F>
auto with_predicate(Call call, const Action& action, const F& keep) {
  return detail::with_predicate<In>(call, action, by(keep));
}

/// Anything but an options struct.
template <class Op>
concept ScanOperator = !requires(Op op) {
  op.temporary_folder;
};

/// Completes `call` with a scan's operator. A sum of numbers needs no callable, and is faster without.
template <class In, class Out, class Action, class Op>
auto with_operator(Call call, const Action& action, Op op) {
  if constexpr (dtype_of<Out>() != DType::opaque &&
                (std::is_same_v<Op, std::plus<>> || std::is_same_v<Op, std::plus<Out>>)) {
    return action(call);
  } else {
    const Bound<Callable::Kind::combine, Op> bound = {std::move(op), {}};
    const Erased<Bound<Callable::Kind::combine, Op>, In, Out> erased(bound);
    call.callable = erased.callable();
    return action(call);
  }
}

/// A scan, which is exclusive if there is an `init`.
template <class Action, class In, class Out, class Op = std::plus<>>
auto form_scan(const Action& action, In& in, Out& out, const ValueOf<Out>* init, Op op = {}) {
  const std::array arrays{detail::erase(in), detail::erase(out)};
  Call call = {.operation = init != nullptr ? Operation::exclusive_scan : Operation::inclusive_scan, .arrays = arrays};
  if (init != nullptr) call.init = std::as_bytes(std::span(init, 1));
  return detail::with_operator<ValueOf<In>, ValueOf<Out>>(call, action, std::move(op));
}

/// The output of a scan of `In`: any number for numbers, and otherwise the same struct.
template <class A, class In>
concept ScanOutput = (KeyArray<In> && KeyOutput<A>) || OutputLike<A, In>;

struct Execute {
  const SortOptions& options;
  void operator()(const Call& call) const { execute(call, options); }
};

}  // namespace lanesort::detail
