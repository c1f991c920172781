// Floyd and Rivest's selection. A sample gives *cuts* in the stable order on either side of each wanted rank. One read
// marks the *candidates*, which lie between them, and counts the keys before each cut. The search goes on among the
// candidates, and ends with a quickselect in a *leaf*: keys whose codes fit the cache.
//
// A cut is a code and a position, so ties cost nothing. The counts are exact, so a bad sample only costs another try.

#include "cpu/select/select.hpp"

#include <array>
#include <bit>
#include <chrono>
#include <mutex>
#include <numeric>

#include "core/arithmetic.hpp"
#include "cpu/runtime/move.hpp"
#include "cpu/runtime/prefetch.hpp"
#include "cpu/runtime/work.hpp"
#include "cpu/select/quickselect.hpp"
#include "cpu/select/sample.hpp"
#include "cpu/simd/loop_kernels.hpp"
#include "cpu/simd/select_kernels.hpp"
#include "cpu/sort/presorted.hpp"
#include "cpu/sort/records.hpp"

namespace lanesort::cpu {
namespace {

constexpr std::size_t select_chunk = 512;  // Keys that are encoded together. It is a whole number of words of marks.
constexpr std::size_t select_grain = std::size_t{1} << 16;
constexpr std::size_t most_cuts = 2 * most_selected_ranks;

// If at most one key in this many is wanted, an upper bound on the first k keys is found before the k-th itself.
constexpr std::size_t bounded_ratio = 16;

// Up to this many keys are sorted by counting, for each, those that come before it.
constexpr std::size_t most_counted = 16;

/// With more keys than this, the candidates for so many ranks are under half of them.
std::size_t longest_leaf(std::size_t ranks) { return 2048 * std::max<std::size_t>(ranks * ranks, 8); }

/// Sorting a few keys too many costs less than finding the k-th.
std::size_t most_kept(FirstKeys wanted) { return wanted.sorted ? wanted.k + wanted.k / 4 + 8 : wanted.k; }

std::size_t mark_words(std::size_t size) { return ceil_div<std::size_t>(size, 64); }

template <class Code>
class Selection {
 public:
  struct Keys {
    const std::byte* data;
    std::size_t size;
    const Code* codes = nullptr;  // Of a leaf, once they are known.
  };

  Selection(const KeyFormat& format, int threads) : format_(format), threads_(threads) {}

  /// As `select_ranks`.
  void find_ranks(Keys keys, std::span<std::uint64_t> ranks, std::byte* scratch) const {
    if (keys.size <= longest_leaf(ranks.size())) {
      encode(keys, scratch);
      return find_in_leaf(keys, ranks, scratch);
    }
    Marks marks(keys.size, threads_, scratch);
    mark_by_sample(keys, Sample::for_ranks(keys.size, ranks.size()), ranks, marks, scratch);
    auto* const positions = carve<std::uint64_t>(scratch, marks.count());
    const Keys candidates = collect(keys, marks, positions, scratch);
    find_ranks(candidates, ranks, scratch);
    for (std::uint64_t& rank : ranks) rank = positions[rank];
  }

  static std::size_t ranks_scratch(std::size_t size, std::size_t ranks) {
    const std::size_t leaf = leaf_scratch(std::min(size, longest_leaf(ranks)));
    if (size <= longest_leaf(ranks)) return leaf;
    const Sample sample = Sample::for_ranks(size, ranks);
    return std::max(leaf, level_scratch(size, sample, ranks_scratch(sample.capacity(), ranks)));
  }

  /// Writes, in rising order, from `k` to `most` positions that include the first `k` of the sort, or else all the
  /// positions. Returns how many.
  std::size_t find_first(Keys keys, std::size_t k, std::size_t most, std::uint64_t* first, std::byte* scratch) const {
    if (keys.size <= most) return leading(keys.size, first);
    if (keys.size <= longest_leaf(1)) encode(keys, scratch);
    Marks marks(keys.size, threads_, scratch);
    if (keys.size >= std::max(bounded_ratio * k, 2 * minima_granule)) {
      if (keys.codes != nullptr) {
        mark_by_minima(keys, k, marks, scratch);
      } else {
        std::array<std::uint64_t, 2> ends = {0, k - 1};
        mark_by_sample(keys, Sample::for_first(keys.size, k), ends, marks, scratch, true);
      }
      if (marks.count() <= most) return marks.list(first);
      if (marks.count() <= keys.size / 2) {
        auto* const positions = carve<std::uint64_t>(scratch, marks.count());
        const Keys candidates = collect(keys, marks, positions, scratch);
        const std::size_t count = find_first(candidates, k, most, first, scratch);
        for (std::uint64_t& place : std::span(first, count)) place = positions[place];
        return count;
      }
    }
    std::uint64_t last = k - 1;
    find_ranks(keys, {&last, 1}, scratch);
    const Cut after_last = {code_at(keys, last), last + 1};
    mark(keys, {&after_last, 1}, marks);
    return marks.count() == k ? marks.list(first) : leading(k, first);  // Unless keys changed between the passes.
  }

