// Scans with a user's operator. A long range is cut into blocks of a fixed size, whose totals are found first, so the
// operands are grouped in the same way on any number of threads.

#include <cstring>

#include <lanesort/detail/host_loops.hpp>

#include "core/arithmetic.hpp"
#include "cpu/composite.hpp"
#include "cpu/ranges.hpp"

namespace lanesort::cpu {
namespace {

constexpr std::size_t block_size = std::size_t{1} << 14;

class OperatorScan {
 public:
  OperatorScan(const Problem& problem, Work& work)
      : problem_(problem),
        loops_(*problem.callable->loops),
        object_(problem.callable->object),
        sum_(accumulator_for(problem.out.element)),
        in_(problem.in.stride == 1 ? problem.in : work.dense(problem.slices, problem.in)),
        out_(problem.out.stride == 1 ? problem.out : work.take_dense(problem.slices, problem.out.element)),
        init_(work.take(problem.init.empty() ? 0 : 2 * sum_.bytes, sum_.alignment)),
        totals_(work.take(total_of(problem.slices) / block_size * sum_.bytes, sum_.alignment)),
        covered_(work.take_array<std::uint8_t>(problem.segments ? length_of(problem.slices) : 0)) {}

  void run(const Work& work) const {
    if (!problem_.init.empty()) {
      std::memcpy(init_ + sum_.bytes, problem_.init.data(), problem_.init.size());  // The caller's may not be aligned.
      loops_.accumulator_from(init_ + sum_.bytes, init_);
    }
    const std::size_t length = length_of(problem_.slices);
    if (problem_.segments) std::fill_n(covered_, length, 0);
    for_each_range(problem_, work.threads(), block_size, [&](Range range, int threads) {
      if (problem_.segments) std::fill_n(covered_ + range.begin, range.size, 1);
      scan(range, threads);
    });
    for (std::size_t i = 0; problem_.segments && i < length; ++i) {
      if (covered_[i] == 0) scan({0, i, 1}, 1);
    }
    work.copy(problem_.slices, out_, problem_.out);
  }

 private:
  void scan(Range range, int threads) const {
    const Line in(problem_.slices, in_, range.slice);
    const Line out(problem_.slices, out_, range.slice);
    const bool exclusive = !problem_.init.empty();
    const std::byte* const init = exclusive ? init_ : nullptr;
    const bool exact = is_integer(sum_.type) || sum_.type == DType::boolean;
    if (range.size <= block_size || (threads == 1 && exact)) {
      return loops_.scan(object_, {in[range.begin], out[range.begin], range.size, init, nullptr, exclusive});
    }

    // Every block but the last is whole, so ranges that are apart get totals that are apart.
    const std::size_t blocks = ceil_div(range.size, block_size);
    const std::size_t first = (range.slice * length_of(problem_.slices) + range.begin) / block_size;
    const auto total = [&](std::size_t block) { return totals_ + (first + block) * sum_.bytes; };
    parallel_for(blocks - 1, threads, [&](std::size_t block, int /*worker*/) {
      loops_.scan(object_, {in[range.begin + block * block_size], nullptr, block_size, block == 0 ? init : nullptr,
                            total(block)});
    });
    for (std::size_t block = 1; block < blocks - 1; ++block) loops_.combine(object_, total(block - 1), total(block));
    parallel_for(blocks, threads, [&](std::size_t block, int /*worker*/) {
      const std::size_t done = block * block_size;
      loops_.scan(object_, {in[range.begin + done], out[range.begin + done], std::min(block_size, range.size - done),
                            block == 0 ? init : total(block - 1), nullptr, exclusive});
    });
  }

  const Problem& problem_;
  const detail::HostLoops& loops_;
  const void* object_;
  Element sum_;
  Operand in_;  // These two have contiguous slices.
  Operand out_;
  std::byte* init_;
  std::byte* totals_;
  std::uint8_t* covered_;  // 1 for an element that is in a segment.
};

}  // namespace

void scan_with_operator(const Problem& problem, Work work) {
  const OperatorScan scan(problem, work);
  if (work.runs()) scan.run(work);
}

}  // namespace lanesort::cpu
