#include <algorithm>
#include <bit>

#include <fmt/format.h>

#include <lanesort/error.hpp>

#include "kernel/passes.hpp"

namespace lanesort::ir {
namespace {

bool is_number(Type type) { return bit_width(type) >= 32; }
bool is_whole_number(Type type) { return is_number(type) && is_integer(type); }
bool is_index(Type type) { return type == Type::u32 || type == Type::u64; }

bool is_identifier(std::string_view name) {
  const auto is_digit = [](char c) { return c >= '0' && c <= '9'; };
  const auto is_allowed = [&](char c) {
    return is_digit(c) || c == '_' || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
  };
  return !name.empty() && !is_digit(name[0]) && std::ranges::all_of(name, is_allowed);
}

class Verifier {
 public:
  explicit Verifier(const Kernel& kernel) : kernel_(kernel), visible_(kernel.code.size()) {}

  void run() {
    check_header();
    for (const Memory& memory : kernel_.memories) check_memory(memory);
    for (at_ = 0; at_ < kernel_.code.size(); ++at_) {
      const Instruction& instruction = kernel_.code[at_];
      require(instruction.op <= Op::end && instruction.type <= Type::u32x4, "an operation or a type is unknown");
      require(is_access(instruction.op) || instruction.op == Op::misalignment || instruction.memory == no_id,
              "only an access names a memory");
      check(instruction);
      if (instruction.type == Type::none) continue;
      visible_[at_] = true;
      values_.push_back(at_);
    }
    if (blocks_.empty()) return;
    at_ = blocks_.back().begin;
    require(false, "a block has no end");
  }

 private:
  struct Block {
    Op op;
    Id begin;
    std::size_t outer_values;
    bool has_break = false;
  };

  void require(bool holds, std::string_view rule) const {
    if (holds) return;
    const std::string where = at_ == no_id ? "" : fmt::format(" (instruction {}, {})", at_, locate(kernel_, at_));
    throw InvalidArgument(fmt::format("kernel '{}' is invalid: {}{}", kernel_.name, rule, where));
  }

  void check_header() const {
    require(is_identifier(kernel_.name), "its name must be an identifier");
    for (const std::uint32_t extent : kernel_.group_shape) require(extent > 0, "a group cannot be empty");
    const auto [x, y, z] = kernel_.group_shape;
    require(1.0 * x * y * z <= UINT32_MAX, "the group's size must fit 32 bits");
    const std::uint32_t width = kernel_.subgroup_width;
    require(std::has_single_bit(width) && width <= 128, "the subgroup width must be a power of two up to 128");
    require(kernel_.group_size() % width == 0, "the subgroup width must divide the group's size");
    require(kernel_.bindings.empty() || kernel_.bindings.size() == kernel_.buffer_count, "a buffer has no binding");
  }

  void check_memory(const Memory& memory) const {
    require(memory.type != Type::none && memory.type <= Type::f64, "a memory needs a type");
    if (memory.space == Space::global) {
      require(memory.type != Type::boolean, "only registers hold booleans");
      require(memory.place < kernel_.buffer_count, "a buffer is not among the arguments");
      return;
    }
    require(memory.count > 0, "an array cannot be empty");
    if (memory.space == Space::registers) return;
    require(memory.type == Type::u32, "local memory holds only u32");
    require(std::uint64_t{memory.place} + memory.count <= kernel_.local_words, "a local memory is outside the arena");
  }

  [[nodiscard]] Type type_of(Id operand) const {
    if (operand == no_id) return Type::none;
    require(operand < at_, "a value is used before its instruction");
    require(kernel_.code[operand].type != Type::none, "an operand is an instruction with no value");
    require(visible_[operand], "a value is used after the end of the block that made it; a Var can carry it out");
    return kernel_.code[operand].type;
  }

  /// The instruction must have just these types. `none` stands for an absent operand.
  void expect(Type result, Type a = Type::none, Type b = Type::none, Type c = Type::none, Type d = Type::none) const {
    const Instruction& i = kernel_.code[at_];
    for (const auto& [operand, wanted] : {std::pair(i.a, a), {i.b, b}, {i.c, c}, {i.d, d}}) {
      require(operand != no_id || wanted == Type::none, "an operand has no value");
      require(type_of(operand) == wanted, "an operand has the wrong type");
    }
    require(i.type == result, "the result has the wrong type");
  }

