if(NOT TARGET lanesort_mpi)
  add_test(NAME mpi COMMAND ${CMAKE_COMMAND} -E echo "lanesort::mpi is not built")
  set_tests_properties(mpi PROPERTIES SKIP_REGULAR_EXPRESSION "not built")
  return()
endif()

add_executable(mpi_test mpi_test.cpp ../cpu/pages.cpp ../cpu/racing_writer.cpp)
target_link_libraries(mpi_test PRIVATE test_support lanesort_mpi_objects)
if(NOT MSVC)
  target_compile_options(mpi_test PRIVATE -O0)
endif()

# Waiting ranks spin, and take turns slowly beside another test. Open MPI leaks when it starts.
function(test_on_ranks name ranks)
  add_test(NAME ${name} COMMAND ${LANESORT_LOCAL_RANKS} ${ranks} ${ARGN})
  set_tests_properties(${name} PROPERTIES
    PROCESSORS ${ranks} ENVIRONMENT_MODIFICATION ASAN_OPTIONS=string_append::detect_leaks=0)
endfunction()

set(program $<TARGET_FILE:mpi_test> --gtest_brief=1)
test_on_ranks(mpi 7 ${program} --gtest_filter=Mpi.*)
test_on_ranks(mpi_thread_single 2 ${program} --gtest_filter=MpiThreadSingle.* single)
foreach(mistake Null Inter Thread)
  test_on_ranks(mpi_ends_${mistake} 2 ${program} --gtest_filter=MpiEndsTheJob.${mistake})
  set_tests_properties(mpi_ends_${mistake} PROPERTIES
    PASS_REGULAR_EXPRESSION "lanesort: mpi::sort: " FAIL_REGULAR_EXPRESSION "Failure")
endforeach()
if(NOT TARGET mpi_sort)  # The examples are off, but only this one links the library as users do.
  add_executable(mpi_sort ${PROJECT_SOURCE_DIR}/examples/mpi_sort.cpp)
  target_link_libraries(mpi_sort PRIVATE lanesort::mpi)
endif()
test_on_ranks(mpi_example 3 $<TARGET_FILE:mpi_sort>)

# It takes 9 GB, and runs only with `ctest -C Large`.
add_test(NAME mpi_large CONFIGURATIONS Large COMMAND ${LANESORT_LOCAL_RANKS} 2 ${program} --gtest_filter=MpiLarge.*)
set_tests_properties(mpi_large PROPERTIES RUN_SERIAL ON ENVIRONMENT MPIEXEC_TIMEOUT=900)
