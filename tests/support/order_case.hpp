// One call under a user's order, run on a device and compared bit for bit with the standard library.
#pragma once

#include <functional>

#include "support/sort_case.hpp"

namespace lanesort::test {

/// A callable, beside the same order written plainly.
struct UserOrder {
  Element element;
  const detail::Callable* callable = nullptr;
  std::function<void(std::byte* element, Random& random)> make;  // It is given random bytes.
  /// Null for a comparator that lies: then any permutation of each range will do, and only `sort_by_key`, `argsort` and
  /// `sort` can be checked.
  std::function<bool(const std::byte* a, const std::byte* b, bool descending)> before;
};

struct OrderCase {
  Operation operation = Operation::sort;  // One of the four sorts, top_k or searchsorted.
  Shape shape;
  SortOptions options;
  Strides strides = Strides::row_major;
  Extent extent;
  std::int64_t k = 0;  // Or the number of needles in each row.
  Side side = Side::left;
  std::uint32_t value_bytes = 4;
  Way way = Way::direct;
};

testing::AssertionResult orders_right(const Device& device, const UserOrder& order, const OrderCase& c, Random& random);

}  // namespace lanesort::test
