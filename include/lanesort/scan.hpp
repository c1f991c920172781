// Running sums.
//
// A scan converts each element to the type of `out` and accumulates in that, or in float for f16 and bf16. Integers
// wrap. Floats give the same bits on every run on one device. `out` may be `in`. Scratch, timing and errors are as for
// the sorts.
#pragma once

#include <span>

#include <lanesort/detail/forms.hpp>

namespace lanesort {

/// `out[i] = in[0] + ... + in[i]` along the axis.
template <detail::KeyArray In, detail::KeyOutput Out>
void inclusive_scan(In&& in, Out&& out, const ScanOptions& options = {}) {
  detail::form(detail::Operation::inclusive_scan, detail::Execute{detail::as_sort_options(options)}, in, out);
}

/// `out[i] = init + in[0] + ... + in[i - 1]` along the axis.
template <detail::KeyArray In, detail::KeyOutput Out>
void exclusive_scan(In&& in, Out&& out, const detail::ValueOf<Out>& init, const ScanOptions& options = {}) {
  detail::form({.operation = detail::Operation::exclusive_scan, .init = std::as_bytes(std::span(&init, 1))},
               detail::Execute{detail::as_sort_options(options)}, in, out);
}

}  // namespace lanesort
