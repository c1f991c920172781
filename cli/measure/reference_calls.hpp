// The parts of `run_reference` that have files of their own.
#pragma once

#include "reference.hpp"

namespace lanesort::cli {

/// `top_k` and `kth`.
void select_rows(const detail::Call& call, const SortOptions& options);
void merge_slices(const detail::Call& call, const SortOptions& options);
void take_elements(const detail::Call& call, const SortOptions& options);

/// The calls with a total: `copy_if`, `unique`, `run_length_encode` and `reduce_by_key`.
void compact_elements(const detail::Call& call, const SortOptions& options);
void reduce_slices(const detail::Call& call, const SortOptions& options);

}  // namespace lanesort::cli
