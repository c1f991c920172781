#include "backends/cuda/compiler.hpp"

#include <algorithm>
#include <filesystem>
#include <map>
#include <memory>
#include <mutex>

#include <lanesort/error.hpp>

#include "backends/cuda/search.hpp"
#include "core/log.hpp"
#include "core/paths.hpp"

namespace lanesort::backends::cuda {
namespace {

// The libraries of CUDA 11.2 to 11.8 are all named for 11.2.
#ifdef _WIN32
std::string nvrtc_name(int major) { return fmt::format("nvrtc64_{}{}_0.dll", major, major == 11 ? 2 : 0); }
std::string builtins_name(int major, int minor) { return fmt::format("nvrtc-builtins64_{}{}.dll", major, minor); }
std::vector<std::string> hiprtc_names(int major) {
  std::vector<std::string> names;
  for (int minor = 9; minor >= 0; --minor) names.push_back(fmt::format("hiprtc{:02}{:02}.dll", major, minor));
  return names;
}
#else
std::string nvrtc_name(int major) { return fmt::format("libnvrtc.so.{}{}", major, major == 11 ? ".2" : ""); }
std::string builtins_name(int major, int minor) { return fmt::format("libnvrtc-builtins.so.{}.{}", major, minor); }
std::vector<std::string> hiprtc_names(int major) { return {fmt::format("libhiprtc.so.{}", major), "libhiprtc.so"}; }
#endif

/// NVRTC opens its built-ins library by name alone, which fails outside the loader's path unless it is loaded already.
/// So load it from NVRTC's own folder, wherever another package, such as JAX, found NVRTC.
void preload_builtins(const SharedLibrary& nvrtc, int major, int minor) {
  const std::filesystem::path file = nvrtc.folder("nvrtcVersion") / builtins_name(major, minor);
  std::error_code absent;
  if (!file.is_absolute() || !std::filesystem::exists(file, absent)) return;
  const std::string files[] = {text_of(file)};
  const SharedLibrary builtins("NVRTC's library of built-in functions", files);
}

}  // namespace

Compiler::Compiler(Vendor vendor, const SharedLibrary& library)
    : vendor_(vendor), dialect_(vendor == Vendor::cuda ? ir::cuda_dialect() : ir::hip_dialect()) {
  const std::string prefix = vendor == Vendor::cuda ? "nvrtc" : "hiprtc";
  const std::string get_binary = vendor == Vendor::cuda ? "nvrtcGetCUBIN" : "hiprtcGetCode";
  library.bind(calls_.version, prefix + "Version");
  library.bind(calls_.get_error_string, prefix + "GetErrorString");
  library.bind(calls_.create_program, prefix + "CreateProgram");
  library.bind(calls_.destroy_program, prefix + "DestroyProgram");
  library.bind(calls_.compile_program, prefix + "CompileProgram");
  library.bind(calls_.get_log_size, prefix + "GetProgramLogSize");
  library.bind(calls_.get_log, prefix + "GetProgramLog");
  library.bind(calls_.get_binary_size, get_binary + "Size");
  library.bind(calls_.get_binary, get_binary);

  int major = 0;
  int minor = 0;
  calls_.version(&major, &minor);
  version_ = 1000 * major + 10 * minor;
  title_ = fmt::format("{} {}.{}", vendor == Vendor::cuda ? "NVRTC" : "hiprtc", major, minor);
  if (vendor != Vendor::cuda) return;
  library.bind(calls_.get_ptx_size, "nvrtcGetPTXSize");
  library.bind(calls_.get_ptx, "nvrtcGetPTX");
  library.bind(calls_.get_architecture_count, "nvrtcGetNumSupportedArchs");
  library.bind(calls_.get_architectures, "nvrtcGetSupportedArchs");
  preload_builtins(library, major, minor);
}

const Compiler& Compiler::open(Vendor vendor, int major) {
  static std::mutex mutex;
  // Never destroyed, like the back ends that refer to it.
  static auto& opened = *new std::map<std::pair<Vendor, int>, Compiler>;
  const std::lock_guard lock(mutex);
  if (!opened.contains({vendor, major})) {
    const bool cuda = vendor == Vendor::cuda;
    const SharedLibrary library(fmt::format("{} {}", cuda ? "NVRTC" : "hiprtc", major),
                                candidate_files(vendor, cuda ? std::vector{nvrtc_name(major)} : hiprtc_names(major)));
    opened.emplace(std::pair(vendor, major), Compiler(vendor, library));
  }
  return opened.at({vendor, major});
}

std::optional<Target> Compiler::target_for(int capability) const {
  int count = 0;
  calls_.get_architecture_count(&count);
  std::vector<int> known(count);
  calls_.get_architectures(known.data());
  std::erase_if(known, [&](int architecture) { return architecture > capability; });
  if (known.empty()) return std::nullopt;

  // A cubin needs no second compile, and a driver takes one from a newer NVRTC of its major version, but not PTX.
  const int nearest = std::ranges::max(known);
  const bool portable = nearest != capability;
  return Target{fmt::format("{}_{}", portable ? "compute" : "sm", nearest), portable, nearest};
}

std::vector<std::string> Compiler::options_for(const Target& target) const {
  if (vendor_ == Vendor::cuda) return {"--gpu-architecture=" + target.architecture, "--std=c++17", "--fmad=false"};
  // Without an architecture hiprtc would open "libamdhip64.so", which may be absent or a second runtime, to ask it.
  return {"--offload-arch=" + target.architecture, "-O3", "-std=c++17", "-ffp-contract=off",
          "-fno-gpu-flush-denormals-to-zero"};
}

std::string Compiler::toolchain(const Target& target) const {
  std::string text = title_;
  for (const std::string& option : options_for(target)) text += " " + option;
  return text;
}

Compiler::Output Compiler::compile(const std::string& name, const std::string& source, const Target& target,
                                   const std::vector<std::string>& more_options) const {
  Output output;
  const auto check = [&](Status status) {
    if (status == success) return;
    if (status == compiler_out_of_memory)
      throw OutOfMemory(fmt::format("{} has no memory to compile {}", title_, name));
    throw DeviceError(
        fmt::format("{} failed to compile {}: {}\n{}", title_, name, calls_.get_error_string(status), output.log));
  };
  Calls::Handle program = nullptr;
  const std::string file = name + std::string(dialect_.extension);
  check(calls_.create_program(&program, source.c_str(), file.c_str(), 0, nullptr, nullptr));
  const std::unique_ptr<Calls::Handle, decltype(calls_.destroy_program)> owner(&program, calls_.destroy_program);
  const auto fetch = [&](auto get_size, auto get) {
    std::size_t size = 0;
    check(get_size(program, &size));
    std::string bytes(size, '\0');
    if (size != 0) check(get(program, bytes.data()));
    return bytes;
  };

  std::vector<std::string> options = options_for(target);
  options.insert(options.end(), more_options.begin(), more_options.end());
  std::vector<const char*> pointers;
  for (const std::string& option : options) pointers.push_back(option.c_str());
  const Status compiled = calls_.compile_program(program, static_cast<int>(pointers.size()), pointers.data());
  output.log = fetch(calls_.get_log_size, calls_.get_log);
  std::erase(output.log, '\0');
  check(compiled);
  output.binary =
      target.portable ? fetch(calls_.get_ptx_size, calls_.get_ptx) : fetch(calls_.get_binary_size, calls_.get_binary);
  return output;
}

}  // namespace lanesort::backends::cuda
