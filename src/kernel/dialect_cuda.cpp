// CUDA C++ and HIP, which differ in their subgroup operations, their atomics' scopes and how they forbid contraction.
#include <utility>

#include "kernel/dialect.hpp"

namespace lanesort::ir {
namespace {

/// What the two share, with `rules` first.
Dialect cuda_family(std::vector<Rule> rules) {
  const std::initializer_list<Rule> shared{
      {Op::constant, "$iull", {.result = set_of(Type::u64)}},
      {Op::constant, "((i64)$iull)", {.result = set_of(Type::i64)}},
      {Op::constant, "__uint_as_float($iu)", {.result = singles}},
      {Op::constant, "__longlong_as_double((long long)$iull)", {.result = doubles}},
      {Op::thread_id, "threadIdx.$x"},
      {Op::group_id, "blockIdx.$x"},
      {Op::group_count, "gridDim.$x"},
      {Op::floor, "floorf($a)", {.result = singles}},
      {Op::popcount, "__popc($a)"},
      {Op::leading_zeros, "__clz((int)$a)"},
      {Op::bit_cast, "__uint_as_float((u32)$a)", {.result = singles}},
      {Op::bit_cast, "__longlong_as_double((long long)$a)", {.result = doubles}},
      {Op::bit_cast, "($T)__float_as_uint($a)", {.operand = singles}},
      {Op::bit_cast, "($T)__double_as_longlong($a)", {.operand = doubles}},
      {Op::bit_cast, "($T)$a"},
      {Op::misalignment, "(u32)(u64)&$e & 15u"},
      {Op::make_vector, "u32x4{$a, $b, $c, $d}"},
      {Op::load_vector, "*(const u32x4*)&$e"},
      {Op::store_vector, "*(u32x4*)&$e = $c;"},
      {Op::atomic_add, "atomicAdd(&$e, $c)"},
      {Op::atomic_min, "atomicMin(&$e, $c)"},
      {Op::atomic_max, "atomicMax(&$e, $c)"},
      {Op::atomic_and, "atomicAnd(&$e, $c)"},
      {Op::atomic_or, "atomicOr(&$e, $c)"},
      {Op::atomic_exchange, "atomicExch(&$e, $c)"},
      {Op::atomic_compare_exchange, "atomicCAS(&$e, $d, $c)"},
      {Op::fence, "__threadfence();", device_scope},
      {Op::fence, "__threadfence_block();"},
      {Op::barrier, "__syncthreads();"},
  };
  rules.insert(rules.end(), shared);
  return {
      .types = {{{"void"},
                 {"bool"},
                 {"i8", "typedef signed char i8;"},
                 {"u8", "typedef unsigned char u8;"},
                 {"i16", "typedef short i16;"},
                 {"u16", "typedef unsigned short u16;"},
                 {"int"},
                 {"u32"},
                 {"i64"},
                 {"u64"},
                 {"float"},
                 {"double"},
                 {"u32x4", "struct __attribute__((aligned(16), may_alias)) u32x4 { u32 x, y, z, w; };"}}},
      .boolean_near_barriers = {"bool"},
      .opening = "extern \"C\" __global__ void $A $N($P) {",
      .buffer_parameter = "void* b$i",
      .scalar_parameter = "u32 p$i",
      .parameter_separator = ", ",
      .plain_bounds = "__launch_bounds__($G)",
      .min_subgroup_width = 32,
      .static_arena = "__shared__ __attribute__((aligned(16))) u32 arena[$L];",
      // One buffer may be read as several types, which C++ allows only through `may_alias`.
      .memories = {{{"any_$T* const $m = (any_$T*)b$p;", "$m[$a]", "($m + $a)[$b]",
                     "typedef $T __attribute__((may_alias)) any_$T;"},
                    {"u32* const $m = arena + $p;", "$m[$a]", "($m + $a)[$b]"},
                    {"$T $m[$n];", "$m[$a]", "$m[$a + $b]"}}},
      .rules = with_c_rules(std::move(rules)),
  };
}

// Scoped atomic loads and stores. Cards before sm_70 have only volatile accesses, which are coherent with the host too.
constexpr std::string_view cuda_relaxed = R"(__device__ __forceinline__ u32 load_relaxed(const u32* word) {
#if __CUDA_ARCH__ >= 700
  u32 value;
  asm volatile("ld.relaxed.gpu.u32 %0, [%1];" : "=r"(value) : "l"(word) : "memory");
  return value;
#else
  return *(const volatile u32*)word;
#endif
}

__device__ __forceinline__ void store_relaxed(u32* word, u32 value) {
#if __CUDA_ARCH__ >= 700
  asm volatile("st.relaxed.gpu.u32 [%0], %1;" : : "l"(word), "r"(value) : "memory");
#else
  *(volatile u32*)word = value;
#endif
})";

