// An array on a device beside a host copy of all the memory around it. A test writes what it expects into the copy and
// compares every byte, so a stray write fails as a wrong result does.
#pragma once

#include <gtest/gtest.h>

#include <vector>

#include <lanesort/array.hpp>

#include "support/keys.hpp"

namespace lanesort::test {

enum class Strides : std::uint8_t {
  row_major,
  column_major,
  scrambled,  // The axes in any order, some reversed and some with gaps.
  broadcast,  // Scrambled, with some strides zero. For inputs only.
};

/// The nearest that an output can have.
inline Strides writable(Strides strides) { return strides == Strides::broadcast ? Strides::scrambled : strides; }

class Mirror {
 public:
  /// It holds `elements` in row-major order, or else random bytes.
  Mirror(const Device& device, Element element, const Shape& shape, Strides strides, Random& random,
         const Bytes& elements = {});

  [[nodiscard]] const detail::ArrayRef& array() const { return array_; }
  /// The same array in the host copy.
  [[nodiscard]] detail::ArrayRef on_host() const;

  /// The host copies of the elements of each slice along `axis`, which may be `all_axes`, in row-major order.
  [[nodiscard]] std::vector<std::vector<std::byte*>> slices(int axis);

  /// Waits for the device, and compares.
  [[nodiscard]] testing::AssertionResult matches() const;

 private:
  Bytes host_;
  detail::Allocation memory_;
  detail::ArrayRef array_;
};

std::vector<const Mirror*> pointers_to(const std::vector<Mirror>& mirrors);

/// The bytes of integers of the given type.
Bytes bytes_of(DType type, const std::vector<std::int64_t>& numbers);

/// A 1-D mirror of them.
Mirror mirror_of(const Device& device, DType type, const std::vector<std::int64_t>& numbers, Random& random);

}  // namespace lanesort::test
