// How a shading or compute language spells the IR. A dialect is data: the printer never asks which one it has.
//
// The texts are patterns, in which `$` and one letter stand for something that the printer fills in.
//
//   everywhere   $N the entry point        $X $Y $Z its group's shape   $G its group's size   $W its subgroup width
//                $R its resident groups    $L its arena's words
//   rules        $a $b $c $d the operands  $v the value's name          $e the element that is accessed
//                $T the result's type      $U the unsigned type of that width
//                $i the immediate          $x the immediate as x, y, z or w
//   memories     $m the name               $T the element's type        $B its bytes          $p $n place and count
//                $a $b the indices of an element                        $q its place plus 1
//                $K the type of its words  $M its access mode
//   parameters   $i the number
//   the opening  $P the parameters         $A the attributes
#pragma once

#include <array>
#include <cstdint>
#include <limits>
#include <optional>
#include <string_view>
#include <vector>

#include <lanesort/detail/ir.hpp>

namespace lanesort::ir {

using TypeSet = std::uint32_t;

template <class... Types>
constexpr TypeSet set_of(Types... types) {
  return ((TypeSet{1} << static_cast<int>(types)) | ...);
}

inline constexpr TypeSet any_type = ~TypeSet{0};
inline constexpr TypeSet booleans = set_of(Type::boolean);
inline constexpr TypeSet singles = set_of(Type::f32);
inline constexpr TypeSet doubles = set_of(Type::f64);
inline constexpr TypeSet signed_integers = set_of(Type::i8, Type::i16, Type::i32, Type::i64);

/// The instructions of one operation that a rule is for.
struct When {
  TypeSet result = any_type;
  TypeSet operand = any_type;  // The type of a.
  std::optional<Space> space;
  std::optional<std::uint64_t> immediate;
  bool atomic_words = false;  // Only where some atomic operation of the kernel uses the same buffer, or the arena.
};

inline constexpr When device_scope{.immediate = static_cast<std::uint64_t>(Scope::device)};

struct Rule {
  Op op;
  /// An expression if the instruction has a value, else whole statements. A constant's is printed at each use, so it
  /// must bind as tightly as a name. A text that has $v is whole statements, which declare it.
  std::string_view text;
  When when;
  /// Definitions that the text needs. Each is printed once, before the kernel.
  std::string_view support;
};

struct TypeSpelling {
  std::string_view name;
  std::string_view support;  // Printed once if the kernel has the type.
};

struct MemorySpelling {
  std::string_view declaration;     // At the top of the kernel's body. May be empty.
  std::string_view element;         // Element $a.
  std::string_view offset_element;  // Element $a + $b.
  std::string_view support;         // Printed once for each text that it expands to, after the rules' support.
};

struct Dialect {
  std::string_view name;
  std::string_view extension;  // Of a source file, with its dot.
  std::string_view preamble;   // After one comment line.

  std::array<TypeSpelling, 13> types;  // In the order of `Type`.
  /// The type that holds a boolean in a kernel with barriers.
  TypeSpelling boolean_near_barriers;
  std::string_view value_keyword;  // Declares a value, in place of its type.

  /// Whether kernels must come from `bind_buffers` and `make_barriers_uniform`. Only then are the next two used.
  bool has_bindings = false;
  std::array<std::string_view, 2> word_types;    // Plain, then with `When::atomic_words`.
  std::array<std::string_view, 2> access_modes;  // Read-only, then writable.

  std::string_view opening;  // Up to and with the brace that starts the body.
  std::string_view buffer_parameter;
  std::string_view scalar_parameter;
  std::string_view parameter_separator;
  std::string_view no_parameters;

  // The attributes are the first or the second of these, then the third if the kernel has subgroup operations.
  std::string_view plain_bounds;
  std::string_view resident_bounds;
  std::string_view subgroup_attribute;
  std::string_view subgroup_support;
  std::uint32_t min_subgroup_width = 2;  // Width 1 needs nothing of a dialect.
  std::uint32_t max_subgroup_width = 128;

  // An arena above `max_static_words` takes the second declaration, and gets its size at launch.
  std::string_view static_arena;
  std::string_view dynamic_arena;
  std::uint32_t max_static_words = std::numeric_limits<std::uint32_t>::max();
  bool arena_outside_kernel = false;

  std::array<MemorySpelling, 3> memories;  // In the order of `Space`.

  std::vector<Rule> rules;  // The first that matches wins.

  /// For a language that cannot ask for unrolling: the printer repeats the loop's body, and this opens each copy. $i is
  /// the value of $v there.
  Rule unrolled_iteration{Op::for_begin};
};

/// `rules`, then those that the languages descended from C share.
std::vector<Rule> with_c_rules(std::vector<Rule> rules);

const Dialect& cuda_dialect();
const Dialect& glsl_dialect();
const Dialect& hip_dialect();
const Dialect& opencl_dialect();
const Dialect& wgsl_dialect();

}  // namespace lanesort::ir
