// The steps that every public call, plan and run shares: erase the arrays, then execute, prepare or run.
#pragma once

#include <array>
#include <functional>
#include <span>
#include <type_traits>

#include <lanesort/detail/call.hpp>
#include <lanesort/detail/erased.hpp>
#include <lanesort/detail/orders.hpp>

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

// A *binding* completes a call with a user's callable of some role, and gives it to `action`. A plan keeps its binding,
// so that a run need not guess the role.

/// Only a `View` or an `Array` can be on a GPU, so only for those is a callable traced.
template <class A>
inline constexpr bool may_be_on_gpu = Viewable<std::remove_reference_t<A>>;

template <class Binding, class Action, class F>
auto bind(const Call& call, const Action& action, const F& callable) {
  if constexpr (std::is_function_v<F>) {
    return detail::bind<Binding>(call, action, &callable);
  } else if constexpr (requires { action.template keep<Binding, F>(); }) {
    return Binding::apply(call, action.template keep<Binding, F>(), callable);
  } else {
    return Binding::apply(call, action, callable);
  }
}

template <class T, bool traced>
struct OrderBinding {
  template <class Action, class Order>
  static auto apply(const Call& call, const Action& action, const Order& order) {
    return complete(call, action, detail::resolve_order<T>(order));
  }

 private:
  template <class Action, BoundOrder Order>
  static auto complete(Call call, const Action& action, const Order& order) {
    const Erased<Order, T, T, traced> erased(order);
    call.callable = erased.callable();
    return action(call);
  }

  template <class Action, bool reversed>
  static auto complete(Call call, const Action& action, OwnOrder<reversed> /*own*/) {
    [[maybe_unused]] std::conditional_t<Time<T>, std::array<ArrayRef, 6>, int> numbers{};
    if constexpr (Time<T>) {
      std::ranges::copy(call.arrays, numbers.begin());
      for (ArrayRef& array : numbers) {
        if (array.element == element_of<T>) array.element.type = dtype_of<typename T::rep>();
      }
      call.arrays = std::span(numbers).first(call.arrays.size());
    }
    if constexpr (reversed && requires { action.reversed(SortOptions()); }) {
      SortOptions options = action.options;
      options.descending = !options.descending;
      return action.reversed(options)(call);
    } else {
      return action(call);
    }
  }
};

/// With an order of the elements of the first array.
template <class Action, class Order, class First, class... Arrays>
auto form_ordered(Call call, const Action& action, const Order& order, First& first, Arrays&... arrays) {
  using T = ValueOf<First>;
  const std::array erased{detail::erase(first), detail::erase(arrays)...};
  call.arrays = erased;
  if constexpr (Number<T> && std::is_same_v<Order, OwnOrder<>>) {
    return action(call);
  } else {
    return detail::bind<OrderBinding<T, may_be_on_gpu<First>>>(call, action, order);
  }
}

/// With their own order.
template <class Action, class... Arrays>
auto form_keyed(const Call& call, const Action& action, Arrays&... arrays) {
  return detail::form_ordered(call, action, OwnOrder<>(), arrays...);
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

/// Of a predicate of elements of `In`: a bare callable, or `by(callable, arguments...)`.
template <class In, bool traced>
struct PredicateBinding {
  template <class Action, class F, class... Arguments>
  static auto apply(Call call, const Action& action, const Bound<Callable::Kind::key, F, Arguments...>& keep) {
    using Predicate = Bound<Callable::Kind::key, AsBool<F>, Arguments...>;
    const Predicate bound{{keep.function}, keep.arguments};
    const Erased<Predicate, In, In, traced> erased(bound);
    call.callable = erased.callable();
    return action(call);
  }
  template <class Action, class F>
  static auto apply(const Call& call, const Action& action, const F& keep) {
    return apply(call, action, lanesort::by(keep));
  }
};

template <class In, class Out, bool traced>
struct OperatorBinding {
  template <class Action, class Op>
  static auto apply(Call call, const Action& action, const Op& op) {
    const Bound<Callable::Kind::combine, Op> bound = {op, {}};
    const Erased<Bound<Callable::Kind::combine, Op>, In, Out, traced> erased(bound);
    call.callable = erased.callable();
    return action(call);
  }
};

/// A sum of numbers needs no callable, and is faster without.
template <class Op, class Out>
concept BuiltInSum = Number<Out> &&(std::is_same_v<Op, std::plus<>> || std::is_same_v<Op, std::plus<Out>>);

/// Completes `call` with a scan's operator.
template <class In, class Out, bool traced = true, class Action, class Op>
auto with_operator(const Call& call, const Action& action, const Op& op) {
  if constexpr (BuiltInSum<Op, Out>) {
    return action(call);
  } else {
    return detail::bind<OperatorBinding<In, Out, traced>>(call, action, op);
  }
}

/// A scan, which is exclusive if there is an `init`.
template <class Action, class In, class Out, class Op = std::plus<>>
auto form_scan(const Action& action, In& in, Out& out, const ValueOf<Out>* init, const Op& op = {}) {
  const std::array arrays{detail::erase(in), detail::erase(out)};
  Call call = {.operation = init != nullptr ? Operation::exclusive_scan : Operation::inclusive_scan, .arrays = arrays};
  if (init != nullptr) call.init = std::as_bytes(std::span(init, 1));
  return detail::with_operator<ValueOf<In>, ValueOf<Out>, may_be_on_gpu<In>>(call, action, op);
}

/// The output of a scan of `In`: any number for numbers, and otherwise the same struct.
template <class A, class In>
concept ScanOutput = (KeyArray<In> && KeyOutput<A>) || OutputLike<A, In>;

struct Execute {
  const SortOptions& options;

  void operator()(const Call& call) const { execute(call, options); }
  [[nodiscard]] static Execute reversed(const SortOptions& changed) { return {changed}; }
};

}  // namespace lanesort::detail
