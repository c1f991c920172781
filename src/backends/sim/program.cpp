#include "backends/sim/program.hpp"

#include <algorithm>
#include <map>
#include <tuple>

#include "backends/sim/execution.hpp"
#include "kernel/language.hpp"

namespace lanesort::backends::sim {
namespace {

using ir::Id;
using ir::no_id;
using ir::Op;

bool is_wide(ir::Type type) { return ir::bit_width(type) == 64; }
bool is_preset(Op op) { return op == Op::constant || op == Op::parameter; }

/// For each instruction, the last one during which its value is needed, or `no_id` if it never is.
std::vector<Id> last_uses(const std::vector<ir::Instruction>& code) {
  std::vector<Id> ends(code.size());
  std::vector<Id> open;
  for (Id id = 0; id < code.size(); ++id) {
    if (ir::opens_block(code[id].op)) open.push_back(id);
    if (code[id].op != Op::end) continue;
    ends[open.back()] = id;
    open.pop_back();
  }

  std::vector<Id> last(code.size(), no_id);
  for (Id id = 0; id < code.size(); ++id) {
    const ir::Instruction& i = code[id];
    if (i.op == Op::for_begin || i.op == Op::loop_begin) open.push_back(id);
    if (i.op == Op::for_begin) last[id] = ends[id];
    for (const Id operand : {i.a, i.b, i.c, i.d}) {
      if (operand == no_id) continue;
      // A value from outside a loop stays live until the loop ends.
      const auto loop = std::ranges::upper_bound(open, operand);
      const Id until = loop == open.end() ? id : ends[*loop];
      last[operand] = last[operand] == no_id ? until : std::max(last[operand], until);
    }
    if (!open.empty() && ends[open.back()] == id) open.pop_back();
  }
  return last;
}

void read_id(Execution& execution, Wave& wave, const Step& step) {
  auto* out = wave.row<std::uint32_t>(step.out);
  if (step.op != Op::thread_id) {
    const auto& source = step.op == Op::group_id ? wave.group->id : execution.launch.groups;
    std::fill_n(out, wave.lanes, source[step.immediate]);
    return;
  }
  const auto& shape = execution.program.kernel.group_shape;
  const std::uint32_t stride = std::array{1U, shape[0], shape[0] * shape[1]}[step.immediate];
  for (std::uint32_t lane = 0; lane < wave.lanes; ++lane) {
    out[lane] = (wave.first_thread + lane) / stride % shape[step.immediate];
  }
}

void read_misalignment(Execution& execution, Wave& wave, const Step& step) {
  std::fill_n(wave.row<std::uint32_t>(step.out), wave.lanes, execution.bindings[step.memory].offset % vector_bytes);
}

// A vector takes four rows, one after another.
void make_vector(Execution& /*execution*/, Wave& wave, const Step& step) {
  auto* out = wave.row<std::uint32_t>(step.out);
  for (const std::uint32_t row : {step.a, step.b, step.c, step.d}) {
    out = std::copy_n(wave.row<std::uint32_t>(row), wave.lanes, out);
  }
}

void take_component(Execution& /*execution*/, Wave& wave, const Step& step) {
  std::copy_n(wave.row<std::uint32_t>(step.a + step.immediate * wave.lanes), wave.lanes,
              wave.row<std::uint32_t>(step.out));
}

class Decoder {
 public:
  explicit Decoder(Decoded& program)
      : program_(program),
        code_(program.kernel.code),
        last_uses_(last_uses(code_)),
        rows_(code_.size(), no_row),
        uniform_(code_.size()),
        dying_(code_.size()) {}

  void run() {
    for (const ir::Memory& memory : program_.kernel.memories) {
      RegisterArray& array = program_.registers.emplace_back();
      if (memory.space != ir::Space::registers) continue;
      array = {new_rows(memory.type, memory.count), program_.register_elements};
      program_.register_elements += memory.count;
    }
    program_.stored_to.resize(program_.kernel.memories.size());
    for (Id id = 0; id < code_.size(); ++id) {
      if (is_preset(code_[id].op)) {
        add_preset(id);
      } else if (code_[id].op == Op::uniform_load) {
        add_uniform_load(id);
      } else {
        add_step(id, code_[id]);
      }
      for (const Id value : dying_[id]) free_rows(code_[value].type).push_back(rows_[value]);
    }
  }

 private:
  std::uint32_t new_rows(ir::Type type, std::uint32_t count) {
    std::uint32_t& words = is_wide(type) ? program_.wide_row_words : program_.row_words;
    words += count * program_.lanes;
    return words - count * program_.lanes;
  }

  std::vector<std::uint32_t>& free_rows(ir::Type type) { return free_rows_[ir::bit_width(type) / 64]; }

