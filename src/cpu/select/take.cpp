// take checks every index before it writes anything, and then gathers a chunk of each slice at a time.

#include "ops/take.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <type_traits>

#include <lanesort/error.hpp>

#include "cpu/runtime/move.hpp"
#include "cpu/runtime/work.hpp"

namespace lanesort::cpu {
namespace {

/// The position that an index names. One that is out of range gives `length` or more.
template <class Index>
std::uint64_t position_of(Index index, std::uint64_t length) {
  if constexpr (std::is_signed_v<Index>) return static_cast<std::uint64_t>(index) + (index < 0 ? length : 0);
  return index;
}

/// The slices without the outer dimensions along which `indices` only repeats.
Slices distinct_slices(Slices slices, const Operand& indices) {
  for (int d = 0; d < slices.rank; ++d) {
    if (indices.slice_strides[d] == 0) slices.shape[d] = 1;
  }
  return slices;
}

template <class Index>
void check_indices(const TakeProblem& problem, int threads) {
  const auto length = static_cast<std::uint64_t>(problem.in_length);
  const Slices slices = distinct_slices(problem.slices, problem.indices);
  for_each_stretch(slices, threads, [&](std::size_t slice, std::size_t begin, std::size_t end) {
    const Line indices(slices, problem.indices, slice);
    for (std::size_t i = begin; i < end; ++i) {
      const auto index = read_once<Index>(indices[i]);
      if (position_of(index, length) < length) continue;
      throw InvalidArgument(fmt::format("index {} is out of range for an axis of {} elements", index, length));
    }
  });
}

/// Whether each index names a contiguous run of elements, one in each of the slices along the last outer dimension.
bool takes_rows(const TakeProblem& problem) {
  const int last = problem.slices.rank - 1;
  return last >= 0 && problem.indices.slice_strides[last] == 0 && problem.in.slice_strides[last] == 1 &&
         problem.out.slice_strides[last] == 1;
}

template <class Index>
void take(const TakeProblem& problem, int threads) {
  check_indices<Index>(problem, threads);
  const auto length = static_cast<std::uint64_t>(problem.in_length);
  Slices slices = problem.slices;
  const std::size_t row = takes_rows(problem) ? slices.shape[--slices.rank] : 1;
  const std::size_t bytes = row * problem.in.element.bytes;
  const bool contiguous =
      problem.in.stride == static_cast<std::int64_t>(row) && problem.out.stride == problem.in.stride;

  for_each_stretch(slices, threads, [&](std::size_t slice, std::size_t begin, std::size_t end) {
    const Line in(problem.slices, problem.in, slice * row);
    const Line indices(problem.slices, problem.indices, slice * row);
    const Line out(problem.slices, problem.out, slice * row);
    std::array<std::uint64_t, 512> positions;
    for (std::size_t first = begin; first < end; first += positions.size()) {
      const std::size_t size = std::min(positions.size(), end - first);
      for (std::size_t i = 0; i < size; ++i) {  // Clamped, since another thread may have changed an index.
        positions[i] = std::min(position_of(read_once<Index>(indices[first + i]), length), length - 1);
      }
      if (contiguous) {
        gather_clamped(in[0], length - 1, reinterpret_cast<const std::byte*>(positions.data()), 8, out[first], size,
                       bytes);
      } else {
        for (std::size_t i = 0; i < size; ++i) std::memcpy(out[first + i], in[positions[i]], bytes);
      }
    }
  });
}

}  // namespace

Outline outline(const TakeProblem& /*problem*/, const Resources& /*resources*/) {
  return {"gather", "The indices are checked, and then each one fetches its element."};
}

void run(const TakeProblem& problem, const Resources& resources) {
  const DType type = problem.indices.element.type;
  const auto typed = type == DType::i32   ? take<std::int32_t>
                     : type == DType::u32 ? take<std::uint32_t>
                     : type == DType::i64 ? take<std::int64_t>
                                          : take<std::uint64_t>;
  typed(problem, thread_count(resources.threads));
}

}  // namespace lanesort::cpu
