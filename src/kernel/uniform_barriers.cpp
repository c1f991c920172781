// Traces a kernel again, so that every barrier stands in provably uniform control flow.
//
// All threads take one path through a block that has a group barrier, so they may as well all follow thread 0, whose
// condition comes by a uniform load. A block that has only subgroup barriers may really diverge. If those must become
// group barriers, every thread enters the block, and the code between them runs under a mask.
#include <algorithm>
#include <optional>

#include "kernel/passes.hpp"
#include "kernel/tracer.hpp"
#include "kernel/uniformity.hpp"

namespace lanesort::ir {
namespace {

/// One word of local memory, through which the threads of a group agree on a value.
class Agreement {
 public:
  /// Where local memory is full, the word is borrowed, and what it held is put back after each use.
  Agreement(Tracer& tracer, std::uint32_t place, bool is_borrowed)
      : word_{.memory = tracer.declare({.space = Space::local, .place = place, .count = 1})},
        is_first_(tracer.group().thread() == 0),
        is_borrowed_(is_borrowed) {}

  [[nodiscard]] U32 of_first_thread(U32 value) const {
    return agree([&] { set(value); });
  }

  [[nodiscard]] U32 greatest(U32 value) const {
    return agree([&] {
      set(0);
      marker(Op::barrier, {});
      if_(
          value != 0, [&] { Atomic(word_).max(value); }, Source{});
    });
  }

 private:
  void set(U32 value) const {
    if_(
        is_first_, [&] { word_.access(Op::store, Type::none, value.id()); }, Source{});
  }

  template <class Write>
  [[nodiscard]] U32 agree(Write write) const {
    Var<std::uint32_t> held(0U, {});
    if (is_borrowed_) {
      marker(Op::barrier, {});
      if_(
          is_first_, [&] { held = U32::from_id(word_.access(Op::load, Type::u32)); }, Source{});
    }
    write();
    const U32 agreed = U32::from_id(word_.access(Op::uniform_load, Type::u32));
    if (is_borrowed_) {
      set(held);
      marker(Op::barrier, {});
    }
    return agreed;
  }

  Place word_;
  Bool is_first_;
  bool is_borrowed_;
};

class BarrierRewriter {
 public:
  BarrierRewriter(const Kernel& kernel, BarrierRules rules)
      : kernel_(kernel),
        rules_(rules),
        uniformity_(kernel, true),
        tracer_(kernel.name, kernel.group_shape, kernel.subgroup_width),
        values_(kernel.code.size(), no_id),
        homes_(kernel.code.size(), no_id),
        last_uses_(kernel.code.size()) {
    for (Id id = 0; id < kernel.code.size(); ++id) {
      const Instruction& i = kernel.code[id];
      for (const Id operand : {i.a, i.b, i.c, i.d}) {
        if (operand != no_id) last_uses_[operand] = id;
      }
    }
  }

  Kernel run() {
    Kernel result = kernel_;
    for (const Memory& memory : kernel_.memories) tracer_.declare(memory);
    if (needs_agreement()) {
      const bool is_full = kernel_.local_words >= rules_.max_local_words;
      agreement_.emplace(tracer_, is_full ? 0 : result.local_words++, is_full);
    }
    rewrite_all();
    Kernel traced = tracer_.finish();
    result.memories = std::move(traced.memories);
    result.code = std::move(traced.code);
    return result;
  }

 private:
  using Mask = Var<bool>;

  [[nodiscard]] bool needs_mask(Id id) const {
    const BlockFacts& block = uniformity_.block(id);
    return block.diverges && block.has_subgroup_barrier && !rules_.subgroup_barriers;
  }

  [[nodiscard]] bool has_constant_bounds(const Instruction& i) const {
    const auto is_constant = [&](Id bound) { return kernel_.code[bound].op == Op::constant; };
    return i.op == Op::for_begin && std::ranges::all_of(std::array{i.a, i.b, i.c}, is_constant);
  }

  [[nodiscard]] bool needs_agreement() const {
    for (Id id = 0; id < kernel_.code.size(); ++id) {
      const Instruction& i = kernel_.code[id];
      if (needs_mask(id) && i.op != Op::if_begin && !has_constant_bounds(i)) return true;
    }
    return find_unprovable_barrier(kernel_).has_value();
  }

  [[nodiscard]] Id value_of(Id old) const {
    if (old == no_id) return no_id;
    const Instruction& i = kernel_.code[old];
    if (i.op == Op::constant) return emit(i);
    return homes_[old] == no_id ? values_[old] : Place{homes_[old]}.access(Op::load, i.type);
  }
  [[nodiscard]] U32 number(Id old) const { return U32::from_id(value_of(old)); }
  [[nodiscard]] Bool condition(Id old) const { return Bool::from_id(value_of(old)); }

  void copy(Id id) {
    Instruction i = kernel_.code[id];
    for (Id* operand : {&i.a, &i.b, &i.c, &i.d}) *operand = value_of(*operand);
    if (i.op == Op::subgroup_barrier && !rules_.subgroup_barriers) i.op = Op::barrier;
    if (i.op != Op::constant) values_[id] = emit(i);
  }

