// Plans: calls that are checked and compiled once, and then run many times.
//
// `plan_sort` and the rest take the arguments of their call, and read only the arrays' devices, types, shapes and
// strides. They throw what the call would, before any data is touched.
#pragma once

#include <array>
#include <cstdint>
#include <initializer_list>
#include <memory>
#include <span>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include <lanesort/callable.hpp>
#include <lanesort/detail/forms.hpp>

namespace lanesort {
namespace detail {

class Prepared;

/// Runs a plan. The call's `operation`, `side`, `sorted` and `reduction` are the plan's own.
LANESORT_API void rerun(const Prepared& prepared, const Call& call, const RunOptions& options);
LANESORT_API bool takes_init(const Prepared& prepared);
[[noreturn]] LANESORT_API void refuse_callable(const Prepared& prepared);

template <class X>
concept RunArgument = !std::is_same_v<std::remove_cvref_t<X>, RunOptions>;

template <class X, class T>
concept Same = std::is_same_v<std::remove_cv_t<X>, T>;

struct Rerun {
  const Prepared& prepared;
  const RunOptions& options;

  void operator()(const Call& call) const { rerun(prepared, call, options); }
};

template <class T>
inline char type_mark;

/// Stands for a callable's type. Having none is null, and so the same in every shared library.
template <class F>
inline constexpr const void* mark_of = std::is_same_v<F, OwnOrder<>> ? nullptr : &type_mark<F>;

inline constexpr OwnOrder<> no_callable;

/// A plan's binding, for a callable of the planned type. It has none if the call needs none.
struct KeptBinding {
  const void* type = nullptr;
  void (*apply)(const Call& call, const Rerun& action, const void* callable) = nullptr;
};

/// Erases the arguments of a run, whatever the call. `count` arrays have come so far, of which the latest holds
/// `Latest`.
///
/// A number after the first array is `k`. A value after a later array is the `total` if the call has one, and otherwise
/// an element of that array. Anything else is the callable.
template <std::size_t count = 0, class Latest = void>
struct RunEraser {
  Rerun action;
  const KeptBinding& binding;
  std::span<ArrayRef> arrays;
  const void* callable_type = nullptr;
  const void* callable = &no_callable;

  void operator()(const Call& call) const {
    if (callable_type != binding.type) refuse_callable(action.prepared);
    binding.apply != nullptr ? binding.apply(call, action, callable) : action(call);
  }

  template <class X, class... Rest>
  void operator()(Call call, X& argument, Rest&... rest) const {
    // An element may itself look like an array. Only a call of two arrays takes one.
    constexpr bool may_be_element = count == 2 && sizeof...(Rest) <= 1 && !(ArrayLike<Rest> || ...);
    constexpr bool is_number = ir::AnyNumber<std::remove_cv_t<X>>;
    if constexpr (Same<X, std::vector<Column>>) {
      call.columns = argument;
      (*this)(call, rest...);
    } else if constexpr (std::is_function_v<X>) {
      X* const pointer = &argument;
      (*this)(call, pointer, rest...);
    } else if constexpr (count == 1 && (is_number || std::is_convertible_v<X, std::int64_t>)) {
      call.k = static_cast<std::int64_t>(argument);
      (*this)(call, rest...);
    } else if constexpr (may_be_element && (Same<X, Latest> || ((is_number || sizeof...(Rest) == 1) &&
                                                                std::is_constructible_v<Latest, X>))) {
      if constexpr (PlainIndex<X> || ArrayLike<X>) {
        if (!takes_init(action.prepared)) return add_array(call, argument, rest...);
      }
      const auto element = static_cast<Latest>(argument);
      call.init = std::as_bytes(std::span(&element, 1));
      (*this)(call, rest...);
    } else if constexpr (ArrayLike<X> || PlainIndex<X>) {
      add_array(call, argument, rest...);
    } else if constexpr (Same<X, std::plus<>> || Same<X, std::plus<Latest>>) {  // It may be the built-in sum.
      binding.apply == nullptr ? (*this)(call, rest...) : with_callable(argument)(call, rest...);
    } else {
      with_callable(argument)(call, rest...);
    }
  }

