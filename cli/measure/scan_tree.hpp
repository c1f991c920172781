// The association that every device's scans must follow: Sklansky's tree, written as its definition reads.
#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <vector>

namespace lanesort::cli {

/// Scans what the segment `[begin, end)` holds of the aligned block of `size` values at `first`: each half by itself,
/// and then the left half's last value joins each value of the right half.
template <class T, class Op>
void scan_block(std::vector<T>& slice, std::size_t begin, std::size_t end, std::size_t first, std::size_t size,
                const Op& op) {
  if (size == 1 || end <= first || first + size <= begin) return;
  const std::size_t middle = first + size / 2;
  scan_block(slice, begin, end, first, size / 2, op);
  scan_block(slice, begin, end, middle, size / 2, op);
  for (std::size_t i = middle; begin < middle && i < std::min(end, first + size); ++i) {
    slice[i] = op(slice[middle - 1], slice[i]);
  }
}

/// Scans one segment of a slice in place. With `init` it is exclusive.
template <class T, class Op>
void scan_in_tree(std::vector<T>& slice, std::size_t begin, std::size_t end, const T* init, const Op& op) {
  scan_block(slice, begin, end, 0, std::bit_ceil(slice.size()), op);
  for (std::size_t i = end; init != nullptr && i-- > begin;) slice[i] = i == begin ? *init : op(*init, slice[i - 1]);
}

/// The last value of the scan of `term(begin)` to `term(end - 1)`, which are at least one.
template <class Term, class Op>
auto reduce_in_tree(std::size_t begin, std::size_t end, const Term& term, const Op& op) {
  if (end - begin == 1) return term(begin);
  const std::size_t half = std::bit_floor(begin ^ (end - 1));  // Of the smallest aligned block that holds them all.
  const std::size_t middle = (end - 1) / half * half;
  return op(reduce_in_tree(begin, middle, term, op), reduce_in_tree(middle, end, term, op));
}

}  // namespace lanesort::cli
