// From a call to its problem: every check on the arguments is made here, before anything is touched.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "core/for_mpi.hpp"
#include "ops/op.hpp"

namespace lanesort::detail {

/// A problem, and the copies around it for arrays that are to be flat and whose strides do not allow it.
struct Described {
  // The vectors are borrowed from this thread's last call, so that a plan's runs allocate nothing after the first.
  LANESORT_FOR_MPI Described();
  LANESORT_FOR_MPI ~Described();
  Described(const Described&) = delete;  // `checked` points into `columns`.
  Described& operator=(const Described&) = delete;

  const ops::Op* op = nullptr;
  Device device;
  bool empty = false;        // There is nothing to do, and `checked` has no operands.
  bool in_place = false;     // The second array is the first itself.
  bool per_segment = false;  // As in `ops::Layout`.
  ops::CheckedCall checked;
  CountedSegments counted;  // If the call has both segments and a count. The problem has its `to`.
  std::vector<KeyColumn> columns;
  std::vector<CopyProblem> before;
  std::vector<CopyProblem> after;
  std::uint64_t staging_bytes = 0;  // The flat copies lie at the start of scratch, and their memory is `in_scratch`.

  /// The element that the callable takes.
  [[nodiscard]] Element called_on() const { return checked[op->called_on].element; }
  /// The slices of an operand.
  [[nodiscard]] Slices slices_of(std::size_t parameter) const;
};

/// Reads only devices, types, shapes and strides.
LANESORT_FOR_MPI void describe(const Call& call, const SortOptions& options, Described& described);

/// Checks what `describe` leaves out: null and misaligned memory, overlaps, the queue and the scratch.
LANESORT_FOR_MPI void check_memory(const Call& call, const SortOptions& options, const Described& described,
                                   std::uint64_t scratch_bytes);

/// Checks a `count` of the call that is named `call`.
Operand describe_count(std::string_view call, const ArrayRef& count, const Device& device);

/// The scratch is not looked at if none is needed.
void check_queue_and_scratch(std::string_view call, const Device& device, const std::optional<Queue>& queue,
                             const std::optional<ArrayRef>& scratch, std::uint64_t scratch_bytes);

/// On the CPU: folds `count` into the length, and refuses bad segments.
void read_host_arguments(Problem& problem);

/// On the CPU, once `counted.to` has its memory.
void copy_counted_segments(const CountedSegments& counted);

inline std::string_view name_of(Operation operation) { return ops::op_of(operation).name; }

/// Whether the device's memory handles are addresses.
bool has_flat_addresses(const Device& device);

}  // namespace lanesort::detail
