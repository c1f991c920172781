# A library of its own, so that nothing else needs MPI. The tests link its objects, beside `lanesort_archive`.
add_library(lanesort_mpi_objects OBJECT)
lanesort_sources(lanesort_mpi_objects .)
target_link_libraries(lanesort_mpi_objects PUBLIC MPI::MPI_CXX PRIVATE lanesort_internal)

add_library(lanesort_mpi $<TARGET_OBJECTS:lanesort_mpi_objects>)
add_library(lanesort::mpi ALIAS lanesort_mpi)
set_target_properties(lanesort_mpi PROPERTIES EXPORT_NAME mpi)
target_link_libraries(lanesort_mpi PUBLIC lanesort MPI::MPI_CXX PRIVATE lanesort_fmt)
if(BUILD_SHARED_LIBS)
  target_compile_definitions(lanesort_mpi_objects PRIVATE LANESORT_EXPORTS)
  lanesort_shared_library(lanesort_mpi)
endif()
