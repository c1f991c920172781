// Writes the listed kernels to a folder as standard WGSL, without subgroups and with them.
#include <cstdlib>
#include <filesystem>
#include <fstream>

#include "backends/kernel_list.hpp"

int main(int argc, char** argv) {
  using namespace lanesort;
  if (argc != 2) return 2;
  const bool major_only = std::getenv("LANESORT_TEST_ALL_KERNELS") == nullptr;
  const DeviceFacts plain = backends::sim::profile("webgpu").facts;
  DeviceFacts with_subgroups = plain;
  with_subgroups.subgroup_width = 32;
  with_subgroups.architecture = Architecture::hopper;  // Its tuning has the most kinds of kernel.
  int number = 0;
  for (const DeviceFacts& facts : {plain, with_subgroups}) {
    for (const test::ListedKernel& listed : test::listed_kernels(facts, major_only)) {
      const std::string name = std::to_string(++number) + "_" + listed.kernel.name + ".wgsl";
      std::ofstream(std::filesystem::path(argv[1]) / name) << ir::print(listed.kernel, ir::wgsl_dialect());
    }
  }
}
