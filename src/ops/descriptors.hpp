// The descriptor of each `Operation`.
#pragma once

#include "ops/op.hpp"

namespace lanesort::ops {

using enum Parameter::Access;
using enum Parameter::Holds;

extern const Op sort, sort_copy, argsort, sort_by_key, top_k, lexsort, searchsorted, inclusive_scan, exclusive_scan,
    convert, take, take_along_axis, kth, kth_values, merge, merge_by_key, copy_if, copy_where, unique,
    run_length_encode, reduce_by_key, reduce;

/// In the order of `Operation`.
inline constexpr std::array descriptors{
    &sort,         &sort_copy,         &argsort,        &sort_by_key,  &top_k,   &lexsort,
    &searchsorted, &inclusive_scan,    &exclusive_scan, &convert,      &take,    &take_along_axis,
    &kth,          &kth_values,        &merge,          &merge_by_key, &copy_if, &copy_where,
    &unique,       &run_length_encode, &reduce_by_key,  &reduce};

}  // namespace lanesort::ops
