// What the printed text must say. That it means what the IR means is for conformance_test.cpp to show.
#include "kernel/printer.hpp"

#include <gmock/gmock.h>

#include <lanesort/error.hpp>

#include "kernel/tracer.hpp"

namespace lanesort::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

ir::Kernel trace_example(std::uint32_t width, std::uint32_t local_words) {
  ir::Tracer tracer("select", {128, 1, 1}, width);
  const Group g = tracer.group();
  const auto counts = g.local(local_words);
  const auto mine = tracer.buffer<std::uint32_t>(0).from(tracer.scalar(0));
  unrolled(4, [&](U32 i) { counts.atomic(g.subgroup().match(mine[i], 8).below).add(1); });
  g.barrier();
  if_(g.thread() < 7, [&] { mine[7] = counts[0]; });
  ir::Kernel kernel = tracer.finish();
  kernel.resident_groups = 3;
  return kernel;
}

TEST(Printer, DialectsAreFoundByName) {
  EXPECT_EQ(ir::find_dialect("cuda")->extension, ".cu");
  EXPECT_EQ(ir::find_dialect("hip")->extension, ".hip");
  EXPECT_EQ(ir::find_dialect("opencl")->extension, ".cl");
  EXPECT_EQ(ir::find_dialect("metal"), nullptr);
}

TEST(Printer, KeepsWhatMakesAKernelFast) {
  EXPECT_THAT(ir::print(trace_example(32, 256), ir::cuda_dialect()),
              AllOf(HasSubstr("__launch_bounds__(128, 3) lanesort_select(void* b0, u32 p0)"),
                    HasSubstr("#pragma unroll"), HasSubstr("(m0 + v0)[7u] = "), HasSubstr("  atomicAdd(&m1["),
                    HasSubstr("vote.sync.ballot"), Not(HasSubstr("load_relaxed"))));
}

TEST(Printer, ALargeArenaGetsItsSizeAtLaunchInCuda) {
  EXPECT_EQ(ir::dynamic_local_bytes(trace_example(32, 12288), ir::cuda_dialect()), 0);
  EXPECT_EQ(ir::dynamic_local_bytes(trace_example(32, 12289), ir::cuda_dialect()), 4 * 12289);
  EXPECT_EQ(ir::dynamic_local_bytes(trace_example(32, 12289), ir::hip_dialect()), 0);
}

TEST(Printer, ConditionsNearBarriersAreVolatileForOldPocl) {
  EXPECT_THAT(
      ir::print(trace_example(1, 256), ir::opencl_dialect()),
      AllOf(HasSubstr("typedef volatile uint held_bool;"), HasSubstr("  held_bool v"), Not(HasSubstr("  bool v"))));
}

TEST(Printer, RefusesASubgroupWidthThatTheLanguageLacks) {
  EXPECT_THAT([] { ir::print(trace_example(64, 256), ir::cuda_dialect()); },
              testing::ThrowsMessage<Unsupported>(HasSubstr("subgroups of 64 lanes")));
  EXPECT_THROW(ir::print(trace_example(16, 256), ir::hip_dialect()), Unsupported);
}

}  // namespace
}  // namespace lanesort::test
