// Running sums of rows that are too short for vectors, and follow each other in memory.
#pragma once

#include <cstddef>

#include "cpu/simd/sum_kernels.hpp"

namespace lanesort::cpu {

inline constexpr std::size_t longest_short_row = 16;

/// As `SumKernels::scan` on each row, except that NaNs keep whatever bits the additions gave them. Returns
/// whether there may be any.
using ShortRowScan = bool (*)(const void* in, void* out, std::size_t rows, const Sum* init);

/// For the `type` of a `SumKernels`. Null unless that has 4 or 8 bytes, and `length` is from 2 to `longest_short_row`.
ShortRowScan short_row_scan(DType type, std::size_t length);

}  // namespace lanesort::cpu
