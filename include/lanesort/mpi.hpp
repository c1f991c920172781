// Sorts of one array that is spread over the ranks of an MPI communicator. Link `lanesort::mpi`.
//
// Result:  the stable sort of all ranks' elements, taken in the order of the ranks. Each rank keeps its count.
// Calling: every rank of the intra-communicator calls, with the same types and order. Devices, lengths and the options
//          `algorithm`, `queue`, `scratch` and `threads` may differ. A call returns when its arrays are ready.
// Arrays:  1-D, or of any shape with `axis = all_axes`. `segments` and `count` are refused.
// Errors:  one on any rank is thrown on all, and names that rank. `InvalidArgument`, `Unsupported` and `OutOfMemory`
//          leave every rank's data as it was. A communicator that a rank cannot use goes to MPI's error handler, which
//          by default aborts the job, as does a failure of MPI itself.
#pragma once

#include <mpi.h>

#include <array>
#include <exception>

#include <lanesort/detail/forms.hpp>
#include <lanesort/error.hpp>

namespace lanesort {
namespace detail {

LANESORT_API void execute_on_ranks(MPI_Comm communicator, const Call& call, const SortOptions& options,
                                   const std::exception_ptr& error);

/// A rank whose arrays cannot be erased still joins the call, so that the others get its error and do not wait for it.
template <class... Arrays>
void form_on_ranks(MPI_Comm communicator, Operation operation, const SortOptions& options, Arrays&... arrays) {
  std::array<ArrayRef, sizeof...(Arrays)> erased;
  std::exception_ptr error;
  try {
    erased = {detail::erase(arrays)...};
  } catch (...) {
    error = std::current_exception();
  }
  execute_on_ranks(communicator, {.operation = operation, .arrays = erased}, options, error);
}

}  // namespace detail

namespace mpi {

/// Sorts the ranks' `keys` as one array, in place.
template <detail::KeyOutput Keys>
void sort(MPI_Comm communicator, Keys&& keys, const SortOptions& options = {}) {
  detail::form_on_ranks(communicator, detail::Operation::sort, options, keys);
}

/// As `sort`, and moves each value, of any trivially copyable type, along with its key.
template <detail::KeyOutput Keys, detail::Output Values>
void sort_by_key(MPI_Comm communicator, Keys&& keys, Values&& values, const SortOptions& options = {}) {
  detail::form_on_ranks(communicator, detail::Operation::sort_by_key, options, keys, values);
}

}  // namespace mpi
}  // namespace lanesort
