// Makes the compiler emit CUB's Onesweep kernels, whose instructions are counted. Nothing runs this.
#include <cstdint>

#include <cub/device/device_radix_sort.cuh>

using u32 = std::uint32_t;
using u64 = std::uint64_t;

void instantiate(void* scratch, std::size_t bytes, u32* narrow, u64* wide, int n) {
  cub::DeviceRadixSort::SortKeys(scratch, bytes, narrow, narrow, n);
  cub::DeviceRadixSort::SortPairs(scratch, bytes, narrow, narrow, narrow, narrow, n);
  cub::DeviceRadixSort::SortKeys(scratch, bytes, wide, wide, n);
}
