#include "cpu/scan/short_rows.hpp"

#include <array>
#include <bit>
#include <cmath>
#include <cstring>
#include <utility>

#include "cpu/runtime/prefetch.hpp"

namespace lanesort::cpu {
namespace {

/// Sklansky's tree over `Size` terms.
template <std::size_t Size, class T>
[[gnu::always_inline]] inline void scan_in_registers(T* sums) {
  if constexpr (Size > 1) {
    constexpr std::size_t half = std::bit_floor(Size - 1);
    scan_in_registers<half>(sums);
    scan_in_registers<Size - half>(sums + half);
#pragma GCC unroll 8
    for (std::size_t i = half; i < Size; ++i) sums[i] = sums[half - 1] + sums[i];
  }
}

template <class T, std::size_t Length>
bool scan_short_rows(const void* in_bytes, void* out_bytes, std::size_t rows, const Sum* init) {
  const auto* in = static_cast<const T*>(in_bytes);
  auto* out = static_cast<T*>(out_bytes);
  T first{};
  if (init != nullptr) std::memcpy(&first, init, sizeof first);
  T total = first;  // A row whose last sum is finite has no NaN.
  for (; rows > 0; --rows, in += Length, out += Length) {
    for (std::size_t line = 0; line < Length * sizeof(T); line += 64) {
      prefetch(in, (4096 + line) / sizeof(T));
      prefetch(out, (4096 + line) / sizeof(T));
    }
    std::array<T, Length> sums;
#pragma GCC unroll 16
    for (std::size_t i = 0; i < Length; ++i) sums[i] = in[i];
    scan_in_registers<Length>(sums.data());
    total += sums.back();
    if (init == nullptr) {
#pragma GCC unroll 16
      for (std::size_t i = 0; i < Length; ++i) out[i] = sums[i];
    } else {
      out[0] = first;
#pragma GCC unroll 16
      for (std::size_t i = 1; i < Length; ++i) out[i] = first + sums[i - 1];
    }
  }
  return !std::isfinite(total);
}

template <class T, std::size_t... Extra>
ShortRowScan scan_for(std::size_t length, std::index_sequence<Extra...> /*lengths*/) {
  static constexpr std::array<ShortRowScan, sizeof...(Extra)> scans = {scan_short_rows<T, 2 + Extra>...};
  return scans[length - 2];
}

}  // namespace

ShortRowScan short_row_scan(DType type, std::size_t length) {
  if (length < 2 || length > longest_short_row) return nullptr;
  constexpr std::make_index_sequence<longest_short_row - 1> lengths;
  if (type == DType::u32) return scan_for<std::uint32_t>(length, lengths);
  if (type == DType::u64) return scan_for<std::uint64_t>(length, lengths);
  if (type == DType::f32) return scan_for<float>(length, lengths);
  return type == DType::f64 ? scan_for<double>(length, lengths) : nullptr;
}

}  // namespace lanesort::cpu