  template <class X>
  [[nodiscard]] RunEraser with_callable(const X& given) const {
    return {action, binding, arrays, mark_of<X>, std::addressof(given)};
  }

  template <class X, class... Rest>
  void add_array(Call call, X& array, Rest&... rest) const {
    arrays[count] = detail::erase(array);
    call.arrays = arrays.first(count + 1);
    if constexpr (ArrayLike<X>) {
      RunEraser<count + 1, ValueOf<X>>{action, binding, arrays, callable_type, callable}(call, rest...);
    } else {
      RunEraser<count + 1, Latest>{action, binding, arrays, callable_type, callable}(call, rest...);
    }
  }
};

}  // namespace detail

/// Copies are cheap and share their kernels. Several threads may run one plan at once.
class Plan {
 public:
  Plan(const Plan&) = default;  // There is no move, so a plan is never empty.
  Plan& operator=(const Plan&) = default;
  ~Plan() = default;

  /// Enough for any run of this plan.
  [[nodiscard]] LANESORT_API std::uint64_t scratch_bytes() const;

  /// What was chosen and why, and the launches, in lines of text.
  [[nodiscard]] LANESORT_API std::string explain() const;

  /// Does the planned call, with its arguments in the same order.
  ///
  /// Arrays:    of the planned devices, types, shapes and strides, except that a 1-D one, and its rows of values
  ///            or results, may be fewer.
  /// Callables: of the planned type and with the same captures. Their run-time arguments may change, and so may `init`.
  /// Options:   segments or a count if, and only if, the plan was made with them.
  /// Timing:    given `options.scratch`, it does not allocate, compile or wait. Runs that overlap need a scratch each.
  /// Errors:    throws `InvalidArgument`, with nothing changed, for arguments that do not fit the plan.
  template <detail::RunArgument A>
  void run(A&& a, const RunOptions& options = {}) const {
    run_with(options, a);
  }
  template <class A, detail::RunArgument B>
  void run(A&& a, B&& b, const RunOptions& options = {}) const {
    run_with(options, a, b);
  }
  template <class A, class B, detail::RunArgument C>
  void run(A&& a, B&& b, C&& c, const RunOptions& options = {}) const {
    run_with(options, a, b, c);
  }
  template <class A, class B, class C, detail::RunArgument D>
  void run(A&& a, B&& b, C&& c, D&& d, const RunOptions& options = {}) const {
    run_with(options, a, b, c, d);
  }
  template <class A, class B, class C, class D, detail::RunArgument E>
  void run(A&& a, B&& b, C&& c, D&& d, E&& e, const RunOptions& options = {}) const {
    run_with(options, a, b, c, d, e);
  }
  template <class A, class B, class C, class D, class E, detail::RunArgument F>
  void run(A&& a, B&& b, C&& c, D&& d, E&& e, F&& f, const RunOptions& options = {}) const {
    run_with(options, a, b, c, d, e, f);
  }
  template <class A, class B, class C, class D, class E, class F, detail::RunArgument G>
  void run(A&& a, B&& b, C&& c, D&& d, E&& e, F&& f, G&& g, const RunOptions& options = {}) const {
    run_with(options, a, b, c, d, e, f, g);
  }
  /// For columns in braces.
  template <detail::Output Indices>
  void run(std::initializer_list<Column> columns, Indices&& indices, const RunOptions& options = {}) const {
    const detail::ArrayRef array = detail::erase(indices);
    detail::rerun(*prepared_, {.arrays = {&array, 1}, .columns = columns}, options);
  }

  /// For the library's own use.
  LANESORT_API Plan(const detail::Call& call, const SortOptions& options, detail::KeptBinding binding = {});

