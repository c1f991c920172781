// The vendors' real compilers on the printed text, with each architecture's tuning. They need no GPU.
#include <cstdlib>
#include <fstream>

#include <fmt/format.h>
#include <gmock/gmock.h>

#include <lanesort/error.hpp>

#include "backends/compilers/kernels.hpp"
#include "backends/compilers/vendor_compiler.hpp"
#include "backends/cuda/compiler.hpp"
#include "backends/kernel_list.hpp"
#include "backends/surroundings.hpp"

namespace lanesort::test {
namespace {

using backends::cuda::Compiler;

struct Architecture {
  const char* name;
  VendorCompiler (*open)();
  bool whole_list = false;  // Otherwise the major calls, unless LANESORT_TEST_ALL_KERNELS is set.
};

const Architecture architectures[] = {
    {"sm_61", [] { return nvrtc(61, 48 << 10); }},
    {"sm_75", [] { return nvrtc(75, 64 << 10); }},
    {"sm_86", [] { return nvrtc(86, 99 << 10); }},
    {"sm_90", [] { return nvrtc(90, 227 << 10); }, true},
    {"sm_120", [] { return nvrtc(120, 99 << 10); }},
    {"gfx1010", [] { return hiprtc("gfx1010", 32); }},
    {"gfx1100", [] { return hiprtc("gfx1100", 32); }},
    {"gfx90a", [] { return hiprtc("gfx90a:sramecc+:xnack-", 64); }},
    {"arc", [] { return ocloc("dg2"); }},
    {"iris_xe", [] { return ocloc("tgllp"); }},
#if LANESORT_HAS_VULKAN
    {"radv_wave32", [] { return radv(32); }},
    {"radv_wave64", [] { return radv(64); }},
#endif
};

class Compilers : public testing::TestWithParam<Architecture> {
 protected:
  void SetUp() override {
    try {
      compiler = GetParam().open();
    } catch (const Unsupported& error) {
      GTEST_SKIP() << error.what();
    }
  }

  VendorCompiler compiler;
};

TEST_P(Compilers, TakeEveryOperation) {
  EXPECT_NO_THROW(compiler.spilled_bytes(trace_every_operation(compiler.facts.subgroup_width, compiler.facts.doubles)));
}

TEST_P(Compilers, KeepEveryTunedKernelWithinTheSpillLimit) {
  const bool whole_list = GetParam().whole_list || std::getenv("LANESORT_TEST_ALL_KERNELS") != nullptr;
  const std::vector<ListedKernel> kernels = listed_kernels(compiler.facts, !whole_list);
  ASSERT_FALSE(kernels.empty());
  std::uint64_t most = 0;
  for (const auto& [title, kernel] : kernels) {
    const std::uint64_t bytes = compiler.spilled_bytes(kernel);
    EXPECT_LE(bytes, compiler.spill_limit) << title;
    most = std::max(most, bytes);
  }
  fmt::print("{}: {} kernels, which spill at most {} bytes\n", GetParam().name, kernels.size(), most);
}

TEST_P(Compilers, ShowAPlantedSpill) {
  EXPECT_GT(compiler.spilled_bytes(trace_spilling_kernel()), compiler.spill_limit);
}

INSTANTIATE_TEST_SUITE_P(, Compilers, testing::ValuesIn(architectures),
                         [](const auto& info) { return std::string(info.param.name); });

// AMD's OpenCL runtime compiles with clang, and offers no extension with a shuffle or a ballot.
TEST(AmdOpencl, ShufflesAndBallotsBecomeInstructions) {
  if (std::system("command -v clang >/dev/null") != 0) GTEST_SKIP() << "clang is not installed";
  for (const auto& [architecture, width] : {std::pair{"gfx90a", 64}, {"gfx1030", 32}}) {
    const TemporaryFolder folder;
    std::ofstream(folder.path() / "kernel.cl") << ir::print(trace_every_operation(width), ir::opencl_dialect());
    const std::string command = fmt::format(
        "cd '{}' && clang -target amdgcn-amd-amdhsa -mcpu={} -nogpulib -cl-std=CL2.0 -O1 -S kernel.cl >log 2>&1",
        folder.path().string(), architecture);
    ASSERT_EQ(std::system(command.c_str()), 0) << read_file(folder.path() / "log");
    const std::string assembly = read_file(folder.path() / "kernel.s");
    EXPECT_NE(assembly.find("ds_bpermute_b32"), std::string::npos) << architecture;
    EXPECT_EQ(assembly.find("sub_group_"), std::string::npos) << architecture;  // A call that nothing would define.
  }
}

TEST(Nvrtc, MakesACubinForACardThatItKnowsAndPtxForALaterOne) {
  const Compiler* nvrtc = nullptr;
  try {
    nvrtc = &Compiler::nvrtc(13);
  } catch (const Unsupported& error) {
    GTEST_SKIP() << error.what();
  }
  EXPECT_EQ(nvrtc->target_for(90)->architecture, "sm_90");
  EXPECT_FALSE(nvrtc->target_for(61));
  const std::string source = ir::print(trace_every_operation(32), nvrtc->dialect());
  const Compiler::Output cubin = nvrtc->compile("every_operation", source, *nvrtc->target_for(90));
  EXPECT_TRUE(cubin.binary.starts_with("\177ELF"));
  EXPECT_EQ(cubin.log, "");
  const std::string ptx = nvrtc->compile("every_operation", source, *nvrtc->target_for(990)).binary;
  EXPECT_NE(ptx.find(".entry lanesort_every_operation"), std::string::npos);
  for (const char* inexact : {"fma.", ".ftz", ".approx"}) EXPECT_EQ(ptx.find(inexact), std::string::npos) << inexact;
  EXPECT_THROW(static_cast<void>(nvrtc->compile("broken", "not a program", {"sm_90"})), DeviceError);
}

}  // namespace
}  // namespace lanesort::test
