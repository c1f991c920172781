// Running sums in vectors.
//
// Highway includes this file once for each instruction set.
#if defined(LANESORT_SUM_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef LANESORT_SUM_INL
#undef LANESORT_SUM_INL
#else
#define LANESORT_SUM_INL
#endif

#include <hwy/cache_control.h>

#include <cstring>
#include <limits>
#include <type_traits>
#include <utility>

#include "core/arithmetic.hpp"
#include "cpu/simd/sum_kernels.hpp"
#include "cpu/simd/vector-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace lanesort::cpu::HWY_NAMESPACE {

template <class T>
constexpr bool is_exact = !std::is_floating_point_v<T>;

template <class T>
constexpr bool has_vectors = sizeof(T) <= 8;

/// The identity of addition, which pads missing terms: for floats, -0.0.
template <class T>
constexpr T identity = -T{};

template <class T>
HWY_INLINE T value_of(const Sum& sum) {
  T value{};
  std::memcpy(&value, &sum, sizeof value);
  return value;
}

template <class T>
HWY_INLINE void push(Carries& carries, T total, int level) {
  const std::uint64_t position = carries.position >> level << level;
  carries.position = position + (std::uint64_t{1} << level);
  // Appends an aligned block's total to the carries, and adds in those of the blocks that complete a larger one with
  // it.
  const int home = is_exact<T> ? 0 : std::countr_zero(carries.position);
  const std::uint64_t merged = carries.levels & ((std::uint64_t{2} << home) - 1);
  for (std::uint64_t rest = merged; rest != 0; rest &= rest - 1) {
    total = value_of<T>(carries.totals[std::countr_zero(rest)]) + total;
  }
  std::memcpy(&carries.totals[home], &total, sizeof total);
  carries.levels = (carries.levels ^ merged) | std::uint64_t{1} << home;
}

/// Makes every NaN the same. Otherwise its bits would depend on the compiler and the processor.
template <class D>
HWY_INLINE hn::Vec<D> with_canonical_nans(D d, hn::Vec<D> v) {
  if constexpr (is_exact<hn::TFromD<D>>) {
    return v;
  } else {
    return hn::IfThenElse(hn::IsNaN(v), hn::Set(d, std::numeric_limits<hn::TFromD<D>>::quiet_NaN()), v);
  }
}

template <class D>
HWY_INLINE hn::Vec<D> broadcast_last(D d, hn::Vec<D> v) {
  return hn::TableLookupLanes(v, hn::IndicesFromVec(d, hn::Set(hn::RebindToSigned<D>(), hn::MaxLanes(d) - 1)));
}

/// Moves the lanes up by `distance`, and takes those that are freed from `fill`.
template <class D>
HWY_INLINE hn::Vec<D> shift_up(D d, hn::Vec<D> v, std::size_t distance, hn::Vec<D> fill) {
  const hn::RebindToSigned<D> di;
  using Lane = hn::TFromD<decltype(di)>;
  const auto from = hn::And(hn::Iota(di, -static_cast<Lane>(distance)), hn::Set(di, hn::MaxLanes(d) - 1));
  return hn::IfThenElse(hn::FirstN(d, distance), fill, hn::TableLookupLanes(v, hn::IndicesFromVec(d, from)));
}

/// Each level adds the last lane of a block's left half to the lanes of its right half.
template <int half = 1, class D>
HWY_INLINE hn::Vec<D> scan_lanes(D d, hn::Vec<D> v) {
  if constexpr (half < hn::MaxLanes(D())) {
    const hn::RebindToSigned<D> di;
    const auto lane = hn::Iota(di, 0);
    const auto from = hn::Or(hn::AndNot(hn::Set(di, half), lane), hn::Set(di, half - 1));
    const auto sum = hn::Add(hn::TableLookupLanes(v, hn::IndicesFromVec(d, from)), v);
    return scan_lanes<2 * half>(d, hn::IfThenElse(hn::RebindMask(d, hn::TestBit(lane, hn::Set(di, half))), sum, v));
  } else {
    return v;
  }
}

#if HWY_TARGET == HWY_AVX2
// Shifts within a 128-bit half are quicker than shuffles across the vector.
HWY_INLINE hn::Vec256<std::uint32_t> scan_lanes(hn::Full256<std::uint32_t> d, hn::Vec256<std::uint32_t> v) {
  v = hn::Add(v, hn::ShiftLeftLanes<1>(d, v));
  v = hn::Add(v, hn::ShiftLeftLanes<2>(d, v));
  return hn::Add(v, hn::ConcatLowerLower(d, hn::Broadcast<3>(v), hn::Zero(d)));
}
#endif