  [[nodiscard]] U32 iterations_of(const Instruction& loop) const {
    const U32 begin = number(loop.a);
    const U32 end = number(loop.b);
    return select(begin < end, (end - begin - 1) / max(number(loop.c), 1U) + 1, 0U);
  }

  static U32 begin_counting(U32 iterations, Source source) {
    return U32::from_id(begin_for(U32(0).id(), iterations.id(), U32(1).id(), false, source));
  }

  void rewrite_all() {
    std::vector<Id> open;
    for (Id id = 0; id < kernel_.code.size(); ++id) {
      const Instruction& i = kernel_.code[id];
      if (needs_mask(id)) {
        id = rewrite_masked_block(id, Mask(true, {}));
        continue;
      }
      if (opens_block(i.op)) open.push_back(id);
      if (i.op == Op::end) open.pop_back();
      const bool branches = opens_block(i.op) || i.op == Op::break_unless;
      if (!branches || !uniformity_.block(open.back()).has_group_barrier ||
          (uniformity_.is_uniform(i.a) && uniformity_.is_uniform(i.b) && uniformity_.is_uniform(i.c))) {
        copy(id);
      } else if (i.op == Op::for_begin) {
        const U32 iteration = begin_counting(agreement_->of_first_thread(iterations_of(i)), i.source);
        values_[id] = (number(i.a) + iteration * number(i.c)).id();
      } else {
        marker(i.op, i.source, 0, (agreement_->of_first_thread(U32(condition(i.a))) != 0).id());
      }
    }
  }

  template <class Body>
  static void under(const Mask& mask, Body body) {
    if_(mask, body, Source{});
  }

  /// Returns the block's end.
  Id rewrite_masked_block(Id opener, const Mask& outer) {
    const Instruction& i = kernel_.code[opener];
    const BlockFacts& block = uniformity_.block(opener);
    Mask inner(false, {});
    if (i.op == Op::if_begin) {
      under(outer, [&] { inner = condition(i.a); });
      rewrite_masked(opener + 1, std::min(block.else_begin, block.end), inner);
      if (block.else_begin == no_id) return block.end;
      inner = Bool(outer) && !Bool(inner);
      rewrite_masked(block.else_begin + 1, block.end, inner);
      return block.end;
    }

    if (i.op == Op::loop_begin || has_constant_bounds(i)) {
      inner = outer;
      copy(opener);
    } else {
      Var<std::uint32_t> iterations(0U, {});
      under(outer, [&] { iterations = iterations_of(i); });
      const U32 iteration = begin_counting(agreement_->greatest(iterations), i.source);
      inner = iteration < iterations;
      Var<std::uint32_t> counter(0U, {});
      under(inner, [&] { counter = number(i.a) + iteration * number(i.c); });
      values_[opener] = counter.id();
    }
    rewrite_masked(opener + 1, block.end, inner);
    copy(block.end);
    return block.end;
  }

  /// The instructions from `id` up to `end`, which are all of one block's own.
  void rewrite_masked(Id id, Id end, Mask& mask) {
    const auto ends_run = [&](Id at) {
      const Op op = kernel_.code[at].op;
      return at == end || op == Op::subgroup_barrier || op == Op::break_unless || needs_mask(at);
    };
    for (; id < end; ++id) {
      std::vector<Id> outermost;
      const Id begin = id;
      for (; !ends_run(id); ++id) {
        if (opens_block(kernel_.code[id].op)) {
          id = uniformity_.block(id).end;
        } else {
          outermost.push_back(id);
        }
      }
      if (id > begin) under(mask, [&] { copy_run(begin, id, outermost); });
      if (id == end) return;

      const Instruction& i = kernel_.code[id];
      if (i.op == Op::subgroup_barrier) {
        copy(id);
      } else if (i.op == Op::break_unless) {
        under(mask, [&] { mask = condition(i.a); });
        marker(i.op, i.source, 0, (agreement_->greatest(U32(Bool(mask))) != 0).id());
      } else {
        id = rewrite_masked_block(id, mask);
      }
    }
  }

  /// Those of its `outermost` values that are used later go to registers.
  void copy_run(Id begin, Id end, const std::vector<Id>& outermost) {
    for (Id id = begin; id < end; ++id) copy(id);
    for (const Id id : outermost) {
      const Instruction& i = kernel_.code[id];
      if (i.op == Op::constant || last_uses_[id] < end) continue;
      homes_[id] = declare_registers(i.type, 1);
      Place{homes_[id]}.access(Op::store, Type::none, values_[id]);
    }
  }

  const Kernel& kernel_;
  BarrierRules rules_;
  Uniformity uniformity_;
  Tracer tracer_;
  std::optional<Agreement> agreement_;
  // By old instruction:
  std::vector<Id> values_;
  std::vector<Id> homes_;  // The register that holds its value, if one does.
  std::vector<Id> last_uses_;
};

}  // namespace

Kernel make_barriers_uniform(const Kernel& kernel, BarrierRules rules) { return BarrierRewriter(kernel, rules).run(); }

}  // namespace lanesort::ir
