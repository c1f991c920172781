// The stable k-way merge of sorted runs, and selection among them.
//
// The merged order is that of a stable sort of the runs' concatenation, so a tie goes to the earlier run.
#pragma once

#include <cstddef>
#include <span>

#include "core/for_mpi.hpp"
#include "cpu/simd/loop_kernels.hpp"
#include "cpu/sort/slice_sorter.hpp"

namespace lanesort::cpu {

/// Contiguous records in sorted order, perhaps none. The keys are aligned for their type.
struct Run {
  const std::byte* keys = nullptr;
  const std::byte* values = nullptr;  ///< Null for keys alone. Only `merge` reads them.
  std::size_t size = 0;
};

/// Merges one kind of record. It holds no state, so threads may share it if each has its own scratch.
/// Runs that are not sorted give an unspecified result, and no access out of bounds.
class RunMerger {
 public:
  /// `type` is not `opaque`. `value_bytes` is zero for keys alone.
  LANESORT_FOR_MPI RunMerger(DType type, const KeyOrder& order, std::size_t value_bytes);

  /// Enough for `merge` of up to `runs` runs with up to `size` records in all. However large `size` is, that is
  /// under 5 MiB a thread for up to 4,096 runs of records of up to 1 MiB.
  [[nodiscard]] LANESORT_FOR_MPI std::size_t scratch_bytes(std::size_t runs, std::size_t size, int threads) const;

  /// Writes all the runs' records to `keys` and `values`, which overlap no run. `scratch` is aligned to 64 bytes.
  LANESORT_FOR_MPI void merge(std::span<const Run> runs, std::byte* keys, std::byte* values, int threads,
                              std::byte* scratch) const;

  /// Writes to `taken` how many records of each run are among the first `count` of the merged order; all, if there are
  /// no more. `scratch` is that of a `merge` of these runs.
  LANESORT_FOR_MPI void select(std::span<const Run> runs, std::size_t count, std::size_t* taken,
                               std::byte* scratch) const;

  /// A key's code: an integer in the keys' order that is equal exactly for keys that tie.
  [[nodiscard]] u128 code(const std::byte* key) const;

  /// The lower bound and the upper bound of `code` in `run`.
  [[nodiscard]] LANESORT_FOR_MPI std::size_t count_before(const Run& run, u128 code) const;
  [[nodiscard]] std::size_t count_through(const Run& run, u128 code) const;

  /// The records of `run` from `begin` up to `end`.
  [[nodiscard]] LANESORT_FOR_MPI Run part(const Run& run, std::size_t begin, std::size_t end) const;

 private:
  struct BlockEnd;
  class Selector;
  class Worker;

  [[nodiscard]] std::size_t piece_size(std::size_t runs, std::size_t size) const;
  [[nodiscard]] std::size_t worker_bytes(std::size_t runs, std::size_t size) const;

  const LoopKernels* loops_ = &loop_kernels();
  SliceSorter sorter_;
  std::size_t key_bytes_;
  std::size_t value_bytes_;
};

}  // namespace lanesort::cpu
