// Running sums, or running results of any operator.
//
// A scan converts each element to the type of `out` and accumulates in that, or in float for f16 and bf16. Integers
// wrap. Floats are added in one fixed tree, so they give the same bits on every device. `out` may be `in`. Scratch,
// timing and errors are as for the sorts.
//
// `op(a, b)` takes the place of `a + b`. It must be associative and need not commute, and it allows structs.
// <lanesort/callable.hpp> says what it may use.
#pragma once

#include <lanesort/callable.hpp>
#include <lanesort/detail/forms.hpp>

namespace lanesort {

/// `out[i] = in[0] + ... + in[i]` along the axis.
template <detail::KeyArray In, detail::KeyOutput Out>
void inclusive_scan(In&& in, Out&& out, const ScanOptions& options = {}) {
  detail::form_scan(detail::Execute{detail::as_sort_options(options)}, in, out, nullptr);
}
template <detail::ArrayLike In, detail::ScanOutput<In> Out, detail::UserOrder Op>
void inclusive_scan(In&& in, Out&& out, const Op& op, const ScanOptions& options = {}) {
  detail::form_scan(detail::Execute{detail::as_sort_options(options)}, in, out, nullptr, op);
}

/// `out[i] = init + in[0] + ... + in[i - 1]` along the axis.
template <detail::KeyArray In, detail::KeyOutput Out>
void exclusive_scan(In&& in, Out&& out, const detail::ValueOf<Out>& init, const ScanOptions& options = {}) {
  detail::form_scan(detail::Execute{detail::as_sort_options(options)}, in, out, &init);
}
template <detail::ArrayLike In, detail::ScanOutput<In> Out, detail::UserOrder Op>
void exclusive_scan(In&& in, Out&& out, const detail::ValueOf<Out>& init, const Op& op,
                    const ScanOptions& options = {}) {
  detail::form_scan(detail::Execute{detail::as_sort_options(options)}, in, out, &init, op);
}

}  // namespace lanesort
