// Traces a kernel again, in 32-bit integers. A narrow integer becomes a u32 that is extended as its type would be, and
// a wide one becomes two.
#include <algorithm>
#include <array>
#include <map>
#include <optional>

#include <fmt/format.h>

#include <lanesort/error.hpp>

#include "kernel/lower_wide.hpp"
#include "kernel/passes.hpp"
#include "kernel/tracer.hpp"

namespace lanesort::ir {
namespace {

/// The low bits of `word`, extended as a narrow `type` is.
U32 extend(Type type, U32 word) {
  const int spare = 32 - bit_width(type);
  return is_signed(type) ? U32(Val<std::int32_t>(word << spare) >> spare) : word & ~0U >> spare;
}

class Lowerer {
 public:
  Lowerer(const Kernel& kernel, Lowering what)
      : kernel_(kernel), what_(what), tracer_(kernel.name, kernel.group_shape, kernel.subgroup_width) {}

  Kernel run() {
    stores_narrow_ = std::ranges::any_of(
        kernel_.code, [&](const Instruction& i) { return i.op == Op::store && is_packed(kernel_.memories[i.memory]); });
    for (Memory memory : kernel_.memories) {
      const bool needs_two = is_wide(memory.type) && memory.space == Space::registers;
      memory.type = lowered(memory.type);
      const Id first = tracer_.declare(memory);
      memories_.push_back({first, needs_two ? tracer_.declare(memory) : first});
    }
    for (const Instruction& instruction : kernel_.code) values_.push_back(translate(instruction));

    Kernel traced = tracer_.finish();
    Kernel result = kernel_;
    result.memories = std::move(traced.memories);
    result.code = std::move(traced.code);
    return result;
  }

 private:
  /// The lowered form of a value or a memory. Only a 64-bit one has a high part.
  struct Parts {
    Id low = no_id;
    Id high = no_id;
  };

  /// A `for` loop over wide integers, which has become a plain loop.
  struct WideLoop {
    Parts counter;  // Two variables.
    WordPair value;
    WordPair step;
  };

  [[nodiscard]] bool is_narrow(Type type) const {
    return what_.narrow_integers && is_integer(type) && bit_width(type) < 32;
  }
  [[nodiscard]] bool is_wide(Type type) const {
    return what_.wide_integers && is_integer(type) && bit_width(type) == 64;
  }
  [[nodiscard]] bool is_packed(const Memory& memory) const {
    return memory.space == Space::global && is_narrow(memory.type);
  }
  [[nodiscard]] bool removes_vectors() const { return what_.narrow_integers && what_.wide_integers; }
  [[nodiscard]] Type lowered(Type type) const { return is_narrow(type) || is_wide(type) ? Type::u32 : type; }

  [[nodiscard]] Type type_of(Id old) const { return old == no_id ? Type::none : kernel_.code[old].type; }
  [[nodiscard]] Id low(Id old) const { return old == no_id ? no_id : values_[old].low; }
  [[nodiscard]] WordPair wide(Id old) const { return to_wide(values_[old]); }
  static WordPair to_wide(Parts parts) { return {U32::from_id(parts.low), U32::from_id(parts.high)}; }
  static Parts to_parts(const WordPair& value) { return {value.low.id(), value.high.id()}; }

  /// The same instruction on its operands' low words. That is enough for an index: such a device has no buffer past 4
  /// GiB.
  [[nodiscard]] Instruction renamed(Instruction i) const {
    for (Id* operand : {&i.a, &i.b, &i.c, &i.d}) *operand = low(*operand);
    if (i.memory != no_id) i.memory = memories_[i.memory].low;
    i.type = lowered(i.type);
    return i;
  }

