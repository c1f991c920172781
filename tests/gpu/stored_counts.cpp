#include "gpu/stored_counts.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <fstream>
#include <sstream>
#include <stdexcept>

#include <lanesort/error.hpp>

#include "backends/cuda/compiler.hpp"
#include "gpu/counted_calls.hpp"
#include "kernel/printer.hpp"

namespace lanesort::test {
namespace {

constexpr std::string_view format_line = "format 1";
constexpr std::string_view compiler_label = "compiler ";
constexpr std::string_view heading =
    R"(# The work of each kernel of the calls in counted_calls.cpp. `./dev counts refresh` writes this file.
# Launches, bytes, 32-byte sectors and bank conflicts are counted on sim:nvidia. Registers and spilled bytes are a
# thread's on sm_90, and the most of any kernel of that name in the call.
)";

const backends::cuda::Compiler& nvrtc() { return backends::cuda::Compiler::nvrtc(13); }

std::string word_after(const std::string& text, std::string_view label) {
  const std::size_t at = text.find(label);
  if (at == std::string::npos) throw std::runtime_error(fmt::format("NVRTC did not say '{}' in:\n{}", label, text));
  std::string word;
  std::istringstream(text.substr(at + label.size())) >> word;
  return word;
}

struct Usage {
  std::uint64_t registers;
  std::uint64_t spilled;
};

Usage usage_of(const ir::Kernel& kernel) {
  static std::map<std::string, Usage> known;
  const std::string source = ir::print(kernel, nvrtc().dialect());
  if (const auto entry = known.find(source); entry != known.end()) return entry->second;
  const std::string log = nvrtc().compile(kernel.name, source, {"sm_90"}, {"--ptxas-options=-v", "--no-cache"}).log;
  return known[source] = {std::stoull(word_after(log, "Used ")), std::stoull(word_after(log, "bytes stack frame, "))};
}

}  // namespace

CountTable CountTable::parse(const std::string& text) {
  std::istringstream lines(text);
  std::string line;
  const auto next = [&] {
    while (std::getline(lines, line)) {
      if (!line.empty() && line[0] != '#') return true;
    }
    return false;
  };
  const auto require = [&](bool holds, std::string_view wanted) {
    if (!holds) throw std::runtime_error(fmt::format("the stored counts have '{}' in place of '{}'", line, wanted));
  };

  CountTable table;
  require(next() && line == format_line, format_line);
  require(next() && line.starts_with(compiler_label), "compiler NAME");
  table.compiler = line.substr(compiler_label.size());
  while (next()) {
    std::istringstream fields(line);
    std::pair<std::string, std::string> key;
    fields >> key.first >> key.second;
    for (std::uint64_t& figure : table.rows[key]) fields >> figure;
    require(!fields.fail(), fmt::format("call kernel {}", fmt::join(columns, " ")));
  }
  return table;
}

std::string CountTable::text() const {
  std::string text = fmt::format("{}{}\n{}{}\n\n{:21} {:17} {:>9}\n", heading, format_line, compiler_label, compiler,
                                 "# call", "kernel", fmt::join(columns, " "));
  for (const auto& [key, figures] : rows) {
    text += fmt::format("{:21} {:17} {:9}\n", key.first, key.second, fmt::join(figures, " "));
  }
  return text;
}

CountTable read_stored_counts() {
  const std::ifstream file(STORED_COUNTS);
  if (!file) throw std::runtime_error("cannot read " STORED_COUNTS);
  std::ostringstream text;
  text << file.rdbuf();
  return CountTable::parse(text.str());
}

void store_counts(const CountTable& table) {
  if (!(std::ofstream(STORED_COUNTS) << table.text() << std::flush)) {
    throw std::runtime_error("cannot write " STORED_COUNTS);
  }
}

std::optional<std::string> installed_compiler() {
  try {
    // Its own version number leaves out the patch level, which PTX has in its heading.
    const std::string ptx = nvrtc().compile("empty", "__global__ void empty() {}", {"compute_90", true}).binary;
    return "NVRTC " + word_after(ptx, ", V");
  } catch (const Unsupported&) {
    return std::nullopt;
  }
}

CountTable measure_counts(bool compiles) {
  CountTable table{compiles ? installed_compiler().value_or("") : ""};
  for (const std::string& name : counted_call_names()) {
    const Cost& cost = cost_of(name);
    for (const auto& [kernel_name, work] : cost.by_kernel) {
      Usage most{};
      for (const ir::Kernel& kernel : cost.kernels) {
        if (!compiles || kernel.name != kernel_name) continue;
        const Usage usage = usage_of(kernel);
        most = {std::max(most.registers, usage.registers), std::max(most.spilled, usage.spilled)};
      }
      table.rows[{name, kernel_name}] = {work.launches,       work.global_bytes, work.global_sectors,
                                         work.bank_conflicts, most.registers,    most.spilled};
    }
  }
  return table;
}

std::string differences(const CountTable& stored, const CountTable& now, std::size_t begin, std::size_t end) {
  std::string text;
  for (const auto& [key, old] : stored.rows) {
    if (!now.rows.contains(key)) text += fmt::format("{}, {}: no longer runs\n", key.first, key.second);
  }
  for (const auto& [key, figures] : now.rows) {
    const auto old = stored.rows.find(key);
    if (old == stored.rows.end()) {
      text += fmt::format("{}, {}: is new\n", key.first, key.second);
      continue;
    }
    for (std::size_t column = begin; column < end; ++column) {
      const auto [low, high] = std::minmax(figures[column], old->second[column]);
      if (high - low <= (column == CountTable::registers_column ? CountTable::register_slack : 0)) continue;
      text +=
          fmt::format("{}, {}: {} {} -> {} ({})\n", key.first, key.second, CountTable::columns[column],
                      old->second[column], figures[column], figures[column] > old->second[column] ? "MORE" : "fewer");
    }
  }
  return text;
}

}  // namespace lanesort::test
