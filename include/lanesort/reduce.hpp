// Sums, or results of any operator, of slices, segments and runs of equal keys.
//
// Values are converted and accumulated as in a scan, and `op` is as a scan's. Floats give the same bits on every
// device. Scratch, timing and errors are as for the sorts.
#pragma once

#include <array>
#include <span>
#include <utility>

#include <lanesort/plan.hpp>

namespace lanesort {

/// `init + in[0] + ... + in[n - 1]` along the axis. `out` has the shape of `in` without the axis, or with a length of 1
/// there. With segments, it has an element for each.
template <detail::KeyArray In, detail::KeyOutput Out>
void reduce(In&& in, Out&& out, const detail::ValueOf<Out>& init, const ReduceOptions& options = {}) {
  detail::form({.operation = detail::Operation::reduce, .init = std::as_bytes(std::span(&init, 1))},
               detail::Execute{detail::as_sort_options(options)}, in, out);
}
template <detail::KeyArray In, detail::KeyOutput Out>
[[nodiscard]] Plan plan_reduce(In&& in, Out&& out, const detail::ValueOf<Out>& init,
                               const ReduceOptions& options = {}) {
  return detail::form({.operation = detail::Operation::reduce, .init = std::as_bytes(std::span(&init, 1))},
                      detail::Prepare{detail::as_sort_options(options)}, in, out);
}
template <detail::ArrayLike In, detail::ScanOutput<In> Out, detail::UserOrder Op>
void reduce(In&& in, Out&& out, const detail::ValueOf<Out>& init, const Op& op, const ReduceOptions& options = {}) {
  const std::array arrays{detail::erase(in), detail::erase(out)};
  detail::with_operator<detail::ValueOf<In>, detail::ValueOf<Out>, detail::may_be_on_gpu<In>>(
      {.operation = detail::Operation::reduce, .arrays = arrays, .init = std::as_bytes(std::span(&init, 1))},
      detail::Execute{detail::as_sort_options(options)}, op);
}
template <detail::ArrayLike In, detail::ScanOutput<In> Out, detail::UserOrder Op>
[[nodiscard]] Plan plan_reduce(In&& in, Out&& out, const detail::ValueOf<Out>& init, const Op& op,
                               const ReduceOptions& options = {}) {
  const std::array arrays{detail::erase(in), detail::erase(out)};
  return detail::with_operator<detail::ValueOf<In>, detail::ValueOf<Out>, detail::may_be_on_gpu<In>>(
      {.operation = detail::Operation::reduce, .arrays = arrays, .init = std::as_bytes(std::span(&init, 1))},
      detail::Prepare{detail::as_sort_options(options)}, op);
}

/// The first key of each run, and the sum of its values. Arrays, runs and `total` are as in <lanesort/compact.hpp>.
template <detail::KeyArray Keys, detail::KeyArray Values, detail::OutputLike<Keys> OutKeys, detail::KeyOutput OutValues,
          detail::Total Total>
void reduce_by_key(Keys&& keys, Values&& values, OutKeys&& out_keys, OutValues&& out_values, Total&& total,
                   const UniqueOptions& options = {}) {
  detail::form(detail::Operation::reduce_by_key, detail::Execute{detail::as_sort_options(options)}, keys, values,
               out_keys, out_values, total);
}
template <detail::KeyArray Keys, detail::KeyArray Values, detail::OutputLike<Keys> OutKeys, detail::KeyOutput OutValues,
          detail::Total Total>
[[nodiscard]] Plan plan_reduce_by_key(Keys&& keys, Values&& values, OutKeys&& out_keys, OutValues&& out_values,
                                      Total&& total, const UniqueOptions& options = {}) {
  return detail::form(detail::Operation::reduce_by_key, detail::Prepare{detail::as_sort_options(options)}, keys, values,
                      out_keys, out_values, total);
}
template <detail::KeyArray Keys, detail::ArrayLike Values, detail::OutputLike<Keys> OutKeys,
          detail::ScanOutput<Values> OutValues, detail::Total Total, detail::UserOrder Op>
void reduce_by_key(Keys&& keys, Values&& values, OutKeys&& out_keys, OutValues&& out_values, Total&& total,
                   const Op& op, const UniqueOptions& options = {}) {
  const std::array arrays{detail::erase(keys), detail::erase(values), detail::erase(out_keys),
                          detail::erase(out_values), detail::erase(total)};
  detail::with_operator<detail::ValueOf<Values>, detail::ValueOf<OutValues>, detail::may_be_on_gpu<Values>>(
      {detail::Operation::reduce_by_key, arrays}, detail::Execute{detail::as_sort_options(options)}, op);
}
template <detail::KeyArray Keys, detail::ArrayLike Values, detail::OutputLike<Keys> OutKeys,
          detail::ScanOutput<Values> OutValues, detail::Total Total, detail::UserOrder Op>
[[nodiscard]] Plan plan_reduce_by_key(Keys&& keys, Values&& values, OutKeys&& out_keys, OutValues&& out_values,
                                      Total&& total, const Op& op, const UniqueOptions& options = {}) {
  const std::array arrays{detail::erase(keys), detail::erase(values), detail::erase(out_keys),
                          detail::erase(out_values), detail::erase(total)};
  return detail::with_operator<detail::ValueOf<Values>, detail::ValueOf<OutValues>, detail::may_be_on_gpu<Values>>(
      {detail::Operation::reduce_by_key, arrays}, detail::Prepare{detail::as_sort_options(options)}, op);
}

}  // namespace lanesort
