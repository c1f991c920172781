// The vector quicksort.
//
// Highway includes this file once for each instruction set.
#if defined(LANESORT_QUICKSORT_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef LANESORT_QUICKSORT_INL
#undef LANESORT_QUICKSORT_INL
#else
#define LANESORT_QUICKSORT_INL
#endif

#include "cpu/kernels.hpp"
#include "cpu/pivot.hpp"
#include "cpu/prefetch.hpp"
#include "cpu/simd/network-inl.hpp"
#include "cpu/simd/partition-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace lanesort::cpu::HWY_NAMESPACE {

template <class T>
class Quicksort {
 public:
  static void sort(const Span<T>& span, const Codec<T>& codec) {
    if (span.size <= network_size<T>) {
      sort_by_network(span.codes, span.codes, span.size, codec);
      return;
    }
    Quicksort sorter(codec);
    if (span.lookahead != nullptr) sorter.lookahead_ = *span.lookahead;
    sorter.sort_part({span.codes, span.codes, nullptr, span.size, span.low, span.high, span.patience});
  }

 private:
  // A part that fits the buffer bounces between the buffer and the array, which is quicker than staying in place.
  static constexpr std::size_t buffer_size = 16384 / sizeof(T);

  struct Part {
    T* codes;  // Where the codes are now.
    T* home;   // Where their keys belong.
    T* spare;  // Whichever of the buffer and the array does not hold them, or null if they have not bounced yet.
    std::size_t size;
    T low, high;
    int patience;
  };

  struct Sample {
    T pivot;
    bool all_equal;
  };

  explicit Quicksort(const Codec<T>& codec) : codec_(codec) {}

  // Recursing only into the smaller side bounds the stack.
  HWY_NOINLINE void sort_part(Part part) {
    bool lopsided = part.patience <= 0;
    while (part.size > network_size<T>) {
      if (part.low == part.high) return fill(part);
      look_ahead();
      const Sample sample = take_sample(part.codes, part.size);
      // Halving the range of values instead can happen only once for each bit, which bounds the worst case.
      const bool bisect = lopsided && part.patience <= 0;
      if (sample.all_equal || bisect) {
        tighten(part);
        if (part.low == part.high) return fill(part);
      }
      // Staying below `high` lets a run of equal codes end up alone on the right.
      const T pivot = bisect ? midpoint(part.low, part.high) : std::min<T>(sample.pivot, part.high - 1);

      Part other = split(part, pivot);
      if (other.size > part.size) std::swap(part, other);
      lopsided = other.size < part.size / 8;
      part.patience -= lopsided ? 1 : 0;
      look_ahead();
      if (other.size > network_size<T>) {
        sort_part(other);
      } else {
        finish(other);
      }
    }
    finish(part);
  }

  HWY_INLINE void finish(const Part& part) {
    const std::byte* const wanted = next_wanted(std::bit_ceil(part.size) * 2 * sizeof(T));
    sort_by_network(part.codes, part.home, part.size, codec_, false, wanted);
  }

  // Leaves the codes up to `pivot` in `part`, and returns the rest.
  HWY_INLINE Part split(Part& part, T pivot) {
    if (part.spare == nullptr && part.size <= buffer_size) part.spare = buffer_.data();
    std::size_t lesser = 0;
    if (part.spare == nullptr) {
      lesser = partition<T>(part.codes, part.size, pivot, nullptr).lesser;
    } else {
      lesser = partition_copy(part.codes, part.spare, part.size, pivot);
      std::swap(part.codes, part.spare);
    }
    T* const spare = part.spare == nullptr ? nullptr : part.spare + lesser;
    const Part greater = {part.codes + lesser, part.home + lesser, spare,        part.size - lesser,
                          pivot + 1,           part.high,          part.patience};
    part.size = lesser;
    part.high = pivot;
    return greater;
  }

  // Takes up to `bytes` off the front of the lookahead. Returns where they start, or null if nothing is left.
  HWY_INLINE const std::byte* next_wanted(std::size_t bytes) {
    for (std::span<const std::byte>& wanted : lookahead_) {
      if (wanted.empty()) continue;
      const std::byte* const start = wanted.data();
      wanted = wanted.subspan(std::min(bytes, wanted.size()));
      return start;
    }
    return nullptr;
  }

