# Each example checks its own result.
if(NOT LANESORT_BUILD_EXAMPLES)
  return()
endif()

add_test(NAME bitonic_kernel COMMAND bitonic_kernel)
add_test(NAME bitonic_kernel_minimal COMMAND bitonic_kernel sim:minimal)

foreach(example coo_to_csr neighbour_grid splat_tiles)
  foreach(device cpu sim:nvidia sim:minimal)
    string(MAKE_C_IDENTIFIER ${example}_${device} name)
    add_test(NAME ${name} COMMAND ${example} ${device})
  endforeach()
endforeach()
add_test(NAME neighbour_grid_bunny COMMAND sh -c [[
  [ -n "$LANESORT_TEST_DATA" ] || { echo "LANESORT_TEST_DATA is not set"; exit 77; }
  "$@" cpu "$LANESORT_TEST_DATA/bunny_points.npy"]] sh ${CMAKE_CROSSCOMPILING_EMULATOR} $<TARGET_FILE:neighbour_grid>)
set_tests_properties(neighbour_grid_bunny PROPERTIES SKIP_RETURN_CODE 77)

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
