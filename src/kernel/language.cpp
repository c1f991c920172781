#include "kernel/language.hpp"

#include <lanesort/error.hpp>

#include "kernel/tracer.hpp"

namespace lanesort {

using ir::Id;
using ir::Op;
using ir::Type;

namespace ir {

Id Place::access(Op op, Type result, Id c, Id d) const {
  Tracer& tracer = Tracer::current();
  if (memory >= tracer.kernel().memories.size())
    throw InvalidArgument("a span was used outside the kernel that made it");
  const Scope scope =
      is_atomic(op) && tracer.kernel().memories[memory].space == Space::global ? Scope::device : Scope::group;
  return tracer.emit({op, result, base, index, c, d, memory, static_cast<std::uint64_t>(scope), source});
}

Id add_indices(Id a, Id b) {
  if (a == no_id) return b;
  const auto& code = Tracer::current().kernel().code;
  const Type type = code[a].type == Type::u64 ? Type::u64 : code[b].type;
  const Id left = operation(Op::cast, type, a);
  return operation(Op::add, type, left, operation(Op::cast, type, b));
}

Id marker(Op op, Source source, std::uint64_t immediate, Id a) {
  return emit({.op = op, .a = a, .immediate = immediate, .source = source});
}

Id begin_for(Id begin, Id end, Id step, bool unroll, Source source) {
  const Type type = Tracer::current().kernel().code[begin].type;
  return emit({.op = Op::for_begin,
               .type = type,
               .a = begin,
               .b = end,
               .c = step,
               .immediate = unroll ? 1U : 0U,
               .source = source});
}

}  // namespace ir

VectorRef::Components VectorRef::load() const {
  const Id vector = place_.access(Op::load_vector, Type::u32x4);
  Components words;
  for (std::size_t w = 0; w < words.size(); ++w) {
    words[w] = U32::from_id(ir::emit({.op = Op::component, .type = Type::u32, .a = vector, .immediate = w}));
  }
  return words;
}

void VectorRef::store(const Components& words) const {
  const Id vector =
      ir::emit({Op::make_vector, Type::u32x4, words[0].id(), words[1].id(), words[2].id(), words[3].id()});
  place_.access(Op::store_vector, Type::none, vector);
}

U32 misalignment(const ir::Place& element) {
  const std::uint32_t bytes = ir::bit_width(ir::Tracer::current().kernel().memories.at(element.memory).type) / 8;
  U32 address = U32::from_id(ir::emit({.op = Op::misalignment, .type = Type::u32, .memory = element.memory}));
  for (const Id index : {element.base, element.index}) {
    if (index != ir::no_id) address += U32::from_id(ir::operation(Op::cast, Type::u32, index)) * bytes;
  }
  return address & (vector_bytes - 1);
}

void Subgroup::barrier(ir::Source where) const {
  if (width_ > 1) ir::marker(Op::subgroup_barrier, where);
}

U32 Subgroup::exchange(Op op, U32 value, U32 other, ir::Source where) const {
  if (width_ == 1) return value;
  return U32::from_id(ir::emit({.op = op, .type = Type::u32, .a = value.id(), .b = other.id(), .source = where}));
}

U32 Subgroup::shuffle(U32 value, U32 lane, ir::Source where) const { return exchange(Op::shuffle, value, lane, where); }

U32 Subgroup::shuffle_xor(U32 value, U32 mask, ir::Source where) const {
  return exchange(Op::shuffle_xor, value, mask, where);
}

U32 Subgroup::shuffle_up(U32 value, U32 distance, ir::Source where) const {
  return exchange(Op::shuffle_up, value, distance, where);
}

Subgroup::Tally Subgroup::tally_masks(ir::Instruction vote) const {
  const U32 lanes_below = (U32(1) << (lane() & 31)) - 1;
  const U32 lanes_above = U32(~1U) << (lane() & 31);
  Tally tally{0, 0, 0, true};
  for (std::uint32_t first = 0; first < width_; first += 32) {
    vote.immediate = first / 32;
    const U32 mask = U32::from_id(ir::emit(vote));
    const U32 highest = first + 31 - leading_zeros(mask);
    const U32 below =
        width_ <= 32 ? lanes_below : select(lane() >= first + 32, ~0U, select(lane() >= first, lanes_below, 0U));
    const U32 above =
        width_ <= 32 ? lanes_above : select(lane() >= first + 32, 0U, select(lane() >= first, lanes_above, ~0U));
    tally.none_above = tally.none_above && (mask & above) == 0;
    tally.below += popcount(mask & below);
    tally.total += popcount(mask);
    tally.last = first == 0 ? highest : select(mask != 0, highest, tally.last);
  }
  return tally;
}

Subgroup::Tally Subgroup::tally(Bool condition, ir::Source where) const {
  if (width_ == 1) return {0, condition, 0, true};
  return tally_masks({.op = Op::ballot, .type = Type::u32, .a = condition.id(), .source = where});
}

Subgroup::Tally Subgroup::match(U32 value, std::uint32_t bits, ir::Source where) const {
  if (width_ == 1) return {0, 1, 0, true};
  return tally_masks({.op = Op::match, .type = Type::u32, .a = value.id(), .b = U32(bits).id(), .source = where});
}

Span<std::uint32_t> Group::local(std::uint32_t words) const {
  return Span<std::uint32_t>(ir::Tracer::current().declare_local(words));
}

void Group::device_fence(ir::Source where) const {
  ir::marker(Op::fence, where, static_cast<std::uint64_t>(ir::Scope::device));
}

void Group::barrier(ir::Source where) const {
  if (size_ > 1) ir::marker(Op::barrier, where);
}

void Group::global_barrier(ir::Source where) const {
  if (size_ > 1) ir::marker(Op::barrier, where, 1);
}

std::uint32_t Group::local_mark() { return ir::Tracer::current().local_mark(); }

void Group::release_local(std::uint32_t mark) { ir::Tracer::current().release_local(mark); }

}  // namespace lanesort
