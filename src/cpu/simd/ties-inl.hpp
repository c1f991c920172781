// Setting aside the zeros and NaNs whose input order a sort must keep.
//
// Highway includes this file once for each instruction set.
#if defined(LANESORT_TIES_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef LANESORT_TIES_INL
#undef LANESORT_TIES_INL
#else
#define LANESORT_TIES_INL
#endif

#include "cpu/simd/partition-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace lanesort::cpu::HWY_NAMESPACE {

template <class T>
HWY_INLINE Mask<T> is_set_aside(Vec<T> twiddled, unsigned ties, const VectorCodec<T>& codec) {
  const Vec<T> keys = codec.twiddle_out(twiddled);
  if ((ties & Ties::other_nan) == 0) return codec.is_zero(keys);
  return (ties & Ties::other_zero) == 0 ? codec.is_nan(keys) : codec.is_zero_or_nan(keys);
}

/// Moves the zeros and NaNs that `ties` names to the back, in their order, and returns how many other keys there are.
/// It works from the back: the keys from `end` to `others` are not ties, and those from `others` on are.
template <class T>
std::size_t move_ties_back(T* data, std::size_t size, unsigned ties, const Codec<T>& codec) {
  constexpr std::size_t block = 512;
  const VectorCodec<T> vectors(codec);
  std::size_t others = size;
  std::size_t found = 0;  // In the last block.
  for (std::size_t end = size; end > 0;) {
    const std::size_t begin = end - std::min(end, block);
    const std::size_t others_before = others;
    if (found >= block / 32 && end >= block) {
      // Many ties are split from the rest of their block in vectors, and then change places with other keys at once.
      HWY_ALIGN std::array<T, block> split;
      Partitioner<T> partitioner(split.data(), split.data() + block, 0);
      for (std::size_t i = end; i > begin; i -= lanes<T>) {
        prefetch(data + i, -4096 / static_cast<std::ptrdiff_t>(sizeof(T)));
        const Vec<T> twiddled = load(data + i - lanes<T>);
        partitioner.put(twiddled, is_set_aside(twiddled, ties, vectors), lanes<T>);
      }
      const auto kept = static_cast<std::size_t>(partitioner.left() - split.data());
      const std::size_t displaced = std::min(block - kept, others - end);
      std::copy_n(data + others - displaced, displaced, std::copy_n(split.data(), kept, data + begin));
      others -= block - kept;
      std::copy_n(split.data() + kept, block - kept, data + others);
      end = begin;
    }
    while (end > begin) {
      const std::size_t count = std::min(end - begin, lanes<T>);
      end -= count;
      const Mask<T> wanted = is_set_aside(load_first(data + end, count), ties, vectors);
      for (std::size_t rest = bits_of<T>(hn::And(wanted, first_lanes<T>(count))); rest != 0;) {
        const auto lane = std::bit_width(rest) - 1;
        rest ^= std::size_t{1} << lane;
        std::swap(data[end + lane], data[--others]);
      }
    }
    found = others_before - others;
  }
  return others;
}

}  // namespace lanesort::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
