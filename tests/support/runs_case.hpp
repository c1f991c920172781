// One compaction or reduction, run on a device and compared with the reference bit for bit.
#pragma once

#include "support/scan_case.hpp"

namespace lanesort::test {

struct BuiltinOperator {
  DType in = DType::f32;
  DType out = DType::f32;
  detail::Reduction reduction = detail::Reduction::sum;
};

/// Any operator, between any types that the device can sum.
BuiltinOperator random_operator(const Device& device, Random& random);

/// Keys in runs whose lengths have a random scale. Neighbouring runs may tie, with the same bits or not.
Bytes keys_in_runs(DType type, std::int64_t length, Random& random);

/// Any keys in runs, layout, count and way. In a `copy_if`, the keys are the flags and the values are the elements.
SortCase random_runs_case(Operation operation, const Shape& shape, Random& random);

/// `c.operation` is one of the four calls with a total. Only `reduce_by_key` has a use for `op`.
testing::AssertionResult compacts_right(const Device& device, const SortCase& c, const BuiltinOperator& op = {});

/// Takes from `c` its shape, axis, strides, extent, threads and way, and any given keys as the terms.
testing::AssertionResult reduces_right(const Device& device, const SortCase& c, const BuiltinOperator& op = {});

}  // namespace lanesort::test
