#include "ops/copy_if.hpp"

#include <lanesort/detail/host_loops.hpp>

#include "cpu/reduce/compaction.hpp"

namespace lanesort::cpu {
namespace {

void copy_marked(const CopyIfProblem& problem, Work work) {
  const std::size_t length = length_of(problem.slices);
  const Compaction compaction(length, work);
  const Operand in = work.dense(problem.slices, problem.in);
  const Operand flags = problem.flags ? work.dense(problem.slices, problem.flags) : Operand();
  const PrefixOutput out(problem.out, length, work);
  if (!work.runs()) return;

  const CompactKernels& kernels = compact_kernels();
  const auto mark = [&](const ElementBlock& block, BlockMask& mask) {
    if (flags) return kernels.mark_nonzero(address_in(flags, block.begin), block.size, flags.element.type, mask);
    std::array<std::byte, compact_block> answers;
    const Callable& keep = *problem.callable;
    keep.loops->extract(keep.object, address_in(in, block.begin), block.size, answers.data(), answers.size(), 0);
    kernels.mark_nonzero(answers.data(), block.size, DType::boolean, mask);
  };
  const std::size_t total = compaction.run(mark, [&](const MarkedBlock& block) { out.compress(in, block); });
  out.finish(total, work);
  Line({}, problem.total, 0).set_index(0, total);
}

}  // namespace

Outline outline(const CopyIfProblem& problem, const Resources& resources) {
  return {"vector compaction", "each block is marked in a bit mask, and its marked elements are packed in vectors",
          measure_steps(resources.threads, [&](Work work) { copy_marked(problem, work); })};
}

void run(const CopyIfProblem& problem, const Resources& resources) {
  run_steps(problem, resources, [&](Work work) { copy_marked(problem, work); });
}

}  // namespace lanesort::cpu