  static std::size_t first_scratch(std::size_t size, std::size_t k) {
    // In a leaf, each level of the recursion has codes and marks, and passes on at most half of its keys. Padding takes
    // under 4 KiB in all.
    const std::size_t leaf = std::min(size, longest_leaf(1));
    const std::size_t bytes =
        std::max(leaf * (3 * sizeof(Code) + 9) + 4096, padded(8 * mark_words(size)) + ranks_scratch(size, 1));
    if (size == leaf || size < bounded_ratio * k) return bytes;
    const Sample sample = Sample::for_first(size, k);
    return std::max(bytes, level_scratch(size, sample, first_scratch(sample.capacity(), k)));
  }

  /// Sorts some positions stably, by their keys.
  void sort(const Keys& keys, std::span<std::uint64_t> positions, std::byte* scratch) const {
    std::byte* const chosen = scratch;
    fetch(keys, positions, scratch);
    if (positions.size() > most_counted) {
      auto* const values = reinterpret_cast<std::byte*>(positions.data());
      return sort_records(format_, {chosen, chosen, values, values, 8}, positions.size(), threads_, scratch);
    }
    std::array<Code, most_counted> codes;
    std::array<std::uint64_t, most_counted> sorted;
    std::array<std::size_t, most_counted> ranks;
    loops_.to_codes(chosen, positions.size(), format_, codes.data());
    for (std::size_t i = 0; i < positions.size(); ++i) {
      std::size_t rank = i;
      for (std::size_t earlier = 0; earlier < i; ++earlier) {
        const std::size_t overtaken = codes[i] < codes[earlier] ? 1 : 0;
        ranks[earlier] += overtaken;
        rank -= overtaken;
      }
      ranks[i] = rank;
    }
    for (std::size_t i = 0; i < positions.size(); ++i) sorted[ranks[i]] = positions[i];
    std::copy_n(sorted.begin(), positions.size(), positions.begin());
  }

 private:
  /// The place in the stable order just before a key with this code and position.
  struct Cut {
    Code code;
    std::size_t position;
  };

  /// A bit for each key. Each thread has a part of whole words.
  struct Marks {
    Marks(std::size_t size, int threads, std::byte*& scratch)
        : words(mark_words(size)),
          parts(threads_for(size, select_grain, threads)),
          bits(carve<std::uint64_t>(scratch, words)) {}

    [[nodiscard]] std::size_t first_word(std::size_t part) const {
      return parts == 1 ? part * words : part_begin(words, parts, part);
    }
    [[nodiscard]] std::size_t count() const { return starts[parts]; }

    /// Writes the marked positions, and returns how many they are.
    std::size_t list(std::uint64_t* positions) const {
      parallel_for(parts, static_cast<int>(parts), [&](std::size_t part, int /*worker*/) {
        std::uint64_t* next = positions + starts[part];
        const auto list_piece = [&](std::size_t begin, std::size_t end) {
          next = list_marks(bits, begin, end, next, positions + starts[part + 1]);
        };
        if (!until_cancelled(first_word(part), first_word(part + 1), list_piece, cancellation_piece / 64))
          throw Cancelled();
      });
      return count();
    }

    std::size_t words;
    std::size_t parts;
    std::uint64_t* bits;
    std::array<std::size_t, max_threads + 1> starts;  // How many are marked before each part.
  };

  static std::size_t leaf_scratch(std::size_t size) { return 2 * padded(size * sizeof(Code)); }

