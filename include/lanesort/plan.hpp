// Plans: calls that are checked and compiled once, and then run many times.
//
// `plan_sort` and the rest take the arguments of their call, and read only the arrays' devices, types, shapes and
// strides. They throw what the call would, before any data is touched.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include <lanesort/callable.hpp>
#include <lanesort/detail/forms.hpp>

namespace lanesort {
namespace detail {

class Prepared;

struct Rerun {
  const Prepared& prepared;
  const RunOptions& options;
  void operator()(const Call& call) const;
};

template <class X>
concept RunArgument = !std::is_same_v<std::remove_cvref_t<X>, RunOptions>;

template <class A>
concept FirstRunArray = ArrayLike<A> && !std::is_same_v<ValueOf<A>, Column>;

/// Whether `X` is an exclusive scan's first value. Operators that convert to bool are not.
template <class X, class Out>
concept InitFor = std::is_same_v<std::remove_cvref_t<X>, ValueOf<Out>> ||
    (ir::AnyNumber<std::remove_cvref_t<X>>&& std::is_convertible_v<X, ValueOf<Out>>);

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
  /// Arrays:    of the planned devices, types, shapes and strides, except that a 1-D one may be shorter.
  /// Callables: of the planned type and with the same captures. Their run-time arguments may change, and so may `init`.
  /// Options:   segments or a count if, and only if, the plan was made with them.
  /// Timing:    given `options.scratch`, it does not allocate, compile or wait. Runs that overlap need a scratch each.
  /// Errors:    throws `InvalidArgument`, with nothing changed, for arguments that do not fit the plan.
  template <detail::FirstRunArray A>
  void run(A&& keys, const RunOptions& options = {}) const {
    detail::form(detail::Call{}, rerun(options), keys);
  }

  template <detail::FirstRunArray A, detail::RunArgument B>
  void run(A&& a, B&& b, const RunOptions& options = {}) const {
    if constexpr (detail::UserOrder<B>) {
      detail::form_ordered({}, rerun(options), b, a);
    } else {
      detail::form(detail::Call{}, rerun(options), a, b);
    }
  }

  template <detail::ArrayLike A, detail::ArrayLike B, detail::RunArgument C>
  void run(A&& a, B&& b, C&& c, const RunOptions& options = {}) const {
    if constexpr (detail::UserOrder<C>) {
      detail::form_ordered({}, rerun(options), c, a, b);
    } else if constexpr (detail::InitFor<C, B>) {
      const auto init = static_cast<detail::ValueOf<B>>(c);
      detail::form_scan(rerun(options), a, b, &init);
    } else if constexpr (detail::ArrayLike<C>) {
      detail::form(detail::Call{}, rerun(options), a, b, c);
    } else {
      detail::form_scan(rerun(options), a, b, nullptr, std::forward<C>(c));
    }
  }

  template <detail::ArrayLike A, class B, class C, detail::RunArgument D>
  void run(A&& a, B&& b, C&& c, D&& d, const RunOptions& options = {}) const {
    if constexpr (!detail::ArrayLike<B>) {
      detail::form({.k = static_cast<std::int64_t>(b)}, rerun(options), a, c, d);
    } else if constexpr (detail::UserOrder<D>) {
      detail::form_ordered({}, rerun(options), d, a, b, c);
    } else {
      const auto init = static_cast<detail::ValueOf<B>>(c);
      detail::form_scan(rerun(options), a, b, &init, std::forward<D>(d));
    }
  }

  template <detail::ArrayLike In, detail::Output Values, detail::Output Indices, detail::UserOrder Order>
  void run(In&& in, std::int64_t k, Values&& values, Indices&& indices, const Order& order,
           const RunOptions& options = {}) const {
    detail::form_ordered({.k = k}, rerun(options), order, in, values, indices);
  }

  template <detail::Output Indices>
  void run(const std::vector<Column>& columns, Indices&& indices, const RunOptions& options = {}) const {
    detail::form({.columns = columns}, rerun(options), indices);
  }

  /// For the library's own use.
  Plan(const detail::Call& call, const SortOptions& options);

 private:
  [[nodiscard]] detail::Rerun rerun(const RunOptions& options) const { return {*prepared_, options}; }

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
  return detail::form({.operation = detail::Operation::top_k, .k = k},
                      detail::Prepare{detail::as_sort_options(options)}, in, values, indices);
}
template <detail::ArrayLike In, detail::OutputLike<In> Values, detail::IndexOutput Indices, detail::UserOrder Order>
[[nodiscard]] Plan plan_top_k(In&& in, std::int64_t k, Values&& values, Indices&& indices, const Order& order,
                              const TopKOptions& options = {}) {
  return detail::form_ordered({.operation = detail::Operation::top_k, .k = k},
                              detail::Prepare{detail::as_sort_options(options)}, order, in, values, indices);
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
