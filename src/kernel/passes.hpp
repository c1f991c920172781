// What happens to a kernel between tracing and its back end.
#pragma once

#include "kernel/kernel.hpp"

namespace lanesort::ir {

/// Throws `InvalidArgument`, naming the kernel, the rule and the nearest source line, if the kernel breaks a rule of
/// <lanesort/detail/ir.hpp>.
void verify(const Kernel& kernel);

/// "at FILE:LINE" for an instruction that has a source line, and otherwise "near" that of a neighbour.
std::string locate(const Kernel& kernel, Id id);

struct Lowering {
  bool narrow_integers = false;  // Remove the 8- and 16-bit types.
  bool wide_integers = false;    // Remove the 64-bit integers.
};

/// The same kernel, with the same arguments, in 32-bit integers. Every buffer of a lowered type must start at a
/// multiple of 4 bytes and span whole words. A narrow store becomes atomics that leave the rest of its word alone.
/// Removing both kinds of integer removes vectors too: each access becomes four of a word, and `misalignment` zero.
Kernel lower(const Kernel& kernel, Lowering what);

}  // namespace lanesort::ir
