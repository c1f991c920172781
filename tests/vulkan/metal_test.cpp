// MoltenVK hands SPIR-V to spirv-cross, so a kernel that it cannot translate would not run on an Apple GPU.
#include <gmock/gmock.h>

#include <cstdlib>
#include <fstream>

#include <fmt/format.h>

#include "backends/kernel_list.hpp"
#include "backends/surroundings.hpp"
#include "backends/vulkan/shader.hpp"
#include "kernel/tracer.hpp"

namespace lanesort::test {
namespace {

constexpr const char* metal_macros = "#define THROUGH_METAL 1\n";

/// Empty if spirv-cross refuses the kernel.
std::string to_metal(const ir::Kernel& kernel, const std::string& macros, std::uint32_t push_bytes = 256) {
  const TemporaryFolder folder;
  const std::vector<std::uint32_t> spirv =
      backends::vulkan::compile_to_spirv(backends::vulkan::make_shader(kernel, macros, push_bytes));
  std::ofstream(folder.path() / "kernel.spv", std::ios::binary)
      .write(reinterpret_cast<const char*>(spirv.data()), 4 * std::ssize(spirv));
  const std::string command = fmt::format("cd '{}' && '{}' --msl --msl-version 30000 kernel.spv --output kernel.metal",
                                          folder.path().string(), SPIRV_CROSS);
  return std::system(command.c_str()) == 0 ? read_file(folder.path() / "kernel.metal") : "";
}

TEST(Metal, FloatArithmeticStaysOutOfSpirvCrossesUnoptimisedFunctions) {
  if (std::string_view(SPIRV_CROSS).empty()) GTEST_SKIP() << "spirv-cross is not installed";
  ir::Tracer tracer("arithmetic", {1, 1, 1}, 1);
  const auto x = tracer.buffer<float>(0);
  x[0] = (Val<float>(x[0]) + x[1]) * x[2] - x[3];
  const ir::Kernel kernel = tracer.finish();
  EXPECT_THAT(to_metal(kernel, ""), testing::HasSubstr("spvFMul"));
  EXPECT_THAT(to_metal(kernel, metal_macros),
              testing::AllOf(testing::HasSubstr("opaque("), testing::Not(testing::HasSubstr("spvF"))));
}

TEST(Metal, SpirvCrossTranslatesEveryListedKernel) {
  if (std::string_view(SPIRV_CROSS).empty()) GTEST_SKIP() << "spirv-cross is not installed";

  // Metal has no doubles, so the list is planned as if it had and the kernels that use them are left out.
  DeviceFacts facts = backends::sim::profile("apple").facts;
  facts.doubles = true;
  std::vector<ListedKernel> kernels = listed_kernels(facts, false);
  std::erase_if(kernels, [](const ListedKernel& listed) {
    return std::ranges::count(listed.kernel.code, ir::Type::f64, &ir::Instruction::type) != 0;
  });
  EXPECT_GT(kernels.size(), 20);
  std::uint32_t number = 0;
  for (const auto& [title, kernel] : kernels) {
    const std::uint32_t push_bytes = ++number % 2 == 0 ? 256 : 8;  // Half of them take their arguments from memory.
    const std::string text = to_metal(kernel, metal_macros, push_bytes);
    EXPECT_NE(text.find("kernel void main0("), std::string::npos) << title;
    EXPECT_EQ(text.find("thread atomic_"), std::string::npos) << title;  // Metal has no such atomics.
  }
}

}  // namespace
}  // namespace lanesort::test