// `__threadfence` is sequentially consistent, which costs more than is asked for.
constexpr std::string_view cuda_fence = R"(__device__ __forceinline__ void fence_device() {
#if __CUDA_ARCH__ >= 700
  asm volatile("fence.acq_rel.gpu;" : : : "memory");
#else
  __threadfence();
#endif
})";

// Match by one ballot for each bit. Written this way, ptxas extracts seven bits' predicates in one instruction, and a
// bit then costs a vote, a negation and half a three-input AND (`lop3`), which ptxas does not find unaided. The
// hardware's `match.any` iterates once for each distinct value. The negation is a multiply-add, by a constant that
// ptxas cannot see, since the votes already load the ALU pipe and the multiplier's is idle.
constexpr std::string_view cuda_match = R"(__constant__ u32 minus_one = ~0u;

__device__ __forceinline__ u32 lanes_agreeing(u32 value, u32 bit) {
  u32 lanes;
  asm volatile("{ .reg .pred is_set; .reg .b32 masked;"
               " and.b32 masked, %1, %2;"
               " setp.ne.u32 is_set, masked, 0;"
               " vote.sync.ballot.b32 %0, is_set, 0xffffffff;"
               " @!is_set mad.lo.u32 %0, %0, %3, %3; }"
               : "=r"(lanes) : "r"(value), "r"(1u << bit), "r"(minus_one));
  return lanes;
}

template <u32 bits>
__device__ __forceinline__ u32 match_low_bits(u32 value) {
  u32 peers = bits == 0 ? ~0u : lanes_agreeing(value, 0);
#pragma unroll
  for (u32 bit = 2; (int)bit < (int)bits; bit += 2) {
    const u32 first = lanes_agreeing(value, bit - 1);
    const u32 second = lanes_agreeing(value, bit);
    asm volatile("lop3.b32 %0, %0, %1, %2, 0x80;" : "+r"(peers) : "r"(first), "r"(second));
  }
  return bits != 0 && bits % 2 == 0 ? peers & lanes_agreeing(value, bits - 1) : peers;
})";

Dialect make_cuda() {
  Dialect dialect = cuda_family({
      // These are never contracted or approximated, whatever options the file is compiled with.
      {Op::add, "__fadd_rn($a, $b)", {.result = singles}},
      {Op::sub, "__fsub_rn($a, $b)", {.result = singles}},
      {Op::mul, "__fmul_rn($a, $b)", {.result = singles}},
      {Op::div, "__fdiv_rn($a, $b)", {.result = singles}},
      {Op::sqrt, "__fsqrt_rn($a)", {.result = singles}},
      {Op::add, "__dadd_rn($a, $b)", {.result = doubles}},
      {Op::sub, "__dsub_rn($a, $b)", {.result = doubles}},
      {Op::mul, "__dmul_rn($a, $b)", {.result = doubles}},
      {Op::atomic_load, "load_relaxed(&$e)", {.space = Space::global}, cuda_relaxed},
      {Op::atomic_store, "store_relaxed(&$e, $c);", {.space = Space::global}, cuda_relaxed},
      {Op::atomic_load, "*(volatile u32*)&$e"},
      {Op::atomic_store, "*(volatile u32*)&$e = $c;"},
      {Op::fence, "fence_device();", device_scope, cuda_fence},
      {Op::subgroup_barrier, "__syncwarp();"},
      {Op::shuffle, "__shfl_sync(~0u, $a, $b)"},
      {Op::shuffle_xor, "__shfl_xor_sync(~0u, $a, $b)"},
      {Op::shuffle_up, "__shfl_up_sync(~0u, $a, $b < 32u ? $b : 0u)"},
      {Op::ballot, "__ballot_sync(~0u, $a)"},
      {Op::match, "match_low_bits<$b>($a)", {}, cuda_match},
  });
  dialect.name = "cuda";
  dialect.extension = ".cu";
  dialect.preamble = R"(typedef unsigned u32;
typedef long long i64;
typedef unsigned long long u64;
)";
  // The wait lets the back end launch any kernel as a programmatic dependent. In a plain launch it does nothing.
  dialect.opening = R"(extern "C" __global__ void $A $N($P) {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.wait;" : : : "memory");