  /// For marks, and then either a sample or the candidates and the `rest`. No key is wider than its code.
  static std::size_t level_scratch(std::size_t size, const Sample& sample, std::size_t rest) {
    const auto listed = [](std::size_t count) { return padded(8 * count) + padded(count * sizeof(Code)); };
    return padded(8 * mark_words(size)) +
           std::max(listed(sample.count()) + leaf_scratch(sample.count()), listed(sample.capacity()) + rest);
  }

  static std::size_t leading(std::size_t count, std::uint64_t* positions) {
    std::iota(positions, positions + count, 0);
    return count;
  }

  Keys fetch(const Keys& keys, std::span<const std::uint64_t> positions, std::byte*& scratch) const {
    auto* const fetched = carve<std::byte>(scratch, positions.size() * format_.bytes);
    for_each_piece(positions.size(), threads_, [&](std::size_t begin, std::size_t end) {
      gather(keys.data, positions.data() + begin, fetched + begin * format_.bytes, end - begin, format_.bytes);
    });
    return {fetched, positions.size()};
  }

  void encode(Keys& keys, std::byte*& scratch) const {
    if (keys.codes != nullptr) return;
    auto* const codes = carve<Code>(scratch, keys.size);
    loops_.to_codes(keys.data, keys.size, format_, codes);
    keys.codes = codes;
  }

  [[nodiscard]] Code code_at(const Keys& keys, std::size_t position) const {
    if (keys.codes != nullptr) return keys.codes[position];
    Code code = 0;
    loops_.to_codes(keys.data + position * format_.bytes, 1, format_, &code);
    return code;
  }

  /// As `find_ranks`, for up to `most_cuts` ranks among encoded keys.
  void find_in_leaf(const Keys& keys, std::span<std::uint64_t> ranks, std::byte* scratch) const {
    std::array<RankedCode<Code>, most_cuts> found;
    quickselect(keys.codes, keys.size, ranks, found.data(), carve<Code>(scratch, keys.size));
    for (std::size_t i = 0; i < ranks.size(); ++i) {
      // The search for a tie goes on from the one before it.
      const bool continues = i > 0 && found[i].code == found[i - 1].code;
      const std::size_t from = continues ? ranks[i - 1] : 0;
      const std::size_t skipped = found[i].ties - (continues ? found[i - 1].ties : 0);
      ranks[i] = from + kernels_.find_equal(keys.codes + from, keys.size - from, found[i].code, skipped);
    }
  }

  using Counts = std::array<std::size_t, most_cuts>;

  /// Marks the keys that lie before an odd number of the rising `cuts`: before a single cut, or between each pair.
  /// Adds the number of keys before each cut to `before`, if that is given.
  void mark(const Keys& keys, std::span<const Cut> cuts, Marks& marks, Counts* before = nullptr) const {
    std::mutex adding;
    parallel_for(marks.parts, static_cast<int>(marks.parts), [&](std::size_t part, int /*worker*/) {
      Counts own;
      std::fill_n(own.begin(), cuts.size(), 0);
      mark_range(keys, 64 * marks.first_word(part), std::min(keys.size, 64 * marks.first_word(part + 1)), cuts,
                 marks.bits, own);
      std::size_t marked = 0;
      for (std::size_t i = 0; i < cuts.size(); ++i) marked = own[i] - marked;
      marks.starts[part + 1] = marked;
      if (before == nullptr) return;
      const std::scoped_lock lock(adding);
      for (std::size_t i = 0; i < cuts.size(); ++i) (*before)[i] += own[i];
    });
    marks.starts[0] = 0;
    std::partial_sum(marks.starts.begin(), marks.starts.begin() + marks.parts + 1, marks.starts.begin());
  }

  void mark_range(const Keys& keys, std::size_t begin, std::size_t end, std::span<const Cut> cuts, std::uint64_t* bits,
                  Counts& before) const {
    alignas(64) std::array<Code, select_chunk> chunk;
    const std::size_t step = keys.codes != nullptr ? keys.size : select_chunk;
    for (; begin < end; begin += step) {
      if ((begin + select_chunk) % cancellation_piece < select_chunk) throw_if_cancelled();
      const std::size_t size = std::min(step, end - begin);
      const Code* const codes = keys.codes != nullptr ? keys.codes + begin : chunk.data();
      if (keys.codes == nullptr) loops_.to_codes(keys.data + begin * format_.bytes, size, format_, chunk.data());
      std::fill_n(bits + begin / 64, mark_words(size), 0);
      for (std::size_t i = 0; i < cuts.size(); ++i) {
        const std::size_t ties = std::max(cuts[i].position, begin) - begin;
        if (cuts[i].code == 0 && ties == 0) continue;                      // The start of the order,
        if (cuts[i].code == ~Code{0} && ties >= size && size % 64 == 0) {  // and its end.
          for (std::uint64_t& word : std::span(bits + begin / 64, size / 64)) word = ~word;
          before[i] += size;
          continue;
        }
        before[i] += kernels_.toggle_before(codes, size, cuts[i].code, ties, bits + begin / 64);
      }
    }
  }

