// Compiles the kernels of compactions and reductions for each instruction set, and picks one set at run time.

#include "cpu/simd/compact_kernels.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/simd/compact_kernels.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "cpu/simd/compact-inl.hpp"
#include "cpu/simd/reduce-inl.hpp"

#if HWY_ONCE
namespace lanesort::cpu {

HWY_EXPORT(compactions);
HWY_EXPORT(reductions_for);

const CompactKernels& compact_kernels() { return *HWY_DYNAMIC_DISPATCH(compactions)(); }
const ReduceKernels& reduce_kernels(Reduction op, DType type) {
  return *HWY_DYNAMIC_DISPATCH(reductions_for)(op, type);
}

}  // namespace lanesort::cpu
#endif
