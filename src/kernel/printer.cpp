#include "kernel/printer.hpp"

#include <algorithm>
#include <functional>
#include <set>
#include <utility>

#include <fmt/format.h>

#include <lanesort/error.hpp>

namespace lanesort::ir {
namespace {

/// Expands a `$` letter of a pattern. Nothing for the letters that mean the same in every pattern.
using Letters = std::function<std::optional<std::string>(char)>;

Type unsigned_type(Type type) { return is_signed(type) ? static_cast<Type>(static_cast<int>(type) + 1) : type; }

std::string number(std::uint64_t value) {
  return value < 0x10000 ? std::to_string(value) : fmt::format("{:#x}", value);
}

class Printer {
 public:
  Printer(const Kernel& kernel, const Dialect& dialect)
      : kernel_(kernel), dialect_(dialect), names_(kernel.code.size()), used_(kernel.code.size()) {
    for (const Instruction& instruction : kernel.code) {
      has_barriers_ |= instruction.op == Op::barrier || instruction.op == Op::subgroup_barrier;
      if (is_atomic(instruction.op)) atomic_storage_.insert(storage_of(instruction.memory));
      for (const Id operand : {instruction.a, instruction.b, instruction.c, instruction.d}) {
        if (operand != no_id) used_[operand] = true;
      }
    }
  }

  std::string print() {
    if (kernel_.subgroup_width > 1) need(expand(dialect_.subgroup_support));
    print_arena();
    for (Id memory = 0; memory < kernel_.memories.size(); ++memory) print_declaration(memory);
    for (Id id = 0; id < kernel_.code.size(); ++id) print_instruction(id);
    for (Id memory = 0; memory < kernel_.memories.size(); ++memory) {
      need(expand_memory(spelling_of(memory).support, memory));
    }

    std::string text = expand("// $N: groups of $X x $Y x $Z threads, $L words of local memory.\n");
    text += dialect_.preamble;
    for (const std::string& support : supports_) text += "\n" + support + "\n";
    return text + "\n" + opening() + "\n" + body_ + "}\n";
  }

 private:
  using Storage = std::pair<Space, std::uint32_t>;

  /// A buffer, or the arena.
  [[nodiscard]] Storage storage_of(Id id) const {
    const Memory& memory = kernel_.memories[id];
    return {memory.space, memory.space == Space::global ? memory.place : 0};
  }
  [[nodiscard]] bool has_atomic_words(Id memory) const { return atomic_storage_.contains(storage_of(memory)); }

  [[nodiscard]] std::string kernel_letter(char letter) const {
    switch (letter) {
      case 'N':
        return entry_point(kernel_);
      case 'X':
      case 'Y':
      case 'Z':
        return number(kernel_.group_shape[letter - 'X']);
      case 'G':
        return number(kernel_.group_size());
      case 'W':
        return number(kernel_.subgroup_width);
      case 'R':
        return number(kernel_.resident_groups);
      case 'L':
        return number(kernel_.local_words);
      default:
        throw Error(fmt::format("the {} dialect uses ${} where it has no meaning", dialect_.name, letter));
    }
  }

  [[nodiscard]] std::string expand(std::string_view pattern, const Letters& letters = {}) const {
    std::string text;
    for (std::size_t at = 0; at < pattern.size(); ++at) {
      if (pattern[at] != '$') {
        text += pattern[at];
        continue;
      }
      const char letter = pattern.at(++at);
      const std::optional<std::string> meaning = letters ? letters(letter) : std::nullopt;
      text += meaning ? *meaning : kernel_letter(letter);
    }
    return text;
  }

  void need(std::string support) {
    if (!support.empty() && std::ranges::find(supports_, support) == supports_.end()) {
      supports_.push_back(std::move(support));
    }
  }

  std::string type_name(Type type) {
    const TypeSpelling& spelling = type == Type::boolean && has_barriers_
                                       ? dialect_.boolean_near_barriers
                                       : dialect_.types[static_cast<std::size_t>(type)];
    need(std::string(spelling.support));
    return std::string(spelling.name);
  }

  void print_lines(std::string_view lines) {
    while (!lines.empty()) {
      const std::size_t length = std::min(lines.find('\n'), lines.size());
      body_.append(2 * depth_, ' ').append(lines.substr(0, length)).push_back('\n');
      lines.remove_prefix(std::min(length + 1, lines.size()));
    }
  }

