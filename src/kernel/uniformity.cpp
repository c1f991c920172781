#include "kernel/uniformity.hpp"

#include "kernel/passes.hpp"

namespace lanesort::ir {

Uniformity::Uniformity(const Kernel& kernel, bool trusts_barriers)
    : kernel_(kernel), blocks_(kernel.code.size()), varies_(kernel.code.size()) {
  for (const Memory& memory : kernel.memories) {
    const bool read_only =
        memory.space == Space::global && !kernel.bindings.empty() && kernel.bindings[memory.place] == Access::read;
    holds_varying_.push_back(memory.space != Space::registers && !read_only);
  }
  find_blocks();
  while (propagate(trusts_barriers)) {
  }
}

void Uniformity::find_blocks() {
  std::vector<Id> open;
  for (Id id = 0; id < kernel_.code.size(); ++id) {
    const Op op = kernel_.code[id].op;
    if (opens_block(op)) open.push_back(id);
    for (const Id opener : open) {
      blocks_[opener].has_group_barrier |= is_group_barrier(op);
      blocks_[opener].has_subgroup_barrier |= op == Op::subgroup_barrier;
    }
    if (op == Op::else_begin) blocks_[open.back()].else_begin = id;
    if (op != Op::end) continue;
    blocks_[open.back()].end = id;
    open.pop_back();
  }
}

bool Uniformity::result_varies(const Instruction& i) const {
  if (i.op == Op::thread_id || is_atomic(i.op) || is_subgroup_exchange(i.op)) return true;
  if (i.op == Op::load && holds_varying_[i.memory]) return true;
  return !is_uniform(i.a) || !is_uniform(i.b) || !is_uniform(i.c) || !is_uniform(i.d);
}

bool Uniformity::propagate(bool trusts_barriers) {
  bool changed = false;
  const auto mark = [&](auto&& flag, bool holds) {
    changed = changed || (holds && !flag);
    if (holds) flag = true;
  };
  std::vector<Id> open;
  for (Id id = 0; id < kernel_.code.size(); ++id) {
    const Instruction& i = kernel_.code[id];
    const bool diverged = !open.empty() && blocks_[open.back()].diverges;
    bool varies = i.op != Op::constant && (diverged || result_varies(i));
    if (opens_block(i.op)) open.push_back(id);
    if (opens_block(i.op) || i.op == Op::break_unless) {
      BlockFacts& block = blocks_[open.back()];
      const bool trusted = trusts_barriers && block.has_group_barrier;
      mark(block.diverges, varies && !trusted);
      if (trusted) varies = !is_uniform(i.a) || !is_uniform(i.c);  // A counter then does not depend on its bound.
    }
    if (i.op == Op::end) open.pop_back();
    if (i.op == Op::store) mark(holds_varying_[i.memory], varies);
    if (i.type != Type::none) mark(varies_[id], varies);
  }
  return changed;
}

std::optional<Id> find_unprovable_barrier(const Kernel& kernel) {
  const Uniformity uniformity(kernel, false);
  for (Id opener = 0; opener < kernel.code.size(); ++opener) {
    const BlockFacts& block = uniformity.block(opener);
    if (!block.diverges || !block.has_group_barrier) continue;
    Id barrier = opener;
    while (!is_group_barrier(kernel.code[barrier].op)) ++barrier;
    return barrier;
  }
  return std::nullopt;
}

}  // namespace lanesort::ir
