#include "cpu/runtime/move.hpp"

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <type_traits>

#include "cpu/runtime/prefetch.hpp"
#include "cpu/runtime/read_once.hpp"
#include "cpu/runtime/thread_pool.hpp"
#include "cpu/simd/loop_kernels.hpp"

namespace lanesort::cpu {
namespace {

// Passes the common sizes as constants, which turns each `memcpy` into one move. Everything is inlined,
// or else the captures would be loaded again after each store.
template <class Body>
[[gnu::always_inline, gnu::flatten]] inline void with_size(std::size_t bytes, const Body& body) {
  switch (bytes) {
    case 1:
      return body(std::integral_constant<std::size_t, 1>());
    case 2:
      return body(std::integral_constant<std::size_t, 2>());
    case 4:
      return body(std::integral_constant<std::size_t, 4>());
    case 8:
      return body(std::integral_constant<std::size_t, 8>());
    case 12:
      return body(std::integral_constant<std::size_t, 12>());
    case 16:
      return body(std::integral_constant<std::size_t, 16>());
    default:
      return body(bytes);
  }
}

template <class Index>
void gather_by(const std::byte* from, const Index* order, std::byte* to, std::size_t size, std::size_t element_bytes) {
  with_size(element_bytes, [=](auto bytes) {
    const auto move = [=](std::size_t i, std::size_t place) {
      std::memcpy(to + i * bytes, from + place * bytes, bytes);
    };
    std::size_t i = 0;
    if constexpr (sizeof(Index) == 4) {
      // This loop is limited by loads, so one load fetches two positions.
#pragma GCC unroll 4
      for (; i + 2 <= size; i += 2) {
        std::uint64_t two = 0;
        std::memcpy(&two, order + i, sizeof two);
        move(i, static_cast<std::uint32_t>(two));
        move(i + 1, two >> 32);
      }
    }
#pragma GCC unroll 4
    for (; i < size; ++i) move(i, order[i]);
  });
}

template <class Index>
void gather_clamped_by(const std::byte* from, std::size_t last, const std::byte* order, std::byte* to, std::size_t size,
                       std::size_t element_bytes) {
  with_size(element_bytes, [=](auto bytes) {
#pragma GCC unroll 4
    for (std::size_t i = 0; i < size; ++i) {
      // Clamping by a branch keeps the comparison off the load's critical path.
      const std::size_t place = read_once<Index>(order + i * sizeof(Index));
      if (place <= last) [[likely]] {
        std::memcpy(to + i * bytes, from + place * bytes, bytes);
      } else {
        std::memcpy(to + i * bytes, from + last * bytes, bytes);
      }
    }
  });
}

template <class T>
bool transpose_as(Grid from, Grid to, std::size_t slices, std::size_t size) {
  if ((reinterpret_cast<std::uintptr_t>(from.data) | reinterpret_cast<std::uintptr_t>(to.data)) % sizeof(T) != 0) {
    return false;
  }
  const auto* in = reinterpret_cast<const T*>(from.data);
  auto* out = reinterpret_cast<T*>(to.data);
  if (from.pitch.slice == 1 && to.pitch.element == 1) {
    lane_kernels<T>().transpose(in, from.pitch.element, out, to.pitch.slice, size, slices);
    return true;
  }
  if (from.pitch.element == 1 && to.pitch.slice == 1) {
    lane_kernels<T>().transpose(in, from.pitch.slice, out, to.pitch.element, slices, size);
    return true;
  }
  return false;
}

void copy_elements(Grid from, Grid to, std::ptrdiff_t slices, std::ptrdiff_t size, std::size_t element_bytes) {
  with_size(element_bytes, [=](auto bytes) {
    // Few enough lines to stay cached from one slice to the next, even if a stride maps them all to one set.
    const std::ptrdiff_t stretch = slices == 1 ? size : 8;
    const auto step = static_cast<std::ptrdiff_t>(bytes);
    for (std::ptrdiff_t begin = 0; begin < size; begin += stretch) {
      const std::ptrdiff_t end = std::min(size, begin + stretch);
      for (std::ptrdiff_t slice = 0; slice < slices; ++slice) {
        const std::byte* in = from.data + slice * from.pitch.slice * step;
        std::byte* out = to.data + slice * to.pitch.slice * step;
        for (std::ptrdiff_t i = begin; i < end; ++i) {
          std::memcpy(out + i * to.pitch.element * step, in + i * from.pitch.element * step, bytes);
        }
      }
    }
  });
}

}  // namespace

void gather(const std::byte* from, const std::uint32_t* order, std::byte* to, std::size_t size, std::size_t bytes) {
  gather_by(from, order, to, size, bytes);
}

void gather(const std::byte* from, const std::uint64_t* order, std::byte* to, std::size_t size, std::size_t bytes) {
  gather_by(from, order, to, size, bytes);
}

void gather_clamped(const std::byte* from, std::size_t last, const std::byte* order, std::size_t order_bytes,
                    std::byte* to, std::size_t size, std::size_t bytes) {
  if (order_bytes == 4) return gather_clamped_by<std::uint32_t>(from, last, order, to, size, bytes);
  gather_clamped_by<std::uint64_t>(from, last, order, to, size, bytes);
}

void scatter(const std::byte* from, const std::size_t* places, std::byte* to, std::size_t size, std::size_t bytes) {
  with_size(bytes, [=](auto width) {
#pragma GCC unroll 4
    for (std::size_t i = 0; i < size; ++i) {
      std::byte* place = to + places[i] * width;
      std::memcpy(place, from + i * width, width);
      // There are more output streams than the hardware's prefetcher follows.
      prefetch(place, 2 * width + 32);
    }
  });
}

void copy_grid(Grid from, Grid to, std::size_t slices, std::size_t size, std::size_t bytes) {
  const auto count = static_cast<std::ptrdiff_t>(slices);
  if (from.pitch.element == 1 && to.pitch.element == 1) {
    const auto step = static_cast<std::ptrdiff_t>(bytes);
    for (std::ptrdiff_t i = 0; i < count; ++i) {
      std::memcpy(to.data + i * to.pitch.slice * step, from.data + i * from.pitch.slice * step, size * bytes);
    }
    return;
  }
  if (slices > 2 && bytes == 4 && transpose_as<std::int32_t>(from, to, slices, size)) return;
  if (slices > 2 && bytes == 8 && transpose_as<std::int64_t>(from, to, slices, size)) return;
  copy_elements(from, to, count, static_cast<std::ptrdiff_t>(size), bytes);
}

void copy_bytes(const std::byte* from, std::byte* to, std::size_t bytes, int threads) {
  if (from == to || bytes == 0) return;
  parallel_ranges(bytes, threads_for(bytes, std::size_t{1} << 20, threads),
                  [=](std::size_t begin, std::size_t end) { std::memcpy(to + begin, from + begin, end - begin); });
}

void reverse_elements(std::byte* elements, std::size_t size, std::size_t bytes, int threads) {
  parallel_ranges(size / 2, threads_for(size * bytes, std::size_t{1} << 19, threads),
                  [=](std::size_t begin, std::size_t end) {
                    std::byte* front = elements + begin * bytes;
                    std::byte* back = elements + (size - begin) * bytes;
                    if (8 % bytes == 0 && reinterpret_cast<std::uintptr_t>(elements) % bytes == 0) {
                      return loop_kernels().widths.swap_ends(front, back, bytes, end - begin);
                    }
                    with_size(bytes, [&](auto width) {
                      for (std::size_t i = begin; i < end; ++i, front += width, back -= width)
                        std::swap_ranges(back - width, back, front);
                    });
                  });
}

void rotate_elements(std::byte* elements, std::size_t first, std::size_t second, std::size_t bytes, int threads) {
  if (first == 0 || second == 0) return;
  reverse_elements(elements, first, bytes, threads);
  reverse_elements(elements + first * bytes, second, bytes, threads);
  reverse_elements(elements, first + second, bytes, threads);
}

}  // namespace lanesort::cpu
