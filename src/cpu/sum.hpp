// Scans with no user's operator: running sums.
#pragma once

#include "cpu/cpu.hpp"
#include "cpu/sum_format.hpp"
#include "cpu/sum_kernels.hpp"

namespace lanesort::cpu {

inline bool is_sum(const Problem& problem) {
  return problem.callable == nullptr &&
         (problem.operation == Operation::inclusive_scan || problem.operation == Operation::exclusive_scan);
}

Outline outline_sum(const Problem& problem);
void run_sum(const Problem& problem, const Resources& resources);

/// Sums the slices or segments of an inclusive float scan a part at a time, with the bits that `run_sum` gives them.
class PartialSum {
 public:
  /// Every part but a slice's last holds a multiple of this.
  static constexpr std::size_t grain = 1024;

  /// Reads only the types, shapes and strides of `whole`.
  explicit PartialSum(const Problem& whole);

  /// Comes before each slice.
  void restart() { kernels_.clear(&carry_, 1); }
  /// The next `size` terms, and their sums. Both are contiguous.
  void add(const std::byte* terms, std::byte* sums, std::size_t size);

 private:
  std::size_t term_bytes_;
  std::size_t sum_bytes_;
  SumFormat format_;
  const SumKernels& kernels_;
  bool goes_across_;
  Sum carry_{};
};

}  // namespace lanesort::cpu
