// Plans: calls that are checked and compiled once, and then run many times.
//
// `plan_sort` and the rest take the arguments of their call, and read only the arrays' devices, types, shapes and
// strides. They throw what the call would, before any data is touched.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <initializer_list>
#include <memory>
#include <span>
#include <string>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

#include <lanesort/callable.hpp>
#include <lanesort/detail/forms.hpp>

namespace lanesort {
namespace detail {

class Prepared;

/// Runs a plan. The call's `operation`, `side`, `sorted` and `reduction` are the plan's own.
void rerun(const Prepared& prepared, const Call& call, const RunOptions& options);
/// Whether the planned call writes a `total`.
bool has_total(const Prepared& prepared);

template <class X>
concept RunArgument = !std::is_same_v<std::remove_cvref_t<X>, RunOptions>;

template <class X, class T>
concept Same = std::is_same_v<std::remove_cv_t<X>, T>;

/// Erases the arguments of a run, whatever the call. `Types` are the elements of the arrays that have come so far.
///
/// A number after the first array is `k`, and a callable there is a predicate. A value after a later array is the
/// `total` if the call has one, and otherwise an element of that array. A last callable is an order or an operator.
template <class... Types>
struct RunEraser {
  static constexpr std::size_t count = sizeof...(Types);
  template <std::size_t i>
  using Type = std::tuple_element_t<std::min(i, count), std::tuple<Types..., void>>;
  using Latest = Type<count - 1>;

  const Prepared& prepared;
  const RunOptions& options;
  std::span<ArrayRef> arrays;

  void operator()(const Call& call) const { rerun(prepared, call, options); }

  template <class X, class... Rest>
  void operator()(Call call, X& argument, Rest&... rest) const {
    // An element may itself look like an array. Only a call of two arrays and no order takes one.
    constexpr bool may_be_element =
        count == 2 && sizeof...(Rest) <= 1 && !((UserOrder<Rest> || ArrayLike<Rest>) || ...);
    constexpr bool is_number = ir::AnyNumber<std::remove_cv_t<X>>;
    if constexpr (Same<X, std::vector<Column>>) {
      call.columns = argument;
      (*this)(call, rest...);
    } else if constexpr (ArrayLike<X> && !(may_be_element && Same<X, Latest>)) {
      add_array<ValueOf<X>>(call, argument, rest...);
    } else if constexpr (count == 1 && sizeof...(Rest) > 0 && !std::is_convertible_v<X, std::int64_t> && !is_number) {
      detail::with_predicate<Type<0>>(
          call, [&](const Call& completed) { (*this)(completed, rest...); }, argument);
    } else if constexpr (UserOrder<X>) {
      const Erased<std::remove_cv_t<X>, Type<0>> erased(argument);
      call.callable = erased.callable();
      (*this)(call, rest...);
    } else if constexpr (count == 1) {
      call.k = static_cast<std::int64_t>(argument);
      (*this)(call, rest...);
    } else if constexpr (PlainIndex<X> && !(may_be_element && std::is_constructible_v<Latest, X>)) {
      add_array<X>(call, argument, rest...);
    } else if constexpr (sizeof...(Rest) > 0 || Same<X, Latest> || is_number) {
      if constexpr (PlainIndex<X> && sizeof...(Rest) == 0) {
        if (has_total(prepared)) return add_array<X>(call, argument);
      }
      const auto element = static_cast<Latest>(argument);
      call.init = std::as_bytes(std::span(&element, 1));
      (*this)(call, rest...);
    } else if constexpr (count == 2) {
      detail::with_operator<Type<0>, Type<1>>(call, *this, argument);
    } else {  // The values of `reduce_by_key`.
      detail::with_operator<Type<1>, Type<3>>(call, *this, argument);
    }
  }

