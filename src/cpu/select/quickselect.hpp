// A vector quickselect for several ranks at once, among codes that fit the cache.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

namespace lanesort::cpu {

/// The code at a rank of the sorted order, and how many equal codes come before it there.
template <class Code>
struct RankedCode {
  Code code;
  std::size_t ties;
};

/// Fills `found` for `ranks`, which do not fall and are below `size`. `spare` has room for `size` codes, and may be
/// `codes`.
template <class Code>
void quickselect(const Code* codes, std::size_t size, std::span<const std::uint64_t> ranks, RankedCode<Code>* found,
                 Code* spare);

}  // namespace lanesort::cpu
