#pragma once

#include <lanesort/detail/export.hpp>

// Marks what lanesort::mpi calls beyond the public headers. That is a library of its own, so a shared lanesort exports
// these too.
#define LANESORT_FOR_MPI LANESORT_API