 private:
  template <class... Arguments>
  void run_with(const RunOptions& options, Arguments&... arguments) const {
    std::array<detail::ArrayRef, sizeof...(Arguments)> arrays;
    detail::RunEraser<>{{*prepared_, options}, binding_, arrays}(detail::Call(), arguments...);
  }

  std::shared_ptr<const detail::Prepared> prepared_;
  detail::KeptBinding binding_;
};

namespace detail {

struct Prepare {
  const SortOptions& options;
  KeptBinding binding = {};

  Plan operator()(const Call& call) const { return {call, options, binding}; }
  [[nodiscard]] Prepare reversed(const SortOptions& changed) const { return {changed, binding}; }

  template <class Binding, class F>
  [[nodiscard]] Prepare keep() const {
    const auto apply = [](const Call& call, const Rerun& action, const void* callable) {
      Binding::apply(call, action, *static_cast<const F*>(callable));
    };
    return {options, {mark_of<F>, apply}};
  }
};

}  // namespace detail

template <detail::Output Keys>
[[nodiscard]] Plan plan_sort(Keys&& keys, const SortOptions& options = {}) {
  return detail::form_keyed({detail::Operation::sort}, detail::Prepare{options}, keys);
}
template <detail::Output Keys, detail::UserOrder Order>
[[nodiscard]] Plan plan_sort(Keys&& keys, const Order& order, const SortOptions& options = {}) {
  return detail::form_ordered({detail::Operation::sort}, detail::Prepare{options}, order, keys);
}

template <detail::ArrayLike In, detail::OutputLike<In> Out>
[[nodiscard]] Plan plan_sort_copy(In&& in, Out&& out, const SortOptions& options = {}) {
  return detail::form_keyed({detail::Operation::sort_copy}, detail::Prepare{options}, in, out);
}
template <detail::ArrayLike In, detail::OutputLike<In> Out, detail::UserOrder Order>
[[nodiscard]] Plan plan_sort_copy(In&& in, Out&& out, const Order& order, const SortOptions& options = {}) {
  return detail::form_ordered({detail::Operation::sort_copy}, detail::Prepare{options}, order, in, out);
}

template <detail::ArrayLike Keys, detail::IndexOutput Indices>
[[nodiscard]] Plan plan_argsort(Keys&& keys, Indices&& indices, const SortOptions& options = {}) {
  return detail::form_keyed({detail::Operation::argsort}, detail::Prepare{options}, keys, indices);
}
template <detail::ArrayLike Keys, detail::IndexOutput Indices, detail::UserOrder Order>
[[nodiscard]] Plan plan_argsort(Keys&& keys, Indices&& indices, const Order& order, const SortOptions& options = {}) {
  return detail::form_ordered({detail::Operation::argsort}, detail::Prepare{options}, order, keys, indices);
}

template <detail::Output Keys, detail::Output Values>
[[nodiscard]] Plan plan_sort_by_key(Keys&& keys, Values&& values, const SortOptions& options = {}) {
  return detail::form_keyed({detail::Operation::sort_by_key}, detail::Prepare{options}, keys, values);
}
template <detail::Output Keys, detail::Output Values, detail::UserOrder Order>
[[nodiscard]] Plan plan_sort_by_key(Keys&& keys, Values&& values, const Order& order, const SortOptions& options = {}) {
  return detail::form_ordered({detail::Operation::sort_by_key}, detail::Prepare{options}, order, keys, values);
}

template <detail::ArrayLike In, detail::OutputLike<In> Values, detail::IndexOutput Indices>
[[nodiscard]] Plan plan_top_k(In&& in, std::int64_t k, Values&& values, Indices&& indices,
                              const TopKOptions& options = {}) {
  return detail::form_keyed({.operation = detail::Operation::top_k, .k = k, .sorted = options.sorted},
                            detail::Prepare{detail::as_sort_options(options)}, in, values, indices);
}
template <detail::ArrayLike In, detail::OutputLike<In> Values, detail::IndexOutput Indices, detail::UserOrder Order>
[[nodiscard]] Plan plan_top_k(In&& in, std::int64_t k, Values&& values, Indices&& indices, const Order& order,
                              const TopKOptions& options = {}) {
  return detail::form_ordered({.operation = detail::Operation::top_k, .k = k, .sorted = options.sorted},
                              detail::Prepare{detail::as_sort_options(options)}, order, in, values, indices);
}

template <detail::ArrayLike In, detail::IndexArray Ranks, detail::OutputLike<In> Values, detail::IndexOutput Indices>
[[nodiscard]] Plan plan_kth(In&& in, Ranks&& ranks, Values&& values, Indices&& indices,
                            const KthOptions& options = {}) {
  return detail::form_keyed({detail::Operation::kth}, detail::Prepare{detail::as_sort_options(options)}, in, ranks,
                            values, indices);
}
template <detail::ArrayLike In, detail::IndexArray Ranks, detail::OutputLike<In> Values, detail::IndexOutput Indices,
          detail::UserOrder Order>
[[nodiscard]] Plan plan_kth(In&& in, Ranks&& ranks, Values&& values, Indices&& indices, const Order& order,
                            const KthOptions& options = {}) {
  return detail::form_ordered({detail::Operation::kth}, detail::Prepare{detail::as_sort_options(options)}, order, in,
                              ranks, values, indices);
}

template <detail::IndexOutput Indices>
[[nodiscard]] Plan plan_lexsort(const std::vector<Column>& columns, Indices&& indices,
                                const SortOptions& options = {}) {
  return detail::form({.operation = detail::Operation::lexsort, .columns = columns}, detail::Prepare{options}, indices);
}

template <detail::ArrayLike Sorted, detail::InputLike<Sorted> Needles, detail::IndexOutput Indices>
[[nodiscard]] Plan plan_searchsorted(Sorted&& sorted, Needles&& needles, Indices&& indices,
                                     const SearchOptions& options = {}) {
  return detail::form_keyed({.operation = detail::Operation::searchsorted, .side = options.side},
                            detail::Prepare{detail::as_sort_options(options)}, sorted, needles, indices);
}
template <detail::ArrayLike Sorted, detail::InputLike<Sorted> Needles, detail::IndexOutput Indices,
          detail::UserOrder Order>
[[nodiscard]] Plan plan_searchsorted(Sorted&& sorted, Needles&& needles, Indices&& indices, const Order& order,
                                     const SearchOptions& options = {}) {
  return detail::form_ordered({.operation = detail::Operation::searchsorted, .side = options.side},
                              detail::Prepare{detail::as_sort_options(options)}, order, sorted, needles, indices);
}

template <detail::KeyArray In, detail::KeyOutput Out>
[[nodiscard]] Plan plan_inclusive_scan(In&& in, Out&& out, const ScanOptions& options = {}) {
  return detail::form_scan(detail::Prepare{detail::as_sort_options(options)}, in, out, nullptr);
}
template <detail::ArrayLike In, detail::ScanOutput<In> Out, detail::UserOrder Op>
[[nodiscard]] Plan plan_inclusive_scan(In&& in, Out&& out, const Op& op, const ScanOptions& options = {}) {
  return detail::form_scan(detail::Prepare{detail::as_sort_options(options)}, in, out, nullptr, op);
}

template <detail::KeyArray In, detail::KeyOutput Out>
[[nodiscard]] Plan plan_exclusive_scan(In&& in, Out&& out, const detail::ValueOf<Out>& init,
                                       const ScanOptions& options = {}) {
  return detail::form_scan(detail::Prepare{detail::as_sort_options(options)}, in, out, &init);
}
template <detail::ArrayLike In, detail::ScanOutput<In> Out, detail::UserOrder Op>
[[nodiscard]] Plan plan_exclusive_scan(In&& in, Out&& out, const detail::ValueOf<Out>& init, const Op& op,
                                       const ScanOptions& options = {}) {
  return detail::form_scan(detail::Prepare{detail::as_sort_options(options)}, in, out, &init, op);
}

}  // namespace lanesort
