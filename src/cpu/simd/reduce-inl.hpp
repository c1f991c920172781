// Totals of a block, and of the runs in it. A *word* is the 64 terms that share a word of a `BlockMask`.
//
// Highway includes this file once for each instruction set.
#if defined(LANESORT_REDUCE_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef LANESORT_REDUCE_INL
#undef LANESORT_REDUCE_INL
#else
#define LANESORT_REDUCE_INL
#endif

#include <cmath>
#include <limits>
#include <type_traits>

#include "cpu/simd/compact-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace lanesort::cpu::HWY_NAMESPACE {

/// Integers do not round, so they are taken in order.
template <Reduction op, class T>
struct IntegerTotals {
  using Term = T;

  HWY_INLINE static T apply(T a, T b) {
    if constexpr (op == Reduction::sum) return a + b;
    if constexpr (op == Reduction::product) return a * b;
    return op == Reduction::min ? std::min(a, b) : std::max(a, b);
  }

  HWY_NOINLINE static T total(const T* terms, std::size_t /*position*/, std::size_t size) {
    T total = terms[size - 1];
    for (std::size_t i = 0; i + 1 < size; ++i) total = apply(total, terms[i]);
    return total;
  }

  /// Gives each term of a word the total from it up to the next head.
  HWY_INLINE static void suffix_totals(const T* terms, std::size_t size, std::uint64_t heads, T* totals) {
    T total = totals[size - 1] = terms[size - 1];
#pragma GCC unroll 4
    for (std::size_t i = size - 1; i > 0; --i) {
      // All ones within a run. A branch would often be mispredicted.
      const T joins = static_cast<T>(heads >> i & 1) - 1;
      const T term = terms[i - 1];
      if constexpr (op == Reduction::sum) {
        total = term + (total & joins);
      } else {
        total = term ^ ((term ^ apply(term, total)) & joins);
      }
      totals[i - 1] = total;
    }
  }
};

/// The total of the leaves from `first` to `last`, by the scan's tree.
template <class Totals, class T>
HWY_NOINLINE T total_in_tree(const T* leaves, std::size_t first, std::size_t last) {
  if (first == last) return leaves[first];
  if (first + 1 == last) return Totals::apply(leaves[first], leaves[last]);
  const std::size_t middle = tree_middle(first, last);
  return Totals::apply(total_in_tree<Totals>(leaves, first, middle - 1), total_in_tree<Totals>(leaves, middle, last));
}

/// Floats follow the scan's tree. Each operator commutes and has an identity, which pads a word.
template <Reduction op, class T>
struct FloatTotals {
  using Term = T;
  using Bits = hwy::MakeSigned<T>;

  static constexpr T infinity = std::numeric_limits<T>::infinity();
  static constexpr T identity = op == Reduction::sum       ? -T{0}
                                : op == Reduction::product ? 1
                                : op == Reduction::min     ? infinity
                                                           : -infinity;

  /// In a minimum, an "or" of the bits keeps a NaN, and prefers -0.0 to +0.0.
  HWY_INLINE static Vec<T> apply(Vec<T> a, Vec<T> b) {
    if constexpr (op == Reduction::sum) return hn::Add(a, b);
    if constexpr (op == Reduction::product) return hn::Mul(a, b);
    if constexpr (op == Reduction::max) return hn::Neg(FloatTotals<Reduction::min, T>::apply(hn::Neg(a), hn::Neg(b)));
    return hn::Or(hn::IfThenZeroElse(hn::Lt(b, a), a), hn::IfThenZeroElse(hn::Lt(a, b), b));
  }

  HWY_INLINE static Vec<T> canonical(Vec<T> v) {
    return hn::IfThenElse(hn::IsNaN(v), splat(std::numeric_limits<T>::quiet_NaN()), v);
  }

  HWY_INLINE static T apply(T a, T b) { return hn::GetLane(canonical(apply(splat(a), splat(b)))); }

  HWY_INLINE static Mask<T> lanes_of(std::uint64_t bits) {
    return hn::LoadMaskBits(Tag<T>(), reinterpret_cast<const std::uint8_t*>(&bits));
  }

