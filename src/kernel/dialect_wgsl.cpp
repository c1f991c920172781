// WGSL, for a kernel that is fully lowered and has bindings. Binding 0 of group 0 is a uniform buffer that holds the
// scalars, and binding n + 1 is buffer n. A subgroup barrier is wgpu's extension; all else is standard.
#include "kernel/dialect.hpp"

namespace lanesort::ir {
namespace {

// Groups are always 1-D, since only then do a subgroup's threads have consecutive numbers.
constexpr std::string_view wgsl_opening = R"(struct Arguments { $P }
@group(0) @binding(0) var<uniform> arguments: Arguments;

@compute @workgroup_size($G)
fn $N(@builtin(local_invocation_index) thread: u32, @builtin(workgroup_id) group: vec3<u32>,
    @builtin(num_workgroups) groups: vec3<u32>$A) {
  _ = arguments.p0;)";

constexpr std::string_view wgsl_subgroup_inputs =
    ",\n    @builtin(subgroup_invocation_id) lane: u32, @builtin(subgroup_size) lanes: u32";

// WebGPU cannot pin the width, so each of the hardware's subgroups serves as one or more of the kernel's.
constexpr std::string_view wgsl_subgroups = R"(enable subgroups;
diagnostic(off, subgroup_uniformity);

// The device's subgroups must have at least this many lanes.
const width = $Wu;
fn first_lane(lane: u32) -> u32 { return lane & ~(width - 1u); })";

// Masking the lane shows a compiler which word of a ballot is meant.
constexpr std::string_view wgsl_votes = R"(fn ballot_word(lane: u32, lanes: u32, word: u32) -> u32 {
  return (first_lane(lane) & (lanes - 1u)) / 32u + word;
}
fn own_votes(votes: u32, lane: u32) -> u32 {
  return (votes >> (first_lane(lane) & 31u)) & (0xffffffffu >> (32u - min(width, 32u)));
}
fn lanes_match(value: u32, bits: u32, word: u32) -> u32 {
  var peers = 0xffffffffu;
  for (var bit = 0u; bit < bits; bit++) {
    let own = (value >> bit) & 1u;
    peers &= subgroupBallot(own != 0u)[word] ^ (own - 1u);
  }
  return peers;
})";

// WGSL evaluates constant expressions early, and refuses an infinity, a division by zero or an index out of bounds even
// in code that never runs. The result of a function is no constant expression.
constexpr std::string_view wgsl_late = "fn late(x: u32) -> u32 { return x; }";

// A compiler may fuse and reorder float arithmetic, and Metal's does. So operands pass through an XOR with a zero that
// it cannot know: no grid has 2^31 groups.
constexpr std::string_view wgsl_floats = R"(fn float_of(bits: u32) -> f32 { return bitcast<f32>(bits); }
fn opaque(x: f32, groups: vec3<u32>) -> f32 { return bitcast<f32>(bitcast<u32>(x) ^ (groups.x >> 31u)); })";

constexpr std::string_view wgsl_signed = "fn int_of(bits: u32) -> i32 { return bitcast<i32>(bits); }";

// WGSL's own may fail spuriously.
constexpr std::string_view wgsl_compare_exchange = R"(var $v: u32;
loop {
  let attempt = atomicCompareExchangeWeak(&$e, $d, $c);
  $v = attempt.old_value;
  if (attempt.exchanged | ($v != $d)) { break; }
})";

