# The optional lanesort::mpi. MPI is looked for here so that the tests, examples and benchmarks see it too.

if(PROJECT_IS_TOP_LEVEL)
  set(MPI_CXX_SKIP_MPICXX ON)  # The C++ bindings, which MPI 3 removed.
endif()
find_package(MPI 3.0 COMPONENTS CXX)
if(MPI_CXX_FOUND)
  add_subdirectory(src/mpi)
  # A command that wants the number of ranks, and then a program.
  set(LANESORT_LOCAL_RANKS ${PROJECT_SOURCE_DIR}/scripts/local_ranks.sh ${MPIEXEC_EXECUTABLE} ${MPIEXEC_NUMPROC_FLAG})
endif()