/// The chain of dependencies from vector to vector is one addition.
template <bool writes, bool exclusive, class T>
HWY_INLINE T scan_integers_from(T sum, const T* in, T* out, std::size_t size) {
  std::size_t i = 0;
  if constexpr (has_vectors<T>) {
    const hn::ScalableTag<T> d;
    auto before = hn::Set(d, sum);
    for (; i + hn::Lanes(d) <= size; i += hn::Lanes(d)) {
      const auto terms = hn::LoadU(d, in + i);
      const auto sums = scan_lanes(d, terms);
      if constexpr (writes) hn::StoreU(hn::Add(before, exclusive ? hn::Sub(sums, terms) : sums), d, out + i);
      before = hn::Add(before, broadcast_last(d, sums));
    }
    sum = hn::GetLane(before);
  }
  for (; i < size; ++i) {
    const T before = std::exchange(sum, sum + in[i]);
    if constexpr (writes) out[i] = exclusive ? before : sum;
  }
  return sum;
}

template <class T>
HWY_INLINE void scan_integers(const T* in, T* out, std::size_t size, Carries& carries, const Sum* init) {
  T sum = carries.levels != 0 ? value_of<T>(carries.totals[0]) : 0;
  if (out == nullptr) {
    sum = scan_integers_from<false, false>(sum, in, out, size);
  } else if (init == nullptr) {
    sum = scan_integers_from<true, false>(sum, in, out, size);
  } else {
    sum = scan_integers_from<true, true, T>(value_of<T>(*init) + sum, in, out, size) - value_of<T>(*init);
  }
  std::memcpy(carries.totals.data(), &sum, sizeof sum);
  carries.levels = 1;
  carries.position += size;
}

// The loops over a block's vectors are unrolled, so that those stay in registers.
#define LANESORT_UNROLLED _Pragma("GCC unroll 8")

/// Scans an aligned block of `count` vectors in place. Unless it `writes`, it only updates the carries.
template <std::size_t count, class D>
HWY_INLINE void scan_block(D d, std::array<hn::Vec<D>, count>& v, bool writes, Carries& carries, const Sum* init) {
  using T = hn::TFromD<D>;
  LANESORT_UNROLLED for (auto& each : v) each = scan_lanes(d, each);
  constexpr int levels = std::countr_zero(count);
  LANESORT_UNROLLED for (int level = 0; level < levels; ++level) {
    LANESORT_UNROLLED for (std::size_t i = 0; i < count; ++i) {
      if ((i >> level & 1) != 0) v[i] = hn::Add(broadcast_last(d, v[(i >> level << level) - 1]), v[i]);
    }
  }
  const T total = hn::GetLane(broadcast_last(d, v.back()));

  if (writes) {
    const auto add = [&](const Sum& left) HWY_ATTR {
      LANESORT_UNROLLED for (auto& each : v) each = hn::Add(hn::Set(d, value_of<T>(left)), each);
    };
    if (init != nullptr) {
      auto previous = hn::Set(d, identity<T>);
      LANESORT_UNROLLED for (auto& each : v) {
        const auto last = broadcast_last(d, each);
        each = shift_up(d, each, 1, previous);
        previous = last;
      }
    }
    for (std::uint64_t rest = carries.levels; rest != 0; rest &= rest - 1) add(carries.totals[std::countr_zero(rest)]);
    if (init != nullptr) add(*init);
    LANESORT_UNROLLED for (auto& each : v) each = with_canonical_nans(d, each);
  }
  push(carries, total, std::countr_zero(count * hn::MaxLanes(d)));
}

template <std::size_t count, class T>
HWY_INLINE void scan_vectors(const T* in, T* out, std::size_t at, Carries& carries, const Sum* init) {
  const hn::ScalableTag<T> d;
  std::array<hn::Vec<decltype(d)>, count> v = {};  // Without the braces, NEON would need a constructor for its target.
  LANESORT_UNROLLED for (std::size_t i = 0; i < count; ++i) v[i] = hn::LoadU(d, in + at + i * hn::Lanes(d));
  scan_block(d, v, out != nullptr, carries, init);
  if (out == nullptr) return;
  LANESORT_UNROLLED for (std::size_t i = 0; i < count; ++i) hn::StoreU(v[i], d, out + at + i * hn::Lanes(d));
}

