// Binary search. All slices have one length, so a batch of needles takes each step together: their probes are fetched
// side by side, and compared in vectors.

#include <array>

#include <lanesort/detail/host_loops.hpp>

#include "core/arithmetic.hpp"
#include "cpu/runtime/move.hpp"
#include "cpu/runtime/scratch.hpp"
#include "cpu/runtime/work.hpp"
#include "cpu/select/window_search.hpp"
#include "cpu/simd/loop_kernels.hpp"
#include "ops/search.hpp"

namespace lanesort::cpu {
namespace {

constexpr std::size_t most_batch = 256;
constexpr std::size_t search_grain = 2048;

// Fewer needles in a slice do not repay the search for their window, unless the call has only one or two.
constexpr std::size_t least_windowed = 64;

using Places = std::array<std::uint64_t, most_batch>;
using Flags = std::array<std::uint32_t, most_batch>;

/// An array addressed from its lowest element, so that no offset is negative.
class Source {
 public:
  Source(const Slices& slices, const Operand& array) : slices_(slices), array_(array) {
    origin_ = std::min<std::int64_t>(0, array.stride * std::max<std::int64_t>(slices.length - 1, 0));
    for (int d = 0; d < slices.rank; ++d) {
      origin_ += std::min<std::int64_t>(0, array.slice_strides[d] * (slices.shape[d] - 1));
    }
  }

  [[nodiscard]] std::uint64_t start(std::size_t slice) const {
    return static_cast<std::uint64_t>(array_.slice_start(slices_, static_cast<std::int64_t>(slice)) - origin_);
  }
  [[nodiscard]] std::uint64_t stride() const { return static_cast<std::uint64_t>(array_.stride); }

  /// Gathers the element that is `ahead` steps past each place in its slice.
  void fetch(const Places& places, std::size_t ahead, std::size_t size, std::byte* to) const {
    const std::int64_t offset = origin_ + static_cast<std::int64_t>(ahead) * array_.stride;
    gather(array_.host() + offset * array_.element.bytes, places.data(), to, size, array_.element.bytes);
  }

 private:
  Slices slices_;
  const Operand& array_;
  std::int64_t origin_;
};

class Search {
 public:
  explicit Search(const SearchProblem& problem)
      : problem_(problem),
        callable_(problem.callable),
        sorted_(problem.slices, problem.sorted),
        needles_(with_length(problem.slices, problem.needle_count), problem.needles),
        bytes_(problem.sorted.element.bytes),
        batch_(std::clamp<std::size_t>(std::bit_floor(16384 / bytes_), 1, most_batch)),
        parts_(callable_ != nullptr ? callable_->key_parts : std::span(&problem.sorted.element.type, 1)),
        rows_(round_up(std::min(batch_, static_cast<std::size_t>(problem.needle_count) * count_of(problem.slices)),
                       16)) {}

  /// Needles and probes, a table of keys, and the needles' codes.
  [[nodiscard]] std::size_t scratch_bytes() const {
    return round_up<std::size_t>(2 * elements_bytes() + 2 * parts_.size() * column_bytes(), alignment());
  }

  /// Searches for the needles from number `first` to `end`. Needles are numbered across all slices.
  void find(std::size_t first, std::size_t end, std::byte* scratch) const {
    const auto in_slice = static_cast<std::size_t>(problem_.needle_count);
    if (callable_ != nullptr || (in_slice < least_windowed && in_slice * count_of(problem_.slices) > 2)) {
      return find_in_step(first, end, {0, length_of(problem_.slices)}, scratch);
    }
    const KeyFormat format(parts_[0], problem_.order);
    if (format.bytes <= 4) return find_by_windows<std::uint32_t>(format, first, end, scratch);
    if (format.bytes == 8) return find_by_windows<std::uint64_t>(format, first, end, scratch);
    find_by_windows<u128>(format, first, end, scratch);
  }

 private:
  template <class Code>
  void find_by_windows(const KeyFormat& format, std::size_t first, std::size_t end, std::byte* scratch) const {
    const std::size_t length = length_of(problem_.slices);
    const auto in_slice = static_cast<std::size_t>(problem_.needle_count);
    const std::size_t most = in_slice < least_windowed ? 1 : WindowSearch<Code>::most_needles;
    std::size_t next = first;
    for (std::size_t slice = first / in_slice; next < end; ++slice) {
      WindowSearch<Code> search(problem_, format, slice);
      for (const std::size_t last = std::min(end, (slice + 1) * in_slice); next < last;) {
        const std::size_t count = std::min(most, last - next);
        const std::optional<Window> window = search.try_find(next - slice * in_slice, count);
        // These needles are scattered, and those that follow most likely are too.
        if (window && window->size > length / 2) return find_in_step(next, end, {0, length}, scratch);
        if (window) find_in_step(next, next + count, *window, scratch);
        next += count;
      }
    }
  }

  void find_in_step(std::size_t first, std::size_t end, Window window, std::byte* scratch) const {
    for (; first < end; first += batch_) find_batch(first, std::min(batch_, end - first), window, scratch);
  }

