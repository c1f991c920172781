// Sorts a long slice of 8- or 16-bit integers by counting each value, which takes no temporary file.
#pragma once

#include <cstdint>

#include "../array_file.hpp"
#include "job.hpp"

namespace lanesort::cli {

inline bool can_count(Element key) { return is_integer(key.type) && key.bytes <= 2; }

/// It takes the job's arena.
void sort_by_counting(DiskJob& job, const ArrayFile& from, const ArrayFile& to, std::int64_t size);

}  // namespace lanesort::cli