  [[nodiscard]] std::string opening() const {
    std::string parameters;
    const auto add = [&](std::string_view pattern, std::uint32_t count) {
      for (std::uint32_t i = 0; i < count; ++i) {
        if (!parameters.empty()) parameters += dialect_.parameter_separator;
        parameters += expand(pattern, [&](char c) { return c == 'i' ? std::optional(number(i)) : std::nullopt; });
      }
    };
    if (!dialect_.has_bindings) add(dialect_.buffer_parameter, kernel_.buffer_count);
    add(dialect_.scalar_parameter, kernel_.scalar_count);
    if (parameters.empty()) parameters = dialect_.no_parameters;

    std::string attributes = expand(kernel_.resident_groups == 0 ? dialect_.plain_bounds : dialect_.resident_bounds);
    if (kernel_.subgroup_width > 1) attributes += expand(dialect_.subgroup_attribute);
    return expand(dialect_.opening, [&](char letter) -> std::optional<std::string> {
      if (letter == 'P') return parameters;
      if (letter == 'A') return attributes;
      return std::nullopt;
    });
  }

  void print_arena() {
    if (kernel_.local_words == 0) return;
    const std::string arena =
        expand(dynamic_local_bytes(kernel_, dialect_) == 0 ? dialect_.static_arena : dialect_.dynamic_arena);
    if (dialect_.arena_outside_kernel) {
      need(arena);
    } else {
      print_lines(arena);
    }
  }

  [[nodiscard]] const MemorySpelling& spelling_of(Id memory) const {
    return dialect_.memories[static_cast<std::size_t>(kernel_.memories[memory].space)];
  }

  std::string expand_memory(std::string_view pattern, Id id, Id a = no_id, Id b = no_id) {
    const Memory& memory = kernel_.memories[id];
    return expand(pattern, [&](char letter) -> std::optional<std::string> {
      switch (letter) {
        case 'm':
          return fmt::format("m{}", id);
        case 'T':
          return type_name(memory.type);
        case 'B':
          return number(bit_width(memory.type) / 8);
        case 'p':
          return number(memory.place);
        case 'q':
          return number(memory.place + 1);
        case 'K':
          return std::string(dialect_.word_types[has_atomic_words(id) ? 1 : 0]);
        case 'M':
          return std::string(dialect_.access_modes[kernel_.bindings.at(memory.place) == Access::write ? 1 : 0]);
        case 'n':
          return number(memory.count);
        case 'a':
          return a == no_id ? "0" : names_[a];
        case 'b':
          return names_.at(b);
        default:
          return std::nullopt;
      }
    });
  }

  void print_declaration(Id memory) { print_lines(expand_memory(spelling_of(memory).declaration, memory)); }

  std::string element(const Instruction& access) {
    const MemorySpelling& spelling = spelling_of(access.memory);
    if (access.a != no_id && access.b != no_id) {
      return expand_memory(spelling.offset_element, access.memory, access.a, access.b);
    }
    return expand_memory(spelling.element, access.memory, access.a == no_id ? access.b : access.a);
  }

  [[nodiscard]] const Rule& rule_for(const Instruction& instruction) const {
    const Type operand = instruction.a == no_id ? Type::none : kernel_.code[instruction.a].type;
    for (const Rule& rule : dialect_.rules) {
      const When& when = rule.when;
      if (rule.op == instruction.op && (when.result & set_of(instruction.type)) != 0 &&
          (when.operand & set_of(operand)) != 0 && (!when.immediate || *when.immediate == instruction.immediate) &&
          (!when.space || *when.space == kernel_.memories[instruction.memory].space) &&
          (!when.atomic_words || has_atomic_words(instruction.memory))) {
        return rule;
      }
    }
    throw Unsupported(fmt::format("the {} dialect cannot spell operation {} of kernel {}", dialect_.name,
                                  static_cast<int>(instruction.op), kernel_.name));
  }

