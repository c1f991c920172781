// GLSL 4.50 for Vulkan 1.2. A buffer is a device address, so a kernel has no descriptors.
//
// What differs between devices is settled by macros, each of which may be left undefined:
//
//   NARROW_ADDRESSES    the device has no 64-bit integers, and no buffer past 4 GiB
//   SPILLED_ARGUMENTS   the arguments are in memory, and only their address is pushed
//   RECONVERGENCE       asks that a subgroup reconverge after a branch. Unasked, Vulkan promises that only where
//                       the whole group reaches the branch together
//   RMW_ATOMICS         atomic loads and stores in global memory are made by read-modify-write operations
//   THROUGH_METAL       the driver is MoltenVK, which translates the kernel to Metal's language
//   UNROLL              the attribute of a loop that should be unrolled
#include "kernel/dialect.hpp"

namespace lanesort::ir {
namespace {

constexpr std::string_view preamble = R"(#version 450
#extension GL_EXT_buffer_reference : require
#extension GL_EXT_buffer_reference_uvec2 : require
#extension GL_EXT_control_flow_attributes : require
#extension GL_EXT_shader_explicit_arithmetic_types : require
#extension GL_KHR_memory_scope_semantics : require
#extension GL_KHR_shader_subgroup_ballot : require
#extension GL_KHR_shader_subgroup_shuffle : require

#if RECONVERGENCE
#extension GL_EXT_subgroup_uniform_control_flow : require
#define CONTROL_FLOW [[subgroup_uniform_control_flow]]
#else
#define CONTROL_FLOW
#endif

#if NARROW_ADDRESSES
#define Address uvec2
uvec2 advance(uvec2 address, uint index, uint bytes) {
  const uint low = address.x + index * bytes;
  return uvec2(low, address.y + uint(low < address.x));
}
#else
#define Address uint64_t
#define advance(address, index, bytes) (address + uint64_t(index) * bytes)
#endif

#ifndef UNROLL
#define UNROLL unroll
#endif
#define THREAD gl_LocalInvocationIndex
#define COHERENCE
)";

// Groups are always 1-D, since Vulkan promises full subgroups only along the first dimension.
constexpr std::string_view opening = R"(#if SPILLED_ARGUMENTS
layout(buffer_reference, buffer_reference_align = 8, std430) readonly buffer Arguments { $P };
layout(push_constant) uniform Pushed { Arguments arguments; };
#else
layout(push_constant) uniform Arguments { $P } arguments;
#endif
layout(buffer_reference, buffer_reference_align = 16) COHERENCE buffer Vector { uvec4 value; };

layout(local_size_x = $G) in;
void main() CONTROL_FLOW {)";

constexpr std::string_view subgroups =
    R"(// Vulkan does not say which threads share a subgroup, so they are numbered by their lanes.
#undef THREAD
#define THREAD min(gl_SubgroupID * $Wu + gl_SubgroupInvocationID, $Gu - 1u))";

constexpr std::string_view coherent = R"(// Threads of this kernel read what others wrote to global memory.
#undef COHERENCE
#define COHERENCE coherent)";

// For Metal, SPIRV-Cross makes each `precise` operation an unoptimised call, and a product `fma(a, b, 0)`, which loses
// -0. So there the operands pass through an XOR with a zero that the compiler cannot know, which also keeps fast math
// from fusing or reordering them. No grid has 2^31 groups.
constexpr std::string_view floats = R"(#if THROUGH_METAL
float opaque(float x) { return uintBitsToFloat(floatBitsToUint(x) ^ gl_NumWorkGroups.x >> 31); }
float sum(float a, float b) { return opaque(a) + opaque(b); }
float difference(float a, float b) { return opaque(a) - opaque(b); }
float product(float a, float b) { return opaque(a) * opaque(b); }
float quotient(float a, float b) { return opaque(a) / opaque(b); }
#else
float sum(float a, float b) { precise float unfused = a + b; return unfused; }
float difference(float a, float b) { precise float unfused = a - b; return unfused; }
float product(float a, float b) { precise float unfused = a * b; return unfused; }
float quotient(float a, float b) { precise float unfused = a / b; return unfused; }
#endif)";

constexpr std::string_view double_floats =
    R"(double sum(double a, double b) { precise double unfused = a + b; return unfused; }
double difference(double a, double b) { precise double unfused = a - b; return unfused; }
double product(double a, double b) { precise double unfused = a * b; return unfused; }
double quotient(double a, double b) { precise double unfused = a / b; return unfused; })";

// spirv-cross finds that an atomic is in global memory only if its word is a constant parameter.
constexpr std::string_view atomics =
    R"(layout(buffer_reference, buffer_reference_align = 4) buffer Word { uint value; };