  /// Marks at least the first `k` keys of a leaf: those up to the k-th least of the minima of some columns.
  void mark_by_minima(const Keys& keys, std::size_t k, Marks& marks, std::byte* scratch) const {
    const std::size_t columns = round_up(4 * k, minima_granule);
    auto* const minima = carve<Code>(scratch, columns);
    prefetch_next_row(keys, 0);
    kernels_.column_minima(keys.codes, keys.size / columns, columns, minima);
    prefetch_next_row(keys, 1);
    const std::uint64_t rank = k - 1;
    RankedCode<Code> bound{};
    quickselect(minima, columns, {&rank, 1}, &bound, minima);
    const Cut after_bound = {bound.code, keys.size};
    prefetch_next_row(keys, 2);
    mark(keys, {&after_bound, 1}, marks);
    prefetch_next_row(keys, 3);
  }

  /// Prefetches one of four parts of the memory after `keys`, where the next row most likely is. The parts go between
  /// the steps of a selection, since issuing them all at once would stall the processor.
  [[gnu::always_inline]] void prefetch_next_row(const Keys& keys, std::size_t part) const {
    const std::size_t bytes = keys.size * format_.bytes;
    const std::size_t part_bytes = std::min<std::size_t>(bytes / 4, 2048);
    for (std::size_t at = 0; at < part_bytes; at += 64)
      prefetch<Cache::second_level>(keys.data, static_cast<std::ptrdiff_t>(bytes + part * part_bytes + at));
  }

  /// Marks candidates that fit the sample's capacity and include the keys of `ranks`, with all between them if
  /// `joined`. The ranks become those among the candidates.
  void mark_by_sample(const Keys& keys, const Sample& sample, std::span<std::uint64_t> ranks, Marks& marks,
                      std::byte* scratch, bool joined = false) const {
    std::array<std::uint64_t, most_cuts> bounds;           // The brackets, as ranks in the sample. They are disjoint.
    std::array<std::size_t, most_selected_ranks> low_cut;  // Of each rank's bracket.
    std::size_t count = 0;
    for (std::size_t i = 0; i < ranks.size(); ++i) {
      const auto [low, high] = sample.bracket(ranks[i]);
      if (count == 0 || (!joined && low > bounds[count - 1])) {
        bounds[count++] = low;
        bounds[count++] = high;
      }
      bounds[count - 1] = std::max<std::uint64_t>(bounds[count - 1], high);
      low_cut[i] = count - 2;
    }

    // Later seeds come from the clock, so that no input can make many tries fail.
    for (std::uint64_t seed = 0;; seed += 1 + std::chrono::steady_clock::now().time_since_epoch().count()) {
      std::array<Cut, most_cuts> cuts;
      find_cuts(keys, sample, seed, std::span(bounds).first(count), cuts.data(), scratch);
      Counts before{};
      mark(keys, std::span(cuts).first(count), marks, &before);
      bool holds = marks.count() <= sample.capacity();
      for (std::size_t i = 0; i < ranks.size(); ++i)
        holds = holds && before[low_cut[i]] <= ranks[i] && ranks[i] < before[low_cut[i] + 1];
      if (holds) {
        for (std::size_t i = 0; i < ranks.size(); ++i) {
          for (std::size_t cut = 0; cut <= low_cut[i]; cut += 2)
            ranks[i] -= before[cut] - (cut == 0 ? 0 : before[cut - 1]);
        }
        return;
      }
      throw_if_cancelled();
    }
  }

