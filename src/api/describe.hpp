// From a call to its problem: every check on the arguments is made here, before anything is touched.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "core/layout.hpp"
#include "core/problem.hpp"

namespace lanesort::detail {

/// A problem, and the copies around it for arrays that are to be flat and whose strides do not allow it.
struct Described {
  Described() = default;
  Described(const Described&) = delete;  // `problem` points into `columns`.
  Described& operator=(const Described&) = delete;
  ~Described() = default;

  Device device;
  bool empty = false;  // There is nothing to do, and `problem` is not filled in.
  Problem problem;
  std::vector<KeyColumn> columns;
  std::vector<CopyProblem> before;
  std::vector<CopyProblem> after;
  std::uint64_t staging_bytes = 0;  // The flat copies lie at the start of scratch, and their memory is `in_scratch`.
};

/// Reads only devices, types, shapes and strides.
void describe(const Call& call, const SortOptions& options, Described& described);

/// Checks what `describe` leaves out: null and misaligned memory, overlaps, the queue and the scratch.
void check_memory(const Call& call, const SortOptions& options, const Described& described,
                  std::uint64_t scratch_bytes);

/// On the CPU: folds `count` into the length, and refuses bad segments. False if that leaves nothing to do.
bool read_host_arguments(Problem& problem);

/// The name of the call, and of its array number `array`.
std::string_view name_of(Operation operation);
std::string_view name_of(Operation operation, std::size_t array);
bool is_output(Operation operation, std::size_t array);

/// Whether the device's memory handles are addresses.
bool has_flat_addresses(const Device& device);

}  // namespace lanesort::detail
