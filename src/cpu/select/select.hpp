// Finding where some keys of a stable sort are, without sorting the rest.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "cpu/simd/key_format.hpp"

namespace lanesort::cpu {

/// The most ranks in one `select_ranks`.
inline constexpr std::size_t most_selected_ranks = 32;

/// Enough for `select_ranks` from up to `size` keys, with up to so many ranks.
std::size_t select_ranks_scratch(const KeyFormat& format, std::size_t size, std::size_t ranks);

/// Replaces each rank by the position of the key that the stable sort puts there. The ranks ascend, and are below
/// `size`. There is at least one.
void select_ranks(const KeyFormat& format, const std::byte* keys, std::size_t size, std::span<std::uint64_t> ranks,
                  int threads, std::byte* scratch);

/// The first `k` keys of the stable sort: in that order if `sorted`, and otherwise in their own.
struct FirstKeys {
  std::size_t k;
  bool sorted;
};

/// Enough for `select_first` from up to `size` keys.
std::size_t select_first_scratch(const KeyFormat& format, std::size_t size, FirstKeys wanted, int threads);

/// The positions of the wanted keys, or of all if there are fewer. They lie in `scratch`. `k` and `size` are not zero.
std::span<const std::uint64_t> select_first(const KeyFormat& format, const std::byte* keys, std::size_t size,
                                            FirstKeys wanted, int threads, std::byte* scratch);

}  // namespace lanesort::cpu
