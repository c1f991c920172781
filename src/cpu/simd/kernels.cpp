// Compiles all the kernels for each instruction set, and picks one set at run time. They share this one file because
// parsing Highway for every set takes seconds.

#include "cpu/simd/kernels.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/simd/kernels.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "cpu/simd/few_values-inl.hpp"
#include "cpu/simd/loops-inl.hpp"
#include "cpu/simd/merge-inl.hpp"
#include "cpu/simd/narrow-inl.hpp"
#include "cpu/simd/panels-inl.hpp"
#include "cpu/simd/passes-inl.hpp"
#include "cpu/simd/quicksort-inl.hpp"
#include "cpu/simd/side_by_side-inl.hpp"
#include "cpu/simd/sum-inl.hpp"
#include "cpu/simd/ties-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace lanesort::cpu::HWY_NAMESPACE {

constexpr const char* target_name() {
  if (is_avx512) return "AVX-512";
  if (HWY_TARGET == HWY_AVX2) return "AVX2";
  if (HWY_TARGET == HWY_SSE4) return "SSE4";
  return HWY_ARCH_ARM && HWY_TARGET < HWY_EMU128 ? "NEON" : "portable";
}

template <class T>
constexpr LaneKernels<T> lane_table = [] {
  LaneKernels<T> table = {
      .instruction_set = target_name(),
      .lanes = lanes<T>,
      .network_size = network_size<T>,
      .side_by_side_size = side_by_side_size,
      .presortedness = presortedness<T>,
      .twiddle_in = twiddle_in<T>,
      .move_ties_back = move_ties_back<T>,
      .partition = partition<T>,
      .sort = Quicksort<T>::sort,
      .sort_short = sort_short<T>,
      .transpose = transpose<T>,
      .find_tie = find_tie<T>,
      .merge = merge<T>,
      .fill = fill_keys<T>,
  };
  if constexpr (!is_fallback) {
    table.sort_side_by_side = sort_side_by_side<T>;
    table.sort_columns = sort_columns<T>;
  }
  return table;
}();

template <class T>
constexpr NarrowKernels narrow_table = [] {
  NarrowKernels table = {.presortedness = narrow_presortedness, .try_count = try_count_16bit};
  if constexpr (!is_fallback) table.try_sort = try_sort_16bit<T>;
  return table;
}();

const LaneKernels<std::int32_t>* lanes32() { return &lane_table<std::int32_t>; }
const LaneKernels<std::int64_t>* lanes64() { return &lane_table<std::int64_t>; }
const NarrowKernels* narrow_lanes() { return &narrow_table<std::int16_t>; }

}  // namespace lanesort::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace lanesort::cpu {

HWY_EXPORT(lanes32);
HWY_EXPORT(lanes64);
HWY_EXPORT(narrow_lanes);
HWY_EXPORT(loops);
HWY_EXPORT(sums_for);

const NarrowKernels& narrow_kernels() { return *HWY_DYNAMIC_DISPATCH(narrow_lanes)(); }
const LoopKernels& loop_kernels() { return *HWY_DYNAMIC_DISPATCH(loops)(); }
const SumKernels& sum_kernels(DType type) { return *HWY_DYNAMIC_DISPATCH(sums_for)(type); }

template <>
const LaneKernels<std::int32_t>& lane_kernels() {
  return *HWY_DYNAMIC_DISPATCH(lanes32)();
}

template <>
const LaneKernels<std::int64_t>& lane_kernels() {
  return *HWY_DYNAMIC_DISPATCH(lanes64)();
}

}  // namespace lanesort::cpu
#endif