  /// Adds the tree's first `levels` levels within 2^`levels` vectors, which leaves one vector. A level adds up one bit
  /// of the position, and the lane bit that held it then holds the next that tells the vectors apart.
  template <unsigned levels, class Load>
  HWY_INLINE static Vec<T> fold_vectors(const Load& vector_at, std::size_t first) {
    if constexpr (levels == 0) {
      return vector_at(first);
    } else {
      Vec<Bits> a = hn::BitCast(Tag<Bits>(), fold_vectors<levels - 1>(vector_at, first));
      Vec<Bits> b = hn::BitCast(Tag<Bits>(), fold_vectors<levels - 1>(vector_at, first + (lanes<T> << (levels - 1))));
      if constexpr (lanes < T >> 1) exchange_lanes<Bits, (levels - 1) % lane_bits<T>>(a, b);
      return apply(hn::BitCast(Tag<T>(), a), hn::BitCast(Tag<T>(), b));
    }
  }

  template <unsigned level, unsigned end>
  HWY_INLINE static T fold_lanes(Vec<T> v) {
    if constexpr (level == end) {
      return hn::GetLane(canonical(v));
    } else {
      const Vec<Bits> other = xor_lanes<Bits, 1U << level % lane_bits<T>>(hn::BitCast(Tag<Bits>(), v));
      return fold_lanes<level + 1, end>(apply(v, hn::BitCast(Tag<T>(), other)));
    }
  }

  /// The total of 2^`levels` vectors.
  template <unsigned levels, class Load>
  HWY_INLINE static T fold(const Load& vector_at, std::size_t first) {
    return fold_lanes<levels, levels + lane_bits<T>>(fold_vectors<levels>(vector_at, first));
  }

  HWY_NOINLINE static T word_total(const T* terms) {
    if constexpr (lanes<T> == 1) {
      return total_in_tree<FloatTotals>(terms, 0, 63);
    } else {
      return fold<6 - lane_bits<T>>([terms](std::size_t i) HWY_ATTR { return load(terms + i); }, 0);
    }
  }

  /// Of `size` terms that start at place `first` of a word.
  HWY_NOINLINE static T part_total(const T* terms, std::size_t first, std::size_t size) {
    if constexpr (has_masked_memory<T>) {
      const std::uint64_t used = ~std::uint64_t{0} >> (64 - size) << first;
      const auto vector_at = [word = terms - first, used](std::size_t i) HWY_ATTR {
        const Mask<T> mask = lanes_of(used >> i);
        return hn::IfThenElse(mask, hn::MaskedLoad(mask, Tag<T>(), word + i), splat(identity));
      };
      if ((first ^ (first + size - 1)) >= 2 * lanes<T>) return fold<6 - lane_bits<T>>(vector_at, 0);
      return fold<1>(vector_at, first - first % (2 * lanes<T>));
    } else {
      std::array<T, 64> word;
      word.fill(identity);
      std::copy_n(terms, size, word.data() + first);
      return word_total(word.data());
    }
  }

  HWY_NOINLINE static T total(const T* terms, std::size_t position, std::size_t size) {
    if (size < 64 - position % 64) return part_total(terms, position % 64, size);
    position %= compact_block;
    std::array<T, compact_block / 64> totals;
    for (std::size_t done = 0, part = 0; done < size; done += part) {
      const std::size_t at = position + done;
      part = std::min(64 - at % 64, size - done);
      prefetch_next_block(terms + done);
      totals[at / 64] = part == 64 ? word_total(terms + done) : part_total(terms + done, at % 64, part);
    }
    return total_in_tree<FloatTotals>(totals.data(), position / 64, (position + size - 1) / 64);
  }

