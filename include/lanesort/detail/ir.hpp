// The instructions of the kernel language, and the calls that record them. Not part of the interface.
#pragma once

#include <cstdint>
#include <vector>

#include <lanesort/detail/export.hpp>

namespace lanesort::ir {

/// Arithmetic is done on `i32` and wider. The 8- and 16-bit types are only constant, loaded, stored, selected and cast.
/// A `u32x4`, a *vector*, is only made, taken apart, loaded and stored.
enum class Type : std::uint8_t { none, boolean, i8, u8, i16, u16, i32, u32, i64, u64, f32, f64, u32x4 };

/// Below, a, b, c and d are the operands. Integers wrap, signed ones too. Floats are IEEE with no contraction.
enum class Op : std::uint8_t {
  constant,      // `immediate` holds the bits, zero-extended.
  parameter,     // The u32 scalar argument numbered `immediate`.
  misalignment,  // A u32: the address of the first element of the global `memory`, modulo 16.
  thread_id,     // These three are u32, and `immediate` is the dimension, 0 to 2. Threads are numbered with dimension 0
  group_id,      // fastest; thread t is lane t % width of subgroup t / width.
  group_count,   //

  add,
  sub,
  mul,
  div,      // Integers round toward zero. Dividing by zero is an error.
  rem,      //
  bit_and,  // These three also take booleans.
  bit_or,
  bit_xor,
  shl,            // b is a u32 below the width of a.
  shr,            // Arithmetic for a signed a.
  min,            // Integers only.
  max,            //
  sqrt,           // Floats only.
  floor,          //
  popcount,       // u32 to u32.
  leading_zeros,  // u32 to u32; 32 for zero.
  equal,
  not_equal,
  less,
  less_equal,
  select,    // a ? b : c.
  cast,      // As static_cast in C++.
  bit_cast,  // Between types of one width.

  make_vector,  // Of the u32s a, b, c and d.
  component,    // The u32 numbered `immediate` of the vector a.

  // An access is to element a + b of `memory`. Each index is a u32, a u64 or absent (zero). The sum does not wrap, so
  // it prints as `(pointer + a)[b]`, and a constant b becomes an immediate offset.
  // A vector access is to the 16 bytes from that element on, in a global memory of an unsigned type. Their address must
  // be a multiple of 16.
  load,
  load_vector,
  store,         // These two store c.
  store_vector,  //
  uniform_load,  // A barrier, a load of one word of local memory by every thread, and another barrier.

  // Relaxed, on u32 in global or local memory; `immediate` is a Scope. All but the store give the old value.
  atomic_load,
  atomic_store,
  atomic_add,
  atomic_min,
  atomic_max,
  atomic_and,
  atomic_or,
  atomic_exchange,
  atomic_compare_exchange,  // Stores c if it finds d.

  fence,             // Acquires and releases for all memory; `immediate` is a Scope.
  barrier,           // The whole group meets. Orders its local memory and, if `immediate` is 1, its global memory.
  subgroup_barrier,  // The subgroup meets. Orders its local memory.

  // Every lane of the subgroup must take part. None of these orders memory. Kernels of width 1 have none of them, and
  // no subgroup barrier: tracing replaces each with its plain meaning.
  shuffle,      // The u32 a of lane b, which is below the width.
  shuffle_xor,  // The u32 a of lane (own ^ b), where b is below the width.
  shuffle_up,   // The u32 a of lane (own - b), or one's own if there is no such lane.
  ballot,       // A u32 with bit i set if the boolean a holds in lane 32 * `immediate` + i.
  match,        // Like ballot, for the lanes whose u32 a equals one's own in its low b bits. b is a constant.

  if_begin,      // Runs up to the matching `else_begin` or `end` where a holds.
  else_begin,    //
  for_begin,     // Its value runs from a while below b, in steps of c: all u32 or all u64. `immediate` 1: unroll fully.
  loop_begin,    // Repeats until a `break_unless`.
  break_unless,  // Leaves the loop where a is false. Stands directly in a `loop_begin` block.
  end,
};

enum class Scope : std::uint8_t { group, device };

/// The position of an instruction in its kernel, which also names its value.
using Id = std::uint32_t;
inline constexpr Id no_id = ~Id{0};

/// A line of C++, for the simulator's reports. Accesses, barriers, subgroup operations and loops have one.
struct Source {
  const char* file = nullptr;
  std::uint32_t line = 0;

  static constexpr Source here(const char* file = __builtin_FILE(), std::uint32_t line = __builtin_LINE()) {
    return {file, line};
  }
};

/// A value may be used after its instruction, up to the end of the block that holds it.
struct Instruction {
  Op op = Op::constant;
  Type type = Type::none;  // Of the result.
  Id a = no_id;
  Id b = no_id;
  Id c = no_id;
  Id d = no_id;
  Id memory = no_id;
  std::uint64_t immediate = 0;
  Source source;
};

enum class Space : std::uint8_t { global, local, registers };

/// An array that a kernel addresses.
struct Memory {
  Space space = Space::global;
  Type type = Type::u32;    // Always u32 in local memory; boolean only in registers.
  std::uint32_t place = 0;  // Global: the buffer argument's number. Local: the first word in the group's arena.
  std::uint32_t count = 0;  // Elements, except in global memory, where the argument says. Nothing is initialised.
};

/// A traced callable: code with no memory or control flow, from u32 words (its `parameter`s) to u32 words.
struct Function {
  std::vector<Instruction> code;
  std::vector<Id> results;
};

/// Appends to the kernel or function that this thread is tracing. May fold, and so return an earlier value.
LANESORT_API Id emit(const Instruction& instruction);

/// Adds an array of registers to the kernel being traced, and returns its number.
LANESORT_API Id declare_registers(Type type, std::uint32_t count);

/// Runs `body(context)`, which returns the result words, and gives what it emitted in canonical order.
LANESORT_API Function trace_function(std::vector<Id> (*body)(const void* context), const void* context);

}  // namespace lanesort::ir
