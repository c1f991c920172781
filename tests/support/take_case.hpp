// One take or take_along_axis, run on a device and compared with the reference bit for bit.
#pragma once

#include "support/sort_case.hpp"

namespace lanesort::test {

struct TakeCase {
  Operation operation = Operation::take;
  Shape in;
  Shape indices;
  Shape out;
  int axis = -1;
  Element element;
  Extent extent;  // A count, if `out` is 1-D.
  int threads = 0;
  std::uint64_t seed = 1;  // Of the strides and the indices.
  Way way = Way::direct;
};

/// Either call, with any elements, on an array of about this shape. It has at most about twice as many results.
TakeCase random_take_case(const Shape& in, int axis, Random& random);

testing::AssertionResult takes_right(const Device& device, const TakeCase& c);

}  // namespace lanesort::test
