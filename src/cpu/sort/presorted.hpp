// Records that are in order already, or in exactly the opposite order.
#pragma once

#include <cstddef>

#include "cpu/simd/kernels.hpp"
#include "cpu/sort/records.hpp"

namespace lanesort::cpu {

/// Writes the records to the outputs in their present order. False if it was cancelled.
bool copy_in_order(const Records& records, std::size_t key_bytes, std::size_t size, int threads);

/// Writes the outputs and returns true, unless the records are `unsorted`.
bool finish_presorted(Presortedness presortedness, const Records& records, std::size_t key_bytes, std::size_t size,
                      int threads);

/// Records count as reversed only if no two keys tie.
Presorted presortedness_of(const KeyFormat& format, const std::byte* keys, std::size_t size);

}  // namespace lanesort::cpu