  /// Allocates rows as registers are allocated, so that a whole group stays in the host's cache. A result never shares
  /// a row with an operand.
  void give_row(Id id) {
    std::vector<std::uint32_t>& free = free_rows(code_[id].type);
    if (free.empty()) free.push_back(new_rows(code_[id].type, code_[id].type == ir::Type::u32x4 ? 4 : 1));
    rows_[id] = free.back();
    free.pop_back();
    dying_[last_uses_[id] == no_id ? id : last_uses_[id]].push_back(id);
  }

  void add_preset(Id id) {
    const ir::Instruction& i = code_[id];
    const auto [entry, is_new] = preset_rows_.try_emplace({i.op, i.type, i.immediate});
    if (is_new) {
      entry->second = new_rows(i.type, 1);
      program_.presets.push_back({entry->second, i});
    }
    rows_[id] = entry->second;
    uniform_[id] = true;
  }

  void add_uniform_load(Id id) {
    ir::Instruction load = code_[id];
    load.op = Op::load;
    program_.uniform_word = load.memory;
    program_.steps.push_back({.id = id, .op = Op::barrier});
    add_step(id, load);
    program_.steps.push_back({.id = id, .op = Op::barrier});
  }

  void add_step(Id id, const ir::Instruction& i) {
    const auto row = [&](Id value) { return value == no_id ? no_row : rows_[value]; };
    const auto type = [&](Id value) { return value == no_id ? ir::Type::none : code_[value].type; };
    const auto uniform = [&](Id value) { return value == no_id || uniform_[value]; };
    if (i.type != ir::Type::none) give_row(id);
    const bool is_pure = i.op <= Op::bit_cast || i.op == Op::for_begin;
    uniform_[id] = is_pure && i.op != Op::thread_id && uniform(i.a) && uniform(i.b) && uniform(i.c);

    Step step{.out = rows_[id],
              .a = row(i.a),
              .b = row(i.b),
              .c = row(i.c),
              .d = row(i.d),
              .memory = i.memory,
              .immediate = static_cast<std::uint32_t>(i.immediate),
              .id = id,
              .op = i.op,
              .wide_a = is_wide(type(i.a)),
              .wide_b = is_wide(type(i.b)),
              .uniform = ir::is_access(i.op) ? uniform(i.a) && uniform(i.b) : uniform(id),
              .uniform_b = uniform(i.b),
              .used = last_uses_[id] != no_id};
    if (i.op == Op::misalignment) {
      step.handler = read_misalignment;
    } else if (i.op <= Op::group_count) {
      step.handler = read_id;
    } else if (i.op <= Op::bit_cast) {
      step.handler = arithmetic_handler(i.op, i.type, type(i.a));
    } else if (i.op <= Op::component) {
      step.handler = i.op == Op::make_vector ? make_vector : take_component;
    } else if (ir::is_access(i.op)) {
      step.handler = access_handler(i.op, program_.kernel.memories[i.memory]);
      if (!ir::only_reads(i.op)) program_.stored_to[i.memory] = true;
    } else if (ir::is_subgroup_exchange(i.op) || i.op == Op::subgroup_barrier) {
      step.handler = exchange_handler(i.op);
    }
    program_.has_fences |= i.op == Op::fence;
    program_.steps.push_back(step);
    link_last_step();
  }

  void link_last_step() {
    std::vector<Step>& steps = program_.steps;
    const auto at = static_cast<std::uint32_t>(steps.size() - 1);
    const Op op = steps[at].op;
    if (ir::is_atomic(op) && steps[at].used) {
      for (const Block& block : blocks_) steps[block.begin].polls = true;
    }
    if (op == Op::else_begin || op == Op::end) {
      for (const std::uint32_t from : blocks_.back().exits) steps[from].jump = at;
      steps[at].jump = blocks_.back().begin;
      blocks_.pop_back();
    }
    if (ir::opens_block(op) || op == Op::else_begin) blocks_.push_back({at, {at}});
    if (op == Op::break_unless) blocks_.back().exits.push_back(at);
  }

  struct Block {
    std::uint32_t begin;
    std::vector<std::uint32_t> exits;
  };

  Decoded& program_;
  const std::vector<ir::Instruction>& code_;
  std::vector<Id> last_uses_;
  std::vector<std::uint32_t> rows_;
  std::vector<bool> uniform_;
  std::vector<std::vector<Id>> dying_;
  std::array<std::vector<std::uint32_t>, 3> free_rows_;  // For up to 32 bits, 64 and 128.
  std::map<std::tuple<Op, ir::Type, std::uint64_t>, std::uint32_t> preset_rows_;
  std::vector<Block> blocks_;
};

}  // namespace

std::unique_ptr<Decoded> decode(ir::Kernel kernel, std::uint32_t device_width) {
  auto program = std::make_unique<Decoded>();
  program->lanes = std::min(std::max(device_width, 32U), std::bit_ceil(std::max(kernel.group_size(), lane_block)));
  program->kernel = std::move(kernel);
  Decoder(*program).run();
  return program;
}

}  // namespace lanesort::backends::sim
