// A block's keys are compared with each pivot in turn, and each part's elements are compressed to where it has got to.
#include "composed/host_split.hpp"

#include <algorithm>
#include <cstring>

#include "composed/glue.hpp"
#include "core/layout.hpp"
#include "cpu/runtime/cancellation.hpp"
#include "cpu/simd/compact_kernels.hpp"
#include "cpu/simd/loop_kernels.hpp"
#include "cpu/simd/select_kernels.hpp"

namespace lanesort::composed {
namespace {

constexpr std::size_t split_grain = std::size_t{1} << 16;

template <class Code>
void split_row(const HostSplit& split, const cpu::KeyFormat& format, std::size_t row) {
  const auto length = static_cast<std::size_t>(split.rows.shape[1]);
  const std::size_t count = split.ranks.size();
  const std::size_t bytes = split.out.element.bytes;
  const auto row_start = static_cast<std::int64_t>(row * format.bytes) * split.rows.strides[0];
  const std::byte* const keys = as_operand(split.rows).host() + row_start;
  const auto* const positions =
      reinterpret_cast<const std::uint64_t*>(as_operand(split.positions).host()) + row * count;
  std::byte* const out = as_operand(split.out).host() + row * length * bytes;
  const auto to_codes = cpu::code_kernels<Code>().to_codes;
  const auto toggle_before = cpu::select_kernels<Code>().toggle_before;
  const auto compress = cpu::compact_kernels().compress;

  std::array<Code, most_host_pivots> pivots;
  to_codes(as_operand(split.pivots).host() + row * count * format.bytes, count, format, pivots.data());
  std::array<std::size_t, most_host_pivots + 1> next{};  // Of each part, in `out`.
  for (std::size_t j = 0; j < count; ++j) {
    const std::byte* const pivot = split.as_positions ? reinterpret_cast<const std::byte*>(&positions[j])
                                                      : as_operand(split.pivots).host() + (row * count + j) * bytes;
    std::memcpy(out + split.ranks[j] * bytes, pivot, bytes);
    next[j + 1] = split.ranks[j] + 1;
  }

  alignas(64) std::array<Code, cpu::compact_block> codes;
  alignas(64) std::array<std::uint64_t, cpu::compact_block> numbers;
  for (std::size_t begin = 0; begin < length; begin += cpu::compact_block) {
    const std::size_t size = std::min(cpu::compact_block, length - begin);
    if (begin + row != 0) cpu::throw_if_cancelled(size);
    const std::byte* elements = keys + begin * format.bytes;
    to_codes(elements, size, format, codes.data());
    if (split.as_positions) {
      auto* const indices = reinterpret_cast<std::byte*>(numbers.data());
      cpu::loop_kernels().widths.write_indices(nullptr, size, begin, bytes, indices);
      elements = indices;
    }
    cpu::BlockMask taken{};  // The elements of the earlier parts, and their pivots.
    for (std::size_t j = 0; j <= count; ++j) {
      cpu::BlockMask mask{};
      if (j < count) {
        toggle_before(codes.data(), size, pivots[j], std::clamp<std::size_t>(positions[j], begin, begin + size) - begin,
                      mask.data());
      } else {
        std::fill_n(mask.begin(), size / 64, ~std::uint64_t{0});
        if (size % 64 != 0) mask[size / 64] = (std::uint64_t{1} << size % 64) - 1;
      }
      for (std::size_t word = 0; word * 64 < size; ++word) {
        mask[word] &= ~taken[word];
        taken[word] |= mask[word];
      }
      if (j < count && positions[j] - begin < size)
        taken[(positions[j] - begin) / 64] |= std::uint64_t{1} << positions[j] % 64;
      // A part overflows only if another thread has changed the keys.
      const std::size_t members = cpu::compact_kernels().count(mask);
      if (members == 0 || next[j] + members > (j < count ? static_cast<std::size_t>(split.ranks[j]) : length)) continue;
      compress(elements, size, bytes, mask, members, out + next[j] * bytes);
      next[j] += members;
    }
  }
}

/// Counts each key's rank, which says its part. The ranks are a permutation whatever happens to the keys meanwhile.
template <class Code>
void split_short_rows(const HostSplit& split, const cpu::KeyFormat& format, std::size_t begin, std::size_t end) {
  const auto length = static_cast<std::size_t>(split.rows.shape[1]);
  std::array<std::uint8_t, longest_short_row> part_begins{};  // For each rank, where its part begins.
  for (const std::int64_t rank : split.ranks) {
    std::fill(part_begins.begin() + rank, part_begins.end(), rank + 1);
    part_begins[rank] = static_cast<std::uint8_t>(rank);
  }
  const auto to_codes = cpu::code_kernels<Code>().to_codes;
  std::array<Code, longest_short_row> codes;
  codes.fill(~Code{0});  // Those past the row are below none.
  const std::int64_t pitch = split.rows.strides[0] * split.rows.element.bytes;
  with_width(split.out.element.bytes, [&]<class T>(T /*bits*/) {
    const std::byte* const first = as_operand(split.rows).host();
    T* const parts = host_span<T>(split.out).data();
    for (std::size_t row = begin; row < end; ++row) {
      if (row % 4096 == 4095) cpu::throw_if_cancelled();
      const std::byte* const keys = first + static_cast<std::int64_t>(row) * pitch;
      to_codes(keys, length, format, codes.data());
      std::array<std::uint8_t, longest_short_row> ties{};
      std::array<std::uint8_t, longest_short_row> filled{};
      for (std::size_t i = 0; i < length; ++i) {
        const Code code = codes[i];
        std::size_t below = 0;
        for (std::size_t j = 0; j < length; j += 4) {
          below += (codes[j] < code) + (codes[j + 1] < code) + (codes[j + 2] < code) + (codes[j + 3] < code);
        }
        const std::size_t part = part_begins[below + ties[below]++];
        parts[row * length + part + filled[part]++] =
            split.as_positions ? static_cast<T>(i) : reinterpret_cast<const T*>(keys)[i];
      }
    }
  });
}

}  // namespace

void split_on_host(Steps& steps, const HostSplit& split) {
  if (!steps.runs("split around the pivots")) return;
  const cpu::KeyFormat format(split.rows.element.type, {});
  const auto size = static_cast<std::size_t>(split.rows.size());
  const auto rows = static_cast<std::size_t>(split.rows.shape[0]);
  const int threads = rows == 1 ? 1 : cpu::threads_for(size, split_grain, cpu::thread_count());
  cpu::parallel_ranges(rows, threads, [&](std::size_t begin, std::size_t end) {
    if (split.rows.shape[1] <= longest_short_row) {
      return (format.bytes <= 4 ? split_short_rows<std::uint32_t> : split_short_rows<std::uint64_t>)(split, format,
                                                                                                     begin, end);
    }
    for (std::size_t row = begin; row < end; ++row) {
      (format.bytes <= 4 ? split_row<std::uint32_t> : split_row<std::uint64_t>)(split, format, row);
    }
  });
}

}  // namespace lanesort::composed
