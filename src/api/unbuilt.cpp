// Entry points whose algorithms are not written yet.
#include <lanesort/error.hpp>

#include "ops/copy_if.hpp"
#include "ops/kth.hpp"
#include "ops/merge.hpp"
#include "ops/reduce.hpp"
#include "ops/runs.hpp"

namespace lanesort {

[[noreturn]] static void unbuilt() { throw Unsupported("this call is not built yet for this device"); }

[[gnu::weak]] cpu::Outline cpu::outline(const KthProblem& /*problem*/, const Resources& /*resources*/) { unbuilt(); }
[[gnu::weak]] void cpu::run(const KthProblem& /*problem*/, const Resources& /*resources*/) { unbuilt(); }
[[gnu::weak]] void gpu::plan(Schedule& /*schedule*/, const KthProblem& /*problem*/) { unbuilt(); }
[[gnu::weak]] cpu::Outline cpu::outline(const MergeProblem& /*problem*/, const Resources& /*resources*/) { unbuilt(); }
[[gnu::weak]] void cpu::run(const MergeProblem& /*problem*/, const Resources& /*resources*/) { unbuilt(); }
[[gnu::weak]] void gpu::plan(Schedule& /*schedule*/, const MergeProblem& /*problem*/) { unbuilt(); }
[[gnu::weak]] cpu::Outline cpu::outline(const CopyIfProblem& /*problem*/, const Resources& /*resources*/) { unbuilt(); }
[[gnu::weak]] void cpu::run(const CopyIfProblem& /*problem*/, const Resources& /*resources*/) { unbuilt(); }
[[gnu::weak]] void gpu::plan(Schedule& /*schedule*/, const CopyIfProblem& /*problem*/) { unbuilt(); }
[[gnu::weak]] cpu::Outline cpu::outline(const RunsProblem& /*problem*/, const Resources& /*resources*/) { unbuilt(); }
[[gnu::weak]] void cpu::run(const RunsProblem& /*problem*/, const Resources& /*resources*/) { unbuilt(); }
[[gnu::weak]] void gpu::plan(Schedule& /*schedule*/, const RunsProblem& /*problem*/) { unbuilt(); }
[[gnu::weak]] cpu::Outline cpu::outline(const ReduceProblem& /*problem*/, const Resources& /*resources*/) { unbuilt(); }
[[gnu::weak]] void cpu::run(const ReduceProblem& /*problem*/, const Resources& /*resources*/) { unbuilt(); }
[[gnu::weak]] void gpu::plan(Schedule& /*schedule*/, const ReduceProblem& /*problem*/) { unbuilt(); }

}  // namespace lanesort
