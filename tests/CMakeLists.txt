# lanesort_test(NAME SOURCES... [LIBRARIES ...]) makes the program NAME_test, and the test NAME that runs it.
function(lanesort_test name)
  cmake_parse_arguments(PARSE_ARGV 1 test "" "" "LIBRARIES")
  add_executable(${name}_test ${test_UNPARSED_ARGUMENTS})
  set_target_properties(${name}_test PROPERTIES UNITY_BUILD ${LANESORT_UNITY_BUILD} UNITY_BUILD_BATCH_SIZE 0)
  target_include_directories(${name}_test PRIVATE ${PROJECT_SOURCE_DIR}/tests)
  target_link_libraries(${name}_test PRIVATE ${test_LIBRARIES} lanesort_archive lanesort_internal lanesort_gtest)
  if(NOT MSVC)
    target_compile_options(${name}_test PRIVATE -O0)  # Tests compile three times as fast, and the library does the work.
  endif()
  add_test(NAME ${name} COMMAND ${name}_test --gtest_brief=1)
  if(CMAKE_BUILD_TYPE STREQUAL "Sanitize" AND name MATCHES "opencl|cuda|vulkan|webgpu")  # That preset does not run them.
    set_target_properties(${name}_test PROPERTIES EXCLUDE_FROM_ALL ON)
  endif()
endfunction()

# Any message from Vulkan's validation layers fails TEST. LANES sets the width of lavapipe's subgroups.
function(validate_vulkan test lanes)
  math(EXPR bits "32 * ${lanes}")
  set(environment
    VK_INSTANCE_LAYERS=VK_LAYER_KHRONOS_validation
    VK_LAYER_ENABLES=VK_VALIDATION_FEATURE_ENABLE_SYNCHRONIZATION_VALIDATION_EXT
    LP_NATIVE_VECTOR_WIDTH=${bits}
    MESA_SHADER_CACHE_DIR=${CMAKE_CURRENT_BINARY_DIR}/mesa-cache-${lanes}
    ${ARGN})
  set_tests_properties(${test} PROPERTIES ENVIRONMENT "${environment}"
    FAIL_REGULAR_EXPRESSION "Validation (Error|Warning)|VUID-|SYNC-HAZARD|Running 0 tests")
endfunction()

# These simulate a million keys at a time, which takes minutes under the sanitizers and shows them nothing new.
set(too_slow "$<$<CONFIG:Sanitize>:*Counts.*:Hostile.WideKeys*:Hostile.NoGroupWaits*>")

# The tests link Vulkan's loader, as an engine does.
find_library(VULKAN_LOADER NAMES vulkan vulkan-1 HINTS ENV VULKAN_SDK PATH_SUFFIXES lib Lib)

add_subdirectory(support)

add_subdirectory(api)
add_subdirectory(backends)
add_subdirectory(calls)
add_subdirectory(cpu)
add_subdirectory(embedding)
add_subdirectory(fuzz)
add_subdirectory(gpu)
add_subdirectory(kernel)
add_subdirectory(large)
add_subdirectory(mpi)
add_subdirectory(sim)
add_subdirectory(tuning)
add_subdirectory(cli)
add_subdirectory(examples)
if(WIN32)  # The others put hooks, stand-ins and layers between lanesort and the drivers, by way of Linux's loader.
  return()
endif()
add_subdirectory(faults)
add_subdirectory(vulkan)
add_subdirectory(quirks)
add_subdirectory(drivers)
add_subdirectory(webgpu)
add_subdirectory(export)
add_subdirectory(figures)
add_subdirectory(gpu_check)
add_subdirectory(package)
add_subdirectory(python)
