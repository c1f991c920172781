// The order in which two short sorted runs merge, under any of the library's orders.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>

#include "core/problem.hpp"
#include "cpu/simd/key_format.hpp"

namespace lanesort::cpu {

/// It holds no state, so threads may share it if each has its own scratch.
class TileOrder {
 public:
  TileOrder(const Problem& problem, Element element);

  /// Enough for up to `size` elements.
  [[nodiscard]] std::size_t scratch_bytes(std::size_t size) const;

  /// `elements` has a run of `a_size`, and then one with the rest of `size`. Neither is empty. It writes the position
  /// of each element of their stable merge to `order`, which has each position once even if the runs are not sorted.
  void find(const std::byte* elements, std::size_t a_size, std::size_t size, std::uint32_t* order,
            std::byte* scratch) const;

 private:
  void find_by_parts(const std::byte* table, std::size_t a_size, std::size_t size, std::uint32_t* order,
                     std::byte* scratch) const;

  const Callable* callable_;
  KeyOrder order_;
  std::size_t bytes_;
  std::span<const DType> parts_;     // Of a key function.
  std::optional<KeyFormat> format_;  // Of the key, if there is just one.
};

}  // namespace lanesort::cpu