  // Asks for no more lines than the processor can have on their way, so that it never waits.
  HWY_INLINE void look_ahead() {
    constexpr std::ptrdiff_t bytes = 12 * 64;
    const std::byte* const wanted = next_wanted(bytes);
    if (wanted == nullptr) return;
#pragma GCC unroll 12
    for (std::ptrdiff_t i = 0; i < bytes; i += 64) prefetch<Cache::second_level>(wanted, i);
  }

  // Rounds down.
  static T midpoint(T low, T high) { return (low & high) + ((low ^ high) >> 1); }

  static HWY_INLINE Vec<T> median_of(Vec<T> a, Vec<T> b, Vec<T> c) {
    order_pair<T>(a, b);
    return hn::Max(a, hn::Min(b, c));
  }

  // The lanes' medians over one vector from each third of the codes. Where in the third varies, to dodge patterns.
  HWY_INLINE Vec<T> sample_thirds(const T* codes, std::size_t size) {
    const std::size_t third = size / 3;
    const std::size_t room = third - lanes<T>;
    random_ = random_ * 6364136223846793005U + 1442695040888963407U;
    const std::size_t a = (room * (random_ >> 54)) >> 10;
    const std::size_t b = room / 4 + ((room * ((random_ >> 44) & 1023)) >> 11);
    return median_of(load(codes + a), load(codes + third + b), load(codes + 2 * third + room - a));
  }

  HWY_INLINE Sample take_sample(const T* codes, std::size_t size) {
    if (size > 8 * buffer_size) return take_large_sample(codes, size);
    Vec<T> medians = sample_thirds(codes, size);
    if (size > 8 * network_size<T> || lanes<T> < 4) {
      medians = median_of(medians, sample_thirds(codes, size), sample_thirds(codes, size));
    }
    HWY_ALIGN std::array<T, lanes<T>> sorted;
    store(sort_vector<T>(medians), sorted.data());
    // A part that is a little too long for a network leaves less padding if it is split unevenly.
    const bool uneven = lanes<T> >= 8 && 3 * size < 4 * network_size<T>;
    if constexpr (lanes<T> == 1) return {sorted[0], sorted[0] == codes[0]};
    return {pivot_of(sorted.data(), lanes<T>, uneven ? lanes<T> / 5 : lanes<T> / 2), sorted.front() == sorted.back()};
  }

  HWY_NOINLINE Sample take_large_sample(const T* codes, std::size_t size) {
    HWY_ALIGN std::array<T, 8 * lanes<T>> medians;
    for (std::size_t i = 0; i < medians.size(); i += lanes<T>) store(sample_thirds(codes, size), medians.data() + i);
    sort_by_network(medians.data(), medians.data(), medians.size(), Codec<T>());
    return {pivot_of(medians.data(), medians.size(), medians.size() / 2), medians.front() == medians.back()};
  }

  // Makes `low` and `high` the least and the greatest code.
  static HWY_INLINE void tighten(Part& part) {
    Vec<T> low = load(part.codes + part.size - lanes<T>);
    Vec<T> high = low;
    for (std::size_t i = 0; i + lanes<T> <= part.size; i += lanes<T>) {
      prefetch(part.codes, i + 4096 / sizeof(T));
      low = hn::Min(low, load(part.codes + i));
      high = hn::Max(high, load(part.codes + i));
    }
    part.low = hn::GetLane(hn::MinOfLanes(Tag<T>(), low));
    part.high = hn::GetLane(hn::MaxOfLanes(Tag<T>(), high));
  }

  HWY_INLINE void fill(const Part& part) const {
    if (part.codes == part.home && codec_.is_identity()) return;
    const Vec<T> keys = splat(codec_.decode(part.low));
    for (std::size_t i = 0; i + lanes<T> <= part.size; i += lanes<T>) store(keys, part.home + i);
    store(keys, part.home + part.size - lanes<T>);
  }

  HWY_ALIGN std::array<T, buffer_size> buffer_;
  const Codec<T>& codec_;
  Lookahead lookahead_;
  std::uint64_t random_ = 0;
};

}  // namespace lanesort::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
