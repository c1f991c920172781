// A kernel, decoded once into steps that are quick to run.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "backends/sim/wave.hpp"
#include "core/backend.hpp"
#include "kernel/kernel.hpp"

namespace lanesort::backends::sim {

class Execution;
struct Step;

using Handler = void (*)(Execution& execution, Wave& wave, const Step& step);

inline constexpr std::uint32_t no_row = ~std::uint32_t{0};

/// A decoded instruction. Its operands and result are offsets of rows in a wave; a row holds one value for each lane.
struct Step {
  Handler handler = nullptr;  // Null for control flow and barriers.
  std::uint32_t out = no_row;
  std::uint32_t a = no_row;
  std::uint32_t b = no_row;
  std::uint32_t c = no_row;
  std::uint32_t d = no_row;
  std::uint32_t memory = 0;
  std::uint32_t immediate = 0;
  std::uint32_t jump = 0;  // The matching `else` or end of the block. For an end, the block's start.
  ir::Id id = 0;
  ir::Op op = ir::Op::constant;
  bool wide_a = false;  // Whether these are 64-bit rows.
  bool wide_b = false;
  bool uniform = false;  // Its result, or its index if it is an access, is the same in every lane.
  bool uniform_b = false;
  bool used = false;
  bool polls = false;  // A loop that reads atomically, and so may be waiting for another thread.
};

/// A constant or a parameter, whose row is filled once.
struct Preset {
  std::uint32_t row;
  ir::Instruction instruction;
};

struct RegisterArray {
  std::uint32_t row = 0;
  std::uint32_t first_element = 0;  // In `Wave::written`.
};

struct Decoded final : Program {
  ir::Kernel kernel;
  std::uint32_t lanes = 0;
  std::uint32_t row_words = 0;
  std::uint32_t wide_row_words = 0;
  std::uint32_t register_elements = 0;
  bool has_fences = false;
  ir::Id uniform_word = ir::no_id;  // The memory of uniform loads. It may borrow a word of another, written or not.
  std::vector<Step> steps;
  std::vector<Preset> presets;
  std::vector<RegisterArray> registers;  // These two are by memory.
  std::vector<bool> stored_to;
};

/// The kernel must be verified.
std::unique_ptr<Decoded> decode(ir::Kernel kernel, std::uint32_t device_width);

Handler arithmetic_handler(ir::Op op, ir::Type result, ir::Type a);
Handler exchange_handler(ir::Op op);
Handler access_handler(ir::Op op, const ir::Memory& memory);

}  // namespace lanesort::backends::sim
