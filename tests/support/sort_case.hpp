// One sort of any kind, run on a device and compared with the reference bit for bit.
#pragma once

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <lanesort/detail/call.hpp>

#include "support/mirror.hpp"
#include "support/run_call.hpp"

namespace lanesort::test {

using cli::Ranges;
using detail::Operation;

/// The parts of a 1-D array that a call works on: segments, a count, both or neither.
struct Extent {
  std::optional<Ranges> segments;
  bool as_offsets = false;  // The segments must then be adjacent.
  std::optional<std::int64_t> count;
};

/// An extent's arrays on a device.
class ExtentOnDevice {
 public:
  ExtentOnDevice(const Device& device, const Extent& extent, Random& random);
  [[nodiscard]] SortOptions added_to(SortOptions options, bool on_host = false) const;

  /// The ranges that are each sorted apart, with an element in no segment as a range of its own.
  [[nodiscard]] Ranges ranges(std::int64_t length) const;

 private:
  const Extent& extent_;
  std::vector<Mirror> arrays_;
};

/// Makes `call` on the mirrors' device, and by the reference on their host copies, and compares every byte. `operands`
/// are the call's arrays and then the keys of its columns, of which `call.columns` gives only the directions. A
/// callable must be as in `SortCase`.
testing::AssertionResult agrees_with_reference(detail::Call call, const std::vector<const Mirror*>& operands,
                                               const SortOptions& options, const ExtentOnDevice& extent, Way way);

/// Lengths up to `longest` that are mostly short, with gaps and in any order unless `as_offsets`.
Extent random_segments(std::int64_t length, std::int64_t longest, Random& random);

struct SortCase {
  Operation operation = Operation::sort;  // One of the four sorts, or lexsort.
  DType key = DType::u32;
  Shape shape;
  Pattern pattern = Pattern::random_bits;
  SortOptions options;
  Element value = element_for(DType::u32);
  DType index = DType::u32;
  Strides strides = Strides::row_major;
  Extent extent;
  std::vector<std::pair<DType, bool>> columns;  // Of a lexsort, each with whether it descends.
  Bytes keys;                                   // In place of the pattern.
  std::uint64_t seed = 1;
  Way way = Way::direct;
  Shape row;  // Of the values of a `sort_by_key`.
  /// For selections, merges and runs. The elements are then records of `record_bytes`, given in `keys`, and the
  /// callable must order them as `options.bits` orders the u32 that each starts with.
  const detail::Callable* callable = nullptr;
  std::uint32_t record_bytes = 0;

  [[nodiscard]] Element element() const;
  /// `keys`, or else keys of the pattern, for an array of `size`.
  [[nodiscard]] Bytes elements(std::int64_t size, Random& random) const;
};

std::string describe(const SortCase& c);

/// Any of the four sorts, with any key type, pattern, order and values, on a row-major array.
SortCase random_sort_case(const Shape& shape, Random& random);

testing::AssertionResult sorts_right(const Device& device, const SortCase& c);

}  // namespace lanesort::test
