// The vendors' real compilers on the printed text. They need no GPU.
#include <cstdlib>

#include <gtest/gtest.h>

#include <lanesort/error.hpp>

#include "backends/cuda/compiler.hpp"
#include "backends/kernel_list.hpp"
#include "kernel/passes.hpp"
#include "kernel/tracer.hpp"

namespace lanesort::test {
namespace {

using backends::cuda::Compiler;
using ir::Op;
using ir::Type;

struct Card {
  const char* architecture;
  std::uint32_t subgroup_width;
  std::uint32_t local_bytes;
  bool whole_list;

  [[nodiscard]] bool is_amd() const { return architecture[0] == 'g'; }
};

/// Uses every operation, at each type that the IR allows it.
ir::Kernel trace_every_operation(std::uint32_t width) {
  ir::Tracer tracer("every_operation", {64, 2, 1}, width);
  const Group g = tracer.group();
  const U32 thread = g.thread();
  std::uint32_t slot = 0;
  const auto keep = [&](ir::Id value) {
    const ir::Place place{tracer.declare_buffer(1, tracer.kernel().code[value].type), thread.id(),
                          U32(128 * slot++).id()};
    place.access(Op::store, Type::none, value);
  };
  const auto next = [](auto value) { return static_cast<decltype(value)>(static_cast<int>(value) + 1); };

  for (Type type = Type::i8; type <= Type::f64; type = next(type)) {
    const ir::Id a = ir::Place{tracer.declare_buffer(0, type), thread.id()}.access(Op::load, type);
    const ir::Id b = ir::constant(type, 0x75);
    const ir::Id test = ir::operation(Op::cast, Type::boolean, a);
    keep(ir::operation(Op::select, type, test, a, b));
    for (Type to = Type::i8; to <= Type::f64; to = next(to)) {
      keep(ir::operation(Op::cast, to, a));
      if (ir::bit_width(to) == ir::bit_width(type)) keep(ir::operation(Op::bit_cast, to, a));
    }
    if (ir::bit_width(type) < 32) continue;
    for (Op op = Op::add; op <= (ir::is_float(type) ? Op::div : Op::max); op = next(op)) {
      keep(ir::operation(op, type, a, op == Op::shl || op == Op::shr ? U32(3).id() : b));
    }
    for (Op op = Op::equal; op <= Op::less_equal; op = next(op)) {
      keep(cast<std::uint32_t>(Bool::from_id(ir::operation(op, Type::boolean, a, b)) && !Bool::from_id(test)).id());
    }
    if (ir::is_float(type)) keep(ir::operation(Op::floor, type, ir::operation(Op::sqrt, type, a)));
  }

  for (const Span<std::uint32_t> memory : {tracer.buffer<std::uint32_t>(0), g.local(128)}) {
    const Atomic word = memory.atomic(thread);
    word.store(tracer.scalar(0));
    g.device_fence();
    g.global_barrier();
    ir::marker(Op::fence, {}, static_cast<std::uint64_t>(ir::Scope::group));
    for (const U32 old : {word.load(), word.add(1), word.min(2), word.max(3), word.bit_and(4), word.bit_or(5),
                          word.exchange(6), word.compare_exchange(7, 8)}) {
      keep(old.id());
    }
  }
  const Subgroup lanes = g.subgroup();
  const U32 x = tracer.buffer<std::uint32_t>(0)[thread];
  lanes.barrier();
  for (const U32 seen : {lanes.shuffle(x, 1), lanes.shuffle_xor(x, 1), lanes.shuffle_up(x, 1), lanes.tally(x < 5).last,
                         lanes.match(x, 0).below, lanes.match(x, 8).below}) {
    keep(seen.id());
  }
  ir::Kernel kernel = tracer.finish();
  ir::verify(kernel);
  return kernel;
}

class Compilers : public testing::TestWithParam<Card> {
 protected:
  void SetUp() override {
    try {
      compiler = GetParam().is_amd() ? &Compiler::hiprtc(7) : &Compiler::nvrtc(13);
    } catch (const Unsupported& error) {
      GTEST_SKIP() << error.what() << "; " << (GetParam().is_amd() ? "ROCM_PATH" : "CUDA_HOME") << " says where it is";
    }
  }