/// Scans `size` terms that fill only part of an aligned vector, from its lane `first` on. It touches no other memory.
template <class T>
HWY_INLINE void scan_part_of_vector(const T* in, T* out, std::size_t first, std::size_t size, Carries& carries,
                                    const Sum* init) {
  const hn::ScalableTag<T> d;
  const auto none = hn::Set(d, identity<T>);
#if HWY_MEM_OPS_MIGHT_FAULT
  std::array<T, hn::MaxLanes(d)> lanes;
  auto terms = none;
  for (std::size_t i = size; i-- > 0;) terms = hn::IfThenElse(hn::FirstN(d, first + i + 1), hn::Set(d, in[i]), terms);
  std::array v{hn::IfThenElse(hn::FirstN(d, first), none, terms)};
  scan_block(d, v, true, carries, init);
  hn::StoreU(v[0], d, lanes.data());
  LANESORT_UNROLLED for (std::size_t i = 0; i + 1 < lanes.size(); ++i) {
    if (out != nullptr && i < size) out[i] = lanes[first + i];
  }
#else
  const auto used = hn::AndNot(hn::FirstN(d, first), hn::FirstN(d, first + size));
  std::array v{hn::IfThenElse(used, hn::MaskedLoad(used, d, in - first), none)};
  scan_block(d, v, true, carries, init);
  if (out != nullptr) hn::BlendedStore(v[0], used, d, out - first);
#endif
}

template <class T>
HWY_INLINE void scan_floats(const T* in, T* out, std::size_t size, Carries& carries, const Sum* init) {
  constexpr std::size_t lanes = hn::MaxLanes(hn::ScalableTag<T>());
  constexpr std::size_t vectors = 8;
  for (std::size_t at = 0; at < size;) {
    const std::size_t first = carries.position % lanes;
    if (carries.position % (vectors * lanes) == 0 && size - at >= vectors * lanes) {
      scan_vectors<vectors>(in, out, at, carries, init);
      at += vectors * lanes;
    } else if (first == 0 && size - at >= lanes) {
      scan_vectors<1>(in, out, at, carries, init);
      at += lanes;
    } else {
      const std::size_t count = std::min(lanes - first, size - at);
      scan_part_of_vector(in + at, out == nullptr ? out : out + at, first, count, carries, init);
      at += count;
    }
  }
}

template <class T>
HWY_FLATTEN void scan(const void* in, void* out, std::size_t size, Carries& carries, const Sum* init) {
  if constexpr (is_exact<T>) {
    scan_integers(static_cast<const T*>(in), static_cast<T*>(out), size, carries, init);
  } else {
    scan_floats(static_cast<const T*>(in), static_cast<T*>(out), size, carries, init);
  }
}

template <class T>
void skip(Carries& carries, const Sum& total, int level) {
  push(carries, value_of<T>(total), level);
}

/// Calls `body(d, i)` on vectors that cover `size` elements exactly: whole ones, and then ever narrower ones.
template <class T, std::size_t lanes = hn::MaxLanes(hn::ScalableTag<T>()), class Body>
HWY_INLINE void for_each_vector(std::size_t size, const Body& body, std::size_t i = 0) {
  for (; i + lanes <= size; i += lanes) body(hn::CappedTag<T, lanes>(), i);
  if constexpr (lanes > 1) for_each_vector<T, lanes / 2>(size, body, i);
}

template <class T>
HWY_FLATTEN void add_carries(const void* in_bytes, void* out_bytes, std::size_t size, const Carries& carries) {
  const auto* in = static_cast<const T*>(in_bytes);
  auto* out = static_cast<T*>(out_bytes);
  const std::uint64_t levels = carries.levels;
  if constexpr (has_vectors<T>) {
    for_each_vector<T>(size, [&](auto d, std::size_t i) HWY_ATTR {
      auto v = hn::LoadU(d, in + i);
      for (std::uint64_t rest = levels; rest != 0; rest &= rest - 1) {
        v = hn::Add(hn::Set(d, value_of<T>(carries.totals[std::countr_zero(rest)])), v);
      }
      hn::StoreU(with_canonical_nans(d, v), d, out + i);
    });
  } else {
    const T carry = levels != 0 ? value_of<T>(carries.totals[0]) : 0;
    for (std::size_t i = 0; i < size; ++i) out[i] = carry + in[i];
  }
}