  Parts translate(const Instruction& i) {
    if (i.op == Op::constant) return translate_constant(i);
    if (i.op == Op::cast || i.op == Op::bit_cast) return translate_cast(i);
    if (removes_vectors()) {
      if (i.op == Op::misalignment) return {U32(0).id()};
      if (i.op == Op::make_vector) return define_vector({low(i.a), low(i.b), low(i.c), low(i.d)});
      if (i.op == Op::component) return {vectors_.at(i.a)[i.immediate]};
    }
    if (is_access(i.op)) {
      const Memory& memory = kernel_.memories[i.memory];
      if (is_vector_access(i.op)) return translate_vector_access(i, memory.type);
      if (is_packed(memory)) return translate_packed_access(i, memory.type);
      if (is_wide(memory.type)) return translate_wide_access(i, memory.space);
    } else if (opens_block(i.op)) {
      if (is_wide(i.type)) return begin_wide_loop(i);
      blocks_.emplace_back();
    } else if (i.op == Op::end) {
      if (const std::optional<WideLoop>& loop = blocks_.back()) {
        assign(loop->counter, wide_arithmetic(Op::add, false, loop->value, loop->step));
      }
      blocks_.pop_back();
    } else if (is_wide(i.type) || is_wide(type_of(i.a))) {
      return translate_wide_arithmetic(i);
    }
    return {emit(renamed(i))};
  }

  [[nodiscard]] Parts translate_constant(const Instruction& i) const {
    if (is_wide(i.type)) return to_parts({i.immediate & UINT32_MAX, i.immediate >> 32});
    if (!is_narrow(i.type)) return {emit(i)};
    const std::uint64_t sign = is_signed(i.type) ? 1U << (bit_width(i.type) - 1) : 0;
    return {U32((i.immediate ^ sign) - sign).id()};
  }

  [[nodiscard]] Parts translate_wide_arithmetic(const Instruction& i) const {
    const bool has_sign = is_signed(type_of(i.a));
    if (i.op == Op::select) return to_parts(wide_select(Bool::from_id(low(i.a)), wide(i.b), wide(i.c)));
    if (i.op == Op::shl || i.op == Op::shr) return to_parts(wide_shift(i.op, has_sign, wide(i.a), wide(i.b).low));
    if (i.type == Type::boolean) return {wide_compare(i.op, has_sign, wide(i.a), wide(i.b)).id()};
    return to_parts(wide_arithmetic(i.op, has_sign, wide(i.a), wide(i.b)));
  }

  [[nodiscard]] Parts translate_cast(const Instruction& i) const {
    const Type from = type_of(i.a);
    const Type to = i.type;
    if (i.op == Op::bit_cast && (is_float(from) || is_float(to))) {
      if (!is_wide(from) && !is_wide(to)) return {emit(renamed(i))};
      throw Unsupported(
          fmt::format("kernel '{}' needs the bits of a double, on a device without 64-bit integers", kernel_.name));
    }
    if (is_wide(from)) {
      const WordPair a = wide(i.a);
      if (is_wide(to)) return values_[i.a];
      if (is_float(to)) return {wide_to_float(to, is_signed(from), a)};
      if (to == Type::boolean) return {((a.low | a.high) != 0).id()};
    }
    if (is_wide(to) && is_float(from)) return to_parts(wide_from_float(from, is_signed(to), low(i.a)));

    const Id value = is_narrow(from) && is_signed(from) ? operation(Op::cast, Type::i32, low(i.a)) : low(i.a);
    if (!is_wide(to) && !is_narrow(to)) return {operation(Op::cast, to, value)};
    const Id whole = is_float(from) ? operation(Op::cast, Type::i32, value) : value;
    const U32 word = U32::from_id(operation(Op::cast, Type::u32, whole));
    if (is_narrow(to)) return {extend(to, word).id()};
    return to_parts({word, is_signed(from) ? U32(Val<std::int32_t>(word) >> 31) : U32(0)});
  }

  /// `op` on an index and a small number, in the index's type.
  [[nodiscard]] Id on_index(Op op, Id index, std::uint32_t number) const {
    const Type type = tracer_.kernel().code[index].type;
    return operation(op, type, index, constant(op == Op::shr ? Type::u32 : type, number));
  }

