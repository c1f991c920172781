# Each example checks its own result.
if(NOT LANESORT_BUILD_EXAMPLES)
  return()
endif()

add_test(NAME bitonic_kernel COMMAND bitonic_kernel)
add_test(NAME bitonic_kernel_minimal COMMAND bitonic_kernel sim:minimal)

if(TARGET cuda_stream)
  add_test(NAME cuda_stream COMMAND cuda_stream)
  add_test(NAME cuda_stream_stand_in COMMAND cuda_stream)
  set_tests_properties(cuda_stream_stand_in PROPERTIES ENVIRONMENT
    "LD_LIBRARY_PATH=$<TARGET_FILE_DIR:stand_in>;LANESORT_CACHE_DIR=")
else()
  add_test(NAME cuda_stream COMMAND ${CMAKE_COMMAND} -E echo "The CUDA toolkit is not installed")
endif()
set_tests_properties(cuda_stream PROPERTIES SKIP_REGULAR_EXPRESSION
  "not installed;no NVIDIA GPU;libcuda.so.1: cannot open")