#if RMW_ATOMICS
uint word_load(const Word word) { return atomicOr(word.value, 0u); }
void word_store(const Word word, uint x) { atomicExchange(word.value, x); }
#else
uint word_load(const Word word) { return atomicLoad(word.value, gl_ScopeDevice, 0, 0); }
void word_store(const Word word, uint x) { atomicStore(word.value, x, gl_ScopeDevice, 0, 0); }
#endif
uint word_add(const Word word, uint x) { return atomicAdd(word.value, x); }
uint word_min(const Word word, uint x) { return atomicMin(word.value, x); }
uint word_max(const Word word, uint x) { return atomicMax(word.value, x); }
uint word_and(const Word word, uint x) { return atomicAnd(word.value, x); }
uint word_or(const Word word, uint x) { return atomicOr(word.value, x); }
uint word_exchange(const Word word, uint x) { return atomicExchange(word.value, x); }
uint word_replace(const Word word, uint old, uint x) { return atomicCompSwap(word.value, old, x); })";

constexpr std::string_view match = R"(uint lanes_match(uint value, uint bits, uint word) {
  uint peers = ~0u >> max(32 - $W, 0);
  [[UNROLL]] for (uint bit = 0u; bit < bits; ++bit) {
    const uint set = value >> bit & 1u;
    peers &= subgroupBallot(set != 0u)[word] ^ (set - 1u);
  }
  return peers;
})";