  [[nodiscard]] Parts translate_packed_access(const Instruction& i, Type type) const {
    const int bits = bit_width(type);
    const Id zero = U32(0).id();
    const Id element = add_indices(low(i.a), i.b == no_id ? zero : low(i.b));
    const U32 shift = (U32::from_id(operation(Op::cast, Type::u32, element)) & (32 / bits - 1)) * bits;
    const Place word{memories_[i.memory].low, no_id, on_index(Op::shr, element, bits == 8 ? 2 : 1), i.source};
    if (i.op == Op::load) {
      // Another thread may be storing to the rest of the word, through this buffer or one that overlaps it.
      const U32 all = U32::from_id(word.access(stores_narrow_ ? Op::atomic_load : Op::load, Type::u32));
      return {extend(type, all >> shift).id()};
    }
    const U32 mask = U32((1U << bits) - 1) << shift;
    Atomic(word).bit_and(~mask);
    Atomic(word).bit_or(U32::from_id(low(i.c)) << shift & mask);
    return {};
  }

  [[nodiscard]] Parts translate_wide_access(const Instruction& i, Space space) const {
    Instruction first = renamed(i);
    if (space == Space::global) {
      for (Id* index : {&first.a, &first.b}) {
        if (*index != no_id) *index = on_index(Op::mul, *index, 2);
      }
    }
    Instruction second = first;
    second.memory = memories_[i.memory].high;
    if (space == Space::global) second.b = first.b == no_id ? U32(1).id() : on_index(Op::add, first.b, 1);
    if (i.op == Op::store) second.c = values_[i.c].high;
    return {emit(first), emit(second)};
  }

  Parts define_vector(const std::array<Id, 4>& components) {
    vectors_[static_cast<Id>(values_.size())] = components;
    return {};
  }

  Parts translate_vector_access(const Instruction& i, Type type) {
    Id index = add_indices(low(i.a), i.b == no_id ? U32(0).id() : low(i.b));
    if (is_narrow(type)) index = on_index(Op::shr, index, bit_width(type) == 8 ? 2 : 1);
    if (is_wide(type)) index = on_index(Op::mul, index, 2);
    Place place{memories_[i.memory].low, index, no_id, i.source};
    if (!removes_vectors()) return {place.access(i.op, i.type, low(i.c))};

    std::array<Id, 4> loaded{};
    for (std::uint32_t w = 0; w < loaded.size(); ++w) {
      place.index = U32(w).id();
      if (i.op == Op::load_vector) loaded[w] = place.access(Op::load, Type::u32);
      if (i.op == Op::store_vector) place.access(Op::store, Type::none, vectors_.at(i.c)[w]);
    }
    return i.op == Op::load_vector ? define_vector(loaded) : Parts{};
  }

  static void assign(Parts variables, const WordPair& value) {
    Place{variables.low}.access(Op::store, Type::none, value.low.id());
    Place{variables.high}.access(Op::store, Type::none, value.high.id());
  }

  Parts begin_wide_loop(const Instruction& i) {
    const Parts counter{declare_registers(Type::u32, 1), declare_registers(Type::u32, 1)};
    assign(counter, wide(i.a));
    marker(Op::loop_begin, i.source);
    const Parts value{Place{counter.low}.access(Op::load, Type::u32), Place{counter.high}.access(Op::load, Type::u32)};
    marker(Op::break_unless, i.source, 0, wide_compare(Op::less, false, to_wide(value), wide(i.b)).id());
    blocks_.emplace_back(WideLoop{counter, to_wide(value), wide(i.c)});
    return value;
  }

  const Kernel& kernel_;
  Lowering what_;
  Tracer tracer_;
  bool stores_narrow_ = false;
  std::vector<Parts> memories_;
  std::vector<Parts> values_;
  std::map<Id, std::array<Id, 4>> vectors_;  // The components of those that are removed.
  std::vector<std::optional<WideLoop>> blocks_;
};

}  // namespace

Kernel lower(const Kernel& kernel, Lowering what) {
  verify(kernel);
  return Lowerer(kernel, what).run();
}

}  // namespace lanesort::ir
