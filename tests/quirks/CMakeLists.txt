# The drivers for the CPU, made to report and to misbehave as real GPUs' drivers do.
if(NOT LANESORT_VULKAN OR NOT VULKAN_LOADER OR CMAKE_BUILD_TYPE STREQUAL "Sanitize")
  return()
endif()

lanesort_test(quirks auto_test.cpp fork_test.cpp opencl_test.cpp pretence.cpp vulkan_test.cpp
  LIBRARIES test_support ${VULKAN_LOADER})
target_link_libraries(quirks_test PRIVATE lanesort_vulkan_headers)
target_include_directories(quirks_test PRIVATE ${PROJECT_SOURCE_DIR}/examples)
target_compile_definitions(quirks_test PRIVATE STAND_IN_FOLDER="${PROJECT_BINARY_DIR}/tests/backends/stand_in")
add_dependencies(quirks_test stand_in)
# With one thread, lavapipe runs groups in order, so a look-back never waits.
set_tests_properties(quirks PROPERTIES ENVIRONMENT "LP_NUM_THREADS=1;LANESORT_CACHE_DIR=;LANESORT_DEVICE=")
