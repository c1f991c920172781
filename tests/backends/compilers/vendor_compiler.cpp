#include "backends/compilers/vendor_compiler.hpp"
#include "backends/vendors.hpp"

#include <cstdlib>
#include <fstream>

#include <fmt/format.h>

#include <lanesort/error.hpp>

#include "backends/cuda/compiler.hpp"
#include "backends/sim/sim.hpp"
#include "backends/surroundings.hpp"
#include "kernel/printer.hpp"

namespace lanesort::test {
namespace {

using backends::cuda::Compiler;

/// What follows the first `label` in the text.
std::string after(const std::string& text, const std::string& label) {
  const std::size_t at = text.find(label);
  if (at == std::string::npos) throw DeviceError(fmt::format("there is no \"{}\" in: {:.2000}", label, text));
  return text.substr(at + label.size());
}

/// An unsigned number in MessagePack, in which an AMD code object describes itself.
std::uint64_t unpack_number(std::string_view bytes) {
  const auto first = static_cast<std::uint8_t>(bytes.at(0));
  if (first < 0x80) return first;
  std::uint64_t number = 0;
  for (const char byte : bytes.substr(1, 1U << (first - 0xcc))) number = number << 8 | static_cast<std::uint8_t>(byte);
  return number;
}

}  // namespace

VendorCompiler nvrtc(int capability, std::uint32_t local_bytes) {
  const Compiler& compiler = Compiler::nvrtc(capability < 75 ? 12 : 13);
  DeviceFacts facts = backends::sim::profile("nvidia").facts;
  facts.architecture = backends::nvidia_architecture(capability);
  facts.local_bytes = local_bytes;
  std::vector<std::string> options{"--ptxas-options=-v"};
  if (compiler.version() >= 12090) options.emplace_back("--no-cache");  // A cached compile has no log.
  return {facts, [&compiler, options, target = compiler.target_for(capability).value()](const ir::Kernel& kernel) {
            const std::string log =
                compiler.compile(kernel.name, ir::print(kernel, compiler.dialect()), target, options).log;
            const std::string own = after(log, "properties for " + ir::entry_point(kernel) + "\n");
            return std::stoull(own.substr(own.find_first_of("0123456789")));  // "N bytes stack frame".
          }};
}

VendorCompiler hiprtc(const std::string& architecture, std::uint32_t subgroup_width) {
  const Compiler& compiler = Compiler::hiprtc(7);
  DeviceFacts facts = backends::sim::profile("amd").facts;
  facts.architecture = backends::amd_architecture(architecture);
  facts.subgroup_width = subgroup_width;
  return {facts, [&compiler, architecture](const ir::Kernel& kernel) {
            const std::string source = ir::print(kernel, compiler.dialect());
            const std::string binary = compiler.compile(kernel.name, source, {architecture}).binary;
            return unpack_number(after(binary, ".private_segment_fixed_size"));
          }};
}

VendorCompiler ocloc(const std::string& device) {
  if (std::system("command -v ocloc >/dev/null") != 0)
    throw Unsupported("ocloc, of intel-opencl-icd, is not installed");
  DeviceFacts facts = backends::sim::profile("intel").facts;
  facts.doubles = false;
  const auto spilled_bytes = [device](const ir::Kernel& kernel) {
    const TemporaryFolder folder(u8"lanesort-");  // ocloc writes its listing only to a path in ASCII.
    const std::string source = ir::print(kernel, ir::opencl_dialect());
    std::ofstream(folder.path() / "kernel.cl") << source;
    const std::string options = after(source, "// Build options: ");
    const std::string command = fmt::format(
        "cd '{}' && IGC_ShaderDumpEnable=1 IGC_DumpToCustomDir=$PWD/dump ocloc compile -file kernel.cl -device {} "
        "-options '{}' >log 2>&1 && cat dump/*_entry_0001.asm >assembly",
        folder.path().string(), device, options.substr(0, options.find('\n')));
    if (std::system(command.c_str()) != 0) throw DeviceError(read_file(folder.path() / "log"));
    const std::string assembly = after(read_file(folder.path() / "assembly"), ".kernel ");
    std::uint64_t bytes = 0;
    for (const char* label : {"//.spill size ", "//.private memory size "}) {
      if (assembly.find(label) != std::string::npos) bytes += std::stoull(after(assembly, label));
    }
    return bytes;
  };
  return {facts, spilled_bytes, 256};
}

}  // namespace lanesort::test
