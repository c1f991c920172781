// A bottom-up merge sort: first within blocks that fit the cache, then across them, with each pass cut evenly among
// threads.

#include "cpu/merge_sort.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <utility>

#include "core/arithmetic.hpp"
#include "cpu/move.hpp"
#include "cpu/thread_pool.hpp"

namespace lanesort::cpu {
namespace {

constexpr std::size_t block_bytes = std::size_t{1} << 17;

// From this length on, two runs are first checked for being in order already.
constexpr std::size_t checked_run = 16;

/// A place in the output of a pass, and how much of its pair's first run comes before it.
struct Cut {
  std::size_t place;
  std::size_t taken;
};

}  // namespace

/// Merges neighbouring runs of `width` records.
struct MergeSort::Pass {
  const std::byte* in;
  std::byte* out;
  std::size_t size;
  std::size_t width;
};

void MergeSort::sort(std::byte* records, std::byte* spare, std::size_t size, int threads) const {
  if (size < 2) return;
  // Reversing before and after keeps ties in order, and spares each comparator a second set of loops.
  if (descending_) reverse(records, spare, size, threads);
  const std::size_t share = threads == 1 ? std::bit_ceil(size) : size / (4 * static_cast<std::size_t>(threads));
  const std::size_t block =
      std::bit_floor(std::max(std::min(block_bytes / bytes_, share), detail::MergeLoops::run_length));
  parallel_for(size <= block ? 1 : ceil_div(size, block), threads, [&](std::size_t i, int /*worker*/) {
    merge_from(1, records + i * block * bytes_, spare + i * block * bytes_, std::min(block, size - i * block), 1);
  });
  merge_from(block, records, spare, size, threads);
  if (descending_) reverse(records, spare, size, threads);
}

void MergeSort::reverse(std::byte* records, std::byte* spare, std::size_t size, int threads) const {
  copy_bytes(records, spare, size * bytes_, threads);
  parallel_ranges(size, threads, [&](std::size_t begin, std::size_t end) {
    copy_grid({spare + (size - 1 - begin) * bytes_, {-1}}, {records + begin * bytes_}, 1, end - begin, bytes_);
  });
}

void MergeSort::merge_from(std::size_t width, std::byte* records, std::byte* spare, std::size_t size,
                           int threads) const {
  std::byte* whole = records;  // A pass leaves its input as it was, so this always holds every record.
  try {
    for (; width < size; std::swap(whole, spare)) {
      if (width == 1) {
        loops_.sort_runs(object_, whole, size, spare);
        width = detail::MergeLoops::run_length;
      } else {
        merge_pairs({whole, spare, size, width}, threads);
        width *= 2;
      }
    }
  } catch (...) {
    copy_bytes(whole, records, size * bytes_);
    throw;
  }
  copy_bytes(whole, records, size * bytes_, threads);
}

void MergeSort::merge_pairs(const Pass& pass, int threads) const {
  const std::size_t pair_size = 2 * pass.width;
  const auto middle_of = [&](std::size_t pair) { return std::min(pair + pass.width, pass.size); };
  const auto at = [&](std::size_t i) { return pass.in + i * bytes_; };

  // Each cut is sought only where it agrees with the one before, so that no comparator can make the parts overlap.
  const auto cut_at = [&](std::size_t place, Cut previous) {
    const std::size_t pair = place & ~(pair_size - 1);
    if (previous.place < pair) previous = {pair, 0};
    const std::size_t middle = middle_of(pair);
    const std::size_t second_size = std::min(pair + pair_size, pass.size) - middle;
    const std::size_t count = place - pair;
    std::size_t low = std::max(previous.taken, count - std::min(count, second_size));
    std::size_t high = std::min(previous.taken + (place - previous.place), middle - pair);
    while (low < high) {
      const std::size_t probe = (low + high) / 2;
      if (loops_.less(object_, at(middle + count - probe - 1), at(pair + probe))) {
        high = probe;
      } else {
        low = probe + 1;
      }
    }
    return Cut{place, low};
  };
  const auto parts = static_cast<std::size_t>(threads);
  std::array<Cut, max_threads + 1> cuts;
  cuts[0] = {0, 0};
  for (std::size_t i = 1; i < parts; ++i) cuts[i] = cut_at(part_begin(pass.size, parts, i), cuts[i - 1]);
  cuts[parts] = {pass.size, middle_of(pass.size & ~(pair_size - 1)) & (pair_size - 1)};

  parallel_for(parts, threads, [&](std::size_t part, int /*worker*/) {
    const Cut last = cuts[part + 1];
    for (Cut from = cuts[part]; from.place < last.place;) {
      const std::size_t pair = from.place & ~(pair_size - 1);
      const Cut to = pair + pair_size <= last.place ? Cut{pair + pair_size, pass.width} : last;
      const std::size_t first_size = to.taken - from.taken;
      merge(at(pair + from.taken), first_size, at(middle_of(pair) + (from.place - pair - from.taken)),
            to.place - from.place - first_size, pass.out + from.place * bytes_);
      from = {to.place, 0};
    }
  });
}

void MergeSort::merge(const std::byte* a, std::size_t a_size, const std::byte* b, std::size_t b_size,
                      std::byte* out) const {
  if (std::min(a_size, b_size) >= checked_run) {
    const bool in_order = !loops_.less(object_, b, a + (a_size - 1) * bytes_);
    if (in_order || loops_.less(object_, b + (b_size - 1) * bytes_, a)) {
      std::copy_n(a, a_size * bytes_, out + (in_order ? 0 : b_size * bytes_));
      std::copy_n(b, b_size * bytes_, out + (in_order ? a_size * bytes_ : 0));
      return;
    }
  }
  loops_.merge(object_, a, a_size, b, b_size, out);
}

}  // namespace lanesort::cpu
