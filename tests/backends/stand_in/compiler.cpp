// Stands in for NVRTC and hiprtc: the printed text goes to the host compiler, with device.hpp in front of it.
//
// With STAND_IN_BUILTINS set, NVRTC opens its library of built-in functions by name alone, as the real one does.
// STAND_IN_COMPILE_SECONDS makes each compile take that much longer.
#include <dlfcn.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <sstream>
#include <string>
#include <vector>

#include <fcntl.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include "image.hpp"

namespace stand_in {
namespace {

enum Result { no_error = 0, invalid_option = 5, compilation = 6, builtin_operation_failure = 7 };

constexpr std::array architectures{61, 75, 80, 90, 120};

struct Program {
  std::string source;
  std::string log;
  std::string image;
  bool portable = false;
};

std::string between(const std::string& text, const std::string& before, const char* ends) {
  const std::size_t found = text.find(before);
  if (found == std::string::npos) return {};
  const std::size_t begin = found + before.size();
  return text.substr(begin, text.find_first_of(ends, begin) - begin);
}

void replace_all(std::string& text, const std::string& from, const std::string& to) {
  for (std::size_t at = text.find(from); at != std::string::npos; at = text.find(from, at + to.size())) {
    text.replace(at, from.size(), to);
  }
}

/// `@!p op.type a, [b]` becomes `if (!p) ptx::op_type(a, b);`.
std::string translate_instruction(std::string instruction) {
  std::erase_if(instruction, [](char c) { return std::strchr("{}[]", c) != nullptr; });
  std::istringstream words(instruction);
  std::string guard;
  std::string opcode;
  std::string operands;
  if (!(words >> opcode)) return {};
  if (opcode.starts_with('@')) {
    guard = fmt::format("if ({}) ", opcode.substr(1));
    words >> opcode;
  }
  if (opcode == ".reg") {
    words >> opcode >> operands;
    return fmt::format("{} {};", opcode == ".pred" ? "bool" : "unsigned", operands);
  }
  std::getline(words, operands);
  std::ranges::replace(opcode, '.', '_');
  return fmt::format("{}ptx::{}({});", guard, opcode, operands);
}

/// The inside of an `asm` statement as C++, so that the very PTX that a card would get is what runs.
std::string translate_asm(const std::string& statement) {
  std::string text;
  std::vector<std::string> operands;
  bool in_text = true;
  for (std::size_t at = 0; at < statement.size(); ++at) {
    if (statement[at] == ':') in_text = false;
    if (statement[at] != '"' && statement[at] != '(') continue;
    const std::size_t end = statement.find(statement[at] == '"' ? '"' : ')', at + 1);
    const std::string inside = statement.substr(at + 1, end - at - 1);
    if (in_text) text += inside;
    if (statement[at] == '(') operands.push_back(inside);
    at = end;
  }
  for (std::size_t i = 0; i < operands.size(); ++i) replace_all(text, fmt::format("%{}", i), operands[i]);

  std::string code;
  std::istringstream instructions(text);
  for (std::string instruction; std::getline(instructions, instruction, ';');)
    code += translate_instruction(instruction);
  return "{" + code + "}";
}

std::string as_host_code(std::string source) {
  const std::string opening = "asm volatile(";
  for (std::size_t at = source.find(opening); at != std::string::npos; at = source.find(opening)) {
    const std::size_t end = source.find(");\n", at);
    source.replace(at, end + 2 - at, translate_asm(source.substr(at + opening.size(), end - at - opening.size())));
  }

  const std::string words = between(source, "u32 arena[", "]");  // None if the launch gives the size.
  if (const std::size_t at = source.find("u32 arena["); at != std::string::npos) {
    const std::size_t line = source.rfind('\n', at) + 1;
    source.replace(line, source.find('\n', at) - line, "u32* const arena = machine->arena;");
  }
  return fmt::format(
      "{0}\nstatic_assert(4 * ({3} + 0) <= STAND_IN_STATIC_BYTES, \"too much static shared memory\");\n"
      "extern \"C\" const stand_in::KernelInfo info = describe<{1}>({1}, \"{1}\", {2}, 4 * ({3} + 0));\n",
      source, "lanesort_" + between(source, ") lanesort_", "("), between(source, "__launch_bounds__(", ",)"), words);
}

std::string read_file(const std::filesystem::path& path) {
  std::ostringstream text;
  text << std::ifstream(path, std::ios::binary).rdbuf();
  return text.str();
}

bool run(std::vector<std::string> command, const std::filesystem::path& log) {
  std::vector<char*> words;
  for (std::string& word : command) words.push_back(word.data());
  words.push_back(nullptr);
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, log.c_str(), O_WRONLY | O_CREAT, 0600);
  pid_t child = 0;
  int status = posix_spawn(&child, words[0], &actions, nullptr, words.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  return status == 0 && waitpid(child, &status, 0) == child && status == 0;
}

Result compile(Program& program, ImageHeader header, std::vector<std::string> defines) {
  if (const char* seconds = std::getenv("STAND_IN_COMPILE_SECONDS")) sleep(std::stoi(seconds));
  std::string name = std::filesystem::temp_directory_path() / "lanesort-stand-in-XXXXXX";
  if (mkdtemp(name.data()) == nullptr) return compilation;
  const std::filesystem::path folder = name;
  std::ofstream(folder / "kernel.cpp") << as_host_code(program.source);

  std::vector<std::string> command{STAND_IN_COMPILER,
                                   "-std=c++17",
                                   "-O1",
                                   "-w",
                                   "-ffp-contract=off",
                                   "-fPIC",
                                   "-shared",
                                   "-DSTAND_IN_KERNEL",
                                   "-include",
                                   STAND_IN_HEADER,
                                   folder / "kernel.cpp",
                                   "-o",
                                   folder / "kernel.so"};
  command.insert(command.end(), defines.begin(), defines.end());
  const bool compiled = run(command, folder / "log");
  const std::string object = read_file(folder / "kernel.so");
  program.log = read_file(folder / "log");
  std::filesystem::remove_all(folder);

  header.bytes = object.size();
  program.portable = header.portable != 0;
  program.image = std::string(reinterpret_cast<const char*>(&header), sizeof header) + object;
  return compiled ? no_error : compilation;
}

int give_size(const std::string& bytes, std::size_t* size) {
  *size = bytes.size() + 1;
  return no_error;
}

int give(const std::string& bytes, char* to) {
  std::memcpy(to, bytes.c_str(), bytes.size() + 1);
  return no_error;
}

}  // namespace

#pragma GCC visibility push(default)
extern "C" {

int nvrtcVersion(int* major, int* minor) {
  *major = cuda_version / 1000;
  *minor = cuda_version % 1000 / 10;
  return no_error;
}

const char* nvrtcGetErrorString(int result) {
  return result == invalid_option ? "invalid option" : "compilation failed";
}

int nvrtcGetNumSupportedArchs(int* count) {
  *count = architectures.size();
  return no_error;
}

int nvrtcGetSupportedArchs(int* to) {
  std::ranges::copy(architectures, to);
  return no_error;
}

int nvrtcCreateProgram(Program** program, const char* source, const char*, int, const char* const*,
                       const char* const*) {
  *program = new Program{source};
  return no_error;
}

int nvrtcDestroyProgram(Program** program) {
  delete *program;
  *program = nullptr;
  return no_error;
}

int nvrtcCompileProgram(Program* program, int count, const char* const* options) {
  const std::string all = fmt::format("{} ", fmt::join(options, options + count, " "));
  const std::string target = between(all, "--gpu-architecture=", " ");
  const int architecture = std::atoi(between(target, "_", " ").c_str());
  if (std::ranges::count(architectures, architecture) == 0) return invalid_option;
  if (std::getenv("STAND_IN_BUILTINS") != nullptr && dlopen("libnvrtc-builtins.so.13.99", RTLD_NOW) == nullptr) {
    program->log = dlerror();
    return builtin_operation_failure;
  }
  return compile(*program, {.architecture = architecture, .portable = target.starts_with("compute_")},
                 {fmt::format("-D__CUDA_ARCH__={}0", architecture), "-DSTAND_IN_STATIC_BYTES=49152"});
}

// The real one, given no architecture, needs "libamdhip64.so", which only ROCm's development packages have.
int hiprtcCompileProgram(Program* program, int count, const char* const* options) {
  if (std::count(options, options + count, std::string("--offload-arch=") + amd_architecture) == 0)
    return invalid_option;
  return compile(*program, {}, {"-D__HIPCC_RTC__", "-DSTAND_IN_STATIC_BYTES=65536"});
}

int nvrtcGetProgramLogSize(Program* program, std::size_t* size) { return give_size(program->log, size); }
int nvrtcGetProgramLog(Program* program, char* to) { return give(program->log, to); }
int nvrtcGetPTXSize(Program* program, std::size_t* size) { return give_size(program->image, size); }
int nvrtcGetPTX(Program* program, char* to) { return give(program->image, to); }

// A virtual architecture has no cubin.
int nvrtcGetCUBINSize(Program* program, std::size_t* size) {
  *size = program->portable ? 0 : program->image.size() + 1;
  return no_error;
}
int nvrtcGetCUBIN(Program* program, char* to) { return program->portable ? no_error : give(program->image, to); }

// NOLINTNEXTLINE(bugprone-macro-parentheses)
#define SAME_IN_HIP(in_hip, in_cuda) decltype(in_cuda) in_hip __attribute__((alias(#in_cuda)))
SAME_IN_HIP(hiprtcVersion, nvrtcVersion);
SAME_IN_HIP(hiprtcGetErrorString, nvrtcGetErrorString);
SAME_IN_HIP(hiprtcCreateProgram, nvrtcCreateProgram);
SAME_IN_HIP(hiprtcDestroyProgram, nvrtcDestroyProgram);
SAME_IN_HIP(hiprtcGetProgramLogSize, nvrtcGetProgramLogSize);
SAME_IN_HIP(hiprtcGetProgramLog, nvrtcGetProgramLog);
SAME_IN_HIP(hiprtcGetCodeSize, nvrtcGetCUBINSize);
SAME_IN_HIP(hiprtcGetCode, nvrtcGetCUBIN);
}
#pragma GCC visibility pop

}  // namespace stand_in
