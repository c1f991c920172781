// Merges of two sorted arrays, along an axis.
//
// Both inputs are in the order that the options, or an `order` from `by(...)` or `less(...)`, describe. Merges are
// stable: of equal keys, those of `a` come first. Inputs that are not sorted give an unspecified result. Scratch,
// timing and errors are as for the sorts.
#pragma once

#include <lanesort/plan.hpp>

namespace lanesort {

/// Along the axis, `out` is as long as `a` and `b` together. Their other dimensions agree.
template <detail::ArrayLike A, detail::InputLike<A> B, detail::OutputLike<A> Out>
void merge(A&& a, B&& b, Out&& out, const MergeOptions& options = {}) {
  detail::form_keyed({detail::Operation::merge}, detail::Execute{detail::as_sort_options(options)}, a, b, out);
}
template <detail::ArrayLike A, detail::InputLike<A> B, detail::OutputLike<A> Out>
[[nodiscard]] Plan plan_merge(A&& a, B&& b, Out&& out, const MergeOptions& options = {}) {
  return detail::form_keyed({detail::Operation::merge}, detail::Prepare{detail::as_sort_options(options)}, a, b, out);
}
template <detail::ArrayLike A, detail::InputLike<A> B, detail::OutputLike<A> Out, detail::UserOrder Order>
void merge(A&& a, B&& b, Out&& out, const Order& order, const MergeOptions& options = {}) {
  detail::form_ordered({detail::Operation::merge}, detail::Execute{detail::as_sort_options(options)}, order, a, b, out);
}
template <detail::ArrayLike A, detail::InputLike<A> B, detail::OutputLike<A> Out, detail::UserOrder Order>
[[nodiscard]] Plan plan_merge(A&& a, B&& b, Out&& out, const Order& order, const MergeOptions& options = {}) {
  return detail::form_ordered({detail::Operation::merge}, detail::Prepare{detail::as_sort_options(options)}, order, a,
                              b, out);
}

/// Each value, of any trivially copyable type, goes where its key does.
template <detail::ArrayLike A, detail::ArrayLike AValues, detail::InputLike<A> B, detail::InputLike<AValues> BValues,
          detail::OutputLike<A> Out, detail::OutputLike<AValues> OutValues>
void merge_by_key(A&& a, AValues&& a_values, B&& b, BValues&& b_values, Out&& out, OutValues&& out_values,
                  const MergeOptions& options = {}) {
  detail::form_keyed({detail::Operation::merge_by_key}, detail::Execute{detail::as_sort_options(options)}, a, a_values,
                     b, b_values, out, out_values);
}
template <detail::ArrayLike A, detail::ArrayLike AValues, detail::InputLike<A> B, detail::InputLike<AValues> BValues,
          detail::OutputLike<A> Out, detail::OutputLike<AValues> OutValues>
[[nodiscard]] Plan plan_merge_by_key(A&& a, AValues&& a_values, B&& b, BValues&& b_values, Out&& out,
                                     OutValues&& out_values, const MergeOptions& options = {}) {
  return detail::form_keyed({detail::Operation::merge_by_key}, detail::Prepare{detail::as_sort_options(options)}, a,
                            a_values, b, b_values, out, out_values);
}
template <detail::ArrayLike A, detail::ArrayLike AValues, detail::InputLike<A> B, detail::InputLike<AValues> BValues,
          detail::OutputLike<A> Out, detail::OutputLike<AValues> OutValues, detail::UserOrder Order>
void merge_by_key(A&& a, AValues&& a_values, B&& b, BValues&& b_values, Out&& out, OutValues&& out_values,
                  const Order& order, const MergeOptions& options = {}) {
  detail::form_ordered({detail::Operation::merge_by_key}, detail::Execute{detail::as_sort_options(options)}, order, a,
                       a_values, b, b_values, out, out_values);
}
template <detail::ArrayLike A, detail::ArrayLike AValues, detail::InputLike<A> B, detail::InputLike<AValues> BValues,
          detail::OutputLike<A> Out, detail::OutputLike<AValues> OutValues, detail::UserOrder Order>
[[nodiscard]] Plan plan_merge_by_key(A&& a, AValues&& a_values, B&& b, BValues&& b_values, Out&& out,
                                     OutValues&& out_values, const Order& order, const MergeOptions& options = {}) {
  return detail::form_ordered({detail::Operation::merge_by_key}, detail::Prepare{detail::as_sort_options(options)},
                              order, a, a_values, b, b_values, out, out_values);
}

}  // namespace lanesort
