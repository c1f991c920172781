#include "cpu/sort/presorted.hpp"

#include <algorithm>
#include <array>

#include "cpu/runtime/cancellation.hpp"
#include "cpu/runtime/move.hpp"
#include "cpu/simd/loop_kernels.hpp"

namespace lanesort::cpu {
namespace {

constexpr std::size_t thread_grain_bytes = std::size_t{1} << 20;

template <class Code>
Presorted presortedness_by(const KeyFormat& format, const std::byte* keys, std::size_t size) {
  const CodeKernels<Code>& kernels = code_kernels<Code>();
  alignas(64) std::array<Code, 512> codes;
  std::size_t descents = 0;
  for (std::size_t pairs = 0; pairs + 1 < size;) {
    // Most input fails within its first few keys.
    const std::size_t count = std::min(pairs == 0 ? 33 : codes.size(), size - pairs);
    kernels.to_codes(keys + pairs * format.bytes, count, format, codes.data());
    const std::size_t head = descents == 0 ? pairs : 0;
    descents += kernels.descents(codes.data(), count);
    pairs += count - 1;
    if (descents != 0 && descents != pairs) return {Presortedness::unsorted, head};
  }
  return {descents == 0 ? Presortedness::sorted : Presortedness::reversed};
}

void copy_records(const Records& records, std::size_t key_bytes, std::size_t size) {
  if (records.sorted_keys != nullptr) copy_bytes(records.keys, records.sorted_keys, size * key_bytes);
  if (records.values != nullptr) {
    copy_bytes(records.values, records.sorted_values, size * records.value_bytes);
  } else if (records.value_bytes != 0) {
    loop_kernels().widths.write_indices(nullptr, size, records.first_position, records.value_bytes,
                                        records.sorted_values);
  }
}

}  // namespace

bool copy_in_order(const Records& records, std::size_t key_bytes, std::size_t size, int threads) {
  if (records.sorted_keys == records.keys && records.sorted_values == records.values) return true;
  const std::size_t bytes = size * std::max(key_bytes, records.value_bytes);
  return parallel_until_cancelled(size, threads_for(bytes, thread_grain_bytes, threads),
                                  [&](std::size_t begin, std::size_t end) {
                                    copy_records(records.from(begin, key_bytes), key_bytes, end - begin);
                                  });
}

bool finish_presorted(Presortedness presortedness, const Records& records, std::size_t key_bytes, std::size_t size,
                      int threads) {
  if (presortedness == Presortedness::unsorted) return false;
  if (!copy_in_order(records, key_bytes, size, threads) || presortedness == Presortedness::sorted) return true;
  if (records.sorted_keys != nullptr) reverse_elements(records.sorted_keys, size, key_bytes, threads);
  if (records.value_bytes != 0) reverse_elements(records.sorted_values, size, records.value_bytes, threads);
  return true;
}

Presorted presortedness_of(const KeyFormat& format, const std::byte* keys, std::size_t size) {
  if (all_equal(keys, size, format.bytes)) return {Presortedness::sorted};
  if (format.bytes <= 4) return presortedness_by<std::uint32_t>(format, keys, size);
  return format.bytes == 8 ? presortedness_by<std::uint64_t>(format, keys, size)
                           : presortedness_by<u128>(format, keys, size);
}

}  // namespace lanesort::cpu
