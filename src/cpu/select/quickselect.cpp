// Quickselect partitions as the vector quicksort does, but follows only the parts that hold a rank.
// Equal codes always stay in one part.

#include "cpu/select/quickselect.hpp"

#include <algorithm>
#include <array>
#include <bit>

#include "core/dtype.hpp"
#include "cpu/simd/kernels.hpp"

namespace lanesort::cpu {
namespace {

/// Partitions and sorts codes as the signed integers that the vector kernels take.
template <class Code>
struct CodeLanes {
  using Lane = std::make_signed_t<Code>;
  static constexpr Lane lowest = Codec<Lane>::lowest;
  static constexpr Lane highest = Codec<Lane>::highest;

  const LaneKernels<Lane>& kernels = lane_kernels<Lane>();

  static Code code_of(Lane lane) { return static_cast<Code>(lane ^ lowest); }
  [[nodiscard]] std::size_t longest_sorted() const { return std::max<std::size_t>(kernels.network_size, 64); }
  void load(const Code* codes, std::size_t size, Lane* lanes) const {
    kernels.twiddle_in(reinterpret_cast<const Lane*>(codes), lanes, size, {.flip = lowest});
  }
  std::size_t partition(Lane* lanes, std::size_t size, Lane pivot) const {
    return kernels.partition(lanes, size, pivot, nullptr).lesser;
  }
  void sort(Lane* lanes, std::size_t size) const { kernels.sort({lanes, size}, {}); }
};

/// No vector has lanes this wide.
template <>
struct CodeLanes<u128> {
  using Lane = u128;
  static constexpr Lane lowest = 0;
  static constexpr Lane highest = ~Lane{0};

  static u128 code_of(Lane lane) { return lane; }
  static std::size_t longest_sorted() { return 32; }
  static void load(const u128* codes, std::size_t size, Lane* lanes) {
    if (codes != lanes) std::copy_n(codes, size, lanes);
  }
  static std::size_t partition(Lane* lanes, std::size_t size, Lane pivot) {
    std::size_t lesser = 0;
    for (std::size_t i = 0; i < size; ++i) {
      std::swap(lanes[i], lanes[lesser]);
      lesser += lanes[lesser] <= pivot ? 1 : 0;
    }
    return lesser;
  }
  static void sort(Lane* lanes, std::size_t size) { std::sort(lanes, lanes + size); }
};

template <class Code>
class Quickselect {
 public:
  using Lanes = CodeLanes<Code>;
  using Lane = typename Lanes::Lane;

  Quickselect(const Code* codes, std::size_t size, Code* spare) : data_(reinterpret_cast<Lane*>(spare)) {
    lanes_.load(codes, size, data_);
  }

  /// The lanes from `begin` up to `end` of the sorted order, which are known to lie in `[low, high]`.
  struct Part {
    std::size_t begin;
    std::size_t end;
    Lane low;
    Lane high;
  };

  /// After `splits_left` levels it sorts instead, which bounds the time on any input.
  void select(Part part, std::span<const std::uint64_t> ranks, RankedCode<Code>* found, int splits_left) const {
    if (ranks.empty()) return;
    Lane* const first = data_ + part.begin;
    const std::size_t size = part.end - part.begin;
    if (part.low == part.high) {
      for (const std::uint64_t rank : ranks) *found++ = {Lanes::code_of(part.low), rank - part.begin};
    } else if (size <= lanes_.longest_sorted() || splits_left == 0) {
      lanes_.sort(first, size);
      for (const std::uint64_t rank : ranks) {
        Lane* const at = data_ + rank;
        const Lane* const equals = at == first || at[-1] != *at ? at : std::lower_bound(first, at, *at);
        *found++ = {Lanes::code_of(*at), static_cast<std::size_t>(at - equals)};
      }
    } else {
      const Lane aimed = aim(first, size, ranks.front() - part.begin, ranks.back() - part.begin);
      const Lane pivot = std::min<Lane>(aimed, part.high - 1);
      const std::size_t middle = part.begin + lanes_.partition(first, size, pivot);
      const auto lesser = static_cast<std::size_t>(std::ranges::lower_bound(ranks, middle) - ranks.begin());
      select({part.begin, middle, part.low, pivot}, ranks.first(lesser), found, splits_left - 1);
      select({middle, part.end, pivot + 1, part.high}, ranks.subspan(lesser), found + lesser, splits_left - 1);
    }
  }

 private:
  /// A pivot that is likely to leave the ranks from `least` to `most` in as small a part as it can, or else to halve.
  Lane aim(const Lane* lanes, std::size_t size, std::size_t least, std::size_t most) const {
    constexpr std::size_t samples = 16;
    const std::size_t stride = size / samples;
    std::array<Lane, samples> sample;
    for (std::size_t i = 0; i < samples; ++i) sample[i] = lanes[i * stride + (i * 11 % samples) * stride / samples];
    lanes_.sort(sample.data(), samples);
    const std::size_t above = most * samples / size + 2;
    const std::size_t below = std::max<std::size_t>(least * samples / size, 2) - 2;
    return sample[above < samples / 2 ? above : std::max(below, samples / 2)];
  }

  Lanes lanes_;
  Lane* data_;
};

}  // namespace

template <class Code>
void quickselect(const Code* codes, std::size_t size, std::span<const std::uint64_t> ranks, RankedCode<Code>* found,
                 Code* spare) {
  Quickselect<Code>(codes, size, spare)
      .select({0, size, CodeLanes<Code>::lowest, CodeLanes<Code>::highest}, ranks, found,
              2 * static_cast<int>(std::bit_width(size)));
}

template void quickselect(const std::uint32_t*, std::size_t, std::span<const std::uint64_t>, RankedCode<std::uint32_t>*,
                          std::uint32_t*);
template void quickselect(const std::uint64_t*, std::size_t, std::span<const std::uint64_t>, RankedCode<std::uint64_t>*,
                          std::uint64_t*);
template void quickselect(const u128*, std::size_t, std::span<const std::uint64_t>, RankedCode<u128>*, u128*);

}  // namespace lanesort::cpu
