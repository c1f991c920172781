// The few simplifications made while tracing. They let a kernel be written for the general case, with strides and
// offsets, and still print as the plain one when those are constants.
#pragma once

#include <span>

#include <lanesort/detail/ir.hpp>

namespace lanesort::ir {

struct Folded {
  Id same_as = no_id;       // An earlier value that equals the instruction's, if any;
  Instruction instruction;  // otherwise what to emit.
};

Folded fold(std::span<const Instruction> code, const Instruction& instruction);

}  // namespace lanesort::ir