  /// Sklansky's scan from right to left, with head flags: each level adds the first total of a block's right half to
  /// those of its left half that no head cuts off.
  HWY_INLINE static void suffix_totals(const T* terms, std::size_t size, std::uint64_t heads, T* totals) {
    if (size < 64) {
      std::fill(std::copy_n(terms, size, totals), totals + 64, identity);
      terms = totals;
    }
    std::array<std::uint64_t, 6> joins;
    std::uint64_t cut_off = heads >> 1;  // From the end of its half of the block.
#pragma GCC unroll 6
    for (unsigned level = 0; level < 6; ++level) {
      const unsigned half = 1U << level;
      const std::uint64_t left_halves = ~std::uint64_t{0} / ((std::uint64_t{1} << half) + 1);
      joins[level] = left_halves & ~cut_off;
      const std::uint64_t middles = cut_off & ~left_halves & left_halves << 1;
      cut_off |= middles - (middles >> half);
    }
    const Vec<Bits> lane = hn::Iota(Tag<Bits>(), 0);
    Vectors<T, 6> rights;  // For each level that spans vectors: the first total of the latest right half.
    for (Vec<T>& right : rights) right = splat(identity);
#pragma GCC unroll word_unrolling
    for (std::size_t done = 0; done < 64; done += lanes<T>) {
      const std::size_t i = 64 - lanes<T> - done;
      Vec<T> v = load(terms + i);
#pragma GCC unroll 6
      for (unsigned level = 0; level < 6; ++level) {
        const std::size_t half = std::size_t{1} << level;
        if (half < lanes<T>) {
          const Vec<Bits> middle = hn::Or(hn::AndNot(splat<Bits>(half - 1), lane), splat<Bits>(half));
          rights[level] = hn::TableLookupLanes(v, hn::IndicesFromVec(Tag<T>(), middle));
        } else if (i % (2 * half) == half) {
          rights[level] = splat(hn::GetLane(v));
        }
        if ((i & half) == 0) v = hn::IfThenElse(lanes_of(joins[level] >> i), apply(v, rights[level]), v);
      }
      store(canonical(v), totals + i);
    }
  }
};

template <class Totals, class T = typename Totals::Term>
void run_totals(const void* all_terms, std::size_t size, const BlockMask& heads, void* all_totals) {
  const T* const terms = static_cast<const T*>(all_terms);
  T* const totals = static_cast<T*>(all_totals);
  // The parts of the open run: one for each word from `first_word` on.
  std::array<T, compact_block / 64> parts;
  std::size_t first_word = 0;
  std::size_t open_head = 0;
  for (std::size_t w = 0, begin = 0; begin < size; ++w, begin += 64) {
    const std::size_t length = std::min<std::size_t>(size - begin, 64);
    prefetch_next_block(terms + begin);
    if (heads[w] <= 1) {
      totals[begin] = Totals::total(terms + begin, 0, length);
    } else {
      Totals::suffix_totals(terms + begin, length, heads[w], totals + begin);
    }
    parts[w] = totals[begin];
    if (heads[w] == 0) continue;
    const std::size_t end_word = w + 1 - (heads[w] & 1);
    if (end_word > first_word + 1) totals[open_head] = total_in_tree<Totals>(parts.data(), first_word, end_word - 1);
    first_word = w;
    open_head = begin + std::bit_width(heads[w]) - 1;
    parts[w] = totals[open_head];
  }
  totals[open_head] = total_in_tree<Totals>(parts.data(), first_word, (size - 1) / 64);
}

template <class Totals, class T = typename Totals::Term>
void block_total(const void* terms, std::size_t position, std::size_t size, void* total) {
  *static_cast<T*>(total) = Totals::total(static_cast<const T*>(terms), position, size);
}

template <class Totals, class T = typename Totals::Term>
void combine_totals(const void* left, void* right) {
  *static_cast<T*>(right) = Totals::apply(*static_cast<const T*>(left), *static_cast<T*>(right));
}

template <class Totals>
constexpr ReduceKernels reduce_table{block_total<Totals>, run_totals<Totals>, combine_totals<Totals>};

template <Reduction op>
const ReduceKernels* reductions_by(DType type) {
  if (type == DType::f32) return &reduce_table<FloatTotals<op, float>>;
  if (type == DType::f64) return &reduce_table<FloatTotals<op, double>>;
  if constexpr (op == Reduction::min || op == Reduction::max) {
    if (type == DType::i32) return &reduce_table<IntegerTotals<op, std::int32_t>>;
    if (type == DType::i64) return &reduce_table<IntegerTotals<op, std::int64_t>>;
    if (type == DType::i128) return &reduce_table<IntegerTotals<op, i128>>;
  }
  if (facts_of(type).bytes == 4) return &reduce_table<IntegerTotals<op, std::uint32_t>>;
  if (facts_of(type).bytes == 8) return &reduce_table<IntegerTotals<op, std::uint64_t>>;
  return &reduce_table<IntegerTotals<op, u128>>;
}

inline const ReduceKernels* reductions_for(Reduction op, DType type) {
  if (op == Reduction::sum) return reductions_by<Reduction::sum>(type);
  if (op == Reduction::product) return reductions_by<Reduction::product>(type);
  return op == Reduction::min ? reductions_by<Reduction::min>(type) : reductions_by<Reduction::max>(type);
}

}  // namespace lanesort::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
