// One selection, merge or search, run on a device and compared with the reference bit for bit.
#pragma once

#include "support/sort_case.hpp"

namespace lanesort::test {

/// A call that gives a row of results for each slice or segment of the keys that `in` describes.
struct RowsCase {
  SortCase in;
  Operation operation = Operation::kth;
  std::int64_t columns = 1;  // The number of ranks, or k.
  bool sorted = true;
  bool shared_ranks = true;
  std::vector<std::int64_t> ranks;  // In place of random ones.
};

/// An unsorted `top_k`, or a `kth` with or without indices, of any keys in any order.
RowsCase random_rows_case(Operation operation, const Shape& shape, std::int64_t columns, Random& random);

testing::AssertionResult rows_are_right(const Device& device, const RowsCase& c);

/// A sorted `top_k`. Takes from `c` its keys, shape, order, index type, strides and count.
testing::AssertionResult selects_right(const Device& device, const SortCase& c, std::int64_t k);

/// Merges arrays with the keys and options of `c`: one of its shape, and one with `b_length` along the axis, or in all
/// if that is `all_axes`. Given keys are those of both. It has values if `c` is a `sort_by_key`. If the inputs are not
/// `sorted`, it checks only that nothing else is written.
testing::AssertionResult merges_right(const Device& device, const SortCase& c, std::int64_t b_length,
                                      bool sorted = true);

/// `c` describes the array, whose rows are sorted first. Half of the needles are elements of it.
testing::AssertionResult searches_right(const Device& device, const SortCase& c, const Shape& needle_shape, Side side);

}  // namespace lanesort::test