  [[nodiscard]] Type required_type_of(Id operand) const {
    require(operand != no_id, "an operand has no value");
    return type_of(operand);
  }

  void check(const Instruction& i) {
    if (i.op == Op::misalignment || i.op == Op::make_vector || i.op == Op::component || is_vector_access(i.op)) {
      return check_vector(i);
    }
    require(i.type != Type::u32x4 && type_of(i.a) != Type::u32x4,
            "a vector is only made, taken apart, loaded and stored");
    if (i.op <= Op::group_count) return check_input(i);
    if (i.op <= Op::bit_cast) return check_arithmetic(i);
    if (is_access(i.op)) return check_access(i);
    if (i.op <= Op::match) return check_cooperation(i);
    check_control(i);
  }

  void check_input(const Instruction& i) const {
    if (i.op == Op::constant) {
      require(i.type != Type::none, "a constant needs a type");
      require(static_cast<int>(std::bit_width(i.immediate)) <= bit_width(i.type), "a constant must fit its type");
      return expect(i.type);
    }
    if (i.op == Op::parameter) {
      require(i.immediate < kernel_.scalar_count, "a scalar is not among the arguments");
    } else {
      require(i.immediate < 3, "a dimension must be 0, 1 or 2");
    }
    expect(Type::u32);
  }

  void check_arithmetic(const Instruction& i) const {
    const Type type = i.type;
    const Type a = required_type_of(i.a);
    switch (i.op) {
      case Op::add:
      case Op::sub:
      case Op::mul:
      case Op::div:
        require(is_number(type), "arithmetic needs 32 or 64 bits");
        return expect(type, type, type);
      case Op::bit_and:
      case Op::bit_or:
      case Op::bit_xor:
        require(is_whole_number(type) || type == Type::boolean, "logic needs booleans, or integers of 32 or 64 bits");
        return expect(type, type, type);
      case Op::shl:
      case Op::shr:
        require(is_whole_number(type), "a shift needs an integer of 32 or 64 bits");
        return expect(type, type, Type::u32);
      case Op::rem:
      case Op::min:
      case Op::max:
        require(is_whole_number(type), "a remainder, minimum or maximum needs integers of 32 or 64 bits");
        return expect(type, type, type);
      case Op::sqrt:
      case Op::floor:
        require(is_float(type), "a root or a floor needs a float");
        return expect(type, type);
      case Op::popcount:
      case Op::leading_zeros:
        return expect(Type::u32, Type::u32);
      case Op::select:
        require(type != Type::none, "a selection needs a type");
        return expect(type, Type::boolean, type, type);
      case Op::cast:
        require(type != Type::none, "a cast needs a type");
        return expect(type, a);
      case Op::bit_cast:
        require(bit_width(type) == bit_width(a), "a bit cast must keep the width");
        return expect(type, a);
      default:
        require(is_number(a), "a comparison needs 32 or 64 bits");
        return expect(Type::boolean, a, a);
    }
  }

  [[nodiscard]] const Memory& memory_of(const Instruction& i) const {
    require(i.memory < kernel_.memories.size(), "an access names no memory");
    return kernel_.memories[i.memory];
  }

  [[nodiscard]] Type index_type_of(Id operand) const {
    const Type type = type_of(operand);
    require(type == Type::none || is_index(type), "an index must be a u32 or a u64");
    return type;
  }

  void check_vector(const Instruction& i) const {
    if (i.op == Op::make_vector) return expect(Type::u32x4, Type::u32, Type::u32, Type::u32, Type::u32);
    if (i.op == Op::component) {
      require(i.immediate < 4, "a vector has four components");
      return expect(Type::u32, Type::u32x4);
    }
    const Memory& memory = memory_of(i);
    require(memory.space == Space::global && is_integer(memory.type) && !is_signed(memory.type),
            "a vector needs a global memory of an unsigned type");
    if (i.op == Op::misalignment) return expect(Type::u32);
    if (i.op == Op::load_vector) return expect(Type::u32x4, index_type_of(i.a), index_type_of(i.b));
    expect(Type::none, index_type_of(i.a), index_type_of(i.b), Type::u32x4);
  }

