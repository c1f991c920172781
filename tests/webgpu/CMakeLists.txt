# Every call's own tests on the simulator that has WebGPU's rules.
add_test(NAME calls_sim_webgpu COMMAND calls_test --gtest_brief=1 --gtest_filter=*/sim_webgpu*)
set_tests_properties(calls_sim_webgpu PROPERTIES ENVIRONMENT LANESORT_TEST_DEVICES=sim:webgpu)

if(TARGET lanesort_main)
  add_test(NAME webgpu_without_a_library COMMAND lanesort_main explain --dtype int8 --shape 9 --device webgpu)
  set_tests_properties(webgpu_without_a_library PROPERTIES ENVIRONMENT WGPU_LIB_PATH=${CMAKE_CURRENT_BINARY_DIR}/none
    PASS_REGULAR_EXPRESSION "wgpu-native is not installed .*pip install wgpu")
endif()

# Chromium compiles the major calls' kernels, and under `./dev test --all-drivers` the whole list.
find_package(Python COMPONENTS Interpreter)
if(Python_FOUND AND NOT CMAKE_BUILD_TYPE STREQUAL "Sanitize")
  add_executable(print_wgsl print_wgsl.cpp)
  target_include_directories(print_wgsl PRIVATE ${PROJECT_SOURCE_DIR}/tests)
  target_compile_options(print_wgsl PRIVATE -O0)
  target_link_libraries(print_wgsl PRIVATE lanesort_archive lanesort_internal)
  add_dependencies(driver_tests print_wgsl)
  set(tint ${Python_EXECUTABLE} -B -m pytest -q -rs -p no:cacheprovider ${CMAKE_CURRENT_SOURCE_DIR}/test_tint.py)
  add_test(NAME webgpu_tint COMMAND ${tint})
  add_test(NAME compile_tint CONFIGURATIONS AllDrivers COMMAND ${CMAKE_COMMAND} -E env LANESORT_TEST_ALL_KERNELS=1 ${tint})
  set_tests_properties(webgpu_tint compile_tint PROPERTIES SKIP_REGULAR_EXPRESSION "is not installed"
    ENVIRONMENT "LANESORT_PRINT_WGSL=$<TARGET_FILE:print_wgsl>;PYTHONPATH=${PROJECT_SOURCE_DIR}/tests/export")
  set_tests_properties(compile_tint PROPERTIES LABELS drivers)
endif()

# PyPI's wgpu has the library and its headers.
set(wheel ${Python_SITEARCH}/wgpu/resources)
find_library(WGPU_LIBRARY NAMES wgpu_native-release wgpu_native HINTS ${wheel})
find_path(WGPU_INCLUDE_DIR wgpu.h HINTS ${wheel} PATH_SUFFIXES webgpu)
if(NOT WGPU_LIBRARY OR NOT WGPU_INCLUDE_DIR)
  add_test(NAME webgpu COMMAND ${CMAKE_COMMAND} -E echo "wgpu-native is not installed")
  set_tests_properties(webgpu PROPERTIES SKIP_REGULAR_EXPRESSION "not installed")
  return()
endif()

# wgpu-native validates every call, and lanesort throws what it finds. Vulkan's layers validate wgpu-native.
function(on_wgpu test)
  validate_vulkan(${test} 8 WGPU_LIB_PATH=${WGPU_LIBRARY} XDG_RUNTIME_DIR=${CMAKE_CURRENT_BINARY_DIR} ${ARGN})
endfunction()

lanesort_test(webgpu declarations_test.cpp engine_test.cpp own_device_test.cpp
  LIBRARIES test_support ${WGPU_LIBRARY} ${CMAKE_DL_LIBS})
target_include_directories(webgpu_test SYSTEM PRIVATE ${WGPU_INCLUDE_DIR})
on_wgpu(webgpu GALLIVM_PERF=nopt)

add_test(NAME webgpu_operations COMMAND opencl_and_cuda_test --gtest_brief=1 --gtest_filter=*Conformance*/webgpu_*)
on_wgpu(webgpu_operations)

add_test(NAME calls_webgpu COMMAND calls_test --gtest_brief=1
  --gtest_filter=*/BadInputs.*:*Kernels.*:*/Sorts.WholeArrays/*:*/Scans.Segments/*:*/FloatScans.Weights*:*Faults.MoreRows*)
on_wgpu(calls_webgpu LANESORT_TEST_DEVICES=webgpu:0 GALLIVM_PERF=nopt)

if(TARGET lanesort_main)
  add_test(NAME webgpu_without_an_adapter COMMAND lanesort_main explain --dtype int8 --shape 9 --device webgpu)
  set_tests_properties(webgpu_without_an_adapter PROPERTIES
    ENVIRONMENT "WGPU_LIB_PATH=${WGPU_LIBRARY};VK_ICD_FILENAMES=none" PASS_REGULAR_EXPRESSION "finds no adapter")
endif()

# For `./dev test --all-drivers`: the whole suite, also as a browser would offer the device, and the real inputs.
driver_test(wgpu_calls calls */webgpu_*)
on_wgpu(wgpu_calls LANESORT_TEST_DEVICES=webgpu:0 LANESORT_TEST_ALL_KERNELS=1)
driver_test(wgpu_calls_standard calls */webgpu_*)
on_wgpu(wgpu_calls_standard LANESORT_TEST_DEVICES=webgpu:0@standard)
if(TARGET vulkan_real_data_test)
  driver_test(wgpu_real_data vulkan_real_data *)
  on_wgpu(wgpu_real_data LANESORT_TEST_DEVICES=webgpu:0)
endif()