#endif)";
  dialect.resident_bounds = "__launch_bounds__($G, $R)";
  dialect.max_subgroup_width = 32;
  dialect.dynamic_arena = "extern __shared__ __attribute__((aligned(16))) u32 arena[];";
  dialect.max_static_words = 48 * 1024 / 4;
  return dialect;
}

// A wave of 64 lanes asks for each half of the mask in turn, and the compiler shares the votes.
constexpr std::string_view hip_match = R"(template <u32 bits, u32 half>
__device__ __forceinline__ u32 match_low_bits(u32 value) {
  u32 peers = ~0u;
#pragma unroll
  for (u32 bit = 0; bit != bits; ++bit) {
    const u32 set = (u32)((int)(value << (31 - bit)) >> 31);
    peers &= ~((u32)(__ballot(set != 0) >> 32 * half) ^ set);
  }
  return peers;
})";

constexpr std::string_view hip_wave_barrier = R"(__device__ __forceinline__ void wave_barrier() {
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "wavefront");
  __builtin_amdgcn_wave_barrier();
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "wavefront");
})";

Dialect make_hip() {
  Dialect dialect = cuda_family({
      {Op::sqrt, "__builtin_sqrtf($a)", {.result = singles}},
      {Op::atomic_load, "__hip_atomic_load(&$e, __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_AGENT)", device_scope},
      {Op::atomic_store, "__hip_atomic_store(&$e, $c, __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_AGENT);", device_scope},
      {Op::atomic_load, "__hip_atomic_load(&$e, __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_WORKGROUP)"},
      {Op::atomic_store, "__hip_atomic_store(&$e, $c, __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_WORKGROUP);"},
      {Op::subgroup_barrier, "wave_barrier();", {}, hip_wave_barrier},
      {Op::shuffle, "__shfl($a, (int)$b, $W)"},
      {Op::shuffle_xor, "__shfl_xor($a, (int)$b, $W)"},
      {Op::shuffle_up, "__shfl_up($a, $b < $Wu ? $b : 0u, $W)"},
      {Op::ballot, "(u32)(__ballot($a) >> 32 * $i)"},
      {Op::match, "match_low_bits<$b, $i>($a)", {}, hip_match},
  });
  dialect.name = "hip";
  dialect.extension = ".hip";
  dialect.preamble = R"(#ifndef __HIPCC_RTC__
#include <hip/hip_runtime.h>
#endif
#pragma clang fp contract(off)
typedef unsigned u32;
typedef long long i64;
typedef unsigned long long u64;
)";
  // HIP counts the waves on each of a compute unit's four SIMDs, not groups. Waves of 32 get twice the registers.
  dialect.resident_bounds = "__launch_bounds__($G, ($R * $G + 255) / 256)";
  dialect.max_subgroup_width = 64;
  return dialect;
}

}  // namespace

const Dialect& cuda_dialect() {
  static const auto& dialect = *new Dialect(make_cuda());
  return dialect;
}

const Dialect& hip_dialect() {
  static const auto& dialect = *new Dialect(make_hip());
  return dialect;
}

}  // namespace lanesort::ir