  /// Whether the kernel keeps all of a thread's own values out of memory.
  [[nodiscard]] testing::AssertionResult stays_in_registers(const ir::Kernel& kernel) const {
    const std::string source = ir::print(kernel, compiler->dialect());
    const backends::cuda::Target target{GetParam().architecture};
    if (GetParam().is_amd()) {
      // A code object describes itself in MessagePack, where a small number is one byte after its key.
      const std::string binary = compiler->compile(kernel.name, source, target).binary;
      return testing::AssertionResult(binary.find(std::string(".private_segment_fixed_size") + '\0') !=
                                      std::string::npos);
    }
    const std::string log = compiler->compile(kernel.name, source, target, {"--ptxas-options=-v", "--no-cache"}).log;
    const std::size_t own = log.find("properties for " + ir::entry_point(kernel));
    return testing::AssertionResult(log.find(" 0 bytes stack frame, 0 bytes spill stores", own) < log.find("Used", own))
           << log;
  }

  const Compiler* compiler = nullptr;
};

TEST_P(Compilers, TakeEveryOperation) {
  const std::string source = ir::print(trace_every_operation(GetParam().subgroup_width), compiler->dialect());
  const Compiler::Output output = compiler->compile("every_operation", source, {GetParam().architecture});
  EXPECT_TRUE(output.binary.starts_with("\177ELF"));
  EXPECT_EQ(output.log, "");
}

TEST_P(Compilers, KeepEveryTunedKernelInRegisters) {
  DeviceFacts facts = backends::sim::profile(GetParam().is_amd() ? "amd" : "nvidia").facts;
  facts.subgroup_width = GetParam().subgroup_width;
  facts.local_bytes = GetParam().local_bytes;
  const bool whole_list = GetParam().whole_list || std::getenv("LANESORT_TEST_ALL_KERNELS") != nullptr;
  const std::vector<ListedKernel> kernels = listed_kernels(facts, !whole_list);
  ASSERT_FALSE(kernels.empty());
  for (const auto& [title, kernel] : kernels) EXPECT_TRUE(stays_in_registers(kernel)) << title;
}

TEST_P(Compilers, ShowAPlantedSpill) {
  ir::Tracer tracer("spills", {1024, 1, 1}, 1);
  const auto data = tracer.buffer<std::uint32_t>(0).from(tracer.group().thread());
  const auto held = registers<std::uint32_t>(1000);
  for_(tracer.scalar(0), [&](U32 i) { held[i] = data[i]; });
  data[0] = held[tracer.scalar(1)];
  EXPECT_FALSE(stays_in_registers(tracer.finish()));
}

const Card cards[] = {
    {"sm_75", 32, 64 << 10, false},   {"sm_90", 32, 227 << 10, true},   {"sm_120", 32, 99 << 10, false},
    {"gfx1010", 32, 64 << 10, false}, {"gfx1100", 32, 64 << 10, false}, {"gfx90a:sramecc+:xnack-", 64, 64 << 10, false},
};
INSTANTIATE_TEST_SUITE_P(, Compilers, testing::ValuesIn(cards), [](const auto& info) {
  const std::string name = info.param.architecture;
  return name.substr(0, name.find(':'));
});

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
  const std::string ptx = nvrtc->compile("every_operation", source, *nvrtc->target_for(990)).binary;
  EXPECT_NE(ptx.find(".entry lanesort_every_operation"), std::string::npos);
  for (const char* inexact : {"fma.", ".ftz", ".approx"}) EXPECT_EQ(ptx.find(inexact), std::string::npos) << inexact;
  EXPECT_THROW(static_cast<void>(nvrtc->compile("broken", "not a program", {"sm_90"})), DeviceError);
}

}  // namespace
}  // namespace lanesort::test