  /// The cuts at some rising ranks of a sample.
  void find_cuts(const Keys& keys, const Sample& sample, std::uint64_t seed, std::span<const std::uint64_t> ranks,
                 Cut* cuts, std::byte* scratch) const {
    auto* const positions = carve<std::uint64_t>(scratch, sample.count());
    for (std::size_t i = 0; i < sample.count(); ++i) positions[i] = sample.position(i, seed);
    Keys sampled = fetch(keys, {positions, sample.count()}, scratch);
    encode(sampled, scratch);
    std::array<std::uint64_t, most_cuts> found;
    for (std::size_t i = 0; i < ranks.size(); ++i) found[i] = std::min<std::uint64_t>(ranks[i], sample.count() - 1);
    find_in_leaf(sampled, std::span(found).first(ranks.size()), scratch);
    for (std::size_t i = 0; i < ranks.size(); ++i) {
      cuts[i] = ranks[i] == 0                ? Cut{0, 0}
                : ranks[i] == sample.count() ? Cut{~Code{0}, keys.size}
                                             : Cut{sampled.codes[found[i]], positions[found[i]]};
    }
  }

  /// Lists the marked keys' `positions`, and fetches those keys.
  Keys collect(const Keys& keys, const Marks& marks, std::uint64_t* positions, std::byte*& scratch) const {
    return fetch(keys, {positions, marks.list(positions)}, scratch);
  }

  const KeyFormat& format_;
  int threads_;
  const CodeKernels<Code>& loops_ = code_kernels<Code>();
  const SelectKernels<Code>& kernels_ = select_kernels<Code>();
};

/// If `k` is a large share of keys that are sorted or reversed, writes their positions and returns true.
bool try_presorted_first(const KeyFormat& format, const std::byte* keys, std::size_t size, FirstKeys wanted,
                         std::uint64_t* first) {
  if (size <= longest_leaf(1) || wanted.k < size / 64 || wanted.k > size) return false;
  const Presortedness presortedness = presortedness_of(format, keys, size).whole;
  if (presortedness == Presortedness::unsorted) return false;
  const bool reversed = presortedness == Presortedness::reversed;
  std::iota(first, first + wanted.k, reversed ? size - wanted.k : 0);
  if (reversed && wanted.sorted) std::reverse(first, first + wanted.k);
  return true;
}

/// Calls `body(selection)` with the selection for these keys' codes.
template <class Body>
auto with_selection(const KeyFormat& format, int threads, const Body& body) {
  if (format.bytes <= 4) return body(Selection<std::uint32_t>(format, threads));
  if (format.bytes == 8) return body(Selection<std::uint64_t>(format, threads));
  return body(Selection<u128>(format, threads));
}

}  // namespace

std::size_t select_ranks_scratch(const KeyFormat& format, std::size_t size, std::size_t ranks) {
  return with_selection(format, 1, [&](const auto& selection) { return selection.ranks_scratch(size, ranks); });
}

void select_ranks(const KeyFormat& format, const std::byte* keys, std::size_t size, std::span<std::uint64_t> ranks,
                  int threads, std::byte* scratch) {
  with_selection(format, threads, [&](const auto& selection) { selection.find_ranks({keys, size}, ranks, scratch); });
}

std::size_t select_first_scratch(const KeyFormat& format, std::size_t size, FirstKeys wanted, int threads) {
  const std::size_t kept = std::min(most_kept(wanted), size);
  const std::size_t finding =
      with_selection(format, 1, [&](const auto& selection) { return selection.first_scratch(size, wanted.k); });
  const std::size_t sorting =
      wanted.sorted ? padded(kept * format.bytes) + padded(records_scratch(format, 8, kept, threads)) : 0;
  return padded(8 * kept) + padded(std::max(finding, sorting));
}

std::span<const std::uint64_t> select_first(const KeyFormat& format, const std::byte* keys, std::size_t size,
                                            FirstKeys wanted, int threads, std::byte* scratch) {
  return with_selection(format, threads, [&](const auto& selection) {
    auto* const first = carve<std::uint64_t>(scratch, std::min(most_kept(wanted), size));
    if (try_presorted_first(format, keys, size, wanted, first)) return std::span(first, wanted.k);
    const std::span kept(first, selection.find_first({keys, size}, wanted.k, most_kept(wanted), first, scratch));
    if (wanted.sorted) selection.sort({keys, size}, kept, scratch);
    return kept.first(std::min(wanted.k, size));
  });
}

}  // namespace lanesort::cpu
