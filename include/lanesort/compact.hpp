// Calls that keep some of their input, in its order.
//
// Arrays: the input may have any shape, and is taken in row-major order. Outputs are 1-D, have room for all of the
// input,
//         and share no element with it. Only the results are written.
// Total:  one 32- or 64-bit integer on the arrays' device, or on the host a plain variable. The call writes the number
// of
//         results there and does not wait, and a later call takes it as its `count`.
// Runs:   neighbouring keys are in one run if they tie in a sort, except that each NaN stands alone. An `order`, from
//         `by(...)` or `less(...)`, takes the place of the keys' own.
//
// Scratch, timing and errors are as for the sorts.
#pragma once

#include <array>

#include <lanesort/plan.hpp>

namespace lanesort {

/// Copies the elements whose flag in `keep`, which has the shape of `in`, is not zero.
template <detail::ArrayLike In, detail::KeyArray Keep, detail::OutputLike<In> Out, detail::Total Total>
void copy_if(In&& in, Keep&& keep, Out&& out, Total&& total, const CopyIfOptions& options = {}) {
  detail::form(detail::Operation::copy_if, detail::Execute{detail::as_sort_options(options)}, in, keep, out, total);
}
template <detail::ArrayLike In, detail::KeyArray Keep, detail::OutputLike<In> Out, detail::Total Total>
[[nodiscard]] Plan plan_copy_if(In&& in, Keep&& keep, Out&& out, Total&& total, const CopyIfOptions& options = {}) {
  return detail::form(detail::Operation::copy_if, detail::Prepare{detail::as_sort_options(options)}, in, keep, out,
                      total);
}

/// Copies the elements for which `keep(element)` is true. `by(keep, arguments...)` gives it run-time arguments.
template <detail::ArrayLike In, detail::NotAnArray Keep, detail::OutputLike<In> Out, detail::Total Total>
void copy_if(In&& in, const Keep& keep, Out&& out, Total&& total, const CopyIfOptions& options = {}) {
  const std::array arrays{detail::erase(in), detail::erase(out), detail::erase(total)};
  detail::bind<detail::PredicateBinding<detail::ValueOf<In>, detail::may_be_on_gpu<In>>>(
      {detail::Operation::copy_where, arrays}, detail::Execute{detail::as_sort_options(options)}, keep);
}
template <detail::ArrayLike In, detail::NotAnArray Keep, detail::OutputLike<In> Out, detail::Total Total>
[[nodiscard]] Plan plan_copy_if(In&& in, const Keep& keep, Out&& out, Total&& total,
                                const CopyIfOptions& options = {}) {
  const std::array arrays{detail::erase(in), detail::erase(out), detail::erase(total)};
  return detail::bind<detail::PredicateBinding<detail::ValueOf<In>, detail::may_be_on_gpu<In>>>(
      {detail::Operation::copy_where, arrays}, detail::Prepare{detail::as_sort_options(options)}, keep);
}

/// Copies the first element of each run, as `std::unique_copy` does.
template <detail::ArrayLike In, detail::OutputLike<In> Out, detail::Total Total>
void unique(In&& in, Out&& out, Total&& total, const UniqueOptions& options = {}) {
  detail::form_keyed({detail::Operation::unique}, detail::Execute{detail::as_sort_options(options)}, in, out, total);
}
template <detail::ArrayLike In, detail::OutputLike<In> Out, detail::Total Total>
[[nodiscard]] Plan plan_unique(In&& in, Out&& out, Total&& total, const UniqueOptions& options = {}) {
  return detail::form_keyed({detail::Operation::unique}, detail::Prepare{detail::as_sort_options(options)}, in, out,
                            total);
}
template <detail::ArrayLike In, detail::OutputLike<In> Out, detail::Total Total, detail::UserOrder Order>
void unique(In&& in, Out&& out, Total&& total, const Order& order, const UniqueOptions& options = {}) {
  detail::form_ordered({detail::Operation::unique}, detail::Execute{detail::as_sort_options(options)}, order, in, out,
                       total);
}
template <detail::ArrayLike In, detail::OutputLike<In> Out, detail::Total Total, detail::UserOrder Order>
[[nodiscard]] Plan plan_unique(In&& in, Out&& out, Total&& total, const Order& order,
                               const UniqueOptions& options = {}) {
  return detail::form_ordered({detail::Operation::unique}, detail::Prepare{detail::as_sort_options(options)}, order, in,
                              out, total);
}

/// Writes the first key of each run, and `total + 1` offsets: where each run begins, and where the last one ends. So
/// `{.segments = Segments::from_offsets(offsets), .count = total}` makes each run a segment.
template <detail::ArrayLike In, detail::OutputLike<In> Keys, detail::IndexOutput Offsets, detail::Total Total>
void run_length_encode(In&& in, Keys&& keys, Offsets&& offsets, Total&& total, const UniqueOptions& options = {}) {
  detail::form_keyed({detail::Operation::run_length_encode}, detail::Execute{detail::as_sort_options(options)}, in,
                     keys, offsets, total);
}
template <detail::ArrayLike In, detail::OutputLike<In> Keys, detail::IndexOutput Offsets, detail::Total Total>
[[nodiscard]] Plan plan_run_length_encode(In&& in, Keys&& keys, Offsets&& offsets, Total&& total,
                                          const UniqueOptions& options = {}) {
  return detail::form_keyed({detail::Operation::run_length_encode}, detail::Prepare{detail::as_sort_options(options)},
                            in, keys, offsets, total);
}
template <detail::ArrayLike In, detail::OutputLike<In> Keys, detail::IndexOutput Offsets, detail::Total Total,
          detail::UserOrder Order>
void run_length_encode(In&& in, Keys&& keys, Offsets&& offsets, Total&& total, const Order& order,
                       const UniqueOptions& options = {}) {
  detail::form_ordered({detail::Operation::run_length_encode}, detail::Execute{detail::as_sort_options(options)}, order,
                       in, keys, offsets, total);
}
template <detail::ArrayLike In, detail::OutputLike<In> Keys, detail::IndexOutput Offsets, detail::Total Total,
          detail::UserOrder Order>
[[nodiscard]] Plan plan_run_length_encode(In&& in, Keys&& keys, Offsets&& offsets, Total&& total, const Order& order,
                                          const UniqueOptions& options = {}) {
  return detail::form_ordered({detail::Operation::run_length_encode}, detail::Prepare{detail::as_sort_options(options)},
                              order, in, keys, offsets, total);
}

}  // namespace lanesort
