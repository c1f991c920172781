if(NOT LANESORT_VULKAN OR NOT VULKAN_LOADER)
  add_test(NAME vulkan COMMAND ${CMAKE_COMMAND} -E echo "The Vulkan back end or its loader is not installed")
  set_tests_properties(vulkan PROPERTIES SKIP_REGULAR_EXPRESSION "not installed")
  return()
endif()

lanesort_test(vulkan adopted_test.cpp metal_test.cpp own_device_test.cpp
  LIBRARIES test_support ${VULKAN_LOADER})
target_link_libraries(vulkan_test PRIVATE lanesort_vulkan_headers)
target_include_directories(vulkan_test PRIVATE ${PROJECT_SOURCE_DIR}/examples)
find_program(SPIRV_CROSS spirv-cross)
target_compile_definitions(vulkan_test PRIVATE SPIRV_CROSS="$<$<BOOL:${SPIRV_CROSS}>:${SPIRV_CROSS}>")

validate_vulkan(vulkan 8)
foreach(lanes 4 16)
  add_test(NAME vulkan_width_${lanes} COMMAND vulkan_test --gtest_brief=1 --gtest_filter=EachWidth.*)
  validate_vulkan(vulkan_width_${lanes} ${lanes})
endforeach()

if(TARGET lanesort_main)
  lanesort_test(vulkan_real_data real_data_test.cpp LIBRARIES lanesort_command)
  validate_vulkan(vulkan_real_data 8 GALLIVM_PERF=nopt)  # lavapipe then compiles in two thirds of the time.
  set_tests_properties(vulkan_real_data PROPERTIES SKIP_REGULAR_EXPRESSION SKIPPED)

  add_test(NAME vulkan_without_a_driver COMMAND lanesort_main explain --dtype int8 --shape 9 --device vulkan)
  set_tests_properties(vulkan_without_a_driver PROPERTIES ENVIRONMENT VK_ICD_FILENAMES=none
    PASS_REGULAR_EXPRESSION "install the GPU vendor's Vulkan driver")
endif()

if(TARGET lanesort_frame_loop)
  add_test(NAME vulkan_frame_loop COMMAND ${CMAKE_COMMAND} -DFRAME_LOOP=$<TARGET_FILE:lanesort_frame_loop>
           -P ${CMAKE_CURRENT_SOURCE_DIR}/frame_loop.cmake)
  validate_vulkan(vulkan_frame_loop 8 LANESORT_LOG=1)
endif()
