// One top_k or searchsorted, run on a device and compared with the reference bit for bit.
#pragma once

#include "support/sort_case.hpp"

namespace lanesort::test {

/// Takes from `c` its keys, shape, order, index type, strides and count.
testing::AssertionResult selects_right(const Device& device, const SortCase& c, std::int64_t k);

/// `c` describes the array, whose rows are sorted first. Half of the needles are elements of it.
testing::AssertionResult searches_right(const Device& device, const SortCase& c, const Shape& needle_shape, Side side);

}  // namespace lanesort::test
