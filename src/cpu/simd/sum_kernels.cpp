// Running sums in vectors, compiled once for each instruction set.

#include "cpu/sum_kernels.hpp"

#include <algorithm>
#include <cstring>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/simd/sum_kernels.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace lanesort::cpu::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

template <class T>
constexpr T nothing = -T{};

template <class T>
constexpr bool has_vectors = sizeof(T) <= 8 && (HWY_HAVE_FLOAT64 || !std::is_same_v<T, double>);

/// Moves the lanes up by `distance`, and fills those that are freed with `nothing`.
template <class D>
HWY_INLINE hn::Vec<D> shift_up(D d, hn::Vec<D> v, std::size_t distance) {
  const hn::RebindToSigned<D> di;
  using Lane = hn::TFromD<decltype(di)>;
  const auto from = hn::And(hn::Iota(di, -static_cast<Lane>(distance)), hn::Set(di, hn::MaxLanes(d) - 1));
  return hn::IfThenElse(hn::FirstN(d, distance), hn::Set(d, nothing<hn::TFromD<D>>),
                        hn::TableLookupLanes(v, hn::IndicesFromVec(d, from)));
}

template <std::size_t distance = 1, class D>
HWY_INLINE hn::Vec<D> running_sums(D d, hn::Vec<D> v) {
  if constexpr (distance < hn::MaxLanes(D())) {
    return running_sums<2 * distance>(d, hn::Add(shift_up(d, v, distance), v));
  } else {
    return v;
  }
}

#if HWY_TARGET == HWY_AVX2
// Moves within a half of the vector are quicker than those across it.
HWY_INLINE hn::Vec256<std::uint32_t> running_sums(hn::Full256<std::uint32_t> d, hn::Vec256<std::uint32_t> v) {
  v = hn::Add(v, hn::ShiftLeftLanes<1>(d, v));
  v = hn::Add(v, hn::ShiftLeftLanes<2>(d, v));
  return hn::Add(v, hn::ConcatLowerLower(d, hn::Broadcast<3>(v), hn::Zero(d)));
}
#endif

enum class Writes : std::uint8_t { none, inclusive, exclusive };

/// Returns the sum of `in`. Only one addition for each vector waits for the vector before.
template <Writes writes, class T>
HWY_INLINE T add_up(const T* in, T* out, std::size_t size, T carry) {
  T sum = nothing<T>;
  std::size_t i = 0;
  if constexpr (has_vectors<T>) {
    const hn::ScalableTag<T> d;
    constexpr std::size_t lanes = hn::MaxLanes(d);
    const auto last_lane = hn::IndicesFromVec(d, hn::Set(hn::RebindToSigned<decltype(d)>(), lanes - 1));
    auto before = hn::Set(d, sum);
    for (; i + lanes <= size; i += lanes) {
      const auto sums = running_sums(d, hn::LoadU(d, in + i));
      if constexpr (writes != Writes::none) {
        const auto own = writes == Writes::exclusive ? shift_up(d, sums, 1) : sums;
        hn::StoreU(hn::Add(hn::Set(d, carry), hn::Add(before, own)), d, out + i);
      }
      before = hn::Add(before, hn::TableLookupLanes(sums, last_lane));
    }
    sum = hn::GetLane(before);
  }
  for (; i < size; ++i) {
    const T before = sum;
    sum += in[i];
    if constexpr (writes != Writes::none) out[i] = carry + (writes == Writes::exclusive ? before : sum);
  }
  return sum;
}

template <class T>
void clear(void* sums, std::size_t count) {
  std::fill_n(static_cast<T*>(sums), count, nothing<T>);
}

template <class T>
void scan(const void* in, void* out, std::size_t size, Sum& carry, bool exclusive) {
  T& sum = *reinterpret_cast<T*>(&carry);
  sum = accumulate(sum, exclusive
                            ? add_up<Writes::exclusive>(static_cast<const T*>(in), static_cast<T*>(out), size, sum)
                            : add_up<Writes::inclusive>(static_cast<const T*>(in), static_cast<T*>(out), size, sum));
}

template <class T>
Sum total(const void* in, std::size_t size) {
  const T sum = add_up<Writes::none, T>(static_cast<const T*>(in), nullptr, size, {});
  Sum result{};
  std::memcpy(&result, &sum, sizeof sum);
  return result;
}

template <class T>
void step(const void* in_bytes, void* out_bytes, std::size_t count, void* sum_bytes, bool exclusive) {
  const auto* in = static_cast<const T*>(in_bytes);
  auto* out = static_cast<T*>(out_bytes);
  auto* sums = static_cast<T*>(sum_bytes);
  std::size_t i = 0;
  if constexpr (has_vectors<T>) {
    const hn::ScalableTag<T> d;
    for (; i + hn::Lanes(d) <= count; i += hn::Lanes(d)) {
      const auto before = hn::LoadU(d, sums + i);
      auto after = hn::Add(before, hn::LoadU(d, in + i));
      if constexpr (std::is_floating_point_v<T>) after = hn::IfThenElse(hn::IsNaN(before), before, after);
      hn::StoreU(after, d, sums + i);
      hn::StoreU(exclusive ? before : after, d, out + i);
    }
  }
  for (; i < count; ++i) {
    const T before = sums[i];
    sums[i] = accumulate(before, in[i]);
    out[i] = exclusive ? before : sums[i];
  }
}

template <class T>
constexpr SumKernels sum_table = {clear<T>, scan<T>, total<T>, step<T>};

const SumKernels* sums_for(DType type) {
  if (type == DType::u32) return &sum_table<std::uint32_t>;
  if (type == DType::u64) return &sum_table<std::uint64_t>;
  if (type == DType::u128) return &sum_table<u128>;
  return type == DType::f32 ? &sum_table<float> : &sum_table<double>;
}

}  // namespace lanesort::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace lanesort::cpu {

HWY_EXPORT(sums_for);

const SumKernels& sum_kernels(DType type) { return *HWY_DYNAMIC_DISPATCH(sums_for)(type); }

}  // namespace lanesort::cpu
#endif
