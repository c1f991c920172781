// Sorts of one array that is spread over the ranks of an MPI communicator. Link `lanesort::mpi`.
//
// Result:  the stable sort of all ranks' elements, taken in the order of the ranks. Each rank keeps its count.
// Calling: every rank of the intra-communicator calls, with the same types and order. Devices, lengths and the options
//          `algorithm`, `queue`, `scratch` and `threads` may differ. A call returns when its arrays are ready.
// Arrays:  1-D, or of any shape with `axis = all_axes`. `segments` and `count` are refused.
// Errors:  one on any rank is thrown on all, and names that rank. `InvalidArgument`, `Unsupported` and `OutOfMemory`
//          leave every rank's data as it was. A failure of MPI itself aborts the job.
#pragma once

#include <mpi.h>

#include <lanesort/detail/forms.hpp>
#include <lanesort/error.hpp>

namespace lanesort {
namespace detail {

struct ExecuteOnRanks {
  MPI_Comm communicator;
  const SortOptions& options;
  void operator()(const Call& call) const;
};

}  // namespace detail

namespace mpi {

/// Sorts the ranks' `keys` as one array, in place.
template <detail::KeyOutput Keys>
void sort(MPI_Comm communicator, Keys&& keys, const SortOptions& options = {}) {
  detail::form(detail::Operation::sort, detail::ExecuteOnRanks{communicator, options}, keys);
}

/// As `sort`, and moves each value, of any trivially copyable type, along with its key.
template <detail::KeyOutput Keys, detail::Output Values>
void sort_by_key(MPI_Comm communicator, Keys&& keys, Values&& values, const SortOptions& options = {}) {
  detail::form(detail::Operation::sort_by_key, detail::ExecuteOnRanks{communicator, options}, keys, values);
}

}  // namespace mpi
}  // namespace lanesort
