// Arrays that are sorted but for a short tail, as after appending to a sorted array. The tail is sorted alone, and then
// merged into the `head` of keys that are in order.
#pragma once

#include <cstddef>

#include "cpu/sort/records.hpp"

namespace lanesort::cpu {

/// As `sort_lanes`. Returns false, with nothing done, if sorting all the keys is quicker.
template <class T>
bool try_merge_tail(const T* in, T* out, std::size_t head, std::size_t size, const Codec<T>& codec, int threads);

/// The same for `sort_records`, with its scratch.
bool try_merge_tail(const KeyFormat& format, const Records& records, std::size_t head, std::size_t size, int threads,
                    std::byte* scratch);

}  // namespace lanesort::cpu
