// OpenCL C 1.2 to 3.0. What differs between drivers is settled by the preprocessor, so one text serves them all.
#include "kernel/dialect.hpp"

namespace lanesort::ir {
namespace {

// The options are those of `build_options_of` in the back end.
constexpr std::string_view opencl_preamble = R"(// Build options: -cl-std=CL3.0 -cl-fp32-correctly-rounded-divide-sqrt
// An older driver takes CL2.0 or CL1.2. Leave out the second option if the device cannot round divisions correctly.
#pragma OPENCL FP_CONTRACT OFF
)";

constexpr std::string_view held_bool = R"(// Older releases of PoCL miscompile a bool that lives across a barrier.
#if defined(POCL_DEVICE_ADDRESS_BITS) && __clang_major__ < 19
typedef volatile uint held_bool;
#else
typedef bool held_bool;
#endif)";

constexpr std::string_view unroll = R"(// PoCL compiles twice as fast, and runs no slower, if it chooses what to unroll.
#ifdef POCL_DEVICE_ADDRESS_BITS
#define UNROLL
#else
#define UNROLL _Pragma("unroll")
#endif)";

constexpr std::string_view rolled = R"(// Intel's GPU compiler spills registers if it chooses what to unroll.
#ifdef cl_intel_subgroups
#define ROLLED _Pragma("nounroll")
#else
#define ROLLED
#endif)";

// With Mesa before 25.3, Intel's GPUs serve atomic and volatile loads from the L1 cache, where a look-back would spin
// for ever. A read-modify-write passes that cache under every driver.
constexpr std::string_view relaxed = R"(#if defined(__NV_CL_C_VERSION)
uint load_relaxed(volatile __global uint* word) { return *word; }
void store_relaxed(volatile __global uint* word, uint value) { *word = value; }
#elif defined(__AMDGCN__) && (__OPENCL_C_VERSION__ == 200 || defined(__opencl_c_atomic_scope_device))
uint load_relaxed(__global uint* word) {
  return atomic_load_explicit((__global atomic_uint*)word, memory_order_relaxed, memory_scope_device);
}
void store_relaxed(__global uint* word, uint value) {
  atomic_store_explicit((__global atomic_uint*)word, value, memory_order_relaxed, memory_scope_device);
}
#else
uint load_relaxed(volatile __global uint* word) { return atomic_or(word, 0u); }
void store_relaxed(volatile __global uint* word, uint value) { atomic_xchg(word, value); }
#endif)";

constexpr std::string_view fence = R"(void fence_device(void) {
#if defined(__NV_CL_C_VERSION)
  asm volatile("membar.gl;" : : : "memory");
#elif __OPENCL_C_VERSION__ == 200 || (defined(__opencl_c_atomic_scope_device) && defined(__opencl_c_atomic_order_acq_rel))
  atomic_work_item_fence(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE, memory_order_acq_rel, memory_scope_device);
#else
  mem_fence(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
#endif
})";

// NVIDIA's driver has no subgroup extension, and takes PTX. AMD's has no shuffle or ballot, and has built-in functions.
constexpr std::string_view opencl_subgroups = R"(#ifdef cl_khr_subgroups
#pragma OPENCL EXTENSION cl_khr_subgroups : enable
#endif
#ifdef cl_intel_required_subgroup_size
#define PINNED __attribute__((intel_reqd_sub_group_size($W)))
#else
#define PINNED
#endif
#define LANES_INLINE static inline __attribute__((always_inline))

LANES_INLINE uint own_lane(void) {
  return ((uint)get_local_id(0) + $X * ((uint)get_local_id(1) + $Y * (uint)get_local_id(2))) % $W;
}

LANES_INLINE uint lanes_shuffle(uint value, uint lane) {
#if defined(__NV_CL_C_VERSION)
  uint result;
  asm volatile("shfl.sync.idx.b32 %0, %1, %2, 31, 0xffffffff;" : "=r"(result) : "r"(value), "r"(lane));
  return result;
#elif defined(__AMDGCN__)
  return __builtin_amdgcn_ds_bpermute(lane * 4, value);
#elif defined(cl_khr_subgroup_shuffle)
  return sub_group_shuffle(value, lane);
#else
  return intel_sub_group_shuffle(value, lane);
#endif
}

LANES_INLINE uint lanes_ballot(bool holds, uint word) {
#if defined(__NV_CL_C_VERSION)
  uint result;
  asm volatile("{ .reg .pred p; setp.ne.u32 p, %1, 0; vote.sync.ballot.b32 %0, p, 0xffffffff; }"
               : "=r"(result) : "r"((uint)holds));
  return result;
#elif defined(__AMDGCN__)
  return (uint)(__builtin_amdgcn_uicmp(holds, 0, 33) >> 32 * word);  // 33 is "not equal".
#elif defined(cl_khr_subgroup_ballot)
  const uint4 votes = sub_group_ballot(holds);
  return (word == 0 ? votes.x : word == 1 ? votes.y : word == 2 ? votes.z : votes.w) & ~0u >> ($W < 32 ? 32 - $W : 0);
#else
  return sub_group_reduce_add((uint)(holds & (own_lane() / 32 == word)) << own_lane() % 32);
#endif
}

LANES_INLINE void lanes_barrier(void) {
#if defined(__NV_CL_C_VERSION)
  asm volatile("bar.warp.sync 0xffffffff;" : : : "memory");
#elif defined(__AMDGCN__)
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "wavefront");
  __builtin_amdgcn_wave_barrier();
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "wavefront");
#else
  sub_group_barrier(CLK_LOCAL_MEM_FENCE);
