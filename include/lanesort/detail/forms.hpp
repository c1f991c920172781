// The steps that every public call, plan and run shares: erase the arrays, then execute, prepare or run.
#pragma once

#include <array>
#include <type_traits>

#include <lanesort/detail/call.hpp>

namespace lanesort::detail {

template <class A>
concept KeyOutput = Output<A> && KeyArray<A>;

template <class A, class Like>
concept InputLike = ArrayLike<A> && std::is_same_v<ValueOf<A>, ValueOf<Like>>;

template <class A, class Like>
concept OutputLike = Output<A> && InputLike<A, Like>;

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

struct Execute {
  const SortOptions& options;
  void operator()(const Call& call) const { execute(call, options); }
};

}  // namespace lanesort::detail