  void find_batch(std::size_t first, std::size_t size, Window window, std::byte* scratch) const {
    std::byte* const needles = scratch;
    std::byte* const probes = needles + elements_bytes();
    std::byte* const table = probes + elements_bytes();
    std::byte* const needle_codes = table + parts_.size() * column_bytes();

    Places places;   // The offset of each `found` in the sorted array.
    Places found{};  // Holds the needles' own offsets until the search starts.
    for_each_slice(first, size, [&](std::size_t slice, std::size_t begin, std::size_t slot, std::size_t count) {
      std::fill_n(places.begin() + slot, count, sorted_.start(slice) + window.begin * sorted_.stride());
      const std::uint64_t start = needles_.start(slice);
      for (std::size_t i = 0; i < count; ++i) found[slot + i] = start + (begin + i) * needles_.stride();
    });
    needles_.fetch(found, 0, size, needles);
    for_each_part(needles, size, table, [&]<class Code>(std::size_t part, const Code* codes) {
      std::copy_n(codes, size, reinterpret_cast<Code*>(needle_codes + part * column_bytes()));
    });

    std::fill_n(found.begin(), size, window.begin);
    // The answer is one of the `choices` places from `found` on.
    for (std::size_t choices = window.size + 1; choices > 1; choices -= choices / 2) {
      const std::size_t half = choices / 2;
      sorted_.fetch(places, half - 1, size, probes);
      Flags before;
      std::fill_n(before.begin(), size, problem_.side == Side::right ? 1 : 0);
      if (parts_.empty()) ask_comparator(probes, needles, size, before);
      for_each_part(probes, size, table, [&]<class Code>(std::size_t part, const Code* codes) {
        const auto* const wanted = reinterpret_cast<const Code*>(needle_codes + part * column_bytes());
        for (std::size_t i = 0; i < size; ++i)
          before[i] = (codes[i] < wanted[i]) | (before[i] & (codes[i] == wanted[i]));
      });
      const std::uint64_t leap = half * sorted_.stride();
      for (std::size_t i = 0; i < size; ++i) {
        const std::uint64_t mask = 0 - std::uint64_t{before[i]};
        found[i] += half & mask;
        places[i] += leap & mask;
      }
    }

    for_each_slice(first, size, [&](std::size_t slice, std::size_t begin, std::size_t slot, std::size_t count) {
      const Line indices(problem_.slices, problem_.indices, slice);
      for (std::size_t i = 0; i < count; ++i) indices.set_index(begin + i, found[slot + i]);
    });
  }

  [[nodiscard]] std::size_t alignment() const { return std::max<std::size_t>(64, problem_.sorted.element.alignment); }
  [[nodiscard]] std::size_t elements_bytes() const { return padded(std::min(batch_, rows_) * bytes_); }
  [[nodiscard]] std::size_t column_bytes() const { return rows_ * sizeof(u128); }

  /// Calls `body(slice, begin, slot, count)` for the needles of a batch that belong to each slice.
  template <class Body>
  void for_each_slice(std::size_t first, std::size_t size, const Body& body) const {
    const auto k = static_cast<std::size_t>(problem_.needle_count);
    for (std::size_t slice = first / k, begin = first % k, slot = 0; slot < size; ++slice, begin = 0) {
      const std::size_t count = std::min(k - begin, size - slot);
      body(slice, begin, slot, count);
      slot += count;
    }
  }

  /// Calls `body(part, codes)` for each part of the elements' keys, the least significant first.
  template <class Body>
  void for_each_part(const std::byte* elements, std::size_t size, std::byte* table, const Body& body) const {
    if (parts_.empty()) return;
    if (callable_ != nullptr) callable_->loops->extract(callable_->object, elements, size, table, rows_, 0);
    const std::byte* keys = callable_ != nullptr ? table : elements;
    for (const DType type : parts_.first(parts_.size() - 1)) keys += rows_ * facts_of(type).bytes;
    for (std::size_t part = parts_.size(); part-- > 0;) {
      const KeyFormat format(parts_[part], problem_.order);
      const auto code_as = [&]<class Code>(Code /*type*/) {
        alignas(64) std::array<Code, most_batch> codes;
        code_kernels<Code>().to_codes(keys, size, format, codes.data());
        body(part, codes.data());
      };
      if (format.bytes <= 4) code_as(std::uint32_t{});
      if (format.bytes == 8) code_as(std::uint64_t{});
      if (format.bytes == 16) code_as(u128{});
      if (part > 0) keys -= rows_ * facts_of(parts_[part - 1]).bytes;
    }
  }

  void ask_comparator(const std::byte* probes, const std::byte* needles, std::size_t size, Flags& before) const {
    const bool right = problem_.side == Side::right;
    if (right != problem_.order.descending) std::swap(probes, needles);
    for (std::size_t i = 0; i < size; ++i) {
      before[i] = callable_->loops->bare.less(callable_->object, probes + i * bytes_, needles + i * bytes_) != right;
    }
  }

  const SearchProblem& problem_;
  const Callable* callable_;
  Source sorted_;
  Source needles_;
  std::size_t bytes_;
  std::size_t batch_;
  std::span<const DType> parts_;  // None with a comparator.
  std::size_t rows_;              // The height of the table of keys.
};

void searchsorted(const SearchProblem& problem, Work work) {
  const Search search(problem);
  const std::size_t needles = static_cast<std::size_t>(problem.needle_count) * count_of(problem.slices);
  const int threads = threads_for(needles, search_grain, work.threads());
  const std::size_t worker_bytes = search.scratch_bytes();
  std::byte* const scratch =
      work.take(worker_bytes * static_cast<std::size_t>(threads), problem.sorted.element.alignment);
  if (!work.runs()) return;
  parallel_for(ceil_div(needles, search_grain), threads, [&](std::size_t task, int worker) {
    if (task != 0) throw_if_cancelled();
    search.find(task * search_grain, std::min(needles, (task + 1) * search_grain), scratch + worker * worker_bytes);
  });
}

}  // namespace

Outline outline(const SearchProblem& problem, const Resources& resources) {
  const std::size_t bytes = measure_steps(resources.threads, [&](Work work) { searchsorted(problem, work); });
  return {"binary search", "Many needles descend in step, so that their cache misses overlap.", bytes};
}

void run(const SearchProblem& problem, const Resources& resources) {
  run_steps(problem, resources, [&](Work work) { searchsorted(problem, work); });
}

}  // namespace lanesort::cpu
