// MoltenVK hands SPIR-V to spirv-cross, so a kernel that it cannot translate would not run on an Apple GPU.
#include <gtest/gtest.h>
#include <unistd.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>

#include <fmt/core.h>

#include "backends/kernel_list.hpp"
#include "backends/vulkan/shader.hpp"

namespace lanesort::test {
namespace {

TEST(Metal, SpirvCrossTranslatesEveryListedKernel) {
  if (std::string_view(SPIRV_CROSS).empty()) GTEST_SKIP() << "spirv-cross is not installed";
  const std::filesystem::path file = fmt::format("{}lanesort-{}.spv", testing::TempDir(), getpid());
  const std::filesystem::path metal = file.string() + ".metal";
  const std::string command =
      fmt::format("'{}' --msl --msl-version 30000 '{}' --output '{}'", SPIRV_CROSS, file.string(), metal.string());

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
    const std::vector<std::uint32_t> spirv =
        backends::vulkan::compile_to_spirv(backends::vulkan::make_shader(kernel, "", push_bytes));
    std::ofstream(file, std::ios::binary).write(reinterpret_cast<const char*>(spirv.data()), 4 * std::ssize(spirv));
    std::filesystem::remove(metal);
    ASSERT_EQ(std::system(command.c_str()), 0) << title;
    std::string text;
    std::getline(std::ifstream(metal), text, '\0');
    EXPECT_NE(text.find("kernel void main0("), std::string::npos) << title;
    EXPECT_EQ(text.find("thread atomic_"), std::string::npos) << title;  // Metal has no such atomics.
  }
  std::filesystem::remove(file);
  std::filesystem::remove(metal);
}

}  // namespace
}  // namespace lanesort::test