  std::string spell(Id id, const Instruction& instruction, const Rule& rule) {
    need(expand(rule.support));
    return expand(rule.text, [&](char letter) -> std::optional<std::string> {
      switch (letter) {
        case 'a':
        case 'b':
        case 'c':
        case 'd':
          return names_.at(std::array{instruction.a, instruction.b, instruction.c, instruction.d}[letter - 'a']);
        case 'v':
          return names_[id];
        case 'e':
          return element(instruction);
        case 'T':
          return type_name(instruction.type);
        case 'U':
          return type_name(unsigned_type(instruction.type));
        case 'i':
          return number(instruction.immediate);
        case 'x':
          return std::string(1, std::string_view("xyzw").at(instruction.immediate));
        default:
          return std::nullopt;
      }
    });
  }

  void print_instruction(Id id) {
    const Instruction& instruction = kernel_.code[id];
    const Op op = instruction.op;
    const Rule& rule = rule_for(instruction);
    const auto text = [&] { return spell(id, instruction, rule); };
    names_[id] = op == Op::constant ? text() : fmt::format("v{}", value_count_);
    if (op == Op::constant) return;
    if (instruction.type != Type::none) ++value_count_;

    if (op == Op::else_begin || op == Op::end) --depth_;
    if (op == Op::end && is_repeated(blocks_.back().opener)) {
      repeat_body(blocks_.back(), text());
    } else if (is_repeated(id)) {
      // Each copy is opened at the loop's end.
    } else if (instruction.type == Type::none || rule.text.find("$v") != std::string_view::npos) {
      print_lines(text());
    } else if (used_[id]) {
      const std::string type = type_name(instruction.type);
      const std::string_view keyword = dialect_.value_keyword.empty() ? type : dialect_.value_keyword;
      print_lines(fmt::format("{} {} = {};", keyword, names_[id], text()));
    } else {
      print_lines(text() + ";");
    }
    if (op == Op::end) blocks_.pop_back();
    if (opens_block(op)) blocks_.push_back({id, body_.size()});
    if (op == Op::else_begin || opens_block(op)) ++depth_;
  }

  struct Block {
    Id opener;
    std::size_t body_start;  // In `body_`.
  };

  /// Whether this opens a loop that the printer unrolls.
  [[nodiscard]] bool is_repeated(Id id) const {
    const Instruction& i = kernel_.code[id];
    const auto is_constant = [&](Id bound) { return kernel_.code[bound].op == Op::constant; };
    return i.op == Op::for_begin && i.immediate == 1 && !dialect_.unrolled_iteration.text.empty() &&
           std::ranges::all_of(std::array{i.a, i.b, i.c}, is_constant);
  }

  void repeat_body(const Block& loop, const std::string& closing) {
    const std::string body = body_.substr(loop.body_start);
    body_.resize(loop.body_start);
    Instruction copy = kernel_.code[loop.opener];
    const auto bound = [&](Id id) { return kernel_.code[id].immediate; };
    for (copy.immediate = bound(copy.a); copy.immediate < bound(copy.b); copy.immediate += bound(copy.c)) {
      print_lines(spell(loop.opener, copy, dialect_.unrolled_iteration));
      body_ += body;
      print_lines(closing);
    }
  }

  const Kernel& kernel_;
  const Dialect& dialect_;
  std::vector<std::string> names_;
  std::vector<bool> used_;
  bool has_barriers_ = false;
  std::set<Storage> atomic_storage_;
  std::vector<Block> blocks_;
  std::vector<std::string> supports_;
  std::string body_;
  std::size_t depth_ = 1;
  std::size_t value_count_ = 0;
};

}  // namespace

std::string print(const Kernel& kernel, const Dialect& dialect) {
  const std::uint32_t width = kernel.subgroup_width;
  if (width > 1 && (width < dialect.min_subgroup_width || width > dialect.max_subgroup_width)) {
    throw Unsupported(fmt::format("kernel {} is planned for subgroups of {} lanes, and those of {} have from {} to {}",
                                  kernel.name, width, dialect.name, dialect.min_subgroup_width,
                                  dialect.max_subgroup_width));
  }
  if (dialect.has_bindings == kernel.bindings.empty() && kernel.buffer_count > 0) {
    const auto way = [](bool bindings) { return bindings ? "bindings" : "addresses"; };
    throw Unsupported(fmt::format("kernel {} is planned for a device that reaches memory through {}, and {} has {}",
                                  kernel.name, way(!dialect.has_bindings), dialect.name, way(dialect.has_bindings)));
  }
  return Printer(kernel, dialect).print();
}

}  // namespace lanesort::ir