  template <class T, class X, class... Rest>
  void add_array(Call call, X& array, Rest&... rest) const {
    arrays[count] = detail::erase(array);
    call.arrays = arrays.first(count + 1);
    RunEraser<Types..., T>{prepared, options, arrays}(call, rest...);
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
  [[nodiscard]] std::uint64_t scratch_bytes() const;

  /// What was chosen and why, and the launches, in lines of text.
  [[nodiscard]] std::string explain() const;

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
  Plan(const detail::Call& call, const SortOptions& options);

 private:
  template <class... Arguments>
  void run_with(const RunOptions& options, Arguments&... arguments) const {
    std::array<detail::ArrayRef, sizeof...(Arguments)> arrays;
    detail::RunEraser<>{*prepared_, options, arrays}(detail::Call(), arguments...);
  }

  std::shared_ptr<const detail::Prepared> prepared_;
};

namespace detail {

struct Prepare {
  const SortOptions& options;
  Plan operator()(const Call& call) const { return {call, options}; }
};

}  // namespace detail

template <detail::KeyOutput Keys>
[[nodiscard]] Plan plan_sort(Keys&& keys, const SortOptions& options = {}) {
  return detail::form(detail::Operation::sort, detail::Prepare{options}, keys);
}
template <detail::Output Keys, detail::UserOrder Order>
[[nodiscard]] Plan plan_sort(Keys&& keys, const Order& order, const SortOptions& options = {}) {
  return detail::form_ordered({detail::Operation::sort}, detail::Prepare{options}, order, keys);
}

template <detail::KeyArray In, detail::OutputLike<In> Out>
[[nodiscard]] Plan plan_sort_copy(In&& in, Out&& out, const SortOptions& options = {}) {
  return detail::form(detail::Operation::sort_copy, detail::Prepare{options}, in, out);
}
template <detail::ArrayLike In, detail::OutputLike<In> Out, detail::UserOrder Order>
[[nodiscard]] Plan plan_sort_copy(In&& in, Out&& out, const Order& order, const SortOptions& options = {}) {
  return detail::form_ordered({detail::Operation::sort_copy}, detail::Prepare{options}, order, in, out);
}

template <detail::KeyArray Keys, detail::IndexOutput Indices>
[[nodiscard]] Plan plan_argsort(Keys&& keys, Indices&& indices, const SortOptions& options = {}) {
  return detail::form(detail::Operation::argsort, detail::Prepare{options}, keys, indices);
}
template <detail::ArrayLike Keys, detail::IndexOutput Indices, detail::UserOrder Order>
[[nodiscard]] Plan plan_argsort(Keys&& keys, Indices&& indices, const Order& order, const SortOptions& options = {}) {
  return detail::form_ordered({detail::Operation::argsort}, detail::Prepare{options}, order, keys, indices);
}

template <detail::KeyOutput Keys, detail::Output Values>
[[nodiscard]] Plan plan_sort_by_key(Keys&& keys, Values&& values, const SortOptions& options = {}) {
  return detail::form(detail::Operation::sort_by_key, detail::Prepare{options}, keys, values);
}
template <detail::Output Keys, detail::Output Values, detail::UserOrder Order>
[[nodiscard]] Plan plan_sort_by_key(Keys&& keys, Values&& values, const Order& order, const SortOptions& options = {}) {
  return detail::form_ordered({detail::Operation::sort_by_key}, detail::Prepare{options}, order, keys, values);
}

template <detail::KeyArray In, detail::OutputLike<In> Values, detail::IndexOutput Indices>
[[nodiscard]] Plan plan_top_k(In&& in, std::int64_t k, Values&& values, Indices&& indices,
                              const TopKOptions& options = {}) {
  return detail::form({.operation = detail::Operation::top_k, .k = k, .sorted = options.sorted},
                      detail::Prepare{detail::as_sort_options(options)}, in, values, indices);
}
template <detail::ArrayLike In, detail::OutputLike<In> Values, detail::IndexOutput Indices, detail::UserOrder Order>
[[nodiscard]] Plan plan_top_k(In&& in, std::int64_t k, Values&& values, Indices&& indices, const Order& order,
                              const TopKOptions& options = {}) {
  return detail::form_ordered({.operation = detail::Operation::top_k, .k = k, .sorted = options.sorted},
                              detail::Prepare{detail::as_sort_options(options)}, order, in, values, indices);
}

template <detail::KeyArray In, detail::IndexArray Ranks, detail::OutputLike<In> Values, detail::IndexOutput Indices>
[[nodiscard]] Plan plan_kth(In&& in, Ranks&& ranks, Values&& values, Indices&& indices,
                            const KthOptions& options = {}) {
  return detail::form(detail::Operation::kth, detail::Prepare{detail::as_sort_options(options)}, in, ranks, values,
                      indices);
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

template <detail::KeyArray Sorted, detail::InputLike<Sorted> Needles, detail::IndexOutput Indices>
[[nodiscard]] Plan plan_searchsorted(Sorted&& sorted, Needles&& needles, Indices&& indices,
                                     const SearchOptions& options = {}) {
  return detail::form({.operation = detail::Operation::searchsorted, .side = options.side},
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
template <detail::ArrayLike In, detail::ScanOutput<In> Out, detail::ScanOperator Op>
[[nodiscard]] Plan plan_inclusive_scan(In&& in, Out&& out, Op op, const ScanOptions& options = {}) {
  return detail::form_scan(detail::Prepare{detail::as_sort_options(options)}, in, out, nullptr, std::move(op));
}

template <detail::KeyArray In, detail::KeyOutput Out>
[[nodiscard]] Plan plan_exclusive_scan(In&& in, Out&& out, const detail::ValueOf<Out>& init,
                                       const ScanOptions& options = {}) {
  return detail::form_scan(detail::Prepare{detail::as_sort_options(options)}, in, out, &init);
}
template <detail::ArrayLike In, detail::ScanOutput<In> Out, detail::ScanOperator Op>
[[nodiscard]] Plan plan_exclusive_scan(In&& in, Out&& out, const detail::ValueOf<Out>& init, Op op,
                                       const ScanOptions& options = {}) {
  return detail::form_scan(detail::Prepare{detail::as_sort_options(options)}, in, out, &init, std::move(op));
}

}  // namespace lanesort