  void check_access(const Instruction& i) const {
    const Memory& memory = memory_of(i);
    if (memory.space == Space::global && !kernel_.bindings.empty()) {
      const Access needed = only_reads(i.op) && !is_atomic(i.op) ? Access::read : Access::write;
      require(kernel_.bindings[memory.place] >= needed, "a binding does not allow an access");
    }
    const Type a = index_type_of(i.a);
    const Type b = index_type_of(i.b);
    if (is_atomic(i.op)) {
      require(memory.type == Type::u32 && memory.space != Space::registers,
              "an atomic needs a u32 in global or local memory");
      check_scope(i);
    }
    if (i.op == Op::uniform_load) require(memory.space == Space::local, "a uniform load needs local memory");
    if (only_reads(i.op)) return expect(memory.type, a, b);
    if (i.op == Op::store || i.op == Op::atomic_store) return expect(Type::none, a, b, memory.type);
    expect(Type::u32, a, b, Type::u32, i.op == Op::atomic_compare_exchange ? Type::u32 : Type::none);
  }

  void check_scope(const Instruction& i) const {
    require(i.immediate <= static_cast<std::uint64_t>(Scope::device), "a scope is unknown");
  }

  void check_cooperation(const Instruction& i) const {
    if (i.op == Op::fence) check_scope(i);
    if (i.op == Op::barrier) require(i.immediate <= 1, "a barrier's kind is unknown");
    if (i.op >= Op::subgroup_barrier) require(kernel_.subgroup_width > 1, "a subgroup operation needs a width above 1");
    if (i.op <= Op::subgroup_barrier) return expect(Type::none);

    if (i.op >= Op::ballot) require(i.immediate < (kernel_.subgroup_width + 31) / 32, "a vote is past the last lane");
    if (i.op == Op::ballot) return expect(Type::u32, Type::boolean);
    expect(Type::u32, Type::u32, Type::u32);
    if (i.op == Op::match) {
      const Instruction& bits = kernel_.code[i.b];
      require(bits.op == Op::constant && bits.immediate <= 32, "a match needs a constant number of bits, up to 32");
    }
  }

  void check_control(const Instruction& i) {
    const Op innermost = blocks_.empty() ? Op::end : blocks_.back().op;
    if (i.op == Op::for_begin) {
      require(is_index(i.type), "a loop must count in u32 or u64");
      require(i.immediate <= 1, "a loop's kind is unknown");
      expect(i.type, i.type, i.type, i.type);
      const Instruction& step = kernel_.code[i.c];
      require(step.op != Op::constant || step.immediate > 0, "a loop's step cannot be zero");
    } else {
      expect(Type::none, i.op == Op::if_begin || i.op == Op::break_unless ? Type::boolean : Type::none);
    }

    if (i.op == Op::break_unless) {
      require(innermost == Op::loop_begin, "a break must stand directly in a loop");
      blocks_.back().has_break = true;
      return;
    }
    if (i.op == Op::else_begin) require(innermost == Op::if_begin, "an else has no if");
    if (i.op == Op::end) {
      require(!blocks_.empty(), "an end has no block");
      require(innermost != Op::loop_begin || blocks_.back().has_break, "a loop has no way out");
    }
    if (!opens_block(i.op)) close_block();
    if (i.op != Op::end) blocks_.push_back({i.op, at_, values_.size()});
  }

  void close_block() {
    for (; values_.size() > blocks_.back().outer_values; values_.pop_back()) visible_[values_.back()] = false;
    blocks_.pop_back();
  }

  const Kernel& kernel_;
  Id at_ = no_id;
  std::vector<bool> visible_;
  std::vector<Id> values_;  // Those that are visible, in order.
  std::vector<Block> blocks_;
};

}  // namespace

std::string locate(const Kernel& kernel, Id id) {
  const auto print = [&](const char* prefix, Id at) {
    return fmt::format("{} {}:{}", prefix, kernel.code[at].source.file, kernel.code[at].source.line);
  };
  // Canonical order puts a value shortly before what needs it, so the lines that follow are the best guess.
  for (Id at = id; at < kernel.code.size(); ++at) {
    if (kernel.code[at].source.file != nullptr) return print(at == id ? "at" : "near", at);
  }
  for (Id at = id; at-- > 0;) {
    if (kernel.code[at].source.file != nullptr) return print("near", at);
  }
  return "at an unknown line";
}

void verify(const Kernel& kernel) { Verifier(kernel).run(); }

}  // namespace lanesort::ir