#endif
})";

constexpr std::string_view opencl_match = R"(LANES_INLINE uint lanes_match(uint value, uint bits, uint word) {
  uint peers = ~0u >> ($W < 32 ? 32 - $W : 0);
#pragma unroll
  for (uint bit = 0; bit < bits; ++bit) {
    const uint set = value >> bit & 1;
    peers &= lanes_ballot(set, word) ^ (set - 1);
  }
  return peers;
})";

Dialect make_opencl() {
  return {
      .name = "opencl",
      .extension = ".cl",
      .preamble = opencl_preamble,
      .types = {{{"void"},
                 {"bool"},
                 {"char"},
                 {"uchar"},
                 {"short"},
                 {"ushort"},
                 {"int"},
                 {"uint"},
                 {"long"},
                 {"ulong"},
                 {"float"},
                 {"double", "#pragma OPENCL EXTENSION cl_khr_fp64 : enable"},
                 {"uint4", "typedef uint4 __attribute__((may_alias)) any_uint4;"}}},
      .boolean_near_barriers = {"held_bool", held_bool},
      .opening = "__kernel $A void $N($P) {",
      // A buffer's handle cannot be offset, and a sub-buffer must be aligned far more strictly than a view is.
      .buffer_parameter = "__global uchar* b$i, ulong offset$i",
      .scalar_parameter = "uint p$i",
      .parameter_separator = ", ",
      .no_parameters = "void",
      .plain_bounds = "__attribute__((reqd_work_group_size($X, $Y, $Z)))",
      .resident_bounds = "__attribute__((reqd_work_group_size($X, $Y, $Z)))",
      .subgroup_attribute = " PINNED",
      .subgroup_support = opencl_subgroups,
      .static_arena = "__local uint arena[$L] __attribute__((aligned(16)));",
      // One buffer may be read as several types, which C allows only through `may_alias`.
      .memories = {{{"__global any_$T* const $m = (__global any_$T*)(b$p + offset$p);", "$m[$a]", "($m + $a)[$b]",
                     "typedef $T __attribute__((may_alias)) any_$T;"},
                    {"__local uint* const $m = arena + $p;", "$m[$a]", "($m + $a)[$b]"},
                    {"$T $m[$n];", "$m[$a]", "$m[$a + $b]"}}},
      .rules = with_c_rules({
          {Op::constant, "$iul", {.result = set_of(Type::u64)}},
          {Op::constant, "as_$T($iul)", {.result = set_of(Type::i64, Type::f64)}},
          {Op::constant, "as_$T($iu)", {.result = singles}},
          {Op::thread_id, "(uint)get_local_id($i)"},
          {Op::group_id, "(uint)get_group_id($i)"},
          {Op::group_count, "(uint)get_num_groups($i)"},
          {Op::popcount, "popcount($a)"},
          {Op::leading_zeros, "clz($a)"},
          {Op::bit_cast, "as_$T($a)"},
          {Op::misalignment, "(uint)(size_t)&$e & 15u"},
          {Op::make_vector, "(uint4)($a, $b, $c, $d)"},
          {Op::load_vector, "*(__global const any_uint4*)&$e"},
          {Op::store_vector, "*(__global any_uint4*)&$e = $c;"},
          {Op::atomic_load, "load_relaxed(&$e)", {.space = Space::global}, relaxed},
          {Op::atomic_store, "store_relaxed(&$e, $c);", {.space = Space::global}, relaxed},
          {Op::atomic_load, "*(volatile __local uint*)&$e"},
          {Op::atomic_store, "*(volatile __local uint*)&$e = $c;"},
          {Op::atomic_add, "atomic_add(&$e, $c)"},
          {Op::atomic_min, "atomic_min(&$e, $c)"},
          {Op::atomic_max, "atomic_max(&$e, $c)"},
          {Op::atomic_and, "atomic_and(&$e, $c)"},
          {Op::atomic_or, "atomic_or(&$e, $c)"},
          {Op::atomic_exchange, "atomic_xchg(&$e, $c)"},
          {Op::atomic_compare_exchange, "atomic_cmpxchg(&$e, $d, $c)"},
          {Op::fence, "fence_device();", device_scope, fence},
          {Op::fence, "mem_fence(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);"},
          {Op::barrier, "barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);", {.immediate = 1}},
          {Op::barrier, "barrier(CLK_LOCAL_MEM_FENCE);"},
          {Op::subgroup_barrier, "lanes_barrier();"},
          {Op::shuffle, "lanes_shuffle($a, $b)"},
          {Op::shuffle_xor, "lanes_shuffle($a, own_lane() ^ $b)"},
          {Op::shuffle_up, "lanes_shuffle($a, own_lane() - (own_lane() < $b ? 0 : $b))"},
          {Op::for_begin, "UNROLL\nfor ($T $v = $a; $v < $b; $v += $c) {", {.immediate = 1}, unroll},
          {Op::for_begin, "ROLLED\nfor ($T $v = $a; $v < $b; $v += $c) {", {}, rolled},
          {Op::ballot, "lanes_ballot($a, $i)"},
          {Op::match, "lanes_match($a, $b, $i)", {}, opencl_match},
      }),
  };
}

}  // namespace

const Dialect& opencl_dialect() {
  static const Dialect dialect = make_opencl();
  return dialect;
}

}  // namespace lanesort::ir
