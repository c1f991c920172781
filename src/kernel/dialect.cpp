#include "kernel/dialect.hpp"

#include "kernel/printer.hpp"

namespace lanesort::ir {

std::vector<Rule> with_c_rules(std::vector<Rule> rules) {
  constexpr When is_signed{.result = signed_integers};
  constexpr When is_boolean{.result = booleans};
  const std::initializer_list<Rule> shared{
      {Op::constant, "false", {.result = booleans, .immediate = 0}},
      {Op::constant, "true", is_boolean},
      {Op::constant, "$iu", {.result = set_of(Type::u32)}},
      {Op::constant, "(($T)$iu)"},
      {Op::parameter, "p$i"},

      // Signed overflow is undefined in C, so whatever could overflow is done without a sign.
      {Op::add, "($T)(($U)$a + ($U)$b)", is_signed},
      {Op::sub, "($T)(($U)$a - ($U)$b)", is_signed},
      {Op::mul, "($T)(($U)$a * ($U)$b)", is_signed},
      {Op::div, "$b == -1 ? ($T)(0 - ($U)$a) : $a / $b", is_signed},
      {Op::rem, "$b == -1 ? 0 : $a % $b", is_signed},
      {Op::shl, "($T)(($U)$a << $b)", is_signed},
      {Op::add, "$a + $b"},
      {Op::sub, "$a - $b"},
      {Op::mul, "$a * $b"},
      {Op::div, "$a / $b"},
      {Op::rem, "$a % $b"},
      {Op::shl, "$a << $b"},
      {Op::shr, "$a >> $b"},
      {Op::bit_xor, "$a != $b", is_boolean},
      {Op::bit_and, "$a & $b"},
      {Op::bit_or, "$a | $b"},
      {Op::bit_xor, "$a ^ $b"},
      {Op::min, "$b < $a ? $b : $a"},
      {Op::max, "$a < $b ? $b : $a"},
      {Op::sqrt, "sqrt($a)"},
      {Op::floor, "floor($a)"},
      {Op::equal, "$a == $b"},
      {Op::not_equal, "$a != $b"},
      {Op::less, "$a < $b"},
      {Op::less_equal, "$a <= $b"},
      {Op::select, "$a ? $b : $c"},
      {Op::cast, "$a != 0", is_boolean},
      {Op::cast, "($T)$a"},
      {Op::component, "$a.$x"},

      {Op::load, "$e"},
      {Op::store, "$e = $c;"},

      {Op::if_begin, "if ($a) {"},
      {Op::else_begin, "} else {"},
      {Op::for_begin, "#pragma unroll\nfor ($T $v = $a; $v < $b; $v += $c) {", {.immediate = 1}},
      {Op::for_begin, "for ($T $v = $a; $v < $b; $v += $c) {"},
      {Op::loop_begin, "for (;;) {"},
      {Op::break_unless, "if (!$a) break;"},
      {Op::end, "}"},
  };
  rules.insert(rules.end(), shared);
  return rules;
}

const Dialect* find_dialect(std::string_view name) {
  for (const Dialect* dialect :
       {&cuda_dialect(), &glsl_dialect(), &hip_dialect(), &opencl_dialect(), &wgsl_dialect()}) {
    if (dialect->name == name) return dialect;
  }
  return nullptr;
}

}  // namespace lanesort::ir
