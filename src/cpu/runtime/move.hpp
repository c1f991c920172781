// Moving elements of any size. No source overlaps its target.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>

#include "core/for_mpi.hpp"
#include "cpu/simd/kernels.hpp"

namespace lanesort::cpu {

/// `to[i] = from[order[i]]`. `to` may be `order`, if their elements are equally wide.
void gather(const std::byte* from, const std::uint32_t* order, std::byte* to, std::size_t size, std::size_t bytes);
void gather(const std::byte* from, const std::uint64_t* order, std::byte* to, std::size_t size, std::size_t bytes);

/// The same, for an unchecked `order` of 4 or 8 bytes. Positions are clamped to `last`.
void gather_clamped(const std::byte* from, std::size_t last, const std::byte* order, std::size_t order_bytes,
                    std::byte* to, std::size_t size, std::size_t bytes);

/// `to[places[i]] = from[i]`, for places that advance in a number of separate runs.
void scatter(const std::byte* from, const std::size_t* places, std::byte* to, std::size_t size, std::size_t bytes);

/// Equally long slices in memory.
struct Grid {
  std::byte* data = nullptr;
  Pitch pitch;

  /// The slices from element `begin` on.
  [[nodiscard]] Grid from(std::size_t begin, std::size_t bytes) const {
    return {data + static_cast<std::ptrdiff_t>(begin * bytes) * pitch.element, pitch};
  }
};

/// Copies `slices` slices of `size` elements, in an order that uses whole cache lines on both sides.
void copy_grid(Grid from, Grid to, std::size_t slices, std::size_t size, std::size_t bytes);

/// Copies contiguous bytes on up to `threads` threads. Does nothing if `to` is `from`.
LANESORT_FOR_MPI void copy_bytes(const std::byte* from, std::byte* to, std::size_t bytes, int threads = 1);

void reverse_elements(std::byte* elements, std::size_t size, std::size_t bytes, int threads);

/// Exchanges the `first` elements with the `second` that follow them. Each group keeps its order.
void rotate_elements(std::byte* elements, std::size_t first, std::size_t second, std::size_t bytes, int threads);

/// Whether all of one or more elements have the same bits.
inline bool all_equal(const std::byte* elements, std::size_t size, std::size_t bytes) {
  const std::size_t last = (size - 1) * bytes;
  return elements[0] == elements[last] && std::memcmp(elements, elements + bytes, last) == 0;
}

}  // namespace lanesort::cpu