Dialect make_glsl() {
  constexpr TypeSet whole_numbers = any_type & ~(booleans | singles | doubles);
  constexpr When is_signed{.result = signed_integers};
  constexpr When is_real{.result = singles | doubles};
  constexpr When is_global{.space = Space::global};
  constexpr When is_boolean{.result = booleans};
  return {
      .name = "glsl",
      .extension = ".comp",
      .preamble = preamble,
      .types = {{{"void"},
                 {"bool"},
                 {"int8_t"},
                 {"uint8_t"},
                 {"int16_t"},
                 {"uint16_t"},
                 {"int"},
                 {"uint"},
                 {"int64_t"},
                 {"uint64_t"},
                 {"float", floats},
                 {"double", double_floats},
                 {"uvec4"}}},
      .boolean_near_barriers = {"bool"},
      .opening = opening,
      .buffer_parameter = "Address b$i;",
      .scalar_parameter = "uint p$i;",
      .parameter_separator = " ",
      .no_parameters = "uint unused;",
      .subgroup_support = subgroups,
      .static_arena = "shared uint arena[$L];",
      .arena_outside_kernel = true,
      .memories = {{{"const Address $m = arguments.b$p;", "One_$T(advance($m, $a, $Bu))",
                     "One_$T(advance(advance($m, $a, $Bu), $b, $Bu))",
                     "layout(buffer_reference, buffer_reference_align = $B) COHERENCE buffer One_$T { $T value; };"},
                    {"", "arena[$pu + uint($a)]", "arena[$pu + uint($a) + uint($b)]"},
                    {"$T $m[$n];", "$m[uint($a)]", "$m[uint($a) + uint($b)]"}}},
      .rules = with_c_rules({
          {Op::constant, "$iul", {.result = set_of(Type::u64)}},
          {Op::constant, "int64_t($iul)", {.result = set_of(Type::i64)}},
          {Op::constant, "uint64BitsToDouble($iul)", {.result = doubles}},
          {Op::constant, "uintBitsToFloat($iu)", {.result = singles}},
          {Op::constant, "$T($iu)", {.result = set_of(Type::i8, Type::u8, Type::i16, Type::u16, Type::i32)}},
          {Op::parameter, "arguments.p$i"},
          {Op::thread_id, "$Xu == $Gu ? THREAD : THREAD % $Xu", {.immediate = 0}},
          {Op::thread_id, "THREAD / $Xu % $Yu", {.immediate = 1}},
          {Op::thread_id, "THREAD / ($Xu * $Yu)"},
          {Op::group_id, "gl_WorkGroupID.$x"},
          {Op::group_count, "gl_NumWorkGroups.$x"},

          // Signed integers wrap in GLSL, but not in the language that MoltenVK turns it into. `%` takes no negatives.
          {Op::add, "$T($U($a) + $U($b))", is_signed},
          {Op::sub, "$T($U($a) - $U($b))", is_signed},
          {Op::mul, "$T($U($a) * $U($b))", is_signed},
          {Op::div, "$b == -1 ? $T(0u - $U($a)) : $a / $b", is_signed},
          {Op::rem, "$b == -1 ? $T(0) : $a - $a / $b * $b", is_signed},
          {Op::shl, "$T($U($a) << $b)", is_signed},
          {Op::add, "sum($a, $b)", is_real},
          {Op::sub, "difference($a, $b)", is_real},
          {Op::mul, "product($a, $b)", is_real},
          {Op::div, "quotient($a, $b)", is_real},
          {Op::bit_and, "$a && $b", is_boolean},
          {Op::bit_or, "$a || $b", is_boolean},
          {Op::min, "min($a, $b)"},
          {Op::max, "max($a, $b)"},
          {Op::popcount, "uint(bitCount($a))"},
          {Op::leading_zeros, "uint(31 - findMSB($a))"},
          // Mesa turns a cast to an integer and back into a truncation, which gives -0.0 for -0.5.
          {Op::cast, "$a == 0 ? $T(0) : $T($a)", {.result = singles | doubles, .operand = whole_numbers}},
          // Mesa 26 also drops a rounding to float that is widened again, unless something stands between the two.
          {Op::cast,
           "isinf($a) ? uintBitsToFloat($a < 0 ? 0xff800000u : 0x7f800000u) : float($a)",
           {.result = singles, .operand = doubles}},
          {Op::cast, "$T($a)"},
          {Op::bit_cast, "$T(floatBitsToUint($a))", {.operand = singles}},
          {Op::bit_cast, "$T(doubleBitsToUint64($a))", {.operand = doubles}},
          {Op::bit_cast, "uintBitsToFloat(uint($a))", {.result = singles}},
          {Op::bit_cast, "uint64BitsToDouble(uint64_t($a))", {.result = doubles}},
          {Op::bit_cast, "$T($a)"},

          {Op::load, "$e.value", is_global},
          {Op::store, "$e.value = $c;", is_global},
          {Op::misalignment, "uvec2($e).x & 15u"},
          {Op::make_vector, "uvec4($a, $b, $c, $d)"},
          {Op::load_vector, "Vector($e).value"},
          {Op::store_vector, "Vector($e).value = $c;"},
          {Op::atomic_load, "word_load(Word($e))", is_global, atomics},
          {Op::atomic_store, "word_store(Word($e), $c);", is_global, atomics},
          {Op::atomic_add, "word_add(Word($e), $c)", is_global, atomics},
          {Op::atomic_min, "word_min(Word($e), $c)", is_global, atomics},
          {Op::atomic_max, "word_max(Word($e), $c)", is_global, atomics},
          {Op::atomic_and, "word_and(Word($e), $c)", is_global, atomics},
          {Op::atomic_or, "word_or(Word($e), $c)", is_global, atomics},
          {Op::atomic_exchange, "word_exchange(Word($e), $c)", is_global, atomics},
          {Op::atomic_compare_exchange, "word_replace(Word($e), $d, $c)", is_global, atomics},
          {Op::atomic_load, "atomicLoad($e, gl_ScopeWorkgroup, 0, 0)"},
          {Op::atomic_store, "atomicStore($e, $c, gl_ScopeWorkgroup, 0, 0);"},
          {Op::atomic_add, "atomicAdd($e, $c)"},
          {Op::atomic_min, "atomicMin($e, $c)"},
          {Op::atomic_max, "atomicMax($e, $c)"},
          {Op::atomic_and, "atomicAnd($e, $c)"},
          {Op::atomic_or, "atomicOr($e, $c)"},
          {Op::atomic_exchange, "atomicExchange($e, $c)"},
          {Op::atomic_compare_exchange, "atomicCompSwap($e, $d, $c)"},
          {Op::fence, "memoryBarrier();", device_scope, coherent},
          {Op::fence, "groupMemoryBarrier();", {}, coherent},
          {Op::barrier,
           "controlBarrier(gl_ScopeWorkgroup, gl_ScopeWorkgroup, gl_StorageSemanticsBuffer | "
           "gl_StorageSemanticsShared, gl_SemanticsAcquireRelease);",
           {.immediate = 1},
           coherent},
          {Op::barrier, "barrier();"},
          {Op::subgroup_barrier,
           "controlBarrier(gl_ScopeSubgroup, gl_ScopeSubgroup, gl_StorageSemanticsShared, "
           "gl_SemanticsAcquireRelease);"},
          {Op::shuffle, "subgroupShuffle($a, $b)"},
          {Op::shuffle_xor, "subgroupShuffleXor($a, $b)"},
          {Op::shuffle_up, "subgroupShuffle($a, gl_SubgroupInvocationID - (gl_SubgroupInvocationID < $b ? 0u : $b))"},
          {Op::ballot, "subgroupBallot($a)[$i]"},
          {Op::match, "lanes_match($a, $b, $iu)", {}, match},
          {Op::for_begin, "[[UNROLL]] for ($T $v = $a; $v < $b; $v += $c) {", {.immediate = 1}},
      }),
  };
}

}  // namespace

const Dialect& glsl_dialect() {
  static const auto& dialect = *new Dialect(make_glsl());
  return dialect;
}

}  // namespace lanesort::ir