/// Scans the first `count` rows of a panel, or all of them if there are fewer, in the columns from `column` on. `count`
/// is once or twice `rows_at_once`, and divides the panel's position.
template <std::ptrdiff_t count, class D>
HWY_INLINE void scan_columns(D d, const SumPanel& panel, std::size_t column, const Sum* init) {
  using T = hn::TFromD<D>;
  const auto rows = static_cast<std::ptrdiff_t>(panel.rows);
  const T* const in = static_cast<const T*>(panel.in) + column;
  T* const out = static_cast<T*>(panel.out) + column;
  T* const carries = static_cast<T*>(panel.carries) + column;
  const std::size_t pitch = round_up(panel.width, 64 / sizeof(T));
  const auto none = hn::Set(d, identity<T>);
  std::array<hn::Vec<D>, count> v = {};
  LANESORT_UNROLLED for (std::ptrdiff_t r = 0; r < count; ++r) {
    v[r] = r < rows ? hn::LoadU(d, in + r * panel.in_stride) : none;
    if (r + count < rows)
      hwy::Prefetch(in + (r + count) * panel.in_stride);  // Too many streams for the hardware's prefetcher.
  }
  constexpr int levels = std::countr_zero(std::size_t{count});
  LANESORT_UNROLLED for (int level = 0; level < levels; ++level) {
    LANESORT_UNROLLED for (std::ptrdiff_t r = 0; r < count; ++r) {
      if ((r >> level & 1) != 0) v[r] = hn::Add(v[(r >> level << level) - 1], v[r]);
    }
  }
  auto total = v.back();
  if (init != nullptr) {
    LANESORT_UNROLLED for (std::ptrdiff_t r = count - 1; r > 0; --r) v[r] = v[r - 1];
    v[0] = none;
  }

  const std::uint64_t number = panel.position / SumPanel::rows_at_once;
  const int home = is_exact<T> ? 0 : std::countr_one((panel.position + count - 1) / SumPanel::rows_at_once);
  for (std::uint64_t rest = is_exact<T> ? number != 0 : number; rest != 0; rest &= rest - 1) {
    const int level = std::countr_zero(rest);
    const auto carry = hn::LoadU(d, carries + level * pitch);
    LANESORT_UNROLLED for (auto& row : v) row = hn::Add(carry, row);
    if (level <= home) total = hn::Add(carry, total);
  }
  hn::StoreU(total, d, carries + home * pitch);
  LANESORT_UNROLLED for (std::ptrdiff_t r = 0; r < count; ++r) {
    if (init != nullptr) v[r] = hn::Add(hn::Set(d, value_of<T>(*init)), v[r]);
    if (r < rows) hn::StoreU(with_canonical_nans(d, v[r]), d, out + r * panel.out_stride);
  }
}

#undef LANESORT_UNROLLED

template <class T>
HWY_FLATTEN void scan_panel(const SumPanel& whole, const Sum* init) {
  constexpr std::size_t step = has_vectors<T> ? SumPanel::rows_at_once : 1;
  for (std::size_t row = 0; row < whole.rows; row += step) {
    SumPanel panel = whole;
    const T* const in = static_cast<const T*>(whole.in) + static_cast<std::ptrdiff_t>(row) * whole.in_stride;
    T* const out = static_cast<T*>(whole.out) + static_cast<std::ptrdiff_t>(row) * whole.out_stride;
    panel.in = in;
    panel.out = out;
    panel.rows -= row;
    panel.position += row;
    if constexpr (!is_exact<T>) {
      // In a narrow panel, most of the time goes on the loop over the carries, so more rows share it.
      if (panel.width * sizeof(T) <= 64 && panel.position % (2 * step) == 0 && panel.rows >= 2 * step) {
        for_each_vector<T>(panel.width,
                           [&](auto d, std::size_t i) HWY_ATTR { scan_columns<2 * step>(d, panel, i, init); });
        row += step;
        continue;
      }
    }
    if constexpr (has_vectors<T>) {
      for_each_vector<T>(panel.width, [&](auto d, std::size_t i) HWY_ATTR { scan_columns<step>(d, panel, i, init); });
    } else {
      T* const sums = static_cast<T*>(panel.carries);
      if (panel.position == 0) std::fill_n(sums, panel.width, init != nullptr ? value_of<T>(*init) : 0);
      for (std::size_t i = 0; i < panel.width; ++i) {
        const T before = std::exchange(sums[i], sums[i] + in[i]);
        out[i] = init != nullptr ? before : sums[i];
      }
    }
  }
}

template <class T>
constexpr SumKernels sum_table = {scan<T>, skip<T>, add_carries<T>, scan_panel<T>};

inline const SumKernels* sums_for(DType type) {
  if (type == DType::u32) return &sum_table<std::uint32_t>;
  if (type == DType::u64) return &sum_table<std::uint64_t>;
  if (type == DType::u128) return &sum_table<u128>;
  return type == DType::f32 ? &sum_table<float> : &sum_table<double>;
}

}  // namespace lanesort::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
