// A whole traced kernel, and the passes over one.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include <lanesort/detail/ir.hpp>

namespace lanesort::ir {

enum class Access : std::uint8_t { none, read, write };

struct Kernel {
  std::string name;  // An identifier in every dialect.
  std::array<std::uint32_t, 3> group_shape{1, 1, 1};
  std::uint32_t subgroup_width = 1;   // Divides the group's size. 1 if the kernel has no subgroup operation.
  std::uint32_t resident_groups = 0;  // Occupancy hint, as in `__launch_bounds__`: groups on a compute unit, or 0.
  std::uint32_t buffer_count = 0;     // The arguments are this many buffers, then `scalar_count` u32s.
  std::uint32_t scalar_count = 0;     // Buffers may overlap one another.
  std::uint32_t local_words = 0;      // The group's whole local memory (the arena), in which arrays may overlay.
  std::vector<Memory> memories;       // Several may view one buffer, each with its own type.
  std::vector<Instruction> code;
  std::vector<Access> bindings;  // After `bind_buffers`, how each buffer is bound. Empty if buffers are addresses.

  [[nodiscard]] std::uint32_t group_size() const { return group_shape[0] * group_shape[1] * group_shape[2]; }
};

constexpr int bit_width(Type type) {
  constexpr std::array widths{0, 1, 8, 8, 16, 16, 32, 32, 64, 64, 32, 64, 128};
  return widths[static_cast<std::size_t>(type)];
}
constexpr bool is_float(Type type) { return type == Type::f32 || type == Type::f64; }
constexpr bool is_integer(Type type) { return type >= Type::i8 && type <= Type::u64; }
constexpr bool is_signed(Type type) {
  return type == Type::i8 || type == Type::i16 || type == Type::i32 || type == Type::i64;
}

constexpr bool is_atomic(Op op) { return op >= Op::atomic_load && op <= Op::atomic_compare_exchange; }
constexpr bool is_access(Op op) { return op >= Op::load && op <= Op::atomic_compare_exchange; }
constexpr bool is_vector_access(Op op) { return op == Op::load_vector || op == Op::store_vector; }
constexpr bool only_reads(Op op) {
  return op == Op::load || op == Op::load_vector || op == Op::uniform_load || op == Op::atomic_load;
}
constexpr bool is_group_barrier(Op op) { return op == Op::barrier || op == Op::uniform_load; }
constexpr bool is_subgroup_exchange(Op op) { return op >= Op::shuffle && op <= Op::match; }
constexpr bool opens_block(Op op) { return op == Op::if_begin || op == Op::for_begin || op == Op::loop_begin; }

/// Whether an instruction must stay in its place, and stay even if its value is unused.
constexpr bool has_effect(Op op) { return op >= Op::store && !is_subgroup_exchange(op); }

/// Drops what is unused, and orders and numbers the rest by use, so that the result does not depend on the order in
/// which the C++ compiler evaluated arguments.
void canonicalize(Kernel& kernel);
void canonicalize(Function& function);

}  // namespace lanesort::ir
