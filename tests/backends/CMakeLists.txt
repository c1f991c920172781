add_test(NAME no_vendor_in_algorithms
  COMMAND ${CMAKE_COMMAND} -DFOLDER=${PROJECT_SOURCE_DIR}/src/gpu -P ${CMAKE_CURRENT_SOURCE_DIR}/no_vendor.cmake)
add_test(NAME walls COMMAND ${CMAKE_COMMAND} -DROOT=${PROJECT_SOURCE_DIR} -P ${CMAKE_CURRENT_SOURCE_DIR}/walls.cmake)

lanesort_test(printer_and_cache printer_test.cpp disk_cache_test.cpp)

if(WIN32)  # The stand-in for CUDA is for Linux. The calls' own tests run on OpenCL.
  return()
endif()

add_subdirectory(stand_in)
set(stand_in_folder ${CMAKE_CURRENT_BINARY_DIR}/stand_in)

# On whatever drivers are installed.
lanesort_test(opencl_and_cuda conformance_test.cpp opencl_test.cpp opencl_declarations_test.cpp streams_test.cpp
  LIBRARIES test_support)
find_path(OPENCL_INCLUDE_DIR CL/cl.h REQUIRED)
target_include_directories(opencl_and_cuda_test SYSTEM PRIVATE ${OPENCL_INCLUDE_DIR})

# The same again on the stand-in, with a card that NVRTC knows, one that needs PTX, and one without scoped atomics.
add_dependencies(opencl_and_cuda_test stand_in)
add_test(NAME stand_in COMMAND opencl_and_cuda_test --gtest_brief=1 --gtest_filter=*/cuda*:*/hip*)
set_tests_properties(stand_in PROPERTIES ENVIRONMENT
  "LD_LIBRARY_PATH=${stand_in_folder};STAND_IN_CARDS=90,130,61;LANESORT_CACHE_DIR=;LANESORT_TEST_DEVICES=")

# Part of the one suite, from the public calls down to the printed CUDA text.
add_test(NAME cuda_stand_in_calls COMMAND calls_test --gtest_brief=1
  --gtest_filter=*/Sorts.WholeArrays/*:*/Sorts.Segments/*:*/Sorts.OnlyTheCountedElements/*:*Faults.MoreRows*)
set_tests_properties(cuda_stand_in_calls PROPERTIES ENVIRONMENT
  "LD_LIBRARY_PATH=${stand_in_folder};LANESORT_CACHE_DIR=;LANESORT_TEST_DEVICES=cuda;LANESORT_TEST_SMALL=1")

add_executable(sort_once sort_once.cpp)
target_link_libraries(sort_once PRIVATE lanesort)
lanesort_test(opencl_and_cuda_processes processes_test.cpp)
add_dependencies(opencl_and_cuda_processes_test sort_once stand_in)
target_compile_definitions(opencl_and_cuda_processes_test PRIVATE
  SORT_ONCE="$<TARGET_FILE:sort_once>" STAND_IN_FOLDER="${stand_in_folder}")

add_subdirectory(compilers)

find_path(CUDA_INCLUDE_DIR nvrtc.h HINTS ENV CUDA_HOME ENV CUDA_PATH /usr/local/cuda PATH_SUFFIXES include)
find_file(CUDA_STUB_LIBRARY stubs/libcuda.so HINTS ${CUDA_INCLUDE_DIR}/../lib64 ${CUDA_INCLUDE_DIR}/../lib)
if(CUDA_INCLUDE_DIR AND CUDA_STUB_LIBRARY)
  lanesort_test(cuda_declarations cuda_declarations_test.cpp)
  target_include_directories(cuda_declarations_test SYSTEM PRIVATE ${CUDA_INCLUDE_DIR})
  target_compile_definitions(cuda_declarations_test PRIVATE CUDA_STUB_LIBRARY="${CUDA_STUB_LIBRARY}")
else()
  add_test(NAME cuda_declarations COMMAND ${CMAKE_COMMAND} -E echo "The CUDA toolkit is not installed")
  set_tests_properties(cuda_declarations PROPERTIES SKIP_REGULAR_EXPRESSION "not installed")
endif()