Dialect make_wgsl() {
  constexpr When is_signed{.result = signed_integers};
  constexpr When is_real{.result = singles};
  constexpr When of_reals{.operand = singles};
  constexpr When is_boolean{.result = booleans};
  constexpr When is_atomic{.atomic_words = true};
  Dialect dialect{
      .name = "wgsl",
      .extension = ".wgsl",
      .value_keyword = "let",
      .has_bindings = true,
      .word_types = {"u32", "atomic<u32>"},
      .access_modes = {"read", "read_write"},
      .opening = wgsl_opening,
      .scalar_parameter = "p$i: u32",
      .parameter_separator = ", ",
      .no_parameters = "p0: u32",
      .subgroup_attribute = wgsl_subgroup_inputs,
      .subgroup_support = wgsl_subgroups,
      .memories = {{{"", "b$p[$a]", "b$p[$a + $b]", "@group(0) @binding($q) var<storage, $M> b$p: array<$K>;"},
                    {"", "arena[$pu + $a]", "arena[$pu + $a + $b]", "var<workgroup> arena: array<$K, $L>;"},
                    {"var $m: array<$T, $n>;", "$m[$a]", "$m[$a + $b]"}}},
      .rules =
          {
              {Op::constant, "false", {.result = booleans, .immediate = 0}},
              {Op::constant, "true", is_boolean},
              {Op::constant, "float_of($iu)", is_real, wgsl_floats},
              {Op::constant, "int_of($iu)", is_signed, wgsl_signed},
              {Op::constant, "$iu", {.result = set_of(Type::u32)}},
              {Op::parameter, "arguments.p$i"},
              {Op::thread_id, "select(thread % $Xu, thread, $Xu == $Gu)", {.immediate = 0}},
              {Op::thread_id, "thread / $Xu % $Yu", {.immediate = 1}},
              {Op::thread_id, "thread / ($Xu * $Yu)"},
              {Op::group_id, "group.$x"},
              {Op::group_count, "groups.$x"},

              {Op::add, "opaque($a, groups) + opaque($b, groups)", is_real},
              {Op::sub, "opaque($a, groups) - opaque($b, groups)", is_real},
              {Op::mul, "opaque($a, groups) * opaque($b, groups)", is_real},
              {Op::div, "opaque($a, groups) / opaque($b, groups)", is_real},
              {Op::add, "$a + $b"},
              {Op::sub, "$a - $b"},
              {Op::mul, "$a * $b"},
              {Op::div, "$a / $b", is_signed},
              {Op::rem, "$a - $a / $b * $b", is_signed},  // Some Vulkan drivers' remainder takes no negatives.
              {Op::div, "$a / late($b)", {}, wgsl_late},
              {Op::rem, "$a % late($b)", {}, wgsl_late},
              {Op::bit_xor, "$a != $b", is_boolean},
              {Op::bit_and, "$a & $b"},
              {Op::bit_or, "$a | $b"},
              {Op::bit_xor, "$a ^ $b"},
              {Op::shl, "$a << ($b & 31u)"},
              {Op::shr, "$a >> ($b & 31u)"},
              {Op::min, "min($a, $b)"},
              {Op::max, "max($a, $b)"},
              {Op::sqrt, "sqrt($a)"},
              {Op::floor, "floor($a)"},
              {Op::popcount, "countOneBits($a)"},
              {Op::leading_zeros, "countLeadingZeros($a)"},
              // naga's `!=` is false for a NaN.
              {Op::not_equal, "!($a == opaque($b, groups))", of_reals},
              {Op::equal, "$a == opaque($b, groups)", of_reals},
              {Op::equal, "$a == $b"},
              {Op::not_equal, "$a != $b"},
              {Op::less, "$a < $b"},
              {Op::less_equal, "$a <= $b"},
              {Op::select, "select($c, $b, $a)"},
              {Op::cast, "!($a == 0.0)", {.result = booleans, .operand = singles}},
              // Mesa turns a cast to an integer and back into a truncation, which gives -0.0 for -0.5.
              {Op::cast, "select(f32($a), 0.0, $a == 0)", {.result = singles, .operand = any_type & ~booleans}},
              {Op::cast, "$T($a)"},
              {Op::bit_cast, "float_of(u32($a))", is_real},
              {Op::bit_cast, "bitcast<$T>($a)"},

              {Op::load, "atomicLoad(&$e)", is_atomic},
              {Op::store, "atomicStore(&$e, $c);", is_atomic},
              {Op::load, "$e"},
              {Op::store, "$e = $c;"},
              {Op::uniform_load, "workgroupUniformLoad(&$e)"},
              {Op::atomic_load, "let $v = atomicLoad(&$e);"},
              {Op::atomic_store, "atomicStore(&$e, $c);"},
              {Op::atomic_add, "atomicAdd(&$e, $c)"},
              {Op::atomic_min, "atomicMin(&$e, $c)"},
              {Op::atomic_max, "atomicMax(&$e, $c)"},
              {Op::atomic_and, "atomicAnd(&$e, $c)"},
              {Op::atomic_or, "atomicOr(&$e, $c)"},
              {Op::atomic_exchange, "atomicExchange(&$e, $c)"},
              {Op::atomic_compare_exchange, wgsl_compare_exchange},
              {Op::barrier, "storageBarrier();\nworkgroupBarrier();", {.immediate = 1}},
              {Op::barrier, "workgroupBarrier();"},
              {Op::subgroup_barrier, "subgroupBarrier();"},
              {Op::shuffle, "subgroupShuffle($a, first_lane(lane) + $b)"},
              {Op::shuffle_xor, "subgroupShuffle($a, lane ^ $b)"},
              {Op::shuffle_up, "subgroupShuffle($a, select(lane - $b, lane, lane % width < $b))"},
              {Op::ballot, "own_votes(subgroupBallot($a)[ballot_word(lane, lanes, $iu)], lane)", {}, wgsl_votes},
              {Op::match, "own_votes(lanes_match($a, $b, ballot_word(lane, lanes, $iu)), lane)", {}, wgsl_votes},

              {Op::if_begin, "if ($a) {"},
              {Op::else_begin, "} else {"},
              {Op::for_begin, "for (var $v = $a; $v < $b; $v += $c) {"},
              {Op::loop_begin, "loop {"},
              {Op::break_unless, "if (!$a) { break; }"},
              {Op::end, "}"},
          },
      .unrolled_iteration = {Op::for_begin, "{\n  let $v = late($iu);", {}, wgsl_late},
  };
  const auto spell = [&](Type type, TypeSpelling spelling) {
    dialect.types[static_cast<std::size_t>(type)] = spelling;
  };
  spell(Type::boolean, dialect.boolean_near_barriers = {"bool"});
  spell(Type::i32, {"i32"});
  spell(Type::u32, {"u32"});
  spell(Type::f32, {"f32", wgsl_floats});
  return dialect;
}

}  // namespace

const Dialect& wgsl_dialect() {
  static const auto& dialect = *new Dialect(make_wgsl());
  return dialect;
}

}  // namespace lanesort::ir
